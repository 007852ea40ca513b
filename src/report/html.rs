//! A run as one HTML page, with no script and nothing to fetch. The template escapes all text.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;
use serde_json::{Value, json};

use super::spend::cost;
use crate::task::{Attempt, Record, Step, next};
use crate::text::{clip, count, one_line};
use crate::trace::TraceEvent;

/// What the page shows of one diff, one trace and one tool call. The evidence's files hold the rest.
pub const MAX_DIFF_BYTES: usize = 256 * 1024;
const MAX_EVENTS: usize = 400;
const MAX_OUTPUT_BYTES: usize = 2000;

/// What the evidence holds about an attempt, beyond the record.
pub struct AttemptFiles {
    pub diff: Option<String>,
    pub traces: Vec<Trace>,
}

/// The start of what one agent did.
#[derive(Serialize)]
pub struct Trace {
    role: &'static str,
    calls: usize,
    events: Vec<TraceEvent>,
    left_out: usize,
}

impl Trace {
    pub fn new(role: &'static str, events: impl Iterator<Item = TraceEvent>) -> Self {
        let mut trace = Self {
            role,
            calls: 0,
            events: Vec::new(),
            left_out: 0,
        };
        for event in events {
            trace.calls += usize::from(matches!(event, TraceEvent::Call(_)));
            if trace.events.len() < MAX_EVENTS {
                trace.events.push(shortened(event));
            } else {
                trace.left_out += 1;
            }
        }
        trace
    }
}

fn shortened(mut event: TraceEvent) -> TraceEvent {
    let texts = match &mut event {
        TraceEvent::Call(call) => vec![&mut call.input, &mut call.output],
        TraceEvent::Message { text } => vec![text],
    };
    for text in texts {
        *text = clip(text, MAX_OUTPUT_BYTES).into_owned();
    }
    event
}

/// One file's part of a patch.
#[derive(Debug, Default, PartialEq, Serialize)]
struct FileDiff<'a> {
    path: &'a str,
    added: usize,
    removed: usize,
    /// Each line, after the name of its style.
    lines: Vec<(&'static str, &'a str)>,
}

/// Renders the page. `preparation` is what agents did before the first attempt, and `files` has an entry for each
/// attempt.
pub fn page(record: &Record, preparation: &[Trace], files: &[AttemptFiles]) -> Result<String> {
    let mut templates = Environment::new();
    templates.add_filter("counted", |number: usize, noun: &str| count(number, noun));
    templates.add_filter("brief", |text: &str| one_line(text, 110));
    templates.add_filter("spans", code_spans);
    templates.add_template("page.html", include_str!("html.jinja"))?;
    let ending = if let Step::Finish(ending) = next(record) {
        Some(ending)
    } else {
        None
    };
    let attempts = record.attempts.iter().zip(files);
    let attempts: Vec<_> = attempts
        .map(|(attempt, files)| attempt_values(attempt, files))
        .collect();
    let ledger = record.ledger(record.attempts.len());
    let resolved: Vec<_> = ledger.resolved.iter().map(|finding| finding.id()).collect();
    Ok(templates.get_template("page.html")?.render(context! {
        contract => Serde(&record.contract),
        origin => Serde(&record.origin),
        shown => Serde(&record.shown),
        ending => Serde(ending),
        cost => cost(record.usage()),
        criteria => Serde(criteria_values(record)),
        resolved => Serde(resolved),
        before => Serde(preparation),
        attempts => Serde(attempts),
    })?)
}

/// The criteria, each with the supervisor's latest judgement of it.
fn criteria_values(record: &Record) -> Vec<Value> {
    let mut attempts = record.attempts.iter().rev();
    let review = attempts.find_map(|attempt| attempt.review.as_ref());
    let mut values = Vec::new();
    for criterion in &record.contract.task.criteria {
        let judgement = review.and_then(|review| review.verdict.criterion(&criterion.id));
        values.push(json!({"id": criterion.id, "text": criterion.text, "judgement": judgement}));
    }
    values
}

