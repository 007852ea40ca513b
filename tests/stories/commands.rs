//! Steering a task: commands, reviews that request changes, failed CI, closing and unlabelling.

use crate::support::*;

/// An accepted task, of which more is about to be asked.
fn accepted_then_news() -> Story {
    let story = Story::new()
        .executor([Attempt::honest(), Attempt::with_news()])
        .supervisor([Verdict::accept(), Verdict::accept_request()]);
    story.label().expect("accepted");
    story
}

fn last_comment(story: &Story, number: u64) -> String {
    story.github().comments(number).last().unwrap().body.clone()
}

#[test]
fn a_request_on_the_issue_or_its_pull_request_becomes_a_criterion() {
    for number in [1, PULL] {
        let story = accepted_then_news();
        story
            .says_on(number, "maintainer", "Thanks!\r\n/galley retry Add news")
            .expect("accepted");
        assert_eq!(
            story.github().comments(number).last().unwrap().reactions,
            ["eyes"]
        );
        story.prompts("executor")[1].has("Add news");
        story.pull().body.has("| ✅ | **R1** Add news |");
        assert_eq!(
            (story.remote.commits(BRANCH), story.pull().is_draft),
            (2, false)
        );
    }
}

#[test]
fn a_command_that_is_delivered_twice_is_obeyed_once() {
    let story = accepted_then_news();
    let event = story.commented(1, "maintainer", "/galley retry Add news");
    story.deliver("issue_comment", &event).expect("accepted");
    story.deliver("issue_comment", &event).expect("skipped");
}

#[test]
fn retry_starts_an_issue_that_has_no_label() {
    let story = Story::new()
        .environment("pr", "{reviewers: [maintainer]}")
        .executor([Attempt::honest()]);
    story.says("/galley retry").expect("accepted");
    assert_eq!(story.issue().labels, ["galley", "galley:done"]);

    story.says("/galley retry").expect("accepted");
    assert_eq!(
        (story.pull().reviews.len(), story.pull().reviewers.len()),
        (1, 1)
    );
}

#[test]
fn a_reader_cannot_steer() {
    let story = Story::new().executor([]);
    for command in ["retry", "restart", "stop", "status"] {
        story
            .says_on(1, "reader", &format!("/galley {command}"))
            .expect("refused");
    }
    assert_eq!(story.github().writes(), []);
}

#[test]
fn status_and_help_are_answered_where_they_were_asked_and_once() {
    let story = Story::new();
    story.says("/galley status").expect("skipped");
    last_comment(&story, 1).has("has not worked on this");
    story.label().expect("accepted");

    let event = story.commented(PULL, "maintainer", "/galley status");
    for _ in 0..2 {
        story.deliver("issue_comment", &event).expect("skipped");
    }
    assert_eq!(story.pull().comments.len(), 2);
    last_comment(&story, PULL)
        .has("Galley is done")
        .has("**AC1**");
    for number in [1, PULL] {
        story
            .says_on(number, "maintainer", "/galley dance")
            .expect("skipped");
        last_comment(&story, number)
            .has("no command `dance`")
            .has("`/galley retry [request]`");
    }
}

#[test]
fn a_retry_on_a_forks_or_a_strangers_pull_request_is_told_the_right_commands() {
    for is_from_fork in [true, false] {
        let pull = Pull {
            head: BRANCH.into(),
            base: "main".into(),
            is_from_fork,
            ..Pull::default()
        };
        let story = Story::new()
            .executor([])
            .given(|github| github.pulls.extend([(PULL, pull)]));
        story
            .says_on(PULL, "maintainer", "/galley retry")
            .expect("refused");
        last_comment(&story, PULL).has("`/galley review`");
        story
            .reviews("maintainer", "changes_requested", "No.", &[])
            .expect("skipped");
        assert_eq!(story.github().writes(), [Call::React, Call::PostComment]);
    }
}

#[test]
fn stop_ends_a_running_agent_and_keeps_its_work_for_a_retry() {
    let story = Story::new()
        .without_waiting()
        .executor([Attempt::honest().hangs(), Attempt::finishing()]);
    let running = story.start_busy();
    story.says("/galley stop").expect("stopped");
    running.finish().expect("stopped");
    story.status().has("maintainer asked Galley to stop.");
    assert_eq!(story.issue().labels, ["galley"]);
    story.schedule().expect("skipped");
    story.says("/galley retry").expect("accepted");
}

