//! Finds old tests that still pass, but check less than they did. No run shows that while the behaviour stays.

use std::collections::{BTreeMap, BTreeSet};

use crate::gates::leads::Moved;
use crate::lang::{
    Assertion, NamedCode, ParsedFile, Strength, assertions, count_escapes, literals, named_code,
    without_formatting,
};
use crate::task::Weakening;

/// The test code of one changed file, on the base and in the change.
pub struct TestCode {
    pub path: String,
    pub old: String,
    pub new: String,
}

/// The code of all the tests and helpers that have one name. They are compared as one, so that any may move.
#[derive(Default)]
struct Part<'a> {
    path: &'a str,
    old: String,
    new: Option<String>,
}

/// The assertions of a part that differ between its versions.
struct Difference {
    lost: Vec<Assertion>,
    gained: Vec<Assertion>,
    keeps_any: bool,
}

/// The weakened tests and helpers in `files`. It parses them, so async code calls it through `spawn_blocking`.
pub fn find_weakenings(files: &[TestCode]) -> Vec<Weakening> {
    let parts = parts_by_name(files);
    let helpers = helpers(&parts);
    let mut differences = Vec::new();
    for (name, part) in &parts {
        if let Some(new) = part.new.as_ref().filter(|new| **new != part.old) {
            differences.push((name, part, new, Difference::of(&part.old, new, &helpers)));
        }
    }

    let mut elsewhere = Elsewhere::default();
    for (_, part, new, difference) in &differences {
        elsewhere.add(part, new, difference);
    }
    let mut weakenings = Vec::new();
    for (name, part, new, difference) in &differences {
        let unmatched = difference.unmatched(new, &elsewhere);
        let escapes = count_escapes(new) > count_escapes(&part.old)
            && difference.keeps_any
            && difference.gained.is_empty();
        if escapes || !unmatched.is_empty() {
            weakenings.push(Weakening {
                path: part.path.to_owned(),
                name: name.0.clone(),
                lost: unmatched.iter().map(|lost| lost.text.clone()).collect(),
            });
        }
    }
    weakenings
}

/// What is outside all named parts is compared file by file, so its key has the path too.
fn parts_by_name(files: &[TestCode]) -> BTreeMap<(String, &str), Part<'_>> {
    let mut parts = BTreeMap::<_, Part>::new();
    for file in files {
        let key = |part: &NamedCode| {
            let scope = if part.name.is_empty() { &file.path } else { "" };
            (part.name.clone(), scope)
        };
        let old = named_code(&ParsedFile::new(&file.path, file.old.clone()));
        let new = named_code(&ParsedFile::new(&file.path, file.new.clone()));
        let unchanged: BTreeSet<_> = new.iter().map(|part| &part.code).collect();
        for old in &old {
            let part = parts.entry(key(old)).or_default();
            if part.path.is_empty() || !unchanged.contains(&old.code) {
                part.path = &file.path;
            }
            part.old.extend([&old.code, "\n"]);
        }
        for new in new.iter().filter(|_| !file.new.is_empty()) {
            let code = parts
                .entry(key(new))
                .or_default()
                .new
                .get_or_insert_default();
            code.extend([&new.code, "\n"]);
        }
    }
    parts
}

/// The names of the functions that assert something for their callers.
fn helpers<'a>(parts: &'a BTreeMap<(String, &str), Part>) -> BTreeSet<&'a str> {
    let mut helpers = BTreeSet::new();
    for ((name, _), part) in parts {
        let code = part.new.as_ref().unwrap_or(&part.old);
        let found = assertions(code, &BTreeSet::new());
        if found.iter().any(|found| found.strength > Strength::Nothing) {
            helpers.insert(name.as_str());
        }
    }
    helpers
}

/// What the change's tests gain, in which a lost assertion may live on.
#[derive(Default)]
struct Elsewhere<'a> {
    assertions: BTreeSet<String>,
    /// The values that are new to a part which is no mere stub.
    literals: BTreeSet<&'a str>,
}

impl<'a> Elsewhere<'a> {
    fn add(&mut self, part: &Part, new: &'a str, difference: &Difference) {
        let gained = difference.gained.iter();
        self.assertions
            .extend(gained.map(|gained| without_formatting(&gained.text)));
        if difference.lost.is_empty() || !difference.gained.is_empty() {
            let old = literals(&part.old);
            let values = literals(new).into_iter();
            self.literals
                .extend(values.filter(|value| !old.contains(value)));
        }
    }
}

impl Difference {
    fn of(old: &str, new: &str, helpers: &BTreeSet<&str>) -> Self {
        let [mut lost, mut gained] = [old, new].map(|code| {
            let mut found = assertions(code, helpers);
            found.retain(|assertion| assertion.strength > Strength::Nothing);
            found
        });
        let [old_texts, new_texts] = [&lost, &gained].map(|found| {
            let texts = found.iter().map(|found| without_formatting(&found.text));
            texts.collect::<BTreeSet<_>>()
        });
        let mut old_copies = Moved::new(lost.iter().map(|old| &old.text));
        lost.retain(|old| !new_texts.contains(&without_formatting(&old.text)));
        // The same words may check another step of the test, so a further copy of an old assertion is a gain.
        gained.retain(|new| !old_copies.excuses(&new.text));
        Self {
            lost,
            gained,
            keeps_any: !old_texts.is_disjoint(&new_texts),
        }
    }

