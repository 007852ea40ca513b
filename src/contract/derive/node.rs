//! Node projects: npm, pnpm or Yarn, and the test runners that can write a report.

use serde_json::Value;

use super::{Project, REPORTS, check, first_of, quote, report, step, unreadable};
use crate::contract::{Check, Files, ReportFormat};
use crate::input::Problem;

const MANIFEST: &str = "package.json";
const LOCKS: &[&str] = &["pnpm-lock.yaml", "yarn.lock", "package-lock.json"];
/// Scripts that are run before the tests: a check's id, and the names that its script goes by.
const SCRIPTS: &[(&str, &[&str])] = &[
    ("node-build", &["build"]),
    (
        "node-typecheck",
        &["typecheck", "type-check", "check-types"],
    ),
    ("node-lint", &["lint"]),
];

struct Manager {
    /// Ways to call it, best first: as installed, then fetched by npx.
    programs: Vec<String>,
    install: &'static str,
    /// What stands between a script's name and its arguments.
    separator: &'static str,
}

/// `root` is the repository, if `files` are those of a folder in it.
pub fn project(files: &Files, root: Option<&Files>) -> Result<Option<Project>, Problem> {
    if !files.has(MANIFEST) {
        return Ok(None);
    }
    let package = package(files)?;
    // A member of a workspace is installed with its root, and by the root's package manager.
    let workspace = root.filter(|root| is_workspace(root) && first_of(files, LOCKS).is_none());
    let manager = Manager::of(workspace.unwrap_or(files));
    // A script that rewrites files or never ends is no check, and neither is the one that `npm init` writes.
    let script = |name: &str| {
        let unfit = ["--fix", "--write", "no test specified"];
        let watches = |script: &str| {
            script
                .split_whitespace()
                .any(|word| matches!(word, "--watch" | "--watchAll"))
        };
        package["scripts"][name]
            .as_str()
            .filter(|script| !watches(script) && !unfit.iter().any(|word| script.contains(word)))
    };

    let mut checks = Vec::new();
    for (id, names) in SCRIPTS {
        let name = names.iter().find(|name| script(name).is_some());
        checks.extend(name.map(|name| check(id, manager.run("", name, ""), None)));
    }
    let tests = script("test").map(|script| tests(&manager, script));
    let caveat = match &tests {
        None => Some("package.json has no `test` script that can serve as a check."),
        Some(Check { report: None, .. }) => Some(
            "The `test` script does not end in vitest, jest, mocha or `node --test`, so it gives no result for \
             each test. Add a check with a `report` to .galley/quality.yaml.",
        ),
        Some(_) => None,
    };
    checks.extend(tests);
    let setup = Vec::from_iter(
        workspace
            .is_none()
            .then(|| step(manager.install(), "install dependencies")),
    );
    Ok(Some(Project {
        caveat: caveat.map(Into::into),
        ..Project::new(MANIFEST, setup, checks)
    }))
}

fn package(files: &Files) -> Result<Value, Problem> {
    serde_json::from_str(files.get(MANIFEST)?)
        .map_err(|error| unreadable(MANIFEST, Some(error.line()), &error.to_string()))
}

fn is_workspace(files: &Files) -> bool {
    package(files)
        .is_ok_and(|package| files.has("pnpm-workspace.yaml") || !package["workspaces"].is_null())
}

