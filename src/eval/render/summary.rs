//! What every format says of the whole run.

use super::cells::Label;
use crate::eval::results::{CaseResult, Mode, Run, Status};
use crate::report::cost;
use crate::text::count;

/// "3 cases: 2 passed, 1 failed.", and for a live run what it cost.
pub fn headline(run: &Run) -> String {
    let mut parts = Vec::new();
    for label in Label::ALL {
        let number = run
            .cases
            .iter()
            .filter(|case| Label::of(case) == label)
            .count();
        if number > 0 {
            parts.push(format!("{number} {}", label.word()));
        }
    }
    let mut headline = format!("{}: {}.", count(run.cases.len(), "case"), parts.join(", "));
    if run.mode == Mode::Live {
        headline += &format!(" Spent: {}.", cost(run.usage));
    }
    headline
}

/// What the figures do not show.
pub fn caveats(run: &Run) -> Vec<&'static str> {
    let stale: Vec<&CaseResult> = run
        .cases
        .iter()
        .filter(|case| case.status == Status::Stale)
        .collect();
    let mut caveats = Vec::new();
    if run.mode == Mode::Replay {
        caveats.push("This was a replay: it checks the assertions and the harness. Only `--live` checks a model.");
    }
    if run.cases.iter().any(CaseResult::is_scripted) {
        caveats.push("A scripted turn is written in its case. No model played it.");
    }
    if stale.iter().any(|case| case.is_scripted()) {
        caveats.push(
            "Record stale scripted cases again with `--scripted --record`, which needs no key.",
        );
    }
    if stale.iter().any(|case| !case.is_scripted()) {
        caveats.push("Record stale cases with `--live --record`.");
    }
    caveats
}
