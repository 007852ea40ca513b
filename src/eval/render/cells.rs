//! What every format says of one case, as plain text. A cell that does not apply is empty.

use crate::eval::results::{CaseResult, Failure, Status};
use crate::text::{count, one_line};

/// A case's result in one word.
#[derive(Clone, Copy, PartialEq)]
pub enum Label {
    Passed,
    Failed,
    Regressed,
    Stale,
    Error,
}

impl Label {
    pub const ALL: [Self; 5] = [
        Self::Passed,
        Self::Failed,
        Self::Regressed,
        Self::Stale,
        Self::Error,
    ];

    pub fn of(case: &CaseResult) -> Self {
        if case.is_regression() {
            return Self::Regressed;
        }
        match case.status {
            Status::Passed => Self::Passed,
            Status::Failed => Self::Failed,
            Status::Stale => Self::Stale,
            Status::Error => Self::Error,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Regressed => "regressed",
            Self::Stale => "stale",
            Self::Error => "error",
        }
    }
}

pub fn label(case: &CaseResult) -> &'static str {
    Label::of(case).word()
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub fn score(case: &CaseResult) -> String {
    if case.score.trials == 0 {
        String::new()
    } else if case.min_pass_rate < 1.0 {
        format!("{} (needs {})", case.score, percent(case.min_pass_rate))
    } else {
        case.score.to_string()
    }
}

/// Whether the trials are a sample. A script does the same every time, so it has no statistics.
fn is_sample(case: &CaseResult) -> bool {
    case.score.trials > 0 && !case.is_scripted()
}

pub fn interval(case: &CaseResult) -> String {
    if is_sample(case) {
        case.interval.map(percent).join("–")
    } else {
        String::new()
    }
}

pub fn pass_k(case: &CaseResult) -> String {
    if is_sample(case) {
        format!("pass^{} {:.2}", case.k, case.pass_k)
    } else {
        String::new()
    }
}

pub fn baseline(case: &CaseResult) -> String {
    match case.baseline {
        Some(earlier) if earlier.p < 0.001 => format!("was {}, p < 0.001", earlier.score),
        Some(earlier) if earlier.p < 1.0 => format!("was {}, p = {:.3}", earlier.score, earlier.p),
        Some(earlier) => format!("was {}", earlier.score),
        None => String::new(),
    }
}

pub fn player(case: &CaseResult) -> String {
    match &case.player {
        Some(player) => one_line(&player.to_string(), 100),
        None => String::new(),
    }
}

/// What went wrong, on any number of lines.
pub fn details(case: &CaseResult) -> String {
    let mut lines = case.notes.clone();
    for Failure { trials, breach } in &case.failures {
        let place = match breach.line {
            Some(line) => format!("{}:{line}", case.file),
            None => case.file.clone(),
        };
        let all_trials = count(case.score.trials as usize, "trial");
        lines.push(format!("{place}: Expected: {}", breach.assertion));
        lines.push(format!(
            "  Broken in {trials} of {all_trials}. {}",
            breach.problem
        ));
        for line in &breach.excerpt {
            lines.push(format!("    {line}"));
        }
    }
    lines.join("\n")
}
