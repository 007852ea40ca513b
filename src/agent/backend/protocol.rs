//! What a backend provides: a command line, and a reading of what that command prints.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::agent::prices::TokenCounts;
use crate::agent::provider::Login;
use crate::agent::proxy::Endpoint;
use crate::agent::role::Role;
use crate::agent::stop::Cause;
use crate::contract::AgentSettings;
use crate::sandbox::Job;
use crate::trace::TraceEvent;

pub const MAX_ANSWER_BYTES: usize = 2 << 20;

/// One conversation with one kind of program.
pub trait Backend {
    /// Prepares the next turn, which continues the conversation if [`Self::can_resume`].
    fn launch(&mut self, start: &Start) -> Launch;

    /// Reads one line of the program's output.
    fn read(&mut self, line: &[u8], progress: &mut Progress);

    /// Whether the program remembers the earlier turns.
    fn can_resume(&self) -> bool;

    /// Whether the program says when a tool starts. If it does not, a long silence may be a long command.
    fn reports_running_tools(&self) -> bool {
        true
    }

    /// The answer of a program that exited with success and whose output held none.
    fn answer_after_exit(&self) -> Option<Result<Value, Cause>> {
        None
    }
}

/// An image that belongs to the contract.
#[derive(Clone)]
pub struct Image {
    pub path: PathBuf,
    /// The second half of its media type, such as `png`.
    pub format: &'static str,
}

/// All that a backend needs to start a turn.
pub struct Start<'a> {
    pub role: Role,
    pub settings: &'a AgentSettings,
    pub system: &'a str,
    pub message: &'a str,
    /// The images that go with the message.
    pub images: &'a [Image],
    pub schema: &'a Value,
    /// What the turn may cost, in US dollars.
    pub money_left: f64,
    /// How long one of the agent's commands may take.
    pub command_limit: Duration,
    /// Where the files of [`Launch`] are written.
    pub folder: &'a Path,
    /// A proxy for each provider that the agent may use.
    pub endpoints: &'a [Endpoint],
    /// The user's own login, for a program that has no endpoint.
    pub login: Option<Login>,
    /// Whether the sandbox keeps a role that only reads from writing.
    pub is_confined: bool,
}

impl Start<'_> {
    /// The path of a file of [`Launch`].
    pub fn path(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }

    /// The one folder here that the agent can write.
    pub fn state(&self) -> PathBuf {
        self.folder.join("state")
    }

    /// The chosen effort, or else `high` for a review. The programs' own defaults favour speed.
    pub fn effort(&self) -> Option<&str> {
        match &self.settings.effort {
            Some(effort) => Some(effort),
            None if self.role == Role::Supervisor => Some("high"),
            None => None,
        }
    }
}

/// A program that is ready to run.
pub struct Launch {
    pub job: Job,
    pub stdin: String,
    /// The names and contents of files that the job refers to.
    pub files: Vec<(&'static str, String)>,
}

/// What a program has told of its turn so far.
#[derive(Debug, Default)]
pub struct Progress {
    /// The events that are not yet in the trace.
    pub events: Vec<TraceEvent>,
    pub running_tools: usize,
    pub model: Option<String>,
    pub tokens: TokenCounts,
    pub cost_usd: Option<f64>,
    /// The answer, or why there is none. Once it is set, there is nothing more to wait for.
    pub end: Option<Result<Value, Cause>>,
}

/// Parses an answer that arrives as text.
pub fn parse_answer(text: &str) -> Result<Value, Cause> {
    serde_json::from_str(text)
        .map_err(|error| Cause::Unreadable(format!("it is not JSON: {error}")))
}

/// A field's text, or nothing. The programs' events gain fields and kinds with each release, so they are read leniently.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A field's items, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}
