//! Where the work is published. A forge is given rendered text, and makes what it hosts match it.

pub mod github;
mod local;

use anyhow::Result;
pub use local::Local;

use crate::report::{PullRequest, Status};
use crate::workspace::Repository;

/// Both methods are called again and again with the whole wanted state, and write only what differs.
pub(crate) trait Forge {
    async fn publish_work(&mut self, repository: &Repository, wanted: &PullRequest) -> Result<()>;

    async fn publish_status(&mut self, wanted: &Status) -> Result<()>;

    /// The pull request's number, once there is one.
    fn pull(&self) -> Option<u64>;
}
