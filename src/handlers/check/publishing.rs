//! Probes of how a task's work is saved and shown: the state, commits, a branch, and a pull request with a review.

use anyhow::{Context, Result, ensure};

use super::findings::{Findings, Probe};
use super::project::Project;
use super::scratch::ScratchName;
use crate::forge::Store;
use crate::forge::github::GitHub;
use crate::forge::github::branches::OpenPull;
use crate::forge::github::commits::{self, CommitStatus, MadeCommit, StatusState};
use crate::forge::github::pulls::{self, NewPull, Opening, Readiness};
use crate::forge::github::reviews;
use crate::handlers::job::Job;
use crate::ids::{CommitId, Revision};
use crate::onboarding::Diagnosis;
use crate::report::{PullText, self_check};
use crate::task::TaskState;
use crate::workspace::{Repository, TransferError};

const NEEDS_PULLS: &str = "The token needs `pull-requests: write`.";
const NEEDS_BOTH: &str = "The token needs `pull-requests: write` and `contents: write`.";
const STATE: Probe = Probe {
    subject: "state ref",
    success: "written, read back, and safe from a second writer",
    fix: "The token needs `contents: write`, and no ruleset may forbid `refs/galley/**`.",
};
const SIGNED_COMMIT: Probe = Probe {
    subject: "signed commit",
    success: "GitHub signs for this token",
    fix: "Use `GITHUB_TOKEN` or an App. GitHub does not sign for a personal access token.",
};
const BRANCH: Probe = Probe {
    subject: "branch",
    success: "pushed, and compared with its base",
    fix: "The token needs `contents: write`. Leave `galley/**` out of rules that restrict pushes, \
          and have no branch that is named `galley`.",
};
const STATUS: Probe = Probe {
    subject: "commit status",
    success: "set",
    fix: "The token needs `statuses: write`.",
};
const DRAFT: Probe = Probe {
    subject: "draft pull request",
    success: "opened and edited",
    fix: NEEDS_PULLS,
};
const REVIEW: Probe = Probe {
    subject: "review",
    success: "posted",
    fix: NEEDS_PULLS,
};
const THREAD: Probe = Probe {
    subject: "thread",
    success: "started on a line, and resolved",
    fix: NEEDS_BOTH,
};
const READY: Probe = Probe {
    subject: "ready for review",
    success: "marked ready, and a draft again",
    fix: NEEDS_BOTH,
};
const IN_A_PULL: [&Probe; 3] = [&REVIEW, &THREAD, &READY];

pub fn all_probes() -> Vec<&'static Probe> {
    [
        &[&STATE, &SIGNED_COMMIT, &BRANCH, &STATUS, &DRAFT],
        &IN_A_PULL[..],
    ]
    .concat()
}

/// A change of one file, on top of the base.
struct ScratchWork<'a> {
    github: &'a GitHub,
    repository: &'a Repository,
    project: &'a Project,
    name: &'a ScratchName,
    revision: Revision,
}

pub async fn try_all(
    job: &Job,
    repository: &Repository,
    project: &Project,
    name: &ScratchName,
    findings: &mut Findings,
) {
    let work = match ScratchWork::new(job, repository, project, name).await {
        Ok(work) => work,
        Err(error) => return findings.add(BRANCH.failure(&error)),
    };
    // Saving the state uploads the work's tree. Without that, GitHub is asked to sign the base's.
    let is_uploaded = findings.judge(&STATE, work.save_state().await).is_some();
    let to_sign = if is_uploaded {
        &work.revision
    } else {
        &project.base
    };
    let signed = work.sign(to_sign).await;
    findings.add(match &signed {
        Ok(commit) => judge_signature(commit, project),
        Err(error) => SIGNED_COMMIT.failure(error),
    });

    let signed_work = signed.ok().filter(|_| is_uploaded);
    let pushed = work.push(signed_work.map(|commit| commit.id)).await;
    let Some(commit) = findings.judge(&BRANCH, pushed) else {
        findings.skip(&[&STATUS, &DRAFT], &BRANCH);
        return findings.skip(&IN_A_PULL, &BRANCH);
    };
    findings.judge(&STATUS, set_status(&job.github, &commit).await);
    match findings.judge(&DRAFT, work.open_draft().await) {
        Some((pull, opening)) => try_pull(&job.github, &pull, opening, commit, findings).await,
        None => findings.skip(&IN_A_PULL, &DRAFT),
    }
}

impl<'a> ScratchWork<'a> {
    async fn new(
        job: &'a Job,
        repository: &'a Repository,
        project: &'a Project,
        name: &'a ScratchName,
    ) -> Result<Self> {
        let edit = repository
            .edit(self_check::FILE, &format!("{name}\n"))
            .await?;
        let tree = repository.splice(&project.base.tree, &[edit]).await?;
        let parents = [project.base.commit.clone()];
        let commit = repository
            .commit(
                &tree,
                &parents,
                &job.context.author,
                self_check::COMMIT_MESSAGE,
            )
            .await?;
        Ok(Self {
            github: &job.github,
            repository,
            project,
            name,
            revision: Revision { commit, tree },
        })
    }

