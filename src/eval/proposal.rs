//! A change to one file that a person is to merge: a tuned prompt, or new standards.

use anyhow::{Context, Result, ensure};
use similar::TextDiff;

use crate::forge::Forge;
use crate::forge::github::GitHub;
use crate::input::MAX_FILE_BYTES;
use crate::workspace::{Author, Repository};

pub struct Proposal {
    pub title: String,
    /// Markdown.
    pub body: String,
    /// From the repository's root.
    pub path: String,
    /// `None` if the file is new.
    pub before: Option<String>,
    pub after: String,
}

impl Proposal {
    /// What `git apply` takes.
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
        github: &mut GitHub,
        repository: &Repository,
        [base, branch]: [&str; 2],
        author: &Author,
    ) -> Result<u64> {
        let branches = github.read_branches(base, branch).await?;
        let tip = branches
            .base_tip
            .with_context(|| format!("GitHub has no branch `{base}`. Push it first"))?;
        let tip = repository.obtain(github.remote(), &tip).await?;
        // The whole file is replaced, which must not undo what somebody else wrote in it.
        let theirs = repository
            .read(&tip.tree, [self.path.as_str()].into_iter(), MAX_FILE_BYTES)
            .await?;
        ensure!(
            theirs.get(&self.path) == self.before.as_ref(),
            "`{}` is not the same on GitHub's `{base}`. Apply the patch instead",
            self.path
        );
        let tree = repository
            .splice(
                &tip.tree,
                &[(
                    self.path.clone(),
                    Some(repository.store(&self.after).await?),
                )],
            )
            .await?;
        // A run that died after its push has left the branch.
        let parent = repository
            .obtain(
                github.remote(),
                branches.work_tip.as_ref().unwrap_or(&tip.commit),
            )
            .await?;
        let commit = repository
            .commit(&tree, &[parent.commit], author, &self.title)
            .await?;
        repository.push(github.remote(), &commit, branch).await?;
        github
            .propose([base, branch], &self.title, &self.body)
            .await
    }
}
