//! `galley eval`, and its commands `capture` and `merge`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::value_parser;
use tracing::{info, warn};

use super::eval_agents::{AgentOptions, agents, load_suite};
use super::eval_batch::{Batch, BatchOptions};
use super::eval_history;
use super::eval_output::{Output, OutputOptions, write};
use super::terminal::print;
use crate::eval::{
    Agents, CaseResult, CaseRole, History, Mode, Run, Runner, Suite, capture, merge, replay,
};
use crate::input::{InvalidInput, PathSet};
use crate::task::Outcome;
use crate::trace::Usage;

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
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    batch: BatchOptions,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Turn merged commits into cases for the whole loop, with their tests held out
    History(eval_history::Options),
    /// Join the results of shards, or show a finished run again, such as against a `--baseline`
    Merge {
        /// Batches' folders, or files that `--json` wrote
        #[arg(required = true)]
        results: Vec<PathBuf>,
        #[command(flatten)]
        output: OutputOptions,
    },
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
        role: CaseRole,
    },
}

impl Options {
    fn mode(&self) -> Mode {
        if self.live {
            Mode::Live
        } else if self.scripted {
            Mode::Scripted
        } else {
            Mode::Replay
        }
    }
}

pub async fn main(mut options: Options) -> Result<Outcome> {
    match options.command.take() {
        Some(Command::Capture {
            evidence,
            file,
            attempt,
            role,
        }) => write_case(&file, &capture::capture(&evidence, attempt, role, &file)?),
        Some(Command::History(options)) => eval_history::main(options).await,
        Some(Command::Merge { results, output }) => {
            let runs = results.iter().map(|path| History::load_last(path));
            Output::prepare(&output)?.report(merge(runs.collect::<Result<_, _>>()?)?)
        }
        None => {
            let mut suite = load_suite(&options.path)?;
            select_cases(&mut suite, &options.cases)?;
            if let Some(shard) = options.batch.shard {
                shard.deal(&mut suite.cases);
            }
            let output = Output::prepare(&options.output)?;
            output.report(Box::pin(run(&suite, &options)).await?)
        }
    }
}

async fn run(suite: &Suite, options: &Options) -> Result<Run> {
    let mode = options.mode();
    if mode == Mode::Live && !suite.history_cases.is_empty() {
        let batch = Batch {
            suite,
            path: &options.path,
            trials: options.trials.unwrap_or(1),
            agent: &options.agent,
            options: &options.batch,
        };
        return batch
            .run(async |agents| play(suite, agents, options).await)
            .await;
    }
    let mut run = if mode == Mode::Replay {
        let results = replay(suite, &options.agent.choice(), options.k);
        Run::new(mode, Usage::default(), results)
    } else {
        options.batch.ensure_none_is_for_history()?;
        let cap = options.agent.cap(&suite.standards.environment.limits);
        let agents = agents(options.batch.part_of(cap))?;
        let results = play(suite, &agents, options).await?;
        Run::new(mode, agents.spent(), results)
    };
    run.shard = options.batch.shard;
    let passed_over = suite.history_cases.iter();
    run.needs_live = passed_over.map(|case| case.name.clone()).collect();
    Ok(run)
}

/// Keeps the cases that `names` ask for, or all if there are no names.
fn select_cases(suite: &mut Suite, names: &[String]) -> Result<()> {
    for name in names {
        let wanted = PathSet::new(std::slice::from_ref(name));
        if !suite.names().any(|name| wanted.contains(name)) {
            return Err(suite.no_such_case(name).into());
        }
    }
    if !names.is_empty() {
        let wanted = PathSet::new(names);
        suite.cases.retain(|case| wanted.contains(&case.name));
        suite
            .history_cases
            .retain(|case| wanted.contains(&case.name));
    }
    Ok(())
}

/// Runs the cases of behaviour with real or scripted agents.
async fn play(suite: &Suite, agents: &Agents, options: &Options) -> Result<Vec<CaseResult>> {
    let mut settings = options.agent.trial_settings(options.trials.unwrap_or(1));
    if options.scripted {
        settings.agent = None;
    }
    let evidence = &agents.context.evidence;
    let runner = Runner {
        agents,
        suite,
        settings: &settings,
        standards: &suite.standards,
        evidence: evidence.clone(),
    };
    let batches = runner.run(&suite.cases.iter().collect::<Vec<_>>()).await;
    if options.scripted {
        fs::remove_dir_all(evidence.path())?;
    } else if fs::remove_dir(evidence.path()).is_err() {
        // Only an empty folder can be removed that way.
        info!(
            "The prompts and traces are in {}",
            evidence.path().display()
        );
    }

    let mut results = Vec::new();
    for (case, batch) in suite.cases.iter().zip(batches?) {
        results.push(CaseResult::of(case, &batch, options.k));
        if options.record && batch.errors.is_empty() {
            batch.recording.save(case)?;
        } else if options.record {
            warn!(
                "{} is not recorded, because a trial ended in an error",
                case.name
            );
        }
    }
    Ok(results)
}

/// Writes the case `file` and the files that go with it, unless one of them exists.
fn write_case(file: &Path, draft: &capture::Draft) -> Result<Outcome> {
    if let Some((taken, _)) = draft.iter().find(|(path, _)| path.exists()) {
        let taken = taken.display();
        return Err(InvalidInput(format!("{taken} exists already. Choose another name.")).into());
    }
    let is_yaml = file
        .extension()
        .is_some_and(|extension| extension == "yaml" || extension == "yml");
    let file = file.display();
    if !is_yaml {
        return Err(InvalidInput(format!(
            "{file} would not be read as a case. End its name in `.yaml`."
        ))
        .into());
    }
    for (path, text) in draft {
        write(path, text)?;
    }
    print(&format!(
        "Wrote {file}. Edit its assertions, then run: galley eval {file} --live"
    ));
    Ok(Outcome::Accepted)
}
