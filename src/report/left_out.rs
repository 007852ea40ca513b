//! The words for what is left out of a commit.

use super::markdown::{Page, code};
use crate::task::{LeftOut, LeftOutReason};

const HEADING: &str = "Left out of the commit";

/// A line of Markdown for each of `groups`.
pub fn left_out(groups: &[LeftOut]) -> Vec<String> {
    groups.iter().map(sentence).collect()
}

/// Adds the list to a description. It is folded away if git itself would have left all of it out.
pub(super) fn add_list(page: &mut Page, groups: &[LeftOut]) {
    let lines = left_out(groups);
    let mut reasons = groups.iter().map(|group| group.reason);
    if reasons.any(|reason| reason != LeftOutReason::Ignored) {
        page.list(HEADING, lines);
    } else if !lines.is_empty() {
        page.fold(HEADING, |page| page.list("", lines));
    }
}

fn sentence(group: &LeftOut) -> String {
    let reason = match group.reason {
        LeftOutReason::MadeBySetUp => "Made by set-up or an earlier step, and not tracked",
        LeftOutReason::WrittenByChecks => "Written by the checks",
        LeftOutReason::Environment => "A virtual environment",
        LeftOutReason::Cache => "Tagged as a cache",
        LeftOutReason::Ignored => "Ignored by git",
        LeftOutReason::Untouched => "Untouched, but not stored as `.gitattributes` asks",
    };
    let names: Vec<_> = group.paths.first.iter().map(|path| code(path)).collect();
    let mut text = format!("{reason}: {}", names.join(", "));
    if group.paths.total > names.len() {
        text += &format!(" and {} more", group.paths.total - names.len());
    }
    text
}
