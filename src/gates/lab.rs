//! The one primitive behind the gates: run checks on a given tree, cleanly, at the checkout's own path.
//!
//! A second work tree would silently test the wrong code, because editable installs point at the first.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use tracing::info;

use super::reports;
use crate::contract::{Check, Report, Standards};
use crate::evidence::Evidence;
use crate::ids::{Revision, TreeId};
use crate::lang::is_manifest;
use crate::review::{CheckRun, End, Results};
use crate::sandbox::{Exit, Job, Sandbox, excerpt};
use crate::secrets::{Secrets, Stream};
use crate::task::Outcome;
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
    /// The output of the last command, redacted.
    spool: PathBuf,
    /// By tree, check and selection.
    runs: HashMap<Key, Rc<CheckRun>>,
    has_warm_caches: bool,
}

type Key = (TreeId, String, Option<String>);

/// What to run checks on.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub tree: &'a TreeId,
    /// Its name in the log and the evidence.
    pub label: &'a str,
    /// A command that runs part of the check, in place of the check's own.
    pub selection: Option<&'a str>,
    /// By that command, or by a tree that lacks the other tests.
    pub is_narrow: bool,
    /// Run it although the result is known, and do not remember this one.
    pub is_rerun: bool,
    /// A limit below `limits.check_seconds`.
    pub time: Option<Duration>,
}

impl<'a> Subject<'a> {
    pub fn new(tree: &'a TreeId, label: &'a str) -> Self {
        Self {
            tree,
            label,
            selection: None,
            is_narrow: false,
            is_rerun: false,
            time: None,
        }
    }

    pub fn again(self) -> Self {
        Self {
            is_rerun: true,
            ..self
        }
    }

