//! The supervisor reviews an attempt that passed the gates.

use std::collections::BTreeSet;

use anyhow::Result;
use tracing::info;

use super::Engine;
use crate::agent::{Diffs, Role};
use crate::contract::{Finding, Verdict};
use crate::ids::TreeId;
use crate::task::{Ledger, Review, acceptance};
use crate::text::{clip, one_line};
use crate::workspace::{Side, View};

/// The supervisor can read in the tree whatever these leave out.
const DIFF_BYTES: usize = 80_000;
const SINCE_REVIEW_BYTES: usize = 30_000;
const FILE_LIST_BYTES: usize = 10_000;

impl Engine<'_> {
    pub(super) async fn review(&mut self) -> Result<()> {
        let (number, tree) = (self.record.attempts.len(), self.attempt().tree.clone());
        let evidence = self.evidence_of(number);
        info!("Attempt {number}: the supervisor is reviewing");
        // Nothing that the executor or the checks left behind may speak to the supervisor.
        self.workspace
            .check_out_clean(&self.record.origin.base, &tree)
            .await?;
        let prompt = self
            .prompts
            .supervisor(&self.record, &self.diffs(&tree).await?)?;
        let mut supervisor = self.hire(Role::Supervisor)?;
        let verdict = supervisor
            .ask(&prompt, &evidence, |it| self.record.gaps_in(it))
            .await;
        self.attempt().usage += supervisor.meter().take_usage();
        evidence.write_json("usage.json", &self.attempt().usage)?;
        self.take_verdict(verdict?.map_err(|stop| stop.ending())?)
            .await
    }

    pub(super) async fn take_verdict(&mut self, mut verdict: Verdict) -> Result<()> {
        let (number, tree) = (self.record.attempts.len(), self.attempt().tree.clone());
        let (trial, evidence) = (
            self.attempt().trial.clone().unwrap_or_default(),
            self.evidence_of(number),
        );
        self.record.ledger(number).number(&mut verdict.findings);
        // Agents see absolute paths, and often answer with them.
        for path in verdict
            .findings
            .iter_mut()
            .filter_map(|finding| finding.path.as_mut())
        {
            let root = format!("{}/", self.workspace.root().display());
            *path = path
                .trim_start_matches(&root)
                .trim_start_matches("./")
                .to_owned();
        }
        let anchored = self.anchored(&tree, &verdict.findings).await?;
        evidence.write_json("verdict.json", &verdict)?;
        let mut review = Review {
            verdict,
            anchored,
            shortfalls: Vec::new(),
        };
        let earlier = self
            .record
            .attempts
            .iter()
            .filter_map(|attempt| attempt.review.as_ref());
        let open = Ledger::of(earlier.chain([&review])).open;
        review.shortfalls =
            acceptance::shortfalls(&self.record.contract, &trial, &review.verdict, &open);
        review
            .shortfalls
            .iter()
            .for_each(|shortfall| info!("  ✗ {}", one_line(shortfall, 200)));
        self.attempt().review = Some(review);
        Ok(())
    }

    pub(super) async fn diffs(&self, tree: &TreeId) -> Result<Diffs> {
        let (repository, base) = (&self.workspace.repository, &self.record.origin.base.tree);
        let changes = repository.changes(base, tree).await?;
        let files: String = changes
            .iter()
            .map(|it| format!("{:?} {}\n", it.kind, it.path))
            .collect();
        let since_review = match self
            .record
            .attempts
            .iter()
            .rfind(|attempt| attempt.review.is_some())
        {
            // After a force-push, what was reviewed may be gone.
            Some(reviewed) => Some(
                repository
                    .bounded_diff(&reviewed.tree, tree, SINCE_REVIEW_BYTES)
                    .await
                    .unwrap_or_else(|_| "Unknown.".into()),
            ),
            None => None,
        };
        let whole = repository.bounded_diff(base, tree, DIFF_BYTES).await?;
        Ok(Diffs {
            files: clip(&files, FILE_LIST_BYTES).into(),
            whole,
            since_review,
        })
    }

    /// The ids of the findings whose line GitHub will show in the pull request.
    async fn anchored(&self, tree: &TreeId, findings: &[Finding]) -> Result<Vec<String>> {
        let mut ids = BTreeSet::new();
        if !findings.is_empty() {
            let diff = self.workspace.repository.diff(
                &self.record.origin.base.tree,
                tree,
                View::Review,
                |line| {
                    if let Side::Added(number) | Side::Context(number) = line.side {
                        let is_here = |it: &&Finding| {
                            it.line == Some(number) && it.path.as_deref() == Some(line.path)
                        };
                        ids.extend(
                            findings
                                .iter()
                                .filter(is_here)
                                .map(|finding| finding.id().to_owned()),
                        );
                    }
                },
            );
            diff.await?;
        }
        Ok(ids.into_iter().collect())
    }
}
