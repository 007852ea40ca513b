//! What a backend provides: a command line, and a reading of what that command prints.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::proxy::Endpoint;
use super::stop::Cause;
use super::{Image, Role};
use crate::contract::AgentSettings;
use crate::sandbox::Job;
use crate::trace::{Event, Usage};

/// One start of an agent's program.
pub struct Call<'a> {
    pub role: Role,
    pub settings: &'a AgentSettings,
    pub system: &'a str,
    pub prompt: &'a str,
    /// Only with the first prompt of a session.
    pub images: &'a [Image],
    pub schema: &'a Value,
    pub session: Option<&'a str>,
    /// What the whole session may cost.
    pub max_cost_usd: f64,
    /// Where the files of [`Launch`] are written.
    pub folder: &'a Path,
    /// A credential proxy for each vendor that the backend can use and Galley has a key for.
    pub endpoints: &'a [Endpoint],
    /// Whether the sandbox keeps a role that only reads from writing.
    pub is_confined: bool,
    /// The user's home, if the program is to use the user's own login.
    pub login_home: Option<&'a Path>,
}

impl Call<'_> {
    pub fn path(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }

    /// The one folder here that the agent can write.
    pub fn state(&self) -> PathBuf {
        self.folder.join("state")
    }
}

pub struct Launch {
    pub job: Job,
    pub stdin: String,
    /// Names and contents of files that the command line refers to.
    pub files: Vec<(&'static str, String)>,
}

/// What a program has told so far.
#[derive(Debug, Default)]
pub struct Progress {
    /// Events that were not yet taken.
    pub events: Vec<Event>,
    pub session: Option<String>,
    pub running_tools: usize,
    /// Tokens for this start only, or for the whole session if `usage_is_total`.
    pub usage: Usage,
    pub usage_is_total: bool,
    /// For the whole session.
    pub cost_usd: Option<f64>,
    /// Once set, there is nothing more to wait for.
    pub end: Option<Result<Value, Cause>>,
}

pub trait Backend {
    fn launch(&mut self, call: &Call) -> Launch;

    fn read(&mut self, line: &[u8], progress: &mut Progress);

    /// The answer of a program that exited with success and whose output held none.
    fn answer_after_exit(&self) -> Option<Result<Value, Cause>> {
        None
    }
}

/// An answer that arrives as text.
pub fn parse_answer(text: &str) -> Result<Value, Cause> {
    serde_json::from_str(text)
        .map_err(|error| Cause::Unreadable(format!("it is not JSON: {error}")))
}

/// Both event streams gain fields and kinds with each release, so they are read leniently.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A count of tokens, capped so that no sum of reported counts can wrap round to below a limit.
pub fn token_count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(1 << 40)
}

pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}
