//! `mode: check`: Galley tries everything but the model, and cleans up.

use serde_json::json;

use crate::support::*;

fn checking(story: Story) -> Story {
    story
        .without_waiting()
        .input("mode", "check")
        .variable("GITHUB_ACTOR", "maintainer")
}

fn new_check() -> Story {
    checking(Story::new().executor([]).supervisor([]))
}

fn check(story: &Story) -> Run {
    story.deliver("workflow_dispatch", &json!({}))
}

/// The summary's row for one probe.
#[track_caller]
fn row<'a>(run: &'a Run, subject: &str) -> &'a str {
    let cell = format!(" | {subject} | ");
    let row = run.summary.lines().find(|line| line.contains(&cell));
    row.unwrap_or_else(|| panic!("{subject} has no row in:\n{}", run.summary))
}

fn refs(story: &Story) -> String {
    story.remote.git(&["for-each-ref", "--format=%(refname)"])
}

#[track_caller]
fn expect_nothing_left(story: &Story) {
    assert_eq!(refs(story), "refs/heads/main");
    let github = story.github();
    assert!(github.pulls.values().all(|pull| pull.is_closed));
    assert!(github.issues.values().skip(1).all(|issue| issue.is_closed));
}

#[test]
fn a_check_tries_everything_and_leaves_nothing_behind() {
    let story = new_check();
    let run = check(&story).expect("checked");
    // That row depends on the machine.
    let isolation = format!("{}\n", row(&run, "isolation"));
    insta::assert_snapshot!(run.summary.replace(&isolation, ""), @r"
    ### ✅ Galley's self-check passed

    |  | Probe | Result | Fix |
    | --- | --- | --- | --- |
    | ✅ | checkout | Galley can work in it |  |
    | ✅ | writers | whoever started this run is known as one |  |
    | ✅ | workflow runs | Galley can tell whether one is alive |  |
    | ✅ | label | it exists |  |
    | ✅ | issue | opened, and read with its history |  |
    | ✅ | comment | posted, and found again |  |
    | ✅ | state label | added and removed |  |
    | ✅ | profiles | valid |  |
    | ✅ | base branch | read and fetched |  |
    | ✅ | state ref | written, read back, and safe from a second writer |  |
    | ✅ | signed commit | GitHub signs for this token |  |
    | ✅ | branch | pushed, and compared with its base |  |
    | ✅ | commit status | set |  |
    | ✅ | draft pull request | opened and edited |  |
    | ✅ | review | posted |  |
    | ✅ | thread | started on a line, and resolved |  |
    | ✅ | ready for review | marked ready, and a draft again |  |
    | ✅ | clean-up | all that this check made is closed or deleted |  |
    | ✅ | agents | each has its program and a credential |  |
    | ✅ | check tests | 1 test passed |  |

    ---
    No model was called.
    ");
    expect_nothing_left(&story);
    assert!(story.pull().threads[0].is_resolved);

    let commit = story.github().statuses[0].commit.clone();
    story
        .remote
        .git(&["log", "-1", "--format=%s", &commit])
        .has("[skip ci]");
    let listed = std::fs::read_to_string(format!("{}/check.json", run.outputs["evidence"]));
    listed.unwrap().has(r#""subject": "state ref""#);
}

#[test]
fn each_failure_has_its_fix_and_hides_no_other() {
    let models = Server::start(|_| Reply::json(401, &[], &json!({})));
    let story = new_check()
        .checks(&["{id: lint, preferred_commands: [no-such-linter]}"])
        .input("anthropic_api_key", "dummy")
        .variable("ANTHROPIC_BASE_URL", &models.url)
        .given(|github| {
            github.may_open_pulls = false;
            github.withheld = vec!["statuses", "issues"];
        });
    story
        .remote
        .git(&["config", "rules.forbiddenRefs", "refs/galley/"]);
    let run = check(&story).expect("failed");
    row(&run, "issue").has("❌").has("`issues: write`");
    row(&run, "state ref")
        .has("❌")
        .has("no ruleset may forbid");
    row(&run, "signed commit").has("✅");
    row(&run, "branch").has("✅");
    row(&run, "commit status")
        .has("❌")
        .has("`statuses: write`");
    row(&run, "draft pull request").has("create and approve pull requests\".");
    row(&run, "review").has("not tried");
    row(&run, "the `anthropic_api_key` input at 127.0.0.1").has("❌");
    row(&run, "check lint").has("❌").has("is not installed");
    expect_nothing_left(&story);
}

#[test]
fn a_profile_that_cannot_be_read_hides_nothing_of_github() {
    let story = new_check().quality("no_such_key", "1");
    let run = check(&story).expect("failed");
    row(&run, "profiles").has("❌").has("no_such_key");
    row(&run, "ready for review").has("✅");
    row(&run, "set-up and checks").has("not tried");
}

#[test]
fn a_rule_that_asks_for_signatures_is_met_as_a_task_would_meet_it() {
    let story = new_check().given(|github| github.refuses_unsigned = true);
    check(&story).expect("checked");
    expect_nothing_left(&story);
}

#[test]
fn a_check_that_gets_no_token_says_so_in_the_summary() {
    let story = new_check().input("github_token", "");
    let run = check(&story).expect("failed");
    row(&run, "signing in").has("`github_token` input is empty");
}

/// A fault that keeps a check waiting at its review, when all of its things exist.
fn held_at_the_review() -> Fault {
    Fault::at(Call::PostReview).answer(429, &[("retry-after", "800")], "Too many requests")
}

#[test]
fn a_cancelled_check_cleans_up() {
    let story = new_check().fault(held_at_the_review());
    let running = story.start_job("workflow_dispatch", &json!({}));
    running.wait_for_log("Trying again");
    let run = running.signal(Signal::SIGINT).finish().expect("failed");
    row(&run, "the rest").has("cancelled");
    expect_nothing_left(&story);
}

#[test]
fn a_check_sweeps_up_after_a_killed_one_but_not_after_a_running_one() {
    let story = new_check().fault(held_at_the_review());
    let first = story.start_job("workflow_dispatch", &json!({}));
    first.wait_for_log("Trying again");
    let first = first.signal(Signal::SIGSTOP);
    let of_the_first = refs(&story);
    of_the_first
        .has("refs/heads/galley/self-check-")
        .has("refs/galley/state/self-check-");

    check(&story)
        .expect("checked")
        .summary
        .lacks("earlier checks");
    assert_eq!(refs(&story), of_the_first);

    first.signal(Signal::SIGKILL).finish();
    row(&check(&story).expect("checked"), "earlier checks").has("✅");
    expect_nothing_left(&story);
}

#[test]
fn a_check_touches_no_task() {
    let story = Story::new();
    story.label().expect("accepted");
    story
        .remote
        .commit("galley/self-check-the-inputs", &[("A", "A task's work.\n")]);
    let before = story.remote.git(&["for-each-ref"]);
    let story = checking(story);
    check(&story).expect("checked");
    assert_eq!(story.remote.git(&["for-each-ref"]), before);
    assert!(!story.issue().is_closed && !story.github().pull(PULL).is_closed);
}

#[test]
fn an_event_that_anyone_can_cause_starts_no_check() {
    let story = new_check();
    story.says_on(1, "reader", "/galley").expect("skipped");
    assert_eq!(story.github().calls, []);
}
