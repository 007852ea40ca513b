//! Sorts an issue's sections into the fields of a task.

use super::criterion::WrittenCriterion;
use super::headings::Field;
use super::page::{Line, join};
use super::struck::without_struck;
use super::{criteria_list, path_list, sections};
use crate::input::Problem;
use crate::input::yaml::At;

/// What becomes of a section that is headed "Goal".
#[derive(Clone, Copy, PartialEq)]
pub enum GoalSection {
    IsTheGoal,
    /// The issue's YAML block has a goal already.
    IsBackground,
}

/// What an issue says in Markdown, not yet checked.
#[derive(Default)]
pub struct IssueText {
    pub goal: String,
    pub criteria: Vec<WrittenCriterion>,
    pub allowed_paths: Vec<At<String>>,
    pub forbidden_paths: Vec<At<String>>,
    /// All that is in no other field.
    pub background: String,
}

impl IssueText {
    pub fn read(lines: &[Line], goal_section: GoalSection) -> Result<Self, Problem> {
        let mut text = Self::default();
        let mut goals = Vec::new();
        let mut background = Vec::new();
        for section in sections::split(lines)? {
            if section.is_unanswered() {
                continue;
            }
            let body = section.body;
            let mut prose = Vec::new();
            match section.field {
                Some(Field::Goal) if goal_section == GoalSection::IsTheGoal => {
                    goals.push(join(&without_struck(&body)))
                }
                Some(Field::Criteria) => {
                    text.criteria.extend(criteria_list::read(&body, &mut prose))
                }
                Some(Field::Allowed) => text
                    .allowed_paths
                    .extend(path_list::read(&without_struck(&body), &mut prose)?),
                Some(Field::Forbidden) => text
                    .forbidden_paths
                    .extend(path_list::read(&without_struck(&body), &mut prose)?),
                Some(Field::Goal) | None => prose = body,
            }
            if section.field.is_none() || !prose.iter().all(Line::is_blank) {
                background.extend(section.heading);
                background.extend(prose);
            }
        }
        text.goal = goals.join("\n\n").trim().to_owned();
        text.background = join(&background);
        Ok(text)
    }
}
