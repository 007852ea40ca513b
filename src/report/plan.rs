//! A plan that waits for approval.

use super::markdown::{Page, code, line, text};
use super::{marker, spend};
use crate::contract::{
    EvidenceKind, MAX_APPROACH_CHARS, MAX_PLAN_ITEM_CHARS, Plan, PlannedCriterion,
};
use crate::ids::IssueNumber;
use crate::task::Record;

pub const NO_PLAN: &str =
    "There is no plan to approve. Comment `/galley plan` on the issue to get one.";
pub const BEING_DRAFTED: &str =
    "Nothing was approved, since the plan is being drafted. Approve it once you have read it.";
pub const NOT_SEEN: &str = "Nothing was approved, since the plan is newer than your comment. \
    Read it as it is now, and comment `/galley approve` again.";
pub const EDITED: &str = "Nothing was approved, since somebody has edited Galley's comment, and Galley would build what \
    it wrote itself. To change the plan, comment `/galley plan` and what you want.";
pub const NOT_SHOWN: &str = "Nothing was approved, since the issue does not show the plan. Comment `/galley retry` to \
    see it, and approve it then.";
pub const HAS_A_REMARK: &str = "Nothing was approved, since an approval takes no request. To change the plan, comment \
    `/galley plan` and what you want. To take it as it is, comment only `/galley approve`.";
pub const APPROVE_ON_THE_ISSUE: &str = "Comment `/galley approve` on the issue, where the plan is.";
pub const ONLY_FOR_ISSUES: &str =
    "Plans are for issues. Open one, and comment `/galley plan` there.";
pub const APPROVED_ALREADY: &str = "The plan is approved already.";
pub const WORK_IS_DONE: &str = "The work is done, so there is nothing to plan. Comment `/galley retry` and what you \
    want besides, or `/galley restart`.";
pub const SERIES_HAS_BEGUN: &str = "The parts of this plan have their own issues now. Edit, restart or close those. \
    If the series has stopped, `/galley retry` goes on with it. To plan all of it anew, close this issue and open another.";

/// The status comment of a record whose `plan` waits. It names no run, so that it changes only with the plan.
pub(super) fn status(record: &Record, plan: &Plan) -> String {
    let mut page = Page::default();
    page.paragraph(&marker::status_with_plan(&record.plan_id()));
    page.paragraph(&match record.proposal.drafts {
        1 => "### 📋 Galley has a plan".into(),
        drafts => format!("### 📋 Galley has a plan (draft {drafts})"),
    });
    add_plan(&mut page, record, plan);
    let effect = if plan.is_split() {
        let limit = record
            .contract
            .standards
            .environment
            .limits
            .series_allowance();
        format!(
            "open an issue for each part and start. All parts together may spend ${:.2}",
            limit.cost_usd
        )
    } else {
        "start".into()
    };
    page.paragraph(&format!(
        "Comment `/galley approve` to {effect}. To change the plan, comment `/galley plan` and what you want."
    ));
    page.footer(&format!("Galley · {}", spend::cost(record.usage())));
    page.finish()
}

/// The plan alone, for a terminal.
pub fn page(record: &Record, plan: &Plan) -> String {
    let mut page = Page::default();
    add_plan(&mut page, record, plan);
    page.finish()
}

fn add_plan(page: &mut Page, record: &Record, plan: &Plan) {
    page.paragraph(&item(&plan.goal));
    if !plan.approach.is_empty() {
        page.paragraph("### Approach");
        page.paragraph(&text(&plan.approach, MAX_APPROACH_CHARS));
    }
    if !plan.is_split() {
        page.list("Criteria", plan.criteria.iter().map(criterion));
    }
    for (index, task) in plan.tasks.iter().enumerate() {
        page.paragraph(&format!("### Part {}: {}", index + 1, item(&task.title)));
        let earlier = plan.prerequisites(index).into_iter();
        let earlier: Vec<_> = earlier.map(|place| format!("part {}", place + 1)).collect();
        if !earlier.is_empty() {
            page.paragraph(&format!("*After {}.*", earlier.join(", ")));
        }
        page.paragraph(&item(&task.goal));
        page.list("", task.criteria.iter().map(criterion));
    }
    let criteria = record.contract.task.criteria.iter();
    let requests = criteria.filter(|criterion| criterion.is_request());
    page.list("Requests", requests.map(|request| item(&request.text)));
    page.list("Likely to change", plan.files.iter().map(|path| code(path)));
    page.list("Risks", plan.risks.iter().map(|risk| item(risk)));
}

fn criterion(criterion: &PlannedCriterion) -> String {
    let evidence = match criterion.evidence {
        EvidenceKind::NewTest => "a new test",
        EvidenceKind::ExistingTests => "the tests that exist",
        EvidenceKind::Review => "review",
    };
    format!("{} *(shown by {evidence})*", item(&criterion.text))
}

fn item(source: &str) -> String {
    line(source, MAX_PLAN_ITEM_CHARS)
}

/// Links to issues of this repository, such as "#2, #3".
pub(super) fn links(issues: impl IntoIterator<Item = IssueNumber>) -> String {
    let links: Vec<_> = issues
        .into_iter()
        .map(|issue| format!("#{issue}"))
        .collect();
    links.join(", ")
}
