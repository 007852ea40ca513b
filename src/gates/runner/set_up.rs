//! Runs the profile's set-up: on the base, and again on each tree that differs in a file which it reads.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tracing::info;

use super::check_run::RunEnd;
use super::check_runner::{CheckRunner, folder_name};
use super::command::{Finished, in_proportion_to};
use super::inputs::{Inputs, folders_of};
use super::set_up_results::{SetUpResult, SetUpResults};
use crate::change::{Change, path_text};
use crate::contract::SetupCommand;
use crate::evidence::Evidence;
use crate::ids::TreeId;
use crate::lang::{declares_dependencies, is_manifest};
use crate::sandbox::Job;
use crate::task::TreeRole;
use crate::text::{fenced, one_line};
use crate::workspace::{Entries, Layer};

/// One run of the set-up commands.
struct SetUpRun<'a> {
    tree: &'a TreeId,
    /// From the base to the tree.
    changes: &'a [Change],
    is_for_change: bool,
    /// The index of the first command to run. What those before it leave is in place.
    first: usize,
    time_limit: Option<Duration>,
    evidence: &'a Evidence,
}

impl CheckRunner<'_> {
    /// Runs set-up on the base, unless that has been done.
    pub async fn set_up(&mut self) -> Result<()> {
        if self.cache.set_up.is_some() {
            return Ok(());
        }
        let commands = &self.standards.environment.setup;
        let mut stages = vec![self.workspace.start_afresh(self.base).await?];
        if !commands.is_empty() {
            self.workspace.outdate_earlier_builds(self.base).await?;
        }
        let run = SetUpRun {
            tree: &self.base.tree,
            changes: &[],
            is_for_change: true,
            first: 0,
            time_limit: None,
            evidence: &self.setup_evidence.clone(),
        };
        let started = Instant::now();
        let trusted = self.sandbox.for_base_setup()?;
        // A stage would keep the logins that the commands before it have left.
        let kept_stages = (!self.has_logins()).then_some(&mut stages);
        let mut runner = self.in_sandbox(&trusted.sandbox);
        let result = runner.run_setup_commands(&run, kept_stages).await;
        trusted.end().await?;
        let mut result = result?;
        let took = started.elapsed();

        let last_stage = stages.last().cloned().unwrap_or_default();
        match &mut result.end {
            Ok(layer) if commands.is_empty() => *layer = last_stage,
            Ok(layer) => self.save_into(layer, &last_stage).await?,
            Err(failed) => bail!(failure_on_base(failed)),
        }
        if let Ok(layer) = &result.end {
            self.workspace.keep_as_base(layer.clone());
        }
        let paths = self.repository().paths(&self.base.tree).await?;
        let folders = paths.iter().flat_map(|path| folders_of(path));
        let folders = folders.map(String::from).collect();
        self.cache.set_up = Some(SetUpResults::new(commands, folders, result, stages, took));
        Box::pin(self.open_memory()).await
    }

    /// Puts `tree` in place for an agent, with what set-up makes of it, and nothing that an earlier job has left. If
    /// set-up fails on it, the agent gets what set-up made of the base.
    pub async fn prepare(&mut self, tree: &TreeId) -> Result<()> {
        self.set_up().await?;
        let changes = self.repository().changes(&self.base.tree, tree).await?;
        let result = self.set_up_for(tree, TreeRole::Change, &changes).await?;
        let mut layer = match &result.end {
            Ok(layer) => layer.clone(),
            Err(_) => self.base_layer(),
        };
        // If set-up edits a file only because of the change, as it may a lock file, that edit is the agent's to make.
        let edited_on_base = self.set_up_results().base.edited_paths();
        layer
            .edits
            .retain(|(path, _)| edited_on_base.contains(path.as_str()));
        self.check_out_over(&layer, tree, &changes).await
    }

    /// What set-up makes of `tree`, which has these `changes`. It runs only if no result holds for the tree's files.
    pub(super) async fn set_up_for(
        &mut self,
        tree: &TreeId,
        role: TreeRole,
        changes: &[Change],
    ) -> Result<Rc<SetUpResult>> {
        let is_for_change = role == TreeRole::Change;
        let results = self.set_up_results();
        let result = match results.find(changes, is_for_change) {
            Some(result) => result,
            None => {
                let run = SetUpRun {
                    tree,
                    changes,
                    is_for_change,
                    first: results.first_stale(&results.base, changes).unwrap_or(0),
                    time_limit: time_limit(results.took, changes),
                    evidence: &self.evidence.folder(folder_name(role)),
                };
                Rc::new(self.set_up_again(run).await?)
            }
        };
        self.set_up_results_mut().keep(result.clone());
        Ok(result)
    }

    /// Checks `tree` out with `layer`.
    pub(super) async fn check_out_over(
        &mut self,
        layer: &Layer,
        tree: &TreeId,
        changes: &[Change],
    ) -> Result<()> {
        self.workspace
            .check_out_layer(self.base, tree, layer)
            .await?;
        // A build tool would take a backdated file for one that it has built already.
        self.workspace
            .touch(changes.iter().map(|change| change.path.as_str()))
    }

    /// Adds what the base's checks have built to the caches that every tree starts with.
    pub(super) async fn keep_build_caches(&mut self) -> Result<()> {
        let layer = self.workspace.keep_caches().await?;
        Rc::make_mut(&mut self.set_up_results_mut().base).end = Ok(layer);
        Ok(())
    }

    /// Runs the stale commands. On top of the base's result they are quick, but they may keep output whose source is
    /// gone, or refuse to run twice. From where they started on the base, they give just what a new checkout would.
    async fn set_up_again(&mut self, mut run: SetUpRun<'_>) -> Result<SetUpResult> {
        let _hosts = self.sandbox.for_later_setup();
        let base = self.set_up_results().base.clone();
        let base_layer = self.base_layer();
        let must_be_exact = run.is_for_change
            && !self.has_logins()
            && self.set_up_results().outdates_output(run.changes);
        let mut result = None;
        if !must_be_exact {
            result = self.set_up_on_top(&run, &base_layer).await?;
        }
        let mut result = match result {
            Some(result) => result,
            None => {
                let stages = &self.set_up_results().stages;
                run.first = run.first.min(stages.len() - 1);
                let stage = stages[run.first].with_caches_of(&base_layer);
                self.check_out_over(&stage, run.tree, run.changes).await?;
                self.run_setup_commands(&run, None).await?
            }
        };
        // A command that finds part of its work done reads only the rest.
        for (inputs, on_base) in result.inputs.iter_mut().zip(&base.inputs) {
            inputs.include(on_base);
        }
        if let Ok(layer) = &mut result.end {
            self.save_into(layer, &base_layer).await?;
        }
        Ok(result)
    }

    /// `None` if the result cannot be believed.
    async fn set_up_on_top(
        &mut self,
        run: &SetUpRun<'_>,
        base_layer: &Layer,
    ) -> Result<Option<SetUpResult>> {
        self.check_out_over(base_layer, run.tree, run.changes)
            .await?;
        let result = self.run_setup_commands(run, None).await?;
        let results = self.set_up_results_mut();
        let is_repeatable = results
            .repeatable_from
            .is_some_and(|first| first <= run.first);
        let is_believed = match &result.end {
            Ok(_) => result.has_redone(&results.base),
            Err(failed) => is_repeatable || failed.end == RunEnd::TimedOut,
        };
        if result.end.is_ok() && !is_repeatable {
            results.repeatable_from = Some(run.first);
        }
        Ok(is_believed.then_some(result))
    }

    /// Runs the commands on the files that are in place, and adds to `stages` what is there between two of them. The
    /// result's layer has only its edits so far.
    async fn run_setup_commands(
        &mut self,
        run: &SetUpRun<'_>,
        mut stages: Option<&mut Vec<Layer>>,
    ) -> Result<SetUpResult> {
        let commands = &self.standards.environment.setup;
        let mut result = SetUpResult {
            changes: run.changes.to_vec(),
            inputs: vec![Inputs::default(); commands.len()],
            first_to_edit: None,
            is_for_change: run.is_for_change,
            end: Ok(Layer::default()),
        };
        for (index, command) in commands.iter().enumerate().skip(run.first) {
            if let Some(stages) = stages.as_mut().filter(|_| index > 0) {
                stages.push(self.workspace.save_layer(&stages[index - 1]).await?);
            }
            let (finished, inputs) = self.run_setup_command(command, run).await?;
            result.inputs[index] = inputs;
            if finished.end != RunEnd::Exited(0) {
                result.end = Err(finished);
                break;
            }
            let edits = self.workspace.edits_to(run.tree).await?;
            for (path, _) in &edits {
                result.first_to_edit.get_or_insert(index);
                result.inputs[index].add_file(path);
            }
            result.end = Ok(Layer::default().with_edits(edits));
        }
        Ok(result)
    }

    async fn run_setup_command(
        &self,
        command: &SetupCommand,
        run: &SetUpRun<'_>,
    ) -> Result<(Finished, Inputs)> {
        info!("  set-up: {}", one_line(&command.run, 100));
        let root = self.workspace.root();
        let git_index = self.workspace.settle_jobs_index();
        let mut tracked = self.workspace.tracked_entries().await?;
        tracked.add(git_index.clone(), root);
        let mut job = Job::shell(&command.run);
        job.env.extend(command.env.clone());
        let log = (run.evidence, "setup.log");
        let running = self.run_job(&command.run, job, run.time_limit, log);
        let (finished, read) = tracked.read_during(running).await?;
        Ok((finished?, inputs_in(read, root, &git_index)))
    }

    /// Adds the files that are in place to `layer`, which has only its edits so far.
    async fn save_into(&mut self, layer: &mut Layer, similar: &Layer) -> Result<()> {
        let saved = self.workspace.save_layer(similar).await?;
        *layer = saved.with_edits(layer.edits.clone());
        Ok(())
    }

    /// Whether set-up on the base is given logins, without which a later run may be unable to fetch it all again.
    fn has_logins(&self) -> bool {
        !self.standards.environment.setup_pass_env.is_empty()
    }

    /// What set-up left on the base, without its edits to tracked files.
    fn base_layer(&self) -> Layer {
        let layer = self.set_up_results().base.end.as_ref().ok();
        layer.cloned().unwrap_or_default().with_edits(Vec::new())
    }

    fn set_up_results(&self) -> &SetUpResults {
        let results = self.cache.set_up.as_ref();
        results.expect("set-up runs on the base first")
    }

    fn set_up_results_mut(&mut self) -> &mut SetUpResults {
        let results = self.cache.set_up.as_mut();
        results.expect("set-up runs on the base first")
    }
}

