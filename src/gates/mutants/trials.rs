//! Runs the tests against the mutants, within a time limit.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;
use tracing::info;

use super::rules::{Fate, Fates, drop_unbuildable, is_worth_a_run, order_of_trial};
use super::subjects::switched_tree;
use crate::gates::change::ChangeAnalysis;
use crate::gates::checks::CheckRuns;
use crate::gates::runner::{CheckRun, CheckRunner, Narrowing, RunEnd, RunRequest};
use crate::ids::TreeId;
use crate::lang::{MutableFile, Mutation, TestName, TestStatus};
use crate::task::TreeRole;
use crate::text::count;

/// A mutant that makes a run take this many times as long, plus the grace, has been noticed: it hangs.
const TIME_FACTOR: u32 = 3;
const GRACE: Duration = Duration::from_secs(2);

/// Tests that are run together against each mutant.
pub struct TestSet<'a> {
    pub runs: &'a CheckRuns,
    /// Without one, the set is the whole check.
    pub narrowing: Option<Narrowing>,
}

pub struct Trials<'a> {
    pub change: &'a ChangeAnalysis,
    pub files: Vec<MutableFile>,
    pub fates: Fates,
    pub deadline: Instant,
}

/// A set's run with no mutant on.
struct Control {
    tree: TreeId,
    run: Rc<CheckRun>,
    reached: BTreeSet<usize>,
}

/// What came of a set.
#[derive(PartialEq)]
pub enum SetEnd {
    Finished,
    OutOfTime,
    /// Its tests do not run with the switches in the code.
    Broken,
}

impl Trials<'_> {
    /// Tries the mutants that no earlier set has noticed.
    pub async fn run_set(
        &mut self,
        runner: &mut CheckRunner<'_>,
        set: &TestSet<'_>,
    ) -> Result<SetEnd> {
        if order_of_trial(&self.files, &self.fates).is_empty() {
            return Ok(SetEnd::Finished);
        }
        let is_whole = set.narrowing.is_none();
        if is_whole && self.time_left() <= set.runs.change.run.took {
            return Ok(SetEnd::OutOfTime);
        }
        let control = match self.control(runner, set).await? {
            Ok(control) => control,
            Err(end) => return Ok(end),
        };
        let groups = self.sort_by_reach(&control.reached);
        if !groups.is_empty() {
            let total = groups.iter().map(Vec::len).sum();
            info!(
                "  trying {} against {}",
                count(total, "mutant"),
                set.runs.check.id
            );
        }
        self.try_groups(runner, set, &control, groups).await
    }

    /// Runs the set with no mutant on. If the code does not build, it does so again without the likely culprits.
    async fn control(
        &mut self,
        runner: &mut CheckRunner<'_>,
        set: &TestSet<'_>,
    ) -> Result<Result<Control, SetEnd>> {
        let mut files = self.files.clone();
        let mut failures = 0;
        loop {
            if self.time_left().is_zero() {
                return Ok(Err(SetEnd::OutOfTime));
            }
            let tree = switched_tree(runner.repository(), self.change, &files).await?;
            let request = RunRequest::new(&tree, TreeRole::Mutants).within(self.time_left());
            let run = runner
                .run_to_stay(request, &set.runs.check, set.narrowing.as_ref())
                .await?;
            if run.end == RunEnd::TimedOut {
                return Ok(Err(SetEnd::OutOfTime));
            }
            if is_sound(&run, &set.runs.change.run) {
                self.files = files;
                let reached = runner.reached_mutants();
                return Ok(Ok(Control { tree, run, reached }));
            }
            failures += 1;
            if !drop_unbuildable(&mut files, &complaints(&run), failures) {
                return Ok(Err(SetEnd::Broken));
            }
        }
    }

    /// Settles what a control run shows by itself, and returns the groups of mutants that need a run.
    ///
    /// Most mutants are noticed, so each starts alone. One that has survived a set will likely survive the next.
    fn sort_by_reach(&mut self, reached: &BTreeSet<usize>) -> VecDeque<Vec<usize>> {
        let mut groups = VecDeque::new();
        let mut survivors = Vec::new();
        for mutant in order_of_trial(&self.files, &self.fates) {
            let earlier = self.fates.get(&mutant.number).copied();
            if !reached.contains(&mutant.number) {
                self.fates.entry(mutant.number).or_insert(Fate::Unreached);
            } else if mutant.mutation == Mutation::Probe {
                self.fates.insert(mutant.number, Fate::Reached);
            } else if earlier == Some(Fate::Survived) {
                survivors.push(mutant.number);
            } else {
                self.fates.insert(mutant.number, Fate::Untried);
                groups.push_back(vec![mutant.number]);
            }
        }
        if !survivors.is_empty() {
            groups.push_front(survivors);
        }
        groups
    }

    /// A group that the tests notice is split, until each noticed mutant stands alone.
    async fn try_groups(
        &mut self,
        runner: &mut CheckRunner<'_>,
        set: &TestSet<'_>,
        control: &Control,
        mut groups: VecDeque<Vec<usize>>,
    ) -> Result<SetEnd> {
        let expected: Vec<&TestName> = control.run.passing_tests().collect();
        // The control run also built the code, so the first run that passes is the better measure.
        let mut usual = control.run.took;
        while let Some(mut group) = groups.pop_front() {
            if let [only] = group[..]
                && !is_worth_a_run(only, &self.files, &self.fates)
            {
                if self.fates[&only] == Fate::Untried {
                    self.fates.insert(only, Fate::Needless);
                }
                continue;
            }
            let hangs_after = usual * TIME_FACTOR + GRACE;
            let limit = hangs_after.min(self.time_left());
            if limit.is_zero() {
                return Ok(SetEnd::OutOfTime);
            }
            let mut request = RunRequest::new(&control.tree, TreeRole::Mutants).within(limit);
            if control.run.reported_failures().next().is_none() {
                request = request.until_first_failure();
            }
            let run = runner
                .run_with_mutants(request, &set.runs.check, set.narrowing.as_ref(), &group)
                .await?;
            if run.end == RunEnd::TimedOut && limit < hangs_after {
                return Ok(SetEnd::OutOfTime);
            }
            if expected.iter().all(|test| run.passes(test)) {
                usual = run.took;
                self.fates
                    .extend(group.into_iter().map(|number| (number, Fate::Survived)));
            } else if let [only] = group[..] {
                self.fates.insert(only, Fate::Noticed);
            } else {
                let second_half = group.split_off(group.len() / 2);
                groups.extend([group, second_half]);
            }
        }
        Ok(SetEnd::Finished)
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

/// Whether tests ran, and all loaded that do without the switches.
fn is_sound(control: &CheckRun, on_change: &CheckRun) -> bool {
    let mut unloaded = control
        .tests()
        .filter(|test| test.status == TestStatus::Unloaded);
    control.passing_tests().next().is_some()
        && unloaded.all(|test| on_change.status(&test.name) == Some(TestStatus::Unloaded))
}

/// All that a compiler may have said in a run.
fn complaints(run: &CheckRun) -> String {
    let messages = run.tests().filter_map(|test| test.message.as_deref());
    let texts: Vec<_> = messages.chain([run.output.as_str()]).collect();
    texts.join("\n")
}
