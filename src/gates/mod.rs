//! Takes the measurements that the gates' rules, in [`crate::review`], judge.

mod baseline;
mod bench;
mod conflicts;
mod graft;
mod hunk;
mod inline;
mod inventory;
mod lab;
mod narrowing;
mod probe;
mod proof;
mod reports;
pub mod results;
mod screen;
mod skeleton;
mod survey;
mod trial;
mod unloaded;

pub use bench::Bench;
pub use conflicts::unresolved_conflicts;
pub use lab::Lab;
pub use screen::screen;
pub use trial::Case;
