//! A folder of cases, and the settings of the repository around it.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::case::Case;
use super::case_files::{Fixtures, read_text};
use super::end_to_end::HistoryCase;
use super::recording;
use super::written::read_case;
use crate::contract::Standards;
use crate::input::{InvalidInput, MAX_FILE_BYTES, Problem, quoted};

/// The names of folders that hold no cases.
const OTHER_FOLDERS: [&str; 2] = ["fixtures", recording::FOLDER];

pub struct Suite {
    pub cases: Vec<Case>,
    pub history_cases: Vec<HistoryCase>,
    /// The nearest folder above the cases that has `.galley` or `.git`.
    pub root: PathBuf,
    /// The standards in the working files there, so that a prompt can be tried before it is committed.
    pub standards: Standards,
}

impl Suite {
    /// Reads a folder of cases, or one case. Every bad case is reported, not only the first.
    pub fn load(path: &Path) -> Result<Self, Vec<Problem>> {
        let mut fixtures = Fixtures::default();
        let mut cases = Vec::new();
        let mut history_cases = Vec::new();
        let mut problems = Vec::new();
        for file in find_cases(path).map_err(|problem| vec![problem])? {
            let name = name_of(&file, path);
            let read = ensure_unique(&file).and_then(|()| {
                let text = read_text(&file, MAX_FILE_BYTES)?;
                if HistoryCase::is_written_in(&text) {
                    history_cases.push(HistoryCase::read(name, &text)?);
                } else {
                    cases.push(read_case(name, &file, &mut fixtures)?);
                }
                Ok(())
            });
            if let Err(problem) = read {
                problems.push(problem.in_file(&file.display().to_string()));
            }
        }
        let root = root_above(path);
        match read_standards(&root) {
            Ok(standards) if problems.is_empty() => {
                return Ok(Self {
                    cases,
                    history_cases,
                    root,
                    standards,
                });
            }
            Ok(_) => {}
            Err(problem) => problems.push(problem),
        }
        Err(problems)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let of_history = self.history_cases.iter().map(|case| case.name.as_str());
        self.cases
            .iter()
            .map(|case| case.name.as_str())
            .chain(of_history)
    }

    /// The error for asking for a case that the suite does not have.
    pub fn no_such_case(&self, name: &str) -> InvalidInput {
        let nearest = self
            .names()
            .max_by_key(|known| (strsim::sorensen_dice(name, known) * 1000.0) as u32);
        let nearest = nearest.unwrap_or_default();
        InvalidInput(format!(
            "No case is named {}. The nearest is `{nearest}`.",
            quoted(name)
        ))
    }
}

fn find_cases(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    let cause = match yaml_files_in(path) {
        Ok(files) if !files.is_empty() => return Ok(files),
        Ok(_) => "it holds no case".to_owned(),
        Err(error) => format!("it cannot be read: {}", error.kind()),
    };
    let problem = Problem::new(cause, "Name a folder of `.yaml` cases, or one case.");
    Err(problem.in_file(&path.display().to_string()))
}

fn yaml_files_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(may_hold_cases)
    {
        let file = entry?.into_path();
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        if extension == "yaml" || extension == "yml" {
            files.push(file);
        }
    }
    Ok(files)
}

fn may_hold_cases(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0 || !(name.starts_with('.') || OTHER_FOLDERS.contains(&&*name))
}

/// Checks that `a.yml` has no `a.yaml` beside it, with which it would share its name and its recording.
fn ensure_unique(file: &Path) -> Result<(), Problem> {
    let twin = file.with_extension("yaml");
    if twin != file && twin.exists() {
        return Err(Problem::new(
            format!("{} has the same name", twin.display()),
            "Rename one.",
        ));
    }
    Ok(())
}

/// The name of the case in `file`, which is `suite` itself or below it.
fn name_of(file: &Path, suite: &Path) -> String {
    let below = match file.strip_prefix(suite) {
        Ok(below) if file != suite => below,
        _ => file.file_name().map_or(file, Path::new),
    };
    below.with_extension("").display().to_string()
}

fn root_above(path: &Path) -> PathBuf {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let root = path
        .ancestors()
        .find(|folder| folder.join(".galley").is_dir() || folder.join(".git").exists());
    root.unwrap_or(&path).to_owned()
}

/// Reads the agents and prompts that the repository has chosen. Each case brings its own quality profile.
fn read_standards(root: &Path) -> Result<Standards, Problem> {
    let mut texts = Vec::new();
    for entry in WalkDir::new(root.join(".galley"))
        .max_depth(2)
        .into_iter()
        .flatten()
    {
        let path = entry.path().strip_prefix(root).ok().and_then(Path::to_str);
        if let Some(path) = path
            && Standards::reads(path)
        {
            let text =
                read_text(entry.path(), MAX_FILE_BYTES).map_err(|problem| problem.in_file(path))?;
            texts.push((path.to_owned(), text));
        }
    }
    Standards::read(&texts.into_iter().collect())
}
