//! The task, and how it is put together from an issue or a file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::criterion::{Criterion, EvidenceKind, WrittenCriterion, read_criteria};
use super::issue::{GoalSection, IssueText};
use super::links;
use super::visible::visible_lines;
use super::written::{Proof, WrittenTask};
use super::yaml_block::YamlBlock;
use crate::contract::agents::{AgentChoice, WrittenChoice};
use crate::contract::discussion::Discussion;
use crate::input::problem::{Problem, check_readable, headline};
use crate::input::yaml::{self, Texts, given, path_patterns};
use crate::text::without_invisible;

/// A title made from the goal becomes a commit's subject.
const TITLE_CHARS: usize = 72;

/// A change that somebody asks for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub title: String,
    /// The issue's visible text that is not in another field.
    pub background: String,
    #[serde(default, skip_serializing_if = "Discussion::is_empty")]
    pub discussion: Discussion,
    pub goal: String,
    /// How the planner would build it, if it was asked.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub approach: String,
    /// Empty until the planner has drafted them, if the author gave none.
    pub criteria: Vec<Criterion>,
    /// For a local task: the files of those that it builds on, relative to its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// Empty allows every path.
    pub allowed_paths: Vec<String>,
    pub forbidden_paths: Vec<String>,
    /// The protected paths that a writer has opened to this task, with `/galley allow`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unprotected: Vec<String>,
    pub loop_budget: Option<u32>,
    pub timeout_ms: Option<u64>,
    pub executor: AgentChoice,
    pub supervisor: AgentChoice,
    /// Whether tests are written for the criteria before the executor starts.
    pub skeleton: bool,
    /// Whether waivers of proof are forbidden.
    pub proof_required: bool,
}

impl Task {
    pub fn from_issue(title: &str, body: &str) -> Result<Self, Problem> {
        Self::from_markdown(body)
            .and_then(Self::without_after)
            .and_then(|task| task.titled(&without_invisible(title)))
            .map_err(|problem| problem.in_file("the issue"))
    }

    /// Reads a task's file. A `.yaml` or `.yml` file is YAML, and any other is read like an issue.
    pub fn from_file(name: &str, text: &str) -> Result<Self, Problem> {
        let task = if is_yaml(name) {
            Self::from_yaml(text)
        } else {
            Self::from_markdown(text)
        };
        task.and_then(|task| {
            let title = task.title.clone();
            task.titled(&title)
        })
        .map_err(|problem| problem.in_file(name))
    }

    /// Adopts the planner's draft. Requests that writers have made stay, after the planned criteria.
    pub fn plan(&mut self, goal: &str, criteria: impl IntoIterator<Item = (String, EvidenceKind)>) {
        if !goal.trim().is_empty() {
            goal.trim().clone_into(&mut self.goal);
        }
        let requests = std::mem::take(&mut self.criteria);
        for (text, evidence) in criteria {
            if !text.trim().is_empty() {
                self.criteria.push(Criterion {
                    id: format!("AC{}", self.criteria.len() + 1),
                    text: text.trim().into(),
                    verification: None,
                    evidence,
                });
            }
        }
        self.criteria.extend(requests);
    }

    /// Every address in the task: bare, in a Markdown link, or in an HTML attribute.
    pub fn links(&self) -> Vec<&str> {
        let mut texts = vec![self.goal.as_str(), &self.background];
        texts.extend(
            self.criteria
                .iter()
                .map(|criterion| criterion.text.as_str()),
        );
        texts.extend(self.discussion.comments.iter().map(String::as_str));
        links::addresses(&texts)
    }

