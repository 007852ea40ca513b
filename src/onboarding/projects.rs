//! Finds a repository's projects: the one in its root, or else those in its folders.

use std::collections::BTreeSet;

use crate::contract::{Check, Files, Problem, SetupCommand, Standards, is_manifest};

const MAX_DEPTH: usize = 2;
const MAX_PROJECTS: usize = 12;
const NOT_THE_PRODUCT: &[&str] = &[
    "bench",
    "benches",
    "doc",
    "docs",
    "example",
    "examples",
    "fixtures",
    "fuzz",
    "node_modules",
    "samples",
    "test",
    "testdata",
    "tests",
    "third_party",
    "vendor",
];

/// Its commands and paths start from the repository's root.
pub struct Project {
    /// Empty, or ends in a slash.
    pub folder: String,
    pub setup: Vec<SetupCommand>,
    pub checks: Vec<Check>,
    pub notes: Vec<String>,
}

pub fn reads(path: &str) -> bool {
    folder_of_manifest(path).is_some()
}

pub fn find(files: &Files) -> Result<Vec<Project>, Problem> {
    let mut root = derive(files, "")?;
    let is_test = |check: &Check| check.id.ends_with("test");
    let has_tests = root.checks.iter().any(is_test);
    if root.checks.iter().any(|check| check.report.is_some()) || has_tests && !fans_out(files) {
        return Ok(vec![root]);
    }
    let mut members: Vec<Project> = Vec::new();
    for folder in files.paths.iter().filter_map(|path| folder_of_manifest(path)).collect::<BTreeSet<_>>() {
        if !folder.is_empty() && !members.iter().any(|outer| folder.starts_with(&outer.folder)) {
            let mut member = derive(files, folder)?;
            // The root's build and lint scripts cover the members of its workspace.
            let is_covered = |check: &Check| root.checks.iter().any(|it| check.id.ends_with(&it.id));
            member.checks.retain(|check| is_test(check) || !member.setup.is_empty() || !is_covered(check));
            members.extend(Some(member).filter(|member| !member.checks.is_empty()));
        }
    }
    let gives_results = members.iter().flat_map(|it| &it.checks).any(|check| check.report.is_some());
    if members.is_empty() || has_tests && (!gives_results || members.len() > MAX_PROJECTS) {
        return Ok(vec![root]);
    }
    let left_out = members.split_off(members.len().min(MAX_PROJECTS));
    let note = |it: &Project| format!("{} has no check, as only {MAX_PROJECTS} folders get one.", it.folder);
    root.notes = left_out.iter().map(note).collect();
    root.checks.retain(|check| !is_test(check));
    Ok([root].into_iter().chain(members).collect())
}

/// Whether the root's `test` script only runs those of its workspace's members, and so loses their reports.
fn fans_out(files: &Files) -> bool {
    let package = files.text.get("package.json").and_then(|text| serde_json::from_str(text).ok());
    let package: serde_json::Value = package.unwrap_or_default();
    let mut words = package["scripts"]["test"].as_str().unwrap_or_default().split_whitespace();
    match words.next() {
        Some("npm" | "pnpm" | "yarn") => words
            .any(|word| matches!(word, "-r" | "--recursive" | "--filter" | "--workspaces" | "workspaces")),
        program => matches!(program, Some("turbo" | "nx" | "lerna")),
    }
}

fn folder_of_manifest(path: &str) -> Option<&str> {
    let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    let is_fit = |name: &str| !name.starts_with('.') && !NOT_THE_PRODUCT.contains(&name);
    let is_near = folder.matches('/').count() <= MAX_DEPTH && folder.split('/').all(is_fit);
    (is_near && is_manifest(path)).then_some(folder)
}

/// What a run with no profile would derive if `folder` were the root.
fn derive(files: &Files, folder: &str) -> Result<Project, Problem> {
    let inside = |path: &String| {
        Some(path.strip_prefix(folder)?.to_owned()).filter(|path| !path.starts_with(".galley/"))
    };
    let mut view = Files {
        paths: files.paths.iter().filter_map(inside).collect(),
        text: files.text.iter().filter_map(|(path, text)| Some((inside(path)?, text.clone()))).collect(),
    };
    // Python tests with no manifest above them would claim a root whose folders have their own.
    let has_manifest = view.paths.iter().any(|path| !path.contains('/') && is_manifest(path));
    if !has_manifest && view.paths.iter().any(|path| reads(path)) {
        view.paths.clear();
    }
    // The root's install serves the members of a Node workspace, and its lock file names their package manager.
    let locks = ["pnpm-lock.yaml", "yarn.lock", "package-lock.json"];
    let is_member = !folder.is_empty()
        && view.paths.contains("package.json")
        && !locks.iter().any(|lock| view.paths.contains(*lock))
        && (files.paths.contains("pnpm-workspace.yaml")
            || files.text.get("package.json").is_some_and(|text| text.contains("\"workspaces\"")));
    if is_member {
        view.paths.extend(locks.into_iter().filter(|lock| files.paths.contains(*lock)).map(String::from));
    }

    let Standards { quality, environment, mut notes, .. } = Standards::read(&view)?;
    // The profiles show what was derived, so only the caveats are news.
    notes.retain(|note| !note.contains(" derived"));
    let setup = if is_member { Vec::new() } else { environment.setup };
    let mut project = Project { folder: folder.into(), setup, checks: quality.checks, notes };
    if !folder.is_empty() {
        project.seen_from_root();
    }
    Ok(project)
}

impl Project {
    fn seen_from_root(&mut self) {
        let (folder, name) = (&self.folder, self.folder.trim_end_matches('/'));
        let quoted = shlex::try_quote(name).expect("git's paths hold no NUL");
        let enter = |command: &mut String| *command = format!("cd {quoted} && {command}");
        self.setup.iter_mut().for_each(|step| enter(&mut step.run));
        self.notes.iter_mut().for_each(|note| *note = format!("In {name}: {note}"));
        for check in &mut self.checks {
            check.id = format!("{}-{}", name.replace(|c: char| !c.is_alphanumeric(), "-"), check.id);
            check.commands.iter_mut().for_each(enter);
            if let Some(path) = check.report.as_mut().and_then(|report| report.path.as_mut()) {
                path.insert_str(0, folder);
            }
        }
    }

    pub fn uses(&self, program: &str) -> bool {
        let commands = self.checks.iter().flat_map(|check| &check.commands);
        let mut words =
            commands.chain(self.setup.iter().map(|step| &step.run)).flat_map(|it| it.split([' ', '/']));
        words.any(|word| word == program)
    }
}
