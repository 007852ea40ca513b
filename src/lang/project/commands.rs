//! The commands that prepare and check a project, whether a profile gives them or Galley derives them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The folder for reports. Galley creates it before a check, and never commits it.
pub const REPORTS: &str = ".galley-reports";

/// The variables of a command, by name. Their values are text, in which no shell expands anything.
pub type Env = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetupCommand {
    pub run: String,
    pub why: Option<String>,
    #[serde(default)]
    pub env: Env,
}

impl SetupCommand {
    pub fn new(run: String, why: &str) -> Self {
        Self {
            run,
            why: Some(why.into()),
            env: Env::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub id: String,
    /// Never empty. The next is tried only if this one is not installed.
    pub commands: Vec<String>,
    pub required: bool,
    pub report: Option<Report>,
    /// The check runs only when one of these changes; always, if there are none.
    pub paths: Vec<String>,
    /// A command that runs the test files put in place of `{files}`, or the tests put in place of `{tests}`.
    pub select: Option<String>,
    #[serde(default)]
    pub env: Env,
}

impl Check {
    /// A required check that runs on every change.
    pub fn new(id: &str, commands: Vec<String>, report: Option<Report>) -> Self {
        Self {
            id: id.into(),
            commands,
            required: true,
            report,
            paths: Vec::new(),
            select: None,
            env: Env::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: ReportFormat,
    /// A path or glob in the checkout. Without one, the check's output is the report.
    pub path: Option<String>,
}

impl Report {
    /// A result for each test from any runner that the check starts. If none does, the check counts as one test.
    pub fn auto() -> Self {
        Self::in_output(ReportFormat::Auto)
    }

    pub fn is_auto(&self) -> bool {
        self.format == ReportFormat::Auto
    }

    pub fn in_output(format: ReportFormat) -> Self {
        Self { format, path: None }
    }

    pub fn in_file(format: ReportFormat, path: &str) -> Self {
        Self {
            format,
            path: Some(path.into()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportFormat {
    // Galley's own reporters, in each runner that the check starts.
    Auto,
    Junit,
    Libtest,
    Go,
    Tap,
    Jest,
    Ctest,
    Deno,
    Trx,
}

/// `word` as one word of a shell command. No shell could take one that holds a NUL, so that becomes empty.
pub fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
