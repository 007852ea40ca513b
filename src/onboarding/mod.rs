//! Gets a repository ready: the files that `galley init` writes, and what `galley doctor` looks at.

mod ci;
mod diagnosis;
pub mod machine;
mod profiles;
pub mod rehearsal;
pub mod settings;
#[cfg(test)]
mod tests;
mod toolchains;
mod workflow;

use anyhow::Result;

pub use diagnosis::{Diagnosis, Level};
pub use workflow::{DEFAULT_ACTION, Flavour, is_galleys};

use crate::contract::{self, Derived, Files, Format};

pub const WORKFLOW: &str = ".github/workflows/galley.yml";
const ISSUE_FORM: &str = ".github/ISSUE_TEMPLATE/galley.yml";

/// What `galley init` would write.
pub struct Proposal {
    /// Paths with their content.
    pub files: Vec<(&'static str, String)>,
    pub flavour: Flavour,
    /// Sentences for the user: what was chosen, and why.
    pub notes: Vec<String>,
}

/// `action` is the copy of Galley to use, as `owner/name@ref`.
pub fn propose(files: &Files, action: &str, flavour: Option<Flavour>) -> Result<Proposal> {
    let derived = Derived::of(files)?;
    let (projects, mut notes) = (&derived.projects, derived.caveats.clone());
    let workflows = ci::workflows(files, &mut notes);
    let job = ci::test_job(&workflows, &mut notes);
    let steps = toolchains::steps(files, projects, &job, &mut notes);
    let needs_runner = !job.services.is_empty() || !toolchains::fit_the_container(projects, &steps);
    let flavour = flavour.unwrap_or(if needs_runner {
        Flavour::Native
    } else {
        Flavour::Container
    });

    let schema = |format| format!("{:#}\n", contract::schema(format));
    let files = vec![
        (
            ".galley/quality.yaml",
            profiles::quality(&derived.checks())?,
        ),
        (
            ".galley/environment.yaml",
            profiles::environment(&derived.setup(), &Vec::from_iter(job.env.keys()))?,
        ),
        (".galley/schemas/quality.json", schema(Format::Quality)),
        (
            ".galley/schemas/environment.json",
            schema(Format::Environment),
        ),
        (
            WORKFLOW,
            workflow::write(flavour, action, &steps, &job, &ci::to_mend(&workflows))?,
        ),
        (
            ISSUE_FORM,
            include_str!("../../examples/issue-form.yml").into(),
        ),
    ];
    Ok(Proposal {
        files,
        flavour,
        notes,
    })
}

/// `value` as YAML lines that start with `indent`.
fn yaml(value: &serde_json::Value, indent: &str) -> Result<String> {
    let options =
        serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
    let text = serde_saphyr::to_string_with_options(value, options)?;
    Ok(text
        .lines()
        .map(|line| format!("{indent}{line}\n"))
        .collect())
}
