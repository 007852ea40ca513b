//! The rules of the `inventory` gate: which old tests are lost.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::gates::runner::{CheckRun, ConfirmedRun};
use crate::lang::{
    Counterparts, LoadFailures, RandomNames, Suite, TestName, TestResult, TestStatus,
};
use crate::task::{Fate, Loss};

/// What is known of one check's old tests.
pub struct Observations<'a> {
    pub base: &'a Suite,
    pub change: &'a Suite,
    /// The run of the base's tests against the change, where one was needed.
    pub old_form: Option<&'a ConfirmedRun>,
    /// The own names of the tests whose text changed. It speaks for those that `old_form` could not run.
    pub rewritten: &'a HashSet<String>,
    /// The base's names that differ in every run.
    pub random: &'a RandomNames,
}

/// The tests that passed on the base and no longer count, grouped by cause.
pub fn losses(seen: &Observations) -> Vec<Loss> {
    let in_change = Counterparts::new(seen.base, seen.change, seen.random);
    let mut arrivals = Arrivals::of(seen, &in_change);
    let old_suite = seen.old_form.and_then(|old_form| old_form.run.suite());
    let load_failures = old_suite.map(Suite::load_failures).unwrap_or_default();
    let renamed = old_suite
        .map(|suite| seen.random.find_in(seen.base, suite))
        .unwrap_or_default();
    let mut losses = Losses::default();
    for test in passing(seen.base) {
        let fate_in_change = match in_change.of(test).map(|result| result.status) {
            Some(TestStatus::Skipped) => Some(Fate::Skipped),
            None if !arrivals.stand_in_for(test) => Some(Fate::Missing),
            _ => None,
        };
        if let Some(fate) = fate_in_change {
            losses.add(test, fate, None);
        }
        // The old form has the base's namesakes in the base's order, so there a place is one test.
        let in_old_form = old_suite
            .and_then(|suite| suite.get(test))
            .or(renamed.get(test).copied());
        if in_old_form.is_none()
            && let Some(cause) = new_load_failure(seen, &load_failures, test)
        {
            // This counts besides its fate in the change, so that declaring a new signature excuses no deleted test.
            losses.add(test, Fate::DoesNotLoad, Some(cause));
        } else if fate_in_change.is_none()
            && let Some(fate) = fate_in_old_form(seen, test, in_old_form)
        {
            losses.add(test, fate, in_old_form.filter(|_| fate == Fate::Fails));
        }
    }
    losses.0.into_values().collect()
}

fn passing(suite: &Suite) -> impl Iterator<Item = &TestName> {
    let tests = suite
        .iter()
        .filter(|test| test.status == TestStatus::Passed);
    tests.map(|test| &test.name)
}

/// The file or package that kept the base's form of `test` from loading, although it loaded on the base.
fn new_load_failure<'a>(
    seen: &Observations,
    failures: &LoadFailures<'a>,
    test: &TestName,
) -> Option<&'a TestResult> {
    let mut cause = failures.explaining(test)?;
    if failures.is_one_build() {
        // Whether Cargo names one broken target or two is a race, which must not decide how much is to be declared.
        cause = failures.first()?;
    }
    let on_base = seen.base.get(&cause.name).map(|entry| entry.status);
    (on_base != Some(TestStatus::Unloaded)).then_some(cause)
}

fn fate_in_old_form(
    seen: &Observations,
    test: &TestName,
    result: Option<&TestResult>,
) -> Option<Fate> {
    let is_flaky = seen
        .old_form
        .is_some_and(|old_form| old_form.is_flaky(test));
    match result.map(|result| result.status) {
        None => seen
            .rewritten
            .contains(test.own())
            .then_some(Fate::Rewritten),
        Some(TestStatus::Skipped) => Some(Fate::Skipped),
        Some(TestStatus::Failed | TestStatus::Unloaded) => (!is_flaky).then_some(Fate::Fails),
        Some(TestStatus::Passed) => None,
    }
}

