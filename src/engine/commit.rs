//! An attempt becomes a commit.

use anyhow::Result;

use super::Engine;
use crate::report;

impl Engine<'_> {
    /// The parent is the last commit, not the last attempt, so a tree that failed `scope` or `secrets` is no ancestor.
    pub(super) async fn commit(&mut self, index: usize) -> Result<()> {
        let (head, tree) = (self.record.head(), &self.record.attempts[index].tree);
        let commit = if *tree == head.tree {
            head.commit
        } else {
            let message = report::commit_message(&self.record, index);
            let message = self.evidence.secrets().redact(&message);
            self.workspace.repository.commit(tree, &head.commit, &self.author, &message).await?
        };
        self.record.attempts[index].commit = Some(commit);
        Ok(())
    }
}
