//! Each way of calling Galley, at a usual size and at ten times that.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::measure::{Times, attempt_with, install, median, project, shell, time};
use crate::support::*;

const FILES: [usize; 2] = [1_000, 10_000];

/// Each event that the action handles. The floor is the project's tests and bare git: a status, a commit and a push.
pub fn action() {
    for files in FILES {
        let times = Times::of_rounds(|times| {
            life_of_an_issue(times, files);
            plan_and_approval(times, files);
            somebody_elses_change(times, files);
        });
        let story = project(Story::new(), files);
        let clone = story.local();
        shell(&clone, &install(files));
        let remote = story.remote.path.display();
        let by_hand = format!(
            "sh check.sh; git status --ignored; git -c user.name=a -c user.email=a@example.com commit --allow-empty -m a
            git -c safe.directory='*' push {remote} HEAD:refs/heads/floor"
        );
        let size = format!("{files} files, and as many ignored");
        times.print(&size, time(|| shell(&clone, &by_hand)));
    }
}

/// A project with this many tracked `files`, and as many that an earlier step installs.
fn installed(files: usize) -> Story {
    project(Story::new(), files).earlier_step(&install(files))
}

/// Times the job for a maintainer's comment on the issue or pull request `number`.
fn command(times: &mut Times, story: &Story, number: u64, text: &str) -> Run {
    let comment = story.commented(number, "maintainer", text);
    times.measure(text, story.start_job("issue_comment", &comment))
}

