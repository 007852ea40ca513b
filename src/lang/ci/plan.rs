//! Sorts a job's statements into installing, which is set-up, and all else, which becomes checks.

use std::collections::BTreeSet;

use super::command::Writer;
use super::expression::text_of;
use super::job::{CiJob, StepBody};
use super::naming::{is_listed, words_of};
use super::role::{Role, after_options};
use super::statement::{Omission, Reason, Sequence, Statement};
use super::{sandboxed, script};
use crate::lang::project::{Check, Files, Report, SetupCommand};
use crate::lang::words::split_path;
use crate::text::compiled;

/// The id of a check that makes what later ones need.
pub const BUILD: &str = "build";
const MAX_ID_LENGTH: usize = 48;

/// A command, with the first of the statements that it was made from.
#[derive(Clone)]
pub struct Planned<T> {
    pub command: T,
    pub origin: Statement,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub installs: Vec<Planned<SetupCommand>>,
    /// Commands that install what a test command would otherwise install on each of its runs.
    pub warm_ups: Vec<Planned<SetupCommand>>,
    pub checks: Vec<Planned<Check>>,
    /// The programs that the job starts from `PATH`, or that its actions install.
    pub programs: BTreeSet<String>,
    pub omissions: Vec<Omission>,
    /// Why its tests cannot be run here.
    pub obstacle: Option<&'static str>,
}

impl Plan {
    pub fn of(job: &CiJob, files: &Files) -> Self {
        let mut sequence = Sequence::of(job, files);
        let mut plan = Self {
            programs: sequence.provided,
            omissions: sequence.omissions,
            obstacle: sequence.obstacle,
            ..Self::default()
        };
        for statement in &sequence.statements {
            plan.programs.extend(statement.programs.iter().cloned());
        }
        let writer = Writer {
            python_version: python_version(job),
        };
        let overrides_pin = writer.python_version.is_some() && files.has(".python-version");
        plan.leave_out_other_runs(&mut sequence.statements);
        plan.adjust_env(&mut sequence.statements, overrides_pin);
        plan.sort(&sequence.statements, &writer);
        plan
    }

    pub fn tests(&self) -> impl Iterator<Item = &Planned<Check>> {
        self.checks
            .iter()
            .filter(|check| check.origin.role == Role::Test)
    }

    /// Leaves out what follows the first tests only to run them in another build or place, or to time them.
    fn leave_out_other_runs(&mut self, statements: &mut Vec<Statement>) {
        let Some(first_test) = statements
            .iter()
            .position(|statement| statement.role == Role::Test)
        else {
            return;
        };
        let mut later = statements.split_off(first_test + 1).into_iter();
        let is_special = compiled!(
            r"(?i)\b(386|bench(es|marks?)?|browser|cypress|e2e|fuzz|miri|perf|release|valgrind|wasm(32)?)\b"
        );
        while let Some(statement) = later.next() {
            if statement.role == Role::Configure {
                let of_second_build = later
                    .by_ref()
                    .filter(|statement| statement.role >= Role::Build);
                self.omissions.extend(
                    of_second_build
                        .map(|statement| Omission::new(&statement.text, Reason::IsAnotherRun)),
                );
            } else if statement.role >= Role::Lint && is_special.is_match(&statement.text) {
                self.omissions
                    .push(Omission::new(&statement.text, Reason::IsAnotherRun));
            } else {
                statements.push(statement);
            }
        }
    }

    fn adjust_env(&mut self, statements: &mut [Statement], overrides_pin: bool) {
        // Tox's plug-ins for GitHub choose the environments that suit the installed Python, but only on a runner.
        let has_tox_plugin = statements
            .iter()
            .any(|statement| statement.text.contains("tox-gh"));
        let mut denies_warnings = false;
        for statement in statements {
            if statement.role != Role::Lint {
                denies_warnings |= sandboxed::allow_warnings(&mut statement.env);
            }
            if has_tox_plugin {
                statement.env.insert("GITHUB_ACTIONS".into(), "true".into());
            }
            if overrides_pin && self.programs.contains("uv") {
                statement
                    .env
                    .entry("UV_PYTHON".into())
                    .or_insert("python3".into());
            }
        }
        if denies_warnings {
            self.omissions
                .push(Omission::new("-D warnings", Reason::DeniesWarnings));
        }
    }

