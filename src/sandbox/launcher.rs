//! The sandbox of one run, which starts each job under the run's limits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, ensure};
use nix::unistd::Uid;
use tokio_util::sync::CancellationToken;

use super::access::grants::Grants;
use super::access::limits::{FileLimits, Support};
use super::access::refusals::RefusedReads;
use super::access::withheld::Withheld;
use super::account::Account;
use super::descendants::{self, Frozen};
use super::environment::{self, Variables};
use super::job::Job;
use super::mounts::{MountMask, links_along};
use super::network::{self, Firewall, NetworkLimits};
use super::places::Places;
use super::probe::{Gap, Probe};
use super::process::{Exit, Process, Supervision};
use super::profile::{NamedPaths, refuse_reserved};
use super::version_managers;
use super::view::{self, SystemTemp, View, can_have_own_view};
use super::warden::Instructions;
use crate::contract::Environment;
use crate::secrets::Secrets;

/// Where set-up installs programs in the checkout.
const PROJECT_TOOLS: [&str; 2] = [".venv/bin", "node_modules/.bin"];
/// Where it installs package managers and other tools in the jobs' home.
const HOME_TOOLS: [&str; 3] = [".local/bin", ".cargo/bin", "go/bin"];
/// A variable that is set in Galley's image, whose `/tmp` nobody else uses.
const OWNS_TEMP: &str = "GALLEY_OWNS_TMP";

/// Which limits are lifted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lifted {
    Writes,
    WritesAndHosts,
}

/// What starts agents, set-up and checks. Its clones share what they learn.
#[derive(Clone)]
pub struct Sandbox {
    pub(super) account: Option<Account>,
    pub(super) checkout: PathBuf,
    pub(super) home: PathBuf,
    temp: PathBuf,
    pub(super) env: Variables,
    /// The names of the profile's variables for all jobs, and of those for set-up on the base.
    pub(super) pass_env: Vec<String>,
    pub(super) setup_pass_env: Vec<String>,
    view: View,
    support: Support,
    /// The limits of a job that does not write.
    pub(super) files: FileLimits,
    pub(super) lifted: Option<Lifted>,
    /// The places that the probe tries.
    sensitive: BTreeSet<PathBuf>,
    wants_open_network: bool,
    /// Whether an eval keeps its solution from jobs.
    is_sealed: bool,
    pub(super) firewall: Option<Firewall>,
    pub(super) supervision: Supervision,
    /// The process id of the latest job's warden.
    latest_warden: Arc<AtomicU32>,
}

impl Sandbox {
    /// Makes the sandbox that `profile` describes. Cancelling `interrupt` ends whatever is running in it.
    pub fn new(
        account: Option<Account>,
        places: &Places,
        profile: &Environment,
        interrupt: CancellationToken,
    ) -> Result<Self> {
        // A process of the same user could otherwise read Galley's memory and environment.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_dumpable(false)?;

        // Whatever a job is given, it may print.
        Secrets::default().learn_passed(&profile.pass_env);
        Secrets::default().learn_logins(&profile.setup_pass_env);
        let host = environment::of_host();
        refuse_reserved(profile, &host)?;
        let mut env = environment::for_jobs(&host, places, &profile.pass_env);
        let withheld = Withheld::find(&host, places);
        let named = NamedPaths::on_host(profile, &host);
        let mut grants = Grants::collect(&env, places, &named, &withheld);
        if profile.network.is_sealed {
            grants.revoke_in_withheld(places, &named);
        }
        for path in &profile.shared_paths {
            grants.share(Path::new(path));
        }
        let files = grants.limits;
        version_managers::redirect(&mut env, places.home, &files.writable, account.as_ref())?;

        let mut view = View {
            links: links_along(&grants.routes),
            passwd: own_passwd(account.as_ref(), places),
            ..View::default()
        };
        if view.passwd.is_none() {
            environment::tell_java(&mut env, places);
        }
        if let Some(account) = &account {
            env.insert("USER".into(), account.name.clone());
            env.insert("LOGNAME".into(), account.name.clone());
            view.masks = MountMask::plan(account, &files.readable, &view.links);
        }
        // In an eval, even the name of a later file is a hint.
        if profile.network.is_sealed {
            view.masks =
                MountMask::hiding(&view.masks, &withheld.of_run, &files.readable, &view.links);
        }
        Ok(Self {
            account,
            checkout: places.checkout.to_owned(),
            home: places.home.to_owned(),
            temp: places.temp.to_owned(),
            env,
            pass_env: profile.pass_env.clone(),
            setup_pass_env: profile.setup_pass_env.clone(),
            view,
            lifted: None,
            support: Support::detect(),
            supervision: Supervision {
                interrupt,
                refused_reads: Arc::new(RefusedReads::new(files.clone())),
                scratch: places.scratch.to_owned(),
            },
            files,
            sensitive: withheld.of_run,
            is_sealed: profile.network.is_sealed,
            wants_open_network: profile.network.is_open,
            firewall: Firewall::start(&profile.network, places.scratch)?,
            latest_warden: Arc::default(),
        })
    }

    /// This sandbox for jobs that only read, and that start in `copy` of the checkout.
    pub fn reading_in(&self, copy: PathBuf) -> Self {
        Self {
            checkout: copy,
            ..self.clone()
        }
    }

    /// The token that is cancelled when the run has to stop.
    pub fn interrupt(&self) -> &CancellationToken {
        &self.supervision.interrupt
    }

    /// Whether this kernel can enforce the limits on files.
    pub fn confines_files(&self) -> bool {
        self.support > Support::None
    }

