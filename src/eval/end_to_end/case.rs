//! A case made from a merged commit. It names commits and tests, and holds none of their code.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::contract::Task;
use crate::eval::digest::digest;
use crate::gates::held_out::{HeldOutTests, TestsByCheck};
use crate::ids::CommitId;
use crate::input::Problem;
use crate::input::yaml::{self, At};

#[derive(Debug, Clone, PartialEq)]
pub struct HistoryCase {
    pub name: String,
    pub about: String,
    pub base: CommitId,
    pub solution: CommitId,
    pub task: CaseTask,
    /// The new names that the agents are given besides the task.
    pub names: Vec<String>,
    pub tests: HeldOutTests,
}

/// What the agents are asked, written like an issue.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CaseTask {
    pub title: String,
    pub body: String,
}

/// A task from the repository's history, for the whole loop.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Galley history case")]
pub struct WrittenHistoryCase {
    /// Where the task came from, in one line. Agents do not see it.
    about: Option<String>,
    /// The whole id of the commit that the work starts from.
    base: Option<At<String>>,
    /// The whole id of the commit that did the task. Its tests judge the work.
    solution: Option<At<String>>,
    title: Option<At<String>>,
    /// The rest of the task, written like an issue.
    task: Option<String>,
    /// New names, texts and files that the tests need. Agents are given them, and a function's signature with it.
    names: Option<Vec<String>>,
    /// Tests that fail on `base` and pass on `solution`, by check.
    held_out: Option<At<TestsByCheck>>,
    /// Tests that right work need not pass, by check.
    ignored: Option<TestsByCheck>,
}

impl HistoryCase {
    /// Whether a case's file is of this kind, and no test of one agent's behaviour.
    pub fn is_written_in(text: &str) -> bool {
        text.contains("solution")
            && yaml::top_keys(text).is_some_and(|keys| keys.contains("solution"))
    }

    pub fn read(name: String, text: &str) -> Result<Self, Problem> {
        let written: WrittenHistoryCase = yaml::read(text)?;
        let title = required(written.title, "title")?;
        let task = CaseTask {
            title: title.filled("the title")?,
            body: written.task.unwrap_or_default(),
        };
        Task::from_issue(&task.title, &task.body).map_err(|problem| Problem {
            line: title.line,
            ..problem
        })?;
        let held_out = required(written.held_out, "held_out")?;
        if held_out.value.values().all(|tests| tests.is_empty()) {
            return Err(held_out.problem("no test is held out", "Name one, or remove the case."));
        }
        Ok(Self {
            name,
            about: written.about.unwrap_or_default(),
            base: commit(written.base, "base")?,
            solution: commit(written.solution, "solution")?,
            task,
            names: written.names.unwrap_or_default(),
            tests: HeldOutTests {
                proving: held_out.value,
                ignored: written.ignored.unwrap_or_default(),
            },
        })
    }

    pub fn to_yaml(&self) -> Result<String> {
        let mut keys = json!({
            "about": self.about,
            "base": self.base,
            "solution": self.solution,
            "title": self.task.title,
            "task": self.task.body,
            "names": self.names,
            "held_out": self.tests.proving,
            "ignored": self.tests.ignored,
        });
        if let Some(keys) = keys.as_object_mut() {
            let empty = [json!(""), json!([]), json!({})];
            keys.retain(|_, value| !empty.contains(value));
        }
        let options = serde_saphyr::ser_options! { compact_list_indent: false };
        Ok(serde_saphyr::to_string_with_options(&keys, options)?)
    }

    /// The digest of what decides a trial, besides the configuration. Only equal ones are compared.
    pub fn digest(&self) -> String {
        digest(&(
            &self.base,
            &self.solution,
            &self.task,
            &self.names,
            &self.tests,
        ))
    }
}

fn required<T>(written: Option<T>, key: &str) -> Result<T, Problem> {
    let fix = "Add it, or make the case with `galley eval history`.";
    written.ok_or_else(|| Problem::new(format!("`{key}` is missing"), fix).on_line(Some(1)))
}

fn commit(written: Option<At<String>>, key: &str) -> Result<CommitId, Problem> {
    let id = required(written, key)?;
    let is_hex = id.value.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_hex || ![40, 64].contains(&id.value.len()) {
        let cause = format!("`{key}` is not a commit's whole id");
        return Err(id.problem(cause, "Give what `git rev-parse` prints."));
    }
    Ok(CommitId(id.value.to_lowercase()))
}
