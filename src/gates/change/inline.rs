//! The tests inside a changed source file, as Rust has them: test items, and the examples in documentation.

use std::collections::BTreeSet;

use super::hunk::{Hunk, Line, undo};
use crate::lang::{
    Language, ParsedFile, graft, inline_test_declarations, inline_test_lines, without_tests,
};

/// The inline tests of one file, on the base and in the change.
pub struct InlineTests {
    pub old: Version,
    pub new: Version,
    /// It is there if an example changed apart from any code.
    swapped: Option<SwappedExamples>,
}

/// One side of the file. A side that lacks the file has no text.
pub struct Version {
    file: ParsedFile,
    /// The numbers of the lines that belong to test items.
    test_lines: BTreeSet<u32>,
    example_lines: BTreeSet<u32>,
}

/// Each side with the examples of the other.
struct SwappedExamples {
    old: ParsedFile,
    new: ParsedFile,
}

impl InlineTests {
    /// The lines of `hunks` have their kinds already. This marks those that are in test items.
    pub fn new(
        path: &str,
        language: &dyn Language,
        old: ParsedFile,
        new: ParsedFile,
        hunks: &mut [Hunk],
    ) -> Self {
        let old = Version::new(old, language);
        let new = Version::new(new, language);
        for hunk in hunks.iter_mut() {
            old.mark_tests(&mut hunk.removed);
            new.mark_tests(&mut hunk.added);
        }
        let swapped = swap_examples(path, &old, &new, hunks);
        Self { old, new, swapped }
    }

    /// Whether the two sides have other tests.
    pub fn differ(&self) -> bool {
        self.swapped.is_some() || !self.old.test_items().eq(self.new.test_items())
    }

    pub fn have_the_same_code(&self) -> bool {
        self.old.compact_code() == self.new.compact_code()
    }

    pub fn old_code_with_new_tests(&self) -> String {
        self.old_code_with(&self.new.file)
    }

    /// The base's code with the change's examples, but its own test items.
    pub fn old_code_with_new_examples(&self) -> String {
        self.old_code_with(&self.old.file)
    }

    /// The base's code with the change's examples, and the test items of `donor`.
    pub fn old_code_with(&self, donor: &ParsedFile) -> String {
        graft(
            self.swapped
                .as_ref()
                .map_or(&self.old.file, |swapped| &swapped.old),
            donor,
        )
    }

    pub fn new_code_with_old_tests(&self) -> String {
        graft(
            self.swapped
                .as_ref()
                .map_or(&self.new.file, |swapped| &swapped.new),
            &self.old.file,
        )
    }
}

impl Version {
    fn new(file: ParsedFile, language: &dyn Language) -> Self {
        Self {
            test_lines: inline_test_lines(&file),
            example_lines: language.example_lines(&file.text),
            file,
        }
    }

    /// The lines of its test items, with their line breaks.
    pub fn test_items(&self) -> impl Iterator<Item = &str> {
        let lines = self.file.text.split_inclusive('\n').zip(1..);
        lines
            .filter(|(_, number)| self.test_lines.contains(number))
            .map(|(line, _)| line)
    }

    pub fn has_tests(&self) -> bool {
        !self.test_lines.is_empty() || !self.example_lines.is_empty()
    }

    /// The name and the text of each declaration in its test items.
    pub fn test_declarations(&self) -> BTreeSet<(String, String)> {
        inline_test_declarations(&self.file)
    }

    fn mark_tests(&self, lines: &mut [Line]) {
        for line in lines {
            line.in_test = self.test_lines.contains(&line.number);
        }
    }

    fn has_example_among(&self, lines: &[Line]) -> bool {
        lines
            .iter()
            .any(|line| self.example_lines.contains(&line.number))
    }

    fn compact_code(&self) -> String {
        without_tests(&self.file).split_whitespace().collect()
    }
}

fn swap_examples(
    path: &str,
    old: &Version,
    new: &Version,
    hunks: &[Hunk],
) -> Option<SwappedExamples> {
    let (of_examples, of_code): (Vec<_>, Vec<_>) = hunks.iter().partition(|hunk| {
        hunk.lines().all(Line::is_comment)
            && (new.has_example_among(&hunk.added) || old.has_example_among(&hunk.removed))
    });
    // The hunks of a very large diff are not all read.
    if of_examples.is_empty() || undo(&new.file.text, hunks) != old.file.text {
        return None;
    }
    Some(SwappedExamples {
        old: ParsedFile::new(path, undo(&new.file.text, of_code)),
        new: ParsedFile::new(path, undo(&new.file.text, of_examples)),
    })
}