    /// The hosts that jobs were refused.
    pub fn blocked_hosts(&self) -> Vec<String> {
        self.firewall.iter().flat_map(Firewall::blocked).collect()
    }

    /// The files that `output` complains of, and that jobs are not given.
    pub fn refused_paths_in(&self, output: &str) -> Vec<PathBuf> {
        if !self.confines_files() {
            return Vec::new();
        }
        self.supervision.refused_reads.paths_in(output)
    }

    /// The hosts and the files that jobs were refused, with the lines that would allow them.
    pub fn advice_on_refusals(&self) -> Option<String> {
        // What an agent was refused there may be the solution.
        if self.is_sealed {
            return None;
        }
        let hosts = self.firewall.as_ref().and_then(Firewall::advice);
        let files = self.supervision.refused_reads.advice();
        let files = files.filter(|_| self.confines_files());
        let advice: Vec<_> = hosts.into_iter().chain(files).collect();
        (!advice.is_empty()).then(|| advice.join(" "))
    }

    pub async fn spawn(&self, mut job: Job) -> Result<Process> {
        job.env = self.env.clone().into_iter().chain(job.env).collect();
        if job.writes {
            job.set("PATH", self.project_search_path());
        }
        let network = self.network_for(&mut job).await;
        let files = self.confines_files().then(|| self.files_for(&job));
        let view = self.view_for(&job, files.as_ref());
        // A proxy's URL may hold a password, so it gets through only where Galley's own proxy is not needed.
        let mut env: Variables = environment::outer_proxy().collect();
        env.retain(|_, url| network.is_none() && self.lifted.is_none() || !url.contains('@'));
        env.extend(job.env);
        let instructions = Instructions {
            // A job of Galley's own user that does not write has nothing to gain from one.
            has_own_view: (job.writes || self.account.is_some()) && can_have_own_view(),
            view,
            files,
            writes: job.writes,
            shares_temp: job.shares_temp,
            argv: job.argv,
            env,
            directory: self.checkout.clone(),
            stdin: job.stdin,
            account: self.account.clone(),
            network,
            owns_system_temp: std::env::var_os(OWNS_TEMP).is_some(),
        };
        let process = Process::start(&instructions, job.stderr, self.supervision.clone()).await?;
        self.latest_warden.store(process.id(), Ordering::Relaxed);
        Ok(process)
    }

    async fn network_for(&self, job: &mut Job) -> Option<NetworkLimits> {
        let firewall = self.firewall.as_ref().filter(|_| !job.needs_open_network)?;
        Some(match self.lifted {
            Some(Lifted::WritesAndHosts) => NetworkLimits::lifted(),
            Some(Lifted::Writes) | None => firewall.admit(job).await,
        })
    }

    fn view_for(&self, job: &Job, files: Option<&FileLimits>) -> View {
        let mut view = self.view.clone();
        if let Some(files) = files.filter(|_| job.writes) {
            view.system_temp = SystemTemp::stand_in(files, &self.temp);
        }
        view
    }

    /// What a job that works on the project may write.
    pub(super) fn project_folders(&self) -> Vec<PathBuf> {
        self.files_for(&Job::shell("")).writable
    }

    fn project_search_path(&self) -> String {
        let mut folders = Vec::new();
        for tools in PROJECT_TOOLS {
            folders.push(self.checkout.join(tools).display().to_string());
        }
        for tools in HOME_TOOLS {
            folders.push(self.home.join(tools).display().to_string());
        }
        if let Some(rest) = self.env.get("PATH") {
            folders.push(rest.clone());
        }
        folders.join(":")
    }

    fn files_for(&self, job: &Job) -> FileLimits {
        let mut files = self.files.clone();
        let own = job.folders.iter().chain(&job.stderr);
        files.writable.extend(own.cloned());
        if job.writes {
            let project = [&self.checkout, &self.home, &self.temp];
            files.writable.extend(project.map(PathBuf::clone));
        }
        files
    }

    /// Holds the running job still until the result is dropped. A job that runs as Galley's own user has nothing
    /// to gain from racing it, and is left alone.
    pub async fn freeze(&self) -> Result<Frozen> {
        match self.account {
            Some(_) => descendants::freeze(self.latest_warden.load(Ordering::Relaxed)).await,
            None => Ok(Frozen::default()),
        }
    }

    /// What jobs can do here that they should not, worded to follow "agents and checks". Empty if all guards hold.
    pub async fn gaps(&self) -> Result<Vec<String>> {
        let probe = Probe::new(&self.sensitive, &self.files, self.support)?;
        let mut process = self.spawn(probe.job()).await?;
        let mut output = String::new();
        while let Some(line) = process.line().await? {
            output += &String::from_utf8_lossy(&line);
        }
        ensure!(
            process.finish()? == Exit::SUCCESS,
            "The sandbox cannot start a shell: {}",
            output.trim()
        );
        let mut gaps = probe.gaps(&output);
        if self.account.is_none() {
            gaps.push(Gap::SameUser);
        }
        if !self.wants_open_network && !network::is_supported() {
            gaps.push(Gap::OpenNetwork);
        }
        Ok(gaps.iter().map(Gap::to_string).collect())
    }
}

/// The file that tells jobs with a view of their own where their user's home is.
fn own_passwd(account: Option<&Account>, places: &Places) -> Option<PathBuf> {
    if !can_have_own_view() {
        return None;
    }
    let uid = account.map_or(Uid::effective(), |account| Uid::from_raw(account.uid));
    let file = places.scratch.join("passwd");
    view::write_passwd(&file, uid, places.home).ok()?;
    Some(file)
}
