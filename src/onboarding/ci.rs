//! What the repository's own CI gives its tests: toolchains, system packages, services and variables.

use std::cmp::Reverse;

use serde_json::{Map, Value, json};

use crate::contract::Files;

/// Galley's set-up installs these itself, or they only keep caches.
const NOT_CARRIED: &[&str] = &[
    "pnpm/action-setup",
    "astral-sh/setup-uv",
    "gradle/actions/setup-gradle",
    "docker/setup-",
];
const INSTALLERS: &[&str] = &["setup", "rust-toolchain", "mise-action"];

#[derive(Debug, Default)]
pub struct Job {
    pub steps: Vec<Value>,
    pub services: Map<String, Value>,
    /// Only kept beside services, whose addresses are in it.
    pub env: Map<String, Value>,
}

pub fn is_workflow(path: &str) -> bool {
    path.strip_prefix(".github/workflows/")
        .is_some_and(|it| it.ends_with(".yml") || it.ends_with(".yaml"))
}

/// One of the repository's own workflows.
pub struct Workflow<'a> {
    path: &'a str,
    content: Value,
}

pub fn workflows<'a>(files: &'a Files, notes: &mut Vec<String>) -> Vec<Workflow<'a>> {
    let mut workflows = Vec::new();
    for (path, text) in files
        .text
        .iter()
        .filter(|(path, text)| is_workflow(path) && !super::is_galleys(text))
    {
        match serde_saphyr::from_str_with_options(
            text,
            serde_saphyr::options! { strict_booleans: true },
        ) {
            Ok(content) => workflows.push(Workflow { path, content }),
            Err(_) => notes.push(format!(
                "{path} is not valid YAML, so nothing is taken from it."
            )),
        }
    }
    workflows
}

impl Workflow<'_> {
    fn jobs(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.content["jobs"].as_object().into_iter().flatten()
    }

    /// `on` is one event, a list or a mapping.
    fn runs_on(&self, event: &str) -> bool {
        let on = &self.content["on"];
        on == event
            || on.get(event).is_some()
            || on.as_array().is_some_and(|all| all.contains(&event.into()))
    }
}

/// The names of the workflows whose failures Galley is to mend: those that test a branch. Where tests hide in a
/// script or a reusable workflow, all that run on a pull request.
pub fn to_mend<'a>(workflows: &'a [Workflow]) -> Vec<&'a str> {
    let names = |fits: fn(&Workflow) -> bool| -> Vec<_> {
        // A workflow with no name goes by its path.
        workflows
            .iter()
            .filter(|it| fits(it))
            .map(|it| it.content["name"].as_str().unwrap_or(it.path))
            .collect()
    };
    let testing = names(|it| {
        let is_for_branches = it.runs_on("pull_request")
            || it.runs_on("push") && it.content["on"]["push"]["tags"].is_null();
        is_for_branches && it.jobs().any(|(_, job)| steps(job).any(runs_tests))
    });
    if testing.is_empty() {
        names(|it| it.runs_on("pull_request"))
    } else {
        testing
    }
}

