//! An attempt becomes a commit.

use anyhow::{Result, ensure};

use super::Engine;
use super::shift::Shift;
use crate::forge::Forge;
use crate::ids::{CommitId, TreeId};
use crate::report;

impl Engine<'_> {
    /// The parent is the last commit, not the last attempt, so a tree that failed `scope` or `secrets` is no ancestor.
    pub(super) async fn commit<F: Forge>(
        &mut self,
        index: usize,
        shift: &mut Shift<'_, F>,
    ) -> Result<()> {
        let (repository, tree) = (
            &self.workspace.repository,
            &self.record.attempts[index].tree,
        );
        let (parents, message) = (
            self.record.next_parents(),
            report::commit_message(&self.record, index),
        );
        let message = self.evidence.secrets().redact(&message);
        let existing = match &parents[..] {
            [only] if repository.revision(only).await?.tree == *tree => Some(only.clone()),
            _ if self.record.signs => {
                // Saving uploads the tree, so the forge can make a commit of that very tree.
                shift.keeper.save(&self.record).await?;
                shift.signed_commit(tree, &parents, &message).await?
            }
            _ => None,
        };
        let commit = match existing {
            Some(commit) => commit,
            None => {
                repository
                    .commit(tree, &parents, &self.means.author, &message)
                    .await?
            }
        };
        self.record.attempts[index].commit = Some(commit);
        self.record.attempts[index].parents = parents;
        self.record.parents.clear();
        Ok(())
    }
}

impl<F: Forge> Shift<'_, F> {
    async fn signed_commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<Option<CommitId>> {
        let Some(commit) = self.forge.signed_commit(tree, parents, message).await? else {
            return Ok(None);
        };
        let signed = self
            .repository
            .obtain_child(self.forge.remote(), &commit, parents)
            .await?;
        ensure!(
            signed.tree == *tree,
            "The signed commit {commit} does not hold the tree that was checked"
        );
        Ok(Some(commit))
    }
}