/// The time for something that `took` so long on the base, on a tree with these `changes`. A new dependency may take
/// any time to fetch and build.
pub(super) fn time_limit(took: Duration, changes: &[Change]) -> Option<Duration> {
    let mut paths = changes.iter().map(|change| change.path.as_str());
    let changes_manifest = paths.any(|path| is_manifest(path) || declares_dependencies(path));
    (!changes_manifest).then(|| in_proportion_to(took))
}

fn inputs_in(read: Option<Entries>, root: &Path, git_index: &Path) -> Inputs {
    let mut inputs = Inputs::default();
    let Some(mut read) = read else {
        inputs.is_unseen = true;
        return inputs;
    };
    inputs.lists_all = read.files.remove(git_index);
    let in_checkout = |path: &Path| {
        let relative = path.strip_prefix(root).unwrap_or(path);
        path_text(relative.as_os_str().as_encoded_bytes())
    };
    for file in &read.files {
        inputs.add_file(&in_checkout(file));
    }
    for folder in &read.folders {
        inputs.add_listing(&in_checkout(folder));
    }
    inputs
}

fn failure_on_base(failed: &Finished) -> String {
    let how = match failed.end {
        RunEnd::TimedOut => "ran past `limits.check_seconds`",
        RunEnd::NotInstalled => "needs a program that is not installed where Galley runs",
        RunEnd::Flooded => "printed without end",
        RunEnd::Exited(_) | RunEnd::SetupFailed => "failed on the base",
    };
    format!(
        "The set-up command `{}` {how}. Mend that, or give the right commands under `setup` in \
         `.galley/environment.yaml`. `galley init` finds some that work, and writes them there.\n\n{}",
        failed.command,
        fenced(&failed.output, "")
    )
}