/// The number of new passing tests of each name, whatever their place. Each can stand in for one old test that moved.
struct Arrivals(HashMap<String, usize>);

impl Arrivals {
    fn of(seen: &Observations, in_change: &Counterparts) -> Self {
        let old = seen.base.iter().filter_map(|test| in_change.of(&test.name));
        let old: HashSet<_> = old.map(|test| &test.name).collect();
        let mut counts = HashMap::new();
        for test in passing(seen.change).filter(|test| !old.contains(test)) {
            *counts.entry(test.without_place()).or_default() += 1;
        }
        Self(counts)
    }

    /// Uses up an arrival for the old `test`, and says whether there was one.
    fn stand_in_for(&mut self, test: &TestName) -> bool {
        match self.0.get_mut(&test.without_place()) {
            Some(left) if *left > 0 => {
                *left -= 1;
                true
            }
            _ => false,
        }
    }
}

/// Losses by their fate and subject.
#[derive(Default)]
struct Losses(BTreeMap<(Fate, TestName), Loss>);

impl Losses {
    /// `cause` is the entry of a report that explains the loss.
    fn add(&mut self, test: &TestName, fate: Fate, cause: Option<&TestResult>) {
        let subject = cause.map_or(test, |cause| &cause.name);
        let loss = self
            .0
            .entry((fate, subject.clone()))
            .or_insert_with(|| Loss {
                fate,
                subject: subject.clone(),
                is_whole_check: false,
                tests: Vec::new(),
                message: cause.and_then(|cause| cause.message.clone()),
            });
        loss.tests.push(test.clone());
    }
}

