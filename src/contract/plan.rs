//! The planner's answer: criteria for one pull request, or a split of the work into several.
//!
//! As in `answers`, the field comments are part of the prompt.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::answers::{Answer, NO_QUESTIONS, same_id};
use super::task::EvidenceKind;
use crate::input::quoted;
use crate::text::without_invisible;

const MAX_PARTS: usize = 20;
/// A plan within these sizes is shown whole, so nobody approves what they could not read.
pub const MAX_PLAN_ITEM_CHARS: usize = 2000;
pub const MAX_APPROACH_CHARS: usize = 8000;
const MAX_PLAN_CHARS: usize = 28_000;
const MAX_PLAN_ITEMS: usize = 300;
const MAX_TITLE_CHARS: usize = 200;
const MAX_CRITERIA: usize = 100;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub status: PlanStatus,
    /// One sentence.
    #[serde(default)]
    pub goal: String,
    /// How to build it, in a few sentences.
    #[serde(default)]
    pub approach: String,
    /// Empty if the work is split into tasks.
    #[serde(default)]
    pub criteria: Vec<PlannedCriterion>,
    /// The paths that are likely to change.
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub risks: Vec<String>,
    /// Only for work that is too large for one pull request.
    #[serde(default)]
    pub tasks: Vec<PlannedTask>,
    /// Only with needs_input.
    #[serde(default)]
    pub questions: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Ready,
    NeedsInput,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlannedCriterion {
    pub text: String,
    #[serde(default)]
    pub evidence: EvidenceKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlannedTask {
    /// T1, T2 and so on.
    pub id: String,
    /// The title of its issue.
    pub title: String,
    pub goal: String,
    pub criteria: Vec<PlannedCriterion>,
    /// The ids of the tasks that have to be merged before this one starts.
    #[serde(default)]
    pub after: Vec<String>,
    /// True for the last task: its acceptance tests are written before its code.
    #[serde(default)]
    pub skeleton: bool,
}

impl Answer for Plan {
    fn flaw(&self) -> Option<&'static str> {
        match self.status {
            PlanStatus::Ready => (self.tasks.is_empty() && is_blank(&self.criteria))
                .then_some("the status is ready, but criteria is empty or has a blank one"),
            PlanStatus::NeedsInput => self.questions.is_empty().then_some(NO_QUESTIONS),
        }
    }
}

