//! GitHub on a bad day: lost answers, limits, missing permissions, and people who change things meanwhile.

use serde_json::json;

use crate::support::*;

/// A task that makes every kind of write.
fn with_a_finding() -> Story {
    Story::new()
        .without_waiting()
        .executor([
            Attempt::honest(),
            Attempt::honest().write("NEWS", "A default.\n"),
        ])
        .supervisor([
            Verdict::revise(Finding::new("No news")),
            Verdict::accept().resolves("F1"),
        ])
}

#[track_caller]
fn expect_everything_once(story: &Story) {
    story.label().expect("accepted");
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
}

/// A fault for the first write of each kind.
fn first_writes() -> Fault {
    let mut seen = Vec::new();
    let is_first = move |call: Call| {
        let is_new = !seen.contains(&call);
        seen.push(call);
        call.is_write() && is_new
    };
    Fault::when(is_first).always()
}

#[test]
fn a_write_that_answers_502_after_taking_effect_is_not_made_twice() {
    expect_everything_once(&with_a_finding().fault(first_writes().after_effect().status(502)));
}

#[test]
fn a_write_whose_connection_drops_before_it_takes_effect_is_made_again() {
    expect_everything_once(&with_a_finding().fault(first_writes().hang_up()));
}

#[test]
fn a_strangers_copy_of_a_marker_does_not_stand_for_a_review() {
    let copy = Fault::at(Call::PostReview).skip(1).cut(|github| {
        let first = github.pull(PULL).reviews[0].clone();
        let body = first.body.replace("review-1", "review-2");
        github.pull(PULL).reviews.push(Review {
            author: "reader".into(),
            body,
            ..first
        });
    });
    let story = with_a_finding().fault(copy);
    story.label().expect("accepted");
    assert_eq!(story.pull().reviews.len(), 3);
}

#[test]
fn an_earlier_review_is_not_taken_for_one_that_was_lost() {
    expect_everything_once(
        &with_a_finding().fault(Fault::at(Call::PostReview).skip(1).status(502)),
    );
}

#[test]
fn a_lost_review_is_found_behind_a_hundred_others() {
    let story = Story::new()
        .without_waiting()
        .fault(Fault::at(Call::OpenPull).after_effect().run(|github| {
            let chatter = Review {
                author: "reader".into(),
                commit: String::new(),
                body: "Nice".into(),
            };
            github.pull(2).reviews.extend(vec![chatter; 100]);
        }))
        .fault(Fault::at(Call::PostReview).after_effect().hang_up());
    story.label().expect("accepted");
    assert_eq!(story.pull().reviews.len(), 101);
}

#[test]
fn the_status_comment_is_found_behind_a_hundred_copies_of_its_marker() {
    let story = Story::new().executor([Attempt::asks("First?"), Attempt::asks("Second?")]);
    for _ in 0..100 {
        story
            .github()
            .comment(1, "reader", "<!-- galley:status -->");
    }
    story.label().expect("needs_input");
    story.label().expect("needs_input");
    story.status().has("Second?");
    assert!(
        story.issue().comments[..100]
            .iter()
            .all(|comment| comment.history.is_empty())
    );
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let spent = &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1")];
    let story = Story::new()
        .without_waiting()
        .fault(Fault::at(Call::ReadPermission).answer(403, spent, "API rate limit exceeded"))
        .fault(Fault::at(Call::ReadIssue).answer(429, &[("retry-after", "0")], "Too many requests"))
        .fault(Fault::at(Call::OpenPull).answer(
            403,
            &[("retry-after", "1")],
            "A secondary rate limit",
        ));
    story.label().expect("accepted");
    assert_eq!(story.github().count(Call::OpenPull), 2);
}

#[test]
fn a_long_rate_limit_on_the_comment_does_not_hold_up_the_work() {
    let limit =
        Fault::at(Call::PostComment).answer(429, &[("retry-after", "3000")], "Too many requests");
    let story = Story::new().fault(limit);
    story.label().expect("accepted").log.has("rate limit");
    story.status().has("Galley is done");
}

#[test]
fn a_cancel_does_not_wait_for_a_rate_limit_to_save_the_work() {
    let limit =
        Fault::at(Call::PostComment).answer(429, &[("retry-after", "800")], "Too many requests");
    let story = Story::new()
        .fault(limit)
        .executor([Attempt::honest().hangs(), Attempt::finishing()]);
    let running = story.start_busy();
    eventually(|| (story.github().count(Call::PostComment) > 0).then_some(()));
    running.signal(Signal::SIGTERM).finish().expect("paused");
    story.schedule().expect("accepted");
}

#[test]
fn a_missing_permission_is_named() {
    for permission in ["contents", "issues", "pull-requests", "statuses"] {
        let story = Story::new().given(|github| github.withheld.push(permission));
        story
            .label()
            .expect("failed")
            .log
            .has(&format!("`{permission}: write`"));
        // That one shows only in the first comment, which is posted while the work starts.
        assert!(
            permission == "issues" || story.prompts("executor").is_empty(),
            "{permission}"
        );
        assert!(story.github().pulls.values().all(|pull| pull.is_draft));
    }
}

#[test]
fn a_repository_that_forbids_pull_requests_from_actions_is_told_the_setting_and_keeps_the_work() {
    let story = Story::new().given(|github| github.may_open_pulls = false);
    let run = story.label().expect("failed");
    story
        .status()
        .has("Allow GitHub Actions to create and approve pull requests")
        .has(BRANCH);
    assert_eq!(
        [&run.outputs["branch"], &run.outputs["pull_request"]],
        [BRANCH, ""]
    );
    assert_eq!(story.remote.commits(BRANCH), 1);
}

