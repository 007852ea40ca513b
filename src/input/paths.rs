//! Path patterns: a file or folder from the repository's root, or a glob.

use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

const MAX_PATTERN_BYTES: usize = 512;
const WILDCARDS: [char; 3] = ['*', '?', '{'];

/// A list of patterns. It matches paths as git prints them: relative to the root, with forward slashes.
#[derive(Debug, Clone)]
pub struct PathSet {
    patterns: Vec<Pattern>,
    case: LetterCase,
}

#[derive(Debug, Clone, Copy)]
enum LetterCase {
    Exact,
    Any,
}

#[derive(Debug, Clone)]
struct Pattern {
    written: String,
    /// The file or folder that it names if it is read as no glob.
    literal: String,
    /// Text that every path which the globs match contains. Most paths lack it, so most globs are never compiled.
    clue: String,
    globs: OnceLock<GlobSet>,
}

impl PathSet {
    /// A set in which an entry that is not a valid glob matches only the file or folder of that very name.
    pub fn new(patterns: &[String]) -> Self {
        Self::build(patterns, LetterCase::Exact)
    }

    /// A set for rules that a change of letter case must not get around.
    pub fn any_case(patterns: &[String]) -> Self {
        Self::build(patterns, LetterCase::Any)
    }

    fn build(patterns: &[String], case: LetterCase) -> Self {
        let patterns = patterns.iter().map(|written| Pattern::new(written, case));
        Self {
            patterns: patterns.collect(),
            case,
        }
    }

    pub fn contains(&self, path: &str) -> bool {
        self.find(path).is_some()
    }

    /// The first pattern that covers `path`.
    pub fn find(&self, path: &str) -> Option<&str> {
        let path = match self.case {
            LetterCase::Exact => path,
            LetterCase::Any => &path.to_lowercase(),
        };
        let pattern = self.patterns.iter().find(|pattern| pattern.covers(path))?;
        Some(&pattern.written)
    }
}

impl Pattern {
    fn new(written: &str, case: LetterCase) -> Self {
        let literal = match case {
            LetterCase::Exact => normalise(written),
            LetterCase::Any => normalise(&written.to_lowercase()),
        };
        Self {
            written: written.to_owned(),
            clue: longest_plain_part(&literal).to_owned(),
            globs: OnceLock::new(),
            literal,
        }
    }

    fn covers(&self, path: &str) -> bool {
        let rest = path.strip_prefix(&self.literal);
        let is_at_or_below = rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        self.literal == "." || is_at_or_below || self.matches_as_glob(path)
    }

    fn matches_as_glob(&self, path: &str) -> bool {
        let compile = || globs(&self.literal).unwrap_or_default();
        path.contains(&self.clue) && self.globs.get_or_init(compile).is_match(path)
    }
}

/// The longest part of a name in `pattern` that stands before any alternatives or class, and has no wildcard.
fn longest_plain_part(pattern: &str) -> &str {
    let start = pattern.split(['{', '[']).next().unwrap_or_default();
    let parts = start.split(['*', '?', '/']);
    parts.max_by_key(|part| part.len()).unwrap_or_default()
}

/// Why a pattern is refused. It displays as what follows "the path `x`".
#[derive(Debug, thiserror::Error)]
pub(super) enum PatternError {
    #[error("is longer than {MAX_PATTERN_BYTES} bytes")]
    TooLong,
    #[error("may lead out of the repository")]
    Outside,
    #[error("is negated")]
    Negated,
    #[error("is not a valid glob: {}", .0.kind())]
    InvalidGlob(globset::Error),
}

impl PatternError {
    pub(super) fn fix(&self) -> &'static str {
        match self {
            Self::TooLong => "Shorten it.",
            Self::Outside => "Write it from the repository's root, without `..`.",
            Self::Negated => {
                "List only what should match; a task's exceptions go in its forbidden paths."
            }
            Self::InvalidGlob(_) => "Correct the pattern.",
        }
    }
}

/// Checks a pattern, and gives it in its normal form.
pub(super) fn validate(written: &str) -> Result<String, PatternError> {
    let pattern = normalise(written);
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(PatternError::TooLong);
    }
    let has_drive = pattern.get(1..3) == Some(":/");
    if has_drive || pattern.starts_with("~/") || pattern.split('/').any(|part| part == "..") {
        return Err(PatternError::Outside);
    }
    if pattern.starts_with('!') {
        return Err(PatternError::Negated);
    }
    globs(&pattern).map_err(PatternError::InvalidGlob)?;
    Ok(pattern)
}

/// The pattern with forward slashes, and without empty or `.` parts.
fn normalise(pattern: &str) -> String {
    let pattern = pattern.trim().replace(['\\', '／'], "/");
    let parts: Vec<_> = pattern
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    match parts[..] {
        [] if pattern.is_empty() => pattern,
        [] => ".".to_owned(),
        // `*.md` matches at any depth, so here the slash means something.
        [name] if name.contains(WILDCARDS) && !pattern.starts_with(name) => format!("/{name}"),
        _ => parts.join("/"),
    }
}

/// The globs that `pattern` stands for. A plain path needs none.
fn globs(pattern: &str) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    let is_glob = pattern.contains(WILDCARDS) || pattern.contains('[');
    if !is_glob || pattern.len() > MAX_PATTERN_BYTES {
        return set.build();
    }
    let is_at_any_depth = pattern.contains(['*', '?']) && !pattern.contains('/');
    let pattern = if is_at_any_depth {
        &format!("**/{pattern}")
    } else {
        pattern.trim_start_matches('/')
    };
    // Brackets are a class in `*.[ch]` and a folder's name in `app/[user-id]/*`, so they match as either.
    add_glob(&mut set, &pattern.replace('[', r"\[").replace(']', r"\]"))?;
    if pattern.contains('[') {
        // If they make no valid class, they can only be a name.
        let _ = add_glob(&mut set, pattern);
    }
    set.build()
}

/// Adds what `glob` matches, and all that is below it.
fn add_glob(set: &mut GlobSetBuilder, glob: &str) -> Result<(), globset::Error> {
    for glob in [glob, &format!("{glob}/**")] {
        let glob = GlobBuilder::new(glob)
            .literal_separator(true)
            .backslash_escape(true)
            .build()?;
        set.add(glob);
    }
    Ok(())
}
