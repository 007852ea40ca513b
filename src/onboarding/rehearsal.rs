//! Tries the profiles as a run would: set-up and every check, in the sandbox, on a copy of `HEAD`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::Diagnosis;
use crate::contract::{Check, Files, Standards};
use crate::engine::{Interrupt, ending_of, sandbox_for};
use crate::evidence::Evidence;
use crate::gates::{CheckRun, CheckRunner, Results, RunCache, RunEnd};
use crate::ids::{CommitId, Revision};
use crate::input::{InvalidInput, Problem};
use crate::sandbox::Account;
use crate::text::{clip, count};
use crate::workspace::{Git, Workspace};

/// The repository that the user is in.
pub struct Stage {
    pub root: PathBuf,
    /// The files of `HEAD`.
    pub files: Files,
    head: Revision,
    workspace: Workspace,
}

/// What came of running set-up and the checks.
pub struct Rehearsal {
    /// If set-up worked, the first are one for each check.
    pub diagnoses: Vec<Diagnosis>,
    /// `None` if no check ran.
    pub passed_tests: Option<usize>,
}

impl Stage {
    pub async fn open() -> Result<Self> {
        let root = git(
            &["rev-parse", "--show-toplevel"],
            "This is no git repository. Run it in your clone.",
        );
        let root = PathBuf::from(root.await?);
        let head = git(
            &["rev-parse", "--verify", "HEAD"],
            "Galley reads commits, and there is none. Commit first.",
        );
        let head = CommitId(head.await?);
        let workspace = Workspace::beside(&root, Account::unprivileged()?).await?;
        let head = workspace.repository.revision(&head).await?;
        let files = workspace.repository.standards_files(&head.tree).await?;
        Ok(Self {
            root,
            files,
            head,
            workspace,
        })
    }

    /// The standards with `.galley/` as it is on disk, so that a profile can be tried before it is committed.
    pub fn standards(&self) -> Result<Result<Standards, Problem>> {
        let mut files = self.files.clone();
        files.text.retain(|path, _| !path.starts_with(".galley/"));
        for entry in WalkDir::new(self.root.join(".galley"))
            .max_depth(2)
            .into_iter()
            .flatten()
        {
            let path = entry
                .path()
                .strip_prefix(&self.root)?
                .to_string_lossy()
                .into_owned();
            if Standards::reads(&path) {
                let bytes =
                    fs::read(entry.path()).with_context(|| format!("cannot read {path}"))?;
                files
                    .text
                    .insert(path, String::from_utf8_lossy(&bytes).into());
            }
        }
        Ok(Standards::read(&files))
    }

    pub async fn isolation(
        &self,
        standards: &Standards,
        interrupt: &Interrupt,
    ) -> Result<Diagnosis> {
        let gaps = sandbox_for(&self.workspace, standards, interrupt)?
            .gaps()
            .await?;
        Ok(if gaps.is_empty() {
            Diagnosis::ok("isolation", "every guard of the sandbox holds here")
        } else {
            Diagnosis::warning(
                "isolation",
                format!("on this machine, agents and checks {}", gaps.join(", ")),
                "Run only tasks that you trust here. Full isolation needs root, and Linux with Landlock.",
            )
        })
    }

    pub async fn rehearse(
        &mut self,
        standards: &Standards,
        evidence: &Evidence,
        interrupt: &Interrupt,
    ) -> Result<Rehearsal> {
        rehearse(
            &mut self.workspace,
            standards,
            &self.head,
            evidence,
            interrupt,
        )
        .await
    }
}

/// What git answers in the user's folder. If it fails, that is the user's `mistake`.
async fn git(arguments: &[&str], mistake: &str) -> Result<String> {
    let answer = Git::at(Path::new("."), arguments).text().await;
    answer.map_err(|_| InvalidInput(mistake.into()).into())
}

