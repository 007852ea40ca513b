//! `galley demo`: the real loop, gates and tests on a small project that is built into the binary.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use tracing::info;

use super::print;
use super::run::{Done, Errand};
use crate::engine::Interrupt;
use crate::report;
use crate::sandbox::{Account, can_veil};
use crate::task::Outcome;
use crate::workspace::Git;

macro_rules! demo_files {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../demo/", $path)))),*] };
}

/// `cargo package` leaves out any folder that holds a `Cargo.toml`, hence the suffix.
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
    let folder = tempfile::Builder::new()
        .prefix("galley-demo-")
        .permissions(Permissions::from_mode(0o755))
        .tempdir()?
        .keep();
    let project = folder.join("project");
    for (path, content) in FILES {
        write(&folder.join(path.trim_end_matches(".in")), content)?;
    }
    let (executor, account) = match &options.executor {
        Some(cli) => (
            serde_json::json!({"default_cli": cli}),
            Account::unprivileged()?,
        ),
        None => {
            info!(
                "The agents' turns in this demo are scripted, and no model is called. The rest is real:"
            );
            info!(
                "the loop, git, the gates and the tests. For real agents: galley demo --executor claude"
            );
            let command = format!(
                "sh {}",
                shlex::try_quote(&folder.join("agent.sh").to_string_lossy())?
            );
            // In a container, another user cannot reach a toolchain in root's home. Only Galley's own example runs.
            let account = Account::unprivileged()?.filter(|_| can_veil());
            (
                serde_json::json!({"default_cli": "command", "command": command, "model": "scripted"}),
                account,
            )
        }
    };
    let supervisor = options
        .executor
        .as_ref()
        .map_or(format!("supervisor: {executor}\n"), |_| String::new());
    write(
        &project.join(".galley/environment.yaml"),
        &format!("executor: {executor}\n{supervisor}"),
    )?;
    write(&project.join(".gitignore"), "/target/\n")?;
    Git::create_repository(&project, "Parse a duration").await?;

    let errand = Errand::start(&folder.join("task.yaml"), false)?;
    let Done {
        record,
        ending,
        evidence,
        ..
    } = errand
        .work(&project, account, &Interrupt::on_signals()?)
        .await;
    info!("{}", ending.describe());
    if let Some(pull) = record.as_ref().and_then(report::pull_request) {
        info!("On GitHub, this would be the pull request:");
        print(&format!("\n# {}\n\n{}", pull.title, pull.body));
        print(&format!(
            "\nThe change:   git -C {} diff main {}",
            project.display(),
            pull.branch
        ));
    }
    evidence
        .iter()
        .for_each(|evidence| print(&format!("The evidence: {}", evidence.display())));
    Ok(ending.outcome)
}

fn write(path: &Path, content: &str) -> Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(fs::write(path, content)?)
}
