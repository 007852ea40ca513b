//! What the repository's own CI gives its tests: toolchains, system packages, services and variables.

use std::cmp::Reverse;

use serde_json::{Map, Value, json};

use super::matrix::Matrix;

/// An action with one of these in its name installs a toolchain.
const INSTALLERS: [&str; 3] = ["setup", "rust-toolchain", "mise-action"];
/// Installers that Galley's workflow does without: its set-up installs the same, or they only keep caches.
const NEEDLESS_INSTALLERS: [&str; 4] = [
    "pnpm/action-setup",
    "astral-sh/setup-uv",
    "gradle/actions/setup-gradle",
    "docker/setup-",
];
/// Programs, subcommands and scripts that run tests.
const TEST_WORDS: [&str; 9] = [
    "test", "pytest", "nextest", "vitest", "jest", "tox", "nox", "verify", "rspec",
];

/// What Galley's workflow takes over from the CI job that runs the tests.
#[derive(Debug, Default)]
pub struct Job {
    /// The steps that install toolchains and system packages.
    pub steps: Vec<Value>,
    pub services: Map<String, Value>,
    /// The job's variables. They are kept only if it has services, whose addresses are among them.
    pub env: Map<String, Value>,
}

pub fn is_workflow(path: &str) -> bool {
    path.starts_with(".github/workflows/") && (path.ends_with(".yml") || path.ends_with(".yaml"))
}

/// One of the repository's own workflows.
pub struct Workflow<'a> {
    path: &'a str,
    content: Value,
}

impl<'a> Workflow<'a> {
    /// `None` if `text` is not YAML.
    pub fn parse(path: &'a str, text: &str) -> Option<Self> {
        // Otherwise the key `on` would be read as `true`.
        let options = serde_saphyr::options! { strict_booleans: true };
        let content = serde_saphyr::from_str_with_options(text, options).ok()?;
        Some(Self { path, content })
    }

    /// The name that GitHub knows it by, which is its path if it has none.
    fn name(&self) -> &str {
        self.content["name"].as_str().unwrap_or(self.path)
    }

    fn jobs(&self) -> impl Iterator<Item = WrittenJob<'_>> {
        let jobs = self.content["jobs"].as_object().into_iter().flatten();
        jobs.map(|(name, content)| WrittenJob {
            workflow: self,
            name,
            content,
        })
    }

    /// Whether `event` starts it. Its `on` may be one event, a list or a mapping.
    fn is_started_by(&self, event: &str) -> bool {
        match &self.content["on"] {
            Value::Array(events) => events.iter().any(|listed| listed == event),
            Value::Object(events) => events.contains_key(event),
            single => single == event,
        }
    }

    fn tests_branches(&self) -> bool {
        let is_for_tags = !self.content["on"]["push"]["tags"].is_null();
        let is_for_branches =
            self.is_started_by("pull_request") || (self.is_started_by("push") && !is_for_tags);
        is_for_branches && self.jobs().any(|job| job.runs_tests())
    }
}

/// The names of the workflows whose failures Galley is to mend: those that test a branch. Where tests hide in a
/// script or a reusable workflow, all that run on a pull request.
pub fn to_mend<'a>(workflows: &'a [Workflow]) -> Vec<&'a str> {
    let testing = workflows
        .iter()
        .filter(|workflow| workflow.tests_branches());
    let names: Vec<_> = testing.map(Workflow::name).collect();
    if !names.is_empty() {
        return names;
    }
    workflows
        .iter()
        .filter(|workflow| workflow.is_started_by("pull_request"))
        .map(Workflow::name)
        .collect()
}

/// What to take over from the Linux job that looks most like the one that runs the tests.
pub fn test_job(workflows: &[Workflow], notes: &mut Vec<String>) -> Job {
    let best = workflows
        .iter()
        .flat_map(Workflow::jobs)
        .filter(|job| job.is_on_linux() && job.runs_tests())
        // The first among equals.
        .min_by_key(|job| Reverse((job.name.contains("test"), job.has_services())));
    let Some(written) = best else {
        return Job::default();
    };
    let job = written.take_over();
    notes.extend(written.notes_on(&job));
    job
}

/// A job as its workflow has it.
struct WrittenJob<'a> {
    workflow: &'a Workflow<'a>,
    name: &'a str,
    content: &'a Value,
}

impl WrittenJob<'_> {
    fn steps(&self) -> impl Iterator<Item = &Value> {
        self.content["steps"].as_array().into_iter().flatten()
    }

    fn runs_tests(&self) -> bool {
        self.steps().any(is_test_step)
    }

    fn is_on_linux(&self) -> bool {
        let runner = self.content["runs-on"].to_string();
        !runner.contains("windows") && !runner.contains("macos")
    }

    fn has_services(&self) -> bool {
        self.content["services"].is_object()
    }

    fn take_over(&self) -> Job {
        let matrix = Matrix(&self.content["strategy"]["matrix"]);
        let mut job = Job {
            steps: self
                .steps()
                .filter_map(|step| install_step(step, &matrix))
                .collect(),
            services: matrix.resolve_entries(&self.content["services"]),
            env: Map::new(),
        };
        if !job.services.is_empty() {
            // The narrower scope wins.
            job.env = matrix.resolve_entries(&self.workflow.content["env"]);
            job.env.extend(matrix.resolve_entries(&self.content["env"]));
            for step in self.steps().filter(|step| is_test_step(step)) {
                job.env.extend(matrix.resolve_entries(&step["env"]));
            }
        }
        job
    }

    /// What to tell the user of `taken`, which was made from this job.
    fn notes_on(&self, taken: &Job) -> Vec<String> {
        let source = format!("the job `{}` of {}", self.name, self.workflow.path);
        let services = self.content["services"].as_object().map_or(0, Map::len);
        let mut notes = Vec::new();
        if !taken.steps.is_empty() || !taken.services.is_empty() {
            notes.push(format!("Toolchains and services follow {source}."));
        }
        if services > taken.services.len() {
            notes.push(format!(
                "A service of {source} needs a secret or an expression. Add it by hand."
            ));
        }
        if !self.content["container"].is_null() {
            notes.push(format!(
                "The container of {source} is not carried over. Services are at localhost."
            ));
        }
        notes
    }
}

/// Whether a step runs something like `npm run test:unit` or `.venv/bin/pytest`. `-Dmaven.test.skip` does not count.
fn is_test_step(step: &Value) -> bool {
    let words = step["run"].as_str().unwrap_or_default().split_whitespace();
    words
        .filter_map(|word| word.rsplit('/').next()?.split(':').next())
        .any(|name| TEST_WORDS.contains(&name))
}

/// `step` for Galley's workflow, if it installs a toolchain or system packages.
fn install_step(step: &Value, matrix: &Matrix) -> Option<Value> {
    if let Some(action) = step["uses"].as_str()
        && is_installer(action)
    {
        return Some(json!({"uses": action, "with": matrix.resolve_entries(&step["with"])}));
    }
    let script = step["run"].as_str()?;
    if !script.lines().all(only_runs_apt) {
        return None;
    }
    matrix.resolve(&json!({"run": script.trim()}))
}

fn is_installer(action: &str) -> bool {
    let is_local = action.starts_with('.');
    let is_needless = NEEDLESS_INSTALLERS
        .iter()
        .any(|name| action.starts_with(name));
    !is_local && !is_needless && INSTALLERS.iter().any(|word| action.contains(word))
}

fn only_runs_apt(line: &str) -> bool {
    line.split("&&")
        .map(str::trim)
        .all(|command| command.is_empty() || command.starts_with("sudo apt"))
}
