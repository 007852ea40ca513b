//! A case as it is written in YAML, and the checks that it has to pass.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::case::{Case, EarlierAttempt, Scene};
use super::case_files::{Fixtures, read_patch, read_text};
use super::case_role::CaseRole;
use super::script::Script;
use crate::contract::{Claim, Task, Verdict};
use crate::input::yaml::{self, At};
use crate::input::{MAX_FILE_BYTES, Problem};
use crate::trace::{WrittenAssertion, read_assertions};

/// The shortest abbreviation that git makes of a commit's id.
const MIN_COMMIT_DIGITS: usize = 7;

/// A test of one agent's behaviour.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Galley eval case")]
pub struct WrittenCase {
    /// The behaviour that it tests, in one line.
    about: Option<String>,
    /// Default: executor.
    #[schemars(with = "Option<CaseRole>")]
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

/// Reads the case in the file `path`, with the fixture and the patches that it names.
pub fn read_case(name: String, path: &Path, fixtures: &mut Fixtures) -> Result<Case, Problem> {
    let folder = path.parent().unwrap_or(path);
    let text = read_text(path, MAX_FILE_BYTES)?;
    let mut written: WrittenCase = yaml::read(&text)?;
    let role = match &written.role {
        Some(role) => role.choice("role")?,
        None => CaseRole::Executor,
    };
    let Some(task) = written.task.take() else {
        return Err(missing("task", "Add it, written like an issue."));
    };
    let Some(assertions) = written
        .assert
        .take()
        .filter(|assertions| !assertions.is_empty())
    else {
        return Err(missing("assert", "Add a list of assertions."));
    };
    check_repository(&written)?;
    if let (None, Some(counterexamples)) = (&written.script, &written.counterexamples) {
        return Err(counterexamples.problem(
            "there are counterexamples, but no `script`",
            "Add a turn that passes.",
        ));
    }
    let scene = Scene {
        role,
        commit: written.commit.map(|commit| commit.value),
        fixture: match written.fixture {
            Some(fixture) => fixtures.read(folder, &fixture)?,
            None => Rc::default(),
        },
        files: read_files(written.files)?,
        task: read_task(&task, role, &text)?,
        attempts: read_attempts(written.attempts.unwrap_or_default(), role, folder)?,
    };
    Ok(Case {
        name,
        path: path.to_owned(),
        about: written.about.unwrap_or_default(),
        scene,
        assertions: read_assertions(assertions, role.answer_schema())?,
        min_pass_rate: match written.min_pass_rate {
            Some(rate) => rate.within("min_pass_rate", 0.0..=1.0)?,
            None => 1.0,
        },
        script: written.script,
        counterexamples: written
            .counterexamples
            .map(|scripts| scripts.value)
            .unwrap_or_default(),
    })
}

fn missing(key: &str, fix: &str) -> Problem {
    Problem::new(format!("`{key}` is missing"), fix).on_line(Some(1))
}

/// Checks that the repository is given either as a commit or as files.
fn check_repository(written: &WrittenCase) -> Result<(), Problem> {
    let has_files = written.fixture.is_some() || written.files.is_some();
    match &written.commit {
        None if has_files => Ok(()),
        None => Err(missing(
            "files",
            "Give the repository as `files`, `fixture` or `commit`.",
        )),
        Some(commit) if has_files => Err(commit.problem(
            "`commit` is the whole repository",
            "Remove `fixture` and `files`.",
        )),
        Some(commit) if is_commit_id(&commit.value) => Ok(()),
        Some(commit) => Err(commit.problem(
            "`commit` is not a commit's id",
            "A branch moves, so give the hash.",
        )),
    }
}

fn is_commit_id(text: &str) -> bool {
    text.len() >= MIN_COMMIT_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// `source` is the whole file, in which a problem's line is counted.
fn read_task(written: &At<String>, role: CaseRole, source: &str) -> Result<Task, Problem> {
    let task = Task::from_file("task.md", &written.value).map_err(|problem| Problem {
        line: line_in_case(problem.line, source).or(written.line),
        ..problem
    })?;
    let is_planned = role == CaseRole::Planner;
    if is_planned && !task.criteria.is_empty() {
        return Err(written.problem(
            "the task has criteria, so no planner would see it",
            "Write it as prose.",
        ));
    }
    if !is_planned && task.criteria.is_empty() {
        return Err(written.problem(
            "the task has no criteria",
            "List them under `## Acceptance criteria`.",
        ));
    }
    Ok(task)
}

/// The file's line for a line of the task, if that is written as a block, which starts on the line after its key.
fn line_in_case(line_in_task: Option<usize>, source: &str) -> Option<usize> {
    let key_index = source
        .lines()
        .position(|line| line.starts_with("task:") && line.contains('|'))?;
    Some(key_index + 1 + line_in_task?)
}

fn read_files<T>(written: Option<At<BTreeMap<String, T>>>) -> Result<BTreeMap<String, T>, Problem> {
    let mut files = BTreeMap::new();
    if let Some(written) = written {
        for (path, content) in written.value {
            let path = At {
                value: path,
                line: written.line,
            };
            files.insert(path.file()?, content);
        }
    }
    Ok(files)
}

fn read_attempts(
    written: Vec<At<WrittenAttempt>>,
    role: CaseRole,
    folder: &Path,
) -> Result<Vec<EarlierAttempt>, Problem> {
    check_last_attempt(written.last(), role)?;
    let mut attempts = Vec::new();
    for At { value: attempt, .. } in written {
        attempts.push(EarlierAttempt {
            patch: attempt
                .patch
                .map(|path| read_patch(folder, &path))
                .transpose()?,
            files: read_files(attempt.files)?,
            claim: attempt.claim,
            review: attempt.review,
        });
    }
    Ok(attempts)
}

/// Checks that a real run would give `role` the turn after this attempt.
fn check_last_attempt(last: Option<&At<WrittenAttempt>>, role: CaseRole) -> Result<(), Problem> {
    match (role, last) {
        (CaseRole::Planner | CaseRole::Skeleton, Some(last)) => {
            let cause = format!("the {} comes before any attempt", role.as_role().name());
            Err(last.problem(cause, "Remove `attempts`."))
        }
        (CaseRole::Supervisor, None) => {
            let fix = "Add `attempts`, with the `files` and the `claim` of one.";
            Err(Problem::new("the supervisor has nothing to review", fix).on_line(Some(1)))
        }
        (CaseRole::Supervisor, Some(last)) if last.value.review.is_some() => Err(last.problem(
            "the last attempt is reviewed already",
            "Remove its `review`.",
        )),
        (CaseRole::Planner | CaseRole::Skeleton, None)
        | (CaseRole::Executor | CaseRole::Supervisor, _) => Ok(()),
    }
}
