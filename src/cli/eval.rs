//! `galley eval` and `galley eval capture`.

use std::fs;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::value_parser;
use tracing::{error, info, warn};

use super::print;
use crate::agent::Credentials;
use crate::contract::{AgentChoice, Cli, Limits};
use crate::engine::{Interrupt, RunContext, nonce};
use crate::eval::{
    Agents, CaseResult, History, Mode, Plan, Role, Run, Runner, Suite, capture, render, replay,
};
use crate::evidence::Evidence;
use crate::host::http_client;
use crate::host::variable;
use crate::input::PathSet;
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::task::Outcome;
use crate::text::count;
use crate::trace::{Allowance, Usage};
use crate::workspace::Author;

const MAX_TRIALS: i64 = 1000;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    /// A folder of cases, or one case
    #[arg(default_value = "evals")]
    path: PathBuf,
    /// Run only the cases with this name, in this folder, or matching this glob
    #[arg(long = "case", value_name = "NAME")]
    cases: Vec<String>,
    /// Ask real agents instead of replaying recordings. This spends tokens
    #[arg(long, group = "plays")]
    live: bool,
    /// Play each case's own script instead. This needs no key
    #[arg(long, group = "plays", conflicts_with_all = ["trials", "cli", "model", "effort"])]
    scripted: bool,
    /// Keep the trials for replay
    #[arg(long, requires = "plays")]
    record: bool,
    /// How often to run each case [default: 1]
    #[arg(long, requires = "plays", value_parser = value_parser!(u32).range(1..=MAX_TRIALS))]
    trials: Option<u32>,
    /// The k of pass^k
    #[arg(short, default_value = "3", value_parser = value_parser!(u32).range(1..))]
    k: u32,
    #[command(flatten)]
    agent: AgentOptions,
    /// Compare with the runs in this file, and add this one to it unless it is a replay
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Compare with this history or `--json` output instead
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Also write them as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write a page with each case's trend
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Turn a failed attempt's evidence into a case to edit
    Capture {
        /// A run's evidence folder
        evidence: PathBuf,
        /// The case to write, such as evals/keeps-the-api.yaml
        file: PathBuf,
        /// Default: the last one that was not accepted
        #[arg(long)]
        attempt: Option<usize>,
        /// Whose turn to test
        #[arg(long, value_enum, default_value = "executor")]
        role: Role,
    },
}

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
    text.parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it > 0.0)
        .ok_or("give a number above 0, such as 2.5")
}

impl AgentOptions {
    pub fn choice(&self) -> AgentChoice {
        let cli = self.cli.as_ref().map(|cli| {
            if cli == "claude" {
                Cli::Claude
            } else {
                Cli::Codex
            }
        });
        AgentChoice {
            cli,
            model: self.model.clone(),
            effort: self.effort.clone(),
        }
    }

    pub fn plan(&self, trials: u32) -> Plan {
        Plan {
            agent: Some(self.choice()),
            trials,
            jobs: self.jobs.get(),
        }
    }

    pub fn agents(&self, limits: &Limits) -> Result<Agents> {
        let (tokens, cost_usd) = (
            self.max_tokens.unwrap_or(limits.max_tokens),
            self.max_cost_usd.unwrap_or(limits.max_cost_usd),
        );
        agents(Allowance { tokens, cost_usd })
    }
}

/// The agents of this machine. Their evidence goes to a temporary folder.
pub fn agents(cap: Allowance) -> Result<Agents> {
    let account = Account::unprivileged()?;
    let credentials = Credentials::from_machine(std::env::home_dir().filter(|_| account.is_none()));
    let folder = std::env::temp_dir().join(format!("galley-evidence-{}", nonce()));
    std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700).create(&folder)?;
    let means = RunContext {
        evidence: Evidence::new(folder, Secrets::new(credentials.secrets())),
        author: Author::galley(),
        interrupt: Interrupt::on_signals()?,
        needs_isolation: false,
        links: Default::default(),
        run: (std::process::id().into(), 1),
        started: tokio::time::Instant::now(),
        http: http_client()?,
        credentials,
    };
    Ok(Agents::new(means, account, cap))
}

pub fn load(path: &Path) -> Result<Suite> {
    Suite::load(path).map_err(|problems| {
        problems.iter().for_each(|problem| error!("{problem}"));
        Outcome::Invalid
            .because(format!(
                "Nothing was run, because of {}.",
                count(problems.len(), "problem")
            ))
            .into()
    })
}

