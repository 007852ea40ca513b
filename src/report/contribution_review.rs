//! The review of somebody else's change. It has no description of Galley's, so the review also says what the gates saw.
//!
//! What needs the reader comes first. A later review says only what is new.

use super::markdown::{Page, code, line, text};
use super::review::{self, PostedReview, headline, place};
use super::{gate_results, marker, spend, survivors};
use crate::contract::{Finding, Verdict};
use crate::ids::CommitId;
use crate::task::acceptance::Shortfall;
use crate::task::{Attempt, Contribution, Failure, Gate, GateReport, Proof, Record, Waiver};
use crate::text::{count, fenced};

const PROOF_COLUMNS: [&str; 3] = ["Test", "On the base", "Now"];
const MAX_SURVIVORS: usize = 10;
const MAX_OUTPUT_CHARS: usize = 3000;

/// The review of the attempt at `index`, if that was committed and judged.
pub fn review(record: &Record, index: usize) -> Option<PostedReview> {
    let attempt = &record.attempts[index];
    let commit = attempt.commit.as_ref().filter(|_| attempt.is_reviewed())?;
    let reviewed = Reviewed {
        record,
        index,
        attempt,
        commit,
        gates: attempt.gate_report.as_ref()?,
        earlier: record.attempts[..index]
            .iter()
            .rfind(|old| old.is_reviewed()),
    };
    let mut inline = reviewed.new_findings();
    inline.retain(|finding| review::has_thread(record, finding));
    inline.truncate(review::MAX_INLINE);
    Some(PostedReview {
        marker: marker::review(&record.origin.nonce, index + 1),
        commit: commit.clone(),
        body: reviewed.body(&inline),
        body_alone: reviewed.body(&[]),
        comments: inline
            .iter()
            .filter_map(|finding| review::inline_comment(record, finding))
            .collect(),
    })
}

/// The newest review in one piece, for a terminal or a summary.
pub fn latest_review(record: &Record) -> Option<String> {
    let latest = (0..record.attempts.len())
        .rev()
        .find_map(|index| review(record, index))?;
    let body = latest.body_alone.trim_start_matches(&latest.marker);
    Some(body.trim_start().to_owned())
}

/// One reviewed commit.
struct Reviewed<'a> {
    record: &'a Record,
    index: usize,
    attempt: &'a Attempt,
    commit: &'a CommitId,
    gates: &'a GateReport,
    /// The commit that was reviewed before it.
    earlier: Option<&'a Attempt>,
}

impl<'a> Reviewed<'a> {
    /// The review's own text. The `inline` findings have threads, and get only a line here.
    fn body(&self, inline: &[&Finding]) -> String {
        let mut page = Page::default();
        page.paragraph(&marker::review(&self.record.origin.nonce, self.index + 1));
        page.paragraph(&format!("### {}", self.heading()));
        if let Some(verdict) = self.verdict() {
            page.paragraph(&text(&verdict.summary, 2000));
        }
        if let Some(reason) = &self.attempt.unsupervised {
            let reason = line(reason, 600);
            page.paragraph(&format!(
                "Only the gates ran, for want of a model: {reason}"
            ));
        }
        page.list("", self.blind_spots());
        self.add_failures(&mut page);
        let mut findings = self.new_findings();
        if !inline.is_empty() {
            page.list("Findings", findings.iter().map(|finding| entry(finding)));
        } else if !findings.is_empty() {
            page.paragraph("### Findings");
        }
        findings.retain(|finding| !inline.contains(finding));
        review::add_findings(&mut page, self.record, &findings);
        page.list("Still open", self.still_open());
        page.list("Resolved", self.resolved());
        page.list("Needs your eye", self.needs_attention());
        self.add_proof(&mut page);
        self.add_survivors(&mut page);
        gate_results::add_check_tables(&mut page, self.gates);
        page.footer(&self.signature());
        page.finish()
    }

