//! Recognises the items of a list, in the many ways that people mark them.

use crate::text::compiled;

/// What follows a line's bullet, number or checkbox.
pub fn after_bullet(line: &str) -> Option<&str> {
    let marker = compiled!(
        r"(?x) ^\s* (?: (?: [-*+–—ー] | \d{1,3}[.)] | [a-z]\) ) (?:\s+|$) | [•·・･●○◦▪‣－＊＋→▶➡☐☑✓✔✅□①-⑳] \u{FE0F}? \s* | [(（]\d{1,3}[)）]\s*
            | \d{1,3}[．）、]\s* | [\[［][\sxX]?[\]］]\s+ ) (?: [\[［][\sxX]?[\]］](?:\s+|$) )?"
    );
    // With no space after the marker, `-v` and `1.5` are text, but `-Empty` and `1.空` are items.
    let tight = compiled!(r"^\s*(?:-|\d{1,3}[.)])(\p{Lu}\p{Ll}|[\p{Lo}`「])");
    let start = match marker.find(line) {
        Some(marker) => marker.end(),
        None => tight.captures(line)?.get(1)?.start(),
    };
    Some(&line[start..])
}

/// Splits `AC1: text` into its number and its text.
pub fn split_id(text: &str) -> Option<(&str, &str)> {
    let id = compiled!(
        r"(?i)^(?:\#+\s+)?(?:\*\*|__|\[)?AC[- ]?([0-9]{1,4}(?:\.[0-9]{1,3})*)(?:\*\*|__|\])?(?:\s*[:：.)–—-](?:\*\*|__\s)?\s*|\s+|$)"
    );
    let found = id.captures(text)?;
    Some((found.get(1)?.as_str(), &text[found.get_match().end()..]))
}

/// Whether `line` starts an item, with a bullet or with an id.
pub fn is_item(line: &str) -> bool {
    after_bullet(line).is_some() || split_id(line).is_some()
}

/// The indentation in columns. A tab or a full-width space counts as four.
pub fn indent_width(text: &str) -> usize {
    text.chars()
        .take_while(|c| c.is_whitespace())
        .map(|c| if matches!(c, '\t' | '\u{3000}') { 4 } else { 1 })
        .sum()
}
