//! Runs the loop: asks [`next`] for a step, carries it out, and keeps the forge in step with the record.

mod commit;
mod execute;
mod gate;
mod interrupt;
mod plan;
mod reconcile;
mod review;
mod skeleton;

use std::time::Duration;

use anyhow::Result;

pub use interrupt::{Interrupt, ending_of};
pub(crate) use reconcile::Publisher;

use crate::agent::{Agency, Agent, Credentials, Prompts, Role};
use crate::contract::Standards;
use crate::evidence::Evidence;
use crate::forge::Forge;
use crate::gates::Lab;
use crate::sandbox::Sandbox;
use crate::state::{Attempt, Ending, Outcome, Record, Step, next};
use crate::workspace::{Author, Workspace};

/// What a run is given, besides its task.
#[derive(Clone)]
pub struct Means {
    pub credentials: Credentials,
    pub http: reqwest::Client,
    pub evidence: Evidence,
    pub author: Author,
    pub interrupt: Interrupt,
}

pub struct Engine<'a> {
    record: Record,
    workspace: &'a mut Workspace,
    agency: Agency,
    prompts: Prompts,
    evidence: Evidence,
    author: Author,
    interrupt: Interrupt,
    /// There once set-up has run.
    lab: Option<Lab>,
    /// Kept, so that later attempts resume its session.
    executor: Option<Agent>,
}

impl<'a> Engine<'a> {
    /// Fails if the run could be known beforehand to be hopeless.
    pub fn new(record: Record, workspace: &'a mut Workspace, means: Means) -> Result<Self> {
        let Means { credentials, http, evidence, author, interrupt } = means;
        let standards = &record.contract.standards;
        let prompts = Prompts::new(&standards.prompts)?;
        let sandbox = sandbox_for(workspace, standards, &interrupt)?;
        let agency = Agency { sandbox, credentials, secrets: evidence.secrets().clone(), http };
        agency.preflight(&record.contract)?;
        Ok(Self {
            record,
            workspace,
            agency,
            prompts,
            evidence,
            author,
            interrupt,
            lab: None,
            executor: None,
        })
    }

    pub(crate) async fn run(mut self, publisher: &mut Publisher<impl Forge>) -> (Record, Ending) {
        let standards = &self.record.contract.standards;
        standards.notes.iter().for_each(|note| tracing::info!("{note}"));
        let minutes = standards.environment.limits.run_minutes;
        let deadline = Outcome::Paused.because(format!("The run reached `limits.run_minutes` ({minutes})."));
        let _deadline = self.interrupt.raise_after(Duration::from_secs(minutes.saturating_mul(60)), deadline);
        let (repository, interrupt) = (self.workspace.repository.clone(), self.interrupt.clone());

        let mut step = next(&self.record);
        while !matches!(step, Step::Finish(_)) {
            // Publishing runs beside the slow steps, so that nobody waits for it.
            let shown = (!matches!(step, Step::Screen | Step::Commit(_))).then(|| self.record.clone());
            let publish = async {
                if let Some(record) = &shown {
                    publisher.progress(&repository, record, &interrupt).await;
                }
            };
            let (done, ()) = tokio::join!(self.perform(&step), publish);
            let done = done.and_then(|()| self.evidence.write_json("record.json", &self.record));
            let was_halted = self.record.halt.is_some();
            let fault = done.err().map(|error| ending_of(&error, self.evidence.secrets()));
            if was_halted && let Some(fault) = fault {
                // Not even saving the work succeeded. The evidence has the patch.
                tracing::warn!("{fault}");
                self.record.attempts.truncate(self.record.published().map_or(0, |index| index + 1));
                break;
            }
            let is_over = matches!(next(&self.record), Step::Finish(_)) && fault.is_none();
            if !was_halted && !is_over {
                self.record.halt = interrupt.reason().or(fault);
            }
            step = next(&self.record);
        }
        let ending = publisher.conclude(&repository, &mut self.record, self.evidence.secrets()).await;
        if let Err(error) = self.evidence.write_json("record.json", &self.record) {
            tracing::warn!("{error:#}");
        }
        (self.record, ending)
    }

    async fn perform(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Plan => self.plan().await,
            Step::Skeleton => self.skeleton().await,
            Step::Execute => self.execute().await,
            Step::Screen => self.screen().await,
            Step::Try => self.trial().await,
            Step::Commit(index) => self.commit(*index).await,
            Step::Review => self.review().await,
            Step::Finish(_) => Ok(()),
        }
    }

    /// Runs set-up, unless it has run.
    async fn take_lab(&mut self) -> Result<Lab> {
        if let Some(lab) = self.lab.take() {
            return Ok(lab);
        }
        let Record { contract, origin, .. } = &self.record;
        Lab::set_up(self.workspace, &self.agency.sandbox, &contract.standards, &origin.base, &self.evidence)
            .await
    }

    fn hire(&self, role: Role) -> Result<Agent> {
        Ok(Agent::new(&self.agency, role, &self.record.contract, self.workspace.agent_folder(role.name())?))
    }

    /// The attempt that a step after `Execute` works on.
    fn attempt(&mut self) -> &mut Attempt {
        self.record.attempts.last_mut().expect("`next` asks for these steps only after an attempt")
    }

    fn evidence_of(&self, attempt: usize) -> Evidence {
        self.evidence.folder(&format!("attempt-{attempt}"))
    }
}

/// Readies `workspace` for the repository's checks, and makes the sandbox that they and agents run in.
pub fn sandbox_for(workspace: &Workspace, standards: &Standards, interrupt: &Interrupt) -> Result<Sandbox> {
    workspace
        .exclude(standards.quality.checks.iter().filter_map(|it| it.report.as_ref()?.path.as_deref()))?;
    Ok(Sandbox::new(
        workspace.account().cloned(),
        &workspace.places(),
        &standards.environment.pass_env,
        interrupt.token(),
    ))
}
