//! A test's name, in its parts: file, suites, own name, case, project, and its place among namesakes.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use crate::lang::language::Language;
use crate::lang::registry::{language_of, test_file_extensions};
use crate::lang::words::{extension, has_word, is_one_word, split_path, words};
use crate::text::compiled;

/// A longer name is cut, so cases that differ only later are namesakes.
pub const MAX_NAME_BYTES: usize = 1_000;

/// The name of a test, or of a file or package that did not load. It is cheap to clone.
///
/// Tests of one check whose parts read alike are namesakes. Each has its place among them, so no two are ever equal.
#[derive(Clone)]
pub struct TestName(Arc<Layout>);

/// A name as it is shown, and the spans of its parts in that. A suite may hold half a million of these.
#[derive(Clone)]
struct Layout {
    shown: Box<str>,
    file: Option<Range<usize>>,
    suites: Box<[Range<usize>]>,
    own: Range<usize>,
    /// The end of the case. The project follows it.
    case_end: usize,
    /// The end of the project. The place follows it, unless that is the first.
    project_end: usize,
    place: usize,
}

/// The way in which a runner joins the parts of a name.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Notation {
    /// `tests/test_a.py::TestA::test_b[1-2]`, `my_crate::tests::adds`
    Path,
    /// `a.test.js > cart > adds an item`
    Titles,
    /// `example.com/m/pkg.TestFoo/subtest`
    GoPackage,
    /// `com.acme.FooTest#cases(String)[1]`
    JavaMethod,
    /// `src/lib.rs - Slug::new (example 1)`
    Doctest,
}

impl Notation {
    fn after_suite(self) -> &'static str {
        match self {
            Self::Path | Self::Doctest => "::",
            Self::Titles => " > ",
            Self::GoPackage => ".",
            Self::JavaMethod => "#",
        }
    }

    fn after_file(self) -> &'static str {
        match self {
            Self::Doctest => " - ",
            Self::Titles => " > ",
            Self::Path | Self::GoPackage | Self::JavaMethod => "::",
        }
    }
}

/// The parts of a name, as a report gives them.
pub struct NameParts<'a> {
    pub notation: Notation,
    pub file: Option<&'a str>,
    /// The packages, modules, classes or `describe`s around the test, from the outside in.
    pub suites: Vec<&'a str>,
    pub own: &'a str,
    /// The parameters or the subtest, with the marks that set them off from the test's own name.
    pub case: &'a str,
}

impl<'a> NameParts<'a> {
    /// The parts of a test with a title, which may hold anything.
    pub fn titled(suites: Vec<&'a str>, title: &'a str) -> Self {
        Self {
            notation: Notation::Titles,
            file: None,
            suites,
            own: title,
            case: "",
        }
    }

    /// The parts of a method, which may have a case in brackets after its name.
    pub fn method(class: &'a str, name: &'a str) -> Self {
        let (own, case) = split_case(name);
        Self {
            notation: Notation::JavaMethod,
            file: None,
            suites: vec![class],
            own,
            case,
        }
    }

    /// The parts of a function. `path` may have modules before it, and a case in brackets after it.
    pub fn function(notation: Notation, mut suites: Vec<&'a str>, path: &'a str) -> Self {
        let (path, case) = split_case(path);
        suites.extend(path.split("::"));
        let own = suites.pop().unwrap_or_default();
        Self {
            notation,
            file: None,
            suites,
            own,
            case,
        }
    }
}

impl TestName {
    /// Joins `parts`, each after `clean` has made it fit to be shown.
    pub fn new(parts: &NameParts, clean: impl Fn(&str) -> String) -> Self {
        let notation = parts.notation;
        let mut file = parts.file.map(&clean);
        let mut suites: Vec<_> = parts.suites.iter().map(|suite| clean(suite)).collect();
        // Most runners give the file as the outermost suite. A Go package may be named like a file, as `nats.go` is.
        let may_start_with_file = file.is_none() && notation != Notation::GoPackage;
        if may_start_with_file && suites.first().is_some_and(|first| is_test_file(first)) {
            file = Some(suites.remove(0));
        }

        let mut text = String::new();
        let file = file.map(|file| append(&mut text, &file, notation.after_file()));
        let suites = suites
            .iter()
            .map(|suite| append(&mut text, suite, notation.after_suite()));
        let suites = suites.collect();
        let own = append(&mut text, &clean(parts.own), &clean(parts.case));
        Self::trimmed(&text, file, suites, own)
    }

