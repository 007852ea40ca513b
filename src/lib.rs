//! Galley turns a labelled GitHub issue into a tested, reviewed pull request.

pub mod gates;
pub mod review;

pub mod contract;
