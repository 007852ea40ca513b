//! What every format says of the whole run.

use super::cells::Label;
use crate::eval::end_to_end::Judgement;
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
    let mut sentences = Vec::new();
    if !run.cases.is_empty() {
        sentences.push(format!(
            "{}: {}.",
            count(run.cases.len(), "case"),
            parts.join(", ")
        ));
    }
    if let Some(end_to_end) = &run.end_to_end {
        let trials = end_to_end.trials.iter();
        let solved = trials.filter(|trial| trial.judgement() == Judgement::Solved);
        let all = count(end_to_end.trials.len(), "trial");
        sentences.push(format!(
            "{all} of history cases: {} solved.",
            solved.count()
        ));
    }
    if sentences.is_empty() {
        sentences.push("No case was run.".into());
    }
    let mut headline = sentences.join(" ");
    if run.mode == Mode::Live {
        headline += &format!(" Spent: {}.", cost(run.usage));
    }
    headline
}

/// What the figures do not show.
pub fn caveats(run: &Run) -> Vec<String> {
    let stale: Vec<&CaseResult> = run
        .cases
        .iter()
        .filter(|case| case.status == Status::Stale)
        .collect();
    let mut caveats = Vec::new();
    if run.mode == Mode::Replay && !run.cases.is_empty() {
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
    let mut caveats: Vec<_> = caveats.into_iter().map(String::from).collect();
    if !run.needs_live.is_empty() {
        let cases = count(run.needs_live.len(), "history case");
        caveats.push(format!(
            "Passed over: {cases}, which only `--live` can run."
        ));
    }
    if let Some(shard) = run.shard {
        caveats.push(format!(
            "This is shard {shard}. `galley eval merge` joins it with the others."
        ));
    }
    for number in &run.missing_shards {
        caveats.push(format!(
            "The results and the spend of shard {number} are missing."
        ));
    }
    caveats
}
