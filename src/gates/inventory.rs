//! The runs that `inventory` needs: the base's own tests, against the change.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::bench::{Bench, Question};
use super::lab::Subject;
use super::survey::{File, Hunk, MAX_SOURCE_BYTES, Survey};
use super::trial::{Case, Witness};
use crate::review::inventory::{self, Loss};
use crate::review::names::{file_of, is_code, is_test_module, written_in};
use crate::review::suite::Status;
use crate::review::{ChangeKind, Trial, Waiver};

/// Ways in which one file of tests changes what happens in the others.
const REACHES_OUT: &str = r#"^[A-Za-z_][\w.\[\]'"]*[.\]]\w*\s*=[^=]|^setattr|sys\.modules|autouse|pytest_plugins|\.start\(\)|func (TestMain|init)\(|globalThis|\.prototype\b|__code__"#;

impl Bench<'_> {
    pub(super) async fn inventory(
        &mut self,
        witnesses: &[Witness],
        case: &Case<'_>,
        survey: &Survey,
        trial: &mut Trial,
    ) -> Result<()> {
        if witnesses.iter().all(|it| it.check.report.is_none()) && !case.changed_tests.is_empty() {
            let fact = "No check reports its tests one by one, so Galley cannot tell what this covers.";
            trial.waivers.extend(case.changed_tests.iter().map(|entry| Waiver::declared(entry, fact.into())));
            return Ok(());
        }
        let mut losses = Vec::new();
        for witness in witnesses.iter().filter(|witness| witness.check.required) {
            losses.extend(self.losses(witness, survey).await?);
        }
        if !losses.is_empty() {
            let paths = survey.files.iter().filter(|it| it.is_test || it.change.path.ends_with(".rs"));
            let paths = paths.map(|it| it.change.path.as_str()).filter(|path| is_code(path));
            let old_files = self.repository().read(&self.lab.base.tree, paths, MAX_SOURCE_BYTES).await?;
            let (failures, waivers) = inventory::judge(&losses, case.changed_tests, &old_files);
            trial.failures.extend(failures);
            trial.waivers.extend(waivers);
        }
        Ok(())
    }

    async fn losses(
        &mut self,
        Witness { check, base, head }: &Witness,
        survey: &Survey,
    ) -> Result<Vec<Loss>> {
        let modules: BTreeSet<_> = head.run.tests().filter_map(|test| file_of(&test.name)).collect();
        let are_contained = survey.test_files().all(|file| keeps_to_itself(file, &modules));
        let edited = survey.test_files().filter(|file| file.change.kind != ChangeKind::Added);
        let edited: Vec<_> = edited.map(|file| file.change.path.as_str()).collect();
        // If the change only adds files of tests, the old ones ran in their base form already.
        let needs_old_form = !are_contained || !edited.is_empty();

        let base_tree = self.lab.base.tree.clone();
        let listing = match base {
            Some(base) => base.clone(),
            None if needs_old_form => self.run_one(Subject::new(&base_tree, "the base"), check).await?,
            None => return Ok(Vec::new()),
        };
        let Some(base) = listing.suite().filter(|it| it.iter().any(|test| test.status == Status::Passed))
        else {
            return Ok(Vec::new());
        };
        let mut old_form = None;
        if needs_old_form {
            let texts = self
                .repository()
                .read(&base_tree, edited.iter().copied().filter(|_| are_contained), MAX_SOURCE_BYTES)
                .await?;
            let tests = written_in(base.iter().map(|test| test.name.as_str()), &texts);
            let (tree, label) = (&survey.old_tests_on_change, "the change with the base's tests");
            let run = self
                .confirm(Question { check, tree, label, tests: &tests, files: &edited, listing: &listing })
                .await?;
            if run.run.tests().next().is_none() {
                return Ok(vec![inventory::loss_of_all(&check.id, base, &run.run)]);
            }
            old_form = Some(run);
        }
        Ok(inventory::losses(base, head.run.suite().unwrap_or(&Default::default()), old_form.as_ref()))
    }
}

/// Whether a change to a file of tests can only bear on the tests in it. Data, fixtures and removals can reach any.
fn keeps_to_itself(file: &File, modules: &BTreeSet<&str>) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(REACHES_OUT).expect("it is valid"));
    let path = file.change.path.as_str();
    let only_adds = |hunk: &Hunk| {
        !hunk.removed.iter().any(|line| line.in_test)
            && !hunk.added.iter().any(|line| line.in_test && PATTERN.is_match(&line.text))
    };
    let holds_tests = file.changes_inline_tests || modules.contains(path) || is_test_module(path);
    holds_tests && !file.hunks.is_empty() && file.hunks.iter().all(only_adds)
}
