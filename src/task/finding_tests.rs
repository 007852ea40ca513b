//! The rules for the tests that come with findings.

use std::collections::BTreeSet;

use super::findings::Ledger;
use crate::contract::{FindingTest, Verdict, VerdictStatus};

/// Each costs a run, and is kept in the task's state.
pub const MAX_FINDING_TESTS: usize = 10;
pub const MAX_FINDING_TEST_BYTES: usize = 20_000;

/// Why a finding's test does not reproduce it.
#[derive(Debug, Clone, PartialEq)]
pub enum TestFlaw {
    /// It passes, so the fault that it was to show is not there.
    Passes,
    /// It did not load or was not found. The check printed this.
    DidNotRun(String),
    /// No check reports single tests. Another test would fare no better.
    Unseen,
    BadPath,
    /// The change, or another finding's test, has a file at its path.
    PathIsTaken,
    TooLong,
    TooMany,
}

/// What is wrong with `test` before it is run. `earlier` are the verdict's other tests, and `taken` the change's files.
pub fn flaw_of_test(
    test: &FindingTest,
    earlier: &[&FindingTest],
    taken: &BTreeSet<String>,
) -> Option<TestFlaw> {
    let is_plain = !test.path.contains(|c: char| c.is_control() || c == '\\')
        && test.path.split('/').all(is_plain_name);
    let clashes_with_test =
        |other: &&FindingTest| other.path == test.path && other.content != test.content;
    if !is_plain {
        Some(TestFlaw::BadPath)
    } else if earlier.iter().any(clashes_with_test)
        || taken.iter().any(|file| overlaps(file, &test.path))
    {
        Some(TestFlaw::PathIsTaken)
    } else if test.content.len() > MAX_FINDING_TEST_BYTES {
        Some(TestFlaw::TooLong)
    } else if earlier.len() >= MAX_FINDING_TESTS {
        Some(TestFlaw::TooMany)
    } else {
        None
    }
}

/// Git refuses a name that any file system could take for `.git`.
fn is_plain_name(name: &str) -> bool {
    let lower = name.to_lowercase();
    let is_gits = lower.starts_with(".git") || lower.starts_with("git~");
    !matches!(name, "" | "." | "..") && name.len() <= 255 && !is_gits
}

/// Whether the two paths are one, or one would have to be a folder of the other.
fn overlaps(one: &str, other: &str) -> bool {
    let (one, other) = (std::path::Path::new(one), std::path::Path::new(other));
    one.starts_with(other) || other.starts_with(one)
}

/// Takes out of the supervisor's last word what Galley could not reproduce. A finding whose test passes goes, and any
/// other only loses its test. So a finding that still has a test is reproduced.
pub fn drop_unreproduced(verdict: &mut Verdict, flaws: &[(usize, TestFlaw)], earlier: &Ledger) {
    let given = verdict.findings.len();
    for (place, flaw) in flaws.iter().rev() {
        if *flaw == TestFlaw::Passes {
            verdict.findings.remove(*place);
        } else {
            verdict.findings[*place].test = None;
        }
    }
    // The executor would have nothing to mend, and the supervisor still does not accept.
    let is_left_empty = given > 0 && verdict.findings.is_empty();
    let has_open = earlier
        .open
        .iter()
        .any(|finding| !verdict.resolves(finding.id()));
    if is_left_empty && !has_open && verdict.status == VerdictStatus::NeedsRevision {
        verdict.status = VerdictStatus::NeedsHuman;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn test_at(path: &str) -> FindingTest {
        FindingTest {
            path: path.into(),
            name: "test_a".into(),
            content: "assert False".into(),
        }
    }

    #[test]
    fn a_test_needs_a_new_file_inside_the_checkout() {
        let taken = ["src/a.py".to_owned()].into();
        let flaw = |path| flaw_of_test(&test_at(path), &[], &taken);
        assert_eq!(flaw("src/test_a.py"), None);
        for path in ["", "/etc/a", "../a", "t//a", "t/", ".GIT/hooks/a", "a\nb"] {
            assert_eq!(flaw(path), Some(TestFlaw::BadPath), "{path}");
        }
        for path in ["src/a.py", "src", "src/a.py/test_a.py"] {
            assert_eq!(flaw(path), Some(TestFlaw::PathIsTaken), "{path}");
        }
    }

    #[test]
    fn a_finding_whose_test_passes_goes_and_one_whose_test_did_not_run_stays_unreproduced() {
        let finding =
            json!({"severity": "high", "title": "", "detail": "", "test": test_at("t.py")});
        let verdict =
            json!({"status": "needs_revision", "summary": "", "findings": [finding, finding]});
        let verdict: Verdict = serde_json::from_value(verdict).unwrap();

        let mut mixed = verdict.clone();
        let flaws = [
            (0, TestFlaw::Passes),
            (1, TestFlaw::DidNotRun(String::new())),
        ];
        drop_unreproduced(&mut mixed, &flaws, &Ledger::default());
        assert_eq!(mixed.status, VerdictStatus::NeedsRevision);
        assert_eq!(mixed.findings.len(), 1);
        assert_eq!(mixed.findings[0].test, None);

        let mut refuted = verdict;
        let flaws = [(0, TestFlaw::Passes), (1, TestFlaw::Passes)];
        drop_unreproduced(&mut refuted, &flaws, &Ledger::default());
        assert_eq!(refuted.status, VerdictStatus::NeedsHuman);
    }
}