    fn sort(&mut self, statements: &[Statement], writer: &Writer) {
        let is_test = |statement: &Statement| statement.role == Role::Test;
        let first_test = statements
            .iter()
            .position(is_test)
            .unwrap_or(statements.len());
        let last_test = statements.iter().rposition(is_test).unwrap_or(0);
        let installs =
            |statement: &Statement| matches!(statement.role, Role::Install | Role::Configure);
        let last_install = statements[..first_test].iter().rposition(installs);

        let mut setup = Vec::new();
        let mut checks = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            let precedes_an_install = last_install.is_some_and(|last| index <= last);
            let earlier = &statements[..index];
            match statement.role {
                Role::Lint | Role::Test if repeats_coverage(statement, earlier) => {
                    self.omissions
                        .push(Omission::new(&statement.text, Reason::FollowsTheTests));
                }
                Role::Lint if is_built_by_tests(statement, statements) => {}
                Role::Install if is_unused_tool(statement, statements) => {}
                Role::Lint | Role::Test => checks.push(statement),
                // A build has to be set up again on each tree, since it may list the source files.
                Role::Configure if index < last_test => {
                    setup.push(statement);
                    checks.push(statement);
                }
                _ if precedes_an_install
                    || (index < first_test && statement.text.starts_with("mkdir ")) =>
                {
                    setup.push(statement)
                }
                Role::Install
                    if index < last_test && !changes_what_was_tested(statement, earlier) =>
                {
                    setup.push(statement)
                }
                Role::Build => checks.push(statement),
                _ if index < last_test => checks.push(statement),
                Role::Install
                    if statements[index..]
                        .iter()
                        .any(|later| later.role == Role::Lint) =>
                {
                    checks.push(statement)
                }
                _ => self
                    .omissions
                    .push(Omission::new(&statement.text, Reason::FollowsTheTests)),
            }
        }
        for step in setup.chunk_by(|one, other| one.step == other.step) {
            self.installs.push(setup_command(step, writer));
        }
        for group in checks.chunk_by(|one, other| belong_together(one, other)) {
            self.checks.push(check(group, writer));
        }
        for test in statements.iter().filter(|statement| is_test(statement)) {
            let is_done = self
                .installs
                .iter()
                .any(|install| install.command.run.contains("--notest"));
            if let Some(text) = warm_up(&test.text).filter(|_| !is_done) {
                self.warm_ups.push(setup_command(
                    &[&Statement {
                        text,
                        ..test.clone()
                    }],
                    writer,
                ));
            }
        }
    }
}

/// The plain version of Python that an action or the matrix names, such as `3.13`.
fn python_version(job: &CiJob) -> Option<String> {
    let of_actions = job.steps.iter().filter_map(|step| match &step.body {
        StepBody::Action { with, .. } => with.get("python-version").map(text_of),
        StepBody::Script { .. } => None,
    });
    let mut versions = job.entry.python_version().into_iter().chain(of_actions);
    versions.find(|version| compiled!(r"^3\.[0-9]+$").is_match(version))
}

/// A script for coverage that follows the tests only reads what they left, or runs them again.
fn repeats_coverage(statement: &Statement, earlier: &[Statement]) -> bool {
    let is_for_coverage =
        compiled!(r"[ /:](cov|cover|coverage)([-_:.][a-z]+)?$").is_match(&statement.text);
    is_for_coverage && earlier.iter().any(|earlier| earlier.role == Role::Test)
}

/// Whether `statement` is a `cargo build` that a `cargo test` with the same options includes.
fn is_built_by_tests(statement: &Statement, all: &[Statement]) -> bool {
    let as_test = statement.text.replacen("cargo build", "cargo test", 1);
    as_test != statement.text
        && all
            .iter()
            .any(|other| other.text.starts_with(&as_test) && other.role == Role::Test)
}

