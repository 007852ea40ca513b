//! What a series of issues needs of GitHub: links between issues, merges, and starting a workflow.

use serde_json::{Value, json};

use super::rest::Refusal;
use super::{Call, Pull, REPOSITORY, State};
use crate::support::server::{Request, header};

/// An issue's id is not its number.
const FIRST_ID: u64 = 1 << 33;

pub fn issue_id(number: u64) -> u64 {
    FIRST_ID + number
}

pub fn answer(
    state: &mut State,
    call: Call,
    subject: &str,
    request: &Request,
) -> Result<Value, Refusal> {
    if call == Call::Dispatch {
        state.dispatches.push(subject.into());
        return Ok(Value::Null);
    }
    let number = subject.parse().unwrap();
    if call == Call::ListChangedFiles {
        let files = state.pull(number).merged_files.iter().flatten();
        return Ok(files.map(|path| json!({"filename": path})).collect());
    }
    if !state.has_links {
        return Err(Refusal::new(404, "Not Found"));
    }
    let input: Value = serde_json::from_slice(request.body()).unwrap_or_default();
    match call {
        Call::AddSubIssue => link(&mut state.issue(number).sub_issues, &input["sub_issue_id"]),
        Call::AddBlocker => link(&mut state.issue(number).blocked_by, &input["issue_id"]),
        _ => Ok(blockers(state, number, header(request, "host"))),
    }
}

fn link(linked: &mut Vec<u64>, id: &Value) -> Result<Value, Refusal> {
    let number = id.as_u64().unwrap().checked_sub(FIRST_ID);
    let number = number.expect("an issue is linked by its id");
    if linked.contains(&number) {
        return Err(Refusal::new(422, "The issue is linked already"));
    }
    linked.push(number);
    Ok(json!({}))
}

fn blockers(state: &State, number: u64, host: &str) -> Value {
    let blockers = state.issues[&number].blocked_by.iter();
    blockers
        .map(|other| {
            let is_closed = state.issues[other].is_closed;
            json!({
                "number": other, "state": if is_closed { "closed" } else { "open" },
                "html_url": format!("http://{host}/{REPOSITORY}/issues/{other}"),
            })
        })
        .collect()
}

impl State {
    /// Squashes a pull request into its base, and closes the issue that it names.
    pub fn merge(&mut self, number: u64) {
        let pull = self.pull(number).clone();
        let tree = self.merged_tree(&pull).expect("the pull request conflicts");
        let git = &self.repository;
        let files = git.git(&["diff", "--name-only", &pull.base, &tree]);
        let identity = [
            "-c",
            "user.name=maintainer",
            "-c",
            "user.email=maintainer@example.com",
        ];
        let squash = ["commit-tree", &tree, "-p", &pull.base, "-m", &pull.title];
        let commit = git.git(&[&identity[..], &squash].concat());
        git.git(&["update-ref", &format!("refs/heads/{}", pull.base), &commit]);
        self.pull(number).merged_files = Some(files.lines().map(String::from).collect());
        self.pull(number).is_closed = true;
        for (issue_number, issue) in &mut self.issues {
            if pull.base == "main" && pull.body.contains(&format!("Closes #{issue_number}.")) {
                issue.is_closed = true;
                issue.is_completed = true;
            }
        }
    }

    /// `None` if the pull request conflicts.
    pub(super) fn merged_tree(&self, pull: &Pull) -> Option<String> {
        let mut command = self.repository.command();
        let merge = command.args(["merge-tree", "--write-tree", &pull.base, &pull.head]);
        let output = merge.output().unwrap();
        let tree = String::from_utf8(output.stdout).unwrap();
        output.status.success().then(|| tree.trim().to_owned())
    }
}