/// How far an attempt got, with the style to show that in.
fn attempt_result(attempt: &Attempt) -> (&'static str, String) {
    if let Some(failure) = attempt.failures().next() {
        return ("bad", format!("Stopped by the {} gate", failure.gate));
    }
    if attempt.is_accepted() {
        return ("good", "Accepted".into());
    }
    let findings = attempt
        .review
        .as_ref()
        .map(|review| review.verdict.findings.len());
    match findings {
        Some(0) => ("warn", "Not accepted".into()),
        Some(number) => (
            "warn",
            format!("Sent back with {}", count(number, "finding")),
        ),
        None if attempt.passed_gates() => ("none", "Passed the gates".into()),
        None => ("none", "Unfinished".into()),
    }
}

fn attempt_values(attempt: &Attempt, AttemptFiles { diff, traces }: &AttemptFiles) -> Value {
    let (tone, result) = attempt_result(attempt);
    let gates = attempt.gate_report.as_ref();
    let proofs = gates
        .into_iter()
        .flat_map(|gates| &gates.proofs)
        .map(|proof| {
            json!({
                "criterion": proof.criterion,
                "test": proof.test,
                "base": proof.base.to_string(),
                "now": proof.now.to_string(),
                "holds": proof.holds(),
            })
        });
    let leads = gates.into_iter().flat_map(|gates| &gates.leads);
    json!({
        "tone": tone,
        "result": result,
        "claim": attempt.claim,
        "trial": gates,
        "review": attempt.review,
        "cost": (attempt.usage.tokens() > 0).then(|| cost(attempt.usage)),
        "failures": attempt.failures().collect::<Vec<_>>(),
        "proofs": proofs.collect::<Value>(),
        "leads": leads.map(ToString::to_string).collect::<Value>(),
        "files": diff.as_deref().map(files),
        "is_cut": diff.as_ref().is_some_and(|diff| diff.len() > MAX_DIFF_BYTES),
        "traces": traces,
    })
}

/// The HTML for text in which backticks mark code, as agents and Galley's own messages write it.
fn code_spans(text: &str) -> minijinja::Value {
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let parts = if is_paired {
        text.split('`').collect()
    } else {
        vec![text]
    };
    let mut html = String::new();
    for (index, part) in parts.into_iter().enumerate() {
        let part = quick_xml::escape::escape(part);
        if index % 2 == 1 {
            html += &format!("<code>{part}</code>");
        } else {
            html += &part;
        }
    }
    minijinja::Value::from_safe_string(html)
}

/// Splits a patch into its files.
fn files(diff: &str) -> Vec<FileDiff<'_>> {
    let mut files: Vec<FileDiff> = Vec::new();
    for line in diff.lines() {
        if let Some(paths) = line.strip_prefix("diff --git ") {
            let path = paths.rsplit_once(" b/").map_or(paths, |(_, path)| path);
            files.push(FileDiff {
                path,
                ..FileDiff::default()
            });
        } else if let Some(file) = files.last_mut() {
            let style = match line.chars().next() {
                Some('@') => "hunk",
                // Git's own header comes before the first hunk.
                _ if file.lines.is_empty() => continue,
                Some('+') => "added",
                Some('-') => "removed",
                _ => "same",
            };
            file.added += usize::from(style == "added");
            file.removed += usize::from(style == "removed");
            file.lines.push((style, line));
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_line_that_looks_like_a_header_is_counted() {
        let diff =
            "diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- old\n+new\n";
        let lines = vec![
            ("hunk", "@@ -1 +1 @@"),
            ("removed", "--- old"),
            ("added", "+new"),
        ];
        assert_eq!(
            files(diff),
            [FileDiff {
                path: "q.sql",
                added: 1,
                removed: 1,
                lines
            }]
        );
    }

    #[test]
    fn a_long_trace_is_cut_and_says_by_how_much() {
        let trace = Trace::new(
            "executor",
            (0..MAX_EVENTS + 3).map(|_| TraceEvent::Message { text: "Hm.".into() }),
        );
        assert_eq!((trace.events.len(), trace.left_out), (MAX_EVENTS, 3));
    }
}
