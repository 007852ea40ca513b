//! The supervisor reviews an attempt that passed the gates.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;
use tracing::info;

use super::tools::{Tools, last_attempt};
use crate::agent::{Diffs, Role};
use crate::contract::{Finding, Verdict};
use crate::engine::journal::attempt_folder;
use crate::task::{Event, Record};
use crate::text::clip;
use crate::workspace::{Repository, Side, View, Workspace};

/// The supervisor can read in the tree whatever these limits leave out.
const DIFF_BYTES: usize = 80_000;
const SINCE_REVIEW_BYTES: usize = 30_000;
const FILE_LIST_BYTES: usize = 10_000;

pub async fn review(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Event> {
    let number = record.attempts.len();
    info!("Attempt {number}: the supervisor is reviewing");
    // Nothing that the executor or the checks left behind may speak to the supervisor.
    workspace
        .check_out_clean(&record.origin.base, &last_attempt(record).tree)
        .await?;
    let diffs = diffs_to_review(record, &workspace.repository).await?;
    let prompt = tools.prompts.supervisor(record, &diffs)?;
    let mut supervisor = tools.new_agent(Role::Supervisor, record, workspace)?;
    let evidence = attempt_folder(&tools.context.evidence, number);
    let answer = tools.ask(&mut supervisor, record, &prompt, &evidence, |verdict| {
        record.gaps_in(verdict)
    });
    match answer.await? {
        Ok(verdict) => reviewed(record, workspace, verdict, tools).await,
        Err(stop) => Ok(Event::Halted(stop.ending())),
    }
}

/// The event for `verdict` on the last attempt.
pub async fn reviewed(
    record: &Record,
    workspace: &Workspace,
    mut verdict: Verdict,
    tools: &Tools<'_>,
) -> Result<Event> {
    // Agents see absolute paths, and often answer with them.
    let root = format!("{}/", workspace.root().display());
    for path in verdict
        .findings
        .iter_mut()
        .filter_map(|finding| finding.path.as_mut())
    {
        *path = path
            .trim_start_matches(&root)
            .trim_start_matches("./")
            .to_owned();
    }
    Ok(Event::Reviewed {
        findings_in_diff: findings_in_diff(record, &workspace.repository, &verdict.findings)
            .await?,
        verdict,
        usage: tools.take_usage(),
    })
}

/// The last attempt as the supervisor is shown it: against the base, and against what was last reviewed.
pub async fn diffs_to_review(record: &Record, repository: &Repository) -> Result<Diffs> {
    let base = &record.origin.base.tree;
    let tree = &last_attempt(record).tree;
    let mut files = String::new();
    for change in repository.changes(base, tree).await? {
        writeln!(files, "{:?} {}", change.kind, change.path)?;
    }
    let mut since_review = None;
    if let Some(reviewed) = record
        .attempts
        .iter()
        .rfind(|attempt| attempt.review.is_some())
    {
        let diff = repository
            .bounded_diff(&reviewed.tree, tree, SINCE_REVIEW_BYTES)
            .await;
        // After a force-push, what was reviewed may be gone.
        since_review = Some(diff.unwrap_or_else(|_| "Unknown.".into()));
    }
    Ok(Diffs {
        files: clip(&files, FILE_LIST_BYTES).into(),
        whole: repository.bounded_diff(base, tree, DIFF_BYTES).await?,
        since_review,
    })
}

/// The indexes of the findings whose line GitHub will show in the pull request.
async fn findings_in_diff(
    record: &Record,
    repository: &Repository,
    findings: &[Finding],
) -> Result<Vec<usize>> {
    if findings.is_empty() {
        return Ok(Vec::new());
    }
    let mut indexes = BTreeSet::new();
    let base = &record.origin.base.tree;
    let diff = repository.diff(base, &last_attempt(record).tree, View::Review, |line| {
        let (Side::Added(number) | Side::Context(number)) = line.side else {
            return;
        };
        for (index, finding) in findings.iter().enumerate() {
            if finding.line == Some(number) && finding.path.as_deref() == Some(line.path) {
                indexes.insert(index);
            }
        }
    });
    diff.await?;
    Ok(indexes.into_iter().collect())
}
