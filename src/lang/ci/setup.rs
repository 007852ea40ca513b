//! Completes a job's own installing with what a runner or an action would have brought: a place for Python's
//! packages, package managers, and the dependencies that build tools fetch as they go.

use std::collections::BTreeSet;

use super::expression::text_of;
use super::job::{CiJob, StepBody};
use super::naming::is_listed;
use super::plan::Plan;
use crate::lang::dotnet::DotNet;
use crate::lang::go::Go;
use crate::lang::java::Java;
use crate::lang::javascript::{self, JavaScript};
use crate::lang::language::Language;
use crate::lang::php::Php;
use crate::lang::project::{Files, Folder, SetupCommand, quote};
use crate::lang::python;
use crate::lang::ruby::Ruby;
use crate::lang::rust::Rust;
use crate::lang::words::has_word;

const PYTHON_PROGRAMS: &str =
    "coverage hatch nox pdm pip pip3 pipenv pipx poetry pytest python python3 tox uv uvx";

/// The programs that look for an environment in the checkout.
const WANT_A_VENV: &str = "pdm pipenv poetry uv";

/// A language, with the programs that show a job to use it.
struct Ecosystem {
    language: &'static dyn Language,
    programs: &'static str,
    /// Whether its build tool fetches dependencies by itself, so that a job never installs them.
    fetches_as_it_goes: bool,
}

#[rustfmt::skip]
static ECOSYSTEMS: [Ecosystem; 7] = [
    Ecosystem { language: &Rust, programs: "cargo", fetches_as_it_goes: true },
    Ecosystem { language: &Go, programs: "go gotestsum", fetches_as_it_goes: true },
    Ecosystem { language: &Java, programs: "mvn ./mvnw gradle ./gradlew", fetches_as_it_goes: true },
    Ecosystem { language: &DotNet, programs: "dotnet", fetches_as_it_goes: true },
    Ecosystem { language: &JavaScript, programs: "npm npx pnpm yarn bun deno", fetches_as_it_goes: false },
    Ecosystem { language: &Ruby, programs: "bundle", fetches_as_it_goes: false },
    Ecosystem { language: &Php, programs: "composer vendor/bin/phpunit", fetches_as_it_goes: false },
];

fn names_any(list: &str, programs: &BTreeSet<String>) -> bool {
    programs.iter().any(|program| is_listed(list, program))
}

/// Whether two sets of programs are known to belong to different languages.
pub fn differ_in_language(one: &BTreeSet<String>, other: &BTreeSet<String>) -> bool {
    let lists = || {
        ECOSYSTEMS
            .iter()
            .map(|ecosystem| ecosystem.programs)
            .chain([PYTHON_PROGRAMS])
    };
    let is_known = |programs| lists().any(|list| names_any(list, programs));
    is_known(one)
        && is_known(other)
        && !lists().any(|list| names_any(list, one) && names_any(list, other))
}

pub fn commands(plan: &Plan, job: &CiJob, files: &Files) -> Vec<SetupCommand> {
    let mut setup = Vec::new();
    let is_python_project = files.first_of(&["pyproject.toml", "setup.py"]).is_some();
    if is_python_project || names_any(PYTHON_PROGRAMS, &plan.programs) {
        setup.push(if names_any(WANT_A_VENV, &plan.programs) {
            python::virtual_environment()
        } else {
            python::environment_in_home()
        });
        // The checks install what they need themselves, as `uvx` and many a Makefile do.
        if plan.installs.is_empty() && plan.warm_ups.is_empty() {
            setup.push(python::first_contact());
        }
    }
    let tools = Tools { plan, job, files };
    for install in &plan.installs {
        tools.fetch(
            &install.origin.programs,
            &install.origin.workplace,
            &mut setup,
        );
        setup.push(install.command.clone());
    }
    for check in &plan.checks {
        tools.fetch(&check.origin.programs, &check.origin.workplace, &mut setup);
    }
    tools.fetch(&plan.programs, "", &mut setup);
    setup.extend(of_manifests(plan, files));
    setup.extend(plan.warm_ups.iter().map(|warm_up| warm_up.command.clone()));

    let mut distinct = Vec::new();
    for command in setup {
        if !distinct.contains(&command) {
            distinct.push(command);
        }
    }
    distinct
}

