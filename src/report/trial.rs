//! What the gates measured, for the pull request and for `galley verify`.

use super::markdown::{Page, code, line, text};
use crate::contract::Verdict;
use crate::task::{CheckResult, CheckStatus, GateReport, Names, Waiver};
use crate::task::{Proof, Seen};
use crate::text::{count, fenced};

const CHECK_COLUMNS: [&str; 3] = ["", "Check", "Result"];

/// The result of `galley verify`.
pub fn verification(trial: &GateReport) -> String {
    let (mut page, passed) = (Page::default(), trial.failures.is_empty());
    page.paragraph(if passed {
        "✅ **The gates passed.**"
    } else {
        "❌ **A gate failed.**"
    });
    for failure in &trial.failures {
        page.paragraph(&format!(
            "**{}:** {}",
            failure.gate,
            line(&failure.message, 3000)
        ));
        page.paragraph(
            &failure
                .output
                .as_ref()
                .map(|it| text(&fenced(it, ""), 10_000))
                .unwrap_or_default(),
        );
    }
    let is_unproved = passed && !trial.proofs.iter().any(Proof::holds);
    let unproved =
        is_unproved.then(|| "**No test proves this change:** none fails without it.".to_owned());
    page.list(
        "Needs your eye",
        waivers(trial, None).chain(unproved).chain(caveats(trial)),
    );
    let proofs = trial.proofs.iter().map(|it| {
        let [test, base, now] = proof(trial, it);
        [line(&it.criterion, 40), test, base, now]
    });
    page.table("Proof", ["Criterion", "Test", "On the base", "Now"], proofs);
    page.table("Checks", CHECK_COLUMNS, trial.checks.iter().map(check));
    page.list(
        "Leads",
        trial.leads.iter().map(|lead| code(&lead.to_string())),
    );
    page.finish()
}

pub fn waivers(trial: &GateReport, verdict: Option<&Verdict>) -> impl Iterator<Item = String> {
    trial.waivers.iter().map(
        move |Waiver {
                  subject,
                  fact,
                  reason,
                  ..
              }| {
            let reason = reason
                .as_ref()
                .map(|it| format!(" The reason given: {}", line(it, 400)))
                .unwrap_or_default();
            let ruling = verdict.and_then(|verdict| verdict.ruling(subject));
            let state = ruling.map_or("asked", |it| if it.granted { "granted" } else { "refused" });
            let why = ruling
                .map(|it| format!(" The supervisor: {}", line(&it.reason, 400)))
                .unwrap_or_default();
            format!(
                "**Waiver {state}** for {}. {}{reason}{why}",
                code(subject),
                line(fact, 800)
            )
        },
    )
}

/// What passed the gates, but is worth knowing.
pub fn caveats(trial: &GateReport) -> Vec<String> {
    let mut items = Vec::new();
    if trial
        .checks
        .iter()
        .all(|check| check.status == CheckStatus::NotNeeded)
    {
        items.push("**No check ran** on this change.".into());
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

/// The test, its result on the base, and its result now.
pub fn proof(trial: &GateReport, proof: &Proof) -> [String; 3] {
    let is_whole_check = trial.checks.iter().any(|check| check.id == proof.test);
    let test = if is_whole_check {
        format!("the whole {} check", code(&proof.test))
    } else {
        code(&proof.test)
    };
    let base = match proof.base {
        Seen::Fails if proof.holds() => "**fails**".into(),
        Seen::DoesNotLoad if proof.holds() => "does not load (weaker proof)".into(),
        seen => seen.to_string(),
    };
    [test, base, proof.now.to_string()]
}

/// The checks that need a look, and the rest folded away.
pub fn checks(page: &mut Page, trial: &GateReport) {
    let is_fine =
        |check: &&CheckResult| matches!(check.status, CheckStatus::Passed | CheckStatus::NotNeeded);
    let (fine, other): (Vec<_>, Vec<_>) = trial.checks.iter().partition(is_fine);
    page.table("Checks", CHECK_COLUMNS, other.into_iter().map(check));
    let passed = fine
        .iter()
        .filter(|check| check.status == CheckStatus::Passed)
        .count();
    let summary = match (passed, fine.iter().map(|check| check.passed_tests).sum()) {
        (0, _) => format!("➖ {} not needed", count(fine.len(), "check")),
        (_, 0) => format!("✅ {} passed", count(passed, "check")),
        (_, tests) => format!(
            "✅ {} passed, with {}",
            count(passed, "check"),
            count(tests, "test")
        ),
    };
    page.fold(&summary, |page| {
        page.table("", CHECK_COLUMNS, fine.into_iter().map(check))
    });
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
        CheckStatus::Passed if check.passed_tests > 0 => (
            "✅",
            format!("{} passed", count(check.passed_tests, "test")),
        ),
        CheckStatus::Passed => ("✅", "passed".into()),
        CheckStatus::Flaky => ("⚠️", "passed on a rerun".into()),
        CheckStatus::Failed if check.required => ("❌", "failed".into()),
        CheckStatus::Failed => ("⚠️", "failed, but is not required".into()),
        CheckStatus::FailsOnBase => ("⚠️", "fails on the base too".into()),
        CheckStatus::NotNeeded => ("➖", "not run: none of its paths changed".into()),
    };
    [
        mark.into(),
        format!("**{}** {}", line(&check.id, 40), code(&check.command)),
        result,
    ]
}
