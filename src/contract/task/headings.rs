//! Finds an issue's headings, in whatever style they are written, and knows which are the task's own.

use icu_normalizer::ComposingNormalizerBorrowed;
use pulldown_cmark::{Event, Tag};

use super::items::{after_bullet, is_item};
use super::page::{Line, Page, events};
use super::path_list::names_a_file;
use crate::input::Problem;
use crate::text::compiled;

/// The part of a task that a section fills.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Goal,
    Criteria,
    Allowed,
    Forbidden,
}

impl Field {
    pub fn is_paths(self) -> bool {
        matches!(self, Self::Allowed | Self::Forbidden)
    }
}

/// Headings by their letters alone. Those without a field are common enough to end any section.
#[rustfmt::skip]
const HEADINGS: &[(Option<Field>, &[&str])] = &[
    (Some(Field::Goal), &["goal", "goals", "objective", "目的", "目標", "ゴール"]),
    (Some(Field::Criteria), &[
        "acceptancecriteria", "acceptancecriterion", "ac", "acs", "definitionofdone", "donewhen", "successcriteria",
        "受け入れ条件", "受け入れ基準", "受入条件", "受入基準", "受入れ条件", "受入れ基準", "完了条件", "完了基準", "完了の定義",
    ]),
    (Some(Field::Allowed), &[
        "allowedpaths", "allowedfiles", "許可パス", "許可するパス", "許可されたパス", "変更可能なパス",
        "変更してよいパス",
    ]),
    (Some(Field::Forbidden), &[
        "forbiddenpaths", "forbiddenfiles", "disallowedpaths", "禁止パス", "禁止するパス", "禁止されたパス", "変更禁止パス",
        "変更禁止のパス", "変更禁止ファイル",
    ]),
    (None, &[
        "note", "notes", "background", "context", "outofscope", "nongoals", "references", "背景", "備考", "補足", "参考",
        "対象外",
    ]),
];

/// Those of [`HEADINGS`] that a bug report may use in another sense.
#[rustfmt::skip]
const EVERYDAY: &[&str] = &["goal", "goals", "objective", "目標", "ac", "acs", "allowedfiles", "forbiddenfiles"];

/// The level of a line in bold, which is below that of `######`.
pub const BOLD_LEVEL: usize = 7;
/// The level of a plain label, such as `Goal:`.
pub const LABEL_LEVEL: usize = 8;

/// A line or two that start a section.
pub struct Heading {
    pub level: usize,
    /// How many lines it takes.
    pub height: usize,
    /// Whether it is one of [`HEADINGS`].
    pub is_known: bool,
    /// Whether it is one of [`EVERYDAY`].
    pub is_everyday: bool,
    pub field: Option<Field>,
    /// What follows on the same line, as in `**Goal:** cap it`.
    pub value: String,
}

impl Heading {
    fn new(text: &str, level: usize, height: usize) -> Self {
        let (name, value) = text.split_once([':', '：']).unwrap_or((text, ""));
        let known = look_up(name);
        let value = compiled!(r"^(\*\*|__)(\s|$)").replace(value, "");
        Self {
            level,
            height,
            is_known: known.is_some(),
            is_everyday: known.is_some_and(|(_, spelling)| EVERYDAY.contains(&spelling)),
            field: known.and_then(|(field, _)| field),
            value: value.trim().into(),
        }
    }

    /// What is left of it if its name means nothing to Galley. A label with its value is then no heading.
    pub fn without_meaning(self) -> Option<Self> {
        let is_heading = self.level < BOLD_LEVEL || self.value.is_empty();
        is_heading.then_some(Self {
            is_known: false,
            field: None,
            ..self
        })
    }

    /// The heading that `line` serves as, although Markdown does not make it one.
    fn from_label(line: &str) -> Option<Self> {
        if line.starts_with("  ") || line.starts_with(['\t', '>', '|']) || is_item(line) {
            return None;
        }
        let emphasis_tag = compiled!(r"(?i)(<details>)?</?(h[1-6]|b|strong|summary)>");
        let line = &*emphasis_tag.replace_all(line.trim(), "**");
        let level = if line.starts_with("**") {
            BOLD_LEVEL
        } else {
            LABEL_LEVEL
        };
        let mut heading = Self::new(line, level, 1);
        let is_bold_with_value = compiled!(r"^\*\*[^*]+[:：][^*]+\*\*$").is_match(line);
        if is_bold_with_value {
            heading.value = heading.value.trim_end_matches('*').to_owned();
        }
        // It is all bold, or ends in a colon. `**/test/**` is a glob.
        let stands_out = compiled!(r"^\*\*[^*/]+\*\*$|[:：](\*\*)?$").is_match(line);
        (stands_out || heading.is_known_label(line)).then_some(heading)
    }

