//! A job as one run of it would see it: one entry of its matrix, with its expressions filled in, its conditions
//! judged, and the repository's own reusable workflows and composite actions put in their places.

use serde_json::{Map, Value, json};

use super::expression::{Contexts, UNKNOWN, is_truthy, is_unknown, text_of};
use super::matrix::{self, Entry};
use super::script;
use super::workflow::{Trigger, Workflow, read_yaml};
use crate::lang::project::{Env, Files};

/// How deep reusable workflows and composite actions are followed.
const MAX_NESTING: usize = 3;
const MAX_JOBS: usize = 100;
const MAX_STEPS: usize = 200;
/// How many of a matrix's Linux entries are looked at.
const MAX_RUNS: usize = 16;
/// Paths that differ between machines stay variables until a command runs.
pub const WORKSPACE: &str = "${GITHUB_WORKSPACE}";
pub const RUNNER_TEMP: &str = "${RUNNER_TEMP}";

/// One run of a job.
#[derive(Debug, Clone, Default)]
pub struct CiJob {
    pub id: String,
    pub entry: Entry,
    pub steps: Vec<Step>,
    pub services: Map<String, Value>,
    pub has_container: bool,
    pub may_fail: bool,
}

#[derive(Debug, Clone)]
pub struct Step {
    pub name: String,
    pub body: StepBody,
    /// Its own variables, and those of its job and workflow.
    pub env: Env,
    pub may_fail: bool,
}

#[derive(Debug, Clone)]
pub enum StepBody {
    Script {
        text: String,
        shell: String,
        folder: String,
    },
    Action {
        uses: String,
        with: Value,
    },
}

/// A job of a workflow, with its runs on Linux. It has none if it is for another system.
pub struct WrittenJob {
    pub id: String,
    /// Its id and all the names that it and its callers go by.
    pub names: String,
    pub runs: Vec<CiJob>,
    /// The size of its matrix.
    pub entries: usize,
}

/// The jobs of `workflow` whose conditions hold for an ordinary change.
pub fn jobs(workflow: &Workflow, files: &Files) -> Vec<WrittenJob> {
    let github = match workflow.trigger {
        Trigger::PullRequest => json!({"event_name": "pull_request", "ref": "refs/pull/1/merge"}),
        Trigger::Push => json!({"event_name": "push"}),
    };
    let mut contexts = Contexts(json!({
        "github": github,
        "runner": {"os": "Linux", "arch": "X64", "temp": RUNNER_TEMP, "workspace": RUNNER_TEMP, "debug": ""},
        "inputs": {},
    }));
    contexts.0["github"]["workspace"] = WORKSPACE.into();
    let mut jobs = Vec::new();
    Reader { files, nesting: 0 }.add_jobs(&workflow.content, &contexts, &mut jobs);
    jobs
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    files: &'a Files,
    nesting: usize,
}

impl Reader<'_> {
    /// The reader for the repository's own workflow or action that `uses` names, with its content.
    fn enter(self, uses: &str) -> Option<(Self, Value)> {
        let path = uses.strip_prefix("./")?.trim_end_matches('/');
        let mut paths = [
            path.to_owned(),
            format!("{path}/action.yml"),
            format!("{path}/action.yaml"),
        ]
        .into_iter();
        let content = paths.find_map(|path| read_yaml(self.files, &path))?;
        let nesting = self.nesting + 1;
        (nesting <= MAX_NESTING).then_some((Self { nesting, ..self }, content))
    }

    fn add_jobs(self, workflow: &Value, contexts: &Contexts, jobs: &mut Vec<WrittenJob>) {
        for (id, job) in workflow["jobs"].as_object().into_iter().flatten() {
            if jobs.len() >= MAX_JOBS
                || !job.is_object()
                || !contexts.holds(&without_origin(&job["if"]))
            {
                continue;
            }
            let matrix = contexts.resolve(&job["strategy"]["matrix"]);
            let entries = matrix::entries(&matrix);
            let names = format!("{id} {}", text_of(&job["name"]));
            if let Some((reader, called)) = self.enter(&text_of(&job["uses"])) {
                let mut contexts = in_entry(contexts, &matrix, &entries[0]);
                let declared = &called["on"]["workflow_call"]["inputs"];
                contexts.0["inputs"] = inputs(declared, &job["with"], &contexts);
                let first = jobs.len();
                reader.add_jobs(&called, &contexts, jobs);
                for called in &mut jobs[first..] {
                    called.names += &format!(" {names}");
                }
                continue;
            }
            let runs = entries.iter().filter_map(|entry| {
                let run = self.run(workflow, job, in_entry(contexts, &matrix, entry))?;
                Some(CiJob {
                    id: id.clone(),
                    entry: entry.clone(),
                    ..run
                })
            });
            jobs.push(WrittenJob {
                id: id.clone(),
                names,
                runs: runs.take(MAX_RUNS).collect(),
                entries: entries.len(),
            });
        }
    }

    /// `None` if it does not run on Linux.
    fn run(self, workflow: &Value, job: &Value, mut contexts: Contexts) -> Option<CiJob> {
        let runner = contexts.text(&job["runs-on"]).to_lowercase();
        if runner.contains("windows") || runner.contains("macos") {
            return None;
        }
        contexts.0["env"] = json!({});
        add_env(&mut contexts, &workflow["env"]);
        add_env(&mut contexts, &job["env"]);

        let mut steps = Vec::new();
        if job["uses"].is_string() {
            // Another repository's workflow is as opaque as an action.
            self.add_steps(&json!([job]), &Value::Null, &mut contexts, &mut steps);
        }
        let mut defaults = Map::new();
        for scope in [workflow, job] {
            defaults.extend(
                scope["defaults"]["run"]
                    .as_object()
                    .cloned()
                    .unwrap_or_default(),
            );
        }
        self.add_steps(&job["steps"], &defaults.into(), &mut contexts, &mut steps);
        move_into_checkout(&mut steps);
        Some(CiJob {
            steps,
            services: contexts
                .resolve(&job["services"])
                .as_object()
                .cloned()
                .unwrap_or_default(),
            has_container: is_truthy(&contexts.resolve(&job["container"])),
            may_fail: contexts.resolve(&job["continue-on-error"]) == true,
            ..CiJob::default()
        })
    }

    /// Variables that the steps write to `GITHUB_ENV` are added to `job`.
    fn add_steps(
        self,
        written: &Value,
        defaults: &Value,
        job: &mut Contexts,
        steps: &mut Vec<Step>,
    ) {
        for step in written.as_array().into_iter().flatten() {
            let mut contexts = job.clone();
            add_env(&mut contexts, &step["env"]);
            if steps.len() >= MAX_STEPS || !contexts.holds(&step["if"]) {
                continue;
            }
            let uses = text_of(&step["uses"]);
            if let Some((reader, action)) = self.enter(&uses)
                && action["runs"]["using"] == "composite"
            {
                contexts.0["inputs"] = inputs(&action["inputs"], &step["with"], &contexts);
                contexts.0["github"]["action_path"] = format!("{WORKSPACE}/{uses}").into();
                let first = steps.len();
                reader.add_steps(&action["runs"]["steps"], &Value::Null, &mut contexts, steps);
                add_exports(job, &steps[first..]);
                continue;
            }
            let setting = |key: &str| contexts.text(step.get(key).unwrap_or(&defaults[key]));
            let body = if uses.is_empty() {
                StepBody::Script {
                    text: contexts.text(&step["run"]),
                    shell: setting("shell"),
                    folder: setting("working-directory"),
                }
            } else {
                let with = contexts.resolve(&step["with"]);
                StepBody::Action { uses, with }
            };
            let env = contexts.0["env"].as_object().into_iter().flatten();
            steps.push(Step {
                name: contexts.text(&step["name"]),
                body,
                env: env
                    .map(|(name, value)| (name.clone(), text_of(value)))
                    .collect(),
                may_fail: contexts.resolve(&step["continue-on-error"]) == true,
            });
            add_exports(job, &steps[steps.len() - 1..]);
        }
    }
}

