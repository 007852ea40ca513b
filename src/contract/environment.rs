//! `.galley/environment.yaml`: the agents, set-up, limits and pull request settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agents::{AgentProfile, WrittenProfile};
use super::env::WrittenEnv;
use super::limits::{Limits, WrittenLimits};
use super::network::{Network, WrittenNetwork};
use super::pr::{PrSettings, WrittenPr};
use crate::input::problem::{Problem, quoted};
use crate::input::yaml::{At, Ignored, OrText, Texts, given};
use crate::lang::SetupCommand;
use crate::trace::Price;

/// Galley's credentials, and the files through which a step commands the runner.
#[rustfmt::skip]
const OWN_VARIABLES: &[&str] = &[
    "GITHUB_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN",
    "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY",
    "GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY",
];
const OWN_PREFIXES: &[&str] = &["INPUT_", "ACTIONS_"];

/// The environment profile, with its defaults filled in.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    pub executor: AgentProfile,
    pub supervisor: AgentProfile,
    pub setup: Vec<SetupCommand>,
    /// Commands that agents are told about, by name.
    pub commands: BTreeMap<String, String>,
    /// The names of the variables that jobs are given.
    pub pass_env: Vec<String>,
    /// The names of those that only set-up on the base is given.
    #[serde(default)]
    pub setup_pass_env: Vec<String>,
    pub network: Network,
    pub shared_paths: Vec<String>,
    #[serde(default)]
    pub readable_paths: Vec<String>,
    pub limits: Limits,
    /// Whether every plan waits for a writer, and not only a split.
    #[serde(default)]
    pub approves_plans: bool,
    /// By model name.
    pub prices: BTreeMap<String, Price>,
    pub pr: PrSettings,
}

