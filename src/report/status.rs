//! The status comment on the issue, and the label that goes with it.

use super::markdown::{Page, code, line, text};
use super::pull::pull_request;
use super::{footer, mark, marker};
use crate::contract::Verdict;
use crate::task::GateReport;
use crate::task::{Attempt, Ending, Outcome, Record, Shown, Step, next};
use crate::text::count;

pub const LABELS: [&str; 5] = [WORKING, DONE, NEEDS_INPUT, NEEDS_HUMAN, PAUSED];
const WORKING: &str = "galley:working";
const DONE: &str = "galley:done";
const NEEDS_INPUT: &str = "galley:needs-input";
const NEEDS_HUMAN: &str = "galley:needs-human";
const PAUSED: &str = "galley:paused";

#[derive(Debug, Clone, PartialEq)]
pub struct Status {
    pub body: String,
    pub label: Option<&'static str>,
}

/// What the record does not know about the place where it is shown.
#[derive(Debug, Clone, Default)]
pub struct Links {
    pub run_url: Option<String>,
}

pub fn status(record: &Record, links: &Links) -> Status {
    let mut page = Page::default();
    page.paragraph(marker::STATUS);
    let label = match next(record) {
        Step::Finish(ending) => tell_ending(&mut page, &ending, Some(record)),
        step => {
            let (done, budget) = (record.settled(), record.last_number());
            page.paragraph("### ⏳ Galley is working");
            page.paragraph(&match step {
                Step::Plan => "The planner is drafting acceptance criteria.".into(),
                Step::Skeleton => "The skeleton of the acceptance tests is being written.".into(),
                Step::Review => format!("Attempt {done} of {budget}: the supervisor is reviewing."),
                // The same words for both, which saves an edit of the comment.
                step => {
                    let number = done + usize::from(step == Step::Execute);
                    format!(
                        "Attempt {number} of {budget}: the executor writes the change, and the gates test it."
                    )
                }
            });
            page.paragraph(&whereabouts(record));
            Some(WORKING)
        }
    };
    let verdict = record
        .attempts
        .iter()
        .rev()
        .find_map(|attempt| Some(&attempt.review.as_ref()?.verdict));
    let criteria = record.contract.task.criteria.iter().map(|criterion| {
        let passed = verdict
            .and_then(|verdict| verdict.criterion(&criterion.id))
            .map(|it| it.passed);
        format!(
            "{} **{}** {}",
            mark(passed),
            line(&criterion.id, 40),
            line(&criterion.text, 600)
        )
    });
    page.list("Criteria", criteria);
    let judged = record
        .attempts
        .iter()
        .zip(1..)
        .filter(|(it, _)| it.trial.is_some() || (it.claim.is_some() && !it.may_be_pushed()));
    let attempts = judged.map(|(attempt, number)| {
        let verdict = attempt.review.as_ref().map(|review| &review.verdict);
        [
            format!("{number}"),
            gates(attempt),
            review(verdict, attempt.is_accepted()),
        ]
    });
    page.table("Attempts", ["", "Gates", "Review"], attempts);
    page.list(
        "Notes",
        record
            .blocked_hosts
            .iter()
            .chain(&record.contract.standards.notes)
            .map(|note| line(note, 600)),
    );
    let run = links
        .run_url
        .as_ref()
        .map(|url| format!(" · [log]({url})"))
        .unwrap_or_default();
    let spent = if label == Some(WORKING) {
        "Galley".into()
    } else {
        footer(record)
    };
    page.footer(&format!("{spent}{run}"));
    Status {
        body: page.finish(),
        label,
    }
}

/// A task's part of the step's summary: its status, and its pull request's description.
pub fn step_summary(record: &Record, links: &Links) -> String {
    let status = status(record, links).body;
    match pull_request(record) {
        Some(pull) => format!("{status}\n---\n\n{}", pull.body),
        None => status,
    }
}

/// For a run that ended before it had a contract.
pub fn status_without_record(ending: &Ending, links: &Links) -> Status {
    let mut page = Page::default();
    page.paragraph(marker::STATUS);
    let label = tell_ending(&mut page, ending, None);
    links
        .run_url
        .iter()
        .for_each(|url| page.footer(&format!("Galley · [log]({url})")));
    Status {
        body: page.finish(),
        label,
    }
}

fn whereabouts(record: &Record) -> String {
    match &record.shown {
        Shown {
            pull: Some(number), ..
        } => format!("The work is in #{number}."),
        Shown {
            pushed: Some(_), ..
        } => format!("The work is on {}.", code(&record.origin.branch)),
        _ => String::new(),
    }
}

fn tell_ending(page: &mut Page, ending: &Ending, record: Option<&Record>) -> Option<&'static str> {
    const RETRY: &str = "Mend that, then comment `/galley retry`.";
    let time = ending
        .resume_at
        .and_then(|time| jiff::Timestamp::from_second(time as i64).ok());
    let when = time
        .map(|time| format!(" after {}", time.strftime("%Y-%m-%d %H:%M UTC")))
        .unwrap_or_default();
    let resumes = format!(
        "The work is saved, and the schedule resumes it{when}. To go on now, comment `/galley retry`."
    );
    let (heading, label, way_on) = match ending.outcome {
        Outcome::Accepted => (
            "✅ Galley is done",
            Some(DONE),
            "To ask for more, comment `/galley retry` and what you want.",
        ),
        Outcome::NeedsInput => (
            "❓ Galley has a question",
            Some(NEEDS_INPUT),
            "Comment `/galley retry` and your answer.",
        ),
        Outcome::Paused => ("⏸️ Galley is paused", Some(PAUSED), resumes.as_str()),
        Outcome::Stopped => (
            "⏹️ Galley has stopped",
            None,
            "To go on, comment `/galley retry`.",
        ),
        Outcome::Invalid => ("⚠️ Galley cannot read this task", Some(NEEDS_INPUT), RETRY),
        Outcome::Failed => ("❌ Galley failed", Some(NEEDS_HUMAN), RETRY),
        _ => (
            "🙋 Galley needs a maintainer",
            Some(NEEDS_HUMAN),
            "Comment `/galley retry`, with advice if you have any, or `/galley restart`.",
        ),
    };
    let ready = record
        .and_then(|it| it.shown.pull)
        .filter(|_| ending.outcome == Outcome::Accepted);
    let news = ready
        .map(|number| format!(": #{number} is ready for your review"))
        .unwrap_or_default();
    page.paragraph(&format!("### {heading}{news}"));
    page.paragraph(&text(&ending.reason, 8000));
    page.list(
        "",
        ending
            .details
            .iter()
            .take(30)
            .map(|detail| line(detail, 1000)),
    );
    let place = record
        .filter(|_| ready.is_none())
        .map(whereabouts)
        .unwrap_or_default();
    page.paragraph(format!("{place} {way_on}").trim_start());
    label
}

fn gates(attempt: &Attempt) -> String {
    let mut failed: Vec<_> = attempt
        .failures()
        .map(|failure| failure.gate.to_string())
        .collect();
    failed.dedup();
    match &attempt.trial {
        _ if !failed.is_empty() => format!("❌ {}", failed.join(", ")),
        Some(GateReport { waivers, .. }) if !waivers.is_empty() => {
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
