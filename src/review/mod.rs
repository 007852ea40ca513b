//! The rules that judge work: the gates' judgements, findings and acceptance. Everything here is pure.

pub mod acceptance;
pub mod checks;
mod conduct;
pub mod excerpt;
mod findings;
mod gates;
pub mod inventory;
pub mod leads;
pub mod names;
pub mod proof;
pub mod screening;
mod skeleton;
mod spelling;
pub mod suite;

pub use crate::change::{Blob, Change, ChangeKind};
pub use checks::{CheckResult, CheckRun, CheckStatus, Confirmed, End, Names, Results};
pub use conduct::Behaviors;
pub use findings::{Ledger, Review};
pub use gates::*;
pub use skeleton::{Outline, SkeletonTest};
