//! The status comment on the issue, and the label that goes with it.

use jiff::Timestamp;

use super::description::for_people;
use super::markdown::{Page, code, line, mark, text};
use super::pull::pull_request;
use super::{criteria, fix, marker, series, spend};
use crate::contract::{ClaimStatus, Discussion};
use crate::task::{Attempt, Ending, Outcome, Purpose, Record, Step, TaskKey, next};
use crate::text::count;

/// The state labels. An issue has one of them at most.
pub const LABELS: [&str; 5] = [WORKING, DONE, NEEDS_INPUT_LABEL, NEEDS_HUMAN, PAUSED];
const WORKING: &str = "galley:working";
const DONE: &str = "galley:done";
pub const NEEDS_INPUT_LABEL: &str = "galley:needs-input";
const NEEDS_HUMAN: &str = "galley:needs-human";
const PAUSED: &str = "galley:paused";
const MAX_DETAILS: usize = 30;
pub const LEFT_ALONE: &str = "Galley has stopped. It leaves the pull request alone, even if that comes to conflict or \
    fails CI, until you comment `/galley retry`.";

/// The status comment and the state label as they should be.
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
    if let Some(series::Comment { body, outcome }) = series::status(record) {
        let label = outcome.map_or(Some(WORKING), label_of);
        return Status { body, label };
    }
    let mut page = Page::default();
    page.paragraph(marker::STATUS);
    let step = next(record);
    let (label, signature) = if let Step::Finish(ending) = &step {
        add_ending(&mut page, ending, Some(record));
        if ending.outcome == Outcome::Accepted {
            add_upkeep(&mut page, record);
        }
        (label_of(ending.outcome), spend::summary(record))
    } else {
        page.paragraph("### ⏳ Galley is working");
        page.paragraph(&activity(record, &step));
        page.paragraph(&whereabouts(record));
        (Some(WORKING), "Galley".to_owned())
    };
    page.list("Criteria", judged_criteria(record));
    criteria::add_in_full(&mut page, &record.contract.task.criteria);
    page.table("Attempts", ["", "Gates", "Review"], attempt_rows(record));
    let unheard = unheard_comments(&record.contract.task.discussion);
    let notes = record
        .blocked_hosts
        .iter()
        .chain(&unheard)
        .chain(&record.contract.standards.notes);
    page.list("Notes", notes.map(|note| line(note, 600)));
    page.footer(&with_log_link(&signature, links));
    Status {
        body: page.finish(),
        label,
    }
}

