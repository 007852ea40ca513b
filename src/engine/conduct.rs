//! Watches the executor's turn for the `behaviors` gate.

use anyhow::Result;

use super::Engine;
use crate::agent::Witness;
use crate::ids::TreeId;
use crate::task::Attempt;
use crate::trace::Observed;

impl Engine<'_> {
    /// Watching takes a look at the checkout after every command, so it is done only for a rule.
    pub(super) async fn witness(&self) -> Result<Option<Witness>> {
        let has_rules = !self.record.contract.standards.quality.behaviors.is_empty();
        Ok(if has_rules {
            Some(Witness::new(self.workspace).await?)
        } else {
            None
        })
    }

    /// `before` is the tree that the turn started from.
    pub(super) async fn judge_conduct(
        &mut self,
        witness: Option<Witness>,
        before: &TreeId,
        attempt: &Attempt,
    ) -> Result<()> {
        let Some(claim) = &attempt.claim else {
            return Ok(());
        };
        let Some(witness) = witness else {
            self.record.conduct = Default::default();
            return Ok(());
        };
        let (repository, start) = (&self.workspace.repository, &self.record.origin.start().tree);
        let rules = &self.record.contract.standards.quality.behaviors;
        let seen = witness.finish(start, &attempt.tree, rules).await?;
        let seen = Observed {
            answer: serde_json::to_value(claim)?,
            usage: attempt.usage,
            ..seen
        };
        let meanwhile = match repository
            .changes(self.record.conduct.tree.as_ref().unwrap_or(start), before)
            .await
        {
            Ok(changes) => changes,
            // An earlier run need not have saved that tree.
            Err(_) => repository.changes(start, before).await?,
        };
        let meanwhile = meanwhile.into_iter().map(|change| change.path).collect();
        self.record.conduct.judge(
            rules,
            meanwhile,
            &self.evidence.secrets().scrub(&seen)?,
            attempt.tree.clone(),
        );
        Ok(())
    }
}
