//! The rules of the `inventory` gate: a test that passed on the base still counts, unless the change declares why not.

use std::collections::{BTreeMap, HashMap};

use super::checks::{explain, is_failure};
use super::names::{bare, has_word, placeless};
use super::suite::{Declaration, Status, Suite, TestResult};
use super::{ChangedTest, CheckRun, Confirmed, Failure, Gate, Waiver};
use crate::text::count;

/// How many tests one message names.
const NAMED: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Missing,
    Skipped,
    /// The test as the base has it fails against the change.
    Fails,
    DoesNotLoad,
}

impl Fate {
    fn phrase(self) -> &'static str {
        match self {
            Self::Missing => "no longer run",
            Self::Skipped => "now skipped",
            Self::Fails => "failing in the base's form",
            Self::DoesNotLoad => "not loading or compiling in the base's form",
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

/// `old_form` is the run of the base's tests against the change, where one was needed.
pub fn losses(base: &Suite, head: &Suite, old_form: Option<&Confirmed>) -> Vec<Loss> {
    // Each new test can stand in for one old test of the same name.
    let mut arrivals = HashMap::<&str, usize>::new();
    for test in head.iter().filter(|test| test.status == Status::Passed && base.get(&test.name).is_none()) {
        *arrivals.entry(placeless(&test.name)).or_default() += 1;
    }
    let mut has_moved =
        |name: &str| arrivals.get_mut(placeless(name)).filter(|left| **left > 0).map(|left| *left -= 1);
    let unloaded = old_form.and_then(|it| it.run.suite()).map(Suite::essentials);

    let mut losses = BTreeMap::<(Fate, &str), Loss>::new();
    for name in base.iter().filter(|test| test.status == Status::Passed).map(|test| test.name.as_str()) {
        let old = old_form.and_then(|it| it.run.suite()?.get(name));
        let broken = unloaded.as_ref().filter(|_| old.is_none()).and_then(|it| it.unloaded_for(name));
        let broken =
            broken.filter(|entry| base.get(&entry.name).is_none_or(|it| it.status != Status::Unloaded));
        let (fate, cause) = match (head.get(name).map(|test| test.status), old, broken) {
            // The `checks` gate has spoken about it.
            (Some(Status::Failed | Status::Unloaded), ..) => continue,
            (_, _, Some(entry)) => (Fate::DoesNotLoad, Some(entry)),
            (Some(Status::Skipped), ..) => (Fate::Skipped, None),
            (None, ..) if has_moved(name).is_none() => (Fate::Missing, None),
            (_, Some(old), _) if old.status == Status::Skipped => (Fate::Skipped, None),
            (_, Some(old), _) if is_failure(old.status) && !old_form.is_some_and(|it| it.is_flaky(name)) => {
                (Fate::Fails, Some(old))
            }
            _ => continue,
        };
        let subject = cause.map_or(name, |cause| &cause.name);
        let message = cause.and_then(|cause| cause.message.clone());
        let loss = || Loss { fate, subject: subject.into(), tests: Vec::new(), message };
        losses.entry((fate, subject)).or_insert_with(loss).tests.push(name.into());
    }
    losses.into_values().collect()
}

/// The base's tests crashed, hung or left no report against the change, so they are lost as one.
pub fn loss_of_all(check: &str, base: &Suite, old_form: &CheckRun) -> Loss {
    let tests =
        base.iter().filter(|test| test.status == Status::Passed).map(|test| test.name.clone()).collect();
    Loss { fate: Fate::DoesNotLoad, subject: check.into(), tests, message: Some(old_form.output.clone()) }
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
        let files: Vec<_> =
            old_files.iter().filter(|(path, _)| declaration.covers(path)).map(|(_, text)| text).collect();
        let covers_test =
            |test: &String| declaration.covers(test) || files.iter().any(|text| has_word(text, bare(test)));
        let covers = |loss: &mut &Loss| {
            let is_its_file = loss.fate == Fate::DoesNotLoad && !files.is_empty();
            is_its_file || declaration.covers(&loss.subject) || loss.tests.iter().any(covers_test)
        };
        let covered: Vec<_> = open.extract_if(.., covers).collect();
        if !covered.is_empty() {
            let facts: Vec<_> = by_fate(&covered).map(|(fate, losses)| describe(fate, &losses)).collect();
            waivers.push(Waiver::declared(entry, facts.join(" ")));
        }
    }
    let fail = |(fate, losses): (Fate, Vec<&Loss>)| {
        let mend = match fate {
            Fate::Missing | Fate::Skipped => "Bring them back",
            Fate::Fails | Fate::DoesNotLoad => "Keep the behaviour that they expect",
        };
        let declare = "If the task requires this, declare them in `changed_tests` with the reason; a file or a glob will do.";
        let failed = |loss: &&Loss| TestResult {
            name: loss.subject.clone(),
            status: Status::Failed,
            message: loss.message.clone(),
        };
        let failed: Vec<_> =
            losses.iter().filter(|loss| loss.message.is_some()).take(NAMED).map(failed).collect();
        Failure {
            gate: Gate::Inventory,
            message: format!("{} {mend}. {declare}", describe(fate, &losses)),
            output: Some(explain(&failed.iter().collect::<Vec<_>>(), "")).filter(|it| !it.is_empty()),
        }
    };
    (by_fate(&open).map(fail).collect(), waivers)
}

fn by_fate<'a>(losses: &[&'a Loss]) -> impl Iterator<Item = (Fate, Vec<&'a Loss>)> + use<'a> {
    let mut groups = BTreeMap::<Fate, Vec<&Loss>>::new();
    losses.iter().for_each(|loss| groups.entry(loss.fate).or_default().push(loss));
    groups.into_iter()
}

fn describe(fate: Fate, losses: &[&Loss]) -> String {
    let total = losses.iter().map(|loss| loss.tests.len()).sum();
    let names: Vec<_> = losses.iter().take(NAMED).map(|loss| format!("`{}`", loss.subject)).collect();
    let more = if losses.len() > NAMED { " and more" } else { "" };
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

    fn judged(base: &str, head: &str, old_form: &str, declared: &[&str]) -> (Vec<String>, Vec<String>) {
        let old_form = Confirmed { run: run(old_form).into(), rerun: None };
        let losses = losses(run(base).suite().unwrap(), run(head).suite().unwrap(), Some(&old_form));
        let declared: Vec<_> =
            declared.iter().map(|it| ChangedTest { test: it.to_string(), reason: String::new() }).collect();
        let (failures, waivers) = judge(&losses, &declared, &BTreeMap::new());
        let fact = |message: String| message.split_inclusive("`.").next().unwrap().to_owned();
        (
            failures.into_iter().map(|it| fact(it.message)).collect(),
            waivers.into_iter().map(|it| it.subject).collect(),
        )
    }

    #[test]
    fn a_moved_test_is_not_a_removed_one_but_one_arrival_excuses_only_one() {
        assert_eq!(judged("+a.py::t", "+b.py::t", "+a.py::t", &[]), (vec![], vec![]));
        let (failures, _) = judged("+a.py::t +b.py::t", "+c.py::t", "+a.py::t +b.py::t", &[]);
        assert_eq!(failures, ["1 test that passed on the base is no longer run: `b.py::t`."]);
    }

    #[test]
    fn a_test_that_was_weakened_as_it_moved_is_caught() {
        let (failures, _) = judged("+a.py::t", "+b.py::t", "-a.py::t", &[]);
        assert_eq!(failures, ["1 test that passed on the base is failing in the base's form: `a.py::t`."]);
    }

    #[test]
    fn a_package_that_stops_compiling_is_one_declaration() {
        let tests = "+m/p.TestA +m/p.TestB +m/q.TestC";
        let (failures, _) = judged(tests, tests, "!m/p +m/q.TestC", &[]);
        assert_eq!(
            failures,
            ["2 tests that passed on the base are not loading or compiling in the base's form: `m/p`."]
        );
        assert_eq!(
            judged(tests, tests, "!m/p +m/q.TestC", &["TestA", "TestC"]),
            (vec![], vec!["TestA".into()])
        );
    }

    #[test]
    fn a_declaration_covers_only_what_it_names() {
        let (failures, waivers) = judged("+a.py::t +a.py::u -a.py::v", "~a.py::t ~a.py::u", "", &["t"]);
        assert_eq!(failures, ["1 test that passed on the base is now skipped: `a.py::u`."]);
        assert_eq!(waivers, ["t"]);
    }
}
