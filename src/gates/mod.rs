//! Takes the measurements that the gates' rules, in [`crate::review`], judge.

mod bench;
mod graft;
mod inventory;
mod lab;
mod probe;
mod proof;
mod reports;
pub mod results;
mod screen;
mod skeleton;
mod survey;
mod trial;

pub use bench::Bench;
pub use lab::Lab;
pub use screen::screen;
pub use trial::Case;
