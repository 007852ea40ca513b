//! The two sides of a diff that is safe to show or to keep.
//!
//! The files are redacted, not the diff. A hunk may hold only the middle of a key, a binary patch is compressed, and
//! a diff between redacted files is still one that `git apply` takes.

use std::collections::HashMap;

use anyhow::Result;

use super::directory::GitDirectory;
use super::entries::{Comparison, Entry};
use super::git::Git;
use super::splice::splice;
use super::{blobs, filters, scan};
use crate::change::Blob;
use crate::evidence::Evidence;
use crate::ids::TreeId;
use crate::secrets::Secrets;

/// A larger file is left out, since it would have to be held in memory to be redacted.
const MAX_FILE_BYTES: u64 = 32 << 20;
const PATCH: &str = "diff.patch";

/// Two trees in which no file that differs holds a secret.
pub(super) struct RedactedTrees {
    pub from: TreeId,
    pub to: TreeId,
    /// A line for each changed file that the diff of the two lacks.
    pub notes: String,
}

impl RedactedTrees {
    pub(super) async fn of(
        directory: &GitDirectory,
        comparison: &Comparison,
        secrets: &Secrets,
    ) -> Result<Self> {
        let Comparison { from, to, entries } = comparison;
        let unfiltered = filters::unfiltered(directory, [from, to], entries).await?;
        let mut shown = Vec::new();
        let mut notes = String::new();
        let mut old_edits = Vec::new();
        let mut new_edits = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let reason = if unfiltered.contains_key(&index) {
                "it is under a git filter"
            } else if entry.bytes_before.max(entry.bytes_after) > MAX_FILE_BYTES {
                "it is over 32 MiB"
            } else if !secrets.find(&entry.path).is_empty() {
                "its name holds a secret"
            } else {
                shown.push(entry);
                continue;
            };
            let name = entry.name();
            notes += &format!("[… {:?} is left out: {reason} …]\n", secrets.redact(&name));
            new_edits.push((&entry.path, entry.before.clone()));
        }

        let redacted_ids = redact_blobs(directory, &shown, secrets).await?;
        for entry in shown {
            for (side, edits) in [
                (&entry.before, &mut old_edits),
                (&entry.after, &mut new_edits),
            ] {
                if let Some(Blob { mode, id }) = side
                    && let Some(id) = redacted_ids.get(id)
                {
                    let redacted = Blob {
                        mode: mode.clone(),
                        id: id.clone(),
                    };
                    edits.push((&entry.path, Some(redacted)));
                }
            }
        }
        Ok(Self {
            from: splice(directory, from, &old_edits).await?,
            to: splice(directory, to, &new_edits).await?,
            notes,
        })
    }
}

/// Stores a redacted copy of each side of `entries` that holds a secret. Gives the copies' ids by the originals'.
async fn redact_blobs(
    directory: &GitDirectory,
    entries: &[&Entry],
    secrets: &Secrets,
) -> Result<HashMap<String, String>> {
    let sides = entries
        .iter()
        .flat_map(|entry| [&entry.before, &entry.after]);
    let files: Vec<_> = sides.flatten().collect();
    let mut holders = Vec::new();
    scan::blobs(directory, &files, secrets, |secret| {
        if holders.last() != Some(&secret.file) {
            holders.push(secret.file);
        }
    })
    .await?;
    let mut redacted_ids = HashMap::new();
    for file in holders {
        let id = &files[file].id;
        let content = secrets.redact_file(&blobs::read(directory, id).await?);
        redacted_ids.insert(id.clone(), blobs::store(directory, &content).await?);
    }
    Ok(redacted_ids)
}

/// Writes or replaces `diff.patch`, byte for byte as git prints it.
pub(super) async fn write_patch(
    directory: &GitDirectory,
    comparison: &Comparison,
    evidence: &Evidence,
) -> Result<()> {
    let RedactedTrees { from, to, notes } =
        RedactedTrees::of(directory, comparison, evidence.secrets()).await?;
    let mut patch = evidence.already_redacted(PATCH);
    // `git apply` skips what stands before the first file.
    patch.push(notes.as_bytes());
    Git::own(directory, &["diff-tree", "-r", "--binary", &from.0, &to.0])
        .records(b'\n', |line| {
            patch.push(line);
            patch.push(b"\n");
        })
        .await?;
    patch.keep();
    Ok(())
}
