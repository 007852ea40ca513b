//! The rules of the `inventory` gate: which old tests are lost, and which declarations cover them.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::contract::ChangedTest;
use crate::gates::results::GateResults;
use crate::gates::runner::{CheckRun, ConfirmedRun};
use crate::lang::{LoadFailures, NamePattern, Suite, TestName, TestResult, TestStatus, has_word};
use crate::task::{FailureCause, Fate, Loss, LostTests, WaiverCause};

/// What is known of one check's old tests.
pub struct Observations<'a> {
    pub base: &'a CheckRun,
    pub change: &'a CheckRun,
    /// The run of the base's tests against the change, where one was needed.
    pub old_form: Option<&'a ConfirmedRun>,
    /// The own names of the tests whose text changed. It speaks for those that `old_form` could not run.
    pub rewritten: &'a HashSet<String>,
}

/// The tests that passed on the base and no longer count, grouped by cause.
pub fn losses(seen: &Observations) -> Vec<Loss> {
    let mut arrivals = Arrivals::of(seen);
    let old_suite = seen.old_form.and_then(|old_form| old_form.run.suite());
    let load_failures = old_suite.map(Suite::load_failures).unwrap_or_default();
    let mut losses = Losses::default();
    for test in seen.base.passing_tests() {
        let fate_in_change = match seen.change.status(test) {
            Some(TestStatus::Skipped) => Some(Fate::Skipped),
            None if !arrivals.stand_in_for(test) => Some(Fate::Missing),
            _ => None,
        };
        if let Some(fate) = fate_in_change {
            losses.add(test, fate, None);
        }
        let in_old_form = old_suite.and_then(|suite| suite.get(test));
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

/// The file or package that kept the base's form of `test` from loading, although it loaded on the base.
fn new_load_failure<'a>(
    seen: &Observations,
    failures: &LoadFailures<'a>,
    test: &TestName,
) -> Option<&'a TestResult> {
    failures
        .explaining(test)
        .filter(|entry| seen.base.status(&entry.name) != Some(TestStatus::Unloaded))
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
    fn of(seen: &Observations) -> Self {
        let mut counts = HashMap::new();
        for test in seen
            .change
            .passing_tests()
            .filter(|test| seen.base.status(test).is_none())
        {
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
        tests: base.passing_tests().cloned().collect(),
        message: Some(old_form.output.clone()),
    }
}

/// Makes a waiver of each declaration that covers some losses, and failures of the rest.
///
/// `old_texts` holds the base's text of the changed files of tests, for runners whose names have no file.
pub fn judge(
    mut losses: Vec<Loss>,
    declared: &[ChangedTest],
    old_texts: &BTreeMap<String, String>,
    results: &mut GateResults,
) {
    for entry in declared {
        let declaration = Declaration::new(&entry.test, old_texts);
        let covered: Vec<_> = losses
            .extract_if(.., |loss| declaration.covers(loss))
            .collect();
        if !covered.is_empty() {
            results.waivers.push(WaiverCause::ChangedTests {
                declared: entry.clone(),
                losses: by_fate(covered),
            });
        }
    }
    results
        .failures
        .extend(by_fate(losses).into_iter().map(FailureCause::TestsLost));
}

/// An entry of `changed_tests`, with the old text of each file that it names.
struct Declaration<'a> {
    pattern: NamePattern,
    old_texts: Vec<&'a str>,
}

impl<'a> Declaration<'a> {
    fn new(written: &str, old_texts: &'a BTreeMap<String, String>) -> Self {
        let pattern = NamePattern::new(written);
        let named = old_texts
            .iter()
            .filter(|(path, _)| pattern.covers_file(path));
        let old_texts = named.map(|(_, text)| text.as_str()).collect();
        Self { pattern, old_texts }
    }

    fn covers(&self, loss: &Loss) -> bool {
        // The file that keeps a package from compiling need not be the one that the report names.
        let may_be_the_broken_file = loss.fate == Fate::DoesNotLoad && !self.old_texts.is_empty();
        may_be_the_broken_file
            || self.pattern.covers(&loss.subject)
            || loss.tests.iter().any(|test| self.covers_test(test))
    }

    fn covers_test(&self, test: &TestName) -> bool {
        self.pattern.covers(test) || self.old_texts.iter().any(|text| has_word(text, test.own()))
    }
}

fn by_fate(losses: Vec<Loss>) -> Vec<LostTests> {
    let mut groups = BTreeMap::<Fate, Vec<Loss>>::new();
    for loss in losses {
        groups.entry(loss.fate).or_default().push(loss);
    }
    groups
        .into_iter()
        .map(|(fate, losses)| LostTests { fate, losses })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each failure as "Fate subject", and each waiver as "waiver subject".
    fn judged(base: &str, change: &str, old_form: &str, declared: &[&str]) -> Vec<String> {
        let losses = losses(&Observations {
            base: &CheckRun::of(base),
            change: &CheckRun::of(change),
            old_form: Some(&ConfirmedRun {
                run: CheckRun::of(old_form).into(),
                rerun: None,
            }),
            rewritten: &["rewritten".to_owned()].into(),
        });
        let declared = declared.iter().map(|test| ChangedTest {
            test: test.to_string(),
            reason: String::new(),
        });
        let mut results = GateResults::default();
        judge(
            losses,
            &declared.collect::<Vec<_>>(),
            &BTreeMap::new(),
            &mut results,
        );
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
}
