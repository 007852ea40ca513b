//! Where a repository's projects are: in its root, or else in its folders.

use std::collections::BTreeSet;

use crate::input::Problem;
use crate::lang::project::{Check, Files, Folder, Project, quote};
use crate::lang::registry::{LANGUAGES, is_manifest};
use crate::lang::words::split_path;

const MAX_FOLDER_DEPTH: usize = 2;
const MAX_MEMBERS: usize = 12;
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

/// Whether a project in `folder` may be a part of the product.
pub fn may_hold_a_project(folder: &str) -> bool {
    folder.matches('/').count() <= MAX_FOLDER_DEPTH && folder.split('/').all(may_hold_the_product)
}

fn folder_of_manifest(path: &str) -> Option<&str> {
    let (folder, _) = split_path(path);
    (may_hold_a_project(folder) && is_manifest(path)).then_some(folder)
}

fn may_hold_the_product(folder_name: &str) -> bool {
    !folder_name.starts_with(['.', '-']) && !NOT_THE_PRODUCT.contains(&folder_name)
}

/// Whether a manifest declares the project. If none does, its set-up only installs the runner for its own checks.
pub fn has_manifest(project: &Project) -> bool {
    is_manifest(&project.source)
}

/// Whether a project builds and tests itself, as one of CMake's does. A Makefile may only start those in its folders.
fn is_declared(project: &Project) -> bool {
    let mut languages = LANGUAGES.into_iter();
    has_manifest(project)
        || languages.any(|language| language.manifests().package == project.source)
}

/// The root's projects, and those in its folders where the root has no tests of its own.
pub fn projects(files: &Files, caveats: &mut Vec<String>) -> Result<Vec<Project>, Problem> {
    let mut root = projects_in(files, None)?;
    let declared = root.iter().filter(|project| is_declared(project));
    let root_checks: Vec<_> = declared.flat_map(|project| &project.checks).collect();
    let root_has_tests = root_checks.iter().any(|check| runs_tests(check));
    if root_has_tests && !delegates_tests(files) {
        return Ok(root);
    }

    let mut members = members(files, &root_checks, caveats);
    let members_have_tests = members
        .iter()
        .flat_map(|member| &member.checks)
        .any(runs_tests);
    let can_replace_root_tests = members_have_tests && members.len() <= MAX_MEMBERS;
    if members.is_empty() || (root_has_tests && !can_replace_root_tests) {
        return Ok(root);
    }
    if let Some(first_left_out) = members.get(MAX_MEMBERS) {
        caveats.push(format!(
            "Only {MAX_MEMBERS} of {} projects get checks: those before {}. List them all in .galley/quality.yaml.",
            members.len(),
            first_left_out.source
        ));
        members.truncate(MAX_MEMBERS);
    }
    // Tests with no manifest in the root belong to a folder that declares their runner, if there is one.
    root.retain(|project| {
        has_manifest(project) || !members.iter().any(|member| shares_a_check(member, project))
    });
    for project in root.iter_mut().filter(|project| has_manifest(project)) {
        project.checks.retain(|check| !runs_tests(check));
        project.caveat = None;
    }
    root.extend(members);
    Ok(root)
}

/// The projects whose manifests are at the top of `files`. If that is a folder, `root` is its repository.
fn projects_in(files: &Files, root: Option<&Files>) -> Result<Vec<Project>, Problem> {
    let mut projects = Vec::new();
    let mut folder = Folder {
        files,
        root,
        has_checks: false,
    };
    for language in LANGUAGES {
        if let Some(project) = language.project(&folder)? {
            folder.has_checks |= !project.checks.is_empty();
            projects.push(project);
        }
    }
    Ok(projects)
}

fn delegates_tests(files: &Files) -> bool {
    let root = Folder {
        files,
        root: None,
        has_checks: false,
    };
    LANGUAGES
        .into_iter()
        .any(|language| language.delegates_tests(&root))
}

fn runs_tests(check: &Check) -> bool {
    check.report.is_some()
}

/// A member's checks have the ids of the root's, after a prefix.
fn shares_a_check(member: &Project, root: &Project) -> bool {
    let mut of_member = member.checks.iter();
    of_member.any(|check| {
        root.checks
            .iter()
            .any(|of_root| check.id.ends_with(&of_root.id))
    })
}

/// The outermost projects below the root that have something to check.
fn members(files: &Files, root_checks: &[&Check], caveats: &mut Vec<String>) -> Vec<Project> {
    let folders: BTreeSet<_> = files
        .paths
        .iter()
        .filter_map(|path| folder_of_manifest(path))
        .collect();
    let mut members: Vec<Project> = Vec::new();
    for folder in folders {
        let is_in_member = members
            .last()
            .is_some_and(|outer| folder.starts_with(outer.folder()));
        if folder.is_empty() || is_in_member {
            continue;
        }
        let projects = match projects_in(&files.under(folder), Some(files)) {
            Ok(projects) => projects,
            // It may be a template, which is no reason to refuse the whole repository.
            Err(problem) => {
                caveats.push(format!(
                    "{folder}{} is passed over, as {}.",
                    problem.file, problem.cause
                ));
                continue;
            }
        };
        for mut project in projects {
            // The root's scripts build and lint the members of its workspace, which have no set-up of their own.
            if project.setup.is_empty() {
                project.checks.retain(|check| {
                    runs_tests(check) || root_checks.iter().all(|of_root| of_root.id != check.id)
                });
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
    project.source.insert_str(0, folder);
    if let Some(caveat) = &mut project.caveat {
        *caveat = format!("In {}: {caveat}", folder.trim_end_matches('/'));
    }
    for step in &mut project.setup {
        step.run = command_from_root(&step.run, folder);
    }
    for check in &mut project.checks {
        check
            .id
            .insert_str(0, prefix_of(folder).trim_start_matches('-'));
        for command in &mut check.commands {
            *command = command_from_root(command, folder);
        }
        if let Some(path) = check
            .report
            .as_mut()
            .and_then(|report| report.path.as_mut())
        {
            path.insert_str(0, folder);
        }
    }
    project
}

fn command_from_root(command: &str, folder: &str) -> String {
    format!("cd {} && {command}", quote(folder.trim_end_matches('/')))
}

/// `apps/web/` as `apps-web-`.
fn prefix_of(folder: &str) -> String {
    folder.replace(|letter: char| !letter.is_alphanumeric(), "-")
}
