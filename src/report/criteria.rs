//! A criterion's words, where there is room for one line and where there is room for all.

use super::markdown::{Page, line, text};
use crate::contract::Criterion;
use crate::text::compiled;

const MAX_LINE_CHARS: usize = 600;
const MAX_FULL_CHARS: usize = 6000;

/// Whether one line can hold `criterion`. It cannot hold a review's paragraphs, a list, a table or a block of code.
fn fits_a_line(criterion: &Criterion) -> bool {
    let has_blocks = compiled!(r"\n\s*(\n|[-*+] |\d+\. |\||```)").is_match(&criterion.text);
    !has_blocks && criterion.text.chars().count() <= MAX_LINE_CHARS
}

/// The criterion's id and its words, or only their start if they do not fit.
pub fn in_brief(criterion: &Criterion) -> String {
    let id = line(&criterion.id, 40);
    if fits_a_line(criterion) {
        return format!("**{id}** {}", line(&criterion.text, MAX_LINE_CHARS));
    }
    let start = criterion.text.lines().next().unwrap_or_default();
    format!("**{id}** {} *(in full below)*", line(start, 120))
}

/// Adds those of `criteria` that [`in_brief`] cuts short.
pub fn add_in_full(page: &mut Page, criteria: &[Criterion]) {
    page.fold("In full", |page| {
        for criterion in criteria.iter().filter(|one| !fits_a_line(one)) {
            page.paragraph(&format!("**{}**", line(&criterion.id, 40)));
            page.paragraph(&text(&criterion.text, MAX_FULL_CHARS));
        }
    });
}