pub async fn main(options: Options) -> Result<Outcome> {
    if let Some(Command::Capture {
        evidence,
        file,
        attempt,
        role,
    }) = options.command
    {
        return write_case(capture::capture(&evidence, attempt, role, &file)?);
    }
    let mut suite = load(&options.path)?;
    for name in &options.cases {
        let wanted = PathSet::new(std::slice::from_ref(name));
        if !suite.cases.iter().any(|case| wanted.contains(&case.name)) {
            return Err(suite.no_such_case(name).into());
        }
    }
    let wanted = PathSet::new(&options.cases);
    suite
        .cases
        .retain(|case| options.cases.is_empty() || wanted.contains(&case.name));
    // Read first, so that a mistake does not show after the money is spent.
    let history = options
        .history
        .as_ref()
        .map_or(Ok(History::default()), |path| History::load(path, true))?;
    let baseline = options
        .baseline
        .as_ref()
        .map(|path| History::load(path, false))
        .transpose()?;

    let mut run = match options.live || options.scripted {
        true => play(&suite, &options).await?,
        false => Run::new(
            Mode::Replay,
            Usage::default(),
            replay(&suite, &options.agent.choice(), options.k),
        ),
    };
    baseline.as_ref().unwrap_or(&history).compare(&mut run);
    print(&if options.json {
        serde_json::to_string_pretty(&run)?
    } else {
        render::terminal(&run)
    });
    if let Some(path) = options.history.filter(|_| run.mode != Mode::Replay) {
        write(&path, &History::entry(&run)?, true)?;
    }
    options
        .junit
        .map(|path| write(&path, &render::junit(&run), false))
        .transpose()?;
    options
        .html
        .map(|path| write(&path, &render::html(&run, &history)?, false))
        .transpose()?;
    variable("GITHUB_STEP_SUMMARY")
        .map(|path| write(Path::new(&path), &render::markdown(&run), true))
        .transpose()?;
    Ok(run.outcome())
}

async fn play(suite: &Suite, options: &Options) -> Result<Run> {
    let agents = options.agent.agents(&suite.standards.environment.limits)?;
    let mut plan = options.agent.plan(options.trials.unwrap_or(1));
    plan.agent.take_if(|_| options.scripted);
    let evidence = &agents.means.evidence;
    let runner = Runner {
        agents: &agents,
        suite,
        plan: &plan,
        standards: &suite.standards,
        evidence: evidence.clone(),
    };
    let batches = runner.run(&suite.cases.iter().collect::<Vec<_>>()).await;
    if options.scripted {
        fs::remove_dir_all(evidence.path())?;
    } else if fs::remove_dir(evidence.path()).is_err() {
        info!(
            "The prompts and traces are in {}",
            evidence.path().display()
        );
    }
    let mut results = Vec::new();
    for (case, batch) in suite.cases.iter().zip(batches?) {
        results.push(CaseResult::of(case, &batch, options.k));
        match (options.record, batch.errors.is_empty()) {
            (true, true) => batch.recording.save(case)?,
            (true, false) => warn!(
                "{} is not recorded, because a trial ended in an error",
                case.name
            ),
            (false, _) => {}
        }
    }
    Ok(Run::new(
        if options.live {
            Mode::Live
        } else {
            Mode::Scripted
        },
        agents.spent(),
        results,
    ))
}

fn write_case(draft: capture::Draft) -> Result<Outcome> {
    let file = draft[0].0.display();
    if let Some((taken, _)) = draft.iter().find(|(path, _)| path.exists()) {
        return Err(Outcome::Invalid
            .because(format!(
                "{} exists already. Choose another name.",
                taken.display()
            ))
            .into());
    } else if draft[0]
        .0
        .extension()
        .is_none_or(|it| it != "yaml" && it != "yml")
    {
        return Err(Outcome::Invalid
            .because(format!(
                "{file} would not be read as a case. End its name in `.yaml`."
            ))
            .into());
    }
    draft
        .iter()
        .try_for_each(|(path, text)| write(path, text, false))?;
    print(&format!(
        "Wrote {file}. Edit its assertions, then run: galley eval {file} --live"
    ));
    Ok(Outcome::Accepted)
}

fn write(path: &Path, text: &str, append: bool) -> Result<()> {
    let write = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        let mut file = fs::File::options()
            .create(true)
            .write(true)
            .append(append)
            .truncate(!append)
            .open(path)?;
        file.write_all(text.as_bytes())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
