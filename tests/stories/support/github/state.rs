//! What the fake GitHub holds. Stories read and change it directly.

use std::collections::BTreeMap;
use std::sync::Weak;
use std::time::Duration;

use jiff::Timestamp;

use super::{App, Call, Fault, TOKEN};
use crate::support::repository::Repository;

/// Whoever holds the token.
pub const BOT: &str = "github-actions[bot]";

pub struct State {
    pub repository: Repository,
    /// Each user's permission. Anyone else does not exist.
    pub users: BTreeMap<&'static str, &'static str>,
    /// Those of `users` whom the list of collaborators leaves out.
    pub team_members: Vec<&'static str>,
    /// Whether the token can see teams, which `GITHUB_TOKEN` cannot.
    pub sees_teams: bool,
    /// The permissions, such as `statuses`, that the token has only for reading.
    pub withheld: Vec<&'static str>,
    /// The setting "Allow GitHub Actions to create and approve pull requests".
    pub may_open_pulls: bool,
    pub has_drafts: bool,
    /// Whether the server has sub-issues and "blocked by" links.
    pub has_links: bool,
    /// The workflows that were started, by file.
    pub dispatches: Vec<String>,
    /// Branch protection, which the API shows, asks for signed commits on `main`.
    pub protects_main: bool,
    /// A ruleset, which shows only when a push is refused, asks for them on every branch.
    pub refuses_unsigned: bool,
    /// The job's token.
    pub token: &'static str,
    pub app: Option<App>,
    /// Galley's own workflow runs. One is in progress while its [`Weak`] is alive.
    pub runs: BTreeMap<u64, Weak<()>>,
    /// The log of each failed CI run. It has one job, with the run's id.
    pub failed_runs: BTreeMap<u64, String>,
    /// Files attached to issues, by name.
    pub uploads: BTreeMap<String, Vec<u8>>,
    /// Git LFS objects by id.
    pub large_files: BTreeMap<String, Vec<u8>>,
    pub issues: BTreeMap<u64, Issue>,
    pub pulls: BTreeMap<u64, Pull>,
    pub statuses: Vec<CommitStatus>,
    /// Every request so far, refused ones too.
    pub calls: Vec<Call>,
    /// All the lists of refs that git's services have sent.
    pub ref_listings: String,
    pub faults: Vec<Fault>,
    last_id: u64,
    clock: Timestamp,
}

#[derive(Debug, Clone, Default)]
pub struct Issue {
    /// What it said before its first edit, if it has had one.
    pub first_body: Option<String>,
    pub title: String,
    pub body: String,
    pub is_closed: bool,
    pub labels: Vec<String>,
    pub comments: Vec<Comment>,
    pub opened: Event,
    pub edited: Option<Event>,
    /// Whether it was closed as completed.
    pub is_completed: bool,
    pub sub_issues: Vec<u64>,
    pub blocked_by: Vec<u64>,
    pub labellings: Vec<(String, Event)>,
}

#[derive(Debug, Clone, Default)]
pub struct Event {
    pub actor: String,
    pub time: Timestamp,
}

