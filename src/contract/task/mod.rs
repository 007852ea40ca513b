//! The task: what is wanted, how to tell that it is done, and where the change may go.

mod headings;
mod issue;
mod lists;
mod page;
mod sections;
#[cfg(test)]
mod tests;
mod visible;
mod written;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::AgentChoice;
use crate::input::problem::{Problem, headline, quoted};
use crate::input::yaml::At;
use crate::text::without_invisible;

pub use visible::visible_text;
pub use written::Recurring;
pub(super) use written::{WrittenTask, is_task};

const MAX_CRITERIA: usize = 200;
/// A title made from the goal becomes a commit's subject.
const TITLE_CHARS: usize = 72;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub title: String,
    /// The issue's visible text that is not in another field.
    pub background: String,
    pub goal: String,
    /// Empty until the planner has drafted them, if the author gave none.
    pub criteria: Vec<Criterion>,
    /// Empty allows every path.
    pub allowed_paths: Vec<String>,
    pub forbidden_paths: Vec<String>,
    pub loop_budget: Option<u32>,
    pub timeout_ms: Option<u64>,
    pub executor: AgentChoice,
    pub supervisor: AgentChoice,
    pub skeleton: bool,
    pub proof_required: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    pub id: String,
    pub text: String,
    /// The author's hint at how to verify it. It is never run.
    pub verification: Option<String>,
    pub evidence: Evidence,
}

impl Criterion {
    /// Whether a writer added it later, with `/galley retry` or a review.
    pub fn is_request(&self) -> bool {
        is_request_id(&self.id)
    }
}

fn is_request_id(id: &str) -> bool {
    id.strip_prefix(['R', 'r'])
        .is_some_and(|number| number.parse::<u32>().is_ok())
}

/// What shows that a criterion is met: a new test, the tests that exist, or the supervisor's reading.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    #[default]
    NewTest,
    ExistingTests,
    Review,
}

impl Task {
    pub fn from_issue(title: &str, body: &str) -> Result<Self, Problem> {
        let task = issue::read(body).and_then(|task| task.titled(&without_invisible(title)));
        task.map_err(|problem| problem.in_file("the issue"))
    }

    /// A `.yaml` or `.yml` file is YAML; any other is read like an issue.
    pub fn from_file(name: &str, text: &str) -> Result<Self, Problem> {
        let task = if is_yaml(name) {
            written::read(text)
        } else {
            issue::read(text)
        };
        task.and_then(|task| task.titled(""))
            .map_err(|problem| problem.in_file(name))
    }

    /// Adopts the planner's draft.
    pub fn plan(&mut self, goal: &str, criteria: impl IntoIterator<Item = (String, Evidence)>) {
        if !goal.trim().is_empty() {
            goal.trim().clone_into(&mut self.goal);
        }
        let criteria = criteria
            .into_iter()
            .filter(|(text, _)| !text.trim().is_empty())
            .zip(1..);
        let requests = std::mem::take(&mut self.criteria);
        self.criteria = criteria
            .map(|((text, evidence), n)| Criterion {
                id: format!("AC{n}"),
                text: text.trim().into(),
                verification: None,
                evidence,
            })
            .chain(requests)
            .collect();
    }

    /// Lets the title and the goal stand in for each other.
    fn titled(mut self, title: &str) -> Result<Self, Problem> {
        let heading = self
            .background
            .starts_with("# ")
            .then_some(&self.background);
        let first_criterion = self.criteria.first().map(|criterion| &criterion.text);
        let texts = [
            heading,
            Some(&self.goal),
            first_criterion,
            Some(&self.background),
        ];
        let lines = texts.into_iter().flatten().flat_map(|text| text.lines());
        let first_line = lines
            .map(|line| line.trim_start_matches(['#', ' ']))
            .find(|line| !line.trim().is_empty());
        self.title = match (title.trim(), first_line) {
            ("", None) => {
                return Err(Problem::new(
                    "the task is empty",
                    "Say what should change, at least as a goal.",
                ));
            }
            ("", Some(line)) => headline(line.trim_end().trim_end_matches('.'), TITLE_CHARS),
            (title, _) => headline(title, usize::MAX),
        };
        if self.goal.is_empty() {
            self.goal.clone_from(&self.title);
        }
        Ok(self)
    }
}

pub(super) fn is_yaml(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| matches!(extension.to_lowercase().as_str(), "yaml" | "yml"))
}

// A criterion as its author wrote it, in YAML or in Markdown.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenCriterion {
    /// Default: AC1, AC2 and so on.
    id: Option<At<String>>,
    /// Something that can be observed once the task is done.
    text: At<String>,
    /// A hint at how to verify it. It is never run.
    verification: Option<String>,
    #[schemars(with = "Option<Evidence>")]
    evidence: Option<At<String>>,
    #[serde(rename = "status")]
    _status: crate::input::yaml::Ignored,
}

/// Checks the criteria, and gives each that has no id the first free one from its position on.
fn criteria(written: Vec<WrittenCriterion>) -> Result<Vec<Criterion>, Problem> {
    if let Some(extra) = written.get(MAX_CRITERIA) {
        return Err(extra.text.problem(
            format!("there are more than {MAX_CRITERIA} criteria"),
            "Split the task.",
        ));
    }
    let mut taken = BTreeSet::new();
    let ids = written.iter().map(|one| {
        one.id
            .as_ref()
            .map(|id| criterion_id(id, &mut taken))
            .transpose()
    });
    let ids = ids.collect::<Result<Vec<_>, _>>()?;
    let read = |((one, id), mut number): ((WrittenCriterion, Option<String>), usize)| {
        while id.is_none() && !taken.insert(format!("ac{number}")) {
            number += 1;
        }
        let text = At {
            value: without_invisible(&one.text.value),
            ..one.text
        };
        let hint = one
            .verification
            .map(|hint| without_invisible(&hint).trim().to_owned());
        Ok(Criterion {
            id: id.unwrap_or_else(|| format!("AC{number}")),
            text: text.filled("a criterion")?,
            verification: hint.filter(|hint| !hint.is_empty()),
            evidence: one
                .evidence
                .map_or(Ok(Evidence::default()), |word| word.choice("evidence"))?,
        })
    };
    written.into_iter().zip(ids).zip(1..).map(read).collect()
}

fn criterion_id(written: &At<String>, taken: &mut BTreeSet<String>) -> Result<String, Problem> {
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
