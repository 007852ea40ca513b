//! `.galley/quality.yaml`: the checks that Galley runs and what the supervisor reviews.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::answers::Claim;
use super::env::WrittenEnv;
use super::protected::{OWN_FOLDER, default_protected_paths};
use super::severity::Severity;
use crate::input::problem::{Problem, quoted};
use crate::input::yaml::{self, At, Ignored, OrText, Texts, given};
use crate::lang::{Check, Report, ReportFormat, default_test_paths};
use crate::trace::{Assertion, WrittenAssertion, read_assertions};

/// The quality profile, with its defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    pub checks: Vec<Check>,
    pub dimensions: Vec<Dimension>,
    pub pass_policy: PassPolicy,
    pub protected_paths: Vec<String>,
    pub test_paths: Vec<String>,
    /// Each entry is a path pattern or a literal value.
    pub allowed_secrets: Vec<String>,
    pub behaviors: Vec<Assertion>,
}

/// Something that the supervisor judges besides the task's criteria.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dimension {
    pub id: String,
    pub weight: u32,
    pub required: bool,
    pub pass: String,
}

/// What the supervisor's verdict needs for acceptance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PassPolicy {
    pub required_dimensions_must_pass: bool,
    pub min_score: u32,
    pub blocking_severities: Vec<Severity>,
}

impl Default for Quality {
    fn default() -> Self {
        Self {
            checks: Vec::new(),
            dimensions: Vec::new(),
            pass_policy: PassPolicy::default(),
            protected_paths: default_protected_paths(),
            test_paths: default_test_paths(),
            allowed_secrets: Vec::new(),
            behaviors: Vec::new(),
        }
    }
}

impl Default for PassPolicy {
    fn default() -> Self {
        let blocking_severities = vec![Severity::Critical, Severity::High, Severity::Medium];
        Self {
            required_dimensions_must_pass: true,
            min_score: 85,
            blocking_severities,
        }
    }
}

