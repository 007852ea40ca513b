//! The supervisor reviews an attempt that passed the gates, or somebody else's commit, whatever the gates found.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use tracing::info;

use super::finding_tests::{flawed_tests, still_failing};
use super::granted::standing_grants;
use super::tools::{Tools, last_attempt};
use crate::agent::{Diffs, Role};
use crate::change::quoted_path;
use crate::contract::{Finding, Verdict};
use crate::engine::journal::attempt_folder;
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::lang::FileKind;
use crate::report;
use crate::task::{Attempt, Event, Purpose, Record, Standing, TestFlaw, drop_unreproduced};
use crate::text::clip;
use crate::workspace::{REVIEW_DIFF_BYTES, Repository, Side, View, Workspace};

/// The supervisor can read in the tree whatever these limits leave out.
const SINCE_REVIEW_BYTES: usize = 30_000;
const SKELETON_BYTES: usize = 15_000;
const FILE_LIST_BYTES: usize = 10_000;
/// How often the supervisor is asked in all, if the tests of its findings reproduce nothing.
const ROUNDS: u32 = 3;

pub async fn review(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Event> {
    let number = record.attempts.len();
    if record.only_reviews()
        && let Some(lack) = tools.context.credentials.lack(&record.contract.supervisor)
    {
        info!("The review has only the gates' part: {lack}");
        return Ok(Event::LeftUnsupervised(lack));
    }
    info!("Attempt {number}: the supervisor is reviewing");
    let standing = standing(record, workspace, tools).await?;
    let diffs = diffs_to_review(record, &workspace.repository).await?;
    let prompt = tools.prompts.supervisor(record, &diffs, &standing)?;
    let mut supervisor = tools.new_agent(Role::Supervisor, record, workspace)?;
    let evidence = attempt_folder(&tools.context.evidence, number);
    let gaps = |verdict: &Verdict| {
        let mut verdict = verdict.clone();
        standing.grant_in(&mut verdict);
        record.gaps_in(&verdict)
    };

    let mut rounds_left = ROUNDS;
    loop {
        // Nothing that the executor or the checks left may speak to the supervisor. What the supervisor leaves goes in
        // the same way, since every later job starts from a tree.
        let runner = tools.check_runner(record, workspace)?;
        let mut runner = runner.logging_to(evidence.folder("set-up"));
        runner.prepare(&last_attempt(record).tree).await?;
        let answer = tools.ask(&mut supervisor, record, &prompt, &evidence, &gaps);
        let mut verdict = match answer.await? {
            Ok(verdict) => verdict,
            Err(stop) => return Ok(Event::Halted(stop.ending())),
        };
        make_paths_relative(&mut verdict, workspace.root());
        let flaws = flawed_tests(&verdict, record, workspace, tools).await?;
        rounds_left -= 1;
        if rounds_left == 0 || flaws.iter().all(|(_, flaw)| *flaw == TestFlaw::Unseen) {
            drop_unreproduced(&mut verdict, &flaws, &record.ledger(number));
            return reviewed(record, workspace, verdict, standing, tools).await;
        }
        supervisor.refuse_answer(report::test_flaws(&verdict, &flaws));
    }
}

/// Runs the open findings' tests on the last attempt, and finds the waivers that need no new ruling.
pub async fn standing(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Standing> {
    Ok(Standing {
        failing: still_failing(record, workspace, tools).await?,
        granted: standing_grants(record, &workspace.repository).await?,
    })
}

/// Agents see absolute paths, and often answer with them.
fn make_paths_relative(verdict: &mut Verdict, root: &Path) {
    let root = format!("{}/", root.display());
    for finding in &mut verdict.findings {
        let of_test = finding.test.as_mut().map(|test| &mut test.path);
        for path in finding.path.iter_mut().chain(of_test) {
            *path = path
                .trim_start_matches(&root)
                .trim_start_matches("./")
                .to_owned();
        }
    }
}

/// The event for `verdict` on the last attempt. Each test in it counts as one that has failed.
pub async fn reviewed(
    record: &Record,
    workspace: &Workspace,
    mut verdict: Verdict,
    standing: Standing,
    tools: &Tools<'_>,
) -> Result<Event> {
    standing.grant_in(&mut verdict);
    Ok(Event::Reviewed {
        findings_in_diff: findings_in_diff(record, &workspace.repository, &verdict.findings)
            .await?,
        verdict,
        failing: standing.failing,
        usage: tools.take_usage(),
    })
}

/// The last attempt as the supervisor is shown it: against the base, and against what was last reviewed.
pub async fn diffs_to_review(record: &Record, repository: &Repository) -> Result<Diffs> {
    let base = &record.origin.base.tree;
    let tree = &last_attempt(record).tree;
    let mut files = String::new();
    let test_paths = &record.contract.standards.quality.test_paths;
    let tests = PathSet::new(test_paths);
    let mut changes = repository.changes(base, tree).await?;
    changes.sort_by_cached_key(|change| FileKind::of(&change.path, tests.contains(&change.path)));
    for change in changes {
        writeln!(files, "{:?} {}", change.kind, quoted_path(&change.path))?;
    }
    let mut since_review = None;
    if let Some(reviewed) = record
        .attempts
        .iter()
        .rfind(|attempt| attempt.review.is_some())
    {
        let diff = async {
            let seen = on_this_base(reviewed, base, repository).await?;
            repository
                .bounded_diff(&seen, tree, SINCE_REVIEW_BYTES, test_paths)
                .await
        };
        // After a force-push, what was reviewed may be gone.
        since_review = Some(diff.await.unwrap_or_else(|_| "Unknown.".into()));
    } else if record.purpose() == Some(Purpose::Fix) {
        let authors = &record.origin.start().tree;
        let fix = repository.bounded_diff(authors, tree, SINCE_REVIEW_BYTES, test_paths);
        since_review = Some(fix.await?);
    }
    let mut skeleton = None;
    if let Some(written) = record.skeleton.as_ref().filter(|_| since_review.is_none()) {
        let start = &record.origin.start().tree;
        let diff = repository.bounded_diff(start, &written.tree, SKELETON_BYTES, test_paths);
        // A later run may not have fetched it.
        skeleton = diff.await.ok();
    }
    Ok(Diffs {
        skeleton,
        files: clip(&files, FILE_LIST_BYTES).into(),
        whole: repository
            .bounded_diff(base, tree, REVIEW_DIFF_BYTES, test_paths)
            .await?,
        since_review,
    })
}

/// The files of `reviewed` as if it had been rebased onto `base`, so that the base's own news is not taken for the
/// author's.
async fn on_this_base(
    reviewed: &Attempt,
    base: &TreeId,
    repository: &Repository,
) -> Result<TreeId> {
    match &reviewed.contributed_on {
        Some(old_base) if old_base.tree != *base => {
            let merged = repository.merge(&old_base.tree, &reviewed.tree, base);
            Ok(merged.await?.tree)
        }
        Some(_) | None => Ok(reviewed.tree.clone()),
    }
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
