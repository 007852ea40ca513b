//! The rules of the `inventory` gate: a test that passed on the base still counts, unless the change declares why not.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::checks::{explain, is_failure};
use super::names::{bare, has_word, placeless};
use super::spelling::Declaration;
use super::suite::{Status, Suite, TestResult};
use super::{CheckRun, Confirmed, Failure, Gate, Waiver};
use crate::contract::ChangedTest;
use crate::text::count;

/// How many tests one message names.
const NAMED: usize = 20;
const DECLARE: &str = "If the task requires this, declare them in `changed_tests` with the reason; a file or a glob will do.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Missing,
    Skipped,
    /// The test as the base has it fails against the change.
    Fails,
    DoesNotLoad,
    /// Its file is gone, so its base form cannot be run, and it did not move as it was.
    Rewritten,
}

impl Fate {
    fn phrase(self) -> &'static str {
        match self {
            Self::Missing => "no longer run",
            Self::Skipped => "now skipped",
            Self::Fails => "failing in the base's form",
            Self::DoesNotLoad => "not loading or compiling in the base's form",
            Self::Rewritten => "both moved and rewritten",
        }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Missing | Self::Skipped => "Bring them back",
            Self::Fails | Self::DoesNotLoad => "Keep the behaviour that they expect",
            Self::Rewritten => "Move them unchanged",
        }
    }
}

/// Old tests that share one cause, and so need one declaration.
#[derive(Debug)]
pub struct Loss {
    pub fate: Fate,
    /// The test, or the file or package that did not load.
    pub subject: String,
    pub tests: Vec<String>,
    pub message: Option<String>,
}

/// `old_form` is the run of the base's tests against the change, where one was needed. `rewritten` holds the bare
/// names of tests whose text changed, for those that it could not run.
pub fn losses(
    base: &CheckRun,
    head: &CheckRun,
    old_form: Option<&Confirmed>,
    rewritten: &HashSet<String>,
) -> Vec<Loss> {
    // Each new test can stand in for one old test of the same name.
    let mut arrivals = HashMap::<String, usize>::new();
    for name in head.passed().filter(|name| base.status(name).is_none()) {
        *arrivals.entry(placeless(name)).or_default() += 1;
    }
    let mut has_moved = |name: &str| {
        arrivals
            .get_mut(&placeless(name))
            .filter(|left| **left > 0)
            .map(|left| *left -= 1)
    };
    let old_suite = old_form.and_then(|it| it.run.suite());
    let unloaded = old_suite.map(Suite::essentials).unwrap_or_default();

    let mut losses = BTreeMap::<(Fate, &str), Loss>::new();
    for name in base.passed() {
        let now = match head.status(name) {
            Some(Status::Skipped) => Some((Fate::Skipped, None)),
            None if has_moved(name).is_none() => Some((Fate::Missing, None)),
            _ => None,
        };
        let broken = unloaded
            .unloaded_for(name)
            .filter(|it| base.status(&it.name) != Some(Status::Unloaded));
        let in_old_form = match (old_suite.and_then(|suite| suite.get(name)), broken) {
            // Besides what became of it now: declaring a new signature must not excuse a deleted test.
            (None, Some(entry)) => Some((Fate::DoesNotLoad, Some(entry))),
            _ if now.is_some() => None,
            (None, None) => rewritten
                .contains(bare(name))
                .then_some((Fate::Rewritten, None)),
            (Some(old), _) if old.status == Status::Skipped => Some((Fate::Skipped, None)),
            (Some(_), _) if old_form.is_some_and(|it| it.is_flaky(name)) => None,
            (Some(old), _) => is_failure(old.status).then_some((Fate::Fails, Some(old))),
        };
        for (fate, cause) in now.into_iter().chain(in_old_form) {
            let subject = cause.map_or(name, |cause| &cause.name);
            let message = || cause.and_then(|cause| cause.message.clone());
            let loss = || Loss {
                fate,
                subject: subject.into(),
                tests: Vec::new(),
                message: message(),
            };
            losses
                .entry((fate, subject))
                .or_insert_with(loss)
                .tests
                .push(name.into());
        }
    }
    losses.into_values().collect()
}

/// The base's tests crashed, hung or left no report against the change, so they are lost as one.
pub fn loss_of_all(check: &str, base: &CheckRun, old_form: &CheckRun) -> Loss {
    let tests = base.passed().map(String::from).collect();
    Loss {
        fate: Fate::DoesNotLoad,
        subject: check.into(),
        tests,
        message: Some(old_form.output.clone()),
    }
}

/// For a check without a report.
pub fn whole_check_failure(check: &str, old_form: &CheckRun) -> Failure {
    let fact = format!("The check `{check}` fails when the change is run with the base's tests.");
    let message = format!("{fact} {}. {DECLARE}", Fate::Fails.remedy());
    Failure {
        gate: Gate::Inventory,
        message,
        output: Some(old_form.output.clone()),
    }
}