    /// The name that a runner gives as one string, as flat TAP does. Its parts are told by the usual notations.
    pub fn from_flat(text: &str) -> Self {
        let file = leading_file(text).map(|file| 0..file.len());
        let own = own_name_in(text, file.is_some());
        Self::trimmed(text, file, Vec::new(), own)
    }

    /// Takes the white space off the ends of `text`, cuts it to the limit, and moves the spans to match.
    fn trimmed(
        text: &str,
        file: Option<Range<usize>>,
        suites: Vec<Range<usize>>,
        own: Range<usize>,
    ) -> Self {
        let start = text.len() - text.trim_start().len();
        let shown = text.trim();
        let shown = &shown[..shown.floor_char_boundary(MAX_NAME_BYTES)];
        let window = start..start + shown.len();
        Self(Arc::new(Layout {
            shown: shown.into(),
            file: file.map(|file| within(&window, file)),
            suites: suites
                .into_iter()
                .map(|suite| within(&window, suite))
                .collect(),
            own: within(&window, own),
            case_end: shown.len(),
            project_end: shown.len(),
            place: 1,
        }))
    }

    /// The name of the test as one of several projects runs it, such as a browser or a version of the language.
    pub(super) fn in_project(&self, project: &str) -> Self {
        let shown = format!("{} [{project}]", self.shared_with_namesakes());
        let first = Self(Arc::new(Layout {
            project_end: shown.len(),
            shown: shown.into(),
            place: 1,
            ..Layout::clone(&self.0)
        }));
        first.at_place(self.0.place)
    }

    /// The name of its namesake at `place`, which counts from 1 in the order of the report.
    pub(super) fn at_place(&self, place: usize) -> Self {
        if place == self.0.place {
            return self.clone();
        }
        let mut shown = self.shared_with_namesakes().to_owned();
        if place > 1 {
            shown += &format!(" (no. {place})");
        }
        Self(Arc::new(Layout {
            shown: shown.into(),
            place,
            ..Layout::clone(&self.0)
        }))
    }

    pub(super) fn place(&self) -> usize {
        self.0.place
    }

    /// The name without the place.
    pub(super) fn shared_with_namesakes(&self) -> &str {
        &self.0.shown[..self.0.project_end]
    }

    /// The name without the project and the place.
    pub(super) fn as_written(&self) -> &str {
        &self.0.shown[..self.0.case_end]
    }

    fn identity(&self) -> (&str, usize) {
        (self.shared_with_namesakes(), self.0.place)
    }

    pub fn as_str(&self) -> &str {
        &self.0.shown
    }

    /// The file that holds the test, if its runner says. A runner that works in a folder gives the end of the path.
    pub fn file(&self) -> Option<&str> {
        Some(&self.0.shown[self.0.file.clone()?])
    }

    pub fn suites(&self) -> impl Iterator<Item = &str> {
        self.0
            .suites
            .iter()
            .map(|suite| &self.0.shown[suite.clone()])
    }

    /// The function's name or the title, without file, suites or case.
    pub fn own(&self) -> &str {
        &self.0.shown[self.0.own.clone()]
    }

    pub fn case(&self) -> &str {
        &self.0.shown[self.0.own.end..self.0.case_end]
    }

    /// Whether the file `path` could be the one that holds the test.
    pub fn may_be_in(&self, path: &str) -> bool {
        self.file()
            .is_none_or(|file| ends_with_path(path, file) || self.is_in_module_at(file, path))
    }

    /// Cargo names only the `root` file of a crate of tests. The suites are modules, each of which may have a file.
    fn is_in_module_at(&self, root: &str, path: &str) -> bool {
        if extension(root) != "rs" {
            return false;
        }
        let mut module = split_path(root).0.to_owned();
        self.suites().any(|name| {
            module.push_str(name);
            let as_file = format!("{module}.rs");
            module.push('/');
            let as_folder = format!("{module}mod.rs");
            ends_with_path(path, &as_file) || ends_with_path(path, &as_folder)
        })
    }

    /// Whether what has this name, and did not load, may be broken by a file other than the one that it names.
    pub fn is_compiled_with_others(&self) -> bool {
        self.file()
            .is_none_or(|file| language_of(file).is_some_and(Language::has_inline_tests))
    }

