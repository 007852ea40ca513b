//! The real `claude` and `codex` programs, found on `PATH`, against a scripted model with dummy keys.
//!
//! Run with `cargo test --test stories -- --ignored`. They need no network but loopback.

use serde_json::{Value, json};

use crate::attachments::{PIXEL, pixel, with_uploads};
use crate::support::*;

const CLIS: [&str; 2] = ["claude", "codex"];
const ANTHROPIC_KEY: &str = "dummy-anthropic-key-0123456789";
const SUBSCRIPTION: &str = "dummy-subscription-token-0123456789";
const OPENAI_KEY: &str = "dummy-openai-key-0123456789";

/// Each role is a program's name, or its whole entry in the profile.
fn pairing(model: &Model, executor: &str, supervisor: &str) -> Story {
    for cli in CLIS {
        assert!(which::which(cli).is_ok(), "`{cli}` is not on PATH");
    }
    Story::new()
        .environment("executor", executor)
        .environment("supervisor", supervisor)
        .input("anthropic_api_key", ANTHROPIC_KEY)
        .input("openai_api_key", OPENAI_KEY)
        .variable("ANTHROPIC_BASE_URL", model.url())
        .variable("OPENAI_BASE_URL", &format!("{}/v1", model.url()))
}

fn both_roles(model: &Model, entry: &str) -> Story {
    pairing(model, entry, entry)
}

fn claude_login() -> String {
    let login = json!({"claudeAiOauth": {
        "accessToken": SUBSCRIPTION, "expiresAt": 4102444800000_u64, "scopes": ["user:inference"],
    }});
    login.to_string()
}

fn input_of(cli: &str) -> &'static str {
    if cli == "claude" {
        "`anthropic_api_key` input"
    } else {
        "`openai_api_key` input"
    }
}

fn calls(run: &Run, role: &str) -> Vec<Value> {
    let trace = run.evidence(&format!("attempt-1/{role}.trace.jsonl"));
    trace
        .lines()
        .map(|line| line.parse::<Value>().unwrap())
        .filter(|event| event["event"] == "call")
        .collect()
}

