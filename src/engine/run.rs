//! One job's time on one task: claim it, go round the loop, publish the ending, and let go.

use anyhow::Result;
use tokio::sync::mpsc;
use tracing::{info, warn};

use super::context::RunContext;
use super::ending::ending_of;
use super::heartbeat::Heartbeat;
use super::intake::Intake;
use super::lease::{ClaimResult, Lease};
use super::prefetch::Prefetch;
use super::publish::Publication;
use super::steps::{self, Tools};
use super::sync::BaseMerge;
use super::{attachments, clearance, contribution, journal, page, publish, rescue};
use crate::forge::{Forge, is_transient};
use crate::gates::RunCache;
use crate::ids::CommitId;
use crate::task::{Ending, Event, Outcome, Record, Request, RequestKind, Step, TaskKey, next};
use crate::workspace::{Repository, TransferError, Workspace};

/// How often a run catches up with other people's pushes as it ends, before it leaves that to the schedule.
const MAX_CATCH_UPS: u32 = 3;

/// How a job's time on a task ended.
pub struct Finished {
    pub ending: Ending,
    /// `None` if this job did not work on the task, or the task never had a contract.
    pub record: Option<Record>,
}

/// Gives `request` to the task `key`, and works on the task unless another run does.
pub(crate) async fn run_task(
    forge: &mut impl Forge,
    workspace: &mut Workspace,
    key: &TaskKey,
    request: &Request,
    context: &RunContext,
) -> Result<Finished> {
    let repository = workspace.repository.clone();
    let (claim, prefetch) = tokio::join!(
        Lease::claim(forge, &repository, key, request, context),
        Prefetch::run(forge, workspace, request, context)
    );
    let ending = match claim.map_err(explain_claim)? {
        ClaimResult::Held(lease) => {
            let run = TaskRun {
                ready_commit: lease.found_ready.clone(),
                lease: *lease,
                forge,
                workspace,
                repository,
                key,
                context,
                prefetch,
                tools: None,
                setback: None,
                must_catch_up: false,
                catch_ups: 0,
                is_closed: false,
            };
            // The loop's future is large, and a debug build would copy it into the stack frame of every caller.
            return Ok(Box::pin(run.go_round()).await);
        }
        ClaimResult::Queued if request.kind.stops_the_task() => {
            Outcome::Stopped.because("The run that holds this task was told to stop.")
        }
        ClaimResult::Queued => {
            Outcome::Skipped.because("The run that holds this task will see to it.")
        }
        ClaimResult::Ignored(reason) if matches!(request.kind, RequestKind::Stop { .. }) => {
            Outcome::Stopped.because(reason)
        }
        ClaimResult::Ignored(reason) => Outcome::Skipped.because(reason),
    };
    Ok(Finished {
        ending,
        record: None,
    })
}

fn explain_claim(error: anyhow::Error) -> anyhow::Error {
    if matches!(error.downcast_ref(), Some(TransferError::Refused(_))) {
        error.context("Galley could not claim the task. The token needs `contents: write`")
    } else {
        error.context("Galley could not claim the task")
    }
}

/// A run that holds a task's lease. The record is in the lease's state, and nowhere else.
struct TaskRun<'a, F> {
    lease: Lease,
    forge: &'a mut F,
    workspace: &'a mut Workspace,
    repository: Repository,
    key: &'a TaskKey,
    context: &'a RunContext,
    prefetch: Prefetch,
    /// The tools for slow steps, with the channel on which they offer drafts. They are made for the first such step
    /// after a catch-up, since that may have changed the contract or the base.
    tools: Option<(Tools<'a>, mpsc::Receiver<Record>)>,
    /// Why the last catch-up failed. Requests that could not be obeyed then wait for the schedule.
    setback: Option<anyhow::Error>,
    /// Whether a step was interrupted so that the base can be merged, or a review can start over.
    must_catch_up: bool,
    catch_ups: u32,
    /// The accepted commit that the forge already shows as ready.
    ready_commit: Option<CommitId>,
    /// Whether the issue is closed, so that the state is deleted in the end.
    is_closed: bool,
}

/// What comes after an ending.
enum Finish {
    Done(Ending),
    /// Something came up: catch up with it, and go on.
    Again(BaseMerge),
    /// Another run holds the lease now.
    TakenOver,
}

