//! Where a repository's projects are: in its root, or else in its folders.

use std::collections::BTreeSet;

use super::{Project, REPORTS, ecosystems, node, quote};
use crate::contract::manifest::split;
use crate::contract::{Check, Files, is_manifest};
use crate::input::Problem;

const MAX_DEPTH: usize = 2;
const MAX_MEMBERS: usize = 12;
#[rustfmt::skip]
const NOT_THE_PRODUCT: &[&str] = &[
    "bench", "benches", "doc", "docs", "example", "examples", "fixtures", "fuzz", "node_modules", "samples", "test",
    "testdata", "tests", "third_party", "vendor",
];

/// The folder of `path`, if it is the manifest of what may be a part of the product.
pub fn folder_of_manifest(path: &str) -> Option<&str> {
    let folder = split(path).0;
    let is_fit = |name: &str| !name.starts_with(['.', '-']) && !NOT_THE_PRODUCT.contains(&name);
    (is_manifest(path) && folder.matches('/').count() <= MAX_DEPTH && folder.split('/').all(is_fit))
        .then_some(folder)
}

pub fn projects(files: &Files, caveats: &mut Vec<String>) -> Result<Vec<Project>, Problem> {
    let mut root = ecosystems(files, None)?;
    let declared: Vec<_> = root
        .iter()
        .filter(|it| it.has_manifest())
        .flat_map(|it| &it.checks)
        .collect();
    let has_tests = declared.iter().any(|check| is_test(check));
    if declared.iter().any(|check| check.report.is_some()) || has_tests && !node::fans_out(files) {
        return Ok(root);
    }
    let mut members = members(files, &declared, caveats);
    let gives_results = members
        .iter()
        .flat_map(|it| &it.checks)
        .any(|check| check.report.is_some());
    if members.is_empty() || has_tests && (!gives_results || members.len() > MAX_MEMBERS) {
        return Ok(root);
    }
    if let Some(first) = members.get(MAX_MEMBERS) {
        caveats.push(format!(
            "Only {MAX_MEMBERS} of {} projects get checks: those before {}. List them all in .galley/quality.yaml.",
            members.len(),
            first.source
        ));
        members.truncate(MAX_MEMBERS);
    }
    // Python tests with no manifest in the root belong to a folder that has one, if there is any.
    root.retain(|it| it.has_manifest() || !members.iter().any(|member| member.uses("pytest")));
    for project in root.iter_mut().filter(|it| it.has_manifest()) {
        project.checks.retain(|check| !is_test(check));
        project.caveat = None;
    }
    root.extend(members);
    Ok(root)
}

fn is_test(check: &Check) -> bool {
    check.id.ends_with("test")
}

/// The outermost projects below the root that have something to check.
fn members(files: &Files, of_root: &[&Check], caveats: &mut Vec<String>) -> Vec<Project> {
    let folders: BTreeSet<_> = files
        .paths
        .iter()
        .filter_map(|path| folder_of_manifest(path))
        .collect();
    let mut members: Vec<Project> = Vec::new();
    for folder in folders.into_iter().filter(|folder| !folder.is_empty()) {
        if members
            .last()
            .is_some_and(|outer| folder.starts_with(outer.folder()))
        {
            continue;
        }
        // It may be a template, which is no reason to refuse the whole repository.
        let found = ecosystems(&files.under(folder), Some(files)).unwrap_or_else(|problem| {
            caveats.push(format!(
                "{folder}{} is passed over, as {}.",
                problem.file, problem.cause
            ));
            Vec::new()
        });
        for mut project in found {
            // The root's scripts build and lint the members of its workspace, which have no set-up of their own.
            if project.setup.is_empty() {
                project
                    .checks
                    .retain(|check| is_test(check) || of_root.iter().all(|it| it.id != check.id));
            }
            if !project.checks.is_empty() {
                members.push(seen_from_root(project, folder));
            }
        }
    }
    members
}

/// Makes the commands, ids and paths of a project in `folder` hold in the repository's root.
fn seen_from_root(mut project: Project, folder: &str) -> Project {
    let name = folder.trim_end_matches('/');
    let prefix = folder.replace(|c: char| !c.is_alphanumeric(), "-");
    // Not every runner creates the folder of its report, and only the root has one.
    let (reports, up) = (
        format!("{REPORTS}/"),
        "../".repeat(folder.matches('/').count()),
    );
    let enter = |command: &mut String| {
        *command = format!(
            "cd {} && {}",
            quote(name),
            command.replace(&reports, &format!("{up}{reports}{prefix}"))
        );
    };
    project.source.insert_str(0, folder);
    project.caveat = project.caveat.map(|caveat| format!("In {name}: {caveat}"));
    project
        .setup
        .iter_mut()
        .for_each(|step| enter(&mut step.run));
    for check in &mut project.checks {
        check.id.insert_str(0, prefix.trim_start_matches('-'));
        check.commands.iter_mut().for_each(enter);
        if let Some(path) = check
            .report
            .as_mut()
            .and_then(|report| report.path.as_mut())
        {
            *path = match path.strip_prefix(&reports) {
                Some(file) => format!("{reports}{prefix}{file}"),
                None => format!("{folder}{path}"),
            };
        }
    }
    project
}