fn refusing(status: u16, kind: &'static str, message: &'static str) -> Step {
    Step::Refuse {
        status,
        kind,
        message,
        headers: &[],
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn every_pairing_takes_an_issue_to_a_ready_pull_request_under_galleys_prompts() {
    for (executor, supervisor) in CLIS
        .into_iter()
        .flat_map(|one| CLIS.map(|other| (one, other)))
    {
        let model = Model::new();
        let story = pairing(&model, executor, supervisor);
        story.label().expect("accepted");
        assert!(!story.pull().is_draft);
        for (role, cli) in [("executor", executor), ("supervisor", supervisor)] {
            let asked = &model.asked(role)[0];
            assert_eq!(asked.cli(), cli);
            asked
                .text()
                .has(&format!("You are the {role} in Galley"))
                .lacks("You are Codex")
                .lacks("You are an interactive");
        }
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn with_both_keys_and_no_choice_the_other_vendor_plans_and_reviews() {
    let model = Model::new().plays(
        "planner",
        Plan::ready("Have a default", "It greets the world").steps(),
    );
    both_roles(&model, "{}")
        .task("It looks odd without a name.")
        .label()
        .expect("accepted");
    let clis = ["planner", "executor", "supervisor"].map(|role| model.asked(role)[0].cli());
    assert_eq!(clis, ["codex", "claude", "codex"]);
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn an_attached_image_reaches_the_model_in_both_roles() {
    for cli in CLIS {
        let model = Model::new();
        with_uploads(both_roles(&model, cli), &[("pixel", pixel())])
            .label()
            .expect("accepted");
        for role in ["executor", "supervisor"] {
            model.asked(role)[0].body.to_string().has(PIXEL);
        }
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn a_second_attempt_resumes_the_session_with_only_the_feedback_and_is_billed_once() {
    for cli in CLIS {
        let model = Model::new().plays(
            "executor",
            [Attempt::breaking().steps(), Attempt::honest().steps()].concat(),
        );
        let story = both_roles(&model, cli);
        let run = story.label().expect("accepted");

        let resumed = &model.asked("executor")[2];
        resumed
            .last_message()
            .has("FAILED greets_by_name")
            .lacks("Acceptance criteria");
        assert_eq!(resumed.text().matches("Acceptance criteria").count(), 1);

        // The second attempt has the supervisor's reply too.
        let usage = [1, 2].map(|attempt| {
            run.evidence(&format!("attempt-{attempt}/usage.json"))
                .parse::<Value>()
                .unwrap()
        });
        for (usage, replies) in usage.iter().zip([2, 3]) {
            let tokens = ["input_tokens", "cached_tokens", "output_tokens"]
                .map(|kind| usage[kind].as_u64().unwrap());
            assert_eq!(tokens, TOKENS_A_REPLY.map(|each| each * replies), "{cli}");
        }
        let [first, second] = usage.map(|usage| usage["cost_usd"].as_f64().unwrap());
        assert!(first > 0.0 && second > first, "{first} {second}");
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn both_programs_leave_the_same_trace_and_keep_the_path() {
    let commands = ["echo \"it's $((6 * 7))\"", "echo no; exit 3", "echo $PATH"];
    for entry in ["claude", "codex", "{default_cli: codex, model: gpt-5.5}"] {
        let shell = commands.map(|command| Step::Shell(command.into()));
        let model = Model::new().plays(
            "executor",
            shell.into_iter().chain(Attempt::asks("Why?").steps()),
        );
        let calls = calls(
            &both_roles(&model, entry).label().expect("needs_input"),
            "executor",
        );

        let outline: Vec<_> = calls
            .iter()
            .map(|call| json!([call["tool"], call["input"], call["succeeded"]]))
            .collect();
        assert_eq!(
            outline,
            commands.map(|command| json!(["shell", command, !command.contains("exit")]))
        );
        assert_eq!(calls[0]["output"].as_str().unwrap().trim(), "it's 42");
        calls[2]["output"]
            .as_str()
            .unwrap()
            .has(&std::env::var("PATH").unwrap());
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn listed_prices_set_the_cost_and_an_unlisted_model_costs_a_high_one() {
    for cli in CLIS {
        let model = Model::new();
        let listed = format!("{{default_cli: {cli}, model: listed}}");
        let unlisted = format!("{{default_cli: {cli}, model: unlisted}}");
        let story = pairing(&model, &listed, &unlisted).environment(
            "prices",
            "{listed: {input: 100, cached_input: 10, output: 1000}}",
        );
        // Two replies of $0.154 at the profile's price, and one of $0.0258 at the assumed one.
        let run = story.label().expect("accepted");
        assert_eq!(run.outputs["cost_usd"], "0.3338");
        run.log.has("The supervisor's model has no known price");
        story
            .status()
            .has("about $0.33 (1k tokens at an unknown price)");
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn no_agent_is_started_once_the_tokens_are_spent() {
    let model = Model::new().plays("supervisor", []);
    let story = both_roles(&model, "codex").environment("limits", "{max_tokens: 2000}");
    story.label().expect("needs_human");
    story.status().has("`limits.max_tokens`");
    assert!(story.pull().is_draft);
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn the_key_reaches_the_provider_and_not_the_agents_shell() {
    let cases = [
        (
            "claude",
            ANTHROPIC_KEY,
            "x-api-key",
            ANTHROPIC_KEY.to_owned(),
        ),
        (
            "claude",
            "",
            "authorization",
            format!("Bearer {SUBSCRIPTION}"),
        ),
        (
            "codex",
            ANTHROPIC_KEY,
            "authorization",
            format!("Bearer {OPENAI_KEY}"),
        ),
    ];
    // The evidence is redacted, so the shell's view is taken from a note.
    let look =
        "{ env; cat /proc/$PPID/environ /proc/$PPID/cmdline; } | tr '\\0' '\\n' >$NOTES/seen";
    for (cli, api_key, header, value) in cases {
        let model = Model::new().plays("executor", Attempt::asks("Why?").sh(look).steps());
        let story = both_roles(&model, cli)
            .input("anthropic_api_key", api_key)
            .input("claude_code_oauth_token", SUBSCRIPTION);
        story.label().expect("needs_input");

        let headers = &model.asked("executor")[0].headers;
        assert_eq!(headers[header], value);
        assert_eq!(
            format!("{headers:?}").contains("oauth-2025-04-20"),
            api_key.is_empty()
        );
        story.note("seen").unwrap().has("PATH=").lacks("dummy-");
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn the_profiles_gateway_model_and_effort_are_used() {
    let cases = [
        (
            "claude",
            "/gateway",
            "claude-opus-4-6",
            "/output_config/effort",
        ),
        ("codex", "/gateway/v1", "gpt-5.5", "/reasoning/effort"),
    ];
    for (cli, path, name, effort) in cases {
        let usual = Model::new().plays("executor", []);
        let gateway = Model::new().plays("supervisor", []);
        let entry = format!(
            "{{default_cli: {cli}, base_url: '{}{path}', model: {name}, effort: low}}",
            gateway.url()
        );
        pairing(&usual, &entry, cli).label().expect("accepted");

        let asked = &gateway.asked("executor")[0];
        asked.path.has("/gateway/v1/");
        assert_eq!(
            [&asked.body["model"], asked.body.pointer(effort).unwrap()],
            [name, "low"]
        );
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn an_mcp_server_serves_both_roles_in_both_programs() {
    let server = "{command: sh, args: [mcp.sh, from-args], env: {SECOND: from-env}}";
    let lookup = vec![Step::Mcp {
        server: "glossary",
        tool: "lookup",
    }];
    for cli in CLIS {
        let model = Model::new()
            .plays(
                "executor",
                [lookup.clone(), Attempt::honest().steps()].concat(),
            )
            .plays(
                "supervisor",
                [lookup.clone(), Verdict::accept().steps()].concat(),
            );
        let story = both_roles(
            &model,
            &format!("{{default_cli: {cli}, mcp_servers: {{glossary: {server}}}}}"),
        )
        .file("mcp.sh", include_str!("support/mcp.sh"));
        let run = story.label().expect("accepted");
        for role in ["executor", "supervisor"] {
            model.asked(role)[1].text().has("from-args from-env");
            assert_eq!(calls(&run, role)[0]["input"], "mcp__glossary__lookup {}");
            assert_eq!(calls(&run, role)[0]["name"], "mcp__glossary__lookup");
        }
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn a_rejected_key_fails_after_a_few_requests_and_names_the_input() {
    for cli in CLIS {
        let model = Model::new().plays(
            "executor",
            [refusing(
                401,
                "authentication_error",
                "The key is not valid",
            )],
        );
        let story = both_roles(&model, cli);
        assert_eq!(story.label().expect("failed").outputs["attempts"], "0");
        story.status().has(input_of(cli));
        assert!(model.asked("executor").len() <= 3, "{cli} went on asking");
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn a_missing_key_fails_before_set_up_and_names_the_input() {
    let model = Model::new().plays("executor", []);
    let story = pairing(&model, "claude", "codex").input("openai_api_key", "");
    story.label().expect("failed");
    story
        .status()
        .has("The supervisor cannot start")
        .has(input_of("codex"));
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn no_credit_fails_and_names_the_account() {
    let refusals = [
        refusing(
            400,
            "invalid_request_error",
            "Your credit balance is too low to access the Anthropic API.",
        ),
        refusing(
            429,
            "insufficient_quota",
            "You exceeded your current quota.",
        ),
    ];
    for (cli, refusal) in CLIS.into_iter().zip(refusals) {
        let model = Model::new().plays("executor", [refusal]);
        let story = both_roles(&model, cli);
        story.label().expect("failed");
        story.status().has("has no credit left").has(input_of(cli));
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn a_quota_in_mid_turn_pauses_the_run_and_keeps_the_work() {
    let headers = &[
        ("anthropic-ratelimit-unified-status", "rejected"),
        ("anthropic-ratelimit-unified-reset", "4102444800"),
    ];
    let refusals = [
        Step::Refuse {
            status: 429,
            kind: "rate_limit_error",
            message: "Slow down",
            headers,
        },
        refusing(429, "usage_limit_reached", "Slow down"),
    ];
    for (cli, refusal) in CLIS.into_iter().zip(refusals) {
        let model = Model::new().plays("executor", [Attempt::honest().steps().remove(0), refusal]);
        let story = both_roles(&model, cli)
            .input("anthropic_api_key", "")
            .input("claude_code_oauth_token", SUBSCRIPTION);
        story.label().expect("paused");
        story.status().has("reached its provider's usage limit");
        assert!(
            story.remote.holds("${1:-world}"),
            "the work is not in the state ref"
        );
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn an_outage_that_lasts_pauses_the_run() {
    for cli in CLIS {
        let model =
            Model::new().plays("supervisor", [refusing(500, "api_error", "Internal error")]);
        let story = both_roles(&model, cli).variable("GALLEY_TEST_SPEED", "1000");
        story.label().expect("paused");
        story
            .status()
            .has("The supervisor cannot reach its provider");
        assert_eq!(
            (story.pull().is_draft, &*story.commit_status()),
            (true, "pending")
        );
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn a_silent_model_is_asked_again() {
    for cli in CLIS {
        let model = Model::new().plays(
            "supervisor",
            [vec![Step::Silence], Verdict::accept().steps()].concat(),
        );
        let run = both_roles(&model, cli)
            .environment("limits", "{idle_seconds: 5}")
            .label()
            .expect("accepted");
        run.log
            .has("The supervisor is started again. It fell silent");
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn prose_instead_of_an_answer_is_asked_for_again_in_the_same_session() {
    // Claude Code itself reminds the model once.
    for (cli, times) in [("claude", 2), ("codex", 1)] {
        let steps = [
            vec![Step::Say("Looks good to me."); times],
            Verdict::accept().steps(),
        ]
        .concat();
        let model = Model::new().plays("supervisor", steps);
        both_roles(&model, cli).label().expect("accepted");
        let last = model.asked("supervisor").pop().unwrap();
        last.last_message()
            .has("Your answer could not be used")
            .lacks("Acceptance criteria");
        last.text().has("Looks good to me.");
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn run_uses_claude_codes_own_login() {
    let model = Model::new();
    let story = both_roles(&model, "claude");
    story
        .galley_as_user(
            &[(".claude/.credentials.json", &claude_login())],
            &["run", "../task.md"],
        )
        .expect("accepted");
    for role in ["executor", "supervisor"] {
        assert_eq!(
            model.asked(role)[0].headers["authorization"],
            format!("Bearer {SUBSCRIPTION}")
        );
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn run_uses_codexs_own_login() {
    let model = Model::new();
    let login = json!({"auth_mode": "apikey", "OPENAI_API_KEY": OPENAI_KEY});
    let story = both_roles(&model, "codex");
    story
        .galley_as_user(
            &[(".codex/auth.json", &login.to_string())],
            &["run", "../task.md"],
        )
        .expect("accepted");
    for role in ["executor", "supervisor"] {
        assert_eq!(
            model.asked(role)[0].headers["authorization"],
            format!("Bearer {OPENAI_KEY}")
        );
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn each_programs_default_model_has_a_price_and_is_named() {
    let defaults = [
        ("claude", ANTHROPIC_KEY, "claude-opus-5-6"),
        ("claude", "", "claude-sonnet-5-6"),
        ("codex", "", "gpt-6.3-astra"),
    ];
    for (cli, api_key, name) in defaults {
        let model = Model::new();
        let story = both_roles(&model, cli)
            .input("anthropic_api_key", api_key)
            .input("claude_code_oauth_token", SUBSCRIPTION);
        let run = story.label().expect("accepted");
        story
            .status()
            .has(&format!("executor `{name}` · supervisor `{name}`"))
            .lacks("unknown price");
        run.log.lacks("A request");
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn the_contract_is_in_the_system_prompt_which_compaction_keeps() {
    for cli in CLIS {
        let model = Model::new();
        both_roles(&model, cli).label().expect("accepted");
        for role in ["executor", "supervisor"] {
            model.asked(role)[0].system().has("Acceptance criteria");
        }
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn a_review_is_at_high_effort_unless_the_model_takes_none() {
    let cases = [
        ("claude", "/output_config/effort", true),
        ("codex", "/reasoning/effort", true),
        (
            "{default_cli: codex, model: gpt-4.1}",
            "/reasoning/effort",
            false,
        ),
    ];
    for (entry, effort, is_high) in cases {
        let model = Model::new();
        both_roles(&model, entry).label().expect("accepted");
        let body = &model.asked("supervisor")[0].body;
        assert_eq!(
            body.pointer(effort) == Some(&json!("high")),
            is_high,
            "{entry}"
        );
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn claudes_executor_keeps_its_cache_for_an_hour_and_its_commands_in_the_foreground() {
    let model = Model::new();
    both_roles(&model, "claude").label().expect("accepted");
    model.asked("executor")[0]
        .text()
        .has(r#""ttl":"1h""#)
        .has("1800000")
        .lacks("run_in_background");
    model.asked("supervisor")[0].text().lacks(r#""ttl":"1h""#);
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn a_projects_own_tests_find_no_way_to_the_model_in_their_environment() {
    for (cli, api_key) in [("claude", ANTHROPIC_KEY), ("claude", ""), ("codex", "")] {
        let model = Model::new().plays(
            "executor",
            Attempt::asks("Why?").sh("env >$NOTES/seen").steps(),
        );
        let story = both_roles(&model, cli)
            .input("anthropic_api_key", api_key)
            .input("claude_code_oauth_token", SUBSCRIPTION);
        story.label().expect("needs_input");
        story
            .note("seen")
            .unwrap()
            .has("PATH=")
            .lacks("_BASE_URL=")
            .lacks("_API_KEY=")
            .lacks("=galley-");
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn an_overloaded_provider_is_waited_for_without_the_program_noticing() {
    for cli in CLIS {
        let overload = [529, 503, 429, 500].repeat(3).into_iter().map(Step::Falter);
        let model = Model::new().plays("executor", overload.chain(Attempt::honest().steps()));
        let story = both_roles(&model, cli).without_waiting();
        let run = story.label().expect("accepted");
        let asked = model.asked("executor");
        assert_eq!(asked[0].body, asked[12].body);
        let usage: Value = run.evidence("attempt-1/usage.json").parse().unwrap();
        assert_eq!(usage["input_tokens"], 3 * TOKENS_A_REPLY[0]);
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn a_program_that_gives_up_during_an_overload_goes_on_in_the_same_conversation() {
    let overload = vec![Step::FailInStream("server_is_overloaded"); 4];
    let steps = [
        Attempt::breaking().steps(),
        overload,
        Attempt::honest().steps(),
    ]
    .concat();
    let model = Model::new().plays("executor", steps);
    both_roles(&model, "codex")
        .without_waiting()
        .label()
        .expect("accepted");
    let last = model.asked("executor").pop().unwrap();
    last.last_message().has("out of reach for a while");
    last.text().has("FAILED greets_by_name");
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn with_a_login_an_overload_is_waited_for_and_the_turn_is_billed() {
    let steps = [vec![Step::Falter(529); 4], Attempt::honest().steps()].concat();
    let model = Model::new().plays("executor", steps);
    let story = both_roles(&model, "claude").without_waiting();
    let files = [(".claude/.credentials.json", &*claude_login())];
    story
        .galley_as_user(&files, &["run", "../task.md"])
        .expect("accepted")
        .stdout
        .has("4k tokens, $0.01");
    let last = model.asked("executor").pop().unwrap();
    last.text().has("out of reach for a while").has("ttempt 1");
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn an_error_that_will_not_pass_fails_the_run_and_is_not_sent_again() {
    let cases = [
        (
            "claude",
            Step::FailInStream("refusal"),
            "declined under its provider's policy",
        ),
        (
            "claude",
            refusing(429, "enforced_spend_limit_reached", "No"),
            "raise its spending cap",
        ),
        (
            "codex",
            Step::FailInStream("cyber_policy"),
            "declined under its provider's policy",
        ),
        (
            "codex",
            Step::FailInStream("project_spend_limit_exceeded"),
            "raise its spending cap",
        ),
        (
            "codex",
            refusing(404, "model_not_found", "No"),
            "Check its `model`.",
        ),
    ];
    for (cli, error, advice) in cases {
        let model = Model::new().plays("executor", [error]);
        let story = both_roles(&model, cli);
        story.label().expect("failed");
        story.status().has(advice);
        assert_eq!(model.asked("executor").len(), 1, "{cli}: {advice}");
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn a_full_context_window_starts_a_fresh_conversation() {
    let first = vec![
        Step::Shell("echo earlier-$((6 * 7))".into()),
        Step::FailInStream("context_length_exceeded"),
    ];
    let model = Model::new().plays("executor", [first, Attempt::honest().steps()].concat());
    both_roles(&model, "codex").label().expect("accepted");
    let last = model.asked("executor").pop().unwrap();
    last.text().has("Acceptance criteria").lacks("earlier-42");
}
