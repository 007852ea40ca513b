//! Runs the tests against the mutants, within a time limit.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::control::{Control, SetEnd, TestSet};
use super::rules::{Fate, Fates, is_worth_a_run, line_of, next_group, order_of_trial};
use crate::gates::change::ChangeAnalysis;
use crate::gates::runner::{CheckRunner, RunEnd, RunRequest};
use crate::lang::{MutableFile, Mutation};
use crate::task::TreeRole;

/// A mutant that makes a run take this many times as long, plus the grace, has been noticed: it hangs.
const TIME_FACTOR: u32 = 3;
const GRACE: Duration = Duration::from_secs(2);
/// A run that could be done without is made only while there is time for this many.
const AMPLE_RUNS: u32 = 4;
/// The runs of single extra mutants may take the whole time divided by this.
const EXTRAS_SHARE: u32 = 4;

pub struct Trials<'a> {
    change: &'a ChangeAnalysis,
    pub files: Vec<MutableFile>,
    pub fates: Fates,
    deadline: Instant,
    time_for_extras: Duration,
}

/// The state of one set's runs in place.
struct Round<'a> {
    set: &'a TestSet<'a>,
    control: &'a Control,
    /// The time of a run in which no test fails.
    usual: Duration,
    /// The mutants that will likely survive, and so are tried together.
    likely: Vec<usize>,
    /// Those that have survived these runs.
    survivors: BTreeSet<usize>,
}

impl<'a> Trials<'a> {
    pub fn new(change: &'a ChangeAnalysis, files: Vec<MutableFile>, deadline: Instant) -> Self {
        Self {
            change,
            files,
            fates: Fates::new(),
            deadline,
            time_for_extras: deadline.saturating_duration_since(Instant::now()) / EXTRAS_SHARE,
        }
    }

    /// Tries the mutants that no earlier set has noticed.
    pub async fn run_set(
        &mut self,
        runner: &mut CheckRunner<'_>,
        set: &TestSet<'_>,
    ) -> Result<SetEnd> {
        let mut open = order_of_trial(&self.files, &self.fates);
        if open.is_empty() {
            return Ok(SetEnd::Finished);
        }
        let whole_took = set.runs.change.run.took;
        if set.narrowing.is_none() && self.time_left() <= whole_took {
            return Ok(SetEnd::OutOfTime);
        }
        // Trials inside a run must not use up the time that its tests need.
        let has_time_inside = set.narrowing.is_some() || self.has_ample_time(whole_took);
        open.retain(|mutant| has_time_inside && mutant.mutation != Mutation::Probe);
        let to_try = open.iter().map(|mutant| mutant.number).collect();
        let files = self.files.clone();
        let control = set.control(runner, self.change, files, to_try, self.deadline);
        let control = match control.await? {
            Ok(control) => control,
            Err(end) => return Ok(end),
        };
        self.files.clone_from(&control.files);

        let (mut likely, singles) = self.sort_by_reach(&control);
        // The whole check is to come, and will confirm them.
        if set.narrowing.is_some() && self.has_ample_time(whole_took * 2) {
            likely.clear();
        }
        let round = Round {
            set,
            control: &control,
            // The control run also built the code, so the first run that passes is the better measure.
            usual: control.run.took,
            likely,
            survivors: BTreeSet::new(),
        };
        self.run_round(runner, round, singles).await
    }

    /// Settles what a control run shows by itself, and returns the likely survivors and the other mutants that need a run.
    ///
    /// Most mutants are noticed, so each starts alone. One that has survived a trial will likely survive the next.
    fn sort_by_reach(&mut self, control: &Control) -> (Vec<usize>, Vec<usize>) {
        let mut likely = Vec::new();
        let mut singles = Vec::new();
        for mutant in order_of_trial(&self.files, &self.fates) {
            let number = mutant.number;
            let earlier = self.fates.get(&number).copied();
            let has_survived = matches!(earlier, Some(Fate::Survived | Fate::Unconfirmed));
            let fate = if !control.reached.contains(&number) {
                earlier.unwrap_or(Fate::Unreached)
            } else if mutant.mutation == Mutation::Probe {
                Fate::Reached
            } else if control.inner.noticed.contains(&number) {
                Fate::Noticed
            } else if earlier == Some(Fate::Survived) && !mutant.is_extra {
                likely.push(number);
                Fate::Survived
            } else if has_survived || control.inner.survived.contains(&number) {
                likely.push(number);
                Fate::Unconfirmed
            } else {
                singles.push(number);
                Fate::Untried
            };
            self.fates.insert(number, fate);
        }
        (likely, singles)
    }