/// The loss when the base's tests crashed, hung or left no report against the change.
pub fn loss_of_all(check_id: &str, base: &CheckRun, old_form: &CheckRun) -> Loss {
    Loss {
        fate: Fate::DoesNotLoad,
        subject: TestName::from_flat(check_id),
        is_whole_check: true,
        tests: base.passing_tests().cloned().collect(),
        message: Some(old_form.output.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::ChangedTest;
    use crate::gates::inventory::declarations::{Declarations, OldFile};
    use crate::gates::results::GateResults;
    use crate::task::FailureCause;

    fn judged(base: &str, change: &str, old_form: &str, declared: &[&str]) -> Vec<String> {
        judged_with(&[], [base, change, old_form], declared)
    }

    /// Each failure as "Fate subject", and each waiver as "waiver subject". `files` are the changed files of tests, each
    /// with the text that it loses.
    fn judged_with(files: &[(&str, &str)], runs: [&str; 3], declared: &[&str]) -> Vec<String> {
        let [base, change, old_form] = runs.map(CheckRun::of);
        let base = base.suite().unwrap();
        let losses = losses(&Observations {
            base,
            change: change.suite().unwrap(),
            old_form: Some(&ConfirmedRun {
                run: old_form.into(),
                rerun: None,
            }),
            rewritten: &["rewritten".to_owned()].into(),
            random: &RandomNames::default(),
        });
        let declared = declared.iter().map(|test| ChangedTest {
            test: test.to_string(),
            reason: String::new(),
        });
        let declared: Vec<_> = declared.collect();
        let files = files.iter().map(|&(path, text)| OldFile {
            path,
            text: text.to_owned(),
            removed: text.to_owned(),
        });
        let mut declarations = Declarations::new(&declared, files.collect());
        let undeclared = declarations.cover_by_name(losses, base);
        let mut results = GateResults::default();
        declarations.finish(undeclared, &mut results);
        let mut lines = Vec::new();
        for failure in results.failures {
            let FailureCause::TestsLost(lost) = failure else {
                panic!("{failure:?}");
            };
            lines.extend(
                lost.losses
                    .iter()
                    .map(|loss| format!("{:?} {}", loss.fate, loss.subject)),
            );
        }
        lines.extend(
            results
                .waivers
                .iter()
                .map(|waiver| format!("waiver {}", waiver.subject())),
        );
        lines
    }

    #[test]
    fn a_moved_test_is_not_a_removed_one_but_one_arrival_excuses_only_one() {
        assert!(judged("+a.py::t", "+b.py::t", "+a.py::t", &[]).is_empty());
        let both = "+a.py::t +b.py::t";
        assert_eq!(judged(both, "+c.py::t", both, &[]), ["Missing b.py::t"]);
    }

    #[test]
    fn a_test_that_was_weakened_as_it_moved_is_caught() {
        assert_eq!(
            judged("+a.py::t", "+b.py::t", "-a.py::t", &[]),
            ["Fails a.py::t"]
        );
        assert_eq!(
            judged("+a::rewritten", "+b::rewritten", "+c::t", &[]),
            ["Rewritten a::rewritten"]
        );
    }

    #[test]
    fn a_package_that_stops_compiling_is_one_declaration() {
        let tests = "+m/p.TestA +m/p.TestB +m/q.TestC";
        assert_eq!(
            judged(tests, tests, "!m/p +m/q.TestC", &[]),
            ["DoesNotLoad m/p"]
        );
        assert_eq!(
            judged(tests, tests, "!m/p +m/q.TestC", &["TestA", "TestC"]),
            ["waiver TestA"]
        );
    }

    #[test]
    fn declaring_a_new_signature_excuses_no_deleted_test() {
        let lines = judged("+m/p.TestA +m/p.TestB", "+m/p.TestA", "!m/p", &["TestA"]);
        assert_eq!(lines, ["Missing m/p.TestB", "waiver TestA"]);
    }

    #[test]
    fn a_declaration_covers_only_what_it_names() {
        let lines = judged(
            "+a.py::t +a.py::u -a.py::v",
            "~a.py::t ~a.py::u",
            "",
            &["t"],
        );
        assert_eq!(lines, ["Skipped a.py::u", "waiver t"]);
    }

    #[test]
    fn a_namesake_may_be_added_or_moved_but_not_deleted_skipped_or_rewritten() {
        assert!(judged("+t ~t", "~t +t +t", "+t ~t", &[]).is_empty());
        assert!(judged("+t ~t", "~t +t", "+t ~t", &[]).is_empty());
        assert_eq!(judged("+t +t", "+t", "+t +t", &[]), ["Missing t (no. 2)"]);
        assert_eq!(judged("+t -t", "-t", "+t -t", &[]), ["Missing t"]);
        assert_eq!(
            judged("+t +t", "~t +t", "+t +t", &[]),
            ["Skipped t (no. 2)"]
        );
        assert_eq!(judged("+t -t", "+t -t", "-t +t", &[]), ["Fails t"]);
    }

    #[test]
    fn a_declared_file_does_not_cover_its_titles_in_another_file() {
        let files = [("a.js", "it('t')"), ("b.js", "it('t')")];
        let named = ["+a.js::t +b.js::t", "", ""];
        assert_eq!(
            judged_with(&files, named, &["a.js"]),
            ["Missing b.js::t", "waiver a.js"]
        );
        let unnamed = ["+t +t", "", ""];
        assert_eq!(
            judged_with(&files, unnamed, &["a.js"]),
            ["Missing t", "Missing t (no. 2)"]
        );
        assert_eq!(judged_with(&files, unnamed, &["*.js"]), ["waiver *.js"]);
        let unloaded = [
            "+a.js::t +b.js::t +c",
            "+a.js::t +b.js::t +c",
            "!a.js !b.js +c",
        ];
        assert_eq!(
            judged_with(&files, unloaded, &["a.js"]),
            ["DoesNotLoad b.js", "waiver a.js"]
        );
    }

    #[test]
    fn one_declaration_covers_a_failed_build_however_many_targets_cargo_names() {
        let tests = "+kit::tests::a +tests/api.rs::b";
        for old_form in ["!kit", "!tests/api.rs", "!kit !tests/api.rs"] {
            for declared in ["tests::a", "tests/api.rs"] {
                let lines = judged(tests, tests, old_form, &[declared]);
                assert_eq!(lines, [format!("waiver {declared}")]);
            }
        }
    }
}
