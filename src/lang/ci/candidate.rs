//! How likely a job is to be the one that tests pull requests.

use std::collections::BTreeSet;

use super::job::{CiJob, StepBody, WrittenJob};
use super::naming::{Purpose, is_listed, oddity, purpose, words_of};
use super::plan::Plan;
use super::statement::Reason;
use super::workflow::{Trigger, Workflow};
use crate::lang::project::Files;
use crate::lang::words::split_path;
use crate::text::compiled;

/// What the main job and its workflow are mostly called.
const MAIN_NAMES: &str = "build check ci linux main run stable test testing tests ubuntu unit";

/// A job with the plan for the most ordinary of its runs that has tests, or else for the most ordinary.
pub struct Candidate<'a> {
    pub workflow: &'a Workflow,
    pub written: WrittenJob,
    pub run: CiJob,
    pub plan: Plan,
}

impl<'a> Candidate<'a> {
    /// `None` for a job that does not run on Linux.
    pub fn of(workflow: &'a Workflow, written: WrittenJob, files: &Files) -> Option<Self> {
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

    pub fn has_tests(&self) -> bool {
        self.plan.tests().next().is_some()
    }

    /// Whether a change could fail it, as opposed to a job that labels or publishes.
    pub fn may_check(&self) -> bool {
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

    pub fn source(&self) -> String {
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

    pub fn short_name(&self) -> String {
        format!("{}/{}", self.workflow_stem(), self.written.id)
    }

    /// How many signs there are that this is not the ordinary run of the tests.
    pub fn oddity(&self) -> usize {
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
    pub fn objection(&self) -> Option<&'static str> {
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
    pub fn rank(&self) -> (usize, Trigger, usize) {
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

/// The job that looks most like the one that tests pull requests, whether or not it can be followed.
pub fn best_of<'a>(candidates: &'a [Candidate<'a>]) -> Option<&'a Candidate<'a>> {
    let hides_tests =
        |candidate: &&Candidate| candidate.plan.obstacle.is_some() && candidate.may_check();
    let with_tests = candidates.iter().find(|candidate| candidate.has_tests());
    with_tests.or_else(|| candidates.iter().find(hides_tests))
}
