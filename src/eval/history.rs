//! Earlier runs, one JSON line each, and the comparison of a new run with them.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

use super::results::{CaseResult, Comparison, Run, VERSION};
use super::statistics::{ALPHA, Score};
use crate::input::Problem;

/// The baseline pools this many runs, since one small batch can hardly show a drop.
const POOLED_RUNS: usize = 5;

/// Oldest first.
#[derive(Default)]
pub struct History(pub Vec<Run>);

impl History {
    /// Reads a history, or the output of `--json`.
    pub fn load(path: &Path, may_be_new: bool) -> Result<Self, Problem> {
        let problem = |line, cause: String| {
            let fix = "Name a file that `--history` or `--json` wrote.";
            Problem::new(cause, fix)
                .in_file(&path.display().to_string())
                .on_line(line)
        };
        let text = match fs::read_to_string(path) {
            Err(error) if may_be_new && error.kind() == ErrorKind::NotFound => String::new(),
            text => text.map_err(|error| problem(None, format!("it cannot be read: {error}")))?,
        };
        let read = |(index, entry): (usize, serde_json::Result<Value>)| {
            let entry =
                entry.map_err(|error| problem(Some(error.line()), "it is not JSON".into()))?;
            if entry["version"] != VERSION {
                let cause = format!(
                    "run {} has format {}, and this Galley reads {VERSION}",
                    index + 1,
                    entry["version"]
                );
                return Err(problem(None, cause));
            }
            serde_json::from_value(entry)
                .map_err(|error| problem(None, format!("run {}: {error}", index + 1)))
        };
        serde_json::Deserializer::from_str(&text)
            .into_iter()
            .enumerate()
            .map(read)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// The line to add for `run`. Only the figures are kept, and nothing that an agent wrote.
    pub fn entry(run: &Run) -> serde_json::Result<String> {
        let figures = |case: &CaseResult| CaseResult {
            notes: Vec::new(),
            failures: Vec::new(),
            ..case.clone()
        };
        Ok(serde_json::to_string(&Run {
            cases: run.cases.iter().map(figures).collect(),
            ..*run
        })? + "\n")
    }

    /// The earlier results of the same case. A script's never mix with a model's.
    pub fn of<'a>(
        &'a self,
        case: &'a CaseResult,
    ) -> impl DoubleEndedIterator<Item = (&'a Run, &'a CaseResult)> {
        let is_same =
            |it: &&CaseResult| it.name == case.name && it.is_scripted() == case.is_scripted();
        self.0.iter().filter_map(move |run| {
            Some((
                run,
                run.cases
                    .iter()
                    .find(is_same)
                    .filter(|it| it.score.trials > 0)?,
            ))
        })
    }

    /// Flags the drops that chance does not explain. Bonferroni's correction keeps the chance of any false alarm
    /// in the whole run within [`ALPHA`].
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

    /// Regressions are left out, so that one that lasts does not become the norm.
    fn baseline(&self, case: &CaseResult) -> Option<Score> {
        let earlier = self.of(case).rev().map(|(_, earlier)| earlier);
        let sound = earlier.filter(|it| it.case_digest == case.case_digest && !it.is_regression());
        let add = |a: Score, b: Score| Score {
            passes: a.passes + b.passes,
            trials: a.trials + b.trials,
        };
        sound
            .take(POOLED_RUNS)
            .map(|it| it.score)
            .reduce(add)
            .filter(|_| case.score.trials > 0)
    }
}
