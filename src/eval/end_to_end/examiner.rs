//! The one place that holds a case's solution and runs its tests. No agent ever works in its workspace.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::profile::Profile;
use crate::contract::Standards;
use crate::engine::{Interrupt, sandbox_for};
use crate::evidence::Evidence;
use crate::forge::{Forge, Local};
use crate::gates::held_out::{self, NewName};
use crate::gates::{CheckRunner, RunCache};
use crate::host::variable;
use crate::ids::{CommitId, Revision, TreeId};
use crate::sandbox::{Account, Sandbox};
use crate::workspace::Workspace;

pub struct Examiner {
    pub workspace: Workspace,
    pub base: Revision,
    pub solution: TreeId,
    /// The base with the profile under test, and the standards that it then has.
    pub profiled: TreeId,
    pub standards: Standards,
    pub sandbox: Sandbox,
    cache: RunCache,
}

/// What all examiners of one command share.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The repository whose history it is.
    pub root: &'a Path,
    pub profile: &'a Profile,
    pub account: Option<&'a Account>,
    /// The folders with cases and evidence, which no job may read.
    pub hidden: &'a [PathBuf],
}

impl Examiner {
    pub async fn new(
        site: Site<'_>,
        base: &CommitId,
        solution: &CommitId,
        interrupt: &Interrupt,
    ) -> Result<Self> {
        let mut workspace = Workspace::beside(site.root, site.account.cloned()).await?;
        // Its checks get the network that a trial's get, so a test that needs more makes no case.
        workspace.seal(site.hidden.to_vec());
        let repository = workspace.repository.clone();
        let fix = "A case's commits are missing. Fetch the whole history, in a workflow with `fetch-depth: 0`";
        let base = repository.revision(base).await.context(fix)?;
        let solution = repository.revision(solution).await.context(fix)?.tree;
        let profiled = site.profile.laid_over(&base.tree, &repository).await?;
        let mut standards = repository.standards(&profiled).await?;
        keep_only_needed_shares(&mut standards)?;
        let own = Local::open(site.root, None).await?;
        repository.use_lfs(&base, own.remote()).await?;
        Ok(Self {
            sandbox: sandbox_for(&workspace, &standards, interrupt)?,
            workspace,
            base,
            solution,
            profiled,
            standards,
            cache: RunCache::default(),
        })
    }

    pub fn runner(&mut self, evidence: &Evidence) -> Result<CheckRunner<'_>> {
        CheckRunner::new(
            &mut self.workspace,
            &self.sandbox,
            &self.standards,
            &self.base,
            evidence,
            &mut self.cache,
        )
    }

    pub async fn new_names(&self) -> Result<Vec<NewName>> {
        let repository = &self.workspace.repository;
        let test_paths = &self.standards.quality.test_paths;
        held_out::new_names(repository, &self.base.tree, &self.solution, test_paths).await
    }
}

/// What the solution's tests leave in a shared folder, such as a compiler's output, agents can read. So those tests get
/// only the folders that set-up, a check or a passed variable names.
fn keep_only_needed_shares(standards: &mut Standards) -> Result<()> {
    let environment = &mut standards.environment;
    let values: Vec<_> = environment
        .pass_env
        .iter()
        .map(|name| variable(name))
        .collect();
    let named = serde_json::to_string(&(&environment.setup, &standards.quality.checks, values))?;
    environment
        .shared_paths
        .retain(|path| named.contains(path.trim_end_matches('/')));
    Ok(())
}
