//! Runs cases: sets each scene with the real engine, and lets an agent or the case's script take one turn in it.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;
use tracing::{Instrument, info, info_span};

use super::agents::{Agents, Desk, Question, Scratch};
use super::case::{Case, Earlier, FixtureFile, Role, Script};
use super::recording::{Player, Recording};
use super::replay::PromptDigests;
use super::results::Batch;
use super::suite::Suite;
use crate::agent::{self, TurnRecorder};
use crate::contract::{
    AgentChoice, AgentSettings, Answer, Claim, Contract, Environment, Standards, Task,
};
use crate::engine::{RunContext, StagedRun, ending_of};
use crate::evidence::Evidence;
use crate::ids::{Revision, TreeId};
use crate::sandbox::{Exit, Job};
use crate::task::Outline;
use crate::task::{Outcome, Record};
use crate::text::clip;
use crate::trace::{Event, Grade, Observed, Tool, ToolCall, Usage};
use crate::workspace::Repository;

/// Unless the task has a `timeout_ms`.
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const OUTPUT_BYTES: usize = 2000;
const JUDGED_DIFF_BYTES: usize = 40_000;

impl Answer for Grade {}

/// How cases are played.
#[derive(Clone)]
pub struct Plan {
    /// `None` plays the scripts.
    pub agent: Option<AgentChoice>,
    pub trials: u32,
    pub jobs: usize,
}

pub struct Runner<'a> {
    pub agents: &'a Agents,
    pub suite: &'a Suite,
    pub plan: &'a Plan,
    /// The suite's, unless a prompt is being tried.
    pub standards: &'a Standards,
    pub evidence: Evidence,
}

