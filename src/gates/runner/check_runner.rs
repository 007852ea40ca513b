//! Runs checks on a given tree, cleanly, at the checkout's own path.
//!
//! A second work tree would silently test the wrong code, because editable installs point at the first.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::check_run::{CheckRun, RunEnd};
use super::command::{Command, Finished};
use super::narrowing::Narrowing;
use super::needs::Needs;
use super::reporters::Reporters;
use super::request::{Extent, RunKey, RunRequest};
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
    /// The file that holds the output of the last command.
    pub(super) spool: PathBuf,
    pub(super) reporters: Reporters,
    /// The folder for the log of set-up on the base.
    pub(super) setup_evidence: Evidence,
    /// The folder in which each tree gets one for its logs.
    pub(super) evidence: Evidence,
}

/// What one [`CheckRunner`] leaves for the next, so that set-up and the base's runs are not repeated for each
/// attempt. It holds for one base and one set of standards.
#[derive(Default)]
pub struct RunCache {
    /// `None` until set-up has run on the base.
    pub(super) set_up: Option<SetUpResults>,
    pub(super) needs: Needs,
    /// Each runner writes over the last one's file, which may be large.
    spool: Option<PathBuf>,
    has_warm_build_caches: bool,
    pub(super) runs: HashMap<RunKey, Rc<CheckRun>>,
    reporters: Option<Reporters>,
    /// The checks whose runners can be told which tests to leave out.
    pub(super) filterable: RefCell<HashSet<String>>,
    pub(super) sandbox_faults: Vec<SandboxFault>,
    /// The checks that do better without the variables that name Galley's proxy.
    pub(super) without_proxy: HashSet<String>,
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
        let spool = match &cache.spool {
            Some(path) => path.clone(),
            None => workspace.private_folder("output")?.join("spool"),
        };
        cache.spool = Some(spool.clone());
        let reporters = match &cache.reporters {
            Some(reporters) => reporters.clone(),
            None => Reporters::install(workspace)?,
        };
        cache.reporters = Some(reporters.clone());
        Ok(Self {
            workspace,
            sandbox,
            standards,
            base,
            cache,
            spool,
            reporters,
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
            spool: self.spool.clone(),
            reporters: self.reporters.clone(),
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
            let runs = self
                .run_afresh(request, &unknown)
                .await?
                .into_iter()
                .map(Rc::new);
            if request.is_rerun {
                return Ok(runs.collect());
            }
            self.cache
                .runs
                .extend(unknown.iter().map(|check| request.key(check)).zip(runs));
            // Only what the base has built is safe to keep for the other trees.
            if *request.tree == self.base.tree && !self.cache.has_warm_build_caches {
                self.keep_build_caches().await?;
                self.cache.has_warm_build_caches = true;
            }
            let is_whole = request.extent == Extent::Full && !request.stops_at_first_failure;
            if is_whole && *request.tree == self.base.tree {
                for check in unknown.into_iter().filter(|check| check.required) {
                    let run = self.cache.runs[&request.key(check)].clone();
                    Box::pin(self.find_sandbox_faults(check, &run)).await?;
                }
            }
        }
        Ok(checks
            .iter()
            .map(|check| self.cache.runs[&request.key(check)].clone())
            .collect())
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
        self.cache
            .runs
            .retain(|key, _| key.tree == self.base.tree || trees.contains(&&key.tree));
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
        let mut last = None;
        for command in &commands {
            let mut job = Job::shell(command);
            job.env.extend(check.env.clone());
            job.hides_proxy = self.cache.without_proxy.contains(&check.id);
            self.prepare_reports(check, request, &mut job)?;
            let finished = self
                .run_job(command, job, request.time_limit, (evidence, &log_name))
                .await?;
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
        let of_profile = Duration::from_secs(self.standards.environment.limits.check_seconds);
        let time_limit = of_profile.min(time_limit.unwrap_or(Duration::MAX));
        let command = Command {
            text,
            time_limit,
            spool: &self.spool,
            log,
        };
        command.run(job, self.sandbox).await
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
