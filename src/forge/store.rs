//! A task's [`TaskState`] in the ref `refs/galley/state/<name>`. It changes only by compare-and-swap.
//!
//! The ref's commit holds one file, the state. Unpublished work hangs from it as its parents:
//!
//! ```text
//! state ─▶ unpublished work ─▶ ... ─▶ the branch's last commit, or the base
//! ```

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::ids::{CommitId, IssueNumber, PullNumber, Revision};
use crate::task::{FORMAT_VERSION, Record, States, TaskState};
use crate::workspace::{Remote, Repository};

const PREFIX: &str = "refs/galley/state/";
const FILE: &str = ".galley-state.json";
/// Enough commits for the state's own, one for each loose tree, and the branch's head.
const DEPTH: usize = 6;

/// The states of a repository on GitHub.
#[derive(Default)]
pub struct Stored {
    pub issues: States,
    /// The other issues that have a state, with why it cannot be read.
    pub unreadable: BTreeMap<IssueNumber, anyhow::Error>,
    /// Those of other people's pull requests.
    pub pulls: BTreeMap<PullNumber, Result<TaskState>>,
}

/// The place of one task's state.
pub struct Store {
    repository: Repository,
    remote: Remote,
    ref_name: String,
    /// Where the ref was last seen.
    tip: Option<CommitId>,
}

impl Store {
    pub fn new(repository: &Repository, remote: &Remote, task: &str) -> Self {
        Self {
            repository: repository.clone(),
            remote: remote.clone(),
            ref_name: state_ref(task),
            tip: None,
        }
    }

    /// Every task's state by name, or why it cannot be read. This makes no API request.
    pub async fn list(
        repository: &Repository,
        remote: &Remote,
    ) -> Result<Vec<(String, Result<TaskState>)>> {
        let refs = repository.remote_refs(remote, &state_ref("*")).await?;
        let commits: Vec<_> = refs.iter().map(|(_, commit)| commit).collect();
        repository.fetch_absent(remote, &commits).await?;
        let mut states = Vec::new();
        repository
            .read_in_each(&commits, FILE, |json| states.push(parse(json)))
            .await?;
        let names = refs.iter().map(|(name, _)| name[PREFIX.len()..].to_owned());
        Ok(names.zip(states).collect())
    }

    /// The same, sorted by what each is about.
    pub async fn list_by_number(repository: &Repository, remote: &Remote) -> Result<Stored> {
        let mut stored = Stored::default();
        for (name, state) in Self::list(repository, remote).await? {
            if let Ok(number) = name.parse().map(IssueNumber) {
                match state {
                    Ok(state) => stored.issues.extend([(number, state)]),
                    Err(error) => stored.unreadable.extend([(number, error)]),
                }
            } else if let Some(Ok(number)) = name.strip_prefix("pull/").map(str::parse) {
                stored.pulls.insert(PullNumber(number), state);
            }
        }
        Ok(stored)
    }

    /// Deletes the states of tasks that are over, in one push.
    pub async fn delete_all(
        repository: &Repository,
        remote: &Remote,
        tasks: &[String],
    ) -> Result<()> {
        let names: Vec<_> = tasks.iter().map(|task| state_ref(task)).collect();
        repository.delete_refs(remote, &names).await
    }

    /// The state, if the ref has moved since it was last seen. A ref that is gone reads as a blank state.
    pub async fn reload(&mut self) -> Result<Option<TaskState>> {
        let tip = self
            .repository
            .remote_tip(&self.remote, &self.ref_name)
            .await?;
        if tip == self.tip {
            return Ok(None);
        }
        let mut state = Ok(TaskState::default());
        if let Some(tip) = &tip {
            self.repository.fetch(&self.remote, &[tip], DEPTH).await?;
            self.repository
                .read_in_each(&[tip], FILE, |json| state = parse(json))
                .await?;
        }
        let state = state.with_context(|| {
            format!(
                "`{}` cannot be read, and deleting it would start the task anew",
                self.ref_name
            )
        })?;
        self.tip = tip;
        Ok(Some(state))
    }

    /// Saves `state`. False if somebody else wrote first.
    pub async fn write(&mut self, state: &TaskState) -> Result<bool> {
        // GitHub refuses a ref whose own tree has a workflow that no branch has. With the work's files in that tree,
        // every save would fail once the base had changed a workflow.
        let text = serde_json::to_string(state)?;
        let tree = self.repository.tree_of_one_file(FILE, &text).await?;
        let parents = Vec::from_iter(state.anchor.as_ref().map(|anchor| anchor.commit.clone()));
        let commit = self
            .repository
            .scratch_commit(&tree, &parents, "Galley's state")
            .await?;
        self.swap(Some(commit)).await
    }

    /// Deletes the state. False if somebody else wrote first.
    pub async fn delete(&mut self) -> Result<bool> {
        self.swap(None).await
    }

    async fn swap(&mut self, new: Option<CommitId>) -> Result<bool> {
        let old = self.tip.as_ref();
        let is_swapped = self
            .repository
            .swap(&self.remote, &self.ref_name, old, new.as_ref())
            .await?;
        if is_swapped {
            self.tip = new;
        }
        Ok(is_swapped)
    }

    /// Makes commits that hold the record's unpublished work, on top of its last real one, and returns the last.
    /// `None` if the record has no work yet.
    pub async fn commit_unpublished_work(&self, record: &Record) -> Result<Option<Revision>> {
        let trees = record.loose_trees();
        // What is only reviewed is not Galley's to keep, and may be a fork's or hold a secret.
        if record.only_reviews() || (record.attempts.is_empty() && trees.is_empty()) {
            return Ok(None);
        }
        let mut last = record.head();
        // A merge's other parents go with the first commit, which keeps them from being lost.
        let mut other_parents = record.parents.clone();
        other_parents.retain(|parent| *parent != last.commit);
        for tree in trees {
            if *tree == last.tree {
                continue;
            }
            let mut parents = vec![last.commit];
            parents.append(&mut other_parents);
            let commit = self
                .repository
                .scratch_commit(tree, &parents, "Unpublished work")
                .await?;
            last = Revision {
                commit,
                tree: tree.clone(),
            };
        }
        Ok(Some(last))
    }
}

/// The full name of the ref that holds the state of `task`.
pub fn state_ref(task: &str) -> String {
    format!("{PREFIX}{task}")
}

fn parse(json: Option<&[u8]>) -> Result<TaskState> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let json = json.context("It holds no state")?;
    let version = serde_json::from_slice::<Versioned>(json)?.version;
    ensure!(
        version <= FORMAT_VERSION,
        "A newer Galley wrote it, in format {version}. Upgrade Galley"
    );
    Ok(serde_json::from_slice(json)?)
}
