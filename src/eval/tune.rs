//! Has a model rewrite one role's prompt until a failing case passes, with the role's other cases as guards.
//!
//! The model only answers with text, in a repository that holds nothing but the prompt. The cases were read before
//! it started, and are never read again.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use similar::TextDiff;
use tracing::info;

use super::agents::Desk;
use super::case::{Case, FixtureFile};
use super::proposal::Proposal;
use super::render::{details, interval, player};
use super::results::{Batch, CaseResult, Status};
use super::trial::{Runner, transcript};
use crate::agent::{Prompts, Role};
use crate::contract::{Answer, Standards};
use crate::report::cost;
use crate::report::markdown::{Page, code, defuse, text};
use crate::task::Outcome;
use crate::text::{count, fenced, one_line};

/// A prompt is sent with every request.
const MAX_PROMPT_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Rewrite {
    /// Why the agent failed, and how the new wording helps, in a few sentences.
    reason: String,
    /// The whole new template.
    prompt: String,
}

impl Answer for Rewrite {}

pub struct Tuning<'a> {
    pub runner: Runner<'a>,
    pub target: &'a Case,
    pub rounds: u32,
    /// Where the result belongs, from the repository's root. Default: the override in `.galley/prompts`.
    pub file: Option<String>,
}

/// The cases' results, the target's first, and one of the target's failed turns.
struct Measure {
    results: Vec<CaseResult>,
    failed_turn: Option<Value>,
}

