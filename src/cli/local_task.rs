//! One task on the user's own machine, from its file to the engine.

use std::fs;
use std::path::Path;

use anyhow::Result;
use tokio::time::Instant;

use super::task_result::TaskResult;
use super::user::{author, evidence_folder, github};
use crate::agent::Credentials;
use crate::engine::{Finished, Interrupt, RunContext, nonce, run_task};
use crate::evidence::Evidence;
use crate::forge::Local;
use crate::host::http_client;
use crate::input::InvalidInput;
use crate::report::Links;
use crate::sandbox::Account;
use crate::secrets::Secrets;
use crate::task::{Request, RequestKind, TaskKey, TaskText};
use crate::workspace::Workspace;

/// Where the work ends up.
#[derive(Clone, Copy)]
pub enum Delivery {
    /// On a branch of the user's repository.
    Branch,
    /// There, and in a pull request at `origin`.
    PullRequest,
}

/// A task, and what is asked of it.
pub struct LocalTask {
    name: String,
    request: Request,
    delivery: Delivery,
}

impl LocalTask {
    /// Reads a task's file, and makes sure that it is valid.
    pub fn read(path: &Path) -> Result<TaskText> {
        let name = path.display().to_string();
        let text = fs::read_to_string(path)
            .map_err(|error| InvalidInput(format!("{name} cannot be read: {error}.")))?;
        let text = TaskText::File { name, text };
        text.task()?;
        Ok(text)
    }

    /// The task that `galley run` is given. If one of this name exists, the work goes on with it.
    pub fn start(name: String, text: TaskText, delivery: Delivery) -> Self {
        let request = Request {
            id: nonce(),
            verb: RequestKind::Start,
            brief: Some(text),
        };
        Self {
            name,
            request,
            delivery,
        }
    }

    /// A task that exists, which `galley retry` asks to go on.
    pub fn go_on(name: String, kind: RequestKind, delivery: Delivery) -> Self {
        let request = Request {
            id: nonce(),
            verb: kind,
            brief: None,
        };
        Self {
            name,
            request,
            delivery,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Works on the task in the repository at `folder`, with agents and checks running as `account`.
    pub async fn work(
        self,
        folder: &Path,
        account: Option<Account>,
        interrupt: &Interrupt,
    ) -> TaskResult {
        match self.run_engine(folder, account, interrupt).await {
            Ok(result) => result,
            Err(error) => TaskResult::failed(self.name, &error),
        }
    }

    async fn run_engine(
        &self,
        folder: &Path,
        account: Option<Account>,
        interrupt: &Interrupt,
    ) -> Result<TaskResult> {
        // An agent that runs as another user cannot use this one's login.
        let login_home = std::env::home_dir().filter(|_| account.is_none());
        let credentials = Credentials::from_machine(login_home);
        let github = match self.delivery {
            Delivery::Branch => None,
            Delivery::PullRequest => Some(github(folder).await?.0),
        };
        let mut forge = Local::open(folder, github).await?;
        let evidence = evidence_folder(folder, &self.name).await?;
        let context = RunContext {
            evidence: Evidence::new(evidence.clone(), Secrets::new(credentials.secrets())),
            author: author(folder).await,
            interrupt: interrupt.child(),
            links: Links::default(),
            run: (std::process::id().into(), 1),
            needs_isolation: false,
            started: Instant::now(),
            http: http_client()?,
            credentials,
        };
        let mut workspace = Workspace::beside(folder, account).await?;
        let key = TaskKey::Local(self.name.clone());
        let Finished { ending, record } =
            run_task(&mut forge, &mut workspace, &key, &self.request, &context).await?;
        Ok(TaskResult {
            name: self.name.clone(),
            ending,
            record,
            evidence: evidence.is_dir().then_some(evidence),
        })
    }
}
