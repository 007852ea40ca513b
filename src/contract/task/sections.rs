//! Cuts an issue at its headings, in whatever style they are written, and names the task's own.

use pulldown_cmark::{Event, Tag};

use super::lists::is_item;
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
        "acceptancecriteria", "acceptancecriterion", "ac", "acs", "definitionofdone", "受け入れ条件", "受け入れ基準",
        "受入条件", "受入基準", "受入れ条件", "受入れ基準", "完了条件", "完了の定義",
    ]),
    (Some(Field::Allowed), &[
        "allowedpaths", "allowedpath", "allowedfiles", "許可パス", "許可するパス", "許可されたパス", "変更可能なパス",
        "変更してよいパス",
    ]),
    (Some(Field::Forbidden), &[
        "forbiddenpaths", "forbiddenpath", "forbiddenfiles", "禁止パス", "禁止するパス", "禁止されたパス", "変更禁止パス",
        "変更禁止のパス",
    ]),
    (None, &[
        "note", "notes", "background", "context", "outofscope", "nongoals", "references", "背景", "備考", "補足", "参考",
        "対象外",
    ]),
];

/// Below `######`: a line in bold, or one that ends in a colon.
const LABEL_LEVEL: usize = 7;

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
        let name = pattern!(r"[(（][^()（）]*[)）]").replace_all(name, "");
        let letters =
            |name: &str| name.chars().filter(|c| c.is_alphabetic()).collect::<String>().to_lowercase();
        // `AC1` starts a criterion, not a section.
        let is_id = pattern!(r"(?i)ac[- ]?\d").is_match(&name);
        let mut names = name.split('/').map(letters).filter(|_| !is_id);
        let known = names.find_map(|name| HEADINGS.iter().find(|(_, names)| names.contains(&name.as_str())));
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
        let line = line.trim();
        let mut heading = Self::new(line, LABEL_LEVEL, 1);
        if line.starts_with("**")
            && line
                .split_once([':', '：'])
                .is_some_and(|(name, rest)| name.matches("**").count() == 1 && !rest.starts_with("**"))
        {
            heading.value = heading.value.replacen("**", "", 1).trim().to_owned();
        }
        // `**/test/**` is a glob.
        let stands_out = pattern!(r"^\*\*[^*/]+\*\*$|[:：](\*\*)?$").is_match(line);
        let is_marked = pattern!(r"^(\*\*|__|[#■【]|[^:：/`]{1,40}[:：])").is_match(line);
        let is_path = line.contains('/') && !line.contains([' ', ':', '：']);
        let is_bare_name = heading.field.is_some() && line.contains(' ') && !line.ends_with('.');
        let is_remark = heading.field.is_none() && !heading.value.is_empty();
        (stands_out || heading.is_known && !is_path && !is_remark && (is_marked || is_bare_name))
            .then_some(heading)
    }
}

pub fn split(lines: &[Line]) -> Result<Vec<Section>, Problem> {
    let mut sections = Vec::new();
    let mut current = Section::default();
    let mut level = 0;
    // The level of the sub-headings that group the criteria, if there are any.
    let mut group = None;
    let mut has_items = false;
    let mut ends_at_blank = false;
    let mut rest = lines.iter().zip(headings(lines)?);
    while let Some((line, heading)) = rest.next() {
        let groups_criteria = |heading: &Heading| {
            let is_within = current.field == Some(Field::Criteria) && !heading.is_known;
            let is_deeper = heading.level > level || heading.level == LABEL_LEVEL;
            is_within && is_deeper && (!has_items || group.is_some_and(|group| heading.level >= group))
        };
        // "Only these:" in front of the paths, or a goal that introduces a list.
        let is_lead_in = |heading: &Heading| {
            current.field.is_some()
                && !heading.is_known
                && heading.level == LABEL_LEVEL
                && current.body.iter().rev().all(Line::is_blank)
        };
        match heading {
            Some(heading) if groups_criteria(&heading) => {
                group = group.or(Some(heading.level));
                // The blank line keeps a label from running on into the criterion above it.
                current.body.extend([Line { number: line.number, text: String::new() }, line.clone()]);
            }
            Some(heading) if !is_lead_in(&heading) => {
                let mut next =
                    Section { field: heading.field, heading: vec![line.clone()], body: Vec::new() };
                next.heading.extend(rest.by_ref().take(heading.height - 1).map(|(line, _)| line.clone()));
                let has_value = heading.field.is_some() && !heading.value.is_empty();
                if has_value {
                    next.body.push(Line { number: line.number, text: heading.value });
                }
                (level, group, has_items) = (heading.level, None, false);
                ends_at_blank =
                    has_value && heading.level == LABEL_LEVEL && heading.field != Some(Field::Criteria);
                sections.push(std::mem::replace(&mut current, next));
            }
            _ => {
                if ends_at_blank && line.is_blank() {
                    ends_at_blank = false;
                    sections.push(std::mem::take(&mut current));
                }
                has_items |= is_item(&line.text);
                current.body.push(line.clone());
            }
        }
    }
    sections.push(current);
    Ok(sections)
}

/// For each line, the heading that starts on it.
fn headings(lines: &[Line]) -> Result<Vec<Option<Heading>>, Problem> {
    let page = Page::new(lines);
    let mut headings: Vec<_> = lines.iter().map(|line| Heading::from_label(&line.text)).collect();
    let mut is_code = vec![false; lines.len()];
    let mut nested_until = 0;
    for (event, range) in events(&page.text) {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::Item) => nested_until = range.end.max(nested_until),
            Event::Start(Tag::CodeBlock(_)) => {
                headings[page.lines(&range)].fill_with(|| None);
                is_code[page.lines(&range)].fill(true);
            }
            Event::Start(Tag::Heading { level, .. }) if range.start >= nested_until => {
                let span = page.lines(&range);
                // An underline makes a heading of the whole paragraph above it; people mean its last line.
                let height = span.len().min(2);
                let first = span.end - height;
                let is_rule_after_label =
                    height == 2 && headings[span.start..first].iter().any(Option::is_some);
                let heading =
                    Heading::new(lines[first].text.trim().trim_end_matches(" #"), level as usize, height);
                if heading.is_known || !is_rule_after_label {
                    headings[first] = Some(heading);
                }
            }
            _ => {}
        }
    }
    let yaml_key = pattern!(r"^(acceptance_criteria|execution_policy):|^\s+(allowed|forbidden)_paths:");
    match lines.iter().zip(is_code).find(|(line, is_code)| !is_code && yaml_key.is_match(&line.text)) {
        Some((line, _)) => {
            let fix = "Put a line with ```yaml before the task and a line with ``` after it.";
            Err(Problem::new("this looks like a YAML task outside a code block", fix)
                .on_line(Some(line.number)))
        }
        None => Ok(headings),
    }
}
