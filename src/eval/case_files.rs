//! Reads the files that cases are made of: their text, their fixtures and their patches. Each has a limit.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use walkdir::{DirEntry, WalkDir};

use super::digest::{digest, digest_bytes};
use crate::input::yaml::At;
use crate::input::{Problem, quoted};

const MAX_FIXTURE_FILES: usize = 5000;
const MAX_FIXTURE_BYTES: u64 = 50 << 20;
const MAX_PATCH_BYTES: usize = 10 << 20;
/// What running a fixture's tests by hand leaves behind. It must not make every recording stale.
const LITTER: [&str; 5] = [
    ".git",
    "__pycache__",
    ".pytest_cache",
    "node_modules",
    ".DS_Store",
];

/// A folder's files, read once so that nothing can change them between trials.
#[derive(Default)]
pub struct Fixture {
    pub files: Vec<FixtureFile>,
    pub digest: String,
}

pub struct FixtureFile {
    pub path: String,
    pub content: Vec<u8>,
    pub is_executable: bool,
}

impl FixtureFile {
    pub fn text(path: &str, text: &str) -> Self {
        Self {
            path: path.into(),
            content: text.into(),
            is_executable: false,
        }
    }
}

/// The fixtures that were read so far, by folder. Many cases share one.
#[derive(Default)]
pub struct Fixtures(HashMap<PathBuf, Rc<Fixture>>);

impl Fixtures {
    /// Reads the fixture that a case in `case_folder` names.
    pub fn read(&mut self, case_folder: &Path, name: &At<String>) -> Result<Rc<Fixture>, Problem> {
        self.read_once(&case_folder.join(&name.value))
            .map_err(|error| {
                let cause = format!(
                    "the fixture {} cannot be used: {error}",
                    quoted(&name.value)
                );
                name.problem(
                    cause,
                    "Name a small folder under `fixtures`, from this file's folder.",
                )
            })
    }

    fn read_once(&mut self, folder: &Path) -> io::Result<Rc<Fixture>> {
        let folder = folder.canonicalize()?;
        if let Some(fixture) = self.0.get(&folder) {
            return Ok(fixture.clone());
        }
        let fixture = Rc::new(read_fixture(&folder)?);
        self.0.insert(folder, fixture.clone());
        Ok(fixture)
    }
}

fn read_fixture(folder: &Path) -> io::Result<Fixture> {
    let mut files = Vec::new();
    let mut bytes = 0;
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name();
    for entry in entries.into_iter().filter_entry(|entry| !is_litter(entry)) {
        let entry = entry?;
        let metadata = entry.metadata()?;
        if metadata.is_dir() {
            continue;
        }
        let path = entry
            .path()
            .strip_prefix(folder)
            .map_err(io::Error::other)?
            .display();
        if !metadata.is_file() {
            return Err(io::Error::other(format!("{path} is not a plain file")));
        }
        bytes += metadata.len();
        if bytes > MAX_FIXTURE_BYTES || files.len() == MAX_FIXTURE_FILES {
            let megabytes = MAX_FIXTURE_BYTES >> 20;
            return Err(io::Error::other(format!(
                "it has more than {MAX_FIXTURE_FILES} files or {megabytes} MiB"
            )));
        }
        files.push(FixtureFile {
            path: path.to_string(),
            content: fs::read(entry.path())?,
            is_executable: metadata.permissions().mode() & 0o100 != 0,
        });
    }
    if files.is_empty() {
        return Err(io::Error::other("it holds no file"));
    }
    let listing: Vec<_> = files
        .iter()
        .map(|file| (&file.path, digest_bytes(&file.content), file.is_executable))
        .collect();
    Ok(Fixture {
        digest: digest(&listing),
        files,
    })
}

fn is_litter(entry: &DirEntry) -> bool {
    LITTER.iter().any(|name| entry.file_name() == *name)
}

/// Reads the patch that a case in `case_folder` names.
pub fn read_patch(case_folder: &Path, name: &At<String>) -> Result<String, Problem> {
    read_text(&case_folder.join(&name.value), MAX_PATCH_BYTES)
        .map_err(|problem| problem.on_line(name.line))
}

/// Reads a file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: usize) -> Result<String, Problem> {
    let cause =
        match File::open(path).and_then(|file| io::read_to_string(file.take(limit as u64 + 1))) {
            Ok(text) if text.len() <= limit => return Ok(text),
            Ok(_) => "the file is too large".to_owned(),
            Err(error) => format!("the file cannot be read: {error}"),
        };
    Err(Problem::new(
        cause,
        format!("Give UTF-8 text of up to {} KiB.", limit / 1024),
    ))
}
