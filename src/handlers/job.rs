//! What every handler is given, and the ways in which it reaches a task.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::time::Instant;
use tracing::warn;

use super::outputs::Outputs;
use super::{checkout, runner};
use crate::agent::Credentials;
use crate::engine::{self, Finished, Interrupt, RunContext, ending_of, nonce};
use crate::evidence::Evidence;
use crate::forge::github::issues::{self, Issue};
use crate::forge::github::{App, GitHub, GitHubForge, trust};
use crate::forge::{Forge, Store, is_transient};
use crate::ids::{CommitId, IssueNumber};
use crate::report::{self, Links};
use crate::sandbox::Account;
use crate::secrets::{Secrets, Token};
use crate::task::{
    Ending, Outcome, Record, Request, RequestKind, States, TaskKey, TaskState, TaskText,
};
use crate::text::clip;
use crate::workspace::{Author, Workspace};

/// How many of the numbers in a branch's name are tried as an issue's. Each costs a look at the state refs.
const MAX_NUMBERS_IN_A_BRANCH: usize = 8;
/// A request becomes a criterion, which every later prompt holds.
const MAX_REQUEST_BYTES: usize = 30_000;
/// The user id of `github-actions[bot]` on github.com.
const ACTIONS_BOT_ID: u64 = 41_898_282;

/// One step of one workflow job.
pub struct Job {
    pub github: GitHub,
    pub context: RunContext,
    /// The label that starts Galley.
    pub label: String,
    pub outputs: Outputs,
    /// The records of the parents and parts that this job has worked on, for their series to follow up.
    pub series_records: Vec<Record>,
    checkout: PathBuf,
}

/// An issue's task, ready to be given a request.
pub struct IssueTask {
    pub number: IssueNumber,
    pub forge: GitHubForge,
}

impl Job {
    pub fn new(http: reqwest::Client, app: Option<&App>) -> Result<Self> {
        let credentials = Credentials::from_inputs();
        let given_token = runner::secret("github_token");
        let app_key = runner::secret("app_private_key");
        let secrets = Secrets::new(given_token.iter().chain(&app_key));
        let token = match app {
            Some(app) => app.token.clone(),
            None => Token::new(given_token.context("The `github_token` input is empty")?),
        };

        let address = runner::address()?;
        let links = Links {
            run_url: runner::run_url(&address),
        };
        let github = GitHub::new(&address, token, http.clone(), links.run_url.clone())?;
        let evidence_folder = runner::temp().join(format!("galley-{}", nonce()));
        let workspace = runner::required("GITHUB_WORKSPACE")?;
        let isolation = runner::input("isolation").unwrap_or_default();
        Ok(Self {
            github,
            label: runner::label(),
            series_records: Vec::new(),
            checkout: checkout::find(Path::new(&workspace), &address.repository),
            outputs: Outputs::new(evidence_folder.clone(), links.clone()),
            context: RunContext {
                evidence: Evidence::new(evidence_folder, secrets),
                author: author(app),
                interrupt: Interrupt::on_signals()?,
                run: runner::run(),
                needs_isolation: !isolation.eq_ignore_ascii_case("best_effort"),
                started: Instant::now(),
                shared_meter: None,
                links,
                credentials,
                http,
            },
        })
    }

    pub fn secrets(&self) -> &Secrets {
        self.context.evidence.secrets()
    }

    /// The ending for a `sender` who may not steer Galley. `None` for a writer.
    pub async fn refusal_of(&self, sender: &str) -> Result<Option<Ending>> {
        if trust::is_writer(&self.github, sender).await? {
            return Ok(None);
        }
        let reason = format!("{sender} has no write permission here, so cannot steer Galley.");
        Ok(Some(Outcome::Refused.because(reason)))
    }

    /// A request that is this job's own. Only a writer can run a job again, and means to try again by it.
    pub fn own_request(&self, kind: RequestKind, text: Option<TaskText>) -> Request {
        let (run, attempt) = self.context.run;
        Request {
            id: format!("run-{run}-{attempt}"),
            kind,
            text,
        }
    }

    pub fn task(&self, issue: Issue) -> IssueTask {
        IssueTask {
            number: issue.number,
            forge: GitHubForge::for_issue(self.github.clone(), issue, &self.label),
        }
    }

    /// Gives `request` to the task, and works on it unless another run does.
    pub async fn run_task(&mut self, task: IssueTask, request: Request) -> Result<Ending> {
        let workspace = self.borrow_checkout().await;
        self.run_task_in(workspace, task, request).await
    }

    /// Like [`Self::run_task`], with a checkout that was borrowed beforehand. A failure of that is told on the issue.
    pub async fn run_task_in(
        &mut self,
        workspace: Result<Workspace>,
        mut task: IssueTask,
        request: Request,
    ) -> Result<Ending> {
        self.outputs.issue = Some(task.number);
        let key = TaskKey::Issue(task.number);
        self.run_at(&key, &mut task.forge, workspace, request).await
    }

    /// Gives `request` to the work under `key`, which is an issue's or a pull request's.
    pub async fn run_at(
        &mut self,
        key: &TaskKey,
        forge: &mut impl Forge,
        workspace: Result<Workspace>,
        request: Request,
    ) -> Result<Ending> {
        let context = self.context_for(key);
        match work_on(key, forge, workspace, &request, &context).await {
            Ok(Finished { ending, record }) => {
                let of_a_series = record
                    .iter()
                    .filter(|record| record.series_parent().is_some());
                self.series_records.extend(of_a_series.cloned());
                self.outputs.add_task(&ending, record);
                Ok(ending)
            }
            Err(error) if is_transient(&error) => Err(error),
            // The task was never claimed, so nothing else will tell the person who asked.
            Err(error) => {
                let ending = ending_of(&error, self.secrets());
                let status = report::status_without_record(&ending, &context.links);
                if let Err(error) = forge.publish_status(&status).await {
                    warn!("{error:#}");
                }
                Ok(ending)
            }
        }
    }

