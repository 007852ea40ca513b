//! One file on its own, as `galley validate` and `galley schema` see it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::environment::{Environment, WrittenEnvironment};
use super::quality::{Quality, WrittenQuality};
use super::task::{Task, WrittenTask, is_task, is_yaml};
use crate::input::problem::check_decoded;
use crate::input::{Problem, yaml};
use crate::lang::split_path;

/// The kinds of file that users write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Task,
    Quality,
    Environment,
}

/// The JSON Schema of a YAML format, for editors.
pub fn schema(format: Format) -> Value {
    match format {
        Format::Task => yaml::schema::<WrittenTask>(),
        Format::Quality => yaml::schema::<WrittenQuality>(),
        Format::Environment => yaml::schema::<WrittenEnvironment>(),
    }
}

/// What was understood of a file. It displays as a one-line summary.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Document {
    Task {
        task: Box<Task>,
    },
    Quality {
        quality: Quality,
        derives_checks: bool,
    },
    Environment {
        environment: Box<Environment>,
        derives_setup: bool,
    },
}

impl Document {
    /// Reads a file. Its kind comes from its name, or else from its keys. What is not YAML is read like an issue.
    pub fn read(name: &str, text: &str) -> Result<Self, Problem> {
        check_decoded(text)
            .and_then(|()| format_of(name, text))
            .and_then(|format| Self::read_as(format, name, text))
            .map_err(|problem| problem.in_file(name))
    }

    fn read_as(format: Format, name: &str, text: &str) -> Result<Self, Problem> {
        Ok(match format {
            Format::Task => Self::Task {
                task: Box::new(Task::from_file(name, text)?),
            },
            Format::Quality => {
                let written: WrittenQuality = yaml::read(text)?;
                Self::Quality {
                    derives_checks: !written.has_checks(),
                    quality: written.read()?,
                }
            }
            Format::Environment => {
                let written: WrittenEnvironment = yaml::read(text)?;
                Self::Environment {
                    derives_setup: !written.has_setup(),
                    environment: Box::new(written.read()?),
                }
            }
        })
    }
}

fn format_of(name: &str, text: &str) -> Result<Format, Problem> {
    if !is_yaml(name) {
        return Ok(Format::Task);
    }
    let (_, file) = split_path(name);
    match file.to_lowercase().rsplit_once('.') {
        Some(("task", _)) => Ok(Format::Task),
        Some(("quality", _)) => Ok(Format::Quality),
        Some(("environment", _)) => Ok(Format::Environment),
        _ if is_task(text) => Ok(Format::Task),
        _ => format_by_keys(text),
    }
}

/// The format that knows most of the top-level keys.
fn format_by_keys(text: &str) -> Result<Format, Problem> {
    let document: Map<String, Value> = yaml::read(text)?;
    [Format::Task, Format::Quality, Format::Environment]
        .into_iter()
        .map(|format| (format, count_known_keys(format, &document)))
        .filter(|(_, known)| *known > 0)
        .max_by_key(|(_, known)| *known)
        .map(|(format, _)| format)
        .ok_or_else(|| {
            let fix = "Give a task a `goal`; name a profile quality.yaml or environment.yaml.";
            Problem::new("it is neither a task nor a profile", fix)
        })
}

fn count_known_keys(format: Format, document: &Map<String, Value>) -> usize {
    let schema = schema(format);
    let properties = document
        .keys()
        .filter_map(|key| schema["properties"].get(key));
    properties
        .filter(|property| property["deprecated"] != true)
        .count()
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Task { task } => {
                let title = &task.title;
                let ids = task.criteria.iter().map(|criterion| &criterion.id);
                let criteria = list(ids, "left to the planner");
                let allowed = list(&task.allowed_paths, "any path");
                let forbidden = list(&task.forbidden_paths, "none");
                write!(
                    f,
                    "task \"{title}\"; criteria: {criteria}; allowed: {allowed}; forbidden: {forbidden}."
                )
            }
            Self::Quality {
                quality,
                derives_checks,
            } => {
                let if_empty = if *derives_checks { "derived" } else { "none" };
                let checks = list(quality.checks.iter().map(|check| &check.id), if_empty);
                let ids = quality.dimensions.iter().map(|dimension| &dimension.id);
                let dimensions = list(ids, "none");
                write!(
                    f,
                    "quality profile; checks: {checks}; dimensions: {dimensions}."
                )
            }
            Self::Environment {
                environment,
                derives_setup,
            } => {
                let executor = list(environment.executor.cli(), "automatic");
                let supervisor = list(environment.supervisor.cli(), "automatic");
                let setup = if *derives_setup {
                    "derived".into()
                } else {
                    environment.setup.len().to_string()
                };
                write!(
                    f,
                    "environment profile; executor: {executor}; supervisor: {supervisor}; set-up commands: {setup}."
                )
            }
        }
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>, if_empty: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        if_empty.to_owned()
    } else {
        items.join(", ")
    }
}