#[test]
fn a_wrong_token_fails_at_once() {
    let story = Story::new().input("github_token", "expired").executor([]);
    story
        .label()
        .expect("failed")
        .log
        .has("Check the GitHub token");
    assert_eq!(story.github().writes(), []);
}

#[test]
fn a_server_without_drafts_gets_a_plain_pull_request() {
    expect_everything_once(&with_a_finding().given(|github| github.has_drafts = false));
}

#[test]
fn a_forks_pull_request_from_a_branch_of_the_same_name_is_left_alone() {
    let fork = Pull {
        head: BRANCH.into(),
        base: "main".into(),
        is_from_fork: true,
        ..Pull::default()
    };
    let story = Story::new().given(|github| github.pulls.extend([(2, fork)]));
    assert_eq!(
        story.label().expect("accepted").outputs["pull_request"],
        "3"
    );
    assert_eq!(story.github().pull(2).body, "");
}

#[test]
fn a_deleted_comment_comes_back_and_a_label_added_meanwhile_stays() {
    let story = Story::new().fault(Fault::at(Call::OpenPull).run(|github| {
        github.issue(1).comments.clear();
        github.issue(1).labels = vec!["galley".into(), "urgent".into()];
    }));
    story.label().expect("accepted");
    story.status().has("Galley is done");
    assert_eq!(story.issue().labels, ["galley", "urgent", "galley:done"]);
}

#[test]
fn a_commit_that_a_writer_pushes_meanwhile_is_never_overwritten() {
    let push = Fault::at(Call::PostReview)
        .run(|github| github.repository.commit(BRANCH, &[("THEIRS", "Kept\n")]));
    let story = Story::new()
        .executor([
            Attempt::honest(),
            Attempt::blocked("Out of ideas.").write("NEWS", "Begun.\n"),
        ])
        .supervisor([Verdict::revise(Finding::new("No news"))])
        .fault(push);
    story.label().expect("needs_human");
    assert_eq!(story.remote.read(BRANCH, "NEWS"), "Begun.");
    assert_eq!(story.remote.read(BRANCH, "THEIRS"), "Kept");
    assert!(story.pull().is_draft);
}

fn forbidden(call: Call) -> Fault {
    let message = "Resource not accessible by integration";
    Fault::at(call).always().answer(403, &[], message)
}

#[test]
fn refused_courtesies_do_not_fail_accepted_work_and_the_user_is_told_what_to_do() {
    let story = with_a_finding()
        .fault(forbidden(Call::MarkReady))
        .fault(forbidden(Call::ResolveThread))
        .fault(forbidden(Call::AddLabel));
    story
        .label()
        .expect("accepted")
        .log
        .has("::warning::The pull request is accepted, but");
    story
        .status()
        .has("Click \"Ready for review\"")
        .has("Resolve them yourself")
        .has("label could not be set");
    assert_eq!(story.commit_status(), "success");
    assert_eq!(story.github().count(Call::AddLabel), 1);
}

#[test]
fn a_refusal_to_make_a_draft_again_stops_no_further_work() {
    let story = Story::new()
        .executor([Attempt::honest(), Attempt::with_news()])
        .supervisor([Verdict::accept(), Verdict::accept_request()])
        .fault(forbidden(Call::MarkDraft));
    story.label().expect("accepted");
    story.says("/galley retry Add news").expect("accepted");
    let status = &story.issue().comments[0];
    status
        .history
        .concat()
        .has("could not be made a draft again");
    status.body.lacks("WARNING");
}

#[test]
fn a_label_that_could_not_be_added_is_not_taken_for_one_that_was_removed() {
    let story = Story::new().fault(forbidden(Call::AddLabel));
    story.says("/galley retry").expect("accepted");
    story.status().has("Add it yourself");
}

#[test]
fn one_doubtful_probe_of_a_permission_stops_no_work() {
    Story::new()
        .fault(forbidden(Call::ProbePulls))
        .fault(forbidden(Call::ProbeStatuses))
        .label()
        .expect("accepted");
}

#[test]
fn a_team_or_a_stranger_among_the_reviewers_keeps_nobody_else_from_being_asked() {
    let story = Story::new()
        .environment(
            "pr",
            "{reviewers: [acme/core, former-maintainer, maintainer]}",
        )
        .given(|github| github.sees_teams = false);
    story.label().expect("accepted");
    assert_eq!(story.pull().reviewers, ["maintainer"]);
    story
        .status()
        .has("(former-maintainer, acme/core: GitHub answered 422");
}

#[test]
fn an_issue_that_comes_without_its_state_is_not_taken_for_closed() {
    let story = Story::new();
    story.label().expect("accepted");
    let no_pulls = json!({"nodes": []});
    let issues = [
        (json!({}), "repository.issue: missing field `state`"),
        (json!(null), "repository.issue has no value"),
    ];
    for (issue, flaw) in issues {
        let repository =
            json!({"issue": issue, "base": null, "work": null, "pullRequests": no_pulls});
        let fault = Fault::at(Call::ReadIssue).body(json!({"data": {"repository": repository}}));
        story.github().faults.push(fault);
        story.close_issue().expect("failed").log.has(flaw);
        assert!(!story.state().is_null());
    }
}

#[test]
fn no_poll_fetch_or_push_has_github_list_other_refs() {
    const OTHER: &str = "refs/pull/99/head";
    let story = Story::new()
        .without_waiting()
        .executor([Attempt::honest().hangs(), Attempt::finishing()]);
    story.remote.git(&["update-ref", OTHER, "main"]);
    let running = story.start_busy();
    story.says("/galley stop").exits_with(0);
    running.finish().expect("stopped");
    story.says("/galley retry").expect("accepted");
    story.close_issue().exits_with(0);

    assert!(story.state().is_null());
    story.github().ref_listings.has(STATE).lacks(OTHER);
}
