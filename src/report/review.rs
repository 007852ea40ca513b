//! A verdict as one pull request review, with its findings inline where GitHub can place them.

use super::markdown::{Page, code, line, source_block, text};
use super::marker;
use crate::contract::Finding;
use crate::ids::CommitId;
use crate::task::acceptance::Shortfall;
use crate::task::{Record, Review};
use crate::text::{count, fenced, one_line};

/// Each is a write against GitHub's rate limit, and a notification.
pub const MAX_INLINE: usize = 30;
const MAX_DETAIL_CHARS: usize = 6000;
/// Half a page, since escaping makes text longer.
const ROOM_FOR_BLOCKING_CHARS: usize = 32_000;

/// A review as it should be on the pull request.
#[derive(Debug, Clone, PartialEq)]
pub struct PostedReview {
    /// The start of both bodies.
    pub marker: String,
    pub commit: CommitId,
    pub body: String,
    pub comments: Vec<InlineComment>,
    /// The body with every finding in it, for when GitHub refuses to place a comment.
    pub body_alone: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct InlineComment {
    pub path: String,
    pub line: u32,
    pub body: String,
}

/// The review of the attempt at `index`, if that was committed and judged.
pub fn review(record: &Record, index: usize) -> Option<PostedReview> {
    let attempt = &record.attempts[index];
    let review = attempt.review.as_ref()?;
    let inline = inline_findings(record, index, review);
    Some(PostedReview {
        marker: marker::review(&record.origin.nonce, index + 1),
        commit: attempt.commit.clone()?,
        body: body(record, index, review, &inline),
        body_alone: body(record, index, review, &[]),
        comments: inline
            .iter()
            .filter_map(|finding| inline_comment(record, finding))
            .collect(),
    })
}

/// The findings that get a thread. One that is repeated has its thread already.
fn inline_findings<'a>(record: &Record, index: usize, review: &'a Review) -> Vec<&'a Finding> {
    let earlier = record.ledger(index);
    by_weight(record, review)
        .into_iter()
        .filter(|finding| is_anchored(review, finding) && !earlier.is_open(finding.id()))
        .take(MAX_INLINE)
        .collect()
}

/// The findings of `review`, with those that block first, since it is the last ones for which room runs out.
fn by_weight<'a>(record: &Record, review: &'a Review) -> Vec<&'a Finding> {
    let mut findings: Vec<_> = review.verdict.findings.iter().collect();
    findings.sort_by_key(|finding| !finding.blocks(&record.contract.standards.quality));
    findings
}

/// Whether `review` placed `finding` on a line of the diff.
fn is_anchored(review: &Review, finding: &Finding) -> bool {
    review.anchored.iter().any(|id| id == finding.id())
}

/// The review's own text, with those findings that are not `inline`.
fn body(record: &Record, index: usize, review: &Review, inline: &[&Finding]) -> String {
    let number = index + 1;
    let heading = if record.attempts[index].is_accepted() {
        "✅ Accepted"
    } else {
        "❌ Not accepted"
    };
    let resolved_earlier = record.ledger(index).resolved.len();
    let resolved_now = record.ledger(number).resolved.split_off(resolved_earlier);

    let mut page = Page::default();
    page.paragraph(&marker::review(&record.origin.nonce, number));
    page.paragraph(&format!("### {heading} (attempt {number})"));
    page.paragraph(&text(&review.verdict.summary, 4000));
    page.list("In the way", obstacles(review));
    let mut findings = by_weight(record, review);
    findings.retain(|finding| !inline.contains(finding));
    add_findings(&mut page, record, &findings);
    page.list("Resolved", resolved_now.into_iter().map(headline));
    page.finish()
}

