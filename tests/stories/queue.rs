//! Several tasks on the user's own machine.

use serde_json::Value;

use crate::support::*;

const RUN_ALL: [&str; 4] = ["run", "one.yaml", "two.yaml", "three.yaml"];

fn three_tasks() -> Story {
    ["one", "two", "three"]
        .iter()
        .fold(Story::new(), |story, name| {
            story.file(
                &format!("{name}.yaml"),
                &format!("goal: Task {name}\nacceptance_criteria: [It greets]\n"),
            )
        })
}

fn states(story: &Story) -> Vec<String> {
    let describe = |it: &Value| {
        format!(
            "{} {}",
            it["task"].as_str().unwrap(),
            it["state"].as_str().unwrap()
        )
    };
    story
        .galley(&["list", "--json"])
        .json()
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect()
}

#[test]
fn tasks_run_side_by_side_each_to_its_own_branch() {
    let meet =
        "mktemp $NOTES/here.XXXX; until [ $(ls $NOTES/here.* | wc -l) = 3 ]; do sleep 0.1; done";
    let story = three_tasks().always(Attempt::honest().sh(meet), Verdict::accept());
    story
        .galley(&[&RUN_ALL[..], &["--jobs", "3"]].concat())
        .exits_with(0);
    assert_eq!(
        states(&story),
        [
            "task-one accepted",
            "task-three accepted",
            "task-two accepted"
        ]
    );
    assert_eq!(story.local().commits("galley/task-two"), 1);
    story
        .galley(&["show", "task-o"])
        .exits_with(0)
        .stdout
        .has("Branch: galley/task-one")
        .has("**Accepted.**");
    story
        .galley(&["show", "task-t"])
        .exits_with(2)
        .log
        .has("names 2 tasks");
}

#[test]
fn ctrl_c_loses_neither_the_work_nor_the_tasks_that_were_waiting() {
    let story = three_tasks().executor([
        Attempt::honest().hangs(),
        Attempt::finishing(),
        Attempt::honest(),
        Attempt::honest(),
    ]);
    let running = story.start_galley(&RUN_ALL);
    story.wait_for_note("busy");
    assert_eq!(states(&story), ["task-one working"]);
    running.signal(Signal::SIGINT).finish().exits_with(0);
    assert_eq!(
        states(&story),
        ["task-one paused", "task-three paused", "task-two paused"]
    );
    story.galley(&["retry"]).exits_with(0);
    assert_eq!(
        states(&story),
        [
            "task-one accepted",
            "task-three accepted",
            "task-two accepted"
        ]
    );
}

#[test]
fn retry_takes_a_request_or_starts_again() {
    let story = three_tasks()
        .executor([Attempt::honest(), Attempt::with_news(), Attempt::honest()])
        .supervisor([
            Verdict::accept(),
            Verdict::accept_request(),
            Verdict::accept(),
        ]);
    story
        .galley(&["list"])
        .stdout
        .has("No task has been run here");
    story.galley(&["run", "one.yaml"]).expect("accepted");
    story
        .galley(&["retry", "task-one", "Add", "news"])
        .expect("accepted");
    story.prompts("executor")[1].has("Add news");
    story
        .galley(&["retry", "task-one", "--restart"])
        .expect("accepted");
    assert_eq!(
        story.local().changes("galley/task-one"),
        ["M src/greet.sh", "A tests/greets_the_world.sh"]
    );
}

#[test]
fn tasks_whose_titles_start_alike_get_a_branch_each_and_keep_it() {
    let start =
        "Add input validation to the account settings handler, so that nobody can store a wrong";
    let story = Story::new()
        .file(
            "email.yaml",
            &format!("goal: {start} email\nacceptance_criteria: [It greets]\n"),
        )
        .file(
            "phone.yaml",
            &format!("goal: {start} phone\nacceptance_criteria: [It greets]\n"),
        )
        .executor([Attempt::honest(), Attempt::honest()]);
    let email = story
        .galley(&["run", "email.yaml", "--json"])
        .expect("accepted")
        .json();
    let phone = story
        .galley(&["run", "phone.yaml", "--json"])
        .expect("accepted")
        .json();
    assert_ne!(email["branch"], phone["branch"]);
    let again = story.galley(&["run", "email.yaml", "--json"]).json();
    assert_eq!(again["task"], email["task"]);
    assert_eq!(states(&story).len(), 2);
}
