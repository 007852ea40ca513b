//! Whether a verdict amounts to acceptance. The supervisor's word is one condition among several.

use serde::{Deserialize, Serialize};

use super::gate::Gate;
use super::gate_report::GateReport;
use crate::contract::{Contract, Dimension, Finding, Quality, Verdict, VerdictStatus};

/// One thing that stands between a verdict and acceptance. Its words are in `report`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Shortfall {
    GateFailed {
        gate: Gate,
    },
    CriterionNotMet {
        id: String,
        evidence: String,
    },
    CriterionNotJudged {
        id: String,
    },
    DimensionNotMet {
        id: String,
        evidence: String,
    },
    DimensionNotJudged {
        id: String,
    },
    LowScore {
        score: u32,
        minimum: u32,
    },
    OpenFinding {
        id: String,
        title: String,
    },
    /// A reproduced finding blocks at any severity.
    FindingTestFails {
        id: String,
        title: String,
    },
    WaiverRefused {
        subject: String,
        reason: String,
    },
    WaiverNotRuledOn {
        subject: String,
    },
    /// All else is in order, but the supervisor's own word is not `accepted`.
    NotAccepted {
        summary: String,
    },
}

/// The weighted share of the dimensions that passed, from 0 to 100.
pub fn score(dimensions: &[Dimension], verdict: &Verdict) -> u32 {
    let mut total = 0;
    let mut passed = 0;
    for dimension in dimensions {
        total += u64::from(dimension.weight);
        if verdict
            .dimension(&dimension.id)
            .is_some_and(|judgement| judgement.passed)
        {
            passed += u64::from(dimension.weight);
        }
    }
    (100 * passed)
        .checked_div(total)
        .map_or(100, |share| share as u32)
}

/// Everything that stands between `verdict` and acceptance. If there is nothing, the attempt is accepted.
/// `failing` are the ids of the open findings whose tests do not pass.
pub fn shortfalls(
    contract: &Contract,
    gates: &GateReport,
    verdict: &Verdict,
    open_findings: &[&Finding],
    failing: &[String],
) -> Vec<Shortfall> {
    let quality = &contract.standards.quality;
    let failed_gates = gates.failures.iter().map(|failure| failure.gate);
    let mut shortfalls: Vec<_> = failed_gates
        .map(|gate| Shortfall::GateFailed { gate })
        .collect();
    shortfalls.extend(of_criteria(contract, verdict));
    shortfalls.extend(of_dimensions(quality, verdict));
    shortfalls.extend(of_findings(quality, open_findings, failing));
    shortfalls.extend(of_waivers(gates, verdict));
    if shortfalls.is_empty() && verdict.status != VerdictStatus::Accepted {
        shortfalls.push(Shortfall::NotAccepted {
            summary: verdict.summary.clone(),
        });
    }
    shortfalls
}

fn of_criteria(contract: &Contract, verdict: &Verdict) -> Vec<Shortfall> {
    let mut shortfalls = Vec::new();
    for criterion in &contract.task.criteria {
        let id = criterion.id.clone();
        match verdict.criterion(&id) {
            Some(judgement) if judgement.passed => {}
            Some(judgement) => shortfalls.push(Shortfall::CriterionNotMet {
                id,
                evidence: judgement.evidence.clone(),
            }),
            None => shortfalls.push(Shortfall::CriterionNotJudged { id }),
        }
    }
    shortfalls
}

/// A dimension that is not required stands in the way only while the score is too low.
fn of_dimensions(quality: &Quality, verdict: &Verdict) -> Vec<Shortfall> {
    let policy = &quality.pass_policy;
    let score = score(&quality.dimensions, verdict);
    let is_score_low = score < policy.min_score;
    let mut shortfalls = Vec::new();
    for dimension in &quality.dimensions {
        let must_pass = dimension.required && policy.required_dimensions_must_pass;
        if !must_pass && !is_score_low {
            continue;
        }
        let id = dimension.id.clone();
        match verdict.dimension(&id) {
            Some(judgement) if judgement.passed => {}
            Some(judgement) => shortfalls.push(Shortfall::DimensionNotMet {
                id,
                evidence: judgement.evidence.clone(),
            }),
            None => shortfalls.push(Shortfall::DimensionNotJudged { id }),
        }
    }
    if is_score_low {
        shortfalls.push(Shortfall::LowScore {
            score,
            minimum: policy.min_score,
        });
    }
    shortfalls
}

