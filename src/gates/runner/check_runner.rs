//! Runs checks on a given tree, cleanly, at the checkout's own path.
//!
//! A second work tree would silently test the wrong code, because editable installs point at the first.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::check_run::{CheckRun, RunEnd};
use super::command::{Command, Finished};
use super::lanes::Lanes;
use super::memory::Memory;
use super::narrowing::Narrowing;
use super::needs::Needs;
use super::reporters::Reporters;
use super::request::{Extent, Lane, RunKey, RunRequest};
use super::set_up_results::SetUpResults;
use crate::contract::{Check, Standards};
use crate::evidence::Evidence;
use crate::ids::{Revision, TreeId};
use crate::sandbox::{Job, Sandbox};
use crate::secrets::Secrets;
use crate::task::{SandboxFault, TreeRole};
use crate::workspace::{Repository, Workspace};

/// The runner of one repository's checks against one base. It holds the workspace for as long as it lives.
pub struct CheckRunner<'a> {
    pub(super) workspace: &'a mut Workspace,
    pub(super) sandbox: &'a Sandbox,
    pub(super) standards: &'a Standards,
    pub(super) base: &'a Revision,
    pub(super) cache: &'a mut RunCache,
    pub(super) outlet: Outlet,
    /// The folder for the log of set-up on the base.
    pub(super) setup_evidence: Evidence,
    /// The folder in which each tree gets one for its logs.
    pub(super) evidence: Evidence,
}

/// Where a command leaves its output and its reports, each in place of the last one's.
#[derive(Clone)]
pub(super) struct Outlet {
    /// The file that holds its output.
    pub spool: PathBuf,
    /// The file that stays empty if it makes no network socket, and is missing if that cannot be seen.
    socket_log: PathBuf,
    pub reporters: Reporters,
}

impl Outlet {
    pub fn new(workspace: &Workspace) -> Result<Self> {
        let folder = workspace.private_folder("output")?;
        Ok(Self {
            spool: folder.join("spool"),
            socket_log: folder.join("sockets"),
            reporters: Reporters::install(workspace)?,
        })
    }

    /// Whether the last check was seen to keep off the network, loopback included.
    pub fn was_offline(&self) -> bool {
        self.socket_log.metadata().is_ok_and(|log| log.len() == 0)
    }
}

/// What one [`CheckRunner`] leaves for the next, so that set-up and the base's runs are not repeated for each
/// attempt. It holds for one base and one set of standards.
#[derive(Default)]
pub struct RunCache {
    /// `None` until set-up has run on the base.
    pub(super) set_up: Option<SetUpResults>,
    pub(super) needs: Needs,
    pub(super) lanes: Lanes,
    pub(super) memory: Memory,
    /// Each runner writes over the last one's files, which may be large.
    outlet: Option<Outlet>,
    pub(super) side_outlet: Option<Outlet>,
    /// The checks whose builds of the base are in the caches.
    warm_checks: HashSet<String>,
    pub(super) runs: HashMap<RunKey, Rc<CheckRun>>,
    /// By the key of a tree's full run, a further run there in which tests failed.
    pub(super) second_runs: HashMap<RunKey, Rc<CheckRun>>,
    /// The checks whose runners can be told which tests to leave out.
    pub(super) filterable: RefCell<HashSet<String>>,
    pub(super) sandbox_faults: Vec<SandboxFault>,
    /// The checks that do better without the variables that name Galley's proxy.
    pub(super) without_proxy: HashSet<String>,
}

impl RunCache {
    /// The cache for a task, with what an earlier run of Galley has `stored` of the base's checks.
    pub fn with_stored(stored: Option<serde_json::Value>) -> Self {
        let memory = Memory {
            is_wanted: true,
            stored,
            ..Memory::default()
        };
        Self {
            memory,
            ..Self::default()
        }
    }

    /// What to store for a later run.
    pub fn to_stored(&self) -> Option<serde_json::Value> {
        let mut kept = self.memory.kept.clone();
        kept.needs = self.needs.clone();
        kept.lanes = self.lanes.clone();
        kept.to_stored().or(self.memory.stored.clone())
    }
}

impl<'a> CheckRunner<'a> {
    pub fn new(
        workspace: &'a mut Workspace,
        sandbox: &'a Sandbox,
        standards: &'a Standards,
        base: &'a Revision,
        evidence: &Evidence,
        cache: &'a mut RunCache,
    ) -> Result<Self> {
        evidence
            .secrets()
            .learn_passed(&standards.environment.pass_env);
        let outlet = match &cache.outlet {
            Some(outlet) => outlet.clone(),
            None => Outlet::new(workspace)?,
        };
        cache.outlet = Some(outlet.clone());
        Ok(Self {
            workspace,
            sandbox,
            standards,
            base,
            cache,
            outlet,
            setup_evidence: evidence.clone(),
            evidence: evidence.clone(),
        })
    }

