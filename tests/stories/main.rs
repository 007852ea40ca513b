//! Galley as its users meet it: the real binary and real git, against a fake GitHub and scripted agents.
//!
//! The stories are one test binary, so that they link once. Start with [`support::Story`].

mod app;
mod attachments;
mod behaviors;
mod branches;
mod checkouts;
mod checks;
mod commands;
mod contracts;
mod deriving;
mod endings;
mod evals;
mod findings;
mod github;
mod history;
mod installing;
#[cfg(target_os = "linux")]
mod isolation;
mod issue_to_pull;
mod large_files;
mod meanwhile;
mod onboarding;
mod outsiders;
mod plans;
mod programs;
mod providers;
mod proxy;
mod pull_fixes;
mod pull_reviews;
mod queue;
#[cfg(target_os = "linux")]
mod releases;
mod requests;
mod reviews;
mod sandbox_faults;
mod schedule;
mod screening;
mod self_check;
mod series;
mod set_up;
mod signatures;
mod submodules;
mod support;
mod survival;
mod talking;
mod terminal;
mod whole_issue;
mod workspace;
mod writing;
