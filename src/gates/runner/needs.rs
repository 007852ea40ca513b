//! Which checks build something that later ones need, as learnt from runs of them in a row.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::contract::Check;
use crate::workspace::Written;

/// What one run of a check was seen to do.
#[derive(Default)]
pub struct Footprint {
    pub check: String,
    pub reports_tests: bool,
    /// Whether it passed, and was seen to make no network socket.
    pub passed_offline: bool,
    pub written: Vec<Written>,
    /// The files that it opened, of those that the checks before it wrote. `None` if that could not be seen.
    pub opened: Option<HashSet<PathBuf>>,
}

impl Footprint {
    /// Whether this check may give another result if `earlier` has not run.
    pub fn needs(&self, earlier: &Self) -> bool {
        // A test may only ask whether a product exists, which cannot be seen.
        let is_product = |file: &Written| file.is_in_checkout && file.cache.is_none();
        if !earlier.reports_tests && earlier.written.iter().any(is_product) {
            return true;
        }
        // A check opens its own report too, and the cache of a tool that it runs itself.
        let own_files: HashSet<_> = self.written.iter().map(|file| &file.path).collect();
        let own_caches: HashSet<_> = self.written.iter().flat_map(|file| &file.cache).collect();
        earlier.written.iter().any(|file| {
            let is_own = own_files.contains(&file.path)
                || file.cache.iter().any(|cache| own_caches.contains(cache));
            // A cache of one file, as Cargo's `.global-cache`, holds a tool's notes and nothing that was built.
            let is_bookkeeping = file.cache.as_ref() == Some(&file.path);
            let opened = self.opened.as_ref();
            !is_own && !is_bookkeeping && opened.is_none_or(|opened| opened.contains(&file.path))
        })
    }

    /// A check that wrote and opened these files. `target` is a cache, and a path that starts with `~` is in the home.
    #[cfg(test)]
    pub fn of(check: &str, written: &str, opened: &str) -> Self {
        let written = written.split_whitespace().map(|path| Written {
            path: path.into(),
            lasting_name: Some(path.into()),
            is_in_checkout: !path.starts_with('~'),
            cache: path.starts_with("target/").then(|| "target".into()),
        });
        Self {
            check: check.into(),
            reports_tests: check.ends_with("tests"),
            passed_offline: true,
            written: written.collect(),
            opened: Some(opened.split_whitespace().map(PathBuf::from).collect()),
        }
    }
}

/// For each pair of checks that have run in a row, by their ids, whether the later has ever needed the earlier.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Needs(BTreeMap<String, BTreeMap<String, bool>>);

impl Needs {
    pub fn learn(&mut self, run: &[Footprint]) {
        for (index, later) in run.iter().enumerate() {
            for earlier in &run[..index] {
                let of_later = self.0.entry(later.check.clone()).or_default();
                *of_later.entry(earlier.check.clone()).or_default() |= later.needs(earlier);
            }
        }
    }

    /// Those of `all` checks that have to run so that the `wanted` ones can, in their order.
    pub fn checks_for<'a>(&self, wanted: &[&Check], all: &'a [Check]) -> Vec<&'a Check> {
        let mut checks: Vec<&Check> = Vec::new();
        for check in all.iter().rev() {
            if wanted.iter().any(|wanted| wanted.id == check.id)
                || checks.iter().any(|later| self.may_need(later, check))
            {
                checks.insert(0, check);
            }
        }
        checks
    }

    /// A check with `paths` is left out of most runs, so none is presumed to need it.
    fn may_need(&self, later: &Check, earlier: &Check) -> bool {
        let seen = self
            .0
            .get(&later.id)
            .and_then(|needs| needs.get(&earlier.id));
        seen.copied().unwrap_or(earlier.paths.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_needs_products_and_what_it_opens_but_not_what_it_writes_itself() {
        let clippy = Footprint::of("build", "target/a.rmeta ~/log", "");
        assert!(!Footprint::of("tests", "target/b", "target/a.rmeta").needs(&clippy));
        assert!(Footprint::of("tests", "", "target/a.rmeta").needs(&clippy));
        assert!(Footprint::of("tests", "", "~/log").needs(&clippy));
        assert!(Footprint::of("tests", "", "").needs(&Footprint::of("lint", "dist/a.js", "")));

        let unit = Footprint::of("unit-tests", ".coverage", "");
        assert!(!Footprint::of("tests", ".coverage", ".coverage").needs(&unit));
        assert!(Footprint::default().needs(&unit));
    }

    #[test]
    fn a_check_does_not_need_the_notes_that_a_tool_keeps_in_one_file() {
        let notes = "~/.cargo/.global-cache";
        let mut clippy = Footprint::of("lint", notes, "");
        clippy.written[0].cache = Some(notes.into());
        assert!(!Footprint::of("tests", "", notes).needs(&clippy));
    }

    #[test]
    fn earlier_checks_run_until_they_are_seen_to_be_of_no_use() {
        let all = ["fetch", "lint", "build", "tests", "docs"];
        let all = all.map(|id| Check::new(id, Vec::new(), None));
        let for_tests = |needs: &Needs| {
            let checks = needs.checks_for(&[&all[3]], &all).into_iter();
            checks.map(|check| check.id.as_str()).collect::<Vec<_>>()
        };
        let mut needs = Needs::default();
        assert_eq!(for_tests(&needs), ["fetch", "lint", "build", "tests"]);
        needs.learn(&[
            Footprint::of("fetch", "~/tool", ""),
            Footprint::of("lint", "", ""),
            Footprint::of("build", "dist/a.js", "~/tool"),
            Footprint::of("tests", "", ""),
        ]);
        assert_eq!(for_tests(&needs), ["fetch", "build", "tests"]);
    }
}
