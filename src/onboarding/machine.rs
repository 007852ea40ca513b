//! The programs and credentials that `galley run` needs on this machine.

use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use super::Diagnosis;
use crate::agent::Credentials;
use crate::contract::{Cli, Contract, Standards, Task};

const PINS: &str = include_str!("../../native/agents/package.json");
const PACKAGES: [(Cli, &str); 2] = [
    (Cli::Claude, "@anthropic-ai/claude-code"),
    (Cli::Codex, "@openai/codex"),
];

/// The action brings its own programs, so nothing here is more than a warning.
pub async fn examine(standards: &Standards, credentials: &Credentials) -> Vec<Diagnosis> {
    let pins: Value = serde_json::from_str(PINS).expect("npm reads the same file");
    let mut found = Vec::new();
    for (cli, package) in PACKAGES {
        let (program, pinned) = (
            cli.to_string(),
            pins["dependencies"][package].as_str().unwrap_or_default(),
        );
        found.push(judge_version(
            &program,
            version(&program).await.as_deref(),
            package,
            pinned,
        ));
    }
    let agents = Contract::new(Task::default(), standards.clone(), &credentials.available());
    let lack = match &agents {
        Ok(contract) => [&contract.executor, &contract.supervisor]
            .into_iter()
            .find_map(|it| credentials.lack(it)),
        Err(problem) => Some(problem.to_string()),
    };
    found.push(match (agents, lack) {
        (
            Ok(Contract {
                executor,
                supervisor,
                ..
            }),
            None,
        ) => {
            let name = |cli| match cli {
                Cli::Command => "your command".into(),
                cli => format!("{cli}, with {},", credentials.source(cli)),
            };
            let roles = format!(
                "{} executes and {} supervises",
                name(executor.cli),
                name(supervisor.cli)
            );
            Diagnosis::ok(
                "agents",
                format!("{roles}. No model was called to try that"),
            )
        }
        (_, lack) => Diagnosis::warning(
            "agents",
            "`galley run` cannot start one here",
            lack.unwrap_or_default(),
        ),
    });
    found
}

async fn version(program: &str) -> Option<String> {
    let mut command = tokio::process::Command::new(program);
    let output = command
        .arg("--version")
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output();
    let output = tokio::time::timeout(Duration::from_secs(20), output)
        .await
        .ok()?
        .ok()?;
    String::from_utf8_lossy(&output.stdout)
        .split_whitespace()
        .find(|word| numbers(word).len() > 1)
        .map(Into::into)
}

fn numbers(version: &str) -> Vec<u32> {
    version
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect()
}

pub(super) fn judge_version(
    program: &str,
    found: Option<&str>,
    package: &str,
    pinned: &str,
) -> Diagnosis {
    let fix = format!("To use it with `galley run`: npm install --global {package}@{pinned}");
    match found {
        None => Diagnosis::warning(program, "not on PATH, or it does not tell its version", fix),
        Some(found) if numbers(found) < numbers(pinned) => Diagnosis::warning(
            program,
            format!("{found} is older than {pinned}, which Galley is tested with"),
            fix,
        ),
        Some(found) => Diagnosis::ok(program, found),
    }
}