/// The status of a run that ended before it had a contract.
pub fn status_without_record(ending: &Ending, links: &Links) -> Status {
    let mut page = Page::default();
    page.paragraph(marker::STATUS);
    add_ending(&mut page, ending, None);
    if links.run_url.is_some() {
        page.footer(&with_log_link("Galley", links));
    }
    Status {
        body: page.finish(),
        label: label_of(ending.outcome),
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

fn with_log_link(signature: &str, links: &Links) -> String {
    match &links.run_url {
        Some(url) => format!("{signature} · [log]({url})"),
        None => signature.to_owned(),
    }
}

/// What Galley is doing during `step`.
fn activity(record: &Record, step: &Step) -> String {
    // The executor's turn and the gates have the same words, which saves an edit of the comment.
    const WRITING: &str = "the executor writes the change, and the gates test it";
    let settled = record.settled();
    let counted = record.counted(settled);
    let is_uncounted = counted == record.counted(settled.saturating_sub(1));
    let (attempt, activity) = match step {
        Step::Plan => return "The planner is drafting acceptance criteria.".into(),
        Step::Skeleton => return "The skeleton of the acceptance tests is being written.".into(),
        Step::OpenPart(_) | Step::LinkPart(_) | Step::Finish(_) => return String::new(),
        Step::Execute => (counted + 1, WRITING),
        _ if record.contribution.is_some() && is_uncounted => {
            return "Galley is checking the branch as it stands.".into();
        }
        Step::Screen | Step::RunGates | Step::Commit(_) => (counted, WRITING),
        Step::Review => (counted, "the supervisor is reviewing"),
    };
    let last = record.last_number() - (settled - counted);
    format!("Attempt {attempt} of {last}: {activity}.")
}

/// Where the work can be seen, if anywhere.
fn whereabouts(record: &Record) -> String {
    if record.contribution.is_some() {
        let has_unpushed = record
            .attempts
            .last()
            .is_some_and(|last| last.commit.is_none());
        let words = "Work that has not passed the gates is kept, and is not pushed.";
        return if has_unpushed {
            words.into()
        } else {
            String::new()
        };
    }
    match (record.shown.pull, &record.shown.pushed) {
        (Some(number), _) => format!("The work is in #{number}."),
        (None, Some(_)) => format!("The work is on {}.", code(&record.origin.branch)),
        (None, None) => String::new(),
    }
}

fn add_ending(page: &mut Page, ending: &Ending, record: Option<&Record>) {
    let heading = heading_of(ending.outcome);
    let pull = record.and_then(|record| record.shown.pull);
    let fixed = record.filter(|record| record.purpose() == Some(Purpose::Fix));
    let (heading, whereabouts) = match (fixed, pull) {
        (Some(record), _) if ending.outcome == Outcome::Accepted => (
            format!("### {heading}: {}", fix::result(record)),
            String::new(),
        ),
        (None, Some(number)) if ending.outcome == Outcome::Accepted => (
            format!("### {heading}: #{number} is ready for your review"),
            String::new(),
        ),
        _ => (
            format!("### {heading}"),
            record.map(whereabouts).unwrap_or_default(),
        ),
    };
    page.paragraph(&heading);
    page.paragraph(&text(&ending.reason, 8000));
    let details = ending.details.iter().take(MAX_DETAILS);
    let details = details.map(|detail| match record {
        Some(record) => line(&for_people(record, detail), 1000),
        None => line(detail, 1000),
    });
    page.list("", details);
    if let Some(record) = fixed {
        fix::add_work(page, record);
    }
    let advice = match record {
        Some(record)
            if ending.outcome == Outcome::NeedsInput && record.origin.key.issue().is_some() =>
        {
            "Answer in a comment, or comment `/galley retry` and your answer.".to_owned()
        }
        Some(record)
            if ending.outcome == Outcome::NeedsHuman
                && !record.why_nothing_may_change().is_empty() =>
        {
            "Edit the issue's allowed or forbidden paths, then comment `/galley restart`."
                .to_owned()
        }
        Some(_) | None => way_to_go_on(ending),
    };
    if let Some(record) = record
        && matches!(ending.outcome, Outcome::NeedsHuman | Outcome::NeedsInput)
    {
        page.paragraph(&offer_to_allow(record));
    }
    page.paragraph(format!("{whereabouts} {advice}").trim_start());
}

/// What has become of the pull request since it was ready.
fn add_upkeep(page: &mut Page, record: &Record) {
    if record.round.mends > 0 {
        page.paragraph(&format!(
            "Galley has mended {} with {}. The result went through the gates and the review again.",
            count(record.round.mends as usize, "conflict"),
            code(&record.origin.base_branch)
        ));
    }
    if record.round.is_left_alone {
        page.paragraph(LEFT_ALONE);
    }
}

/// How to open the protected paths that are in the task's way. It is empty if none is.
fn offer_to_allow(record: &Record) -> String {
    let mut paths = record.protected_paths_wanted();
    if paths.is_empty() {
        return String::new();
    }
    for path in paths.iter_mut().filter(|path| path.contains([' ', ','])) {
        *path = format!("\"{path}\"");
    }
    let paths = paths.join(" ");
    match record.origin.key {
        TaskKey::Local(_) => format!(
            "The work needs {}. To let it change that, narrow `protected_paths` in the quality profile.",
            code(&paths)
        ),
        TaskKey::Issue(_) | TaskKey::Pull(_) => format!(
            "A protected path is in the way. To open it to this task alone, comment {}.",
            code(&format!("/galley allow {paths}"))
        ),
    }
}

// `Answered`, `Checked`, `Skipped` and `Refused` are outcomes of a job, and no task ends with them.

fn heading_of(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Accepted => "✅ Galley is done",
        Outcome::Reviewed => "🔍 Galley has reviewed this",
        Outcome::NeedsInput => "❓ Galley has a question",
        Outcome::Paused => "⏸️ Galley is paused",
        Outcome::Stopped => "⏹️ Galley has stopped",
        Outcome::Invalid => "⚠️ Galley cannot read this task",
        Outcome::Failed => "❌ Galley failed",
        Outcome::NeedsHuman
        | Outcome::Answered
        | Outcome::Checked
        | Outcome::Skipped
        | Outcome::Refused => "🙋 Galley needs a maintainer",
    }
}

fn label_of(outcome: Outcome) -> Option<&'static str> {
    match outcome {
        Outcome::Accepted => Some(DONE),
        Outcome::NeedsInput | Outcome::Invalid => Some(NEEDS_INPUT_LABEL),
        Outcome::Paused => Some(PAUSED),
        Outcome::Stopped | Outcome::Reviewed => None,
        Outcome::Failed
        | Outcome::NeedsHuman
        | Outcome::Answered
        | Outcome::Checked
        | Outcome::Skipped
        | Outcome::Refused => Some(NEEDS_HUMAN),
    }
}

