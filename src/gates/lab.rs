//! The one primitive behind the gates: run checks on a given tree, cleanly, at the checkout's own path.
//!
//! A second work tree would silently test the wrong code, because editable installs point at the first.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tracing::info;

use super::reports;
use crate::contract::{Check, Standards, is_manifest};
use crate::evidence::Evidence;
use crate::review::{CheckRun, End};
use crate::sandbox::{Exit, Job, Sandbox, excerpt};
use crate::secrets::Secrets;
use crate::state::{Outcome, Revision, TreeId};
use crate::text::{clip, fenced, one_line};
use crate::workspace::Workspace;

/// Of a command's output: what is read at all, what the evidence keeps, and what an agent is shown.
const MAX_OUTPUT_BYTES: u64 = 2 << 30;
const EVIDENCE_BYTES: usize = 1 << 20;
const EXCERPT_BYTES: usize = 6000;

pub struct Lab {
    pub(super) standards: Standards,
    pub(super) base: Revision,
    pub(super) secrets: Secrets,
    sandbox: Sandbox,
    /// The output of the last command.
    spool: PathBuf,
    /// By tree and check.
    runs: HashMap<(TreeId, String), Rc<CheckRun>>,
}

/// A tree to run checks on, and what to call it in the log and the evidence.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub tree: &'a TreeId,
    pub label: &'a str,
}

impl Lab {
    /// Runs set-up on the base. What it leaves is what every later run of a check starts from.
    pub async fn set_up(
        workspace: &mut Workspace,
        sandbox: &Sandbox,
        standards: &Standards,
        base: &Revision,
        evidence: &Evidence,
    ) -> Result<Self> {
        let lab = Self {
            standards: standards.clone(),
            base: base.clone(),
            secrets: evidence.secrets().clone(),
            sandbox: sandbox.clone(),
            spool: workspace.private_folder("output")?.join("spool"),
            runs: HashMap::new(),
        };
        workspace.check_out(base, &base.tree).await?;
        if let Some(failed) = lab.run_setup(evidence).await? {
            let how = match failed.end {
                End::TimedOut => "ran past `limits.check_seconds`",
                End::NotInstalled => "needs a program that is not installed where Galley runs",
                _ => "failed on the base",
            };
            let (command, output) = (failed.command, fenced(&failed.output, ""));
            let fix = "Mend that, or give the right commands under `setup` in `.galley/environment.yaml`.";
            return Err(Outcome::Failed
                .because(format!("The set-up command `{command}` {how}. {fix}\n\n{output}"))
                .into());
        }
        workspace.keep_baseline().await?;
        Ok(lab)
    }

    /// The run of each of `checks` on a tree, made now unless it is known.
    pub(super) async fn run(
        &mut self,
        workspace: &mut Workspace,
        subject: Subject<'_>,
        checks: &[&Check],
        evidence: &Evidence,
    ) -> Result<Vec<Rc<CheckRun>>> {
        let key = |check: &Check| (subject.tree.clone(), check.id.clone());
        let unknown: Vec<_> =
            checks.iter().copied().filter(|check| !self.runs.contains_key(&key(check))).collect();
        let runs = self.run_anew(workspace, subject, &unknown, evidence).await?;
        self.runs.extend(unknown.into_iter().map(key).zip(runs.into_iter().map(Rc::new)));
        Ok(checks.iter().map(|check| self.runs[&key(check)].clone()).collect())
    }

    pub(super) async fn run_anew(
        &self,
        workspace: &mut Workspace,
        subject: Subject<'_>,
        checks: &[&Check],
        evidence: &Evidence,
    ) -> Result<Vec<CheckRun>> {
        let Some(last) = checks.last() else { return Ok(Vec::new()) };
        let evidence = evidence.folder(&subject.label.replace(' ', "-"));
        workspace.check_out_clean(&self.base, subject.tree).await?;
        let changes = workspace.repository.changes(&self.base.tree, subject.tree).await?;
        if changes.iter().any(|change| is_manifest(&change.path)) {
            if let Some(failed) = self.run_setup(&evidence).await? {
                return Ok(vec![CheckRun { end: End::SetupFailed, ..failed }; checks.len()]);
            }
            workspace.undo_edits(subject.tree).await?;
        }
        let mut runs = Vec::new();
        for check in &self.standards.quality.checks {
            // A check without a report may be the build that a later one needs.
            let is_wanted = checks.iter().any(|wanted| wanted.id == check.id);
            if is_wanted || (check.report.is_none() && check.paths.is_empty()) {
                info!("  {} on the {}", check.id, subject.label);
                let run = self.run_check(workspace, check, &evidence).await?;
                runs.extend(is_wanted.then_some(run));
            }
            if check.id == last.id {
                break;
            }
        }
        Ok(runs)
    }

    /// The first set-up command that fails, if one does.
    async fn run_setup(&self, evidence: &Evidence) -> Result<Option<CheckRun>> {
        for command in &self.standards.environment.setup {
            info!("  set-up: {}", one_line(&command.run, 100));
            let run = self.run_command(&command.run, "setup.log", evidence).await?;
            if run.end != End::Exited(0) {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    async fn run_check(&self, workspace: &Workspace, check: &Check, evidence: &Evidence) -> Result<CheckRun> {
        if let Some(report) = &check.report {
            reports::delete_old(report, workspace.root())?;
        }
        let mut commands = check.commands.iter().peekable();
        while let Some(command) = commands.next() {
            let mut run = self.run_command(command, &format!("{}.log", check.id), evidence).await?;
            if run.end != End::NotInstalled || commands.peek().is_none() {
                let read = |report| reports::read(report, workspace.root(), &self.spool);
                run.report =
                    check.report.as_ref().map(|report| read(report).map_err(|error| format!("{error:#}")));
                return Ok(run);
            }
        }
        bail!("the check `{}` has no command", check.id)
    }

    async fn run_command(&self, command: &str, log: &str, evidence: &Evidence) -> Result<CheckRun> {
        let (mut spool, mut written) = (File::create(&self.spool)?, 0);
        let mut process = self.sandbox.spawn(Job::shell(command)).await?;
        let drain = process.drain(|chunk| {
            written += chunk.len() as u64;
            ensure!(written <= MAX_OUTPUT_BYTES, "`{command}` printed more than 2 GiB. Make it quieter");
            Ok(spool.write_all(chunk)?)
        });
        let limit = Duration::from_secs(self.standards.environment.limits.check_seconds);
        let end = match (tokio::time::timeout(limit, drain).await, process.finish()?) {
            (Err(_), _) => End::TimedOut,
            (Ok(Err(error)), _) => return Err(error),
            (Ok(Ok(())), Exit::NOT_FOUND) => End::NotInstalled,
            (Ok(Ok(())), Exit(code)) => End::Exited(code),
        };
        let output = excerpt(&self.spool, EVIDENCE_BYTES)?;
        let output = self.secrets.redact(&output);
        evidence.log(log)?.line(&format!("$ {command}\n{output}\n[{end:?}]"))?;
        Ok(CheckRun {
            command: command.into(),
            end,
            output: clip(output.trim(), EXCERPT_BYTES).into(),
            report: None,
        })
    }
}
