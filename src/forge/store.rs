//! A task's [`TaskState`] in the ref `refs/galley/state/<name>`. It changes only by compare-and-swap.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::ids::{CommitId, Revision};
use crate::task::{FORMAT_VERSION, Record, TaskState};
use crate::workspace::{Author, Remote, Repository};

const PREFIX: &str = "refs/galley/state/";
const FILE: &str = ".galley-state.json";
/// The state's commit, the loose trees' commits, and the branch's head.
const DEPTH: usize = 6;

pub struct Store {
    repository: Repository,
    remote: Remote,
    name: String,
    /// Where the ref was last seen.
    tip: Option<CommitId>,
}

impl Store {
    pub fn new(repository: &Repository, remote: &Remote, task: &str) -> Self {
        Self {
            repository: repository.clone(),
            remote: remote.clone(),
            name: format!("{PREFIX}{task}"),
            tip: None,
        }
    }

    /// Every task's state by name, or why it cannot be read. This makes no API request.
    pub async fn list(
        repository: &Repository,
        remote: &Remote,
    ) -> Result<Vec<(String, Result<TaskState>)>> {
        let refs = repository
            .remote_refs(remote, &format!("{PREFIX}*"))
            .await?;
        let (commits, mut slots): (Vec<_>, _) =
            (refs.iter().map(|(_, commit)| commit).collect(), Vec::new());
        repository.fetch(remote, &commits, 1).await?;
        repository
            .line_in_each(&commits, FILE, |line| slots.push(parse(line)))
            .await?;
        Ok(refs
            .iter()
            .map(|(name, _)| name[PREFIX.len()..].to_owned())
            .zip(slots)
            .collect())
    }

    /// Deletes the states of tasks that are over, in one push.
    pub async fn delete_all(
        repository: &Repository,
        remote: &Remote,
        tasks: &[String],
    ) -> Result<()> {
        repository
            .delete_refs(
                remote,
                &tasks
                    .iter()
                    .map(|task| format!("{PREFIX}{task}"))
                    .collect::<Vec<_>>(),
            )
            .await
    }

    /// The state, if the ref has moved since it was last seen. A ref that is gone reads as a blank one.
    pub async fn reload(&mut self) -> Result<Option<TaskState>> {
        let tip = self.repository.remote_tip(&self.remote, &self.name).await?;
        if tip == self.tip {
            return Ok(None);
        }
        let mut slot = Ok(TaskState::default());
        if let Some(tip) = &tip {
            self.repository.fetch(&self.remote, &[tip], DEPTH).await?;
            self.repository
                .line_in_each(&[tip], FILE, |line| slot = parse(line))
                .await?;
        }
        let slot = slot.with_context(|| {
            format!(
                "`{}` cannot be read, and deleting it would start the task anew",
                self.name
            )
        })?;
        self.tip = tip;
        Ok(Some(slot))
    }

    /// False if somebody else wrote first.
    pub async fn write(&mut self, slot: &TaskState) -> Result<bool> {
        // The tree is the work's own plus one file, since a commit that dropped the workflows would be refused.
        let anchor = slot.anchor.as_ref();
        let tree = self
            .repository
            .with_file(
                anchor.map(|it| &it.tree),
                FILE,
                &serde_json::to_string(slot)?,
            )
            .await?;
        let parents: Vec<_> = anchor.map(|it| it.commit.clone()).into_iter().collect();
        let commit = self
            .repository
            .commit(&tree, &parents, &Author::galley(), "Galley's state")
            .await?;
        self.swap(Some(commit)).await
    }

    pub async fn delete(&mut self) -> Result<bool> {
        self.swap(None).await
    }

    async fn swap(&mut self, new: Option<CommitId>) -> Result<bool> {
        let swapped = self
            .repository
            .swap(&self.remote, &self.name, self.tip.as_ref(), new.as_ref())
            .await?;
        if swapped {
            self.tip = new;
        }
        Ok(swapped)
    }

    /// Commits that hold the record's unpublished work, on top of its last real one.
    pub async fn anchor(&self, record: &Record) -> Result<Revision> {
        let mut anchor = record.head();
        // A merge's other parents may hold workflows that the head lacks, which could not be pushed as new.
        let mut parents: Vec<_> = record
            .parents
            .iter()
            .filter(|it| **it != anchor.commit)
            .cloned()
            .collect();
        for tree in record.loose_trees() {
            if *tree != anchor.tree {
                parents.insert(0, anchor.commit);
                let commit = self
                    .repository
                    .commit(tree, &parents, &Author::galley(), "Unpublished work")
                    .await?;
                (anchor, parents) = (
                    Revision {
                        commit,
                        tree: tree.clone(),
                    },
                    Vec::new(),
                );
            }
        }
        Ok(anchor)
    }
}

fn parse(line: Option<&[u8]>) -> Result<TaskState> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let line = line.context("It holds no state")?;
    let version = serde_json::from_slice::<Versioned>(line)?.version;
    ensure!(
        version <= FORMAT_VERSION,
        "A newer Galley wrote it, in format {version}. Upgrade Galley"
    );
    Ok(serde_json::from_slice(line)?)
}