/// A condition in which the repository is the one that it names. Many jobs are switched off in forks.
fn without_origin(condition: &Value) -> Value {
    let origin = crate::text::compiled!(r"github\.repository(_owner)? *== *'[^']*'");
    match condition.as_str() {
        Some(text) => origin.replace_all(text, "true").into_owned().into(),
        None => condition.clone(),
    }
}

fn in_entry(contexts: &Contexts, matrix: &Value, entry: &Entry) -> Contexts {
    let mut contexts = contexts.clone();
    let is_computed = matrix.is_string() || (entry.0.is_empty() && matrix["include"].is_string());
    contexts.0["matrix"] = if is_computed {
        UNKNOWN.into()
    } else {
        entry.0.clone().into()
    };
    contexts
}

fn inputs(declared: &Value, given: &Value, contexts: &Contexts) -> Value {
    let mut inputs = Map::new();
    for (name, input) in declared.as_object().into_iter().flatten() {
        inputs.insert(
            name.clone(),
            contexts.resolve(given.get(name).unwrap_or(&input["default"])),
        );
    }
    inputs.into()
}

/// Variables that hold a secret, or anything else that is unknown, are left unset.
fn add_env(contexts: &mut Contexts, written: &Value) {
    let resolved = contexts.resolve(written);
    for (name, value) in resolved.as_object().into_iter().flatten() {
        let value = text_of(value);
        if !is_unknown(&value) {
            contexts.0["env"][name] = value.into();
        }
    }
}

fn add_exports(contexts: &mut Contexts, steps: &[Step]) {
    for step in steps {
        let StepBody::Script { text, .. } = &step.body else {
            continue;
        };
        for statement in script::statements(text) {
            if let Some((name, value)) = script::constant_export(&statement) {
                contexts.0["env"][name] = value.into();
            }
        }
    }
}

/// Makes the folders of scripts relative to the checkout, which `actions/checkout` may have put in a folder.
fn move_into_checkout(steps: &mut [Step]) {
    let checkout = steps.iter().find_map(|step| match &step.body {
        StepBody::Action { uses, with }
            if uses.starts_with("actions/checkout") && with["repository"].is_null() =>
        {
            Some(relative(&text_of(&with["path"])).to_owned())
        }
        _ => None,
    });
    let checkout = checkout.unwrap_or_default();
    for step in steps {
        let StepBody::Script { text, folder, .. } = &mut step.body else {
            continue;
        };
        *folder = match relative(folder).strip_prefix(&checkout) {
            Some(inner) if checkout.is_empty() => inner.to_owned(),
            Some(inner) => relative(inner.trim_start_matches('/')).to_owned(),
            None if text.contains(&checkout) => UNKNOWN.into(),
            None => String::new(),
        };
    }
}

pub fn relative(folder: &str) -> &str {
    let folder = match folder.strip_prefix(WORKSPACE) {
        Some(inner) => inner.trim_start_matches('/'),
        None => folder,
    };
    match folder.trim_start_matches("./").trim_end_matches('/') {
        "." => "",
        inner => inner,
    }
}
