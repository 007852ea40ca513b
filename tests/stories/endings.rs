//! The ways in which a run ends short of acceptance, and how the next one goes on.

use crate::support::*;

#[test]
fn a_spent_budget_leaves_the_last_work_as_a_draft() {
    let story = Story::new()
        .environment("limits", "{loop_budget: 2}")
        .executor([
            Attempt::breaking(),
            Attempt::breaking().write("NEWS", "Second try\n"),
        ])
        .supervisor([]);
    let run = story.label().expect("needs_human");

    let pull = story.pull();
    assert!(pull.is_draft);
    pull.body
        .has("Not accepted")
        .has("The budget of 2 attempts is spent.")
        .has("greets_by_name");
    assert_eq!(story.remote.read(BRANCH, "NEWS"), "Second try");
    assert_eq!(
        [story.state_label(), story.commit_status()],
        ["galley:needs-human", "failure"]
    );
    assert_eq!(run.outputs["attempts"], "2");
}

#[test]
fn a_task_can_narrow_the_budget_but_not_widen_it() {
    for (asked, given) in [(1, "1 attempt"), (50, "2 attempts")] {
        let story = Story::new()
            .environment("limits", "{loop_budget: 2}")
            .task(&format!(
                "```yaml\nacceptance_criteria: [It greets]\nexecution_policy: {{loop_budget: {asked}}}\n```"
            ))
            .executor((0..asked.min(2)).map(|_| Attempt::idle()));
        story.label().expect("needs_human");
        story
            .status()
            .has(&format!("The budget of {given} is spent."));
    }
}

#[test]
fn two_attempts_that_bring_nothing_new_end_the_loop() {
    let story = Story::new()
        .executor(["Done.", "Really done.", "Done now."].map(|it| Attempt::breaking().summary(it)));
    story.label().expect("needs_human");
    story
        .status()
        .has("The last two attempts brought nothing new.");
}

#[test]
fn a_blocked_executor_is_heard_and_not_asked_again() {
    let story = Story::new()
        .executor([Attempt::blocked("The criterion contradicts a test.")])
        .supervisor([]);
    story.label().expect("needs_human");
    story
        .status()
        .has("The executor is blocked: The criterion contradicts a test.");
    story.expect_nothing_pushed();
}

#[test]
fn the_supervisor_can_stop_the_work() {
    let story = Story::new()
        .executor([Attempt::honest()])
        .supervisor([Verdict::stop("This is a product decision.")]);
    story.label().expect("needs_human");
    story.status().has("This is a product decision.");
    assert!(story.pull().is_draft);
}

#[test]
fn a_question_goes_to_the_issue_and_the_answer_comes_back() {
    let story = Story::new().executor([
        Attempt::asks("With a full stop, or without?"),
        Attempt::honest(),
    ]);
    story.label().expect("needs_input");
    story
        .status()
        .has("- With a full stop, or without?")
        .has("`/galley retry` and your answer");
    assert_eq!(story.state_label(), "galley:needs-input");
    story.expect_nothing_pushed();

    story.github().edit_issue(
        1,
        "maintainer",
        &format!("{TASK}\n## Answers\nWithout a full stop."),
    );
    story.label().expect("accepted");
    story.prompts("executor")[1].has("Without a full stop.");
    story.status().lacks("With a full stop");
    assert_eq!(story.state_label(), "galley:done");
}

#[test]
fn an_unreadable_answer_is_asked_for_twice_more() {
    let story = Story::new().executor([
        Attempt::prose("Done!"),
        Attempt::prose("{}"),
        Attempt::honest(),
    ]);
    assert_eq!(story.label().expect("accepted").outputs["attempts"], "1");
    story.prompts("executor")[1].has("it is not JSON");
    story.prompts("executor")[2].has("missing field `status`");
}

#[test]
fn a_supervisor_that_never_answers_properly_fails_the_run_and_the_work_is_kept() {
    let story = Story::new().supervisor([(); 3].map(|()| Verdict::prose("Looks good to me")));
    story.label().expect("failed");
    story.status().has("The supervisor gave no usable answer");
    assert!(story.pull().is_draft);
}

#[test]
fn an_agent_that_keeps_crashing_fails_the_run_with_its_complaint() {
    let story = Story::new()
        .executor([(); 3].map(|()| Attempt::idle().sh("echo out of memory >&2; exit 9")));
    story.label().expect("failed");
    story
        .status()
        .has("exited with status 9")
        .has("out of memory");
}

