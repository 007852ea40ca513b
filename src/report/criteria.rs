//! A criterion's words, where there is room for one line and where there is room for all.

use super::markdown::{Page, line, text};
use crate::contract::Criterion;
use crate::text::compiled;

const MAX_LINE_CHARS: usize = 600;
const MAX_START_CHARS: usize = 160;
const MAX_FULL_CHARS: usize = 6000;

/// Whether one line can hold `criterion`. It cannot hold a review's paragraphs, a list, a table, a quote or a block of code.
fn fits_a_line(criterion: &Criterion) -> bool {
    let has_blocks =
        compiled!(r"^>.*\n|\n\s*(\n|[-*+] |\d+\. |\||>|```)").is_match(&criterion.text);
    !has_blocks && criterion.text.chars().count() <= MAX_LINE_CHARS
}

/// The criterion's id and its words, or only their start if they do not fit.
pub fn in_brief(criterion: &Criterion) -> String {
    let id = line(&criterion.id, 40);
    if fits_a_line(criterion) {
        return format!("**{id}** {}", line(&criterion.text, MAX_LINE_CHARS));
    }
    let start = line(&own_words(&criterion.text), MAX_START_CHARS);
    format!("**{id}** {start} *(in full below)*")
}

/// The prose of `text` up to its first table or block of code, run together and without what it quotes.
fn own_words(text: &str) -> String {
    let lines = text.lines().map(str::trim);
    let prose = lines.take_while(|line| !compiled!(r"^(\||```|~~~)").is_match(line));
    let mut words = String::new();
    let mut follows_a_gap = false;
    for line in prose {
        if line.is_empty() || line.starts_with('>') {
            follows_a_gap = true;
            continue;
        }
        let item = compiled!(r"^([-*+]|\d+\.) +").replace(line, "");
        let starts_a_block = follows_a_gap || item != line;
        let has_an_end = words.is_empty() || words.ends_with(['.', ',', ':', ';', '!', '?']);
        words += if starts_a_block && !has_an_end {
            "; "
        } else {
            " "
        };
        words += &item;
        follows_a_gap = false;
    }
    if words.is_empty() {
        return text.lines().next().unwrap_or_default().to_owned();
    }
    words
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