/// The Linux job that looks most like the one that runs the tests.
pub fn test_job(workflows: &[Workflow], notes: &mut Vec<String>) -> Job {
    let jobs = workflows.iter().flat_map(|workflow| {
        workflow
            .jobs()
            .map(move |(name, job)| (workflow, name, job))
    });
    let best = jobs
        .filter(|(_, name, job)| score(name, job) > 0)
        .min_by_key(|(_, name, job)| Reverse(score(name, job)));
    let Some((
        Workflow {
            path,
            content: workflow,
        },
        name,
        job,
    )) = best
    else {
        return Job::default();
    };
    let source = format!("the job `{name}` of {path}");
    let matrix = &job["strategy"]["matrix"];
    let settled = |map: &Value| -> Map<_, _> {
        let entries = map.as_object().into_iter().flatten();
        entries
            .filter_map(|(key, value)| Some((key.clone(), settle(value, matrix)?)))
            .collect()
    };
    let carry = |step: &Value| match (step["uses"].as_str(), step["run"].as_str()) {
        (Some(uses), _) if is_installer(uses) => {
            Some(json!({"uses": uses, "with": settled(&step["with"])}))
        }
        (_, Some(run)) if run.lines().all(is_apt) => settle(&json!({"run": run.trim()}), matrix),
        _ => None,
    };
    let mut found = Job {
        steps: steps(job).filter_map(carry).collect(),
        services: settled(&job["services"]),
        ..Job::default()
    };
    if !found.services.is_empty() {
        let of_tests = steps(job)
            .filter(|step| runs_tests(step))
            .map(|step| &step["env"]);
        found.env = [&workflow["env"], &job["env"]]
            .into_iter()
            .chain(of_tests)
            .flat_map(settled)
            .collect();
    }
    if !found.steps.is_empty() || !found.services.is_empty() {
        notes.push(format!("Toolchains and services follow {source}."));
    }
    if job["services"].as_object().map_or(0, Map::len) > found.services.len() {
        notes.push(format!(
            "A service of {source} needs a secret or an expression. Add it by hand."
        ));
    }
    if !job["container"].is_null() {
        notes.push(format!(
            "The container of {source} is not carried over. Services are at localhost."
        ));
    }
    found
}

fn steps(job: &Value) -> impl Iterator<Item = &Value> {
    job["steps"].as_array().into_iter().flatten()
}

fn runs_tests(step: &Value) -> bool {
    let runners = [
        "test", "pytest", "nextest", "vitest", "jest", "tox", "nox", "verify", "rspec",
    ];
    // Such as `npm run test:unit` or `.venv/bin/pytest`, but not `-Dmaven.test.skip`.
    let words = step["run"].as_str().unwrap_or_default().split_whitespace();
    words
        .filter_map(|word| word.rsplit('/').next()?.split(':').next())
        .any(|name| runners.contains(&name))
}

fn score(name: &str, job: &Value) -> u32 {
    let runner = job["runs-on"].to_string();
    if runner.contains("windows") || runner.contains("macos") || !steps(job).any(runs_tests) {
        return 0;
    }
    1 + 2 * u32::from(name.contains("test")) + u32::from(job["services"].is_object())
}

fn is_installer(uses: &str) -> bool {
    INSTALLERS.iter().any(|word| uses.contains(word))
        && !uses.starts_with('.')
        && !NOT_CARRIED.iter().any(|name| uses.starts_with(name))
}

fn is_apt(line: &str) -> bool {
    line.split("&&")
        .map(str::trim)
        .all(|command| command.is_empty() || command.starts_with("sudo apt"))
}

/// `value` for the newest entry of the matrix. `None` if another expression is left, such as a secret.
fn settle(value: &Value, matrix: &Value) -> Option<Value> {
    match value {
        Value::String(text) => {
            let Some((before, rest)) = text.split_once("${{") else {
                return Some(value.clone());
            };
            let (expression, after) = rest.split_once("}}")?;
            let choice = newest(matrix, expression.trim().strip_prefix("matrix.")?)?;
            settle(&format!("{before}{choice}{after}").into(), matrix)
        }
        Value::Array(items) => items.iter().map(|item| settle(item, matrix)).collect(),
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| Some((key.clone(), settle(value, matrix)?)))
            .collect(),
        _ => Some(value.clone()),
    }
}

/// `stable`, or else the highest version number, or else the first entry.
fn newest(matrix: &Value, key: &str) -> Option<String> {
    let text = |choice: &Value| {
        choice
            .as_str()
            .map(String::from)
            .or(choice.as_number().map(|it| it.to_string()))
    };
    let rank = |choice: &String| {
        let numbers = choice
            .trim_end_matches(".x")
            .split('.')
            .map(|part| part.parse::<u32>().ok());
        (choice == "stable", numbers.collect::<Option<Vec<_>>>())
    };
    let included = matrix["include"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|entry| &entry[key]);
    let choices = matrix[key].as_array().into_iter().flatten().chain(included);
    choices
        .rev()
        .filter_map(text)
        .filter(|it| !it.contains("${{"))
        .max_by_key(rank)
}