struct Tools<'a> {
    plan: &'a Plan,
    job: &'a CiJob,
    files: &'a Files,
}

impl Tools<'_> {
    /// Adds the commands that fetch those of `programs` that `setup` does not install yet.
    fn fetch(&self, programs: &BTreeSet<String>, folder: &str, setup: &mut Vec<SetupCommand>) {
        for program in programs {
            let program = if program == "uvx" { "uv" } else { program };
            if setup.iter().any(|command| installs(&command.run, program)) {
                continue;
            }
            let of_node = || {
                javascript::fetch_tool(
                    program,
                    &self.version_of(program),
                    &self.files.in_folder(folder),
                )
            };
            setup.extend(
                python::fetch_tool(program)
                    .or_else(of_node)
                    .or_else(|| self.fetch_for_cargo(program)),
            );
        }
    }

    /// The version that the program's own action asks for. It is empty if there is none.
    fn version_of(&self, program: &str) -> String {
        let version = self.job.steps.iter().find_map(|step| match &step.body {
            StepBody::Action { uses, with } if uses.starts_with(program) => {
                Some(text_of(&with["version"]))
            }
            _ => None,
        });
        version
            .filter(|version| !version.contains('$'))
            .unwrap_or_default()
    }

    /// Building one of Cargo's subcommands is slow, so it is done only for one that the job's commands may need.
    fn fetch_for_cargo(&self, program: &str) -> Option<SetupCommand> {
        let subcommand = program
            .strip_prefix("cargo-")
            .or(is_listed("nextest just", program).then_some(program))?;
        let mut checks = self.plan.checks.iter().map(|check| &check.origin);
        if !checks
            .any(|check| has_word(&check.text, subcommand) || !check.programs.contains("cargo"))
        {
            return None;
        }
        let package = quote(if program == "nextest" {
            "cargo-nextest"
        } else {
            program
        });
        let run = format!("command -v {package} >/dev/null || cargo install --locked {package}");
        Some(SetupCommand::new(run, "install a tool if it is missing"))
    }
}

/// Whether `command` names `program` among what it installs.
fn installs(command: &str, program: &str) -> bool {
    command.split("&&").any(|part| {
        let packages = part
            .split_once(" install ")
            .map_or("", |(_, packages)| packages);
        let mut names = packages.split([' ', '\'', '"', '=', '<', '>', '@', '[']);
        names.any(|name| name == program)
    })
}

/// The set-up that manifests call for, for each language that the job uses without installing its dependencies.
fn of_manifests(plan: &Plan, files: &Files) -> Vec<SetupCommand> {
    let mut setup = Vec::new();
    let folders: BTreeSet<_> = plan
        .checks
        .iter()
        .map(|check| check.origin.workplace.as_str())
        .collect();
    for ecosystem in &ECOSYSTEMS {
        let is_installed = plan.installs.iter().any(|install| {
            let has_unknown_script = install
                .origin
                .programs
                .iter()
                .any(|program| program.contains('/') || program == "make");
            has_unknown_script || names_any(ecosystem.programs, &install.origin.programs)
        });
        let is_used = names_any(ecosystem.programs, &plan.programs);
        let may_be_used = is_used || plan.tests().any(|test| test.origin.text.contains('/'));
        let is_needed = if ecosystem.fetches_as_it_goes {
            may_be_used
        } else {
            is_used && !is_installed
        };
        for folder in folders.iter().filter(|_| is_needed) {
            let place = Folder {
                files: &files.in_folder(folder),
                root: None,
                has_checks: false,
            };
            let project = ecosystem.language.project(&place).ok().flatten();
            for mut command in project.into_iter().flat_map(|project| project.setup) {
                if !folder.is_empty() {
                    command.run = format!("cd {} && {}", quote(folder), command.run);
                }
                setup.push(command);
            }
        }
    }
    setup
}