/// What a change must meet before Galley accepts it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Galley quality profile")]
pub(super) struct WrittenQuality {
    /// Commands that Galley runs on every attempt. Derived from the manifests when absent.
    required_checks: Option<Vec<WrittenCheck>>,
    /// What the supervisor judges besides the task's criteria.
    review_dimensions: Option<Vec<WrittenDimension>>,
    pass_policy: Option<WrittenPolicy>,
    /// Paths that no task may change. Replaces the default list, but `.galley` always stays.
    protected_paths: Option<Texts>,
    /// Paths that hold tests and their data. Replaces the default list.
    test_paths: Option<Texts>,
    secrets: Option<WrittenSecrets>,
    /// Rules on the executor's calls, files and answer.
    behaviors: Option<Vec<At<WrittenAssertion>>>,
    #[serde(rename = "id")]
    _id: Ignored,
    #[serde(rename = "evidence_requirements")]
    _evidence_requirements: Ignored,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenCheck {
    id: At<String>,
    /// Shell commands. The next is tried only if this one is not installed.
    preferred_commands: Texts,
    /// Whether a failure blocks acceptance. Default: true.
    required: Option<bool>,
    /// Where to find a result for each test. Default: `auto`. With `none`, the check counts as one test.
    report: Option<At<OrText<WrittenReport>>>,
    /// Run only when one of these paths changes.
    paths: Option<Texts>,
    /// A command that runs the test files put in place of `{files}`, or the tests put in place of `{tests}`.
    select: Option<At<String>>,
    /// Variables for the check's commands.
    env: Option<WrittenEnv>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenReport {
    #[schemars(with = "ReportFormat")]
    format: At<String>,
    /// A path or glob in the checkout. Needed for `junit` and `jest`; the others can be read from the output.
    path: Option<At<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenDimension {
    id: At<String>,
    /// Its share of the score. Default: 1.
    weight: Option<At<u32>>,
    /// Whether it must pass whatever the score. Default: true.
    required: Option<bool>,
    /// What must be true for it to pass.
    pass: At<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenPolicy {
    /// Default: true.
    required_dimensions_must_pass: Option<bool>,
    /// The percentage of the dimensions' weight that must pass. Default: 85.
    min_score: Option<At<u32>>,
    /// An open finding of these severities blocks acceptance. Default: critical, high, medium.
    #[schemars(with = "Option<Vec<Severity>>")]
    blocking_severities: Option<Texts>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenSecrets {
    /// Paths that may hold what looks like a secret, and values that are known to be none.
    allow: Option<Texts>,
}

impl WrittenQuality {
    pub fn has_checks(&self) -> bool {
        self.required_checks.is_some()
    }

    pub fn read(self) -> Result<Quality, Problem> {
        let default = Quality::default();
        let mut protected_paths = self
            .protected_paths
            .map_or(Ok(default.protected_paths), Texts::paths)?;
        if !protected_paths.iter().any(|path| path == OWN_FOLDER) {
            protected_paths.insert(0, OWN_FOLDER.into());
        }
        let mut checks = Vec::new();
        let mut check_ids = BTreeSet::new();
        for check in self.required_checks.into_iter().flatten() {
            checks.push(check.read(&mut check_ids)?);
        }
        let mut dimensions = Vec::new();
        let mut dimension_ids = BTreeSet::new();
        for dimension in self.review_dimensions.into_iter().flatten() {
            dimensions.push(dimension.read(&mut dimension_ids)?);
        }
        Ok(Quality {
            checks,
            dimensions,
            pass_policy: self.pass_policy.unwrap_or_default().read()?,
            protected_paths,
            behaviors: self.behaviors.map_or(Ok(Vec::new()), behaviors)?,
            test_paths: self
                .test_paths
                .map_or(Ok(default.test_paths), Texts::paths)?,
            allowed_secrets: match self.secrets.and_then(|secrets| secrets.allow) {
                Some(entries) => entries.each(|entry| entry.filled("an entry"))?,
                None => Vec::new(),
            },
        })
    }
}

fn behaviors(written: Vec<At<WrittenAssertion>>) -> Result<Vec<Assertion>, Problem> {
    let rules = read_assertions(written, &yaml::schema::<Claim>())?;
    if let Some(judge) = rules.iter().find(|rule| rule.rubric().is_some()) {
        let problem = Problem::new(
            "a gate asks no model, so it has no `judge`",
            "Make it one of the `review_dimensions`.",
        );
        return Err(problem.on_line(judge.line));
    }
    Ok(rules)
}

impl WrittenCheck {
    fn read(self, ids: &mut BTreeSet<String>) -> Result<Check, Problem> {
        let id = self.id.id(ids)?;
        let commands = self
            .preferred_commands
            .each(|command| command.filled("a command"))?;
        if commands.is_empty() {
            return Err(self.id.problem(
                format!("the check {} has no command", quoted(&id)),
                "Add one to `preferred_commands`.",
            ));
        }
        let select = given(self.select);
        if let Some(select) = &select
            && !select.value.contains("{files}")
            && !select.value.contains("{tests}")
        {
            return Err(select.problem(
                "`select` has no `{files}`",
                "Put `{files}` where the test files belong, or `{tests}` for their names.",
            ));
        }
        let report = self
            .report
            .map(|report| report.expand(|format| WrittenReport { format, path: None }));
        Ok(Check {
            id,
            commands,
            required: self.required.unwrap_or(true),
            report: report.map_or(Ok(Some(Report::auto())), WrittenReport::read)?,
            paths: self.paths.map_or(Ok(Vec::new()), Texts::paths)?,
            select: select.map(|select| select.value),
            env: self.env.unwrap_or_default().read()?,
        })
    }
}

impl WrittenReport {
    fn read(self) -> Result<Option<Report>, Problem> {
        if self.format.value.eq_ignore_ascii_case("none") {
            return Ok(None);
        }
        let format = self.format.choice("format")?;
        let path = given(self.path)
            .map(|path| report_path(&path))
            .transpose()?;
        if path.is_none()
            && matches!(
                format,
                ReportFormat::Junit | ReportFormat::Jest | ReportFormat::Trx
            )
        {
            let cause = format!(
                "a {} report is read from a file",
                quoted(&self.format.value)
            );
            return Err(self
                .format
                .problem(cause, "Add the `path` that the command writes it to."));
        }
        if path.is_some() && format == ReportFormat::Auto {
            let fix = "Take `path` out, or name the format of that file.";
            return Err(self.format.problem("`auto` reads no `path`", fix));
        }
        Ok(Some(Report { format, path }))
    }
}

/// Checks a report's path. Old reports are deleted before each run, so the rule is stricter than for other paths.
fn report_path(written: &At<String>) -> Result<String, Problem> {
    let path = written.path_pattern()?;
    if written.value.starts_with('/') || path.chars().all(|c| "./*".contains(c)) {
        let cause = format!(
            "{} does not name a report in the checkout",
            quoted(&written.value)
        );
        return Err(written.problem(cause, "Use a path such as `.galley-reports/tests.xml`."));
    }
    Ok(path.trim_start_matches('/').to_owned())
}

impl WrittenDimension {
    fn read(self, ids: &mut BTreeSet<String>) -> Result<Dimension, Problem> {
        Ok(Dimension {
            id: self.id.id(ids)?,
            weight: self
                .weight
                .map_or(Ok(1), |weight| weight.within("weight", 0..=1000))?,
            required: self.required.unwrap_or(true),
            pass: self.pass.filled("`pass`")?,
        })
    }
}

impl WrittenPolicy {
    fn read(self) -> Result<PassPolicy, Problem> {
        let default = PassPolicy::default();
        Ok(PassPolicy {
            required_dimensions_must_pass: self
                .required_dimensions_must_pass
                .unwrap_or(default.required_dimensions_must_pass),
            min_score: self.min_score.map_or(Ok(default.min_score), |score| {
                score.within("min_score", 0..=100)
            })?,
            blocking_severities: match self.blocking_severities {
                Some(words) => words.each(|word| word.choice("blocking_severities"))?,
                None => default.blocking_severities,
            },
        })
    }
}
