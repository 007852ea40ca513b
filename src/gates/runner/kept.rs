//! What a run of Galley keeps of the base's checks for a later run, and the rules for building their results again.
//!
//! No name is kept, only a short digest of each test. The names come from today's runs, which have to show every
//! one of the base's tests. So a result that is out of date is mostly seen to be, and the base then runs again.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::check_run::{CheckRun, Results, RunEnd};
use super::lanes::Lanes;
use super::needs::Needs;
use crate::lang::{Suite, TestName, TestResult, TestStatus};
use crate::task::BaseCheck;
use crate::workspace::BaseOutput;

/// A test takes 12 bytes, so this is about 40,000 of them.
const MAX_BYTES: usize = 512 << 10;
/// What the key cannot cover, such as a service, changes with time.
const MAX_AGE_SECONDS: u64 = 7 * 24 * 60 * 60;
const DIGEST_BYTES: usize = 8;
/// A status is stored as its index here.
const STATUSES: [TestStatus; 4] = [
    TestStatus::Passed,
    TestStatus::Skipped,
    TestStatus::Failed,
    TestStatus::Unloaded,
];

type NameDigest = [u8; DIGEST_BYTES];

/// What the checks were seen to do on one base, in one kind of surroundings.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KeptBase {
    /// A digest of all that the results are known to depend on.
    key: String,
    /// In seconds since 1970.
    made_at: u64,
    /// By the check's id.
    pub runs: BTreeMap<String, KeptRun>,
    pub needs: Needs,
    pub lanes: Lanes,
    pub output: BaseOutput,
    pub has_build_caches: bool,
}

/// One check's full run on the base, which did not break down.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeptRun {
    pub summary: BaseCheck,
    pub took: Duration,
    pub can_be_narrowed: bool,
    exit_status: i32,
    /// The digest and the status of each test, in Base64. `None` if the check counts as one test.
    tests: Option<String>,
}

impl KeptBase {
    /// What was `stored`, if it can be read and holds for `key` at this time. Otherwise one with no runs.
    pub fn open(stored: Option<serde_json::Value>, key: String, now: u64) -> Self {
        let kept = stored.and_then(|stored| serde_json::from_value::<Self>(stored).ok());
        let holds = |kept: &Self| {
            let age = now.checked_sub(kept.made_at);
            kept.key == key && age.is_some_and(|age| age <= MAX_AGE_SECONDS)
        };
        kept.filter(holds).unwrap_or(Self {
            key,
            made_at: now,
            ..Self::default()
        })
    }

    /// The form in which it is stored. `None` if it has no run, or is too large.
    pub fn to_stored(&self) -> Option<serde_json::Value> {
        let stored = serde_json::to_value(self).ok()?;
        (!self.runs.is_empty() && stored.to_string().len() <= MAX_BYTES).then_some(stored)
    }
}

impl KeptRun {
    /// `None` for a run that broke down, since only its output could tell whether another does so in the same way.
    pub fn of(run: &CheckRun, summary: BaseCheck, can_be_narrowed: bool) -> Option<Self> {
        let (RunEnd::Exited(exit_status), None) = (run.end, run.fault()) else {
            return None;
        };
        let mut entries = Vec::new();
        for test in run.reported_tests() {
            entries.extend(digest(&test.name));
            entries.push(STATUSES.iter().position(|status| *status == test.status)? as u8);
        }
        Some(Self {
            summary,
            took: run.took,
            can_be_narrowed,
            exit_status,
            tests: run.has_report().then(|| STANDARD.encode(entries)),
        })
    }

    pub fn has_report(&self) -> bool {
        self.tests.is_some()
    }

