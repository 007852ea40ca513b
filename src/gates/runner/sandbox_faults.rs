//! Finds out whether what fails on the base fails only in Galley's sandbox.
//!
//! Such a test would be excused as failing already, and could then hide any regression. The base is trusted code, so
//! it is run again with limits lifted. That costs nothing while the base passes, and one narrow run if its failures are
//! its own.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use tracing::{info, warn};

use super::check_run::CheckRun;
use super::check_runner::CheckRunner;
use super::query::{Reference, TestQuery};
use super::request::RunRequest;
use super::symptoms::{Symptom, asks_for_an_engine};
use crate::contract::Check;
use crate::lang::TestStatus;
use crate::report;
use crate::sandbox::{Lifted, Sandbox};
use crate::secrets::reserved;
use crate::task::{Guard, SandboxFault, TreeRole};

/// A check's full run on the base, and those of its symptoms that nothing explains yet.
struct Case<'a> {
    check: &'a Check,
    run: &'a CheckRun,
    unexplained: Vec<Symptom<'a>>,
    faults: Vec<SandboxFault>,
}

impl<'a> Case<'a> {
    fn take(&mut self, is_explained: impl Fn(Symptom<'a>) -> bool) -> Vec<Symptom<'a>> {
        self.unexplained
            .extract_if(.., |symptom| is_explained(*symptom))
            .collect()
    }

    fn blame(&mut self, guard: Guard, symptoms: &[Symptom]) {
        if symptoms.is_empty() {
            return;
        }
        let tests = symptoms.iter().filter_map(|symptom| symptom.test());
        self.faults.push(SandboxFault {
            check: self.check.id.clone(),
            tests: tests.map(|test| test.name.clone()).collect(),
            guard,
        });
    }
}

impl CheckRunner<'_> {
    /// The tests of `check` that the sandbox fails on the base, once the check has run there.
    pub(in crate::gates) fn sandbox_faults(&self, check: &Check) -> Vec<SandboxFault> {
        let faults = self.cache.sandbox_faults.iter();
        faults
            .filter(|fault| fault.check == check.id)
            .cloned()
            .collect()
    }

    /// Looks into the failures of `run`, the first full run of `check` on the base.
    pub(super) async fn find_sandbox_faults(
        &mut self,
        check: &Check,
        run: &CheckRun,
    ) -> Result<()> {
        let mut case = Case {
            check,
            run,
            unexplained: Symptom::all_in(run),
            faults: Vec::new(),
        };
        blame_lack_of_engine(&mut case);
        if !case.unexplained.is_empty() {
            self.blame_lifted_limits(&mut case).await?;
        }
        let paths = self.refused_paths(run, &case.unexplained);
        let refused = case.take(|symptom| !self.refused_paths(run, &[symptom]).is_empty());
        case.blame(Guard::Reads(texts(&paths)), &refused);

        for fault in &case.faults {
            warn!("{}", report::sandbox_fault(fault));
        }
        self.cache.sandbox_faults.extend(case.faults);
        Ok(())
    }

    async fn blame_lifted_limits(&mut self, case: &mut Case<'_>) -> Result<()> {
        let confined = self.sandbox;
        let (Some(open), Some(writing)) = (
            confined.lift(Lifted::WritesAndHosts),
            confined.lift(Lifted::Writes),
        ) else {
            return Ok(());
        };
        info!(
            "  {} fails on the base, so it is tried with fewer limits",
            case.check.id
        );
        let lifted = self.rerun_in(&open, case, &case.unexplained).await?;
        let mut cured = case.take(|symptom| symptom.is_gone_in(&lifted));
        if cured.is_empty() {
            return Ok(());
        }
        // A flake may have passed by chance.
        let control = self.rerun_in(confined, case, &cured).await?;
        cured.retain(|symptom| !symptom.is_gone_in(&control));
        if cured.is_empty() {
            return Ok(());
        }
        let with_writes = self.rerun_in(&writing, case, &cured).await?;
        let (by_writes, mut by_hosts): (Vec<_>, Vec<_>) = cured
            .into_iter()
            .partition(|symptom| symptom.is_gone_in(&with_writes));
        let paths = self.refused_paths(case.run, &by_writes);
        case.blame(Guard::Writes(folders_of(&paths)), &by_writes);

        if !by_hosts.is_empty()
            && let Some(better) = self.try_without_proxy(case, &by_hosts).await?
        {
            by_hosts.retain(|symptom| !symptom.is_gone_in(&better));
        }
        case.blame(Guard::Hosts(confined.blocked_hosts()), &by_hosts);
        Ok(())
    }

    /// Tests of HTTP clients notice the variables that name Galley's proxy. If the check does better without them, it
    /// goes without them from now on, and that run becomes the base's.
    async fn try_without_proxy(
        &mut self,
        case: &Case<'_>,
        symptoms: &[Symptom<'_>],
    ) -> Result<Option<Rc<CheckRun>>> {
        let request = RunRequest::new(&self.base.tree, TreeRole::Base);
        self.cache.without_proxy.insert(case.check.id.clone());
        let run = self.run(request.again(), case.check).await?;
        let cures_any = symptoms.iter().any(|symptom| symptom.is_gone_in(&run));
        let breaks_any = case.run.passing_tests().any(|test| !run.passes(test));
        if !cures_any || breaks_any {
            self.cache.without_proxy.remove(&case.check.id);
            return Ok(None);
        }
        self.cache.runs.insert(request.key(case.check), run.clone());
        Ok(Some(run))
    }

    /// Runs the base in `sandbox`. That run is narrow if the `symptoms` are failing tests, and they fail in it again.
    async fn rerun_in(
        &mut self,
        sandbox: &Sandbox,
        case: &Case<'_>,
        symptoms: &[Symptom<'_>],
    ) -> Result<Rc<CheckRun>> {
        let tests = symptoms.iter().map(|symptom| {
            let test = symptom
                .test()
                .filter(|test| test.status == TestStatus::Failed);
            test.map(|test| &test.name)
        });
        let tests: Vec<_> = tests.collect::<Option<_>>().unwrap_or_default();
        let tree = &self.base.tree;
        let role = TreeRole::Base;
        let query = TestQuery {
            check: case.check,
            tree,
            role,
            tests: &tests,
            files: &[],
            reference: Reference {
                tree,
                role,
                run: case.run,
            },
        };
        query.rerun(&mut self.in_sandbox(sandbox)).await
    }

    /// The paths outside the sandbox that `run` complains of with these `symptoms`.
    fn refused_paths(&self, run: &CheckRun, symptoms: &[Symptom]) -> Vec<PathBuf> {
        let complaints: Vec<_> = symptoms
            .iter()
            .map(|symptom| symptom.complaint(run))
            .collect();
        self.sandbox.refused_paths_in(&complaints.join("\n"))
    }
}

/// Suites often skip what needs an engine, and those tests are as unseen as the ones that fail.
fn blame_lack_of_engine(case: &mut Case) {
    let run = case.run;
    let mut symptoms = case.take(|symptom| asks_for_an_engine(symptom.complaint(run)));
    for test in run.reported_tests() {
        let reason = test.message.as_deref().unwrap_or_default();
        if test.status == TestStatus::Skipped && asks_for_an_engine(reason) {
            symptoms.push(Symptom::Test(test));
        }
    }
    case.blame(Guard::ContainerEngine, &symptoms);
}

fn folders_of(paths: &[PathBuf]) -> Vec<String> {
    let parents = paths.iter().filter_map(|path| path.parent());
    let mut folders: Vec<_> = parents.map(Path::to_owned).collect();
    folders.dedup();
    // Sharing one of those would give away Galley's own credential.
    folders.retain(|folder| !reserved::overlaps(folder));
    texts(&folders)
}

fn texts(paths: &[PathBuf]) -> Vec<String> {
    paths
        .iter()
        .map(|path| path.display().to_string())
        .collect()
}
