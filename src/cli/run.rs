//! `galley run` and `galley retry`: the same engine on the user's own machine, each task in a work tree of its own.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use futures_util::StreamExt;
use tokio::time::Instant;
use tracing::{Instrument, Span, error, info, info_span, warn};

use super::user::{author, evidence_folder, github};
use super::{print, queue};
use crate::agent::Credentials;
use crate::engine::{Finished, Interrupt, RunContext, ending_of, nonce, run_task};
use crate::evidence::Evidence;
use crate::forge::Local;
use crate::host::http_client;
use crate::report::{self, Links};
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::task::{Ending, Outcome, Record, Request, RequestKind, TaskText};
use crate::workspace::{Git, Workspace};

#[derive(clap::Args)]
pub struct Run {
    /// YAML tasks, or Markdown files written like an issue
    #[arg(required = true)]
    tasks: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Retry {
    /// A name from `galley list`. Without one, every task that is paused or was cut off goes on
    task: Option<String>,
    /// What you want besides, or your answer to a question
    request: Vec<String>,
    /// Start again from the base
    #[arg(long, requires = "task", conflicts_with = "request")]
    restart: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// How many tasks to work on at once
    #[arg(long, short, default_value = "1")]
    jobs: std::num::NonZeroUsize,
    /// Also push the branch to `origin` and open a pull request
    #[arg(long)]
    pr: bool,
    /// Print each result as JSON
    #[arg(long)]
    json: bool,
}

/// One task, and what is asked of it.
pub struct Errand {
    name: String,
    order: Request,
    opens_pull: bool,
}

pub struct Done {
    pub name: String,
    pub ending: Ending,
    pub record: Option<Record>,
    pub evidence: Option<PathBuf>,
}

pub async fn run(Run { tasks, options }: Run) -> Result<Outcome> {
    let mut errands: Vec<Errand> = Vec::new();
    // All are read first, so that a mistake in the last does not show hours later.
    let read = tasks.iter().try_for_each(|path| {
        let errand = Errand::start(path, options.pr)?;
        if errands.iter().any(|other| other.name == errand.name) {
            let reason = format!(
                "{} has the same goal as an earlier task, so both would use one branch.",
                path.display()
            );
            return Err(Outcome::Invalid.because(reason).into());
        }
        errands.push(errand);
        anyhow::Ok(())
    });
    match read {
        Ok(()) => work_through(errands, &options).await,
        Err(error) => Ok(Done::failed(String::new(), &error).tell(options.json)),
    }
}

pub async fn retry(
    Retry {
        task,
        request,
        restart,
        options,
    }: Retry,
) -> Result<Outcome> {
    let request = Some(request.join(" ")).filter(|request| !request.trim().is_empty());
    let verb = if restart {
        RequestKind::Restart
    } else {
        RequestKind::Retry { request }
    };
    let entries = match &task {
        Some(name) => vec![queue::find(name).await?],
        None => queue::entries()
            .await?
            .into_iter()
            .filter(queue::Entry::is_waiting)
            .collect(),
    };
    if entries.is_empty() {
        info!("No task is waiting. To ask more of a finished one, give its name");
    }
    let errand = |entry: queue::Entry| Errand {
        opens_pull: options.pr
            || entry
                .slot
                .record
                .is_some_and(|record| record.shown.pull.is_some()),
        order: Request {
            id: nonce(),
            verb: verb.clone(),
            brief: None,
        },
        name: entry.name,
    };
    work_through(entries.into_iter().map(errand).collect(), &options).await
}

/// After Ctrl-C the tasks that were still waiting are recorded as paused, so `galley retry` goes on with all.
async fn work_through(errands: Vec<Errand>, options: &Options) -> Result<Outcome> {
    let (interrupt, account, is_alone) = (
        Interrupt::on_signals()?,
        Account::unprivileged()?,
        errands.len() == 1,
    );
    let work = async |errand: Errand| {
        let span = if is_alone {
            Span::none()
        } else {
            info_span!("task", name = errand.name)
        };
        async {
            errand
                .work(Path::new("."), account.clone(), &interrupt)
                .await
                .tell(options.json)
        }
        .instrument(span)
        .await
    };
    let outcomes: Vec<_> = futures_util::stream::iter(errands)
        .map(work)
        .buffer_unordered(options.jobs.get())
        .collect()
        .await;
    Ok(outcomes
        .into_iter()
        .max_by_key(|outcome| outcome.exit_code())
        .unwrap_or(Outcome::Skipped))
}

impl Errand {
    /// A task is named after its title, so running its file again goes on with it.
    pub fn start(path: &Path, opens_pull: bool) -> Result<Self> {
        let name = path.display().to_string();
        let text = fs::read_to_string(path).map_err(|error| {
            Outcome::Invalid.because(format!("{name} cannot be read: {error}."))
        })?;
        let brief = TaskText::File { name, text };
        let title = brief.task()?.title.to_lowercase();
        let words: Vec<_> = title
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let name: String = words.join("-").chars().take(50).collect();
        let name = Some(name.trim_end_matches('-'))
            .filter(|name| !name.is_empty())
            .unwrap_or("task")
            .to_owned();
        Ok(Self {
            name,
            order: Request {
                id: nonce(),
                verb: RequestKind::Start,
                brief: Some(brief),
            },
            opens_pull,
        })
    }