    fn verdict(&self) -> Option<&'a Verdict> {
        Some(&self.attempt.review.as_ref()?.verdict)
    }

    fn earlier_gates(&self) -> Option<&'a GateReport> {
        self.earlier?.gate_report.as_ref()
    }

    fn heading(&self) -> &'static str {
        if self.attempt.is_accepted() && self.gates.has_blind_spots() {
            "⚠️ Nothing in the way, but Galley could not see everything"
        } else if self.attempt.is_accepted() {
            "✅ Nothing in the way"
        } else if self.attempt.shortfalls().is_empty() {
            "⬜ No gate failed"
        } else {
            "❌ Not ready to merge"
        }
    }

    /// The findings that no earlier review has: the reproduced ones first, and then the gravest.
    fn new_findings(&self) -> Vec<&'a Finding> {
        let earlier = self.record.ledger(self.index);
        let given = self.verdict().into_iter();
        let mut findings: Vec<_> = given.flat_map(|verdict| &verdict.findings).collect();
        findings.retain(|finding| !earlier.is_open(finding.id()));
        findings.sort_by_key(|finding| (finding.test.is_none(), finding.severity));
        findings
    }

    fn still_open(&self) -> Vec<String> {
        let earlier = self.record.ledger(self.index);
        let now = self.record.ledger(self.index + 1);
        let mut items = Vec::new();
        for finding in now.open.iter().filter(|open| earlier.is_open(open.id())) {
            let mut item = headline(finding);
            if let Some(test) = now.tests.get(finding.id())
                && self.has_failing_test(finding)
            {
                item += &format!(". Its test {} still fails", code(&test.name));
            }
            items.push(item);
        }
        items
    }

    fn has_failing_test(&self, finding: &Finding) -> bool {
        let mut causes = self.attempt.review.iter().flat_map(|review| &review.causes);
        causes.any(
            |cause| matches!(cause, Shortfall::FindingTestFails { id, .. } if id == finding.id()),
        )
    }

    fn resolved(&self) -> Vec<String> {
        let earlier = self.record.ledger(self.index).resolved.len();
        let resolved = self.record.ledger(self.index + 1).resolved.into_iter();
        resolved.skip(earlier).map(headline).collect()
    }

    fn add_failures(&self, page: &mut Page) {
        if self.gates.failures.is_empty() {
            return;
        }
        page.paragraph("### What fails");
        let earlier = self.earlier_gates().map_or(&[][..], |old| &old.failures);
        for failure in &self.gates.failures {
            let is_known = earlier.iter().any(|old| old.message == failure.message);
            let still = if is_known { "Still: " } else { "" };
            page.paragraph(&format!("❌ {still}{}", failure_words(failure)));
            if let Some(output) = failure.output.as_ref().filter(|_| !is_known) {
                page.fold("Output", |inside| {
                    inside.paragraph(&text(&fenced(output, ""), MAX_OUTPUT_CHARS));
                });
            }
        }
        page.list("", gate_results::failing_tests(self.gates));
    }

    /// A blind spot is named in every review, since each one's verdict rests on it.
    fn blind_spots(&self) -> Vec<String> {
        let waivers = self.gates.waivers.iter();
        waivers
            .filter(|waiver| waiver.is_blind_spot)
            .map(|waiver| format!("**Blind spot.** {}", self.waiver_words(waiver)))
            .collect()
    }

    /// Old tests that changed, standards that are not met, and what else a maintainer should know.
    fn needs_attention(&self) -> Vec<String> {
        let mut items = Vec::new();
        for waiver in &self.gates.waivers {
            if !waiver.is_blind_spot && !self.was_settled(waiver) {
                items.push(self.waiver_words(waiver));
            }
        }
        if let Some(review) = &self.attempt.review {
            let unmet = review
                .causes
                .iter()
                .filter(|cause| is_about_standards(cause));
            items.extend(unmet.map(|cause| line(&cause.to_string(), 600)));
        }
        let known = self.earlier_gates().map(gate_results::caveats);
        let mut caveats = gate_results::caveats(self.gates);
        caveats.retain(|caveat| !known.iter().flatten().any(|old| old == caveat));
        let failing = gate_results::failing_tests(self.gates);
        caveats.retain(|caveat| !failing.contains(caveat));
        items.extend(caveats);
        if let Some(contribution) = &self.record.contribution
            && self.attempt.is_contributed()
        {
            items.extend(self.notes_on(contribution));
        }
        items
    }

    fn notes_on(&self, contribution: &Contribution) -> Vec<String> {
        let mut notes = Vec::new();
        if !contribution.conflicts.is_empty() {
            notes.push(format!(
                "**Conflicts with {}** in {}. The tests ran on the branch as it is.",
                code(&self.record.origin.base_branch),
                paths(&contribution.conflicts)
            ));
        }
        if !contribution.protected.is_empty() && !self.record.is_outsiders() {
            notes.push(format!(
                "**Changes protected files:** {}. This review goes by the default branch's settings.",
                paths(&contribution.protected)
            ));
        }
        notes
    }

    /// Whether the last review has said the same of `waiver`. One that stands in the way is said again.
    fn was_settled(&self, waiver: &Waiver) -> bool {
        let Some(earlier) = self.earlier else {
            return false;
        };
        let mut known = earlier.gate_report.iter().flat_map(|old| &old.waivers);
        let is_granted = grants(self.attempt, waiver);
        is_granted != Some(false)
            && is_granted == grants(earlier, waiver)
            && known.any(|old| old.subject == waiver.subject && old.fact == waiver.fact)
    }

    fn waiver_words(&self, waiver: &Waiver) -> String {
        let words = gate_results::waiver_fact(waiver);
        let Some(verdict) = self.verdict() else {
            return words;
        };
        match verdict.ruling(&waiver.subject) {
            Some(ruling) if ruling.granted => {
                format!("{words} **Acceptable:** {}", line(&ruling.reason, 400))
            }
            Some(ruling) => format!("{words} **Not acceptable:** {}", line(&ruling.reason, 400)),
            None => format!("{words} **The supervisor gave no ruling on this.**"),
        }
    }

    fn add_proof(&self, page: &mut Page) {
        let known = self.earlier_gates().map_or(&[][..], |old| &old.proofs);
        let mut rows: Vec<&Proof> = Vec::new();
        for proof in &self.gates.proofs {
            if !known.contains(proof) && rows.iter().all(|row| row.test != proof.test) {
                rows.push(proof);
            }
        }
        let has_rows = !rows.is_empty();
        let cells = rows
            .into_iter()
            .map(|proof| gate_results::proof_cells(self.gates, proof));
        page.table("What the tests prove", PROOF_COLUMNS, cells);

        let lack = lack_of_proof(self.gates);
        if has_rows || lack != self.earlier_gates().and_then(lack_of_proof) {
            page.paragraph(lack.unwrap_or_default());
        }
    }

    fn add_survivors(&self, page: &mut Page) {
        let known = self.earlier_gates().map_or(&[][..], |old| &old.leads);
        let mut items = Vec::new();
        for lead in &self.gates.leads {
            // Its line may have moved.
            let is_known = known
                .iter()
                .any(|old| old.path == lead.path && old.text == lead.text);
            if lead.kind.is_unnoticed() && !is_known {
                items.push(survivors::item(lead));
            }
        }
        let left_out = items.len().saturating_sub(MAX_SURVIVORS);
        if left_out > 0 {
            items.truncate(MAX_SURVIVORS);
            items.push(format!("And {left_out} more, in the run's evidence."));
        }
        if self.gates.unprobed > 0 {
            let faults = count(self.gates.unprobed, "further fault");
            items.push(format!("{faults} not tried within `limits.probe_seconds`."));
        }
        page.list("What no test notices", items);
    }

    fn signature(&self) -> String {
        let mut words = format!("Galley reviewed {:.7}", self.commit);
        if let Some(earlier) = self.earlier.and_then(|earlier| earlier.commit.as_ref())
            && earlier != self.commit
        {
            words += &format!(", and says what is new since {earlier:.7}");
        }
        if self.record.is_outsiders() {
            words += " · run without the profile's variables, files and hosts";
        }
        if self.attempt.usage.tokens() > 0 {
            words += &format!(" · {}", spend::cost(self.attempt.usage));
        }
        words
    }
}

