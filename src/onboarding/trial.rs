//! Picks among `galley init`'s proposals by trying them, since only a run shows what works outside CI.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use tracing::info;

use super::diagnosis::{Diagnosis, Level};
use super::proposal::Proposal;
use super::rehearsal::{Rehearsal, Stage};
use crate::engine::Interrupt;
use crate::evidence::Evidence;
use crate::text::one_line;

const NOT_REQUIRED: &str =
    "It is written with `required: false`, so it blocks nothing. Remove that once it works.";

/// A proposal, with what came of it.
pub struct Trial {
    pub proposal: Proposal,
    pub diagnoses: Vec<Diagnosis>,
    merit: Merit,
}

/// The worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Merit {
    HasNoChecks,
    SetUpFails,
    HasNoTestCheck,
    TestsBreak,
    RunsNoTest,
    Works,
}

/// Tries `proposals` in order until one works, and gives the best.
pub async fn best(
    proposals: Vec<Proposal>,
    evidence: &Evidence,
    interrupt: &Interrupt,
) -> Result<Trial> {
    let mut trials: Vec<Trial> = Vec::new();
    for proposal in proposals {
        if let Some(last) = trials.last() {
            if last.merit == Merit::Works || proposal.checks.is_empty() {
                break;
            }
            info!("Trying {} instead", proposal.sources);
        }
        // What an earlier proposal installed must not help this one.
        let mut stage = Stage::open().await?;
        let standards = proposal.standards(&stage.files)?;
        let rehearsal = stage.rehearse(&standards, evidence, interrupt).await?;
        trials.push(Trial::of(proposal, rehearsal));
    }
    let ranked = trials
        .iter()
        .enumerate()
        .min_by_key(|(_, trial)| Reverse(trial.merit));
    let (index, _) = ranked.context("there is nothing to try")?;
    let mut best = trials.remove(index);
    best.proposal
        .notes
        .extend(trials[..index].iter().map(Trial::why_passed_over));
    Ok(best)
}

impl Trial {
    /// Once the tests work, each other check is required if it passes, and only then. It may need what only CI has.
    fn of(mut proposal: Proposal, rehearsal: Rehearsal) -> Self {
        let Rehearsal {
            mut diagnoses,
            passed_tests,
        } = rehearsal;
        let is_problem = |diagnosis: &Diagnosis| diagnosis.level == Level::Problem;
        let mut results = proposal.checks.iter().zip(&diagnoses);
        let has_tests = proposal.checks.iter().any(|check| check.report.is_some());
        let merit = match passed_tests {
            _ if proposal.checks.is_empty() => Merit::HasNoChecks,
            None => Merit::SetUpFails,
            _ if !has_tests => Merit::HasNoTestCheck,
            Some(_)
                if results
                    .any(|(check, diagnosis)| check.report.is_some() && is_problem(diagnosis)) =>
            {
                Merit::TestsBreak
            }
            Some(0) => Merit::RunsNoTest,
            Some(_) => Merit::Works,
        };
        for (check, diagnosis) in proposal.checks.iter_mut().zip(&mut diagnoses) {
            if diagnosis.level == Level::Ok {
                check.required = true;
            } else if is_problem(diagnosis) && merit >= Merit::RunsNoTest {
                check.required = false;
                diagnosis.level = Level::Warning;
                diagnosis.fix = Some(NOT_REQUIRED.into());
            }
        }
        Self {
            proposal,
            diagnoses,
            merit,
        }
    }

    fn why_passed_over(&self) -> String {
        let problem = self
            .diagnoses
            .iter()
            .find(|diagnosis| diagnosis.level == Level::Problem);
        let why = match problem {
            Some(problem) => format!(
                "{}: {}",
                problem.subject,
                problem.fact.lines().next().unwrap_or_default()
            ),
            None => "it runs no test".into(),
        };
        format!(
            "Galley tried {} first, and passed it over ({}).",
            self.proposal.sources,
            one_line(&why, 200)
        )
    }
}
