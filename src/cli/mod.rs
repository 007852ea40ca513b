//! The command line. Each command reads its surroundings into Galley's own types, then calls the engine.

mod demo;
mod doctor;
mod eval;
mod improve;
mod init;
mod log;
mod queue;
mod report;
mod run;
mod schema;
mod user;
mod validate;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::engine::ending_of;
use crate::secrets::Secrets;
use crate::task::Outcome;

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
    Warden,
}

pub fn main() -> ExitCode {
    match Arguments::parse().command {
        Command::Demo(options) => drive(demo::main(options)),
        Command::Init(options) => drive(init::main(options)),
        Command::Doctor(options) => drive(doctor::main(options)),
        Command::Run(options) => drive(run::run(options)),
        Command::Retry(options) => drive(run::retry(options)),
        Command::List { json } => drive(queue::list(json)),
        Command::Show { task, json } => drive(queue::show(&task, json)),
        Command::Report(options) => drive(report::main(options)),
        Command::Verify(options) => drive(verify::main(options)),
        Command::Eval(options) => drive(eval::main(*options)),
        Command::Tune(options) => drive(improve::tune(options)),
        Command::Learn(options) => drive(improve::learn(options)),
        Command::Validate { files, json } => validate::validate(&files, json),
        Command::Schema { name } => schema::print(name),
        Command::Completions { shell } => completions(shell),
        Command::Action => drive(crate::handlers::main()),
        Command::Warden => crate::sandbox::warden::main(),
    }
}

fn completions(shell: clap_complete::Shell) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "galley", &mut script);
    print(&String::from_utf8_lossy(&script));
    ExitCode::SUCCESS
}

fn drive(command: impl Future<Output = Result<Outcome>>) -> ExitCode {
    log::start();
    // Galley mostly waits for other processes, so one thread is enough.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let outcome = runtime
        .map_err(Into::into)
        .and_then(|runtime| tokio::task::LocalSet::new().block_on(&runtime, command))
        .unwrap_or_else(|error| {
            let ending = ending_of(&error, &Secrets::default());
            tracing::error!("{ending}");
            ending.outcome
        });
    ExitCode::from(outcome.exit_code())
}

/// Writes to standard output, which the reader may close early.
fn print(text: &str) {
    // What agents wrote may hold a terminal's escape codes.
    let text = text.replace(|c: char| c.is_control() && !c.is_whitespace(), "");
    let _ = std::io::Write::write_all(
        &mut std::io::stdout(),
        format!("{}\n", text.trim_end()).as_bytes(),
    );
}