    pub async fn work(
        self,
        folder: &Path,
        account: Option<Account>,
        interrupt: &Interrupt,
    ) -> Done {
        self.try_work(folder, account, interrupt)
            .await
            .unwrap_or_else(|error| Done::failed(self.name.clone(), &error))
    }

    async fn try_work(
        &self,
        folder: &Path,
        account: Option<Account>,
        interrupt: &Interrupt,
    ) -> Result<Done> {
        let git = async |arguments: &[&str]| Git::at(folder, arguments).text().await;
        let (credentials, http) = (
            Credentials::from_machine(std::env::home_dir().filter(|_| account.is_none())),
            http_client()?,
        );
        let (github, token) = if self.opens_pull {
            Some(github(folder).await?)
        } else {
            None
        }
        .unzip();
        let mut forge = Local::open(folder, github).await?;
        if !git(&["status", "--porcelain", "--", ":/.galley"])
            .await?
            .is_empty()
        {
            warn!(
                "The profiles are read from HEAD, so your uncommitted changes under .galley/ do not count"
            );
        }
        let evidence = evidence_folder(folder, &self.name).await?;
        let means = RunContext {
            evidence: Evidence::new(
                evidence.clone(),
                Secrets::new(credentials.secrets().chain(&token)),
            ),
            author: author(folder).await,
            interrupt: interrupt.child(),
            links: Links::default(),
            run: (std::process::id().into(), 1),
            needs_isolation: false,
            started: Instant::now(),
            credentials,
            http,
        };
        let (mut workspace, subject) = (
            Workspace::beside(folder, account).await?,
            crate::task::TaskKey::Local(self.name.clone()),
        );
        let Finished { ending, record } =
            run_task(&mut forge, &mut workspace, &subject, &self.order, &means).await?;
        Ok(Done {
            name: self.name.clone(),
            ending,
            record,
            evidence: Some(evidence).filter(|it| it.exists()),
        })
    }
}

impl Done {
    fn failed(name: String, error: &anyhow::Error) -> Self {
        Self {
            name,
            ending: ending_of(error, &Secrets::default()),
            record: None,
            evidence: None,
        }
    }

    /// A run that could not start has the same fields, so that a script reads every outcome in one way.
    fn tell(self, as_json: bool) -> Outcome {
        let (
            Ending {
                outcome,
                reason,
                details,
                ..
            },
            record,
        ) = (&self.ending, self.record.as_ref());
        if outcome.exit_code() > 1 {
            error!("{}", self.ending.describe())
        } else {
            info!("{}", self.ending.describe())
        }
        let branch = record
            .filter(|it| it.shown.pushed.is_some())
            .map(|it| it.origin.branch.clone());
        let (pull, usage) = (
            record.and_then(|it| it.shown.pull),
            record.map(Record::usage),
        );
        if as_json {
            let result = serde_json::json!({
                "task": self.name, "outcome": outcome, "reason": reason, "details": details,
                "branch": branch, "pull_request": pull, "attempts": record.map_or(0, Record::turns_in_all),
                "usage": usage.unwrap_or_default(), "evidence": self.evidence,
            });
            print(&format!("{result:#}"));
        } else if record.is_some() {
            let rows = [
                ("Task", Some(self.name)),
                ("Branch", branch),
                ("Pull request", pull.map(|number| format!("#{number}"))),
                ("Cost", usage.map(report::cost)),
                ("Evidence", self.evidence.map(|it| it.display().to_string())),
            ];
            print(
                &rows
                    .into_iter()
                    .filter_map(|(name, value)| Some(format!("{name}: {}\n", value?)))
                    .collect::<String>(),
            );
        }
        *outcome
    }
}
