//! Earlier runs, one JSON line each, and the comparison of a new run with them.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::results::{CaseResult, Comparison, Run, VERSION};
use super::statistics::{ALPHA, Score};
use crate::input::Problem;

/// How many runs the baseline pools. One small batch can hardly show a drop.
const POOLED_RUNS: usize = 5;

#[derive(Default)]
pub struct History {
    /// The runs, oldest first.
    pub runs: Vec<Run>,
}

impl History {
    /// Reads a history, or the output of `--json`.
    pub fn load(path: &Path) -> Result<Self, Problem> {
        let history = match fs::read_to_string(path) {
            Ok(text) => Self::parse(&text),
            Err(error) => Err(not_a_history(format!("it cannot be read: {error}"))),
        };
        history.map_err(|problem| problem.in_file(&path.display().to_string()))
    }

    /// Reads a history, which is empty if its file does not exist yet.
    pub fn load_or_start(path: &Path) -> Result<Self, Problem> {
        match path.try_exists() {
            Ok(false) => Ok(Self::default()),
            Ok(true) | Err(_) => Self::load(path),
        }
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        let mut runs = Vec::new();
        for entry in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
            let number = runs.len() + 1;
            let entry = entry
                .map_err(|error| not_a_history("it is not JSON").on_line(Some(error.line())))?;
            let version = &entry["version"];
            if *version != VERSION {
                return Err(not_a_history(format!(
                    "run {number} has format {version}, and this Galley reads {VERSION}"
                )));
            }
            runs.push(
                serde_json::from_value(entry)
                    .map_err(|error| not_a_history(format!("run {number}: {error}")))?,
            );
        }
        Ok(Self { runs })
    }

    /// The line to add for `run`. Only the figures are kept, and nothing that an agent wrote.
    pub fn entry(run: &Run) -> serde_json::Result<String> {
        let mut run = run.clone();
        for case in &mut run.cases {
            case.notes.clear();
            case.failures.clear();
        }
        Ok(serde_json::to_string(&run)? + "\n")
    }

    /// The earlier results of the same case that have trials, oldest first. A script's never mix with a model's.
    pub fn of(&self, case: &CaseResult) -> Vec<(&Run, &CaseResult)> {
        let mut results = Vec::new();
        for run in &self.runs {
            let same = run
                .cases
                .iter()
                .find(|other| other.name == case.name && other.is_scripted() == case.is_scripted());
            if let Some(earlier) = same
                && earlier.score.trials > 0
            {
                results.push((run, earlier));
            }
        }
        results
    }

    /// Flags the drops that chance does not explain.
    ///
    /// Bonferroni's correction keeps the chance of any false alarm in the whole run within [`ALPHA`].
    pub fn compare(&self, run: &mut Run) {
        let baselines: Vec<_> = run.cases.iter().map(|case| self.baseline(case)).collect();
        let compared = baselines.iter().flatten().count() as f64;
        for (case, baseline) in run.cases.iter_mut().zip(baselines) {
            case.baseline = baseline.map(|score| {
                let p = (case.score.chance_of_drop_from(score) * compared).min(1.0);
                Comparison {
                    score,
                    p,
                    is_regression: p <= ALPHA,
                }
            });
        }
    }

    /// The pooled score of the latest runs. Regressions are left out, so that one that lasts does not become the norm.
    fn baseline(&self, case: &CaseResult) -> Option<Score> {
        if case.score.trials == 0 {
            return None;
        }
        let latest_first = self.of(case).into_iter().rev().map(|(_, earlier)| earlier);
        let comparable = latest_first
            .filter(|earlier| earlier.case_digest == case.case_digest && !earlier.is_regression());
        comparable
            .take(POOLED_RUNS)
            .map(|earlier| earlier.score)
            .reduce(|sum, score| sum + score)
    }
}

fn not_a_history(cause: impl Into<String>) -> Problem {
    Problem::new(cause, "Name a file that `--history` or `--json` wrote.")
}
