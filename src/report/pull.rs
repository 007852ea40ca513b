//! The pull request, written so that a maintainer can decide in a minute: what needs their eye comes first.

use super::markdown::{Page, defuse, line, text};
use super::review::{self, PostedReview};
use super::{footer, mark, trial};
use crate::contract::{Contract, Criterion, Evidence, Judgement, Verdict};
use crate::ids::CommitId;
use crate::task::Seen;
use crate::task::{Attempt, Outcome, Record, Step, next};
use crate::task::{GateReport, acceptance};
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

impl CommitState {
    /// The words beside the commit status.
    pub fn description(self) -> &'static str {
        match self {
            Self::Pending => "Not judged yet",
            Self::Accepted => "The gates passed and the supervisor accepted",
            Self::NotAccepted => "Not accepted",
        }
    }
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
    let title = one_line(
        &settings.title(&origin.key.to_string(), &record.contract.task),
        MAX_TITLE_CHARS,
    );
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
        reviews: (0..record.attempts.len())
            .filter_map(|index| review::review(record, index))
            .collect(),
        resolved: review::resolved(record),
    })
}

/// It holds nothing that an agent wrote, other than through the template's `goal`.
pub fn commit_message(record: &Record, index: usize) -> String {
    let mut task = record.contract.task.clone();
    (task.title, task.goal) = (
        defuse(&one_line(&task.title, MAX_TITLE_CHARS)).into(),
        defuse(&task.goal).into(),
    );
    let message = record
        .contract
        .standards
        .environment
        .pr
        .commit_message(&record.origin.key.to_string(), &task);
    format!("{}\n\nGalley-Attempt: {}\n", message.trim(), index + 1)
}

fn body(record: &Record, index: usize, step: &Step) -> String {
    let attempt = &record.attempts[index];
    let verdict = attempt.review.as_ref().map(|review| &review.verdict);
    let closes = record
        .origin
        .key
        .issue()
        .map(|number| format!(" Closes #{number}."))
        .unwrap_or_default();
    let mut page = Page::default();
    match step {
        Step::Finish(ending) if ending.outcome == Outcome::Accepted => {
            page.paragraph(&format!(
                "✅ **Accepted.** The gates passed and the supervisor agreed.{closes}"
            ));
        }
        Step::Finish(ending) => {
            page.paragraph(&format!(
                "⚠️ **Not accepted.** This draft keeps the work so far.{closes}"
            ));
            page.paragraph(&text(&ending.reason, 2000));
            page.list(
                "",
                ending
                    .details
                    .iter()
                    .take(20)
                    .map(|detail| line(detail, 600)),
            );
        }
        _ => page.paragraph(&format!(
            "⏳ **In progress.** Galley marks this ready once it is accepted.{closes}"
        )),
    }
    page.list("Needs your eye", attention(record, attempt, verdict));
    if let Some(claim) = attempt
        .claim
        .as_ref()
        .filter(|claim| !claim.summary.trim().is_empty())
    {
        page.paragraph("### What changed");
        page.paragraph(&text(&claim.summary, 4000));
    }

    let criteria = record.contract.task.criteria.iter();
    let rows = criteria.flat_map(|it| criterion(it, attempt.trial.as_ref(), verdict));
    page.table(
        "Criteria",
        ["", "Criterion", "Test", "On the base", "Now"],
        rows,
    );
    page.list(
        "Resolved in review",
        record
            .ledger(index + 1)
            .resolved
            .into_iter()
            .map(review::headline),
    );
    if let Some(claim) = &attempt.claim {
        page.list(
            "Decisions",
            claim.decisions.iter().take(20).map(|it| line(it, 600)),
        );
        page.list("Risks", claim.risks.iter().take(20).map(|it| line(it, 600)));
    }
    if let Some(trial) = &attempt.trial {
        trial::checks(&mut page, trial);
    }
    if let Some(verdict) = verdict {
        judgements(&mut page, &record.contract, verdict);
    }
    page.footer(&format!("Galley · {}", footer(record)));
    page.finish()
}

