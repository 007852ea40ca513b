//! Searches whole files for secrets. A diff would show only some lines of a key, and nothing of a binary file.

use std::io::Read;

use anyhow::Result;
use secrecy::ExposeSecret;

use super::blobs::{self, Chunk};
use super::directory::GitDirectory;
use super::git::Git;
use super::pointer::{MAX_POINTER_BYTES, Pointer};
use crate::change::Blob;
use crate::ids::TreeId;
use crate::secrets::{Scanned, SecretKind, Secrets, Stream};

/// How much of a large file is read before other tasks get a turn.
const CHUNK_BYTES: usize = 256 << 10;

/// A secret in one of the files that were searched.
pub struct SecretInFile {
    /// The file's index among them.
    pub file: usize,
    /// The line on which it starts.
    pub line: u32,
    pub kind: SecretKind,
    /// Its text. A private key has one part for each line.
    pub parts: Vec<String>,
}

/// The search of one file after another.
struct Search<F> {
    stream: Stream,
    line: u32,
    on_secret: F,
}

impl<F: FnMut(SecretInFile)> Search<F> {
    fn new(secrets: &Secrets, on_secret: F) -> Self {
        Self {
            stream: Stream::of_file(secrets),
            line: 1,
            on_secret,
        }
    }

    fn read(&mut self, file: usize, chunk: &Chunk) {
        match chunk {
            Chunk::Bytes(bytes) => {
                if let Some(scanned) = self.stream.push(bytes) {
                    self.report(file, scanned);
                }
            }
            Chunk::End => {
                let scanned = self.stream.finish();
                self.report(file, scanned);
                self.line = 1;
            }
        }
    }

    fn report(
        &mut self,
        file: usize,
        Scanned {
            bytes,
            mut sightings,
        }: Scanned,
    ) {
        sightings.sort_by_key(|sighting| sighting.span.start);
        let mut counted = 0;
        for sighting in sightings {
            self.count_lines(&bytes[counted..sighting.span.start]);
            counted = sighting.span.start;
            let parts = sighting.parts.into_iter();
            (self.on_secret)(SecretInFile {
                file,
                line: self.line,
                kind: sighting.kind,
                parts: parts
                    .map(|part| String::from_utf8_lossy(&bytes[part]).into_owned())
                    .collect(),
            });
        }
        self.count_lines(&bytes[counted..]);
    }

    fn count_lines(&mut self, bytes: &[u8]) {
        let line_ends = bytes.iter().filter(|&&byte| byte == b'\n').count();
        self.line = self.line.saturating_add(line_ends as u32);
    }
}

/// Hands `on_secret` each secret in `files`, as git stores them. Returns those that are pointers of Git LFS.
pub(super) async fn blobs(
    directory: &GitDirectory,
    files: &[&Blob],
    secrets: &Secrets,
    on_secret: impl FnMut(SecretInFile),
) -> Result<Vec<(usize, Pointer)>> {
    let ids: Vec<_> = files.iter().map(|blob| blob.id.clone()).collect();
    let mut search = Search::new(secrets, on_secret);
    let mut pointers = Vec::new();
    let mut bytes_read = 0;
    blobs::read_each(directory, &ids, |file, chunk| {
        search.read(file, &chunk);
        let Chunk::Bytes(line) = chunk else {
            bytes_read = 0;
            return;
        };
        bytes_read += line.len();
        if bytes_read <= MAX_POINTER_BYTES
            && let Some(pointer) = Pointer::in_line(&String::from_utf8_lossy(line))
        {
            pointers.push((file, pointer));
        }
    })
    .await?;
    Ok(pointers)
}

/// Hands `on_secret` each secret in `files`, and in the content behind those that are pointers of Git LFS.
pub(super) async fn with_large_files(
    directory: &GitDirectory,
    files: &[&Blob],
    secrets: &Secrets,
    mut on_secret: impl FnMut(SecretInFile),
) -> Result<()> {
    let pointers = blobs(directory, files, secrets, &mut on_secret).await?;
    let mut search = Search::new(secrets, on_secret);
    let mut buffer = vec![0; CHUNK_BYTES];
    for (file, pointer) in pointers {
        let Some(mut content) = pointer.open(directory) else {
            continue;
        };
        while let length @ 1.. = content.read(&mut buffer)? {
            search.read(file, &Chunk::Bytes(&buffer[..length]));
            tokio::task::yield_now().await;
        }
        search.read(file, &Chunk::End);
    }
    Ok(())
}

/// Declares public each passed value that a file of `tree` holds, such as a test database's password in a workflow.
pub(super) async fn release_public_values(
    directory: &GitDirectory,
    tree: &TreeId,
    secrets: &Secrets,
) -> Result<()> {
    let values = secrets.passed_values();
    if values.is_empty() {
        return Ok(());
    }
    let lines: Vec<_> = values.iter().map(ExposeSecret::expose_secret).collect();
    // The values go in through a pipe, since any user can read a process's arguments.
    Git::own(
        directory,
        &["grep", "-I", "-F", "-o", "-h", "-f", "-", &tree.0],
    )
    .input(lines.join("\n"))
    .allowing(1)
    .records(b'\n', |value| {
        secrets.declare_public(&String::from_utf8_lossy(value))
    })
    .await
}
