//! The gates, cheapest first.

use std::collections::HashSet;

use anyhow::{Context, Result};
use tracing::info;

use super::Engine;
use crate::gates::{self, Bench, Case};
use crate::ids::TreeId;
use crate::review::proof::Demand;
use crate::review::{Failure, Gate, GateReport, Screening};
use crate::task::{Attempt, Record};

impl Engine<'_> {
    pub(super) async fn screen(&mut self) -> Result<()> {
        let mut attempt = self.attempt().clone();
        self.screen_attempt(&mut attempt).await?;
        *self.attempt() = attempt;
        self.note_gates()
    }

    pub(super) async fn screen_attempt(&self, attempt: &mut Attempt) -> Result<()> {
        let mut screening = self.screening(&attempt.tree).await?;
        let at_fault = std::mem::take(&mut screening.at_fault);
        let conflicts = self
            .workspace
            .repository
            .read(&attempt.tree, self.record.conflicts(), 1 << 20)
            .await?;
        let unresolved = conflicts
            .iter()
            .filter(|(_, text)| text.lines().any(|line| line.starts_with("<<<<<<< ours")));
        let fail = |(path, _)| {
            Failure::new(
                Gate::Scope,
                format!("`{path}` has conflict markers. Resolve the conflict."),
            )
        };
        screening.failures.extend(unresolved.map(fail));
        if !screening.failures.is_empty() {
            attempt.salvage = Some(self.salvage(attempt.tree.clone(), at_fault).await?);
        }
        attempt.screening = Some(screening);
        Ok(())
    }

    async fn screening(&self, tree: &TreeId) -> Result<Screening> {
        let Record {
            contract,
            origin,
            skeleton,
            ..
        } = &self.record;
        let skeleton = skeleton.as_ref().map(|skeleton| &skeleton.tree);
        gates::screen(
            &self.workspace.repository,
            contract,
            origin,
            skeleton,
            tree,
            self.evidence.secrets(),
        )
        .await
    }

    /// `tree` with the files at fault put back, so that the rest of the work can be saved.
    async fn salvage(&self, mut tree: TreeId, mut at_fault: Vec<String>) -> Result<TreeId> {
        let (repository, start) = (&self.workspace.repository, &self.record.origin.start().tree);
        // Once for `scope` and once for `secrets`, which is only measured after it.
        for _ in 0..2 {
            let paths: HashSet<_> = at_fault.into_iter().collect();
            let changes = repository
                .changes(start, &tree)
                .await?
                .into_iter()
                .filter(|it| paths.contains(&it.path));
            tree = repository
                .splice(
                    &tree,
                    &changes.map(|it| (it.path, it.before)).collect::<Vec<_>>(),
                )
                .await?;
            let screening = self.screening(&tree).await?;
            if screening.failures.is_empty() {
                return Ok(tree);
            }
            at_fault = screening.at_fault;
        }
        // Failing that, the last work that was safe.
        let earlier = self
            .record
            .attempts
            .iter()
            .skip(self.record.merged_at)
            .rev();
        let mut safe = earlier.filter_map(|it| {
            it.salvage
                .as_ref()
                .or(it.may_be_pushed().then_some(&it.tree))
        });
        let skeleton = self.record.skeleton.as_ref().map(|skeleton| &skeleton.tree);
        Ok(safe.next().or(skeleton).unwrap_or(start).clone())
    }

    pub(super) async fn trial(&mut self) -> Result<()> {
        let failures = self.record.conduct.failures.clone();
        if !failures.is_empty() {
            self.attempt().trial = Some(GateReport {
                failures,
                ..GateReport::default()
            });
            return self.note_gates();
        }
        let (number, tree) = (self.record.attempts.len(), self.attempt().tree.clone());
        info!("Attempt {number}: the gates are running");
        let (mut lab, evidence) = (
            self.take_lab().await?,
            self.evidence_of(number).folder("checks"),
        );
        let claim = self
            .attempt()
            .claim
            .clone()
            .context("the attempt has no claim")?;
        let demands = Demand::of(
            &self.record.contract.task,
            &claim,
            self.record.skeleton_tests(),
        );
        let case = Case {
            tree: &tree,
            demands,
            changed_tests: &claim.changed_tests,
        };
        let trial = Bench {
            lab: &mut lab,
            workspace: self.workspace,
            evidence: &evidence,
        }
        .trial(case)
        .await;
        self.lab = Some(lab);
        self.attempt().trial = Some(trial?);
        self.note_gates()
    }

    fn note_gates(&mut self) -> Result<()> {
        let evidence = self.evidence_of(self.record.attempts.len());
        let attempt = self.attempt();
        attempt
            .failures()
            .for_each(|failure| info!("  ✗ {}: {}", failure.gate, failure.message));
        if attempt.passed_gates() {
            info!("  ✓ the gates passed");
        }
        evidence.write_json(
            "gates.json",
            &serde_json::json!({"screening": attempt.screening, "trial": attempt.trial}),
        )
    }
}