/// A row for each of a criterion's tests, or one that says why it has none.
fn criterion(
    criterion: &Criterion,
    trial: Option<&GateReport>,
    verdict: Option<&Verdict>,
) -> Vec<[String; 5]> {
    let Criterion {
        id, text, evidence, ..
    } = criterion;
    let row = |[test, base, now]: [String; 3]| [String::new(), String::new(), test, base, now];
    let mut rows = Vec::new();
    if let Some(trial) = trial {
        for proof in trial.proofs.iter().filter(|proof| proof.criterion == *id) {
            let mut cells = trial::proof(trial, proof);
            if (proof.base, proof.now) == (Seen::Passes, Seen::Passes) {
                // Under a criterion that asks for a new test, it may well be one.
                cells[0] += if *evidence == Evidence::ExistingTests {
                    " *(existing test)*"
                } else {
                    " *(existing behaviour)*"
                };
            }
            rows.push(row(cells));
        }
    }
    if rows.is_empty() {
        let why = match evidence {
            Evidence::Review => "*judged by review*",
            Evidence::ExistingTests => "*the existing tests*",
            _ if trial.is_some_and(|it| it.waivers.iter().any(|it| it.subject == *id)) => {
                "*none: see its waiver*"
            }
            _ => "*none*",
        };
        rows.push(row([why.into(), String::new(), String::new()]));
    }
    rows[0][0] = mark(verdict.and_then(|it| it.criterion(id)).map(|it| it.passed)).into();
    rows[0][1] = format!("**{}** {}", line(id, 40), line(text, 600));
    rows
}

/// The supervisor's reasons, folded away. Those against the change are also among what needs the reader's eye.
fn judgements(page: &mut Page, contract: &Contract, verdict: &Verdict) {
    let dimensions = &contract.standards.quality.dimensions;
    let score = acceptance::score(dimensions, verdict);
    let scored = if dimensions.is_empty() {
        String::new()
    } else {
        format!(", and a score of {score} for the standards")
    };
    let row = |subject: String, judgement: Option<&Judgement>| {
        let evidence = judgement
            .map(|it| line(&it.evidence, 600))
            .unwrap_or_default();
        [
            mark(judgement.map(|it| it.passed)).to_owned(),
            subject,
            evidence,
        ]
    };
    let criteria = contract.task.criteria.iter().map(|it| {
        row(
            format!("**{}**", line(&it.id, 40)),
            verdict.criterion(&it.id),
        )
    });
    let standards = dimensions.iter().map(|it| {
        row(
            format!("**{}** {}", line(&it.id, 40), line(&it.pass, 600)),
            verdict.dimension(&it.id),
        )
    });
    page.fold(&format!("The supervisor's evidence{scored}"), |page| {
        page.table("", ["", "Subject", "Evidence"], criteria.chain(standards));
    });
}

fn attention(record: &Record, attempt: &Attempt, verdict: Option<&Verdict>) -> Vec<String> {
    let open = record.ledger(record.attempts.len()).open;
    let findings = open
        .into_iter()
        .map(|finding| format!("Open: {}", review::headline(finding)));
    let judgements = verdict
        .into_iter()
        .flat_map(|it| it.criteria.iter().chain(&it.dimensions));
    let unmet = judgements.filter(|it| !it.passed).map(|it| {
        format!(
            "Not met: **{}** {}",
            line(&it.id, 40),
            line(&it.evidence, 600)
        )
    });
    let objections = unmet.chain(findings);
    match &attempt.trial {
        Some(trial) => trial::waivers(trial, verdict)
            .chain(objections)
            .chain(trial::caveats(trial))
            .collect(),
        None => objections
            .chain(["**The checks did not run** on this commit.".into()])
            .collect(),
    }
}
