//! Galley as its users meet it: the real binary and real git, against a fake GitHub and scripted agents.
//!
//! The stories are one test binary, so that they link once. Start with [`support::Story`].

mod app;
mod attachments;
mod behaviors;
mod checks;
mod contracts;
mod endings;
mod evals;
mod github;
#[cfg(target_os = "linux")]
mod isolation;
mod issue_to_pull;
mod onboarding;
mod programs;
mod reviews;
mod screening;
mod support;
mod terminal;
mod workspace;
