//! The loop itself. Each step has a file of its own beside this one.

use std::time::Duration;

use anyhow::Result;
use tokio::sync::mpsc;
use tracing::{info, warn};

use super::keeper::is_lost;
use super::shift::Shift;
use super::{Interrupt, RunContext, ending_of, probe, sandbox_for};
use crate::agent::{Agent, AgentContext, Image, Prompts, Role};
use crate::contract::Contract;
use crate::evidence::Evidence;
use crate::forge::Forge;
use crate::gates::Lab;
use crate::task::{Attempt, Outcome, Record, Step, next};
use crate::workspace::Workspace;

pub struct Engine<'a> {
    pub(super) record: Record,
    pub(super) workspace: &'a mut Workspace,
    pub(super) means: &'a RunContext,
    pub(super) agency: AgentContext,
    pub(super) prompts: Prompts,
    pub(super) evidence: Evidence,
    pub(super) images: Vec<Image>,
    /// There once set-up has run.
    pub(super) lab: Option<Lab>,
    /// Kept, so that later attempts resume its session.
    pub(super) executor: Option<Agent>,
    /// Takes the record as it would be if a long step ended now.
    pub(super) checkpoints: mpsc::Sender<Record>,
}

impl<'a> Engine<'a> {
    pub(super) fn new(
        record: Record,
        workspace: &'a mut Workspace,
        means: &'a RunContext,
        agency: AgentContext,
        prompts: Prompts,
        checkpoints: mpsc::Sender<Record>,
    ) -> Self {
        let evidence = means.evidence.clone();
        Self {
            record,
            workspace,
            means,
            agency,
            prompts,
            evidence,
            images: Vec::new(),
            lab: None,
            executor: None,
            checkpoints,
        }
    }

    /// Takes `record` to an ending, or to an order that the loop cannot obey by itself.
    pub(super) async fn run<'b: 'a, F: Forge>(
        mut record: Record,
        workspace: &'a mut Workspace,
        shift: &mut Shift<'b, F>,
    ) -> Result<Record> {
        let (means, interrupt) = (shift.means, shift.means.interrupt.child());
        let standards = &record.contract.standards;
        standards.notes.iter().for_each(|note| info!("{note}"));
        let minutes = standards.environment.limits.run_minutes;
        let deadline =
            Outcome::Paused.because(format!("The run reached `limits.run_minutes` ({minutes})."));
        let _deadline = means
            .interrupt
            .raise_at(means.started + Duration::from_secs(minutes * 60), deadline);

        let agency = means.agency(sandbox_for(workspace, standards, &interrupt)?);
        let is_isolated =
            shift.groundwork.is_isolated && standards.environment.shared_paths.is_empty();
        let prompts = match preflight(&agency, &record.contract, means, is_isolated).await {
            Ok(prompts) => prompts,
            // No agent will run, but the last work may still have to be committed.
            Err(error) => {
                record.halt.get_or_insert(
                    interrupt
                        .reason()
                        .unwrap_or(ending_of(&error, &agency.secrets)),
                );
                Prompts::new(&Default::default())?
            }
        };
        let (checkpoints, mut to_save) = mpsc::channel(1);
        let mut engine = Self::new(record, workspace, means, agency, prompts, checkpoints);
        if engine.record.halt.is_none() {
            engine.attach(shift.forge).await?;
        }
        engine.go_round(shift, &interrupt, &mut to_save).await?;
        Ok(engine.record)
    }

    async fn go_round<F: Forge>(
        &mut self,
        shift: &mut Shift<'_, F>,
        interrupt: &Interrupt,
        to_save: &mut mpsc::Receiver<Record>,
    ) -> Result<()> {
        loop {
            self.record.note(shift.forge.shown());
            shift.keeper.amend(&mut self.record);
            let step = next(&self.record);
            let done = match &step {
                Step::Finish(_) => return Ok(()),
                Step::Screen => self.screen().await,
                Step::Commit(index) => self.commit(*index, shift).await,
                _ if interrupt.reason().is_some() => Ok(()),
                slow => self.attend(slow, shift, interrupt, to_save).await,
            };
            match done {
                Err(error) if is_lost(&error) => return Err(error),
                done => self.settle(&step, done.err(), interrupt),
            }
        }
    }

    /// Halts the record if `step` failed or was interrupted. A halted record only screens and commits its last work.
    fn settle(&mut self, step: &Step, error: Option<anyhow::Error>, interrupt: &Interrupt) {
        let fault = error.map(|error| ending_of(&error, self.evidence.secrets()));
        match (&self.record.halt, fault) {
            (None, None) if matches!(next(&self.record), Step::Finish(_)) => {}
            (None, fault) => self.record.halt = interrupt.reason().or(fault),
            (Some(_), None) => {}
            (Some(_), Some(fault)) if *step == Step::Screen => {
                warn!("The last work cannot be kept, but the evidence has its patch: {fault}");
                if let Some(lost) = self.record.attempts.pop() {
                    self.record.planning += lost.usage;
                }
            }
            // Work that cannot be committed waits in the state.
            (Some(_), Some(fault)) => {
                self.record.halt = Some(Outcome::Paused.because(fault.reason))
            }
        }
    }

    /// Runs set-up, unless it has run.
    pub(super) async fn take_lab(&mut self) -> Result<Lab> {
        if let Some(lab) = self.lab.take() {
            return Ok(lab);
        }
        let Record {
            contract, origin, ..
        } = &self.record;
        self.workspace.forget_baseline(&origin.base).await?;
        Lab::set_up(
            self.workspace,
            &self.agency.sandbox,
            &contract.standards,
            &origin.base,
            &self.evidence,
        )
        .await
    }

    pub(super) fn hire(&self, role: Role) -> Result<Agent> {
        let agent = Agent::new(
            &self.agency,
            role,
            &self.record.contract,
            self.workspace.agent_folder(role.name())?,
        );
        agent.meter().allow(self.record.allowance());
        Ok(agent.seeing(&self.images))
    }

    /// The attempt that a step after `Execute` works on.
    pub(super) fn attempt(&mut self) -> &mut Attempt {
        self.record
            .attempts
            .last_mut()
            .expect("`next` asks for these steps only after an attempt")
    }

    pub(super) fn evidence_of(&self, attempt: usize) -> Evidence {
        self.evidence.folder(&format!("attempt-{attempt}"))
    }
}

/// What can be known to be hopeless ends the run before it spends anything.
async fn preflight(
    agency: &AgentContext,
    contract: &Contract,
    means: &RunContext,
    is_isolated: bool,
) -> Result<Prompts> {
    agency.preflight(contract).map_err(|stop| stop.ending())?;
    if !is_isolated {
        probe(&agency.sandbox, means.needs_isolation).await?;
    }
    Ok(Prompts::new(&contract.standards.prompts)?)
}
