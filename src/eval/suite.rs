//! A folder of cases, and the settings of the repository around it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use walkdir::{DirEntry, WalkDir};

use super::case::{Case, Fixture, FixtureFile, Neighbours};
use super::{digest, digest_bytes, recording};
use crate::contract::Standards;
use crate::input::yaml::At;
use crate::input::{MAX_FILE_BYTES, Problem, quoted};
use crate::task::{Ending, Outcome};

/// Folders of these names hold no cases.
const OTHER_FOLDERS: [&str; 2] = ["fixtures", recording::FOLDER];
const MAX_FIXTURE_FILES: usize = 5000;
const MAX_FIXTURE_BYTES: u64 = 50 << 20;
const MAX_PATCH_BYTES: usize = 10 << 20;

pub struct Suite {
    pub cases: Vec<Case>,
    /// The nearest folder above the cases that has `.galley` or `.git`.
    pub root: PathBuf,
    /// From the working files there, so that a prompt can be tried before it is committed.
    pub standards: Standards,
}

impl Suite {
    /// `path` is a folder or one case. Every bad case is reported, not only the first.
    pub fn load(path: &Path) -> Result<Self, Vec<Problem>> {
        let (mut disk, mut cases, mut problems) = (Disk::default(), Vec::new(), Vec::new());
        for file in case_files(path).map_err(|problem| vec![problem])? {
            let below = file.strip_prefix(path).ok().filter(|_| file != path);
            let name = below
                .or(file.file_name().map(Path::new))
                .unwrap_or(&file)
                .with_extension("");
            disk.folder = file.parent().unwrap_or(path).to_owned();
            let read = |text: String| {
                Case::read(name.display().to_string(), file.clone(), &text, &mut disk)
            };
            let twin = file.with_extension("yaml");
            let case = match twin != file && twin.exists() {
                true => Err(Problem::new(
                    format!("{} has the same name", twin.display()),
                    "Rename one.",
                )),
                false => read_text(&file, MAX_FILE_BYTES).and_then(read),
            };
            match case {
                Ok(case) => cases.push(case),
                Err(problem) => problems.push(problem.in_file(&file.display().to_string())),
            }
        }
        let whole = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let root = whole
            .ancestors()
            .find(|it| it.join(".galley").is_dir() || it.join(".git").exists());
        let root = root.unwrap_or(&whole).to_owned();
        match standards(&root) {
            Ok(standards) if problems.is_empty() => Ok(Self {
                cases,
                root,
                standards,
            }),
            result => Err(problems.into_iter().chain(result.err()).collect()),
        }
    }

    pub fn no_such_case(&self, name: &str) -> Ending {
        let likeness = |case: &&Case| (strsim::sorensen_dice(name, &case.name) * 1000.0) as u32;
        let nearest = self
            .cases
            .iter()
            .max_by_key(likeness)
            .map_or("", |case| &case.name);
        Outcome::Invalid.because(format!(
            "No case is named {}. The nearest is `{nearest}`.",
            quoted(name)
        ))
    }
}

fn case_files(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || OTHER_FOLDERS.contains(&&*name))
    };
    let is_yaml = |path: &PathBuf| {
        path.extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
    };
    let problem = |cause: String| {
        Problem::new(cause, "Name a folder of `.yaml` cases, or one case.")
            .in_file(&path.display().to_string())
    };
    let entries = WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted);
    let paths = entries
        .map(|entry| entry.map(DirEntry::into_path))
        .collect::<Result<Vec<_>, _>>();
    let mut paths = paths.map_err(|error| {
        problem(format!(
            "it cannot be read: {}",
            io::Error::from(error).kind()
        ))
    })?;
    paths.retain(is_yaml);
    if paths.is_empty() {
        Err(problem("it holds no case".into()))
    } else {
        Ok(paths)
    }
}

