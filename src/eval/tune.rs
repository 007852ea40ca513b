//! Has a model rewrite one role's prompt until a failing case passes, with the role's other cases as guards.
//!
//! The model only answers with text, in a repository that holds nothing but the prompt. The cases were read before
//! it started, and are never read again.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use similar::TextDiff;
use tracing::info;

use super::agents::Consultation;
use super::case::Case;
use super::case_files::FixtureFile;
use super::proposal::Proposal;
use super::render::cells::{details, interval, player};
use super::results::{CaseResult, Status};
use super::runner::Runner;
use super::scratch::Scratch;
use super::transcript::Transcript;
use crate::agent::{Prompts, Role};
use crate::contract::{Answer, Standards};
use crate::report::cost;
use crate::report::markdown::{Page, code, defuse, text};
use crate::task::Record;
use crate::text::fenced;

/// The limit on a new prompt, which is paid for with every request.
const MAX_PROMPT_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Rewrite {
    /// Why the agent failed, and how the new wording helps, in a few sentences.
    reason: String,
    /// The whole new template.
    prompt: String,
}

impl Answer for Rewrite {}

impl Rewrite {
    /// The template as its file would hold it.
    fn file_text(&self) -> String {
        format!("{}\n", self.prompt.trim_end())
    }
}

pub struct Tuning<'a> {
    pub runner: Runner<'a>,
    /// The case that fails.
    pub target: &'a Case,
    /// How many rewrites to try.
    pub rounds: u32,
    /// Where the result belongs, from the repository's root. By default that is the override in `.galley/prompts`.
    pub file: Option<String>,
}

pub enum Tuned {
    PassesAlready,
    Proposal(Proposal),
    NoRewriteHeld,
}

/// How some cases did under one prompt.
struct Measurement {
    results: Vec<CaseResult>,
    /// A turn in which the first case failed.
    failed_turn: Option<Transcript>,
}

/// What came of trying a rewrite.
enum TestResult {
    /// It held, with these results in the confirming batch.
    Held(Vec<CaseResult>),
    Rejected {
        why: String,
    },
}

/// A rewrite that did not hold, as the tuner is told of it.
#[derive(Serialize)]
struct Rejection {
    diff: String,
    why: String,
}

