//! The order of a check's probes.

use super::findings::{Findings, Probe};
use super::project::{self, Project};
use super::scratch::ScratchName;
use super::{access, clean_up, publishing};
use crate::handlers::job::{Job, give_back};
use crate::handlers::outputs::Outputs;
use crate::onboarding::Diagnosis;
use crate::task::Ending;
use crate::workspace::Repository;

const SIGN_IN: Probe = Probe {
    subject: "signing in",
    success: "the inputs give a token",
    fix: "Correct the inputs `github_token`, or `app_id` and `app_private_key`. Nothing else was tried.",
};
const CHECKOUT: Probe = Probe {
    subject: "checkout",
    success: "Galley can work in it",
    fix: "Run actions/checkout before Galley, with no `path`.",
};

/// The ending of a check that got no token.
pub fn cannot_start(error: anyhow::Error, outputs: &mut Outputs) -> Ending {
    let mut findings = Findings::default();
    findings.judge::<()>(&SIGN_IN, Err(error));
    outputs.add_to_summary(&findings.summary());
    findings.ending()
}

pub async fn run(job: &mut Job) -> Ending {
    let mut findings = Findings::default();
    let scratch = ScratchName::new(job.context.run);
    let cancel = job.context.interrupt.token();
    let mut workspace = findings.judge(&CHECKOUT, job.borrow_checkout().await);
    let repository = workspace
        .as_ref()
        .map(|workspace| workspace.repository.clone());

    // GitHub comes first and is cleaned up at once, so that nothing is left there while the slow checks run.
    let probes = try_github(job, repository.as_ref(), &scratch, &mut findings);
    let project = cancel.run_until_cancelled(probes).await.flatten();
    clean_up::own(&job.github, repository.as_ref(), &scratch, &mut findings).await;

    let probes = project::try_models(&job.context, project.as_ref(), &mut findings);
    cancel.run_until_cancelled(probes).await;
    if !cancel.is_cancelled() {
        match (&mut workspace, &project) {
            (Some(workspace), Some(project)) => {
                project::try_runner(job, workspace, project, &mut findings).await;
            }
            (Some(_), None) => findings.skip(&project::RUNNER_PROBES, &project::BASE),
            (None, _) => findings.skip(&project::RUNNER_PROBES, &CHECKOUT),
        }
    }
    if let Some(workspace) = workspace {
        give_back(workspace).await;
    }

    if cancel.is_cancelled() {
        findings.add(Diagnosis::problem(
            "the rest",
            "the run was cancelled",
            "Run the check again.",
        ));
    }
    job.context
        .evidence
        .write_json("check.json", &findings.rows());
    job.outputs.add_to_summary(&findings.summary());
    findings.ending()
}

/// Tries all that Galley reads from GitHub and writes to it, and gives what it read of the project.
async fn try_github(
    job: &Job,
    repository: Option<&Repository>,
    scratch: &ScratchName,
    findings: &mut Findings,
) -> Option<Project> {
    clean_up::leftovers(&job.github, repository, findings).await;
    access::try_all(job, scratch, findings).await;
    let Some(repository) = repository else {
        findings.skip(&[&project::BASE, &project::PROFILES], &CHECKOUT);
        findings.skip(&publishing::all_probes(), &CHECKOUT);
        return None;
    };
    let Some(project) = project::read(&job.github, repository, findings).await else {
        findings.skip(&publishing::all_probes(), &project::BASE);
        return None;
    };
    publishing::try_all(job, repository, &project, scratch, findings).await;
    Some(project)
}
