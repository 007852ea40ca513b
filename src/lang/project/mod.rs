//! What a language is given to derive a project's set-up and checks, and what it answers with.
//!
//! Commands run through `sh -c` in the checkout's root.

mod commands;
mod files;
mod makefile;
mod plan;

pub use commands::{Check, Env, REPORTS, Report, ReportFormat, SetupCommand, quote};
pub use files::{Files, Folder};
pub use makefile::{MAKEFILES, Makefile};
pub use plan::{Project, unreadable};