impl<'a, F: Forge> TaskRun<'a, F> {
    /// The loop. Each step returns an event, and applying that is how the record changes.
    async fn go_round(mut self) -> Finished {
        self.catch_up(BaseMerge::Leave).await;
        while !self.lease.is_lost() {
            let step = self.next_step();
            let result = match &step {
                Step::Plan => self.run_slow(&step, steps::plan).await,
                Step::OpenPart(index) => self.open_part(*index).await,
                Step::LinkPart(index) => self.link_part(*index).await,
                Step::Skeleton => self.run_slow(&step, steps::skeleton).await,
                Step::Execute => self.run_slow(&step, steps::execute).await,
                Step::Screen => steps::screen(self.record(), &self.repository, self.context).await,
                Step::RunGates => self.run_slow(&step, steps::run_gates).await,
                Step::Commit(attempt) => self.commit(*attempt).await,
                Step::Review => self.run_slow(&step, steps::review).await,
                Step::Finish(_) => {
                    match self.finish().await {
                        Finish::Done(ending) => return self.finished(ending),
                        Finish::Again(base_merge) => self.catch_up(base_merge).await,
                        Finish::TakenOver => break,
                    }
                    continue;
                }
            };
            self.apply_result(step, result);
            self.look_at_series().await;
        }
        // For those who read the job's outcome, this is one more job that left the task to another.
        self.finished(Outcome::Skipped.because("Another run has taken this task over."))
    }

    fn finished(self, ending: Ending) -> Finished {
        Finished {
            ending,
            record: self.lease.state.record,
        }
    }

    fn record(&self) -> &Record {
        let record = self.lease.state.record.as_ref();
        record.expect("a task without a record has no step but to finish")
    }

    /// Takes in what has happened since the last step, and asks the record for the next.
    fn next_step(&mut self) -> Step {
        let state = &mut self.lease.state;
        state.apply(Event::Published(self.forge.shown()));
        state.take_amendments();
        let interrupt = self
            .tools
            .as_ref()
            .map_or(&self.context.interrupt, |(tools, _)| &tools.interrupt);
        // Work that has come to an ending by itself keeps that one.
        if let Some(reason) = interrupt.reason()
            && state.ending().is_none()
        {
            state.apply(Event::Halted(reason));
        }
        match &state.record {
            Some(record) => next(record),
            None => Step::Finish(self.ending()),
        }
    }

    fn apply_result(&mut self, step: Step, result: Result<Event>) {
        let state = &mut self.lease.state;
        let evidence = &self.context.evidence;
        match result {
            Ok(event) => state.apply(event),
            Err(error) => {
                let mut ending = ending_of(&error, evidence.secrets());
                // A step that is interrupted fails, but the interruption is the cause.
                if let Some((tools, _)) = &self.tools
                    && state
                        .record
                        .as_ref()
                        .is_some_and(|record| record.halt.is_none())
                {
                    ending = tools.interrupt.reason().unwrap_or(ending);
                }
                if step == Step::Screen {
                    warn!("The last work could not be screened: {}", ending.reason);
                }
                state.apply(Event::StepFailed {
                    step: step.clone(),
                    ending,
                });
            }
        }
        if let Some((tools, _)) = &self.tools {
            state.base_runs = tools.run_cache.to_stored();
            // However the step ended, what its agents spent is counted.
            state.apply(Event::Spent(tools.take_usage()));
            state.apply(Event::ModelsAnswered(tools.models()));
            if let Some(advice) = tools.newly_blocked_hosts(self.record()) {
                warn!("{advice}");
                self.lease.state.apply(Event::HostsBlocked(advice));
            }
        }
        journal::note(&step, self.record(), evidence);
    }

