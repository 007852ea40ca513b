//! Single lines of TAP.

use std::sync::LazyLock;

use regex::Regex;

use super::text::{Excerpt, short_name};
use crate::lang::names::suite::TestStatus;
use crate::text::pattern;

pub const UNNAMED: &str = "unnamed test";

static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|\s)#\s*(?:skip|todo|time=)"));

/// An `ok` or `not ok` line, and what the lines after it add.
pub struct Point {
    pub number: Option<u64>,
    /// It has neither a number nor a dash, like a line that a test may print.
    pub is_bare: bool,
    pub has_dash: bool,
    pub name: String,
    pub status: TestStatus,
    pub indent: usize,
    /// A group is a result only when it fails for a reason of its own.
    pub is_group: bool,
    pub child_failed: bool,
    pub output: Excerpt,
}

impl Point {
    pub fn parse(text: &str, indent: usize) -> Option<Self> {
        let (status, rest) = match text.strip_prefix("not ok") {
            Some(rest) => (TestStatus::Failed, rest),
            None => (TestStatus::Passed, text.strip_prefix("ok")?),
        };
        if !rest.is_empty() && !rest.starts_with(' ') {
            return None;
        }
        let rest = rest.trim_start();
        let (first, after_first) = rest.split_once(' ').unwrap_or((rest, ""));
        let number = first.parse().ok();
        let after = if number.is_some() { after_first } else { rest };
        let has_dash = after == "-" || after.starts_with("- ");
        let (title, directive) =
            after.split_at(DIRECTIVE.find(after).map_or(after.len(), |at| at.start()));
        let is_excused = !directive.is_empty()
            && !directive
                .trim_start_matches([' ', '#'])
                .starts_with("time=");
        let title = unescape(if has_dash { &title[1..] } else { title });
        Some(Self {
            number,
            is_bare: number.is_none() && !has_dash,
            has_dash,
            name: match number {
                _ if !title.is_empty() => title,
                Some(number) => format!("test {number}"),
                None => UNNAMED.to_owned(),
            },
            status: if is_excused {
                TestStatus::Skipped
            } else {
                status
            },
            indent,
            is_group: false,
            child_failed: false,
            output: Excerpt::default(),
        })
    }
}

pub fn unescape(title: &str) -> String {
    short_name(title.trim())
        .replace(r"\#", "#")
        .replace(r"\\", r"\")
}

/// The number of points that a plan such as `1..3` announces. Any other line announces none.
pub fn planned(text: &str) -> u64 {
    let count = text
        .strip_prefix("1..")
        .and_then(|rest| rest.split(' ').next());
    count.and_then(|count| count.parse().ok()).unwrap_or(0)
}
