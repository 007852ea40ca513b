//! The gates that run code, in order, and the runs that `checks` needs.

use std::rc::Rc;

use anyhow::Result;

use super::bench::{Bench, Question};
use super::lab::Subject;
use super::survey::Survey;
use crate::contract::{ChangedTest, Check};
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::review::checks::{self, Runs};
use crate::review::proof::{self, Demand, Seen};
use crate::review::suite::Status;
use crate::review::{CheckResult, CheckRun, CheckStatus, Confirmed, End, GateReport, leads};
use crate::task::Outcome;

/// What is asked of a tree, and what its author declares.
pub struct Case<'a> {
    pub tree: &'a TreeId,
    pub demands: Vec<Demand>,
    pub changed_tests: &'a [ChangedTest],
}

/// A check that gives evidence about tests, with its full runs.
pub(super) struct Witness {
    pub check: Check,
    /// A check without a report runs on the base only when it fails on the change.
    pub base: Option<Rc<CheckRun>>,
    pub head: Confirmed,
}

impl Witness {
    /// What a test did on the base as it is.
    pub fn on_base(&self, test: &str) -> Seen {
        let base = self.base.clone().filter(|run| run.suite().is_some());
        base.map_or(Seen::NotRun, |run| {
            Seen::of(&Confirmed { run, rerun: None }, test)
        })
    }

    /// Asks what some of the change's tests do on another tree.
    pub fn question<'a>(
        &'a self,
        survey: &'a Survey,
        tree: &'a TreeId,
        label: &'a str,
        tests: &'a [&'a str],
        files: &'a [&'a str],
    ) -> Question<'a> {
        Question {
            check: &self.check,
            tree,
            label,
            tests,
            files,
            known: (&survey.tree, &self.head.run),
        }
    }
}

impl Bench<'_> {
    pub async fn trial(&mut self, case: Case<'_>) -> Result<GateReport> {
        let quality = self.lab.standards.quality.clone();
        let survey = Survey::take(
            &self.repository(),
            &self.lab.base.tree,
            case.tree,
            &quality.test_paths,
        )
        .await?;
        self.lab.forget_all_but(&[
            case.tree,
            &survey.new_tests_on_base,
            &survey.old_tests_on_change,
        ]);
        let mut trial = GateReport::default();
        let witnesses = self.checks(&quality.checks, &survey, &mut trial).await?;
        if trial.failures.is_empty() {
            self.inventory(&witnesses, case.changed_tests, &survey, &mut trial)
                .await?;
            let proven = self
                .proof(&witnesses, &case.demands, &survey, &mut trial)
                .await?;
            let commands: Vec<_> = quality
                .checks
                .iter()
                .flat_map(|check| check.commands.clone())
                .collect();
            trial.leads = leads::leads(&survey.changed_lines(), &commands);
            trial.waivers.extend(proof::doubts(&trial.leads));
            if trial.failures.is_empty() {
                self.probe(&witnesses, &proven, &survey, &mut trial).await?;
            }
        }
        Ok(self.lab.secrets.scrub(&trial)?)
    }

    async fn checks(
        &mut self,
        all: &[Check],
        survey: &Survey,
        trial: &mut GateReport,
    ) -> Result<Vec<Witness>> {
        let is_needed = |check: &&Check| {
            let paths = PathSet::new(&check.paths);
            check.paths.is_empty() || survey.files.iter().any(|file| paths.contains(file.path()))
        };
        let (needed, idle): (Vec<_>, Vec<_>) = all.iter().partition(is_needed);
        let reporting: Vec<_> = needed
            .iter()
            .copied()
            .filter(|check| check.report.is_some())
            .collect();
        // The base goes first, since only its build output is safe to keep warm.
        self.run(Subject::new(&survey.base, "the base"), &reporting)
            .await?;
        let heads = self
            .run(Subject::new(&survey.tree, "the change"), &needed)
            .await?;

        let mut witnesses = Vec::new();
        for (check, head) in needed.into_iter().zip(heads) {
            witnesses.push(self.check(check, head, survey, trial).await?);
        }
        // Where no check reports its tests, each whole check stands in as one test.
        witnesses.retain(|witness| witness.check.report.is_some() || reporting.is_empty());
        // Set-up that fails, fails every check in the same words.
        trial.failures.dedup_by(|a, b| a.output == b.output);
        trial
            .checks
            .extend(idle.into_iter().map(CheckResult::not_needed));
        Ok(witnesses)
    }

    async fn check(
        &mut self,
        check: &Check,
        head: Rc<CheckRun>,
        survey: &Survey,
        trial: &mut GateReport,
    ) -> Result<Witness> {
        let mut base = None;
        if check.report.is_some() || !head.is_clean() {
            base = Some(
                self.run_one(Subject::new(&survey.base, "the base"), check)
                    .await?,
            );
        }
        let runs = Runs {
            head: &head,
            base: base.as_deref(),
            rerun: None,
        };
        let CheckResult {
            status, failing, ..
        } = checks::judge(check, runs).result;
        if check.required && status == CheckStatus::FailsOnBase && head.end == End::NotInstalled {
            let fix =
                "Install it before Galley's step and use the native action, or add it to `setup`.";
            let reason = format!(
                "The check `{}` cannot run here: {}\n\n{fix}",
                check.id, head.output
            );
            return Err(Outcome::Failed.because(reason).into());
        }
        let mut rerun = None;
        if check.required && status == CheckStatus::Failed && may_be_a_flake(runs) {
            let are_all_named = failing.total == failing.first.len() && check.report.is_some();
            let tests: Vec<_> = failing
                .first
                .iter()
                .map(String::as_str)
                .filter(|_| are_all_named)
                .collect();
            let (tree, known) = (&survey.tree, (&survey.tree, &*head));
            rerun = Some(
                self.rerun(Question {
                    check,
                    tree,
                    label: "the change",
                    tests: &tests,
                    files: &[],
                    known,
                })
                .await?,
            );
        }
        let judged = checks::judge(
            check,
            Runs {
                rerun: rerun.as_deref(),
                ..runs
            },
        );
        trial.checks.push(judged.result);
        trial.failures.extend(judged.failure);
        trial.waivers.extend(judged.waiver);
        // A whole check that passed only the second time stays a flake, and so no proof.
        let run = rerun
            .clone()
            .filter(|_| judged.is_recovered && check.report.is_some())
            .unwrap_or(head);
        Ok(Witness {
            check: check.clone(),
            base,
            head: Confirmed { run, rerun },
        })
    }
}

/// What does not compile will not compile the next time either, and a hang is too costly to try twice.
fn may_be_a_flake(Runs { head, base, .. }: Runs) -> bool {
    let mut unloaded = head.tests().filter(|test| test.status == Status::Unloaded);
    matches!(head.end, End::Exited(_))
        && unloaded.all(|test| base.is_some_and(|it| it.status(&test.name).is_some()))
}
