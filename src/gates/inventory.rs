//! The runs that `inventory` needs: the base's own tests, against the change.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::bench::{Bench, Question};
use super::inline::{Side, Sides};
use super::survey::{File, MAX_SOURCE_BYTES, Survey};
use super::trial::Witness;
use crate::contract::ChangedTest;
use crate::review::excerpt::{definitions, has_titles};
use crate::review::inventory::{self, Loss};
use crate::review::leads::Line;
use crate::review::names::{file_of, is_code, is_test_module, placeless, words, written_in};
use crate::review::{ChangeKind, GateReport, Waiver};
use crate::text::code_pattern;

const LABEL: &str = "the change with the base's tests";

/// Ways in which one file of tests changes what happens in the others.
static REACHES_OUT: LazyLock<Regex> = LazyLock::new(|| {
    code_pattern(concat!(
        r#"^[A-Za-z_][\w.\[\]'"]*[.\]]\w*\s*=[^=]|^\s*setattr\(|sys\.modules|autouse|pytest_plugins|\.start\(\)|__code__"#,
        r"|func (TestMain|init)\(|^var _\b|globalThis|\.prototype\b",
    ))
});
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| code_pattern(r#"^\s*(\w+)[\w.\[\]'"]*\s*=[^=]"#));
static GO_LOCALS: LazyLock<Regex> = LazyLock::new(|| code_pattern(r".*:=|\bvar .*|\bfunc\b.*"));

impl Bench<'_> {
    pub(super) async fn inventory(
        &mut self,
        witnesses: &[Witness],
        declared: &[ChangedTest],
        survey: &Survey,
        trial: &mut GateReport,
    ) -> Result<()> {
        if witnesses.iter().all(|it| it.check.report.is_none()) {
            return self
                .inventory_of_whole_checks(witnesses, declared, survey, trial)
                .await;
        }
        let mut losses = Vec::new();
        for witness in witnesses.iter().filter(|witness| witness.check.required) {
            losses.extend(self.losses(witness, survey).await?);
        }
        if !losses.is_empty() {
            let paths = survey
                .test_files()
                .map(File::path)
                .filter(|path| is_code(path));
            let old_files = self
                .repository()
                .read(&survey.base, paths, MAX_SOURCE_BYTES)
                .await?;
            let (failures, waivers) = inventory::judge(&losses, declared, &old_files);
            trial.failures.extend(failures);
            trial.waivers.extend(waivers);
        }
        Ok(())
    }

    async fn inventory_of_whole_checks(
        &mut self,
        witnesses: &[Witness],
        declared: &[ChangedTest],
        survey: &Survey,
        trial: &mut GateReport,
    ) -> Result<()> {
        let fact = "No check reports its tests one by one, so Galley cannot tell what this covers.";
        trial.waivers.extend(
            declared
                .iter()
                .map(|entry| Waiver::declared(entry, fact.into())),
        );
        let only_adds_files =
            |file: &File| file.change.kind == ChangeKind::Added && keeps_to_itself(file, false);
        if !declared.is_empty() || survey.test_files().all(only_adds_files) {
            return Ok(());
        }
        for witness in witnesses
            .iter()
            .filter(|it| it.check.required && it.head.run.is_clean())
        {
            let (id, tree) = (&witness.check.id, &survey.old_tests_on_change);
            let old_form = self
                .confirm(witness.question(survey, tree, LABEL, &[], &[]), |_| true)
                .await?;
            if !old_form.run.passes(id) && !old_form.is_flaky(id) {
                trial
                    .failures
                    .push(inventory::whole_check_failure(id, &old_form.run));
            }
        }
        Ok(())
    }

    async fn losses(
        &mut self,
        Witness { check, base, head }: &Witness,
        survey: &Survey,
    ) -> Result<Vec<Loss>> {
        let Some(base) = base.as_ref().filter(|base| base.passed().next().is_some()) else {
            return Ok(Vec::new());
        };
        let listed: BTreeSet<_> = head
            .run
            .tests()
            .filter_map(|test| file_of(&test.name))
            .collect();
        let are_contained = survey
            .test_files()
            .all(|file| keeps_to_itself(file, listed.contains(file.path())));
        let edited = survey
            .test_files()
            .filter(|file| file.change.kind != ChangeKind::Added);
        let files: Vec<_> = edited.map(File::path).collect();
        let texts = self
            .repository()
            .read(&survey.base, files.iter().copied(), MAX_SOURCE_BYTES)
            .await?;
        let tests = if are_contained {
            written_in(base.passed(), &texts)
        } else {
            Vec::new()
        };

        // If the change only adds files of tests, the old ones ran in their base form already.
        let mut old_form = None;
        if !are_contained || texts.keys().any(|path| holds_old_tests(survey, path)) {
            let (tree, known) = (&survey.old_tests_on_change, (&survey.base, &**base));
            let question = Question {
                check,
                tree,
                label: LABEL,
                tests: &tests,
                files: &files,
                known,
            };
            // A test that is gone or skipped is lost, flaky or not.
            let kept: HashSet<_> = head.run.passed().map(placeless).collect();
            let run = self
                .confirm(question, |name| kept.contains(&placeless(name)))
                .await?;
            if run.run.tests().next().is_none() {
                return Ok(vec![inventory::loss_of_all(&check.id, base, &run.run)]);
            }
            old_form = Some(run);
        }
        Ok(inventory::losses(
            base,
            &head.run,
            old_form.as_ref(),
            &rewritten(survey),
        ))
    }
}

