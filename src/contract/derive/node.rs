//! Node projects: npm, pnpm or Yarn, and the test runners that can write a report.

use serde_json::Value;

use super::{Project, REPORTS, check, first_of, quote, report, step, unreadable};
use crate::contract::{Check, Files, Problem, ReportFormat};

/// Scripts that are run before the tests: a check's id, and the names that its script goes by.
const SCRIPTS: &[(&str, &[&str])] = &[
    ("node-build", &["build"]),
    ("node-typecheck", &["typecheck", "type-check", "check-types"]),
    ("node-lint", &["lint"]),
];

struct Manager {
    /// Ways to call it, best first: as installed, then fetched by npx.
    programs: Vec<String>,
    install: &'static str,
    /// What stands between a script's name and its arguments.
    separator: &'static str,
}

pub fn project(files: &Files) -> Result<Option<Project>, Problem> {
    let Some(source) = first_of(files, &["package.json"]) else { return Ok(None) };
    let package: Value = serde_json::from_str(files.get(source)?)
        .map_err(|error| unreadable(source, Some(error.line()), &error.to_string()))?;
    let manager = Manager::of(files, &package);
    // A script that rewrites files or never ends is no check, and neither is the one that `npm init` writes.
    let script = |name: &str| {
        let unfit = ["--fix", "--write", "no test specified"];
        let watches =
            |script: &str| script.split_whitespace().any(|word| matches!(word, "--watch" | "--watchAll"));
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
    let setup = vec![step(manager.install(), "install dependencies")];
    Ok(Some(Project { source: source.into(), setup, checks, caveat: caveat.map(Into::into) }))
}

fn tests(manager: &Manager, script: &str) -> Check {
    // Arguments reach only the script's last command.
    let last: Vec<_> = script.rsplit(['&', ';', '|']).next().unwrap_or(script).split_whitespace().collect();
    let calls = |runner: &str| {
        last.iter()
            .filter_map(|word| word.rsplit('/').next())
            .any(|word| word.trim_end_matches(".js") == runner)
    };
    let (xml, json) = (format!("{REPORTS}/node.xml"), format!("{REPORTS}/jest.json"));
    let (variables, arguments, report) = if calls("vitest") {
        let run = if last.contains(&"--run") { "" } else { "--run " };
        let arguments = format!("{run}--reporter=default --reporter=junit --outputFile.junit={xml}");
        (String::new(), arguments, report(ReportFormat::Junit, Some(&xml)))
    } else if calls("jest") {
        (String::new(), format!("--ci --json --outputFile={json}"), report(ReportFormat::Jest, Some(&json)))
    } else if calls("mocha") {
        (String::new(), "--no-bail --reporter tap".into(), report(ReportFormat::Tap, None))
    } else if last.contains(&"--test")
        && !script.contains("--test-reporter")
        && !script.contains("NODE_OPTIONS")
    {
        // Node takes whatever follows a file name for another file name.
        let reporter =
            |name: &str, to: &str| format!("--test-reporter={name} --test-reporter-destination={to}");
        let variables = format!("NODE_OPTIONS='{} {}' ", reporter("spec", "stdout"), reporter("junit", &xml));
        (variables, String::new(), report(ReportFormat::Junit, Some(&xml)))
    } else {
        (String::new(), String::new(), None)
    };
    // `CI` keeps a runner that is called some other way from watching for changes.
    check("node-test", manager.run(&format!("CI=true {variables}"), "test", &arguments), report)
}

impl Manager {
    fn of(files: &Files, package: &Value) -> Self {
        let declared =
            package["packageManager"].as_str().and_then(|text| text.split('+').next()?.split_once('@'));
        let (name, version) = match declared {
            Some((name, version)) => (name, version),
            None if files.has("pnpm-lock.yaml") || files.has("pnpm-workspace.yaml") => ("pnpm", "10"),
            None if files.has(".yarnrc.yml") => ("yarn", "4"),
            None if files.has("yarn.lock") => ("yarn", "1"),
            None => ("npm", ""),
        };
        let fetched =
            |package: &str| format!("npx --yes --package {} {name}", quote(&format!("{package}@{version}")));
        let if_locked = |lock: &str, locked, unlocked| if files.has(lock) { locked } else { unlocked };
        match name {
            "pnpm" => Self {
                programs: vec![name.into(), fetched(name)],
                install: if_locked("pnpm-lock.yaml", "install --frozen-lockfile", "install --no-lockfile"),
                separator: " ",
            },
            "yarn" if version.split('.').next() == Some("1") => Self {
                programs: vec![name.into(), fetched(name)],
                install: if_locked("yarn.lock", "install --frozen-lockfile", "install --no-lockfile"),
                separator: " ",
            },
            // The `yarn` on PATH is mostly version 1, which refuses such a project. The global cache, from
            // which packages are loaded at run time, would be lost with the home folder.
            "yarn" => Self {
                programs: vec![format!("YARN_ENABLE_GLOBAL_CACHE=false {}", fetched("@yarnpkg/cli-dist"))],
                install: if_locked("yarn.lock", "install --immutable", "install --no-immutable"),
                separator: " ",
            },
            _ => {
                let is_locked = first_of(files, &["package-lock.json", "npm-shrinkwrap.json"]).is_some();
                let install = if is_locked { "ci" } else { "install --no-package-lock" };
                Self { programs: vec!["npm".into()], install, separator: " -- " }
            }
        }
    }

    fn install(&self) -> String {
        let install = self.install;
        match &self.programs[..] {
            [own, fetched] => {
                format!("if command -v {own} >/dev/null; then {own} {install}; else {fetched} {install}; fi")
            }
            programs => format!("{} {install}", programs[0]),
        }
    }

    fn run(&self, variables: &str, script: &str, arguments: &str) -> Vec<String> {
        let separator = if arguments.is_empty() { "" } else { self.separator };
        self.programs
            .iter()
            .map(|program| format!("{variables}{program} run {script}{separator}{arguments}"))
            .collect()
    }
}
