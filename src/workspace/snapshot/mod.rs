//! Remembers the files that git does not track, and puts them back exactly.
//!
//! Dependencies and caches live there. Earlier steps of a workflow may have installed them, so they cannot be made
//! again; and an agent may have patched them, so they cannot be trusted as they stand.
//!
//! Snapshots of one place share the files that they have in common. So a further one costs only what differs, and so
//! does going from one to another.

mod place;
mod saved;
mod saving;
#[cfg(test)]
mod tests;

pub use place::{Place, Survey};
pub use saved::Snapshot;
pub use saving::{Copies, Part, Saving};
