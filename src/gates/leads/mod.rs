//! Finds the lines of a diff that the supervisor should look at, because no gate can judge them.
//!
//! A lead is a hint and never a verdict. The rules read single lines, and prefer silence to noise.

mod detection;
mod expectations;
mod find;
mod list;
mod markers;
mod moved;
mod settings;
#[cfg(test)]
mod tests;
mod unused;

pub use find::run;
pub use moved::Moved;
pub use settings::add_changed_setting;
