//! Any run may die at any point. The next one repeats at most the step in flight, and posts nothing twice.

use std::path::Path;

use serde_json::json;

use crate::support::*;

const ROLES: [&str; 2] = ["executor", "supervisor"];

/// Its agents go by what they find, so that any turn can be played again.
fn two_attempts() -> Story {
    Story::new().always(
        Attempt::honest().unless("grep -q 'No news' $PROMPT", Attempt::with_news()),
        Verdict::revise(Finding::new("No news"))
            .unless("[ -e NEWS ]", Verdict::accept().resolves("F1")),
    )
}

fn turns(story: &Story) -> [usize; 2] {
    ROLES.map(|role| story.prompts(role).len())
}

#[track_caller]
fn expect_everything_once(story: &Story) {
    let pull = story.pull();
    assert_eq!(
        (
            pull.reviews.len(),
            pull.threads.len(),
            story.remote.commits(BRANCH)
        ),
        (2, 1, 2)
    );
    assert!(pull.threads[0].is_resolved && !pull.is_draft);
    story.status().has("Galley is done");
    assert_eq!(
        [story.state_label(), story.commit_status()],
        ["galley:done", "success"]
    );
    assert!(story.state()["holder"].is_null());
}

/// Kills the run that `start` starts at one of its writes. False if it has no more than `writes` of them.
fn kill_at(
    story: Story,
    writes: usize,
    is_after: bool,
    start: impl FnOnce(&Story) -> Run,
) -> (Story, bool) {
    const NEXT_TOKEN: &str = "dummy-token-of-the-next-job";
    let switch = story.switch.clone();
    let death = Fault::when(Call::is_write).skip(writes).cut(move |github| {
        switch.send(Signal::SIGKILL);
        // A token dies with its job, so a `git push` that outlives Galley gets nowhere.
        github.token = NEXT_TOKEN;
    });
    let story = story.fault(if is_after {
        death.after_effect()
    } else {
        death
    });
    let has_died = start(&story).code.is_none();
    story.github().faults.clear();
    let token = story.github().token;
    let story = story.input("github_token", token);
    eprintln!("Killed at write {writes}, after its effect: {is_after}");
    (story, has_died)
}

