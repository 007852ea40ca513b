//! A table for the step summary, with the cases that need attention first.

use super::cells::{baseline, details, interval, label, pass_k, player, score};
use super::end_to_end::tables;
use super::summary::{caveats, headline};
use crate::eval::results::{CaseResult, Run};
use crate::report::markdown::{Page, code, line};
use crate::text::fenced;

const COLUMNS: [&str; 7] = [
    "Case",
    "Result",
    "Passed",
    "95% interval",
    "pass^k",
    "Baseline",
    "Agent",
];

pub fn markdown(run: &Run) -> String {
    let mut cases: Vec<&CaseResult> = run.cases.iter().collect();
    cases.sort_by_key(|case| case.is_fine());

    let mut page = Page::default();
    page.paragraph(&format!("## Evals: {}", line(&headline(run), 300)));
    page.paragraph(&caveats(run).join(" "));
    page.table("", COLUMNS, cases.iter().copied().map(row));
    for case in cases {
        let details = details(case);
        if !details.is_empty() {
            page.paragraph(&format!(
                "### {}\n\n{}",
                code(&case.name),
                fenced(&details, "")
            ));
        }
    }
    for table in run.end_to_end.iter().flat_map(tables) {
        page.paragraph(&format!("### {}", line(&table.heading, 400)));
        let rows = table.rows.into_iter();
        page.table(
            "",
            table.columns,
            rows.map(|row| row.map(|cell| line(&cell, 200))),
        );
        page.list("", table.notes.iter().map(|note| line(note, 2000)));
    }
    page.finish()
}

fn row(case: &CaseResult) -> [String; 7] {
    [
        code(&case.name),
        label(case).into(),
        score(case),
        interval(case),
        pass_k(case),
        baseline(case),
        line(&player(case), 100),
    ]
}
