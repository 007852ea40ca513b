//! Which checks can run beside the tests, as learnt from their run in a row on the base.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::needs::Footprint;
use crate::contract::Check;
use crate::workspace::Written;

/// Checks that leave more than this all over the place stay in a row.
const MAX_OUTPUTS: usize = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Lanes {
    /// The ids of the checks that were watched, and of those among them that can run aside.
    watched: BTreeSet<String>,
    aside: BTreeSet<String>,
    /// The outermost files and folders that the tests wrote, by their lasting names.
    outputs: BTreeSet<PathBuf>,
}

impl Lanes {
    /// Learns from a `run` on the base, unless one of as many checks has been seen.
    pub fn learn(&mut self, run: &[Footprint]) {
        if run.len() <= self.watched.len() {
            return;
        }
        let written = run.iter().flat_map(|footprint| &footprint.written);
        let names: BTreeSet<_> = written.filter_map(output_name).collect();
        let outermost = names
            .iter()
            .filter(|name| name.parent().is_none_or(|folder| !names.contains(folder)));
        *self = Self {
            watched: run.iter().map(|check| check.check.clone()).collect(),
            aside: BTreeSet::new(),
            outputs: outermost.map(|name| name.to_path_buf()).collect(),
        };
        // What a check builds may be read by one before it as well, in the form that set-up left.
        let builds_nothing = run
            .iter()
            .all(|check| check.reports_tests || !writes(check));
        let has_tests = run.iter().any(|check| check.reports_tests);
        if !builds_nothing || !has_tests || self.outputs.len() > MAX_OUTPUTS {
            self.outputs.clear();
            return;
        }
        for (index, check) in run.iter().enumerate() {
            if keeps_to_itself(check, &run[..index], &run[index + 1..]) {
                self.aside.insert(check.check.clone());
            }
        }
    }

    /// `checks` as those of the main lane and those that run aside. `None` if they have to run in a row.
    pub fn split<'a>(&self, checks: &[&'a Check]) -> Option<(Vec<&'a Check>, Vec<&'a Check>)> {
        let (aside, main): (Vec<&Check>, Vec<&Check>) = checks
            .iter()
            .partition(|check| self.aside.contains(&check.id));
        let are_known = checks.iter().all(|check| self.watched.contains(&check.id));
        (are_known && !aside.is_empty() && !main.is_empty()).then_some((main, aside))
    }

    /// Whether the checks wrote such a file on the base too.
    pub fn expects(&self, file: &Written) -> bool {
        output_name(file)
            .is_none_or(|name| name.ancestors().any(|part| self.outputs.contains(part)))
    }

    /// Has all checks run in a row from now on.
    pub fn close(&mut self) {
        self.aside.clear();
    }
}

/// `None` for what is part of a cache, or temporary.
fn output_name(file: &Written) -> Option<&Path> {
    file.lasting_name
        .as_deref()
        .filter(|_| file.cache.is_none())
}

fn writes(check: &Footprint) -> bool {
    check.written.iter().any(|file| file.cache.is_none())
}

/// Whether `check` only reads and judges, and has nothing to do with those that ran before and after it.
fn keeps_to_itself(check: &Footprint, earlier: &[Footprint], later: &[Footprint]) -> bool {
    // Tools that share a cache in the checkout wait for each other, as Cargo's do. Those in the home are made for it.
    let own_caches = caches_in_checkout(check);
    let mut others = earlier.iter().chain(later);
    check.passed_offline
        && !check.reports_tests
        && !earlier.iter().any(|other| check.needs(other))
        && !later.iter().any(|other| other.needs(check))
        && others.all(|other| caches_in_checkout(other).is_disjoint(&own_caches))
}

fn caches_in_checkout(check: &Footprint) -> HashSet<&PathBuf> {
    let files = check.written.iter().filter(|file| file.is_in_checkout);
    files.flat_map(|file| &file.cache).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn learnt(run: &[Footprint]) -> Lanes {
        let mut lanes = Lanes::default();
        lanes.learn(run);
        lanes
    }

    fn aside(run: &[Footprint]) -> Vec<String> {
        learnt(run).aside.into_iter().collect()
    }

    #[test]
    fn only_a_check_that_reads_nothing_of_the_others_and_shares_no_cache_runs_aside() {
        let run = [
            Footprint::of("lint", "", ""),
            Footprint::of("clippy", "target/a", ""),
            Footprint::of("tests", "target/b .coverage", ""),
            Footprint::of("threshold", "", ".coverage"),
            Footprint::of("format", "", ""),
        ];
        assert_eq!(aside(&run), ["format", "lint"]);
    }

    #[test]
    fn nothing_runs_aside_of_a_build_or_if_it_may_use_a_service() {
        let tests = || Footprint::of("tests", "", "");
        let lint = || Footprint::of("lint", "", "");
        assert!(aside(&[lint(), Footprint::of("build", "~/tool", ""), tests()]).is_empty());
        let migrate = Footprint {
            passed_offline: false,
            ..lint()
        };
        assert!(aside(&[migrate, tests()]).is_empty());
    }

    #[test]
    fn a_check_that_was_never_watched_keeps_all_in_a_row() {
        let lanes = learnt(&[
            Footprint::of("lint", "", ""),
            Footprint::of("tests", "", ""),
        ]);
        let [lint, tests, docs] =
            ["lint", "tests", "docs"].map(|id| Check::new(id, Vec::new(), None));
        assert_eq!(
            lanes.split(&[&lint, &tests]),
            Some((vec![&tests], vec![&lint]))
        );
        assert_eq!(lanes.split(&[&lint, &tests, &docs]), None);
    }

    #[test]
    fn a_file_is_expected_in_a_cache_or_a_folder_that_the_tests_made_on_the_base() {
        let tests = Footprint::of("tests", "cover cover/a.html", "");
        let lanes = learnt(&[Footprint::of("lint", "", ""), tests]);
        let written = Footprint::of("tests", "cover/b.html target/c src/made.py", "").written;
        let expected: Vec<_> = written.iter().map(|file| lanes.expects(file)).collect();
        assert_eq!(expected, [true, true, false]);
    }
}