    /// The likely survivors go first, and then the `singles`. A group that the tests notice is split, until each
    /// noticed mutant stands alone.
    async fn run_round(
        &mut self,
        runner: &mut CheckRunner<'_>,
        mut round: Round<'_>,
        singles: Vec<usize>,
    ) -> Result<SetEnd> {
        let mut groups = VecDeque::from([self.take_group(&mut round)]);
        groups.extend(singles.into_iter().map(|number| vec![number]));
        loop {
            let mut group = match groups.pop_front() {
                Some(group) => group,
                None if self.has_ample_time(round.usual) => self.take_group(&mut round),
                None => return Ok(SetEnd::Finished),
            };
            if group.is_empty() && groups.is_empty() {
                return Ok(SetEnd::Finished);
            }
            if !self.is_worth_running(&group, &round) {
                continue;
            }
            let started = Instant::now();
            let Some(passed) = self.run_group(runner, &mut round, &group).await? else {
                return Ok(SetEnd::OutOfTime);
            };
            if self.is_untried_extra(&group) {
                self.time_for_extras = self.time_for_extras.saturating_sub(started.elapsed());
            }
            if passed {
                self.note_survivors(&mut round, group, &runner.reached_mutants());
            } else if let [only] = group[..] {
                self.fates.insert(only, Fate::Noticed);
            } else {
                let second_half = group.split_off(group.len() / 2);
                groups.extend([group, second_half]);
            }
        }
    }

    fn take_group(&self, round: &mut Round) -> Vec<usize> {
        let with_extras = self.has_ample_time(round.usual);
        let group = next_group(&self.files, &round.likely, &round.survivors, with_extras);
        round.likely.retain(|number| !group.contains(number));
        group
    }

    fn is_worth_running(&mut self, group: &[usize], round: &Round) -> bool {
        if let [only] = *group
            && !is_worth_a_run(only, &self.files, &self.fates)
        {
            if self.fates[&only] != Fate::Survived {
                self.fates.insert(only, Fate::Needless);
            }
            return false;
        }
        if self.is_untried_extra(group) {
            // A line is shown once, and only the whole check has the last word on its survivor.
            let line = line_of(&self.files, group[0]);
            let mut survivors = round.survivors.iter();
            let is_shown = round.set.narrowing.is_none()
                && survivors.any(|&survivor| line_of(&self.files, survivor) == line);
            let whole_took = round.set.runs.change.run.took;
            return !is_shown && !self.time_for_extras.is_zero() && self.has_ample_time(whole_took);
        }
        let are_extras = group.iter().all(|&number| self.is_extra(number));
        !group.is_empty() && (!are_extras || self.has_ample_time(round.usual))
    }

    /// Whether the tests pass with the mutants of `group` on. It is `None` if time ran out.
    async fn run_group(
        &self,
        runner: &mut CheckRunner<'_>,
        round: &mut Round<'_>,
        group: &[usize],
    ) -> Result<Option<bool>> {
        let Round { set, control, .. } = *round;
        let hangs_after = round.usual * TIME_FACTOR + GRACE;
        let limit = hangs_after.min(self.time_left());
        if limit.is_zero() {
            return Ok(None);
        }
        let mut request = RunRequest::new(&control.tree, TreeRole::Mutants).within(limit);
        if control.run.reported_failures().next().is_none() {
            request = request.until_first_failure();
        }
        let run = runner
            .run_with_mutants(request, &set.runs.check, set.narrowing.as_ref(), group)
            .await?;
        if run.end == RunEnd::TimedOut && limit < hangs_after {
            return Ok(None);
        }
        let passed = control.run.passing_tests().all(|test| run.passes(test));
        if passed {
            round.usual = run.took;
        }
        Ok(Some(passed))
    }

    /// One mutant may keep the tests from another of its group. That one is tried again, unless it has been alone.
    fn note_survivors(&mut self, round: &mut Round, group: Vec<usize>, reached: &BTreeSet<usize>) {
        let is_any_reached = group.iter().any(|number| reached.contains(number));
        for number in group {
            let was_alone = round.control.inner.survived.contains(&number);
            if is_any_reached && !reached.contains(&number) && !was_alone {
                round.likely.push(number);
            } else {
                round.survivors.insert(number);
                self.fates.insert(number, Fate::Survived);
            }
        }
    }

    fn is_untried_extra(&self, group: &[usize]) -> bool {
        matches!(*group, [only] if self.is_extra(only) && self.fates[&only] == Fate::Untried)
    }

    fn is_extra(&self, number: usize) -> bool {
        let mut mutants = self.files.iter().flat_map(|file| &file.mutants);
        mutants.any(|mutant| mutant.number == number && mutant.is_extra)
    }

    fn has_ample_time(&self, for_one_run: Duration) -> bool {
        self.time_left() > for_one_run * AMPLE_RUNS
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}
