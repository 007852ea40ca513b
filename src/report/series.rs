//! A series as people see it: the parts' issues, the parent's comment, and the comment of a task that waits.

use super::markdown::{Page, defuse, line, text};
use super::plan::{self, links};
use super::{marker, spend, task_file};
use crate::contract::{MAX_APPROACH_CHARS, Plan};
use crate::task::{Blocker, Hold, Outcome, PartStage, PlanStage, Record, Series};
use crate::text::{fenced, one_line, shorten};
use crate::trace::Usage;

/// GitHub's limit for a title.
const MAX_TITLE_CHARS: usize = 256;

/// The issue of one part.
pub struct PartText {
    pub title: String,
    /// It starts with `marker`.
    pub body: String,
    pub marker: String,
}

/// A status comment, with the outcome whose label goes with it. With none, the work goes on.
pub(super) struct Comment {
    pub body: String,
    pub outcome: Option<Outcome>,
}

/// The status comment of a record that waits for approval, follows its parts, or waits for other tasks.
pub(super) fn status(record: &Record) -> Option<Comment> {
    if let Some((plan, series)) = record.split() {
        return Some(parent_status(record, plan, series));
    }
    if let Some(hold) = record.hold() {
        return Some(held_status(record, &hold));
    }
    let waiting = record.proposal.at(PlanStage::Waiting);
    Some(Comment {
        body: plan::status(record, waiting.filter(|_| record.awaits_approval())?),
        outcome: Some(Outcome::NeedsInput),
    })
}

/// The issue for the part at `index` of the series that `parent` holds. Its plain links are all that there is on a
/// server which has no sub-issues.
pub fn part_issue(parent: &Record, index: usize) -> Option<PartText> {
    let (plan, series) = parent.split()?;
    let task = &plan.tasks[index];
    let marker = marker::part(&parent.plan_id(), index + 1);
    let mut place = format!(
        "Part {} of {} of the plan in {}.",
        index + 1,
        plan.tasks.len(),
        links(parent.origin.key.issue())
    );
    let after = &series.parts[index].after;
    if !after.is_empty() {
        let earlier = after.iter().filter_map(|&at| series.parts[at].number());
        place += &format!(" Blocked by {}.", links(earlier));
    }
    let yaml = task_file::for_issue(task, &parent.contract);
    let title = one_line(&task.title, MAX_TITLE_CHARS);
    Some(PartText {
        title: shorten(&defuse(&title), MAX_TITLE_CHARS).into_owned(),
        body: format!("{marker}\n\n{place}\n\n{}\n", fenced(&yaml, "yaml")),
        marker,
    })
}

fn parent_status(record: &Record, plan: &Plan, series: &Series) -> Comment {
    let budget = record.series_budget().expect("a parent has a budget");
    let is_spent = budget.is_spent_after(Usage::default());
    let (heading, advice, outcome) = parent_standing(record, series, is_spent);
    let is_halted = record.is_stopped() || is_spent;

    let mut page = Page::default();
    page.paragraph(marker::STATUS);
    let done = format!("{} of {} parts done", series.done(), series.parts.len());
    page.paragraph(&format!("### {heading}: {done}"));
    let rows = series.parts.iter().enumerate().map(|(index, part)| {
        [
            links(part.number()),
            line(&plan.tasks[index].title, MAX_TITLE_CHARS),
            stage_cell(series, index, is_halted),
            format!("${:.2}", part.progress.usage.cost_usd),
        ]
    });
    page.table("", ["Issue", "Part", "State", "Cost"], rows);
    page.paragraph(&advice);
    page.fold("The approved approach", |page| {
        page.paragraph(&text(&plan.approach, MAX_APPROACH_CHARS));
    });
    let renewal = match budget.renewed_at.cost_usd {
        0.0 => String::new(),
        spent => format!(", renewed after ${spent:.2}"),
    };
    page.footer(&format!(
        "Galley · total cost: {} · limit: ${:.2}{renewal}",
        spend::cost(budget.spent_elsewhere),
        budget.limit.cost_usd
    ));
    Comment {
        body: page.finish(),
        outcome,
    }
}

