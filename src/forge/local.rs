//! A run on the user's own machine: the work becomes a branch of their repository, and a pull request if asked.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::unistd::Pid;

use super::github::{GitHub, GitHubForge};
use super::interface::{Branches, Forge};
use crate::ids::{CommitId, TreeId};
use crate::report::{PullRequest, Status};
use crate::task::{Holder, Membership, Prerequisite, Reply, Shown};
use crate::workspace::{Git, Remote, Repository, undo_sudo};

/// The user's own repository, in the place of GitHub.
pub struct Local {
    folder: PathBuf,
    remote: Remote,
    /// What the user has checked out, which stands in for the default branch. Detached, it is named by its commit.
    current_branch: String,
    head: CommitId,
    /// `None` unless a pull request is wanted.
    github: Option<GitHubForge>,
    pushed: Option<CommitId>,
    /// The branch that holds the work which the task comes after.
    stacked_base: Option<String>,
    membership: Option<Membership>,
}

impl Local {
    pub async fn open(folder: &Path, github: Option<GitHub>) -> Result<Self> {
        let head = resolve(folder, "HEAD")
            .await
            .context("Run Galley inside a git repository that has a commit")?;
        let mut current_branch = Git::at(folder, &["branch", "--show-current"])
            .text()
            .await?;
        if current_branch.is_empty() {
            current_branch.clone_from(&head.0);
        }
        let remote = Remote {
            url: Git::directory_of(folder).await?.display().to_string(),
            connection: None,
        };
        Ok(Self {
            folder: folder.to_owned(),
            remote,
            current_branch,
            head,
            github: github.map(GitHubForge::without_issue),
            pushed: None,
            stacked_base: None,
            membership: None,
        })
    }

    /// Has the task come after the tasks `done`. `base` holds their work, unless the user's own branch does.
    pub fn stack_on(&mut self, base: Option<String>, done: Vec<Prerequisite>) {
        self.stacked_base = base;
        self.membership = Some(Membership::local(done));
    }

    /// Takes the standards from `branch`, which stands at `tip`, and not from what the user has checked out.
    pub fn based_on(self, branch: &str, tip: &CommitId) -> Self {
        Self {
            current_branch: branch.to_owned(),
            head: tip.clone(),
            ..self
        }
    }
}

/// The commit of the full ref `name` in the repository at `folder`.
async fn resolve(folder: &Path, name: &str) -> Option<CommitId> {
    let git = Git::at(folder, &["rev-parse", "--verify", "--end-of-options", name]);
    git.text().await.ok().map(CommitId)
}

/// The tip of the branch `base`, the user's own or else that of `origin`. Failing that, whatever git takes it for.
async fn tip_of_base(folder: &Path, base: &str) -> Option<CommitId> {
    for branches in ["refs/heads", "refs/remotes/origin"] {
        if let Some(tip) = resolve(folder, &format!("{branches}/{base}")).await {
            return Some(tip);
        }
    }
    Git::commit_named(folder, base).await
}

/// Git cannot have both a branch `a` and a branch `a/b`.
async fn ensure_name_is_free(folder: &Path, branch: &str) -> Result<()> {
    let list = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
    for other in Git::at(folder, &list).text().await?.lines() {
        let is_nested =
            Path::new(branch).starts_with(other) || Path::new(other).starts_with(branch);
        ensure!(
            other == branch || !is_nested,
            "Your branch `{other}` leaves no room for `{branch}`. Rename it with `git branch --move`"
        );
    }
    Ok(())
}

/// Whether `commit` is GitHub's `tip`, or one of its ancestors.
async fn is_on_github(github: &GitHubForge, tip: Option<&CommitId>, commit: &CommitId) -> bool {
    let Some(tip) = tip else { return false };
    if tip == commit {
        return true;
    }
    let fork = github.merge_base(tip, commit).await;
    fork.is_ok_and(|fork| fork.as_ref() == Some(commit))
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
        Ok((self.current_branch.clone(), self.head.clone()))
    }

    fn stacked_base(&self) -> Option<String> {
        self.stacked_base.clone()
    }

    async fn membership(
        &self,
        _: &Repository,
        known: Option<&Membership>,
    ) -> Result<Option<Membership>> {
        Ok(self.membership.as_ref().or(known).cloned())
    }

    async fn read_branches(&mut self, base: &str, branch: &str) -> Result<Branches> {
        ensure!(
            branch != self.current_branch,
            "`{branch}` is checked out, so Galley cannot add to it. Switch to its base"
        );
        ensure_name_is_free(&self.folder, branch).await?;
        let base_tip = tip_of_base(&self.folder, base).await;
        let mut is_closed = false;
        if let (Some(github), Some(tip)) = (&mut self.github, &base_tip) {
            let theirs = github.read_branches(base, branch).await?;
            // Otherwise the pull request would carry commits that no gate has seen.
            ensure!(
                is_on_github(github, theirs.base_tip.as_ref(), tip).await,
                "Your `{base}` has commits that are not on GitHub. Push it first"
            );
            is_closed = theirs.is_closed;
        }
        Ok(Branches {
            base_tip,
            work_tip: resolve(&self.folder, &format!("refs/heads/{branch}")).await,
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

    async fn has_ended(&self, holder: &Holder) -> bool {
        // With no signal, this only asks whether the process exists.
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
