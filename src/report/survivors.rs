//! The words for what no test notices.

use std::iter::zip;

use super::markdown::{Page, code, line};
use crate::lang::{MutableFile, Mutant, Mutation};
use crate::task::{GateReport, Lead, LeadKind};
use crate::text::count;

/// The part of the code on each side of a fault that is shown.
const CONTEXT_CHARS: usize = 40;

/// The fault that a mutant puts in, as the end of "no test fails if".
pub fn mutation(mutant: &Mutant) -> String {
    let original = mutant.original.trim();
    match &mutant.mutation {
        Mutation::Replace(other) => {
            let [before, after] = differing_parts(original, other);
            format!("`{before}` becomes `{after}`")
        }
        Mutation::Skip | Mutation::Probe => format!("`{original}` is left out"),
        Mutation::ReturnEarly => format!("the function `{}` does nothing", mutant.function.0),
    }
}

/// Two texts, less most of what they start and end with alike, so that a long line does not hide its fault.
fn differing_parts(one: &str, other: &str) -> [String; 2] {
    let texts: [Vec<char>; 2] = [one, other].map(|text| text.chars().collect());
    let [one, other] = &texts;
    let start = zip(one, other).take_while(|(a, b)| a == b).count();
    let from_end = zip(one[start..].iter().rev(), other[start..].iter().rev());
    let end = from_end.take_while(|(a, b)| a == b).count();
    let cut_start = start.saturating_sub(CONTEXT_CHARS);
    let cut_end = end.saturating_sub(CONTEXT_CHARS);
    texts.map(|text| {
        let kept = String::from_iter(&text[cut_start..text.len() - cut_end]);
        let [head, tail] = [cut_start, cut_end].map(|cut| if cut > 0 { "…" } else { "" });
        format!("{head}{kept}{tail}")
    })
}

/// The code from a mutant up to `last_line`, as the end of "no test runs".
pub fn mutated_code(file: &MutableFile, mutant: &Mutant, last_line: u32) -> String {
    if mutant.mutation == Mutation::ReturnEarly {
        return format!("the function `{}`", mutant.function.0);
    }
    // The mutant's own code may be no more than `0`.
    let code = format!("`{}`", file.line(mutant.line).trim());
    if last_line == mutant.line {
        return code;
    }
    format!("{code}, or the changes after it up to line {last_line}")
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
