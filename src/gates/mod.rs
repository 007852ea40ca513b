//! Takes the measurements that the gates' rules, in [`crate::review`], judge.

pub mod graft;
mod lab;
mod reports;
pub mod results;
mod screen;
mod trial;

pub use lab::Lab;
pub use screen::screen;
pub use trial::trial;
