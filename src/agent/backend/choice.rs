//! Which backend drives which program.

use super::claude::Claude;
use super::codex::Codex;
use super::command::Command;
use super::protocol::Backend;
use crate::contract::Cli;

/// A backend with a fresh conversation.
pub fn new_backend(cli: Cli) -> Box<dyn Backend> {
    match cli {
        Cli::Claude => Box::<Claude>::default(),
        Cli::Codex => Box::<Codex>::default(),
        Cli::Command => Box::<Command>::default(),
    }
}
