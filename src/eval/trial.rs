//! One trial of a case: the real engine sets the scene, and an agent or the case's script takes one turn in it.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::json;
use tracing::info;

use super::agents::{Agents, Consultation};
use super::case::{Case, Edits};
use super::case_files::FixtureFile;
use super::case_role::CaseRole;
use super::scratch::Scratch;
use super::script::Script;
use super::transcript::Transcript;
use crate::agent::{Role, TurnRecorder};
use crate::contract::{
    AgentChoice, Answer, Claim, Contract, Explanation, Plan, Standards, Verdict,
};
use crate::engine::{RunContext, StagedRun};
use crate::ids::TreeId;
use crate::task::{Outline, Purpose, Record};
use crate::trace::{Grade, Observed};
use crate::workspace::Repository;

const JUDGED_DIFF_BYTES: usize = 40_000;

impl Answer for Grade {}

pub struct Trial<'a> {
    pub case: &'a Case,
    /// The agent under test, or `None` to play the scripts.
    pub agent: Option<&'a AgentChoice>,
    pub agents: &'a Agents,
    pub suite_root: &'a Path,
    /// The standards that choose the agents and their prompts.
    pub standards: &'a Standards,
    /// The run's context, with this trial's own evidence folder.
    pub context: RunContext,
}

/// What a trial saw.
pub struct Turns {
    /// The turn of the agent, or of the case's script.
    pub main: Observed,
    pub counterexamples: Vec<Observed>,
}

