//! The set-up and checks of a project for Node, Bun or Deno: mostly its own scripts.

use serde_json::Value;

use super::package_manager::{LOCKS, PackageManager, fetch_tool};
use crate::input::Problem;
use crate::lang::project::{Check, Files, Folder, Project, Report, SetupCommand, unreadable};
use crate::text::compiled;

const MANIFEST: &str = "package.json";
/// The scripts that are run before the tests: a check's id, and the names that its script goes by.
const SCRIPTS: &[(&str, &[&str])] = &[
    ("node-build", &["build"]),
    (
        "node-typecheck",
        &["typecheck", "type-check", "check-types"],
    ),
    ("node-lint", &["lint"]),
];
const NO_TEST_SCRIPT: &str = "package.json has no `test` script that can serve as a check.";
/// Runners that need no script, and the commands that start them.
const RUNNERS: [(&str, &str); 6] = [
    ("vitest", "vitest run"),
    ("jest", "jest"),
    ("mocha", "mocha"),
    ("ava", "ava"),
    ("tape", "tape 'test/**/*.js'"),
    ("@playwright/test", "playwright test"),
];

pub fn project(folder: &Folder) -> Result<Option<Project>, Problem> {
    let files = folder.files;
    if !files.has(MANIFEST) {
        return Ok(deno(files));
    }
    let package = read_package(files)?;
    // A member of a workspace is installed with its root, and by the root's package manager.
    let workspace = folder
        .root
        .filter(|root| is_workspace(root) && files.first_of(LOCKS).is_none());
    let manager = PackageManager::of(workspace.unwrap_or(files));

    let mut project = Project::new(MANIFEST, Vec::new(), Vec::new());
    if workspace.is_none() {
        project.setup.extend(manager.fetch());
        project.setup.push(SetupCommand::new(
            manager.install_command(),
            "install dependencies",
        ));
    }
    for (id, names) in SCRIPTS {
        if let Some(name) = names
            .iter()
            .find(|name| usable_script(&package, name).is_some())
        {
            project
                .checks
                .push(Check::new(id, manager.run_commands(name), None));
        }
    }
    let (body, commands) = match (usable_script(&package, "test"), runner(&package, &manager)) {
        (Some(script), _) => (script, manager.run_commands("test")),
        (None, Some(command)) => (command, vec![command.to_owned()]),
        (None, None) => {
            project.caveat = Some(NO_TEST_SCRIPT.into());
            return Ok(Some(project));
        }
    };
    project.setup.extend(needs_of(body, files));
    project
        .checks
        .push(Check::new("node-test", commands, Some(Report::auto())));
    Ok(Some(project))
}

/// The command of the runner that a project without a fit `test` script depends on.
fn runner(package: &Value, manager: &PackageManager) -> Option<&'static str> {
    let declared = RUNNERS
        .iter()
        .find(|(name, _)| package["devDependencies"].get(name).is_some());
    declared
        .map(|(_, command)| *command)
        .or(manager.is_bun().then_some("bun test"))
}

/// The set-up for what a test command needs and no dependency brings.
fn needs_of(command: &str, files: &Files) -> Option<SetupCommand> {
    if command.contains("playwright test") {
        // Tests that open no page still run where the download is out of reach.
        return Some(SetupCommand::new(
            "playwright install || true".into(),
            "download the browsers",
        ));
    }
    let runtime = ["bun", "deno"]
        .into_iter()
        .find(|runtime| command.contains(&format!("{runtime} test")))?;
    fetch_tool(runtime, "", files)
        .filter(|fetch| Some(fetch) != PackageManager::of(files).fetch().as_ref())
}

fn deno(files: &Files) -> Option<Project> {
    let source = files.first_of(&["deno.json", "deno.jsonc"])?;
    // The file may have comments, so it is not parsed.
    let has_task = compiled!(r#""test"\s*:\s*""#).is_match(files.get(source).ok()?);
    let command = if has_task {
        "deno task test"
    } else {
        "deno test --allow-all"
    };
    let tests = Check::of_tests("deno-test", command.into());
    let mut project = Project::fetch_and_test(source, "deno install".into(), tests);
    project.setup.splice(0..0, fetch_tool("deno", "", files));
    Some(project)
}

/// Whether the `test` script only runs those of a workspace's members.
pub fn delegates_tests(files: &Files) -> bool {
    let package = read_package(files).unwrap_or_default();
    let script = package["scripts"]["test"].as_str().unwrap_or_default();
    let mut words = script.split_whitespace();
    match words.next() {
        Some("npm" | "pnpm" | "yarn") => words.any(|word| {
            matches!(
                word,
                "-r" | "--recursive" | "--filter" | "--workspaces" | "workspaces"
            )
        }),
        program => matches!(program, Some("turbo" | "nx" | "lerna")),
    }
}

fn read_package(files: &Files) -> Result<Value, Problem> {
    serde_json::from_str(files.get(MANIFEST)?)
        .map_err(|error| unreadable(MANIFEST, Some(error.line()), &error.to_string()))
}

fn is_workspace(files: &Files) -> bool {
    read_package(files)
        .is_ok_and(|package| files.has("pnpm-workspace.yaml") || !package["workspaces"].is_null())
}

/// A script that rewrites files or never ends is no check, and neither is the one that `npm init` writes.
fn usable_script<'a>(package: &'a Value, name: &str) -> Option<&'a str> {
    let script = package["scripts"][name].as_str()?;
    let watches = script
        .split_whitespace()
        .any(|word| matches!(word, "--watch" | "--watchAll"));
    let is_unfit = ["--fix", "--write", "no test specified"]
        .iter()
        .any(|sign| script.contains(sign));
    (!watches && !is_unfit).then_some(script)
}
