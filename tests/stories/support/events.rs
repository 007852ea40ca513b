//! What people do on GitHub, and the workflow runs that follow.

use serde_json::{Value, json};

use super::run::Run;
use super::story::{ISSUE, Story};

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
        let issue = match github.issues.get(&number) {
            Some(issue) => json!({"number": number, "title": issue.title, "body": issue.body}),
            None => json!({"number": number, "pull_request": {}}),
        };
        json!({"action": "created", "sender": {"login": sender}, "comment": {"id": id, "body": body}, "issue": issue})
    }
}
