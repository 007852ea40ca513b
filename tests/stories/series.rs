//! Large work as a series of small pull requests.

use serde_json::json;

use crate::support::*;

/// The issues that the parts of [`planned`] get. The last comes after the other two.
const HI: u64 = 2;
const BYE: u64 = 3;
const BOTH: u64 = 4;

fn planned(executor: impl IntoIterator<Item = Attempt>) -> Story {
    let split = Plan::split(&[("hi", &[]), ("bye", &[]), ("both", &["hi", "bye"])]);
    let story = Story::new()
        .without_waiting()
        .task("We need more words.")
        .planner([split])
        .executor(executor);
    story.label().expect("needs_input");
    story
}

fn pull_of(story: &Story, part: u64) -> u64 {
    let branch = format!("galley/issue-{part}");
    let github = story.github();
    let mut pulls = github.pulls.iter();
    *pulls.find(|(_, pull)| pull.head == branch).unwrap().0
}

fn status_of(story: &Story, part: u64) -> String {
    story.github().issue(part).comments[0].body.clone()
}

#[test]
fn each_part_starts_when_those_before_it_are_merged_and_the_last_closes_the_parent() {
    let on_top = Attempt::building("both").sh("[ -e src/hi.sh ] && [ -e src/bye.sh ]");
    let story = planned([Attempt::building("hi"), Attempt::building("bye"), on_top]);
    story.says("/galley approve").expect("accepted");
    story.says("/galley approve").exits_with(0);
    let answer = story.issue().comments.pop().unwrap();
    answer.body.has("approved already");
    assert_eq!(story.issue().sub_issues, [HI, BYE, BOTH]);
    assert_eq!(story.github().issue(BOTH).blocked_by, [HI, BYE]);
    let body = story.github().issue(BOTH).body.clone();
    insta::assert_snapshot!(story.steady(&body), @r#"
    <!-- galley:nonce:plan-1:part-3 -->

    Part 3 of 3 of the plan in #1. Blocked by #2, #3.

    ```yaml
    goal: Add `say_both`
    acceptance_criteria:
      - text: "`say_both` prints its word"
        evidence: new_test
    ```
    "#);

    story.merge(pull_of(&story, BYE)).expect("skipped");
    story.close(BYE).exits_with(0);
    insta::assert_snapshot!(status_of(&story, 1), @"
    <!-- galley:status -->

    ### ⏳ Galley is working through the plan: 1 of 3 parts done

    | Issue | Part | State | Cost |
    | --- | --- | --- | --- |
    | #2 | Say hi | 👀 Ready for your review: #5 | $0.00 |
    | #3 | Say bye | ✅ Done: #6 | $0.00 |
    | #4 | Say both | ⬜ Waits for #2 | $0.00 |

    Each part starts once those that it comes after are merged. To stop all, comment `/galley stop`.

    <details><summary>The approved approach</summary>

    One file to a word.

    </details>

    ---
    Galley · total cost: no usage reported · limit: $20.00
    ");
    let writes = story.github().writes().len();
    story.schedule().expect("skipped");
    assert_eq!(story.github().writes().len(), writes);

    story.merge(pull_of(&story, HI)).expect("accepted");
    story.prompts("executor")[2]
        .has("We need more words.")
        .has("One file to a word.")
        .has("\"Say bye\", which changed src/bye.sh, tests/says_bye.sh")
        .has("There is a new function for hi.");
    assert!(!story.issue().is_closed);

    story.merge(pull_of(&story, BOTH)).exits_with(0);
    status_of(&story, 1).has("3 of 3 parts done");
    assert!(story.issue().is_closed && story.issue().is_completed);
    assert_eq!(story.remote.git(&["for-each-ref", "refs/galley"]), "");
}

#[test]
fn the_matrix_works_the_parts_as_writers_left_them_even_on_a_server_without_links() {
    let story = planned([Attempt::building("hi"), Attempt::building("bye")])
        .given(|github| github.has_links = false)
        .input("backlog_workflow", "galley-backlog.yml");
    story.says("/galley approve").expect("paused");
    assert_eq!(story.github().dispatches, ["galley-backlog.yml"]);
    story.github().issue(BOTH).body.has("Blocked by #2, #3.");
    for (part, editor) in [(HI, "reader"), (BYE, "maintainer")] {
        let body = story.github().issue(part).body.clone();
        story
            .github()
            .edit_issue(part, editor, &format!("{body}\nWords of the {editor}."));
    }

    let story = story.input("mode", "plan");
    assert_eq!(story.schedule().outputs["matrix"], r#"{"issue":[2,3]}"#);
    let mut story = story.input("mode", "run");
    for (part, outcome) in [(HI, "accepted"), (BYE, "accepted"), (BOTH, "paused")] {
        story = story.input("issue", &part.to_string());
        story.schedule().expect(outcome);
    }
    story.prompts("executor")[0].lacks("Words of the reader.");
    story.prompts("executor")[1].has("Words of the maintainer.");
    status_of(&story, BOTH).has("This is blocked by #2, #3.");
}

#[test]
fn a_part_that_is_stuck_or_turned_down_holds_only_what_comes_after_it() {
    let story = planned([
        Attempt::blocked("No idea"),
        Attempt::building("bye"),
        Attempt::building("hi"),
        Attempt::building("both"),
    ]);
    story.says("/galley approve").expect("needs_human");
    story
        .status()
        .has("🙋 Stuck")
        .has("Ready for your review")
        .has("Held by #2");

    story
        .says_on(HI, "maintainer", "/galley retry")
        .expect("accepted");
    story.merge(pull_of(&story, HI)).expect("skipped");
    story.turn_down(pull_of(&story, BYE)).exits_with(0);
    story.close(BYE).exits_with(0);
    story.schedule().expect("skipped");
    story.status().has("❌ Turned down").has("Held by #3");
    assert_eq!(story.state_label(), "galley:needs-human");

    story
        .says_on(BOTH, "maintainer", "/galley retry")
        .expect("accepted");
}

#[test]
fn stop_on_the_parent_stops_every_part_and_retry_goes_on_with_them() {
    let story = planned([
        Attempt::building("hi").hangs(),
        Attempt::building("hi"),
        Attempt::building("bye"),
    ]);
    let approval = story.commented(1, "maintainer", "/galley approve");
    let running = story.start_job("issue_comment", &approval);
    story.wait_for_note("busy");
    story.says("/galley stop").expect("stopped");
    running.finish().expect("stopped");
    story.schedule().expect("skipped");
    story.status().has("The series has stopped");
    status_of(&story, HI).has("comment `/galley retry` on #1");
    assert!(story.github().pulls.is_empty());

    story.says("/galley retry").expect("accepted");
    assert_eq!(story.github().pulls.len(), 2);
    story.says("/galley restart").expect("skipped");
    assert_eq!(story.github().issues.len(), 4);
}

#[test]
fn closing_the_parent_ends_the_work_on_its_parts_and_reopening_it_opens_none_again() {
    let story = planned([
        Attempt::building("hi").hangs(),
        Attempt::building("hi"),
        Attempt::building("bye"),
    ]);
    let approval = story.commented(1, "maintainer", "/galley approve");
    let running = story.start_job("issue_comment", &approval);
    story.wait_for_note("busy");
    story.close_issue().expect("stopped");
    running.finish().expect("stopped");
    story.schedule().expect("skipped");
    assert!(story.github().pulls.is_empty());

    story.github().issue(1).is_closed = false;
    story.says("/galley plan").expect("skipped");
    story.says("/galley approve").expect("skipped");
    story.says("/galley retry").expect("accepted");
    assert_eq!(story.github().issues.len(), 4);

    for issue in [1, HI, BYE, BOTH] {
        story.github().issue(issue).is_closed = true;
    }
    story.schedule().expect("skipped");
    assert_eq!(story.remote.git(&["for-each-ref", "refs/galley"]), "");
}

#[test]
fn one_limit_bounds_what_all_parts_spend_until_a_writer_renews_it() {
    let reply = json!({"model": "scripted", "usage": {"input_tokens": 600, "output_tokens": 0}});
    let provider = Server::start(move |_| Reply::json(200, &[], &reply));
    let ask = r#"curl -s -H "x-api-key: $ANTHROPIC_API_KEY" -d '{"model": "scripted"}' $ANTHROPIC_BASE_URL/v1/messages"#;
    let story = planned(["hi", "bye", "both"].map(|word| Attempt::building(word).sh(ask)))
        .environment("limits", "{max_tokens: 1000}")
        .input("anthropic_api_key", "dummy-model-key-0123456789")
        .variable("ANTHROPIC_BASE_URL", &provider.url);
    story
        .says("/galley approve")
        .expect("needs_human")
        .log
        .has("Only a retry on its parent");
    story
        .status()
        .has("reached its limit on spend")
        .has("1k tokens");
    story
        .says_on(BYE, "maintainer", "/galley retry")
        .expect("needs_human");
    story.schedule().expect("skipped");
    assert_eq!(story.prompts("supervisor").len(), 1);

    story.says("/galley retry").expect("accepted");
    story.status().has("limit: $20.00");
    story.merge(pull_of(&story, HI));
    story.merge(pull_of(&story, BYE)).expect("accepted");
}

#[test]
fn an_issue_whose_answer_is_lost_is_not_opened_again() {
    let story = planned([])
        .input("backlog_workflow", "galley-backlog.yml")
        .fault(
            Fault::at(Call::OpenIssue)
                .after_effect()
                .status(502)
                .always(),
        )
        .fault(Fault::at(Call::AddBlocker).after_effect().hang_up());
    story.says("/galley approve").expect("paused");
    assert_eq!(story.issue().sub_issues, [HI, BYE, BOTH]);
    assert_eq!(story.github().issues.len(), 4);
}

#[test]
fn an_issue_that_was_rewritten_before_galley_knew_of_it_is_not_opened_again() {
    let rewrite = Fault::at(Call::OpenIssue)
        .after_effect()
        .cut(|github| github.edit_issue(HI, "maintainer", "In my own words."));
    let story = planned([])
        .input("backlog_workflow", "galley-backlog.yml")
        .fault(rewrite);
    story.says("/galley approve").expect("paused");
    assert_eq!(story.github().issue(HI).body, "In my own words.");
    assert_eq!(story.issue().sub_issues, [HI, BYE, BOTH]);
    assert_eq!(story.github().issues.len(), 4);
}

#[test]
fn on_ones_own_machine_a_plan_becomes_files_that_are_worked_each_on_top_of_those_before() {
    let draft = Plan::split(&[("one", &[]), ("two", &[])]);
    let split = Plan::split(&[("hi", &[]), ("bye", &[]), ("both", &["hi", "bye"])]);
    let story = Story::new()
        .task("We need more words.")
        .planner([draft, split])
        .executor([
            Attempt::building("hi"),
            Attempt::building("bye").sh("[ ! -e src/hi.sh ]"),
            Attempt::building("both").sh("[ -e src/hi.sh ] && [ -e src/bye.sh ]"),
        ]);
    story
        .galley(&["run", "../task.md"])
        .expect("needs_input")
        .log
        .has("`galley plan FILE`");
    let plan = |request: &[&str]| {
        story.galley(&[&["plan", "../task.md", "--out", "tasks"], request].concat())
    };
    plan(&[]).exits_with(0).stdout.has("### Part 2: Say two");
    plan(&["Greetings", "instead"]).exits_with(0);
    plan(&[]).exits_with(0).stdout.has("Cost: none");
    let last = story.local().path.join("tasks/03-say-both.yaml");
    insta::assert_snapshot!(std::fs::read_to_string(&last).unwrap(), @r#"
    title: Say both
    after:
      - 01-say-hi.yaml
      - 02-say-bye.yaml
    goal: Add `say_both`
    acceptance_criteria:
      - text: "`say_both` prints its word"
        evidence: new_test
    background: |-
      This is part 3 of a larger change. Build this part only.
      The whole: Say more
      - Say hi
      - Say bye
      - Say both

      The approach: One file to a word.

      # Greet the world by default

      We need more words.
    "#);

    story
        .galley(&["run", "tasks/03-say-both.yaml"])
        .expect("paused")
        .log
        .has("01-say-hi.yaml");
    story.galley(&["run", "tasks"]).exits_with(0);
    assert_eq!(story.local().changes("galley/say-both").len(), 6);
    story.prompts("executor")[2].has("\"Say hi\", which changed src/hi.sh");

    std::fs::write(&last, "goal: My own").unwrap();
    plan(&[]).exits_with(2).log.has("is not as Galley wrote it");
}
