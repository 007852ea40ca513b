//! `.galley/environment.yaml`: the agents, set-up, limits and pull request settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agents::{AgentProfile, WrittenProfile};
use super::network::{Network, WrittenNetwork};
use super::pr::{PrSettings, WrittenPr};
use crate::input::problem::{Problem, quoted};
use crate::input::yaml::{At, Ignored, OrText, Texts, given};
use crate::lang::SetupCommand;
use crate::trace::{Allowance, Price};

/// Galley's credentials, and the files through which a step commands the runner.
#[rustfmt::skip]
const OWN_VARIABLES: &[&str] = &[
    "GITHUB_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN",
    "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY",
    "GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY",
];
const OWN_PREFIXES: &[&str] = &["INPUT_", "ACTIONS_"];

const WEEK_IN_MINUTES: u64 = 7 * 24 * 60;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    pub executor: AgentProfile,
    pub supervisor: AgentProfile,
    pub setup: Vec<SetupCommand>,
    /// Commands that agents are told about, by name.
    pub commands: BTreeMap<String, String>,
    pub pass_env: Vec<String>,
    pub network: Network,
    pub shared_paths: Vec<String>,
    #[serde(default)]
    pub readable_paths: Vec<String>,
    pub limits: Limits,
    /// By model name.
    pub prices: BTreeMap<String, Price>,
    pub pr: PrSettings,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub loop_budget: u32,
    pub max_cost_usd: f64,
    pub max_tokens: u64,
    pub run_minutes: u64,
    pub idle_seconds: u64,
    pub check_seconds: u64,
    pub probe_seconds: u64,
}

impl Limits {
    pub fn allowance(&self) -> Allowance {
        Allowance {
            tokens: self.max_tokens,
            cost_usd: self.max_cost_usd,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            loop_budget: 10,
            max_cost_usd: 20.0,
            // A single task can read 150 million tokens from the cache for little money.
            max_tokens: 500_000_000,
            run_minutes: 330,
            idle_seconds: 600,
            check_seconds: 1800,
            probe_seconds: 60,
        }
    }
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenSetup {
    /// Shell commands, run in order. An empty list turns set-up off.
    commands: Option<Vec<At<OrText<WrittenCommand>>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenCommand {
    run: At<String>,
    why: Option<At<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenLimits {
    /// Attempts for one task. Default: 10.
    loop_budget: Option<At<u32>>,
    /// Spend for one task, in US dollars. Default: 20.
    max_cost_usd: Option<At<f64>>,
    /// Tokens for one task, cached input included. Default: 500000000.
    max_tokens: Option<At<u64>>,
    /// The length of one run. Default: 330.
    run_minutes: Option<At<u64>>,
    /// How long a model may be silent. Default: 600.
    idle_seconds: Option<At<u64>>,
    /// How long one check may take. Default: 1800.
    check_seconds: Option<At<u64>>,
    /// How long the mutation probe may take in each attempt. 0 turns it off. Default: 60.
    probe_seconds: Option<u32>,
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
        let setup = self
            .setup
            .and_then(|setup| setup.commands)
            .into_iter()
            .flatten();
        let network = self.network.map(|it| {
            it.expand(|text| WrittenNetwork {
                allow: Some(text.into_texts()),
            })
        });
        let absolute = |path: &At<String>| match path.value.starts_with('/') {
            true => Ok(path.value.clone()),
            false => Err(path.problem("a shared path is not absolute", "Start it with `/`.")),
        };
        Ok(Environment {
            network: network.map_or(Ok(Network::default()), WrittenNetwork::read)?,
            shared_paths: self
                .shared_paths
                .map_or(Ok(Vec::new()), |paths| paths.each(absolute))?,
            readable_paths: self
                .readable_paths
                .map_or(Ok(Vec::new()), |paths| paths.each(readable_path))?,
            executor: WrittenProfile::read(self.executor)?,
            supervisor: WrittenProfile::read(self.supervisor)?,
            setup: setup.map(setup_command).collect::<Result<_, _>>()?,
            commands: self.commands.unwrap_or_default(),
            pass_env: self
                .pass_env
                .map_or(Ok(Vec::new()), |names| names.each(variable))?,
            limits: self.limits.unwrap_or_default().read()?,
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

impl WrittenLimits {
    fn read(self) -> Result<Limits, Problem> {
        let default = Limits::default();
        let up_to = |max: u64, key: &str, written: Option<At<u64>>, default: u64| {
            written.map_or(Ok(default), |number| number.within(key, 1..=max))
        };
        Ok(Limits {
            loop_budget: self.loop_budget.map_or(Ok(default.loop_budget), |n| {
                n.within("loop_budget", 1..=1000)
            })?,
            max_cost_usd: self.max_cost_usd.map_or(Ok(default.max_cost_usd), |n| {
                n.within("max_cost_usd", 0.0001..=1e6)
            })?,
            max_tokens: up_to(
                1_000_000_000_000,
                "max_tokens",
                self.max_tokens,
                default.max_tokens,
            )?,
            run_minutes: up_to(
                WEEK_IN_MINUTES,
                "run_minutes",
                self.run_minutes,
                default.run_minutes,
            )?,
            idle_seconds: up_to(
                WEEK_IN_MINUTES * 60,
                "idle_seconds",
                self.idle_seconds,
                default.idle_seconds,
            )?,
            check_seconds: up_to(
                WEEK_IN_MINUTES * 60,
                "check_seconds",
                self.check_seconds,
                default.check_seconds,
            )?,
            probe_seconds: self.probe_seconds.map_or(default.probe_seconds, u64::from),
        })
    }
}

fn setup_command(written: At<OrText<WrittenCommand>>) -> Result<SetupCommand, Problem> {
    let WrittenCommand { run, why } = written.expand(|run| WrittenCommand { run, why: None });
    Ok(SetupCommand {
        run: run.filled("a command")?,
        why: given(why).map(|why| why.value),
    })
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

fn price(
    (model, At { value: price, line }): (String, At<Price>),
) -> Result<(String, Price), Problem> {
    for (key, value) in [
        ("input", price.input),
        ("cached_input", price.cached_input.unwrap_or(0.0)),
        ("output", price.output),
    ] {
        At { value, line }.within(key, 0.0..=1e6)?;
    }
    Ok((model, price))
}
