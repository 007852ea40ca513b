//! How to get and call npm, pnpm, Yarn or Bun.

use serde_json::Value;

use crate::lang::project::{Files, SetupCommand, quote};

pub const LOCKS: &[&str] = &[
    "pnpm-lock.yaml",
    "yarn.lock",
    "package-lock.json",
    "bun.lock",
    "bun.lockb",
];
/// Programs that their makers also publish for npm, under the same name.
const TOOLS: [&str; 3] = ["bats", "bun", "deno"];

pub struct PackageManager {
    name: String,
    version: String,
    has_lock: bool,
}

impl PackageManager {
    /// The manager that `packageManager` in `package.json` names, or else that `files` are made for.
    pub fn of(files: &Files) -> Self {
        let (name, version) =
            declared(files).unwrap_or_else(|| (by_files(files).into(), String::new()));
        Self::new(&name, &version, files)
    }

    fn new(name: &str, version: &str, files: &Files) -> Self {
        let (locks, usual_version): (&[_], _) = match name {
            "pnpm" => (&["pnpm-lock.yaml"], "10"),
            "yarn" if files.has(".yarnrc.yml") => (&["yarn.lock"], "4"),
            "yarn" => (&["yarn.lock"], "1"),
            "bun" => (&["bun.lock", "bun.lockb"], "latest"),
            _ => (&["package-lock.json", "npm-shrinkwrap.json"], "latest"),
        };
        Self {
            name: name.into(),
            version: if version.is_empty() {
                usual_version
            } else {
                version
            }
            .into(),
            has_lock: files.first_of(locks).is_some(),
        }
    }

    fn is_modern_yarn(&self) -> bool {
        self.name == "yarn" && self.version.split('.').next() != Some("1")
    }

    /// Its package on npm, with the version, as a word of a command.
    fn package(&self) -> String {
        let name = if self.is_modern_yarn() {
            "@yarnpkg/cli-dist"
        } else {
            &self.name
        };
        quote(&format!("{name}@{}", self.version))
    }

    /// The command that puts it on the `PATH` of checks and agents. npm comes with Node.
    pub fn fetch(&self) -> Option<SetupCommand> {
        if self.name == "npm" {
            return None;
        }
        let install = format!("npm install --global --prefix ~/.local {}", self.package());
        // A `yarn` that is there already is mostly version 1, which refuses a project for a later one.
        let run = if self.is_modern_yarn() {
            install
        } else {
            format!("command -v {} >/dev/null || {install}", self.name)
        };
        Some(SetupCommand::new(
            run,
            &format!("install {} if it is missing", self.name),
        ))
    }

    pub fn install_command(&self) -> String {
        let arguments = match (self.name.as_str(), self.has_lock) {
            ("npm", true) => "ci",
            ("npm", false) => "install --no-package-lock",
            (_, true) if self.is_modern_yarn() => "install --immutable",
            (_, false) if self.is_modern_yarn() => "install --no-immutable",
            (_, true) => "install --frozen-lockfile",
            ("bun", false) => "install --no-save",
            (_, false) => "install --no-lockfile",
        };
        format!("{} {arguments}", self.name)
    }

    /// The commands that run a script, best first. The second serves a profile whose own set-up fetches no manager.
    pub fn run_commands(&self, script: &str) -> Vec<String> {
        let run = format!("{} run {script}", self.name);
        let fetched = format!("npx --yes --package {} {run}", self.package());
        if self.name == "npm" {
            vec![run]
        } else {
            vec![run, fetched]
        }
    }

    pub fn is_bun(&self) -> bool {
        self.name == "bun"
    }
}

/// The command that installs the dependencies of the project at the top of `files`.
pub fn install_command(files: &Files) -> String {
    PackageManager::of(files).install_command()
}

/// The command that fetches `program`, if npm has it. `version` may be empty, and yields to the project's own.
pub fn fetch_tool(program: &str, version: &str, files: &Files) -> Option<SetupCommand> {
    if !TOOLS.contains(&program) && !matches!(program, "pnpm" | "yarn") {
        return None;
    }
    let of_project = declared(files).filter(|(name, _)| name == program);
    let version = of_project.map_or(version.to_owned(), |(_, version)| version);
    PackageManager::new(program, &version, files).fetch()
}

/// The name and the version in a `packageManager` such as `yarn@4.5.0+sha512.abc`.
fn declared(files: &Files) -> Option<(String, String)> {
    let package: Value = serde_json::from_str(files.get("package.json").ok()?).ok()?;
    let (name, version) = package["packageManager"]
        .as_str()?
        .split('+')
        .next()?
        .split_once('@')?;
    matches!(name, "npm" | "pnpm" | "yarn" | "bun").then(|| (name.into(), version.into()))
}

fn by_files(files: &Files) -> &'static str {
    let has_any = |names: &[&str]| files.first_of(names).is_some();
    if has_any(&["pnpm-lock.yaml", "pnpm-workspace.yaml"]) {
        "pnpm"
    } else if has_any(&["yarn.lock", ".yarnrc.yml"]) {
        "yarn"
    } else if has_any(&["bun.lock", "bun.lockb"]) {
        "bun"
    } else {
        "npm"
    }
}
