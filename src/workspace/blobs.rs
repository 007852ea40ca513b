//! Reads and writes the content of files in a git directory. What is read is streamed.

use anyhow::{Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt};

use super::directory::{GitDirectory, Service};
use super::git::{Output, read_line};
use super::objects::{self, Header};

/// A step in reading one blob.
pub(super) enum Chunk<'a> {
    /// A line, or the line end after one.
    Bytes(&'a [u8]),
    End,
}

/// Hands `each` the content of those `names` that are blobs, with their index. A name is an id or `TREE:PATH`, on one
/// line. Links inside the tree are followed.
pub(super) async fn read_each(
    directory: &GitDirectory,
    names: &[String],
    mut each: impl FnMut(usize, Chunk),
) -> Result<()> {
    let read = async |output: &mut Output| {
        for index in 0..names.len() {
            let Some(header) = Header::read(output).await? else {
                continue;
            };
            read_content(output, header.size, |chunk| {
                if header.kind == "blob" {
                    each(index, chunk);
                }
            })
            .await?;
        }
        Ok(())
    };
    let request = objects::request("contents", names);
    directory.ask(Service::ReadObjects, &request, read).await
}

/// Hands `each` the next `size` bytes, and skips the line end that git puts after them.
async fn read_content(output: &mut Output, size: u64, mut each: impl FnMut(Chunk)) -> Result<()> {
    let mut content = output.take(size);
    let mut line = Vec::new();
    while content.read_until(b'\n', &mut line).await? > 0 {
        let has_end = line.pop_if(|last| *last == b'\n').is_some();
        each(Chunk::Bytes(&line));
        if has_end {
            each(Chunk::Bytes(b"\n"));
        }
        line.clear();
    }
    ensure!(content.limit() == 0, "it stopped inside a file");
    read_line(output).await?;
    each(Chunk::End);
    Ok(())
}

/// The whole content of the blob `id`.
pub(super) async fn read(directory: &GitDirectory, id: &str) -> Result<Vec<u8>> {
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
pub(super) async fn sizes(directory: &GitDirectory, ids: &[&str]) -> Result<Vec<u64>> {
    let headers = objects::headers(directory, ids).await?;
    Ok(headers
        .into_iter()
        .map(|header| header.map_or(0, |header| header.size))
        .collect())
}

/// Stores `content` as it is, and gives its id.
pub(super) async fn store(directory: &GitDirectory, content: &[u8]) -> Result<String> {
    objects::store(directory, Service::WriteBlobs, content).await
}
