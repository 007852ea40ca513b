//! Source files as trees of items, and what the gates do with them.
//!
//! A language's [`grammar`] says what each statement is. Everything else here works on the resulting [`item`]s,
//! whatever the language.

pub mod by_indentation;
pub mod comments;
pub mod cut;
pub mod edit;
mod functions;
pub mod graft;
pub mod grammar;
pub mod guarded;
pub mod hollow;
pub mod idle;
pub mod interface;
pub mod item;
pub mod lines;
pub mod mutants;
pub mod named_code;
pub mod parameters;
pub mod parse;
pub mod rewriting;
pub mod swallowed;
#[cfg(test)]
mod tests;