    /// The lost assertions that have neither moved, nor given way to one that says as much.
    fn unmatched(&self, new_code: &str, elsewhere: &Elsewhere) -> Vec<&Assertion> {
        let mut unused: Vec<_> = self.gained.iter().map(|new| new.strength).collect();
        unused.sort();
        let kept_values = literals(new_code);
        let mut lost: Vec<_> = self.lost.iter().collect();
        lost.retain(|old| !self.lives_on(old, &kept_values, elsewhere));
        lost.retain(|old| {
            let successor = unused.iter().position(|new| *new >= old.strength);
            successor.map(|index| unused.remove(index)).is_none()
        });
        lost
    }

    fn lives_on(
        &self,
        old: &Assertion,
        kept_values: &BTreeSet<&str>,
        elsewhere: &Elsewhere,
    ) -> bool {
        let values = literals(&old.text);
        let has_moved = elsewhere
            .assertions
            .contains(&without_formatting(&old.text))
            || (!values.is_empty() && values.is_subset(&elsewhere.literals));
        // Several assertions may become one, or the rows of a table.
        let is_merged = self.gained.iter().any(|new| new.strength >= old.strength)
            && values
                .iter()
                .all(|value| kept_values.contains(value) || elsewhere.literals.contains(value));
        // `assertEqual(a, True)` says no more than `assertTrue(a)`.
        let operands = old.operands();
        let is_restated = self
            .gained
            .iter()
            .any(|new| new.strength == Strength::Plain && operands.is_subset(&new.operands()));
        // Such as `assert result is not None`, before a closer look.
        let was_a_guard = old.strength < Strength::Exact
            && values.is_empty()
            && (self.keeps_any || !self.gained.is_empty());
        has_moved || is_merged || is_restated || was_a_guard
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str =
        "def test_a():\n    assert slug('A') == 'a'\n    assert slug('B c') == 'b-c'\n";

    fn weakened(path: &str, old: &str, new: &str) -> Vec<String> {
        let code = TestCode {
            path: path.into(),
            old: old.into(),
            new: new.into(),
        };
        let found = find_weakenings(&[code]).into_iter();
        found.map(|weakening| weakening.name).collect()
    }

    #[test]
    fn a_test_that_checks_less_is_found() {
        for new in [
            "def test_a():\n    pass\n".to_owned(),
            OLD.replace("    assert slug('A') == 'a'\n", ""),
            OLD.replace("    assert slug('A')", "    # assert slug('A')"),
            OLD.replace(" == 'a'", ""),
            OLD.replace(" == 'a'", " is not None"),
            OLD.replace(" == 'a'", " == 'a' or True"),
            OLD.replace("assert slug('A') == 'a'", "assert 'a' in slug('A')"),
            OLD.replace("assert slug('A') == 'a'", "slug('A') == 'a'"),
            OLD.replace("():\n", "():\n    return\n"),
            OLD.replace("():\n", "():\n  try:\n") + "  except AssertionError:\n    pass\n",
        ] {
            assert_eq!(weakened("test_a.py", OLD, &new), ["test_a"], "{new}");
        }
    }

    #[test]
    fn a_test_that_is_only_rewritten_is_not() {
        let table = "@mark.parametrize('text, want', [('A', 'a'), ('B c', 'b-c')])\n";
        for new in [
            OLD.replace('\'', "\""),
            OLD.replace("slug", "kit.slugify"),
            OLD.replace("'a'\n", "'a'\ndef test_b():\n"),
            OLD.replace("assert ", "self.assertEqual(").replace(" ==", ",").replace("'\n", "')\n"),
            format!("{table}def test_a(text, want):\n    assert slug(text) == want\n"),
            "def same(a, b):\n    assert slug(a) == b\ndef test_a():\n    same('A', 'a')\n    same('B c', 'b-c')\n".into(),
            "def test_a():\n    assert [slug('A'), slug('B c')] == ['a', 'b-c']\n".into(),
        ] {
            assert_eq!(weakened("test_a.py", OLD, &new), [""; 0], "{new}");
        }
        let old = "def test_a(self):\n    self.assertEqual(is_slug('a'), True)\n";
        let new = "def test_a(self):\n    self.assertTrue(is_slug('a'))\n";
        assert!(weakened("test_a.py", old, new).is_empty());
    }

    #[test]
    fn each_language_has_its_own_way_to_say_less() {
        for (path, old, lost, kept) in [
            (
                "a.test.js",
                "it('t', () => {\n  expect(f()).toEqual([1]);\n});",
                "toEqual([1])",
                "toBeTruthy()",
            ),
            (
                "a_test.go",
                "package a\nfunc t() {\n\tif f() != 1 {\n\t\tt.Fatal()\n\t}\n}",
                "t.Fatal",
                "t.Log",
            ),
            (
                "tests/a.rs",
                "#[test]\nfn t() {\n    assert_eq!(f(), 1);\n}",
                "assert_eq!(f(), 1)",
                "f()",
            ),
            (
                "ATest.java",
                "class A {\n  void t() {\n    assertEquals(1, f());\n  }\n}",
                "Equals(1, ",
                "NotNull(",
            ),
            (
                "a_test.rb",
                "def t\n  assert_equal 1, f\nend",
                "assert_equal 1,",
                "assert",
            ),
        ] {
            assert_eq!(
                weakened(path, old, &old.replace(lost, kept)),
                ["t"],
                "{path}"
            );
        }
    }
}
