//! How to call npm, pnpm or Yarn.

use crate::lang::project::{Files, quote};

pub struct PackageManager {
    /// The ways to call it, best first: as installed, then fetched by npx.
    programs: Vec<String>,
    install_arguments: &'static str,
    /// What stands between a script's name and its arguments.
    separator: &'static str,
}

impl PackageManager {
    /// The manager that `declared`, the `packageManager` of `package.json`, names, or else that `files` are made for.
    pub fn of(declared: Option<&str>, files: &Files) -> Self {
        let (name, version) = name_and_version(declared, files);
        match name {
            "pnpm" => Self::installed_or_fetched(name, version, files.has("pnpm-lock.yaml")),
            "yarn" if version.split('.').next() == Some("1") => {
                Self::installed_or_fetched(name, version, files.has("yarn.lock"))
            }
            "yarn" => Self::modern_yarn(version, files),
            _ => Self::npm(files),
        }
    }

    fn installed_or_fetched(name: &str, version: &str, has_lock: bool) -> Self {
        Self {
            programs: vec![name.into(), fetched(name, name, version)],
            install_arguments: if has_lock {
                "install --frozen-lockfile"
            } else {
                "install --no-lockfile"
            },
            separator: " ",
        }
    }

    /// The `yarn` on `PATH` is mostly version 1, which refuses such a project. The global cache, from which packages
    /// are loaded at run time, would be lost with the home folder.
    fn modern_yarn(version: &str, files: &Files) -> Self {
        let yarn = fetched("yarn", "@yarnpkg/cli-dist", version);
        let has_lock = files.has("yarn.lock");
        Self {
            programs: vec![format!("YARN_ENABLE_GLOBAL_CACHE=false {yarn}")],
            install_arguments: if has_lock {
                "install --immutable"
            } else {
                "install --no-immutable"
            },
            separator: " ",
        }
    }

    fn npm(files: &Files) -> Self {
        let has_lock = files.has("package-lock.json") || files.has("npm-shrinkwrap.json");
        Self {
            programs: vec!["npm".into()],
            install_arguments: if has_lock {
                "ci"
            } else {
                "install --no-package-lock"
            },
            separator: " -- ",
        }
    }

    pub fn install_command(&self) -> String {
        let install = self.install_arguments;
        match &self.programs[..] {
            [own, fetched] => format!(
                "if command -v {own} >/dev/null; then {own} {install}; else {fetched} {install}; fi"
            ),
            programs => format!("{} {install}", programs[0]),
        }
    }

    /// The commands that run a script, best first. `variables` is empty, or ends in a space.
    pub fn run_commands(&self, variables: &str, script: &str, arguments: &str) -> Vec<String> {
        let separator = if arguments.is_empty() {
            ""
        } else {
            self.separator
        };
        let programs = self.programs.iter();
        programs
            .map(|program| format!("{variables}{program} run {script}{separator}{arguments}"))
            .collect()
    }
}

fn name_and_version<'a>(declared: Option<&'a str>, files: &Files) -> (&'a str, &'a str) {
    // `yarn@4.5.0+sha512.abc`
    match declared.and_then(|text| text.split('+').next()?.split_once('@')) {
        Some(declared) => declared,
        None if files.has("pnpm-lock.yaml") || files.has("pnpm-workspace.yaml") => ("pnpm", "10"),
        None if files.has(".yarnrc.yml") => ("yarn", "4"),
        None if files.has("yarn.lock") => ("yarn", "1"),
        None => ("npm", ""),
    }
}

fn fetched(program: &str, package: &str, version: &str) -> String {
    format!(
        "npx --yes --package {} {program}",
        quote(&format!("{package}@{version}"))
    )
}