impl Tuning<'_> {
    pub async fn run(&self) -> Result<Tuned> {
        let standards = self.runner.standards;
        let agents = self.runner.agents;
        let cases = self.target_and_guards();
        info!("Measuring `{}` with the prompt as it is", self.target.name);
        let mut before = self.measure(&cases[..1], standards, "before").await?;
        if before.results[0].status == Status::Passed {
            return Ok(Tuned::PassesAlready);
        }
        let guards_before = self.measure(&cases[1..], standards, "before").await?;
        before.results.extend(guards_before.results);

        let name = self.template_name();
        let file = FixtureFile::text(&name, self.current_prompt());
        let mut scratch = Scratch::of_files([&file], agents.account.as_ref()).await?;
        let record =
            scratch.new_record(agents.contract(self.target.scene.task.clone(), standards.clone())?);
        let mut rejections = Vec::new();
        for round in 1..=self.rounds {
            info!(
                "Round {round} of {}: the tuner is rewriting {name}",
                self.rounds
            );
            let consultation = Consultation {
                role: Role::Tuner,
                standards,
                values: self.template_values(&cases[1..], &before, &rejections),
                base: &scratch.base,
                tree: &scratch.base.tree,
                evidence: self.runner.evidence.folder(&format!("round-{round}")),
            };
            let rewrite = agents
                .consult(consultation, &mut scratch.workspace, |rewrite| {
                    self.flaw_in(rewrite, &record)
                })
                .await?;
            let result = match self.flaw_in(&rewrite, &record) {
                Some(flaw) => TestResult::Rejected {
                    why: format!("It cannot be used: {flaw}"),
                },
                None => self.test(&rewrite, &cases, &before.results, round).await?,
            };
            match result {
                TestResult::Held(after) => {
                    return Ok(Tuned::Proposal(self.proposal(
                        &rewrite,
                        &before.results,
                        &after,
                        rejections.len(),
                    )));
                }
                TestResult::Rejected { why } => {
                    info!("  ✗ {}", why.lines().next().unwrap_or_default());
                    rejections.push(Rejection {
                        diff: diff(self.current_prompt(), &rewrite.prompt),
                        why,
                    });
                }
            }
        }
        Ok(Tuned::NoRewriteHeld)
    }

    fn role(&self) -> Role {
        self.target.scene.role.as_role()
    }

    fn template_name(&self) -> String {
        format!("{}.md", self.role().name())
    }

    fn built_in_prompt(&self) -> &'static str {
        Prompts::built_in(&self.template_name()).expect("each role has a system prompt")
    }

    fn current_prompt(&self) -> &str {
        let own = self.runner.standards.prompts.get(&self.template_name());
        own.map_or(self.built_in_prompt(), String::as_str)
    }

    /// The target, followed by the other cases of its role.
    fn target_and_guards(&self) -> Vec<&Case> {
        let mut cases = vec![self.target];
        for case in &self.runner.suite.cases {
            if case.scene.role == self.target.scene.role && case.name != self.target.name {
                cases.push(case);
            }
        }
        cases
    }

    fn template_values(
        &self,
        guards: &[&Case],
        before: &Measurement,
        rejections: &[Rejection],
    ) -> Value {
        let guards: Vec<String> = guards
            .iter()
            .map(|case| format!("{}: {}", case.name, case.about))
            .collect();
        json!({
            "role": self.role().name(),
            "prompt": self.current_prompt(),
            "built_in": self.built_in_prompt(),
            "about": self.target.about,
            "task": self.target.scene.task,
            "failures": details(&before.results[0]),
            "turn": before.failed_turn,
            "guards": guards,
            "rejected": rejections,
        })
    }

    fn standards_with(&self, rewrite: &Rewrite) -> Standards {
        let mut standards = self.runner.standards.clone();
        standards
            .prompts
            .insert(self.template_name(), rewrite.file_text());
        standards
    }

    /// What makes a rewrite not worth a trial. It is rendered for `record` to find mistakes in the template.
    fn flaw_in(&self, rewrite: &Rewrite, record: &Record) -> Option<String> {
        let prompt = rewrite.prompt.trim();
        let flaw = if prompt.is_empty() {
            "the prompt is empty"
        } else if prompt == self.current_prompt().trim() {
            "the prompt is the same as before"
        } else if prompt
            .contains(|character: char| character.is_control() && !character.is_whitespace())
        {
            "the prompt holds control characters"
        } else if prompt.len() > MAX_PROMPT_BYTES {
            "the prompt is longer than 64 KiB"
        } else {
            let prompts = Prompts::new(&self.standards_with(rewrite).prompts);
            let rendered = prompts.and_then(|prompts| prompts.rehearse(self.role(), record));
            return rendered.err().map(|problem| problem.to_string());
        };
        Some(flaw.into())
    }

    /// Tries a rewrite on the target, then on the guards, then on all again.
    ///
    /// The first two batches chose the rewrite and so flatter it. Only the third one's results are given.
    async fn test(
        &self,
        rewrite: &Rewrite,
        cases: &[&Case],
        before: &[CaseResult],
        round: u32,
    ) -> Result<TestResult> {
        let standards = self.standards_with(rewrite);
        let batches = [
            ("target", 0..1),
            ("guard", 1..cases.len()),
            ("confirming", 0..cases.len()),
        ];
        let mut after = Vec::new();
        for (batch, range) in batches {
            let label = format!("round-{round}/{batch}");
            after = self
                .measure(&cases[range.clone()], &standards, &label)
                .await?
                .results;
            for (was, now) in before[range].iter().zip(&after) {
                if !is_good_enough(was, now, &before[0]) {
                    let summary = format!(
                        "In the {batch} batch, `{}` passed {}. Before, it passed {}.",
                        now.name, now.score, was.score
                    );
                    return Ok(TestResult::Rejected {
                        why: format!("{summary}\n{}", details(now)),
                    });
                }
            }
        }
        Ok(TestResult::Held(after))
    }

    /// Runs `cases`, with their evidence under `label`. An error says nothing about a prompt, so it ends the tuning.
    async fn measure(
        &self,
        cases: &[&Case],
        standards: &Standards,
        label: &str,
    ) -> Result<Measurement> {
        let runner = Runner {
            standards,
            evidence: self.runner.evidence.folder(label),
            ..self.runner
        };
        let batches = runner.run(cases).await?;
        let mut results = Vec::new();
        for (case, batch) in cases.iter().zip(&batches) {
            if let Some(error) = batch.errors.first() {
                bail!(
                    "Nothing was changed. A trial of `{}` ended in an error: {error}",
                    case.name
                );
            }
            results.push(CaseResult::of(case, batch, 1));
        }
        let failed_turn = batches.first().and_then(|batch| {
            batch
                .recording
                .trials
                .iter()
                .find(|turn| !cases[0].is_met_by(turn))
        });
        Ok(Measurement {
            results,
            failed_turn: failed_turn.map(Transcript::of),
        })
    }

    fn proposal(
        &self,
        rewrite: &Rewrite,
        before: &[CaseResult],
        after: &[CaseResult],
        rejected: usize,
    ) -> Proposal {
        let path = match &self.file {
            Some(file) => file.clone(),
            None => format!(".galley/prompts/{}", self.template_name()),
        };
        let title = format!(
            "Tune the {}'s prompt for {}",
            self.role().name(),
            after[0].name
        );
        Proposal {
            title: defuse(&title).into(),
            body: self.description(rewrite, before, after, rejected),
            before: std::fs::read_to_string(self.runner.suite.root.join(&path)).ok(),
            after: rewrite.file_text(),
            path,
        }
    }

    fn description(
        &self,
        rewrite: &Rewrite,
        before: &[CaseResult],
        after: &[CaseResult],
        rejected: usize,
    ) -> String {
        let mut page = Page::default();
        page.paragraph(&format!(
            "A model rewrote this prompt so that {} passes. It says:",
            code(&after[0].name)
        ));
        page.paragraph(&text(&rewrite.reason, 3000));
        let rows = before
            .iter()
            .zip(after)
            .map(|(was, now)| [code(&now.name), pass_rate(was), pass_rate(now)]);
        page.table(
            "Pass rates, with 95% intervals",
            ["Case", "Before", "After"],
            rows,
        );
        page.paragraph(&format!(
            "The rates after are from fresh trials with {}, made once the rewrite was chosen. If it did nothing, a gain \
             this large would have a chance of {:.3}. Rewrites rejected: {rejected}. Spent: {}.",
            code(&player(&after[0])),
            before[0].score.chance_of_drop_from(after[0].score),
            cost(self.runner.agents.spent()),
        ));
        page.paragraph(&fenced(
            &diff(self.current_prompt(), &rewrite.file_text()),
            "diff",
        ));
        page.finish()
    }
}

/// Whether a case lets a rewrite through. Only a guard that already failed may fail, and not more often.
fn is_good_enough(was: &CaseResult, now: &CaseResult, target: &CaseResult) -> bool {
    let may_fail = was.status != Status::Passed && was.name != target.name;
    now.status == Status::Passed || (may_fail && now.score.passes >= was.score.passes)
}

fn pass_rate(result: &CaseResult) -> String {
    format!("{} ({})", result.score, interval(result))
}

fn diff(old: &str, new: &str) -> String {
    TextDiff::from_lines(old, new)
        .unified_diff()
        .context_radius(1)
        .to_string()
}
