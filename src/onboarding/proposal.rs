//! The files that `galley init` would write for a repository.

use anyhow::Result;

use super::ci::{self, Job};
use super::workflow::{self, Flavour};
use super::{profiles, toolchains};
use crate::contract::{self, Check, Derived, Files, Format, SetupCommand, Standards};
use crate::lang::Ci;

/// The path of the workflow that runs Galley.
pub const WORKFLOW: &str = ".github/workflows/galley.yml";
/// The path of the one that reviews writers' pull requests, if the user wants it.
pub const REVIEW_WORKFLOW: &str = ".github/workflows/galley-review.yml";
const ISSUE_FORM_PATH: &str = ".github/ISSUE_TEMPLATE/galley.yml";
const ISSUE_FORM: &str = include_str!("../../examples/issue-form.yml");

/// One way for `galley init` to set a repository up.
pub struct Proposal {
    /// Words for what its set-up and checks are derived from.
    pub sources: String,
    pub checks: Vec<Check>,
    setup: Vec<SetupCommand>,
    pass_env: Vec<String>,
    workflow: String,
    pub review_workflow: String,
    pub flavour: Flavour,
    /// Sentences for the user: what was chosen, and why.
    pub notes: Vec<String>,
}

/// The proposals for the repository with these `files`, the best first. There is at least one.
///
/// `action` is the copy of Galley to use, as `owner/name@ref`. With no `flavour`, it is the container if that will do.
pub fn propose(files: &Files, action: &str, flavour: Option<Flavour>) -> Result<Vec<Proposal>> {
    let ci = Ci::read(files);
    let to_mend = ci.testing_workflows.clone();
    let best_job = ci.best_job.clone();
    let mut proposals = Vec::new();
    for derived in Derived::options(files, ci)? {
        let sources = derived.sources();
        let mut notes = Vec::new();
        if !sources.is_empty() {
            notes.push(format!("Set-up and checks follow {sources}."));
        }
        notes.extend(derived.caveats.iter().cloned());
        // Tests need CI's toolchains and services even where its commands cannot be followed.
        let job = derived.job.as_ref().or(best_job.as_ref());
        let job = job.map_or_else(Job::default, |job| ci::take_over(job, &mut notes));
        let steps = toolchains::steps(files, &derived.projects, &job, &mut notes);
        let flavour = match flavour {
            Some(chosen) => chosen,
            None if job.services.is_empty()
                && toolchains::fit_the_container(&derived.projects, &steps) =>
            {
                Flavour::Container
            }
            None => Flavour::Native,
        };
        proposals.push(Proposal {
            sources,
            checks: derived.checks(),
            setup: derived.setup(),
            pass_env: job.env.keys().cloned().collect(),
            workflow: workflow::write(flavour, action, &steps, &job, &to_mend)?,
            review_workflow: workflow::write_review(flavour, action, &steps, &job)?,
            flavour,
            notes,
        });
    }
    Ok(proposals)
}

impl Proposal {
    /// Paths with their content.
    pub fn files(&self) -> Result<Vec<(&'static str, String)>> {
        Ok(vec![
            (".galley/quality.yaml", profiles::quality(&self.checks)?),
            (
                ".galley/environment.yaml",
                profiles::environment(&self.setup, &self.pass_env)?,
            ),
            (".galley/schemas/quality.json", schema(Format::Quality)),
            (
                ".galley/schemas/environment.json",
                schema(Format::Environment),
            ),
            (WORKFLOW, self.workflow.clone()),
            (ISSUE_FORM_PATH, ISSUE_FORM.into()),
        ])
    }

    /// What a run would read if the profiles were added to `head`.
    pub fn standards(&self, head: &Files) -> Result<Standards> {
        let mut files = head.clone();
        files.text.retain(|path, _| !path.starts_with(".galley/"));
        files.text.extend(
            self.files()?
                .into_iter()
                .map(|(path, text)| (path.to_owned(), text)),
        );
        Ok(Standards::read(&files)?)
    }
}

fn schema(format: Format) -> String {
    format!("{:#}\n", contract::schema(format))
}
