//! What a narrow run asks of the reporters.

use std::collections::BTreeSet;

use crate::lang::TestName;

/// With more names than this, a pattern of them could be too long for a command line.
const MAX_NAMES: usize = 200;
const DOCTESTS: &str = "--doc";

/// The tests that a runner may leave out. It is free to run more than it is asked for, but never fewer.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    /// Files that are known to hold only other tests. Naming those to keep would lose a runner's set-up files.
    pub(super) skipped_files: BTreeSet<String>,
    /// The own names of the tests to keep. With none, all are kept.
    pub(super) names: BTreeSet<String>,
    /// The options with which Cargo builds only what holds those tests. With none, it builds every target.
    pub(super) cargo_targets: BTreeSet<String>,
}

impl Filter {
    /// The filter that keeps `wanted`, which are some of `all`. It is `None` if it would leave nothing out.
    pub fn keeping(wanted: &[&TestName], all: &[&TestName]) -> Option<Self> {
        let kept_files: BTreeSet<_> = wanted.iter().map(|test| test.file()).collect();
        let mut filter = Self::default();
        if !kept_files.contains(&None) {
            let files = all.iter().filter_map(|test| test.file());
            let others = files.filter(|file| !kept_files.contains(&Some(file)));
            filter.skipped_files = others.map(String::from).collect();
        }
        if wanted.iter().all(|test| has_own_name(test)) {
            filter.names = wanted.iter().map(|test| test.own().to_owned()).collect();
        }
        if filter.names.len() > MAX_NAMES {
            filter.names.clear();
        }
        filter.cargo_targets = cargo_targets(wanted).unwrap_or_default();
        (filter != Self::default()).then_some(filter)
    }

    /// The filter with which runners build and load all tests, and run none.
    pub fn keeping_none() -> Self {
        Self {
            names: ["no_test_has_this_name".to_owned()].into(),
            ..Self::default()
        }
    }
}

/// Whether a runner can pick the test by name. A whole file has none, and a name is passed as one line and no option.
fn has_own_name(test: &TestName) -> bool {
    let own = test.own();
    let is_file = test.file() == Some(test.as_str());
    !is_file && !own.is_empty() && !own.starts_with('-') && !own.contains(['\n', '\r'])
}

/// Cargo links a program for each target, which takes longer than most tests. So it is told which ones hold `tests`.
fn cargo_targets(tests: &[&TestName]) -> Option<BTreeSet<String>> {
    let options: BTreeSet<_> = tests
        .iter()
        .map(|test| cargo_target(test).filter(|_| has_own_name(test)))
        .collect::<Option<_>>()?;
    // Cargo takes no other target beside the doctests.
    (options.len() == 1 || !options.contains(DOCTESTS)).then_some(options)
}

fn cargo_target(test: &TestName) -> Option<String> {
    let Some(file) = test.file() else {
        // A unit test's name starts with its crate or its program.
        let is_unit_test = !test.suites().next()?.ends_with(".rs");
        return is_unit_test.then(|| "--lib --bins".into());
    };
    if test.as_str()[file.len()..].starts_with(" - ") {
        return Some(DOCTESTS.into());
    }
    let name = file.strip_prefix("tests/")?.strip_suffix(".rs")?;
    let name = name.trim_end_matches("/main");
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    name.chars().all(is_plain).then(|| format!("--test={name}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{ReportFormat, read_report};

    fn filter(wanted: &[&str]) -> Option<(Vec<String>, Vec<String>)> {
        let all = ["a.py::one", "a.py::two[1]", "b.py::one", "c.py"].map(TestName::from_flat);
        let wanted: Vec<_> = wanted.iter().copied().map(TestName::from_flat).collect();
        let filter = Filter::keeping(&Vec::from_iter(&wanted), &Vec::from_iter(&all))?;
        Some((
            Vec::from_iter(filter.skipped_files),
            Vec::from_iter(filter.names),
        ))
    }

    #[test]
    fn other_files_are_skipped_and_a_case_is_kept_by_its_test() {
        let (skipped, names) = filter(&["a.py::two[1]"]).unwrap();
        assert_eq!(skipped, ["b.py", "c.py"]);
        assert_eq!(names, ["two"]);
    }

    #[test]
    fn a_whole_file_keeps_every_name_and_a_test_without_a_file_every_file() {
        assert!(filter(&["a.py::one", "c.py"]).unwrap().1.is_empty());
        assert!(filter(&["a.py::one", "three"]).unwrap().0.is_empty());
        assert_eq!(filter(&["c.py", "three"]), None);
    }

    #[test]
    fn cargo_builds_only_the_targets_of_the_tests_unless_one_of_those_is_unknown() {
        let binaries = [
            (
                "Running unittests src/lib.rs (t/kit-0123456789abcdef)",
                "unit",
            ),
            (
                "Running tests/api/main.rs (t/api-0123456789abcdef)",
                "outer",
            ),
            ("Running tests/a b.rs (t/a_b-0123456789abcdef)", "odd"),
            ("Doc-tests kit", "src/lib.rs - example (line 1)"),
        ];
        let output = binaries.map(|(header, test)| {
            format!(
                "  {header}\nrunning 1 test\ntest {test} ... ok\n\
                 test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n"
            )
        });
        let output = output.concat();
        let suite = read_report(ReportFormat::Libtest, output.as_bytes(), "/".as_ref()).unwrap();
        let targets = |wanted: &[&str]| {
            let tests = suite.iter().map(|test| &test.name);
            let tests: Vec<_> = tests.filter(|test| wanted.contains(&test.own())).collect();
            cargo_targets(&tests).map(|options| Vec::from_iter(options).join(" "))
        };
        assert_eq!(
            targets(&["unit", "outer"]).unwrap(),
            "--lib --bins --test=api"
        );
        assert_eq!(targets(&["example"]).unwrap(), "--doc");
        assert_eq!(targets(&["example", "unit"]), None);
        assert_eq!(targets(&["odd", "unit"]), None);
    }
}
