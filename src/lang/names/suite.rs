//! The results of one test run.

use std::collections::BTreeMap;

use super::spelling::{Spelling, spellings};
use super::test_name::TestName;

/// The way in which a test ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestStatus {
    Passed,
    /// Also an expected failure, a todo or an ignored test.
    Skipped,
    Failed,
    /// A file or package that did not load or compile.
    Unloaded,
}

impl TestStatus {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Unloaded)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestResult {
    /// It is unique in its suite.
    pub name: TestName,
    pub status: TestStatus,
    /// What the runner said of a failure, bounded.
    pub message: Option<String>,
}

/// The results of one check, in the order of their names. Namesakes are in the order of the report.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suite {
    tests: BTreeMap<TestName, TestResult>,
}

/// The tests that a written name stands for.
#[derive(Debug, PartialEq, Eq)]
pub enum Found<'a> {
    /// One test, or all the cases of one test, class or file. Never empty.
    Tests(Vec<&'a TestResult>),
    /// A full name for each thing that it could mean.
    Ambiguous(Vec<&'a str>),
    Nothing,
}

/// The tests that a spelling matches up to the same place.
#[derive(Default)]
struct Meaning<'a> {
    /// Whether the match ends at a test's own name, rather than at a module's or a class's.
    is_test: bool,
    tests: Vec<&'a TestResult>,
}

impl Suite {
    pub fn iter(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.values()
    }

    pub fn get(&self, name: &TestName) -> Option<&TestResult> {
        self.tests.get(name)
    }

    /// Adds a test, after any namesakes that it has. What does not load is one thing however often that is reported.
    pub fn insert(&mut self, mut test: TestResult) {
        test.name = test.name.at_place(1);
        if let Some(first) = self.get(&test.name) {
            if first.status == TestStatus::Unloaded && test.status == TestStatus::Unloaded {
                return;
            }
            let namesakes = test.name.clone()..=test.name.at_place(usize::MAX);
            let last = self.tests.range(namesakes).next_back();
            let taken = last.map_or(0, |(name, _)| name.place());
            test.name = test.name.at_place(taken + 1);
        }
        self.replace(test);
    }

    /// Adds a test in place of any that has the same name and place.
    pub fn replace(&mut self, test: TestResult) {
        self.tests.insert(test.name.clone(), test);
    }

    /// The same results, as those of one of several projects that run the same tests.
    pub fn in_project(self, project: &str) -> Self {
        let mut suite = Self::default();
        for mut test in self.tests.into_values() {
            test.name = test.name.in_project(project);
            suite.insert(test);
        }
        suite
    }

    /// Adds the tests of a further report of the same run.
    pub fn merge(&mut self, other: Suite) {
        for test in other.tests.into_values() {
            self.insert(test);
        }
    }

