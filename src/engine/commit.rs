//! An attempt becomes a commit.

use anyhow::Result;

use super::Engine;
use super::shift::Shift;
use crate::forge::Forge;
use crate::report;

impl Engine<'_> {
    /// The parent is the last commit, not the last attempt, so a tree that failed `scope` or `secrets` is no ancestor.
    pub(super) async fn commit<F: Forge>(&mut self, index: usize, shift: &mut Shift<'_, F>) -> Result<()> {
        let (repository, tree) = (&self.workspace.repository, &self.record.attempts[index].tree);
        let parents = self.record.next_parents();
        let message = report::commit_message(&self.record, index);
        let message = self.evidence.secrets().redact(&message);
        let mut commit = match &parents[..] {
            [only] if repository.revision(only).await?.tree == *tree => Some(only.clone()),
            _ => None,
        };
        if commit.is_none() && self.record.signs {
            // Saving uploads the tree, so the forge can make a commit of that very tree.
            shift.keeper.save(&self.record).await?;
            if let Some(signed) = shift.forge.signed_commit(tree, &parents, &message).await? {
                commit = Some(repository.obtain(shift.forge.remote(), &signed).await?.commit);
            }
        }
        let commit = match commit {
            Some(commit) => commit,
            None => repository.commit(tree, &parents, &self.means.author, &message).await?,
        };
        self.record.attempts[index].commit = Some(commit);
        self.record.attempts[index].parents = parents;
        self.record.parents.clear();
        Ok(())
    }
}
