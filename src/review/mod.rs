//! The rules that judge an attempt.

pub mod leads;
pub mod suite;
