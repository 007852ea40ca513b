//! Set-up and checks for a repository that has no profile, worked out from the manifests in its root.
//!
//! Commands run through `sh -c` in the checkout's root. Each check goes on after a failing test, so that
//! its report names every test.

mod node;
mod python;

use super::{Check, Files, Problem, Report, ReportFormat, SetupCommand};

/// The files whose content matters here.
pub const READS: &[&str] = &["package.json", "pyproject.toml", "setup.cfg", "setup.py"];

/// Galley creates this folder before a check, and never commits it.
const REPORTS: &str = ".galley-reports";

/// One ecosystem's part of a repository.
pub struct Project {
    /// The file that gave it away.
    source: String,
    setup: Vec<SetupCommand>,
    checks: Vec<Check>,
    /// What the user should know about its checks.
    caveat: Option<String>,
}

impl Project {
    /// Without one, its set-up would only install the test runner for its own checks.
    pub fn has_manifest(&self) -> bool {
        super::is_manifest(&self.source)
    }
}

pub fn projects(files: &Files) -> Result<Vec<Project>, Problem> {
    let found = [cargo(files), node::project(files)?, go(files), maven(files).or_else(|| gradle(files))];
    let mut projects: Vec<_> = found.into_iter().flatten().collect();
    let is_alone = projects.iter().all(|project| project.checks.is_empty());
    projects.extend(python::project(files, is_alone)?);
    Ok(projects)
}

pub fn setup(projects: &[Project], notes: &mut Vec<String>) -> Vec<SetupCommand> {
    for Project { source, setup, .. } in projects.iter().filter(|project| !project.setup.is_empty()) {
        let commands: Vec<_> = setup.iter().map(|command| format!("`{}`", command.run)).collect();
        notes.push(format!("Set-up derived from {source}: {}.", commands.join(", ")));
    }
    projects.iter().flat_map(|project| project.setup.clone()).collect()
}

pub fn checks(projects: &[Project], notes: &mut Vec<String>) -> Vec<Check> {
    for Project { source, checks, caveat, .. } in projects {
        let commands: Vec<_> = checks.iter().map(|check| format!("`{}`", check.commands[0])).collect();
        if !commands.is_empty() {
            notes.push(format!("Checks derived from {source}: {}.", commands.join(", ")));
        }
        notes.extend(caveat.clone());
    }
    let checks: Vec<_> = projects.iter().flat_map(|project| project.checks.clone()).collect();
    if checks.is_empty() {
        notes.push(
            "No checks could be derived, so none are run. Add `required_checks` to .galley/quality.yaml."
                .into(),
        );
    }
    checks
}

fn cargo(files: &Files) -> Option<Project> {
    let source = first_of(files, &["Cargo.toml"])?;
    let locked = if files.has("Cargo.lock") { " --locked" } else { "" };
    let test = format!("cargo test --workspace --no-fail-fast{locked}");
    let test = check("cargo-test", vec![test], report(ReportFormat::Libtest, None));
    Some(Project::simple(source, format!("cargo fetch{locked}"), test))
}

fn go(files: &Files) -> Option<Project> {
    let source = first_of(files, &["go.work", "go.mod"])?;
    // `./...` stops at the border of a module.
    let packages = if source == "go.work" { "$(go list -m -f '{{.Path}}/...')" } else { "./..." };
    // Without `-count`, a rerun would repeat the cached result.
    let test =
        check("go-test", vec![format!("go test -json -count=1 {packages}")], report(ReportFormat::Go, None));
    Some(Project::simple(source, "go mod download".into(), test))
}

fn maven(files: &Files) -> Option<Project> {
    let source = first_of(files, &["pom.xml"])?;
    let mvn = wrapper_or(files, "mvnw", "mvn");
    let reports = report(ReportFormat::Junit, Some("**/target/surefire-reports/TEST-*.xml"));
    let test = check("maven-test", vec![format!("{mvn} -B -fae test")], reports);
    // Modules that depend on each other cannot be resolved before they are built, which is no fault.
    Some(Project::simple(source, format!("{mvn} -B -q --fail-never dependency:go-offline"), test))
}

fn gradle(files: &Files) -> Option<Project> {
    let source =
        first_of(files, &["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"])?;
    let gradle = wrapper_or(files, "gradlew", "gradle");
    let reports = report(ReportFormat::Junit, Some("**/build/test-results/**/TEST-*.xml"));
    let test = check("gradle-test", vec![format!("{gradle} --no-daemon --continue test")], reports);
    Some(Project::simple(source, format!("{gradle} --no-daemon --quiet dependencies"), test))
}

/// A wrapper goes through `sh`, since one committed from Windows is not executable.
fn wrapper_or(files: &Files, wrapper: &str, program: &str) -> String {
    if files.has(wrapper) { format!("sh ./{wrapper}") } else { program.to_owned() }
}

impl Project {
    fn simple(source: &str, fetch: String, test: Check) -> Self {
        Self {
            source: source.into(),
            setup: vec![step(fetch, "fetch dependencies")],
            checks: vec![test],
            caveat: None,
        }
    }
}

fn first_of<'a>(files: &Files, paths: &[&'a str]) -> Option<&'a str> {
    paths.iter().copied().find(|path| files.has(path))
}

fn step(run: String, why: &str) -> SetupCommand {
    SetupCommand { run, why: Some(why.into()) }
}

fn check(id: &str, commands: Vec<String>, report: Option<Report>) -> Check {
    Check { id: id.into(), commands, required: true, report, paths: Vec::new(), select: None }
}

fn report(format: ReportFormat, path: Option<&str>) -> Option<Report> {
    Some(Report { format, path: path.map(Into::into) })
}

/// One shell word.
fn quote(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./@:".contains(c));
    if is_plain && !word.is_empty() { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

fn unreadable(file: &str, line: Option<usize>, error: &str) -> Problem {
    let cause =
        format!("set-up and checks cannot be derived from it: {}", super::problem::headline(error, 200));
    let fix = "Correct it, or give `setup` in .galley/environment.yaml and `required_checks` in .galley/quality.yaml.";
    Problem::new(cause, fix).on_line(line).in_file(file)
}

#[cfg(test)]
mod tests;
