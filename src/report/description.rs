//! The pull request's description, written so that a maintainer can decide in a minute.
//!
//! What needs their eye comes first, and what only confirms the verdict is folded away.

use super::markdown::{Page, line, mark, text};
use super::review::headline;
use super::template::add_template;
use super::{criteria, gate_results, left_out, marker, spend};
use crate::contract::{Contract, Criterion, EvidenceKind, Judgement, Verdict};
use crate::task::acceptance::Shortfall;
use crate::task::{Attempt, Ending, GateReport, Outcome, Record, Seen, acceptance};

const MAX_ITEMS: usize = 20;
const CRITERIA_COLUMNS: [&str; 5] = ["", "Criterion", "Test", "On the base", "Now"];

/// The description of the attempt at `index`. `ending` is `None` while the task goes on.
pub fn description(record: &Record, index: usize, ending: Option<&Ending>) -> String {
    let attempt = &record.attempts[index];
    let report = attempt.gate_report.as_ref();
    let verdict = attempt.review.as_ref().map(|review| &review.verdict);

    let mut page = Page::default();
    add_standing(&mut page, record, attempt, ending);
    page.list("Needs your eye", needs_attention(record, attempt, verdict));
    if let Some(claim) = &attempt.claim
        && !is_said_in(ending, &claim.summary)
    {
        page.paragraph("### What changed");
        page.paragraph(&text(&claim.summary, 4000));
    }
    let criteria = &record.contract.task.criteria;
    let rows = criteria
        .iter()
        .flat_map(|criterion| criterion_rows(criterion, report, verdict));
    page.table("Criteria", CRITERIA_COLUMNS, rows);
    criteria::add_in_full(&mut page, criteria);
    if let Some(template) = &record.contract.standards.pull_template {
        let filled = attempt.claim.as_ref().map(|claim| &*claim.filled_template);
        add_template(&mut page, template, filled.unwrap_or_default());
    }
    let resolved = record.ledger(index + 1).resolved;
    page.list("Resolved in review", resolved.into_iter().map(headline));
    if let Some(claim) = &attempt.claim {
        page.list("Decisions", items(&claim.decisions));
        page.list("Risks", items(&claim.risks));
    }
    left_out::add_list(&mut page, &attempt.left_out);
    if let Some(report) = report {
        gate_results::add_checks(&mut page, report);
    }
    if let Some(verdict) = verdict {
        add_judgements(&mut page, &record.contract, verdict);
    }
    page.footer(&format!("Galley · {}", spend::summary(record)));
    page.finish()
}

fn items(texts: &[String]) -> impl Iterator<Item = String> {
    texts.iter().take(MAX_ITEMS).map(|text| line(text, 600))
}

/// Adds the first lines: whether the work is accepted, and if it was given up, why.
fn add_standing(page: &mut Page, record: &Record, attempt: &Attempt, ending: Option<&Ending>) {
    let is_blind = attempt.has_blind_spots();
    let closes = match record.origin.key.issue() {
        Some(number) => format!(" Closes #{number}."),
        None => String::new(),
    };
    match ending {
        None => page.paragraph(&format!(
            "⏳ **In progress.** Galley marks this ready once it is accepted.{closes}"
        )),
        Some(ending) if ending.outcome == Outcome::Accepted && is_blind => page.paragraph(&format!(
            "⚠️ **Accepted, with blind spots.** No gate failed, and the supervisor waived what Galley could not see.{closes}"
        )),
        Some(ending) if ending.outcome == Outcome::Accepted => page.paragraph(&format!(
            "✅ **Accepted.** The gates passed and the supervisor agreed.{closes}"
        )),
        Some(ending) if ending.outcome == Outcome::NeedsInput && record.origin.key.issue().is_some() => {
            page.paragraph(&format!(
                "❓ **Galley has a question.** Answer it in a comment. This draft keeps the work so far.{closes}"
            ));
            page.list("", items(&ending.details));
            page.paragraph(marker::QUESTION);
        }
        Some(ending) => {
            page.paragraph(&format!(
                "⚠️ **Not accepted.** This draft keeps the work so far.{closes}"
            ));
            page.paragraph(&text(&ending.reason, 2000));
            let details = ending.details.iter();
            let news = details.filter(|detail| !is_listed_below(attempt, ending, detail));
            let news: Vec<_> = news.map(|detail| for_people(record, detail)).collect();
            page.list("", items(&news));
        }
    }
}