/// Adds `findings` in their order. Those that block share the room, so that each of them has a place.
pub fn add_findings(page: &mut Page, record: &Record, findings: &[&Finding]) {
    let quality = &record.contract.standards.quality;
    let blocking = findings.iter().filter(|finding| finding.blocks(quality));
    let share = ROOM_FOR_BLOCKING_CHARS / blocking.count().max(1);
    for finding in findings {
        // A finding has up to three long parts.
        add_finding(page, finding, MAX_DETAIL_CHARS.min(share / 3));
    }
}

/// Where a finding is, as it follows its headline.
pub fn place(finding: &Finding) -> String {
    match (&finding.path, finding.line) {
        (Some(path), Some(line)) => format!(" at {}", code(&format!("{path}:{line}"))),
        (Some(path), None) => format!(" in {}", code(path)),
        (None, _) => String::new(),
    }
}

fn add_finding(page: &mut Page, finding: &Finding, limit: usize) {
    page.paragraph(&format!("---\n{}{}", headline(finding), place(finding)));
    page.paragraph(&text(&finding.detail, limit));
    if let Some(suggestion) = &finding.suggestion {
        page.paragraph(&text(&fenced(suggestion, ""), limit));
    }
    add_test(page, finding, limit);
}

fn add_test(page: &mut Page, finding: &Finding, limit: usize) {
    let Some(test) = &finding.test else {
        return;
    };
    let name = code(&one_line(&test.name, 200));
    page.paragraph(&format!(
        "**Reproduced:** Galley ran {name} in {}, and it fails on this commit.",
        code(&test.path)
    ));
    page.fold("The test", |inside| {
        inside.paragraph(&source_block(&test.content, &test.path, limit));
    });
}

/// What keeps the work from being accepted, without the words of the findings and the summary that stand beside it.
fn obstacles(review: &Review) -> Vec<String> {
    let mut obstacles = Vec::new();
    let mut below = Vec::new();
    for (index, words) in review.shortfalls.iter().enumerate() {
        match review.causes.get(index) {
            Some(Shortfall::OpenFinding { id, .. })
                if review
                    .verdict
                    .findings
                    .iter()
                    .any(|finding| finding.id() == id) =>
            {
                below.push(id.as_str())
            }
            Some(Shortfall::NotAccepted { .. }) => {}
            _ => obstacles.push(line(words, 400)),
        }
    }
    if !below.is_empty() {
        obstacles.push(format!(
            "{} below: {}",
            count(below.len(), "finding"),
            below.join(", ")
        ));
    }
    obstacles
}

pub fn inline_comment(record: &Record, finding: &Finding) -> Option<InlineComment> {
    let mut page = Page::default();
    page.paragraph(&marker::finding(&record.origin.nonce, finding.id()));
    page.paragraph(&headline(finding));
    page.paragraph(&text(&finding.detail, MAX_DETAIL_CHARS));
    // A suggestion stays word for word, as a maintainer may commit it with a click. An empty one would delete the line.
    if let Some(suggestion) = &finding.suggestion
        && !suggestion.trim().is_empty()
    {
        page.paragraph(&fenced(suggestion, "suggestion"));
    }
    add_test(&mut page, finding, MAX_DETAIL_CHARS);
    Some(InlineComment {
        path: finding.path.clone()?,
        line: finding.line?,
        body: page.finish(),
    })
}

/// The markers of the threads whose findings are resolved.
pub fn resolved_threads(record: &Record) -> Vec<String> {
    let resolved = record.ledger(record.attempts.len()).resolved.into_iter();
    resolved
        .filter(|finding| has_thread(record, finding))
        .map(|finding| marker::finding(&record.origin.nonce, finding.id()))
        .collect()
}

pub fn has_thread(record: &Record, finding: &Finding) -> bool {
    let attempts = record.attempts.iter();
    attempts
        .filter_map(|attempt| attempt.review.as_ref())
        .any(|review| is_anchored(review, finding))
}

/// A finding on one line: its id, severity and title.
pub fn headline(finding: &Finding) -> String {
    let title = line(&finding.title, 300);
    format!("**{} · {}** {title}", finding.id(), finding.severity)
}
