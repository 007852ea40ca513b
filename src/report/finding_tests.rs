//! The words for a finding's test that reproduces nothing.

use crate::contract::{FindingTest, Verdict};
use crate::task::{MAX_FINDING_TEST_BYTES, MAX_FINDING_TESTS, TestFlaw};
use crate::text::{clip, fenced, one_line};

const OUTPUT_BYTES: usize = 2000;

pub fn test_flaw(test: &FindingTest, flaw: &TestFlaw) -> String {
    let fact = match flaw {
        TestFlaw::Passes => "passes on this change, so it shows no fault".into(),
        TestFlaw::DidNotRun(_) => "did not load, or no check ran a test of that name".into(),
        TestFlaw::Unseen => "cannot be judged, since no check reports single tests".into(),
        TestFlaw::BadPath => "needs a plain path, relative to the repository's root".into(),
        TestFlaw::PathIsTaken => "needs a new file of its own".into(),
        TestFlaw::TooLong => format!("is longer than {MAX_FINDING_TEST_BYTES} bytes"),
        TestFlaw::TooMany => format!("is past the limit of {MAX_FINDING_TESTS} tests for a review"),
    };
    let name = one_line(&test.name, 200);
    format!("`{name}` in `{}` {fact}", one_line(&test.path, 200))
}

/// Why the supervisor is asked again. It follows "Your answer could not be used:".
pub fn test_flaws(verdict: &Verdict, flaws: &[(usize, TestFlaw)]) -> String {
    let mut words = "Galley ran its tests.\n\n".to_owned();
    for (place, flaw) in flaws {
        if let Some(test) = &verdict.findings[*place].test {
            words += &format!("- {}.\n", test_flaw(test, flaw));
        }
        if let TestFlaw::DidNotRun(output) = flaw {
            words += &format!("{}\n", fenced(&clip(output, OUTPUT_BYTES), ""));
        }
    }
    words + "\nYour copy has been reset. Mend each of these tests, or drop its finding"
}
