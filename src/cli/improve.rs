//! `galley tune` and `galley learn`. Each ends in a patch on standard output, or in a pull request too.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tracing::info;

use super::eval::{AgentOptions, agents, load};
use super::{print, queue, user};
use crate::engine::nonce;
use crate::eval::capture::read_record;
use crate::eval::learn::{self, Experience, Learnt};
use crate::eval::tune::Tuning;
use crate::eval::{Proposal, Runner};
use crate::forge::github::GitHub;
use crate::forge::{Forge, Local};
use crate::sandbox::Account;
use crate::task::Outcome;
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
    /// Of each case in each batch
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
    delivery: Delivery,
}

#[derive(clap::Args)]
pub struct Learn {
    /// Names from `galley list`, or evidence folders. Default: every task that was run here
    tasks: Vec<String>,
    #[command(flatten)]
    delivery: Delivery,
}

#[derive(clap::Args)]
struct Delivery {
    /// Also open a pull request on `origin`
    #[arg(long)]
    pr: bool,
    /// Print the result as JSON, not as a patch
    #[arg(long)]
    json: bool,
}

pub async fn tune(options: Tune) -> Result<Outcome> {
    let suite = load(&options.path)?;
    let target = suite.cases.iter().find(|case| case.name == options.case);
    let target = target.ok_or_else(|| suite.no_such_case(&options.case))?;
    let github = options.delivery.github(&suite.root).await?;
    let (agents, plan) = (
        options.agent.agents(&suite.standards.environment.limits)?,
        options.agent.plan(options.trials),
    );
    let evidence = agents.means.evidence.clone();
    info!("The prompts and traces go to {}", evidence.path().display());
    let runner = Runner {
        agents: &agents,
        suite: &suite,
        plan: &plan,
        standards: &suite.standards,
        evidence,
    };
    match (Tuning {
        runner,
        target,
        rounds: options.rounds,
        file: options.file,
    })
    .run()
    .await?
    {
        Some(proposal) => {
            options
                .delivery
                .deliver(&proposal, github, &suite.root, "tune")
                .await
        }
        None => Ok(options
            .delivery
            .nothing("The case passes already, so there is nothing to tune.")),
    }
}

pub async fn learn(Learn { tasks, delivery }: Learn) -> Result<Outcome> {
    let (here, mut records) = (Path::new("."), Vec::new());
    let (_, head) = Local::open(here, None).await?.default_branch()?;
    for task in &tasks {
        records.extend(if Path::new(task).is_dir() {
            Some(read_record(Path::new(task))?.1)
        } else {
            queue::find(task).await?.slot.record
        });
    }
    if tasks.is_empty() {
        records.extend(
            queue::entries()
                .await?
                .into_iter()
                .filter_map(|entry| entry.slot.record),
        );
    }
    if records.is_empty() {
        return Err(Outcome::Invalid
            .because("There is no task to learn from. Run one, or name an evidence folder.")
            .into());
    }
    let (mut github, mut remarks) = (delivery.github(here).await?, Vec::new());
    if let Some(github) = &mut github {
        for pull in records.iter().filter_map(|record| record.shown.pull) {
            remarks.extend(github.remarks(pull.0).await?);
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
        Learnt::Proposal(proposal) => delivery.deliver(&proposal, github, here, "learn").await,
        Learnt::Nothing(why) => Ok(delivery.nothing(&why)),
    }
}

impl Delivery {
    /// Before anything is spent.
    async fn github(&self, folder: &Path) -> Result<Option<GitHub>> {
        Ok(if self.pr {
            Some(user::github(folder).await?.0)
        } else {
            None
        })
    }

    fn nothing(&self, why: &str) -> Outcome {
        info!("{why}");
        if self.json {
            print(&format!(
                "{:#}",
                serde_json::json!({"report": why, "patch": null, "pull_request": null})
            ));
        }
        Outcome::Accepted
    }

    /// The patch is printed even if the pull request cannot be opened, since it was paid for.
    async fn deliver(
        &self,
        proposal: &Proposal,
        github: Option<GitHub>,
        folder: &Path,
        verb: &str,
    ) -> Result<Outcome> {
        info!("{}\n\n{}", proposal.title, proposal.body);
        let open = async {
            let Some(mut github) = github else {
                return Ok(None);
            };
            let base = Git::at(folder, &["branch", "--show-current"])
                .text()
                .await?;
            let (workspace, branch) = (
                Workspace::beside(folder, None).await?,
                format!("galley/{verb}-{}", nonce()),
            );
            proposal
                .open(
                    &mut github,
                    &workspace.repository,
                    [&base, &branch],
                    &user::author(folder).await,
                )
                .await
                .map(Some)
        };
        let pull = open.await.context("The pull request was not opened");
        let number = pull.as_ref().ok().copied().flatten();
        if self.json {
            print(&format!(
                "{:#}",
                serde_json::json!({"report": proposal.body, "patch": proposal.patch(), "pull_request": number})
            ));
        } else {
            // Not through `print`, which trims: a patch may end in a blank line of context.
            std::io::Write::write_all(&mut std::io::stdout(), proposal.patch().as_bytes()).ok();
        }
        pull?.inspect(|number| info!("Opened pull request #{number}"));
        Ok(Outcome::Accepted)
    }
}
