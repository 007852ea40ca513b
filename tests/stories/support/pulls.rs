//! Other people's pull requests, and the workflow runs that they cause.

use serde_json::{Value, json};

use super::agents::GREET;
use super::events::PULL;
use super::github::{BOT, Pull};
use super::run::Run;
use super::story::{STATE_FILE, Story};

/// The branch of somebody else's pull request.
pub const TOPIC: &str = "topic";
pub const PULL_STATE: &str = "refs/galley/state/pull/2";
/// A test that fails on the base, and passes with [`FALLBACK`].
pub const WORLD_TEST: (&str, &str) = (
    "tests/greets_the_world.sh",
    ". src/greet.sh\n[ \"$(greet)\" = \"Hello, world\" ]\n",
);
/// The change that the default task asks for. It is on line 3.
pub const FALLBACK: (&str, &str) = (
    GREET,
    "# shellcheck shell=sh\ngreet() {\n  echo \"Hello, ${1:-world}\"\n}\n",
);

impl Story {
    /// `author` opens a pull request from a branch of this repository. No workflow runs.
    pub fn proposed_by(self, author: &str, files: &[(&str, &str)]) -> Self {
        self.open_pull(author, false, files)
    }

    /// The reader opens a pull request from their fork.
    pub fn proposed_from_a_fork(self, files: &[(&str, &str)]) -> Self {
        self.open_pull("reader", true, files)
    }

    fn open_pull(self, author: &str, is_from_fork: bool, files: &[(&str, &str)]) -> Self {
        let pull = Pull {
            title: "Greet the world".into(),
            body: "A name is not always known.".into(),
            head: TOPIC.into(),
            base: "main".into(),
            author: Some(author.into()),
            is_from_fork,
            ..Pull::default()
        };
        self.github().pulls.insert(PULL, pull);
        self.author_pushes(files);
        self
    }

    /// A further commit by the pull request's author. No workflow runs.
    pub fn author_pushes(&self, files: &[(&str, &str)]) {
        let mut github = self.github();
        let time = github.event("author").time;
        let pull = github.pull(PULL);
        pull.pushed_at = Some(time);
        self.remote.commit_to(&pull.head_ref(), files);
    }

    pub fn their_pull(&self) -> Pull {
        self.github().pull(PULL).clone()
    }

    pub fn their_head(&self) -> String {
        self.their_pull().tip(&self.remote).unwrap()
    }

    /// The maintainer comments on the pull request, and the workflow runs to its end.
    pub fn asks(&self, command: &str) -> Run {
        self.says_on(PULL, "maintainer", command)
    }

    /// The `pull_request` event with this `action`, without running the workflow yet.
    pub fn pull_event(&self, action: &str) -> Value {
        let pull = self.their_pull();
        let mut described = pull.describe(PULL);
        described["user"] = json!({"login": pull.author.as_deref().unwrap_or(BOT)});
        described["head"]["sha"] = json!(self.their_head());
        json!({"action": action, "pull_request": described})
    }

    pub fn pull_is(&self, action: &str) -> Run {
        self.deliver("pull_request", &self.pull_event(action))
    }

    /// The state of `galley/verdict` on `commit`, if it has one.
    pub fn verdict_on(&self, commit: &str) -> Option<String> {
        let github = self.github();
        let mut statuses = github.statuses.iter();
        let status = statuses.rfind(|status| status.commit == commit)?;
        Some(status.state.clone())
    }

    /// The state of `galley/verdict` on the pull request's head.
    #[track_caller]
    pub fn verdict(&self) -> String {
        self.verdict_on(&self.their_head()).unwrap()
    }

    /// The body of the newest review.
    #[track_caller]
    pub fn last_review(&self) -> String {
        self.their_pull().reviews.pop().unwrap().body
    }

    /// The saved state of the work on the pull request, or null.
    pub fn pull_state(&self) -> Value {
        match self.remote.resolve(PULL_STATE) {
            Some(commit) => self.remote.read(&commit, STATE_FILE).parse().unwrap(),
            None => Value::Null,
        }
    }
}
