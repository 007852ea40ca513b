//! Reads YAML as people write it, and turns the parser's errors into advice.

mod advice;
mod at;
mod ignored;
mod keys;
mod or_text;
mod parser;
mod reading;

pub use at::{At, Texts, given, path_patterns};
pub use ignored::Ignored;
pub use keys::{collect_keys, schema};
pub use or_text::OrText;
pub use reading::{read, top_keys};
