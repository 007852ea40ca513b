//! A case as it is written in YAML, and the checks that it has to pass.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::case::{Case, EarlierAttempt, Edits, Scene};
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
    /// Somebody else's change, which `task` describes. The supervisor reviews it, and the executor mends it.
    pull_request: Option<At<WrittenEdits>>,
    /// What a maintainer writes after the command: a question, or a wish for the plan or the work.
    request: Option<At<String>>,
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenEdits {
    /// A file with a patch against the base, from this file's folder.
    patch: Option<At<String>>,
    /// Files to write over those of the base. `null` deletes one.
    files: Option<At<BTreeMap<String, Option<String>>>>,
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
    check_turn(&written, role)?;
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
        task: read_task(&task, role, written.pull_request.is_some(), &text)?,
        attempts: read_attempts(written.attempts.unwrap_or_default(), folder)?,
        pull_request: match written.pull_request {
            Some(edits) => Some(read_edits(edits.value, folder)?),
            None => None,
        },
        request: written.request.map(|request| request.value),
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
fn read_task(
    written: &At<String>,
    role: CaseRole,
    is_pull_request: bool,
    source: &str,
) -> Result<Task, Problem> {
    if is_pull_request || role == CaseRole::Answerer {
        return Ok(as_description(&written.value));
    }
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

/// A text that sets no criteria: a title on its first line, and the rest as it stands.
fn as_description(text: &str) -> Task {
    let text = text.trim();
    let (title, background) = text.split_once('\n').unwrap_or((text, ""));
    Task {
        title: title.trim_start_matches('#').trim().into(),
        background: background.trim().into(),
        ..Task::default()
    }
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
    folder: &Path,
) -> Result<Vec<EarlierAttempt>, Problem> {
    let mut attempts = Vec::new();
    for At { value: attempt, .. } in written {
        let edits = WrittenEdits {
            patch: attempt.patch,
            files: attempt.files,
        };
        attempts.push(EarlierAttempt {
            edits: read_edits(edits, folder)?,
            claim: attempt.claim,
            review: attempt.review,
        });
    }
    Ok(attempts)
}

fn read_edits(written: WrittenEdits, folder: &Path) -> Result<Edits, Problem> {
    let patch = written.patch.map(|path| read_patch(folder, &path));
    Ok(Edits {
        patch: patch.transpose()?,
        files: read_files(written.files)?,
    })
}

/// Checks that a real run would give `role` a turn after what the case says has happened.
fn check_turn(written: &WrittenCase, role: CaseRole) -> Result<(), Problem> {
    let last = written.attempts.iter().flatten().last();
    let name = role.as_role().name();
    match role {
        CaseRole::Planner | CaseRole::Skeleton => {
            if let Some(last) = last {
                let cause = format!("the {name} comes before any attempt");
                return Err(last.problem(cause, "Remove `attempts`."));
            }
            if let Some(pull) = &written.pull_request {
                let cause = format!("a pull request has no {name}");
                return Err(pull.problem(cause, "Remove `pull_request`."));
            }
        }
        CaseRole::Supervisor => {
            if last.is_none() && written.pull_request.is_none() {
                let fix =
                    "Add `attempts`, with the `files` and the `claim` of one, or a `pull_request`.";
                return Err(
                    Problem::new("the supervisor has nothing to review", fix).on_line(Some(1))
                );
            }
            if let Some(last) = last.filter(|last| last.value.review.is_some()) {
                return Err(last.problem(
                    "the last attempt is reviewed already",
                    "Remove its `review`.",
                ));
            }
        }
        CaseRole::Answerer if written.request.is_none() => {
            return Err(missing("request", "Add the question."));
        }
        CaseRole::Answerer | CaseRole::Executor => {}
    }
    match (&written.request, role) {
        (Some(request), CaseRole::Skeleton | CaseRole::Supervisor) => {
            let cause = format!("no request is addressed to the {name}");
            Err(request.problem(cause, "Remove `request`."))
        }
        _ => Ok(()),
    }
}
