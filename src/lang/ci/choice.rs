//! Which job tests pull requests, what the other jobs add to it, and what is left out.

use std::collections::BTreeSet;

use super::job::{self, CiJob, StepBody, WrittenJob};
use super::naming::{Purpose, is_listed, oddity, purpose, words_of};
use super::plan::{BUILD, Plan, Planned};
use super::role::Role;
use super::setup;
use super::statement::{Omission, Reason};
use super::workflow::{Trigger, Workflow, workflows};
use crate::lang::project::{Check, Files, Project};
use crate::lang::registry::is_manifest;
use crate::lang::words::split_path;
use crate::text::compiled;

const MAX_CHECKS: usize = 12;
/// How many jobs are offered, for the case that the best does not work.
const MAX_CHOICES: usize = 2;
/// How many things a note names before it counts the rest.
const MAX_NAMED: usize = 8;
/// What the main job and its workflow are mostly called.
const MAIN_NAMES: &str = "build check ci linux main run stable test testing tests ubuntu unit";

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

/// A job with the plan for the most ordinary of its runs that has tests, or else for the most ordinary.
struct Candidate<'a> {
    workflow: &'a Workflow,
    written: WrittenJob,
    run: CiJob,
    plan: Plan,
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

impl<'a> Candidate<'a> {
    /// `None` for a job that does not run on Linux.
    fn of(workflow: &'a Workflow, written: WrittenJob, files: &Files) -> Option<Self> {
        let mut plans = written
            .runs
            .iter()
            .map(|run| (run.clone(), Plan::of(run, files)));
        let first = plans.next()?;
        let has_tests = |(_, plan): &(CiJob, Plan)| plan.tests().next().is_some();
        let (run, plan) = if has_tests(&first) {
            first
        } else {
            plans.find(has_tests).unwrap_or(first)
        };
        Some(Self {
            workflow,
            written,
            run,
            plan,
        })
    }

    fn has_tests(&self) -> bool {
        self.plan.tests().next().is_some()
    }

    /// Whether a change could fail it, as opposed to a job that labels or publishes.
    fn may_check(&self) -> bool {
        let is_chore = compiled!(r"(?i)autofix|deploy|label|pages|publish|release|stale")
            .is_match(&self.short_name());
        let mut omissions = self.plan.omissions.iter();
        let does_something = !self.plan.checks.is_empty()
            || omissions.any(|omission| omission.why != Reason::FollowsTheTests);
        self.has_tests() || (does_something && !is_chore)
    }

    fn workflow_stem(&self) -> &str {
        let (_, name) = split_path(&self.workflow.path);
        name.split('.').next().unwrap_or(name)
    }

    fn source(&self) -> String {
        let entry = self.run.entry.label();
        let entry = if entry.is_empty() {
            entry
        } else {
            format!(" ({entry})")
        };
        format!(
            "the job `{}`{entry} of {}",
            self.written.id, self.workflow.path
        )
    }

    fn short_name(&self) -> String {
        format!("{}/{}", self.workflow_stem(), self.written.id)
    }

    /// How many signs there are that this is not the ordinary run of the tests.
    fn oddity(&self) -> usize {
        let toolchains = self.run.steps.iter().filter_map(|step| match &step.body {
            StepBody::Action { uses, with } if uses.contains("toolchain") => {
                Some(format!("{uses} {}", with["toolchain"]))
            }
            StepBody::Script { text, .. } if text.contains("rustup default") => Some(text.clone()),
            _ => None,
        });
        let is_unstable = toolchains
            .into_iter()
            .any(|toolchain| compiled!("nightly|beta|miri").is_match(&toolchain));
        // `test (${{ matrix.os }})` says nothing.
        let names = compiled!(r"\$\{\{[^}]*\}\}").replace_all(&self.written.names, "");
        let own: BTreeSet<_> = words_of(&names).into_iter().collect();
        own.iter().map(|word| oddity(word)).sum::<usize>()
            + oddity(self.workflow_stem())
            + self.run.entry.oddity()
            + usize::from(is_unstable)
            + usize::from(self.run.may_fail)
    }