    /// Puts the checks' logs in a folder of their own.
    pub fn logging_to(self, evidence: Evidence) -> Self {
        Self { evidence, ..self }
    }

    /// This runner, with its jobs in another sandbox.
    pub(super) fn in_sandbox<'b>(&'b mut self, sandbox: &'b Sandbox) -> CheckRunner<'b> {
        CheckRunner {
            workspace: self.workspace,
            sandbox,
            standards: self.standards,
            base: self.base,
            cache: self.cache,
            outlet: self.outlet.clone(),
            setup_evidence: self.setup_evidence.clone(),
            evidence: self.evidence.clone(),
        }
    }

    pub(in crate::gates) fn repository(&self) -> &Repository {
        &self.workspace.repository
    }

    pub(in crate::gates) fn standards(&self) -> &'a Standards {
        self.standards
    }

    pub(in crate::gates) fn base(&self) -> &'a Revision {
        self.base
    }

    pub(in crate::gates) fn secrets(&self) -> &Secrets {
        self.evidence.secrets()
    }

    /// A run on the base of each of the profile's checks, in their order.
    pub async fn run_all_on_base(&mut self) -> Result<Vec<Rc<CheckRun>>> {
        let checks: Vec<_> = self.standards.quality.checks.iter().collect();
        self.run_each(RunRequest::new(&self.base.tree, TreeRole::Base), &checks)
            .await
    }

    /// A run of each of `checks`, which are in the profile's order. Only those that are not known are made.
    pub(in crate::gates) async fn run_each(
        &mut self,
        request: RunRequest<'_>,
        checks: &[&Check],
    ) -> Result<Vec<Rc<CheckRun>>> {
        let mut unknown = checks.to_vec();
        unknown.retain(|check| !self.knows(request, check));
        if !unknown.is_empty() {
            self.set_up().await?;
            let runs = match Box::pin(self.run_side_by_side(request, &unknown)).await? {
                Some(runs) => runs,
                None => self.run_afresh(request, &unknown).await?,
            };
            if request.is_rerun {
                return Ok(runs.into_iter().map(Rc::new).collect());
            }
            self.remember(request, &unknown, runs).await?;
        }
        Ok(checks
            .iter()
            .map(|check| self.cache.runs[&request.key(check)].clone())
            .collect())
    }

    /// Notes the `runs` of `checks` that were just made for `request`, and looks into what fails on the base.
    pub(super) async fn remember(
        &mut self,
        request: RunRequest<'_>,
        checks: &[&Check],
        runs: Vec<CheckRun>,
    ) -> Result<()> {
        let keys = checks.iter().map(|check| request.key(check));
        let runs: Vec<_> = runs.into_iter().map(Rc::new).collect();
        self.cache.runs.extend(keys.zip(runs.clone()));
        if *request.tree != self.base.tree {
            return Ok(());
        }
        self.warm_build_caches(checks).await?;
        if request.extent == Extent::Full && !request.stops_at_first_failure {
            for (check, run) in checks.iter().zip(runs) {
                self.outdate_kept_run(check, &run);
                if check.required {
                    Box::pin(self.find_sandbox_faults(check, &run)).await?;
                }
            }
        }
        Ok(())
    }

    /// Keeps what `checks` have just built of the base, the first time that each runs there. Nothing else is safe to
    /// keep for other trees.
    pub(super) async fn warm_build_caches(&mut self, checks: &[&Check]) -> Result<()> {
        let is_warm = |check: &&Check| self.cache.warm_checks.contains(&check.id);
        if !checks.iter().all(is_warm) {
            self.keep_build_caches().await?;
            let ids = checks.iter().map(|check| check.id.clone());
            self.cache.warm_checks.extend(ids);
        }
        Ok(())
    }

    /// The full run of `check` on the base, if that is known.
    pub(in crate::gates) fn run_on_base(&self, check: &Check) -> Option<&Rc<CheckRun>> {
        let key = RunRequest::new(&self.base.tree, TreeRole::Base).key(check);
        self.cache.runs.get(&key)
    }

    pub(super) fn forget_run_on_base(&mut self, check: &Check) {
        let key = RunRequest::new(&self.base.tree, TreeRole::Base).key(check);
        self.cache.runs.remove(&key);
        let faults = &mut self.cache.sandbox_faults;
        faults.retain(|fault| fault.check != check.id);
    }

    pub(in crate::gates) async fn run(
        &mut self,
        request: RunRequest<'_>,
        check: &Check,
    ) -> Result<Rc<CheckRun>> {
        Ok(self.run_each(request, &[check]).await?.remove(0))
    }

    pub(in crate::gates) async fn run_narrow(
        &mut self,
        request: RunRequest<'_>,
        check: &Check,
        narrowing: &Narrowing,
    ) -> Result<Rc<CheckRun>> {
        let tree = &match narrowing {
            Narrowing::Prune(removals) => self.repository().splice(request.tree, removals).await?,
            Narrowing::Select(_) | Narrowing::Filter(_) => request.tree.clone(),
        };
        let extent = narrowing.extent(request.tree);
        self.run(
            RunRequest {
                tree,
                extent,
                ..request
            },
            check,
        )
        .await
    }

    /// Whether [`Self::run`] would answer without running anything.
    pub(super) fn knows(&self, request: RunRequest, check: &Check) -> bool {
        !request.is_rerun && self.cache.runs.contains_key(&request.key(check))
    }

    /// Forgets the runs on all trees but these and the base, so that memory does not grow with the attempts.
    pub(in crate::gates) fn forget_runs_except_on(&mut self, trees: &[&TreeId]) {
        for runs in [&mut self.cache.runs, &mut self.cache.second_runs] {
            runs.retain(|key, _| key.tree == self.base.tree || trees.contains(&&key.tree));
        }
        if let Some(set_up) = &mut self.cache.set_up {
            set_up.forget_failures();
        }
    }

    /// Runs the first of the check's commands that is installed, on the files that are checked out.
    pub(super) async fn run_check(
        &self,
        check: &Check,
        request: RunRequest<'_>,
        evidence: &Evidence,
    ) -> Result<CheckRun> {
        let commands = match request.selection() {
            Some(command) => vec![command.to_owned()],
            None => check.commands.clone(),
        };
        let log_name = format!("{}.log", check.id);
        let outlet = self.outlet_for(request);
        let _ = fs::remove_file(&outlet.socket_log);
        let mut last = None;
        for command in &commands {
            let mut job = Job::shell(command);
            job.env.extend(check.env.clone());
            job.hides_proxy = self.cache.without_proxy.contains(&check.id);
            job.shares_temp = request.lane != Lane::Only;
            job.socket_log = Some(outlet.socket_log.clone());
            self.prepare_reports(check, request, &mut job)?;
            let log = (evidence, log_name.as_str());
            let mut command = self.command(command, request.time_limit, outlet, log);
            // Any linter may print a tick, but a check that names its report is known to run tests.
            let names_report = check
                .report
                .as_ref()
                .is_some_and(|report| !report.is_auto());
            command.test_ran = request.test_ran.filter(|_| names_report);
            let finished = command.run(job, self.sandbox).await?;
            if last.insert(finished).end != RunEnd::NotInstalled {
                break;
            }
        }
        let finished = last.with_context(|| format!("the check `{}` has no command", check.id))?;
        let results = self.read_results(check, request, &finished).await?;
        Ok(finished.with(results))
    }

    pub(super) async fn run_job(
        &self,
        text: &str,
        job: Job,
        time_limit: Option<Duration>,
        log: (&Evidence, &str),
    ) -> Result<Finished> {
        let command = self.command(text, time_limit, &self.outlet, log);
        command.run(job, self.sandbox).await
    }

    fn command<'c>(
        &self,
        text: &'c str,
        time_limit: Option<Duration>,
        outlet: &'c Outlet,
        log: (&'c Evidence, &'c str),
    ) -> Command<'c> {
        let of_profile = Duration::from_secs(self.standards.environment.limits.check_seconds);
        Command {
            text,
            time_limit: of_profile.min(time_limit.unwrap_or(Duration::MAX)),
            spool: &outlet.spool,
            log,
            test_ran: None,
        }
    }

    pub(super) fn outlet_for(&self, request: RunRequest) -> &Outlet {
        match (request.lane, &self.cache.side_outlet) {
            (Lane::Side, Some(outlet)) => outlet,
            _ => &self.outlet,
        }
    }
}

/// The name of a tree's folder in the evidence.
pub(super) fn folder_name(role: TreeRole) -> &'static str {
    match role {
        TreeRole::Base => "base",
        TreeRole::Change => "change",
        TreeRole::ChangeWithFindingTest => "change-with-finding-test",
        TreeRole::Skeleton => "skeleton",
        TreeRole::ChangeWithOldTests => "change-with-base-tests",
        TreeRole::ChangeWithEditsPutBack => "change-with-edits-put-back",
        TreeRole::BaseWithOneEdit => "base-with-one-edit",
        TreeRole::BaseWithNewTests => "base-with-change-tests",
        TreeRole::BaseWithOneCriterion => "base-with-one-criterion-tests",
        TreeRole::Tripped => "change-with-failing-assertions",
        TreeRole::Hollow => "base-with-empty-declarations",
        TreeRole::Mutants => "change-with-mutants",
        TreeRole::ChangeWithoutHunk => "change-with-one-hunk-undone",
    }
}
