//! Galley turns a labelled GitHub issue into a tested, reviewed pull request.

pub mod review;
