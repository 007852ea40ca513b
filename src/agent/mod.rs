//! The one door to agents: ask one a question, and get a typed answer, a trace and the cost.
//!
//! An [`Agent`] holds a conversation. Each turn starts a program through a `backend`. The program reaches its model
//! through the `proxy`, which checks and meters each request and passes it on to a `provider`.

pub mod backend;
mod backoff;
mod context;
mod conversation;
mod installer;
mod meter;
mod monitor;
mod prices;
mod prompts;
mod provider;
mod provider_error;
mod proxy;
mod recorder;
mod role;
mod schema;
mod stop;
mod trace_writer;
mod turn;

pub use backend::Image;
pub use context::AgentContext;
pub use conversation::Agent;
pub use installer::ensure_installed;
pub use meter::Meter;
pub use prompts::{Diffs, Prompt, Prompts};
pub use provider::{Credentials, KeyCheck, KeyFailure, check_keys, check_settings};
pub use recorder::TurnRecorder;
pub use role::Role;
pub use schema::strict_schema;
pub use stop::{Cause, Stop};
