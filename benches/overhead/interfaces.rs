//! Each way of calling Galley, at a usual size and at ten times that.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::measure::{Cost, install, median, print_beside, project, shell, time};
use crate::support::*;

const FILES: [usize; 2] = [1_000, 10_000];

/// Each event in one issue's life. The floor is the project's tests and bare git: a status, a commit and a push.
pub fn action() {
    for files in FILES {
        let issue = IssueInAction::new(files);
        let story = &issue.story;

        let other_label = story.labelled("maintainer", "bug");
        issue.measure("another label", "issues", &other_label, "skipped");
        assert_eq!(story.github().calls, []);

        let label = story.labelled("maintainer", "galley");
        issue.measure(
            "the label, to a ready pull request",
            "issues",
            &label,
            "accepted",
        );

        for (what, text, outcome) in [
            ("/galley status", "/galley status", "skipped"),
            ("/galley retry", "/galley retry Add news", "accepted"),
            ("/galley stop", "/galley stop", "stopped"),
        ] {
            let comment = story.commented(1, "maintainer", text);
            issue.measure(what, "issue_comment", &comment, outcome);
        }

        let run = json!({
            "id": 1, "conclusion": "failure", "head_branch": "topic-7", "head_sha": "", "head_repository": {"id": 1},
        });
        let failure = json!({"action": "completed", "repository": {"id": 1}, "workflow_run": run});
        issue.measure(
            "CI failed on another branch",
            "workflow_run",
            &failure,
            "skipped",
        );

        story.github().issue(1).is_closed = true;
        let closed =
            json!({"action": "closed", "issue": {"number": 1, "labels": [{"name": "galley"}]}});
        issue.measure("the issue is closed", "issues", &closed, "accepted");
    }
}

/// An issue in a project with this many tracked `files`, and as many installed ones.
struct IssueInAction {
    story: Story,
    files: usize,
    floor: f64,
}

impl IssueInAction {
    fn new(files: usize) -> Self {
        let story = project(Story::new(), files)
            .earlier_step(&install(files))
            .executor([Attempt::honest(), Attempt::with_news()])
            .supervisor([Verdict::accept(), Verdict::accept_request()]);
        let clone = story.local();
        shell(&clone, &install(files));
        let remote = story.remote.path.display();
        let by_hand = format!(
            "sh check.sh; git status --ignored; git -c user.name=a -c user.email=a@example.com commit --allow-empty -m a
            git -c safe.directory='*' push {remote} HEAD:refs/heads/floor"
        );
        let floor = time(|| shell(&clone, &by_hand));
        Self {
            story,
            files,
            floor,
        }
    }

    fn measure(&self, what: &str, event: &str, payload: &Value, outcome: &str) {
        let cost = Cost::of(self.story.start_job(event, payload));
        cost.print(&format!("{} files: {what}", self.files), self.floor);
        cost.run.expect(outcome);
    }
}

/// The commands that work on a repository. The floor is a second work tree with the project's tests run in it.
pub fn terminal() {
    for files in FILES {
        let story = project(Story::new(), files);
        let by_hand = "git worktree add --detach ../floor; (cd ../floor; sh check.sh); git worktree remove ../floor";
        let floor = time(|| shell(&story.local(), by_hand));
        for line in [
            "run ../task.md",
            "verify --base main --head galley/greet-the-world-by-default",
            "init",
        ] {
            let arguments: Vec<_> = line.split(' ').collect();
            let cost = Cost::of(story.start_galley(&arguments));
            cost.print(&format!("{files} files: galley {}", arguments[0]), floor);
            cost.run.exits_with(0);
        }
    }
}

/// A scheduled run over many labelled issues. The floor is starting git and listing the remote's refs.
pub fn schedule() {
    for issues in [100, 1_000] {
        let story = Story::new().input("mode", "plan");
        for _ in 0..issues {
            let mut github = story.github();
            let number = github.open_issue("reader", "Greet again", TASK);
            github.label(number, "maintainer", "galley");
        }
        let cost = Cost::of(story.start_job("schedule", &json!({})));
        let what = format!(
            "{issues} issues, {} requests",
            story.github().api_requests()
        );
        cost.print(&what, time(|| drop(story.remote.git(&["ls-remote", "."]))));
        cost.run.expect("skipped");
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
        let cost = Cost::of(story.start_galley(&["eval", "--json"]));
        let what = format!(
            "replay of {} cases",
            cost.run.json()["cases"].as_array().unwrap().len()
        );
        cost.print(
            &what,
            time(|| shell(&story.local(), "find evals -type f -exec cat {} +")),
        );
        cost.run.exits_with(0);
    }
}

/// The HTML report of a long turn. The floor is reading the evidence.
pub fn report() {
    for calls in [200, 2_000] {
        let call = json!({"event": "call", "tool": "shell", "input": "make", "output": "x".repeat(1000), "succeeded": true});
        let attempt = Attempt::honest().sh(&format!(
            "yes '{call}' | head -n {calls}; seq {calls}0 >numbers"
        ));
        let story = Story::new().executor([attempt]);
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
        let cost = Cost::of(story.start_galley(&["report", &evidence]));
        cost.print(
            &format!("{calls} tool calls, {calls}0 changed lines"),
            floor,
        );
        cost.run.exits_with(0);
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
        print_beside(
            &format!("{kib} KiB in, {events} events out"),
            median_in_note(&story, "proxied"),
            median_in_note(&story, "direct"),
        );
    }
}

/// A command that calls the model at `url`, and adds the seconds that it took to `note`.
fn timed_call(url: &str, note: &str) -> String {
    let options =
        r#"-sf -o /dev/null -w '%{time_total}\n' -H Expect: -H "x-api-key: $ANTHROPIC_API_KEY""#;
    format!("curl {options} -d @$NOTES/request {url}/v1/messages >>$NOTES/{note}")
}

fn median_in_note(story: &Story, note: &str) -> f64 {
    let text = story.note(note).unwrap();
    median(text.lines().map(|line| line.parse().unwrap()).collect())
}