/// How Galley runs in this repository.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Galley environment profile")]
pub(super) struct WrittenEnvironment {
    /// The agent that writes the change.
    executor: Option<At<OrText<WrittenProfile>>>,
    /// The agent that reviews it.
    supervisor: Option<At<OrText<WrittenProfile>>>,
    /// What prepares a fresh checkout. Derived from the manifests when absent.
    setup: Option<WrittenSetup>,
    /// Useful commands by name, which agents are told about.
    commands: Option<BTreeMap<String, String>>,
    /// Environment variables that agents, set-up and checks may see.
    pass_env: Option<Texts>,
    limits: Option<WrittenLimits>,
    /// Whether every task that the planner drafted waits for `/galley approve`. Default: false.
    approve_plans: Option<bool>,
    /// Prices by model name.
    prices: Option<BTreeMap<String, At<Price>>>,
    pr: Option<WrittenPr>,
    /// The hosts that agents and checks may reach besides those that set-up used, or `open`.
    network: Option<At<OrText<WrittenNetwork>>>,
    /// Absolute paths outside the checkout that agents and checks may read and write, such as a compiler's cache.
    shared_paths: Option<Texts>,
    /// Files and folders outside the checkout that agents and checks may read. Each starts with `/` or `~/`.
    readable_paths: Option<Texts>,
    // The Go tool chooses a shell here. A list of checks is a mistake that must not pass in silence.
    #[schemars(with = "Ignored")]
    required_checks: Option<At<serde_json::Value>>,
    #[serde(rename = "id")]
    _id: Ignored,
    #[serde(rename = "cwd")]
    _cwd: Ignored,
    #[serde(rename = "constraints")]
    _constraints: Ignored,
    #[serde(rename = "worktree")]
    _worktree: Ignored,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenSetup {
    /// Shell commands, run in order. An empty list turns set-up off.
    commands: Option<Vec<At<OrText<WrittenCommand>>>>,
    /// Variables that only set-up on the base may see, with the files that they name, such as a registry's login.
    pass_env: Option<Texts>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenCommand {
    run: At<String>,
    why: Option<At<String>>,
    /// Variables for this command.
    env: Option<WrittenEnv>,
}

impl WrittenEnvironment {
    pub fn has_setup(&self) -> bool {
        self.setup
            .as_ref()
            .is_some_and(|setup| setup.commands.is_some())
    }

    pub fn read(self) -> Result<Environment, Problem> {
        if let Some(checks) = self
            .required_checks
            .filter(|checks| checks.value.is_array())
        {
            return Err(checks.problem(
                "checks do not belong in this file",
                "Move `required_checks` to .galley/quality.yaml.",
            ));
        }
        let setup = self.setup.unwrap_or_default();
        let commands = setup.commands.into_iter().flatten();
        let network = match self.network {
            Some(network) => network.expand(WrittenNetwork::of_text).read()?,
            None => Network::default(),
        };
        Ok(Environment {
            network,
            shared_paths: self
                .shared_paths
                .map_or(Ok(Vec::new()), |paths| paths.each(shared_path))?,
            readable_paths: self
                .readable_paths
                .map_or(Ok(Vec::new()), |paths| paths.each(readable_path))?,
            executor: WrittenProfile::read(self.executor)?,
            supervisor: WrittenProfile::read(self.supervisor)?,
            setup: commands.map(setup_command).collect::<Result<_, _>>()?,
            setup_pass_env: setup
                .pass_env
                .map_or(Ok(Vec::new()), |names| names.each(variable))?,
            commands: self.commands.unwrap_or_default(),
            pass_env: self
                .pass_env
                .map_or(Ok(Vec::new()), |names| names.each(variable))?,
            limits: self.limits.unwrap_or_default().read()?,
            approves_plans: self.approve_plans.unwrap_or(false),
            prices: self
                .prices
                .into_iter()
                .flatten()
                .map(price)
                .collect::<Result<_, _>>()?,
            pr: self.pr.unwrap_or_default().read()?,
        })
    }
}

fn setup_command(written: At<OrText<WrittenCommand>>) -> Result<SetupCommand, Problem> {
    let WrittenCommand { run, why, env } = written.expand(|run| WrittenCommand {
        run,
        why: None,
        env: None,
    });
    Ok(SetupCommand {
        run: run.filled("a command")?,
        why: given(why).map(|why| why.value),
        env: env.unwrap_or_default().read()?,
    })
}

fn shared_path(written: &At<String>) -> Result<String, Problem> {
    if !written.value.starts_with('/') {
        return Err(written.problem("a shared path is not absolute", "Start it with `/`."));
    }
    Ok(written.value.clone())
}

fn readable_path(written: &At<String>) -> Result<String, Problem> {
    let path = &written.value;
    if !path.starts_with('/') && !path.starts_with("~/") {
        return Err(written.problem(
            "a readable path is not absolute",
            "Start it with `/` or `~/`.",
        ));
    }
    Ok(path.clone())
}

/// Checks an entry of `pass_env`.
fn variable(written: &At<String>) -> Result<String, Problem> {
    let name = written.filled("a variable's name")?;
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        // The entry is not quoted, in case it is `NAME=secret`.
        let fix = "List whole names only, and set their values in the workflow's `env`.";
        return Err(written.problem("an entry of `pass_env` is not a variable's name", fix));
    }
    let upper = name.to_uppercase();
    if OWN_VARIABLES.contains(&upper.as_str())
        || OWN_PREFIXES.iter().any(|prefix| upper.starts_with(prefix))
    {
        let cause = format!("{} would give agents Galley's own access", quoted(&name));
        return Err(written.problem(
            cause,
            "Remove it. If tests need a credential, give them their own under another name.",
        ));
    }
    Ok(name)
}

fn price((model, written): (String, At<Price>)) -> Result<(String, Price), Problem> {
    let At { value: price, line } = written;
    let amounts = [
        ("input", price.input),
        ("cached_input", price.cached_input.unwrap_or(0.0)),
        ("output", price.output),
    ];
    for (key, value) in amounts {
        At { value, line }.within(key, 0.0..=1e6)?;
    }
    Ok((model, price))
}
