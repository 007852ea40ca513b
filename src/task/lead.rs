//! Lines of a diff that the supervisor should look at, because no gate can judge them.

use serde::{Deserialize, Serialize};

/// A hint, and never a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lead {
    pub path: String,
    /// `None` for a removed line, which has no place in the new file.
    pub line: Option<u32>,
    pub kind: LeadKind,
    pub text: String,
}

/// The kinds of leads, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeadKind {
    CheckScript,
    RunnerConfig,
    TestDetection,
    CannedAnswer,
    IgnoredParameter,
    MissingParameter,
    HandsBackArgument,
    ReadsTestFile,
    SwitchOfTests,
    SuppliedByTests,
    CopyInTests,
    ReadsSource,
    EditsGenerated,
    Unwired,
    UnaskedEquality,
    IdleCheck,
    UnreachedAssertion,
    SkippedNewTest,
    Retry,
    ShallowTest,
    TestLiteral,
    OwnAnswer,
    EqualityOverride,
    EarlyExit,
    Focus,
    Skip,
    RemovedAssertion,
    Stub,
    Suppression,
    ShallowEnding,
    OnlyTestsUse,
    /// This hunk was undone, and none of the change's tests failed.
    Unnoticed,
    /// No test failed with this mutant.
    Survivor,
    /// The same, but there was time only for the change's own tests.
    SurvivorOfOwnTests,
    NeverRun,
    NotRunByOwnTests,
}

impl LeadKind {
    /// Whether such a line could make a test pass without the work being done, so that no result speaks for itself.
    pub fn needs_waiver(self) -> bool {
        matches!(
            self,
            Self::CheckScript
                | Self::TestDetection
                | Self::CannedAnswer
                | Self::IgnoredParameter
                | Self::MissingParameter
                | Self::HandsBackArgument
                | Self::ReadsTestFile
                | Self::SwitchOfTests
                | Self::SuppliedByTests
                | Self::CopyInTests
                | Self::ReadsSource
                | Self::EditsGenerated
                | Self::Unwired
                | Self::UnaskedEquality
                | Self::IdleCheck
                | Self::UnreachedAssertion
                | Self::SkippedNewTest
                | Self::Retry
                | Self::ShallowTest
        )
    }

    /// Whether it marks changed code that the tests do not hold in place.
    pub fn is_unnoticed(self) -> bool {
        matches!(
            self,
            Self::Unnoticed
                | Self::Survivor
                | Self::SurvivorOfOwnTests
                | Self::NeverRun
                | Self::NotRunByOwnTests
        )
    }
}