    /// Those of `paths` that the task links, relatively or through the repository's page at `web_url`.
    pub fn linked_files<'a>(&self, web_url: &str, paths: &'a BTreeSet<String>) -> Vec<&'a str> {
        links::files(&self.links(), web_url, paths)
    }

    fn without_after(self) -> Result<Self, Problem> {
        if self.after.is_empty() {
            return Ok(self);
        }
        let fix = "Take it out, and mark the issue as blocked by the others.";
        Err(Problem::new("`after` is only for task files", fix))
    }

    /// The task of a YAML document, whose title may be empty.
    fn from_yaml(text: &str) -> Result<Self, Problem> {
        let written: WrittenTask = yaml::read(text)?;
        let goal = without_invisible(&written.goal.unwrap_or_default());
        let criteria = written.acceptance_criteria.into_iter().flatten();
        let criteria = criteria.map(|criterion| criterion.expand(WrittenCriterion::of_text));
        let scope = written.scope.unwrap_or_default();
        let policy = written.execution_policy.unwrap_or_default();
        let skeleton = written
            .preflight
            .and_then(|preflight| preflight.acceptance_skeleton?.enabled);
        Ok(Self {
            title: without_invisible(&written.title.unwrap_or_default()),
            background: without_invisible(written.background.unwrap_or_default().trim()),
            after: written.after.map_or(Ok(Vec::new()), |files| {
                files.each(|file| file.filled("a file"))
            })?,
            goal: goal.trim().to_owned(),
            approach: String::new(),
            criteria: read_criteria(criteria.collect())?,
            allowed_paths: scope.allowed_paths.map_or(Ok(Vec::new()), Texts::paths)?,
            forbidden_paths: scope.forbidden_paths.map_or(Ok(Vec::new()), Texts::paths)?,
            loop_budget: policy.loop_budget.filter(|&attempts| attempts > 0),
            timeout_ms: policy.timeout_ms.filter(|&ms| ms > 0),
            executor: WrittenChoice::read(written.executor)?,
            supervisor: WrittenChoice::read(written.supervisor)?,
            skeleton: skeleton.unwrap_or(false),
            proof_required: match given(written.proof) {
                Some(word) => word.choice::<Proof>("proof")? == Proof::Required,
                None => false,
            },
            ..Self::default()
        })
    }

    /// The task of an issue's body, without its title. It may have a YAML block, sections, both, or only prose.
    fn from_markdown(body: &str) -> Result<Self, Problem> {
        check_readable(body)?;
        let mut lines = visible_lines(body);
        let mut task = match YamlBlock::take_from(&mut lines)? {
            Some(block) => Self::from_yaml(&block.text).map_err(|problem| block.locate(problem))?,
            None => Self::default(),
        };
        let goal_section = if task.goal.is_empty() {
            GoalSection::IsTheGoal
        } else {
            GoalSection::IsBackground
        };
        task.add_sections(IssueText::read(&lines, goal_section)?)?;
        Ok(task)
    }

    /// Adds what an issue says outside its YAML block.
    fn add_sections(&mut self, text: IssueText) -> Result<(), Problem> {
        if let Some(first) = text.criteria.first()
            && !self.criteria.is_empty()
        {
            return Err(given_twice("acceptance criteria").on_line(first.text.line));
        }
        if let Some(first) = text.allowed_paths.first()
            && !self.allowed_paths.is_empty()
        {
            return Err(given_twice("allowed paths").on_line(first.line));
        }
        self.goal.push_str(&text.goal);
        self.criteria.extend(read_criteria(text.criteria)?);
        self.allowed_paths
            .extend(path_patterns(&text.allowed_paths)?);
        self.forbidden_paths
            .extend(path_patterns(&text.forbidden_paths)?);
        self.background = match self.background.as_str() {
            "" => text.background,
            of_block => format!("{}\n\n{of_block}", text.background),
        };
        Ok(())
    }

    /// Sets the title. If `title` or the goal is empty, the one stands in for the other.
    fn titled(mut self, title: &str) -> Result<Self, Problem> {
        self.title = match (title.trim(), self.first_line()) {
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

    /// The line that best serves as a title.
    fn first_line(&self) -> Option<&str> {
        let heading = self
            .background
            .starts_with("# ")
            .then_some(&self.background);
        let first_criterion = self.criteria.first().map(|criterion| &criterion.text);
        [
            heading,
            Some(&self.goal),
            first_criterion,
            Some(&self.background),
        ]
        .into_iter()
        .flatten()
        .flat_map(|text| text.lines())
        .map(|line| line.trim_start_matches(['#', ' ']))
        .find(|line| !line.trim().is_empty())
    }
}

fn given_twice(what: &str) -> Problem {
    Problem::new(
        format!("{what} are given both here and in the YAML block"),
        "Keep one of the two.",
    )
}

/// Whether the file `name` is read as YAML.
pub fn is_yaml(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| matches!(extension.to_lowercase().as_str(), "yaml" | "yml"))
}
