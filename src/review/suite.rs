//! The results of one test run.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};

use super::spelling::{FILE, Spelling, spellings};

/// How a test ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    /// Also an expected failure, a todo or an ignored test.
    Skipped,
    Failed,
    /// A file or package that did not load or compile.
    Unloaded,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    /// Unique in its suite, and the same in every run and tree.
    pub name: String,
    pub status: Status,
    /// What the runner said of a failure, bounded.
    pub message: Option<String>,
}

/// Test results in the order of their names. A name reported twice keeps its worst result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<TestResult>", into = "Vec<TestResult>")]
pub struct Suite {
    tests: BTreeMap<String, TestResult>,
}

/// What a claim stands for.
#[derive(Debug, PartialEq, Eq)]
pub enum Found<'a> {
    /// One test, or all the cases of one test, class or file. Never empty.
    Tests(Vec<&'a TestResult>),
    /// A full name for each thing that the claim could mean.
    Ambiguous(Vec<&'a str>),
    Nothing,
}

impl Suite {
    pub fn iter(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.values()
    }

    pub fn get(&self, name: &str) -> Option<&TestResult> {
        self.tests.get(name)
    }

    pub fn len(&self) -> usize {
        self.tests.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    pub fn insert(&mut self, test: TestResult) {
        match self.tests.entry(test.name.clone()) {
            Entry::Vacant(entry) => {
                entry.insert(test);
            }
            Entry::Occupied(mut entry) if test.status > entry.get().status => {
                entry.insert(test);
            }
            Entry::Occupied(_) => {}
        }
    }

    pub fn merge(&mut self, other: Suite) {
        other.tests.into_values().for_each(|test| self.insert(test));
    }

    /// The tests that an agent means by `claim`.
    pub fn find(&self, claim: &str) -> Found<'_> {
        if let Some(test) = self.get(claim) {
            let cases = ["/", " > ", "["]
                .into_iter()
                .flat_map(|mark| self.starting_with(format!("{claim}{mark}")));
            return Found::Tests(std::iter::once(test).chain(cases).collect());
        }
        let meanings = spellings(claim).find_map(|spelling| self.meanings(&spelling));
        match meanings {
            None => Found::Nothing,
            Some(mut meanings) if meanings.len() == 1 => Found::Tests(meanings.remove(0)),
            Some(meanings) => Found::Ambiguous(
                meanings
                    .iter()
                    .map(|tests| tests[0].name.as_str())
                    .collect(),
            ),
        }
    }

    /// The file or package that did not load and so explains why the test `name` is absent.
    pub fn unloaded_for(&self, name: &str) -> Option<&TestResult> {
        let mut unloaded = self.iter().filter(|test| test.status == Status::Unloaded);
        // One file that does not load stops the whole run of pytest or cargo.
        let nothing_ran = self
            .iter()
            .all(|test| matches!(test.status, Status::Unloaded | Status::Skipped));
        // Node's runner names the file that did not load, but not the file of a test.
        let file_unknown = !FILE.is_match(name);
        let mut other = None;
        let own = unloaded.find(|entry| {
            if nothing_ran || (file_unknown && FILE.is_match(&entry.name)) {
                other.get_or_insert(*entry);
            }
            name.strip_prefix(&entry.name)
                .is_some_and(|rest| rest.starts_with([':', '.', '#', ' ']))
        });
        own.or(other)
    }

    /// The few entries that [`Self::unloaded_for`] goes by, so that asking about many tests stays quick.
    pub fn essentials(&self) -> Self {
        let one_that_ran = self
            .iter()
            .find(|test| matches!(test.status, Status::Passed | Status::Failed));
        self.iter()
            .filter(|test| test.status == Status::Unloaded)
            .chain(one_that_ran)
            .cloned()
            .collect()
    }

    pub fn has_case_of(&self, test: &str) -> bool {
        self.starting_with(format!("{test}[")).next().is_some()
    }

    fn starting_with(&self, prefix: String) -> impl Iterator<Item = &TestResult> {
        self.tests
            .range(prefix.clone()..)
            .map(|(_, test)| test)
            .take_while(move |test| test.name.starts_with(&prefix))
    }

    /// The matching tests, grouped by what was matched. A test's own name outranks a module's or class's.
    fn meanings(&self, spelling: &Spelling) -> Option<Vec<Vec<&TestResult>>> {
        let mut groups: BTreeMap<&str, (bool, Vec<&TestResult>)> = BTreeMap::new();
        for test in self.iter() {
            if let Some((matched, rest)) = spelling.split(&test.name) {
                let (is_test, tests) = groups.entry(matched).or_default();
                *is_test |= rest.is_empty() || rest.starts_with(['[', '(']);
                tests.push(test);
            }
        }
        let best = groups.values().map(|(is_test, _)| *is_test).max()?;
        Some(
            groups
                .into_values()
                .filter(|(is_test, _)| *is_test == best)
                .map(|(_, tests)| tests)
                .collect(),
        )
    }
}

impl FromIterator<TestResult> for Suite {
    fn from_iter<I: IntoIterator<Item = TestResult>>(tests: I) -> Self {
        let mut suite = Self::default();
        tests.into_iter().for_each(|test| suite.insert(test));
        suite
    }
}

impl From<Vec<TestResult>> for Suite {
    fn from(tests: Vec<TestResult>) -> Self {
        tests.into_iter().collect()
    }
}

impl From<Suite> for Vec<TestResult> {
    fn from(suite: Suite) -> Self {
        suite.tests.into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::review::spelling::Declaration;

    const NAMES: [&str; 21] = [
        "tests/test_limit.py::test_limit",
        "tests/test_limit.py::test_limit_zero",
        "tests/test_limit.py::test_same",
        "tests/test_x.py::TestA::test_b[1-2]",
        "tests/test_x.py::TestA::test_b[3-4]",
        "tests/test_x.py::test_same",
        "textkit::wrap::tests::breaks",
        "textkit::tests::wrap",
        "tests/api.rs::smoke",
        "src/lib.rs - slug (example 1)",
        "example.com/m/pkg.TestFoo",
        "example.com/m/pkg.TestFoo/empty_input",
        "example.com/m/pkg.TestFooBar",
        "example.com/m/pkg.TestBoth",
        "example.com/m/other.TestBoth",
        "src/cart.test.js > cart > adds an item",
        "queue > keeps order",
        "stack pops the last value",
        "com.acme.FooTest#bar",
        "com.acme.FooTest#cases(String)[1]",
        "com.acme.FooTest#cases(String)[2]",
    ];

    fn result(name: &str, status: Status) -> TestResult {
        TestResult {
            name: name.to_owned(),
            status,
            message: None,
        }
    }

    fn suite() -> Suite {
        NAMES
            .iter()
            .map(|name| result(name, Status::Passed))
            .collect()
    }

    fn found(claim: &str) -> Vec<usize> {
        match suite().find(claim) {
            Found::Tests(tests) => tests
                .iter()
                .filter_map(|t| NAMES.iter().position(|n| *n == t.name))
                .collect(),
            Found::Nothing => vec![],
            Found::Ambiguous(names) => panic!("{claim} could be {names:?}"),
        }
    }

    fn covered(text: &str) -> Vec<usize> {
        let declaration = Declaration::new(text);
        (0..NAMES.len())
            .filter(|&i| declaration.covers(NAMES[i]))
            .collect()
    }

    #[test]
    fn a_test_is_found_in_each_runners_spelling() {
        for (claim, index) in [
            ("test_limit", 0),
            (" `./tests/test_limit.py::test_limit` ", 0),
            ("tests.test_limit.test_limit", 0),
            ("backend/tests/test_limit.py::test_limit", 0),
            ("test_b[1-2]", 3),
            ("test_x.py::test_same", 5),
            ("wrap::tests::breaks", 6),
            ("crate::wrap::tests::breaks", 6),
            ("src/wrap.rs::tests::breaks", 6),
            ("src/wrap/mod.rs::breaks", 6),
            ("wrap", 7),
            ("api::smoke", 8),
            ("src/lib.rs - slug (line 12)", 9),
            ("pkg.TestFoo/empty_input", 11),
            ("TestFoo/empty input", 11),
            ("other/x_test.go::TestBoth", 14),
            ("cart > adds an item", 15),
            ("cart › adds an item", 15),
            ("cart adds an item", 15),
            ("test/queue.test.js > queue > keeps order", 16),
            ("stack > pops the last value", 17),
            ("pops the last value", 17),
            ("FooTest.bar()", 18),
            ("src/test/java/com/acme/FooTest.java::bar", 18),
        ] {
            assert_eq!(found(claim), [index], "{claim}");
        }
    }

    #[test]
    fn a_parent_means_all_its_cases() {
        assert_eq!(found("test_b"), [3, 4]);
        assert_eq!(found("tests/test_x.py::TestA"), [3, 4]);
        assert_eq!(found("TestFoo"), [10, 11]);
        assert_eq!(found("example.com/m/pkg.TestFoo"), [10, 11]);
        assert_eq!(found("FooTest#cases"), [19, 20]);
    }

    #[test]
    fn a_fragment_or_a_wrong_file_finds_nothing() {
        for claim in [
            "",
            "::",
            "limit",
            "test_lim",
            "an item",
            "adds",
            "tests/test_y.py::test_limit",
            "test_*",
        ] {
            assert_eq!(found(claim), [0; 0], "{claim}");
        }
    }

    #[test]
    fn a_name_in_two_files_is_ambiguous() {
        assert_eq!(
            suite().find("test_same"),
            Found::Ambiguous(vec![NAMES[2], NAMES[5]])
        );
    }

    #[test]
    fn a_declaration_covers_names_files_modules_and_globs() {
        for (text, indexes) in [
            ("tests/test_limit.py::test_limit", &[0][..]),
            ("test_same", &[2, 5]),
            ("tests/test_x.py", &[3, 4, 5]),
            ("tests/test_x.py::TestA::test_b[1-2]", &[3]),
            ("tests/test_x.py::*", &[3, 4, 5]),
            ("tests/**/test_x.py", &[3, 4, 5]),
            ("test_limit_*", &[1]),
            ("wrap::tests", &[6]),
            ("example.com/m/other", &[14]),
            ("pkg.TestFoo*", &[10, 11, 12]),
            ("*.test.js", &[15]),
            ("src/test/java/com/acme/FooTest.java", &[18, 19, 20]),
            ("pkg/x_test.go", &[]),
            ("", &[]),
        ] {
            assert_eq!(covered(text), indexes, "{text}");
        }
    }

    #[test]
    fn a_name_reported_twice_keeps_its_worst_result() {
        let mut suite = Suite::from(vec![
            result("a", Status::Failed),
            result("b", Status::Passed),
        ]);
        suite.merge(vec![result("a", Status::Passed), result("b", Status::Skipped)].into());
        let json = serde_json::to_string(&suite).unwrap();
        assert_eq!(
            json,
            r#"[{"name":"a","status":"failed","message":null},{"name":"b","status":"skipped","message":null}]"#
        );
        assert_eq!(serde_json::from_str::<Suite>(&json).unwrap(), suite);
    }

    #[test]
    fn an_unloaded_package_explains_its_own_tests_or_a_run_that_never_began() {
        let mut suite = Suite::from(vec![result("m/pkg", Status::Unloaded)]);
        assert!(suite.unloaded_for("m/pkg/sub.TestB").is_some());
        suite.insert(result("m/other.TestC", Status::Passed));
        assert!(suite.unloaded_for("m/pkg.TestA").is_some());
        assert!(suite.unloaded_for("m/pkg/sub.TestB").is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_name_finds_and_covers_itself(name in r"(\PC|[:./*\[ ]|\.py){0,20}") {
            let test = result(&name, Status::Passed);
            let suite = Suite::from(vec![test.clone()]);
            prop_assert_eq!(suite.find(&name), Found::Tests(vec![&test]));
            prop_assert!(Declaration::new(&name).covers(&name));
        }
    }
}