/// Whether the reason for `ending` quotes `words`, or there are none.
fn is_said_in(ending: Option<&Ending>, words: &str) -> bool {
    let words = words.trim();
    words.is_empty() || ending.is_some_and(|ending| ending.reason.ends_with(words))
}

/// Whether `detail` of `ending` is a shortfall of `attempt` that the description states elsewhere.
fn is_listed_below(attempt: &Attempt, ending: &Ending, detail: &str) -> bool {
    let Some(review) = &attempt.review else {
        return false;
    };
    let mut shortfalls = review.shortfalls.iter().zip(&review.causes);
    match shortfalls.find(|(words, _)| *words == detail) {
        Some((_, Shortfall::NotAccepted { summary })) => is_said_in(Some(ending), summary),
        Some((_, cause)) => matches!(
            cause,
            Shortfall::CriterionNotMet { .. }
                | Shortfall::DimensionNotMet { .. }
                | Shortfall::OpenFinding { .. }
                | Shortfall::FindingTestFails { .. }
                | Shortfall::WaiverRefused { .. }
        ),
        None => false,
    }
}

/// An ending's `detail`. If it is a gate's failure, the advice in it was for the executor, and is left out.
pub(super) fn for_people(record: &Record, detail: &str) -> String {
    let mut failures = record.attempts.iter().flat_map(Attempt::failures);
    let failure = failures.find(|failure| failure.message == detail);
    match failure.and_then(|failure| failure.summary.as_ref()) {
        Some(summary) => format!("{}.", summary.trim_end_matches('.')),
        None => detail.to_owned(),
    }
}

/// Blind spots, findings that block, waivers, the supervisor's other objections, and what the checks leave in doubt.
/// If the page is too long, it is the end that goes.
fn needs_attention(record: &Record, attempt: &Attempt, verdict: Option<&Verdict>) -> Vec<String> {
    let waivers = attempt
        .gate_report
        .iter()
        .flat_map(|report| &report.waivers);
    let (blind_spots, waivers): (Vec<_>, Vec<_>) = waivers.partition(|waiver| waiver.is_blind_spot);
    let open = record.ledger(record.attempts.len()).open.into_iter();
    let quality = &record.contract.standards.quality;
    let (blocking, minor): (Vec<_>, Vec<_>) = open.partition(|finding| finding.blocks(quality));

    let mut items = Vec::new();
    for (waivers, findings) in [(blind_spots, blocking), (waivers, minor)] {
        for waiver in waivers {
            items.push(gate_results::waiver_item(waiver, verdict));
        }
        for finding in findings {
            items.push(format!("Open: {}", headline(finding)));
        }
    }
    if let Some(verdict) = verdict {
        let judgements = verdict.criteria.iter().chain(&verdict.dimensions);
        items.extend(
            judgements
                .filter(|judgement| !judgement.passed)
                .map(not_met),
        );
    }
    match &attempt.gate_report {
        Some(report) => items.extend(gate_results::caveats(report)),
        None => items.push("**The checks did not run** on this commit.".into()),
    }
    items
}

fn not_met(judgement: &Judgement) -> String {
    let evidence = line(&judgement.evidence, 600);
    format!("Not met: {} {evidence}", bold_id(&judgement.id))
}

fn bold_id(id: &str) -> String {
    format!("**{}**", line(id, 40))
}

