//! What `galley eval`, `tune` and `learn` share: the agents of this machine, and the suite of cases.

use std::fs::DirBuilder;
use std::num::NonZeroUsize;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::Result;
use tracing::error;

use super::user::{credentials, run_context};
use crate::contract::{AgentChoice, Cli, Limits};
use crate::engine::{Interrupt, nonce};
use crate::eval::{Agents, Suite, TrialSettings};
use crate::input::InvalidInput;
use crate::sandbox::Account;
use crate::text::count;
use crate::trace::Allowance;
use crate::workspace::Author;

#[derive(clap::Args)]
pub struct AgentOptions {
    /// The agent under test, in place of the one in .galley/environment.yaml
    #[arg(long, value_parser = ["claude", "codex"])]
    cli: Option<String>,
    /// Its model
    #[arg(long)]
    model: Option<String>,
    /// Its reasoning effort
    #[arg(long)]
    effort: Option<String>,
    /// How many trials to run at once
    #[arg(long, short, default_value = "4")]
    jobs: NonZeroUsize,
    /// Stop once all agents together have cost this much [default: limits.max_cost_usd]
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost_usd: Option<f64>,
    /// Or have used this many tokens [default: limits.max_tokens]
    #[arg(long)]
    max_tokens: Option<u64>,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(amount) if amount.is_finite() && amount > 0.0 => Ok(amount),
        _ => Err("give a number above 0, such as 2.5"),
    }
}

impl AgentOptions {
    /// The agent under test, as far as the options say.
    pub fn choice(&self) -> AgentChoice {
        agent_choice(&self.cli, &self.model, &self.effort)
    }

    pub fn jobs(&self) -> usize {
        self.jobs.get()
    }

    pub fn trial_settings(&self, trials: u32) -> TrialSettings {
        TrialSettings {
            agent: Some(self.choice()),
            trials,
            jobs: self.jobs.get(),
        }
    }

    /// The options' limits, or else the profile's.
    pub fn cap(&self, limits: &Limits) -> Allowance {
        Allowance {
            tokens: self.max_tokens.unwrap_or(limits.max_tokens),
            cost_usd: self.max_cost_usd.unwrap_or(limits.max_cost_usd),
        }
    }

    /// The agents of this machine, within the cap.
    pub fn agents(&self, limits: &Limits) -> Result<Agents> {
        agents(self.cap(limits))
    }
}

pub fn agent_choice(
    cli: &Option<String>,
    model: &Option<String>,
    effort: &Option<String>,
) -> AgentChoice {
    let cli = match cli.as_deref() {
        Some("claude") => Some(Cli::Claude),
        Some(_) => Some(Cli::Codex),
        None => None,
    };
    AgentChoice {
        cli,
        model: model.clone(),
        effort: effort.clone(),
    }
}

/// The agents of this machine. Their evidence goes to a temporary folder.
pub fn agents(allowance: Allowance) -> Result<Agents> {
    let account = Account::unprivileged()?;
    let folder = std::env::temp_dir().join(format!("galley-evidence-{}", nonce()));
    DirBuilder::new().mode(0o700).create(&folder)?;
    let context = run_context(
        credentials(account.as_ref()),
        folder,
        Author::galley(),
        Interrupt::on_signals()?,
    )?;
    Ok(Agents::new(context, account, allowance))
}

/// Reads the cases at `path`, and logs every problem with them.
pub fn load_suite(path: &Path) -> Result<Suite, InvalidInput> {
    Suite::load(path).map_err(|problems| {
        for problem in &problems {
            error!("{problem}");
        }
        let problems = count(problems.len(), "problem");
        InvalidInput(format!("Nothing was run, because of {problems}."))
    })
}
