//! Path patterns: a file or folder from the repository's root, or a glob.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::problem::{Problem, quoted};
use super::yaml::At;
use crate::text::without_invisible;

const MAX_PATTERNS: usize = 500;
const MAX_PATTERN_BYTES: usize = 512;
const WILDCARDS: [char; 3] = ['*', '?', '{'];

/// Matches paths as git prints them: relative to the root, with forward slashes.
#[derive(Debug, Clone)]
pub struct PathSet {
    patterns: Vec<Pattern>,
    any_case: bool,
}

#[derive(Debug, Clone)]
struct Pattern {
    written: String,
    literal: String,
    globs: GlobSet,
}

impl PathSet {
    /// An entry that is not a valid glob matches only the file or folder of that very name.
    pub fn new(patterns: &[String]) -> Self {
        Self::build(patterns, false)
    }

    /// For rules that a change of letter case must not get around.
    pub fn any_case(patterns: &[String]) -> Self {
        Self::build(patterns, true)
    }

    fn build(patterns: &[String], any_case: bool) -> Self {
        let compile = |written: &String| {
            let literal = normalise(&if any_case {
                written.to_lowercase()
            } else {
                written.clone()
            });
            Pattern {
                written: written.clone(),
                globs: globs(&literal).unwrap_or_default(),
                literal,
            }
        };
        Self {
            patterns: patterns.iter().map(compile).collect(),
            any_case,
        }
    }

    pub fn contains(&self, path: &str) -> bool {
        self.find(path).is_some()
    }

    /// The first pattern that covers `path`.
    pub fn find(&self, path: &str) -> Option<&str> {
        let path = if self.any_case {
            &path.to_lowercase()
        } else {
            path
        };
        let covers = |Pattern { literal, globs, .. }: &&Pattern| {
            let rest = path.strip_prefix(literal);
            literal == "."
                || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
                || globs.is_match(path)
        };
        self.patterns
            .iter()
            .find(covers)
            .map(|pattern| pattern.written.as_str())
    }
}

pub fn validate_all(patterns: &[At<String>]) -> Result<Vec<String>, Problem> {
    match patterns.get(MAX_PATTERNS) {
        Some(extra) => Err(extra.problem(
            format!("there are more than {MAX_PATTERNS} paths"),
            "Name folders or use globs.",
        )),
        None => patterns.iter().map(validate).collect(),
    }
}

/// The pattern in its normal form.
pub fn validate(written: &At<String>) -> Result<String, Problem> {
    let pattern = normalise(
        &At {
            value: without_invisible(&written.value),
            ..*written
        }
        .filled("a path")?,
    );
    let refuse = |cause: &str, fix: &str| {
        Err(written.problem(format!("the path {} {cause}", quoted(&written.value)), fix))
    };
    if pattern.len() > MAX_PATTERN_BYTES {
        return refuse(
            &format!("is longer than {MAX_PATTERN_BYTES} bytes"),
            "Shorten it.",
        );
    }
    let has_drive = pattern.get(1..3) == Some(":/");
    if has_drive || pattern.starts_with("~/") || pattern.split('/').any(|part| part == "..") {
        return refuse(
            "may lead out of the repository",
            "Write it from the repository's root, without `..`.",
        );
    }
    if pattern.starts_with('!') {
        return refuse(
            "is negated",
            "List only what should match; a task's exceptions go in its forbidden paths.",
        );
    }
    match globs(&pattern) {
        Ok(_) => Ok(pattern),
        Err(error) => refuse(
            &format!("is not a valid glob: {}", error.kind()),
            "Correct the pattern.",
        ),
    }
}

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

fn globs(pattern: &str) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    if !pattern.contains(WILDCARDS) && !pattern.contains('[') || pattern.len() > MAX_PATTERN_BYTES {
        return set.build();
    }
    let anywhere = pattern.contains(['*', '?']) && !pattern.contains('/');
    let pattern = if anywhere {
        &format!("**/{pattern}")
    } else {
        pattern.trim_start_matches('/')
    };
    let mut add = |glob: &str| -> Result<(), globset::Error> {
        for glob in [glob, &format!("{glob}/**")] {
            set.add(
                GlobBuilder::new(glob)
                    .literal_separator(true)
                    .backslash_escape(true)
                    .build()?,
            );
        }
        Ok(())
    };
    // Brackets are a class in `*.[ch]` and a folder's name in `app/[user-id]/*`, so they match as either.
    add(&pattern.replace('[', r"\[").replace(']', r"\]"))?;
    if pattern.contains('[') {
        add(pattern).ok();
    }
    set.build()
}
