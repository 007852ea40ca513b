//! Probes of how Galley is asked for work and reports on it: people, runs, the label and an issue.

use anyhow::{Result, ensure};

use super::findings::{Findings, Probe};
use super::scratch::ScratchName;
use crate::forge::github::comments::{self, Conversation};
use crate::forge::github::issues::{self, NewIssue};
use crate::forge::github::{GitHub, labels, runs, trust};
use crate::handlers::job::Job;
use crate::handlers::runner;
use crate::ids::IssueNumber;
use crate::onboarding::{Diagnosis, Level};
use crate::report::{LABELS, self_check};

const NEEDS_ISSUES: &str =
    "The token needs `issues: write`, and the repository needs Issues turned on.";
const WRITERS: Probe = Probe {
    subject: "writers",
    success: "whoever started this run is known as one",
    fix: "The token needs `metadata: read`.",
};
const RUNS: Probe = Probe {
    subject: "workflow runs",
    success: "Galley can tell whether one is alive",
    fix: "The token needs `actions: read`.",
};
const LABEL: Probe = Probe {
    subject: "label",
    success: "it exists",
    fix: NEEDS_ISSUES,
};
const ISSUE: Probe = Probe {
    subject: "issue",
    success: "opened, and read with its history",
    fix: NEEDS_ISSUES,
};
const COMMENT: Probe = Probe {
    subject: "comment",
    success: "posted, and found again",
    fix: "Use `GITHUB_TOKEN`, an App or a personal access token, with `issues: write`.",
};
const STATE_LABEL: Probe = Probe {
    subject: "state label",
    success: "added and removed",
    fix: NEEDS_ISSUES,
};

pub async fn try_all(job: &Job, scratch: &ScratchName, findings: &mut Findings) {
    let github = &job.github;
    findings.add_or_fail(&WRITERS, look_up_actor(github).await);
    findings.add(look_up_run(job).await);
    findings.add_or_fail(&LABEL, look_up_label(github, &job.label).await);

    let Some(issue) = findings.judge(&ISSUE, open_issue(github, scratch).await) else {
        return findings.skip(&[&COMMENT, &STATE_LABEL], &ISSUE);
    };
    findings.judge(&COMMENT, comment(github, issue).await);
    findings.judge(&STATE_LABEL, add_and_remove_label(github, issue).await);
}

async fn look_up_actor(github: &GitHub) -> Result<Diagnosis> {
    let actor = runner::required("GITHUB_ACTOR")?;
    if trust::is_writer(github, &actor).await? {
        return Ok(Diagnosis::ok(WRITERS.subject, WRITERS.success));
    }
    Ok(Diagnosis::warning(
        WRITERS.subject,
        format!("GitHub does not name {actor} as one"),
        "Only people with write permission can start a task. Have one of them run the check.",
    ))
}

/// Without this, a dead run holds its task until the lease ends. Tasks still work.
async fn look_up_run(job: &Job) -> Diagnosis {
    let (run, attempt) = job.context.run;
    match runs::has_ended(&job.github, run, attempt).await {
        Ok(_) => Diagnosis::ok(RUNS.subject, RUNS.success),
        Err(error) => Diagnosis {
            level: Level::Warning,
            ..RUNS.failure(&error)
        },
    }
}

async fn look_up_label(github: &GitHub, label: &str) -> Result<Diagnosis> {
    if labels::exists(github, label).await? {
        return Ok(Diagnosis::ok(LABEL.subject, LABEL.success));
    }
    let fix = format!("Run `gh label create {label}`.");
    Ok(Diagnosis::warning(LABEL.subject, "it does not exist", fix))
}

async fn open_issue(github: &GitHub, scratch: &ScratchName) -> Result<IssueNumber> {
    let new = NewIssue {
        title: &scratch.title(),
        body: self_check::EXPLANATION,
        labels: &[],
    };
    let number = issues::open(github, &new, async || {
        let own = issues::newest_own(github).await?;
        let opened = own.iter().find(|issue| issue.title == new.title);
        Ok(opened.map(|issue| issue.number))
    })
    .await?;
    issues::read(github, number).await?;
    Ok(number)
}

async fn comment(github: &GitHub, issue: IssueNumber) -> Result<()> {
    let conversation = Conversation::Issue(issue);
    comments::answer(github, conversation, "self-check", self_check::COMMENT).await?;
    ensure!(
        comments::has_answered(github, conversation, "self-check").await?,
        "GitHub does not show the comment as this token's own, so Galley would post everything twice"
    );
    Ok(())
}

async fn add_and_remove_label(github: &GitHub, issue: IssueNumber) -> Result<()> {
    let [working, ..] = LABELS;
    labels::add(github, issue, working).await?;
    labels::remove(github, issue, working).await
}
