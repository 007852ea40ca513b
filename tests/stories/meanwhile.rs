//! What happens on GitHub while Galley works: the base moves or is rewritten, pushes fail, people lose interest.

use crate::support::*;

const WORKFLOW: &str = ".github/workflows/ci.yml";
const HONEST_CHANGES: [&str; 2] = ["M src/greet.sh", "A tests/greets_the_world.sh"];

/// Labels the issue, and lets `happen` take place while the executor works.
fn during_the_attempt(story: &Story, happen: impl FnOnce()) -> Run {
    let running = story.start_busy();
    happen();
    story.release();
    running.finish()
}

fn with_a_slow_executor() -> Story {
    Story::new().executor([Attempt::honest().hangs()])
}

fn conflicting_greeting(story: &Story) -> String {
    let greeting = story.remote.read("main", GREET);
    greeting.replace("\"Hello, $1\"", "\"Hello, $1\" # as ever")
}

#[test]
fn a_workflow_that_is_edited_on_the_base_is_merged_before_the_one_review() {
    let story = with_a_slow_executor()
        .file(WORKFLOW, "on: push\n")
        .supervisor([Verdict::accept()]);
    during_the_attempt(&story, || {
        story
            .remote
            .commit("main", &[(WORKFLOW, "on: pull_request\n")])
    })
    .expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
    assert!(story.remote.descends(BRANCH, "main"));
}

#[test]
fn a_workflow_that_is_edited_just_before_the_push_is_merged_too() {
    let story = Story::new().file(WORKFLOW, "on: push\n");
    let wait_on_the_change = "grep -q :-world src/greet.sh || exit 0; [ ! -e $NOTES/go ] || exit 0; \
        until [ -e $NOTES/go ]; do touch $NOTES/busy; sleep 0.05; done";
    let story = story
        .file("wait.sh", wait_on_the_change)
        .checks(&[TESTS_CHECK, "{id: wait, preferred_commands: [sh wait.sh]}"])
        .executor([Attempt::honest()])
        .always(Attempt::idle(), Verdict::accept());
    during_the_attempt(&story, || {
        story
            .remote
            .commit("main", &[(WORKFLOW, "on: pull_request\n")])
    })
    .expect("accepted");
    assert_eq!(story.remote.read(BRANCH, WORKFLOW), "on: pull_request");
}

#[test]
fn a_cancelled_run_saves_its_work_although_the_base_has_new_workflows() {
    let story = Story::new()
        .file(WORKFLOW, "on: push\n")
        .executor([Attempt::honest().hangs(), Attempt::finishing()]);
    let running = story.start_busy();
    story
        .remote
        .commit("main", &[(WORKFLOW, "on: pull_request\n")]);
    running.signal(Signal::SIGTERM).finish().expect("paused");
    story.schedule().expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
}

#[test]
fn a_state_that_cannot_be_saved_stops_no_agent_and_the_work_is_published() {
    let story = with_a_slow_executor().without_waiting();
    let running = story.start_busy();
    story
        .remote
        .git(&["config", "rules.forbiddenRefs", "refs/galley/"]);
    running.wait_for_log("could not be saved");
    story.release();
    running.finish().expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
}

#[test]
fn a_renamed_default_branch_is_followed() {
    let story = Story::new()
        .executor([Attempt::honest(), Attempt::with_news()])
        .supervisor([Verdict::accept(), Verdict::accept_request()]);
    story.label().expect("accepted");
    story.remote.git(&["branch", "--move", "main", "trunk"]);
    story.github().pull(PULL).base = "trunk".into();
    story.says("/galley retry Add news").expect("accepted");
    assert_eq!(story.state()["record"]["origin"]["base_branch"], "trunk");
}

/// A story whose base ends in a commit that will be purged, and that commit.
fn with_a_leak_on_the_base(story: Story) -> (Story, String) {
    let story = story.file("LEAK", "Not for publication\n");
    let leak = story.remote.tip("main").unwrap();
    (story, leak)
}

fn purge_the_last_commit(story: &Story) {
    story
        .remote
        .git(&["update-ref", "refs/heads/main", "main~"]);
    story
        .remote
        .commit("main", &[("LATER", "The base moved on.\n")]);
}

#[test]
fn a_branch_that_holds_a_purged_commit_is_never_ready_and_its_work_moves_to_a_new_one() {
    let story = Story::new()
        .executor([Attempt::honest()])
        .always(Attempt::idle(), Verdict::accept());
    let (story, leak) = with_a_leak_on_the_base(story);
    story.label().expect("accepted");
    purge_the_last_commit(&story);
    for command in ["/galley retry", "/galley restart"] {
        story.says(command).expect("needs_human");
        story.status().has("was rewritten");
        assert!(story.pull().is_draft);
    }

    story.remote.git(&["branch", "--delete", "--force", BRANCH]);
    story.github().pull(PULL).is_closed = true;
    story.says("/galley retry").expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
    assert!(!story.remote.descends(BRANCH, &leak));
    assert_eq!(story.github().pulls.len(), 2);
}

#[test]
fn work_that_was_never_pushed_leaves_a_purged_commit_behind_by_itself() {
    let story = Story::new().executor([Attempt::honest().hangs(), Attempt::finishing()]);
    let (story, leak) = with_a_leak_on_the_base(story);
    story
        .start_busy()
        .signal(Signal::SIGTERM)
        .finish()
        .expect("paused");
    purge_the_last_commit(&story);
    story.schedule().expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
    assert!(!story.remote.descends(BRANCH, &leak));
}