    fn key(&self, check: &Check) -> Key {
        (
            self.tree.clone(),
            check.id.clone(),
            self.selection.map(String::from),
        )
    }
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
        evidence
            .secrets()
            .learn_passed(&standards.environment.pass_env);
        let lab = Self {
            standards: standards.clone(),
            base: base.clone(),
            secrets: evidence.secrets().clone(),
            sandbox: sandbox.clone(),
            spool: workspace.private_folder("output")?.join("spool"),
            runs: HashMap::new(),
            has_warm_caches: false,
        };
        workspace.check_out(base, &base.tree).await?;
        let learning = sandbox.learn_hosts();
        let failed = lab.run_setup(evidence).await?;
        drop(learning);
        if let Some(failed) = failed {
            let how = match failed.end {
                End::TimedOut => "ran past `limits.check_seconds`",
                End::NotInstalled => "needs a program that is not installed where Galley runs",
                _ => "failed on the base",
            };
            let (command, output) = (failed.command, fenced(&failed.output, ""));
            let fix = "Mend that, or give the right commands under `setup` in `.galley/environment.yaml`.";
            return Err(Outcome::Failed
                .because(format!(
                    "The set-up command `{command}` {how}. {fix}\n\n{output}"
                ))
                .into());
        }
        workspace.keep_baseline().await?;
        Ok(lab)
    }

    pub(super) fn knows(&self, subject: Subject, check: &Check) -> bool {
        !subject.is_rerun && self.runs.contains_key(&subject.key(check))
    }

    /// The run of each of `checks`, made now unless it is known.
    pub(super) async fn run(
        &mut self,
        workspace: &mut Workspace,
        subject: Subject<'_>,
        checks: &[&Check],
        evidence: &Evidence,
    ) -> Result<Vec<Rc<CheckRun>>> {
        let unknown: Vec<_> = checks
            .iter()
            .copied()
            .filter(|check| !self.knows(subject, check))
            .collect();
        let runs = self
            .run_anew(workspace, subject, &unknown, evidence)
            .await?
            .into_iter()
            .map(Rc::new);
        if subject.is_rerun {
            return Ok(runs.collect());
        }
        if *subject.tree == self.base.tree && !unknown.is_empty() && !self.has_warm_caches {
            workspace.keep_caches().await?;
            self.has_warm_caches = true;
        }
        self.runs.extend(
            unknown
                .into_iter()
                .map(|check| subject.key(check))
                .zip(runs),
        );
        Ok(checks
            .iter()
            .map(|check| self.runs[&subject.key(check)].clone())
            .collect())
    }

    /// Forgets the runs that only one attempt could ask for, so that memory does not grow with the attempts.
    pub(super) fn forget_all_but(&mut self, trees: &[&TreeId]) {
        self.runs
            .retain(|(tree, ..), _| *tree == self.base.tree || trees.contains(&tree));
    }

    async fn run_anew(
        &self,
        workspace: &mut Workspace,
        subject: Subject<'_>,
        checks: &[&Check],
        evidence: &Evidence,
    ) -> Result<Vec<CheckRun>> {
        let Some(last) = checks.last() else {
            return Ok(Vec::new());
        };
        let evidence = evidence.folder(
            &subject
                .label
                .replace("the ", "")
                .replace("'s", "")
                .replace(' ', "-"),
        );
        workspace.check_out_clean(&self.base, subject.tree).await?;
        let changes = workspace
            .repository
            .changes(&self.base.tree, subject.tree)
            .await?;
        if changes.iter().any(|change| is_manifest(&change.path)) {
            if let Some(failed) = self.run_setup(&evidence).await? {
                return Ok(checks
                    .iter()
                    .map(|check| never_started(check, &failed))
                    .collect());
            }
            workspace.undo_edits(subject.tree).await?;
        }
        workspace.touch(changes.iter().map(|change| change.path.as_str()))?;
        let mut runs = Vec::new();
        for check in &self.standards.quality.checks {
            if checks.iter().any(|wanted| wanted.id == check.id) {
                let (part, again) = (
                    if subject.is_narrow { "part of " } else { "" },
                    if subject.is_rerun { ", again" } else { "" },
                );
                info!("  running {part}{} on {}{again}", check.id, subject.label);
                runs.push(self.run_check(workspace, check, subject, &evidence).await?);
            } else if check.may_build() {
                self.run_check(
                    workspace,
                    check,
                    Subject::new(subject.tree, subject.label),
                    &evidence,
                )
                .await?;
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
            let run = self
                .run_command(&command.run, None, "setup.log", evidence)
                .await?;
            if run.end != End::Exited(0) {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    async fn run_check(
        &self,
        workspace: &Workspace,
        check: &Check,
        subject: Subject<'_>,
        evidence: &Evidence,
    ) -> Result<CheckRun> {
        if let Some(report) = &check.report {
            reports::delete_old(report, workspace.root())?;
        }
        let commands = subject
            .selection
            .map_or_else(|| check.commands.clone(), |command| vec![command.into()]);
        for (index, command) in commands.iter().enumerate() {
            let run = self
                .run_command(
                    command,
                    subject.time,
                    &format!("{}.log", check.id),
                    evidence,
                )
                .await?;
            if run.end != End::NotInstalled || index + 1 == commands.len() {
                let results = match &check.report {
                    Some(report) => self.read_report(report, workspace).await?,
                    None => Results::whole(&check.id, run.end, &run.output),
                };
                return Ok(CheckRun { results, ..run });
            }
        }
        bail!("the check `{}` has no command", check.id)
    }

    async fn read_report(&self, report: &Report, workspace: &Workspace) -> Result<Results> {
        let reading = reports::read(report, workspace.root(), &self.spool, &self.secrets);
        Ok(match reading.await {
            Ok(suite) => Results::Reported(suite),
            Err(error) => Results::Unreadable(format!("{error:#}")),
        })
    }

    async fn run_command(
        &self,
        command: &str,
        time: Option<Duration>,
        log: &str,
        evidence: &Evidence,
    ) -> Result<CheckRun> {
        let mut spool = File::create(&self.spool)?;
        let mut stream = Stream::of_log(&self.secrets);
        let mut written = 0;
        let started = Instant::now();
        let mut process = self.sandbox.spawn(Job::shell(command)).await?;
        let drain = process.drain(|chunk| {
            written += chunk.len() as u64;
            ensure!(
                written <= MAX_OUTPUT_BYTES,
                "`{command}` printed more than 2 GiB. Make it quieter"
            );
            if let Some(scanned) = stream.push(chunk) {
                spool.write_all(&scanned.redacted())?;
            }
            Ok(())
        });
        let limit = Duration::from_secs(self.standards.environment.limits.check_seconds)
            .min(time.unwrap_or(Duration::MAX));
        let end = match (tokio::time::timeout(limit, drain).await, process.finish()?) {
            (Err(_), _) => End::TimedOut,
            (Ok(Err(error)), _) => return Err(error),
            (Ok(Ok(())), Exit::NOT_FOUND) => End::NotInstalled,
            (Ok(Ok(())), Exit(code)) => End::Exited(code),
        };
        spool.write_all(&stream.finish().redacted())?;
        let output = excerpt(&self.spool, EVIDENCE_BYTES)?;
        evidence
            .log(log)?
            .line(&format!("$ {command}\n{output}\n[{end:?}]"))?;
        let (output, results) = (
            clip(output.trim(), EXCERPT_BYTES).into(),
            Results::Whole(Default::default()),
        );
        Ok(CheckRun {
            command: command.into(),
            end,
            output,
            took: started.elapsed(),
            results,
        })
    }
}

fn never_started(check: &Check, setup: &CheckRun) -> CheckRun {
    let results = match check.report {
        Some(_) => Results::Unreadable("set-up failed".into()),
        None => Results::whole(&check.id, End::SetupFailed, &setup.output),
    };
    CheckRun {
        end: End::SetupFailed,
        results,
        ..setup.clone()
    }
}
