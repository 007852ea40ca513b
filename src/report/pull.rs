//! The pull request, written so that a maintainer can decide in a minute: what needs their eye comes first.

use super::markdown::{Page, code, defuse, line, text};
use super::review::{self, PostedReview};
use super::{footer, mark};
use crate::review::{CheckResult, CheckStatus, Names, Verdict, acceptance};
use crate::state::{Attempt, CommitId, Outcome, Record, Step, next};
use crate::text::{count, one_line, shorten};

/// GitHub allows 256 characters, and defusing adds some.
const MAX_TITLE_CHARS: usize = 200;

/// The branch and the pull request as they should be.
#[derive(Debug, Clone, PartialEq)]
pub struct PullRequest {
    pub commit: CommitId,
    pub branch: String,
    pub base_branch: String,
    pub title: String,
    pub body: String,
    pub is_ready: bool,
    /// Asked for once it is ready.
    pub reviewers: Vec<String>,
    pub state: CommitState,
    pub reviews: Vec<PostedReview>,
    /// The markers of the threads that should be resolved.
    pub resolved: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CommitState {
    Pending,
    Accepted,
    NotAccepted,
}

/// `None` until there is a commit.
pub fn pull_request(record: &Record) -> Option<PullRequest> {
    let index = record.published()?;
    let (origin, settings) = (&record.origin, &record.contract.standards.environment.pr);
    let step = next(record);
    let state = match &step {
        Step::Finish(ending) if ending.outcome == Outcome::Accepted => CommitState::Accepted,
        Step::Finish(ending) if ending.outcome == Outcome::Paused => CommitState::Pending,
        Step::Review => CommitState::Pending,
        _ => CommitState::NotAccepted,
    };
    let title = one_line(&settings.title(&origin.name, &record.contract.task), MAX_TITLE_CHARS);
    Some(PullRequest {
        commit: record.head().commit,
        branch: origin.branch.clone(),
        base_branch: origin.base_branch.clone(),
        title: shorten(&defuse(&title), 256).into_owned(),
        body: body(record, index, &step),
        is_ready: state == CommitState::Accepted,
        reviewers: settings.reviewers.clone(),
        state,
        reviews: (0..record.attempts.len()).filter_map(|index| review::review(record, index)).collect(),
        resolved: review::resolved(record),
    })
}

/// It holds nothing that an agent wrote, other than through the template's `goal`.
pub fn commit_message(record: &Record, index: usize) -> String {
    let mut task = record.contract.task.clone();
    (task.title, task.goal) =
        (defuse(&one_line(&task.title, MAX_TITLE_CHARS)).into(), defuse(&task.goal).into());
    let message = record.contract.standards.environment.pr.commit_message(&record.origin.name, &task);
    format!("{}\n\nGalley-Attempt: {}\n", message.trim(), index + 1)
}

fn body(record: &Record, index: usize, step: &Step) -> String {
    let attempt = &record.attempts[index];
    let verdict = attempt.review.as_ref().map(|review| &review.verdict);
    let closes = record.origin.issue.map(|number| format!(" Closes #{number}.")).unwrap_or_default();
    let mut page = Page::default();
    match step {
        Step::Finish(ending) if ending.outcome == Outcome::Accepted => {
            page.paragraph(&format!("✅ **Accepted.** The gates passed and the supervisor agreed.{closes}"));
        }
        Step::Finish(ending) => {
            page.paragraph(&format!("⚠️ **Not accepted.** This draft keeps the work so far.{closes}"));
            page.paragraph(&text(&ending.reason, 2000));
            page.list("", ending.details.iter().take(20).map(|detail| line(detail, 600)));
        }
        _ => page
            .paragraph(&format!("⏳ **In progress.** Galley marks this ready once it is accepted.{closes}")),
    }
    page.list("Needs your eye", attention(record, attempt, verdict));
    if let Some(claim) = attempt.claim.as_ref().filter(|claim| !claim.summary.trim().is_empty()) {
        page.paragraph("### What changed");
        page.paragraph(&text(&claim.summary, 4000));
    }

    let judged = |id: &str, description: &str, judgement: Option<&crate::review::Judgement>| {
        let evidence = judgement.map(|it| line(&it.evidence, 600)).unwrap_or_default();
        let subject = format!("**{}** {}", line(id, 40), line(description, 600));
        [mark(judgement.map(|it| it.passed)).to_owned(), subject, evidence]
    };
    let criteria = record.contract.task.criteria.iter();
    let rows =
        criteria.map(|it| judged(&it.id, &it.text, verdict.and_then(|verdict| verdict.criterion(&it.id))));
    page.table("Criteria", ["", "Criterion", "The supervisor's evidence"], rows);

    page.table("Checks", ["", "Check", "Result"], attempt.trial.iter().flat_map(|it| &it.checks).map(check));
    let dimensions = &record.contract.standards.quality.dimensions;
    if let Some(verdict) = verdict {
        let heading = format!("Standards (score {})", acceptance::score(dimensions, verdict));
        let rows = dimensions.iter().map(|it| judged(&it.id, &it.pass, verdict.dimension(&it.id)));
        page.table(&heading, ["", "Dimension", "The supervisor's evidence"], rows);
    }
    if let Some(claim) = &attempt.claim {
        page.list("Decisions", claim.decisions.iter().take(20).map(|it| line(it, 600)));
        page.list("Risks", claim.risks.iter().take(20).map(|it| line(it, 600)));
    }
    page.paragraph(&format!("<sub>Galley · {}</sub>", footer(record)));
    page.finish()
}

fn attention(record: &Record, attempt: &Attempt, verdict: Option<&Verdict>) -> Vec<String> {
    let mut items = Vec::new();
    for waiver in attempt.trial.iter().flat_map(|trial| &trial.waivers) {
        let reason =
            waiver.reason.as_ref().map(|it| format!(" The executor: {}", line(it, 400))).unwrap_or_default();
        let (state, why) = match verdict.and_then(|verdict| verdict.ruling(&waiver.subject)) {
            Some(it) => (
                if it.granted { "granted" } else { "refused" },
                format!(" The supervisor: {}", line(&it.reason, 400)),
            ),
            None => ("not ruled on", String::new()),
        };
        items.push(format!(
            "**Waiver {state}** for {}. {}{reason}{why}",
            code(&waiver.subject),
            line(&waiver.fact, 800)
        ));
    }
    let open = record.ledger(record.attempts.len()).open;
    items.extend(open.into_iter().map(|finding| format!("Open: {}", review::headline(finding))));
    let Some(trial) = &attempt.trial else {
        items.push("**The checks did not run** on this commit.".into());
        return items;
    };
    if trial.checks.iter().all(|check| check.status == CheckStatus::NotNeeded) {
        items.push("**No check ran** on this change, so it rests on the review alone.".into());
    }
    for check in &trial.checks {
        let lists = [
            ("Failing", &check.failing),
            ("Already failing on the base", &check.already_failing),
            ("Flaky", &check.flaky),
        ];
        items.extend(
            lists
                .into_iter()
                .filter(|(_, it)| it.total > 0)
                .map(|(label, it)| format!("{label}: {}", names(it))),
        );
    }
    items
}

fn names(names: &Names) -> String {
    let shown: Vec<_> = names.first.iter().take(20).map(|name| code(name)).collect();
    match names.total - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn check(check: &CheckResult) -> [String; 3] {
    let (mark, result) = match check.status {
        CheckStatus::Passed if check.passed_tests > 0 => {
            ("✅", format!("{} passed", count(check.passed_tests, "test")))
        }
        CheckStatus::Passed => ("✅", "passed".into()),
        CheckStatus::Flaky => ("⚠️", "passed on a rerun".into()),
        CheckStatus::Failed if check.required => ("❌", "failed".into()),
        CheckStatus::Failed => ("⚠️", "failed, but is not required".into()),
        CheckStatus::FailsOnBase => ("⚠️", "fails on the base too".into()),
        CheckStatus::NotNeeded => ("➖", "not run: none of its paths changed".into()),
    };
    [mark.into(), format!("**{}** {}", line(&check.id, 40), code(&check.command)), result]
}
