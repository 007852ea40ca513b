//! The services that run models, and the credentials that Galley holds for them.
//!
//! A provider is one file that implements `interface::Provider`. `choice` picks one for each program from what the
//! user has `given`, and `credentials` hands them to agents. Each request leaves through a [`Key`]. A credential that
//! expires comes from `sign_in`.

mod access;
mod address;
mod anthropic;
mod azure_openai;
mod bedrock;
mod choice;
mod claude_settings;
mod credentials;
mod denial;
mod foundry;
mod given;
mod interface;
mod key;
mod key_check;
mod openai;
mod sign_in;
mod vertex;

pub use anthropic::BASE_URL_VARIABLE as ANTHROPIC_BASE_URL_VARIABLE;
pub use credentials::{Credentials, Login};
pub use denial::Denial;
pub use interface::{Api, HostedModel, Route, Variable};
pub use key::{Key, Outgoing, Unsent, without_window_size};
pub use key_check::{KeyCheck, KeyFailure, check_keys, check_settings};
