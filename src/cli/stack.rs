//! Local tasks that come `after` others: the order in which they are worked, and the branch that each builds on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::queue::Entry;
use crate::contract::working_order;
use crate::forge::{Forge, Local};
use crate::ids::{CommitId, Revision};
use crate::input::InvalidInput;
use crate::task::{Prerequisite, Record, TaskText};
use crate::workspace::{Author, Repository};

/// The file of a task, as a path that is the same however it was given.
fn file_of(text: &TaskText) -> Option<PathBuf> {
    match text {
        TaskText::File { name, .. } => Path::new(name).canonicalize().ok(),
        TaskText::Issue { .. } => None,
    }
}

/// The files that a task names in `after`.
fn earlier_files(text: &TaskText) -> Result<Vec<PathBuf>> {
    let TaskText::File { name, .. } = text else {
        return Ok(Vec::new());
    };
    let folder = Path::new(name).parent().unwrap_or(Path::new(""));
    let mut files = Vec::new();
    for earlier in text.task()?.after {
        let path = folder.join(earlier);
        files.push(path.canonicalize().map_err(|error| {
            InvalidInput(format!(
                "{name} comes after {}, which cannot be read: {error}. Mend its `after`.",
                path.display()
            ))
        })?);
    }
    Ok(files)
}

/// The places of `texts` in waves. The tasks of one wave come only after those of earlier ones.
pub fn waves(texts: &[TaskText]) -> Result<Vec<Vec<usize>>> {
    let files: Vec<_> = texts.iter().map(file_of).collect();
    let mut prerequisites = Vec::new();
    for text in texts {
        let earlier = earlier_files(text)?.into_iter().map(Some);
        let places = earlier.filter_map(|earlier| files.iter().position(|file| *file == earlier));
        prerequisites.push(places.collect::<Vec<_>>());
    }
    let order =
        working_order(texts.len(), |index| prerequisites[index].clone()).map_err(|stuck| {
            let stuck = stuck.iter().flat_map(|&index| &files[index]);
            let names: Vec<_> = stuck.map(|file| file.display().to_string()).collect();
            InvalidInput(format!(
                "`after` has a cycle, so these could never start: {}.",
                names.join(", ")
            ))
        })?;

    let mut wave_of = vec![0; texts.len()];
    let mut waves: Vec<Vec<usize>> = Vec::new();
    for index in order {
        let wave = prerequisites[index]
            .iter()
            .map(|&at| wave_of[at] + 1)
            .max()
            .unwrap_or(0);
        wave_of[index] = wave;
        waves.resize(waves.len().max(wave + 1), Vec::new());
        waves[wave].push(index);
    }
    Ok(waves)
}

/// How the tasks stand that one comes after.
pub enum Earlier<'a> {
    Accepted(Vec<&'a Record>),
    /// The task in this file is not accepted, or was never run.
    Unfinished(PathBuf),
}

pub fn earlier_tasks<'a>(text: &TaskText, entries: &'a [Entry]) -> Result<Earlier<'a>> {
    let mut records = Vec::new();
    for file in earlier_files(text)? {
        let accepted = entries
            .iter()
            .filter(|entry| entry.state.ready_commit().is_some());
        let mut of_file =
            accepted.filter(|entry| entry.text().and_then(file_of).as_ref() == Some(&file));
        match of_file.find_map(|entry| entry.state.record.as_ref()) {
            Some(record) => records.push(record),
            None => return Ok(Earlier::Unfinished(file)),
        }
    }
    Ok(Earlier::Accepted(records))
}

