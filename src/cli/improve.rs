//! `galley tune` and `galley learn`. Each ends in a patch on standard output, or in a pull request too.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use tracing::{error, info};

use super::eval_agents::{AgentOptions, agents, load_suite};
use super::terminal::print;
use super::{queue, user};
use crate::engine::nonce;
use crate::eval::capture::read_record;
use crate::eval::learn::{self, Experience, Learnt};
use crate::eval::tune::{Tuned, Tuning};
use crate::eval::{Proposal, Runner};
use crate::forge::github::{GitHub, discussion};
use crate::forge::{Forge, Local};
use crate::ids::PullNumber;
use crate::input::InvalidInput;
use crate::report::cost;
use crate::sandbox::Account;
use crate::task::{Outcome, Record};
use crate::text::count;
use crate::workspace::{Git, Workspace};

#[derive(clap::Args)]
pub struct Tune {
    /// A folder of cases
    #[arg(default_value = "evals")]
    path: PathBuf,
    /// The case that fails. The other cases of its role are the guards
    #[arg(long, value_name = "NAME")]
    case: String,
    /// How often to run each case in each batch
    #[arg(long, default_value = "5", value_parser = clap::value_parser!(u32).range(1..=100))]
    trials: u32,
    /// How many rewrites to try
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u32).range(1..=20))]
    rounds: u32,
    /// The file that the patch changes, from the repository's root [default: .galley/prompts/ROLE.md]
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    #[command(flatten)]
    agent: AgentOptions,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Learn {
    /// Names from `galley list`, or evidence folders. Default: every task that was run here
    tasks: Vec<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct Output {
    /// Also open a pull request on `origin`
    #[arg(long)]
    pr: bool,
    /// Print the result as JSON, not as a patch
    #[arg(long)]
    json: bool,
}

pub async fn tune(options: Tune) -> Result<Outcome> {
    let suite = load_suite(&options.path)?;
    let Some(target) = suite.cases.iter().find(|case| case.name == options.case) else {
        return Err(suite.no_such_case(&options.case).into());
    };
    let output = options.output;
    let github = output.github(&suite.root).await?;
    let agents = options.agent.agents(&suite.standards.environment.limits)?;
    let settings = options.agent.trial_settings(options.trials);
    let evidence = agents.context.evidence.clone();
    info!("The prompts and traces go to {}", evidence.path().display());
    let runner = Runner {
        agents: &agents,
        suite: &suite,
        settings: &settings,
        standards: &suite.standards,
        evidence,
    };
    let tuning = Tuning {
        runner,
        target,
        rounds: options.rounds,
        file: options.file,
    };
    match tuning.run().await? {
        Tuned::Proposal(proposal) => output.propose(&proposal, github, &suite.root, "tune").await,
        Tuned::PassesAlready => {
            Ok(output.nothing("The case passes already, so there is nothing to tune."))
        }
        Tuned::NoRewriteHeld => {
            let rounds = count(options.rounds as usize, "round");
            error!(
                "No rewrite held in {rounds}. Spent: {}.",
                cost(agents.spent())
            );
            Ok(Outcome::NeedsHuman)
        }
    }
}

pub async fn learn(Learn { tasks, output }: Learn) -> Result<Outcome> {
    let here = Path::new(".");
    let (_, head) = Local::open(here, None).await?.default_branch()?;
    let records = records_of(&tasks).await?;
    if records.is_empty() {
        let message = "There is no task to learn from. Run one, or name an evidence folder.";
        return Err(InvalidInput(message.into()).into());
    }
    let github = output.github(here).await?;
    let mut remarks = Vec::new();
    if let Some(github) = &github {
        for pull in records.iter().filter_map(|record| record.shown.pull) {
            remarks.extend(
                discussion::remarks(github, pull, discussion::RemarksFor::Retrospective).await?,
            );
        }
    }
    let mut workspace = Workspace::beside(here, Account::unprivileged()?).await?;
    let tip = workspace.repository.revision(&head).await?;
    let standards = workspace.repository.standards(&tip.tree).await?;
    let agents = agents(standards.environment.limits.allowance())?;
    let experience = Experience {
        source: count(records.len(), "task"),
        records,
        remarks,
    };
    match learn::learn(&agents, &mut workspace, &tip, &experience).await? {
        Learnt::Proposal(proposal) => output.propose(&proposal, github, here, "learn").await,
        Learnt::Nothing(why) => Ok(output.nothing(&why)),
    }
}

/// The records of `tasks`, each a name or an evidence folder. With none given, those of all local tasks.
async fn records_of(tasks: &[String]) -> Result<Vec<Record>> {
    if tasks.is_empty() {
        let entries = queue::entries().await?.into_iter();
        return Ok(entries.filter_map(|entry| entry.state.record).collect());
    }
    let mut records = Vec::new();
    for task in tasks {
        if Path::new(task).is_dir() {
            let (_, record) = read_record(Path::new(task))?;
            records.push(record);
        } else if let Some(record) = queue::find(task).await?.state.record {
            records.push(record);
        }
    }
    Ok(records)
}

impl Output {
    /// GitHub, if a pull request is wanted. Ask for it before anything is spent, in case there is no token.
    async fn github(&self, folder: &Path) -> Result<Option<GitHub>> {
        if !self.pr {
            return Ok(None);
        }
        let (github, _) = user::github(folder).await?;
        Ok(Some(github))
    }

    /// Says why there is nothing to propose.
    fn nothing(&self, why: &str) -> Outcome {
        info!("{why}");
        if self.json {
            let result = json!({"report": why, "patch": null, "pull_request": null});
            print(&format!("{result:#}"));
        }
        Outcome::Accepted
    }

    /// Prints the patch, and opens a pull request on a branch named after `command` if `github` is given.
    async fn propose(
        &self,
        proposal: &Proposal,
        github: Option<GitHub>,
        folder: &Path,
        command: &str,
    ) -> Result<Outcome> {
        info!("{}\n\n{}", proposal.title, proposal.body);
        let opened = match github {
            Some(github) => open_pull_request(proposal, github, folder, command)
                .await
                .map(Some),
            None => Ok(None),
        };
        // The patch was paid for, so it is printed even if the pull request could not be opened.
        if self.json {
            let number = opened.as_ref().unwrap_or(&None);
            let result =
                json!({"report": proposal.body, "patch": proposal.patch(), "pull_request": number});
            print(&format!("{result:#}"));
        } else {
            // `print` trims, and a patch may end in a blank line of context.
            let _ = io::stdout().write_all(proposal.patch().as_bytes());
        }
        if let Some(number) = opened.context("The pull request was not opened")? {
            info!("Opened pull request #{number}");
        }
        Ok(Outcome::Accepted)
    }
}

async fn open_pull_request(
    proposal: &Proposal,
    github: GitHub,
    folder: &Path,
    command: &str,
) -> Result<PullNumber> {
    let base = Git::at(folder, &["branch", "--show-current"])
        .text()
        .await?;
    let branch = format!("galley/{command}-{}", nonce());
    let workspace = Workspace::beside(folder, None).await?;
    let author = user::author(folder).await;
    proposal
        .open(&github, &workspace.repository, [&base, &branch], &author)
        .await
}
