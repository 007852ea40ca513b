//! What the gates measured, for the pull request and for `galley verify`.

use super::markdown::{Page, code, line, text};
use super::survivors::add_survivors;
use crate::contract::Verdict;
use crate::task::{BlindSpot, CheckResult, CheckStatus, GateReport, Names, Proof, Seen, Waiver};
use crate::text::{count, fenced};

const CHECK_COLUMNS: [&str; 3] = ["", "Check", "Result"];
const PROOF_COLUMNS: [&str; 4] = ["Criterion", "Test", "On the base", "Now"];
const FAILING: &str = "Failing";
const MAX_NAMES: usize = 20;

/// The result of `galley verify`.
pub fn verification(report: &GateReport) -> String {
    let has_passed = report.failures.is_empty();
    let mut page = Page::default();
    page.paragraph(match (has_passed, report.has_blind_spots()) {
        (true, false) => "✅ **The gates passed.**",
        (true, true) => "⚠️ **No gate failed, but Galley could not see everything.**",
        (false, _) => "❌ **A gate failed.**",
    });
    for failure in &report.failures {
        let message = line(&failure.message, 3000);
        page.paragraph(&format!("**{}:** {message}", failure.gate));
        if let Some(output) = &failure.output {
            page.paragraph(&text(&fenced(output, ""), 10_000));
        }
    }

    let mut attention = waivers(report, None);
    if has_passed && !report.proofs.iter().any(Proof::holds) {
        attention.push("**No test proves this change:** none fails without it.".into());
    }
    attention.extend(caveats(report));
    page.list("Needs your eye", attention);

    let proofs = report.proofs.iter().map(|proof| proof_row(report, proof));
    page.table("Proof", PROOF_COLUMNS, proofs);
    let checks = report.checks.iter().map(|check| check_row(report, check));
    page.table("Checks", CHECK_COLUMNS, checks);
    add_survivors(&mut page, report);
    let leads = report.leads.iter().filter(|lead| !lead.kind.is_unnoticed());
    page.list("Leads", leads.map(|lead| code(&lead.to_string())));
    page.finish()
}

/// An item for each waiver, with the supervisor's ruling if `verdict` has one.
pub fn waivers(report: &GateReport, verdict: Option<&Verdict>) -> Vec<String> {
    let waivers = report.waivers.iter();
    waivers.map(|waiver| waiver_item(waiver, verdict)).collect()
}

/// What Galley saw, and under it what the author and the supervisor say to that.
pub fn waiver_item(waiver: &Waiver, verdict: Option<&Verdict>) -> String {
    let mut item = waiver_fact(waiver);
    if waiver.is_blind_spot {
        item.insert_str(0, "**Blind spot.** ");
    }
    if let Some(reason) = &waiver.reason {
        item += &format!("\n  - The author's reason: {}", line(reason, 400));
    }
    if let Some(ruling) = verdict.and_then(|verdict| verdict.ruling(&waiver.subject)) {
        let decision = if ruling.granted {
            "The supervisor waived this"
        } else {
            "**The supervisor did not waive this**"
        };
        item += &format!("\n  - {decision}: {}", line(&ruling.reason, 400));
    }
    item
}

/// What Galley saw, after its subject unless that goes without saying.
pub fn waiver_fact(waiver: &Waiver) -> String {
    let fact = line(&waiver.fact, 800);
    if waiver.is_blind_spot || waiver.fact.contains(&waiver.subject) {
        return fact;
    }
    format!("{}: {fact}", code(&waiver.subject))
}

/// What passed the gates, but is worth knowing.
pub fn caveats(report: &GateReport) -> Vec<String> {
    let mut items = Vec::new();
    for added in &report.new_dependencies {
        let noun = match added.names.total {
            1 => "dependency",
            _ => "dependencies",
        };
        let manifest = code(&added.manifest);
        items.push(format!(
            "**New {noun}** in {manifest}: {}",
            list_of(&added.names)
        ));
    }
    let mut statuses = report.checks.iter().map(|check| check.status);
    if statuses.all(|status| status == CheckStatus::NotNeeded)
        && !report.is_blind_to(BlindSpot::NoCheckRan.subject())
    {
        items.push("**No check ran** on this change.".into());
    }
    for check in &report.checks {
        for (label, tests) in [
            (FAILING, &check.failing),
            ("Already failing on the base", &check.already_failing),
            ("Flaky", &check.flaky),
        ] {
            if tests.total > 0 {
                items.push(format!("{label}: {}", list_of(tests)));
            }
        }
    }
    items
}

