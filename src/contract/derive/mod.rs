//! Set-up and checks for a repository that has no profile, worked out from its manifests.
//!
//! Commands run through `sh -c` in the checkout's root. Each check goes on after a failing test, so that
//! its report names every test.

mod compiled;
mod layout;
mod node;
mod python;

use super::manifest::split;
use super::{Check, Files, Problem, Report, ReportFormat, SetupCommand, is_manifest};

/// Galley creates this folder before a check, and never commits it.
pub const REPORTS: &str = ".galley-reports";

/// Whether this file's content matters here.
pub fn reads(path: &str) -> bool {
    matches!(
        split(path).1,
        "package.json" | "pyproject.toml" | "setup.cfg" | "setup.py"
    ) && layout::folder_of_manifest(path).is_some()
}

/// What a run does without a profile, and what `galley init` writes into one.
pub struct Derived {
    pub projects: Vec<Project>,
    /// Sentences for the user: where the checks fall short.
    pub caveats: Vec<String>,
}

impl Derived {
    pub fn of(files: &Files) -> Result<Self, Problem> {
        let mut caveats = Vec::new();
        let projects = layout::projects(files, &mut caveats)?;
        caveats.extend(projects.iter().filter_map(|project| project.caveat.clone()));
        Ok(Self { projects, caveats })
    }

    pub fn setup(&self) -> Vec<SetupCommand> {
        self.projects
            .iter()
            .flat_map(|project| project.setup.clone())
            .collect()
    }

    pub fn checks(&self) -> Vec<Check> {
        self.projects
            .iter()
            .flat_map(|project| project.checks.clone())
            .collect()
    }

    pub(super) fn notes_on_setup(&self) -> impl Iterator<Item = String> {
        self.projects
            .iter()
            .filter_map(|it| it.note("Set-up", it.setup.iter().map(|step| &step.run)))
    }

    pub(super) fn notes_on_checks(&self) -> impl Iterator<Item = String> {
        let none = "No checks could be derived, so none are run. Add `required_checks` to .galley/quality.yaml.";
        self.projects
            .iter()
            .filter_map(|it| it.note("Checks", it.checks.iter().map(|check| &check.commands[0])))
            .chain(self.caveats.clone())
            .chain(self.checks().is_empty().then(|| none.into()))
    }
}

/// One ecosystem's part of one folder.
pub struct Project {
    /// The file that gave it away.
    source: String,
    setup: Vec<SetupCommand>,
    checks: Vec<Check>,
    /// What the user should know about its checks.
    caveat: Option<String>,
}

impl Project {
    fn new(source: &str, setup: Vec<SetupCommand>, checks: Vec<Check>) -> Self {
        Self {
            source: source.into(),
            setup,
            checks,
            caveat: None,
        }
    }

    /// Empty for the root, and otherwise with its slash.
    pub fn folder(&self) -> &str {
        split(&self.source).0
    }

    /// Whether one of its commands names `program`.
    pub fn uses(&self, program: &str) -> bool {
        let commands = self.checks.iter().flat_map(|check| &check.commands);
        let mut words = commands
            .chain(self.setup.iter().map(|step| &step.run))
            .flat_map(|it| it.split([' ', '/']));
        words.any(|word| word == program)
    }

    /// Without one, its set-up would only install the test runner for its own checks.
    pub(super) fn has_manifest(&self) -> bool {
        is_manifest(&self.source)
    }

    fn note<'a>(&self, what: &str, commands: impl Iterator<Item = &'a String>) -> Option<String> {
        let commands: Vec<_> = commands.map(|command| format!("`{command}`")).collect();
        (!commands.is_empty()).then(|| {
            format!(
                "{what} derived from {}: {}.",
                self.source,
                commands.join(", ")
            )
        })
    }
}

/// The projects whose manifests are at the top of `files`. If that is a folder, `root` is its repository.
fn ecosystems(files: &Files, root: Option<&Files>) -> Result<Vec<Project>, Problem> {
    let java = compiled::maven(files).or_else(|| compiled::gradle(files));
    let found = [
        compiled::cargo(files),
        node::project(files, root)?,
        compiled::go(files),
        java,
    ];
    let mut projects: Vec<_> = found.into_iter().flatten().collect();
    let is_alone = projects.iter().all(|project| project.checks.is_empty());
    projects.extend(python::project(files, is_alone)?);
    Ok(projects)
}

fn first_of<'a>(files: &Files, paths: &[&'a str]) -> Option<&'a str> {
    paths.iter().copied().find(|path| files.has(path))
}

fn step(run: String, why: &str) -> SetupCommand {
    SetupCommand {
        run,
        why: Some(why.into()),
    }
}

fn check(id: &str, commands: Vec<String>, report: Option<Report>) -> Check {
    Check {
        id: id.into(),
        commands,
        required: true,
        report,
        paths: Vec::new(),
        select: None,
    }
}

fn report(format: ReportFormat, path: Option<&str>) -> Option<Report> {
    Some(Report {
        format,
        path: path.map(Into::into),
    })
}

/// One shell word. No shell could take one that holds a NUL.
fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

fn unreadable(file: &str, line: Option<usize>, error: &str) -> Problem {
    let cause = format!(
        "set-up and checks cannot be derived from it: {}",
        crate::input::problem::headline(error, 200)
    );
    let fix = "Correct it, or give `setup` in .galley/environment.yaml and `required_checks` in .galley/quality.yaml.";
    Problem::new(cause, fix).on_line(line).in_file(file)
}

#[cfg(test)]
mod tests;
