//! All that is derived for a repository, and the notes that tell the user about it.

use super::{layout, registries};
use crate::input::Problem;
use crate::lang::ci::{Ci, CiChoice, CiJob, is_workflow_or_action};
use crate::lang::project::{Check, Files, Project, SetupCommand};
use crate::lang::registry::LANGUAGES;
use crate::lang::words::split_path;
use crate::text::one_line;

const NO_CHECKS: &str =
    "No checks could be derived, so none are run. Add `required_checks` to .galley/quality.yaml.";
const MAX_COMMAND_IN_NOTE: usize = 120;

/// What a run does without a profile, and what `galley init` writes into one.
pub struct Derived {
    pub projects: Vec<Project>,
    /// The job of CI that it follows.
    pub job: Option<CiJob>,
    /// Sentences for the user that say where the checks fall short.
    pub caveats: Vec<String>,
    first_contacts: Vec<SetupCommand>,
}

impl Derived {
    /// Whether deriving needs this file's content.
    pub fn reads(path: &str) -> bool {
        let (folder, name) = split_path(path);
        let mut languages = LANGUAGES.into_iter();
        let is_read = languages.any(|language| language.manifests().read.contains(&name));
        (is_read && layout::may_hold_a_project(folder))
            || is_workflow_or_action(path)
            || path == registries::CARGO_MANIFEST
    }

    /// The best way to set up and check the repository.
    pub fn of(files: &Files) -> Result<Self, Problem> {
        Ok(Self::options(files, Ci::read(files))?.remove(0))
    }

    /// The ways to do it, the best first: as CI's jobs do, and then as the manifests suggest. There is at least one.
    pub fn options(files: &Files, ci: Ci) -> Result<Vec<Self>, Problem> {
        let mut options: Vec<_> = ci
            .choices
            .into_iter()
            .map(|choice| Self::of_ci(choice, files))
            .collect();
        match Self::of_manifests(files) {
            Ok(mut derived) => {
                derived.caveats.extend(ci.notes_on_fallback);
                options.push(derived);
            }
            Err(problem) if options.is_empty() => return Err(problem),
            Err(_) => {}
        }
        for option in &mut options {
            option.caveats.extend(ci.notes.iter().cloned());
        }
        Ok(options)
    }

    /// What completes a profile that has either set-up or checks. CI's own two only work together.
    pub fn beside_profile(files: &Files, has_checks: bool) -> Result<Self, Problem> {
        let mut derived = Self::of_manifests(files)?;
        if has_checks {
            // The set-up of the others would only install a runner.
            derived.projects.retain(layout::has_manifest);
        } else {
            derived.caveats.extend(Ci::read(files).notes_on_fallback);
        }
        Ok(derived)
    }

    fn of_ci(choice: CiChoice, files: &Files) -> Self {
        Self {
            projects: vec![choice.project],
            job: Some(choice.job),
            caveats: choice.notes,
            first_contacts: registries::first_contacts(files),
        }
    }

    fn of_manifests(files: &Files) -> Result<Self, Problem> {
        let mut caveats = Vec::new();
        let projects = layout::projects(files, &mut caveats)?;
        caveats.extend(projects.iter().filter_map(|project| project.caveat.clone()));
        Ok(Self {
            projects,
            job: None,
            caveats,
            first_contacts: registries::first_contacts(files),
        })
    }

    /// Words for what it is derived from.
    pub fn sources(&self) -> String {
        let sources: Vec<_> = self
            .projects
            .iter()
            .map(|project| project.source.as_str())
            .collect();
        sources.join(", ")
    }

    pub fn setup(&self) -> Vec<SetupCommand> {
        let of_projects = self.projects.iter().flat_map(|project| &project.setup);
        of_projects.chain(&self.first_contacts).cloned().collect()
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
    let commands: Vec<_> = commands
        .map(|command| {
            format!(
                "`{}`",
                one_line(command, MAX_COMMAND_IN_NOTE).replace('`', "'")
            )
        })
        .collect();
    if commands.is_empty() {
        return None;
    }
    Some(format!(
        "{what} derived from {}: {}.",
        project.source,
        commands.join(", ")
    ))
}