fn of_findings(
    quality: &Quality,
    open_findings: &[&Finding],
    failing: &[String],
) -> Vec<Shortfall> {
    let blocking = &quality.pass_policy.blocking_severities;
    let mut shortfalls = Vec::new();
    for finding in open_findings {
        let id = finding.id().to_owned();
        let title = finding.title.clone();
        if failing.contains(&id) {
            shortfalls.push(Shortfall::FindingTestFails { id, title });
        } else if blocking.contains(&finding.severity) {
            shortfalls.push(Shortfall::OpenFinding { id, title });
        }
    }
    shortfalls
}

fn of_waivers(gates: &GateReport, verdict: &Verdict) -> Vec<Shortfall> {
    let mut shortfalls = Vec::new();
    for waiver in &gates.waivers {
        let subject = waiver.subject.clone();
        match verdict.ruling(&subject) {
            Some(ruling) if ruling.granted => {}
            Some(ruling) => shortfalls.push(Shortfall::WaiverRefused {
                subject,
                reason: ruling.reason.clone(),
            }),
            None => shortfalls.push(Shortfall::WaiverNotRuledOn { subject }),
        }
    }
    shortfalls
}

/// The ids and subjects that an accepting verdict forgot to rule on. Only the supervisor can mend that, so it is asked.
pub fn omissions(contract: &Contract, gates: &GateReport, verdict: &Verdict) -> Vec<String> {
    if verdict.status != VerdictStatus::Accepted {
        return Vec::new();
    }
    let criteria = contract.task.criteria.iter().map(|criterion| &criterion.id);
    let dimensions = contract
        .standards
        .quality
        .dimensions
        .iter()
        .map(|dimension| &dimension.id);
    let waivers = gates.waivers.iter().map(|waiver| &waiver.subject);
    criteria
        .filter(|id| verdict.criterion(id).is_none())
        .chain(dimensions.filter(|id| verdict.dimension(id).is_none()))
        .chain(waivers.filter(|subject| verdict.ruling(subject).is_none()))
        .cloned()
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::contract::{EvidenceKind, Standards, Task};
    use crate::task::{Failure, Waiver};

    /// A task with the criterion AC1. `design` is a required dimension, and `style` and `docs` are not.
    fn contract() -> Contract {
        let profile = "required_checks: []\nreview_dimensions:\n\
                       - {id: design, weight: 80, pass: Sound}\n\
                       - {id: style, weight: 10, required: false, pass: Plain}\n\
                       - {id: docs, weight: 10, required: false, pass: True to the code}\n";
        let files = [(".galley/quality.yaml", profile)].into_iter().collect();
        let mut task = Task::default();
        task.plan("A goal", [("It works".to_owned(), EvidenceKind::NewTest)]);
        Contract::new(task, Standards::read(&files).unwrap(), &[]).unwrap()
    }

    fn judgements(ids: &[&str], failed: &[&str]) -> Value {
        let judgements = ids
            .iter()
            .map(|id| json!({"id": id, "passed": !failed.contains(id), "evidence": "Seen"}));
        judgements.collect()
    }

    /// A verdict that says `accepted`, and passes every criterion and dimension but those that `failed`.
    fn verdict(failed: &[&str]) -> Verdict {
        let verdict = json!({
            "status": "accepted",
            "summary": "Fine",
            "criteria": judgements(&["AC1"], failed),
            "dimensions": judgements(&["design", "style", "docs"], failed),
        });
        serde_json::from_value(verdict).unwrap()
    }

    fn kinds(gates: &GateReport, verdict: &Verdict, open_findings: &[&Finding]) -> Vec<Value> {
        let shortfalls = shortfalls(&contract(), gates, verdict, open_findings, &[]);
        shortfalls
            .iter()
            .map(|shortfall| json!(shortfall)["kind"].clone())
            .collect()
    }

    fn kinds_for(verdict: &Verdict) -> Vec<Value> {
        kinds(&GateReport::default(), verdict, &[])
    }

    fn finding(severity: &str) -> Finding {
        let finding =
            json!({"id": "F1", "severity": severity, "title": "A leak", "detail": "Here"});
        serde_json::from_value(finding).unwrap()
    }

    fn gates_with_a_waiver() -> GateReport {
        let waiver = Waiver {
            subject: "test_a".into(),
            fact: String::new(),
            reason: None,
            output: None,
            is_blind_spot: false,
        };
        GateReport {
            waivers: vec![waiver],
            ..GateReport::default()
        }
    }

    fn ruling(granted: bool) -> Verdict {
        let rulings = json!([{"subject": "test_a", "granted": granted, "reason": "So"}]);
        Verdict {
            waivers: serde_json::from_value(rulings).unwrap(),
            ..verdict(&[])
        }
    }

    #[test]
    fn a_verdict_that_passes_everything_is_accepted() {
        assert!(kinds_for(&verdict(&[])).is_empty());
    }

    #[test]
    fn no_verdict_outweighs_a_failed_gate() {
        let failures = vec![Failure::new(Gate::Proof, "No proof".into())];
        let gates = GateReport {
            failures,
            ..GateReport::default()
        };
        assert_eq!(kinds(&gates, &verdict(&[]), &[]), ["gate_failed"]);
    }

    #[test]
    fn the_word_accepted_does_not_outweigh_a_criterion_that_failed_or_was_left_out() {
        assert_eq!(kinds_for(&verdict(&["AC1"])), ["criterion_not_met"]);
        let silent = Verdict {
            criteria: Vec::new(),
            ..verdict(&[])
        };
        assert_eq!(kinds_for(&silent), ["criterion_not_judged"]);
        assert_eq!(
            omissions(&contract(), &GateReport::default(), &silent),
            ["AC1"]
        );
    }

    #[test]
    fn an_optional_dimension_counts_only_once_the_score_is_too_low() {
        assert!(kinds_for(&verdict(&["style"])).is_empty());
        assert_eq!(
            kinds_for(&verdict(&["style", "docs"])),
            ["dimension_not_met", "dimension_not_met", "low_score"]
        );
    }

    #[test]
    fn a_required_dimension_counts_whatever_the_score() {
        let mut contract = contract();
        contract.standards.quality.pass_policy.min_score = 0;
        let gates = GateReport::default();
        let expected = Shortfall::DimensionNotMet {
            id: "design".into(),
            evidence: "Seen".into(),
        };
        assert_eq!(
            shortfalls(&contract, &gates, &verdict(&["design"]), &[], &[]),
            [expected]
        );
        contract
            .standards
            .quality
            .pass_policy
            .required_dimensions_must_pass = false;
        assert_eq!(
            shortfalls(&contract, &gates, &verdict(&["design"]), &[], &[]),
            []
        );
    }

    #[test]
    fn the_score_is_full_without_dimensions() {
        assert_eq!(score(&[], &verdict(&[])), 100);
    }

    #[test]
    fn an_open_finding_blocks_only_at_a_blocking_severity() {
        let gates = GateReport::default();
        assert_eq!(
            kinds(&gates, &verdict(&[]), &[&finding("medium")]),
            ["open_finding"]
        );
        assert!(kinds(&gates, &verdict(&[]), &[&finding("low")]).is_empty());
    }

    #[test]
    fn a_finding_whose_test_fails_blocks_at_any_severity() {
        let quality = contract().standards.quality;
        let shortfalls = of_findings(&quality, &[&finding("low")], &["F1".into()]);
        assert!(matches!(
            shortfalls[..],
            [Shortfall::FindingTestFails { .. }]
        ));
    }

    #[test]
    fn a_waiver_has_to_be_granted_in_so_many_words() {
        let gates = gates_with_a_waiver();
        assert!(kinds(&gates, &ruling(true), &[]).is_empty());
        assert_eq!(kinds(&gates, &ruling(false), &[]), ["waiver_refused"]);
        assert_eq!(kinds(&gates, &verdict(&[]), &[]), ["waiver_not_ruled_on"]);
        assert_eq!(omissions(&contract(), &gates, &verdict(&[])), ["test_a"]);
    }

    #[test]
    fn a_supervisor_that_does_not_accept_is_not_overruled_or_asked_for_more() {
        let unconvinced = Verdict {
            status: VerdictStatus::NeedsRevision,
            ..verdict(&[])
        };
        assert_eq!(kinds_for(&unconvinced), ["not_accepted"]);
        assert!(omissions(&contract(), &gates_with_a_waiver(), &unconvinced).is_empty());
    }
}
