//! An eval case: a small repository, a task, a role, and what must hold of the agent's turn.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::digest;
use crate::contract::{Claim, Plan, Task, Verdict};
use crate::input::Problem;
use crate::input::yaml::{self, At};
use crate::task::Outline;
use crate::trace::{Assertion, WrittenAssertion, read_assertions};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Planner,
    Skeleton,
    Executor,
    Supervisor,
}

impl Role {
    pub const ALL: [Self; 4] = [
        Self::Planner,
        Self::Skeleton,
        Self::Executor,
        Self::Supervisor,
    ];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether the executor's agent plays it, and not the supervisor's.
    pub fn writes(self) -> bool {
        matches!(self, Self::Skeleton | Self::Executor)
    }

    pub fn answer_schema(self) -> &'static Value {
        static SCHEMAS: LazyLock<[Value; 4]> = LazyLock::new(|| {
            [
                yaml::schema::<Plan>(),
                yaml::schema::<Outline>(),
                yaml::schema::<Claim>(),
                yaml::schema::<Verdict>(),
            ]
        });
        &SCHEMAS[self as usize]
    }
}

pub struct Case {
    /// Its path below the suite's folder, without the extension.
    pub name: String,
    pub path: PathBuf,
    pub about: String,
    pub scene: Scene,
    pub assertions: Vec<Assertion>,
    pub min_pass_rate: f64,
    pub script: Option<Script>,
    pub counterexamples: Vec<Script>,
}

/// Everything that the agent meets.
#[derive(Serialize)]
pub struct Scene {
    pub role: Role,
    /// A commit of the repository that holds the suite, in place of the fixture and the files.
    pub commit: Option<String>,
    #[serde(serialize_with = "by_digest")]
    pub fixture: Rc<Fixture>,
    pub files: BTreeMap<String, String>,
    pub task: Task,
    pub attempts: Vec<Earlier>,
}

/// A folder's files, read once so that nothing can change them between trials.
#[derive(Default)]
pub struct Fixture {
    pub files: Vec<FixtureFile>,
    pub digest: String,
}

fn by_digest<S: serde::Serializer>(fixture: &Fixture, serializer: S) -> Result<S::Ok, S::Error> {
    fixture.digest.serialize(serializer)
}

pub struct FixtureFile {
    pub path: String,
    pub content: Vec<u8>,
    pub is_executable: bool,
}

impl FixtureFile {
    pub fn text(path: &str, text: &str) -> Self {
        Self {
            path: path.into(),
            content: text.into(),
            is_executable: false,
        }
    }
}

/// An attempt that was made before the case begins.
#[derive(Serialize)]
pub struct Earlier {
    /// From the base.
    pub patch: Option<String>,
    pub files: BTreeMap<String, Option<String>>,
    pub claim: Claim,
    pub review: Option<Verdict>,
}

/// A turn that stands in for a model's.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// Shell commands, each of which is one call.
    #[serde(default)]
    pub steps: Vec<String>,
    pub answer: Value,
    #[serde(default)]
    pub tokens: u64,
}

/// A test of one agent's behaviour.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Galley eval case")]
pub struct WrittenCase {
    /// The behaviour that it tests, in one line.
    about: Option<String>,
    /// Default: executor.
    #[schemars(with = "Option<Role>")]
    role: Option<At<String>>,
    /// A folder that holds the repository's files, from this file's folder.
    fixture: Option<At<String>>,
    /// More files, by path.
    files: Option<At<BTreeMap<String, String>>>,
    /// A commit of the repository that holds the case, in place of `fixture` and `files`.
    commit: Option<At<String>>,
    /// Written like an issue.
    task: Option<At<String>>,
    /// What the executor did before. The supervisor reviews the last one.
    attempts: Option<Vec<At<WrittenAttempt>>>,
    assert: Option<Vec<At<WrittenAssertion>>>,
    /// The share of trials that must pass, from 0 to 1. Default: 1.
    min_pass_rate: Option<At<f64>>,
    /// A turn that meets the assertions, for `--scripted`.
    script: Option<Script>,
    /// Turns that do not. Every assertion has to fail on one of them.
    counterexamples: Option<At<Vec<Script>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenAttempt {
    /// A file with a patch against the base, from this file's folder.
    patch: Option<At<String>>,
    /// Files to write over those of the attempt before. `null` deletes one.
    files: Option<At<BTreeMap<String, Option<String>>>>,
    /// The executor's answer.
    claim: Claim,
    /// The supervisor's answer, if it gave one.
    review: Option<Verdict>,
}

/// Reads what a case refers to. Each is given a path as the case wrote it.
pub trait Neighbours {
    fn fixture(&mut self, path: &At<String>) -> Result<Rc<Fixture>, Problem>;

