//! Spares a later run of Galley the base's run, with what an earlier one has kept.
//!
//! A kept result is never believed alone. A pass counts only if the test passes on the change today, and any other
//! status only if a narrow run of the base shows it again. If a gate fails all the same, the base runs in full, and
//! the gates judge again.

use std::rc::Rc;

use anyhow::Result;
use serde_json::json;
use sha2::{Digest, Sha256};
use tracing::info;

use super::check_run::CheckRun;
use super::check_runner::CheckRunner;
use super::kept::{KeptBase, KeptRun};
use super::reporters::Filter;
use super::request::{Extent, RunRequest};
use crate::contract::Check;
use crate::host::now;
use crate::lang::TestName;
use crate::task::{BaseCheck, TreeRole};

impl CheckRunner<'_> {
    /// Takes up what was stored, if it holds here. The files that are in place have to be just what set-up left.
    pub(super) async fn open_memory(&mut self) -> Result<()> {
        if !self.cache.memory.is_wanted {
            return Ok(());
        }
        let stored = self.cache.memory.stored.take();
        let mut kept = KeptBase::open(stored, self.key_of_base().await?, now());
        // Only the base's run may fill the compilers' caches, and a narrow one does that too.
        if kept.has_build_caches {
            kept.runs
                .retain(|_, run| run.can_be_narrowed || !run.has_report());
        }
        self.cache.needs = kept.needs.clone();
        self.cache.lanes = kept.lanes.clone();
        self.workspace.recall_output_on_base(&kept.output);
        let narrowed = kept.runs.iter().filter(|(_, run)| run.can_be_narrowed);
        let filterable = self.cache.filterable.get_mut();
        filterable.extend(narrowed.map(|(id, _)| id.clone()));
        let must_build = kept.has_build_caches && !kept.runs.is_empty();
        self.cache.memory.kept = kept;
        if must_build {
            self.build_base().await?;
        }
        Ok(())
    }

    async fn key_of_base(&self) -> Result<String> {
        let environment = &self.standards.environment;
        let inputs = json!([
            env!("CARGO_PKG_VERSION"),
            self.base.commit,
            self.standards.quality.checks,
            environment.setup,
            environment.network,
            environment.shared_paths,
            environment.readable_paths,
            self.sandbox.describe_surroundings().await?,
        ]);
        Ok(format!("{:x}", Sha256::digest(inputs.to_string())))
    }

    /// Runs the kept checks on the base with none of their tests, for the sake of what they compile.
    async fn build_base(&mut self) -> Result<()> {
        let checks = self.standards.quality.checks.iter();
        let checks: Vec<_> = checks.filter(|check| self.spares(check)).collect();
        let request = RunRequest {
            extent: Extent::Filtered(&Filter::keeping_none()),
            ..RunRequest::new(&self.base.tree, TreeRole::Base)
        };
        self.run_afresh(request, &checks).await?;
        self.keep_build_caches().await
    }

    /// Whether a kept run of `check` stands in for one on the base, which has not been made.
    pub(in crate::gates) fn spares(&self, check: &Check) -> bool {
        self.cache.memory.run_of(check).is_some() && self.run_on_base(check).is_none()
    }

    /// What the executor was told of the kept run of `check`.
    pub(in crate::gates) fn kept_summary(&self, check: &Check) -> Option<&BaseCheck> {
        Some(&self.cache.memory.run_of(check)?.summary)
    }

    /// Makes the kept run of `check` the base's, if `on_change` and a narrow run bear it out.
    pub(in crate::gates) async fn recall(
        &mut self,
        check: &Check,
        on_change: &CheckRun,
    ) -> Result<()> {
        if !self.spares(check) {
            return Ok(());
        }
        let Some(run) = self.rebuild(check, on_change).await?.map(Rc::new) else {
            self.cache.memory.doubted.insert(check.id.clone());
            return Ok(());
        };
        info!(
            "  {} does on the base what it did in an earlier run",
            check.id
        );
        let key = RunRequest::new(&self.base.tree, TreeRole::Base).key(check);
        self.cache.runs.insert(key, run.clone());
        self.cache.memory.recalled.insert(check.id.clone());
        if check.required {
            self.find_sandbox_faults(check, &run).await?;
        }
        Ok(())
    }

    async fn rebuild(&mut self, check: &Check, on_change: &CheckRun) -> Result<Option<CheckRun>> {
        let Some(kept) = self.cache.memory.run_of(check).cloned() else {
            return Ok(None);
        };
        let Some(tests) = kept.tests_to_try(on_change) else {
            return Ok(None);
        };
        let request = RunRequest::new(&self.base.tree, TreeRole::Base);
        let tried = self.run_part(request, check, on_change, &tests).await?;
        Ok(kept.rebuild(on_change, tried.as_deref()))
    }

    /// Forgets the base's runs that were rebuilt, so that they are made. False if there are none.
    pub(in crate::gates) fn doubt_recalled_runs(&mut self) -> bool {
        let recalled = std::mem::take(&mut self.cache.memory.recalled);
        for check in &self.standards.quality.checks {
            if recalled.contains(&check.id) {
                self.forget_run_on_base(check);
                self.cache.memory.doubted.insert(check.id.clone());
            }
        }
        !recalled.is_empty()
    }

    /// Lets `run`, which has just been made on the base, take the place of any kept one.
    pub(super) fn outdate_kept_run(&mut self, check: &Check, run: &CheckRun) {
        let memory = &mut self.cache.memory;
        memory.doubted.remove(&check.id);
        if let Some(kept) = memory.kept.runs.remove(&check.id) {
            memory
                .setbacks
                .insert(check.id.clone(), kept.setbacks_in(run));
        }
    }

    /// The tests that do worse on the base than they did in an earlier run. An agent and the change have run since
    /// then, and may have spoilt a service or a shared folder.
    pub(in crate::gates) fn setbacks(&self, check: &Check) -> &[TestName] {
        let setbacks = self.cache.memory.setbacks.get(&check.id);
        setbacks.map_or(&[], Vec::as_slice)
    }

    /// Keeps `run`, which `check` has made on the base, if it can stand in for a later one.
    pub(in crate::gates) fn keep(
        &mut self,
        check: &Check,
        run: &CheckRun,
        summary: BaseCheck,
    ) -> Result<()> {
        let is_plain = self.setbacks(check).is_empty()
            && self.sandbox_faults(check).is_empty()
            && !self.cache.without_proxy.contains(&check.id);
        let memory = &self.cache.memory;
        if !memory.is_wanted || !is_plain || memory.kept.runs.contains_key(&check.id) {
            return Ok(());
        }
        let summary = self.secrets().scrub(&summary)?;
        let output = self.secrets().scrub(&self.workspace.output_on_base())?;
        if let Some(run) = KeptRun::of(run, summary, self.can_filter(check)) {
            let kept = &mut self.cache.memory.kept;
            kept.runs.insert(check.id.clone(), run);
            kept.output = output;
            kept.has_build_caches |= self.workspace.has_build_caches();
        }
        Ok(())
    }
}
