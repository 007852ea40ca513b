//! The names that a task's branch, pull request and commits get.

use minijinja::{UndefinedBehavior, context};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Task;
use crate::input::problem::{Problem, headline, quoted};
use crate::input::yaml::{At, Ignored, Texts, given};

const BRANCH: &str = "galley/issue-{{ issue }}";
const TITLE: &str = "{{ title }}";
const MAX_TITLE_CHARS: usize = 256;
/// Git keeps a ref in a file, whose name may have 255 bytes.
const MAX_BRANCH_BYTES: usize = 200;

/// `branch`, `title` and `commit_message` are templates over `issue`, `title` and `goal`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PrSettings {
    pub base: Option<String>,
    pub branch: String,
    pub title: String,
    pub commit_message: String,
    /// Logins and `org/team` names, without the `@`.
    pub reviewers: Vec<String>,
    pub signed_commits: bool,
}

impl Default for PrSettings {
    fn default() -> Self {
        Self {
            base: None,
            branch: BRANCH.into(),
            title: TITLE.into(),
            commit_message: TITLE.into(),
            reviewers: Vec::new(),
            signed_commits: false,
        }
    }
}

impl PrSettings {
    /// Always a valid branch name.
    pub fn branch(&self, issue: &str, task: &Task) -> String {
        let name = branch(&self.branch, issue, &task.title, &task.goal)
            .ok()
            .filter(|name| !matches!(name.as_str(), "" | "HEAD"));
        name.unwrap_or_else(|| ref_name(&format!("galley/issue-{issue}")))
    }

    pub fn title(&self, issue: &str, task: &Task) -> String {
        headline(&render_or_title(&self.title, issue, task), MAX_TITLE_CHARS)
    }

    pub fn commit_message(&self, issue: &str, task: &Task) -> String {
        render_or_title(&self.commit_message, issue, task)
    }
}

fn render(
    template: &str,
    issue: &str,
    title: &str,
    goal: &str,
) -> Result<String, minijinja::Error> {
    let mut engine = minijinja::Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    Ok(engine
        .render_str(template, context! { issue, title, goal })?
        .trim()
        .to_owned())
}

/// A template that worked when it was loaded can still fail on one task, say by indexing a short title.
fn render_or_title(template: &str, issue: &str, task: &Task) -> String {
    let text = render(template, issue, &task.title, &task.goal)
        .ok()
        .filter(|text| !text.is_empty());
    text.unwrap_or_else(|| task.title.clone())
}

fn branch(
    template: &str,
    issue: &str,
    title: &str,
    goal: &str,
) -> Result<String, minijinja::Error> {
    // Cut short, so that they cannot push the issue's number off the end of the name.
    let short = |text: &str| text[..text.floor_char_boundary(60)].replace('/', "-");
    render(template, issue, &short(title), &short(goal)).map(|name| ref_name(&name))
}

/// Keeps letters, digits, `_` and lone dots between them; any other run of characters becomes a hyphen.
fn ref_name(text: &str) -> String {
    let join = |parts: Vec<String>, with: &str| {
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(with)
    };
    let words = |text: &str| {
        join(
            text.split(|c: char| !c.is_alphanumeric() && c != '_')
                .map(Into::into)
                .collect(),
            "-",
        )
    };
    let component =
        |text: &str| join(text.split('.').map(words).collect(), ".").replace(".lock", "-lock");
    join(
        text[..text.floor_char_boundary(MAX_BRANCH_BYTES)]
            .split('/')
            .map(component)
            .collect(),
        "/",
    )
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenPr {
    /// The branch that pull requests target. Default: the repository's default branch.
    base: Option<At<String>>,
    /// A template over `issue`, `title` and `goal`. Default: `galley/issue-{{ issue }}`.
    branch: Option<At<String>>,
    /// A template, like `branch`. Default: `{{ title }}`.
    title: Option<At<String>>,
    /// A template, like `branch`. Default: `{{ title }}`.
    commit_message: Option<At<String>>,
    /// Who is asked to review an accepted pull request.
    reviewers: Option<Texts>,
    /// Have GitHub make the commits, so that they are verified. Needed when a ruleset asks for signatures.
    signed_commits: Option<bool>,
    #[serde(rename = "enabled")]
    _enabled: Ignored,
    #[serde(rename = "comments")]
    _comments: Ignored,
}

impl WrittenPr {
    pub fn read(self) -> Result<PrSettings, Problem> {
        Ok(PrSettings {
            signed_commits: self.signed_commits.unwrap_or(false),
            base: given(self.base).map(base).transpose()?,
            branch: given(self.branch).map_or(Ok(BRANCH.into()), branch_template)?,
            title: given(self.title).map_or(Ok(TITLE.into()), |at| template(&at))?,
            commit_message: given(self.commit_message)
                .map_or(Ok(TITLE.into()), |at| template(&at))?,
            reviewers: self
                .reviewers
                .map_or(Ok(Vec::new()), |names| names.each(reviewer))?,
        })
    }
}

fn template(at: &At<String>) -> Result<String, Problem> {
    render(&at.value, "1", "Add a feature", "Add a feature")
        .map(|_| at.value.clone())
        .map_err(|error| {
            let cause = format!("the template {} fails: {}", quoted(&at.value), error.kind());
            at.problem(
                cause,
                "It can use `{{ issue }}`, `{{ title }}` and `{{ goal }}`.",
            )
        })
}

fn branch_template(at: At<String>) -> Result<String, Problem> {
    let template = template(&at)?;
    let name = |issue| branch(&template, issue, "Add a feature", "Add a feature").ok();
    if name("1") == name("2") {
        return Err(at.problem(
            "two issues could get the same branch",
            "Put `{{ issue }}` in `branch`.",
        ));
    }
    Ok(template)
}

/// The rules of `git check-ref-format --branch`.
fn base(at: At<String>) -> Result<String, Problem> {
    let name = &at.value;
    let is_invalid = name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        || name
            .split('/')
            .any(|part| part.is_empty() || part.starts_with('.') || part.ends_with(".lock"))
        || name.contains("..")
        || name.contains("@{")
        || name.starts_with('-')
        || name.ends_with('.');
    if is_invalid {
        return Err(at.problem(
            format!("{} is not a branch name", quoted(name)),
            "Name a branch, such as `main`.",
        ));
    }
    Ok(at.value)
}

fn reviewer(at: &At<String>) -> Result<String, Problem> {
    let name = at.value.trim().trim_start_matches('@');
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./[]".contains(c))
    {
        return Err(at.problem(
            format!("{} is not a login or team", quoted(name)),
            "List each reviewer as its own entry.",
        ));
    }
    Ok(name.to_owned())
}
