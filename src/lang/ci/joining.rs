//! What other jobs, and other entries of the matrix, add to the main job's plan.

use super::candidate::Candidate;
use super::naming::oddity;
use super::plan::{BUILD, Plan, Planned};
use super::role::Role;
use super::setup;
use super::statement::Reason;
use crate::lang::project::{Check, Files};
use crate::lang::registry::is_manifest;
use crate::lang::words::split_path;
use crate::text::compiled;

/// Adds the part of the tests that another entry of the matrix runs, and tells whether it could.
pub fn add_entry(plan: &mut Plan, mut other: Plan, files: &Files) -> bool {
    let is_another_project = is_elsewhere(plan, &other, files);
    let is_alike = needs_no_more(plan, &other) && prepares_alike(plan, &other);
    let needs_system = other
        .omissions
        .iter()
        .any(|omission| omission.why == Reason::NeedsSystem && !plan.omissions.contains(omission));
    if other.obstacle.is_some() || needs_system || !(is_another_project || is_alike) {
        return false;
    }
    other
        .checks
        .retain(|check| is_another_project || check.origin.role == Role::Test);
    // An entry that differs only in its variables is not run.
    let adds_tests = other.tests().any(|test| !is_among(plan, test));
    add_all(plan, &other);
    adds_tests
}

/// Adds a job that tests another part of the repository, or whose doctests or linters need no set-up of their own.
pub fn add_job(plan: &mut Plan, other: &Candidate, files: &Files) -> bool {
    let extra = &other.plan;
    if is_elsewhere(plan, extra, files)
        && other.run.services.is_empty()
        && other.objection().is_none()
    {
        add_all(plan, extra);
        return true;
    }
    // Tox and nox mostly start pre-commit, which clones its hooks.
    let is_fit = |check: &Planned<Check>| match check.origin.role {
        Role::Test => check.origin.text.contains("test --doc") || is_among(plan, check),
        Role::Lint => {
            !compiled!(r"\b(tox|nox|hatch|hack|fix|write|bench)\b").is_match(&check.origin.text)
        }
        _ => is_among(plan, check),
    };
    let is_whole = extra.omissions.iter().all(|omission| {
        omission.why == Reason::DeniesWarnings
            || compiled!("^rustup (update|default|component)").is_match(&omission.what)
    });
    let has_checks = extra
        .checks
        .iter()
        .any(|check| check.origin.role >= Role::Lint);
    if !(has_checks && is_whole && needs_no_more(plan, extra) && extra.checks.iter().all(is_fit)) {
        return false;
    }
    let mut added = Plan {
        installs: Vec::new(),
        ..extra.clone()
    };
    for check in &mut added.checks {
        // What these find changes with each release of Rust, so they only count once they are seen to pass.
        check.command.required &= !compiled!(r"cargo (clippy|doc)").is_match(&check.origin.text);
    }
    added.checks.retain(|check| check.origin.role >= Role::Lint);
    add_all(plan, &added);
    true
}

fn add_all(plan: &mut Plan, other: &Plan) {
    plan.installs.extend(other.installs.iter().cloned());
    plan.warm_ups.extend(other.warm_ups.iter().cloned());
    plan.programs.extend(other.programs.iter().cloned());
    plan.omissions.extend(other.omissions.iter().cloned());
    for check in &other.checks {
        if !is_among(plan, check) {
            plan.checks.push(check.clone());
        }
    }
}

fn is_among(plan: &Plan, check: &Planned<Check>) -> bool {
    let mut known = plan.checks.iter().map(|known| &known.origin);
    known.any(|known| known.text == check.origin.text && known.workplace == check.origin.workplace)
}

/// Whether `other` has tests, and all are in folders or languages that `plan` does not test.
fn is_elsewhere(plan: &Plan, other: &Plan, files: &Files) -> bool {
    let is_project = |folder: &str| {
        let mut at_top = files
            .paths
            .iter()
            .filter(|path| split_path(path).0.trim_end_matches('/') == folder);
        folder.is_empty() || (oddity(folder) == 0 && at_top.any(|path| is_manifest(path)))
    };
    let are_apart = |one: &Planned<Check>, another: &Planned<Check>| {
        let place = &another.origin.workplace;
        let is_another_project = one.origin.workplace != *place
            && is_project(place)
            && is_project(&one.origin.workplace);
        is_another_project
            || setup::differ_in_language(&one.origin.programs, &another.origin.programs)
    };
    other.tests().next().is_some()
        && other
            .tests()
            .all(|test| plan.tests().all(|known| are_apart(known, test)))
}

/// Whether the set-up of `plan` serves `other` too. One plain installation of a Node project is as good as another.
fn needs_no_more(plan: &Plan, other: &Plan) -> bool {
    let plain = compiled!(
        r"^((npm|pnpm|yarn|bun)( ci| install| i)?|cargo fetch|go mod download)( --?[a-z=-]+)*$"
    );
    other.installs.iter().all(|needed| {
        plan.installs.iter().any(|done| {
            let is_same_tool = done.origin.programs.is_superset(&needed.origin.programs);
            done.command.run == needed.command.run
                || (is_same_tool && plain.is_match(&needed.command.run))
        })
    })
}

fn prepares_alike(plan: &Plan, other: &Plan) -> bool {
    let mut builds = other
        .checks
        .iter()
        .filter(|check| check.command.id == BUILD);
    builds.all(|build| is_among(plan, build))
}