/// Whether the `test` script only runs those of a workspace's members, and so loses their reports.
pub fn fans_out(files: &Files) -> bool {
    let package = package(files).unwrap_or_default();
    let mut words = package["scripts"]["test"]
        .as_str()
        .unwrap_or_default()
        .split_whitespace();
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

fn tests(manager: &Manager, script: &str) -> Check {
    // Arguments reach only the script's last command.
    let last: Vec<_> = script
        .rsplit(['&', ';', '|'])
        .next()
        .unwrap_or(script)
        .split_whitespace()
        .collect();
    let calls = |runner: &str| {
        last.iter()
            .filter_map(|word| word.rsplit('/').next())
            .any(|word| word.trim_end_matches(".js") == runner)
    };
    let (xml, json) = (
        format!("{REPORTS}/node.xml"),
        format!("{REPORTS}/jest.json"),
    );
    let (variables, arguments, report) = if calls("vitest") {
        let run = if last.contains(&"--run") {
            ""
        } else {
            "--run "
        };
        let arguments =
            format!("{run}--reporter=default --reporter=junit --outputFile.junit={xml}");
        (
            String::new(),
            arguments,
            report(ReportFormat::Junit, Some(&xml)),
        )
    } else if calls("jest") {
        (
            String::new(),
            format!("--ci --json --outputFile={json}"),
            report(ReportFormat::Jest, Some(&json)),
        )
    } else if calls("mocha") {
        (
            String::new(),
            "--no-bail --reporter tap".into(),
            report(ReportFormat::Tap, None),
        )
    } else if last.contains(&"--test")
        && !script.contains("--test-reporter")
        && !script.contains("NODE_OPTIONS")
    {
        // Node takes whatever follows a file name for another file name.
        let reporter = |name: &str, to: &str| {
            format!("--test-reporter={name} --test-reporter-destination={to}")
        };
        let variables = format!(
            "NODE_OPTIONS='{} {}' ",
            reporter("spec", "stdout"),
            reporter("junit", &xml)
        );
        (
            variables,
            String::new(),
            report(ReportFormat::Junit, Some(&xml)),
        )
    } else {
        (String::new(), String::new(), None)
    };
    // `CI` keeps a runner that is called some other way from watching for changes.
    check(
        "node-test",
        manager.run(&format!("CI=true {variables}"), "test", &arguments),
        report,
    )
}

impl Manager {
    fn of(files: &Files) -> Self {
        let package = package(files).unwrap_or_default();
        let declared = package["packageManager"]
            .as_str()
            .and_then(|text| text.split('+').next()?.split_once('@'));
        let (name, version) = match declared {
            Some((name, version)) => (name, version),
            None if files.has("pnpm-lock.yaml") || files.has("pnpm-workspace.yaml") => {
                ("pnpm", "10")
            }
            None if files.has(".yarnrc.yml") => ("yarn", "4"),
            None if files.has("yarn.lock") => ("yarn", "1"),
            None => ("npm", ""),
        };
        let fetched = |package: &str| {
            format!(
                "npx --yes --package {} {name}",
                quote(&format!("{package}@{version}"))
            )
        };
        let if_locked =
            |lock: &str, locked, unlocked| if files.has(lock) { locked } else { unlocked };
        match name {
            "pnpm" => Self {
                programs: vec![name.into(), fetched(name)],
                install: if_locked(
                    "pnpm-lock.yaml",
                    "install --frozen-lockfile",
                    "install --no-lockfile",
                ),
                separator: " ",
            },
            "yarn" if version.split('.').next() == Some("1") => Self {
                programs: vec![name.into(), fetched(name)],
                install: if_locked(
                    "yarn.lock",
                    "install --frozen-lockfile",
                    "install --no-lockfile",
                ),
                separator: " ",
            },
            // The `yarn` on PATH is mostly version 1, which refuses such a project. The global cache, from
            // which packages are loaded at run time, would be lost with the home folder.
            "yarn" => Self {
                programs: vec![format!(
                    "YARN_ENABLE_GLOBAL_CACHE=false {}",
                    fetched("@yarnpkg/cli-dist")
                )],
                install: if_locked("yarn.lock", "install --immutable", "install --no-immutable"),
                separator: " ",
            },
            _ => {
                let is_locked =
                    first_of(files, &["package-lock.json", "npm-shrinkwrap.json"]).is_some();
                let install = if is_locked {
                    "ci"
                } else {
                    "install --no-package-lock"
                };
                Self {
                    programs: vec!["npm".into()],
                    install,
                    separator: " -- ",
                }
            }
        }
    }

    fn install(&self) -> String {
        let install = self.install;
        match &self.programs[..] {
            [own, fetched] => {
                format!(
                    "if command -v {own} >/dev/null; then {own} {install}; else {fetched} {install}; fi"
                )
            }
            programs => format!("{} {install}", programs[0]),
        }
    }

    fn run(&self, variables: &str, script: &str, arguments: &str) -> Vec<String> {
        let separator = if arguments.is_empty() {
            ""
        } else {
            self.separator
        };
        self.programs
            .iter()
            .map(|program| format!("{variables}{program} run {script}{separator}{arguments}"))
            .collect()
    }
}
