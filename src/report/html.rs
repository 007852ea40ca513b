//! A run as one HTML page, with no script and nothing to fetch. The template escapes all text.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;
use serde_json::{Value, json};

use super::cost;
use crate::task::{Attempt, Record, Step, next};
use crate::text::{clip, count, one_line};
use crate::trace::Event;

/// What the page shows of one diff, one trace and one tool call. The evidence's files hold the rest.
pub const MAX_DIFF_BYTES: usize = 256 * 1024;
const MAX_EVENTS: usize = 400;
const MAX_OUTPUT_BYTES: usize = 2000;

/// What the evidence holds about an attempt, beyond the record.
pub struct Exhibits {
    pub diff: Option<String>,
    pub traces: Vec<Trace>,
}

#[derive(Serialize)]
pub struct Trace {
    role: &'static str,
    calls: usize,
    events: Vec<Event>,
    left_out: usize,
}

impl Trace {
    pub fn new(role: &'static str, events: impl Iterator<Item = Event>) -> Self {
        let mut trace = Self {
            role,
            calls: 0,
            events: Vec::new(),
            left_out: 0,
        };
        let shorten = |text: &mut String| *text = clip(text, MAX_OUTPUT_BYTES).into_owned();
        for mut event in events {
            match &mut event {
                Event::Call(call) => {
                    trace.calls += 1;
                    [&mut call.input, &mut call.output]
                        .into_iter()
                        .for_each(shorten);
                }
                Event::Message { text } => shorten(text),
            }
            if trace.events.len() < MAX_EVENTS {
                trace.events.push(event)
            } else {
                trace.left_out += 1
            }
        }
        trace
    }
}

#[derive(Debug, Default, PartialEq, Serialize)]
struct FileDiff<'a> {
    path: &'a str,
    added: usize,
    removed: usize,
    /// Each with its style.
    lines: Vec<(&'static str, &'a str)>,
}

/// `before` is what agents did before the first attempt.
pub fn page(record: &Record, before: &[Trace], exhibits: Vec<Exhibits>) -> Result<String> {
    let mut templates = Environment::new();
    templates.add_filter("counted", |number: usize, noun: &str| count(number, noun));
    templates.add_filter("brief", |text: &str| one_line(text, 110));
    templates.add_filter("spans", spans);
    templates.add_template("page.html", include_str!("html.jinja"))?;
    let ending = if let Step::Finish(ending) = next(record) {
        Some(ending)
    } else {
        None
    };
    let attempts: Vec<_> = record
        .attempts
        .iter()
        .zip(&exhibits)
        .map(|(it, shown)| attempt(it, shown))
        .collect();
    let verdict = record
        .attempts
        .iter()
        .rev()
        .find_map(|attempt| Some(&attempt.review.as_ref()?.verdict));
    let criteria = record.contract.task.criteria.iter().map(|criterion| {
        json!({"id": criterion.id, "text": criterion.text, "judgement": verdict.and_then(|it| it.criterion(&criterion.id))})
    });
    let ledger = record.ledger(record.attempts.len());
    Ok(templates.get_template("page.html")?.render(context! {
        contract => Serde(&record.contract),
        origin => Serde(&record.origin),
        shown => Serde(&record.shown),
        ending => Serde(ending),
        cost => cost(record.usage()),
        criteria => Serde(criteria.collect::<Vec<_>>()),
        resolved => Serde(ledger.resolved.iter().map(|finding| finding.id()).collect::<Vec<_>>()),
        before => Serde(before),
        attempts => Serde(attempts),
    })?)
}

fn attempt(attempt: &Attempt, Exhibits { diff, traces }: &Exhibits) -> Value {
    let (tone, result) = match (attempt.failures().next(), &attempt.review) {
        (Some(failure), _) => ("bad", format!("Stopped by the {} gate", failure.gate)),
        _ if attempt.is_accepted() => ("good", "Accepted".into()),
        (_, Some(review)) if review.verdict.findings.is_empty() => ("warn", "Not accepted".into()),
        (_, Some(review)) => (
            "warn",
            format!(
                "Sent back with {}",
                count(review.verdict.findings.len(), "finding")
            ),
        ),
        _ if attempt.passed_gates() => ("none", "Passed the gates".into()),
        _ => ("none", "Unfinished".into()),
    };
    let trial = attempt.trial.as_ref();
    let proofs = trial.into_iter().flat_map(|it| &it.proofs).map(|proof| {
        let (base, now) = (proof.base.to_string(), proof.now.to_string());
        json!({"criterion": proof.criterion, "test": proof.test, "base": base, "now": now, "holds": proof.holds()})
    });
    json!({
        "tone": tone, "result": result, "claim": attempt.claim, "trial": trial, "review": attempt.review,
        "cost": (attempt.usage.tokens() > 0).then(|| cost(attempt.usage)),
        "failures": attempt.failures().collect::<Vec<_>>(),
        "proofs": proofs.collect::<Value>(),
        "leads": trial.into_iter().flat_map(|it| &it.leads).map(ToString::to_string).collect::<Value>(),
        "files": diff.as_deref().map(files),
        "is_cut": diff.as_ref().is_some_and(|diff| diff.len() > MAX_DIFF_BYTES),
        "traces": traces,
    })
}

/// Text in which backticks mark code, as agents and Galley's own messages write it.
fn spans(text: &str) -> minijinja::Value {
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let parts = if is_paired {
        text.split('`').collect()
    } else {
        vec![text]
    };
    let part = |(index, part): (usize, &str)| {
        let part = quick_xml::escape::escape(part);
        if index % 2 == 1 {
            format!("<code>{part}</code>")
        } else {
            part.into_owned()
        }
    };
    minijinja::Value::from_safe_string(parts.into_iter().enumerate().map(part).collect())
}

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
            (0..MAX_EVENTS + 3).map(|_| Event::Message { text: "Hm.".into() }),
        );
        assert_eq!((trace.events.len(), trace.left_out), (MAX_EVENTS, 3));
    }
}
