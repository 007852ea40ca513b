//! Galley as its users meet it: the real binary and real git, against a fake GitHub and scripted agents.
//!
//! The stories are one test binary, so that they link once. Start with [`support::Story`].

mod issue_to_pull;
mod reviews;
#[allow(dead_code, unused_imports)]
mod support;
