//! Where the work comes from and is published. A forge is given rendered text, and makes what it hosts match it.

pub mod github;
mod interface;
mod local;
mod outage;
mod store;

pub(crate) use interface::Forge;
pub use interface::{Branches, IssueStanding, Standing};
pub use local::Local;
pub use outage::is_transient;
pub use store::{Store, Stored, state_ref};
