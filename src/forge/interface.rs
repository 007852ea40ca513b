//! What the engine asks of a forge.

use anyhow::{Result, bail};

use crate::contract::{Discussion, UploadKind};
use crate::ids::{CommitId, IssueNumber, TreeId};
use crate::report::{PartText, PullRequest, Status};
use crate::task::{Blocker, Holder, Membership, PartIssue, Progress, Reply, Series, Shown};
use crate::workspace::{Remote, Repository};

const NO_SERIES: &str = "Only an issue can be split into others";

/// Where a task's branch and its base point. A tip is `None` for a branch that does not exist.
pub struct Branches {
    pub base_tip: Option<CommitId>,
    pub work_tip: Option<CommitId>,
    /// Whether the branch has had a pull request, and none is open.
    pub is_closed: bool,
    /// Whether the base branch takes only signed commits.
    pub wants_signatures: bool,
}

/// How a task's issue and branches stand now.
pub struct Standing {
    pub issue: IssueStanding,
    pub branches: Branches,
}

/// Whether an issue still asks for work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IssueStanding {
    Wanted,
    Closed,
    Unlabelled,
}

/// The host of one task: GitHub, or a repository on this machine.
pub(crate) trait Forge {
    /// The repository that holds the state and the branches.
    fn remote(&self) -> &Remote;

    /// Fails if a permission that will be needed is known to be missing.
    async fn check_permissions(&self) -> Result<()>;

    /// Reads again what was read before the task was claimed.
    async fn refresh(&mut self) -> Result<()>;

    /// The name and tip of the branch that the standards are read from.
    fn default_branch(&self) -> Result<(String, CommitId)>;

    /// The branch that a new record has to build on, whatever the profile names.
    fn stacked_base(&self) -> Option<String> {
        None
    }

    /// Reads both branches. An open pull request of `branch` becomes the one that is published to.
    async fn read_branches(&mut self, base: &str, branch: &str) -> Result<Branches>;

    /// Reads the issue and the branches in one request, and keeps what this run knows it has published.
    ///
    /// A pull request that was closed is forgotten, and so is the push to a branch that was deleted.
    async fn look_again(&mut self, base: &str, branch: &str) -> Result<Standing> {
        Ok(Standing {
            issue: IssueStanding::Wanted,
            branches: self.read_branches(base, branch).await?,
        })
    }

    /// The best common ancestor of two commits. `None` if they share no history.
    async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>>;

    /// A commit of a tree that the forge has, made and signed by the forge. `None` if it cannot sign.
    async fn signed_commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<Option<CommitId>>;

    /// What writers have said under the issue.
    async fn discussion(&self) -> Result<Discussion> {
        Ok(Discussion::default())
    }

    /// `None` unless `link` is to something that was uploaded to the forge.
    fn upload_kind(&self, _link: &str) -> Option<UploadKind> {
        None
    }

    /// The bytes of an upload.
    async fn upload(&self, link: &str) -> Result<Vec<u8>> {
        bail!("{link} is not hosted here")
    }

    /// What writers have said in the pull request's open threads.
    async fn replies(&mut self) -> Result<Vec<Reply>>;

    /// The open issues that the task is marked as blocked by.
    async fn blockers(&self) -> Result<Vec<Blocker>> {
        Ok(Vec::new())
    }

    /// What the task knows of its series, if it is a part of one. `known` is what it knew before.
    async fn membership(
        &self,
        _repository: &Repository,
        _known: Option<&Membership>,
    ) -> Result<Option<Membership>> {
        Ok(None)
    }

    /// How each part of the task's own series stands.
    async fn survey(&self, _repository: &Repository, _series: &Series) -> Result<Vec<Progress>> {
        bail!(NO_SERIES)
    }

    /// Opens the issue for a part, unless an earlier run did. `previous` is that of the part before.
    async fn open_part(
        &self,
        _wanted: &PartText,
        _previous: Option<IssueNumber>,
    ) -> Result<PartIssue> {
        bail!(NO_SERIES)
    }

    /// Links the issue of the part at `index` to the task's and to those that block it, and asks for work on it.
    async fn link_part(&self, _series: &Series, _index: usize) -> Result<()> {
        bail!(NO_SERIES)
    }

    /// Whether the run that holds a task is over. False if in doubt, since its lease ends some time.
    async fn has_ended(&self, holder: &Holder) -> bool;

    /// Makes the branch and the pull request match `wanted`.
    ///
    /// Both `publish` methods are called again and again with all that is wanted, and write only what differs.
    async fn publish_work(&mut self, repository: &Repository, wanted: &PullRequest) -> Result<()>;

    /// Makes the status comment and the state label match `wanted`.
    async fn publish_status(&mut self, wanted: &Status) -> Result<()>;

    /// Like [`Self::publish_status`], but it may leave a task without a status comment if that has none yet.
    async fn revise_status(&mut self, wanted: &Status) -> Result<()> {
        self.publish_status(wanted).await
    }

    /// The open pull request, and what this run has pushed.
    fn shown(&self) -> Shown;
}
