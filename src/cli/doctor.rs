//! `galley doctor`: what would keep a run from working, each with its fix.

use anyhow::Result;
use serde_json::json;

use super::print;
use super::user::{evidence_folder, github};
use crate::agent::{Credentials, Prompts};
use crate::contract::{Standards, Task};
use crate::engine::Interrupt;
use crate::evidence::Evidence;
use crate::onboarding::rehearsal::Stage;
use crate::onboarding::{Diagnosis, is_galleys, machine, settings};
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::task::Outcome;
use crate::text::count;

#[derive(clap::Args)]
pub struct Options {
    /// Also run set-up and the checks, as a run would
    #[arg(long)]
    checks: bool,
    /// Ask GitHub nothing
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
    let (mut stage, interrupt) = (Stage::open().await?, Interrupt::on_signals()?);
    let read = stage
        .standards()?
        .and_then(|standards| Prompts::new(&standards.prompts).map(|_| standards));
    let mut found = vec![match &read {
        Ok(it) => {
            let summary = format!("valid, with {}", count(it.quality.checks.len(), "check"));
            Diagnosis::ok(
                "profiles",
                it.notes
                    .iter()
                    .fold(summary, |text, note| text + "\n" + note),
            )
        }
        Err(problem) => Diagnosis::problem("profiles", "they cannot be read", problem.to_string()),
    }];
    let standards = read.clone().unwrap_or_default();
    let workflow = stage
        .files
        .text
        .iter()
        .find(|(path, text)| path.starts_with(".github/") && is_galleys(text));
    found.push(match workflow {
        Some((path, text)) if text.contains("uses: OWNER/") => Diagnosis::problem(
            "workflow",
            format!("{path} names no real owner"),
            "Replace OWNER in it, and commit.",
        ),
        Some((path, _)) => Diagnosis::ok("workflow", path),
        None => Diagnosis::warning(
            "workflow",
            "no committed one runs Galley",
            "Run `galley init`, and commit what it writes.",
        ),
    });
    let workflow = workflow.map(|(_, text)| text.clone());

    let has_own_user = Account::unprivileged()?.is_some();
    let credentials = Credentials::from_machine(std::env::home_dir().filter(|_| !has_own_user));
    found.extend(machine::examine(&standards, &credentials).await);
    found.push(stage.isolation(&standards, &interrupt).await?);
    if let Some(workflow) = workflow.filter(|_| !options.offline) {
        let branch = standards.environment.pr.branch("1", &Task::default());
        let read = async {
            crate::forge::github::settings::read(&github(&stage.root).await?.0, &branch).await
        };
        match read.await {
            Ok(read) => found.extend(settings::examine(&read, &workflow, &options.label, &branch)),
            Err(error) => found.push(Diagnosis::warning(
                "GitHub",
                "its settings were not checked",
                format!("{error:#}."),
            )),
        }
    }
    if options.checks && read.is_ok() {
        found.extend(rehearse(&mut stage, &standards, &interrupt).await?);
    }
    print(&if options.json {
        format!("{:#}", json!(found))
    } else {
        found.iter().map(Diagnosis::to_string).collect()
    });
    Ok(Diagnosis::outcome(&found))
}

pub async fn rehearse(
    stage: &mut Stage,
    standards: &Standards,
    interrupt: &Interrupt,
) -> Result<Vec<Diagnosis>> {
    let evidence = Evidence::new(
        evidence_folder(&stage.root, "checks").await?,
        Secrets::default(),
    );
    let found = stage.rehearse(standards, &evidence, interrupt).await?;
    if evidence.path().exists() {
        tracing::info!("The whole output is in {}", evidence.path().display());
    }
    Ok(found)
}
