//! Finds an issue's headings, in whatever style they are written, and knows which are the task's own.

use icu_normalizer::ComposingNormalizerBorrowed;
use pulldown_cmark::{Event, Tag};

use super::lists::{is_item, item};
use super::page::{Line, Page, events};
use crate::input::Problem;
use crate::text::compiled;

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Goal,
    Criteria,
    Allowed,
    Forbidden,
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

/// Levels below `######`, for lines that only look like headings.
pub const BOLD_LEVEL: usize = 7;
pub const LABEL_LEVEL: usize = 8;

pub struct Heading {
    pub level: usize,
    /// How many lines it takes.
    pub height: usize,
    pub is_known: bool,
    pub field: Option<Field>,
    /// What follows on the same line, as in `**Goal:** cap it`.
    pub value: String,
}

impl Heading {
    fn new(text: &str, level: usize, height: usize) -> Self {
        let (name, value) = text.split_once([':', '：']).unwrap_or((text, ""));
        let name = ComposingNormalizerBorrowed::new_nfkc().normalize(name);
        let name = compiled!(r"\([^()]*\)").replace_all(&name, "");
        let letters = |name: &str| {
            name.chars()
                .filter(|c| c.is_alphabetic())
                .collect::<String>()
                .to_lowercase()
        };
        // `AC1` starts a criterion, not a section.
        let is_id = compiled!(r"(?i)ac[- ]?\d").is_match(&name);
        let mut names = name.split('/').map(letters).filter(|_| !is_id);
        // A long name is still plain with one letter wrong.
        let is_meant = |name: &str, known: &str| {
            name == known
                || known.is_ascii()
                    && known.len() >= 12
                    && known.len().abs_diff(name.len()) <= 1
                    && strsim::osa_distance(name, known) == 1
        };
        let known = names.find_map(|name| {
            HEADINGS
                .iter()
                .find(|(_, all)| all.iter().any(|it| is_meant(&name, it)))
        });
        let value = compiled!(r"^(\*\*|__)(\s|$)").replace(value, "");
        Self {
            level,
            height,
            is_known: known.is_some(),
            field: known.and_then(|(field, _)| *field),
            value: value.trim().into(),
        }
    }

    /// A line that serves as a heading though Markdown does not make it one.
    fn from_label(line: &str) -> Option<Self> {
        if line.starts_with("  ") || line.starts_with(['\t', '>', '|']) || is_item(line) {
            return None;
        }
        let line = &*compiled!(r"(?i)(<details>)?</?(h[1-6]|b|strong|summary)>")
            .replace_all(line.trim(), "**");
        let mut heading = Self::new(
            line,
            if line.starts_with("**") {
                BOLD_LEVEL
            } else {
                LABEL_LEVEL
            },
            1,
        );
        if compiled!(r"^\*\*[^*]+[:：][^*]+\*\*$").is_match(line) {
            heading.value = heading.value.trim_end_matches('*').to_owned();
        }
        // `**/test/**` is a glob.
        let stands_out = compiled!(r"^\*\*[^*/]+\*\*$|[:：](\*\*)?$").is_match(line);
        let is_marked = compiled!(r"^([*_#＃■◆▼【\[［]|[^:：/`]{1,40}[:：])").is_match(line);
        let is_path = line.contains(['/', '.']) && !line.contains([' ', ':', '：']);
        let is_bare_name = heading.field.is_some()
            && (line.contains(' ') || !line.is_ascii())
            && !line.ends_with(['.', '。']);
        let is_remark = heading.field.is_none() && !heading.value.is_empty();
        (stands_out || heading.is_known && !is_path && !is_remark && (is_marked || is_bare_name))
            .then_some(heading)
    }
}

/// For each line, the heading that starts on it.
pub fn headings(lines: &[Line]) -> Result<Vec<Option<Heading>>, Problem> {
    let page = Page::new(lines);
    let mut headings: Vec<_> = lines
        .iter()
        .map(|line| Heading::from_label(&line.text))
        .collect();
    let mut is_code = vec![false; lines.len()];
    let (mut quote_end, mut item_end) = (0, 0);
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
                let heading = Heading::new(
                    lines[first].text.trim().trim_end_matches(" #"),
                    level as usize,
                    height,
                );
                // A stray indent puts a heading into the list item above it.
                if heading.is_known || !is_rule_after_label && range.start >= item_end {
                    headings[first] = Some(heading);
                }
            }
            _ => {}
        }
    }
    lines
        .iter()
        .zip(is_code)
        .filter(|(_, is_code)| !is_code)
        .try_for_each(|(line, _)| refuse_stray(line))?;
    Ok(headings)
}

/// A part of a task that would otherwise pass for prose, and so bind nobody.
fn refuse_stray(line: &Line) -> Result<(), Problem> {
    let yaml_key =
        compiled!(r"^(acceptance_criteria|execution_policy):|^\s+(allowed|forbidden)_paths:");
    let listed = item(&line.text).map(|text| Heading::new(text, LABEL_LEVEL, 1));
    let problem = if yaml_key.is_match(&line.text) {
        let fix = "Put a line with ```yaml before the task and a line with ``` after it.";
        Problem::new("this looks like a YAML task outside a code block", fix)
    } else if listed.is_some_and(|it| matches!(it.field, Some(Field::Allowed | Field::Forbidden))) {
        let fix = "If it names paths for Galley, remove its bullet or number. If not, reword it.";
        Problem::new("this list item looks like the heading of a section", fix)
    } else {
        return Ok(());
    };
    Err(problem.on_line(Some(line.number)))
}
