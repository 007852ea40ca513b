//! Acceptance criteria, as written and as checked.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::problem::{Problem, quoted};
use crate::input::yaml::{At, Ignored};
use crate::text::without_invisible;

const MAX_CRITERIA: usize = 200;

/// One thing that must hold when the task is done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub id: String,
    pub text: String,
    /// The author's hint at how to verify it. It is never run.
    pub verification: Option<String>,
    pub evidence: EvidenceKind,
}

impl Criterion {
    /// Whether a writer added it later, with `/galley retry` or a review.
    pub fn is_request(&self) -> bool {
        is_request_id(&self.id)
    }

    /// Whether it is a request that answers Galley's questions. Only such a request has a `verification`, which quotes them.
    pub fn is_answer(&self) -> bool {
        self.is_request() && self.verification.is_some()
    }
}

fn is_request_id(id: &str) -> bool {
    id.strip_prefix(['R', 'r'])
        .is_some_and(|number| number.parse::<u32>().is_ok())
}

/// What shows that a criterion is met: a new test, the tests that exist, or the supervisor's reading.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Evidence")]
pub enum EvidenceKind {
    #[default]
    NewTest,
    ExistingTests,
    Review,
}

// A criterion as its author wrote it, in YAML or in Markdown.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WrittenCriterion {
    /// Default: AC1, AC2 and so on.
    pub id: Option<At<String>>,
    /// Something that can be observed once the task is done.
    pub text: At<String>,
    /// A hint at how to verify it. It is never run.
    pub verification: Option<String>,
    #[schemars(with = "Option<EvidenceKind>")]
    pub evidence: Option<At<String>>,
    #[serde(rename = "status")]
    _status: Ignored,
}

impl WrittenCriterion {
    /// A criterion that is only a line of text.
    pub fn of_text(text: At<String>) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }

    fn read(self, id: String) -> Result<Criterion, Problem> {
        let text = At {
            value: without_invisible(&self.text.value),
            line: self.text.line,
        };
        let text = text.filled("a criterion")?;
        let verification = self
            .verification
            .map(|hint| without_invisible(&hint).trim().to_owned())
            .filter(|hint| !hint.is_empty());
        let evidence = match self.evidence {
            Some(word) => word.choice("evidence")?,
            None => EvidenceKind::default(),
        };
        Ok(Criterion {
            id,
            text,
            verification,
            evidence,
        })
    }
}

/// Checks the criteria, and gives each that has no id the first free one from its position on.
pub fn read_criteria(written: Vec<WrittenCriterion>) -> Result<Vec<Criterion>, Problem> {
    if let Some(extra) = written.get(MAX_CRITERIA) {
        let cause = format!("there are more than {MAX_CRITERIA} criteria");
        return Err(extra.text.problem(cause, "Split the task."));
    }
    // The authors' ids are all taken first, so that none of them is given out.
    let mut taken = BTreeSet::new();
    let mut own_ids = Vec::new();
    for criterion in &written {
        own_ids.push(match &criterion.id {
            Some(id) => Some(own_id(id, &mut taken)?),
            None => None,
        });
    }
    let mut criteria = Vec::new();
    for (criterion, id) in written.into_iter().zip(own_ids) {
        let id = id.unwrap_or_else(|| free_id(criteria.len() + 1, &mut taken));
        criteria.push(criterion.read(id)?);
    }
    Ok(criteria)
}

/// Takes the first id from `AC{number}` on that is not in `taken`.
fn free_id(mut number: usize, taken: &mut BTreeSet<String>) -> String {
    while !taken.insert(format!("ac{number}")) {
        number += 1;
    }
    format!("AC{number}")
}

/// Takes the id that an author gave.
fn own_id(written: &At<String>, taken: &mut BTreeSet<String>) -> Result<String, Problem> {
    let id = written.id(taken)?;
    if is_request_id(&id) {
        let cause = format!(
            "the id {} is kept for requests that reviewers make later",
            quoted(&id)
        );
        return Err(written.problem(cause, "Use AC1, AC2 and so on."));
    }
    Ok(id)
}