    /// Like [`Self::run_task`], for a task that the job's outputs are not about.
    pub async fn run_aside(&self, mut task: IssueTask, request: &Request) -> Result<Finished> {
        let key = TaskKey::Issue(task.number);
        let workspace = self.reading_workspace().await;
        work_on(
            &key,
            &mut task.forge,
            workspace,
            request,
            &self.context_for(&key),
        )
        .await
    }

    fn context_for(&self, key: &TaskKey) -> RunContext {
        let folder = match key {
            TaskKey::Pull(number) => format!("pull-{number}"),
            TaskKey::Issue(_) | TaskKey::Local(_) => format!("issue-{key}"),
        };
        RunContext {
            evidence: self.context.evidence.folder(&folder),
            ..self.context.clone()
        }
    }

    /// Stops the work on `issue`.
    pub async fn stop(&mut self, issue: Issue, reason: &str) -> Result<Ending> {
        let reason = reason.to_owned();
        let request = self.own_request(RequestKind::Stop { reason }, None);
        self.run_task(self.task(issue), request).await
    }

    /// The checkout itself, for agents and checks to work in. It has to be given to [`give_back`].
    pub async fn borrow_checkout(&self) -> Result<Workspace> {
        Workspace::borrow(&self.checkout, Account::unprivileged()?).await
    }

    /// A workspace for reading the repository, which leaves the checkout alone.
    pub async fn reading_workspace(&self) -> Result<Workspace> {
        Workspace::beside(&self.checkout, None).await
    }

    /// A look at a task's state, without claiming it.
    pub async fn state_of(&self, issue: IssueNumber) -> Result<TaskState> {
        self.state_at(&TaskKey::Issue(issue)).await
    }

    pub async fn state_at(&self, key: &TaskKey) -> Result<TaskState> {
        let workspace = self.reading_workspace().await?;
        let name = key.to_string();
        let mut store = Store::new(&workspace.repository, self.github.remote(), &name);
        let state = store.reload().await?.unwrap_or_default();
        if let Some(record) = &state.record {
            let passed = &record.contract.standards.environment.pass_env;
            self.secrets().learn_passed(passed);
        }
        Ok(state)
    }

    /// A look at the states of all issues, but for those that cannot be read.
    pub async fn states(&self) -> Result<States> {
        let workspace = self.reading_workspace().await?;
        let stored = Store::list_by_number(&workspace.repository, self.github.remote()).await?;
        Ok(stored.issues)
    }

    /// The issue whose work is on `branch`. A branch's name always holds the issue's number.
    pub async fn issue_on(&self, branch: &str) -> Result<Option<IssueNumber>> {
        let numbers = branch
            .split(|character: char| !character.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .map(IssueNumber);
        for issue in numbers.take(MAX_NUMBERS_IN_A_BRANCH) {
            let record = self.state_of(issue).await?.record;
            if record.is_some_and(|record| record.origin.branch == branch) {
                return Ok(Some(issue));
            }
        }
        Ok(None)
    }

    /// The issue whose work is on `branch`, if it is open and labelled.
    pub async fn live_issue_on(&self, branch: &str) -> Result<Option<Issue>> {
        let Some(number) = self.issue_on(branch).await? else {
            return Ok(None);
        };
        let issue = issues::find(&self.github, number).await?;
        Ok(issue.filter(|issue| issue.asks_for_work(&self.label)))
    }

    /// A writer's request as it may be stored: without the secrets that are known, and of a bounded size.
    pub fn safe_request(&self, request: &str) -> String {
        clip(&self.secrets().redact(request), MAX_REQUEST_BYTES).into_owned()
    }

    /// Makes the values that the profile passes to jobs known as secrets, before outside text goes into a request.
    ///
    /// A profile that cannot be read is left for the task to report.
    pub async fn learn_secrets(&self, issue: &Issue) {
        if let Some(branch) = issue.default_branch() {
            self.learn_secrets_at(branch.tip()).await;
        }
    }

    /// The same, given the tip of the default branch.
    pub async fn learn_secrets_at(&self, tip: &CommitId) {
        if let Ok(workspace) = self.reading_workspace().await
            && let Ok(tip) = workspace.repository.obtain(self.github.remote(), tip).await
        {
            // Reading the standards is what teaches the secrets.
            let _ = workspace.repository.standards(&tip.tree).await;
        }
    }
}

async fn work_on(
    key: &TaskKey,
    forge: &mut impl Forge,
    workspace: Result<Workspace>,
    request: &Request,
    context: &RunContext,
) -> Result<Finished> {
    let mut workspace = workspace?;
    let finished = engine::run_task(forge, &mut workspace, key, request, context).await;
    give_back(workspace).await;
    finished
}

/// Puts a borrowed checkout back as it was.
pub async fn give_back(workspace: Workspace) {
    if let Err(error) = workspace.close().await {
        warn!("The checkout could not be put back as it was: {error:#}");
    }
}

/// The bot that GitHub shows as the author of Galley's commits.
fn author(app: Option<&App>) -> Author {
    let name = format!("{}[bot]", app.map_or("github-actions", |app| &app.slug));
    let email = match app {
        Some(_) => format!("{name}@users.noreply.github.com"),
        None => format!("{ACTIONS_BOT_ID}+{name}@users.noreply.github.com"),
    };
    Author { name, email }
}
