//! The tests that come with findings: trying new ones, and keeping in the change those that reproduced a fault.

use std::collections::BTreeSet;

use anyhow::Result;
use tracing::info;

use super::tools::{Tools, last_attempt};
use crate::contract::{Claim, FindingTest, Verdict};
use crate::engine::journal::attempt_folder;
use crate::gates::{self, Reproduction, ScreeningRules};
use crate::ids::TreeId;
use crate::report::{self, Audience};
use crate::secrets::Secrets;
use crate::task::{Record, TestFlaw, flaw_of_test};
use crate::text::one_line;
use crate::workspace::{Repository, Workspace};

/// The ids of the open findings whose tests do not pass on the last attempt, as the supervisor wrote them.
pub async fn still_failing(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Vec<String>> {
    let ledger = record.ledger(record.attempts.len());
    let mut failing = Vec::new();
    for (id, test) in ledger.open_tests() {
        if run(test, record, workspace, tools).await? != Reproduction::Passes {
            failing.push(id.to_owned());
        }
    }
    Ok(failing)
}

/// Runs the tests of `verdict`. Returns the flaw of each that reproduces nothing, by the place of its finding.
pub async fn flawed_tests(
    verdict: &Verdict,
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Vec<(usize, TestFlaw)>> {
    let mut taken = workspace
        .repository
        .paths(&last_attempt(record).tree)
        .await?;
    for test in record.ledger(record.attempts.len()).tests.values() {
        taken.remove(&test.path);
    }
    let mut earlier = Vec::new();
    let mut flaws = Vec::new();
    for (place, finding) in verdict.findings.iter().enumerate() {
        let Some(test) = &finding.test else {
            continue;
        };
        let flaw = match flaw_of_test(test, &earlier, &taken) {
            Some(flaw) => Some(flaw),
            None => match run(test, record, workspace, tools).await? {
                Reproduction::Fails => None,
                Reproduction::Passes => Some(TestFlaw::Passes),
                Reproduction::DidNotRun(output) => Some(TestFlaw::DidNotRun(output)),
                Reproduction::Unseen => Some(TestFlaw::Unseen),
            },
        };
        earlier.push(test);
        let words = match &flaw {
            Some(flaw) => report::test_flaw(test, flaw),
            None => format!("`{}` reproduces a finding", test.name),
        };
        info!("  {}", one_line(&words, 200));
        flaws.extend(flaw.map(|flaw| (place, flaw)));
    }
    Ok(flaws)
}

async fn run(
    test: &FindingTest,
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Reproduction> {
    let evidence = attempt_folder(&tools.context.evidence, record.attempts.len());
    let runner = tools.check_runner(record, workspace)?;
    let mut runner = runner.logging_to(evidence.folder("checks"));
    gates::reproduce(&mut runner, &last_attempt(record).tree, test).await
}

/// The files that the executor starts from: the work so far, and the tests of the findings that were just reproduced.
///
/// A test that `scope` or `secrets` refuses stays out. Its finding blocks all the same.
pub async fn starting_tree(
    record: &Record,
    repository: &Repository,
    secrets: &Secrets,
) -> Result<TreeId> {
    let tree = record.working_tree();
    let ledger = record.ledger(record.attempts.len());
    let tests: Vec<_> = ledger.open_tests().map(|(_, test)| test).collect();
    if tests.is_empty() {
        return Ok(tree.clone());
    }
    let present = repository.paths(tree).await?;
    let just_given = record.attempts.last().and_then(|last| last.review.as_ref());
    let rules = ScreeningRules::new(&record.contract, &record.origin);
    let mut edits = Vec::new();
    for test in tests {
        let is_new = just_given.is_some_and(|review| review.gives(test));
        if present.contains(&test.path) && !is_new {
            continue;
        }
        let file = [repository.edit(&test.path, &test.content).await?];
        let alone = repository
            .splice(&record.origin.start().tree, &file)
            .await?;
        let screening = gates::screen(repository, &alone, &rules, secrets, Audience::Agent).await?;
        if screening.failures.is_empty() {
            edits.extend(file);
        }
    }
    repository.splice(tree, &edits).await
}

/// `tree`, which the executor made of `start`, with the findings' tests that it deleted put back.
///
/// A disputed test is not put back, and goes if it is untouched: it would fail the gates before the supervisor could
/// hear the dispute.
pub async fn keep_tests(
    record: &Record,
    repository: &Repository,
    start: &TreeId,
    tree: TreeId,
    claim: &Claim,
) -> Result<TreeId> {
    let ledger = record.ledger(record.attempts.len());
    if ledger.tests.is_empty() {
        return Ok(tree);
    }
    let mut kept = BTreeSet::new();
    let mut disputed = BTreeSet::new();
    for (id, test) in &ledger.tests {
        if !claim.disputes_finding(id) {
            kept.insert(test.path.as_str());
        } else if ledger.is_open(id) {
            disputed.insert(test.path.as_str());
        }
    }
    let mut untouched = &disputed - &kept;
    let mut edits = Vec::new();
    for change in repository.changes(start, &tree).await? {
        untouched.remove(change.path.as_str());
        if change.after.is_none() && kept.contains(change.path.as_str()) {
            info!("  put back {}, which holds a finding's test", change.path);
            edits.push((change.path, change.before));
        }
    }
    edits.extend(untouched.into_iter().map(|path| (path.to_owned(), None)));
    repository.splice(&tree, &edits).await
}
