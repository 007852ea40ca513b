//! `galley demo`: the real loop, gates and tests on a small project that is built into the binary.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use tracing::info;

use super::local_task::{Delivery, LocalTask};
use super::task_names::TaskNames;
use super::task_result::TaskResult;
use super::terminal::print;
use crate::engine::Interrupt;
use crate::report;
use crate::sandbox::{Account, can_have_own_view};
use crate::task::Outcome;
use crate::workspace::Git;

macro_rules! demo_files {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../demo/", $path)))),*] };
}

/// The demo's files by path. `cargo package` leaves out any folder that holds a `Cargo.toml`, hence the suffix `.in`.
const FILES: &[(&str, &str)] = demo_files![
    "agent.sh",
    "task.yaml",
    "project/Cargo.toml.in",
    "project/Cargo.lock.in",
    "project/src/lib.rs",
    "project/tests/parse.rs",
    "turns/compound.rs",
    "turns/overflow.rs",
    "turns/lib-1.rs",
    "turns/lib-2.rs",
    "turns/lib-3.rs",
    "turns/executor.json",
    "turns/supervisor-1.json",
    "turns/supervisor-2.json",
];

#[derive(clap::Args)]
pub struct Options {
    /// Let real agents do the work and the review, with your own login. This spends tokens
    #[arg(long, value_parser = ["claude", "codex"])]
    executor: Option<String>,
}

pub async fn main(options: Options) -> Result<Outcome> {
    which::which("cargo")
        .context("The demo's project is in Rust. Install Rust, and put `cargo` on PATH")?;
    let folder = unpack()?;
    let mut account = Account::unprivileged()?;
    let profile = match &options.executor {
        Some(cli) => format!("executor: {}\n", json!({"default_cli": cli})),
        None => {
            info!(
                "The agents' turns in this demo are scripted, and no model is called. The rest is real:"
            );
            info!(
                "the loop, git, the gates and the tests. For real agents: galley demo --executor claude"
            );
            // In a container, another user cannot reach a toolchain in root's home. Only Galley's own example runs.
            account = account.filter(|_| can_have_own_view());
            scripted_profile(&folder)?
        }
    };
    let project = folder.join("project");
    write(&project.join(".galley/environment.yaml"), &profile)?;
    write(&project.join(".gitignore"), "/target/\n")?;
    Git::create_repository(&project, "Parse a duration").await?;

    let text = LocalTask::read(&folder.join("task.yaml"))?;
    let task = LocalTask::start(TaskNames::default().assign(&text)?, text, Delivery::Branch);
    let result = task
        .work(&project, account, &Interrupt::on_signals()?)
        .await;
    show(&result, &project);
    Ok(result.ending.outcome)
}

/// Writes the demo's files to a new folder, which is kept for the user to look at.
fn unpack() -> Result<PathBuf> {
    let folder = tempfile::Builder::new()
        .prefix("galley-demo-")
        .permissions(Permissions::from_mode(0o755))
        .tempdir()?
        .keep();
    for (path, content) in FILES {
        write(&folder.join(path.trim_end_matches(".in")), content)?;
    }
    Ok(folder)
}

/// The environment profile in which a script plays both agents.
fn scripted_profile(folder: &Path) -> Result<String> {
    let script = folder.join("agent.sh");
    let command = format!("sh {}", shlex::try_quote(&script.to_string_lossy())?);
    let agent = json!({"default_cli": "command", "command": command, "model": "scripted"});
    Ok(format!("executor: {agent}\nsupervisor: {agent}\n"))
}

fn show(result: &TaskResult, project: &Path) {
    info!("{}", result.ending.describe());
    if let Some(pull) = result.record.as_ref().and_then(report::pull_request) {
        info!("On GitHub, this would be the pull request:");
        print(&format!("\n# {}\n\n{}", pull.title, pull.body));
        print(&format!(
            "\nThe change:   git -C {} diff main {}",
            project.display(),
            pull.branch
        ));
    }
    if let Some(evidence) = &result.evidence {
        print(&format!("The evidence: {}", evidence.display()));
    }
}

fn write(path: &Path, content: &str) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    Ok(fs::write(path, content)?)
}
