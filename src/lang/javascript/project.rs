//! A Node project's set-up and checks: its scripts, and the test runners that can write a report.

use serde_json::Value;

use super::package_manager::PackageManager;
use crate::input::Problem;
use crate::lang::project::{
    Check, Files, Folder, Project, REPORTS, Report, ReportFormat, SetupCommand, unreadable,
};

const MANIFEST: &str = "package.json";
const LOCKS: &[&str] = &["pnpm-lock.yaml", "yarn.lock", "package-lock.json"];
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
const NO_REPORT: &str = "The `test` script does not end in vitest, jest, mocha or `node --test`, so it gives no \
    result for each test. Add a check with a `report` to .galley/quality.yaml.";

pub fn project(folder: &Folder) -> Result<Option<Project>, Problem> {
    let files = folder.files;
    if !files.has(MANIFEST) {
        return Ok(None);
    }
    let package = read_package(files)?;
    // A member of a workspace is installed with its root, and by the root's package manager.
    let workspace = folder
        .root
        .filter(|root| is_workspace(root) && files.first_of(LOCKS).is_none());
    let manager = package_manager(workspace.unwrap_or(files));

    let mut project = Project::new(MANIFEST, Vec::new(), Vec::new());
    if workspace.is_none() {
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
                .push(Check::new(id, manager.run_commands("", name, ""), None));
        }
    }
    match usable_script(&package, "test") {
        Some(script) => {
            let tests = test_check(&manager, script);
            if tests.report.is_none() {
                project.caveat = Some(NO_REPORT.into());
            }
            project.checks.push(tests);
        }
        None => project.caveat = Some(NO_TEST_SCRIPT.into()),
    }
    Ok(Some(project))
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

fn package_manager(files: &Files) -> PackageManager {
    let package = read_package(files).unwrap_or_default();
    PackageManager::of(package["packageManager"].as_str(), files)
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

/// What makes a test runner write a report, and where that is.
#[derive(Default)]
struct Reporter {
    variables: String,
    arguments: String,
    report: Option<Report>,
}

fn test_check(manager: &PackageManager, script: &str) -> Check {
    let reporter = reporter(script);
    // `CI` keeps a runner that is called some other way from watching for changes.
    let variables = format!("CI=true {}", reporter.variables);
    let commands = manager.run_commands(&variables, "test", &reporter.arguments);
    Check::new("node-test", commands, reporter.report)
}

fn reporter(script: &str) -> Reporter {
    // Arguments reach only the script's last command.
    let last_command = script.rsplit(['&', ';', '|']).next().unwrap_or(script);
    let words: Vec<_> = last_command.split_whitespace().collect();
    let xml = format!("{REPORTS}/node.xml");
    let mut reporter = Reporter::default();
    if calls(&words, "vitest") {
        let run = if words.contains(&"--run") {
            ""
        } else {
            "--run "
        };
        reporter.arguments =
            format!("{run}--reporter=default --reporter=junit --outputFile.junit={xml}");
        reporter.report = Some(Report::in_file(ReportFormat::Junit, &xml));
    } else if calls(&words, "jest") {
        let json = format!("{REPORTS}/jest.json");
        reporter.arguments = format!("--ci --json --outputFile={json}");
        reporter.report = Some(Report::in_file(ReportFormat::Jest, &json));
    } else if calls(&words, "mocha") {
        reporter.arguments = "--no-bail --reporter tap".into();
        reporter.report = Some(Report::in_output(ReportFormat::Tap));
    } else if words.contains(&"--test")
        && !script.contains("--test-reporter")
        && !script.contains("NODE_OPTIONS")
    {
        // Node takes whatever follows a file name for another file name, so the options go in a variable.
        reporter.variables = format!(
            "NODE_OPTIONS='--test-reporter=spec --test-reporter-destination=stdout \
             --test-reporter=junit --test-reporter-destination={xml}' "
        );
        reporter.report = Some(Report::in_file(ReportFormat::Junit, &xml));
    }
    reporter
}

/// Whether a command's `words` name `runner`, by itself or by the path of its script.
fn calls(words: &[&str], runner: &str) -> bool {
    let mut programs = words.iter().filter_map(|word| word.rsplit('/').next());
    programs.any(|program| program.trim_end_matches(".js") == runner)
}
