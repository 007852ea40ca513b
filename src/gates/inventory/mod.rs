//! The `inventory` gate: a test that passed on the base still runs, and still passes as the base has it written,
//! unless the change declares why not.

mod declarations;
mod gate;
mod reach;
mod rules;

pub use gate::run;
