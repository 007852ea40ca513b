//! Finds the lines of a diff that the supervisor should look at, because no gate can judge them.
//!
//! A lead is a hint and never a verdict, though the gravest need a waiver. The rules prefer silence to noise.

mod added_source;
mod canned;
mod detection;
mod expectations;
mod find;
mod generated;
mod ignored;
mod list;
mod literals;
mod markers;
mod moved;
mod settings;
mod skipped;
mod stand_ins;
mod surroundings;
mod test_only;
#[cfg(test)]
mod tests;
mod unbuilt;
mod unused;

pub use find::run;
pub use list::LeadList;
pub use moved::Moved;
pub use settings::add_changed_setting;
