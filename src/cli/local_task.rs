//! One task on the user's own machine, from its file to the engine.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::task_result::TaskResult;
use super::user::{author, credentials, evidence_folder, github, run_context};
use crate::engine::{Finished, Interrupt, nonce, run_task};
use crate::forge::Local;
use crate::input::InvalidInput;
use crate::sandbox::Account;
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
            kind: RequestKind::Start,
            text: Some(text),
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
            kind,
            text: None,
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
        let github = match self.delivery {
            Delivery::Branch => None,
            Delivery::PullRequest => Some(github(folder).await?.0),
        };
        let mut forge = Local::open(folder, github).await?;
        let evidence = evidence_folder(folder, &self.name).await?;
        let credentials = credentials(account.as_ref());
        let author = author(folder).await;
        let context = run_context(credentials, evidence.clone(), author, interrupt.child())?;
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
