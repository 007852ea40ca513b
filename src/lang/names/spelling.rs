//! The ways in which an agent or a person may write a test's name.

use regex::Regex;

use super::test_name::{TestName, ends_with_path, leading_file};
use crate::lang::registry::{language_of, test_file_extensions};
use crate::text::compiled;

/// A longer text is only compared letter for letter.
const MAX_WRITTEN_BYTES: usize = 2_000;
/// The most folders of a written path that may be part of a package's or module's name.
const MAX_FOLDERS: usize = 12;

/// The marks that runners put between the parts of a name. Any of them stands for any other.
const SEPARATORS: [char; 9] = [':', '.', '/', '\\', '#', '$', '>', '›', ' '];

/// An entry of `changed_tests`: a test's name in any spelling, the path of a file or module, or a glob.
#[derive(Clone, Debug)]
pub struct NamePattern {
    written: String,
    spellings: Vec<Spelling>,
}

impl NamePattern {
    pub fn new(written: &str) -> Self {
        let mut spellings: Vec<_> = spellings(written).collect();
        if written.contains(['*', '?']) && written.len() <= MAX_WRITTEN_BYTES {
            let glob = tidy(written).replace("**/", "*");
            if let Some(spelling) = Spelling::new(&glob, Reach::Glob) {
                spellings.push(spelling);
            }
        }
        Self {
            written: written.to_owned(),
            spellings,
        }
    }

    pub fn covers(&self, name: &TestName) -> bool {
        self.written == name.as_str()
            || self.written == name.shared_with_namesakes()
            || self
                .spellings
                .iter()
                .any(|spelling| spelling.split(name).is_some())
    }

    pub fn covers_file(&self, path: &str) -> bool {
        self.covers(&TestName::from_flat(path))
    }
}

/// The part of a name, and the kind of name, that a spelling may match.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Reach {
    /// Whole parts of any name.
    Parts,
    /// The same, with wildcards.
    Glob,
    /// The start of a name, for a runner that worked in a folder below the checkout.
    Start,
    /// Whole parts of a name that does not say which file the test is in.
    Fileless,
    /// The last words of a name whose parts are joined by spaces, as Mocha's are.
    Words,
}

/// One reading of a written name.
#[derive(Clone, Debug)]
pub(super) struct Spelling {
    pattern: Regex,
    reach: Reach,
    /// The file that the test has to be in, where the pattern is only of the test.
    file: Option<String>,
}

impl Spelling {
    fn new(text: &str, reach: Reach) -> Option<Self> {
        let words = text.split(SEPARATORS).filter(|word| !word.is_empty());
        let words: Vec<_> = words.map(regex::escape).collect();
        if words.is_empty() {
            return None;
        }
        let extensions: Vec<_> = test_file_extensions().collect();
        let any_extension = format!(r"(?:\.(?:{}))?", extensions.join("|"));
        let mut body = words.join(&format!(r"{any_extension}[:./\\#$>› ]+"));
        if reach == Reach::Glob {
            body = body.replace(r"\*", ".*").replace(r"\?", ".");
        }
        let part_start = r"^|[:./#$]| [>\-] ";
        let part_end = r"$|::|[./#$\[(]| [>\-] | \(";
        let (before, after) = match reach {
            Reach::Parts | Reach::Glob | Reach::Fileless => (part_start, part_end),
            Reach::Start => ("^", part_end),
            Reach::Words => (" ", "$"),
        };
        // The last match counts, because a test is often named like its file.
        let pattern = format!(r"(?s)^(?:.*)(?:{before}){body}{any_extension}[.]*(?<after>{after})");
        Some(Self {
            pattern: Regex::new(&pattern).ok()?,
            reach,
            file: None,
        })
    }

    /// Cuts a name that matches where the match ends.
    pub(super) fn split<'a>(&self, name: &'a TestName) -> Option<(&'a str, &'a str)> {
        let shown = name.as_written();
        let is_in_reach = match self.reach {
            Reach::Parts | Reach::Glob | Reach::Start => true,
            Reach::Fileless => name.file().is_none(),
            Reach::Words => !shown.contains(" > ") && !shown.contains("::"),
        };
        let is_in_file = self.file.as_deref().is_none_or(|written| {
            name.file()
                .is_some_and(|file| ends_with_path(written, file) || ends_with_path(file, written))
        });
        // Most names do not match, and finding that out is much cheaper without the captures.
        if !is_in_reach || !is_in_file || !self.pattern.is_match(shown) {
            return None;
        }
        let end = self.pattern.captures(shown)?.name("after")?.start();
        let is_only_the_file =
            self.file.is_some() && name.file().is_some_and(|file| end <= file.len());
        (!is_only_the_file).then(|| shown.split_at(end))
    }
}

/// The readings of a written name, the most literal first.
pub(super) fn spellings(written: &str) -> impl Iterator<Item = Spelling> {
    let text = if written.len() > MAX_WRITTEN_BYTES {
        String::new()
    } else {
        tidy(written)
    };
    let mut readings = vec![(text.clone(), Reach::Parts)];
    if text.contains('/') && text.contains(' ') {
        // Go writes the spaces of a subtest's name as underscores.
        readings.push((text.replace(' ', "_"), Reach::Parts));
    }
    let mut without_suites = None;
    if let Some(file) = leading_file(&text) {
        let after_file = &text[file.len()..];
        let test = after_file
            .strip_prefix('#')
            .unwrap_or(after_file)
            .trim_start_matches([':', '>', ' ']);
        readings.extend(readings_without_full_path(file, test));
        without_suites = Spelling::new(test, Reach::Parts).map(|spelling| Spelling {
            file: Some(file.to_owned()),
            ..spelling
        });
    }
    readings.push((text, Reach::Words));
    readings
        .into_iter()
        .filter_map(|(text, reach)| Spelling::new(&text, reach))
        .chain(without_suites)
}

/// A written name without what no suite's names have: backticks, `crate::`, a doctest's line or empty brackets.
fn tidy(written: &str) -> String {
    let text = written.trim().trim_matches('`');
    let text = text.strip_prefix("crate::").unwrap_or(text);
    compiled!(r"(?: -)? \(line \d+\).*$|\(\)$")
        .replace(text, "")
        .into_owned()
}

/// The readings of "`test` in `file`" for runners that give less of the path, a module in its place, or nothing.
fn readings_without_full_path(file: &str, test: &str) -> Vec<(String, Reach)> {
    let mut readings = Vec::new();
    for tail in tails(file) {
        readings.push((format!("{tail} {test}"), Reach::Start));
    }
    if let (Some(language), Some((stem, _))) = (language_of(file), file.rsplit_once('.')) {
        if language.reports_blur_files() {
            readings.push((format!("{stem} {test}"), Reach::Start));
        }
        for tail in language.module_path(stem, test).into_iter().flat_map(tails) {
            readings.push((format!("{tail} {test}"), Reach::Fileless));
        }
    }
    readings.push((test.to_owned(), Reach::Fileless));
    readings.push((test.to_owned(), Reach::Words));
    readings
}

/// `a/b/c`, `b/c` and `c`.
fn tails(path: &str) -> Vec<String> {
    let parts: Vec<&str> = path.split(['/', '\\']).collect();
    let starts = parts.len().saturating_sub(MAX_FOLDERS)..parts.len();
    starts.map(|start| parts[start..].join("/")).collect()
}