/// False if the task has no more than `writes` writes.
fn survives_death_at(writes: usize, is_after: bool) -> bool {
    let (story, has_died) = kill_at(two_attempts(), writes, is_after, Story::label);
    let attempts = story.state()["record"]["attempts"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    let saved =
        ["claim", "review"].map(|step| attempts.iter().filter(|it| it[step].is_object()).count());
    let next = story.schedule().exits_with(0);
    expect_everything_once(&story);
    let played = ["the executor is working", "the supervisor is reviewing"]
        .map(|it| next.log.matches(it).count());
    assert_eq!(played, saved.map(|saved| 2 - saved));
    assert!(turns(&story).iter().all(|turns| *turns <= 3));
    has_died
}

#[test]
#[ignore = "plays a whole task for each of its writes"]
fn a_run_that_is_killed_before_any_one_write_is_finished_by_the_next() {
    assert!(
        (0..)
            .take_while(|writes| survives_death_at(*writes, false))
            .count()
            > 20
    );
}

#[test]
#[ignore = "plays a whole task for each of its writes"]
fn a_run_that_is_killed_after_any_one_write_is_finished_by_the_next() {
    assert!(
        (0..)
            .take_while(|writes| survives_death_at(*writes, true))
            .count()
            > 20
    );
}

/// Kills a run before its first write, and then after each. To die before a later one leaves what the one before it did.
fn count_deaths(survives_death_at: impl Fn(usize, bool) -> bool) -> usize {
    assert!(survives_death_at(0, false));
    (0..)
        .take_while(|writes| survives_death_at(*writes, true))
        .count()
}

/// A pull request that has been reviewed once. Until it has `NEWS`, its supervisor has a finding.
fn reviewed_once() -> Story {
    let story = Story::new()
        .always(
            Attempt::idle().write("NEWS", "A default.\n"),
            Verdict::revise(Finding::new("No news")).unless(
                "[ -e NEWS ]",
                Verdict::accept()
                    .resolves("F1")
                    .finding(Finding::new("A nit").severity("low")),
            ),
        )
        .proposed_by("maintainer", &[FALLBACK, WORLD_TEST]);
    story.asks("/galley review").expect("reviewed");
    story
}

/// The same pull request, on its way to a second review by `command`.
fn before_command(command: &str) -> Story {
    let story = reviewed_once();
    if command == "/galley review" {
        story.author_pushes(&[("NEWS", "A default.\n")]);
    }
    story
}

#[track_caller]
fn expect_second_review_once(story: &Story) {
    let pull = story.their_pull();
    let resolved: Vec<_> = pull
        .threads
        .iter()
        .map(|thread| thread.is_resolved)
        .collect();
    assert_eq!((pull.reviews.len(), resolved), (2, vec![true, false]));
    assert_eq!(
        (story.remote.commits(TOPIC), story.verdict()),
        (2, "success".into())
    );
    let own = pull
        .comments
        .iter()
        .filter(|comment| comment.author != "maintainer");
    assert!(own.count() <= 1 && story.pull_state()["holder"].is_null());
}

/// False if obeying `command` takes no more than `writes` writes.
fn command_survives_death_at(command: &str, writes: usize, is_after: bool) -> bool {
    let story = before_command(command);
    let event = story.commented(PULL, "maintainer", command);
    let deliver = |story: &Story| story.deliver("issue_comment", &event);
    let (story, has_died) = kill_at(story, writes, is_after, deliver);

    // Until the claim, nothing but the job itself knows of the command.
    if story.schedule().exits_with(0).outputs["outcome"] == "skipped" {
        deliver(&story).exits_with(0);
    }
    expect_second_review_once(&story);
    let [executor, supervisor] = turns(&story);
    assert!(executor <= 2 && supervisor <= 3);
    has_died
}

#[test]
#[ignore = "plays a review for each of its writes"]
fn a_review_that_is_killed_at_any_one_write_is_finished_by_the_next_run() {
    let survives = |writes, is_after| command_survives_death_at("/galley review", writes, is_after);
    assert!(count_deaths(survives) >= 8);
}

#[test]
#[ignore = "plays a fix for each of its writes"]
fn a_fix_that_is_killed_at_any_one_write_is_finished_by_the_next_run() {
    let survives = |writes, is_after| command_survives_death_at("/galley fix", writes, is_after);
    assert!(count_deaths(survives) >= 12);
}

#[test]
fn a_review_or_a_fix_whose_writes_all_lose_their_first_answer_happens_once() {
    for command in ["/galley review", "/galley fix"] {
        let mut story = before_command(command).without_waiting();
        for call in [
            Call::Push,
            Call::PostReview,
            Call::ResolveThread,
            Call::SetStatus,
        ] {
            story = story.fault(Fault::at(call).after_effect().status(502));
        }
        story.asks(command).exits_with(0);
        expect_second_review_once(&story);
    }
}

/// False if an approval has no more than `writes` writes.
fn approval_survives_death_at(writes: usize, is_after: bool) -> bool {
    let story = Story::new()
        .without_waiting()
        .task("We need more words.")
        .input("backlog_workflow", "galley-backlog.yml")
        .planner([Plan::split(&[("hi", &[]), ("bye", &["hi"])])]);
    story.says("/galley plan").expect("needs_input");
    let approval = story.commented(1, "maintainer", "/galley approve");
    let approve = |story: &Story| story.deliver("issue_comment", &approval);
    let (mut story, has_died) = kill_at(story, writes, is_after, approve);

    // An approval that never reached the state takes the job being run again. The matrix does the rest.
    let state = story.state();
    if state["inbox"] == json!([]) && state["record"]["series"].is_null() {
        approve(&story).expect("paused");
    }
    story = story.input("mode", "plan");
    if story.schedule().outputs["matrix"] != r#"{"issue":[2]}"# {
        story = story.input("mode", "run").input("issue", "1");
        story.schedule().expect("paused");
        story = story.input("mode", "plan");
        assert_eq!(story.schedule().outputs["matrix"], r#"{"issue":[2]}"#);
    }
    assert_eq!(story.github().issues.len(), 3);
    assert_eq!(story.issue().sub_issues, [2, 3]);
    assert_eq!(story.github().issue(3).blocked_by, [2]);
    assert_eq!(story.github().issue(3).labels, ["galley"]);
    story.status().has("0 of 2 parts done");
    has_died
}

#[test]
#[ignore = "plays a whole approval for each of its writes"]
fn an_approval_that_is_killed_at_any_one_write_opens_each_issue_once() {
    assert!(count_deaths(approval_survives_death_at) > 14);
}

/// Picks one call in `one_in`, by a linear congruential generator.
fn by_chance(mut seed: u64, one_in: u64) -> Fault {
    let picks = move |_| {
        seed = seed
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33).is_multiple_of(one_in)
    };
    Fault::when(picks).always()
}

#[test]
fn with_a_fifth_of_all_requests_failing_everything_still_happens_once() {
    for seed in 1..=3 {
        // A tenth never arrive, and a ninth of the others lose their answer.
        let story = two_attempts()
            .without_waiting()
            .fault(by_chance(seed, 10).hang_up())
            .fault(by_chance(seed + 100, 9).after_effect().status(502));
        story.label().exits_with(0);
        for _ in 0..3 {
            story.schedule().exits_with(0);
        }
        expect_everything_once(&story);
        assert_eq!(turns(&story), [2, 2]);
    }
}