    /// Does what two runs do that race for a task.
    async fn save_state(&self) -> Result<()> {
        let name = self.name.to_string();
        let mut first = Store::new(self.repository, self.github.remote(), &name);
        let mut second = Store::new(self.repository, self.github.remote(), &name);
        let state = TaskState {
            anchor: Some(self.revision.clone()),
            ..TaskState::default()
        };
        ensure!(first.write(&state).await?, "the ref could not be made");
        ensure!(
            !second.write(&TaskState::default()).await?,
            "a second writer could overwrite the ref"
        );
        let read = second.reload().await?;
        ensure!(
            read == Some(state),
            "the ref does not hold what was written"
        );
        Ok(())
    }

    /// Has GitHub make a commit of `revision`'s tree, and fetches that.
    async fn sign(&self, revision: &Revision) -> Result<MadeCommit> {
        let parents = [self.project.base.commit.clone()];
        let message = self_check::COMMIT_MESSAGE;
        let made = commits::make(self.github, &revision.tree, &parents, message).await?;
        let fetched = self
            .repository
            .obtain_child(self.github.remote(), &made.id, &parents)
            .await?;
        ensure!(
            fetched.tree == revision.tree,
            "GitHub's commit holds another tree"
        );
        Ok(made)
    }

    /// Pushes the work, or else its `signed` commit if a rule asks for that. Gives the commit that was pushed.
    async fn push(&self, signed: Option<CommitId>) -> Result<CommitId> {
        let remote = self.github.remote();
        let branch = self.name.branch();
        let mut commit = self.revision.commit.clone();
        if let Err(error) = self.repository.push(remote, &commit, &branch).await {
            let wants_signature = matches!(error.downcast_ref(), Some(TransferError::Unsigned));
            commit = signed.filter(|_| wants_signature).ok_or(error)?;
            self.repository.push(remote, &commit, &branch).await?;
        }
        let fork = commits::merge_base(self.github, &self.project.base.commit, &commit).await?;
        fork.context("GitHub finds no history that the branch shares with its base")?;
        Ok(commit)
    }

    async fn open_draft(&self) -> Result<(OpenPull, Opening)> {
        let new = NewPull {
            base: &self.project.base_branch.name,
            branch: &self.name.branch(),
            title: &self.name.title(),
            body: self_check::COMMENT,
        };
        let (pull, opening) = pulls::open(self.github, &new, Readiness::Draft).await?;
        let text = PullText {
            title: self.name.title(),
            body: self_check::EXPLANATION.into(),
        };
        pulls::set_text(self.github, pull.number, &text).await?;
        Ok((pull, opening))
    }
}

fn judge_signature(commit: &MadeCommit, project: &Project) -> Diagnosis {
    let Probe {
        subject,
        success,
        fix,
    } = SIGNED_COMMIT;
    if commit.is_signed() {
        Diagnosis::ok(subject, success)
    } else if project.wants_signatures() {
        Diagnosis::problem(subject, "GitHub made the commit, but did not sign it", fix)
    } else {
        let fact = "GitHub did not sign it, which matters only if you require signatures";
        Diagnosis::warning(subject, fact, fix)
    }
}

/// The status is not `galley/verdict`, so that no rule takes the scratch work for accepted.
async fn set_status(github: &GitHub, commit: &CommitId) -> Result<()> {
    let status = CommitStatus {
        context: "galley/self-check",
        state: StatusState::Success,
        description: self_check::COMMENT,
    };
    commits::set_status(github, commit, &status).await
}

async fn try_pull(
    github: &GitHub,
    pull: &OpenPull,
    opening: Opening,
    commit: CommitId,
    findings: &mut Findings,
) {
    let review = self_check::review(commit);
    match findings.judge(&REVIEW, reviews::post(github, pull.number, &review).await) {
        Some(()) => {
            findings.judge(&THREAD, resolve_thread(github, pull, review.marker).await);
        }
        None => findings.skip(&[&THREAD], &REVIEW),
    }
    if opening == Opening::NotAsDraft {
        findings.add(Diagnosis::warning(
            READY.subject,
            "this repository has no drafts",
            "Read `galley/verdict` to tell whether a pull request is accepted.",
        ));
    } else {
        findings.judge(&READY, mark_ready_and_draft(github, pull).await);
    }
}

async fn resolve_thread(github: &GitHub, pull: &OpenPull, marker: String) -> Result<()> {
    let resolved = reviews::resolve_threads(github, pull.number, &[marker]).await?;
    ensure!(
        resolved > 0,
        "GitHub did not place the inline comment, or does not show it as this token's own"
    );
    Ok(())
}

async fn mark_ready_and_draft(github: &GitHub, pull: &OpenPull) -> Result<()> {
    pulls::set_readiness(github, pull, Readiness::Ready).await?;
    pulls::set_readiness(github, pull, Readiness::Draft).await
}