    /// Whether `line`, which this was read from, uses a known name as a label and not as a word of prose.
    fn is_known_label(&self, line: &str) -> bool {
        let is_marked = compiled!(r"^([*_#＃■◆▼【\[［]|[^:：/`]{1,40}[:：])").is_match(line);
        let is_bare_name = self.field.is_some()
            && (line.contains(' ') || !line.is_ascii())
            && !line.ends_with(['.', '。']);
        let is_path = line.contains(['/', '.']) && !line.contains([' ', ':', '：']);
        // As in `Note: it is slow`.
        let is_remark = self.field.is_none() && !self.value.is_empty();
        self.is_known && (is_marked || is_bare_name) && !is_path && !is_remark
    }
}

/// The field and the spelling that [`HEADINGS`] has for `name`, which may give two languages, as in `Goal / 目的`.
fn look_up(name: &str) -> Option<(Option<Field>, &'static str)> {
    let name = ComposingNormalizerBorrowed::new_nfkc().normalize(name);
    let name = compiled!(r"\([^()]*\)").replace_all(&name, "");
    // `AC1` starts a criterion, not a section, and a heading that is struck through starts nothing.
    if compiled!(r"(?i)ac[- ]?\d|~~").is_match(&name) {
        return None;
    }
    name.split('/').map(letters).find_map(|name| {
        HEADINGS.iter().find_map(|(field, spellings)| {
            let spelling = spellings.iter().find(|known| is_meant(&name, known))?;
            Some((*field, *spelling))
        })
    })
}

/// The letters of `name`, in lower case.
fn letters(name: &str) -> String {
    let letters: String = name.chars().filter(|c| c.is_alphabetic()).collect();
    letters.to_lowercase()
}

/// Whether `name` is `known`. A long name is still plain with one letter wrong.
fn is_meant(name: &str, known: &str) -> bool {
    let forgives_a_slip =
        known.is_ascii() && known.len() >= 12 && known.len().abs_diff(name.len()) <= 1;
    name == known || (forgives_a_slip && strsim::osa_distance(name, known) == 1)
}

/// For each line, the heading that starts on it.
pub fn headings(lines: &[Line]) -> Result<Vec<Option<Heading>>, Problem> {
    let page = Page::new(lines);
    let mut headings: Vec<_> = lines
        .iter()
        .map(|line| Heading::from_label(&line.text))
        .collect();
    let mut is_code = vec![false; lines.len()];
    let mut quote_end = 0;
    let mut item_end = 0;
    for (event, range) in events(&page.text) {
        match event {
            Event::Start(Tag::BlockQuote(_)) => quote_end = range.end.max(quote_end),
            Event::Start(Tag::Item) => item_end = range.end.max(item_end),
            Event::Start(Tag::CodeBlock(_)) => {
                headings[page.lines(&range)].fill_with(|| None);
                is_code[page.lines(&range)].fill(true);
            }
            Event::Start(Tag::Heading { level, .. }) if range.start >= quote_end => {
                let span = page.lines(&range);
                // An underline makes a heading of the whole paragraph above it; people mean its last line.
                let height = span.len().min(2);
                let first = span.end - height;
                let is_rule_after_label =
                    height == 2 && headings[span.start..first].iter().any(Option::is_some);
                let text = lines[first].text.trim().trim_end_matches(" #");
                let heading = Heading::new(text, level as usize, height);
                // A stray indent puts a heading into the list item above it.
                if heading.is_known || (!is_rule_after_label && range.start >= item_end) {
                    headings[first] = Some(heading);
                }
            }
            _ => {}
        }
    }
    for (line, is_code) in lines.iter().zip(is_code) {
        if !is_code && let Some(problem) = misplaced_part(&line.text) {
            return Err(problem.on_line(Some(line.number)));
        }
    }
    Ok(headings)
}

/// The problem with a line that is meant as part of a task, but would pass for prose and so bind nobody.
fn misplaced_part(line: &str) -> Option<Problem> {
    let yaml_key =
        compiled!(r"^(acceptance_criteria|execution_policy):|^\s+(allowed|forbidden)_paths:");
    if yaml_key.is_match(line) {
        let fix = "Put a line with ```yaml before the task and a line with ``` after it.";
        return Some(Problem::new(
            "this looks like a YAML task outside a code block",
            fix,
        ));
    }
    let heading = Heading::new(after_bullet(line)?, LABEL_LEVEL, 1);
    let is_meant = !heading.is_everyday || names_a_file(&heading.value);
    (heading.field?.is_paths() && is_meant).then(|| {
        Problem::new(
            "this list item looks like the heading of a section",
            "If it names paths for Galley, remove its bullet or number. If not, reword it.",
        )
    })
}
