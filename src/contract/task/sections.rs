//! Cuts an issue into sections at its headings.

use super::everyday::dismiss_look_alikes;
use super::headings::{BOLD_LEVEL, Field, Heading, LABEL_LEVEL, headings};
use super::items::is_item;
use super::page::{Line, join};
use crate::input::Problem;
use crate::text::compiled;

/// A heading and the lines under it. The text before the first heading is a section too.
#[derive(Default)]
pub struct Section {
    pub field: Option<Field>,
    pub heading: Vec<Line>,
    pub body: Vec<Line>,
}

impl Section {
    /// Whether it is an issue form's field that was left empty, or one of the task's that says "none".
    pub fn is_unanswered(&self) -> bool {
        let text = join(&self.body);
        let says_none =
            compiled!(r"(?i)^[-*_ ]*(none|n/a|tbd|なし|特になし|-|)[*_.。]*$").is_match(&text);
        text == "_No response_" || (self.field.is_some() && says_none)
    }
}

/// The section that is being filled.
#[derive(Default)]
struct OpenSection {
    section: Section,
    level: usize,
    /// The level of the sub-headings that group its entries, if it has any.
    group: Option<usize>,
    has_entries: bool,
    /// Whether it takes only its own paragraph, as `Goal: cap it` does.
    ends_at_blank: bool,
}

impl OpenSection {
    fn new(heading: Heading, lines: Vec<Line>) -> Self {
        let Heading {
            field,
            level,
            value,
            ..
        } = heading;
        let has_value = field.is_some() && !value.is_empty();
        let mut body = Vec::new();
        if has_value {
            body.push(Line {
                number: lines[0].number,
                text: value,
            });
        }
        let ends_at_blank = has_value && level >= BOLD_LEVEL && field != Some(Field::Criteria);
        Self {
            section: Section {
                field,
                heading: lines,
                body,
            },
            level,
            group: None,
            has_entries: has_value,
            ends_at_blank,
        }
    }

    /// Whether `heading` introduces more of this section, rather than a new one.
    fn continues_under(&self, heading: &Heading) -> bool {
        let Some(field) = self.section.field.filter(|_| !heading.is_known) else {
            return false;
        };
        let is_deeper = heading.level > self.level || heading.level == LABEL_LEVEL;
        let is_group = !self.has_entries || self.group.is_some_and(|group| heading.level >= group);
        let is_lead_in =
            heading.level == LABEL_LEVEL && self.level < LABEL_LEVEL && field != Field::Criteria;
        (is_deeper && is_group) || is_lead_in
    }

    fn push_subheading(&mut self, line: &Line, level: usize) {
        let follows_text = self
            .section
            .body
            .last()
            .is_some_and(|last| !last.is_blank());
        if !self.has_entries {
            self.group = Some(self.group.map_or(level, |group| group.min(level)));
        } else if follows_text {
            // Keeps a label from running on into the list item above it.
            self.section.body.push(Line {
                number: line.number,
                text: String::new(),
            });
        }
        self.section.body.push(line.clone());
    }

    fn push(&mut self, line: &Line) {
        let is_list = self.section.field == Some(Field::Criteria);
        self.has_entries |= if is_list {
            is_item(&line.text)
        } else {
            !line.is_blank()
        };
        self.section.body.push(line.clone());
    }
}

/// The sections of `lines`, in order.
pub fn split(lines: &[Line]) -> Result<Vec<Section>, Problem> {
    let mut sections = Vec::new();
    let mut open = OpenSection::default();
    let mut headings = headings(lines)?;
    dismiss_look_alikes(lines, &mut headings);
    let mut rest = lines.iter().zip(headings);
    while let Some((line, heading)) = rest.next() {
        match heading {
            Some(heading) if open.continues_under(&heading) => {
                open.push_subheading(line, heading.level)
            }
            Some(heading) => {
                let underline = rest.by_ref().take(heading.height - 1).map(|(line, _)| line);
                let lines = [line].into_iter().chain(underline).cloned().collect();
                sections.push(open.section);
                open = OpenSection::new(heading, lines);
            }
            None => {
                if open.ends_at_blank && line.is_blank() {
                    sections.push(open.section);
                    open = OpenSection::default();
                }
                open.push(line);
            }
        }
    }
    sections.push(open.section);
    Ok(sections)
}
