//! The programs that can be agents. A backend is one file that implements [`Backend`].

mod choice;
mod claude;
mod codex;
mod command;
mod protocol;

pub use choice::new_backend;
pub use protocol::{Backend, Image, Launch, MAX_ANSWER_BYTES, Progress, Start};
