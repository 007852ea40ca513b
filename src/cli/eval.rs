//! `galley eval` and `galley eval capture`.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::value_parser;
use tracing::{info, warn};

use super::eval_agents::{AgentOptions, load_suite};
use super::terminal::print;
use crate::eval::{
    CaseResult, CaseRole, History, Mode, Run, Runner, Suite, capture, render, replay,
};
use crate::host::variable;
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

pub async fn main(options: Options) -> Result<Outcome> {
    if let Some(Command::Capture {
        evidence,
        file,
        attempt,
        role,
    }) = options.command
    {
        return write_case(&file, &capture::capture(&evidence, attempt, role, &file)?);
    }
    let mut suite = load_suite(&options.path)?;
    select_cases(&mut suite, &options.cases)?;
    // These are read first, so that a mistake does not show after the money is spent.
    let history = match &options.history {
        Some(path) => History::load_or_start(path)?,
        None => History::default(),
    };
    let baseline = match &options.baseline {
        Some(path) => Some(History::load(path)?),
        None => None,
    };

    let mut run = match options.mode() {
        Mode::Live | Mode::Scripted => play(&suite, &options).await?,
        Mode::Replay => {
            let results = replay(&suite, &options.agent.choice(), options.k);
            Run::new(Mode::Replay, Usage::default(), results)
        }
    };
    baseline.as_ref().unwrap_or(&history).compare(&mut run);
    report(&run, &history, &options)?;
    Ok(run.outcome())
}

/// Keeps the cases that `names` ask for, or all if there are no names.
fn select_cases(suite: &mut Suite, names: &[String]) -> Result<()> {
    for name in names {
        let wanted = PathSet::new(std::slice::from_ref(name));
        if !suite.cases.iter().any(|case| wanted.contains(&case.name)) {
            return Err(suite.no_such_case(name).into());
        }
    }
    if !names.is_empty() {
        let wanted = PathSet::new(names);
        suite.cases.retain(|case| wanted.contains(&case.name));
    }
    Ok(())
}

/// Runs the cases with real or scripted agents.
async fn play(suite: &Suite, options: &Options) -> Result<Run> {
    let agents = options.agent.agents(&suite.standards.environment.limits)?;
    let mut settings = options.agent.trial_settings(options.trials.unwrap_or(1));
    if options.scripted {
        settings.agent = None;
    }
    let evidence = &agents.context.evidence;
    let runner = Runner {
        agents: &agents,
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
    Ok(Run::new(options.mode(), agents.spent(), results))
}

/// Prints the results, and writes them to each file that is asked for.
fn report(run: &Run, history: &History, options: &Options) -> Result<()> {
    if options.json {
        print(&serde_json::to_string_pretty(run)?);
    } else {
        print(&render::terminal(run));
    }
    if let Some(path) = &options.history
        && run.mode != Mode::Replay
    {
        append(path, &History::entry(run)?)?;
    }
    if let Some(path) = &options.junit {
        write(path, &render::junit(run))?;
    }
    if let Some(path) = &options.html {
        write(path, &render::html(run, history)?)?;
    }
    if let Some(path) = variable("GITHUB_STEP_SUMMARY") {
        append(Path::new(&path), &render::markdown(run))?;
    }
    Ok(())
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

fn write(path: &Path, text: &str) -> Result<()> {
    write_with(File::options().write(true).truncate(true), path, text)
}

fn append(path: &Path, text: &str) -> Result<()> {
    write_with(File::options().append(true), path, text)
}

/// Writes to a file that is made, with its folders, if it does not exist.
fn write_with(options: &mut OpenOptions, path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
        .and_then(|()| options.create(true).open(path))
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