#[test]
fn a_commit_that_is_purged_during_the_attempt_is_never_pushed_to_a_branch() {
    let story = with_a_slow_executor().always(Attempt::idle(), Verdict::accept());
    let (story, leak) = with_a_leak_on_the_base(story);
    during_the_attempt(&story, || purge_the_last_commit(&story)).expect("accepted");
    assert!(!story.remote.descends(BRANCH, &leak));
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
}

#[test]
fn any_one_marker_that_is_left_of_a_conflict_fails_however_far_into_the_file() {
    let padding = "# padding\n".repeat(120_000);
    let leave_only = |marker: &str| {
        let script =
            format!("cp $NOTES/resolved src/greet.sh; printf '%s\\r\\n' '{marker}' >>src/greet.sh");
        Attempt::finishing().sh(&script)
    };
    let story = Story::new().executor([
        Attempt::honest().sh("cat src/greet.sh $NOTES/padding >$NOTES/resolved"),
        leave_only(">>>>>>> theirs"),
        leave_only("======="),
        Attempt::honest(),
    ]);
    std::fs::write(story.folder().join("notes/padding"), padding).unwrap();
    story.label().expect("accepted");
    story
        .remote
        .commit("main", &[(GREET, &conflicting_greeting(&story))]);
    story.says("/galley retry").expect("accepted");
    for prompt in &story.prompts("executor")[2..] {
        prompt.has("has conflict markers");
    }
}

#[test]
fn a_line_that_only_looks_like_a_marker_may_stay() {
    let story = Story::new()
        .file("NOTES.rst", "Changes\n=======\nNone\n")
        .executor([
            Attempt::honest().write("NOTES.rst", "Changes\n=======\nOurs\n"),
            Attempt::finishing().write("NOTES.rst", "Changes\n=======\nOurs and theirs\n"),
        ]);
    story.label().expect("accepted");
    story
        .remote
        .commit("main", &[("NOTES.rst", "Changes\n=======\nTheirs\n")]);
    story.says("/galley retry").expect("accepted");
}

#[test]
fn work_that_has_come_to_conflict_with_the_base_is_mended_before_it_is_ready() {
    let story = Story::new().executor([Attempt::honest().hangs(), Attempt::honest()]);
    let theirs = conflicting_greeting(&story);
    during_the_attempt(&story, || story.remote.commit("main", &[(GREET, &theirs)]))
        .expect("accepted");
    story.prompts("executor")[1].has("Resolve the conflict markers");
    assert!(story.remote.descends(BRANCH, "main"));
    assert_eq!(story.github().count(Call::MarkReady), 1);
}

#[test]
fn a_base_that_moves_without_a_conflict_costs_no_second_review() {
    let story = with_a_slow_executor().supervisor([Verdict::accept()]);
    during_the_attempt(&story, || story.remote.commit("main", &[("LATER", "")])).expect("accepted");
}

#[test]
fn work_on_an_issue_that_was_closed_stays_a_draft_until_it_is_wanted_again() {
    let story = with_a_slow_executor().supervisor([Verdict::accept()]);
    during_the_attempt(&story, || story.github().issue(1).is_closed = true).expect("stopped");
    assert!(story.pull().is_draft);

    story.github().issue(1).is_closed = false;
    story.says("/galley retry").expect("accepted");
    assert!(!story.pull().is_draft);
}

#[test]
fn work_on_an_issue_that_lost_its_label_stays_a_draft() {
    let story = with_a_slow_executor();
    during_the_attempt(&story, || story.github().issue(1).labels.clear()).expect("stopped");
    story.status().has("The label was removed.");
    assert!(story.pull().is_draft);
}

#[test]
fn a_branch_that_is_deleted_during_the_review_is_not_pushed_again() {
    let deletes = Fault::at(Call::OpenPull).after_effect().run(|github| {
        github
            .repository
            .git(&["branch", "--delete", "--force", BRANCH]);
        github.pull(PULL).is_closed = true;
    });
    let story = Story::new().fault(deletes);
    story.label().expect("stopped");
    story.status().has("The branch was deleted.");
    assert_eq!(story.remote.tip(BRANCH), None);
}

#[test]
fn a_branch_that_is_deleted_during_a_later_attempt_does_not_come_back() {
    for last_attempt in [
        Attempt::with_news(),
        Attempt::blocked("No news.").write("NEWS", ""),
    ] {
        let story = Story::new()
            .executor([Attempt::honest(), last_attempt.hangs()])
            .always(Attempt::idle(), Verdict::revise(Finding::new("No news")));
        let running = story.start_busy();
        story.remote.git(&["branch", "--delete", "--force", BRANCH]);
        story.github().pull(PULL).is_closed = true;
        story.release();
        running.finish().expect("stopped");
        assert_eq!(story.remote.tip(BRANCH), None);
    }
}

#[test]
fn work_is_not_accepted_on_a_pull_request_that_was_closed_during_a_retry() {
    let story = Story::new()
        .executor([Attempt::honest(), Attempt::with_news()])
        .always(Attempt::idle(), Verdict::accept_request());
    story.label().expect("accepted");
    let closes = Fault::at(Call::MarkDraft).run(|github| {
        github
            .repository
            .git(&["branch", "--delete", "--force", BRANCH]);
        github.pull(PULL).is_closed = true;
    });
    let story = story.fault(closes);
    story.says("/galley retry Add news").expect("stopped");
    assert_eq!(story.remote.tip(BRANCH), None);
}
