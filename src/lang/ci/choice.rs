//! The set-up and checks that a repository's workflows come to.

use super::candidate::{Candidate, best_of};
use super::job::{self, CiJob};
use super::joining::{add_entry, add_job};
use super::notes::{note_on_jobs, notes_on_fallback, notes_on_omissions};
use super::plan::{Plan, Planned};
use super::role::Role;
use super::setup;
use super::statement::{Omission, Reason};
use super::workflow::{Trigger, Workflow, workflows};
use crate::lang::project::{Check, Files, Project};

const MAX_CHECKS: usize = 12;
/// How many jobs are offered, for the case that the best does not work.
const MAX_CHOICES: usize = 2;

/// What a repository's workflows say about its set-up and checks.
pub struct Ci {
    /// The best first. There are none if no job that runs tests can be followed.
    pub choices: Vec<CiChoice>,
    /// The job that looks most like the one that tests pull requests, whether or not it can be followed.
    pub best_job: Option<CiJob>,
    /// Sentences for the user, for the case that no choice is taken.
    pub notes_on_fallback: Vec<String>,
    /// Sentences for the user in any case.
    pub notes: Vec<String>,
    /// The names of the workflows that run tests. Where none is seen to, all that run on a pull request.
    pub testing_workflows: Vec<String>,
}

/// The set-up and checks of one job, with what others add.
pub struct CiChoice {
    pub job: CiJob,
    pub project: Project,
    /// Sentences that say what CI does and these checks do not.
    pub notes: Vec<String>,
}

impl Ci {
    /// Whether a pull request starts any workflow other than Galley's own.
    pub fn exists(files: &Files) -> bool {
        let workflows = workflows(files, &mut Vec::new());
        workflows.iter().any(Workflow::runs_for_any_branch)
    }

    pub fn read(files: &Files) -> Self {
        let mut notes = Vec::new();
        let workflows = workflows(files, &mut notes);
        let mut candidates = Vec::new();
        for workflow in &workflows {
            let jobs = job::jobs(workflow, files).into_iter();
            candidates.extend(jobs.filter_map(|written| Candidate::of(workflow, written, files)));
        }
        candidates.sort_by_cached_key(Candidate::rank);

        let usable = candidates
            .iter()
            .filter(|candidate| candidate.has_tests() && candidate.objection().is_none());
        Self {
            choices: usable
                .take(MAX_CHOICES)
                .map(|main| choose(main, &candidates, files))
                .collect(),
            best_job: best_of(&candidates).map(|best| best.run.clone()),
            notes_on_fallback: notes_on_fallback(&candidates),
            notes,
            testing_workflows: testing_workflows(&workflows, &candidates),
        }
    }
}

fn choose(main: &Candidate, all: &[Candidate], files: &Files) -> CiChoice {
    let mut plan = main.plan.clone();
    let mut entries = 1;
    for run in &main.written.runs {
        if run.entry != main.run.entry && main.run.entry.shares_the_tests_with(&run.entry) {
            entries += usize::from(add_entry(&mut plan, Plan::of(run, files), files));
        }
    }
    let mut left_out = Vec::new();
    for other in all.iter().filter(|other| !std::ptr::eq(*other, main)) {
        let is_added = other.oddity() == 0
            && other.plan.obstacle.is_none()
            && add_job(&mut plan, other, files);
        if !is_added && other.may_check() {
            left_out.push(other.short_name());
        }
    }
    while plan.checks.len() > MAX_CHECKS {
        let last_linter = plan
            .checks
            .iter()
            .rposition(|check| check.origin.role == Role::Lint);
        let extra = plan
            .checks
            .remove(last_linter.unwrap_or(plan.checks.len() - 1));
        plan.omissions
            .push(Omission::new(&extra.origin.text, Reason::IsOneTooMany));
    }

    let mut notes = notes_on_omissions(&plan.omissions);
    if main.written.entries > entries {
        let all = main.written.entries;
        notes.push(format!("Galley runs {entries} of the {all} entries of that job's matrix, with the toolchain that is installed."));
    }
    notes.extend(note_on_jobs(&left_out));
    let setup = setup::commands(&plan, &main.run, files);
    CiChoice {
        job: main.run.clone(),
        project: Project::new(&main.source(), setup, with_distinct_ids(plan.checks)),
        notes,
    }
}

fn with_distinct_ids(checks: Vec<Planned<Check>>) -> Vec<Check> {
    let mut distinct: Vec<Check> = Vec::new();
    for mut check in checks.into_iter().map(|check| check.command) {
        let name = check.id.clone();
        let mut number = 1;
        while distinct.iter().any(|earlier| earlier.id == check.id) {
            number += 1;
            check.id = format!("{name}-{number}");
        }
        distinct.push(check);
    }
    distinct
}

fn testing_workflows(workflows: &[Workflow], candidates: &[Candidate]) -> Vec<String> {
    let tests = |workflow: &Workflow| {
        let mut own = candidates
            .iter()
            .filter(|candidate| candidate.workflow.path == workflow.path);
        own.any(Candidate::has_tests)
    };
    let any_tests = candidates.iter().any(Candidate::has_tests);
    let chosen = workflows.iter().filter(|workflow| {
        if any_tests {
            tests(workflow)
        } else {
            workflow.trigger == Trigger::PullRequest
        }
    });
    chosen.map(|workflow| workflow.name().to_owned()).collect()
}
