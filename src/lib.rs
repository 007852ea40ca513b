//! Galley turns a labelled GitHub issue into a tested, reviewed pull request.
//!
//! `docs/architecture.md` maps the modules. Each group below imports only the groups after it.

pub mod cli;

pub mod handlers;

pub mod eval;
pub mod onboarding;

pub mod engine;

pub mod agent;
pub mod forge;
pub mod gates;

pub mod report;
pub mod workspace;

pub mod sandbox;
pub mod task;

pub mod contract;

pub mod lang;
pub mod trace;

pub mod evidence;
pub mod input;

pub mod secrets;

pub mod change;
pub mod host;
pub mod ids;
pub mod text;
