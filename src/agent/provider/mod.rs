//! The services that run models, and the credentials that Galley holds for them.
//!
//! A provider is one file that implements [`Provider`]. `credentials` decides which ones an agent gets.

mod anthropic;
mod credentials;
mod interface;
mod key_check;
mod openai;

pub use anthropic::BASE_URL_VARIABLE as ANTHROPIC_BASE_URL_VARIABLE;
pub use credentials::{Credentials, Login};
pub use interface::{Api, Provider, Route};
pub use key_check::{KeyCheck, KeyFailure, check_keys};
