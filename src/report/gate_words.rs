//! The words for what the gates and the rules of acceptance find. All of it is plain text with backticks.

use std::fmt;

use crate::task::acceptance::Shortfall;
use crate::task::{Lead, LeadKind, Seen, SkeletonFault, TreeRole};
use crate::text::fenced;

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::GateFailed { gate } => write!(f, "The `{gate}` gate failed."),
            Self::CriterionNotMet { id, evidence } => {
                write!(f, "Criterion {id} is not met: {evidence}")
            }
            Self::CriterionNotJudged { id } => write!(f, "Criterion {id} was not judged."),
            Self::DimensionNotMet { id, evidence } => {
                write!(f, "Dimension {id} is not met: {evidence}")
            }
            Self::DimensionNotJudged { id } => write!(f, "Dimension {id} was not judged."),
            Self::LowScore { score, minimum } => {
                write!(f, "The score is {score}, below {minimum}.")
            }
            Self::OpenFinding { id, title } => write!(f, "Finding {id} is open: {title}"),
            Self::FindingTestFails { id, title } => {
                write!(f, "The test of finding {id} does not pass: {title}")
            }
            Self::WaiverRefused { subject, reason } => {
                write!(f, "The waiver for `{subject}` was refused: {reason}")
            }
            Self::WaiverNotRuledOn { subject } => {
                write!(f, "The waiver for `{subject}` was not granted.")
            }
            Self::NotAccepted { summary } => write!(f, "The supervisor did not accept: {summary}"),
        }
    }
}

impl fmt::Display for SkeletonFault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ChangesSource(path) => {
                write!(f, "`{path}` is not a test. Put it back as it was.")
            }
            Self::CriterionLeftOut(id) => write!(f, "{id} has no test and is not declined."),
            Self::UnknownCriterion(test) => write!(
                f,
                "`{test}` guards a criterion that the task does not have."
            ),
            Self::TestNotFound(test) => write!(
                f,
                "`{test}` is not found by the checks. It has to load or compile before the change exists."
            ),
            Self::TestPasses(test) => write!(
                f,
                "`{test}` passes already. Make it fail, or mark it as skipped."
            ),
            Self::CheckOutput { command, output } => {
                write!(f, "`{command}` printed:\n{}", fenced(output, ""))
            }
        }
    }
}

impl fmt::Display for TreeRole {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Base => "the base",
            Self::Change => "the change",
            Self::ChangeWithFindingTest => "the change with a finding's test",
            Self::Skeleton => "the skeleton",
            Self::ChangeWithOldTests => "the change with the base's tests",
            Self::ChangeWithEditsPutBack => "the change with some edits put back",
            Self::BaseWithOneEdit => "the base with one of the change's edits",
            Self::BaseWithNewTests => "the base with the change's tests",
            Self::BaseWithOneCriterion => "the base with one criterion's tests",
            Self::Tripped => "the change with some assertions made to fail",
            Self::Hollow => "the base with the change's empty declarations",
            Self::Mutants => "the change with switches for mutants",
            Self::ChangeWithoutHunk => "the change with one hunk undone",
        })
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Fails => "fails",
            Self::DoesNotLoad => "does not load",
            Self::Flaky => "is flaky",
            Self::Hollow => "passes with empty declarations",
            Self::Swallowed => "fails, but swallows its assertions",
            Self::Unreported => "has no result",
            Self::Passes => "passes",
            Self::Skipped => "is skipped",
            Self::NotRun => "does not run",
        })
    }
}

impl fmt::Display for Lead {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            path,
            line,
            kind,
            text,
        } = self;
        match line {
            Some(line) => write!(f, "{path}:{line} {kind}: {text}"),
            None => write!(f, "{path} {kind}: {text}"),
        }
    }
}

impl fmt::Display for LeadKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::CheckScript => "edits a script that a check runs",
            Self::RunnerConfig => "changes how tests or linters run",
            Self::TestDetection => "detects that it is being tested",
            Self::CannedAnswer => {
                "answers a test's very input with the value that the test expects"
            }
            Self::IgnoredParameter => "adds a parameter that is never read",
            Self::MissingParameter => "leaves out a parameter that the task asks for",
            Self::HandsBackArgument => "adds a function that only hands back its argument",
            Self::CopyInTests => "has the tests use their own copy of a new function",
            Self::ReadsTestFile => "has the product use a file of the tests",
            Self::SwitchOfTests => "depends on a variable that only tests set",
            Self::SuppliedByTests => "has the tests put into the product what the task asks for",
            Self::ReadsSource => "has a test read the changed source as text",
            Self::EditsGenerated => "edits generated code, and not what it is made from",
            Self::SkippedNewTest => "adds a test that is skipped here, or allowed to fail",
            Self::Retry => "lets a failing test try again",
            Self::OwnAnswer => "has the new code work out what its own test expects",
            Self::Unwired => "tests something new that the product never uses",
            Self::ShallowEnding => "ends a test by checking only that there is a result",
            Self::UnaskedEquality => "redefines equality without being asked to",
            Self::IdleCheck => "has a check that cannot fail its test",
            Self::UnreachedAssertion => {
                "has an assertion that never runs, or whose failure is lost"
            }
            Self::ShallowTest => "rests on a test that checks only that there is a result",
            Self::TestLiteral => "branches on or returns a value from the tests",
            Self::EqualityOverride => "redefines equality",
            Self::EarlyExit => "ends the process with success",
            Self::Focus => "runs only some tests",
            Self::Skip => "skips a test",
            Self::RemovedAssertion => "removes or changes an assertion",
            Self::Stub => "leaves a stub",
            Self::Suppression => "silences a linter or type checker",
            Self::OnlyTestsUse => "declares something that only tests use",
            Self::Unnoticed => "can be undone without failing the change's tests",
            Self::Survivor => "no test fails if",
            Self::SurvivorOfOwnTests => "none of the change's tests fails if",
            Self::NeverRun => "no test runs",
            Self::NotRunByOwnTests => "none of the change's tests runs",
        })
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::task::Gate;

    #[test]
    fn each_shortfall_is_one_sentence() {
        let shortfalls = [
            Shortfall::GateFailed {
                gate: Gate::Inventory,
            },
            Shortfall::CriterionNotMet {
                id: "AC1".into(),
                evidence: "It crashes.".into(),
            },
            Shortfall::CriterionNotJudged { id: "AC2".into() },
            Shortfall::DimensionNotMet {
                id: "docs".into(),
                evidence: "None.".into(),
            },
            Shortfall::DimensionNotJudged { id: "style".into() },
            Shortfall::LowScore {
                score: 50,
                minimum: 85,
            },
            Shortfall::OpenFinding {
                id: "F1".into(),
                title: "A leak".into(),
            },
            Shortfall::WaiverRefused {
                subject: "test_a".into(),
                reason: "It is needed.".into(),
            },
            Shortfall::WaiverNotRuledOn {
                subject: "test_b".into(),
            },
            Shortfall::NotAccepted {
                summary: "Not yet.".into(),
            },
        ];
        assert_snapshot!(shortfalls.map(|shortfall| shortfall.to_string()).join("\n"), @"
        The `inventory` gate failed.
        Criterion AC1 is not met: It crashes.
        Criterion AC2 was not judged.
        Dimension docs is not met: None.
        Dimension style was not judged.
        The score is 50, below 85.
        Finding F1 is open: A leak
        The waiver for `test_a` was refused: It is needed.
        The waiver for `test_b` was not granted.
        The supervisor did not accept: Not yet.
        ");
    }
}
