//! Judges a repository's settings on GitHub, and the workflow that relies on them.

use globset::GlobBuilder;

use super::diagnosis::Diagnosis;
use crate::forge::github::{Protection, Settings};

pub const ALLOW_PULLS: &str = "In Settings > Actions > General, turn on \"Allow GitHub Actions to create and approve pull requests\".";
const MODEL_SECRETS: [&str; 4] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENAI_API_KEY",
];
/// Rules that refuse a plain push.
const BLOCKING_RULES: [&str; 5] = [
    "creation",
    "update",
    "pull_request",
    "required_status_checks",
    "required_deployments",
];

/// Whether a workflow still has the examples' placeholder for the action's owner.
pub fn names_no_owner(workflow: &str) -> bool {
    workflow.contains("uses: OWNER/")
}

/// A diagnosis for each setting. `workflow` is the text of the one that runs Galley, and `branch` one that it would push.
pub fn examine(settings: &Settings, workflow: &str, label: &str, branch: &str) -> Vec<Diagnosis> {
    vec![
        switch("issues", Some(settings.has_issues), "Settings > General"),
        switch(
            "actions",
            settings.runs_actions,
            "Settings > Actions > General",
        ),
        pull_requests(settings.actions_open_pulls, workflow),
        starting_label(settings.labels.as_deref(), label),
        model_key(settings.secrets.as_deref(), workflow),
        rulesets(settings.rules.as_deref(), branch),
        branch_protection(settings.protections.as_deref(), branch),
    ]
}

/// The words for a setting, whichever way it stands.
struct Wording<'a> {
    subject: &'a str,
    good: &'a str,
    bad: &'a str,
    fix: &'a str,
}

impl Wording<'_> {
    /// `is_good` is `None` for a setting that could not be read.
    fn judge(self, is_good: Option<bool>) -> Diagnosis {
        match is_good {
            Some(true) => Diagnosis::ok(self.subject, self.good),
            Some(false) => Diagnosis::problem(self.subject, self.bad, self.fix),
            None => Diagnosis::warning(
                self.subject,
                "this token may not read the setting",
                format!("Use an admin's token, or see to it yourself. {}", self.fix),
            ),
        }
    }
}

fn switch(subject: &str, is_on: Option<bool>, place: &str) -> Diagnosis {
    let wording = Wording {
        subject,
        good: "turned on",
        bad: "turned off",
        fix: &format!("Turn them on in {place}."),
    };
    wording.judge(is_on)
}

/// The setting holds only for `GITHUB_TOKEN`.
fn pull_requests(actions_may_open: Option<bool>, workflow: &str) -> Diagnosis {
    let mut lines = workflow.lines().map(str::trim);
    let has_own_token =
        lines.any(|line| line.starts_with("github_token:") || line.starts_with("app_id:"));
    let wording = Wording {
        subject: "pull requests",
        good: "the workflow may open them",
        bad: "the workflow's token may not open them",
        fix: ALLOW_PULLS,
    };
    wording.judge(if has_own_token {
        Some(true)
    } else {
        actions_may_open
    })
}

fn starting_label(labels: Option<&[String]>, label: &str) -> Diagnosis {
    let wanted = label.to_lowercase();
    let exists = labels.map(|labels| labels.iter().any(|name| name.to_lowercase() == wanted));
    let wording = Wording {
        subject: "label",
        good: "it exists",
        bad: "it does not exist",
        fix: &format!("Run `gh label create {label}`."),
    };
    wording.judge(exists)
}

/// The judgement of a workflow that reaches its model by federation or through a cloud. `None` for any other.
fn model_identity(workflow: &str) -> Option<Diagnosis> {
    let federation =
        r"(anthropic_federation_rule_id|openai_identity_provider_id|aws_role_to_assume): *\S";
    let cloud = r#"use_(bedrock|vertex|foundry|azure_openai): *["']?(?i:true)"#;
    let login_by_oidc = r"(role-to-assume|workload_identity_provider|client-id): *\S";
    let uses_cloud = has_line(workflow, cloud);
    let uses_oidc =
        has_line(workflow, federation) || (uses_cloud && has_line(workflow, login_by_oidc));
    if uses_oidc && !has_line(workflow, r"(id-token: *write|permissions: *write-all)") {
        return Some(Diagnosis::problem(
            "secrets",
            "the workflow signs in to its model with OIDC, but may not ask for its identity",
            "Add `id-token: write` to the job's `permissions`.",
        ));
    }
    let fact = "the workflow signs in to its model's provider. `mode: check` tries that";
    (uses_oidc || uses_cloud).then(|| Diagnosis::ok("secrets", fact))
}

/// Whether `setting` matches on a line of `workflow`, outside its comments.
fn has_line(workflow: &str, setting: &str) -> bool {
    crate::text::pattern(&format!(r"(?m)^[^#\n]*{setting}")).is_match(workflow)
}

