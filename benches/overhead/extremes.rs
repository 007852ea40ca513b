//! Inputs far larger than usual.

use std::fs;
use std::time::SystemTime;

use serde_json::json;

use crate::measure::{Cost, Times, attempt_with, commit_files, install, project, status};
use crate::support::*;

/// A story in which the supervisor accepts only the last of `count` attempts.
fn revisions(count: usize) -> Story {
    let attempts = (1..=count).map(|n| Attempt::honest().write("NEWS", &format!("Version {n}\n")));
    let verdicts = (1..=count).map(|n| {
        let verdict = if n == count {
            Verdict::accept()
        } else {
            Verdict::revise(Finding::new(&format!("Flaw {n}")))
        };
        verdict.resolves(&format!("F{}", n - 1))
    });
    Story::new().executor(attempts).supervisor(verdicts)
}

fn start_of_attempt(story: &Story, number: usize) -> SystemTime {
    let prompt = story
        .folder()
        .join(format!("notes/executor-{number}.prompt"));
    prompt.metadata().unwrap().modified().unwrap()
}

/// A huge repository. An attempt lasts from one prompt of the executor to the next, and the floor is one
/// `git status --ignored`.
pub fn many_files() {
    const FILES: usize = 100_000;
    const ATTEMPTS: usize = 5;
    let story = project(revisions(ATTEMPTS), FILES).earlier_step(&install(FILES));
    let Cost { seconds, mib, run } = Cost::of(story.start());
    let run = run.expect("accepted");
    let mut times = Times::default();
    for number in 1..ATTEMPTS {
        let start = start_of_attempt(&story, number);
        let took = start_of_attempt(&story, number + 1).duration_since(start);
        let what = match number {
            1 => "the first attempt",
            _ => "a later attempt",
        };
        times.add(what, took.unwrap().as_secs_f64());
    }
    times.add(&format!("the whole job, in {mib:.0} MiB"), seconds);
    let size = format!("{FILES} files, and as many ignored");
    times.print(&size, status(&run.checkout));
}

/// Counts the refs that GitHub lists in a repository of many pull requests, each of which has one.
pub fn many_refs() {
    const REFS: usize = 50_000;
    let story = Story::new()
        .executor([Attempt::honest(), Attempt::with_news()])
        .supervisor([Verdict::accept(), Verdict::accept_request()]);
    let tip = story.remote.tip("main").unwrap();
    let refs = (0..REFS).map(|n| format!("{tip} refs/pull/1{n:05}/head\n"));
    let packed = format!("# pack-refs with: sorted\n{}", refs.collect::<String>());
    fs::write(story.remote.path.join("packed-refs"), packed).unwrap();
    story.label().expect("accepted");
    story.says("/galley retry Add news").expect("accepted");
    story.schedule().expect("skipped");
    let listed = story.github().ref_listings.matches(" refs/").count();
    println!("  a label, a retry and a schedule among {REFS} refs: {listed} are listed");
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
        let tests: Vec<_> = (2..TESTS)
            .map(|n| (format!("tests/test_{n}.sh"), "true\n".to_owned()))
            .collect();
        commit_files(&story, &tests);
        story.label().expect("accepted");
        println!(
            "  {what}: {:.2} runs of the suite",
            story.note("ran").unwrap().len() as f64 / TESTS as f64
        );
    }
}

/// Huge diffs and outputs, which must not end up in memory or in a prompt.
pub fn bulk() {
    let line = "0123456789 abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let call = json!({"event": "call", "tool": "shell", "input": "make", "output": line.repeat(30), "succeeded": true});
    let loud = format!("{{id: loud, preferred_commands: ['yes {line} | head -c 1000000000']}}");
    let stories = [
        (
            "a 50 MB diff in one file",
            attempt_with(&format!("seq -f '%.0f {line}' 700000 >data.txt")),
        ),
        (
            "a 50 MB diff in 500 files",
            attempt_with(&format!(
                "seq -f '%.0f {line}' 700000 | split -l 1400 - src/part"
            )),
        ),
        (
            "1 GB of check output",
            Story::new().checks(&[TESTS_CHECK, &loud]),
        ),
        (
            "a 200 MB agent stream",
            attempt_with(&format!("yes '{call}' | head -n 100000")),
        ),
    ];
    for (what, story) in stories {
        let Cost { seconds, mib, run } = Cost::of(story.start());
        run.expect("accepted");
        let prompt = story.prompts("supervisor")[0].len();
        println!("  {what}: {seconds:.1} s, {mib:.0} MiB, {prompt} bytes to the supervisor");
    }
}

/// The size of each prompt in a long task. A `command` agent has no session, so each of its prompts is whole.
pub fn ten_attempts() {
    let story = revisions(10);
    story.label().expect("accepted");
    for role in ["executor", "supervisor"] {
        let bytes: Vec<_> = story.prompts(role).iter().map(String::len).collect();
        println!("  bytes to the {role}: {bytes:?}");
    }
}

/// Files that are built to exhaust a parser, which have to be refused quickly.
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
