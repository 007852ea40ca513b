//! What an agent did and spent, in one vocabulary for every backend, and the assertions on it.

mod answer_rule;
mod assertion;
mod call_rule;
mod event;
mod expectation;
mod observed;
mod pattern;
mod shell;
#[cfg(test)]
mod tests;
mod text;
mod tool_choice;
mod usage;
mod written;

pub use assertion::{Assertion, Breach, Rule};
pub use call_rule::Tally;
pub use event::{Tool, ToolCall, TraceEvent};
pub use observed::{Grade, Observed};
pub use usage::{Allowance, Price, Usage};
pub use written::{WrittenAssertion, read_assertions};