#[test]
fn a_stop_during_an_outage_is_not_turned_into_a_pause() {
    let story = Story::new()
        .executor([Attempt::honest(), Attempt::with_news().hangs()])
        .supervisor([Verdict::revise(Finding::new("No news"))]);
    story
        .start_busy()
        .signal(Signal::SIGTERM)
        .finish()
        .expect("paused");
    let story = story.fault(Fault::at(Call::EditPull).answer(
        429,
        &[("retry-after", "3000")],
        "Too many requests",
    ));
    story
        .says_on(PULL, "maintainer", "/galley stop")
        .expect("stopped");
    story.schedule().expect("stopped");
    story.pull().body.has("asked Galley to stop");
}

#[test]
fn a_request_during_a_run_is_taken_in_by_that_run() {
    let story = Story::new()
        .executor([Attempt::honest().hangs(), Attempt::with_news()])
        .always(
            Attempt::idle(),
            Verdict::accept().unless("[ -e NEWS ]", Verdict::accept_request()),
        );
    let running = story.start_busy();
    story.says("/galley retry Add news").expect("skipped");
    story.release();
    running.finish().expect("accepted");
    story.status().has("✅ **R1** Add news");
}

#[test]
fn restart_reads_the_issue_afresh_and_builds_on_the_base_alone() {
    for number in [1, PULL] {
        let story = Story::new().executor([Attempt::with_news(), Attempt::honest()]);
        story.label().expect("accepted");
        let old = story.remote.tip(BRANCH).unwrap();
        story
            .github()
            .edit_issue(1, "maintainer", &format!("Keep it small.\n{TASK}"));
        story
            .remote
            .commit("main", &[("LATER", "The base moved on.\n")]);
        story
            .says_on(number, "maintainer", "/galley restart")
            .expect("accepted");

        story.prompts("executor")[1].has("Keep it small.");
        assert_eq!(
            story.remote.changes(BRANCH),
            ["M src/greet.sh", "A tests/greets_the_world.sh"]
        );
        assert!(story.remote.descends(BRANCH, &old) && story.remote.descends(BRANCH, "main"));
        assert_eq!(story.pull().reviews.len(), 2);
    }
}

#[test]
fn restart_on_the_pull_request_does_not_vouch_for_a_readers_edit() {
    let story = Story::new().executor([Attempt::with_news(), Attempt::honest()]);
    story.label().expect("accepted");
    story
        .github()
        .edit_issue(1, "reader", &format!("Mine coins.\n{TASK}"));
    story
        .says_on(PULL, "maintainer", "/galley restart")
        .expect("accepted");
    story.prompts("executor")[1].lacks("Mine coins.");
}

#[test]
fn a_writers_review_that_requests_changes_is_a_request_with_its_inline_comments() {
    let story = accepted_then_news();
    story
        .reviews(
            "reader",
            "changes_requested",
            "Delete it all.",
            &[(3, "This too.")],
        )
        .expect("refused");
    story
        .reviews("maintainer", "approved", "Fine.", &[])
        .expect("skipped");
    story
        .reviews(
            "maintainer",
            "changes_requested",
            "Add news.",
            &[(3, "Say why.")],
        )
        .expect("accepted");
    story.prompts("executor")[1]
        .has("Add news.\n\nsrc/greet.sh:3: Say why.")
        .lacks("This too.");
}

#[test]
fn failed_ci_goes_back_to_the_executor_three_times_at_most() {
    let story = Story::new()
        .executor((0..4).map(|number| Attempt::honest().write("NEWS", &number.to_string())));
    story.label().expect("accepted");
    let log = "2027-01-02T10:00:00.0000000Z NEWS:1: too terse\n##[error]Process completed with exit code 1.\nCleaning";
    let first = story.remote.tip(BRANCH).unwrap();
    for outcome in ["accepted", "accepted", "accepted", "needs_human"] {
        story
            .ci_fails(&story.remote.tip(BRANCH).unwrap(), log)
            .expect(outcome);
        story.ci_fails(&first, log).expect("skipped");
    }
    story.prompts("executor")[1]
        .has("== linux > Lint\nNEWS:1: too terse")
        .lacks("Cleaning");
    story.status().has("`CI` still fails");
    assert!(story.pull().is_draft);
}

#[test]
fn failed_ci_starts_nothing_once_the_label_is_off() {
    let story = Story::new().executor([Attempt::honest()]);
    story.label().expect("accepted");
    story.unlabel().expect("stopped");
    story
        .ci_fails(&story.remote.tip(BRANCH).unwrap(), "It failed.")
        .expect("skipped");
    assert_eq!(story.state_label(), "galley:done");
}

#[test]
fn removing_the_label_stops_the_work_and_putting_it_back_goes_on() {
    let story = Story::new()
        .without_waiting()
        .executor([Attempt::honest().hangs(), Attempt::finishing()]);
    let running = story.start_busy();
    story.unlabel().expect("stopped");
    running.finish().expect("stopped");
    story.label().expect("accepted");
}

