//! Names that hold a random value, such as an id, a port or the time. Only a second run of the same tree shows them.

use std::collections::{BTreeMap, BTreeSet};

use super::suite::{Suite, TestResult, TestStatus};
use super::test_name::TestName;

/// The marks that set a value off from the rest of a name. Two random values may begin or end alike by chance.
const BOUNDARIES: [char; 10] = [' ', '[', ']', '(', ')', '{', '}', '/', '#', '"'];

/// The tests of one run that have another name in every run, each with what stays of its name.
#[derive(Default)]
pub struct RandomNames(BTreeMap<TestName, Frame>);

/// The text before and after the part of a name that differs.
struct Frame {
    before: String,
    after: String,
}

impl RandomNames {
    /// Those of `run` that `rerun` has under another name. It ran on the same tree, and may hold only some of the tests.
    pub fn observe(run: &Suite, rerun: &Suite) -> Self {
        let names = run.iter().map(|test| &test.name);
        let mut gone: BTreeSet<_> = names.filter(|name| rerun.get(name).is_none()).collect();
        let mut frames = BTreeMap::new();
        let loaded = rerun
            .iter()
            .filter(|test| test.status != TestStatus::Unloaded);
        for test in loaded.filter(|test| run.get(&test.name).is_none()) {
            // The name that begins most like this one is next to it in order.
            let earlier = gone.range::<&TestName, _>(..&test.name).next_back();
            let later = gone.range::<&TestName, _>(&test.name..).next();
            let neighbours = earlier.into_iter().chain(later);
            let neighbours = neighbours.filter(|name| name.file() == test.name.file());
            let framed = neighbours.map(|&name| (name, Frame::around(name, &test.name)));
            if let Some((name, frame)) = framed.max_by_key(|(_, frame)| frame.size()) {
                gone.remove(name);
                frames.insert(name.clone(), frame);
            }
        }
        Self(frames)
    }

    pub fn contains(&self, name: &TestName) -> bool {
        self.0.contains_key(name)
    }

    /// The result in `other` of each of these tests of `run`, where it has one.
    pub fn find_in<'a>(&self, run: &Suite, other: &'a Suite) -> BTreeMap<TestName, &'a TestResult> {
        let mut unclaimed: Vec<_> = other
            .iter()
            .filter(|test| run.get(&test.name).is_none())
            .collect();
        let mut found = BTreeMap::new();
        for (name, frame) in self.0.iter().filter(|(name, _)| other.get(name).is_none()) {
            let status = run.get(name).map(|test| test.status);
            let fitting = (0..unclaimed.len()).filter(|&index| frame.fits(&unclaimed[index].name));
            if let Some(index) =
                fitting.min_by_key(|&index| Some(unclaimed[index].status) != status)
            {
                found.insert(name.clone(), unclaimed.swap_remove(index));
            }
        }
        found
    }
}

impl Frame {
    fn around(one: &TestName, other: &TestName) -> Self {
        let one = one.shared_with_namesakes();
        let other = other.shared_with_namesakes();
        let same_start = shared_bytes(one.chars(), other.chars());
        let after_boundary = one[..same_start].rfind(BOUNDARIES).map_or(0, |at| at + 1);
        let after_path = one[..same_start].rfind("::").map_or(0, |at| at + 2);
        let (before, rest) = one.split_at(after_boundary.max(after_path));

        let same_end = shared_bytes(rest.chars().rev(), other[before.len()..].chars().rev());
        let end = &rest[rest.len() - same_end..];
        Self {
            before: before.to_owned(),
            after: end[end.find(BOUNDARIES).unwrap_or(end.len())..].to_owned(),
        }
    }

    fn size(&self) -> usize {
        self.before.len() + self.after.len()
    }

    fn fits(&self, name: &TestName) -> bool {
        let rest = name.shared_with_namesakes().strip_prefix(&self.before);
        rest.is_some_and(|rest| rest.ends_with(&self.after))
    }
}

/// The length of the text with which both begin.
fn shared_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    let shared = one.zip(other).take_while(|(one, other)| one == other);
    shared.map(|(letter, _)| letter.len_utf8()).sum()
}