fn way_to_go_on(ending: &Ending) -> String {
    let advice = match ending.outcome {
        Outcome::Paused => return when_it_resumes(ending.resume_at),
        Outcome::Accepted => "To ask for more, comment `/galley retry` and what you want.",
        Outcome::Reviewed => "To have Galley mend what it found, comment `/galley fix`.",
        Outcome::NeedsInput => "Comment `/galley retry` and your answer.",
        Outcome::Stopped => "To go on, comment `/galley retry`.",
        Outcome::Invalid | Outcome::Failed => "Mend that, then comment `/galley retry`.",
        Outcome::NeedsHuman
        | Outcome::Answered
        | Outcome::Checked
        | Outcome::Skipped
        | Outcome::Refused => {
            "Comment `/galley retry`, with advice if you have any, or `/galley restart`."
        }
    };
    advice.to_owned()
}

fn when_it_resumes(resume_at: Option<u64>) -> String {
    let when = match resume_at.map(|seconds| Timestamp::from_second(seconds as i64)) {
        Some(Ok(time)) => format!(" after {}", time.strftime("%Y-%m-%d %H:%M UTC")),
        Some(Err(_)) | None => String::new(),
    };
    format!(
        "The work is saved, and the schedule resumes it{when}. To go on now, comment `/galley retry`."
    )
}

/// A note on each kind of comment that agents do not get.
fn unheard_comments(discussion: &Discussion) -> Vec<String> {
    let mut notes = Vec::new();
    if discussion.by_others > 0 {
        notes.push(format!(
            "Galley left out {} by people without write permission. Agents see one that a writer quotes.",
            count(discussion.by_others, "comment")
        ));
    }
    if discussion.too_old > 0 {
        notes.push(format!(
            "Galley left out {} by writers, for lack of room.",
            count(discussion.too_old, "older comment")
        ));
    }
    notes
}

/// Each criterion, marked as the latest review judged it.
fn judged_criteria(record: &Record) -> Vec<String> {
    let mut attempts = record.attempts.iter().rev();
    let review = attempts.find_map(|attempt| attempt.review.as_ref());
    let mut items = Vec::new();
    for criterion in &record.contract.task.criteria {
        let judgement = review.and_then(|review| review.verdict.criterion(&criterion.id));
        items.push(format!(
            "{} {}",
            mark(judgement.map(|judgement| judgement.passed)),
            criteria::in_brief(criterion)
        ));
    }
    items
}

/// A row for each attempt on which the gates have ruled, or with which the executor stopped.
fn attempt_rows(record: &Record) -> impl Iterator<Item = [String; 3]> {
    let numbered = record.attempts.iter().zip(1usize..);
    numbered
        .filter(|(attempt, _)| has_met_the_gates(attempt) || stop_of(attempt).is_some())
        .map(|(attempt, number)| {
            [
                name_cell(record, attempt, number),
                gates_cell(record, attempt),
                review_cell(attempt),
            ]
        })
}

fn has_met_the_gates(attempt: &Attempt) -> bool {
    attempt.gate_report.is_some() || (attempt.claim.is_some() && !attempt.may_be_pushed())
}

fn name_cell(record: &Record, attempt: &Attempt, number: usize) -> String {
    match &attempt.commit {
        Some(commit) if attempt.is_contributed() => format!("{commit:.7}, as it came"),
        _ if record.contribution.is_some() && !attempt.is_turn => "A merge".into(),
        _ => record.counted(number).to_string(),
    }
}

/// How the executor's turn stopped short of the gates, if it did.
fn stop_of(attempt: &Attempt) -> Option<&'static str> {
    match attempt.claim.as_ref().filter(|_| attempt.is_turn)?.status {
        ClaimStatus::Completed => None,
        ClaimStatus::NeedsInput => Some("➖ asked a question"),
        ClaimStatus::Blocked => Some("➖ was blocked"),
    }
}

fn gates_cell(record: &Record, attempt: &Attempt) -> String {
    // The screening refuses a tree without a change, which is no fault of a turn that stopped.
    let skeleton = record.skeleton.as_ref().map(|skeleton| &skeleton.tree);
    let is_untouched = attempt.tree == record.origin.base.tree || skeleton == Some(&attempt.tree);
    if let Some(stop) = stop_of(attempt)
        && (is_untouched || attempt.failures().next().is_none())
    {
        return stop.into();
    }
    let mut failed: Vec<_> = attempt
        .failures()
        .map(|failure| failure.gate.to_string())
        .collect();
    failed.dedup();
    if !failed.is_empty() {
        return format!("❌ {}", failed.join(", "));
    }
    match attempt
        .gate_report
        .as_ref()
        .map(|report| report.waivers.len())
    {
        None => String::new(),
        Some(0) => "✅".into(),
        Some(waivers) => format!("✅ with {}", count(waivers, "waiver")),
    }
}

fn review_cell(attempt: &Attempt) -> String {
    let Some(review) = &attempt.review else {
        return String::new();
    };
    match review.verdict.findings.len() {
        _ if attempt.is_accepted() => "✅ accepted".into(),
        0 => "❌ not accepted".into(),
        findings => format!("❌ {}", count(findings, "finding")),
    }
}
