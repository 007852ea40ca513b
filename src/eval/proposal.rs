//! A change to one file that a person is to merge: a tuned prompt, or new standards.

use anyhow::{Context, Result, ensure};
use similar::TextDiff;

use crate::forge::github::pulls::{self, NewPull, Readiness};
use crate::forge::github::{GitHub, branches};
use crate::ids::PullNumber;
use crate::input::MAX_FILE_BYTES;
use crate::workspace::{Author, Repository};

pub struct Proposal {
    pub title: String,
    /// The description, in Markdown.
    pub body: String,
    /// The file's path from the repository's root.
    pub path: String,
    /// The file's text as it stands, or `None` if it is new.
    pub before: Option<String>,
    pub after: String,
}

impl Proposal {
    /// The change, in the form that `git apply` takes.
    pub fn patch(&self) -> String {
        let old = if self.before.is_some() {
            format!("a/{}", self.path)
        } else {
            "/dev/null".into()
        };
        let diff = TextDiff::from_lines(self.before.as_deref().unwrap_or_default(), &self.after);
        diff.unified_diff()
            .header(&old, &format!("b/{}", self.path))
            .to_string()
    }

    /// Opens a pull request from `branch` into `base`, and gives its number.
    pub async fn open(
        &self,
        github: &GitHub,
        repository: &Repository,
        [base, branch]: [&str; 2],
        author: &Author,
    ) -> Result<PullNumber> {
        let remote = github.remote();
        let pair = branches::read(github, base, branch).await?;
        let base_branch = pair
            .base
            .with_context(|| format!("GitHub has no branch `{base}`. Push it first"))?;
        let tip = repository.obtain(remote, base_branch.tip()).await?;
        // The whole file is replaced, which must not undo what somebody else wrote in it.
        let theirs = repository
            .read(&tip.tree, [self.path.as_str()].into_iter(), MAX_FILE_BYTES)
            .await?;
        ensure!(
            theirs.get(&self.path) == self.before.as_ref(),
            "`{}` is not the same on GitHub's `{base}`. Apply the patch instead",
            self.path
        );
        let edit = repository.edit(&self.path, &self.after).await?;
        let tree = repository.splice(&tip.tree, &[edit]).await?;
        // A run that died after its push has left the branch.
        let parent = pair.work.unwrap_or(base_branch);
        let parent = repository.obtain(remote, parent.tip()).await?;
        let commit = repository
            .commit(&tree, &[parent.commit], author, &self.title)
            .await?;
        repository.push(remote, &commit, branch).await?;

        let new = NewPull {
            base,
            branch,
            title: &self.title,
            body: &self.body,
        };
        let (pull, _) = pulls::open(github, &new, Readiness::Ready).await?;
        Ok(pull.number)
    }
}
