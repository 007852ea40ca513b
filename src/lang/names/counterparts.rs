//! Finds the same test in the runs of two trees, where namesakes may have been added, removed or put in another order.

use std::collections::{BTreeMap, VecDeque};

use super::random::RandomNames;
use super::suite::{Suite, TestResult, TestStatus};
use super::test_name::TestName;
use crate::text::compiled;

/// The results that one suite's tests have in another.
pub struct Counterparts<'a> {
    other: &'a Suite,
    /// The tests that the other suite has under another name or at another place, or not although it has their place.
    moved: BTreeMap<TestName, Option<&'a TestResult>>,
}

impl<'a> Counterparts<'a> {
    /// `random` are the names in `suite` that differ in every run.
    pub fn new(suite: &Suite, other: &'a Suite, random: &RandomNames) -> Self {
        let mut moved = BTreeMap::new();
        let seconds = suite.iter().chain(other.iter());
        for second in seconds.filter(|test| test.name.place() == 2) {
            let ours: Vec<_> = suite.namesakes(&second.name).collect();
            let theirs: Vec<_> = other.namesakes(&second.name).collect();
            if ours.len() != theirs.len() || have_the_same_failures(&ours, &theirs) {
                moved.extend(pair_by_result(&ours, &theirs));
            }
        }
        for (name, result) in random.find_in(suite, other) {
            moved.insert(name, Some(result));
        }
        Self { other, moved }
    }

    pub fn of(&self, name: &TestName) -> Option<&'a TestResult> {
        match self.moved.get(name) {
            Some(&result) => result,
            None => self.other.get(name),
        }
    }
}

/// Whether the same failures are among both, wherever they stand. If not, and no namesake came or went, then a failure
/// at another place is another test's.
fn have_the_same_failures(ours: &[&TestResult], theirs: &[&TestResult]) -> bool {
    let failures = failure_messages(ours);
    !failures.contains(&None) && failures == failure_messages(theirs)
}

/// The sorted messages, without the numbers of lines, which change when a test moves.
fn failure_messages(tests: &[&TestResult]) -> Vec<Option<String>> {
    let mut messages = Vec::new();
    for test in tests.iter().filter(|test| test.status.is_failure()) {
        let line_number = compiled!(r"(:|line )[0-9]+");
        let message = test.message.as_ref();
        messages.push(message.map(|text| line_number.replace_all(text, "").into_owned()));
    }
    messages.sort();
    messages
}

/// Pairs namesakes that ended alike, and then the rest in their order.
fn pair_by_result<'a>(
    ours: &[&TestResult],
    theirs: &[&'a TestResult],
) -> Vec<(TestName, Option<&'a TestResult>)> {
    let mut by_status = BTreeMap::<TestStatus, VecDeque<&TestResult>>::new();
    for &test in theirs {
        by_status.entry(test.status).or_default().push_back(test);
    }
    let mut pairs = Vec::new();
    for test in ours {
        let alike = by_status.get_mut(&test.status);
        pairs.push((test.name.clone(), alike.and_then(VecDeque::pop_front)));
    }
    let mut rest = by_status.into_values().flatten();
    for (_, counterpart) in pairs.iter_mut().filter(|(_, found)| found.is_none()) {
        *counterpart = rest.next();
    }
    pairs
}
