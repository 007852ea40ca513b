//! The `inventory` gate: a test that passed on the base still runs, and still passes as the base has it written,
//! unless the change declares why not.

mod assertion_rules;
mod collected;
mod declarations;
mod dependencies;
mod dropped;
mod gate;
mod reach;
mod rules;
mod weakened;

pub use collected::collected_files;
pub use declarations::declaration_for;
pub use dropped::add_dropped_tests;
pub use gate::run;
