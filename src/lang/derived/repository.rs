//! All that is derived for a repository, and the notes that tell the user about it.

use super::layout;
use crate::input::Problem;
use crate::lang::project::{Check, Files, Project, SetupCommand};
use crate::lang::registry::LANGUAGES;
use crate::lang::words::split_path;

const NO_CHECKS: &str =
    "No checks could be derived, so none are run. Add `required_checks` to .galley/quality.yaml.";

/// What a run does without a profile, and what `galley init` writes into one.
pub struct Derived {
    pub projects: Vec<Project>,
    /// Sentences for the user that say where the checks fall short.
    pub caveats: Vec<String>,
}

impl Derived {
    /// Whether [`Derived::of`] needs this file's content.
    pub fn reads(path: &str) -> bool {
        let (_, name) = split_path(path);
        LANGUAGES
            .into_iter()
            .any(|language| language.manifests().read.contains(&name))
            && layout::folder_of_manifest(path).is_some()
    }

    pub fn of(files: &Files) -> Result<Self, Problem> {
        let mut caveats = Vec::new();
        let projects = layout::projects(files, &mut caveats)?;
        caveats.extend(projects.iter().filter_map(|project| project.caveat.clone()));
        Ok(Self { projects, caveats })
    }

    /// Drops the projects whose set-up would only install a runner, for a profile that has checks of its own.
    pub fn keep_declared_projects(&mut self) {
        self.projects.retain(layout::has_manifest);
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

    pub fn notes_on_setup(&self) -> Vec<String> {
        let notes = self.projects.iter().filter_map(|project| {
            note(
                "Set-up",
                project,
                project.setup.iter().map(|step| &step.run),
            )
        });
        notes.collect()
    }

    pub fn notes_on_checks(&self) -> Vec<String> {
        let notes = self.projects.iter().filter_map(|project| {
            note(
                "Checks",
                project,
                project.checks.iter().map(|check| &check.commands[0]),
            )
        });
        let mut notes: Vec<_> = notes.chain(self.caveats.clone()).collect();
        if self.checks().is_empty() {
            notes.push(NO_CHECKS.into());
        }
        notes
    }
}

fn note<'a>(
    what: &str,
    project: &Project,
    commands: impl Iterator<Item = &'a String>,
) -> Option<String> {
    let commands: Vec<_> = commands.map(|command| format!("`{command}`")).collect();
    if commands.is_empty() {
        return None;
    }
    Some(format!(
        "{what} derived from {}: {}.",
        project.source,
        commands.join(", ")
    ))
}
