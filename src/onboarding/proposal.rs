//! The files that `galley init` would write for a repository.

use anyhow::Result;

use super::ci::{self, Workflow};
use super::workflow::{self, Flavour, is_galleys};
use super::{profiles, toolchains};
use crate::contract::{self, Derived, Files, Format};

/// The path of the workflow that runs Galley.
pub const WORKFLOW: &str = ".github/workflows/galley.yml";
const ISSUE_FORM_PATH: &str = ".github/ISSUE_TEMPLATE/galley.yml";
const ISSUE_FORM: &str = include_str!("../../examples/issue-form.yml");

/// What `galley init` would write.
pub struct Proposal {
    /// Paths with their content.
    pub files: Vec<(&'static str, String)>,
    pub flavour: Flavour,
    /// Sentences for the user: what was chosen, and why.
    pub notes: Vec<String>,
}

/// Proposes profiles and a workflow for the repository with these `files`.
///
/// `action` is the copy of Galley to use, as `owner/name@ref`. With no `flavour`, it is the container if that will do.
pub fn propose(files: &Files, action: &str, flavour: Option<Flavour>) -> Result<Proposal> {
    let derived = Derived::of(files)?;
    let mut notes = derived.caveats.clone();
    let workflows = own_workflows(files, &mut notes);
    let job = ci::test_job(&workflows, &mut notes);
    let steps = toolchains::steps(files, &derived.projects, &job, &mut notes);

    let container_will_do =
        job.services.is_empty() && toolchains::fit_the_container(&derived.projects, &steps);
    let flavour = match flavour {
        Some(chosen) => chosen,
        None if container_will_do => Flavour::Container,
        None => Flavour::Native,
    };

    let pass_env: Vec<_> = job.env.keys().map(String::as_str).collect();
    let quality = profiles::quality(&derived.checks())?;
    let environment = profiles::environment(&derived.setup(), &pass_env)?;
    let workflow = workflow::write(flavour, action, &steps, &job, &ci::to_mend(&workflows))?;
    let files = vec![
        (".galley/quality.yaml", quality),
        (".galley/environment.yaml", environment),
        (".galley/schemas/quality.json", schema(Format::Quality)),
        (
            ".galley/schemas/environment.json",
            schema(Format::Environment),
        ),
        (WORKFLOW, workflow),
        (ISSUE_FORM_PATH, ISSUE_FORM.into()),
    ];
    Ok(Proposal {
        files,
        flavour,
        notes,
    })
}

/// The repository's workflows, other than one that runs Galley.
fn own_workflows<'a>(files: &'a Files, notes: &mut Vec<String>) -> Vec<Workflow<'a>> {
    let mut workflows = Vec::new();
    for (path, text) in &files.text {
        if !ci::is_workflow(path) || is_galleys(text) {
            continue;
        }
        match Workflow::parse(path, text) {
            Some(workflow) => workflows.push(workflow),
            None => notes.push(format!(
                "{path} is not valid YAML, so nothing is taken from it."
            )),
        }
    }
    workflows
}

fn schema(format: Format) -> String {
    format!("{:#}\n", contract::schema(format))
}