/// Whether `install` compiles a tool that only steps which are left out would use.
fn is_unused_tool(install: &Statement, all: &[Statement]) -> bool {
    let tool = compiled!(
        r"^(?:go|cargo) install (?:-\S+ )*(?:\S+/)?(?:cargo-)?([a-z][a-z-]+)(?:/v[0-9]+)?(?:@\S+)?(?: --\S+)*$"
    );
    let Some(found) = tool.captures(&install.text) else {
        return false;
    };
    all.iter()
        .filter(|other| other.role != Role::Install)
        .all(|other| {
            let may_hide_it = other.programs.iter().any(|program| {
                program.contains(['/', '$']) || is_listed("bash sh make just task", program)
            });
            !may_hide_it && !other.text.contains(&found[1]) && !other.text.contains("go generate")
        })
}

/// Whether an installation comes after tests in the same folder, which have to run without it.
fn changes_what_was_tested(install: &Statement, earlier: &[Statement]) -> bool {
    let mut tests = earlier.iter().filter(|earlier| earlier.role == Role::Test);
    tests.any(|test| test.workplace == install.workplace)
}

/// Each run of tests is a check of its own, so that one's failure does not hide the others' results.
fn belong_together(one: &Statement, other: &Statement) -> bool {
    let prepares = |statement: &Statement| statement.role < Role::Lint;
    one.step == other.step && prepares(one) && prepares(other)
}

fn setup_command(statements: &[&Statement], writer: &Writer) -> Planned<SetupCommand> {
    let command = writer.command(statements);
    let mut origin = statements[0].clone();
    for statement in statements {
        origin.programs.extend(statement.programs.iter().cloned());
    }
    // CI goes on when such a step fails.
    let run = if origin.may_fail {
        format!("{{ {}; }} || true", command.text)
    } else {
        command.text
    };
    let command = SetupCommand {
        run,
        why: None,
        env: command.env,
    };
    Planned { command, origin }
}

fn check(statements: &[&Statement], writer: &Writer) -> Planned<Check> {
    let origin = statements[0].clone();
    let command = writer.command(statements);
    let id = if origin.role < Role::Lint {
        BUILD.to_owned()
    } else {
        id_of(&origin)
    };
    let report = (origin.role == Role::Test).then(Report::auto);
    let check = Check {
        required: !origin.may_fail || origin.role == Role::Test,
        env: command.env,
        ..Check::new(&id, vec![command.text], report)
    };
    Planned {
        command: check,
        origin,
    }
}

/// `npm-test` for `npm run test`, and `web-pytest` for `uv run pytest -q` in the folder `web`.
fn id_of(statement: &Statement) -> String {
    const FILLERS: &str = "bash bundle coverage exec npx pipx poetry python python3 run sh uv uvx";
    let commands = script::commands(&statement.text);
    let command = commands
        .iter()
        .find(|words| !is_listed("[ [[ test echo", &words[0]));
    let mut rest = command.map_or(&[][..], Vec::as_slice);
    let mut words = Vec::new();
    while let [word, after @ ..] = after_options(rest) {
        let (_, name) = split_path(word);
        if !is_listed(FILLERS, name)
            && name
                .trim_start_matches('.')
                .starts_with(|letter: char| letter.is_ascii_alphabetic())
        {
            words.push(name);
        }
        rest = after;
    }
    words.truncate(2);
    let place = if statement.workplace.contains('$') {
        ""
    } else {
        &statement.workplace
    };
    let mut parts = words_of(place);
    parts.extend(
        words_of(&words.join(" "))
            .into_iter()
            .filter(|word| word != "sh")
            .take(3),
    );
    let mut id = parts.join("-");
    id.truncate(MAX_ID_LENGTH);
    if id.is_empty() { "script".into() } else { id }
}

/// The command that makes the environment in which `test` would run.
fn warm_up(test: &str) -> Option<String> {
    let commands = script::commands(test);
    let [words] = &commands[..] else {
        return None;
    };
    if words.iter().any(|word| word == "tox") {
        let (options, _) = test.split_once(" -- ").unwrap_or((test, ""));
        return Some(format!("{options} --notest"));
    }
    let [uv, run, arguments @ ..] = &words[..] else {
        return None;
    };
    let options = &words[..words.len() - after_options(arguments).len()];
    let is_plain = !options
        .iter()
        .any(|option| option.contains('$') || option == "-m");
    let options = shlex::try_join(options.iter().map(String::as_str)).ok()?;
    (uv == "uv" && run == "run" && is_plain).then(|| format!("{options} python --version"))
}