    /// The tests that have to run on the base before its run can be rebuilt from `on_change`: those that did not pass
    /// there, and any that may be old ones under a new random name. `None` if that would be of no use.
    pub fn tests_to_try(&self, on_change: &CheckRun) -> Option<Vec<TestName>> {
        if on_change.fault().is_some() || on_change.has_report() != self.has_report() {
            return None;
        }
        let mut unseen = self.statuses()?;
        let mut to_try = Vec::new();
        let mut strangers = Vec::new();
        for test in on_change.reported_tests() {
            match unseen.remove(&digest(&test.name)) {
                Some(TestStatus::Passed) if test.status == TestStatus::Passed => {}
                Some(TestStatus::Passed) => return None,
                Some(_) => to_try.push(test.name.clone()),
                None => strangers.push(test.name.clone()),
            }
        }
        if strangers.len() < unseen.len() {
            return None;
        }
        if !unseen.is_empty() {
            to_try.append(&mut strangers);
        }
        Some(to_try)
    }

    /// The base's run, from `on_change` and from the run in which the base has `tried` [`Self::tests_to_try`]. `None`
    /// unless the two bear out every test's status.
    pub fn rebuild(&self, on_change: &CheckRun, tried: Option<&CheckRun>) -> Option<CheckRun> {
        self.tests_to_try(on_change)?;
        let mut unseen = self.statuses()?;
        let mut suite = Suite::default();
        for test in on_change.reported_tests() {
            match unseen.remove(&digest(&test.name)) {
                Some(TestStatus::Passed) => suite.replace(TestResult {
                    message: None,
                    ..test.clone()
                }),
                Some(status) => {
                    let today = tried?.suite()?.get(&test.name)?;
                    if today.status != status {
                        return None;
                    }
                    suite.replace(today.clone());
                }
                None => {}
            }
        }

        // A name that no other run has had is random.
        let known = self.statuses()?;
        let tried_tests = tried.into_iter().flat_map(CheckRun::reported_tests);
        let mut random: Vec<_> = tried_tests.collect();
        random.retain(|test| {
            !known.contains_key(&digest(&test.name)) && on_change.status(&test.name).is_none()
        });
        let mut missing: Vec<_> = unseen.into_values().collect();
        missing.sort();
        random.sort_by_key(|test| test.status);
        if !random.iter().map(|test| test.status).eq(missing) {
            return None;
        }
        for test in random {
            suite.replace(test.clone());
        }
        Some(CheckRun {
            command: on_change.command.clone(),
            end: RunEnd::Exited(self.exit_status),
            output: tried.map(|run| run.output.clone()).unwrap_or_default(),
            took: self.took,
            results: match self.tests {
                Some(_) => Results::Reported(suite),
                None => on_change.results.clone(),
            },
        })
    }

    /// The tests that do not pass in `run`, and that did something else in this one or were not in it.
    pub fn setbacks_in(&self, run: &CheckRun) -> Vec<TestName> {
        let before = self.statuses().unwrap_or_default();
        let setbacks = run.reported_tests().filter(|test| {
            test.status != TestStatus::Passed
                && before.get(&digest(&test.name)) != Some(&test.status)
        });
        setbacks.map(|test| test.name.clone()).collect()
    }

    fn statuses(&self) -> Option<HashMap<NameDigest, TestStatus>> {
        let entries = STANDARD
            .decode(self.tests.as_deref().unwrap_or_default())
            .ok()?;
        let entries = entries.chunks(DIGEST_BYTES + 1).map(|entry| {
            let (status, digest) = entry.split_last()?;
            Some((digest.try_into().ok()?, *STATUSES.get(*status as usize)?))
        });
        entries.collect()
    }
}

