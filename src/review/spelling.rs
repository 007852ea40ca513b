//! The ways in which an agent may write a test's name.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

/// A longer claim is only compared letter for letter.
const MAX_CLAIM_BYTES: usize = 2_000;
/// How many of a claimed file's folders may be part of a package or module name.
const MAX_FOLDERS: usize = 12;

const EXTENSION: &str = r"\.(?:py|rs|go|[cm]?[jt]sx?|java|kt|bats)";
/// What runners put between the parts of a name. Any of them stands for any other.
const SEPARATORS: [char; 9] = [':', '.', '/', '\\', '#', '$', '>', '›', ' '];

pub(super) static FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^([^\s:]+?)({EXTENSION})(?:$|[:#> ][:> ]*)")));
/// Endings that a suite's names lack: a doctest's line and a method's empty brackets.
static ENDING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?: -)? \(line \d+\).*$|\(\)$"));

/// An entry of `changed_tests`: a test's name in any spelling, a file or module path, or a glob.
#[derive(Clone, Debug)]
pub struct Declaration {
    text: String,
    spellings: Vec<Spelling>,
}

impl Declaration {
    pub fn new(text: &str) -> Self {
        let glob = text.contains(['*', '?']) && text.len() <= MAX_CLAIM_BYTES;
        let glob = glob
            .then(|| Spelling::new(&tidy(text).replace("**/", "*"), Reach::Glob))
            .flatten();
        Self {
            text: text.to_owned(),
            spellings: spellings(text).chain(glob).collect(),
        }
    }

    pub fn covers(&self, name: &str) -> bool {
        self.text == name
            || self
                .spellings
                .iter()
                .any(|spelling| spelling.split(name).is_some())
    }
}

/// Where in which names a spelling may match.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Reach {
    /// Whole parts of any name.
    Parts,
    /// The same, with wildcards.
    Glob,
    /// The start of a name: the runner worked in a folder below the checkout.
    Start,
    /// Whole parts of a name that does not say which file the test is in.
    Fileless,
    /// The last words of a name whose parts are joined by spaces, as mocha's are.
    Words,
}

#[derive(Clone, Debug)]
pub(super) struct Spelling {
    pattern: Regex,
    reach: Reach,
}

impl Spelling {
    fn new(text: &str, reach: Reach) -> Option<Self> {
        let words: Vec<String> = text
            .split(SEPARATORS)
            .filter(|word| !word.is_empty())
            .map(regex::escape)
            .collect();
        if words.is_empty() {
            return None;
        }
        let mut body = words.join(&format!(r"(?:{EXTENSION})?[:./\\#$>› ]+"));
        if reach == Reach::Glob {
            body = body.replace(r"\*", ".*").replace(r"\?", ".");
        }
        let part_ends = r"$|::|[./#$\[(]| [>\-] | \(";
        let (before, after) = match reach {
            Reach::Start => ("^", part_ends),
            Reach::Words => (" ", "$"),
            _ => (r"^|[:./#$]| [>\-] ", part_ends),
        };
        // The last match counts, because a test is often named like its file.
        let pattern =
            format!(r"(?s)^(?:.*)(?:{before}){body}(?:{EXTENSION})?[.]*(?<after>{after})");
        Some(Self {
            pattern: Regex::new(&pattern).ok()?,
            reach,
        })
    }

    /// Cuts a matching name where the match ends.
    pub(super) fn split<'a>(&self, name: &'a str) -> Option<(&'a str, &'a str)> {
        let applies = || match self.reach {
            Reach::Fileless => !FILE.is_match(name),
            Reach::Words => !name.contains(" > ") && !name.contains("::"),
            _ => true,
        };
        if !self.pattern.is_match(name) || !applies() {
            return None;
        }
        Some(name.split_at(self.pattern.captures(name)?.name("after")?.start()))
    }
}

fn tidy(claim: &str) -> String {
    let claim = claim.trim().trim_matches('`');
    ENDING
        .replace(claim.strip_prefix("crate::").unwrap_or(claim), "")
        .into_owned()
}

/// The readings of a claim, the most literal first.
pub(super) fn spellings(claim: &str) -> impl Iterator<Item = Spelling> {
    let claim = if claim.len() > MAX_CLAIM_BYTES {
        String::new()
    } else {
        tidy(claim)
    };
    let mut readings = vec![(claim.clone(), Reach::Parts)];
    if claim.contains('/') && claim.contains(' ') {
        // Go writes the spaces of a subtest's name as underscores.
        readings.push((claim.replace(' ', "_"), Reach::Parts));
    }
    if let Some(file) = FILE.captures(&claim) {
        readings.extend(file_readings(&file[1], &file[2], &claim[file[0].len()..]));
    }
    readings.push((claim, Reach::Words));
    readings
        .into_iter()
        .filter_map(|(text, reach)| Spelling::new(&text, reach))
}

/// Readings of "`test` in the file `stem` + `extension`" for runners that give less of the path, or none.
fn file_readings(stem: &str, extension: &str, test: &str) -> Vec<(String, Reach)> {
    let tails = |path: &str| -> Vec<String> {
        let parts: Vec<&str> = path.split(['/', '\\']).collect();
        (parts.len().saturating_sub(MAX_FOLDERS)..parts.len())
            .map(|from| parts[from..].join("/"))
            .collect()
    };
    let mut readings: Vec<_> = tails(stem)
        .iter()
        .map(|tail| (format!("{tail}{extension} {test}"), Reach::Start))
        .collect();
    if extension == ".py" {
        // Pytest's report does not say where the module ends, so a class may have been taken for it.
        readings.push((format!("{stem} {test}"), Reach::Start));
    }
    let module = match extension {
        ".rs" => Some(stem.trim_end_matches("/mod").trim_end_matches("/main")),
        ".java" | ".kt" | ".py" => Some(stem),
        // A Go package is a folder, which is more than a claim of one file means.
        ".go" if !test.is_empty() => stem.rsplit_once('/').map(|(folder, _)| folder),
        _ => None,
    };
    readings.extend(
        module
            .into_iter()
            .flat_map(tails)
            .map(|tail| (format!("{tail} {test}"), Reach::Fileless)),
    );
    readings.extend([
        (test.to_owned(), Reach::Fileless),
        (test.to_owned(), Reach::Words),
    ]);
    readings
}
