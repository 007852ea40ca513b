//! Probes of the project and the runner: the profiles, the model keys, isolation, set-up and the checks.

use anyhow::{Context, Result};

use super::findings::{Findings, Probe};
use crate::agent::{KeyCheck, Prompts, check_keys, ensure_installed};
use crate::contract::{AgentSettings, Contract, Standards, Task};
use crate::engine::{RunContext, sandbox_for};
use crate::forge::github::GitHub;
use crate::forge::github::branches::{self, Branch};
use crate::handlers::job::Job;
use crate::ids::Revision;
use crate::onboarding::rehearsal::rehearse;
use crate::onboarding::{Diagnosis, Level};
use crate::workspace::{Repository, Workspace};

pub const BASE: Probe = Probe {
    subject: "base branch",
    success: "read and fetched",
    fix: "The token needs `contents: write`, and `pr.base` has to name a branch.",
};
pub const PROFILES: Probe = Probe {
    subject: "profiles",
    success: "valid",
    fix: "Correct the file on the default branch. `galley doctor` tries it before you commit.",
};
const AGENTS: Probe = Probe {
    subject: "agents",
    success: "each has its program and a credential",
    fix: "Add a model's key as a secret, and pass it to Galley's step.",
};
const ISOLATION: Probe = Probe {
    subject: "isolation",
    success: "every guard of the sandbox holds",
    fix: "Use a runner with root or passwordless sudo, and Linux 5.19 or later with Landlock. \
          To run without that, set the input `isolation: best_effort`.",
};
const CHECKS: Probe = Probe {
    subject: "set-up and checks",
    success: "they work",
    fix: "Try them on your own machine with `galley doctor --checks`.",
};
pub const RUNNER_PROBES: [&Probe; 2] = [&ISOLATION, &CHECKS];

/// What a task would start from.
pub struct Project {
    pub base_branch: Branch,
    pub base: Revision,
    /// `None` if the profiles cannot be read.
    standards: Option<Standards>,
}

impl Project {
    pub fn wants_signatures(&self) -> bool {
        let standards = self.standards.as_ref();
        self.base_branch.wants_signatures()
            || standards.is_some_and(|standards| standards.environment.pr.signed_commits)
    }
}

/// Reads the profiles from the default branch, and fetches the base that they name.
pub async fn read(
    github: &GitHub,
    repository: &Repository,
    findings: &mut Findings,
) -> Option<Project> {
    let (default_branch, tip) = match fetch_default_branch(github, repository).await {
        Ok(default) => default,
        Err(error) => {
            findings.add(BASE.failure(&error));
            findings.skip(&[&PROFILES], &BASE);
            return None;
        }
    };
    let standards = findings.judge(&PROFILES, read_standards(repository, &tip).await);
    findings.judge(
        &BASE,
        fetch_base(github, repository, default_branch, standards).await,
    )
}

async fn fetch_default_branch(
    github: &GitHub,
    repository: &Repository,
) -> Result<(Branch, Revision)> {
    let branch = branches::default_branch(github).await?;
    let tip = repository.obtain(github.remote(), branch.tip()).await?;
    Ok((branch, tip))
}

async fn read_standards(repository: &Repository, tip: &Revision) -> Result<Standards> {
    let standards = repository.standards(&tip.tree).await?;
    Prompts::new(&standards.prompts)?;
    Ok(standards)
}

async fn fetch_base(
    github: &GitHub,
    repository: &Repository,
    default_branch: Branch,
    standards: Option<Standards>,
) -> Result<Project> {
    let settings = standards
        .as_ref()
        .map(|standards| &standards.environment.pr);
    let base_branch = match settings.and_then(|settings| settings.base.as_ref()) {
        Some(name) => {
            let branch = branches::read(github, name, name).await?.base;
            branch.with_context(|| format!("there is no branch `{name}`"))?
        }
        None => default_branch,
    };
    Ok(Project {
        base: repository
            .obtain(github.remote(), base_branch.tip())
            .await?,
        base_branch,
        standards,
    })
}

