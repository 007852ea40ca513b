//! The loop itself. Each step has a file of its own beside this one.

use std::time::Duration;

use anyhow::Result;
use tokio::sync::mpsc;
use tracing::{info, warn};

use super::keeper::is_lost;
use super::shift::Shift;
use super::{Interrupt, Means, ending_of, probe, sandbox_for};
use crate::agent::{Agency, Agent, Image, Prompts, Role};
use crate::evidence::Evidence;
use crate::forge::{Forge, is_passing};
use crate::gates::Lab;
use crate::state::{Attempt, Outcome, Record, Step, next};
use crate::workspace::{TransferError, Workspace};

/// How often the inbox is looked at. That takes no API request, and `/galley stop` has 30 seconds.
const POLL: Duration = Duration::from_secs(10);

pub struct Engine<'a> {
    pub(super) record: Record,
    pub(super) workspace: &'a mut Workspace,
    pub(super) means: &'a Means,
    pub(super) agency: Agency,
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
        means: &'a Means,
        agency: Agency,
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

    /// Takes `record` to an ending, or to an order that the loop cannot obey by itself. Fails only if another run
    /// has taken the task over.
    pub(super) async fn run<'b: 'a, F: Forge>(
        mut record: Record,
        workspace: &'a mut Workspace,
        shift: &mut Shift<'b, F>,
    ) -> Result<Record> {
        let (means, interrupt) = (shift.means, shift.means.interrupt.child());
        let standards = &record.contract.standards;
        standards.notes.iter().for_each(|note| info!("{note}"));
        let minutes = standards.environment.limits.run_minutes;
        let deadline = Outcome::Paused.because(format!("The run reached `limits.run_minutes` ({minutes})."));
        let _deadline = means.interrupt.raise_at(means.started + Duration::from_secs(minutes * 60), deadline);

        let agency = means.agency(sandbox_for(workspace, standards, &interrupt)?);
        let prompts = Prompts::new(&standards.prompts).map_err(anyhow::Error::from);
        // What can be known to be hopeless ends the run before it spends anything.
        let ready = async {
            agency.preflight(&record.contract)?;
            probe(&agency.sandbox, means.needs_isolation).await?;
            prompts
        };
        let prompts = match ready.await {
            Ok(prompts) => prompts,
            Err(error) => {
                if !matches!(next(&record), Step::Finish(_)) {
                    record.halt.get_or_insert(ending_of(&error, &agency.secrets));
                }
                Prompts::new(&Default::default())?
            }
        };
        let (checkpoints, mut to_save) = mpsc::channel(1);
        let mut engine = Self::new(record, workspace, means, agency, prompts, checkpoints);
        if !matches!(next(&engine.record), Step::Finish(_)) {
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
            let slot = &mut shift.keeper.slot;
            while let Some(order) =
                slot.inbox.first().filter(|it| it.verb.only_amends() && self.record.halt.is_none())
            {
                self.record.amend(&order.verb);
                slot.record = Some(self.record.clone());
                slot.obey_first();
            }
            let step = next(&self.record);
            let done = match &step {
                Step::Finish(_) => return Ok(()),
                Step::Screen => self.screen().await,
                Step::Commit(index) => self.commit(*index, shift).await,
                _ if interrupt.reason().is_some() => Ok(()),
                slow => self.attend(slow, shift, interrupt, to_save).await,
            };
            if let Err(error) = &done
                && is_lost(error)
            {
                return done;
            }
            let fault = done.err().map(|error| ending_of(&error, self.evidence.secrets()));
            let is_over = matches!(next(&self.record), Step::Finish(_)) && fault.is_none();
            match (&self.record.halt, fault) {
                (Some(_), Some(fault)) if step == Step::Screen => {
                    warn!("The last work cannot be kept, but the evidence has its patch: {fault}");
                    self.record.attempts.pop();
                }
                // Work that cannot be committed waits in the state.
                (Some(_), Some(fault)) => self.record.halt = Some(Outcome::Paused.because(fault.reason)),
                (None, fault) if !is_over => self.record.halt = interrupt.reason().or(fault),
                _ => {}
            }
        }
    }

    /// Runs a slow step. Meanwhile the record is saved and published, and the inbox is watched.
    async fn attend<F: Forge>(
        &mut self,
        step: &Step,
        shift: &mut Shift<'_, F>,
        interrupt: &Interrupt,
        to_save: &mut mpsc::Receiver<Record>,
    ) -> Result<()> {
        if matches!(step, Step::Execute | Step::Review) && self.record.has_threads() {
            self.record.replies = shift.forge.replies().await.unwrap_or_else(|_| self.record.replies.clone());
        }
        let (record, is_done) = (self.record.clone(), tokio_util::sync::CancellationToken::new());
        let perform = async {
            let _done = is_done.drop_guard_ref();
            match step {
                Step::Plan => self.plan().await,
                Step::Skeleton => self.skeleton().await,
                Step::Execute => self.execute().await,
                Step::Try => self.trial().await,
                _ => self.review().await,
            }
        };
        let watch = async {
            let mut latest = shift.reconcile(&record).await;
            loop {
                match latest {
                    // An outage costs no paid work, as the next step catches up. So does a push that can be made anew.
                    Err(error)
                        if is_passing(&error)
                            || matches!(error.downcast_ref(), Some(TransferError::Unsigned)) =>
                    {
                        warn!("{error:#}")
                    }
                    Err(error) => interrupt.raise(ending_of(&error, shift.means.evidence.secrets())),
                    Ok(()) => {}
                }
                if shift.keeper.slot.inbox.iter().any(|order| !order.verb.only_amends()) {
                    interrupt.raise(Outcome::Paused.because("An order came in."));
                }
                latest = tokio::select! {
                    biased;
                    () = is_done.cancelled() => return,
                    Some(record) = to_save.recv() => shift.keeper.save(&record).await,
                    () = tokio::time::sleep(POLL) => shift.keeper.poll().await,
                };
            }
        };
        let (done, ()) = tokio::join!(perform, watch);
        while to_save.try_recv().is_ok() {}
        if let Some(advice) =
            self.agency.sandbox.blocked_hosts().filter(|it| self.record.blocked_hosts.as_ref() != Some(it))
        {
            warn!("{advice}");
            self.record.blocked_hosts = Some(advice);
        }
        if done.is_ok() {
            shift.keeper.slot.stalls = 0;
        }
        match interrupt.reason() {
            Some(lost) if lost.outcome == Outcome::Skipped => Err(lost.into()),
            _ => done.and_then(|()| self.evidence.write_json("record.json", &self.record)),
        }
    }

    /// Runs set-up, unless it has run.
    pub(super) async fn take_lab(&mut self) -> Result<Lab> {
        if let Some(lab) = self.lab.take() {
            return Ok(lab);
        }
        let Record { contract, origin, .. } = &self.record;
        self.workspace.forget_baseline(&origin.base).await?;
        Lab::set_up(self.workspace, &self.agency.sandbox, &contract.standards, &origin.base, &self.evidence)
            .await
    }

    pub(super) fn hire(&self, role: Role) -> Result<Agent> {
        let agent =
            Agent::new(&self.agency, role, &self.record.contract, self.workspace.agent_folder(role.name())?);
        agent.meter().allow(self.record.allowance());
        Ok(agent.seeing(&self.images))
    }

    /// The attempt that a step after `Execute` works on.
    pub(super) fn attempt(&mut self) -> &mut Attempt {
        self.record.attempts.last_mut().expect("`next` asks for these steps only after an attempt")
    }

    pub(super) fn evidence_of(&self, attempt: usize) -> Evidence {
        self.evidence.folder(&format!("attempt-{attempt}"))
    }
}
