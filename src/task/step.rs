//! The steps of the loop.

use super::outcome::Ending;

#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// Draft criteria for a task in prose.
    Plan,
    /// Open the issue for the part at this index of an approved split.
    OpenPart(usize),
    /// Link that issue to its parent and to what blocks it, and label it.
    LinkPart(usize),
    /// Write the skeleton of the acceptance tests.
    Skeleton,
    /// Have the executor make an attempt.
    Execute,
    /// Run `scope` and `secrets` on the last attempt.
    Screen,
    /// Run the other gates on the last attempt.
    RunGates,
    /// Commit the attempt at this index, so that it is pushed.
    Commit(usize),
    /// Have the supervisor judge the last attempt.
    Review,
    Finish(Ending),
}

impl Step {
    /// Whether an agent carries the step out, which costs money.
    pub fn asks_an_agent(&self) -> bool {
        match self {
            Self::Plan | Self::Skeleton | Self::Execute | Self::Review => true,
            Self::OpenPart(_)
            | Self::LinkPart(_)
            | Self::Screen
            | Self::RunGates
            | Self::Commit(_)
            | Self::Finish(_) => false,
        }
    }

    /// The ending, if the step is to finish.
    pub fn into_ending(self) -> Option<Ending> {
        if let Self::Finish(ending) = self {
            Some(ending)
        } else {
            None
        }
    }
}
