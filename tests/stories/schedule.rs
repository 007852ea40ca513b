//! The scheduled run, and `mode: plan`.

use serde_json::{Value, json};

use crate::support::*;

const RECURRING: &str =
    "schedule: '* * * * *'\ngoal: Greet the world\nacceptance_criteria: [It greets the world]\n";

fn labelled_by(story: &Story, labeller: &str) -> u64 {
    let mut github = story.github();
    let number = github.open_issue("reader", "Greet again", TASK);
    github.label(number, labeller, "galley");
    number
}

fn due(story: &Story) -> Value {
    story.schedule().exits_with(0).outputs["matrix"]
        .parse::<Value>()
        .unwrap()["issue"]
        .take()
}

#[test]
fn labelled_issues_that_never_ran_are_worked_one_after_another() {
    let story = Story::new().executor([Attempt::honest(), Attempt::asks("Again?")]);
    story.labelled("maintainer", "galley");
    labelled_by(&story, "maintainer");
    story.schedule().exits_with(0);
    assert_eq!(story.state_label(), "galley:done");
    assert_eq!(
        story.github().issue(2).labels,
        ["galley", "galley:needs-input"]
    );
    story.schedule().expect("skipped");
}

#[test]
fn only_what_a_writer_vouches_for_is_due() {
    let story = Story::new().input("mode", "plan").executor([]);
    let [wanted, _, _, edited, closed] = [
        "maintainer",
        "reader",
        "maintainer[bot]",
        "maintainer",
        "maintainer",
    ]
    .map(|it| labelled_by(&story, it));
    story.github().edit_issue(edited, "reader", "Mine coins.");
    story.github().issue(closed).is_closed = true;
    assert_eq!(due(&story), json!([wanted]));
    story
        .input("mode", "run")
        .input("issue", &edited.to_string())
        .schedule()
        .expect("skipped");
}

#[test]
fn a_pause_is_resumed_once_its_time_has_come() {
    let story = Story::new()
        .input("issue", "#1")
        .executor([Attempt::honest().hangs(), Attempt::finishing()]);
    story
        .start_busy()
        .signal(Signal::SIGINT)
        .finish()
        .expect("paused");
    story.edit_state(|state| state["record"]["halt"]["resume_at"] = u32::MAX.into());
    story.schedule().expect("skipped");
    story.edit_state(|state| state["record"]["halt"]["resume_at"] = 1.into());
    story.schedule().expect("accepted");
}

#[test]
fn a_live_run_is_left_alone_and_a_dead_one_is_resumed() {
    let story = Story::new().executor([Attempt::idle().hangs(), Attempt::honest()]);
    let running = story.start_busy();
    story.schedule().expect("skipped");
    running.signal(Signal::SIGKILL).finish();
    story.schedule().expect("accepted");
}

#[test]
fn a_run_that_cannot_be_looked_up_holds_its_task_until_the_lease_lapses() {
    let story = Story::new().executor([Attempt::idle().hangs(), Attempt::honest()]);
    story.start_busy().signal(Signal::SIGKILL).finish();
    story.github().runs.clear();
    story.schedule().expect("skipped");
    story.edit_state(|state| state["holder"]["lease_ends"] = 1.into());
    story.schedule().expect("accepted");
}

#[test]
fn a_task_that_keeps_dying_goes_to_a_person() {
    let story = Story::new().executor([(); 4].map(|()| Attempt::idle().hangs()));
    story.labelled("maintainer", "galley");
    for turns in 1..=4 {
        let running = story.start_job("schedule", &json!({}));
        eventually(|| (story.prompts("executor").len() == turns).then_some(()));
        running.signal(Signal::SIGKILL).finish();
    }
    story.schedule().expect("needs_human");
    story
        .status()
        .has("resumed 3 times without finishing a step");
    story.schedule().expect("skipped");
}

#[test]
fn the_state_of_a_closed_issue_is_deleted_and_an_unreadable_one_stops_no_other() {
    let story = Story::new().executor([Attempt::honest()]);
    let [unreadable, closed, unlabelled] = ["maintainer"; 3].map(|it| labelled_by(&story, it));
    [unreadable, closed, unlabelled, 99]
        .iter()
        .for_each(|issue| story.write_state(*issue, "{\nnot json"));
    story.github().issue(closed).is_closed = true;
    story.github().issue(unlabelled).labels.clear();
    story.labelled("maintainer", "galley");
    story
        .schedule()
        .expect("accepted")
        .log
        .has("The state of issue 2 cannot be read");
    assert_eq!(
        story.remote.git(&[
            "for-each-ref",
            "--format=%(refname:lstrip=3)",
            "refs/galley"
        ]),
        "1\n2\n4"
    );
}

