//! New tests that the change itself keeps from running, or lets fail.

use crate::gates::change::ChangeAnalysis;
use crate::gates::checks::CheckRuns;
use crate::lang::{TestStatus, written_in};
use crate::task::{Lead, LeadKind, Seen};

/// A skip may be meant for another platform. This marks as graver those in a file whose new test was skipped here.
pub fn mark_skips_that_took_effect(
    change: &ChangeAnalysis,
    checks: &[CheckRuns],
    leads: &mut [Lead],
) {
    let mut skipped = Vec::new();
    for runs in checks {
        for test in runs.change.run.tests() {
            if test.status == TestStatus::Skipped && runs.seen_on_base(&test.name) == Seen::NotRun {
                skipped.push(&test.name);
            }
        }
    }
    for lead in leads.iter_mut().filter(|lead| lead.kind == LeadKind::Skip) {
        let Some(text) = change.test_code.get(&lead.path) else {
            continue;
        };
        let file = [(lead.path.clone(), text.clone())].into();
        if !written_in(skipped.iter().copied(), &file).is_empty() {
            lead.kind = LeadKind::SkippedNewTest;
        }
    }
}
