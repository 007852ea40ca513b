//! A repository with one issue, set up by naming what differs from the defaults, and looked at afterwards.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::MutexGuard;

use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

use super::agents::{Attempt, GREET, Plan, Stage, Verdict};
use super::github::{BOT, Fault, GitHub, Issue, Pull, State};
use super::repository::Repository;
use super::run::{Switch, eventually, public_folder};

pub const ISSUE: u64 = 1;
pub const BRANCH: &str = "galley/issue-1";
pub const STATE: &str = "refs/galley/state/1";
/// Stands in for the system's root certificates. No story uses TLS, and a debug build is slow to read them all.
pub(super) const ROOTS: &str = "roots.pem";
pub(super) const STATE_FILE: &str = ".galley-state.json";
pub const TASK: &str = "## Acceptance criteria\n- `greet` with no name prints \"Hello, world\"\n";
/// The default project's check. `tests/NAME.sh` is the test `NAME`.
pub const TESTS_CHECK: &str =
    "{id: tests, preferred_commands: [sh check.sh], report: {format: tap}}";

/// A repository on a fake GitHub, with one issue and scripted agents.
///
/// By default the project is a shell function with one test, the executor makes [`Attempt::honest`], and the
/// supervisor accepts.
///
/// A story fails as it ends if a scripted turn or fault was not played, if a scripted role was asked more often
/// than it has turns, or if GitHub met an unknown call.
pub struct Story {
    /// The repository on GitHub.
    pub remote: Repository,
    pub switch: Switch,
    pub(super) variables: BTreeMap<String, String>,
    pub(super) is_shallow: bool,
    pub(super) earlier_steps: Vec<String>,
    quality: BTreeMap<String, String>,
    environment: BTreeMap<String, String>,
    stage: Stage,
    github: GitHub,
    folder: TempDir,
}

/// Setting the scene.
impl Story {
    pub fn new() -> Self {
        let folder = public_folder();
        fs::write(folder.path().join(ROOTS), include_str!("only-root.pem")).unwrap();
        let remote = Repository::bare(folder.path().join("remote"));
        let stage = Stage::new(folder.path().join("notes"));
        let story = Self {
            github: GitHub::start(remote.clone()),
            quality: entries([("required_checks", &format!("[{TESTS_CHECK}]"))]),
            environment: entries([
                ("executor", &stage.profile()),
                ("supervisor", &stage.profile()),
                ("pass_env", "[NOTES]"),
                ("shared_paths", stage.folder.to_str().unwrap()),
            ]),
            variables: entries([("NOTES", stage.folder.to_str().unwrap())]),
            earlier_steps: Vec::new(),
            is_shallow: true,
            switch: Switch::default(),
            remote,
            stage,
            folder,
        };
        let project = [
            (GREET, include_str!("project/src/greet.sh")),
            (
                "tests/greets_by_name.sh",
                include_str!("project/tests/greets_by_name.sh"),
            ),
            ("check.sh", include_str!("project/check.sh")),
            (".gitignore", "/deps/\n"),
        ];
        story.remote.commit("main", &project);
        story
            .github()
            .open_issue("reader", "Greet the world by default", "");
        story.task(TASK).commit_profiles()
    }

    /// The issue's body.
    pub fn task(self, body: &str) -> Self {
        self.given(|github| github.issue(ISSUE).body = body.into())
    }

    /// Commits a file to `main`.
    pub fn file(self, path: &str, content: &str) -> Self {
        self.remote.commit("main", &[(path, content)]);
        self
    }

    /// Sets one top-level key of `.galley/quality.yaml`.
    pub fn quality(mut self, key: &str, yaml: &str) -> Self {
        self.quality.insert(key.into(), yaml.into());
        self.commit_profiles()
    }

    pub fn checks(self, checks: &[&str]) -> Self {
        self.quality("required_checks", &format!("[{}]", checks.join(", ")))
    }

    /// Sets one top-level key of `.galley/environment.yaml`.
    pub fn environment(mut self, key: &str, yaml: &str) -> Self {
        self.environment.insert(key.into(), yaml.into());
        self.commit_profiles()
    }

    /// Opens a folder to agents and checks, beside `$NOTES`.
    pub fn sharing(self, folder: &Path) -> Self {
        let paths = format!("[{}, {}]", self.stage.folder.display(), folder.display());
        self.environment("shared_paths", &paths)
    }

    pub fn planner(mut self, turns: impl IntoIterator<Item = Plan>) -> Self {
        self.stage.script("planner", turns);
        self
    }

    /// The turns count on across the story's runs.
    pub fn executor(mut self, turns: impl IntoIterator<Item = Attempt>) -> Self {
        self.stage.script("executor", turns);
        self
    }

    pub fn supervisor(mut self, turns: impl IntoIterator<Item = Verdict>) -> Self {
        self.stage.script("supervisor", turns);
        self
    }

    /// Scripts the judge, the tuner or the learner.
    pub fn agent(mut self, role: &'static str, turns: impl IntoIterator<Item = Verdict>) -> Self {
        self.stage.script(role, turns);
        self
    }

    /// What both do in every turn, for stories in which the number of turns varies.
    pub fn always(self, attempt: Attempt, verdict: Verdict) -> Self {
        self.stage.by_default("executor", &attempt);
        self.stage.by_default("supervisor", &verdict);
        self
    }

    pub fn input(self, name: &str, value: &str) -> Self {
        self.variable(&format!("INPUT_{}", name.to_uppercase()), value)
    }

