//! The one way to start processes that Galley does not trust: agents, set-up and checks.
//!
//! Each is a [`Job`]. It gets an environment built from an allow-list, limits on its files and its network, and
//! another user when Galley is root. A [`warden`] applies all that, and ends everything that the job started.

mod access;
mod account;
mod base_setup;
mod descendants;
mod environment;
mod job;
mod launcher;
mod lifted;
mod mounts;
mod network;
mod output;
mod own_program;
mod places;
mod probe;
mod process;
mod profile;
mod surroundings;
mod version_managers;
mod view;
pub mod warden;
mod words;

pub use account::Account;
pub use job::Job;
pub use launcher::{Lifted, Sandbox};
pub use output::{excerpt, read_planted};
pub use places::Places;
pub use process::{Exit, Interrupted, Process, RESERVE_BYTES};
pub use profile::{NamedPaths, full_profile};
pub use view::can_have_own_view;