    /// Carries out a step that runs an agent or the checks, with the heartbeat beside it.
    async fn run_slow(
        &mut self,
        step: &Step,
        carry_out: impl AsyncFnOnce(&Record, &mut Workspace, &mut Tools<'a>) -> Result<Event>,
    ) -> Result<Event> {
        if self.tools.is_none() {
            self.tools = Some(self.make_tools().await?);
        }
        // Both agents hear what writers said in the threads.
        if step.asks_an_agent()
            && self.record().has_threads()
            && let Ok(replies) = self.forge.replies().await
        {
            self.lease.state.apply(Event::RepliesRead(replies));
        }

        let record = self.record().clone();
        let (tools, drafts) = self.tools.as_mut().expect("they were made above");
        let heartbeat = Heartbeat {
            lease: &mut self.lease,
            forge: self.forge,
            repository: &self.repository,
            context: self.context,
            interrupt: tools.interrupt.clone(),
            drafts,
        };
        let work = Box::pin(carry_out(&record, self.workspace, tools));
        let (result, observations) = heartbeat.while_running(step, &record, work).await;
        self.must_catch_up |= observations.needs_base;
        if let Some(ending) = observations.closed {
            self.lease.state.apply(Event::Halted(ending));
        }
        if observations.needs_signatures {
            self.lease.state.apply(Event::SignaturesDemanded);
        }
        self.unless_overtaken(&record, result).await
    }

    /// A review of a commit that a push has replaced is never saved, and so never posted. It starts over.
    async fn unless_overtaken(&mut self, record: &Record, result: Result<Event>) -> Result<Event> {
        let newer = contribution::newer_head(&*self.forge, &self.repository, record).await;
        if !matches!(newer, Ok(Some(_))) {
            return result;
        }
        if let Ok(Event::Reviewed { usage, .. }) = result {
            self.lease.state.apply(Event::Spent(usage));
        }
        self.must_catch_up = true;
        Ok(Event::Halted(
            Outcome::Paused.because("New commits were pushed."),
        ))
    }

    async fn make_tools(&mut self) -> Result<(Tools<'a>, mpsc::Receiver<Record>)> {
        let record = self.record();
        for note in &record.contract.standards.notes {
            info!("{note}");
        }
        let (mut tools, drafts) = Tools::new(record, self.workspace, self.context)?;
        tools.preflight(record, self.prefetch.is_isolated).await?;
        let (attached, images) = attachments::fetch(record, &*self.forge, self.workspace).await?;
        tools.images = images;
        tools.run_cache = RunCache::with_stored(self.lease.state.base_runs.clone());
        self.lease.state.apply(attached);
        Ok((tools, drafts))
    }

    async fn commit(&mut self, attempt: usize) -> Result<Event> {
        // Saving uploads the tree, so that the forge can make a commit of that very tree.
        if self.record().signs {
            self.lease.save_if_due().await?;
        }
        steps::commit(
            self.record(),
            attempt,
            &*self.forge,
            &self.repository,
            self.context,
        )
        .await
    }

    async fn open_part(&mut self, index: usize) -> Result<Event> {
        // Saving fails if another run has taken the task over, and that run might open the issue too.
        self.lease.save().await?;
        steps::open_part(self.record(), index, &*self.forge).await
    }

    async fn link_part(&mut self, index: usize) -> Result<Event> {
        // The label may start a job, which has to find the issue in the series.
        self.lease.save_if_due().await?;
        steps::link_part(self.record(), index, &*self.forge).await
    }

    /// Before each further turn of an agent, a part learns what the others have spent, and whether the series goes on.
    async fn look_at_series(&mut self) {
        let record = self.record();
        if record.clearance.membership.is_none() || !next(record).asks_an_agent() {
            return;
        }
        match clearance::look(&*self.forge, &self.repository, record, None).await {
            Ok(Some(event)) => self.lease.state.apply(event),
            Ok(None) => {}
            Err(error) => warn!("The series could not be looked at just now: {error:#}"),
        }
    }

    /// Obeys the inbox, and merges what people pushed. If that fails, the task is halted.
    async fn catch_up(&mut self, base_merge: BaseMerge) {
        self.tools = None;
        self.lease.state.is_published = false;
        let failure = self.try_catch_up(base_merge).await.err();
        self.setback = failure.or(self.prefetch.missing_permission.take());
        if let Some(error) = &self.setback {
            let halted = halted_by(error, self.context);
            self.lease.state.apply(halted);
        }
    }

    async fn try_catch_up(&mut self, base_merge: BaseMerge) -> Result<()> {
        // What was read before the claim may predate the last holder's writes.
        if !self.lease.take_is_first_holder() {
            self.forge.refresh().await?;
        }
        let mut intake = Intake {
            forge: self.forge,
            repository: &self.repository,
            key: self.key,
            context: self.context,
            prefetch: &mut self.prefetch,
            is_closed: &mut self.is_closed,
        };
        intake
            .process_inbox(&mut self.lease.state, base_merge)
            .await?;
        if let Some(record) = &self.lease.state.record {
            let secrets = self.context.evidence.secrets();
            secrets.learn_passed(&record.contract.standards.environment.pass_env);
            // The parent of a series checks nothing out, and its base is not even fetched.
            if record.series.is_none() {
                self.repository
                    .use_lfs(&record.origin.base, self.forge.remote())
                    .await?;
            }
        }
        Ok(())
    }

    /// Publishes the ending and gives the task up, unless something has come up meanwhile.
    async fn finish(&mut self) -> Finish {
        self.tools = None;
        let can_go_on = self.setback.is_none() && self.context.interrupt.reason().is_none();
        if can_go_on && std::mem::take(&mut self.must_catch_up) {
            return Finish::Again(BaseMerge::Merge);
        }
        if can_go_on && !self.lease.state.inbox.is_empty() {
            return Finish::Again(BaseMerge::Leave);
        }

        let ready_commit = self.ready_commit.as_ref();
        let publication =
            publish::work(&mut self.lease, self.forge, &self.repository, ready_commit).await;
        if self.lease.is_lost() {
            return Finish::TakenOver;
        }
        let failure = match publication {
            Publication::Done => None,
            Publication::Behind { base_merge, .. } if can_go_on && self.may_catch_up_again() => {
                return Finish::Again(base_merge);
            }
            // Nobody will look at the work of a closed issue.
            Publication::Behind { error, .. } | Publication::Failed(error) => {
                Some(error).filter(|_| !self.is_closed)
            }
        };
        if let Some(error) = &failure {
            self.keep_unpublished(error).await;
        }

        let ending = self.ending();
        let is_told = self.tell(&ending).await;
        // After an outage the task stays due. What was refused would only be refused again.
        let met_outage = self.setback.iter().chain(&failure).any(is_transient);
        self.lease.state.is_published = is_told && !met_outage;
        self.ready_commit = self.lease.state.ready_commit();
        if self.let_go(!can_go_on).await {
            Finish::Done(ending)
        } else {
            Finish::Again(BaseMerge::Leave)
        }
    }

    fn may_catch_up_again(&mut self) -> bool {
        self.catch_ups += 1;
        self.catch_ups <= MAX_CATCH_UPS && !self.is_closed
    }

    /// Work that could not be published is not done, whatever the verdict was.
    async fn keep_unpublished(&mut self, error: &anyhow::Error) {
        self.lease.state.apply(halted_by(error, self.context));
        if let Some(record) = &self.lease.state.record
            && (error.is::<TransferError>() || !self.lease.is_saved())
        {
            rescue::bundle_work(
                &*self.forge,
                &self.repository,
                record,
                &self.context.evidence,
            )
            .await;
        }
    }

    fn ending(&self) -> Ending {
        let ending = self.lease.state.ending();
        ending.unwrap_or_else(|| Outcome::Paused.because("The run ended before its work did."))
    }

    /// Tells the ending on the issue and in the evidence. False if an outage kept it from the issue.
    async fn tell(&mut self, ending: &Ending) -> bool {
        let record = self.lease.state.record.as_ref();
        let told = publish::ending(self.forge, record, ending, &self.context.links).await;
        if let Some(record) = record
            && let Err(error) = page::write(&self.context.evidence, record)
        {
            warn!("{error:#}");
        }
        let Err(error) = told else { return true };
        warn!("{error:#}");
        !is_transient(&error)
    }

    /// Releases the lease, or deletes the state of a closed issue. False if a request came in first.
    async fn let_go(&mut self, despite_requests: bool) -> bool {
        let released = if self.is_closed {
            self.lease.delete_state().await
        } else {
            self.lease.release(despite_requests).await
        };
        released.unwrap_or_else(|error| {
            // A lease that stays is free once this run has ended.
            warn!("The task could not be released: {error:#}");
            true
        })
    }
}

/// The event for an error outside any step. An outage is also logged, since its pause may not be the ending.
fn halted_by(error: &anyhow::Error, context: &RunContext) -> Event {
    if is_transient(error) {
        warn!("{error:#}");
    }
    Event::Halted(ending_of(error, context.evidence.secrets()))
}