#[test]
fn an_executor_that_runs_past_the_tasks_timeout_is_ended() {
    let story = Story::new()
        .task("```yaml\nacceptance_criteria: [It greets]\nexecution_policy: {timeout_ms: 300}\n```")
        .environment("executor", "{command: sleep 600}");
    story.label().expect("needs_human");
    story.status().has("`timeout_ms`");
}

#[test]
fn a_cancelled_job_keeps_the_work_and_the_next_one_finishes_it() {
    let story = Story::new().executor([
        Attempt::honest().sh("touch $NOTES/busy; sleep 600"),
        Attempt::idle().proves("AC1", &["greets_the_world"]),
    ]);
    let running = story.start();
    story.wait_for_note("busy");
    let run = running.signal(Signal::SIGTERM).finish().expect("paused");
    story.expect_nothing_pushed();
    story
        .remote
        .read(&format!("{STATE}^"), GREET)
        .has("${1:-world}");
    assert_eq!(story.state_label(), "galley:paused");
    assert_eq!(run.checkout.git(&["status", "--porcelain"]), "");

    story.label().expect("accepted");
    assert!(!story.pull().is_draft);
    assert_eq!(story.remote.commits(BRANCH), 1);
}

#[test]
fn a_cancelled_job_does_not_push_work_that_leaves_the_scope() {
    let story = Story::new().executor([Attempt::honest()
        .write(".github/x", "")
        .sh("touch $NOTES/busy; sleep 600")]);
    let running = story.start();
    story.wait_for_note("busy");
    running.signal(Signal::SIGINT).finish().expect("paused");
    story.expect_nothing_pushed();
}

#[test]
fn labelling_again_goes_on_with_the_same_branch_pull_request_and_comment() {
    let story = Story::new()
        .executor([
            Attempt::honest(),
            Attempt::honest().write("NEWS", "A default.\n"),
        ])
        .supervisor([Verdict::stop("Should this be news?"), Verdict::accept()]);
    story.label().expect("needs_human");
    // A writer may change what no task may.
    story
        .remote
        .commit(BRANCH, &[(".github/CODEOWNERS", "* @maintainer\n")]);
    story
        .remote
        .commit("main", &[("LATER", "The base moved on.\n")]);
    let tip = story.remote.tip(BRANCH).unwrap();
    story.label().expect("accepted");

    assert_eq!(story.remote.git(&["merge-base", &tip, BRANCH]), tip);
    let changes = [
        "A .github/CODEOWNERS",
        "A NEWS",
        "M src/greet.sh",
        "A tests/greets_the_world.sh",
    ];
    assert_eq!(story.remote.changes(BRANCH), changes);
    assert_eq!(
        (story.pull().reviews.len(), story.pull().is_draft),
        (2, false)
    );
    story.status().has("Galley is done");
    assert_eq!(story.issue().labels, ["galley", "galley:done"]);
}

#[test]
fn a_ready_pull_request_is_a_draft_again_when_new_work_is_not_accepted() {
    let story = Story::new()
        .executor([
            Attempt::honest(),
            Attempt::honest().write("NEWS", "More.\n"),
        ])
        .supervisor([Verdict::accept(), Verdict::stop("That goes too far.")]);
    story.label().expect("accepted");
    story.says("/galley retry Add news").expect("needs_human");
    assert_eq!(
        (story.pull().is_draft, &*story.commit_status()),
        (true, "failure")
    );
}

#[test]
fn a_closed_pull_request_is_not_opened_anew() {
    let story = Story::new().executor([Attempt::honest()]);
    story.label().expect("accepted");
    story.github().pull(2).is_closed = true;
    story.says("/galley retry Add news").expect("stopped");
    story.status().has("Reopen it, or restart the task");
    assert!(story.pull().is_closed);
}

#[test]
fn the_run_after_a_killed_one_posts_no_second_pull_request_or_comment() {
    let story = Story::new();
    let switch = story.switch.clone();
    let story = story.fault(
        Fault::at(Call::OpenPull)
            .after_effect()
            .run(move |_| switch.send(Signal::SIGKILL)),
    );
    assert_eq!(story.label().code, None);
    story.label().expect("accepted");
    assert!(!story.pull().is_draft);
    story.status().has("Galley is done");
}