/// Whether the supervisor granted `waiver` for `attempt`. `None` if there was no supervisor.
fn grants(attempt: &Attempt, waiver: &Waiver) -> Option<bool> {
    let ruling = attempt.review.as_ref()?.verdict.ruling(&waiver.subject);
    Some(ruling.is_some_and(|ruling| ruling.granted))
}

/// A finding in the list of all.
fn entry(finding: &Finding) -> String {
    let reproduced = match &finding.test {
        Some(test) => format!(". **Reproduced** by {}", code(&test.name)),
        None => String::new(),
    };
    format!("{}{}{reproduced}", headline(finding), place(finding))
}

/// What is wrong, without the advice that an executor gets.
fn failure_words(failure: &Failure) -> String {
    let fact = line(failure.summary.as_ref().unwrap_or(&failure.message), 1000);
    match failure.gate {
        Gate::Scope => format!("{fact}. Galley passes no outsider's change to it."),
        Gate::Secrets => format!("{fact}. If it is real, revoke it: it stays in git's history."),
        _ => format!("{fact}."),
    }
}

/// The other shortfalls have sections of their own.
fn is_about_standards(cause: &Shortfall) -> bool {
    matches!(
        cause,
        Shortfall::CriterionNotMet { .. }
            | Shortfall::CriterionNotJudged { .. }
            | Shortfall::DimensionNotMet { .. }
            | Shortfall::DimensionNotJudged { .. }
            | Shortfall::LowScore { .. }
    )
}

/// Why no test proves the change, if none does and there is code to prove.
fn lack_of_proof(gates: &GateReport) -> Option<&'static str> {
    if gates.changes_no_code || gates.proofs.iter().any(Proof::holds) {
        return None;
    }
    let mut failures = gates.failures.iter();
    Some(if !gates.proofs.is_empty() {
        "**No test proves this change:** none fails without it."
    } else if failures.any(|failure| failure.gate == Gate::Checks) {
        "What the tests prove is measured once they pass."
    } else {
        "No test tells this change from its base."
    })
}

fn paths(paths: &[String]) -> String {
    let shown: Vec<_> = paths.iter().map(|path| code(path)).collect();
    shown.join(", ")
}