impl Runner<'_> {
    /// One batch for each of `cases`. It fails only for what would stop them all.
    pub async fn run(&self, cases: &[&Case]) -> Result<Vec<Batch>> {
        let prompts = PromptDigests::new(self.standards);
        let batch = |case: &&Case| {
            Ok(Batch {
                recording: Recording::new(case, self.player(case)?, prompts.of(case)),
                errors: Vec::new(),
            })
        };
        let mut batches = cases.iter().map(batch).collect::<Result<Vec<_>>>()?;
        // Round by round, so that a cap that is reached leaves every case with some trials.
        let trials = (1..=self.plan.trials)
            .flat_map(|number| (0..cases.len()).map(move |index| (index, number)));
        let trials = futures_util::stream::iter(trials)
            .map(async |(index, number)| (index, self.guarded(cases[index], number).await));
        for (index, result) in trials
            .buffer_unordered(self.plan.jobs)
            .collect::<Vec<_>>()
            .await
        {
            let Batch { recording, errors } = &mut batches[index];
            match result {
                Ok(mut turns) => {
                    recording.counterexamples = turns.split_off(1);
                    recording.trials.extend(turns);
                }
                Err(error) => errors.push(ending_of(&error, self.evidence.secrets()).reason),
            }
        }
        match self.agents.means.interrupt.reason() {
            Some(ending) => Err(Outcome::Failed.because(ending.reason).into()),
            None => Ok(batches),
        }
    }

    fn player(&self, case: &Case) -> Result<Player> {
        if self.plan.agent.is_none() {
            return Ok(Player::Scripted);
        }
        let (role, contract) = (
            case.scene.role,
            self.contract(case, self.standards.clone())?,
        );
        let settings = if role.writes() {
            contract.executor
        } else {
            contract.supervisor
        };
        self.agents.ensure_usable(&role.name(), &settings)?;
        let AgentSettings {
            cli, model, effort, ..
        } = settings;
        Ok(Player::Agent(AgentChoice {
            cli: Some(cli),
            model,
            effort,
        }))
    }

    /// The case's repository says what is asked. The suite's says who is asked, and with which prompts.
    fn contract(&self, case: &Case, own: Standards) -> Result<Contract> {
        let Environment {
            executor,
            supervisor,
            prices,
            mut pass_env,
            mut shared_paths,
            mut readable_paths,
            ..
        } = self.standards.environment.clone();
        pass_env.extend_from_slice(&own.environment.pass_env);
        shared_paths.extend_from_slice(&own.environment.shared_paths);
        readable_paths.extend_from_slice(&own.environment.readable_paths);
        let environment = Environment {
            executor,
            supervisor,
            prices,
            pass_env,
            shared_paths,
            readable_paths,
            ..own.environment
        };
        let mut task = Task {
            executor: AgentChoice::default(),
            supervisor: AgentChoice::default(),
            ..case.scene.task.clone()
        };
        *if case.scene.role.writes() {
            &mut task.executor
        } else {
            &mut task.supervisor
        } = self.plan.agent.clone().unwrap_or_default();
        self.agents.contract(
            task,
            Standards {
                environment,
                prompts: self.standards.prompts.clone(),
                ..own
            },
        )
    }

    async fn guarded(&self, case: &Case, number: u32) -> Result<Vec<Observed>> {
        if let Some(ending) = self.agents.means.interrupt.reason() {
            return Err(ending.into());
        }
        self.agents.budget.ensure_left()?;
        let limit = case
            .scene
            .task
            .timeout_ms
            .map_or(TIME_LIMIT, Duration::from_millis);
        let trial = tokio::time::timeout(limit, Box::pin(self.trial(case, number)));
        let done = match self.plan.agent {
            Some(_) => {
                trial
                    .instrument(info_span!("task", name = format!("{} {number}", case.name)))
                    .await
            }
            None => trial.with_subscriber(NoSubscriber::new()).await,
        };
        done.map_err(|_| anyhow!("The trial ran for more than {} seconds.", limit.as_secs()))?
    }

    /// The turn, and after it those of any counterexamples.
    async fn trial(&self, case: &Case, number: u32) -> Result<Vec<Observed>> {
        let scripts: Vec<_> = match (&self.plan.agent, &case.script) {
            (Some(_), _) => vec![None],
            (None, Some(script)) => [script]
                .into_iter()
                .chain(&case.counterexamples)
                .map(Some)
                .collect(),
            (None, None) => bail!("The case has no `script`, so only `--live` can run it."),
        };
        let mut scratch = self.scratch(case).await?;
        let (repository, base) = (scratch.workspace.repository.clone(), scratch.base.clone());
        let standards = repository.standards(&base.tree).await?;
        let evidence = self
            .evidence
            .folder(&format!("{}/trial-{number}", case.name));
        let means = RunContext {
            evidence,
            ..self.agents.means.clone()
        };
        let record = scratch.record(self.contract(case, standards)?);
        let mut stage = StagedRun::new(record, &mut scratch.workspace, &means).await?;
        for earlier in &case.scene.attempts {
            let tree = tree_of(earlier, &repository, &base, stage.record().working_tree()).await?;
            stage
                .add(tree, earlier.claim.clone(), earlier.review.clone())
                .await?;
        }
        let mut turns = Vec::new();
        for script in scripts {
            let (mut seen, tree) = match case.scene.role {
                Role::Planner => {
                    self.turn::<crate::contract::Plan>(case, script, &mut stage, &means, |_, _| {
                        None
                    })
                    .await?
                }
                Role::Skeleton => {
                    self.turn::<Outline>(case, script, &mut stage, &means, |_, _| None)
                        .await?
                }
                Role::Executor => {
                    self.turn::<Claim>(case, script, &mut stage, &means, |_, _| None)
                        .await?
                }
                Role::Supervisor => {
                    self.turn(case, script, &mut stage, &means, Record::gaps_in)
                        .await?
                }
            };
            for (rubric, number) in case.rubrics().zip(1..) {
                let evidence = means.evidence.folder(&format!("judge-{number}"));
                let grade = match script {
                    Some(_) => Grade {
                        reason: "This grade is scripted.".into(),
                        passed: turns.is_empty(),
                    },
                    None => {
                        self.judge(rubric, (&seen, &tree), &mut stage, &evidence)
                            .await?
                    }
                };
                seen.grades.insert(rubric.into(), grade);
            }
            let broken = case
                .assertions
                .iter()
                .filter_map(|assertion| assertion.check(&seen))
                .count();
            info!(
                "{}",
                if broken == 0 {
                    "✓ passed"
                } else {
                    "✗ failed"
                }
            );
            turns.push(seen);
        }
        Ok(turns)
    }

    async fn scratch(&self, case: &Case) -> Result<Scratch> {
        let scene = &case.scene;
        if let Some(commit) = &scene.commit {
            return self.agents.scratch_at(&self.suite.root, commit).await;
        }
        let files: Vec<_> = scene
            .files
            .iter()
            .map(|(path, text)| FixtureFile::text(path, text))
            .collect();
        self.agents
            .scratch_of(scene.fixture.files.iter().chain(&files))
            .await
    }

    async fn turn<A: Answer>(
        &self,
        case: &Case,
        script: Option<&Script>,
        stage: &mut StagedRun<'_>,
        means: &RunContext,
        gaps: impl Fn(&Record, &A) -> Option<String>,
    ) -> Result<(Observed, TreeId)> {
        let role = case.scene.role.into();
        let (prompt, record, agency) = (
            stage.present(role).await?,
            stage.record().clone(),
            stage.agent_context().clone(),
        );
        let workspace = &*stage.workspace();
        let mut recorder = TurnRecorder::new(workspace).await?;
        let (answer, usage): (A, _) = match script {
            Some(script) => play(script, &agency, &mut recorder).await?,
            None => {
                let question = Question {
                    role,
                    contract: &record.contract,
                    prompt,
                    evidence: &means.evidence,
                };
                let mut lent = Some(recorder);
                let answer = self
                    .agents
                    .ask((&agency, workspace), question, &mut lent, |it| {
                        gaps(&record, it)
                    })
                    .await?;
                recorder = lent.expect("`ask` gives it back");
                answer
            }
        };
        let tree = workspace.capture().await?;
        let seen = recorder
            .finish(record.working_tree(), &tree, &case.assertions)
            .await?;
        Ok((
            agency.secrets.scrub(&Observed {
                answer: json!(answer),
                usage,
                ..seen
            })?,
            tree,
        ))
    }

    async fn judge(
        &self,
        rubric: &str,
        (seen, tree): (&Observed, &TreeId),
        stage: &mut StagedRun<'_>,
        evidence: &Evidence,
    ) -> Result<Grade> {
        let record = stage.record().clone();
        let workspace = stage.workspace();
        let diff = workspace
            .repository
            .bounded_diff(record.working_tree(), tree, JUDGED_DIFF_BYTES)
            .await?;
        let values = json!({"rubric": rubric, "task": record.contract.task, "turn": transcript(seen), "diff": diff});
        let desk = Desk {
            workspace,
            base: &record.origin.base,
            tree,
            standards: self.standards,
        };
        self.agents
            .consult(agent::Role::Judge, desk, &values, evidence, |_| None)
            .await
    }
}

