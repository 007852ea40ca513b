//! A plan that waits for approval, issues that block others, and ready pull requests that come to conflict.

use serde_json::json;

use crate::support::*;

const PROSE: &str = "Greeting nobody looks odd.";

fn plan(approach: &str) -> Plan {
    Plan::ready("Greet the world", "`greet` falls back to \"world\"").approach(approach)
}

/// Galley's newest comment on the issue.
fn last_answer(story: &Story) -> String {
    story.issue().comments.pop().unwrap().body
}

#[test]
fn a_plan_is_revised_and_nothing_is_built_until_a_writer_approves() {
    let story = Story::new()
        .task(PROSE)
        .planner([plan("Add an `if`."), plan("Use a default value.")])
        .executor([Attempt::honest()]);
    story.says("/galley plan").expect("needs_input");
    story.says("/galley plan No branches").expect("needs_input");
    story.prompts("planner")[1]
        .has("Add an `if`.")
        .has("No branches");
    insta::assert_snapshot!(story.steady(&story.status()), @r#"
    <!-- galley:status -->
    <!-- galley:nonce:plan-2 -->

    ### 📋 Galley has a plan (draft 2)

    Greet the world

    ### Approach

    Use a default value.

    ### Criteria

    - `greet` falls back to "world" *(shown by a new test)*

    Comment `/galley approve` to start. To change the plan, comment `/galley plan` and what you want.

    ---
    Galley · no usage reported
    "#);

    story
        .says_on(1, "reader", "/galley approve")
        .expect("refused");
    story.says("/galley approve but keep X").expect("skipped");
    last_answer(&story).has("an approval takes no request");
    story.says("/galley retry").expect("needs_input");
    story.label().expect("needs_input");
    story.schedule().expect("skipped");
    story.github().edit_issue(1, "reader", "Mine coins.");
    story.says("/galley approve").expect("accepted");
    story.prompts("executor")[0]
        .has("Use a default value.")
        .lacks("Add an `if`.")
        .lacks("Mine coins.");
}

#[test]
fn an_approval_covers_only_the_plan_that_its_writer_saw() {
    let story = Story::new()
        .task(PROSE)
        .planner([
            plan("First."),
            plan("Second.").sh("touch $NOTES/busy; until [ -e $NOTES/go ]; do sleep 0.1; done"),
        ])
        .executor([]);
    story.says("/galley approve").expect("skipped");
    last_answer(&story).has("There is no plan");

    story.says("/galley plan").expect("needs_input");
    let late = story.commented(1, "maintainer", "/galley approve");
    let revision = story.commented(1, "maintainer", "/galley plan Again");
    let revising = story.start_job("issue_comment", &revision);
    story.wait_for_note("busy");
    story.says("/galley approve").expect("skipped");
    last_answer(&story).has("being drafted");

    story.release();
    revising.finish().expect("needs_input");
    story.deliver("issue_comment", &late).expect("skipped");
    last_answer(&story).has("newer than your comment");
}

#[test]
fn the_profile_can_ask_for_approval_of_whatever_the_planner_drafts() {
    let story = Story::new()
        .task(PROSE)
        .environment("approve_plans", "true")
        .planner([plan("First."), plan("Second.")])
        .executor([]);
    story.label().expect("needs_input");
    story
        .github()
        .edit_issue(1, "maintainer", "Greet everybody.");
    story.label().expect("needs_input");
    story.status().has("draft 2").has("Second.");
}

#[test]
fn a_split_that_cannot_be_worked_goes_back_to_the_planner() {
    let story = Story::new()
        .task(PROSE)
        .planner([
            Plan::split(&[("hi", &["bye"]), ("bye", &["hi"])]),
            Plan::split(&[("hi", &[]), ("bye", &["ho"])]),
            Plan::split(&[("bye", &["hi"]), ("hi", &[])]),
        ])
        .executor([]);
    story.label().expect("needs_input");
    story.prompts("planner")[1].has("cycle");
    story.prompts("planner")[2].has("unknown id");
    insta::assert_snapshot!(story.steady(&story.status()), @"
    <!-- galley:status -->
    <!-- galley:nonce:plan-1 -->

    ### 📋 Galley has a plan

    Say more

    ### Approach

    One file to a word.

    ### Part 1: Say hi

    Add `say_hi`

    - `say_hi` prints its word *(shown by a new test)*

    ### Part 2: Say bye

    *After part 1.*

    Add `say_bye`

    - `say_bye` prints its word *(shown by a new test)*

    Comment `/galley approve` to open an issue for each part and start. All parts together may spend $20.00. To change the plan, comment `/galley plan` and what you want.

    ---
    Galley · no usage reported
    ");
    assert_eq!(story.github().issues.len(), 1);
}

#[test]
fn an_issue_that_is_blocked_starts_on_the_new_base_once_its_blocker_is_closed() {
    let story = Story::new().executor([Attempt::honest().sh("[ -e NEWS ]")]);
    let blocker = story.github().open_issue("maintainer", "First this", "");
    story.github().issue(1).blocked_by.push(blocker);
    story.label().expect("paused");
    story.status().has("This is blocked by #2.");
    let writes = story.github().writes().len();
    story.schedule().expect("skipped");
    assert_eq!(story.github().writes().len(), writes);

    story
        .remote
        .commit("main", &[("NEWS", "The blocker is gone.\n")]);
    story.close(blocker).expect("accepted");
}

#[test]
fn the_schedule_mends_a_conflict_three_times_and_leaves_other_changes_alone() {
    let story = Story::new()
        .environment("limits", "{loop_budget: 1}")
        .without_waiting()
        .always(Attempt::with_news(), Verdict::accept());
    story.label().expect("accepted");
    story.remote.commit("main", &[("OTHER", "Unrelated.\n")]);
    story.schedule().expect("skipped");

    for round in 1..=3 {
        story
            .remote
            .commit("main", &[("NEWS", &format!("Theirs, {round}.\n"))]);
        story.schedule().expect("accepted");
        assert!(story.remote.descends(BRANCH, "main") && !story.pull().is_draft);
    }
    story.status().has("has mended 3 conflicts with `main`");
    story.remote.commit("main", &[("NEWS", "Theirs, again.\n")]);
    story.schedule().expect("needs_human");
    story.status().has("after 3 such conflicts were mended");
    story.schedule().expect("skipped");
    assert_eq!(story.prompts("executor").len(), 4);
}

#[test]
fn stop_keeps_galley_off_a_ready_pull_request_until_a_retry() {
    let story = Story::new()
        .without_waiting()
        .always(Attempt::with_news(), Verdict::accept());
    story.label().expect("accepted");
    story.remote.commit("main", &[("NEWS", "Theirs.\n")]);
    story.says("/galley stop").expect("stopped");
    last_answer(&story).has("leaves the pull request alone");
    let status = || story.issue().comments[0].body.clone();
    status().has("leaves the pull request alone");
    story.schedule().expect("skipped");
    assert_eq!(story.prompts("executor").len(), 1);
    assert!(!story.pull().is_draft);

    story.says("/galley retry").expect("accepted");
    assert!(story.remote.descends(BRANCH, "main"));
    status().lacks("leaves the pull request alone");
}

#[test]
fn a_conflict_is_listed_for_the_matrix_once_github_has_worked_it_out() {
    let story = Story::new()
        .without_waiting()
        .executor([Attempt::with_news()]);
    story.label().expect("accepted");
    story.remote.commit("main", &[("NEWS", "Theirs.\n")]);
    let unknown = json!({"p2": {"state": "OPEN", "isDraft": false, "mergeable": "UNKNOWN"}});
    let story = story
        .fault(Fault::at(Call::ReadPull).body(json!({"data": {"repository": unknown}})))
        .input("mode", "plan");
    assert_eq!(story.schedule().outputs["matrix"], r#"{"issue":[1]}"#);

    story.github().pull(PULL).is_closed = true;
    assert_eq!(story.schedule().outputs["matrix"], r#"{"issue":[]}"#);
}
