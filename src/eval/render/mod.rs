//! A run's results for people and for CI. Whatever an agent or a case says stays text in each format.

mod html;
mod junit;

pub use html::html;
pub use junit::junit;

use super::results::{CaseResult, Failure, Mode, Run, Status};
use crate::report::cost;
use crate::report::markdown::{Page, code, line};
use crate::text::{count, fenced, one_line};

pub fn terminal(run: &Run) -> String {
    let width = run
        .cases
        .iter()
        .map(|case| case.name.chars().count())
        .max()
        .unwrap_or(0);
    let mut text = String::new();
    for case in &run.cases {
        let cells = [
            score(case),
            interval(case),
            pass_k(case),
            baseline(case),
            player(case),
        ];
        let cells: Vec<_> = cells.into_iter().filter(|cell| !cell.is_empty()).collect();
        text += &format!(
            "{:9} {:width$}  {}\n",
            verdict(case),
            case.name,
            cells.join("  ")
        );
        text.extend(details(case).lines().map(|line| format!("  | {line}\n")));
    }
    // An Actions runner reads this as a command wherever it stands.
    format!("{text}\n{}\n{}", headline(run), caveats(run).join("\n")).replace("##[", "## [")
}

pub fn markdown(run: &Run) -> String {
    let mut page = Page::default();
    page.paragraph(&format!("## Evals: {}", line(&headline(run), 300)));
    page.paragraph(&caveats(run).join(" "));
    let mut cases: Vec<_> = run.cases.iter().collect();
    cases.sort_by_key(|case| case.is_fine());
    let row = |case: &&CaseResult| {
        let player = line(&player(case), 100);
        [
            code(&case.name),
            verdict(case).into(),
            score(case),
            interval(case),
            pass_k(case),
            baseline(case),
            player,
        ]
    };
    page.table(
        "",
        [
            "Case",
            "Result",
            "Passed",
            "95% interval",
            "pass^k",
            "Baseline",
            "Agent",
        ],
        cases.iter().map(row),
    );
    for (case, details) in cases
        .iter()
        .map(|case| (case, details(case)))
        .filter(|(_, it)| !it.is_empty())
    {
        page.paragraph(&format!(
            "### {}\n\n{}",
            code(&case.name),
            fenced(&details, "")
        ));
    }
    page.finish()
}

fn headline(run: &Run) -> String {
    let tally = |word: &str| {
        let number = run
            .cases
            .iter()
            .filter(|case| verdict(case) == word)
            .count();
        (number > 0).then(|| format!("{number} {word}"))
    };
    let parts: Vec<_> = ["passed", "failed", "regressed", "stale", "error"]
        .into_iter()
        .filter_map(tally)
        .collect();
    let spent = if run.mode == Mode::Live {
        format!(" Spent: {}.", cost(run.usage))
    } else {
        String::new()
    };
    format!(
        "{}: {}.{spent}",
        count(run.cases.len(), "case"),
        parts.join(", ")
    )
}

/// What the figures do not show.
fn caveats(run: &Run) -> Vec<&'static str> {
    let stale = |is_scripted| {
        run.cases
            .iter()
            .any(|it| it.status == Status::Stale && it.is_scripted() == is_scripted)
    };
    let caveats = [
        (
            run.mode == Mode::Replay,
            "This was a replay: it checks the assertions and the harness. Only `--live` checks a model.",
        ),
        (
            run.cases.iter().any(CaseResult::is_scripted),
            "A scripted turn is written in its case. No model played it.",
        ),
        (
            stale(true),
            "Record stale scripted cases again with `--scripted --record`, which needs no key.",
        ),
        (stale(false), "Record stale cases with `--live --record`."),
    ];
    caveats
        .into_iter()
        .filter_map(|(applies, text)| applies.then_some(text))
        .collect()
}

fn verdict(case: &CaseResult) -> &'static str {
    match case.status {
        _ if case.is_regression() => "regressed",
        Status::Passed => "passed",
        Status::Failed => "failed",
        Status::Stale => "stale",
        Status::Error => "error",
    }
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn score(case: &CaseResult) -> String {
    match case.score.trials {
        0 => String::new(),
        _ if case.min_pass_rate < 1.0 => {
            format!("{} (needs {})", case.score, percent(case.min_pass_rate))
        }
        _ => case.score.to_string(),
    }
}

/// A script does the same every time, so it has no statistics.
fn is_sample(case: &CaseResult) -> bool {
    case.score.trials > 0 && !case.is_scripted()
}

pub fn interval(case: &CaseResult) -> String {
    if is_sample(case) {
        case.interval.map(percent).join("–")
    } else {
        String::new()
    }
}

fn pass_k(case: &CaseResult) -> String {
    if is_sample(case) {
        format!("pass^{} {:.2}", case.k, case.pass_k)
    } else {
        String::new()
    }
}

fn baseline(case: &CaseResult) -> String {
    match case.baseline {
        Some(it) if it.p < 0.001 => format!("was {}, p < 0.001", it.score),
        Some(it) if it.p < 1.0 => format!("was {}, p = {:.3}", it.score, it.p),
        Some(it) => format!("was {}", it.score),
        None => String::new(),
    }
}

pub fn player(case: &CaseResult) -> String {
    one_line(
        &case
            .player
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default(),
        100,
    )
}

/// What went wrong, as plain text.
pub fn details(case: &CaseResult) -> String {
    let describe = |Failure { trials, breach }: &Failure| {
        let place = breach
            .line
            .map_or(case.file.clone(), |line| format!("{}:{line}", case.file));
        let excerpt: String = breach
            .excerpt
            .iter()
            .map(|line| format!("\n    {line}"))
            .collect();
        let share = format!("{trials} of {}", count(case.score.trials as usize, "trial"));
        format!(
            "{place}: Expected: {}\n  Broken in {share}. {}{excerpt}",
            breach.assertion, breach.problem
        )
    };
    case.notes
        .iter()
        .cloned()
        .chain(case.failures.iter().map(describe))
        .collect::<Vec<_>>()
        .join("\n")
}
