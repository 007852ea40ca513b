//! What a narrow run asks of the reporters.

use std::collections::BTreeSet;

use crate::lang::TestName;

/// With more names than this, a pattern of them could be too long for a command line.
const MAX_NAMES: usize = 200;

/// The tests that a runner may leave out. It is free to run more than it is asked for, but never fewer.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    /// Files that are known to hold only other tests. Naming those to keep would lose a runner's set-up files.
    pub(super) skipped_files: BTreeSet<String>,
    /// The own names of the tests to keep. With none, all are kept.
    pub(super) names: BTreeSet<String>,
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
        (filter != Self::default()).then_some(filter)
    }
}

/// Whether a runner can pick the test by name. A whole file has none, and a name is passed as one line and no option.
fn has_own_name(test: &TestName) -> bool {
    let own = test.own();
    let is_file = test.file() == Some(test.as_str());
    !is_file && !own.is_empty() && !own.starts_with('-') && !own.contains(['\n', '\r'])
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
