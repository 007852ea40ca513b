//! `galley doctor`: what would keep a run from working, each with its fix.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::terminal::print;
use super::user;
use crate::agent::{Credentials, Prompts};
use crate::contract::{Files, Standards, Task};
use crate::engine::Interrupt;
use crate::evidence::Evidence;
use crate::forge::github;
use crate::host::http_client;
use crate::input::Problem;
use crate::lang::is_galleys;
use crate::onboarding::rehearsal::Stage;
use crate::onboarding::{Diagnosis, committed, machine, settings};
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::task::Outcome;
use crate::text::count;

#[derive(clap::Args)]
pub struct Options {
    /// Also run set-up and the checks, as a run would
    #[arg(long)]
    checks: bool,
    /// Ask neither GitHub nor a model's provider
    #[arg(long)]
    offline: bool,
    /// The label that starts Galley
    #[arg(long, default_value = "galley")]
    label: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn main(options: Options) -> Result<Outcome> {
    let mut stage = Stage::open().await?;
    let interrupt = Interrupt::on_signals()?;
    let profiles = stage.standards()?.and_then(with_valid_prompts);
    let standards = profiles.clone().unwrap_or_default();
    let workflow = find_workflow(&stage.files);

    let mut found = vec![examine_profiles(&profiles), examine_workflow(workflow)];
    let ignored = committed::ignored(&stage.root).await;
    found.extend(ignored.or_else(|| committed::uncommitted(&stage.root, &stage.files)));
    let credentials = local_credentials()?;
    found.extend(machine::examine(&standards, &credentials).await);
    if options.offline {
        found.extend(machine::examine_providers(&credentials));
    } else {
        found.extend(machine::try_keys(&standards, &credentials, &http_client()?).await);
    }
    found.push(stage.isolation(&standards, &interrupt).await?);
    if let Some(workflow) = workflow
        && !options.offline
    {
        found.extend(examine_github(&stage.root, &standards, workflow, &options.label).await);
    }
    if options.checks && profiles.is_ok() {
        found.extend(rehearse(&mut stage, &standards, &interrupt).await?);
    }

    print(&if options.json {
        format!("{:#}", json!(found))
    } else {
        found.iter().map(Diagnosis::to_string).collect()
    });
    Ok(Diagnosis::outcome(&found))
}

fn with_valid_prompts(standards: Standards) -> Result<Standards, Problem> {
    Prompts::new(&standards.prompts)?;
    Ok(standards)
}

fn examine_profiles(profiles: &Result<Standards, Problem>) -> Diagnosis {
    match profiles {
        Ok(standards) => {
            let checks = count(standards.quality.checks.len(), "check");
            let mut lines = vec![format!("valid, with {checks}")];
            lines.extend(standards.notes.iter().cloned());
            Diagnosis::ok("profiles", lines.join("\n"))
        }
        Err(problem) => Diagnosis::problem("profiles", "they cannot be read", problem.to_string()),
    }
}

/// The committed workflow that runs Galley.
#[derive(Clone, Copy)]
struct Workflow<'a> {
    path: &'a str,
    text: &'a str,
}

fn find_workflow(files: &Files) -> Option<Workflow<'_>> {
    let mut texts = files.text.iter();
    let (path, text) =
        texts.find(|(path, text)| path.starts_with(".github/") && is_galleys(text))?;
    Some(Workflow { path, text })
}

fn examine_workflow(workflow: Option<Workflow>) -> Diagnosis {
    match workflow {
        Some(Workflow { path, text }) if settings::names_no_owner(text) => Diagnosis::problem(
            "workflow",
            format!("{path} names no real owner"),
            "Replace OWNER in it, and commit.",
        ),
        Some(Workflow { path, .. }) => Diagnosis::ok("workflow", path),
        None => Diagnosis::warning(
            "workflow",
            "no committed one runs Galley",
            "Run `galley init`, and commit what it writes.",
        ),
    }
}

/// The credentials that `galley run` would have. Agents that run as another user cannot use the user's logins.
fn local_credentials() -> Result<Credentials> {
    let home = match Account::unprivileged()? {
        Some(_) => None,
        None => std::env::home_dir(),
    };
    Ok(Credentials::from_machine(home))
}

async fn examine_github(
    root: &Path,
    standards: &Standards,
    workflow: Workflow<'_>,
    label: &str,
) -> Vec<Diagnosis> {
    let branch = standards.environment.pr.branch("1", &Task::default());
    match read_settings(root, &branch).await {
        Ok(read) => settings::examine(&read, workflow.text, label, &branch),
        Err(error) => vec![Diagnosis::warning(
            "GitHub",
            "its settings were not checked",
            format!("{error:#}."),
        )],
    }
}

async fn read_settings(root: &Path, branch: &str) -> Result<github::Settings> {
    let (repository, _token) = user::github(root).await?;
    github::settings::read(&repository, branch).await
}

/// Runs set-up and the checks, and says where their output is.
pub async fn rehearse(
    stage: &mut Stage,
    standards: &Standards,
    interrupt: &Interrupt,
) -> Result<Vec<Diagnosis>> {
    let evidence = evidence(&stage.root).await?;
    let rehearsal = stage.rehearse(standards, &evidence, interrupt).await?;
    point_to(&evidence);
    Ok(rehearsal.diagnoses)
}

/// The folder for the output of set-up and the checks.
pub async fn evidence(root: &Path) -> Result<Evidence> {
    let folder = user::evidence_folder(root, "checks").await?;
    Ok(Evidence::new(folder, Secrets::default()))
}

pub fn point_to(evidence: &Evidence) {
    if evidence.path().exists() {
        tracing::info!("The whole output is in {}", evidence.path().display());
    }
}
