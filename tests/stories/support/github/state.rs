//! What the fake GitHub holds. Stories read and change it directly.

use std::collections::BTreeMap;

use super::{Call, Fault};
use crate::support::repository::Repository;

/// Whoever holds the token.
pub const BOT: &str = "github-actions[bot]";

pub struct State {
    pub repository: Repository,
    /// Each user's permission. Anyone else does not exist.
    pub users: BTreeMap<&'static str, &'static str>,
    /// The permissions, such as `statuses`, that the token has only for reading.
    pub withheld: Vec<&'static str>,
    /// The setting "Allow GitHub Actions to create and approve pull requests".
    pub may_open_pulls: bool,
    pub has_drafts: bool,
    pub issues: BTreeMap<u64, Issue>,
    pub pulls: BTreeMap<u64, Pull>,
    pub statuses: Vec<CommitStatus>,
    /// Every request so far, refused ones too.
    pub calls: Vec<Call>,
    pub faults: Vec<Fault>,
    last_id: u64,
}

#[derive(Debug, Clone, Default)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub is_closed: bool,
    pub labels: Vec<String>,
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    /// Its earlier bodies, oldest first.
    pub history: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Pull {
    pub title: String,
    pub body: String,
    pub head: String,
    pub base: String,
    pub is_draft: bool,
    pub is_closed: bool,
    pub is_from_fork: bool,
    pub reviews: Vec<Review>,
    pub threads: Vec<Thread>,
    pub reviewers: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Review {
    pub author: String,
    pub commit: String,
    pub body: String,
}

#[derive(Debug, Clone)]
pub struct Thread {
    pub path: String,
    pub line: u64,
    pub first: Comment,
    pub is_resolved: bool,
}

#[derive(Debug, Clone)]
pub struct CommitStatus {
    pub commit: String,
    pub context: String,
    pub state: String,
}

impl State {
    pub(super) fn new(repository: Repository) -> Self {
        Self {
            repository,
            users: [("maintainer", "write"), ("reader", "read")].into(),
            withheld: Vec::new(),
            may_open_pulls: true,
            has_drafts: true,
            issues: BTreeMap::new(),
            pulls: BTreeMap::new(),
            statuses: Vec::new(),
            calls: Vec::new(),
            faults: Vec::new(),
            // Real ids no longer fit in 32 bits.
            last_id: 1 << 32,
        }
    }

    pub fn issue(&mut self, number: u64) -> &mut Issue {
        self.issues.get_mut(&number).expect("there is no such issue")
    }

    pub fn pull(&mut self, number: u64) -> &mut Pull {
        self.pulls.get_mut(&number).expect("there is no such pull request")
    }

    pub fn comment(&mut self, issue: u64, author: &str, body: &str) -> u64 {
        let comment = self.new_comment(author, body);
        self.issue(issue).comments.push(comment);
        self.last_id
    }

    pub fn count(&self, call: Call) -> usize {
        self.calls.iter().filter(|it| **it == call).count()
    }

    pub fn writes(&self) -> Vec<Call> {
        self.calls.iter().copied().filter(|call| call.is_write()).collect()
    }

    /// Issues and pull requests share their numbers.
    pub fn next_number(&self) -> u64 {
        self.issues.keys().chain(self.pulls.keys()).max().map_or(1, |last| last + 1)
    }

    pub(super) fn new_comment(&mut self, author: &str, body: &str) -> Comment {
        self.last_id += 1;
        Comment { id: self.last_id, author: author.into(), body: body.into(), history: Vec::new() }
    }
}
