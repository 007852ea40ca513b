//! The list of commands, and the process that each one runs in.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::error;

use super::terminal::print;
use super::{
    demo, doctor, eval, improve, init, log, plan, queue, report, review, run, schema, validate,
    verify,
};
use crate::engine::ending_of;
use crate::secrets::Secrets;
use crate::task::Outcome;
use crate::workspace::undo_sudo;

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch the whole loop on a small example project, with no key and no network
    Demo(demo::Options),
    /// Set this repository up: profiles, workflow and issue form, with the checks tried
    Init(init::Options),
    /// Find what would keep a run from working, here and on GitHub
    Doctor(doctor::Options),
    /// Plan a task or a design, and write the plan as task files for `galley run`
    Plan(plan::Options),
    /// Work on tasks in this repository, and leave each result on a branch
    Run(run::Run),
    /// Go on with a task, or ask more of it
    Retry(run::Retry),
    /// List the tasks that were run in this repository
    List {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show how a task stands
    Show {
        /// A name from `galley list`, or its start
        task: String,
        /// Print it as JSON, with its whole record
        #[arg(long)]
        json: bool,
    },
    /// Turn a run's evidence into one HTML page
    Report(report::Options),
    /// Hold this branch to the gates, with no agent
    Verify(verify::Options),
    /// Review this branch as a pull request: the gates, and findings that come with failing tests
    Review(review::Options),
    /// Test how the agents behave, by replay or live
    Eval(Box<eval::Options>),
    /// Have a model rewrite a prompt until a failing eval case passes
    Tune(improve::Tune),
    /// Propose standards from what happened on tasks
    Learn(improve::Learn),
    /// Check task files, issue texts and profiles
    Validate {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// Print the results as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the JSON Schema of a file that you write or of an agent's answer
    Schema {
        /// Without it, all of them by name
        name: Option<schema::Name>,
    },
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// The entry point of the GitHub Action
    Action,
    #[command(hide = true)]
    Warden {
        #[arg(long)]
        try_view: bool,
    },
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    match Arguments::parse().command {
        Command::Demo(options) => run_locally(demo::main(options)),
        Command::Init(options) => run_locally(init::main(options)),
        Command::Doctor(options) => run_locally(doctor::main(options)),
        Command::Plan(options) => run_locally(plan::main(options)),
        Command::Run(options) => run_locally(run::run(options)),
        Command::Retry(options) => run_locally(run::retry(options)),
        Command::List { json } => run_locally(queue::list(json)),
        Command::Show { task, json } => run_locally(queue::show(&task, json)),
        Command::Report(options) => run_locally(report::main(options)),
        Command::Verify(options) => run_locally(verify::main(options)),
        Command::Review(options) => run_locally(review::main(options)),
        Command::Eval(options) => run_locally(eval::main(*options)),
        Command::Tune(options) => run_locally(improve::tune(options)),
        Command::Learn(options) => run_locally(improve::learn(options)),
        Command::Validate { files, json } => validate::validate(&files, json),
        Command::Schema { name } => schema::print(name),
        Command::Completions { shell } => completions(shell),
        Command::Action => block_on(crate::handlers::main()),
        Command::Warden { try_view: true } => crate::sandbox::warden::try_view(),
        Command::Warden { try_view: false } => crate::sandbox::warden::main(),
    }
}

fn completions(shell: clap_complete::Shell) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "galley", &mut script);
    print(&String::from_utf8_lossy(&script));
    ExitCode::SUCCESS
}

/// Runs a command that a user typed in their own repository.
fn run_locally(command: impl Future<Output = Result<Outcome>>) -> ExitCode {
    block_on(async {
        let outcome = command.await;
        undo_sudo(Path::new(".")).await;
        outcome
    })
}

/// Runs `command` to its end. An error is logged, and becomes the exit status of its outcome.
fn block_on(command: impl Future<Output = Result<Outcome>>) -> ExitCode {
    log::start();
    let outcome = on_one_thread(command).unwrap_or_else(|error| {
        let ending = ending_of(&error, &Secrets::default());
        error!("{}", ending.reason);
        ending.outcome
    });
    ExitCode::from(outcome.exit_code())
}

/// Galley mostly waits for other processes, so one thread is enough. Long computations go to `spawn_blocking`.
fn on_one_thread(command: impl Future<Output = Result<Outcome>>) -> Result<Outcome> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    tokio::task::LocalSet::new().block_on(&runtime, command)
}
