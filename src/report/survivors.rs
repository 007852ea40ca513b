//! The words for what no test notices.

use super::markdown::{Page, code, line};
use crate::lang::{Mutant, Mutation};
use crate::task::{GateReport, Lead, LeadKind};
use crate::text::count;

/// The fault that a mutant puts in, as the end of "no test fails if".
pub fn mutation(mutant: &Mutant) -> String {
    let original = mutated_code(mutant);
    match &mutant.mutation {
        Mutation::Replace(other) => format!("{original} becomes `{other}`"),
        Mutation::Skip | Mutation::Probe => format!("{original} is left out"),
        Mutation::ReturnEarly => format!("{original} does nothing"),
    }
}

pub fn mutated_code(mutant: &Mutant) -> String {
    match mutant.mutation {
        Mutation::ReturnEarly => format!("the function `{}`", mutant.function.0),
        Mutation::Replace(_) | Mutation::Skip | Mutation::Probe => {
            format!("`{}`", mutant.original.trim())
        }
    }
}

/// Adds the changed lines that the tests do not hold in place.
pub fn add_survivors(page: &mut Page, report: &GateReport) {
    let unnoticed = report.leads.iter().filter(|lead| lead.kind.is_unnoticed());
    let mut items: Vec<_> = unnoticed.map(item).collect();
    if report.unprobed > 0 {
        items.push(format!(
            "{} not tried within `limits.probe_seconds`.",
            count(report.unprobed, "further fault")
        ));
    }
    page.list("What no test notices", items);
}

pub fn item(lead: &Lead) -> String {
    let place = format!("{}:{}", lead.path, lead.line.unwrap_or(1));
    let what = match lead.kind {
        LeadKind::Unnoticed => format!("{}: {}", lead.kind, code(&lead.text)),
        kind => format!("{kind} {}", line(&lead.text, 300)),
    };
    format!("{}: {what}", code(&place))
}
