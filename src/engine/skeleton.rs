//! An agent writes the acceptance tests' skeleton before the executor starts.

use anyhow::Result;
use tracing::info;

use super::Engine;
use crate::agent::Role;
use crate::gates::{self, Bench, Lab};
use crate::task::Outline;
use crate::task::{Outcome, Record, Skeleton};

const TRIES: usize = 3;

impl Engine<'_> {
    pub(super) async fn skeleton(&mut self) -> Result<()> {
        if self
            .record
            .contract
            .standards
            .quality
            .checks
            .iter()
            .all(|check| check.report.is_none())
        {
            let fix =
                "Give a check a `report` in `.galley/quality.yaml`, or turn the skeleton off.";
            return Err(Outcome::Invalid
                .because(format!(
                    "A skeleton needs results for each test, and no check gives any. {fix}"
                ))
                .into());
        }
        let mut lab = self.take_lab().await?;
        let written = self.write_skeleton(&mut lab).await;
        self.lab = Some(lab);
        written
    }

    async fn write_skeleton(&mut self, lab: &mut Lab) -> Result<()> {
        let (mut agent, evidence) = (self.hire(Role::Skeleton)?, self.evidence.folder("skeleton"));
        let start = self.record.origin.start().tree.clone();
        let (mut tree, mut faults) = (start.clone(), Vec::new());
        for _ in 0..TRIES {
            info!("The skeleton of the acceptance tests is being written");
            self.workspace
                .check_out(&self.record.origin.base, &tree)
                .await?;
            agent.meter().allow(self.record.allowance());
            let outline = agent
                .ask::<Outline>(
                    &self.prompts.skeleton(&self.record, &faults)?,
                    &evidence,
                    |_| None,
                )
                .await;
            self.record.planning += agent.meter().take_usage();
            let mut outline = outline?.map_err(|stop| stop.ending())?;
            tree = self.workspace.capture().await?;

            let Record {
                contract, origin, ..
            } = &self.record;
            faults.clear();
            if tree != start {
                let screening = gates::screen(
                    &self.workspace.repository,
                    contract,
                    origin,
                    None,
                    &tree,
                    evidence.secrets(),
                )
                .await?;
                faults.extend(
                    screening
                        .failures
                        .into_iter()
                        .map(|failure| failure.message),
                );
            }
            if faults.is_empty() {
                let mut bench = Bench {
                    lab,
                    workspace: self.workspace,
                    evidence: &evidence,
                };
                faults = bench
                    .skeleton_faults(&mut outline, &contract.task, &start, &tree)
                    .await?;
            }
            if faults.is_empty() {
                self.record.skeleton = Some(Skeleton { tree, outline });
                return Ok(());
            }
            info!("  ✗ {}", faults[0]);
        }
        Err(Outcome::NeedsHuman
            .because("No usable skeleton of the acceptance tests was written.")
            .with(faults)
            .into())
    }
}
