//! Removes what checks have made on GitHub.
//!
//! Things are found by their name and not remembered, since a request that was cut off may still have made one.

use anyhow::Result;
use tracing::warn;

use super::findings::{Findings, Probe};
use super::scratch::ScratchName;
use crate::forge::github::{GitHub, branches, issues, pulls, runs};
use crate::forge::state_ref;
use crate::host::now;
use crate::workspace::Repository;

const BY_HAND: &str = "Let the token close issues, and delete `galley/**` and `refs/galley/**`. \
    The next check then removes what is left.";
const OWN: Probe = Probe {
    subject: "clean-up",
    success: "all that this check made is closed or deleted",
    fix: BY_HAND,
};
const LEFTOVERS: Probe = Probe {
    subject: "earlier checks",
    success: "what they had left is closed or deleted",
    fix: BY_HAND,
};

/// Whose things are removed.
#[derive(Clone, Copy)]
enum Owner<'a> {
    This(&'a ScratchName),
    AnyEndedCheck,
}

impl Owner<'_> {
    async fn owns(self, github: &GitHub, name: &ScratchName) -> bool {
        match self {
            Self::This(own) => name == own,
            Self::AnyEndedCheck if name.is_old(now()) => true,
            Self::AnyEndedCheck => {
                let has_ended = runs::has_ended(github, name.run, name.attempt).await;
                has_ended.unwrap_or(false)
            }
        }
    }
}

/// Removes the things of the check `name`.
pub async fn own(
    github: &GitHub,
    repository: Option<&Repository>,
    name: &ScratchName,
    findings: &mut Findings,
) {
    findings.judge(&OWN, remove(github, repository, Owner::This(name)).await);
}

/// Removes the things of checks that were killed. There is a row only if there were any.
pub async fn leftovers(github: &GitHub, repository: Option<&Repository>, findings: &mut Findings) {
    let removed = remove(github, repository, Owner::AnyEndedCheck).await;
    if !matches!(removed, Ok(0)) {
        findings.judge(&LEFTOVERS, removed);
    }
}

/// Tells how many things there were. A failure with one kind does not spare the others.
async fn remove(
    github: &GitHub,
    repository: Option<&Repository>,
    owner: Owner<'_>,
) -> Result<usize> {
    let Some(repository) = repository else {
        return close_issues(github, owner).await;
    };
    let (issues, branches, states) = tokio::join!(
        close_issues(github, owner),
        delete_branches(github, repository, owner),
        delete_states(github, repository, owner),
    );
    Ok(issues? + branches? + states?)
}

async fn close_issues(github: &GitHub, owner: Owner<'_>) -> Result<usize> {
    let mut closed = 0;
    for issue in issues::newest_own(github).await? {
        if let Some(name) = ScratchName::of_title(&issue.title)
            && owner.owns(github, &name).await
        {
            issues::close(github, issue.number, issues::Closing::NotPlanned).await?;
            closed += 1;
        }
    }
    Ok(closed)
}

async fn delete_branches(
    github: &GitHub,
    repository: &Repository,
    owner: Owner<'_>,
) -> Result<usize> {
    let found = find_refs(github, repository, &ScratchName::branch_pattern(), owner).await?;
    for (name, _) in &found {
        // Deleting the branch closes its pull request too, so a failure here leaves nothing.
        if let Err(error) = close_pull(github, &name.branch()).await {
            warn!("{error:#}");
        }
    }
    delete_refs(github, repository, found).await
}

async fn delete_states(
    github: &GitHub,
    repository: &Repository,
    owner: Owner<'_>,
) -> Result<usize> {
    let pattern = state_ref(&ScratchName::pattern());
    let found = find_refs(github, repository, &pattern, owner).await?;
    delete_refs(github, repository, found).await
}

async fn close_pull(github: &GitHub, branch: &str) -> Result<()> {
    match branches::read(github, branch, branch).await?.open_pull() {
        Some(pull) => pulls::close(github, pull.number).await,
        None => Ok(()),
    }
}

/// The refs of `owner` that match `pattern`, each with its full name.
async fn find_refs(
    github: &GitHub,
    repository: &Repository,
    pattern: &str,
    owner: Owner<'_>,
) -> Result<Vec<(ScratchName, String)>> {
    let folder = pattern.trim_end_matches(&ScratchName::pattern());
    let mut found = Vec::new();
    for (full_name, _) in repository.remote_refs(github.remote(), pattern).await? {
        if let Some(name) = full_name.strip_prefix(folder).and_then(ScratchName::parse)
            && owner.owns(github, &name).await
        {
            found.push((name, full_name));
        }
    }
    Ok(found)
}

async fn delete_refs(
    github: &GitHub,
    repository: &Repository,
    found: Vec<(ScratchName, String)>,
) -> Result<usize> {
    let names: Vec<_> = found.into_iter().map(|(_, full_name)| full_name).collect();
    repository.delete_refs(github.remote(), &names).await?;
    Ok(names.len())
}
