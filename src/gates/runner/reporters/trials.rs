//! Asks the runners to try mutants inside a run, which saves a start for each, and reads what they found.
//!
//! `scripts/python/_galley_trials.py` and `scripts/node/trials.cjs` do the trying, and answer with empty files.

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::kit::Reporters;

const REQUEST: &str = "request/trials";

/// What a runner found out about mutants, by their numbers. One that it could not judge is in none of the sets.
#[derive(Debug, Default, PartialEq)]
pub struct InnerTrials {
    pub noticed: BTreeSet<usize>,
    /// The tests that reach these passed with them. Others may yet fail, as by reading what a first one has cached.
    pub survived: BTreeSet<usize>,
    /// These hung the runner, ended it, or left something behind.
    pub suspects: BTreeSet<usize>,
}

impl Reporters {
    /// Has the following runs try `mutants`, until `time` from now.
    pub fn ask_for_trials(&self, mutants: &[usize], time: Duration) -> Result<()> {
        // A check that has no reporters would leave the last one's answers there.
        self.empty_state()?;
        let deadline = SystemTime::UNIX_EPOCH.elapsed()? + time;
        let mut request = format!("{}\n", deadline.as_millis());
        for number in mutants {
            request += &format!("{number}\n");
        }
        self.write(REQUEST, &request, 0o644)
    }

    pub fn ask_for_no_trials(&self) -> Result<()> {
        self.write(REQUEST, "", 0o644)
    }

    /// What the last run found, or `None` if none of its runners can try mutants.
    pub fn inner_trials(&self) -> Option<InnerTrials> {
        self.state().join("trials").symlink_metadata().ok()?;
        let mut trials = InnerTrials::default();
        for entry in fs::read_dir(self.state()).ok()?.flatten() {
            let name = entry.file_name();
            let (numbers, number) = match name.to_str().and_then(|name| name.split_once('-')) {
                Some(("noticed", number)) => (&mut trials.noticed, number),
                Some(("survived", number)) => (&mut trials.survived, number),
                Some(("suspect", number)) => (&mut trials.suspects, number),
                _ => continue,
            };
            numbers.extend(number.parse::<usize>());
        }
        // A mutant may pass some tests before it comes to the one that decides.
        trials.noticed = &trials.noticed - &trials.suspects;
        trials.survived = &(&trials.survived - &trials.noticed) - &trials.suspects;
        Some(trials)
    }
}
