//! What Galley's workflow takes over from the repository's CI: toolchains, system packages, services and variables.

use serde_json::{Map, Value, json};

use crate::lang::{CiJob, StepBody, is_unknown, statements};
use crate::text::compiled;

/// An action with one of these in its name installs a toolchain or a tool.
const INSTALLERS: [&str; 5] = [
    "setup",
    "toolchain",
    "mise-action",
    "install-action",
    "get-cmake",
];
/// Installers that Galley's workflow does without: its set-up installs the same, or they only keep caches.
const NEEDLESS_INSTALLERS: [&str; 7] = [
    "pnpm",
    "-uv",
    "poetry",
    "pdm",
    "setup-gradle",
    "docker/setup-",
    "/workflows/",
];
/// Inputs that would save a cache, which agents' work must not get into.
const CACHE_INPUTS: [&str; 3] = ["bundler-cache", "cache", "enable-cache"];

/// What Galley's workflow takes over from the CI job that runs the tests.
#[derive(Debug, Default)]
pub struct Job {
    /// The steps that install toolchains and system packages.
    pub steps: Vec<Value>,
    pub services: Map<String, Value>,
    /// The job's variables, for agents. They are kept only if it has services, whose addresses are among them.
    pub env: Map<String, Value>,
}

pub fn take_over(job: &CiJob, notes: &mut Vec<String>) -> Job {
    let mut taken = Job {
        steps: job
            .steps
            .iter()
            .filter_map(|step| install_step(&step.body))
            .collect(),
        services: known_entries(&job.services),
        env: Map::new(),
    };
    if !taken.services.is_empty() {
        let variables = job.steps.iter().flat_map(|step| &step.env);
        let constants = variables.filter(|(_, value)| !value.contains("${"));
        taken.env = constants
            .map(|(name, value)| (name.clone(), json!(value)))
            .collect();
    }
    if job.services.len() > taken.services.len() {
        notes.push("A service of CI's job needs a secret or an expression. Add it by hand.".into());
    }
    if job.has_container {
        notes.push(
            "The container of CI's job is not carried over. Services are at localhost.".into(),
        );
    }
    let mut scripts = taken.steps.iter().filter_map(|step| step["run"].as_str());
    if scripts.next().is_some() {
        notes.push(
            "The workflow installs the system packages of CI's job before Galley runs.".into(),
        );
    }
    taken
}

fn known_entries(map: &Map<String, Value>) -> Map<String, Value> {
    let mut known = map.clone();
    known.retain(|_, value| !is_unknown(&value.to_string()));
    known
}

/// The step for Galley's workflow, if `step` installs a toolchain or system packages.
fn install_step(step: &StepBody) -> Option<Value> {
    match step {
        StepBody::Action { uses, with } => {
            let mut inputs = with.as_object().map(known_entries).unwrap_or_default();
            inputs.retain(|name, value| !CACHE_INPUTS.contains(&name.as_str()) && !value.is_null());
            if with.get("ruby-version").is_some() {
                // The newest, where another job computes the version.
                inputs.entry("ruby-version").or_insert("ruby".into());
            }
            if is_installer(uses) {
                return Some(json!({"uses": uses, "with": inputs}));
            }
            // uv's action installs Python too.
            let version = inputs.get("python-version")?;
            Some(json!({"uses": "actions/setup-python", "with": {"python-version": version}}))
        }
        StepBody::Script { text, .. } => {
            let mut installing = statements(text);
            let uses_apt =
                compiled!(r"^sudo (-E |[A-Z_]+=\S+ )*(apt|apt-get|add-apt-repository) [^$]*$");
            installing.retain(|statement| uses_apt.is_match(statement));
            (!installing.is_empty()).then(|| json!({"run": installing.join(" && ")}))
        }
    }
}

fn is_installer(action: &str) -> bool {
    let names = |words: &[&str]| words.iter().any(|word| action.contains(word));
    !action.starts_with('.') && !names(&NEEDLESS_INSTALLERS) && names(&INSTALLERS)
}
