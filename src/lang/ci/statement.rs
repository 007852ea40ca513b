//! A job's steps as one sequence of statements, each with its role and all that it needs to run by itself.

use std::collections::BTreeSet;

use serde_json::Value;

use super::action::{self, Meaning};
use super::expression::{UNKNOWN, is_unknown, text_of};
use super::job::{CiJob, Step, StepBody, WORKSPACE, relative};
use super::naming::{Purpose, purpose};
use super::role::{Role, Roles};
use super::{sandboxed, script};
use crate::lang::project::{Env, Files};
use crate::text::{compiled, one_line};

const MAX_STATEMENTS: usize = 400;

#[derive(Debug, Clone)]
pub struct Statement {
    pub text: String,
    pub role: Role,
    /// The programs that it starts from `PATH`.
    pub programs: BTreeSet<String>,
    /// The number of its step.
    pub step: usize,
    /// The statements before it that its shell is shaped by: `cd`, `export` and the like.
    pub context: Vec<String>,
    /// The folder in which its step starts.
    pub folder: String,
    /// The folder in which it runs, after any plain `cd`.
    pub workplace: String,
    pub env: Env,
    pub has_pipefail: bool,
    pub may_fail: bool,
}

/// Something that CI does and Galley does not.
#[derive(Debug, Clone, PartialEq)]
pub struct Omission {
    pub what: String,
    pub why: Reason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    NeedsSystem,
    NeedsCi,
    IsOpaque,
    FollowsTheTests,
    DeniesWarnings,
    IsAnotherRun,
    IsOneTooMany,
}

impl Omission {
    pub fn new(what: &str, why: Reason) -> Self {
        let what = one_line(what, 60).replace('`', "'");
        Self { what, why }
    }
}

/// All that a job does.
#[derive(Default)]
pub struct Sequence {
    pub statements: Vec<Statement>,
    /// The programs that its actions install.
    pub provided: BTreeSet<String>,
    pub omissions: Vec<Omission>,
    /// Why its tests cannot be run here.
    pub obstacle: Option<&'static str>,
    /// What earlier steps wrote to `GITHUB_ENV` and `GITHUB_PATH`, as statements.
    exports: Vec<String>,
}

impl Sequence {
    pub fn of(job: &CiJob, files: &Files) -> Self {
        let mut sequence = Self::default();
        for (number, step) in job.steps.iter().enumerate() {
            match &step.body {
                StepBody::Script { shell, .. }
                    if !shell.is_empty() && !compiled!(r"\b(ba)?sh\b").is_match(shell) =>
                {
                    sequence.omit(&format!("a step in {shell}"), Reason::IsOpaque);
                }
                StepBody::Script {
                    text,
                    shell,
                    folder,
                } => {
                    let has_pipefail = shell == "bash" || shell.contains("pipefail");
                    let blank = Statement {
                        has_pipefail,
                        ..blank(step, number, folder)
                    };
                    sequence.add_script(text, &step.name, blank, files);
                }
                StepBody::Action { uses, with } => {
                    sequence.add_action(uses, with, step, number, files)
                }
            }
        }
        if !sequence.has_tests() && purpose(&job.id) == Some(Purpose::Test) {
            sequence.take_last_for_tests();
        }
        sequence
    }

    /// In a job that is named for tests, a command that says nothing more precise than `check` runs them.
    fn take_last_for_tests(&mut self) {
        let last = self
            .statements
            .iter_mut()
            .rfind(|statement| !is_housekeeping(statement));
        if let Some(last) = last
            && (last.role == Role::Unknown || last.text.ends_with(" check"))
        {
            last.role = Role::Test;
        }
    }

    /// Joins `git diff --exit-code` to the statement whose output it judges, and tells whether `text` is that.
    fn add_comparison(&mut self, text: &str) -> bool {
        let compares =
            compiled!(r"^git diff( --[a-z-]+)* --(exit-code|quiet)( --[a-z-]+)*( -- .*)?$")
                .is_match(text);
        let writer = self
            .statements
            .last_mut()
            .filter(|last| last.role != Role::Install || last.text.ends_with(" tidy"));
        let Some(writer) = writer.filter(|writer| compares && !writer.text.contains('\n')) else {
            return false;
        };
        writer.text += &format!(" && {text}");
        writer.role = writer.role.max(Role::Lint);
        true
    }

    pub fn has_tests(&self) -> bool {
        self.statements
            .iter()
            .any(|statement| statement.role == Role::Test)
    }

    fn omit(&mut self, what: &str, why: Reason) {
        self.omissions.push(Omission::new(what, why));
    }

    fn add_action(&mut self, uses: &str, with: &Value, step: &Step, number: usize, files: &Files) {
        let folder = text_of(&with["working-directory"]);
        let folder = relative(&folder);
        let name = action::name_of(uses);
        match action::meaning(uses, with, &files.in_folder(folder)) {
            Meaning::Nothing => {}
            Meaning::Provides(programs) => self.provided.extend(programs),
            Meaning::Script(text) => {
                self.add_script(&text, &step.name, blank(step, number, folder), files)
            }
            Meaning::BringsFiles if self.has_tests() => {}
            Meaning::BringsFiles => {
                self.obstacle = Some("it works on files from another job or repository")
            }
            Meaning::Unknown => self.omit(&name, Reason::IsOpaque),
        }
    }