/// A Rust source file that gets its first tests has none.
fn holds_old_tests(survey: &Survey, path: &str) -> bool {
    let sides = survey
        .files
        .iter()
        .find(|file| file.path() == path)
        .and_then(|file| file.inline.as_ref());
    sides.is_none_or(|it| it.old.test_items().next().is_some() || it.old.text.contains("```"))
}

/// Whether a change to a file of tests can only bear on the tests in it. Data, fixtures and removals can reach any.
fn keeps_to_itself(file: &File, is_listed: bool) -> bool {
    let is_test_code = |line: &&Line| line.in_test && !line.is_comment();
    let added = file
        .hunks
        .iter()
        .flat_map(|hunk| &hunk.added)
        .filter(is_test_code);
    let added: Vec<_> = added.map(|line| line.text.as_str()).collect();
    let holds_tests = is_listed
        || file.inline.is_some()
        || is_test_module(file.path())
        || added
            .iter()
            .any(|line| has_titles(line) || line.trim() == "#[test]");
    holds_tests
        && !file.hunks.is_empty()
        && !file
            .hunks
            .iter()
            .flat_map(|hunk| &hunk.removed)
            .any(|line| is_test_code(&line))
        && !added.iter().any(|line| REACHES_OUT.is_match(line))
        && !sets_shared_state(file.path(), &added)
}

/// Whether `lines` assign to something that they import, or in Go to a variable that they do not declare.
fn sets_shared_state(path: &str, lines: &[&str]) -> bool {
    let mut targets = lines
        .iter()
        .filter_map(|line| Some(ASSIGNMENT.captures(line)?.get(1)?.as_str()));
    if path.ends_with(".go") {
        let locals: HashSet<_> = lines
            .iter()
            .filter_map(|line| GO_LOCALS.find(line))
            .flat_map(|it| words(it.as_str()))
            .collect();
        return targets.any(|name| name != "_" && !locals.contains(name));
    }
    let is_import = |line: &&&str| {
        ["import ", "from "]
            .iter()
            .any(|it| line.trim_start().starts_with(it))
    };
    let imported: HashSet<_> = lines
        .iter()
        .filter(is_import)
        .flat_map(|line| words(line))
        .collect();
    targets.any(|name| imported.contains(name))
}

/// The names of the inline tests that the change has nowhere as the base has them.
fn rewritten(survey: &Survey) -> HashSet<String> {
    let all = |side: fn(&Sides) -> &Side| -> String {
        survey
            .test_files()
            .filter_map(|file| file.inline.as_ref())
            .flat_map(|it| side(it).test_items())
            .collect()
    };
    let (old, new) = (all(|sides| &sides.old), all(|sides| &sides.new));
    let kept: HashSet<_> = definitions(&new).into_iter().collect();
    definitions(&old)
        .into_iter()
        .filter(|it| !kept.contains(it))
        .map(|(name, _)| name.to_owned())
        .collect()
}
