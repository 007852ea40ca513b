//! The programs and credentials that `galley run` needs on this machine.

use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;

use super::diagnosis::Diagnosis;
use crate::agent::{Credentials, KeyCheck, check_keys, check_settings};
use crate::contract::{Cli, Contract, Standards, Task};

/// The versions of the agents' programs that the action installs.
const PINS: &str = include_str!("../../native/agents/package.json");
const PACKAGES: [(Cli, &str); 2] = [
    (Cli::Claude, "@anthropic-ai/claude-code"),
    (Cli::Codex, "@openai/codex"),
];
const VERSION_TIMEOUT: Duration = Duration::from_secs(20);

/// Looks at the agents' programs and credentials. The action brings its own, so nothing is more than a warning.
pub async fn examine(standards: &Standards, credentials: &Credentials) -> Vec<Diagnosis> {
    let pins: Value = serde_json::from_str(PINS).expect("npm reads the same file");
    let mut found = Vec::new();
    for (cli, package) in PACKAGES {
        let program = cli.to_string();
        let pinned = pins["dependencies"][package].as_str().unwrap_or_default();
        let installed = installed_version(&program).await;
        found.push(judge_version(
            &program,
            installed.as_deref(),
            package,
            pinned,
        ));
    }
    found.push(examine_agents(standards, credentials));
    found
}

/// Tries each credential for a model with a request that costs nothing.
pub async fn try_keys(
    standards: &Standards,
    credentials: &Credentials,
    http: &reqwest::Client,
) -> Vec<Diagnosis> {
    let contract = Contract::new(Task::default(), standards.clone(), &credentials.available());
    let agents: Vec<_> = contract
        .iter()
        .flat_map(|contract| [&contract.executor, &contract.supervisor])
        .collect();
    let checks = check_keys(credentials, &agents, http).await;
    checks.into_iter().map(judge_key).collect()
}

/// Finds the mistakes in the providers' settings that show without a request.
pub fn examine_providers(credentials: &Credentials) -> Vec<Diagnosis> {
    let checks = check_settings(credentials);
    checks.into_iter().map(judge_key).collect()
}

fn judge_key(KeyCheck { name, failure }: KeyCheck) -> Diagnosis {
    match failure {
        Some(failure) if failure.is_inconclusive => {
            Diagnosis::warning(&name, failure.cause, failure.fix)
        }
        Some(failure) => Diagnosis::problem(&name, failure.cause, failure.fix),
        None => Diagnosis::ok(&name, "the credential is accepted"),
    }
}

/// Says which agents a task would get, or why there are none.
fn examine_agents(standards: &Standards, credentials: &Credentials) -> Diagnosis {
    let contract = match Contract::new(Task::default(), standards.clone(), &credentials.available())
    {
        Ok(contract) => contract,
        Err(problem) => return no_agents(problem.to_string()),
    };
    for settings in [&contract.executor, &contract.supervisor] {
        if let Some(fix) = credentials.lack(settings) {
            return no_agents(fix);
        }
    }
    let executor = describe(contract.executor.cli, credentials);
    let supervisor = describe(contract.supervisor.cli, credentials);
    let fact =
        format!("{executor} executes and {supervisor} supervises. No model was called to try that");
    Diagnosis::ok("agents", fact)
}

fn no_agents(fix: String) -> Diagnosis {
    Diagnosis::warning("agents", "`galley run` cannot start one here", fix)
}

fn describe(cli: Cli, credentials: &Credentials) -> String {
    match cli {
        Cli::Command => "your command".into(),
        Cli::Claude | Cli::Codex => format!("{cli}, with {},", credentials.source(cli)),
    }
}

async fn installed_version(program: &str) -> Option<String> {
    let mut command = Command::new(program);
    command
        .arg("--version")
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let Ok(Ok(output)) = tokio::time::timeout(VERSION_TIMEOUT, command.output()).await else {
        return None;
    };
    String::from_utf8_lossy(&output.stdout)
        .split_whitespace()
        .find(|word| version_numbers(word).len() > 1)
        .map(String::from)
}

/// The numbers at the start of a version such as `2.1.0-beta`.
fn version_numbers(version: &str) -> Vec<u32> {
    version
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect()
}

fn judge_version(program: &str, installed: Option<&str>, package: &str, pinned: &str) -> Diagnosis {
    let fix = format!("To use it with `galley run`: npm install --global {package}@{pinned}");
    let Some(installed) = installed else {
        return Diagnosis::warning(program, "not on PATH, or it does not tell its version", fix);
    };
    if version_numbers(installed) < version_numbers(pinned) {
        let fact = format!("{installed} is older than {pinned}, which Galley is tested with");
        return Diagnosis::warning(program, fact, fix);
    }
    Diagnosis::ok(program, installed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::onboarding::diagnosis::Level;

    #[test]
    fn versions_are_compared_as_numbers() {
        let cases = [
            (Some("0.99.0"), Level::Warning),
            (Some("0.100.0"), Level::Ok),
            (None, Level::Warning),
        ];
        for (installed, level) in cases {
            let diagnosis = judge_version("codex", installed, "@openai/codex", "0.100.0");
            assert_eq!(diagnosis.level, level, "{installed:?}");
        }
    }
}
