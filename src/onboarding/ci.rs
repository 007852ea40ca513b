//! What the repository's own CI gives its tests: toolchains, system packages, services and variables.

use serde_json::{Map, Value, json};

use crate::contract::Files;

/// Galley's set-up installs these itself, or they only keep caches.
const NOT_CARRIED: &[&str] =
    &["pnpm/action-setup", "astral-sh/setup-uv", "gradle/actions/setup-gradle", "docker/setup-"];
const INSTALLERS: &[&str] = &["setup", "rust-toolchain", "mise-action"];

#[derive(Debug, Default)]
pub struct Job {
    pub steps: Vec<Value>,
    pub services: Map<String, Value>,
    /// Only kept beside services, whose addresses are in it.
    pub env: Map<String, Value>,
}

pub fn is_workflow(path: &str) -> bool {
    path.strip_prefix(".github/workflows/").is_some_and(|it| it.ends_with(".yml") || it.ends_with(".yaml"))
}

/// The Linux job that looks most like the one that runs the tests.
pub fn test_job(files: &Files, notes: &mut Vec<String>) -> Job {
    let mut best: Option<(u32, String, Value, Value)> = None;
    for (path, text) in files.text.iter().filter(|(path, text)| is_workflow(path) && !super::is_galleys(text))
    {
        let options = serde_saphyr::options! { strict_booleans: true };
        let Ok(workflow) = serde_saphyr::from_str_with_options::<Value>(text, options) else {
            notes.push(format!("{path} is not valid YAML, so nothing is taken from it."));
            continue;
        };
        for (name, job) in workflow["jobs"].as_object().into_iter().flatten() {
            let score = score(name, job);
            if score > best.as_ref().map_or(0, |(best, ..)| *best) {
                best = Some((
                    score,
                    format!("the job `{name}` of {path}"),
                    job.clone(),
                    workflow["env"].clone(),
                ));
            }
        }
    }
    let Some((_, source, job, shared_env)) = best else { return Job::default() };
    let matrix = &job["strategy"]["matrix"];
    let settled = |map: &Value| -> Map<_, _> {
        let entries = map.as_object().into_iter().flatten();
        entries.filter_map(|(key, value)| Some((key.clone(), settle(value, matrix)?))).collect()
    };
    let carry = |step: &Value| match (step["uses"].as_str(), step["run"].as_str()) {
        (Some(uses), _) if is_installer(uses) => Some(json!({"uses": uses, "with": settled(&step["with"])})),
        (_, Some(run)) if run.lines().all(is_apt) => settle(&json!({"run": run.trim()}), matrix),
        _ => None,
    };
    let mut found = Job {
        steps: steps(&job).filter_map(carry).collect(),
        services: settled(&job["services"]),
        ..Job::default()
    };
    if !found.services.is_empty() {
        let of_tests = steps(&job).filter(|step| runs_tests(step)).map(|step| &step["env"]);
        found.env = [&shared_env, &job["env"]].into_iter().chain(of_tests).flat_map(settled).collect();
    }
    if !found.steps.is_empty() || !found.services.is_empty() {
        notes.push(format!("Toolchains and services follow {source}."));
    }
    if job["services"].as_object().map_or(0, Map::len) > found.services.len() {
        notes.push(format!("A service of {source} needs a secret or an expression. Add it by hand."));
    }
    if !job["container"].is_null() {
        notes.push(format!("The container of {source} is not carried over. Services are at localhost."));
    }
    found
}

fn steps(job: &Value) -> impl Iterator<Item = &Value> {
    job["steps"].as_array().into_iter().flatten()
}

fn runs_tests(step: &Value) -> bool {
    let runners = ["test", "pytest", "nextest", "vitest", "jest", "tox", "nox", "verify", "rspec"];
    // Such as `npm run test:unit` or `.venv/bin/pytest`, but not `-Dmaven.test.skip`.
    let words = step["run"].as_str().unwrap_or_default().split_whitespace();
    words.filter_map(|word| word.rsplit('/').next()?.split(':').next()).any(|name| runners.contains(&name))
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
    line.split("&&").map(str::trim).all(|command| command.is_empty() || command.starts_with("sudo apt"))
}

/// `value` for the newest entry of the matrix. `None` if another expression is left, such as a secret.
fn settle(value: &Value, matrix: &Value) -> Option<Value> {
    match value {
        Value::String(text) => {
            let Some((before, rest)) = text.split_once("${{") else { return Some(value.clone()) };
            let (expression, after) = rest.split_once("}}")?;
            let choice = newest(matrix, expression.trim().strip_prefix("matrix.")?)?;
            settle(&format!("{before}{choice}{after}").into(), matrix)
        }
        Value::Array(items) => items.iter().map(|item| settle(item, matrix)).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, value)| Some((key.clone(), settle(value, matrix)?))).collect()
        }
        _ => Some(value.clone()),
    }
}

/// `stable`, or else the highest version number, or else the first entry.
fn newest(matrix: &Value, key: &str) -> Option<String> {
    let text =
        |choice: &Value| choice.as_str().map(String::from).or(choice.as_number().map(|it| it.to_string()));
    let rank = |choice: &String| {
        let numbers = choice.trim_end_matches(".x").split('.').map(|part| part.parse::<u32>().ok());
        (choice == "stable", numbers.collect::<Option<Vec<_>>>())
    };
    let included = matrix["include"].as_array().into_iter().flatten().map(|entry| &entry[key]);
    let choices = matrix[key].as_array().into_iter().flatten().chain(included);
    choices.rev().filter_map(text).filter(|it| !it.contains("${{")).max_by_key(rank)
}