/// The heading of the parent's comment, its advice, and the outcome that its label shows.
fn parent_standing(
    record: &Record,
    series: &Series,
    is_spent: bool,
) -> (&'static str, String, Option<Outcome>) {
    const NEEDS_HUMAN: &str = "🙋 The series needs a maintainer";
    if series.is_finished() {
        return (
            "✅ The series is finished",
            String::new(),
            Some(Outcome::Accepted),
        );
    }
    if let Some(halt) = &record.halt {
        let heading = match halt.outcome {
            Outcome::Stopped => "⏹️ The series has stopped",
            Outcome::Paused => "⏸️ The series is paused",
            _ => NEEDS_HUMAN,
        };
        let reason = text(&halt.reason, 2000);
        let advice = format!("{reason}\n\nTo go on with all parts, comment `/galley retry`.");
        return (heading, advice, Some(halt.outcome));
    }
    let stages: Vec<_> = series
        .parts
        .iter()
        .map(|part| part.progress.stage)
        .collect();
    let needs_money = stages.iter().any(|stage| {
        matches!(
            stage,
            PartStage::Waiting | PartStage::Blocked | PartStage::Working
        )
    });
    if is_spent && needs_money {
        let advice = "The series has reached its limit on spend. To renew that, comment `/galley retry`. To raise it, \
            set `limits.max_series_cost_usd` first.";
        return (NEEDS_HUMAN, advice.into(), Some(Outcome::NeedsHuman));
    }
    if stages.iter().any(|stage| stage.is_dead_end()) {
        let advice = "Only what comes after a part that is stuck or turned down is held. Go on with that part on its own \
            issue. To do without one that was turned down, comment `/galley retry` on each part that it holds, and \
            close this issue in the end.";
        return (NEEDS_HUMAN, advice.into(), Some(Outcome::NeedsHuman));
    }
    let advice = "Each part starts once those that it comes after are merged. To stop all, comment `/galley stop`.";
    ("⏳ Galley is working through the plan", advice.into(), None)
}

fn stage_cell(series: &Series, index: usize, is_halted: bool) -> String {
    let part = &series.parts[index];
    let pull = match part.progress.pull {
        Some(pull) => format!(": #{pull}"),
        None => String::new(),
    };
    match part.progress.stage {
        PartStage::Done => format!("✅ Done{pull}"),
        PartStage::InReview => format!("👀 Ready for your review{pull}"),
        PartStage::Stuck => format!("🙋 Stuck{pull}"),
        PartStage::TurnedDown => format!("❌ Turned down{pull}"),
        PartStage::Blocked => "⬜ Blocked by another issue".into(),
        PartStage::Working if is_halted => format!("⏸️ Held{pull}"),
        PartStage::Working => format!("⏳ Due or in progress{pull}"),
        PartStage::Waiting => waiting_cell(series, index),
    }
}

fn waiting_cell(series: &Series, index: usize) -> String {
    if let Some(dead_end) = series.dead_end_before(index) {
        return format!("⏸️ Held by {}", links(dead_end.number()));
    }
    let earlier = series.parts[index]
        .after
        .iter()
        .map(|&at| &series.parts[at]);
    let awaited = earlier.filter(|part| part.progress.stage != PartStage::Done);
    format!(
        "⬜ Waits for {}",
        links(awaited.filter_map(|part| part.number()))
    )
}

fn held_status(record: &Record, hold: &Hold) -> Comment {
    let parent = links(record.series_parent());
    let (heading, advice) = match hold {
        Hold::WaitsFor(blockers) => {
            let blockers: Vec<_> = blockers.iter().map(blocker).collect();
            let advice = format!(
                "This is blocked by {}. Galley starts by itself once that is done.",
                blockers.join(", ")
            );
            ("⏸️ Galley is waiting", advice)
        }
        Hold::TurnedDown(parts) => (
            "⏸️ Galley is waiting",
            format!(
                "This comes after {}, which was turned down. To start without it, comment `/galley retry`.",
                links(parts.iter().copied())
            ),
        ),
        Hold::SeriesStopped => (
            "⏹️ Galley has stopped",
            format!("The series was stopped. To go on, comment `/galley retry` on {parent}."),
        ),
        Hold::SeriesLimit => (
            "🙋 Galley needs a maintainer",
            format!(
                "The series has reached its limit on spend. To renew that, comment `/galley retry` on {parent}."
            ),
        ),
    };
    let mut page = Page::default();
    page.paragraph(marker::STATUS);
    page.paragraph(&format!("### {heading}"));
    page.paragraph(&advice);
    if let Some(pull) = record.shown.pull {
        page.paragraph(&format!("The work is in #{pull}."));
    }
    Comment {
        body: page.finish(),
        outcome: Some(hold.ending().outcome),
    }
}

fn blocker(blocker: &Blocker) -> String {
    match blocker {
        Blocker::Here(issue) => format!("#{issue}"),
        Blocker::Elsewhere(address) => format!("<{address}>"),
    }
}