    /// Whether code with this `text` could declare the test.
    pub fn is_mentioned_in(&self, text: &str) -> bool {
        if is_one_word(self.own()) {
            return has_word(text, self.own());
        }
        // Mocha joins a test's title to its suites', so only the end is sure to be written anywhere.
        text.contains(last_two_words(self.own()))
    }

    /// What stays of the name when the test moves. Runners number the cases that they cannot name (`args3`, `#01`),
    /// and a new case moves the later ones, so those numbers go too.
    pub fn without_place(&self) -> String {
        let case = compiled!(r"([A-Za-z_#])[0-9]+\b").replace_all(self.case(), "$1");
        format!("{}{case}", self.own())
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl fmt::Debug for TestName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?}", self.as_str())
    }
}

impl PartialEq for TestName {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for TestName {}

impl Ord for TestName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for TestName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for TestName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// Those of `tests` that are written in `files`, which are given with their text.
pub fn written_in<'a>(
    tests: impl IntoIterator<Item = &'a TestName>,
    files: &BTreeMap<String, String>,
) -> Vec<&'a TestName> {
    let known_words: HashSet<_> = files.values().flat_map(|text| words(text)).collect();
    let found = tests.into_iter().filter(|test| match test.file() {
        Some(_) => files.keys().any(|path| test.may_be_in(path)),
        None if is_one_word(test.own()) => known_words.contains(test.own()),
        None => files.values().any(|text| test.is_mentioned_in(text)),
    });
    found.collect()
}

/// Whether `tail` is `path`, or what is left of it below one of its folders.
pub(super) fn ends_with_path(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail)
        .is_some_and(|folders| folders.is_empty() || folders.ends_with('/'))
}

/// The file that `text`, a name in one string, starts with.
pub(super) fn leading_file(text: &str) -> Option<&str> {
    let ends = text.match_indices([':', '#', '>', ' ']).map(|(end, _)| end);
    let mut starts_of_text = ends.chain([text.len()]).map(|end| &text[..end]);
    starts_of_text.find(|start| is_test_file(start))
}

fn is_test_file(text: &str) -> bool {
    let extension = extension(text);
    test_file_extensions().any(|known| known == extension)
        && text.len() > extension.len() + 1
        && !text.contains(|letter: char| letter.is_whitespace() || letter == ':')
}

/// The span of a test's own name in a name that comes as one string.
fn own_name_in(text: &str, has_file: bool) -> Range<usize> {
    if let Some((suites, _)) = text.rsplit_once(" > ") {
        return suites.len() + " > ".len()..text.len();
    }
    let is_bare_title =
        text.contains(' ') && !text.contains("::") && !text.contains('#') && !has_file;
    if is_bare_title {
        return 0..text.len();
    }
    let (path, _) = split_case(text);
    let last_part = path.rfind([':', '#', ' ']).map_or(0, |mark| mark + 1)..path.len();
    go_test_in(path).unwrap_or(last_part)
}

/// The span of `TestName` in `module/package.TestName/subtest`, where the subtest may hold anything.
fn go_test_in(path: &str) -> Option<Range<usize>> {
    let kinds = [".Test", ".Example", ".Fuzz"].into_iter();
    let dot = kinds.filter_map(|kind| path.find(kind)).min()?;
    let name = path[dot + 1..].split('/').next()?;
    (!path[..dot].contains(':') && is_one_word(name)).then_some(dot + 1..dot + 1 + name.len())
}

/// Splits `test_b[1-2]` or `cases(String)[1]` where its case begins.
fn split_case(name: &str) -> (&str, &str) {
    let before_brackets = name.split(['[', '(']).next().unwrap_or(name);
    name.split_at(before_brackets.trim_end().len())
}

fn last_two_words(title: &str) -> &str {
    let space = title.rmatch_indices(' ').nth(1);
    space.map_or(title, |(place, _)| &title[place + 1..])
}

/// Adds `part` and then `after` to `text`, and returns the span of `part`.
fn append(text: &mut String, part: &str, after: &str) -> Range<usize> {
    let place = text.len()..text.len() + part.len();
    text.push_str(part);
    text.push_str(after);
    place
}

/// The part of `place` that lies in `window`, counted from the window's start.
fn within(window: &Range<usize>, place: Range<usize>) -> Range<usize> {
    let start = place.start.clamp(window.start, window.end);
    let end = place.end.clamp(window.start, window.end);
    start - window.start..end - window.start
}
