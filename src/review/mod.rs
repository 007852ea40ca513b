//! The rules that judge an attempt.

pub mod suite;
