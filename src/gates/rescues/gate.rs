//! Puts the suspects back, runs the checks again, and asks for a waiver for each edit that they cannot do without.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::scripts::Scripts;
use super::suspects::{Kind, Search, Suspect};
use crate::contract::{ChangedTest, Check};
use crate::gates::change::ChangeAnalysis;
use crate::gates::checks::CheckRuns;
use crate::gates::inventory::declaration_for;
use crate::gates::leads::add_changed_setting;
use crate::gates::results::GateResults;
use crate::gates::runner::{CheckRunner, Reference, RunEnd, RunRequest, TestQuery};
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::lang::{MAX_SOURCE_BYTES, TestName, TestStatus, split_path, written_in};
use crate::task::{BlindSpot, CheckStatus, Rescue, Rescued, TreeRole, WaiverCause};

/// With more groups of files than this, they are not tried one by one, and each needs the waiver.
const MAX_GROUPS_TRIED: usize = 4;
/// The most helpers that are put back, each for a narrow run.
const MAX_HELPERS: usize = 8;

pub async fn run(
    runner: &mut CheckRunner<'_>,
    change: &ChangeAnalysis,
    runs: &[CheckRuns],
    declared: &[ChangedTest],
    results: &mut GateResults,
) -> Result<()> {
    let quality = &runner.standards().quality;
    let mut checks: Vec<_> = quality.checks.iter().collect();
    checks.retain(|check| check.required && has_passed(check, results));
    if checks.is_empty() {
        return Ok(());
    }
    let commands = checks.iter().flat_map(|check| &check.commands);
    let commands: Vec<_> = commands.map(String::as_str).collect();
    let scripts = Scripts::behind(&commands, runner.repository(), &change.base).await?;
    let search = Search {
        repository: runner.repository(),
        change,
        test_paths: &PathSet::new(&quality.test_paths),
        scripts: &scripts,
    };
    let mut suspects = search.suspects().await?;
    let has_reports = runs.iter().any(CheckRuns::has_report);
    suspects.retain(|suspect| {
        let mut subjects = results.waivers.iter().map(WaiverCause::subject);
        // Without any report, `inventory` has run the whole checks with the old tests.
        (has_reports || !suspect.file.is_test)
            && !subjects.any(|subject| subject == suspect.file.path())
    });
    for suspect in &suspects {
        let path = suspect.file.path();
        if suspect.kind == Kind::Support && (scripts.paths.contains(path) || scripts.name(path)) {
            add_changed_setting(suspect.file, runner.secrets(), results);
        }
    }

    let experiment = Experiment {
        change,
        checks,
        runs,
        declared_losses: results
            .declared_losses()
            .flat_map(|loss| loss.tests.clone())
            .collect(),
    };
    let (support, helpers): (Vec<_>, Vec<_>) = suspects
        .iter()
        .partition(|suspect| suspect.kind == Kind::Support);
    let mut rescues = experiment.try_support(runner, &support).await?;
    let (helpers, untried) = within_limit(helpers);
    experiment
        .try_helpers(runner, helpers, &mut rescues)
        .await?;
    if !untried.is_empty() {
        let spot = BlindSpot::HelpersNotTried { paths: untried };
        results.waivers.push(WaiverCause::BlindSpot(spot));
    }
    for rescue in rescues {
        let tests = rescue.rescued.iter().flat_map(|rescued| &rescued.tests);
        let declared = declaration_for(declared, &rescue.paths, &tests.collect::<Vec<_>>());
        results
            .waivers
            .push(WaiverCause::Rescue { rescue, declared });
    }
    Ok(())
}

/// The helpers to try, and the paths of the others that cannot be a library's own modules.
fn within_limit<'s, 'a>(mut helpers: Vec<&'s Suspect<'a>>) -> (Vec<&'s Suspect<'a>>, Vec<String>) {
    helpers.sort_by_key(|helper| may_be_product(helper));
    let mut untried = helpers.split_off(helpers.len().min(MAX_HELPERS));
    untried.retain(|helper| !may_be_product(helper));
    let paths = untried.iter().map(|helper| helper.file.path().to_owned());
    (helpers, paths.collect())
}

fn may_be_product(helper: &Suspect) -> bool {
    matches!(
        helper.kind,
        Kind::Helper {
            may_be_product: true,
            ..
        }
    )
}

