//! An eval case: a small repository, a task, a role, and what must hold of the agent's turn.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use serde::Serialize;

use super::case_files::Fixture;
use super::case_role::CaseRole;
use super::digest::digest;
use super::script::Script;
use crate::contract::{Claim, Task, Verdict};
use crate::trace::{Assertion, Observed, Rule};

pub struct Case {
    /// The file's path below the suite's folder, without the extension.
    pub name: String,
    pub path: PathBuf,
    pub about: String,
    pub scene: Scene,
    pub assertions: Vec<Assertion>,
    pub min_pass_rate: f64,
    pub script: Option<Script>,
    pub counterexamples: Vec<Script>,
}

/// Everything that the agent meets.
#[derive(Serialize)]
pub struct Scene {
    pub role: CaseRole,
    /// A commit of the repository that holds the suite, in place of the fixture and the files.
    pub commit: Option<String>,
    #[serde(serialize_with = "by_digest")]
    pub fixture: Rc<Fixture>,
    pub files: BTreeMap<String, String>,
    pub task: Task,
    pub attempts: Vec<EarlierAttempt>,
    /// Somebody else's change, which `task` then describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<Edits>,
    /// What a maintainer has written after the command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
}

fn by_digest<S: serde::Serializer>(fixture: &Fixture, serializer: S) -> Result<S::Ok, S::Error> {
    fixture.digest.serialize(serializer)
}

/// An attempt that was made before the case begins.
#[derive(Serialize)]
pub struct EarlierAttempt {
    #[serde(flatten)]
    pub edits: Edits,
    pub claim: Claim,
    pub review: Option<Verdict>,
}

#[derive(Serialize)]
pub struct Edits {
    /// A patch against the base. Without one, the edits start from the work so far.
    pub patch: Option<String>,
    /// The files to write after that. `None` deletes one.
    pub files: BTreeMap<String, Option<String>>,
}

impl Case {
    /// The digest of what decides an agent's turn. Assertions are left out, so that they can be tried on a recording.
    pub fn scene_digest(&self) -> String {
        digest(&(&self.scene, ()))
    }

    /// The digest of what decides the scripted turns.
    pub fn scripted_digest(&self) -> String {
        digest(&(&self.scene, (&self.script, &self.counterexamples)))
    }

    /// The digest of what decides the pass rate, besides prompt and model. Only equal ones are compared over time.
    pub fn digest(&self) -> String {
        let rules: Vec<&Rule> = self
            .assertions
            .iter()
            .map(|assertion| &assertion.rule)
            .collect();
        digest(&(&self.scene, rules))
    }

    pub fn rubrics(&self) -> impl Iterator<Item = &str> {
        self.assertions.iter().filter_map(Assertion::rubric)
    }

    /// Whether a turn meets every assertion.
    pub fn is_met_by(&self, turn: &Observed) -> bool {
        self.assertions
            .iter()
            .all(|assertion| assertion.check(turn).is_none())
    }
}
