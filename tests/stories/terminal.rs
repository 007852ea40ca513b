//! The commands that a user types.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::*;

const LOCAL_BRANCH: &str = "galley/greet-the-world-by-default";

#[test]
fn run_leaves_a_branch_and_touches_neither_the_users_files_nor_github() {
    let story = Story::new().executor([Attempt::breaking(), Attempt::honest()]);
    let local = story.local();
    local.git(&["config", "user.name", "maintainer"]);
    local.git(&["config", "user.email", "maintainer@example.com"]);
    fs::write(local.path.join(GREET), "half-written").unwrap();
    let run = story.galley(&["run", "../task.md"]).expect("accepted");

    run.stdout.has(&format!("Branch: {LOCAL_BRANCH}"));
    run.log.has("Attempt 2 of 10").has("warning: Galley works from commits, so it does not see your uncommitted changes to src/greet.sh. They stay as they are");
    assert_eq!(
        local.changes(LOCAL_BRANCH),
        ["M src/greet.sh", "A tests/greets_the_world.sh"]
    );
    assert_eq!(
        local.git(&["log", "-1", "--format=%an", LOCAL_BRANCH]),
        "maintainer"
    );
    assert_eq!(
        local.git(&["status", "--porcelain", "--branch"]),
        "## main...origin/main\n M src/greet.sh"
    );
    assert_eq!(story.github().calls, []);
}

#[test]
fn run_reports_as_json_and_a_second_run_goes_on_from_the_branch() {
    let story = Story::new()
        .file(
            "task.yaml",
            "goal: Have a default\nacceptance_criteria: [It greets the world]\n",
        )
        .executor([
            Attempt::asks("Which word?").write("NEWS", "Begun.\n"),
            Attempt::honest(),
        ]);
    let first = story
        .galley(&["run", "task.yaml", "--json"])
        .expect("needs_input")
        .json();
    assert_eq!(
        [&first["outcome"], &first["details"][0]],
        ["needs_input", "Which word?"]
    );
    assert!(
        fs::exists(format!(
            "{}/record.json",
            first["evidence"].as_str().unwrap()
        ))
        .unwrap()
    );

    let second = story
        .galley(&["run", "task.yaml", "--json"])
        .expect("accepted")
        .json();
    assert_eq!(
        [&first["branch"], &second["branch"]],
        ["galley/have-a-default"; 2]
    );
    assert_eq!(
        story.local().read("galley/have-a-default", "NEWS"),
        "Begun."
    );
}

#[test]
fn run_opens_a_pull_request_when_asked() {
    let story = Story::new().variable("GH_TOKEN", TOKEN);
    story
        .galley(&["run", "../task.md", "--pr"])
        .expect("accepted")
        .stdout
        .has("Pull request: #2");
    let pull = story.pull();
    assert_eq!(
        (&*pull.head, pull.is_draft, pull.reviews.len()),
        (LOCAL_BRANCH, false, 1)
    );
    pull.body.lacks("Closes");
    assert_eq!(
        story.remote.tip(LOCAL_BRANCH),
        story.local().tip(LOCAL_BRANCH)
    );
}

#[test]
fn run_opens_no_pull_request_on_top_of_unpushed_commits() {
    let story = Story::new().variable("GH_TOKEN", TOKEN).executor([]);
    story
        .local()
        .commit("main", &[("PRIVATE", "Not for GitHub yet.\n")]);
    story
        .galley(&["run", "../task.md", "--pr"])
        .exits_with(3)
        .log
        .has("Push it first");
    story.expect_nothing_pushed();
}

#[test]
fn run_names_a_task_file_that_is_missing_or_wrong() {
    let story = Story::new()
        .file("task.yaml", "goal: Greet\nproof: always\n")
        .executor([]);
    story
        .galley(&["run", "nowhere.yaml"])
        .exits_with(2)
        .log
        .has("nowhere.yaml cannot be read");
    story
        .galley(&["run", "task.yaml"])
        .exits_with(2)
        .log
        .has("task.yaml:2:");
}

#[test]
fn run_reports_as_json_even_if_it_cannot_start() {
    let story = Story::new()
        .environment("limits", "{loop_budget: many}")
        .executor([]);
    let result = story
        .galley(&["run", "../task.md", "--json"])
        .exits_with(2)
        .json();
    assert_eq!(result["outcome"], "invalid");
    result["reason"]
        .as_str()
        .unwrap()
        .has(".galley/environment.yaml:2:");
}

