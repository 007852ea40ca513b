//! One task on the user's own machine, from its file to the engine.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::queue;
use super::stack::{self, Earlier};
use super::task_result::TaskResult;
use super::user::{author, credentials, evidence_folder, github, run_context};
use crate::contract::is_yaml;
use crate::engine::{Finished, Interrupt, nonce, run_task};
use crate::forge::Local;
use crate::input::InvalidInput;
use crate::sandbox::Account;
use crate::task::{Outcome, Record, Request, RequestKind, TaskKey, TaskText};
use crate::workspace::{Author, Workspace};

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

    /// The YAML files in `folder`, by name.
    pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(folder).map_err(|error| {
            InvalidInput(format!("{} cannot be read: {error}.", folder.display()))
        })?;
        let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| is_yaml(&file.to_string_lossy()));
        files.sort();
        Ok(files)
    }

    /// The task that `galley plan` is given.
    pub fn plan(name: String, text: TaskText, request: Option<String>) -> Self {
        let mut task = Self::start(name, text, Delivery::Branch);
        task.request.kind = RequestKind::Plan { request };
        task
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
        if let Some(unfinished) = self.stack(&mut forge, &workspace, &context.author).await? {
            let reason = format!(
                "The task comes after {}, which is not accepted yet.",
                unfinished.display()
            );
            return Ok(TaskResult {
                name: self.name.clone(),
                ending: Outcome::Paused.because(reason),
                record: None,
                evidence: None,
            });
        }
        let key = TaskKey::Local(self.name.clone());
        let Finished { mut ending, record } =
            run_task(&mut forge, &mut workspace, &key, &self.request, &context).await?;
        if record.as_ref().is_some_and(Record::awaits_approval) {
            ending.reason +=
                " `galley plan FILE` shows it, and writes it as task files for `galley run`.";
        }
        Ok(TaskResult {
            name: self.name.clone(),
            ending,
            record,
            evidence: evidence.is_dir().then_some(evidence),
        })
    }

    /// Has `forge` start the work on top of the tasks that this one comes after. Gives the file of one that is not
    /// accepted, if that keeps it from starting.
    async fn stack(
        &self,
        forge: &mut Local,
        workspace: &Workspace,
        author: &Author,
    ) -> Result<Option<PathBuf>> {
        let is_alone = |text: &TaskText| text.task().is_ok_and(|task| task.after.is_empty());
        if self.request.text.as_ref().is_some_and(is_alone) {
            return Ok(None);
        }
        let entries = queue::entries().await?;
        let own = entries.iter().find(|entry| entry.name == self.name);
        // A record keeps the base that it was started on.
        let has_base = own.is_some_and(|own| own.state.record.is_some())
            && self.request.kind != RequestKind::Restart;
        let text = self
            .request
            .text
            .as_ref()
            .or(own.and_then(|own| own.text()));
        let Some(text) = text.filter(|text| !has_base && !is_alone(text)) else {
            return Ok(None);
        };
        match stack::earlier_tasks(text, &entries)? {
            Earlier::Unfinished(file) => Ok(Some(file)),
            Earlier::Accepted(earlier) => {
                stack::build_on(forge, &workspace.repository, &self.name, &earlier, author).await?;
                Ok(None)
            }
        }
    }
}