/// Makes the task `name` build on the work of `earlier`, and has its agents told what that changed.
pub async fn build_on(
    forge: &mut Local,
    repository: &Repository,
    name: &str,
    earlier: &[&Record],
    author: &Author,
) -> Result<()> {
    let mut done = Vec::new();
    for record in earlier {
        let changes = repository
            .changes(&record.origin.base.tree, &record.head().tree)
            .await;
        done.push(Prerequisite {
            issue: None,
            title: record.contract.task.title.clone(),
            pull: record.shown.pull,
            summary: record.summary(),
            // Git may have pruned the work of a branch that was deleted.
            files: changes
                .into_iter()
                .flatten()
                .map(|change| change.path)
                .collect(),
        });
    }
    let stack = Stack { forge, repository };
    let branches = stack.unmerged_branches(earlier).await?;
    let base = match &branches[..] {
        [] => None,
        [(only, _)] => Some(only.clone()),
        several => Some(
            stack
                .merge(&format!("galley-base/{name}"), several, author)
                .await?,
        ),
    };
    forge.stack_on(base, done);
    Ok(())
}

struct Stack<'a> {
    forge: &'a Local,
    repository: &'a Repository,
}

impl Stack<'_> {
    /// The branches of `earlier` whose work neither the user's own branch nor another of them holds. One that was
    /// deleted is taken to be merged.
    async fn unmerged_branches(&self, earlier: &[&Record]) -> Result<Vec<(String, CommitId)>> {
        let (_, head) = self.forge.default_branch()?;
        let mut branches: Vec<(String, CommitId)> = Vec::new();
        for record in earlier {
            let branch = &record.origin.branch;
            if let Some(tip) = self.tip_of(branch).await?
                && !self.holds(&head, &tip).await?
                && branches.iter().all(|(_, other)| *other != tip)
            {
                branches.push((branch.clone(), tip));
            }
        }
        let mut outermost = Vec::new();
        for (branch, tip) in &branches {
            let mut is_held = false;
            for (_, other) in branches.iter().filter(|(_, other)| other != tip) {
                is_held |= self.holds(other, tip).await?;
            }
            if !is_held {
                outermost.push((branch.clone(), tip.clone()));
            }
        }
        // What the user has merged of the earlier work has to be there too.
        if let [(_, tip), ..] = &outermost[..]
            && branches.len() < earlier.len()
            && !self.holds(tip, &head).await?
        {
            outermost.push(self.forge.default_branch()?);
        }
        Ok(outermost)
    }

    /// Makes the branch `base` hold all of `branches`, and gives its name.
    async fn merge(
        &self,
        base: &str,
        branches: &[(String, CommitId)],
        author: &Author,
    ) -> Result<String> {
        let start = self
            .tip_of(base)
            .await?
            .unwrap_or_else(|| branches[0].1.clone());
        let mut merged = self.repository.revision(&start).await?;
        for (branch, tip) in branches {
            if self.holds(&merged.commit, tip).await? {
                continue;
            }
            let fork = self.forge.merge_base(&merged.commit, tip).await?;
            let fork =
                fork.with_context(|| format!("`{branch}` shares no history with `{base}`"))?;
            let fork = self.repository.revision(&fork).await?;
            let theirs = self.repository.revision(tip).await?;
            let merge = self
                .repository
                .merge(&fork.tree, &merged.tree, &theirs.tree)
                .await?;
            if !merge.conflicts.is_empty() {
                self.repository
                    .push(self.forge.remote(), &merged.commit, base)
                    .await?;
                bail!(
                    "The tasks that this one comes after conflict in {}. Merge `{branch}` into `{base}` yourself, switch \
                     back, and run this again",
                    merge.conflicts.join(", ")
                );
            }
            let parents = [merged.commit, tip.clone()];
            let message = format!("Merge {branch}\n");
            merged = Revision {
                commit: self
                    .repository
                    .commit(&merge.tree, &parents, author, &message)
                    .await?,
                tree: merge.tree,
            };
            // The user's repository has to have the commit before it can be asked about it.
            self.repository
                .push(self.forge.remote(), &merged.commit, base)
                .await?;
        }
        Ok(base.to_owned())
    }

    async fn tip_of(&self, branch: &str) -> Result<Option<CommitId>> {
        let name = format!("refs/heads/{branch}");
        self.repository.remote_tip(self.forge.remote(), &name).await
    }

    async fn holds(&self, descendant: &CommitId, ancestor: &CommitId) -> Result<bool> {
        Ok(self.forge.merge_base(descendant, ancestor).await?.as_ref() == Some(ancestor))
    }
}
