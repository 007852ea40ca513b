//! Cuts an issue at its headings, in whatever style they are written, and names the task's own.

use icu_normalizer::ComposingNormalizerBorrowed;
use pulldown_cmark::{Event, Tag};

use super::lists::{is_item, item};
use super::page::{Line, Page, events, join, pattern};
use crate::contract::Problem;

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
const BOLD_LEVEL: usize = 7;
const LABEL_LEVEL: usize = 8;

#[derive(Default)]
pub struct Section {
    pub field: Option<Field>,
    pub heading: Vec<Line>,
    pub body: Vec<Line>,
}

impl Section {
    /// An issue form's field that was left empty, or one of the task's that says "none".
    pub fn is_unanswered(&self) -> bool {
        let text = join(&self.body);
        let says_none = pattern!(r"(?i)^[-*_ ]*(none|n/a|tbd|なし|特になし|-|)[*_.。]*$").is_match(&text);
        text == "_No response_" || self.field.is_some() && says_none
    }
}

struct Heading {
    level: usize,
    /// How many lines it takes.
    height: usize,
    is_known: bool,
    field: Option<Field>,
    /// What follows on the same line, as in `**Goal:** cap it`.
    value: String,
}

impl Heading {
    fn new(text: &str, level: usize, height: usize) -> Self {
        let (name, value) = text.split_once([':', '：']).unwrap_or((text, ""));
        let name = ComposingNormalizerBorrowed::new_nfkc().normalize(name);
        let name = pattern!(r"\([^()]*\)").replace_all(&name, "");
        let letters =
            |name: &str| name.chars().filter(|c| c.is_alphabetic()).collect::<String>().to_lowercase();
        // `AC1` starts a criterion, not a section.
        let is_id = pattern!(r"(?i)ac[- ]?\d").is_match(&name);
        let mut names = name.split('/').map(letters).filter(|_| !is_id);
        // A long name is still plain with one letter wrong.
        let is_meant = |name: &str, known: &str| {
            name == known
                || known.is_ascii()
                    && known.len() >= 12
                    && known.len().abs_diff(name.len()) <= 1
                    && strsim::osa_distance(name, known) == 1
        };
        let known =
            names.find_map(|name| HEADINGS.iter().find(|(_, all)| all.iter().any(|it| is_meant(&name, it))));
        let value = pattern!(r"^(\*\*|__)(\s|$)").replace(value, "");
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
        let line =
            &*pattern!(r"(?i)(<details>)?</?(h[1-6]|b|strong|summary)>").replace_all(line.trim(), "**");
        let mut heading = Self::new(line, if line.starts_with("**") { BOLD_LEVEL } else { LABEL_LEVEL }, 1);
        if pattern!(r"^\*\*[^*]+[:：][^*]+\*\*$").is_match(line) {
            heading.value = heading.value.trim_end_matches('*').to_owned();
        }
        // `**/test/**` is a glob.
        let stands_out = pattern!(r"^\*\*[^*/]+\*\*$|[:：](\*\*)?$").is_match(line);
        let is_marked = pattern!(r"^([*_#＃■◆▼【\[［]|[^:：/`]{1,40}[:：])").is_match(line);
        let is_path = line.contains(['/', '.']) && !line.contains([' ', ':', '：']);
        let is_bare_name = heading.field.is_some()
            && (line.contains(' ') || !line.is_ascii())
            && !line.ends_with(['.', '。']);
        let is_remark = heading.field.is_none() && !heading.value.is_empty();
        (stands_out || heading.is_known && !is_path && !is_remark && (is_marked || is_bare_name))
            .then_some(heading)
    }
}

/// The section that is being filled.
#[derive(Default)]
struct Open {
    section: Section,
    level: usize,
    /// The level of the sub-headings that group its entries, if it has any.
    group: Option<usize>,
    has_entries: bool,
    /// `Goal: cap it` takes only its own paragraph.
    ends_at_blank: bool,
}

impl Open {
    fn new(heading: Heading, lines: Vec<Line>) -> Self {
        let Heading { field, level, value, .. } = heading;
        let has_value = field.is_some() && !value.is_empty();
        let body = Vec::from_iter(has_value.then(|| Line { number: lines[0].number, text: value }));
        let ends_at_blank = has_value && level >= BOLD_LEVEL && field != Some(Field::Criteria);
        Self {
            section: Section { field, heading: lines, body },
            level,
            group: None,
            has_entries: has_value,
            ends_at_blank,
        }
    }

    /// Whether `heading` introduces more of this section, rather than a new one.
    fn continues_under(&self, heading: &Heading) -> bool {
        let Some(field) = self.section.field.filter(|_| !heading.is_known) else { return false };
        let is_deeper = heading.level > self.level || heading.level == LABEL_LEVEL;
        let is_group = !self.has_entries || self.group.is_some_and(|group| heading.level >= group);
        let is_lead_in = heading.level == LABEL_LEVEL && self.level < LABEL_LEVEL && field != Field::Criteria;
        is_deeper && is_group || is_lead_in
    }

    fn push_subheading(&mut self, line: &Line, level: usize) {
        if !self.has_entries {
            self.group = Some(self.group.map_or(level, |group| group.min(level)));
        } else if self.section.body.last().is_some_and(|last| !last.is_blank()) {
            // Keeps a label from running on into the list item above it.
            self.section.body.push(Line { number: line.number, text: String::new() });
        }
        self.section.body.push(line.clone());
    }

    fn push(&mut self, line: &Line) {
        let is_list = self.section.field == Some(Field::Criteria);
        self.has_entries |= if is_list { is_item(&line.text) } else { !line.is_blank() };
        self.section.body.push(line.clone());
    }
}

pub fn split(lines: &[Line]) -> Result<Vec<Section>, Problem> {
    let mut sections = Vec::new();
    let mut open = Open::default();
    let mut rest = lines.iter().zip(headings(lines)?);
    while let Some((line, heading)) = rest.next() {
        match heading {
            Some(heading) if open.continues_under(&heading) => open.push_subheading(line, heading.level),
            Some(heading) => {
                let underline = rest.by_ref().take(heading.height - 1).map(|(line, _)| line);
                let lines = [line].into_iter().chain(underline).cloned().collect();
                sections.push(std::mem::replace(&mut open, Open::new(heading, lines)).section);
            }
            None => {
                if open.ends_at_blank && line.is_blank() {
                    sections.push(std::mem::take(&mut open).section);
                }
                open.push(line);
            }
        }
    }
    sections.push(open.section);
    Ok(sections)
}

/// For each line, the heading that starts on it.
fn headings(lines: &[Line]) -> Result<Vec<Option<Heading>>, Problem> {
    let page = Page::new(lines);
    let mut headings: Vec<_> = lines.iter().map(|line| Heading::from_label(&line.text)).collect();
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
                let heading =
                    Heading::new(lines[first].text.trim().trim_end_matches(" #"), level as usize, height);
                // A stray indent puts a heading into the list item above it.
                if heading.is_known || !is_rule_after_label && range.start >= item_end {
                    headings[first] = Some(heading);
                }
            }
            _ => {}
        }
    }
    lines.iter().zip(is_code).filter(|(_, is_code)| !is_code).try_for_each(|(line, _)| refuse_stray(line))?;
    Ok(headings)
}

/// A part of a task that would otherwise pass for prose, and so bind nobody.
fn refuse_stray(line: &Line) -> Result<(), Problem> {
    let yaml_key = pattern!(r"^(acceptance_criteria|execution_policy):|^\s+(allowed|forbidden)_paths:");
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
