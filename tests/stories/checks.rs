//! The `checks` gate: what runs, and what a failure is blamed on.

use crate::support::*;

fn check(id: &str, command: &str) -> String {
    format!("{{id: {id}, preferred_commands: [{command:?}]}}")
}

#[test]
fn a_failed_check_goes_back_with_its_output_and_costs_no_review() {
    let story = Story::new()
        .executor([Attempt::breaking(), Attempt::honest()])
        .supervisor([Verdict::accept()]);
    story.label().expect("accepted");
    story.prompts("executor")[1].has("FAILED greets_by_name\nHello, world");
    assert_eq!(story.remote.commits(BRANCH), 1);
}

#[test]
fn a_test_that_already_failed_on_the_base_is_shown_and_not_blamed() {
    let story = Story::new()
        .file("tests/long_broken.sh", "false\n")
        .executor([Attempt::honest()]);
    story.label().expect("accepted");
    story
        .pull()
        .body
        .has("Already failing on the base: `long_broken`");
    story.prompts("executor")[0]
        .has("has 2 tests, named like greets_by_name")
        .has("not held against you: long_broken");
}

#[test]
fn an_old_failure_does_not_hide_a_new_one() {
    let story = Story::new()
        .file("tests/long_broken.sh", "false\n")
        .executor([Attempt::breaking(), Attempt::honest()]);
    story.label().expect("accepted");
    story.prompts("executor")[1]
        .has("FAILED greets_by_name")
        .lacks("FAILED long_broken");
}

#[test]
fn a_check_without_a_report_that_fails_on_the_base_too_needs_a_waiver() {
    let story = Story::new()
        .checks(&[TESTS_CHECK, &check("lint", "echo 40 old warnings; false")])
        .executor([Attempt::honest(), Attempt::honest()])
        .supervisor([false, true].map(|granted| Verdict::accept().waiver("lint", granted)));
    story.label().expect("accepted");
    story.prompts("supervisor")[0].has("40 old warnings");
    story.pull().reviews[0]
        .body
        .has("The waiver for `lint` was refused");
    story
        .pull()
        .body
        .has("The check `lint`")
        .has("The supervisor waived this");
}

#[test]
fn a_failure_that_passes_on_a_rerun_is_a_flake() {
    let fails_once = "if grep world src/greet.sh && mkdir $NOTES/has-failed; then exit 1; fi\n";
    let story = Story::new()
        .file("tests/moody.sh", fails_once)
        .executor([Attempt::honest()]);
    story.label().expect("accepted");
    story.pull().body.has("Flaky: `moody`");
}

#[test]
fn an_optional_check_is_shown_and_does_not_block() {
    let optional =
        "{id: spelling, preferred_commands: ['! grep world src/greet.sh'], required: false}";
    let story = Story::new()
        .checks(&[TESTS_CHECK, optional])
        .executor([Attempt::honest()]);
    story.label().expect("accepted");
    story.pull().body.has("failed, but is not required");
}

/// A check that runs only when `path` changes, and leaves a note of that name.
fn watching(path: &str) -> String {
    format!("{{id: {path}, preferred_commands: [touch $NOTES/{path}], paths: [{path}]}}")
}

#[test]
fn a_check_with_paths_runs_only_when_one_of_them_changes() {
    let story = Story::new().checks(&[&watching("docs"), &watching("src"), TESTS_CHECK]);
    story.label().expect("accepted");
    assert_eq!(
        (story.note("docs").is_some(), story.note("src").is_some()),
        (false, true)
    );
}

#[test]
fn the_next_command_is_tried_only_if_this_one_is_not_installed() {
    let lint =
        "{id: lint, preferred_commands: [no-such-linter, 'test ! -e untidy', touch $NOTES/third]}";
    let story = Story::new().checks(&[TESTS_CHECK, lint]).executor([
        Attempt::honest().sh("touch untidy"),
        Attempt::honest().sh("rm untidy"),
    ]);
    story.label().expect("accepted");
    story.prompts("executor")[1].has("(`test ! -e untidy`) exited with status 1");
    assert_eq!(story.note("third"), None);
}

#[test]
fn a_check_whose_program_is_missing_fails_the_run_and_is_not_the_executors_to_mend() {
    let story = Story::new()
        .checks(&[&check("lint", "no-such-linter")])
        .executor([Attempt::honest()])
        .supervisor([]);
    story.label().expect("failed");
    story
        .status()
        .has("The check `lint` cannot run here")
        .has("no-such-linter");
}

#[test]
fn a_check_that_hangs_runs_out_of_time() {
    let story = Story::new()
        .checks(&[&check("build", "test ! -e endless || sleep 600")])
        .environment("limits", "{check_seconds: 2, loop_budget: 1}")
        .executor([Attempt::honest().sh("touch endless")]);
    story.label().expect("needs_human");
    story.status().has("ran out of time");
}

#[test]
fn a_check_that_runs_no_test_does_not_pass() {
    let story = Story::new()
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::breaking().write("check.sh", "echo 1..0\n")]);
    story.label().expect("needs_human");
    story.status().has("ran no test");
}

#[test]
fn a_committed_report_is_not_read() {
    let report = "<testsuite><testcase name=\"works\"/></testsuite>";
    let junit =
        "{id: tests, preferred_commands: [sh junit.sh], report: {format: junit, path: report.xml}}";
    let story = Story::new()
        .file("report.xml", "")
        .file("junit.sh", &format!("echo '{report}' >report.xml\n"))
        .checks(&[junit])
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::honest()
            .write("junit.sh", "true\n")
            .write("report.xml", report)]);
    story.label().expect("needs_human");
    story.status().has("there is no report.xml");
}

#[test]
fn a_repository_with_no_checks_is_a_blind_spot() {
    let story = Story::new()
        .task("## Acceptance criteria\n- There is a news entry (evidence: review)")
        .checks(&[])
        .executor([Attempt::idle().write("NEWS", "Nothing yet.\n")])
        .supervisor([Verdict::accept().waiver("checks", true)]);
    story.label().expect("accepted");
    story
        .pull()
        .body
        .has("⚠️ **Accepted, with blind spots.**")
        .has("**Blind spot.** No check ran")
        .lacks("The gates passed");
}

#[test]
fn a_failure_of_the_base_that_keeps_later_tests_from_running_is_a_blind_spot() {
    let story = Story::new()
        .file("tests/long_broken.sh", "false\n")
        .file(
            "test",
            "sh check.sh | tee $TMPDIR/tap; ! grep -q '^not ok' $TMPDIR/tap\n",
        )
        .checks(&[
            "{id: tests, preferred_commands: [sh ./test && bats more], report: {format: tap}}",
        ])
        .environment("limits", "{loop_budget: 1}");

    story.label().expect("needs_human");

    story
        .pull()
        .body
        .has("**Blind spot.**")
        .has("may keep the later ones from running");
}
