//! The one door for processes that Galley does not trust: agents, set-up and checks.
//!
//! Each gets an environment built from an allow-list, runs as another user when Galley is root, and is watched
//! by a [`warden`] that ends everything it started.

mod account;
mod environment;
mod family;
mod output;
mod process;
mod veil;
pub mod warden;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

pub use account::Account;
pub use output::{excerpt, read_planted};
pub use process::{Exit, Interrupted, Process};
use veil::Veil;

const PROJECT_TOOLS: [&str; 2] = [".venv/bin", "node_modules/.bin"];

/// A program to run in the checkout.
#[derive(Debug, Default)]
pub struct Job {
    pub argv: Vec<String>,
    /// Added to the sandbox's environment.
    pub env: BTreeMap<String, String>,
    /// A file to read from; otherwise the input is empty.
    pub stdin: Option<PathBuf>,
    /// A file for standard error; otherwise it joins standard output.
    pub stderr: Option<PathBuf>,
    /// Puts the programs that set-up installed in the checkout first on `PATH`.
    pub uses_project_tools: bool,
}

impl Job {
    pub fn shell(command: &str) -> Self {
        Self {
            argv: ["/bin/sh", "-c", command].map(String::from).into(),
            uses_project_tools: true,
            ..Self::default()
        }
    }

    pub fn set(&mut self, variable: &str, value: impl ToString) {
        self.env.insert(variable.into(), value.to_string());
    }
}

/// The folders that sandboxed processes work in.
pub struct Places<'a> {
    pub checkout: &'a Path,
    pub home: &'a Path,
    pub temp: &'a Path,
    /// Others that they must be able to reach.
    pub shared: Vec<&'a Path>,
}

#[derive(Clone)]
pub struct Sandbox {
    account: Option<Account>,
    checkout: PathBuf,
    env: BTreeMap<String, String>,
    veils: Vec<Veil>,
    interrupt: CancellationToken,
    /// The process id of the warden of the latest job.
    warden: Arc<AtomicU32>,
}

impl Sandbox {
    /// `interrupt` ends whatever is running when it is cancelled.
    pub fn new(
        account: Option<Account>,
        places: &Places,
        pass_env: &[String],
        interrupt: CancellationToken,
    ) -> Self {
        let host = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let mut env = environment::build(&host, places, pass_env);
        let mut veils = Vec::new();
        if let Some(account) = &account {
            env.extend(["USER", "LOGNAME"].map(|name| (name.to_owned(), account.name.clone())));
            let own = [places.checkout, places.home, places.temp].into_iter().chain(places.shared.clone());
            veils = veil::plan(account, environment::toolchains(&env).chain(own.map(Path::to_owned)));
        }
        Self { account, checkout: places.checkout.to_owned(), env, veils, interrupt, warden: Arc::default() }
    }

    /// The user that jobs run as, if it is not Galley's own.
    pub fn account(&self) -> Option<&Account> {
        self.account.as_ref()
    }

    pub async fn spawn(&self, mut job: Job) -> Result<Process> {
        if job.uses_project_tools {
            let own = PROJECT_TOOLS.map(|folder| self.checkout.join(folder).display().to_string());
            job.set("PATH", own.iter().chain(self.env.get("PATH")).cloned().collect::<Vec<_>>().join(":"));
        }
        let orders = warden::Orders {
            argv: job.argv,
            env: self.env.clone().into_iter().chain(job.env).collect(),
            directory: self.checkout.clone(),
            stdin: job.stdin,
            account: self.account.clone(),
            veils: self.veils.clone(),
        };
        let process = Process::start(&orders, job.stderr.as_deref(), self.interrupt.clone()).await?;
        self.warden.store(process.id(), Ordering::Relaxed);
        Ok(process)
    }

    /// Holds the running job still until the result is dropped. A job that runs as Galley's own user has nothing
    /// to gain from racing it, and is left alone.
    pub async fn freeze(&self) -> Result<family::Frozen> {
        family::freeze(self.account.as_ref().map(|_| self.warden.load(Ordering::Relaxed))).await
    }
}