/// The agents and prompts that the repository has chosen. Each case brings its own quality profile.
fn standards(root: &Path) -> Result<Standards, Problem> {
    let entries = WalkDir::new(root.join(".galley"))
        .max_depth(2)
        .into_iter()
        .flatten();
    let paths = entries
        .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned()));
    let read = |path: String| match read_text(&root.join(&path), MAX_FILE_BYTES) {
        Ok(text) => Ok((path, text)),
        Err(problem) => Err(problem.in_file(&path)),
    };
    Standards::read(
        &paths
            .filter(|path| Standards::reads(path))
            .map(read)
            .collect::<Result<_, _>>()?,
    )
}

fn read_text(path: &Path, limit: usize) -> Result<String, Problem> {
    let problem = |cause: String| {
        Problem::new(
            cause,
            format!("Give UTF-8 text of up to {} KiB.", limit / 1024),
        )
    };
    match File::open(path).and_then(|file| io::read_to_string(file.take(limit as u64 + 1))) {
        Ok(text) if text.len() <= limit => Ok(text),
        Ok(_) => Err(problem("the file is too large".into())),
        Err(error) => Err(problem(format!("the file cannot be read: {error}"))),
    }
}

#[derive(Default)]
struct Disk {
    /// Of the case that is being read.
    folder: PathBuf,
    fixtures: HashMap<PathBuf, Rc<Fixture>>,
}

impl Neighbours for Disk {
    fn fixture(&mut self, path: &At<String>) -> Result<Rc<Fixture>, Problem> {
        let problem = |error: io::Error| {
            let cause = format!(
                "the fixture {} cannot be used: {error}",
                quoted(&path.value)
            );
            path.problem(
                cause,
                "Name a small folder under `fixtures`, from this file's folder.",
            )
        };
        let folder = self
            .folder
            .join(&path.value)
            .canonicalize()
            .map_err(problem)?;
        if !self.fixtures.contains_key(&folder) {
            self.fixtures.insert(
                folder.clone(),
                Rc::new(read_fixture(&folder).map_err(problem)?),
            );
        }
        Ok(self.fixtures[&folder].clone())
    }

    fn patch(&self, path: &At<String>) -> Result<String, Problem> {
        read_text(&self.folder.join(&path.value), MAX_PATCH_BYTES)
            .map_err(|problem| problem.on_line(path.line))
    }
}

fn read_fixture(folder: &Path) -> io::Result<Fixture> {
    // Running a fixture's tests by hand must not make every recording stale.
    let is_litter = |entry: &DirEntry| {
        [
            ".git",
            "__pycache__",
            ".pytest_cache",
            "node_modules",
            ".DS_Store",
        ]
        .iter()
        .any(|it| entry.file_name() == *it)
    };
    let (mut files, mut bytes) = (Vec::new(), 0);
    for entry in WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|it| !is_litter(it))
    {
        let entry = entry?;
        let (metadata, path) = (
            entry.metadata()?,
            entry
                .path()
                .strip_prefix(folder)
                .map_err(io::Error::other)?,
        );
        if metadata.is_dir() {
            continue;
        }
        bytes += metadata.len();
        if !metadata.is_file() {
            return Err(io::Error::other(format!(
                "{} is not a plain file",
                path.display()
            )));
        } else if bytes > MAX_FIXTURE_BYTES || files.len() == MAX_FIXTURE_FILES {
            let megabytes = MAX_FIXTURE_BYTES >> 20;
            return Err(io::Error::other(format!(
                "it has more than {MAX_FIXTURE_FILES} files or {megabytes} MiB"
            )));
        }
        files.push(FixtureFile {
            path: path.display().to_string(),
            content: fs::read(entry.path())?,
            is_executable: metadata.permissions().mode() & 0o100 != 0,
        });
    }
    if files.is_empty() {
        return Err(io::Error::other("it holds no file"));
    }
    let listing: Vec<_> = files
        .iter()
        .map(|it| (&it.path, digest_bytes(&it.content), it.is_executable))
        .collect();
    Ok(Fixture {
        digest: digest(&listing),
        files,
    })
}
