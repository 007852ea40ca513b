//! Whether a verdict amounts to acceptance. The supervisor's word is one condition among several.

use super::GateReport;
use crate::contract::{Contract, Dimension, Finding, Verdict, VerdictStatus};

/// The weighted share of the dimensions that passed, from 0 to 100.
pub fn score(dimensions: &[Dimension], verdict: &Verdict) -> u32 {
    let weigh = |it: &Dimension| u64::from(it.weight);
    let passed = dimensions
        .iter()
        .filter(|it| verdict.dimension(&it.id).is_some_and(|it| it.passed));
    let share =
        (100 * passed.map(weigh).sum::<u64>()).checked_div(dimensions.iter().map(weigh).sum());
    share.map_or(100, |share| share as u32)
}

/// Everything that stands between this verdict and acceptance. Empty means accepted.
pub fn shortfalls(
    contract: &Contract,
    trial: &GateReport,
    verdict: &Verdict,
    open: &[&Finding],
) -> Vec<String> {
    let quality = &contract.standards.quality;
    let policy = &quality.pass_policy;
    let mut list: Vec<_> = trial
        .failures
        .iter()
        .map(|it| format!("The `{}` gate failed.", it.gate))
        .collect();

    let criteria = contract
        .task
        .criteria
        .iter()
        .map(|it| ("Criterion", &it.id, verdict.criterion(&it.id)));
    let dimensions = quality
        .dimensions
        .iter()
        .map(|it| (it, verdict.dimension(&it.id)));
    let score = score(&quality.dimensions, verdict);
    let counts = |it: &Dimension| {
        score < policy.min_score || (it.required && policy.required_dimensions_must_pass)
    };
    let dimensions = dimensions
        .filter(|(it, _)| counts(it))
        .map(|(it, judgement)| ("Dimension", &it.id, judgement));
    for (kind, id, judgement) in criteria.chain(dimensions) {
        match judgement {
            Some(judgement) if judgement.passed => {}
            Some(judgement) => list.push(format!("{kind} {id} is not met: {}", judgement.evidence)),
            None => list.push(format!("{kind} {id} was not judged.")),
        }
    }
    if score < policy.min_score {
        list.push(format!("The score is {score}, below {}.", policy.min_score));
    }
    for finding in open
        .iter()
        .filter(|finding| policy.blocking_severities.contains(&finding.severity))
    {
        list.push(format!(
            "Finding {} is open: {}",
            finding.id(),
            finding.title
        ));
    }
    for waiver in &trial.waivers {
        match verdict.ruling(&waiver.subject) {
            Some(ruling) if ruling.granted => {}
            Some(ruling) => list.push(format!(
                "The waiver for `{}` was refused: {}",
                waiver.subject, ruling.reason
            )),
            None => list.push(format!(
                "The waiver for `{}` was not granted.",
                waiver.subject
            )),
        }
    }
    if list.is_empty() && verdict.status != VerdictStatus::Accepted {
        list.push(format!(
            "The supervisor did not accept: {}",
            verdict.summary
        ));
    }
    list
}

/// What an accepting verdict forgot to rule on. Only the supervisor can mend that, so it is asked.
pub fn omissions(contract: &Contract, trial: &GateReport, verdict: &Verdict) -> Vec<String> {
    if verdict.status != VerdictStatus::Accepted {
        return Vec::new();
    }
    let criteria = contract
        .task
        .criteria
        .iter()
        .map(|it| &it.id)
        .filter(|id| verdict.criterion(id).is_none());
    let dimensions = contract
        .standards
        .quality
        .dimensions
        .iter()
        .map(|it| &it.id);
    let waivers = trial
        .waivers
        .iter()
        .map(|it| &it.subject)
        .filter(|it| verdict.ruling(it).is_none());
    criteria
        .chain(dimensions.filter(|id| verdict.dimension(id).is_none()))
        .chain(waivers)
        .cloned()
        .collect()
}