#[test]
fn the_demo_shows_a_failed_gate_a_finding_and_the_pull_request() {
    // The story has another home, in which rustup's stand-in for `cargo` would find no toolchain.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    let path = format!("{}:{}", toolchain.display(), std::env::var("PATH").unwrap());
    let story = Story::new().variable("PATH", &path);
    let run = story.galley(&["demo"]).expect("accepted");
    run.log
        .has("scripted")
        .has("✗ checks")
        .has("Finding F1 is open");
    run.stdout
        .has("# Parse durations that have several parts")
        .has("**Accepted.**");
}

#[test]
fn validate_says_what_it_understands_and_what_is_wrong() {
    let story = Story::new().file(
        "wrong.yaml",
        "goal: Greet\nacceptance_critera: [It greets]\n",
    );
    let good = [
        "validate",
        "../task.md",
        ".galley/quality.yaml",
        ".galley/environment.yaml",
    ];
    assert_eq!(story.galley(&good).exits_with(0).stdout.lines().count(), 3);

    let run = story
        .galley(&["validate", "wrong.yaml", "../task.md"])
        .exits_with(2);
    run.log.has("wrong.yaml:2:").has("`acceptance_criteria`");
    run.stdout.has("../task.md: ");
    let results = story
        .galley(&["validate", "--json", "wrong.yaml", "../task.md"])
        .exits_with(2)
        .json();
    assert_eq!(
        (&results[0]["problem"]["line"], &results[1]["valid"]),
        (&2.into(), &true.into())
    );
}

#[test]
fn schema_prints_what_users_write_and_what_agents_are_handed() {
    let story =
        Story::new().executor([Attempt::asks("Why?").sh("cp $GALLEY_SCHEMA $NOTES/schema")]);
    let all = story.galley(&["schema"]).exits_with(0).json();
    let names: Vec<_> = all.as_object().unwrap().keys().collect();
    assert_eq!(
        names,
        [
            "task",
            "quality",
            "environment",
            "case",
            "history-case",
            "planner",
            "skeleton",
            "executor",
            "supervisor"
        ]
    );
    assert_eq!(
        story.galley(&["schema", "task"]).exits_with(0).json(),
        all["task"]
    );

    story.label().expect("needs_input");
    assert_eq!(story.note("schema").unwrap(), all["executor"].to_string());
}

#[test]
fn a_task_file_is_no_uncommitted_work() {
    let story = Story::new();
    fs::write(story.local().path.join("task.md"), TASK).unwrap();
    story
        .galley(&["run", "task.md"])
        .expect("accepted")
        .log
        .lacks("uncommitted");
}

#[test]
fn a_run_outlives_the_reader_of_its_output() {
    let story = Story::new().file(
        "task.yaml",
        "goal: Greet\nacceptance_criteria: [It greets]\n",
    );
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = Command::new(galley())
        .args(["run", "task.yaml"])
        .current_dir(story.local().path)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("NOTES", story.folder().join("notes"))
        .env("TMPDIR", story.folder())
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .status()
        .unwrap();
    assert_eq!(status.code(), Some(0));
    assert_eq!(story.local().commits("galley/greet"), 1);
}

#[test]
fn evidence_that_cannot_be_written_costs_one_warning() {
    let story = Story::new();
    fs::write(
        story.local().path.join(".git/galley"),
        "A file, where a folder belongs.",
    )
    .unwrap();
    let run = story
        .galley(&["run", "../task.md", "--json"])
        .expect("accepted");
    assert_eq!(run.log.matches("evidence").count(), 1);
    assert!(run.json()["evidence"].is_null());
    assert_eq!(story.local().commits(LOCAL_BRANCH), 1);
}

#[test]
#[ignore = "needs root"]
fn sudo_leaves_nothing_of_roots_in_the_users_git_directory() {
    let owner = RUNNER_UID.to_string();
    let story = Story::new().variable("SUDO_UID", &owner);
    let clone = story.local().path;
    feed(Command::new("chown").args(["-R", &owner]).arg(&clone), b"");
    story.galley(&["run", "../task.md"]).expect("accepted");
    let foreign = feed(
        Command::new("find").arg(&clone).args(["!", "-uid", &owner]),
        b"",
    );
    assert_eq!(String::from_utf8_lossy(&foreign), "");
}
