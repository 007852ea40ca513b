//! GitHub and GitHub Enterprise Server.
//!
//! [`GitHub`] is one repository. Each public module holds the calls about one subject, as functions that take it and
//! return small types of their own. [`GitHubForge`] uses them to keep one task's issue and pull request up to date.

mod address;
mod advice;
mod app;
pub mod approval;
pub mod backlog;
pub mod branches;
mod client;
pub mod comments;
pub mod commits;
pub mod conflicts;
mod contribution_forge;
pub mod contributions;
mod courtesies;
pub mod discussion;
mod error;
mod forge;
mod graphql;
mod issue_publisher;
pub mod issues;
mod job_log;
pub mod json;
pub mod labels;
pub mod links;
mod parts;
pub mod past_issues;
mod permissions;
mod pull_publisher;
pub mod pulls;
pub mod recurring;
mod repository;
mod retry;
pub mod reviews;
pub mod runs;
pub mod series;
pub mod settings;
mod thread_replies;
pub mod trust;
mod uploads;

pub use address::Address;
pub use advice::Advice;
pub use app::App;
pub use contribution_forge::ContributionForge;
pub use error::ApiError;
pub use forge::GitHubForge;
pub use repository::GitHub;
pub use settings::{Protection, Settings};
