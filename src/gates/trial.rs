//! The gates that run code, in order, and the runs that `checks` needs.

use std::rc::Rc;

use anyhow::Result;

use super::bench::{Bench, Question};
use super::lab::Subject;
use super::survey::Survey;
use crate::contract::{Check, PathSet};
use crate::review::checks::{self, Runs};
use crate::review::proof::Demand;
use crate::review::suite::Status;
use crate::review::{ChangedTest, CheckResult, CheckRun, CheckStatus, Confirmed, End, Trial, leads};
use crate::state::{Outcome, TreeId};

/// What is asked of a tree, and what its author declares.
pub struct Case<'a> {
    pub tree: &'a TreeId,
    pub demands: Vec<Demand>,
    pub changed_tests: &'a [ChangedTest],
}

/// A check that gives evidence about tests, with its full runs.
pub(super) struct Witness {
    pub check: Check,
    /// A check without a report runs on the base only when something has to be compared.
    pub base: Option<Rc<CheckRun>>,
    pub head: Confirmed,
}

impl Bench<'_> {
    pub async fn trial(&mut self, case: Case<'_>) -> Result<Trial> {
        let quality = self.lab.standards.quality.clone();
        let survey =
            Survey::take(&self.repository(), &self.lab.base.tree, case.tree, &quality.test_paths).await?;
        self.lab.forget_all_but(&[case.tree, &survey.new_tests_on_base, &survey.old_tests_on_change]);
        let mut trial = Trial::default();
        let witnesses = self.checks(&quality.checks, case.tree, &survey, &mut trial).await?;
        if trial.failures.is_empty() {
            self.inventory(&witnesses, &case, &survey, &mut trial).await?;
            let proven = self.proof(&witnesses, &case, &survey, &mut trial).await?;
            let commands: Vec<_> = quality.checks.iter().flat_map(|check| check.commands.clone()).collect();
            trial.leads = leads::leads(&survey.changed_lines(), &commands);
            if trial.failures.is_empty() {
                self.probe(&witnesses, &proven, case.tree, &survey, &mut trial).await?;
            }
        }
        Ok(self.lab.secrets.scrub(&trial)?)
    }

    async fn checks(
        &mut self,
        all: &[Check],
        tree: &TreeId,
        survey: &Survey,
        trial: &mut Trial,
    ) -> Result<Vec<Witness>> {
        let is_needed = |check: &&Check| {
            let paths = PathSet::new(&check.paths);
            check.paths.is_empty() || survey.files.iter().any(|file| paths.contains(&file.change.path))
        };
        let (needed, idle): (Vec<_>, Vec<_>) = all.iter().partition(is_needed);
        // Where no check reports its tests, each whole check stands in as one test.
        let has_reports = needed.iter().any(|check| check.report.is_some());
        let is_witness = |check: &Check| check.report.is_some() || !has_reports;
        let base_tree = self.lab.base.tree.clone();
        let base = Subject::new(&base_tree, "the base");
        // The base goes first, since only its build output is safe to keep warm.
        self.run(base, &needed.iter().copied().filter(|check| check.report.is_some()).collect::<Vec<_>>())
            .await?;
        let heads = self.run(Subject::new(tree, "the change"), &needed).await?;

        let mut witnesses = Vec::new();
        for (check, head) in needed.into_iter().zip(heads) {
            let base = if check.report.is_some() || !head.is_clean() {
                Some(self.run_one(base, check).await?)
            } else {
                None
            };
            let runs = Runs { head: &head, base: base.as_deref(), rerun: None };
            let first = checks::judge(check, runs).result;
            if check.required && first.status == CheckStatus::FailsOnBase && head.end == End::NotInstalled {
                let fix = "Install it before Galley's step and use the native action, or add it to `setup`.";
                return Err(Outcome::Failed
                    .because(format!("The check `{}` cannot run here: {}\n\n{fix}", check.id, head.output))
                    .into());
            }
            let mut rerun = None;
            // What does not compile will not compile the next time either.
            let compiles = head.tests().all(|test| {
                test.status != Status::Unloaded || runs.base.is_some_and(|it| it.status(&test.name).is_some())
            });
            if check.required
                && first.status == CheckStatus::Failed
                && matches!(head.end, End::Exited(_))
                && compiles
            {
                let is_named = first.failing.total == first.failing.first.len();
                let tests: Vec<_> =
                    first.failing.first.iter().map(String::as_str).filter(|_| is_named).collect();
                let question =
                    Question { check, tree, label: "the change", tests: &tests, files: &[], listing: &head };
                rerun = Some(self.ask(question, true).await?);
            }
            let judged = checks::judge(check, Runs { rerun: rerun.as_deref(), ..runs });
            trial.checks.push(judged.result);
            trial.failures.extend(judged.failure);
            trial.waivers.extend(judged.waiver);
            if is_witness(check) {
                let run = rerun.clone().filter(|_| judged.is_recovered && has_reports).unwrap_or(head);
                witnesses.push(Witness { check: check.clone(), base, head: Confirmed { run, rerun } });
            }
        }
        trial.failures.dedup_by(|a, b| a.output == b.output);
        trial.checks.extend(idle.into_iter().map(CheckResult::not_needed));
        Ok(witnesses)
    }
}
