//! The `scope` and `secrets` gates: what fails them goes back to the executor, and never reaches GitHub.

use crate::support::*;

fn scoped(sections: &str) -> Story {
    Story::new().task(&format!("{TASK}\n{sections}"))
}

/// Put together here, so that no scanner takes this file for a leak.
fn well_known_token() -> String {
    format!("ghp_{}", "x7".repeat(18))
}

#[test]
fn a_change_out_of_scope_goes_back_unchecked_and_is_in_no_pushed_object() {
    let story = scoped("## Allowed paths\nsrc, tests")
        .checks(&[
            "{id: spy, preferred_commands: ['! test -e src-old || touch $NOTES/checked']}",
            TESTS_CHECK,
        ])
        .executor([
            Attempt::honest().write("src-old/x", "trespassing"),
            Attempt::honest().sh("rm -r src-old"),
        ])
        .supervisor([Verdict::accept()]);
    story.label().expect("accepted");
    story.prompts("executor")[1].has("`src-old/x` is outside the allowed paths");
    story.status().has("❌ scope");
    assert!(!story.remote.holds("trespassing"));
    assert_eq!(story.note("checked"), None);
}

#[test]
fn both_ends_of_a_rename_count() {
    let story = scoped("## Forbidden paths\n- legacy")
        .file("legacy/old.sh", "echo old\n")
        .file("new.sh", "echo new\n")
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::honest().sh("git mv legacy/old.sh src/ && git mv new.sh legacy/")]);
    story.label().expect("needs_human");
    story
        .status()
        .has("`legacy/old.sh` is forbidden")
        .has("`legacy/new.sh` is forbidden");
    story.expect_nothing_pushed();
}

#[test]
fn a_protected_path_is_protected_in_any_letter_case_whatever_the_task_allows() {
    let paths = [
        ".GitHub/workflows/ci.yml",
        ".galley/quality.yaml",
        "src/Claude.md",
    ];
    let story = scoped("## Allowed paths\n- .\n- .galley")
        .environment("limits", "{loop_budget: 1}")
        .executor([paths
            .iter()
            .fold(Attempt::honest(), |attempt, path| attempt.write(path, "{}"))]);
    story.label().expect("needs_human");
    for path in paths {
        story.status().has(&format!("`{path}` is protected"));
    }
    story.expect_nothing_pushed();
}

#[test]
fn claiming_to_be_done_without_a_change_fails_the_gate() {
    let story = Story::new()
        .executor([Attempt::idle(), Attempt::honest()])
        .supervisor([Verdict::accept()]);
    story.label().expect("accepted");
    story.prompts("executor")[1].has("Nothing changed.");
}

#[test]
fn a_secret_that_was_committed_and_then_removed_is_in_no_pushed_object() {
    let commit =
        "git add -A && git -c user.name=agent -c user.email=agent@example.com commit -qm Work";
    let story = Story::new().executor([
        Attempt::honest()
            .write("src/config", &format!("\nkey={}\n", well_known_token()))
            .sh(commit),
        Attempt::honest().sh("rm src/config").sh(commit),
    ]);
    let run = story.label().expect("accepted");
    story.prompts("executor")[1].has("Line 2 of `src/config` holds what looks like a GitHub token");
    assert!(!story.remote.holds(&well_known_token()));
    run.everything().lacks(&well_known_token());
}

#[test]
fn a_run_that_ends_on_a_leak_leaves_the_last_clean_work() {
    let story = Story::new()
        .environment("limits", "{loop_budget: 2}")
        .executor([
            Attempt::breaking(),
            Attempt::honest().sh(&format!(
                "printf '\\0\\1%s' {} >logo.png",
                well_known_token()
            )),
        ]);
    story.label().expect("needs_human");
    story.status().has("`logo.png`").lacks(&well_known_token());
    story.remote.read(BRANCH, GREET).has("\"Hello, world\"");
    assert!(!story.remote.holds(&well_known_token()));
}

#[test]
fn an_allowed_path_may_hold_a_look_alike_but_not_the_runs_own_token() {
    let story = Story::new()
        .quality("secrets", "{allow: [fixtures]}")
        .executor([
            Attempt::honest()
                .write("fixtures/token", TOKEN)
                .summary(&format!("Uses {TOKEN}")),
            Attempt::honest()
                .write("fixtures/token", &well_known_token())
                .sh(&format!("echo {TOKEN}")),
        ]);
    let run = story.label().expect("accepted");
    story.prompts("executor")[1].has("one of this run's credentials");
    assert!(story.remote.holds(&well_known_token()) && !story.remote.holds(TOKEN));
    run.everything().lacks(TOKEN);
}
