//! The workflow steps that install toolchains: those of the repository's CI, then what its version files ask for.

use serde_json::{Value, json};

use super::ci::Job;
use crate::contract::{Files, Project};

/// A toolchain that one of GitHub's own actions installs.
struct Toolchain {
    action: &'static str,
    /// The commit of one of the action's releases.
    commit: &'static str,
    /// A project that uses one of these needs the toolchain.
    programs: &'static [&'static str],
    /// The input that names a version. With `-file` after it, it is the input that names a version file.
    version_input: &'static str,
    version_files: &'static [&'static str],
    /// The input that would save a cache, which agents' work must not get into.
    cache_input: Option<&'static str>,
    /// The distribution to install, if the action demands one and the repository's CI names none.
    default_distribution: Option<&'static str>,
}

const TOOLCHAINS: [Toolchain; 4] = [
    Toolchain {
        action: "actions/setup-node",
        commit: "53b83947a5a98c8d113130e565377fae1a50d02f", // v6.3.0
        programs: &["npm", "npx"],
        version_input: "node-version",
        version_files: &[".nvmrc", ".node-version"],
        cache_input: Some("package-manager-cache"),
        default_distribution: None,
    },
    Toolchain {
        action: "actions/setup-python",
        commit: "a309ff8b426b58ec0e2a45f0f869d46889d02405", // v6.2.0
        programs: &["python3"],
        version_input: "python-version",
        version_files: &[".python-version"],
        cache_input: None,
        default_distribution: None,
    },
    Toolchain {
        action: "actions/setup-go",
        commit: "4a3601121dd01d1626a1e23e37211e3254c1c06c", // v6.4.0
        programs: &["go"],
        version_input: "go-version",
        version_files: &["go.work", "go.mod"],
        cache_input: Some("cache"),
        default_distribution: None,
    },
    Toolchain {
        action: "actions/setup-java",
        commit: "be666c2fcd27ec809703dec50e508c2fdc7f6654", // v5.2.0
        programs: &["mvn", "mvnw", "gradle", "gradlew"],
        version_input: "java-version",
        version_files: &[".java-version"],
        cache_input: None,
        default_distribution: Some("temurin"),
    },
];

const RUST_PIN_FILES: [&str; 2] = ["rust-toolchain.toml", "rust-toolchain"];
const COMMIT_ID_LENGTH: usize = 40;

/// The programs that the container lacks, and the ways to name the versions of Node and Python that it has.
const NOT_IN_CONTAINER: [&str; 6] = ["cargo", "go", "mvn", "mvnw", "gradle", "gradlew"];
const VERSIONS_IN_CONTAINER: [(&str, &[&str]); 2] = [
    ("node-version", &["24", "24.x", "lts/*"]),
    ("python-version", &["3.13", "3.x"]),
];

/// The steps that go before Galley's in its workflow.
pub fn steps(
    files: &Files,
    projects: &[Project],
    job: &Job,
    notes: &mut Vec<String>,
) -> Vec<Value> {
    let mut steps: Vec<_> = TOOLCHAINS
        .iter()
        .filter_map(|toolchain| toolchain.step(files, projects, job))
        .collect();
    // Set-up could install it too, but it would then be copied with all else that set-up leaves.
    if RUST_PIN_FILES
        .iter()
        .any(|file| files.paths.contains(*file))
    {
        steps.push(json!({"run": "rustup toolchain install"}));
    }
    for step in &job.steps {
        if TOOLCHAINS
            .iter()
            .any(|toolchain| toolchain.is_installed_by(step))
        {
            continue;
        }
        if !action_of(step).contains("rust-toolchain") {
            steps.push(carry_over(step, notes));
        } else if let Some(nightly) = nightly_rust_step(step) {
            steps.push(nightly);
        }
    }
    steps
}

/// Whether the container has all that the projects need. It sees nothing that `steps` install.
pub fn fit_the_container(projects: &[Project], steps: &[Value]) -> bool {
    let lacks_a_program = projects
        .iter()
        .any(|project| uses_any(project, &NOT_IN_CONTAINER));
    !lacks_a_program && steps.iter().all(installs_what_the_container_has)
}

fn installs_what_the_container_has(step: &Value) -> bool {
    VERSIONS_IN_CONTAINER.iter().any(|(input, versions)| {
        let wanted = step["with"][input].as_str();
        wanted.is_some_and(|version| versions.contains(&version))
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

impl Toolchain {
    fn is_installed_by(&self, step: &Value) -> bool {
        action_of(step).starts_with(self.action)
    }

    /// The step that installs it, if CI or a version file says which version.
    fn step(&self, files: &Files, projects: &[Project], job: &Job) -> Option<Value> {
        let step_of_ci = job.steps.iter().find(|step| self.is_installed_by(step));
        let inputs_of_ci = step_of_ci.map_or(&Value::Null, |step| &step["with"]);
        let mut inputs = self.version(inputs_of_ci, files, projects)?;
        if let Some(default) = self.default_distribution {
            inputs["distribution"] = inputs_of_ci["distribution"]
                .as_str()
                .unwrap_or(default)
                .into();
        }
        if let Some(input) = self.cache_input {
            inputs[input] = false.into();
        }
        Some(json!({"uses": format!("{}@{}", self.action, self.commit), "with": inputs}))
    }

    /// The one input that names the version: CI's own, or else the version file of a project.
    fn version(&self, inputs_of_ci: &Value, files: &Files, projects: &[Project]) -> Option<Value> {
        let file_input = format!("{}-file", self.version_input);
        for input in [self.version_input, &file_input] {
            match &inputs_of_ci[input] {
                Value::Null => {}
                Value::String(text) => return Some(json!({input: text})),
                number => return Some(json!({input: number.to_string()})),
            }
        }
        let file = self.version_file(files, projects)?;
        Some(json!({file_input: file}))
    }

    /// The version file beside the first project that needs the toolchain and has one, or in the root.
    fn version_file(&self, files: &Files, projects: &[Project]) -> Option<String> {
        for project in projects
            .iter()
            .filter(|project| uses_any(project, self.programs))
        {
            for name in self.version_files {
                let places = [format!("{}{name}", project.folder()), name.to_string()];
                if let Some(path) = places.into_iter().find(|path| files.paths.contains(path)) {
                    return Some(path);
                }
            }
        }
        None
    }
}