#[derive(Debug, Clone)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub written: Timestamp,
    pub edited: Option<Event>,
    /// Its earlier bodies, oldest first.
    pub history: Vec<String>,
    pub reactions: Vec<String>,
    pub is_hidden: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Pull {
    pub title: String,
    pub body: String,
    pub head: String,
    pub base: String,
    pub is_draft: bool,
    pub is_closed: bool,
    /// The files that it changed, once it is merged.
    pub merged_files: Option<Vec<String>>,
    pub is_from_fork: bool,
    /// `None` for Galley's own.
    pub author: Option<String>,
    /// The numbers of the issues that it closes.
    pub closes: Vec<u64>,
    /// When its fork was last pushed to.
    pub pushed_at: Option<Timestamp>,
    pub comments: Vec<Comment>,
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
    pub replies: Vec<Comment>,
    /// The id of the person's review that started it.
    pub review: Option<u64>,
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
            team_members: Vec::new(),
            sees_teams: true,
            withheld: Vec::new(),
            may_open_pulls: true,
            has_drafts: true,
            has_links: true,
            dispatches: Vec::new(),
            protects_main: false,
            refuses_unsigned: false,
            token: TOKEN,
            app: None,
            runs: BTreeMap::new(),
            failed_runs: BTreeMap::new(),
            uploads: BTreeMap::new(),
            large_files: BTreeMap::new(),
            issues: BTreeMap::new(),
            pulls: BTreeMap::new(),
            statuses: Vec::new(),
            calls: Vec::new(),
            ref_listings: String::new(),
            faults: Vec::new(),
            // Real ids no longer fit in 32 bits.
            last_id: 1 << 32,
            clock: Timestamp::from_second(Timestamp::now().as_second()).unwrap(),
        }
    }

    pub fn issue(&mut self, number: u64) -> &mut Issue {
        self.issues
            .get_mut(&number)
            .expect("there is no such issue")
    }

    pub fn pull(&mut self, number: u64) -> &mut Pull {
        self.pulls
            .get_mut(&number)
            .expect("there is no such pull request")
    }

    /// Comments on an issue or a pull request.
    pub fn comment(&mut self, number: u64, author: &str, body: &str) -> u64 {
        let comment = self.new_comment(author, body);
        self.comments(number).push(comment);
        self.last_id
    }

    pub fn comments(&mut self, number: u64) -> &mut Vec<Comment> {
        if self.pulls.contains_key(&number) {
            &mut self.pull(number).comments
        } else {
            &mut self.issue(number).comments
        }
    }

    pub fn open_issue(&mut self, author: &str, title: &str, body: &str) -> u64 {
        let number = self.next_number();
        let opened = self.event(author);
        self.issues.insert(
            number,
            Issue {
                title: title.into(),
                body: body.into(),
                opened,
                ..Issue::default()
            },
        );
        number
    }

    pub fn edit_issue(&mut self, number: u64, editor: &str, body: &str) {
        self.issue(number).edited = Some(self.event(editor));
        let issue = self.issue(number);
        let old = std::mem::replace(&mut issue.body, body.into());
        issue.first_body.get_or_insert(old);
    }

    pub fn label(&mut self, number: u64, actor: &str, label: &str) {
        let event = self.event(actor);
        let issue = self.issue(number);
        issue.labellings.push((label.into(), event));
        if !issue.labels.iter().any(|present| present == label) {
            issue.labels.push(label.into());
        }
    }

    /// Adds to the first thread of a pull request.
    pub fn reply(&mut self, pull: u64, author: &str, body: &str) {
        let reply = self.new_comment(author, body);
        self.pull(pull).threads[0].replies.push(reply);
    }

    pub(super) fn valid_tokens(&self) -> impl Iterator<Item = &str> {
        let grants = self
            .app
            .iter()
            .flat_map(|app| &app.grants)
            .filter(|grant| grant.is_valid());
        grants.map(|grant| grant.token.as_str()).chain([self.token])
    }

    /// A new event. Each is a second after the last, since GitHub's times are no finer.
    pub fn event(&mut self, actor: &str) -> Event {
        self.clock += Duration::from_secs(1);
        Event {
            actor: actor.into(),
            time: self.clock,
        }
    }

    pub fn count(&self, call: Call) -> usize {
        self.calls.iter().filter(|made| **made == call).count()
    }

    pub fn api_requests(&self) -> usize {
        self.calls
            .iter()
            .filter(|call| !matches!(call, Call::ListRefs | Call::Fetch | Call::Push))
            .count()
    }

    pub fn writes(&self) -> Vec<Call> {
        self.calls
            .iter()
            .copied()
            .filter(|call| call.is_write())
            .collect()
    }

    /// The next free number, which issues and pull requests share.
    pub fn next_number(&self) -> u64 {
        self.issues
            .keys()
            .next_back()
            .max(self.pulls.keys().next_back())
            .map_or(1, |last| last + 1)
    }

    pub fn new_comment(&mut self, author: &str, body: &str) -> Comment {
        self.last_id += 1;
        Comment {
            id: self.last_id,
            author: author.into(),
            body: body.into(),
            written: self.event(author).time,
            edited: None,
            history: Vec::new(),
            reactions: Vec::new(),
            is_hidden: false,
        }
    }
}

impl Thread {
    pub fn new(path: &str, line: u64, first: Comment) -> Self {
        Self {
            path: path.into(),
            line,
            first,
            replies: Vec::new(),
            review: None,
            is_resolved: false,
        }
    }
}

impl Pull {
    /// The ref that holds its head. GitHub keeps a fork's commits in this repository too, but on no branch.
    pub fn head_ref(&self) -> String {
        let place = if self.is_from_fork { "pull" } else { "heads" };
        format!("refs/{place}/{}", self.head)
    }

    pub fn tip(&self, repository: &Repository) -> Option<String> {
        repository.resolve(&self.head_ref())
    }

    /// As the REST API and events describe it.
    pub fn describe(&self, number: u64) -> serde_json::Value {
        serde_json::json!({
            "number": number, "node_id": format!("PR_{number}"), "draft": self.is_draft,
            "title": self.title, "body": self.body,
            "head": {"ref": self.head, "repo": {"id": 1 + u64::from(self.is_from_fork)}},
            "base": {"ref": self.base, "repo": {"id": 1}},
        })
    }
}