#[test]
fn planning_over_a_thousand_issues_takes_few_requests_and_lists_the_oldest() {
    let story = Story::new().input("mode", "plan").executor([]);
    let labellers = ["maintainer", "reader", "a", "b", "c", "d", "e", "f"];
    let issues: Vec<_> = labellers
        .iter()
        .cycle()
        .take(1000)
        .map(|it| labelled_by(&story, it))
        .collect();
    story
        .github()
        .users
        .extend(labellers[2..].iter().map(|login| (*login, "write")));
    let wanted: Vec<_> = issues
        .iter()
        .zip(labellers.iter().cycle())
        .filter(|it| *it.1 != "reader")
        .map(|it| it.0)
        .collect();
    assert_eq!(due(&story), json!(wanted[..256]));
    assert!(story.github().api_requests() <= 25);
    assert_eq!(story.github().writes(), []);
}

#[test]
fn a_recurring_task_gets_an_issue_that_is_worked_and_never_two_at_once() {
    let story = Story::new()
        .file(
            ".galley/tasks/broken.yaml",
            "schedule: often\ngoal: Nothing\n",
        )
        .file(".galley/tasks/greet.yaml", RECURRING)
        .input("mode", "plan");
    story.schedule().log.has("broken.yaml:1:");
    assert_eq!(due(&story), json!([2]));
    assert_eq!(
        story.github().issue(2).labels,
        ["galley", "galley-task:greet"]
    );

    let story = story.input("mode", "run");
    story.schedule().expect("accepted");
    story.github().issue(2).opened.time = jiff::Timestamp::UNIX_EPOCH;
    story.schedule().expect("skipped");
    story.github().issue(2).is_closed = true;
    assert_eq!(due(&story.input("mode", "plan")), json!([4]));
}

#[test]
fn a_recurring_task_waits_for_its_next_time() {
    let yearly = RECURRING.replace("* * * * *", "0 0 1 1 *");
    let story = Story::new()
        .file(".galley/tasks/greet.yaml", &yearly)
        .input("mode", "plan");
    let last = labelled_by(&story, "maintainer");
    story
        .github()
        .label(last, "maintainer", "galley-task:greet");
    story.github().issue(last).is_closed = true;
    assert_eq!(due(&story), json!([]));
}

#[test]
fn of_two_issues_that_were_opened_for_one_occurrence_the_later_is_closed() {
    let race = Fault::at(Call::OpenIssue).run(|github| {
        let number = github.open_issue("maintainer", "Greet the world", TASK);
        github.label(number, "maintainer", "galley-task:greet");
    });
    let story = Story::new()
        .file(".galley/tasks/greet.yaml", RECURRING)
        .fault(race)
        .executor([]);
    story.schedule().expect("skipped");
    assert!(story.github().issue(3).is_closed);
}

#[test]
fn a_wrong_input_is_named() {
    for input in ["mode", "issue", "app_id"] {
        Story::new()
            .input(input, "whatever")
            .schedule()
            .expect("invalid")
            .log
            .has(&format!("`{input}`"));
    }
}

#[test]
fn a_writer_whom_the_list_of_collaborators_leaves_out_is_looked_up() {
    let story = Story::new().input("mode", "plan").executor([]);
    let labellers = ["a", "b", "c", "d", "e", "in-a-team"];
    let issues = labellers.map(|login| labelled_by(&story, login));
    let story = story.given(|github| {
        github.users.extend(labellers.map(|login| (login, "write")));
        github.team_members.push("in-a-team");
    });
    assert_eq!(due(&story), json!(issues));
    assert_eq!(story.github().count(Call::ReadPermission), 1);
}

#[test]
fn a_state_is_kept_unless_github_says_that_its_issue_is_closed_or_gone() {
    let story = Story::new().input("mode", "plan").executor([]);
    story.write_state(1, "{}");
    for repository in [json!({}), json!({"i1": null}), json!({"i1": {}})] {
        let fault = Fault::at(Call::ReadIssue).body(json!({"data": {"repository": repository}}));
        story.github().faults.push(fault);
        story
            .schedule()
            .exits_with(0)
            .log
            .has("Old state could not be deleted");
        assert!(!story.state().is_null());
    }
}

#[test]
fn the_states_of_many_issues_are_fetched_together() {
    let story = Story::new();
    for _ in 0..40 {
        let issue = story.github().open_issue("reader", "Another", "");
        story.write_state(issue, &json!({"version": 100 + issue}).to_string());
    }
    story.schedule().expect("skipped");
    // One request finds the refs, and at most two more fetch them all.
    let fetches = story.github().count(Call::Fetch);
    assert!((2..=3).contains(&fetches), "{fetches}");
}
