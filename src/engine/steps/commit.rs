//! An attempt becomes a commit.

use anyhow::{Result, ensure};

use crate::engine::context::RunContext;
use crate::forge::Forge;
use crate::ids::{CommitId, TreeId};
use crate::report;
use crate::task::{Event, Record};
use crate::workspace::Repository;

/// Commits the attempt at this index. The parent is the last commit, not the last attempt, so a tree that failed
/// `scope` or `secrets` is no ancestor.
pub async fn commit(
    record: &Record,
    attempt: usize,
    forge: &impl Forge,
    repository: &Repository,
    context: &RunContext,
) -> Result<Event> {
    let tree = &record.attempts[attempt].tree;
    let parents = record.next_parents();
    if let [only] = &parents[..]
        && repository.revision(only).await?.tree == *tree
    {
        // The branch has these files already.
        return Ok(Event::Committed {
            attempt,
            commit: only.clone(),
        });
    }

    let message = report::commit_message(record, attempt);
    let message = context.evidence.secrets().redact(&message);
    if record.signs
        && let Some(commit) = signed_commit(forge, repository, tree, &parents, &message).await?
    {
        return Ok(Event::Committed { attempt, commit });
    }
    let commit = repository
        .commit(tree, &parents, &context.author, &message)
        .await?;
    Ok(Event::Committed { attempt, commit })
}

/// A commit that the forge makes and signs. `None` if the forge cannot sign.
async fn signed_commit(
    forge: &impl Forge,
    repository: &Repository,
    tree: &TreeId,
    parents: &[CommitId],
    message: &str,
) -> Result<Option<CommitId>> {
    let Some(commit) = forge.signed_commit(tree, parents, message).await? else {
        return Ok(None);
    };
    let signed = repository
        .obtain_child(forge.remote(), &commit, parents)
        .await?;
    ensure!(
        signed.tree == *tree,
        "The signed commit {commit} does not hold the tree that was checked"
    );
    Ok(Some(commit))
}
