//! The workflow steps that install toolchains: those of the repository's CI, then what its version files ask for.

use serde_json::{Value, json};

use super::ci::Job;
use crate::contract::{Files, Project};
use crate::lang::{LANGUAGES, Toolchain};

const RUST_PIN_FILES: [&str; 2] = ["rust-toolchain.toml", "rust-toolchain"];
/// Programs of the toolchains that runners come with.
const NOT_IN_THE_CONTAINER: [&str; 12] = [
    "cargo",
    "ruby",
    "bundle",
    "gem",
    "rake",
    "php",
    "composer",
    "dotnet",
    "cmake",
    "meson",
    "autoreconf",
    "shellcheck",
];
const COMMIT_ID_LENGTH: usize = 40;

fn toolchains() -> impl Iterator<Item = &'static Toolchain> {
    LANGUAGES.iter().filter_map(|language| language.toolchain())
}

/// The steps that go before Galley's in its workflow.
pub fn steps(
    files: &Files,
    projects: &[Project],
    job: &Job,
    notes: &mut Vec<String>,
) -> Vec<Value> {
    let mut steps: Vec<_> = toolchains()
        .filter_map(|toolchain| install_step(toolchain, files, projects, job))
        .collect();
    // Set-up could install it too, but it would then be copied with all else that set-up leaves.
    if RUST_PIN_FILES
        .iter()
        .any(|file| files.paths.contains(*file))
    {
        steps.push(json!({"run": "rustup toolchain install"}));
    }
    for step in &job.steps {
        if toolchains().any(|toolchain| installs(step, toolchain)) {
            continue;
        }
        if !action_of(step).contains("toolchain") {
            steps.push(carry_over(step, notes));
        } else if let Some(nightly) = nightly_rust_step(step) {
            steps.push(nightly);
        }
    }
    steps
}

/// Whether the container has all that the projects need. It sees nothing that `steps` install.
pub fn fit_the_container(projects: &[Project], steps: &[Value]) -> bool {
    let lacking = toolchains().filter(|toolchain| toolchain.container_versions.is_empty());
    let mut programs = Vec::from(NOT_IN_THE_CONTAINER);
    programs.extend(lacking.flat_map(|toolchain| toolchain.programs));
    let lacks_a_program = projects.iter().any(|project| uses_any(project, &programs));
    !lacks_a_program && steps.iter().all(installs_what_the_container_has)
}

fn installs_what_the_container_has(step: &Value) -> bool {
    toolchains().any(|toolchain| {
        let wanted = step["with"][toolchain.version_input].as_str();
        wanted.is_some_and(|version| toolchain.container_versions.contains(&version))
    })
}

fn uses_any(project: &Project, programs: &[&str]) -> bool {
    programs.iter().any(|program| project.uses(program))
}

/// The action that a step uses, in lower case. It is empty for a script.
fn action_of(step: &Value) -> String {
    step["uses"].as_str().unwrap_or_default().to_lowercase()
}

/// A step that makes a nightly the default, if CI's `step` installs one. Runners come with stable Rust.
fn nightly_rust_step(step: &Value) -> Option<Value> {
    let action = action_of(step);
    let toolchain = step["with"]["toolchain"]
        .as_str()
        .or(action.rsplit('@').next())?;
    if !toolchain.starts_with("nightly") {
        return None;
    }
    let toolchain = shlex::try_quote(toolchain).unwrap_or_default();
    Some(json!({"run": format!("rustup default {toolchain}")}))
}

/// A step of CI's as it is, without an empty `with`.
fn carry_over(step: &Value, notes: &mut Vec<String>) -> Value {
    let action = action_of(step);
    if let Some((_, version)) = action.rsplit_once('@')
        && version.len() != COMMIT_ID_LENGTH
    {
        notes.push(format!(
            "`{action}` is carried over as it is. Pin it to a commit."
        ));
    }
    let mut step = step.clone();
    if let Some(keys) = step.as_object_mut() {
        keys.retain(|_, value| *value != json!({}));
    }
    step
}

fn installs(step: &Value, toolchain: &Toolchain) -> bool {
    action_of(step).starts_with(toolchain.action)
}

/// The step that installs `toolchain`, if CI or a version file says which version.
fn install_step(
    toolchain: &Toolchain,
    files: &Files,
    projects: &[Project],
    job: &Job,
) -> Option<Value> {
    let step_of_ci = job.steps.iter().find(|step| installs(step, toolchain));
    let inputs_of_ci = step_of_ci.map_or(&Value::Null, |step| &step["with"]);
    let mut inputs = version(toolchain, inputs_of_ci, files, projects)?;
    if let Some(default) = toolchain.default_distribution {
        inputs["distribution"] = inputs_of_ci["distribution"]
            .as_str()
            .unwrap_or(default)
            .into();
    }
    if let Some(input) = toolchain.cache_input {
        inputs[input] = false.into();
    }
    Some(json!({"uses": format!("{}@{}", toolchain.action, toolchain.commit), "with": inputs}))
}

/// The one input that names the version: CI's own, or else the version file of a project.
fn version(
    toolchain: &Toolchain,
    inputs_of_ci: &Value,
    files: &Files,
    projects: &[Project],
) -> Option<Value> {
    let file_input = format!("{}-file", toolchain.version_input);
    for input in [toolchain.version_input, &file_input] {
        match &inputs_of_ci[input] {
            Value::Null => {}
            Value::String(text) => return Some(json!({input: text})),
            number => return Some(json!({input: number.to_string()})),
        }
    }
    let file = version_file(toolchain, files, projects)?;
    Some(json!({file_input: file}))
}

/// The version file beside the first project that needs the toolchain and has one, or in the root.
fn version_file(toolchain: &Toolchain, files: &Files, projects: &[Project]) -> Option<String> {
    for project in projects
        .iter()
        .filter(|project| uses_any(project, toolchain.programs))
    {
        for name in toolchain.version_files {
            let places = [format!("{}{name}", project.folder()), name.to_string()];
            if let Some(path) = places.into_iter().find(|path| files.paths.contains(path)) {
                return Some(path);
            }
        }
    }
    None
}