fn life_of_an_issue(times: &mut Times, files: usize) {
    let story = installed(files)
        .executor([Attempt::honest(), Attempt::with_news()])
        .supervisor([Verdict::accept(), Verdict::accept_request()])
        .agent("answerer", [Verdict::prose(r#"{"reply": "In `greet`."}"#)]);
    let measure = |times: &mut Times, what, event, payload: Value| {
        times.measure(what, story.start_job(event, &payload))
    };

    let other_label = story.labelled("maintainer", "bug");
    measure(times, "another label", "issues", other_label).expect("skipped");
    assert_eq!(story.github().calls, []);

    let label = story.labelled("maintainer", "galley");
    measure(times, "the label, to a ready pull request", "issues", label).expect("accepted");
    measure(times, "an idle schedule", "schedule", json!({})).expect("skipped");
    for (text, outcome) in [
        ("/galley status", "skipped"),
        ("/galley ask Where?", "answered"),
        ("/galley retry Add news", "accepted"),
        ("/galley stop", "stopped"),
    ] {
        command(times, &story, 1, text).expect(outcome);
    }

    let run = json!({
        "id": 1, "conclusion": "failure", "head_branch": "topic-7", "head_sha": "", "head_repository": {"id": 1},
    });
    let failure = json!({"action": "completed", "repository": {"id": 1}, "workflow_run": run});
    measure(
        times,
        "CI failed on another branch",
        "workflow_run",
        failure,
    )
    .expect("skipped");

    story.github().issue(1).is_closed = true;
    let closed =
        json!({"action": "closed", "issue": {"number": 1, "labels": [{"name": "galley"}]}});
    measure(times, "the issue is closed", "issues", closed).expect("accepted");
}

fn plan_and_approval(times: &mut Times, files: usize) {
    let plan = Plan::ready("Greet the world", "`greet` falls back to the world");
    let story = installed(files)
        .task("Greeting nobody looks odd.")
        .planner([plan]);
    command(times, &story, 1, "/galley plan").expect("needs_input");
    command(times, &story, 1, "/galley approve").expect("accepted");
}

fn somebody_elses_change(times: &mut Times, files: usize) {
    let story = installed(files).proposed_by("maintainer", &[FALLBACK, WORLD_TEST]);
    command(times, &story, PULL, "/galley review").expect("reviewed");
}

/// The commands that work on a repository. The floor is a second work tree with the project's tests run in it.
pub fn terminal() {
    const BRANCH: &str = "galley/greet-the-world-by-default";
    for files in FILES {
        let times = Times::of_rounds(|times| {
            let story = project(Story::new(), files);
            let mut measure = |arguments: &[&str]| {
                let what = format!("galley {}", arguments[0]);
                let running = story.start_galley(arguments);
                times.measure(&what, running).exits_with(0);
            };
            measure(&["run", "../task.md"]);
            measure(&["verify", "--base", "main", "--head", BRANCH]);
            story.local().git(&["switch", "--quiet", BRANCH]);
            measure(&["review", "--base", "main"]);
            measure(&["init"]);
        });
        let story = project(Story::new(), files);
        let clone = story.local();
        let by_hand = "git worktree add --detach ../floor; (cd ../floor; sh check.sh); git worktree remove ../floor";
        times.print(&format!("{files} files"), time(|| shell(&clone, by_hand)));
    }
}

/// A scheduled run that lists the labelled issues. The floor is starting git and listing the remote's refs.
pub fn schedule() {
    for issues in [0, 100, 1_000] {
        let story = Story::new().input("mode", "plan");
        for _ in 0..issues {
            let mut github = story.github();
            let number = github.open_issue("reader", "Greet again", TASK);
            github.label(number, "maintainer", "galley");
        }
        let times = Times::of_rounds(|times| {
            story.github().calls.clear();
            let running = story.start_job("schedule", &json!({}));
            times.measure("mode: plan", running).expect("skipped");
        });
        let requests = story.github().api_requests();
        let floor = time(|| drop(story.remote.git(&["ls-remote", "."])));
        times.print(&format!("{issues} issues in {requests} requests"), floor);
    }
}

/// A replay of the shipped eval cases. The floor is reading the cases and their recordings.
pub fn eval() {
    let shipped = Path::new(env!("CARGO_MANIFEST_DIR")).join("evals");
    for copies in [1, 15] {
        let story = Story::new();
        let copy = format!(
            "mkdir -p evals; for n in $(seq {copies}); do cp -r {} evals/$n; done",
            shipped.display()
        );
        shell(&story.local(), &format!("rm -r .galley; {copy}"));
        let mut cases = 0;
        let times = Times::of_rounds(|times| {
            let run = times.measure("galley eval", story.start_galley(&["eval", "--json"]));
            cases = run.exits_with(0).json()["cases"].as_array().unwrap().len();
        });
        let floor = time(|| shell(&story.local(), "find evals -type f -exec cat {} +"));
        times.print(&format!("a replay of {cases} cases"), floor);
    }
}

/// The HTML report of a long turn. The floor is reading the evidence.
pub fn report() {
    for calls in [200, 2_000] {
        let call = json!({"event": "call", "tool": "shell", "input": "make", "output": "x".repeat(1000), "succeeded": true});
        let story = attempt_with(&format!(
            "yes '{call}' | head -n {calls}; seq {calls}0 >numbers"
        ));
        let evidence = story
            .label()
            .expect("accepted")
            .outputs
            .remove("evidence")
            .unwrap();
        let floor = time(|| {
            shell(
                &story.local(),
                &format!("find {evidence} -type f -exec cat {{}} +"),
            )
        });
        let times = Times::of_rounds(|times| {
            let running = story.start_galley(&["report", &evidence]);
            times.measure("galley report", running).exits_with(0);
        });
        let size = format!("{calls} tool calls and {calls}0 changed lines");
        times.print(&size, floor);
    }
}

/// A model call through Galley's proxy. The floor is the same agent's call straight to the provider.
pub fn proxy() {
    const EVENT: &str =
        "data: {\"type\": \"content_block_delta\", \"delta\": {\"text\": \"word\"}}\n\n";
    // A reply of one event shows the wait for the first byte.
    for (kib, events) in [(100, 1), (1_000, 1), (100, 1_000), (100, 10_000)] {
        let provider = Server::start(move |_| {
            Reply::new(
                200,
                &[("content-type", "text/event-stream")],
                EVENT.repeat(events),
            )
        });
        let direct = timed_call(&provider.url, "direct");
        let proxied = timed_call("$ANTHROPIC_BASE_URL", "proxied");
        let calls = format!("for n in $(seq 51); do {direct}; {proxied}; done");
        let story = Story::new()
            .input("anthropic_api_key", "dummy-model-key-0123456789")
            .variable("ANTHROPIC_BASE_URL", &provider.url)
            // The replies report no usage, so each request is charged an estimate at a high price.
            .environment("limits", "{max_cost_usd: 1000}")
            .executor([Attempt::asks("Why?").sh(&calls)]);
        let request = json!({"model": "scripted", "system": "x".repeat(kib << 10)});
        fs::write(story.folder().join("notes/request"), request.to_string()).unwrap();
        story.label().expect("needs_input");
        let mut times = Times::default();
        for seconds in times_in_note(&story, "proxied") {
            times.add("a call through the proxy", seconds);
        }
        let floor = median(times_in_note(&story, "direct"));
        times.print(&format!("{kib} KiB in, {events} events out"), floor);
    }
}

/// A command that calls the model at `url`, and adds the seconds that it took to `note`.
fn timed_call(url: &str, note: &str) -> String {
    let options =
        r#"-sf -o /dev/null -w '%{time_total}\n' -H Expect: -H "x-api-key: $ANTHROPIC_API_KEY""#;
    format!("curl {options} -d @$NOTES/request {url}/v1/messages >>$NOTES/{note}")
}

fn times_in_note(story: &Story, note: &str) -> Vec<f64> {
    let text = story.note(note).unwrap();
    text.lines().map(|line| line.parse().unwrap()).collect()
}
