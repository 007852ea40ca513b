//! Reads and writes the content of files in a git directory. What is read is streamed.

use std::path::Path;

use anyhow::Result;

use super::git::Git;

/// A step in reading one blob.
pub(super) enum Chunk<'a> {
    Bytes(&'a [u8]),
    End,
}

/// The answer of `git cat-file --batch` that is being read.
struct Answer {
    is_blob: bool,
    /// Its content and one line end.
    bytes_left: usize,
}

impl Answer {
    /// `None` for a header with no content after it, such as that of a missing object.
    fn after(header: &[u8]) -> Option<Self> {
        let header = String::from_utf8_lossy(header);
        let size: usize = header.rsplit(' ').next()?.parse().ok()?;
        Some(Self {
            is_blob: header.contains(" blob "),
            bytes_left: size + 1,
        })
    }
}

/// Hands `each` the content of those `names` that are blobs, with their index. A name is an id or `TREE:PATH`, on one
/// line. Links inside the tree are followed.
pub(super) async fn read_each(
    directory: &Path,
    names: &[String],
    mut each: impl FnMut(usize, Chunk),
) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut index = 0;
    let mut current: Option<Answer> = None;
    Git::own(directory, &["cat-file", "--batch", "--follow-symlinks"])
        .input(names.join("\n") + "\n")
        .records(b'\n', |line| {
            let Some(answer) = &mut current else {
                current = Answer::after(line);
                index += usize::from(current.is_none());
                return;
            };
            answer.bytes_left = answer.bytes_left.saturating_sub(line.len() + 1);
            let is_over = answer.bytes_left == 0;
            if answer.is_blob {
                each(index, Chunk::Bytes(line));
                each(
                    index,
                    if is_over {
                        Chunk::End
                    } else {
                        Chunk::Bytes(b"\n")
                    },
                );
            }
            if is_over {
                current = None;
                index += 1;
            }
        })
        .await
}

/// The whole content of the blob `id`.
pub(super) async fn read(directory: &Path, id: &str) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    read_each(directory, &[id.to_owned()], |_, chunk| {
        if let Chunk::Bytes(bytes) = chunk {
            content.extend_from_slice(bytes);
        }
    })
    .await?;
    Ok(content)
}

/// The size of each object of `ids`, or 0 for one that is not here.
pub(super) async fn sizes(directory: &Path, ids: &[&str]) -> Result<Vec<u64>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let lines = Git::own(directory, &["cat-file", "--batch-check=%(objectsize)"])
        .input(ids.join("\n") + "\n")
        .text()
        .await?;
    Ok(lines
        .lines()
        .map(|size| size.parse().unwrap_or(0))
        .collect())
}

/// Stores `content` as it is, and gives its id.
pub(super) async fn store(directory: &Path, content: &[u8]) -> Result<String> {
    Git::own(directory, &["hash-object", "-w", "--no-filters", "--stdin"])
        .input(content)
        .text()
        .await
}