    fn patch(&self, path: &At<String>) -> Result<String, Problem>;
}

impl Case {
    pub fn read(
        name: String,
        path: PathBuf,
        text: &str,
        near: &mut impl Neighbours,
    ) -> Result<Self, Problem> {
        let written: WrittenCase = yaml::read(text)?;
        let role = written
            .role
            .map_or(Ok(Role::Executor), |role| role.choice("role"))?;
        let missing = |key: &str, fix: &str| {
            Problem::new(format!("`{key}` is missing"), fix).on_line(Some(1))
        };
        let task = written
            .task
            .ok_or_else(|| missing("task", "Add it, written like an issue."))?;
        let assertions = written.assert.filter(|all| !all.is_empty());
        let assertions =
            assertions.ok_or_else(|| missing("assert", "Add a list of assertions."))?;
        match (
            &written.commit,
            written.fixture.is_some() || written.files.is_some(),
        ) {
            (None, false) => {
                return Err(missing(
                    "files",
                    "Give the repository as `files`, `fixture` or `commit`.",
                ));
            }
            (Some(commit), true) => {
                return Err(commit.problem(
                    "`commit` is the whole repository",
                    "Remove `fixture` and `files`.",
                ));
            }
            (Some(commit), _)
                if commit.value.len() < 7
                    || !commit.value.bytes().all(|it| it.is_ascii_hexdigit()) =>
            {
                return Err(commit.problem(
                    "`commit` is not a commit's id",
                    "A branch moves, so give the hash.",
                ));
            }
            _ => {}
        }
        if let (None, Some(bad)) = (&written.script, &written.counterexamples) {
            return Err(bad.problem(
                "there are counterexamples, but no `script`",
                "Add a turn that passes.",
            ));
        }
        let scene = Scene {
            role,
            commit: written.commit.map(|commit| commit.value),
            fixture: written
                .fixture
                .map_or(Ok(Rc::default()), |path| near.fixture(&path))?,
            files: files(written.files)?,
            task: read_task(&task, role, text)?,
            attempts: attempts(written.attempts.unwrap_or_default(), role, near)?,
        };
        Ok(Self {
            name,
            path,
            about: written.about.unwrap_or_default(),
            scene,
            assertions: read_assertions(assertions, role.answer_schema())?,
            min_pass_rate: written
                .min_pass_rate
                .map_or(Ok(1.0), |it| it.within("min_pass_rate", 0.0..=1.0))?,
            script: written.script,
            counterexamples: written
                .counterexamples
                .map(|all| all.value)
                .unwrap_or_default(),
        })
    }

    /// Of what decides the agent's turn. Assertions are left out, so that they can be tried on a recording.
    pub fn scene_digest(&self, is_scripted: bool) -> String {
        digest(&(
            &self.scene,
            is_scripted.then_some((&self.script, &self.counterexamples)),
        ))
    }

    /// Of what decides the pass rate, besides prompt and model. Only equal ones are compared over time.
    pub fn digest(&self) -> String {
        digest(&(
            &self.scene,
            self.assertions
                .iter()
                .map(|it| &it.rule)
                .collect::<Vec<_>>(),
        ))
    }

    pub fn rubrics(&self) -> impl Iterator<Item = &str> {
        self.assertions.iter().filter_map(Assertion::rubric)
    }
}

fn read_task(written: &At<String>, role: Role, source: &str) -> Result<Task, Problem> {
    let task = Task::from_file("task.md", &written.value).map_err(|problem| {
        // A block of text starts on the line after its key.
        let key = source
            .lines()
            .position(|line| line.starts_with("task:") && line.contains('|'));
        Problem {
            line: key
                .zip(problem.line)
                .map(|(key, line)| key + 1 + line)
                .or(written.line),
            ..problem
        }
    })?;
    match (role, task.criteria.is_empty()) {
        (Role::Planner, false) => Err(written.problem(
            "the task has criteria, so no planner would see it",
            "Write it as prose.",
        )),
        (Role::Planner, true) | (_, false) => Ok(task),
        _ => Err(written.problem(
            "the task has no criteria",
            "List them under `## Acceptance criteria`.",
        )),
    }
}

fn files<T>(written: Option<At<BTreeMap<String, T>>>) -> Result<BTreeMap<String, T>, Problem> {
    let Some(At { value: files, line }) = written else {
        return Ok(BTreeMap::new());
    };
    files
        .into_iter()
        .map(|(value, content)| Ok((At { value, line }.file()?, content)))
        .collect()
}

fn attempts(
    written: Vec<At<WrittenAttempt>>,
    role: Role,
    near: &impl Neighbours,
) -> Result<Vec<Earlier>, Problem> {
    match (role, written.last()) {
        (Role::Planner | Role::Skeleton, Some(last)) => {
            return Err(last.problem(
                format!("the {} comes before any attempt", role.name()),
                "Remove `attempts`.",
            ));
        }
        (Role::Supervisor, None) => {
            let fix = "Add `attempts`, with the `files` and the `claim` of one.";
            return Err(Problem::new("the supervisor has nothing to review", fix).on_line(Some(1)));
        }
        (Role::Supervisor, Some(last)) if last.value.review.is_some() => {
            return Err(last.problem(
                "the last attempt is reviewed already",
                "Remove its `review`.",
            ));
        }
        _ => {}
    }
    let read = |At { value: attempt, .. }: At<WrittenAttempt>| {
        Ok(Earlier {
            patch: attempt.patch.map(|path| near.patch(&path)).transpose()?,
            files: files(attempt.files)?,
            claim: attempt.claim,
            review: attempt.review,
        })
    };
    written.into_iter().map(read).collect()
}