    /// `next` is what all statements of the step share.
    fn add_script(&mut self, text: &str, step_name: &str, mut next: Statement, files: &Files) {
        let first = self.statements.len();
        let mut roles = Roles::in_folder(files, &next.workplace);
        next.context = self.exports.clone();
        for written in separable_statements(text).into_iter().take(MAX_STATEMENTS) {
            if written.contains("GITHUB_") && self.add_export(&written, &next.context) {
                continue;
            }
            let Some(text) = sandboxed::statement(&written) else {
                continue;
            };
            if self.add_comparison(&text) {
                continue;
            }
            let (role, programs) = roles.of(&text);
            match role {
                Role::Noise => {}
                Role::System => self.omit(&text, Reason::NeedsSystem),
                Role::NeedsCi => self.omit(&text, Reason::NeedsCi),
                Role::Publish => self.omit(&text, Reason::FollowsTheTests),
                _ if is_unknown(&text) || is_unknown(&next.folder) || text.ends_with('&') => {
                    if text.starts_with("cd ") {
                        next.folder = UNKNOWN.into();
                    }
                    if role == Role::Test || (role == Role::Install && !self.has_tests()) {
                        self.obstacle =
                            Some("one of its commands depends on a value that only a run can tell");
                    }
                    self.omit(&text, Reason::IsOpaque);
                }
                Role::Context => {
                    if let Some(inner) = text.strip_prefix("cd ") {
                        next.workplace = entered(&next.workplace, &inner.replace(['"', '\''], ""));
                        roles = Roles::in_folder(files, &next.workplace);
                    }
                    next.context.push(text);
                }
                _ => self.statements.push(Statement {
                    text,
                    role,
                    programs,
                    ..next.clone()
                }),
            }
        }
        go_by_name(&mut self.statements[first..], step_name);
    }

    /// Takes in a statement that hands something to later steps, and tells whether it is one.
    fn add_export(&mut self, statement: &str, context: &[String]) -> bool {
        let export = if let Some(folder) = script::echoed_to(statement, "GITHUB_PATH") {
            format!("export PATH={folder}:\"$PATH\"")
        } else if let Some(assignment) = script::echoed_to(statement, "GITHUB_ENV") {
            format!("export {assignment}")
        } else {
            return compiled!(r"^(echo|cat|printf) .*GITHUB_(OUTPUT|STEP_SUMMARY)")
                .is_match(statement);
        };
        // A constant is among the later steps' variables already.
        let is_for_a_cache = compiled!(r"(?i)cache|store").is_match(&export);
        if script::constant_export(statement).is_none() && !is_for_a_cache && !is_unknown(&export) {
            let assignments = context
                .iter()
                .filter(|earlier| earlier.contains('=') && !self.exports.contains(earlier));
            let assignments: Vec<_> = assignments.cloned().collect();
            self.exports.extend(assignments);
            self.exports.push(export);
        }
        true
    }
}

fn is_housekeeping(statement: &Statement) -> bool {
    compiled!(r"^(mkdir|cp|mv|rm|ln|chmod|touch|sed|tar|echo|cat|jq|exit|if) ")
        .is_match(&statement.text)
}

/// Where `cd target` leads from `folder`.
fn entered(folder: &str, target: &str) -> String {
    let start = if target.starts_with(['$', '/', '~']) {
        ""
    } else {
        folder
    };
    let target = target.replace("$GITHUB_WORKSPACE", WORKSPACE);
    let mut parts = Vec::new();
    for part in start.split('/').chain(relative(&target).split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

fn blank(step: &Step, number: usize, folder: &str) -> Statement {
    Statement {
        text: String::new(),
        role: Role::Unknown,
        programs: BTreeSet::new(),
        step: number,
        context: Vec::new(),
        folder: folder.to_owned(),
        workplace: folder.to_owned(),
        env: sandboxed::env(&step.env),
        has_pipefail: false,
        may_fail: step.may_fail,
    }
}

/// A script that keeps an exit status for later, or defines a function, only works as a whole.
fn separable_statements(text: &str) -> Vec<String> {
    if compiled!(r"\$\?|PIPESTATUS|set \+e|trap |(^|[\s;])exit(\s|;|$)|\(\) *\{").is_match(text) {
        return vec![text.trim().to_owned()];
    }
    script::statements(text)
}

/// Lets the name of a step say what its unknown statements are for.
fn go_by_name(statements: &mut [Statement], step_name: &str) {
    let Some(purpose) = purpose(step_name) else {
        return;
    };
    let role = Role::from(purpose);
    let is_told = statements
        .iter()
        .any(|statement| statement.role >= role && purpose != Purpose::Install);
    let mut unknown = statements
        .iter_mut()
        .filter(|statement| statement.role == Role::Unknown);
    match purpose {
        Purpose::Install | Purpose::Publish => unknown.for_each(|statement| statement.role = role),
        _ if is_told => {}
        _ => {
            if let Some(last) = unknown.rfind(|statement| !is_housekeeping(statement)) {
                last.role = role;
            }
        }
    }
}
