//! A run's results for people and for CI. Whatever an agent or a case says stays text in each format.

pub(super) mod cells;
mod end_to_end;
mod html;
mod junit;
mod markdown;
mod summary;
mod terminal;

pub use html::html;
pub use junit::junit;
pub use markdown::markdown;
pub use terminal::terminal;
