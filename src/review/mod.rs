//! The rules that judge work: the gates' judgements, findings and acceptance. Everything here is pure.

pub mod acceptance;
mod answers;
pub mod checks;
mod findings;
mod gates;
pub mod leads;
pub mod screening;
pub mod suite;

pub use answers::*;
pub use checks::{CheckResult, CheckRun, CheckStatus, End, Names};
pub use findings::{Ledger, Review};
pub use gates::*;
