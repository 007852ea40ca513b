//! The gates that run none of the change's code: `scope` and `secrets`. Only a tree that passes them is pushed.

mod conflicts;
mod scope;
mod screen;
mod secrets;

pub use screen::{ScreeningRules, cut_short, screen};
pub use secrets::exposed_secrets;
