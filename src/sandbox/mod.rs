//! The one door for processes that Galley does not trust: agents, set-up and checks.
//!
//! Each gets an environment built from an allow-list, limits on its files and its network, and another user when
//! Galley is root. A [`warden`] applies all that, and ends everything that the job started.

mod account;
mod environment;
mod family;
mod files;
mod network;
mod output;
mod probe;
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
use files::{FileLimits, Support};
use network::{Firewall, Learning};
pub use output::{excerpt, read_planted};
pub use process::{Exit, Interrupted, Process};
use veil::Veil;
pub use veil::can_veil;

use crate::contract::Environment;

const PROJECT_TOOLS: [&str; 2] = [".venv/bin", "node_modules/.bin"];
/// Set in Galley's image, whose `/tmp` nobody else uses.
const OWNS_TEMP: &str = "GALLEY_OWNS_TMP";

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
    /// Whether it works on the project: it may write the checkout, the home and temp, and the programs that set-up
    /// installed come first on its `PATH`.
    pub writes: bool,
    /// Folders of its own, which it may write in any case.
    pub folders: Vec<PathBuf>,
    pub needs_open_network: bool,
}

impl Job {
    pub fn shell(command: &str) -> Self {
        Self {
            argv: ["/bin/sh", "-c", command].map(String::from).into(),
            writes: true,
            ..Self::default()
        }
    }

    /// Lets the program renew the user's login in `folder`, and talk to its vendor by itself.
    pub fn use_login(&mut self, folder: PathBuf) {
        self.folders.push(folder);
        self.needs_open_network = true;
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
    /// Others that they must be able to read.
    pub shared: Vec<&'a Path>,
    /// Files that they must not.
    pub hidden: Vec<PathBuf>,
    /// A folder that only Galley can write.
    pub own: &'a Path,
}

#[derive(Clone)]
pub struct Sandbox {
    account: Option<Account>,
    checkout: PathBuf,
    /// What a job that [`Job::writes`] may write, besides what every job may.
    project: [PathBuf; 3],
    env: BTreeMap<String, String>,
    veils: Vec<Veil>,
    support: Support,
    files: FileLimits,
    wants_open_network: bool,
    firewall: Option<Firewall>,
    interrupt: CancellationToken,
    /// The process id of the warden of the latest job.
    warden: Arc<AtomicU32>,
}

impl Sandbox {
    /// `interrupt` ends whatever is running when it is cancelled.
    pub fn new(
        account: Option<Account>,
        places: &Places,
        profile: &Environment,
        interrupt: CancellationToken,
    ) -> Result<Self> {
        // A process of the same user could otherwise read Galley's memory and environment.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_dumpable(false)?;
        let host = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let mut env = environment::build(&host, places, &profile.pass_env);
        env.extend(
            account
                .iter()
                .flat_map(|it| ["USER", "LOGNAME"].map(|name| (name.to_owned(), it.name.clone()))),
        );

        let project = [places.checkout, places.home, places.temp].map(Path::to_owned);
        let writable: Vec<_> = profile.shared_paths.iter().map(PathBuf::from).collect();
        let own = project
            .iter()
            .chain(&writable)
            .cloned()
            .chain(places.shared.iter().map(PathBuf::from));
        let needed: Vec<_> = environment::toolchains(&env).chain(own).collect();
        Ok(Self {
            veils: account
                .as_ref()
                .map(|account| veil::plan(account, needed.iter().cloned()))
                .unwrap_or_default(),
            files: FileLimits {
                writable,
                hidden: files::secret_places()
                    .chain(places.hidden.clone())
                    .collect(),
                needed,
            },
            support: files::support(),
            wants_open_network: profile.network.is_open,
            firewall: Firewall::start(&profile.network, places.own)?,
            checkout: places.checkout.to_owned(),
            warden: Arc::default(),
            account,
            project,
            env,
            interrupt,
        })
    }

    /// Whether a job that may not write is kept from it.
    pub fn confines_files(&self) -> bool {
        self.support > Support::None
    }

    /// Opens the network until the result is dropped. The hosts that are used meanwhile stay reachable.
    pub fn learn_hosts(&self) -> Learning {
        Firewall::learn(self.firewall.as_ref())
    }

    /// Which hosts were refused, with the line that would allow them.
    pub fn blocked_hosts(&self) -> Option<String> {
        Some(self.firewall.as_ref()?.blocked())
            .filter(|hosts| !hosts.is_empty())
            .map(|hosts| network::advice(&hosts))
    }

    pub async fn spawn(&self, mut job: Job) -> Result<Process> {
        job.env = self.env.clone().into_iter().chain(job.env).collect();
        let mut files = self.files.clone();
        files
            .writable
            .extend(job.folders.iter().chain(&job.stderr).cloned());
        if job.writes {
            files.writable.extend(self.project.clone());
            let own = PROJECT_TOOLS.map(|folder| self.checkout.join(folder).display().to_string());
            job.set(
                "PATH",
                own.iter()
                    .chain(self.env.get("PATH"))
                    .cloned()
                    .collect::<Vec<_>>()
                    .join(":"),
            );
        }
        let network = match self.firewall.as_ref().filter(|_| !job.needs_open_network) {
            Some(firewall) => Some(firewall.admit(&mut job).await),
            None => None,
        };
        // A proxy's URL may hold a password, so it is passed on only where Galley's own proxy is not in between.
        job.env = environment::outer_proxy().chain(job.env).collect();
        let orders = warden::Orders {
            argv: job.argv,
            env: job.env,
            directory: self.checkout.clone(),
            stdin: job.stdin,
            account: self.account.clone(),
            veils: self.veils.clone(),
            files: self.confines_files().then_some(files),
            network,
            temp: job.writes.then(|| self.project[2].clone()),
            owns_temp: std::env::var_os(OWNS_TEMP).is_some(),
        };
        let process =
            Process::start(&orders, job.stderr.as_deref(), self.interrupt.clone()).await?;
        self.warden.store(process.id(), Ordering::Relaxed);
        Ok(process)
    }

    /// Holds the running job still until the result is dropped. A job that runs as Galley's own user has nothing
    /// to gain from racing it, and is left alone.
    pub async fn freeze(&self) -> Result<family::Frozen> {
        family::freeze(
            self.account
                .as_ref()
                .map(|_| self.warden.load(Ordering::Relaxed)),
        )
        .await
    }
}
