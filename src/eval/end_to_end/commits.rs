//! Lists what was merged into a branch. A squash, a merge and a plain commit each count once, against their first parent.

use std::path::Path;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use crate::ids::CommitId;
use crate::input::{InvalidInput, quoted};
use crate::workspace::Git;

/// The most commits of a merged branch whose messages are read.
const MAX_BRANCH_COMMITS: usize = 20;

#[derive(Debug, Clone, PartialEq)]
pub struct MergedCommit {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    pub message: String,
    pub written_at: Timestamp,
}

impl MergedCommit {
    pub fn short_id(&self) -> &str {
        &self.id.0[..10]
    }

    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// The commits that a merge brought in, oldest first. Any other commit has none.
    pub async fn branch(&self, folder: &Path) -> Result<Vec<Self>> {
        let [base, tip, ..] = &self.parents[..] else {
            return Ok(Vec::new());
        };
        let limit = format!("--max-count={MAX_BRANCH_COMMITS}");
        let range = format!("{base}..{tip}");
        log(folder, &["--no-merges", "--reverse", &limit], &range).await
    }
}

/// The commits that `revisions` name, newest first: each is one commit, or a range such as `v1..v2`. With none, the
/// whole of `HEAD`. At most `limit` come from each.
pub async fn merged_commits(
    folder: &Path,
    revisions: &[String],
    limit: usize,
) -> Result<Vec<MergedCommit>> {
    let limit = format!("--max-count={limit}");
    if revisions.is_empty() {
        let commits = log(folder, &["--first-parent", &limit], "HEAD").await;
        return commits.context("Run Galley inside a git repository that has a commit");
    }
    let mut commits = Vec::new();
    for revision in revisions {
        let extent = if revision.contains("..") {
            &limit
        } else {
            "--max-count=1"
        };
        let Ok(found) = log(folder, &["--first-parent", extent], revision).await else {
            bail!(InvalidInput(format!(
                "{} is no commit or range of this repository. Fetch it first.",
                quoted(revision)
            )));
        };
        for commit in found {
            if !commits.contains(&commit) {
                commits.push(commit);
            }
        }
    }
    Ok(commits)
}

async fn log(folder: &Path, options: &[&str], revision: &str) -> Result<Vec<MergedCommit>> {
    let mut arguments = vec![
        "log",
        "-z",
        "--no-show-signature",
        "--format=%H%n%P%n%at%n%B",
    ];
    arguments.extend(options);
    arguments.extend(["--end-of-options", revision, "--"]);
    let text = Git::at(folder, &arguments).text().await?;
    let entries = text.split('\0').filter(|entry| !entry.is_empty());
    entries
        .map(|entry| read_entry(entry).context("git log printed something unexpected"))
        .collect()
}

fn read_entry(entry: &str) -> Option<MergedCommit> {
    let mut fields = entry.splitn(4, '\n');
    let id = CommitId(fields.next()?.to_owned());
    let parents = fields.next()?.split_whitespace();
    Some(MergedCommit {
        id,
        parents: parents.map(|id| CommitId(id.to_owned())).collect(),
        written_at: Timestamp::from_second(fields.next()?.parse().ok()?).ok()?,
        message: fields.next().unwrap_or_default().trim().to_owned(),
    })
}
