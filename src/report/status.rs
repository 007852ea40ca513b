//! The status comment on the issue, and the label that goes with it.

use super::markdown::{Page, code, line, text};
use super::{footer, mark};
use crate::review::{Trial, Verdict};
use crate::state::{Attempt, Ending, Outcome, Record, Step, next};
use crate::text::count;

/// How Galley finds its own comment again.
pub const STATUS_MARKER: &str = "<!-- galley:status -->";
pub const LABELS: [&str; 5] = [WORKING, DONE, NEEDS_INPUT, NEEDS_HUMAN, PAUSED];
const WORKING: &str = "galley:working";
const DONE: &str = "galley:done";
const NEEDS_INPUT: &str = "galley:needs-input";
const NEEDS_HUMAN: &str = "galley:needs-human";
const PAUSED: &str = "galley:paused";

#[derive(Debug, Clone, PartialEq)]
pub struct Status {
    pub body: String,
    pub label: &'static str,
}

/// What the record does not know about the place where it is shown.
#[derive(Debug, Clone, Default)]
pub struct Links {
    pub pull: Option<u64>,
    pub run_url: Option<String>,
    /// The label that starts Galley.
    pub label: String,
}

pub fn status(record: &Record, links: &Links) -> Status {
    let mut page = Page::default();
    page.paragraph(STATUS_MARKER);
    let label = match next(record) {
        Step::Finish(ending) => tell_ending(&mut page, &ending, links),
        step => {
            let (done, budget) = (record.attempts.len(), record.contract.loop_budget);
            page.paragraph("### ⏳ Galley is working");
            page.paragraph(&match step {
                Step::Plan => "The planner is drafting acceptance criteria.".into(),
                Step::Skeleton => "The skeleton of the acceptance tests is being written.".into(),
                Step::Execute => {
                    format!("Attempt {} of {budget}: the executor is writing the change.", done + 1)
                }
                Step::Review => format!("Attempt {done} of {budget}: the supervisor is reviewing."),
                _ => format!("Attempt {done} of {budget}: the gates are running."),
            });
            WORKING
        }
    };
    match links.pull {
        Some(number) => page.paragraph(&format!("The work is in #{number}.")),
        None if record.published().is_some() && label != WORKING => {
            page.paragraph(&format!(
                "If it could be pushed, the work is on {}.",
                code(&record.origin.branch)
            ));
        }
        None => {}
    }
    let verdict = record.attempts.iter().rev().find_map(|attempt| Some(&attempt.review.as_ref()?.verdict));
    let criteria = record.contract.task.criteria.iter().map(|criterion| {
        let passed = verdict.and_then(|verdict| verdict.criterion(&criterion.id)).map(|it| it.passed);
        format!("{} **{}** {}", mark(passed), line(&criterion.id, 40), line(&criterion.text, 600))
    });
    page.list("Criteria", criteria);
    let attempts = record.attempts.iter().enumerate().map(|(index, attempt)| {
        let verdict = attempt.review.as_ref().map(|review| &review.verdict);
        [(index + 1).to_string(), gates(attempt), review(verdict, record.is_accepted(index))]
    });
    page.table("Attempts", ["", "Gates", "Review"], attempts);
    page.list("Notes", record.contract.standards.notes.iter().map(|note| line(note, 600)));
    let run = links.run_url.as_ref().map(|url| format!(" · [log]({url})")).unwrap_or_default();
    page.paragraph(&format!("<sub>{}{run}</sub>", footer(record)));
    Status { body: page.finish(), label }
}

/// For a run that ended before it had a contract.
pub fn status_without_record(ending: &Ending, links: &Links) -> Status {
    let mut page = Page::default();
    page.paragraph(STATUS_MARKER);
    let label = tell_ending(&mut page, ending, links);
    page.paragraph(&links.run_url.as_ref().map(|url| format!("<sub>[log]({url})</sub>")).unwrap_or_default());
    Status { body: page.finish(), label }
}

fn tell_ending(page: &mut Page, ending: &Ending, links: &Links) -> &'static str {
    let (heading, label, first) = match ending.outcome {
        Outcome::Accepted => ("✅ Galley is done", DONE, ""),
        Outcome::NeedsInput => {
            ("❓ Galley has a question", NEEDS_INPUT, "put the answers in the issue, then ")
        }
        Outcome::Paused => ("⏸️ Galley is paused", PAUSED, ""),
        Outcome::Invalid => ("⚠️ Galley cannot read this task", NEEDS_INPUT, "mend that, then "),
        Outcome::Failed => ("❌ Galley failed", NEEDS_HUMAN, "mend that, then "),
        _ => ("🙋 Galley needs a maintainer", NEEDS_HUMAN, "edit the issue or push to the branch, then "),
    };
    page.paragraph(&format!("### {heading}"));
    page.paragraph(&text(&ending.reason, 8000));
    page.list("", ending.details.iter().take(30).map(|detail| line(detail, 1000)));
    if ending.outcome != Outcome::Accepted {
        page.paragraph(&format!(
            "To go on, {first}remove the {} label and add it again.",
            code(&links.label)
        ));
    }
    label
}

fn gates(attempt: &Attempt) -> String {
    let mut failed: Vec<_> = attempt.failures().map(|failure| failure.gate.to_string()).collect();
    failed.dedup();
    match &attempt.trial {
        _ if !failed.is_empty() => format!("❌ {}", failed.join(", ")),
        Some(Trial { waivers, .. }) if !waivers.is_empty() => {
            format!("✅ with {}", count(waivers.len(), "waiver"))
        }
        Some(_) => "✅".into(),
        None => String::new(),
    }
}

fn review(verdict: Option<&Verdict>, is_accepted: bool) -> String {
    match verdict {
        None => String::new(),
        Some(_) if is_accepted => "✅ accepted".into(),
        Some(verdict) if verdict.findings.is_empty() => "❌ not accepted".into(),
        Some(verdict) => format!("❌ {}", count(verdict.findings.len(), "finding")),
    }
}