fn has_passed(check: &Check, results: &GateResults) -> bool {
    let mut passed = results.checks.iter();
    passed.any(|result| {
        result.id == check.id && matches!(result.status, CheckStatus::Passed | CheckStatus::Flaky)
    })
}

struct Experiment<'a> {
    change: &'a ChangeAnalysis,
    /// The required checks that pass with the change.
    checks: Vec<&'a Check>,
    runs: &'a [CheckRuns],
    /// The old tests that need a waiver anyway.
    declared_losses: HashSet<TestName>,
}

impl Experiment<'_> {
    /// Puts all of `suspects` back at once. Only if something then fails does it cost a run for each group.
    async fn try_support(
        &self,
        runner: &mut CheckRunner<'_>,
        suspects: &[&Suspect<'_>],
    ) -> Result<Vec<Rescue>> {
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let by_all = self
            .failures_without(runner, suspects, &self.checks)
            .await?;
        if by_all.is_empty() {
            return Ok(Vec::new());
        }
        let groups = group(suspects);
        let mut rescues = Vec::new();
        if (2..=MAX_GROUPS_TRIED).contains(&groups.len()) {
            let mut failing = self.checks.clone();
            failing.retain(|check| by_all.iter().any(|rescued| rescued.check == check.id));
            for (subject, group) in &groups {
                let rescued = self.failures_without(runner, group, &failing).await?;
                if !rescued.is_empty() {
                    rescues.push(rescue(subject, group, rescued));
                }
            }
        }
        if rescues.is_empty() {
            let all = groups.iter();
            rescues.extend(all.map(|(subject, group)| rescue(subject, group, by_all.clone())));
        }
        Ok(rescues)
    }

    /// What fails among `checks` when `suspects` are put back, and fails again in a rerun.
    async fn failures_without(
        &self,
        runner: &mut CheckRunner<'_>,
        suspects: &[&Suspect<'_>],
        checks: &[&Check],
    ) -> Result<Vec<Rescued>> {
        let edits: Vec<_> = suspects
            .iter()
            .map(|suspect| suspect.put_back.clone())
            .collect();
        let tree = runner
            .repository()
            .splice(&self.change.tree, &edits)
            .await?;
        let mut failures = Vec::new();
        for &check in checks {
            let request = RunRequest::new(&self.change.tree, TreeRole::Change);
            let reference = runner.run(request, check).await?;
            let query = TestQuery {
                check,
                tree: &tree,
                role: TreeRole::ChangeWithEditsPutBack,
                tests: &[],
                files: &[],
                reference: Reference {
                    tree: &self.change.tree,
                    role: TreeRole::Change,
                    run: &reference,
                },
            };
            let old_tests: BTreeSet<_> = self.old_tests(check).into_iter().collect();
            let confirmed = query.run_and_confirm(runner, |test| {
                old_tests.contains(test) || !reference.has_report()
            });
            let confirmed = confirmed.await?;
            let run = &confirmed.run;
            let mut tests = Vec::from_iter(old_tests);
            tests.retain(|test| {
                run.status(test) == Some(TestStatus::Failed) && !confirmed.is_flaky(test)
            });
            // What does not install or compile without an edit needs it to be built, and not to pass.
            let fails_whole = run.fault().is_some()
                && run.end != RunEnd::SetupFailed
                && run.reported_failures().next().is_none()
                && !confirmed.is_flaky(&TestName::from_flat(&check.id));
            if fails_whole || !tests.is_empty() {
                failures.push(Rescued::new(&check.id, &tests, &run.output));
            }
        }
        Ok(failures)
    }

    /// Puts helpers back one at a time, since together they may be the whole change.
    async fn try_helpers(
        &self,
        runner: &mut CheckRunner<'_>,
        helpers: Vec<&Suspect<'_>>,
        rescues: &mut Vec<Rescue>,
    ) -> Result<()> {
        for helper in helpers {
            let mut rescued = Vec::new();
            for runs in self.runs.iter().filter(|runs| runs.has_report()) {
                rescued.extend(
                    self.rescued_by_helper(runner, helper, runs, rescues)
                        .await?,
                );
            }
            if !rescued.is_empty() {
                rescues.push(rescue(helper.file.path(), &[helper], rescued));
            }
        }
        Ok(())
    }

    async fn rescued_by_helper(
        &self,
        runner: &mut CheckRunner<'_>,
        helper: &Suspect<'_>,
        runs: &CheckRuns,
        known: &[Rescue],
    ) -> Result<Option<Rescued>> {
        let (
            Kind::Helper {
                importers,
                may_be_product,
            },
            Some(base),
        ) = (&helper.kind, &runs.base)
        else {
            return Ok(None);
        };
        let change = self.change;
        let repository = runner.repository();
        let files: Vec<_> = importers.iter().map(String::as_str).collect();
        let texts = repository
            .read(&change.tree, files.iter().copied(), MAX_SOURCE_BYTES)
            .await?;
        let mut tests = self.old_tests(&runs.check);
        let in_importers = written_in(tests.iter().copied(), &texts);
        // A helper that only other helpers import may reach any test.
        if !in_importers.is_empty() || *may_be_product {
            tests = in_importers;
        }
        let explained = known.iter().flat_map(|rescue| &rescue.rescued);
        let explained: HashSet<_> = explained.flat_map(|rescued| &rescued.tests).collect();
        tests.retain(|test| !explained.contains(test));
        if tests.is_empty() {
            return Ok(None);
        }

        // The tests are the base's, because the change's may need what a module of the product gains.
        let put_back = std::slice::from_ref(&helper.put_back);
        let without: TreeId = repository
            .splice(&change.change_with_old_tests, put_back)
            .await?;
        let alone = repository
            .splice(&change.base, &[helper.file.as_changed()])
            .await?;
        let query = TestQuery {
            check: &runs.check,
            tree: &without,
            role: TreeRole::ChangeWithEditsPutBack,
            tests: &tests,
            files: &files,
            reference: Reference {
                tree: &change.base,
                role: TreeRole::Base,
                run: base,
            },
        };
        let confirmed = query.run_and_confirm(runner, |_| true).await?;
        let mut failed = tests.clone();
        failed.retain(|test| {
            confirmed.run.status(test) == Some(TestStatus::Failed) && !confirmed.is_flaky(test)
        });
        if *may_be_product && !failed.is_empty() {
            // Product that follows a change elsewhere does not work without it. A helper that accepts more does.
            let query = TestQuery {
                tree: &alone,
                role: TreeRole::BaseWithOneEdit,
                ..query
            };
            let run = query.run(runner).await?;
            if !tests.iter().all(|test| run.passes(test)) {
                return Ok(None);
            }
        }
        Ok((!failed.is_empty())
            .then(|| Rescued::new(&runs.check.id, &failed, &confirmed.run.output)))
    }

    /// The tests of `check` that pass on both sides with no declaration.
    fn old_tests(&self, check: &Check) -> Vec<&TestName> {
        let mut reported = self.runs.iter().filter(|runs| runs.has_report());
        let Some(runs) = reported.find(|runs| runs.check.id == check.id) else {
            return Vec::new();
        };
        let on_base = runs.base.iter().flat_map(|base| base.passing_tests());
        on_base
            .filter(|test| runs.change.run.passes(test) && !self.declared_losses.contains(test))
            .collect()
    }
}

/// The suspects by the subject of their waiver. Those of one folder and extension share a glob.
fn group<'s, 'a>(suspects: &[&'s Suspect<'a>]) -> BTreeMap<String, Vec<&'s Suspect<'a>>> {
    let mut by_glob = BTreeMap::<String, Vec<_>>::new();
    for &suspect in suspects {
        let path = suspect.file.path();
        let (folder, name) = split_path(path);
        let glob = match name.rsplit_once('.') {
            Some((_, extension)) if !folder.is_empty() => format!("{folder}*.{extension}"),
            _ => path.to_owned(),
        };
        by_glob.entry(glob).or_default().push(suspect);
    }
    let groups = by_glob
        .into_iter()
        .map(|(glob, group)| match group.as_slice() {
            [only] => (only.file.path().to_owned(), group),
            _ => (glob, group),
        });
    groups.collect()
}

fn rescue(subject: &str, suspects: &[&Suspect], rescued: Vec<Rescued>) -> Rescue {
    Rescue {
        subject: subject.to_owned(),
        paths: suspects
            .iter()
            .map(|suspect| suspect.file.path().to_owned())
            .collect(),
        rescued,
    }
}
