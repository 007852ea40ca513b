//! What the stories are told with.

mod agents;
mod events;
mod github;
mod job;
mod model;
mod pulls;
mod repository;
pub mod run;
pub mod server;
mod story;

pub use agents::{Attempt, Finding, GREET, LEAVE_A_PROCESS, MEDDLE, Plan, Verdict};
pub use events::PULL;
pub use github::{App, Call, Fault, Pull, Review, TOKEN};
pub use job::{RUNNER_UID, galley};
pub use model::{Model, Step, TOKENS_A_REPLY};
pub use nix::sys::signal::Signal;
pub use pulls::{FALLBACK, PULL_STATE, TOPIC, WORLD_TEST};
pub use repository::{Repository, feed};
pub use run::{Run, eventually, is_root, public_folder};
pub use server::{Reply, Server};
pub use story::{BRANCH, STATE, Story, TASK, TESTS_CHECK};

/// Assertions on text that chain, and that show the text when they fail.
pub trait Text {
    fn has(&self, part: &str) -> &Self;
    fn lacks(&self, part: &str) -> &Self;
}

impl Text for str {
    #[track_caller]
    fn has(&self, part: &str) -> &Self {
        assert!(self.contains(part), "{part:?} is missing from:\n{self}");
        self
    }

    #[track_caller]
    fn lacks(&self, part: &str) -> &Self {
        assert!(!self.contains(part), "{part:?} should not be in:\n{self}");
        self
    }
}
