//! Tells what a step came to, in the log and in the evidence.

use serde_json::json;
use tracing::info;

use crate::evidence::Evidence;
use crate::task::{Attempt, Record, Step};
use crate::text::one_line;

/// The folder for the evidence of the attempt with this number, counted from one.
pub fn attempt_folder(evidence: &Evidence, number: usize) -> Evidence {
    evidence.folder(&format!("attempt-{number}"))
}

/// Notes the result of `step`, which `record` now holds.
pub fn note(step: &Step, record: &Record, evidence: &Evidence) {
    let folder = attempt_folder(evidence, record.attempts.len());
    match (step, record.attempts.last()) {
        (Step::Plan, _) => {
            for criterion in &record.contract.task.criteria {
                info!("  {}: {}", criterion.id, criterion.text);
            }
        }
        (Step::Execute, Some(attempt)) => folder.write_json("usage.json", &attempt.usage),
        (Step::Screen | Step::RunGates, Some(attempt)) => note_gates(attempt, &folder),
        (Step::Review, Some(attempt)) => note_review(attempt, &folder),
        (Step::Execute | Step::Screen | Step::RunGates | Step::Review, None)
        | (
            Step::OpenPart(_)
            | Step::LinkPart(_)
            | Step::Skeleton
            | Step::Commit(_)
            | Step::Finish(_),
            _,
        ) => {}
    }
    evidence.write_json("record.json", record);
}

fn note_gates(attempt: &Attempt, folder: &Evidence) {
    for failure in attempt.failures() {
        info!("  ✗ {}: {}", failure.gate, failure.message);
    }
    if attempt.passed_gates() && attempt.has_blind_spots() {
        info!("  no gate failed, but there are blind spots");
    } else if attempt.passed_gates() {
        info!("  ✓ the gates passed");
    }
    folder.write_json(
        "gates.json",
        &json!({"screening": attempt.screening, "trial": attempt.gate_report}),
    );
}

fn note_review(attempt: &Attempt, folder: &Evidence) {
    let Some(review) = &attempt.review else {
        return;
    };
    for shortfall in &review.shortfalls {
        info!("  ✗ {}", one_line(shortfall, 200));
    }
    folder.write_json("usage.json", &attempt.usage);
    folder.write_json("verdict.json", &review.verdict);
}