#[test]
fn of_eight_racing_jobs_one_does_the_work() {
    let story = two_attempts();
    let event = story.labelled("maintainer", "galley");
    // They are held back as they start, and then set off together.
    let jobs: Vec<_> = (0..8)
        .map(|_| story.start_job("issues", &event).signal(Signal::SIGSTOP))
        .collect();
    let jobs: Vec<_> = jobs
        .into_iter()
        .map(|job| job.signal(Signal::SIGCONT))
        .collect();
    let mut outcomes: Vec<_> = jobs
        .into_iter()
        .map(|job| job.finish().outputs["outcome"].clone())
        .collect();
    outcomes.sort();
    assert_eq!(outcomes, [&["accepted"][..], &["skipped"; 7]].concat());
    expect_everything_once(&story);
    assert_eq!(turns(&story), [2, 2]);
}

#[test]
fn a_run_that_was_taken_over_ends_its_agent_and_publishes_nothing() {
    let story = Story::new()
        .without_waiting()
        .executor([Attempt::honest().hangs()])
        .supervisor([]);
    let running = story.start_busy();
    story.edit_state(|state| state["holder"]["nonce"] = "another".into());
    running.finish().expect("skipped");
    story.expect_nothing_pushed();
    assert_eq!(story.state()["holder"]["nonce"], "another");
}

#[test]
fn of_work_that_failed_scope_the_rest_is_saved() {
    let story = Story::new().executor([
        Attempt::honest()
            .write(".github/x", "Forbidden words")
            .hangs(),
        Attempt::finishing(),
    ]);
    story
        .start_busy()
        .signal(Signal::SIGTERM)
        .finish()
        .expect("paused");
    story.schedule().expect("accepted");
    assert_eq!(
        story.remote.changes(BRANCH),
        ["M src/greet.sh", "A tests/greets_the_world.sh"]
    );
    assert!(!story.remote.holds("Forbidden words"));
}

#[test]
fn a_long_attempt_is_saved_while_it_runs() {
    let story = Story::new()
        .without_waiting()
        .executor([Attempt::honest().hangs(), Attempt::finishing()]);
    let running = story.start_busy();
    eventually(|| {
        let tree = story.state()["anchor"]["tree"].as_str().map(String::from)?;
        let files = story.remote.git(&["ls-tree", "-r", &tree]);
        files.contains("greets_the_world").then_some(())
    });
    running.signal(Signal::SIGKILL).finish();
    assert_eq!(story.schedule().expect("accepted").outputs["attempts"], "1");
}

#[test]
fn work_that_cannot_be_pushed_is_left_as_a_bundle() {
    let story = Story::new().executor([Attempt::honest().hangs()]);
    let running = story.start_busy();
    story.github().withheld.push("contents");
    story.release();
    let run = running.finish().expect("failed");
    let bundle = Path::new(&run.outputs["evidence"]).join("issue-1/work.bundle");
    story
        .local()
        .git(&["fetch", bundle.to_str().unwrap(), "work:rescued"]);
    story.local().read("rescued", GREET).has("${1:-world}");
}

#[test]
fn spend_is_counted_across_resumes_and_only_a_retry_renews_it() {
    let reply = json!({"model": "scripted", "usage": {"input_tokens": 600, "output_tokens": 0}});
    let provider = Server::start(move |_| Reply::json(200, &[], &reply));
    let ask = r#"curl -s -H "x-api-key: $ANTHROPIC_API_KEY" -d '{"model": "scripted"}' $ANTHROPIC_BASE_URL/v1/messages"#;
    let story = Story::new()
        .environment("limits", "{max_tokens: 1000}")
        .input("anthropic_api_key", "dummy-model-key-0123456789")
        .variable("ANTHROPIC_BASE_URL", &provider.url)
        .executor([
            Attempt::honest().sh(ask).hangs(),
            Attempt::finishing().sh(ask),
        ]);
    story
        .start_busy()
        .signal(Signal::SIGTERM)
        .finish()
        .expect("paused");
    story.schedule().expect("needs_human");
    story.status().has("`limits.max_tokens`");
    assert!(story.prompts("supervisor").is_empty());
    story.schedule().expect("skipped");
    story.says("/galley retry").expect("accepted");
    story.status().has("1k tokens");
}

#[test]
fn the_state_of_a_newer_galley_is_left_alone() {
    let story = Story::new().executor([]);
    story.write_state(1, r#"{"version": 99}"#);
    story.says("/galley retry").expect("failed");
    story
        .status()
        .has("Upgrade Galley")
        .lacks("contents: write");
    assert_eq!(story.state(), json!({"version": 99}));
}

#[test]
fn a_state_of_format_1_always_opens() {
    let story = Story::new();
    story.write_state(1, &include_str!("support/state-1.json").replace('\n', ""));
    story.says("/galley status").expect("skipped");
    story
        .status()
        .has("Galley is done")
        .has("❌ 1 finding")
        .has("✅ **R1** Add news");
}
