//! The pull request, written so that a maintainer can decide in a minute: what needs their eye comes first.

use super::markdown::{Page, defuse, line, text};
use super::review::{self, PostedReview};
use super::{footer, mark, trial};
use crate::review::{Judgement, Verdict, acceptance};
use crate::state::{Attempt, CommitId, Outcome, Record, Step, next};
use crate::text::{one_line, shorten};

/// GitHub allows 256 characters, and defusing adds some.
const MAX_TITLE_CHARS: usize = 200;

/// The branch and the pull request as they should be.
#[derive(Debug, Clone, PartialEq)]
pub struct PullRequest {
    pub commit: CommitId,
    /// False while the branch holds somebody's newer commits, which the next commit will build on.
    pub is_tip: bool,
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
        Step::Finish(ending) if !matches!(ending.outcome, Outcome::Paused | Outcome::Stopped) => {
            CommitState::NotAccepted
        }
        _ if record.attempts[index].shortfalls().is_empty() => CommitState::Pending,
        _ => CommitState::NotAccepted,
    };
    let title = one_line(&settings.title(&origin.name, &record.contract.task), MAX_TITLE_CHARS);
    Some(PullRequest {
        commit: record.head().commit,
        is_tip: record.next_parents()[0] == record.head().commit,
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

    let judged = |id: &str, description: &str, judgement: Option<&Judgement>| {
        let evidence = judgement.map(|it| line(&it.evidence, 600)).unwrap_or_default();
        let subject = format!("**{}** {}", line(id, 40), line(description, 600));
        [mark(judgement.map(|it| it.passed)).to_owned(), subject, evidence]
    };
    let criteria = record.contract.task.criteria.iter();
    let rows =
        criteria.map(|it| judged(&it.id, &it.text, verdict.and_then(|verdict| verdict.criterion(&it.id))));
    page.table("Criteria", ["", "Criterion", "The supervisor's evidence"], rows);

    if let Some(trial) = &attempt.trial {
        trial::tables(&mut page, trial);
    }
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
    let open = record.ledger(record.attempts.len()).open;
    let findings = open.into_iter().map(|finding| format!("Open: {}", review::headline(finding)));
    match &attempt.trial {
        Some(trial) => trial::waivers(trial, verdict).chain(findings).chain(trial::caveats(trial)).collect(),
        None => findings.chain(["**The checks did not run** on this commit.".into()]).collect(),
    }
}
