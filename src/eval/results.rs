//! What a run of a suite found. As JSON it is both the output and an entry of the history.

use serde::{Deserialize, Serialize};

use super::case::Case;
use super::end_to_end::{EndToEnd, Shard};
use super::recording::{Player, Recording, Stale};
use super::statistics::Score;
use crate::task::Outcome;
use crate::text::one_line;
use crate::trace::{Assertion, Breach, Observed, Usage};

pub const VERSION: u32 = 1;
const MAX_NOTE_CHARS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Replay,
    Scripted,
    Live,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub version: u32,
    pub time: jiff::Timestamp,
    pub mode: Mode,
    /// What this run spent, judges included.
    pub usage: Usage,
    pub cases: Vec<CaseResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_to_end: Option<EndToEnd>,
    /// The history cases that were passed over, since only a live run can play them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs_live: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The numbers of the shards that a merge was not given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_shards: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    Stale,
    Error,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CaseResult {
    pub name: String,
    pub file: String,
    pub about: String,
    pub status: Status,
    pub player: Option<Player>,
    pub case_digest: String,
    pub prompt_digest: String,
    pub score: Score,
    pub min_pass_rate: f64,
    pub interval: [f64; 2],
    pub k: u32,
    pub pass_k: f64,
    pub baseline: Option<Comparison>,
    /// Why it is stale, or what went wrong.
    pub notes: Vec<String>,
    pub failures: Vec<Failure>,
}

/// How a case did in earlier runs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub score: Score,
    /// The chance of such a drop if nothing changed, corrected for the number of cases that were compared.
    pub p: f64,
    pub is_regression: bool,
}

/// A broken assertion: in how many trials it broke, and how in the first of them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub trials: usize,
    #[serde(flatten)]
    pub breach: Breach,
}

/// A case's trials. Those that ended in an error are in neither the recording nor the score.
pub struct Batch {
    pub recording: Recording,
    pub errors: Vec<String>,
}

impl CaseResult {
    /// Judges a batch. `k` is that of pass^k, and is lowered to the number of trials.
    pub fn of(case: &Case, batch: &Batch, k: u32) -> Self {
        let recording = &batch.recording;
        let trials = &recording.trials;
        let score = Score {
            passes: trials.iter().filter(|turn| case.is_met_by(turn)).count() as u32,
            trials: trials.len() as u32,
        };
        let failures = case
            .assertions
            .iter()
            .filter_map(|assertion| failure_of(assertion, trials))
            .collect();
        let notes = notes_on(case, batch);
        let status = match score.rate() {
            Some(rate) if notes.is_empty() && rate >= case.min_pass_rate => Status::Passed,
            Some(_) if notes.is_empty() => Status::Failed,
            _ => Status::Error,
        };
        let k = k.min(score.trials);
        Self {
            status,
            prompt_digest: recording.prompt.clone(),
            score,
            interval: score.interval(),
            k,
            pass_k: if k == 0 { 0.0 } else { score.pass_all(k) },
            notes,
            failures,
            ..Self::without_trials(case, Some(recording.player.clone()))
        }
    }

    pub fn stale(case: &Case, player: Option<Player>, why: &Stale) -> Self {
        Self {
            notes: vec![one_line(&why.to_string(), MAX_NOTE_CHARS)],
            ..Self::without_trials(case, player)
        }
    }

    fn without_trials(case: &Case, player: Option<Player>) -> Self {
        Self {
            name: one_line(&case.name, 200),
            file: one_line(&case.path.display().to_string(), 500),
            about: one_line(&case.about, 300),
            status: Status::Stale,
            player,
            case_digest: case.digest(),
            prompt_digest: String::new(),
            score: Score::default(),
            min_pass_rate: case.min_pass_rate,
            interval: [0.0, 1.0],
            k: 0,
            pass_k: 0.0,
            baseline: None,
            notes: Vec::new(),
            failures: Vec::new(),
        }
    }

    pub fn is_regression(&self) -> bool {
        self.baseline.is_some_and(|baseline| baseline.is_regression)
    }

    pub fn is_scripted(&self) -> bool {
        self.player == Some(Player::Scripted)
    }

    pub fn is_fine(&self) -> bool {
        self.status == Status::Passed && !self.is_regression()
    }
}

fn failure_of(assertion: &Assertion, trials: &[Observed]) -> Option<Failure> {
    let mut breaches = trials.iter().filter_map(|turn| assertion.check(turn));
    let breach = breaches.next()?;
    Some(Failure {
        breach,
        trials: 1 + breaches.count(),
    })
}

/// What keeps a batch from saying anything about the agent: errors, and assertions that cannot fail.
fn notes_on(case: &Case, batch: &Batch) -> Vec<String> {
    let mut notes: Vec<String> = batch
        .errors
        .iter()
        .map(|error| one_line(error, MAX_NOTE_CHARS))
        .collect();
    notes.sort();
    notes.dedup();
    let counterexamples = &batch.recording.counterexamples;
    for assertion in &case.assertions {
        if !counterexamples.is_empty() && failure_of(assertion, counterexamples).is_none() {
            notes.push(format!(
                "No counterexample breaks this assertion: {}",
                assertion.statement
            ));
        }
    }
    notes
}

impl Run {
    pub fn new(mode: Mode, usage: Usage, cases: Vec<CaseResult>) -> Self {
        Self {
            version: VERSION,
            time: jiff::Timestamp::now(),
            mode,
            usage,
            cases,
            end_to_end: None,
            needs_live: Vec::new(),
            shard: None,
            missing_shards: Vec::new(),
        }
    }

    pub fn minute(&self) -> String {
        self.time.strftime("%Y-%m-%d %H:%M UTC").to_string()
    }

    /// Whether something that was to be measured has no result.
    pub fn has_errors(&self) -> bool {
        self.cases.iter().any(|case| case.status == Status::Error)
            || self.end_to_end.iter().any(|part| !part.is_complete())
            || !self.missing_shards.is_empty()
    }

    /// Whether it has so many `trials` of each of `cases` as they are now, and of no other.
    pub fn has_results_of(&self, cases: &[Case], trials: u32) -> bool {
        let results = self
            .cases
            .iter()
            .filter(|case| case.status != Status::Error && case.score.trials == trials);
        let digests = results.map(|case| case.case_digest.clone());
        digests.eq(cases.iter().map(Case::digest))
    }

    /// Whether both are states of one batch, which keeps the time of its start however often it goes on.
    pub fn is_same_batch(&self, other: &Self) -> bool {
        self.end_to_end.is_some() && self.time == other.time && self.shard == other.shard
    }

    /// Takes over the spend and the results of an `earlier` process of the same batch. An error says how they differ.
    pub fn take_over(&mut self, earlier: Self) -> Result<(), &'static str> {
        if earlier.shard != self.shard {
            return Err("is another shard's");
        }
        let (Some(planned), Some(done)) = (&mut self.end_to_end, earlier.end_to_end) else {
            return Err("has no history cases");
        };
        if done.profile_digest == planned.profile_digest {
            self.cases = earlier.cases;
        }
        planned.take_over(done)?;
        self.usage = earlier.usage;
        self.time = earlier.time;
        Ok(())
    }

    pub fn outcome(&self) -> Outcome {
        let mut comparisons = self.end_to_end.iter().flat_map(|part| &part.comparison);
        let has_regressed = comparisons.any(|paired| paired.is_regression());
        if self.has_errors() {
            Outcome::Failed
        } else if self.cases.iter().all(CaseResult::is_fine) && !has_regressed {
            Outcome::Accepted
        } else {
            Outcome::NeedsHuman
        }
    }
}