fn digest(name: &TestName) -> NameDigest {
    let whole = Sha256::digest(name.as_str());
    std::array::from_fn(|index| whole[index])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kept(tests: &str) -> KeptRun {
        KeptRun::of(&CheckRun::of(tests), BaseCheck::default(), true).unwrap()
    }

    fn stored(tests: &str) -> Option<serde_json::Value> {
        let mut base = KeptBase::open(None, "key".into(), 100);
        base.runs.insert("tests".into(), kept(tests));
        base.to_stored()
    }

    /// The tests of the base's run as it is rebuilt.
    fn rebuilt(base: &str, on_change: &str, tried: &str) -> Option<Suite> {
        let tried = (!tried.is_empty()).then(|| CheckRun::of(tried));
        let run = kept(base).rebuild(&CheckRun::of(on_change), tried.as_ref())?;
        assert_eq!(run.end, CheckRun::of(base).end);
        run.suite().cloned()
    }

    fn suite(tests: &str) -> Option<Suite> {
        CheckRun::of(tests).suite().cloned()
    }

    #[test]
    fn the_base_is_rebuilt_without_the_new_tests() {
        let on_change = CheckRun::of("+a +b -new");
        assert_eq!(kept("+a +b").tests_to_try(&on_change), Some(Vec::new()));
        assert_eq!(rebuilt("+a +b", "+a +b -new", ""), suite("+a +b"));
    }

    #[test]
    fn nothing_is_rebuilt_from_a_run_that_lacks_a_test_or_does_not_pass_one() {
        for on_change in ["+a", "+a +new", "+a -b", "+a ~b", ""] {
            assert_eq!(rebuilt("+a +b", on_change, "+b"), None, "{on_change}");
        }
    }

    #[test]
    fn what_did_not_pass_on_the_base_has_to_do_the_same_there_today() {
        let to_try = kept("+a -b ~c").tests_to_try(&CheckRun::of("+a +b ~c +new"));
        assert_eq!(to_try.unwrap(), ["b", "c"].map(TestName::from_flat));
        assert_eq!(rebuilt("+a -b ~c", "+a +b ~c", "-b ~c"), suite("+a -b ~c"));
        for tried in ["+b ~c", "-b +c", "-b", ""] {
            assert_eq!(rebuilt("+a -b ~c", "+a -b ~c", tried), None, "{tried}");
        }
    }

    #[test]
    fn a_random_name_stands_in_for_a_missing_one_and_a_steady_name_does_not() {
        assert_eq!(rebuilt("+a +t[1]", "+a +t[2]", "+t[3]"), suite("+a +t[3]"));
        assert_eq!(rebuilt("+a +t[1]", "+a +t[2]", "+t[2]"), None);
        assert_eq!(rebuilt("+a +t[1]", "+a +t[2]", "-t[3]"), None);
        assert_eq!(rebuilt("+a +b +t[1]", "+a +new +t[2]", "+b +t[3]"), None);
    }

    #[test]
    fn a_run_that_broke_down_is_not_kept() {
        let run = CheckRun {
            end: RunEnd::TimedOut,
            ..CheckRun::of("+a")
        };
        assert!(KeptRun::of(&run, BaseCheck::default(), true).is_none());
    }

    #[test]
    fn setbacks_are_the_tests_that_no_longer_pass_and_the_files_that_no_longer_load() {
        let setbacks = kept("+a +b -c +d.py::e").setbacks_in(&CheckRun::of("+a ~b -c !d.py"));
        assert_eq!(setbacks, ["b", "d.py"].map(TestName::from_flat));
    }

    #[test]
    fn what_is_stored_holds_only_for_its_key_and_for_a_week() {
        let runs = |stored, key: &str, now| KeptBase::open(stored, key.into(), now).runs.len();
        assert_eq!(runs(stored("+a"), "key", 100 + MAX_AGE_SECONDS), 1);
        assert_eq!(runs(stored("+a"), "key", 101 + MAX_AGE_SECONDS), 0);
        assert_eq!(runs(stored("+a"), "key", 99), 0);
        assert_eq!(runs(stored("+a"), "other", 100), 0);
        assert_eq!(runs(Some(json!({"of": "another Galley"})), "key", 100), 0);
    }

    #[test]
    fn a_suite_is_stored_only_up_to_the_limit() {
        let suite = |tests| String::from_iter((0..tests).map(|number| format!("+t{number} ")));
        assert!(stored(&suite(40_000)).is_some());
        assert!(stored(&suite(44_000)).is_none());
    }
}
