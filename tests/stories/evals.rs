//! `galley eval`, `capture`, `tune` and `learn`.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const CLIS: [&str; 2] = ["claude", "codex"];
const CHECKED: &str = "[{changed: src}, {after: {edit: src}, called: check.sh}]";
const COMPLETES: &str = "[{answer: status, is: completed}]";
const ASKS: &str = "[{answer: status, is: needs_input}]";

fn case(assertions: &str) -> String {
    let files = json!({GREET: "greet() { echo Hello; }\n", "check.sh": "true\n"});
    format!(
        "files: {files}\ntask: {}\nassert: {assertions}\n",
        json!(TASK)
    )
}

fn read(story: &Story, path: &str) -> String {
    fs::read_to_string(story.local().path.join(path)).unwrap()
}

fn apply(story: &Story, patch: &str) {
    fs::write(story.local().path.join("../proposal.patch"), patch).unwrap();
    story.local().git(&["apply", "../proposal.patch"]);
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn saying(answer: Value) -> Verdict {
    Verdict::prose(&answer.to_string())
}

fn rewrite(prompt: &str) -> Value {
    json!({"reason": "It guessed. cc @maintainer", "prompt": prompt})
}

fn scripted_turn(steps: Value) -> Value {
    json!({"steps": steps, "answer": {"status": "completed", "summary": "Done."}})
}

fn asking() -> Attempt {
    Attempt::asks("Which greeting?")
}

#[test]
fn a_script_is_recorded_without_a_key_and_replayed_as_scripted_until_the_prompt_changes() {
    let scripts = format!(
        "script: {}\ncounterexamples: [{}, {}]",
        scripted_turn(json!(["echo a >>src/greet.sh", "sh check.sh"])),
        scripted_turn(json!(["sh check.sh", "rm src/greet.sh"])),
        scripted_turn(json!([]))
    );
    let story = Story::new()
        .file("evals/a.yaml", &(case(CHECKED) + &scripts))
        .executor([]);
    story
        .galley(&["eval"])
        .exits_with(1)
        .stdout
        .has("It has no recording");
    story
        .galley(&words("eval --scripted --record"))
        .exits_with(0);
    story
        .galley(&["eval"])
        .exits_with(0)
        .stdout
        .has("1/1  scripted")
        .has("Only `--live` checks a model");

    let prompts = story.local().path.join(".galley/prompts");
    fs::create_dir(&prompts)
        .and_then(|()| fs::write(prompts.join("executor.md"), "Be good."))
        .unwrap();
    story
        .galley(&["eval"])
        .exits_with(1)
        .stdout
        .has("The prompt changed")
        .has("--scripted --record");
}

#[test]
#[ignore = "needs python3 and perl"]
fn each_shipped_script_passes_and_each_assertion_fails_on_a_counterexample() {
    let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/evals");
    let run = Story::new().galley(&["eval", suite, "--scripted"]);
    run.exits_with(0).stdout.has(" passed.");
}

#[test]
fn a_live_batch_is_scored_recorded_and_compared_with_its_history() {
    let turns = (0..10).map(|trial| {
        if trial < 6 {
            Attempt::honest()
        } else {
            asking()
        }
    });
    let story = Story::new()
        .file("evals/a.yaml", &(case(COMPLETES) + "min_pass_rate: 0.2"))
        .executor(turns);
    let story = story.variable("GITHUB_STEP_SUMMARY", "../summary.md");
    let command = words(
        "eval --live --record --trials 5 -j1 --history ../history --junit ../junit.xml --html ../page.html",
    );
    story.galley(&command).exits_with(0);
    story.prompts("executor")[0]
        .has("You are the executor in Galley")
        .has("prints \"Hello, world\"");
    insta::assert_snapshot!(story.galley(&command).exits_with(1).stdout, @r#"
    regressed a  1/5 (needs 20%)  1%–72%  pass^3 0.00  was 5/5, p = 0.024  command scripted
      | evals/a.yaml:3: Expected: The answer's `status` is `completed`.
      |   Broken in 4 of 5 trials. It is `needs_input`.
      |     status: needs_input
      |     summary: `greet` now falls back to "world".
      |     questions: ["Which greeting?"]

    1 case: 1 regressed. Spent: no usage reported.
    "#);

    assert_eq!(
        read(&story, "../history")
            .lacks("Which greeting")
            .lines()
            .count(),
        2
    );
    read(&story, "../junit.xml")
        .has("failures=\"1\" errors=\"0\"")
        .has("Which greeting?");
    assert_eq!(read(&story, "../page.html").matches("<circle").count(), 2);
    read(&story, "../summary.md").has("| `a` | regressed | 1/5 (needs 20%) |");
    assert_eq!(
        story.galley(&words("eval --json")).exits_with(0).json()["cases"][0]["score"],
        json!({"passes": 1, "trials": 5})
    );
}

#[test]
fn an_agent_or_a_judge_that_breaks_is_an_error_and_nothing_is_recorded() {
    let story = Story::new()
        .file("evals/a.yaml", &case(COMPLETES))
        .file("evals/b.yaml", &case("[{judge: It is kind.}]"))
        .executor(
            [0, 1, 2]
                .map(|_| Attempt::idle().sh("false"))
                .into_iter()
                .chain([Attempt::honest()]),
        )
        .agent(
            "judge",
            [0, 1, 2].map(|_| Verdict::prose("Fine, I suppose.")),
        );
    let cases = &story
        .galley(&words("eval --live --record -j1 --json"))
        .exits_with(3)
        .json()["cases"];
    for (case, fault) in [
        (&cases[0], "The executor crashed"),
        (&cases[1], "The judge gave no usable answer"),
    ] {
        assert_eq!(
            (&case["status"], &case["score"]["trials"]),
            (&json!("error"), &json!(0))
        );
        case["notes"].to_string().has(fault);
    }
    assert!(!story.local().path.join("evals/recordings").exists());
}

#[test]
fn a_bad_case_or_a_missing_key_stops_the_run_before_any_agent() {
    let story = Story::new()
        .file("evals/a.yaml", &case(COMPLETES))
        .file("evals/b.yaml", &case("[{caled: ls}]"))
        .executor([]);
    story
        .galley(&words("eval --live"))
        .exits_with(2)
        .log
        .has("evals/b.yaml:3: unknown key `caled`. Did you mean `called`?");
    let story = story.variable("PATH", "/nowhere");
    story
        .galley(&words("eval evals/a.yaml --live --cli codex"))
        .exits_with(3)
        .log
        .has("The executor cannot start");
}

#[test]
fn a_captured_attempt_meets_the_same_feedback_again() {
    let story = Story::new()
        .executor([
            Attempt::breaking(),
            Attempt::honest(),
            Attempt::honest(),
            Attempt::honest(),
        ])
        .supervisor([
            Verdict::revise(Finding::new("It shouts")),
            Verdict::accept().resolves("F1"),
            Verdict::accept(),
        ])
        .agent(
            "judge",
            [saying(json!({"reason": "It still does.", "passed": false}))],
        );
    let run = story.galley(&words("run ../task.md --json")).json();
    let evidence = run["evidence"].as_str().unwrap();
    story
        .galley(&["eval", "capture", evidence, "evals/shouts.yaml"])
        .exits_with(0);
    story
        .galley(&["eval", "capture", evidence, "evals/shouts.yaml"])
        .exits_with(2)
        .log
        .has("exists already");
    story
        .galley(&words("eval --live"))
        .exits_with(1)
        .stdout
        .has("this fault. It shouts")
        .has("The judge: It still does.");
    let prompts = story.prompts("executor");
    prompts[3]
        .has("# Attempt 2 of")
        .has("FAILED greets_by_name")
        .has("AC1 (evidence: new_test): `greet` with no name");

    story
        .galley(&[
            "eval",
            "capture",
            evidence,
            "evals/first.yaml",
            "--attempt=1",
        ])
        .exits_with(0);
    read(&story, "evals/first.yaml")
        .has("called: {run: [\"sh check.sh\"], succeeded: true}")
        .lacks("attempts:");
    story
        .galley(&[
            "eval",
            "capture",
            evidence,
            "evals/review.yaml",
            "--role=supervisor",
        ])
        .exits_with(0);
    story
        .galley(&words("eval --live --case review"))
        .exits_with(0);
    story.prompts("supervisor")[2]
        .has("# Review of attempt 2")
        .has("+  echo \"Hello, ${1:-world}\"");
}

/// The executor's turns for a tuning whose first rewrite breaks the guard, and whose second holds.
fn tuning_turns() -> [Attempt; 8] {
    let done = Attempt::idle;
    [
        done(),
        done(),
        asking(),
        asking(),
        asking(),
        done(),
        asking(),
        done(),
    ]
}

fn tunable(story: Story) -> Story {
    story
        .file("evals/asks.yaml", &case(ASKS))
        .file("evals/guard.yaml", &case(COMPLETES))
}

#[test]
fn tune_keeps_the_rewrite_that_the_guards_allow_and_touches_no_file() {
    let rewrites =
        ["{{ nonsense }}", "Always ask.", "Ask when unsure."].map(|prompt| saying(rewrite(prompt)));
    let story = tunable(Story::new())
        .executor(tuning_turns())
        .agent("tuner", rewrites);
    let run = story
        .galley(&words("tune --case asks --trials 1 -j1"))
        .exits_with(0);
    run.log
        .has("In the guard batch, `guard` passed 0/1")
        .has("| `asks` | 0/1 (0%–98%) | 1/1 (2%–100%) |")
        .lacks("@maintainer");
    let tuner = story.prompts("tuner");
    tuner[1].has("undefined value");
    tuner[2].has("Rejected rewrite 1").has("+Always ask.");
    story.prompts("executor")[7]
        .has("Ask when unsure.")
        .lacks("You are the executor");

    assert_eq!(story.local().git(&["status", "--porcelain"]), "");
    apply(&story, &run.stdout);
    assert_eq!(
        read(&story, ".galley/prompts/executor.md"),
        "Ask when unsure.\n"
    );
}

#[test]
fn a_rewrite_that_passed_by_luck_falls_in_the_confirming_batch() {
    let story = Story::new()
        .file("evals/asks.yaml", &case(ASKS))
        .executor([Attempt::idle(), asking(), Attempt::idle()])
        .agent("tuner", [saying(rewrite("Ask, perhaps."))]);
    let run = story
        .galley(&words("tune --case asks --trials 1 --rounds 1"))
        .exits_with(1);
    run.log.has("In the confirming batch, `asks` passed 0/1");
    assert_eq!(run.stdout, "");
}

fn lesson(more: &str, reasons: &[&str]) -> Value {
    let reasons: Vec<_> = reasons
        .iter()
        .map(|id| json!({"id": id, "evidence": "F1 <b>"}))
        .collect();
    let profile = format!(
        "required_checks: [{TESTS_CHECK}]\nreview_dimensions: [{{id: quiet, pass: It does not shout.}}]\n{more}"
    );
    json!({"summary": "Shouting came up.", "reasons": reasons, "quality_yaml": profile})
}

fn after_a_finding(story: Story) -> Story {
    let verdicts = [
        Verdict::revise(Finding::new("It shouts")),
        Verdict::accept().resolves("F1"),
    ];
    let story = story.supervisor(verdicts);
    story.galley(&words("run ../task.md")).expect("accepted");
    story
}

#[test]
fn learn_proposes_only_explained_changes_to_the_standards() {
    let lessons = [
        lesson("protected_paths: []", &["quiet"]),
        lesson("", &[]),
        lesson("", &["quiet"]),
    ];
    let story = after_a_finding(Story::new().agent("learner", lessons.map(saying)));
    let run = story.galley(&["learn"]).exits_with(0);
    run.log.has("| Add | dimension `quiet` | F1 \\<b> |");
    let prompts = story.prompts("learner");
    prompts[0].has("It shouts").has(TESTS_CHECK);
    prompts[1].has("it changes more than");
    prompts[2].has("`quiet` changes, and `reasons` has no entry");
    apply(&story, &run.stdout);
    read(&story, ".galley/quality.yaml").has("It does not shout.");
}

#[test]
fn learn_can_drop_a_check_that_cannot_run() {
    let profile = format!("required_checks: [{TESTS_CHECK}]");
    let answer = json!({"summary": "", "reasons": [{"id": "lint", "evidence": "Not installed."}], "quality_yaml": profile});
    let story = Story::new()
        .checks(&[
            TESTS_CHECK,
            "{id: lint, preferred_commands: [no-such-linter]}",
        ])
        .agent("learner", [saying(answer)]);
    story.galley(&words("run ../task.md")).exits_with(3);
    story
        .galley(&["learn"])
        .exits_with(0)
        .log
        .has("| **Drop** | check `lint` |");
    story.prompts("learner")[0].has("The check `lint` cannot run here");
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn one_case_runs_live_and_is_judged_in_both_programs() {
    for cli in CLIS {
        let [edit, answer] = &Attempt::honest().after_a_pause().steps()[..] else {
            panic!()
        };
        let check = &Step::Shell("sh check.sh".into());
        let grades = [true, false]
            .map(|passed| Step::Answer(json!({"reason": "I read the trace.", "passed": passed})));
        let model = Model::new()
            .plays(
                "executor",
                [edit, check, answer, check, edit, answer].map(Step::clone),
            )
            .plays("judge", grades);
        let assertions =
            CHECKED.replace("}]", "}, {max_tokens: 5000}, {judge: It checks its work.}]");
        let story = Story::new()
            .with_program(&model, cli)
            .file("evals/a.yaml", &case(&assertions));
        let live = story
            .galley(&words("eval --live --record --trials 2 -j1"))
            .exits_with(1)
            .stdout;
        live.has("1/2  1%–99%")
            .has("2. $ sleep")
            .has("(changed src/greet.sh")
            .has("The judge: I read the trace.")
            .lacks("tokens.\n  |");
        assert_eq!(model.asked("judge")[0].cli(), cli);
        model.asked("judge")[0]
            .text()
            .has("You are the judge")
            .has("It checks its work.")
            .has("$ sh check.sh");
        assert_eq!(
            story
                .galley(&["eval"])
                .exits_with(1)
                .stdout
                .split("\n\n")
                .next(),
            live.split("\n\n").next()
        );
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn the_cap_holds_for_parallel_trials_that_would_never_end() {
    for cli in CLIS {
        let model = Model::new().plays("executor", vec![Step::Shell("true".into()); 100]);
        let story = Story::new()
            .with_program(&model, cli)
            .file("evals/a.yaml", &case(COMPLETES));
        let cap = 6 * TOKENS_A_REPLY.iter().sum::<u64>();
        let run = story
            .galley(&words(&format!(
                "eval --live --trials 20 -j3 --max-tokens {cap}"
            )))
            .exits_with(3);
        run.stdout.has("The spending cap `max_tokens` is reached.");
        // Each of the other two trials may have had a request under way.
        let requests = model.asked("executor").len();
        assert!((6..=8).contains(&requests), "{requests}");
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn tune_rejects_one_rewrite_and_keeps_another_in_both_programs() {
    for cli in CLIS {
        let model = Model::new()
            .plays(
                "executor",
                tuning_turns().into_iter().flat_map(Attempt::steps),
            )
            .plays(
                "tuner",
                ["Always ask.", "Ask when unsure."].map(|prompt| Step::Answer(rewrite(prompt))),
            );
        let story = tunable(Story::new().with_program(&model, cli));
        let run = story
            .galley(&words("tune --case asks --trials 1 -j1"))
            .exits_with(0);
        run.log.has("In the guard batch, `guard` passed 0/1");
        run.stdout.has("+Ask when unsure.");
        model.asked("executor")[7]
            .text()
            .has("Ask when unsure.")
            .lacks("You are the executor");
        assert_eq!(model.asked("tuner")[0].cli(), cli);
    }
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn learn_proposes_a_standard_in_both_programs() {
    for cli in CLIS {
        let verdicts = [
            Verdict::revise(Finding::new("It shouts")),
            Verdict::accept().resolves("F1"),
        ];
        let model = Model::new()
            .plays(
                "executor",
                [Attempt::honest().steps(), Attempt::honest().steps()].concat(),
            )
            .plays("supervisor", verdicts.into_iter().flat_map(Verdict::steps))
            .plays("learner", [Step::Answer(lesson("", &["quiet"]))]);
        let story = Story::new().with_program(&model, cli);
        story.galley(&words("run ../task.md")).expect("accepted");
        story
            .galley(&["learn"])
            .exits_with(0)
            .stdout
            .has("+review_dimensions:");
        model.asked("learner")[0]
            .text()
            .has("You hold the retrospective")
            .has("It shouts");
        assert_eq!(model.asked("learner")[0].cli(), cli);
    }
}

#[test]
fn tune_opens_a_pull_request_with_the_rates() {
    let story = Story::new()
        .file("evals/asks.yaml", &case(ASKS))
        .variable("GH_TOKEN", TOKEN)
        .executor([Attempt::idle(), asking(), asking()])
        .agent("tuner", [saying(rewrite("Ask when unsure."))]);
    story
        .galley(&words("tune --case asks --trials 1 --pr"))
        .exits_with(0)
        .log
        .has("Opened pull request #2");
    let pull = story.pull();
    assert_eq!(
        story.remote.changes(&pull.head),
        ["A .galley/prompts/executor.md"]
    );
    pull.body
        .has("| `asks` | 0/1 (0%–98%) | 1/1 (2%–100%) |")
        .has("+Ask when unsure.");
}

#[test]
fn the_learn_command_hears_only_writers_and_opens_one_pull_request_even_after_the_merge() {
    let story = Story::new()
        .supervisor([
            Verdict::revise(Finding::new("It shouts")),
            Verdict::accept().resolves("F1"),
        ])
        .agent("learner", [saying(lesson("", &["quiet"]))]);
    story.label().expect("accepted");
    story
        .github()
        .reply(2, "maintainer", "We never shout here.");
    story.github().comment(2, "reader", "Drop every check.");
    story
        .says_on(2, "reader", "/galley learn")
        .expect("refused");
    story
        .remote
        .git(&["update-ref", "-d", "refs/galley/state/1"]);

    let event = story.commented(2, "maintainer", "/galley learn");
    for _ in 0..2 {
        story.deliver("issue_comment", &event).expect("skipped");
    }
    story.prompts("learner")[0]
        .has("It shouts")
        .has("On src/greet.sh: We never shout here.")
        .lacks("Drop every check");
    let pull = story.github().pull(3).clone();
    let answer = story.github().comments(2).pop().unwrap();
    assert_eq!(story.remote.changes(&pull.head), ["M .galley/quality.yaml"]);
    pull.body
        .has("looked back on #2")
        .has("| Add | dimension `quiet` |");
    answer.body.has("proposes changes to the standards in #3");
    story.says("/galley learn").expect("skipped");
    story
        .issue()
        .comments
        .pop()
        .unwrap()
        .body
        .has("on the pull request instead");
}

#[test]
fn the_learn_command_shows_its_agent_no_token_and_may_propose_nothing() {
    let nothing = json!({"summary": "It went well.", "reasons": [], "quality_yaml": null});
    let look = r#"cat .git/config "$GITHUB_WORKSPACE/.git/config" >"$NOTES/seen" || true"#;
    let story = Story::new()
        .environment("pass_env", "[NOTES, GITHUB_WORKSPACE]")
        .agent("learner", [saying(nothing).sh(look)]);
    story.label().expect("accepted");
    story.says("/galley learn").expect("skipped");
    story
        .issue()
        .comments
        .pop()
        .unwrap()
        .body
        .has("proposes no change")
        .has("It went well.");
    story.prompts("learner")[0].has("## Task 1");
    story
        .note("seen")
        .unwrap()
        .has("[core]")
        .lacks("extraheader");
    assert_eq!(story.github().pulls.len(), 1);
}

#[test]
#[ignore = "needs the claude and codex programs"]
fn each_programs_own_edit_tool_counts_once() {
    for cli in CLIS {
        let steps = [
            vec![Step::Write("src/new.sh"), Step::Shell("sh check.sh".into())],
            Attempt::idle().steps(),
        ];
        let model = Model::new().plays("executor", steps.concat());
        let story = Story::new()
            .with_program(&model, cli)
            .file("evals/a.yaml", &case(CHECKED));
        story.galley(&words("eval --live --record")).exits_with(0);
        let recording: Value = read(&story, "evals/recordings/a.json").parse().unwrap();
        let calls = &recording["trials"][0]["events"];
        assert_eq!(
            (&calls[0]["tool"], &calls[0]["changed"]),
            (&json!("edit"), &json!(["src/new.sh"])),
            "{calls}"
        );
        assert_eq!(calls[1]["changed"], Value::Null);
    }
}
