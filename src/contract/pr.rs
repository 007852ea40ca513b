//! The names that a task's branch, pull request and commits get.

use minijinja::{UndefinedBehavior, context};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::task::Task;
use crate::input::problem::{Problem, headline, quoted};
use crate::input::yaml::{At, Ignored, Texts, given};

const BRANCH: &str = "galley/issue-{{ issue }}";
const TITLE: &str = "{{ title }}";
/// What templates are tried on when they are loaded.
const SAMPLE_TITLE: &str = "Add a feature";
const MAX_TITLE_CHARS: usize = 256;
/// Git keeps a ref in a file, whose name may have 255 bytes.
const MAX_BRANCH_BYTES: usize = 200;

/// The profile's `pr`. `branch`, `title` and `commit_message` are templates over a [`Naming`].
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

/// What a template can refer to.
pub struct Naming {
    pub issue: String,
    /// That of the change. A branch is named before there is one, so it gets the issue's.
    pub title: String,
    pub issue_title: String,
    pub goal: String,
}

impl Naming {
    pub fn new(issue: &str, title: &str, goal: &str) -> Self {
        Self {
            issue: issue.into(),
            title: title.into(),
            issue_title: title.into(),
            goal: goal.into(),
        }
    }
}

impl PrSettings {
    /// The task's branch. It is always a valid name.
    pub fn branch(&self, issue: &str, task: &Task) -> String {
        match branch_name(&self.branch, issue, &task.title, &task.goal) {
            Ok(name) if !name.is_empty() && name != "HEAD" => name,
            _ => ref_name(&format!("galley/issue-{issue}")),
        }
    }

    pub fn title(&self, naming: &Naming) -> String {
        headline(&render_or_title(&self.title, naming), MAX_TITLE_CHARS)
    }

    pub fn commit_message(&self, naming: &Naming) -> String {
        render_or_title(&self.commit_message, naming)
    }

    /// The template that adds to the change's title, if one does.
    pub fn title_frame(&self) -> Option<&str> {
        let subject = self.commit_message.lines().next().unwrap_or_default();
        [self.title.as_str(), subject]
            .into_iter()
            .find(|template| *template != TITLE)
    }
}

fn render(template: &str, naming: &Naming) -> Result<String, minijinja::Error> {
    let mut engine = minijinja::Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    let values = context! {
        issue => naming.issue.as_str(),
        title => naming.title.as_str(),
        issue_title => naming.issue_title.as_str(),
        goal => naming.goal.as_str(),
    };
    Ok(engine.render_str(template, values)?.trim().to_owned())
}

/// The rendered template, or else the title. A template that worked when it was loaded can still fail on one task, say
/// by indexing a short title.
fn render_or_title(template: &str, naming: &Naming) -> String {
    match render(template, naming) {
        Ok(text) if !text.is_empty() => text,
        _ => naming.title.clone(),
    }
}

fn branch_name(
    template: &str,
    issue: &str,
    title: &str,
    goal: &str,
) -> Result<String, minijinja::Error> {
    let naming = Naming::new(issue, &part_of_name(title), &part_of_name(goal));
    let text = render(template, &naming)?;
    Ok(ref_name(&text))
}

/// `text` cut short, so that it cannot push the issue's number off the end of a branch's name.
fn part_of_name(text: &str) -> String {
    text[..text.floor_char_boundary(60)].replace('/', "-")
}

/// Keeps letters, digits, `_` and lone dots between them; any other run of characters becomes a hyphen.
fn ref_name(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(MAX_BRANCH_BYTES)];
    join_filled(text.split('/').map(ref_component), "/")
}

fn ref_component(text: &str) -> String {
    join_filled(text.split('.').map(hyphenated), ".").replace(".lock", "-lock")
}

fn hyphenated(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    join_filled(words.map(String::from), "-")
}

/// Joins those of `parts` that are not empty.
fn join_filled(parts: impl Iterator<Item = String>, separator: &str) -> String {
    let filled: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    filled.join(separator)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenPr {
    /// The branch that pull requests target. Default: the repository's default branch.
    base: Option<At<String>>,
    /// A template over `issue`, `title`, `issue_title` and `goal`. Default: `galley/issue-{{ issue }}`.
    branch: Option<At<String>>,
    /// A template, like `branch`, in which `title` is that of the change. Default: `{{ title }}`.
    title: Option<At<String>>,
    /// A template, like `title`. Default: `{{ title }}`.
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
            title: given(self.title).map_or(Ok(TITLE.into()), template)?,
            commit_message: given(self.commit_message).map_or(Ok(TITLE.into()), template)?,
            reviewers: self
                .reviewers
                .map_or(Ok(Vec::new()), |names| names.each(reviewer))?,
        })
    }
}

/// Checks a template by rendering it.
fn template(written: At<String>) -> Result<String, Problem> {
    if let Err(error) = render(
        &written.value,
        &Naming::new("1", SAMPLE_TITLE, SAMPLE_TITLE),
    ) {
        let cause = format!(
            "the template {} fails: {}",
            quoted(&written.value),
            error.kind()
        );
        return Err(written.problem(
            cause,
            "It can use `{{ issue }}`, `{{ title }}`, `{{ issue_title }}` and `{{ goal }}`.",
        ));
    }
    Ok(written.value)
}

fn branch_template(written: At<String>) -> Result<String, Problem> {
    let template = template(written.clone())?;
    let first = branch_name(&template, "1", SAMPLE_TITLE, SAMPLE_TITLE).ok();
    let second = branch_name(&template, "2", SAMPLE_TITLE, SAMPLE_TITLE).ok();
    if first == second {
        return Err(written.problem(
            "two issues could get the same branch",
            "Put `{{ issue }}` in `branch`.",
        ));
    }
    Ok(template)
}

/// Checks the base by the rules of `git check-ref-format --branch`.
fn base(written: At<String>) -> Result<String, Problem> {
    let name = &written.value;
    let is_invalid = name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        || name
            .split('/')
            .any(|part| part.is_empty() || part.starts_with('.') || part.ends_with(".lock"))
        || name.contains("..")
        || name.contains("@{")
        || name.starts_with('-')
        || name.ends_with('.');
    if is_invalid {
        return Err(written.problem(
            format!("{} is not a branch name", quoted(name)),
            "Name a branch, such as `main`.",
        ));
    }
    Ok(written.value)
}

fn reviewer(written: &At<String>) -> Result<String, Problem> {
    let name = written.value.trim().trim_start_matches('@');
    let is_plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_./[]".contains(c));
    if name.is_empty() || !is_plain {
        return Err(written.problem(
            format!("{} is not a login or team", quoted(name)),
            "List each reviewer as its own entry.",
        ));
    }
    Ok(name.to_owned())
}
