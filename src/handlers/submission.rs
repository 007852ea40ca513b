//! What a writer has vouched for in somebody's pull request: which commit, and which text.
//!
//! A job may start long after its command, and an outsider can push or edit in between.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;

use super::job::Job;
use super::runner;
use crate::contract::visible_text;
use crate::forge::github::contributions::{ClosedIssue, PullFacts};
use crate::forge::github::trust;
use crate::ids::CommitId;
use crate::task::{Provenance, Submission};
use crate::text::{clip, without_invisible};

/// For the description, and for each issue. Every prompt holds them.
const MAX_TEXT_BYTES: usize = 20_000;

/// The pull request as the workflow's event shows it. Each kind of event has only some of this.
#[derive(Deserialize)]
struct Event {
    comment: Option<Words>,
    review: Option<Words>,
    #[serde(alias = "issue")]
    pull_request: Option<SeenPull>,
}

#[derive(Deserialize)]
struct Words {
    #[serde(alias = "submitted_at")]
    created_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct SeenPull {
    #[serde(default)]
    title: String,
    body: Option<String>,
    head: Option<SeenHead>,
}

#[derive(Deserialize)]
struct SeenHead {
    sha: CommitId,
}

/// The pull request as `sender`, a writer, has put it before Galley. `None` if an outsider may have pushed since.
pub async fn vouched(job: &Job, pull: &PullFacts, sender: &str) -> Result<Option<Submission>> {
    let event: Event = serde_json::from_str(&runner::event_payload()?)
        .context("The event does not describe the pull request")?;
    let asked_at = event.comment.or(event.review);
    let asked_at = asked_at.and_then(|words| words.created_at);
    let provenance = provenance(job, pull).await?;
    let mut title = pull.title.clone();
    let mut body = pull.body.clone();
    if provenance == Provenance::Outsider {
        let seen = event
            .pull_request
            .context("The event has no pull request")?;
        let is_same_head = match &seen.head {
            Some(head) => head.sha == pull.head,
            None => asked_at.is_some_and(|time| !may_be_pushed_since(pull, time)),
        };
        if !is_same_head {
            return Ok(None);
        }
        title = seen.title;
        body = seen.body.unwrap_or_default();
    }

    // With no command, it was the author who put the issues before Galley, by naming them.
    let vouched_at = asked_at.or(pull.last_edited_at).unwrap_or(pull.created_at);
    let mut parts = vec![shown(job, &body)];
    for issue in pull.closed_issues() {
        let is_vouched = issue.last_edited_at < Some(vouched_at) || issue.editor() == Some(sender);
        parts.push(issue_text(job, issue, is_vouched));
    }
    let base = pull.base.as_ref().context("Its base branch is gone")?;
    Ok(Some(Submission {
        title: job
            .secrets()
            .redact(&without_invisible(&title))
            .into_owned(),
        description: parts.join("\n\n").trim().to_owned(),
        branch: pull.branch.clone(),
        head: pull.head.clone(),
        base_branch: base.name.clone(),
        base_tip: base.tip().clone(),
        provenance,
    }))
}

/// A bot can push a branch here only if an admin has installed it.
async fn provenance(job: &Job, pull: &PullFacts) -> Result<Provenance> {
    let is_insider = match pull.author() {
        _ if pull.is_from_fork => false,
        Some(author) => trust::is_writer(&job.github, author).await?,
        None => pull.is_by_bot(),
    };
    Ok(if is_insider {
        Provenance::Insider
    } else {
        Provenance::Outsider
    })
}

/// A comment's event names no commit, so times have to tell. A commit's own date can only speak against it.
fn may_be_pushed_since(pull: &PullFacts, asked_at: Timestamp) -> bool {
    let is_dated_since = pull
        .committed_at()
        .is_some_and(|date| asked_at < date && date <= Timestamp::now());
    pull.fork_pushed_at() >= Some(asked_at) || is_dated_since
}

fn issue_text(job: &Job, issue: &ClosedIssue, is_vouched: bool) -> String {
    let number = issue.number;
    if !is_vouched {
        return format!("It closes issue {number}, which is left out because it was edited since.");
    }
    let text = shown(job, &format!("{}\n\n{}", issue.title, issue.body));
    format!("## It closes issue {number}: {text}")
}

fn shown(job: &Job, markdown: &str) -> String {
    let visible = visible_text(markdown);
    clip(&job.secrets().redact(visible.trim()), MAX_TEXT_BYTES).into_owned()
}