    /// Why its tests are no match for what the manifests would give.
    fn objection(&self) -> Option<&'static str> {
        // Many a workflow both tests and releases, so its name alone is no objection.
        let is_odd = self.oddity() > oddity(self.workflow_stem());
        let lints = purpose(&self.written.id) == Some(Purpose::Lint)
            && !is_listed("check checks", &self.written.id);
        let is_named_for_tests = purpose(&self.written.names) == Some(Purpose::Test);
        let is_special = (is_odd && !is_named_for_tests)
            || self.oddity() > 1
            || (lints && !self.written.id.contains("test"));
        self.plan
            .obstacle
            .or(is_special.then_some("it is not the ordinary run of the tests"))
    }

    /// The lowest is the best.
    fn rank(&self) -> (usize, Trigger, usize) {
        let unusual_words = |name: &str| {
            words_of(name)
                .iter()
                .filter(|word| !is_listed(MAIN_NAMES, word))
                .count()
        };
        let commands = self
            .plan
            .installs
            .iter()
            .map(|install| &install.command.run);
        let commands: Vec<_> = commands
            .chain(
                self.plan
                    .checks
                    .iter()
                    .map(|check| &check.command.commands[0]),
            )
            .collect();
        let edits_files = commands.iter().any(|command| {
            compiled!(r"sed -i|rm -rf src|uninstall|--target[ =][a-z0-9_]+-").is_match(command)
        });
        let hindrances = self.plan.omissions.iter().filter(|omission| {
            omission.why == Reason::IsOpaque
                || (omission.why == Reason::NeedsSystem && omission.what.contains("docker"))
        });
        let tests: String = self
            .plan
            .tests()
            .map(|test| format!("{} ", test.origin.text))
            .collect();
        let signs = [
            (
                4,
                usize::from(edits_files) + usize::from(self.run.has_container),
            ),
            (3, oddity(&tests).min(1)),
            (
                2,
                hindrances.count().min(2) + unusual_words(&self.written.id).min(2),
            ),
            (2, unusual_words(self.workflow_stem()).min(2)),
            (
                3,
                usize::from(purpose(&self.written.id) != Some(Purpose::Test)),
            ),
            (3, usize::from(!tests.contains("all-features"))),
        ];
        let penalty = signs.iter().map(|(weight, count)| weight * count).sum();
        (self.oddity(), self.workflow.trigger, penalty)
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

/// Adds the part of the tests that another entry of the matrix runs, and tells whether it could.
fn add_entry(plan: &mut Plan, mut other: Plan, files: &Files) -> bool {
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
fn add_job(plan: &mut Plan, other: &Candidate, files: &Files) -> bool {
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

fn notes_on_omissions(omissions: &[Omission]) -> Vec<String> {
    let reasons: BTreeSet<_> = omissions.iter().map(|omission| omission.why).collect();
    let notes = reasons.into_iter().map(|reason| {
        let of_reason = omissions.iter().filter(|omission| omission.why == reason);
        let things: Vec<_> = of_reason.map(|omission| omission.what.clone()).collect();
        let why = match reason {
            Reason::NeedsSystem => {
                "since the sandbox cannot change the machine, so do it before Galley runs"
            }
            Reason::NeedsCi => "since it needs more than the repository's files",
            Reason::IsOpaque => "since Galley cannot tell what it does",
            Reason::FollowsTheTests => "since it only follows the tests up",
            Reason::DeniesWarnings => {
                "since the gates also build parts of a change, in which something is unused"
            }
            Reason::IsAnotherRun => "since it is for another build or platform, or for timing",
            Reason::IsOneTooMany => "since there are enough checks",
        };
        format!("Left out, {why}: {}.", listed(&things))
    });
    notes.collect()
}

fn note_on_jobs(names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| format!("CI has jobs that Galley does not run: {}.", listed(names)))
}

/// The job that looks most like the one that tests pull requests, whether or not it can be followed.
fn best_of<'a>(candidates: &'a [Candidate<'a>]) -> Option<&'a Candidate<'a>> {
    let hides_tests =
        |candidate: &&Candidate| candidate.plan.obstacle.is_some() && candidate.may_check();
    let with_tests = candidates.iter().find(|candidate| candidate.has_tests());
    with_tests.or_else(|| candidates.iter().find(hides_tests))
}

fn notes_on_fallback(candidates: &[Candidate]) -> Vec<String> {
    let checking: Vec<_> = candidates
        .iter()
        .filter(|candidate| candidate.may_check())
        .collect();
    let names: Vec<_> = checking
        .iter()
        .map(|candidate| candidate.short_name())
        .collect();
    let best = best_of(candidates);
    let why = match best {
        Some(best) => best
            .objection()
            .map(|why| format!("Galley does not follow {}, as {why}.", best.source())),
        None => {
            (!names.is_empty()).then(|| "Galley sees no test command in a Linux job of CI.".into())
        }
    };
    why.into_iter().chain(note_on_jobs(&names)).collect()
}

fn listed(things: &[String]) -> String {
    let mut distinct = Vec::new();
    for thing in things.iter().map(|thing| format!("`{thing}`")) {
        if !distinct.contains(&thing) {
            distinct.push(thing);
        }
    }
    let more = distinct.split_off(MAX_NAMED.min(distinct.len())).len();
    let more = if more == 0 {
        String::new()
    } else {
        format!(" and {more} more")
    };
    distinct.join(", ") + &more
}