    /// The tests that an agent or a person means by `written`.
    pub fn find(&self, written: &str) -> Found<'_> {
        let name = TestName::from_flat(written);
        let mut tests: Vec<_> = self.namesakes(&name).collect();
        if !tests.is_empty() {
            for mark in ["/", " > ", "["] {
                tests.extend(self.starting_with(format!("{name}{mark}")));
            }
            return Found::Tests(tests);
        }
        if let Some(test) = self.iter().find(|test| test.name.as_str() == written) {
            return Found::Tests(vec![test]);
        }
        let readings = spellings(written).map(|spelling| self.meanings(&spelling));
        match readings.into_iter().find(|meanings| !meanings.is_empty()) {
            None => Found::Nothing,
            Some(mut meanings) if meanings.len() == 1 => Found::Tests(meanings.remove(0).tests),
            Some(meanings) => {
                let first_names = meanings
                    .iter()
                    .map(|meaning| meaning.tests[0].name.as_str());
                Found::Ambiguous(first_names.collect())
            }
        }
    }

    pub fn any_test_ran(&self) -> bool {
        self.iter()
            .any(|test| matches!(test.status, TestStatus::Passed | TestStatus::Failed))
    }

    pub fn load_failures(&self) -> LoadFailures<'_> {
        LoadFailures {
            entries: self
                .iter()
                .filter(|test| test.status == TestStatus::Unloaded)
                .collect(),
            any_test_ran: self.any_test_ran(),
        }
    }

    /// If `name` is a case in square brackets, the number of cases that the suite has of the same test.
    pub fn count_cases_like(&self, name: &TestName) -> usize {
        let test = name.as_written().split_once('[');
        test.map_or(0, |(test, _)| {
            self.starting_with(format!("{test}[")).count()
        })
    }

    /// The tests that have `name` at any place.
    pub(super) fn namesakes<'a>(
        &'a self,
        name: &TestName,
    ) -> impl Iterator<Item = &'a TestResult> + use<'a> {
        let places = name.at_place(1)..=name.at_place(usize::MAX);
        self.tests.range(places).map(|(_, test)| test)
    }

    pub(super) fn starting_with(&self, prefix: String) -> impl Iterator<Item = &TestResult> {
        // A name has no space at its end, so this may be before the first that matches.
        let start = TestName::from_flat(&prefix);
        let from_start = self.tests.range(&start..).map(|(_, test)| test);
        from_start
            .take_while(move |test| test.name.as_str().starts_with(start.as_str()))
            .filter(move |test| test.name.shared_with_namesakes().starts_with(&prefix))
    }

    /// The things that `spelling` could mean. A test's own name outranks a module's or a class's.
    fn meanings(&self, spelling: &Spelling) -> Vec<Meaning<'_>> {
        let mut meanings: BTreeMap<&str, Meaning> = BTreeMap::new();
        for test in self.iter() {
            if let Some((matched, rest)) = spelling.split(&test.name) {
                let meaning = meanings.entry(matched).or_default();
                meaning.is_test |= rest.is_empty() || rest.starts_with(['[', '(']);
                meaning.tests.push(test);
            }
        }
        let any_is_test = meanings.values().any(|meaning| meaning.is_test);
        meanings
            .into_values()
            .filter(|meaning| meaning.is_test == any_is_test)
            .collect()
    }
}

impl FromIterator<TestResult> for Suite {
    fn from_iter<I: IntoIterator<Item = TestResult>>(tests: I) -> Self {
        let mut suite = Self::default();
        for test in tests {
            suite.insert(test);
        }
        suite
    }
}

/// The files and packages that did not load in a run.
#[derive(Default)]
pub struct LoadFailures<'a> {
    entries: Vec<&'a TestResult>,
    any_test_ran: bool,
}

impl<'a> LoadFailures<'a> {
    /// Whether they are one failed build. A compiler that works on several targets at once names those that it got to.
    pub fn is_one_build(&self) -> bool {
        let mut names = self.entries.iter().map(|entry| &entry.name);
        !self.any_test_ran && names.all(TestName::is_compiled_with_others)
    }

    pub fn first(&self) -> Option<&'a TestResult> {
        self.entries.first().copied()
    }

    /// The one that explains why the test `absent` is not in the run.
    pub fn explaining(&self, absent: &TestName) -> Option<&'a TestResult> {
        let mut entries = self.entries.iter().copied();
        if let Some(own) = entries.clone().find(|entry| is_inside(absent, &entry.name)) {
            return Some(own);
        }
        // One file that does not load stops the whole run of pytest or cargo.
        if !self.any_test_ran {
            return entries.next();
        }
        // Node's runner names the file that did not load, but not the file of a test.
        entries.find(|entry| absent.file().is_none() && entry.name.file().is_some())
    }
}

fn is_inside(test: &TestName, container: &TestName) -> bool {
    let rest = test.as_str().strip_prefix(container.as_str());
    rest.is_some_and(|rest| rest.starts_with([':', '.', '#', ' ']))
}