/// Looks whether the agents could start, and tries each key with a request that costs nothing.
pub async fn try_models(context: &RunContext, project: Option<&Project>, findings: &mut Findings) {
    let credentials = &context.credentials;
    let contract = match project.and_then(|project| project.standards.clone()) {
        Some(standards) => {
            match Contract::new(Task::default(), standards, &credentials.available()) {
                Ok(contract) => Some(contract),
                Err(problem) => {
                    findings.add(Diagnosis::problem(
                        AGENTS.subject,
                        problem.cause,
                        problem.fix,
                    ));
                    None
                }
            }
        }
        None => {
            findings.skip(&[&AGENTS], &PROFILES);
            None
        }
    };
    let mut agents = Vec::new();
    if let Some(contract) = &contract {
        agents = vec![&contract.executor, &contract.supervisor];
        findings.add(match try_programs(context, &agents).await {
            Ok(()) => Diagnosis::ok(AGENTS.subject, AGENTS.success),
            Err(lack) => Diagnosis::problem(AGENTS.subject, "one cannot start", lack),
        });
    }
    for KeyCheck { name, failure } in check_keys(credentials, &agents, &context.http).await {
        findings.add(match failure {
            Some(failure) => Diagnosis::problem(&name, failure.cause, failure.fix),
            None => Diagnosis::ok(&name, "the credential is accepted"),
        });
    }
}

/// Installs the agents' programs as a task would. The error says what keeps one from starting.
async fn try_programs(context: &RunContext, agents: &[&AgentSettings]) -> Result<(), String> {
    let interrupt = context.interrupt.token();
    for agent in agents {
        if let Some(lack) = context.credentials.lack(agent) {
            return Err(lack);
        }
        let installed = interrupt.run_until_cancelled(ensure_installed(agent.cli));
        installed.await.ok_or("the run was cancelled")??;
    }
    Ok(())
}

/// Tries the sandbox, and runs set-up and the checks in it.
pub async fn try_runner(
    job: &Job,
    workspace: &mut Workspace,
    project: &Project,
    findings: &mut Findings,
) {
    let standards = project.standards.clone().unwrap_or_default();
    let isolation = judge_isolation(&job.context, workspace, &standards)
        .await
        .unwrap_or_else(|error| ISOLATION.failure(&error));
    let may_run = isolation.level != Level::Problem;
    findings.add(isolation);
    if !may_run {
        return findings.skip(&[&CHECKS], &ISOLATION);
    }
    if project.standards.is_none() {
        return findings.skip(&[&CHECKS], &PROFILES);
    }
    match run_checks(job, workspace, &project.base, &standards).await {
        Ok(rows) => {
            for row in rows {
                findings.add(row);
            }
        }
        Err(_) if job.context.interrupt.reason().is_some() => {}
        Err(error) => findings.add(CHECKS.failure(&error)),
    }
}

async fn judge_isolation(
    context: &RunContext,
    workspace: &Workspace,
    standards: &Standards,
) -> Result<Diagnosis> {
    let gaps = sandbox_for(workspace, standards, &context.interrupt)?
        .gaps()
        .await?;
    if gaps.is_empty() {
        return Ok(Diagnosis::ok(ISOLATION.subject, ISOLATION.success));
    }
    let fact = format!("agents and checks {}", gaps.join(", "));
    Ok(if context.needs_isolation {
        Diagnosis::problem(ISOLATION.subject, fact, ISOLATION.fix)
    } else {
        let fix = "`isolation: best_effort` allows this. Run only tasks that you trust.";
        Diagnosis::warning(ISOLATION.subject, fact, fix)
    })
}

async fn run_checks(
    job: &Job,
    workspace: &mut Workspace,
    base: &Revision,
    standards: &Standards,
) -> Result<Vec<Diagnosis>> {
    workspace
        .repository
        .use_lfs(base, job.github.remote())
        .await?;
    let evidence = job.context.evidence.folder("check");
    let interrupt = &job.context.interrupt;
    let rehearsal = rehearse(workspace, standards, base, &evidence, interrupt).await?;
    Ok(rehearsal.diagnoses)
}