/// Runs set-up and every check on `head`, in the sandbox.
pub async fn rehearse(
    workspace: &mut Workspace,
    standards: &Standards,
    head: &Revision,
    evidence: &Evidence,
    interrupt: &Interrupt,
) -> Result<Rehearsal> {
    if standards.quality.checks.is_empty() {
        let warning = Diagnosis::warning(
            "checks",
            "there are none, so no change can be proved and acceptance rests on the supervisor",
            "Add the command that runs the tests to `required_checks` in .galley/quality.yaml.",
        );
        return Ok(Rehearsal {
            diagnoses: vec![warning],
            passed_tests: None,
        });
    }
    let sandbox = sandbox_for(workspace, standards, interrupt)?;
    let mut cache = RunCache::default();
    let mut runner = CheckRunner::new(workspace, &sandbox, standards, head, evidence, &mut cache)?;
    let mut diagnoses = Vec::new();
    let mut passed_tests = None;
    match runner.set_up().await {
        Ok(()) => {
            let runs = runner.run_all_on_base().await?;
            passed_tests = Some(runs.iter().map(|run| run.passing_tests().count()).sum());
            let checks = standards.quality.checks.iter().zip(runs);
            diagnoses.extend(checks.map(|(check, run)| diagnose(check, &run)));
        }
        Err(error) if interrupt.reason().is_some() => return Err(error),
        Err(error) => {
            let reason = ending_of(&error, evidence.secrets()).reason;
            diagnoses.push(Diagnosis::problem("set-up", clip(&reason, 2000), AGAIN));
        }
    }
    if let Some(advice) = sandbox.advice_on_refusals() {
        diagnoses.push(Diagnosis::warning("network", "a host was blocked", advice));
    }
    Ok(Rehearsal {
        diagnoses,
        passed_tests,
    })
}

const AGAIN: &str = "Once that is mended, try again with `galley doctor --checks`.";

fn diagnose(check: &Check, run: &CheckRun) -> Diagnosis {
    let subject = &format!("check {}", check.id);
    let passed = run.passing_tests().count();
    let failing: Vec<_> = run.reported_failures().collect();
    match (run.end, &run.results) {
        (RunEnd::NotInstalled, _) => broken(
            subject,
            run,
            "is not installed",
            "Install it, or add that to `setup`.",
        ),
        (RunEnd::Flooded, _) => broken(subject, run, "prints without end", "Make it quieter."),
        (RunEnd::TimedOut, _) => broken(
            subject,
            run,
            "ran out of time",
            "Raise `limits.check_seconds`, or run fewer tests.",
        ),
        (RunEnd::Exited(0), Results::Whole(_)) => {
            Diagnosis::ok(subject, "passes, with no result for each test")
        }
        (RunEnd::Exited(0), Results::Reported(_)) if passed == 0 && failing.is_empty() => {
            Diagnosis::warning(
                subject,
                "works, but runs no test",
                "If the project has tests, correct the command. If not, the first task will bring some.",
            )
        }
        (RunEnd::Exited(0), Results::Reported(_)) if failing.is_empty() => {
            let mut fact = format!("{} passed", count(passed, "test"));
            let skipped = run.reported_tests().count() - passed;
            if skipped > 0 {
                fact += &format!(", and {skipped} skipped");
            }
            Diagnosis::ok(subject, fact)
        }
        (_, Results::Reported(_)) if passed > 0 && !failing.is_empty() => Diagnosis::warning(
            subject,
            format!(
                "{} passed and {} failed, such as `{}`",
                count(passed, "test"),
                failing.len(),
                failing[0].name
            ),
            "No task is blamed for those. If they pass in CI, a service, variable or host is missing here.",
        ),
        (RunEnd::Exited(0), Results::Unreadable(why)) => broken(
            subject,
            run,
            &format!("leaves no report: {why}"),
            "Correct its `report` in .galley/quality.yaml.",
        ),
        // The sandbox's proxy answers so when it cannot connect.
        _ if run.output.contains("502 Bad Gateway") => broken(
            subject,
            run,
            "needs a host that this machine cannot reach",
            "Check the network, and HTTPS_PROXY if you need one. The check itself may be right.",
        ),
        _ if !check.required => Diagnosis::warning(subject, "fails, but is not required", AGAIN),
        _ => broken(
            subject,
            run,
            "fails before any change",
            "Mend the project, or the check in .galley/quality.yaml.",
        ),
    }
}

fn broken(subject: &str, run: &CheckRun, what: &str, fix: &str) -> Diagnosis {
    let fact = format!("`{}` {what}\n{}", run.command, clip(&run.output, 1200));
    Diagnosis::problem(subject, fact, format!("{fix} {AGAIN}"))
}
