//! Lock files: which packages one pins, and what a change does to them.

mod formats;
mod package;
mod summary;
#[cfg(test)]
mod tests;

pub use formats::is_lock_file;
pub use summary::summarise_lock;
