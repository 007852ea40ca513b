//! What people do on GitHub, and the workflow runs that follow.

use serde_json::{Value, json};

use super::github::{Review, Thread};
use super::run::Run;
use super::story::{BRANCH, ISSUE, Story};

/// The first number after the issue's.
pub const PULL: u64 = 2;

impl Story {
    /// The maintainer comments on the issue, and the workflow runs to its end.
    pub fn says(&self, body: &str) -> Run {
        self.says_on(ISSUE, "maintainer", body)
    }

    /// A comment on an issue or a pull request.
    pub fn says_on(&self, number: u64, sender: &str, body: &str) -> Run {
        self.deliver("issue_comment", &self.commented(number, sender, body))
    }

    /// Comments, and returns the event without running the workflow yet.
    pub fn commented(&self, number: u64, sender: &str, body: &str) -> Value {
        let mut github = self.github();
        let id = github.comment(number, sender, body);
        let written = github.comments(number).last().unwrap().written;
        let issue = match github.issues.get(&number) {
            Some(issue) => {
                json!({"number": number, "title": issue.title, "body": issue.body, "labels": named(&issue.labels)})
            }
            None => {
                let pull = &github.pulls[&number];
                json!({"number": number, "title": pull.title, "body": pull.body, "pull_request": {}})
            }
        };
        let comment = json!({"id": id, "body": body, "created_at": written});
        json!({"action": "created", "sender": {"login": sender}, "comment": comment, "issue": issue})
    }

    /// Starts a thread on the line that an honest attempt changes.
    pub fn says_inline(&self, sender: &str, body: &str) -> Run {
        let mut github = self.github();
        let comment = github.new_comment(sender, body);
        let mut event = json!({
            "action": "created", "sender": {"login": sender}, "pull_request": github.pull(PULL).describe(PULL),
            "comment": {"id": comment.id, "body": body, "path": super::GREET, "line": 3},
        });
        event["pull_request"]["head"]["sha"] = json!(github.pull(PULL).tip(&self.remote));
        let thread = Thread::new(super::GREET, 3, comment);
        github.pull(PULL).threads.push(thread);
        drop(github);
        self.deliver("pull_request_review_comment", &event)
    }

    /// Submits a review in the given `state`, with comments on lines of `src/greet.sh`.
    pub fn reviews(&self, sender: &str, state: &str, body: &str, inline: &[(u64, &str)]) -> Run {
        let mut github = self.github();
        let id = github.new_comment(sender, body).id;
        for (line, text) in inline {
            let thread = Thread::new(super::GREET, *line, github.new_comment(sender, text));
            github.pull(PULL).threads.push(Thread {
                review: Some(id),
                ..thread
            });
        }
        github.pull(PULL).reviews.push(Review {
            author: sender.into(),
            commit: String::new(),
            body: body.into(),
        });
        let event = json!({
            "action": "submitted", "sender": {"login": sender}, "review": {"id": id, "state": state, "body": body},
            "pull_request": github.pull(PULL).describe(PULL),
        });
        drop(github);
        self.deliver("pull_request_review", &event)
    }

    pub fn unlabel(&self) -> Run {
        self.github()
            .issue(ISSUE)
            .labels
            .retain(|label| label != "galley");
        self.deliver(
            "issues",
            &json!({"action": "unlabeled", "label": {"name": "galley"}, "issue": {"number": ISSUE}}),
        )
    }

    pub fn close_issue(&self) -> Run {
        self.close(ISSUE)
    }

    /// Closes an issue as not planned.
    pub fn close(&self, issue: u64) -> Run {
        self.github().issue(issue).is_closed = true;
        self.deliver(
            "issues",
            &json!({"action": "closed", "issue": {"number": issue, "labels": [{"name": "galley"}]}}),
        )
    }

    pub fn close_pull(&self) -> Run {
        self.turn_down(PULL)
    }

    pub fn merge(&self, pull: u64) -> Run {
        self.github().merge(pull);
        self.tell_of_closing(pull)
    }

    /// Closes a pull request without merging it.
    pub fn turn_down(&self, pull: u64) -> Run {
        self.github().pull(pull).is_closed = true;
        self.tell_of_closing(pull)
    }

    fn tell_of_closing(&self, number: u64) -> Run {
        let pull = self.github().pull(number).describe(number);
        self.deliver(
            "pull_request",
            &json!({"action": "closed", "pull_request": pull}),
        )
    }

    /// The workflow "CI" fails on a commit of Galley's branch.
    pub fn ci_fails(&self, commit: &str, log: &str) -> Run {
        self.ci_fails_on(BRANCH, commit, log)
    }

    pub fn ci_fails_on(&self, branch: &str, commit: &str, log: &str) -> Run {
        let id = 9000 + self.github().failed_runs.len() as u64;
        self.github().failed_runs.insert(id, log.into());
        let run = json!({
            "id": id, "name": "CI", "conclusion": "failure", "head_branch": branch, "head_sha": commit,
            "head_repository": {"id": 1}, "pull_requests": [{"number": PULL}],
        });
        self.deliver(
            "workflow_run",
            &json!({"action": "completed", "repository": {"id": 1}, "workflow_run": run}),
        )
    }

    pub fn schedule(&self) -> Run {
        self.deliver("schedule", &json!({}))
    }
}

fn named(labels: &[String]) -> Value {
    labels.iter().map(|name| json!({"name": name})).collect()
}