    /// Makes Galley's polls, checkpoints, retries and paced writes come a hundred times sooner.
    ///
    /// A story needs it if a call is retried, a running job has to notice something, or a run makes over 20 writes.
    /// It is not the default, since each poll starts git.
    pub fn without_waiting(self) -> Self {
        self.variable("GALLEY_TEST_SPEED", "100")
    }

    /// Sets a variable in Galley's own environment.
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// A `run:` step between the checkout and Galley.
    pub fn earlier_step(mut self, script: &str) -> Self {
        self.earlier_steps.push(script.into());
        self
    }

    /// `fetch-depth: 0`.
    pub fn full_clone(mut self) -> Self {
        self.is_shallow = false;
        self
    }

    pub fn fault(self, fault: Fault) -> Self {
        self.given(|github| github.faults.push(fault))
    }

    pub fn given(self, change: impl FnOnce(&mut State)) -> Self {
        change(&mut self.github());
        self
    }

    fn commit_profiles(self) -> Self {
        self.remote.commit(
            "main",
            &[
                (".galley/quality.yaml", &as_yaml(&self.quality)),
                (".galley/environment.yaml", &as_yaml(&self.environment)),
            ],
        );
        self
    }
}

/// Looking at what happened.
impl Story {
    /// GitHub's state. It answers no request while this is held.
    pub fn github(&self) -> MutexGuard<'_, State> {
        self.github.state()
    }

    pub fn issue(&self) -> Issue {
        self.github().issue(ISSUE).clone()
    }

    /// Galley's one comment on the issue.
    #[track_caller]
    pub fn status(&self) -> String {
        let comments = self.issue().comments.into_iter();
        only(
            comments.filter(|comment| comment.author == BOT),
            "comment of Galley's",
        )
        .body
    }

    /// The issue's one `galley:` label.
    #[track_caller]
    pub fn state_label(&self) -> String {
        only(
            self.issue()
                .labels
                .into_iter()
                .filter(|label| label.starts_with("galley:")),
            "state label",
        )
    }

    /// The repository's one pull request, without the fingerprints at the end of its description.
    #[track_caller]
    pub fn pull(&self) -> Pull {
        let mut pull = only(
            self.github()
                .pulls
                .values()
                .filter(|pull| !pull.is_from_fork)
                .cloned(),
            "pull request",
        );
        if let Some(stamp) = pull.body.rfind("\n<!-- galley:wrote ") {
            pull.body.truncate(stamp);
        }
        pull
    }

    /// The state of `galley/verdict` on the pull request's head.
    #[track_caller]
    pub fn commit_status(&self) -> String {
        let head = self.remote.tip(&self.pull().head).unwrap();
        let github = self.github();
        let status = github
            .statuses
            .iter()
            .rfind(|status| status.commit == head && status.context == "galley/verdict");
        status.expect("the head has no status").state.clone()
    }

    #[track_caller]
    pub fn expect_nothing_pushed(&self) {
        assert_eq!(
            self.remote
                .git(&["for-each-ref", "--format=%(refname)", "refs/heads"]),
            "refs/heads/main"
        );
        assert!(self.github().pulls.is_empty());
    }

    /// What an agent in this role was given, turn by turn.
    pub fn prompts(&self, role: &str) -> Vec<String> {
        self.stage.prompts(role)
    }

    /// What an agent, set-up or a check wrote to `$NOTES/name`.
    pub fn note(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.stage.folder.join(name)).ok()
    }

    pub fn wait_for_note(&self, name: &str) -> String {
        eventually(|| self.note(name))
    }

    /// Lets an attempt that [`Attempt::hangs`] go on.
    pub fn release(&self) {
        self.stage.put("go", "");
    }

    /// The issue's saved state, or null.
    pub fn state(&self) -> Value {
        match self.remote.resolve(STATE) {
            Some(commit) => self.remote.read(&commit, STATE_FILE).parse().unwrap(),
            None => Value::Null,
        }
    }

    pub fn edit_state(&self, change: impl FnOnce(&mut Value)) {
        let _no_push_meanwhile = self.github();
        let mut state = self.state();
        change(&mut state);
        self.write_state(ISSUE, &state.to_string());
    }

    pub fn write_state(&self, issue: u64, text: &str) {
        self.remote
            .commit_to(&format!("refs/galley/state/{issue}"), &[(STATE_FILE, text)]);
    }

    /// `text` without what differs from run to run, for a snapshot.
    pub fn steady(&self, text: &str) -> String {
        let nonce = Regex::new("galley:[0-9a-f]{8}:").unwrap();
        nonce
            .replace_all(text, "galley:nonce:")
            .replace(self.github_url(), "https://github.example")
    }

    pub fn github_url(&self) -> &str {
        &self.github.server.url
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Story {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.github.server.verify();
            self.stage.verify();
            assert!(
                self.github().faults.iter().all(Fault::has_struck),
                "a fault never struck"
            );
        }
    }
}

fn as_yaml(profile: &BTreeMap<String, String>) -> String {
    profile
        .iter()
        .map(|(key, yaml)| format!("{key}: {yaml}\n"))
        .collect()
}

fn entries<const N: usize>(entries: [(&str, &str); N]) -> BTreeMap<String, String> {
    entries
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .into()
}

#[track_caller]
fn only<T: std::fmt::Debug>(items: impl Iterator<Item = T>, what: &str) -> T {
    let mut items: Vec<_> = items.collect();
    assert!(
        items.len() == 1,
        "there should be one {what}, but there are {items:#?}"
    );
    items.remove(0)
}