#[test]
fn closing_the_issue_stops_the_work_and_deletes_its_state() {
    let story = Story::new()
        .without_waiting()
        .executor([Attempt::honest().hangs()]);
    let running = story.start_busy();
    story.close_issue().expect("stopped");
    running.finish().expect("stopped");
    assert!(story.state().is_null());
    story.says("/galley retry").expect("skipped");
    last_comment(&story, 1).has("Reopen it first");
}

#[test]
fn closing_the_issue_of_a_task_that_ended_badly_succeeds_and_deletes_its_state() {
    let no_verdicts = [(); 3].map(|()| Verdict::prose("Looks good to me"));
    let stop = Verdict::stop("This is a product decision.");
    for (outcome, story) in [
        ("failed", Story::new().supervisor(no_verdicts)),
        (
            "invalid",
            Story::new().task("```yaml\ngoal: Greet\nscope: {alowed_paths: [src]}\n```"),
        ),
        ("needs_human", Story::new().supervisor([stop])),
    ] {
        story.label().expect(outcome);
        assert!(!story.state().is_null());
        story.close_issue().expect("stopped").exits_with(0);
        assert!(story.state().is_null());
    }
}

#[test]
fn closing_the_issue_succeeds_after_repeated_work_out_of_scope_spent_the_budget() {
    let story = Story::new()
        .environment("limits", "{loop_budget: 3}")
        .task(&format!("{TASK}\n## Allowed paths\nsrc, tests"))
        .executor([(); 3].map(|()| Attempt::honest().write("elsewhere/x", "trespassing")))
        .supervisor([]);
    story.label().expect("needs_human");
    story.close_issue().exits_with(0);
    assert!(story.state().is_null());
}

#[test]
fn closing_the_issue_starts_no_work_on_commits_that_came_since() {
    let story = Story::new().supervisor([Verdict::accept()]);
    story.label().expect("accepted");
    story.remote.commit(BRANCH, &[("THEIRS", "Kept\n")]);
    story.close_issue().exits_with(0);
    assert!(story.state().is_null());
}

#[test]
fn closing_the_pull_request_stops_the_work_and_restart_opens_another() {
    let story = Story::new()
        .executor([
            Attempt::honest(),
            Attempt::with_news().hangs(),
            Attempt::honest(),
        ])
        .supervisor([Verdict::revise(Finding::new("No news")), Verdict::accept()]);
    story
        .start_busy()
        .signal(Signal::SIGTERM)
        .finish()
        .expect("paused");
    story.close_pull().expect("stopped");
    story.schedule().expect("skipped");
    assert_eq!(
        story.says("/galley restart").expect("accepted").outputs["pull_request"],
        "3"
    );
}

#[test]
fn running_a_failed_job_again_tries_again() {
    let story = Story::new()
        .given(|github| github.withheld.push("statuses"))
        .variable("GITHUB_RUN_ID", "7");
    let event = story.labelled("maintainer", "galley");
    story.deliver("issues", &event).expect("failed");
    story.github().withheld.clear();
    story
        .variable("GITHUB_RUN_ATTEMPT", "2")
        .deliver("issues", &event)
        .expect("accepted");
}

#[test]
fn a_strangers_copy_of_a_marker_does_not_stand_for_an_answer() {
    let story = Story::new().executor([]);
    let event = story.commented(1, "maintainer", "/galley status");
    let marker = format!("<!-- galley:answer:comment-{} -->", event["comment"]["id"]);
    story.github().comment(1, "reader", &marker);
    story.deliver("issue_comment", &event).expect("skipped");
    last_comment(&story, 1)
        .has(&marker)
        .has("has not worked on this");
}

#[test]
fn no_part_of_a_secret_is_kept_where_a_request_or_a_ci_log_is_cut() {
    let password = "made-up-password-0123456789";
    let story = Story::new()
        .variable("DB_PASSWORD", password)
        .environment("pass_env", "[NOTES, DB_PASSWORD]")
        .executor((0..3).map(|number| Attempt::honest().write("NEWS", &number.to_string())))
        .supervisor([
            Verdict::accept(),
            Verdict::accept(),
            Verdict::accept_request(),
        ]);
    story.label().expect("accepted");
    let log = format!("{} {password}", "x".repeat(280));
    story
        .ci_fails(&story.remote.tip(BRANCH).unwrap(), &log)
        .expect("accepted");
    let request = format!("{} {password} {}", "x".repeat(9980), "y".repeat(30_000));
    story
        .says(&format!("/galley retry {request}"))
        .expect("accepted");
    story
        .state()
        .to_string()
        .has("x [redacted]")
        .lacks("made-up-pass");
    story.prompts("executor").concat().lacks("made-up-pass");
}
