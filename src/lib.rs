//! Galley turns a labelled GitHub issue into a tested, reviewed pull request.
//!
//! `docs/architecture.md` maps the modules. Each group below imports only the groups after it.

pub mod cli;

pub mod eval;
pub mod onboarding;

pub mod engine;

pub mod agent;
pub mod forge;
pub mod gates;

pub mod report;
pub mod sandbox;
pub mod workspace;

pub mod contract;
pub mod evidence;
pub mod host;
pub mod review;
pub mod secrets;
pub mod state;
pub mod text;
pub mod trace;