/// Who takes a turn.
#[derive(Clone, Copy)]
enum Actor<'a> {
    Agent,
    Script(&'a Script),
    Counterexample(&'a Script),
}

impl Trial<'_> {
    pub async fn run(&self) -> Result<Turns> {
        let (actor, counterexamples) = match (self.agent, &self.case.script) {
            (Some(_), _) => (Actor::Agent, &[][..]),
            (None, Some(script)) => (Actor::Script(script), &self.case.counterexamples[..]),
            (None, None) => bail!("The case has no `script`, so only `--live` can run it."),
        };
        let mut scratch = self.make_repository().await?;
        let mut run = self.set_scene(&mut scratch).await?;
        let mut turns = Turns {
            main: self.graded_turn(actor, &mut run).await?,
            counterexamples: Vec::new(),
        };
        for script in counterexamples {
            turns.counterexamples.push(
                self.graded_turn(Actor::Counterexample(script), &mut run)
                    .await?,
            );
        }
        Ok(turns)
    }

    /// The trial's contract. The standards of the case's repository say what is asked, and the suite's say who is
    /// asked, and with which prompts.
    pub fn contract(&self, mut standards: Standards) -> Result<Contract> {
        let of_suite = self.standards.environment.clone();
        let environment = &mut standards.environment;
        environment.executor = of_suite.executor;
        environment.supervisor = of_suite.supervisor;
        environment.prices = of_suite.prices;
        environment.pass_env.splice(..0, of_suite.pass_env);
        environment.shared_paths.splice(..0, of_suite.shared_paths);
        environment
            .readable_paths
            .splice(..0, of_suite.readable_paths);
        standards.prompts = self.standards.prompts.clone();

        let mut task = self.case.scene.task.clone();
        let under_test = self.agent.cloned().unwrap_or_default();
        if self.case.scene.role.as_role().writes() {
            task.executor = under_test;
            task.supervisor = AgentChoice::default();
        } else {
            task.executor = AgentChoice::default();
            task.supervisor = under_test;
        }
        self.agents.contract(task, standards)
    }

    async fn make_repository(&self) -> Result<Scratch> {
        let scene = &self.case.scene;
        let account = self.agents.account.as_ref();
        if let Some(commit) = &scene.commit {
            return Scratch::at_commit(self.suite_root, commit, account).await;
        }
        let own_files: Vec<_> = scene
            .files
            .iter()
            .map(|(path, text)| FixtureFile::text(path, text))
            .collect();
        Scratch::of_files(scene.fixture.files.iter().chain(&own_files), account).await
    }

    /// Runs set-up, and takes the case's earlier attempts through the gates.
    async fn set_scene<'a>(&'a self, scratch: &'a mut Scratch) -> Result<StagedRun<'a>> {
        let repository = scratch.workspace.repository.clone();
        let standards = repository.standards(&scratch.base.tree).await?;
        let record = scratch.new_record(self.contract(standards)?);
        let mut run = StagedRun::new(record, &mut scratch.workspace, &self.context).await?;
        let scene = &self.case.scene;
        if let Some(edits) = &scene.pull_request {
            let is_fix = scene.role == CaseRole::Executor || !scene.attempts.is_empty();
            let purpose = if is_fix {
                Purpose::Fix
            } else {
                Purpose::Review
            };
            let tree = tree_of(edits, &repository, run.record()).await?;
            run.contribute(tree, purpose).await?;
        }
        for attempt in &scene.attempts {
            let tree = tree_of(&attempt.edits, &repository, run.record()).await?;
            run.add(tree, attempt.claim.clone(), attempt.review.clone())
                .await?;
        }
        if let Some(request) = scene
            .request
            .clone()
            .filter(|_| scene.role != CaseRole::Answerer)
        {
            run.request(scene.role.as_role(), request);
        }
        Ok(run)
    }

    async fn graded_turn(&self, actor: Actor<'_>, run: &mut StagedRun<'_>) -> Result<Observed> {
        let (mut turn, tree) = match self.case.scene.role {
            CaseRole::Planner => self.take_turn::<Plan>(actor, run, |_, _| None).await?,
            CaseRole::Skeleton => self.take_turn::<Outline>(actor, run, |_, _| None).await?,
            CaseRole::Executor => self.take_turn::<Claim>(actor, run, |_, _| None).await?,
            CaseRole::Supervisor => {
                self.take_turn::<Verdict>(actor, run, Record::gaps_in)
                    .await?
            }
            CaseRole::Answerer => {
                self.take_turn::<Explanation>(actor, run, |_, _| None)
                    .await?
            }
        };
        for (rubric, number) in self.case.rubrics().zip(1..) {
            let grade = match actor {
                Actor::Agent => self.ask_judge(rubric, number, &turn, &tree, run).await?,
                Actor::Script(_) | Actor::Counterexample(_) => Grade {
                    reason: "This grade is scripted.".into(),
                    passed: matches!(actor, Actor::Script(_)),
                },
            };
            turn.grades.insert(rubric.into(), grade);
        }
        if self.case.is_met_by(&turn) {
            info!("✓ passed");
        } else {
            info!("✗ failed");
        }
        Ok(turn)
    }

    /// Lets `actor` take the role's turn. Gives what was seen of it, and the files that it left.
    async fn take_turn<A: Answer>(
        &self,
        actor: Actor<'_>,
        run: &mut StagedRun<'_>,
        gaps: impl Fn(&Record, &A) -> Option<String>,
    ) -> Result<(Observed, TreeId)> {
        let role = self.case.scene.role.as_role();
        let prompt = match (&self.case.scene.request, role) {
            (Some(question), Role::Answerer) => run.present_question(question).await?,
            _ => run.present(role).await?,
        };
        let record = run.record().clone();
        let context = run.agent_context().clone();
        let workspace = &*run.workspace();
        let mut recorder = TurnRecorder::new(workspace).await?;
        let (answer, usage): (A, _) = match actor {
            Actor::Script(script) | Actor::Counterexample(script) => {
                (script.play(&context, &mut recorder).await?, script.usage())
            }
            Actor::Agent => {
                let mut agent = self
                    .agents
                    .new_agent(role, &record.contract, &context, workspace)
                    .await?;
                agent.recorder = Some(recorder);
                let evidence = &self.context.evidence;
                let answer = self
                    .agents
                    .ask(&mut agent, &prompt, evidence, |answer| {
                        gaps(&record, answer)
                    })
                    .await?;
                recorder = agent.recorder.take().expect("an agent keeps its recorder");
                (answer, agent.meter().usage())
            }
        };
        let tree = workspace.capture().await?.tree;
        let mut turn = recorder
            .finish(record.working_tree(), &tree, &self.case.assertions)
            .await?;
        turn.answer = json!(answer);
        turn.usage = usage;
        Ok((context.secrets.scrub(&turn)?, tree))
    }

    /// Has a model grade `turn` by the case's rubric of this number.
    async fn ask_judge(
        &self,
        rubric: &str,
        number: usize,
        turn: &Observed,
        tree: &TreeId,
        run: &mut StagedRun<'_>,
    ) -> Result<Grade> {
        let record = run.record().clone();
        let workspace = run.workspace();
        let diff = workspace
            .repository
            .bounded_diff(
                record.working_tree(),
                tree,
                JUDGED_DIFF_BYTES,
                &record.contract.standards.quality.test_paths,
            )
            .await?;
        let findings = record.ledger(record.attempts.len()).open;
        let consultation = Consultation {
            role: Role::Judge,
            standards: self.standards,
            values: json!({"rubric": rubric, "role": self.case.scene.role, "findings": findings, "request": self.case.scene.request, "task": record.contract.task, "turn": Transcript::of(turn), "diff": diff}),
            base: &record.origin.base,
            tree,
            evidence: self.context.evidence.folder(&format!("judge-{number}")),
        };
        self.agents.consult(consultation, workspace, |_| None).await
    }
}

/// The files that `edits` make of those in `record`.
async fn tree_of(edits: &Edits, repository: &Repository, record: &Record) -> Result<TreeId> {
    let start = match &edits.patch {
        Some(patch) => repository
            .apply(&record.origin.base.tree, patch)
            .await
            .context("The case's patch does not apply")?,
        None => record.working_tree().clone(),
    };
    let mut blobs = Vec::new();
    for (path, text) in &edits.files {
        blobs.push(match text {
            Some(text) => repository.edit(path, text).await?,
            None => (path.clone(), None),
        });
    }
    repository.splice(&start, &blobs).await
}