fn model_key(secrets: Option<&[String]>, workflow: &str) -> Diagnosis {
    if let Some(diagnosis) = model_identity(workflow) {
        return diagnosis;
    }
    let has_key = secrets.map(|names| {
        names
            .iter()
            .any(|name| is_passed_as_model_key(name, workflow))
    });
    let unused = secrets.unwrap_or_default().iter().find(|name| {
        MODEL_SECRETS.contains(&name.as_str()) && !workflow.contains(&format!("secrets.{name}"))
    });
    let fix = match unused {
        Some(name) => {
            let input = name.to_lowercase();
            format!("Add `{input}: ${{{{ secrets.{name} }}}}` to Galley's step.")
        }
        None => "Run `gh secret set ANTHROPIC_API_KEY`, or the same for OPENAI_API_KEY.".into(),
    };
    let wording = Wording {
        subject: "secrets",
        good: "the workflow gets a model's key",
        bad: "the workflow gets no model's key",
        fix: &fix,
    };
    wording.judge(has_key)
}

/// Whether a line of `workflow` gives `secret`, whatever its name, to an input for a model's key.
fn is_passed_as_model_key(secret: &str, workflow: &str) -> bool {
    let reference = format!("secrets.{secret}");
    workflow
        .lines()
        .filter(|line| line.contains(&reference))
        .map(str::to_uppercase)
        .any(|line| MODEL_SECRETS.iter().any(|input| line.contains(input)))
}

fn rulesets(rules: Option<&[String]>, branch: &str) -> Diagnosis {
    let kinds = rules.unwrap_or_default().iter().map(String::as_str);
    let blocking: Vec<_> = kinds.filter(|kind| BLOCKING_RULES.contains(kind)).collect();
    let wording = Wording {
        subject: "rules",
        good: "no ruleset keeps Galley from its branches",
        bad: &format!("Galley's branches fall under {}", blocking.join(", ")),
        fix: &format!(
            "In Settings > Rules, leave branches such as {branch} out of rulesets that restrict pushes."
        ),
    };
    wording.judge(rules.map(|_| blocking.is_empty()))
}

fn branch_protection(rules: Option<&[Protection]>, branch: &str) -> Diagnosis {
    let refusing = governing(rules.unwrap_or_default(), branch).filter(|rule| rule.refuses_pushes);
    let pattern = refusing.map_or("", |rule| &rule.pattern);
    let wording = Wording {
        subject: "branch protection",
        good: "no rule keeps Galley from its branches",
        bad: &format!("the rule for `{pattern}` restricts pushes to {branch}"),
        fix: &format!(
            "In Settings > Branches, keep rules that restrict pushes from matching {branch}."
        ),
    };
    wording.judge(rules.map(|_| refusing.is_none()))
}

/// The one classic rule that holds for a branch: the one that names it, or else the oldest that matches.
fn governing<'a>(rules: &'a [Protection], branch: &str) -> Option<&'a Protection> {
    rules
        .iter()
        .filter(|rule| pattern_matches(&rule.pattern, branch))
        .min_by_key(|rule| rule.pattern != branch)
}

/// GitHub matches as Ruby's `fnmatch` does, in which stars cross a slash only as `**/`.
fn pattern_matches(pattern: &str, branch: &str) -> bool {
    let pattern = match pattern.strip_suffix("**") {
        Some(start) => format!("{start}*"),
        None => pattern.to_owned(),
    };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(branch))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wrong_setting_comes_with_its_fix() {
        let wrong = Settings {
            has_issues: false,
            runs_actions: None,
            actions_open_pulls: Some(false),
            labels: Some(Vec::new()),
            secrets: Some(Vec::new()),
            rules: Some(vec!["deletion".into(), "update".into()]),
            protections: Some(vec![Protection {
                pattern: "*/*".into(),
                refuses_pushes: true,
            }]),
        };
        let found = examine(&wrong, "", "galley", "galley/issue-1");
        let text: String = found.iter().map(Diagnosis::to_string).collect();
        insta::assert_snapshot!(text, @r#"
        ✗ issues: turned off
            → Turn them on in Settings > General.
        ! actions: this token may not read the setting
            → Use an admin's token, or see to it yourself. Turn them on in Settings > Actions > General.
        ✗ pull requests: the workflow's token may not open them
            → In Settings > Actions > General, turn on "Allow GitHub Actions to create and approve pull requests".
        ✗ label: it does not exist
            → Run `gh label create galley`.
        ✗ secrets: the workflow gets no model's key
            → Run `gh secret set ANTHROPIC_API_KEY`, or the same for OPENAI_API_KEY.
        ✗ rules: Galley's branches fall under update
            → In Settings > Rules, leave branches such as galley/issue-1 out of rulesets that restrict pushes.
        ✗ branch protection: the rule for `*/*` restricts pushes to galley/issue-1
            → In Settings > Branches, keep rules that restrict pushes from matching galley/issue-1.
        "#);
    }

    #[test]
    fn a_workflow_that_signs_in_needs_an_identity_and_no_secret() {
        use crate::onboarding::Level;
        for (workflow, level) in [
            (
                "id-token: write\nanthropic_federation_rule_id: r",
                Level::Ok,
            ),
            (
                "# id-token: write\nanthropic_federation_rule_id: r",
                Level::Problem,
            ),
            ("use_bedrock: 'true'", Level::Ok),
            ("role-to-assume: r\nuse_bedrock: true", Level::Problem),
            ("use_bedrock: false", Level::Problem),
        ] {
            assert_eq!(model_key(Some(&[]), workflow).level, level, "{workflow}");
        }
    }
}
