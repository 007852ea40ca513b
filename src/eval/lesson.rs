//! The learner's answer, and what it would really change in the quality profile.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::contract::{Answer, Files, Quality, Standards, same_id};

/// The id under which a reason for any change to the behaviours is filed, as they have no ids of their own.
const BEHAVIORS: &str = "behaviors";

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Lesson {
    /// What the task taught, or why nothing should change, in a few sentences.
    pub summary: String,
    /// One for each standard that you add, reword or drop.
    #[serde(default)]
    reasons: Vec<Reason>,
    /// The whole new file, or null to leave it as it is.
    pub quality_yaml: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Reason {
    /// Of the dimension or the check, or `behaviors`.
    id: String,
    /// The findings, waivers or comments that call for it.
    evidence: String,
}

impl Answer for Lesson {}

/// One entry of the quality profile.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standard {
    /// A behaviour, by its statement.
    Behavior(String),
    Check(String),
    Dimension(String),
}

pub enum ChangeKind {
    Add,
    Drop,
    Reword,
}

pub struct StandardChange {
    pub kind: ChangeKind,
    pub standard: Standard,
    /// The learner's reason.
    pub evidence: String,
}

impl Lesson {
    /// The standards that differ once the lesson's profile is put at `path` among `files`, or what is wrong with it.
    pub fn changes(
        &self,
        old: &Quality,
        files: &Files,
        path: &str,
    ) -> Result<Vec<StandardChange>, String> {
        let Some(text) = &self.quality_yaml else {
            return Ok(Vec::new());
        };
        let mut files = files.clone();
        files.text.insert(path.into(), text.clone());
        let new = match Standards::read(&files) {
            Ok(standards) => standards.quality,
            Err(problem) => return Err(problem.to_string().trim_end_matches('.').to_owned()),
        };
        if without_standards(old) != without_standards(&new) {
            return Err(
                "it changes more than `required_checks`, `review_dimensions` and `behaviors`"
                    .into(),
            );
        }

        let old = standards_in(old);
        let new = standards_in(&new);
        let mut changes = Vec::new();
        for standard in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let kind = match (old.get(standard), new.get(standard)) {
                (before, after) if before == after => continue,
                (None, _) => ChangeKind::Add,
                (Some(_), None) => ChangeKind::Drop,
                (Some(_), Some(_)) => ChangeKind::Reword,
            };
            changes.push(StandardChange {
                kind,
                standard: standard.clone(),
                evidence: self.evidence_for(standard)?,
            });
        }
        Ok(changes)
    }

    fn evidence_for(&self, standard: &Standard) -> Result<String, String> {
        let id = match standard {
            Standard::Behavior(_) => BEHAVIORS,
            Standard::Check(id) | Standard::Dimension(id) => id,
        };
        match self.reasons.iter().find(|reason| same_id(&reason.id, id)) {
            Some(reason) => Ok(reason.evidence.clone()),
            None => Err(format!(
                "`{id}` changes, and `reasons` has no entry with that id"
            )),
        }
    }
}

/// The part of a profile that a lesson may not change.
fn without_standards(quality: &Quality) -> Quality {
    Quality {
        checks: Vec::new(),
        dimensions: Vec::new(),
        behaviors: Vec::new(),
        ..quality.clone()
    }
}

/// Each standard, with its settings for comparing.
fn standards_in(quality: &Quality) -> BTreeMap<Standard, Value> {
    let mut standards = BTreeMap::new();
    for check in &quality.checks {
        standards.insert(Standard::Check(check.id.clone()), json!(check));
    }
    for dimension in &quality.dimensions {
        standards.insert(Standard::Dimension(dimension.id.clone()), json!(dimension));
    }
    for behavior in &quality.behaviors {
        standards.insert(Standard::Behavior(behavior.statement.clone()), Value::Null);
    }
    standards
}
