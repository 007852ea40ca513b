//! The gates, cheapest first.

use anyhow::{Context, Result};
use tracing::info;

use super::Engine;
use crate::gates::{self, Bench, Case};
use crate::review::proof::Demand;
use crate::state::Record;

impl Engine<'_> {
    pub(super) async fn screen(&mut self) -> Result<()> {
        let tree = self.attempt().tree.clone();
        let Record { contract, origin, skeleton, .. } = &self.record;
        let skeleton = skeleton.as_ref().map(|skeleton| &skeleton.tree);
        let screening = gates::screen(
            &self.workspace.repository,
            contract,
            origin,
            skeleton,
            &tree,
            self.evidence.secrets(),
        );
        self.attempt().screening = Some(screening.await?);
        self.note_gates()
    }

    pub(super) async fn trial(&mut self) -> Result<()> {
        let (number, tree) = (self.record.attempts.len(), self.attempt().tree.clone());
        info!("Attempt {number}: the gates are running");
        let (mut lab, evidence) = (self.take_lab().await?, self.evidence_of(number).folder("checks"));
        let claim = self.attempt().claim.clone().context("the attempt has no claim")?;
        let demands = Demand::of(&self.record.contract.task, &claim, self.record.skeleton_tests());
        let case = Case { tree: &tree, demands, changed_tests: &claim.changed_tests };
        let trial = Bench { lab: &mut lab, workspace: self.workspace, evidence: &evidence }.trial(case).await;
        self.lab = Some(lab);
        self.attempt().trial = Some(trial?);
        self.note_gates()
    }

    fn note_gates(&mut self) -> Result<()> {
        let evidence = self.evidence_of(self.record.attempts.len());
        let attempt = self.attempt();
        attempt.failures().for_each(|failure| info!("  ✗ {}: {}", failure.gate, failure.message));
        if attempt.passed_gates() {
            info!("  ✓ the gates passed");
        }
        evidence.write_json(
            "gates.json",
            &serde_json::json!({"screening": attempt.screening, "trial": attempt.trial}),
        )
    }
}
