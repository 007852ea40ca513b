//! What a fix did to somebody else's pull request, for its status comment.

use super::markdown::{Page, line, text};
use crate::task::{Attempt, Record};
use crate::text::count;

const MAX_SUMMARY_CHARS: usize = 1500;

/// What an accepted fix came to, as it follows the heading's colon.
pub fn result(record: &Record) -> String {
    match record.pushed_by_fix().len() {
        0 => "nothing needed mending".into(),
        commits => format!("it pushed {}", count(commits, "commit")),
    }
}

/// Adds each commit that was pushed, with the executor's summary. An accepted fix without one has only the summary.
pub fn add_work(page: &mut Page, record: &Record) {
    let pushed = record.pushed_by_fix();
    if let Some(last) = record.attempts.last()
        && last.is_accepted()
        && pushed.is_empty()
    {
        let summary = text(summary(last), MAX_SUMMARY_CHARS);
        page.paragraph(&format!("Nothing was pushed. The executor says: {summary}"));
    }
    let items = pushed.into_iter().filter_map(|attempt| {
        let commit = attempt.commit.as_ref()?;
        let merge = if attempt.parents.len() > 1 {
            " (a merge)"
        } else {
            ""
        };
        let summary = line(summary(attempt), MAX_SUMMARY_CHARS);
        Some(format!("Pushed {commit:.7}{merge}. {summary}"))
    });
    page.list("", items);
}

fn summary(attempt: &Attempt) -> &str {
    attempt.claim.as_ref().map_or("", |claim| &claim.summary)
}
