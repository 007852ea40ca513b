//! Finds the changed lines that no test holds in place, by putting small faults in them.
//!
//! 1. **Pick the mutants** ([`subjects`]): at most two on a changed line, all in one tree, each behind a switch.
//! 2. **Try them** ([`trials`]). A run with no switch on builds the code and shows which mutants the tests reach. Each of
//!    those then gets a run of the change's own tests. What is left goes to the whole suite, all at once.
//! 3. **Judge** ([`rules`]). A survivor is a lead. New logic that no test notices at all needs a waiver.

mod gate;
mod rules;
mod subjects;
mod trials;

pub use gate::run;
