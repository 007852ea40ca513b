//! A run on the user's own machine: the work becomes a branch of their repository, and a pull request if asked.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::unistd::Pid;

use super::github::{GitHub, GitHubForge};
use super::interface::{Branches, Forge};
use crate::ids::{CommitId, TreeId};
use crate::report::{PullRequest, Status};
use crate::task::{Holder, Reply, Shown};
use crate::workspace::{Git, Remote, Repository, undo_sudo};

pub struct Local {
    folder: PathBuf,
    remote: Remote,
    /// What the user has checked out, which stands in for the default branch. Detached, it is named by its commit.
    checked_out: (String, CommitId),
    github: Option<GitHubForge>,
    pushed: Option<CommitId>,
}

impl Local {
    pub async fn open(folder: &Path, github: Option<GitHub>) -> Result<Self> {
        let head = Git::at(folder, &["rev-parse", "--verify", "HEAD"])
            .text()
            .await;
        let head = head
            .ok()
            .context("Run Galley inside a git repository that has a commit")?;
        let branch = Git::at(folder, &["branch", "--show-current"])
            .text()
            .await?;
        Ok(Self {
            folder: folder.to_owned(),
            remote: Remote {
                url: Git::directory_of(folder).await?.display().to_string(),
                token: None,
            },
            checked_out: (
                if branch.is_empty() {
                    head.clone()
                } else {
                    branch
                },
                CommitId(head),
            ),
            github: github.map(GitHubForge::without_issue),
            pushed: None,
        })
    }

    async fn resolve(&self, name: &str) -> Option<CommitId> {
        Git::at(
            &self.folder,
            &["rev-parse", "--verify", "--end-of-options", name],
        )
        .text()
        .await
        .ok()
        .map(CommitId)
    }
}

impl Forge for Local {
    fn remote(&self) -> &Remote {
        &self.remote
    }

    async fn check_permissions(&self) -> Result<()> {
        match &self.github {
            Some(github) => github.check_permissions().await,
            None => Ok(()),
        }
    }

    async fn refresh(&mut self) -> Result<()> {
        Ok(())
    }

    fn default_branch(&self) -> Result<(String, CommitId)> {
        Ok(self.checked_out.clone())
    }

    async fn read_branches(&mut self, base: &str, branch: &str) -> Result<Branches> {
        ensure!(
            branch != self.checked_out.0,
            "`{branch}` is checked out, so Galley cannot add to it. Switch to its base"
        );
        let base_tip = self
            .resolve(base)
            .await
            .or(self.resolve(&format!("origin/{base}")).await);
        let mut is_closed = false;
        if let (Some(github), Some(tip)) = (&mut self.github, &base_tip) {
            let theirs = github.read_branches(base, branch).await?;
            // Otherwise the pull request would carry commits that no gate has seen.
            let is_pushed = match &theirs.base_tip {
                Some(pushed) => {
                    pushed == tip
                        || github
                            .merge_base(pushed, tip)
                            .await
                            .is_ok_and(|fork| fork.as_ref() == Some(tip))
                }
                None => false,
            };
            ensure!(
                is_pushed,
                "Your `{base}` has commits that are not on GitHub. Push it first"
            );
            is_closed = theirs.is_closed;
        }
        Ok(Branches {
            base_tip,
            work_tip: self.resolve(&format!("refs/heads/{branch}")).await,
            is_closed,
            wants_signatures: false,
        })
    }

    async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        // This lists each merge base after a `^`. Unlike `git merge-base`, it does not fail if there is none.
        let range = format!("{one}...{other}");
        let listed = Git::at(&self.folder, &["rev-parse", &range]).text().await?;
        let fork = listed.lines().find_map(|line| line.strip_prefix('^'));
        Ok(fork.map(|id| CommitId(id.to_owned())))
    }

    async fn signed_commit(&self, _: &TreeId, _: &[CommitId], _: &str) -> Result<Option<CommitId>> {
        Ok(None)
    }

    async fn replies(&mut self) -> Result<Vec<Reply>> {
        match &mut self.github {
            Some(github) => github.replies().await,
            None => Ok(Vec::new()),
        }
    }

    /// Sends no signal: it only asks whether the process exists.
    async fn has_ended(&self, holder: &Holder) -> bool {
        nix::sys::signal::kill(Pid::from_raw(holder.run as i32), None) == Err(nix::Error::ESRCH)
    }

    async fn publish_work(&mut self, repository: &Repository, wanted: &PullRequest) -> Result<()> {
        if wanted.is_tip {
            repository
                .push(&self.remote, &wanted.commit, &wanted.branch)
                .await?;
            self.pushed = Some(wanted.commit.clone());
        }
        match &mut self.github {
            Some(github) => github.publish_work(repository, wanted).await,
            None => Ok(()),
        }
    }

    /// There is no issue to comment on: the terminal shows the progress.
    async fn publish_status(&mut self, _: &Status) -> Result<()> {
        // The user may want to commit while the task goes on, and a run that is killed cannot do this at its end.
        undo_sudo(&self.folder).await;
        Ok(())
    }

    fn shown(&self) -> Shown {
        Shown {
            pull: self.github.as_ref().and_then(|github| github.shown().pull),
            pushed: self.pushed.clone(),
        }
    }
}
