//! Runs the test that comes with a supervisor's finding.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::runner::{CheckRun, CheckRunner, Reference, RunRequest, TestQuery};
use crate::contract::{Check, FindingTest};
use crate::ids::TreeId;
use crate::lang::{Found, TestName, TestStatus};
use crate::task::TreeRole;

/// What a finding's test does on a change.
#[derive(Debug, PartialEq)]
pub enum Reproduction {
    Fails,
    Passes,
    /// Its file did not load, or no check reported a test of its name. The check printed this.
    DidNotRun(String),
    /// No check reports single tests, so a failure could not be told from a file that does not load.
    Unseen,
}

/// Runs `test` on `tree`, with the test's file as the supervisor wrote it.
pub async fn reproduce(
    runner: &mut CheckRunner<'_>,
    tree: &TreeId,
    test: &FindingTest,
) -> Result<Reproduction> {
    let file = runner.repository().edit(&test.path, &test.content).await?;
    let with_test = runner.repository().splice(tree, &[file]).await?;
    let name = TestName::from_flat(&test.name);
    let mut first_output = None;
    for (check, on_change) in reporting_checks(runner, tree, &test.path).await? {
        let query = TestQuery {
            check,
            tree: &with_test,
            role: TreeRole::ChangeWithFindingTest,
            tests: &[&name],
            files: &[&test.path],
            reference: Reference {
                tree,
                role: TreeRole::Change,
                run: &on_change,
            },
        };
        // The gates have run the check on a tree that holds the test already.
        if with_test != *tree
            && let Some(narrowing) = query.narrowings(runner).await?.first()
        {
            let run = runner.run_narrow(query.request(), check, narrowing).await?;
            if let Some(seen) = seen_in(&run, test) {
                return Ok(seen);
            }
        }
        let run = runner.run(query.request(), check).await?;
        if let Some(seen) = seen_in(&run, test) {
            return Ok(seen);
        }
        first_output.get_or_insert_with(|| run.output.clone());
    }
    Ok(first_output.map_or(Reproduction::Unseen, Reproduction::DidNotRun))
}

/// The checks that report their tests, with their runs on `tree`. Those with tests in the language of `path` come first.
async fn reporting_checks<'a>(
    runner: &mut CheckRunner<'a>,
    tree: &TreeId,
    path: &str,
) -> Result<Vec<(&'a Check, Rc<CheckRun>)>> {
    let all_checks = runner.standards().quality.checks.iter();
    let checks: Vec<_> = all_checks.filter(|check| check.report.is_some()).collect();
    let request = RunRequest::new(tree, TreeRole::Change);
    let runs = runner.run_each(request, &checks).await?;
    let mut reporting: Vec<_> = checks.into_iter().zip(runs).collect();
    reporting.retain(|(_, run)| run.has_report());
    reporting.sort_by_key(|(_, run)| {
        let mut files = run.tests().filter_map(|test| test.name.file());
        !files.any(|file| Path::new(file).extension() == Path::new(path).extension())
    });
    Ok(reporting)
}

/// What `test` did in `run`, if it ran. A name may stand for several cases, and one that fails is enough.
fn seen_in(run: &CheckRun, test: &FindingTest) -> Option<Reproduction> {
    let suite = run.suite()?;
    let with_file = format!("{}::{}", test.path, test.name);
    let mut statuses = Vec::new();
    for written in [&with_file, &test.name] {
        if let Found::Tests(found) = suite.find(written) {
            let own = found
                .iter()
                .filter(|found| found.name.may_be_in(&test.path));
            statuses.extend(own.map(|found| found.status));
        }
    }
    if statuses.contains(&TestStatus::Failed) {
        Some(Reproduction::Fails)
    } else if statuses.contains(&TestStatus::Passed) {
        Some(Reproduction::Passes)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(tests: &str) -> Option<Reproduction> {
        let test = FindingTest {
            path: "t/new.py".into(),
            name: "test_a".into(),
            content: String::new(),
        };
        seen_in(&CheckRun::of(tests), &test)
    }

    #[test]
    fn only_the_named_test_in_its_own_file_counts_and_only_if_it_ran() {
        let fails = Some(Reproduction::Fails);
        assert_eq!(seen("+t/old.py::test_a -t/new.py::test_a"), fails);
        assert_eq!(seen("+t/new.py::test_a[1] -t/new.py::test_a[2]"), fails);
        let passes = Some(Reproduction::Passes);
        assert_eq!(seen("+t/new.py::test_a -t/new.py::test_b"), passes);
        assert_eq!(seen("-t/old.py::test_a !t/new.py"), None);
        assert_eq!(seen("~t/new.py::test_a"), None);
    }
}
