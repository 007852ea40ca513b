//! Judges a repository's settings on GitHub.

use globset::GlobBuilder;

use super::Diagnosis;
use crate::forge::github::{Protection, Settings};

pub const ALLOW_PULLS: &str = "In Settings > Actions > General, turn on \"Allow GitHub Actions to create and approve pull requests\".";
const MODEL_SECRETS: [&str; 3] = [
    "ANTHROPIC_API_KEY",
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

/// `workflow` is the text of the workflow that runs Galley, and `branch` one that it would push.
pub fn examine(settings: &Settings, workflow: &str, label: &str, branch: &str) -> Vec<Diagnosis> {
    let Settings {
        has_issues,
        runs_actions,
        actions_open_pulls,
        labels,
        secrets,
        rules,
        protections,
    } = settings;
    let has_label = labels.as_ref().map(|all| {
        all.iter()
            .any(|it| it.to_lowercase() == label.to_lowercase())
    });
    let is_passed = |name: &String| workflow.contains(&format!("secrets.{name}"));
    let is_for_a_model = |name: &String| {
        let passes_it = |line: &&str| line.contains(&format!("secrets.{name}"));
        workflow.lines().filter(passes_it).any(|line| {
            MODEL_SECRETS
                .iter()
                .any(|it| line.to_uppercase().contains(it))
        })
    };
    let has_key = secrets.as_ref().map(|all| all.iter().any(is_for_a_model));
    let unused = secrets
        .iter()
        .flatten()
        .find(|it| MODEL_SECRETS.contains(&it.as_str()) && !is_passed(it));
    let add_key = unused.map_or(
        "Run `gh secret set ANTHROPIC_API_KEY`, or the same for OPENAI_API_KEY.".into(),
        |name| {
            format!(
                "Add `{}: ${{{{ secrets.{name} }}}}` to Galley's step.",
                name.to_lowercase()
            )
        },
    );
    let has_own_token = workflow.lines().any(|line| {
        ["github_token:", "app_id:"]
            .iter()
            .any(|it| line.trim().starts_with(it))
    });
    let blocking: Vec<_> = rules
        .iter()
        .flatten()
        .map(String::as_str)
        .filter(|rule| BLOCKING_RULES.contains(rule))
        .collect();
    let refusing = protections
        .as_ref()
        .map(|all| governing(all, branch).filter(|it| it.refuses_pushes));
    vec![
        judge(
            "issues",
            Some(*has_issues),
            ["turned on", "turned off"],
            "Turn them on in Settings > General.",
        ),
        judge(
            "actions",
            *runs_actions,
            ["turned on", "turned off"],
            "Turn them on in Settings > Actions > General.",
        ),
        judge(
            "pull requests",
            if has_own_token {
                Some(true)
            } else {
                *actions_open_pulls
            },
            [
                "the workflow may open them",
                "the workflow's token may not open them",
            ],
            ALLOW_PULLS,
        ),
        judge(
            "label",
            has_label,
            ["it exists", "it does not exist"],
            &format!("Run `gh label create {label}`."),
        ),
        judge(
            "secrets",
            has_key,
            [
                "the workflow gets a model's key",
                "the workflow gets no model's key",
            ],
            &add_key,
        ),
        judge(
            "rules",
            rules.as_ref().map(|_| blocking.is_empty()),
            [
                "no ruleset keeps Galley from its branches",
                &format!("Galley's branches fall under {}", blocking.join(", ")),
            ],
            &format!(
                "In Settings > Rules, leave branches such as {branch} out of rulesets that restrict pushes."
            ),
        ),
        judge(
            "branch protection",
            refusing.map(|rule| rule.is_none()),
            [
                "no rule keeps Galley from its branches",
                &format!(
                    "the rule for `{}` restricts pushes to {branch}",
                    refusing.flatten().map_or("", |it| &it.pattern)
                ),
            ],
            &format!(
                "In Settings > Branches, keep rules that restrict pushes from matching {branch}."
            ),
        ),
    ]
}

/// Only one classic rule holds for a branch: the one that names it, or else the oldest that matches.
fn governing<'a>(rules: &'a [Protection], branch: &str) -> Option<&'a Protection> {
    let matches = |rule: &&Protection| {
        // As in Ruby's `fnmatch`, stars cross a slash only as `**/`.
        let pattern = rule
            .pattern
            .strip_suffix("**")
            .map_or(rule.pattern.clone(), |start| format!("{start}*"));
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(branch))
    };
    rules
        .iter()
        .filter(matches)
        .min_by_key(|rule| rule.pattern != branch)
}

fn judge(subject: &str, holds: Option<bool>, [good, bad]: [&str; 2], fix: &str) -> Diagnosis {
    match holds {
        Some(true) => Diagnosis::ok(subject, good),
        Some(false) => Diagnosis::problem(subject, bad, fix),
        None => Diagnosis::warning(
            subject,
            "this token may not read the setting",
            format!("Use an admin's token, or see to it yourself. {fix}"),
        ),
    }
}
