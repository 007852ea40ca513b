//! Earlier runs, one JSON line each, and the comparison of a new run with them.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::results::{CaseResult, Comparison, Run, VERSION};
use super::statistics::{ALPHA, Score};
use crate::input::Problem;

/// How many runs the baseline pools. One small batch can hardly show a drop.
const POOLED_RUNS: usize = 5;

/// The file in a batch's folder that holds its run.
pub const RESULTS: &str = "results.json";

#[derive(Default)]
pub struct History {
    /// The runs, oldest first.
    pub runs: Vec<Run>,
}

impl History {
    /// Reads a history, the output of `--json`, or the results in a batch's folder.
    pub fn load(path: &Path) -> Result<Self, Problem> {
        let in_batch = path.join(RESULTS);
        if path.is_dir() && !in_batch.is_file() {
            let cause = format!("the folder holds no `{RESULTS}`");
            let problem = Problem::new(cause, "Name a folder that `--batch` wrote.");
            return Err(problem.in_file(&path.display().to_string()));
        }
        let path = if path.is_dir() { &in_batch } else { path };
        let history = match fs::read_to_string(path) {
            Ok(text) => Self::parse(&text),
            Err(error) => Err(not_a_history(format!("it cannot be read: {error}"))),
        };
        history.map_err(|problem| problem.in_file(&path.display().to_string()))
    }

    /// The latest run that [`Self::load`] finds.
    pub fn load_last(path: &Path) -> Result<Run, Problem> {
        let last = Self::load(path)?.runs.pop();
        last.ok_or_else(|| not_a_history("it holds no run").in_file(&path.display().to_string()))
    }

    /// Reads a history, which is empty if its file does not exist yet.
    pub fn load_or_start(path: &Path) -> Result<Self, Problem> {
        match path.try_exists() {
            Ok(false) => Ok(Self::default()),
            Ok(true) | Err(_) => Self::load(path),
        }
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        let mut history = Self::default();
        let entries = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        for (entry, number) in entries.zip(1..) {
            let entry = entry
                .map_err(|error| not_a_history("it is not JSON").on_line(Some(error.line())))?;
            let version = &entry["version"];
            if *version != VERSION {
                return Err(not_a_history(format!(
                    "run {number} has format {version}, and this Galley reads {VERSION}"
                )));
            }
            let run = serde_json::from_value(entry)
                .map_err(|error| not_a_history(format!("run {number}: {error}")))?;
            history.forget_earlier_states_of(&run);
            history.runs.push(run);
        }
        Ok(history)
    }

    /// A batch that went on after an error has an entry for each time. Only the last one counts.
    pub fn forget_earlier_states_of(&mut self, run: &Run) {
        self.runs.retain(|earlier| !run.is_same_batch(earlier));
    }

    /// The line to add for `run`. Only the figures are kept, and nothing that an agent wrote.
    pub fn entry(run: &Run) -> serde_json::Result<String> {
        let mut run = run.clone();
        for case in &mut run.cases {
            case.notes.clear();
            case.failures.clear();
        }
        if let Some(end_to_end) = &mut run.end_to_end {
            end_to_end.keep_only_figures();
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
        if let Some(end_to_end) = &mut run.end_to_end {
            let latest_first = self.runs.iter().rev();
            end_to_end.conclude(latest_first.filter_map(|earlier| {
                let other = earlier.end_to_end.as_ref()?;
                Some((
                    format!("{}, {}", other.configuration, earlier.minute()),
                    other,
                ))
            }));
        }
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