/// A row for each of a criterion's tests, or one that says why it has none. Only the first names the criterion.
fn criterion_rows(
    criterion: &Criterion,
    report: Option<&GateReport>,
    verdict: Option<&Verdict>,
) -> Vec<[String; 5]> {
    let mut tests = report.map_or(Vec::new(), |report| test_cells(criterion, report));
    if tests.is_empty() {
        let why = why_untested(criterion, report).to_owned();
        tests.push([why, String::new(), String::new()]);
    }
    let mut rows: Vec<_> = tests
        .into_iter()
        .map(|[test, base, now]| [String::new(), String::new(), test, base, now])
        .collect();
    let judgement = verdict.and_then(|verdict| verdict.criterion(&criterion.id));
    let is_passed = judgement.is_some_and(|judgement| judgement.passed);
    rows[0][0] = match report {
        Some(report) if is_passed && is_unseen(criterion, report) => "⚠️".into(),
        _ => mark_of(judgement),
    };
    rows[0][1] = criteria::in_brief(criterion);
    rows
}

/// Whether the tests that `criterion` rests on lie in a blind spot.
fn is_unseen(criterion: &Criterion, report: &GateReport) -> bool {
    let has_proof = (report.proofs.iter()).any(|proof| proof.criterion == criterion.id);
    let rests_on_a_word = criterion.evidence != EvidenceKind::Review && !has_proof;
    report.is_blind_to(&criterion.id) || (rests_on_a_word && report.has_blind_spots())
}

/// For each test of `criterion`: its name, its result on the base, and its result now.
fn test_cells(criterion: &Criterion, report: &GateReport) -> Vec<[String; 3]> {
    let mut cells = Vec::new();
    for proof in report
        .proofs
        .iter()
        .filter(|proof| proof.criterion == criterion.id)
    {
        let [mut test, base, now] = gate_results::proof_cells(report, proof);
        if proof.base == Seen::Passes && proof.now == Seen::Passes {
            // Under a criterion that asks for a new test, the test may be new, and only the behaviour is not.
            test += if criterion.evidence == EvidenceKind::ExistingTests {
                " *(existing test)*"
            } else {
                " *(existing behaviour)*"
            };
        }
        cells.push([test, base, now]);
    }
    cells
}

fn why_untested(criterion: &Criterion, report: Option<&GateReport>) -> &'static str {
    let mut waivers = report.iter().flat_map(|report| &report.waivers);
    let has_waiver = waivers.any(|waiver| waiver.subject == criterion.id);
    match criterion.evidence {
        EvidenceKind::Review => "*judged by review*",
        EvidenceKind::ExistingTests => "*the existing tests*",
        EvidenceKind::NewTest if has_waiver => "*none: see its waiver*",
        EvidenceKind::NewTest => "*none*",
    }
}

fn mark_of(judgement: Option<&Judgement>) -> String {
    mark(judgement.map(|judgement| judgement.passed)).to_owned()
}

/// Adds the supervisor's reasons, folded away. Those against the change are among what needs the reader's eye.
fn add_judgements(page: &mut Page, contract: &Contract, verdict: &Verdict) {
    let dimensions = &contract.standards.quality.dimensions;
    let mut rows = Vec::new();
    for criterion in &contract.task.criteria {
        let judgement = verdict.criterion(&criterion.id);
        rows.push(judgement_row(bold_id(&criterion.id), judgement));
    }
    for dimension in dimensions {
        let subject = format!("{} {}", bold_id(&dimension.id), line(&dimension.pass, 600));
        rows.push(judgement_row(subject, verdict.dimension(&dimension.id)));
    }
    let mut summary = "The supervisor's evidence".to_owned();
    if !dimensions.is_empty() {
        let score = acceptance::score(dimensions, verdict);
        summary += &format!(", and a score of {score} for the standards");
    }
    page.fold(&summary, |page| {
        page.table("", ["", "Subject", "Evidence"], rows.into_iter());
    });
}

fn judgement_row(subject: String, judgement: Option<&Judgement>) -> [String; 3] {
    let evidence = judgement.map(|judgement| {
        if judgement.passed {
            line(&judgement.evidence, 600)
        } else {
            "*see above*".into()
        }
    });
    [mark_of(judgement), subject, evidence.unwrap_or_default()]
}
