//! Finds the tests that a written name stands for.

use crate::lang::{Found, Suite, TestName, TestStatus};

/// The most meanings of an ambiguous name that one check adds to the list.
const MAX_MEANINGS: usize = 5;

/// A test, and the check that runs it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestId {
    /// The check's index among those that give evidence about tests.
    pub check: usize,
    pub name: TestName,
}

impl TestId {
    pub fn new(check: usize, name: &TestName) -> Self {
        Self {
            check,
            name: name.clone(),
        }
    }
}

/// The tests that one written name stands for: one test, or all the cases of a test, a class or a file.
pub struct NamedTests {
    pub written: String,
    pub tests: Vec<TestId>,
    /// The things that the name could mean, if there are several.
    pub meanings: Vec<String>,
}

impl NamedTests {
    pub fn exactly(test: TestId) -> Self {
        Self {
            written: test.name.to_string(),
            tests: vec![test],
            meanings: Vec::new(),
        }
    }

    /// Looks `written` up in each check's suite. If several checks run the test, the first in which it passes counts.
    pub fn find(written: &str, suites: &[Option<&Suite>]) -> Self {
        let mut named = Self {
            written: written.into(),
            tests: Vec::new(),
            meanings: Vec::new(),
        };
        for (check, suite) in suites.iter().enumerate() {
            match suite.map_or(Found::Nothing, |suite| suite.find(written)) {
                Found::Tests(tests) => {
                    named.tests = tests
                        .iter()
                        .map(|test| TestId::new(check, &test.name))
                        .collect();
                    named.meanings.clear();
                    if tests.iter().any(|test| test.status == TestStatus::Passed) {
                        break;
                    }
                }
                Found::Ambiguous(names) => named
                    .meanings
                    .extend(names.into_iter().take(MAX_MEANINGS).map(String::from)),
                Found::Nothing => {}
            }
        }
        named
    }
}
