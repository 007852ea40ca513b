//! Making commits, merges and bundles, without touching the working files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Author, Repository};
use crate::ids::{CommitId, TreeId};

pub struct Merge {
    /// It holds conflict markers in the files of `conflicts`.
    pub tree: TreeId,
    pub conflicts: Vec<String>,
}

impl Repository {
    pub async fn commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        author: &Author,
        message: &str,
    ) -> Result<CommitId> {
        let parents = parents.iter().flat_map(|parent| ["-p", &parent.0]);
        let arguments: Vec<_> = ["commit-tree", &tree.0]
            .into_iter()
            .chain(parents)
            .collect();
        Ok(CommitId(
            self.git(&arguments)
                .input(message)
                .by(author)
                .text()
                .await?,
        ))
    }

    /// Merges what two trees each made of `origin`. A shallow clone has no history to find that in, so the three
    /// are given one of their own.
    pub async fn merge(&self, origin: &TreeId, ours: &TreeId, theirs: &TreeId) -> Result<Merge> {
        if origin == ours || origin == theirs {
            return Ok(Merge {
                tree: if origin == ours { theirs } else { ours }.clone(),
                conflicts: Vec::new(),
            });
        }
        let author = Author::galley();
        let root = [self.commit(origin, &[], &author, "origin").await?];
        // The markers are labelled with these names.
        for (name, tree) in [("ours", ours), ("theirs", theirs)] {
            let commit = self.commit(tree, &root, &author, name).await?;
            self.git(&["update-ref", &format!("refs/heads/{name}"), &commit.0])
                .run()
                .await?;
        }
        let merge = self.git(&[
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            "ours",
            "theirs",
        ]);
        let fields = merge.allowing(1).fields().await?;
        let mut fields = fields
            .iter()
            .map(|field| String::from_utf8_lossy(field).into_owned());
        Ok(Merge {
            tree: TreeId(fields.next().context("git merge-tree printed no tree")?),
            conflicts: fields.collect(),
        })
    }

    pub async fn tree_of_one_file(&self, name: &str, text: &str) -> Result<TreeId> {
        let entry = format!("100644 blob {}\t{name}\0", self.store(text).await?.id);
        Ok(TreeId(
            self.git(&["mktree", "-z"]).input(entry).text().await?,
        ))
    }

    /// How many lines match the extended regular expression `pattern`, for each of `paths` that has any in the tree
    /// or commit `revision`. Files of any size are read whole.
    pub async fn count_lines(
        &self,
        revision: &str,
        pattern: &str,
        paths: &[&str],
    ) -> Result<BTreeMap<String, usize>> {
        let mut counts = BTreeMap::new();
        for paths in paths.chunks(500) {
            let search = [
                "grep", "--count", "--text", "-z", "-E", pattern, revision, "--",
            ];
            let mut listing = self
                .git(&[&search, paths].concat())
                .allowing(1)
                .text()
                .await?;
            listing.push('\n');
            // Each entry is "revision:path", a zero byte, the count and a line end. A path may hold a line end too.
            let mut rest = listing.as_str();
            while let Some((name, after_name)) = rest.split_once('\0') {
                let (count, after_count) = after_name
                    .split_once('\n')
                    .context("git grep printed no count")?;
                counts.insert(name[revision.len() + 1..].to_owned(), count.parse()?);
                rest = after_count;
            }
        }
        Ok(counts)
    }

    /// The file `name` in each of `commits`, which is quicker than asking for them one by one. Each must be one line.
    pub async fn line_in_each(
        &self,
        commits: &[&CommitId],
        name: &str,
        mut each: impl FnMut(Option<&[u8]>),
    ) -> Result<()> {
        let request: String = commits
            .iter()
            .map(|commit| format!("{commit}:{name}\n"))
            .collect();
        let mut is_content = false;
        let read = self
            .git(&["cat-file", "--batch=found"])
            .input(request)
            .records(b'\n', |line| {
                match (is_content, line) {
                    (true, _) => each(Some(line)),
                    (false, [.., b' ', b'm', b'i', b's', b's', b'i', b'n', b'g']) => each(None),
                    _ => {}
                }
                is_content = !is_content && line == b"found";
            });
        read.await
    }

    /// Writes the commits from `base` to `tip` to a file that `git fetch FILE work` reads.
    pub async fn bundle(&self, base: &CommitId, tip: &CommitId, file: &Path) -> Result<()> {
        self.git(&["update-ref", "refs/heads/work", &tip.0])
            .run()
            .await?;
        self.git(&[
            "bundle",
            "create",
            "--quiet",
            &file.to_string_lossy(),
            &format!("{base}..work"),
        ])
        .run()
        .await
    }
}