impl Tuning<'_> {
    /// `None` if the case passes as it is. If no rewrite holds, the error is an ending that lists why not.
    pub async fn run(&self) -> Result<Option<Proposal>> {
        let (runner, role) = (&self.runner, self.target.scene.role);
        let (name, standards) = (format!("{}.md", role.name()), runner.standards);
        let built_in = Prompts::built_in_for(role.into())
            .find(|(known, _)| *known == name)
            .expect("each role has one")
            .1;
        let current = standards
            .prompts
            .get(&name)
            .map_or(built_in, String::as_str);
        let guards = runner
            .suite
            .cases
            .iter()
            .filter(|it| it.scene.role == role && it.name != self.target.name);
        let cases: Vec<_> = [self.target].into_iter().chain(guards).collect();

        info!("Measuring `{}` with the prompt as it is", self.target.name);
        let mut before = self.measure(&cases[..1], standards, "before").await?;
        if before.results[0].status == Status::Passed {
            return Ok(None);
        }
        before.results.extend(
            self.measure(&cases[1..], standards, "before")
                .await?
                .results,
        );

        let mut scratch = runner
            .agents
            .scratch_of([FixtureFile::text(&name, current)].iter())
            .await?;

        let record = scratch.record(
            runner
                .agents
                .contract(self.target.scene.task.clone(), standards.clone())?,
        );
        let mut rejected: Vec<(Rewrite, String)> = Vec::new();
        for round in 1..=self.rounds {
            info!(
                "Round {round} of {}: the tuner is rewriting {name}",
                self.rounds
            );
            let values = json!({
                "role": role, "prompt": current, "built_in": built_in, "about": self.target.about, "task": self.target.scene.task,
                "failures": details(&before.results[0]), "turn": before.failed_turn,
                "guards": cases[1..].iter().map(|case| format!("{}: {}", case.name, case.about)).collect::<Value>(),
                "rejected": rejected.iter().map(|(it, why)| json!({"diff": diff(current, &it.prompt), "why": why})).collect::<Value>(),
            });
            let with = |rewrite: &Rewrite| {
                let mut standards = standards.clone();
                standards
                    .prompts
                    .insert(name.clone(), format!("{}\n", rewrite.prompt.trim_end()));
                standards
            };
            let flaw = |rewrite: &Rewrite| match rewrite.prompt.trim() {
                "" => Some("the prompt is empty".into()),
                new if new == current.trim() => Some("the prompt is the same as before".into()),
                new if new.contains(|it: char| it.is_control() && !it.is_whitespace()) => {
                    Some("the prompt holds control characters".into())
                }
                new if new.len() > MAX_PROMPT_BYTES => {
                    Some("the prompt is longer than 64 KiB".into())
                }
                _ => Prompts::new(&with(rewrite).prompts)
                    .and_then(|it| it.rehearse(role.into(), &record))
                    .err()
                    .map(|it| it.to_string()),
            };
            let evidence = runner.evidence.folder(&format!("round-{round}"));
            let desk = Desk {
                workspace: &mut scratch.workspace,
                base: &scratch.base,
                tree: &scratch.base.tree,
                standards,
            };
            let rewrite = runner
                .agents
                .consult(Role::Tuner, desk, &values, &evidence, flaw)
                .await?;
            let verdict = match flaw(&rewrite) {
                Some(flaw) => Err(format!("It cannot be used: {flaw}")),
                None => {
                    self.hold(&cases, &with(&rewrite), &before.results, round)
                        .await?
                }
            };
            match verdict {
                Ok(after) => {
                    let new = with(&rewrite).prompts[&name].clone();
                    let body = self.describe(
                        &rewrite.reason,
                        &diff(current, &new),
                        [&before.results, &after],
                        rejected.len(),
                    );
                    let path = self
                        .file
                        .clone()
                        .unwrap_or_else(|| format!(".galley/prompts/{name}"));
                    let title = defuse(&format!(
                        "Tune the {}'s prompt for {}",
                        role.name(),
                        after[0].name
                    ))
                    .into();
                    let before = std::fs::read_to_string(runner.suite.root.join(&path)).ok();
                    return Ok(Some(Proposal {
                        title,
                        body,
                        path,
                        before,
                        after: new,
                    }));
                }
                Err(why) => {
                    info!("  ✗ {}", why.lines().next().unwrap_or_default());
                    rejected.push((rewrite, why));
                }
            }
        }
        let reason = format!(
            "No rewrite held in {}. Spent: {}.",
            count(self.rounds as usize, "round"),
            cost(runner.agents.spent())
        );
        let reasons = rejected.iter().map(|(_, why)| one_line(why, 400)).collect();
        Err(Outcome::NeedsHuman.because(reason).with(reasons).into())
    }

    /// The target, then the guards, then all again. The first two batches chose the rewrite and so flatter it: only
    /// the third one's results are given.
    async fn hold(
        &self,
        cases: &[&Case],
        standards: &Standards,
        before: &[CaseResult],
        round: u32,
    ) -> Result<Result<Vec<CaseResult>, String>> {
        let mut after = Vec::new();
        for (batch, range) in [
            ("target", 0..1),
            ("guard", 1..cases.len()),
            ("confirming", 0..cases.len()),
        ] {
            after = self
                .measure(
                    &cases[range.clone()],
                    standards,
                    &format!("round-{round}/{batch}"),
                )
                .await?
                .results;
            let is_broken = |(was, now): &(&CaseResult, &CaseResult)| {
                let must_pass = was.status == Status::Passed || was.name == before[0].name;
                now.status != Status::Passed && (must_pass || now.score.passes < was.score.passes)
            };
            if let Some((was, now)) = before[range].iter().zip(&after).find(is_broken) {
                let summary = format!(
                    "In the {batch} batch, `{}` passed {}. Before, it passed {}.",
                    now.name, now.score, was.score
                );
                return Ok(Err(format!("{summary}\n{}", details(now))));
            }
        }
        Ok(Ok(after))
    }

    /// An error says nothing about a prompt, so it ends the tuning.
    async fn measure(
        &self,
        cases: &[&Case],
        standards: &Standards,
        label: &str,
    ) -> Result<Measure> {
        let runner = Runner {
            standards,
            evidence: self.runner.evidence.folder(label),
            ..self.runner
        };
        let batches = runner.run(cases).await?;
        if let Some((case, error)) = cases
            .iter()
            .zip(&batches)
            .find_map(|(case, it)| Some((case, it.errors.first()?)))
        {
            return Err(Outcome::Failed
                .because(format!(
                    "Nothing was changed. A trial of `{}` ended in an error: {error}",
                    case.name
                ))
                .into());
        }
        let failed_turn = |Batch { recording, .. }: &Batch| {
            let fails = |seen: &&_| {
                self.target
                    .assertions
                    .iter()
                    .any(|assertion| assertion.check(seen).is_some())
            };
            recording.trials.iter().find(fails).map(transcript)
        };
        let results = cases
            .iter()
            .zip(&batches)
            .map(|(case, batch)| CaseResult::of(case, batch, 1))
            .collect();
        Ok(Measure {
            results,
            failed_turn: batches.first().and_then(failed_turn),
        })
    }

    fn describe(
        &self,
        reason: &str,
        diff: &str,
        [before, after]: [&[CaseResult]; 2],
        rejected: usize,
    ) -> String {
        let mut page = Page::default();
        page.paragraph(&format!(
            "A model rewrote this prompt so that {} passes. It says:",
            code(&after[0].name)
        ));
        page.paragraph(&text(reason, 3000));
        let rate = |it: &CaseResult| format!("{} ({})", it.score, interval(it));
        let rows = before
            .iter()
            .zip(after)
            .map(|(was, now)| [code(&now.name), rate(was), rate(now)]);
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
        page.paragraph(&fenced(diff, "diff"));
        page.finish()
    }
}

fn diff(old: &str, new: &str) -> String {
    TextDiff::from_lines(old, new)
        .unified_diff()
        .context_radius(1)
        .to_string()
}