impl Plan {
    pub fn is_split(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// What keeps a ready plan from being shown or worked, in words for the planner.
    pub fn fault(&self) -> Option<String> {
        if self.status != PlanStatus::Ready {
            return None;
        }
        self.excess().or_else(|| self.fault_of_split())
    }

    /// The plan as it is kept: without invisible text, and with each task after those that it needs. A split into one
    /// task is no split.
    pub fn tidied(mut self) -> Self {
        for text in self.texts_mut() {
            without_invisible(text).trim().clone_into(text);
        }
        if let Ok(order) = self.order() {
            self.tasks = order.iter().map(|&at| self.tasks[at].clone()).collect();
        }
        if self.tasks.len() == 1 {
            self.criteria = self.tasks.remove(0).criteria;
        }
        self
    }

    /// The plan with at least one task. Work that is not split becomes one of this `title`.
    pub fn with_tasks(mut self, title: &str) -> Self {
        if !self.is_split() {
            self.tasks.push(PlannedTask {
                id: "T1".into(),
                title: title.into(),
                goal: self.goal.clone(),
                criteria: std::mem::take(&mut self.criteria),
                after: Vec::new(),
                skeleton: false,
            });
        }
        self
    }

    /// The places in `tasks` of those that the task at `index` comes after.
    pub fn prerequisites(&self, index: usize) -> Vec<usize> {
        let after = &self.tasks[index].after;
        let places = 0..self.tasks.len();
        places
            .filter(|&place| after.iter().any(|id| same_id(id, &self.tasks[place].id)))
            .collect()
    }

    fn excess(&self) -> Option<String> {
        if self.tasks.len() > MAX_PARTS {
            let tasks = self.tasks.len();
            return Some(format!("it has {tasks} tasks, and {MAX_PARTS} is the most"));
        }
        let mut plan = self.clone();
        let approach = std::mem::take(&mut plan.approach).chars().count();
        let items = plan.texts_mut();
        let sizes: Vec<_> = items.iter().map(|text| text.chars().count()).collect();
        let is_too_long = approach > MAX_APPROACH_CHARS
            || sizes.len() > MAX_PLAN_ITEMS
            || sizes.iter().any(|&size| size > MAX_PLAN_ITEM_CHARS)
            || approach + sizes.iter().sum::<usize>() > MAX_PLAN_CHARS;
        is_too_long.then(|| {
            format!(
                "it is too long to read. Keep the approach within {MAX_APPROACH_CHARS} characters, any other text within \
                 {MAX_PLAN_ITEM_CHARS}, and the whole within {MAX_PLAN_CHARS} characters and {MAX_PLAN_ITEMS} items"
            )
        })
    }

    fn fault_of_split(&self) -> Option<String> {
        for (index, task) in self.tasks.iter().enumerate() {
            if let Some(fault) = self.fault_of_task(index) {
                return Some(format!("the task {} {fault}", quoted(&task.id)));
            }
        }
        let stuck = self.order().err()?;
        let ids: Vec<_> = stuck.iter().map(|&at| quoted(&self.tasks[at].id)).collect();
        Some(format!(
            "`after` has a cycle, so these tasks could never start: {}",
            ids.join(", ")
        ))
    }

    fn fault_of_task(&self, index: usize) -> Option<String> {
        let task = &self.tasks[index];
        let is_known = |id: &&String| self.tasks.iter().any(|other| same_id(&other.id, id));
        let mut earlier = self.tasks[..index].iter();
        if earlier.any(|other| same_id(&other.id, &task.id)) {
            Some("has the id of another".into())
        } else if [&task.id, &task.title, &task.goal]
            .into_iter()
            .any(|text| shows_nothing(text))
        {
            Some("needs an id, a title and a goal".into())
        } else if task.title.chars().count() > MAX_TITLE_CHARS {
            Some(format!("has a title of over {MAX_TITLE_CHARS} characters"))
        } else if is_blank(&task.criteria) {
            Some("has no criteria, or a blank one".into())
        } else if task.criteria.len() > MAX_CRITERIA {
            Some(format!("has over {MAX_CRITERIA} criteria"))
        } else {
            let unknown = task.after.iter().find(|id| !is_known(id))?;
            Some(format!("comes after the unknown id {}", quoted(unknown)))
        }
    }

    fn order(&self) -> Result<Vec<usize>, Vec<usize>> {
        working_order(self.tasks.len(), |index| self.prerequisites(index))
    }

    /// Every text that people are shown.
    fn texts_mut(&mut self) -> Vec<&mut String> {
        let mut texts = vec![&mut self.goal, &mut self.approach];
        texts.extend(self.files.iter_mut().chain(&mut self.risks));
        texts.extend(
            self.criteria
                .iter_mut()
                .map(|criterion| &mut criterion.text),
        );
        for task in &mut self.tasks {
            texts.extend([&mut task.title, &mut task.goal]);
            texts.extend(
                task.criteria
                    .iter_mut()
                    .map(|criterion| &mut criterion.text),
            );
        }
        texts
    }
}

/// The places of `count` tasks, each after its `prerequisites` and otherwise in the given order. If some wait for each
/// other, the error lists all that could never start.
pub fn working_order(
    count: usize,
    prerequisites: impl Fn(usize) -> Vec<usize>,
) -> Result<Vec<usize>, Vec<usize>> {
    let mut order = Vec::new();
    let mut waiting: Vec<_> = (0..count).collect();
    while !waiting.is_empty() {
        let is_free = |&index: &usize| prerequisites(index).iter().all(|at| order.contains(at));
        let Some(first_free) = waiting.iter().position(is_free) else {
            return Err(waiting);
        };
        order.push(waiting.remove(first_free));
    }
    Ok(order)
}

fn is_blank(criteria: &[PlannedCriterion]) -> bool {
    criteria.is_empty()
        || criteria
            .iter()
            .any(|criterion| shows_nothing(&criterion.text))
}

fn shows_nothing(text: &str) -> bool {
    without_invisible(text).trim().is_empty()
}

#[cfg(test)]
impl Plan {
    /// A ready plan with these tasks, each given as its id and the ids that it comes after.
    pub fn split_into(tasks: &[(&str, &[&str])]) -> Self {
        let tasks = tasks.iter().map(|(id, after)| {
            serde_json::json!({
                "id": id, "title": format!("Build {id}"), "goal": format!("{id} is there"), "after": after,
                "criteria": [{"text": format!("{id} works")}],
            })
        });
        let plan = serde_json::json!({
            "status": "ready", "goal": "Build it all", "approach": "Bottom up.", "tasks": Vec::from_iter(tasks),
        });
        serde_json::from_value(plan).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_split_that_cannot_be_worked_is_sent_back_with_its_fault() {
        let ids: Vec<_> = (0..=MAX_PARTS).map(|number| format!("T{number}")).collect();
        let many: Vec<(&str, &[&str])> = ids.iter().map(|id| (id.as_str(), &[][..])).collect();
        let mut without_criteria = Plan::split_into(&[("A", &[])]);
        without_criteria.tasks[0].criteria[0].text = "\u{200b}".into();
        let mut wordy = Plan::split_into(&[("A", &[])]);
        wordy.risks.push("x".repeat(MAX_PLAN_ITEM_CHARS + 1));
        let plans = [
            Plan::split_into(&[("A", &["B"]), ("B", &["a"]), ("C", &[])]),
            Plan::split_into(&[("A", &["A"])]),
            Plan::split_into(&[("A", &[]), ("B", &["Z"])]),
            Plan::split_into(&[("A", &[]), ("a", &[])]),
            Plan::split_into(&[(" ", &[])]),
            Plan::split_into(&many),
            without_criteria,
            wordy,
        ];
        insta::assert_snapshot!(plans.map(|plan| plan.fault().unwrap()).join("\n"), @"
        `after` has a cycle, so these tasks could never start: `A`, `B`
        `after` has a cycle, so these tasks could never start: `A`
        the task `B` comes after the unknown id `Z`
        the task `a` has the id of another
        the task `` needs an id, a title and a goal
        it has 21 tasks, and 20 is the most
        the task `A` has no criteria, or a blank one
        it is too long to read. Keep the approach within 8000 characters, any other text within 2000, and the whole within 28000 characters and 300 items
        ");
        assert_eq!(Plan::split_into(&many[1..]).fault(), None);
    }

    #[test]
    fn a_split_into_one_task_is_no_split() {
        let plan = Plan::split_into(&[("A", &[])]).tidied();
        assert!(!plan.is_split());
        assert_eq!(plan.criteria[0].text, "A works");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn in_a_plan_that_is_kept_each_task_follows_those_that_it_needs(
            after in prop::collection::vec(prop::sample::subsequence(vec!["A", "B", "C", "D"], 0..2), 4),
        ) {
            let tasks: Vec<_> = ["A", "B", "C", "D"].into_iter().zip(after.iter().map(Vec::as_slice)).collect();
            let plan = Plan::split_into(&tasks);
            if plan.fault().is_none() {
                let plan = plan.tidied();
                prop_assert_eq!(plan.tasks.len(), 4);
                prop_assert!((0..4).all(|index| plan.prerequisites(index).iter().all(|&at| at < index)));
            }
        }
    }
}
