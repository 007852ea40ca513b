//! One file on its own, as `galley validate` and `galley schema` see it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::environment::WrittenEnvironment;
use super::quality::WrittenQuality;
use super::task::{WrittenTask, is_task, is_yaml};
use super::{Environment, Quality, Task};
use crate::input::problem::check_decoded;
use crate::input::{Problem, yaml};
use crate::lang::split_path;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Task,
    Quality,
    Environment,
}

/// The JSON Schema of a YAML format, for editors.
pub fn schema(kind: Format) -> Value {
    match kind {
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
    /// The kind comes from the file's name, or else from its keys. What is not YAML is read like an issue.
    pub fn read(name: &str, text: &str) -> Result<Self, Problem> {
        let read = || {
            check_decoded(text)?;
            Ok(match format(name, text)? {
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
                    let derives_setup = !written.has_setup();
                    Self::Environment {
                        derives_setup,
                        environment: Box::new(written.read()?),
                    }
                }
            })
        };
        read().map_err(|problem: Problem| problem.in_file(name))
    }
}

fn format(name: &str, text: &str) -> Result<Format, Problem> {
    if !is_yaml(name) {
        return Ok(Format::Task);
    }
    match split_path(name).1.to_lowercase().rsplit_once('.') {
        Some(("task", _)) => return Ok(Format::Task),
        Some(("quality", _)) => return Ok(Format::Quality),
        Some(("environment", _)) => return Ok(Format::Environment),
        _ if is_task(text) => return Ok(Format::Task),
        _ => {}
    }
    let keys = yaml::read::<serde_json::Map<String, Value>>(text)?;
    let known = |kind: Format| {
        let schema = schema(kind);
        keys.keys()
            .filter(|key| {
                schema["properties"]
                    .get(key)
                    .is_some_and(|key| key["deprecated"] != true)
            })
            .count()
    };
    let best = [Format::Task, Format::Quality, Format::Environment]
        .into_iter()
        .max_by_key(|&kind| known(kind));
    best.filter(|&kind| known(kind) > 0).ok_or_else(|| {
        Problem::new(
            "it is neither a task nor a profile",
            "Give a task a `goal`; name a profile quality.yaml or environment.yaml.",
        )
    })
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Task { task } => {
                let criteria = list(
                    task.criteria.iter().map(|one| &one.id),
                    "left to the planner",
                );
                write!(f, "task \"{}\"; criteria: {criteria}; ", task.title)?;
                write!(
                    f,
                    "allowed: {}; forbidden: {}.",
                    list(&task.allowed_paths, "any path"),
                    list(&task.forbidden_paths, "none")
                )
            }
            Self::Quality {
                quality,
                derives_checks,
            } => {
                let checks = list(
                    quality.checks.iter().map(|one| &one.id),
                    if *derives_checks { "derived" } else { "none" },
                );
                let dimensions = list(quality.dimensions.iter().map(|one| &one.id), "none");
                write!(
                    f,
                    "quality profile; checks: {checks}; dimensions: {dimensions}."
                )
            }
            Self::Environment {
                environment,
                derives_setup,
            } => {
                let [executor, supervisor] = [&environment.executor, &environment.supervisor]
                    .map(|role| list(role.cli(), "automatic"));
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