/// `old_files` holds the base's text of the changed files that have tests, for runners whose names have no file.
pub fn judge(
    losses: &[Loss],
    declared: &[ChangedTest],
    old_files: &BTreeMap<String, String>,
) -> (Vec<Failure>, Vec<Waiver>) {
    let (mut open, mut waivers): (Vec<_>, _) = (losses.iter().collect(), Vec::new());
    for entry in declared {
        let declaration = Declaration::new(&entry.test);
        let files: Vec<_> = old_files
            .iter()
            .filter(|(path, _)| declaration.covers(path))
            .map(|(_, text)| text)
            .collect();
        let covers_test = |test: &String| {
            declaration.covers(test) || files.iter().any(|text| has_word(text, bare(test)))
        };
        let covers = |loss: &mut &Loss| {
            let is_its_file = loss.fate == Fate::DoesNotLoad && !files.is_empty();
            is_its_file || declaration.covers(&loss.subject) || loss.tests.iter().any(covers_test)
        };
        let covered: Vec<_> = open.extract_if(.., covers).collect();
        if !covered.is_empty() {
            let facts: Vec<_> = by_fate(&covered)
                .map(|(fate, losses)| describe(fate, &losses))
                .collect();
            waivers.push(Waiver::declared(entry, facts.join(" ")));
        }
    }
    (
        by_fate(&open)
            .map(|(fate, losses)| failure(fate, &losses))
            .collect(),
        waivers,
    )
}

fn failure(fate: Fate, losses: &[&Loss]) -> Failure {
    let result = |loss: &&Loss| TestResult {
        name: loss.subject.clone(),
        status: Status::Failed,
        message: loss.message.clone(),
    };
    let failed: Vec<_> = losses
        .iter()
        .filter(|loss| loss.message.is_some())
        .take(NAMED)
        .map(result)
        .collect();
    Failure {
        gate: Gate::Inventory,
        message: format!("{} {}. {DECLARE}", describe(fate, losses), fate.remedy()),
        output: Some(explain(&failed.iter().collect::<Vec<_>>(), "")).filter(|it| !it.is_empty()),
    }
}

fn by_fate<'a>(losses: &[&'a Loss]) -> impl Iterator<Item = (Fate, Vec<&'a Loss>)> + use<'a> {
    let mut groups = BTreeMap::<Fate, Vec<&Loss>>::new();
    losses
        .iter()
        .for_each(|loss| groups.entry(loss.fate).or_default().push(loss));
    groups.into_iter()
}

fn describe(fate: Fate, losses: &[&Loss]) -> String {
    let total = losses.iter().map(|loss| loss.tests.len()).sum();
    let names: Vec<_> = losses
        .iter()
        .take(NAMED)
        .map(|loss| format!("`{}`", loss.subject))
        .collect();
    let more = if losses.len() > NAMED {
        " and more"
    } else {
        ""
    };
    let verb = if total == 1 { "is" } else { "are" };
    format!(
        "{} that passed on the base {verb} {}: {}{more}.",
        count(total, "test"),
        fate.phrase(),
        names.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::review::checks::tests::run;

    fn judged(
        base: &str,
        head: &str,
        old_form: &str,
        declared: &[&str],
    ) -> (Vec<String>, Vec<String>) {
        let old_form = Confirmed {
            run: run(old_form).into(),
            rerun: None,
        };
        let losses = losses(&run(base), &run(head), Some(&old_form), &HashSet::new());
        let declared: Vec<_> = declared
            .iter()
            .map(|it| ChangedTest {
                test: it.to_string(),
                reason: String::new(),
            })
            .collect();
        let (failures, waivers) = judge(&losses, &declared, &BTreeMap::new());
        let fact = |message: String| message.split_inclusive("`.").next().unwrap().to_owned();
        (
            failures.into_iter().map(|it| fact(it.message)).collect(),
            waivers.into_iter().map(|it| it.subject).collect(),
        )
    }

    #[test]
    fn a_moved_test_is_not_a_removed_one_but_one_arrival_excuses_only_one() {
        assert_eq!(
            judged("+a.py::t", "+b.py::t", "+a.py::t", &[]),
            (vec![], vec![])
        );
        let (failures, _) = judged("+a.py::t +b.py::t", "+c.py::t", "+a.py::t +b.py::t", &[]);
        assert_eq!(
            failures,
            ["1 test that passed on the base is no longer run: `b.py::t`."]
        );
    }

    #[test]
    fn a_test_that_was_weakened_as_it_moved_is_caught() {
        let (failures, _) = judged("+a.py::t", "+b.py::t", "-a.py::t", &[]);
        assert_eq!(
            failures,
            ["1 test that passed on the base is failing in the base's form: `a.py::t`."]
        );
    }

    #[test]
    fn a_package_that_stops_compiling_is_one_declaration() {
        let tests = "+m/p.TestA +m/p.TestB +m/q.TestC";
        let (failures, _) = judged(tests, tests, "!m/p +m/q.TestC", &[]);
        assert_eq!(
            failures,
            [
                "2 tests that passed on the base are not loading or compiling in the base's form: `m/p`."
            ]
        );
        assert_eq!(
            judged(tests, tests, "!m/p +m/q.TestC", &["TestA", "TestC"]),
            (vec![], vec!["TestA".into()])
        );
    }

    #[test]
    fn a_declaration_covers_only_what_it_names() {
        let (failures, waivers) = judged(
            "+a.py::t +a.py::u -a.py::v",
            "~a.py::t ~a.py::u",
            "",
            &["t"],
        );
        assert_eq!(
            failures,
            ["1 test that passed on the base is now skipped: `a.py::u`."]
        );
        assert_eq!(waivers, ["t"]);
    }
}
