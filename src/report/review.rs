//! A verdict as one pull request review, with its findings inline where GitHub can place them.

use super::markdown::{Page, code, line, text};
use super::marker;
use crate::contract::Finding;
use crate::ids::CommitId;
use crate::task::Record;
use crate::task::Review;
use crate::task::acceptance::Shortfall;
use crate::text::{count, fenced};

/// Each is a write against GitHub's rate limit, and a notification.
const MAX_INLINE: usize = 30;
const MAX_DETAIL_CHARS: usize = 6000;

#[derive(Debug, Clone, PartialEq)]
pub struct PostedReview {
    /// Both bodies start with it.
    pub marker: String,
    pub commit: CommitId,
    pub body: String,
    pub comments: Vec<InlineComment>,
    /// With every finding in it, for when GitHub refuses an anchor.
    pub body_alone: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct InlineComment {
    pub path: String,
    pub line: u32,
    pub body: String,
}

pub fn review(record: &Record, index: usize) -> Option<PostedReview> {
    let attempt = &record.attempts[index];
    let review = attempt.review.as_ref()?;
    let marker = marker::review(&record.origin.nonce, index + 1);
    let (before, after) = (record.ledger(index), record.ledger(index + 1));
    // A finding that is repeated has its thread already.
    let is_inline =
        |it: &&Finding| !before.is_open(it.id()) && review.anchored.iter().any(|id| id == it.id());
    let inline: Vec<_> = review
        .verdict
        .findings
        .iter()
        .filter(is_inline)
        .take(MAX_INLINE)
        .collect();

    let body = |inline: &[&Finding]| {
        let mut page = Page::default();
        page.paragraph(&marker);
        let heading = if attempt.is_accepted() {
            "✅ Accepted"
        } else {
            "❌ Not accepted"
        };
        page.paragraph(&format!("### {heading} (attempt {})", index + 1));
        page.paragraph(&text(&review.verdict.summary, 4000));
        page.list("In the way", obstacles(review));
        page.list(
            "Resolved",
            after.resolved[before.resolved.len()..]
                .iter()
                .map(|it| headline(it)),
        );
        for finding in review
            .verdict
            .findings
            .iter()
            .filter(|it| !inline.contains(it))
        {
            let place = finding.path.as_ref().map(|path| match finding.line {
                Some(line) => format!(" at {}", code(&format!("{path}:{line}"))),
                None => format!(" in {}", code(path)),
            });
            page.paragraph(&format!(
                "---\n{}{}",
                headline(finding),
                place.unwrap_or_default()
            ));
            page.paragraph(&text(&finding.detail, MAX_DETAIL_CHARS));
            page.paragraph(
                &finding
                    .suggestion
                    .as_ref()
                    .map(|it| text(&fenced(it, ""), 2000))
                    .unwrap_or_default(),
            );
        }
        page.finish()
    };
    Some(PostedReview {
        commit: attempt.commit.clone()?,
        body: body(&inline),
        body_alone: body(&[]),
        comments: inline
            .iter()
            .filter_map(|finding| comment(record, finding))
            .collect(),
        marker,
    })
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

fn comment(record: &Record, finding: &Finding) -> Option<InlineComment> {
    let mut page = Page::default();
    page.paragraph(&marker::finding(&record.origin.nonce, finding.id()));
    page.paragraph(&headline(finding));
    page.paragraph(&text(&finding.detail, MAX_DETAIL_CHARS));
    // Word for word, as a maintainer may commit it with a click. An empty one would delete the line.
    if let Some(suggestion) = finding
        .suggestion
        .as_ref()
        .filter(|it| !it.trim().is_empty())
    {
        page.paragraph(&fenced(suggestion, "suggestion"));
    }
    Some(InlineComment {
        path: finding.path.clone()?,
        line: finding.line?,
        body: page.finish(),
    })
}

/// The markers of the threads whose findings are resolved.
pub fn resolved(record: &Record) -> Vec<String> {
    let had_thread = |id: &&str| {
        let mut reviews = record
            .attempts
            .iter()
            .filter_map(|attempt| attempt.review.as_ref());
        reviews.any(|review| review.anchored.iter().any(|anchored| anchored == id))
    };
    let ledger = record.ledger(record.attempts.len());
    ledger
        .resolved
        .iter()
        .map(|finding| finding.id())
        .filter(had_thread)
        .map(|id| marker::finding(&record.origin.nonce, id))
        .collect()
}

pub fn headline(finding: &Finding) -> String {
    format!(
        "**{} · {}** {}",
        finding.id(),
        finding.severity,
        line(&finding.title, 300)
    )
}