/// Those of the [`caveats`] that name the tests for which a required check fails.
pub fn failing_tests(report: &GateReport) -> Vec<String> {
    let checks = report.checks.iter();
    checks
        .filter(|check| {
            check.required && check.status == CheckStatus::Failed && check.failing.total > 0
        })
        .map(|check| format!("{FAILING}: {}", list_of(&check.failing)))
        .collect()
}

fn list_of(names: &Names) -> String {
    let first = names.first.iter().take(MAX_NAMES);
    let shown: Vec<_> = first.map(|name| code(name)).collect();
    match names.total - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn proof_row(report: &GateReport, proof: &Proof) -> [String; 4] {
    let [test, base, now] = proof_cells(report, proof);
    [line(&proof.criterion, 40), test, base, now]
}

/// The test, its result on the base, and its result now.
pub fn proof_cells(report: &GateReport, proof: &Proof) -> [String; 3] {
    let is_whole_check = report.checks.iter().any(|check| check.id == proof.test);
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

/// Adds what no test notices, the checks that need a look, and the rest folded away.
pub fn add_checks(page: &mut Page, report: &GateReport) {
    add_survivors(page, report);
    add_check_tables(page, report);
}

pub fn add_check_tables(page: &mut Page, report: &GateReport) {
    let (fine, others): (Vec<_>, Vec<_>) = report
        .checks
        .iter()
        .partition(|check| is_fine(report, check));
    let rows = others.into_iter().map(|check| check_row(report, check));
    page.table("Checks", CHECK_COLUMNS, rows);
    page.fold(&summary_of_fine(&fine), |page| {
        let rows = fine.into_iter().map(|check| check_row(report, check));
        page.table("", CHECK_COLUMNS, rows);
    });
}

fn is_fine(report: &GateReport, check: &CheckResult) -> bool {
    matches!(check.status, CheckStatus::Passed | CheckStatus::NotNeeded)
        && !report.is_blind_to(&check.id)
}

fn summary_of_fine(checks: &[&CheckResult]) -> String {
    let passed = checks
        .iter()
        .filter(|check| check.status == CheckStatus::Passed);
    let passed_tests = checks.iter().map(|check| check.passed_tests).sum();
    match (passed.count(), passed_tests) {
        (0, _) => format!("➖ {} not needed", count(checks.len(), "check")),
        (passed, 0) => format!("✅ {} passed", count(passed, "check")),
        (passed, tests) => format!(
            "✅ {} passed, with {}",
            count(passed, "check"),
            count(tests, "test")
        ),
    }
}

fn check_row(report: &GateReport, check: &CheckResult) -> [String; 3] {
    let mut tests_passed = format!("{} passed", count(check.passed_tests, "test"));
    if check.skipped_tests > 0 {
        tests_passed += &format!(", {} skipped", check.skipped_tests);
    }
    let (mark, result) = match check.status {
        CheckStatus::Passed if report.is_blind_to(&check.id) => ("⚠️", "passed, with a blind spot"),
        CheckStatus::Passed if check.passed_tests > 0 => ("✅", tests_passed.as_str()),
        CheckStatus::Passed => ("✅", "passed"),
        CheckStatus::Flaky => ("⚠️", "passed on a rerun"),
        CheckStatus::Failed if check.required => ("❌", "failed"),
        CheckStatus::Failed => ("⚠️", "failed, but is not required"),
        CheckStatus::FailsOnBase => ("⚠️", "fails on the base too"),
        CheckStatus::NotNeeded => ("➖", "not run: none of its paths changed"),
    };
    let name = format!("**{}** {}", line(&check.id, 40), code(&check.command));
    [mark.to_owned(), name, result.to_owned()]
}
