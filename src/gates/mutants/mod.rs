//! Finds the changed lines that no test holds in place, by putting small faults in them.
//!
//! 1. **Pick the mutants** ([`subjects`]): two main ones on a changed line and some extra, all in one tree, each behind a switch.
//! 2. **Run the tests** ([`control`]), first the change's own and then the whole suite. That builds the code and shows
//!    which mutants are reached. The common runners of Python and JavaScript also try those inside this run.
//! 3. **Try the rest** ([`trials`]). Each gets a run of its own, and the likely survivors one together.
//! 4. **Judge** ([`rules`]). A survivor is a lead. New logic that no test notices at all needs a waiver.

mod control;
mod gate;
mod rules;
mod subjects;
mod trials;

pub use gate::run;
