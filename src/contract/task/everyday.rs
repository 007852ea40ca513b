//! Tells the sections of a task from a report that happens to use the same words, as in `AC: Frosty 3000`.
//!
//! A name such as "Acceptance criteria" means one thing. For a name that has everyday uses too, what follows it has to
//! look the part, or the issue has to be a task anyway. Text that is not taken for a section is still background.

use super::headings::{BOLD_LEVEL, Field, Heading};
use super::items::is_item;
use super::page::Line;
use super::path_list::names_a_file;
use crate::text::compiled;

/// How much a heading looks like that of a task's section.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Sure,
    /// It counts beside a section that is sure.
    Doubtful,
    /// It is one entry in a list of settings or readings.
    Data,
}

/// Makes ordinary text of the `headings` that only look like a task's. There is an entry for each of `lines`.
pub fn dismiss_look_alikes(lines: &[Line], headings: &mut [Option<Heading>]) {
    let likenesses: Vec<_> = (0..lines.len())
        .map(|index| likeness(lines, headings, index))
        .collect();
    let is_a_task = likenesses.contains(&Some(Likeness::Sure));
    for (heading, likeness) in headings.iter_mut().zip(likenesses) {
        if likeness == Some(Likeness::Data) || (likeness == Some(Likeness::Doubtful) && !is_a_task)
        {
            *heading = heading.take().and_then(Heading::without_meaning);
        }
    }
}

/// `None` unless a section of a task seems to start on the line at `index`.
fn likeness(lines: &[Line], headings: &[Option<Heading>], index: usize) -> Option<Likeness> {
    let heading = headings[index].as_ref()?;
    let field = heading.field?;
    let is_inline = heading.level >= BOLD_LEVEL && !heading.value.is_empty();
    let mut content = vec![heading.value.as_str()];
    if !is_inline {
        let below = lines.iter().zip(headings).skip(index + heading.height);
        // A section may start with a sub-heading, so only a known one ends it here.
        let own = below.take_while(|(_, next)| !next.as_ref().is_some_and(|next| next.is_known));
        content.extend(own.map(|(line, _)| line.text.as_str()));
    }
    let content = first_block(&content);

    let names_files = field.is_paths() && content.iter().any(|text| names_a_file(text));
    let neighbours = [index.checked_sub(1), Some(index + 1)];
    let is_among_data = neighbours
        .into_iter()
        .flatten()
        .any(|other| lines.get(other).is_some_and(is_a_reading) && headings[other].is_none());
    // To forbid a path by mistake costs nothing, and to overlook a ban does.
    let may_be_data = heading.is_everyday || field == Field::Allowed;
    if is_inline && is_among_data && may_be_data && !names_files {
        return Some(Likeness::Data);
    }
    let looks_the_part = match field {
        Field::Goal => content.iter().any(|text| is_a_phrase(text)),
        Field::Criteria => {
            !is_inline
                && content
                    .iter()
                    .any(|text| is_item(text) || is_a_phrase(text))
        }
        Field::Allowed | Field::Forbidden => names_files,
    };
    Some(if looks_the_part || !heading.is_everyday {
        Likeness::Sure
    } else {
        Likeness::Doubtful
    })
}

/// The lines up to the first heading that follows any text.
fn first_block<'a>(content: &[&'a str]) -> Vec<&'a str> {
    let is_heading = |text: &&str| text.starts_with('#') || text.trim_end().ends_with([':', '：']);
    let filled = content
        .iter()
        .copied()
        .filter(|text| !text.trim().is_empty());
    let from_text = filled.skip_while(|text| is_heading(text) && !is_item(text));
    from_text
        .take_while(|text| !is_heading(text) || is_item(text))
        .collect()
}

/// Whether `text` is words of a sentence, rather than a name or a figure.
fn is_a_phrase(text: &str) -> bool {
    compiled!(r"\p{L}\S*\s+\S*\p{Ll}|\p{Lo}{4}").is_match(text)
}

/// Whether `line` is like `Firmware: 1.2`.
fn is_a_reading(line: &Line) -> bool {
    // A counted `\w` would be compiled thirty times over, with all of Unicode's letters each time.
    let reading = compiled!(r"^\s*[*_]*(\p{L}[\w ./-]*?)[*_]*[:：][*_]*\s+\S");
    let name = reading.captures(&line.text).and_then(|found| found.get(1));
    name.is_some_and(|name| name.as_str().chars().count() <= 31)
}