impl From<Role> for agent::Role {
    fn from(role: Role) -> Self {
        match role {
            Role::Planner => Self::Planner,
            Role::Skeleton => Self::Skeleton,
            Role::Executor => Self::Executor,
            Role::Supervisor => Self::Supervisor,
        }
    }
}

async fn tree_of(
    earlier: &Earlier,
    repository: &Repository,
    base: &Revision,
    before: &TreeId,
) -> Result<TreeId> {
    let start = match &earlier.patch {
        Some(patch) => repository
            .apply(&base.tree, patch)
            .await
            .context("An attempt's patch does not apply")?,
        None => before.clone(),
    };
    let mut edits = Vec::new();
    for (path, text) in &earlier.files {
        edits.push((
            path.clone(),
            if let Some(text) = text {
                Some(repository.store(text).await?)
            } else {
                None
            },
        ));
    }
    repository.splice(&start, &edits).await
}

/// The commands really run, in the sandbox, so the trace holds what they printed and changed.
async fn play<A: Answer>(
    script: &Script,
    agency: &agent::AgentContext,
    recorder: &mut TurnRecorder,
) -> Result<(A, Usage)> {
    let answer: A = serde_json::from_value(script.answer.clone())
        .context("A script's answer does not fit the role")?;
    if let Some(flaw) = answer.flaw() {
        bail!("A script's answer would be refused: {flaw}");
    }
    for step in &script.steps {
        let (mut process, mut output) = (agency.sandbox.spawn(Job::shell(step)).await?, Vec::new());
        let keep = |chunk: &[u8]| {
            output.extend(chunk.iter().take(OUTPUT_BYTES - output.len()));
            Ok(())
        };
        process.drain(keep).await?;
        let (succeeded, output) = (
            process.finish()? == Exit::SUCCESS,
            String::from_utf8_lossy(&output).into(),
        );
        let call = ToolCall {
            tool: Tool::Shell,
            input: step.trim_end().into(),
            output,
            succeeded,
            changed: Vec::new(),
        };
        recorder
            .note(&mut Event::Call(call), SystemTime::now())
            .await?;
    }
    Ok((
        answer,
        Usage {
            output_tokens: script.tokens,
            ..Usage::default()
        },
    ))
}

/// A turn as a judge or a tuner reads it.
pub(super) fn transcript(seen: &Observed) -> Value {
    let line = |event: &Event| match event {
        Event::Call(call) => {
            let input = if call.input.len() > 100 {
                clip(&call.input, OUTPUT_BYTES) + "\n"
            } else {
                "".into()
            };
            format!(
                "{}\n{input}{}\n",
                call.describe(),
                clip(call.output.trim_end(), OUTPUT_BYTES)
            )
        }
        Event::Message { text } => format!("says: {text}\n"),
    };
    json!({"trace": seen.events.iter().map(line).collect::<Vec<_>>().join("\n"), "answer": format!("{:#}", seen.answer)})
}
