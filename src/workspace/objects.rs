//! Reads and writes git's objects of any kind, through the services of the git directory.

use std::io::Write;

use anyhow::{Context, Result};

use super::directory::{GitDirectory, Service};
use super::git::{Output, read_line};

/// What `git cat-file` says of an object, before any content.
pub(super) struct Header {
    pub id: String,
    /// Such as `blob`. It is empty for a link that leads to nothing in its tree, whose "content" is a path.
    pub kind: String,
    pub size: u64,
}

impl Header {
    /// The next header. `None` if it says that there is no such object, and then no content follows.
    pub(super) async fn read(output: &mut Output) -> Result<Option<Self>> {
        Ok(Self::parse(&read_line(output).await?))
    }

    fn parse(line: &str) -> Option<Self> {
        let (start, size) = line.rsplit_once(' ')?;
        let (id, kind) = start.split_once(' ').unwrap_or_default();
        Some(Self {
            size: size.parse().ok()?,
            id: id.to_owned(),
            kind: kind.to_owned(),
        })
    }
}

/// The request for `command` of each of `names`. A name is anything that `git rev-parse` takes, on one line.
pub(super) fn request(command: &str, names: &[impl AsRef<str>]) -> Vec<u8> {
    let lines = names
        .iter()
        .map(|name| format!("{command} {}\n", name.as_ref()));
    lines.collect::<String>().into_bytes()
}

/// The header of each of `names`, or `None` for one that is not here.
pub(super) async fn headers(
    directory: &GitDirectory,
    names: &[impl AsRef<str>],
) -> Result<Vec<Option<Header>>> {
    let read = async |output: &mut Output| {
        let mut headers = Vec::new();
        for _ in names {
            headers.push(Header::read(output).await?);
        }
        Ok(headers)
    };
    let request = request("info", names);
    directory.ask(Service::ReadObjects, &request, read).await
}

/// Has `service` store `content` as an object, and gives its id.
pub(super) async fn store(
    directory: &GitDirectory,
    service: Service,
    content: &[u8],
) -> Result<String> {
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(content).context("cannot store a file")?;
    // Git runs in the directory.
    let name = file.path().file_name().unwrap_or_default();
    let request = [name.as_encoded_bytes(), b"\n"].concat();
    directory.ask(service, &request, read_line).await
}
