//! Measures the whole loop on the repository's own history.
//!
//! The [`Miner`] turns a merged commit into a [`HistoryCase`]. A `trial` gives its task to the engine in a repository
//! that ends before that commit, and the `examiner` then runs the commit's tests on the work. A [`BatchFolder`] keeps
//! trials and spend across runs, and `figures` and `comparison` say what they show.

mod batch;
mod batch_folder;
mod case;
mod commits;
mod comparison;
mod examiner;
mod figures;
mod mining;
mod profile;
mod results;
mod shard;
mod task_text;
#[cfg(test)]
mod tests;
mod trial;
mod trials;

pub use batch::BatchRunner;
pub use batch_folder::BatchFolder;
pub use case::{HistoryCase, WrittenHistoryCase};
pub use commits::{MergedCommit, merged_commits};
pub use comparison::Paired;
pub use examiner::Site;
pub use figures::{Estimate, Figures, Share};
pub use mining::{LeftOut, Miner};
pub use profile::Profile;
pub use results::EndToEnd;
pub use shard::Shard;
pub use trials::{Judgement, TrialResult};
