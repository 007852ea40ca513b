//! Inputs far larger than usual.

use std::fs;

use serde_json::json;

use crate::measure::{Cost, install, print_beside, project, shell, status};
use crate::support::*;

fn revisions(count: usize) -> Story {
    let attempt = |n| Attempt::honest().write("NEWS", &format!("Version {n}\n"));
    let revise =
        |n| Verdict::revise(Finding::new(&format!("Flaw {n}"))).resolves(&format!("F{}", n - 1));
    let accept = Verdict::accept().resolves(&format!("F{}", count - 1));
    Story::new()
        .executor((1..=count).map(attempt))
        .supervisor((1..count).map(revise).chain([accept]))
}

/// The floor is one `git status --ignored`. An attempt lasts from one start of the executor to the next.
pub fn many_files() {
    const FILES: usize = 100_000;
    let story = project(revisions(3), FILES).earlier_step(&install(FILES));
    shell(&story.local(), &install(FILES));
    let (floor, cost) = (status(&story.local()), Cost::of(story.start()));
    let start = |turn| {
        story
            .folder()
            .join(format!("notes/executor-{turn}.prompt"))
            .metadata()?
            .modified()
    };
    for turn in [1, 2] {
        let took = start(turn + 1)
            .unwrap()
            .duration_since(start(turn).unwrap())
            .unwrap();
        print_beside(
            &format!("{FILES} files and {FILES} ignored: attempt {turn}"),
            took.as_secs_f64(),
            floor,
        );
    }
    cost.print(
        &format!("three attempts and the snapshot, in {:.0} MiB", cost.mib),
        floor,
    );
    cost.run.expect("accepted");
}

/// Counts the tests that run, since in a long suite they are all that takes time.
pub fn long_suite() {
    const TESTS: usize = 200;
    let runner = include_str!("../../tests/stories/support/project/check.sh").replace(
        "for file in tests/*.sh; do",
        "for file in ${*:-tests/*.sh}; do echo >>$NOTES/ran",
    );
    for (what, select) in [
        ("without `select`", ""),
        ("with `select`", ", select: 'sh check.sh {files}'"),
    ] {
        let check = format!(
            "{{id: tests, preferred_commands: [sh check.sh], report: {{format: tap}}{select}}}"
        );
        let attempt = Attempt::honest()
            .sh("mv tests/greets_the_world.sh tests/test_world.sh")
            .proves("AC1", &["test_world"]);
        let story = Story::new()
            .file("check.sh", &runner)
            .checks(&[&check])
            .executor([attempt]);
        let paths: Vec<_> = (2..TESTS).map(|n| format!("tests/test_{n}.sh")).collect();
        story.remote.commit(
            "main",
            &paths
                .iter()
                .map(|path| (&**path, "true\n"))
                .collect::<Vec<_>>(),
        );
        story.label().expect("accepted");
        println!(
            "  {what}: {:.2} runs of the suite",
            story.note("ran").unwrap().len() as f64 / TESTS as f64
        );
    }
}

pub fn bulk() {
    let line = "0123456789 abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let call = json!({"event": "call", "tool": "shell", "input": "make", "output": line.repeat(30), "succeeded": true});
    let attempt = |script: String| Story::new().executor([Attempt::honest().sh(&script)]);
    let loud = format!("{{id: loud, preferred_commands: ['yes {line} | head -c 1000000000']}}");
    let stories = [
        (
            "a 50 MB diff in one file",
            attempt(format!("seq -f '%.0f {line}' 700000 >data.txt")),
        ),
        (
            "a 50 MB diff in 500 files",
            attempt(format!(
                "seq -f '%.0f {line}' 700000 | split -l 1400 - src/part"
            )),
        ),
        (
            "1 GB of check output",
            Story::new().checks(&[TESTS_CHECK, &loud]),
        ),
        (
            "a 200 MB agent stream",
            attempt(format!("yes '{call}' | head -n 100000")),
        ),
    ];
    for (what, story) in stories {
        let Cost { seconds, mib, run } = Cost::of(story.start());
        run.expect("accepted");
        let prompt = story.prompts("supervisor")[0].len();
        println!("  {what}: {seconds:.1} s, {mib:.0} MiB, {prompt} bytes to the supervisor");
    }
}

/// A `command` agent has no session, so each of its prompts is whole.
pub fn ten_attempts() {
    let story = revisions(10);
    story.label().expect("accepted");
    for role in ["executor", "supervisor"] {
        let bytes: Vec<_> = story.prompts(role).iter().map(String::len).collect();
        println!("  bytes to the {role}: {bytes:?}");
    }
}

pub fn past_the_limits() {
    let aliases = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    let files = [
        (
            "a 100 MB task",
            "task.yaml",
            format!("goal: {}", "x".repeat(100 << 20)),
        ),
        (
            "30,000 nested lists",
            "task.yaml",
            format!("goal: {}", "[".repeat(30_000)),
        ),
        (
            "aliases that triple 30 times",
            "task.yaml",
            format!("a0: &a0 x\n{}", aliases.collect::<String>()),
        ),
        (
            "30,000 nested quotes",
            "task.md",
            ">".repeat(30_000) + " ## Acceptance criteria",
        ),
    ];
    let story = Story::new();
    for (what, name, text) in files {
        fs::write(story.local().path.join(name), text).unwrap();
        let Cost { seconds, run, .. } = Cost::of(story.start_galley(&["validate", name]));
        println!(
            "  {what}: exit status {} in {:.0} ms",
            run.code.unwrap(),
            seconds * 1e3
        );
    }
}
