//! Plain text, with a line for each case.

use super::cells::{baseline, details, interval, label, pass_k, player, score};
use super::summary::{caveats, headline};
use crate::eval::results::Run;

pub fn terminal(run: &Run) -> String {
    let name_widths = run.cases.iter().map(|case| case.name.chars().count());
    let width = name_widths.max().unwrap_or(0);
    let mut text = String::new();
    for case in &run.cases {
        let mut cells = vec![
            score(case),
            interval(case),
            pass_k(case),
            baseline(case),
            player(case),
        ];
        cells.retain(|cell| !cell.is_empty());
        text += &format!(
            "{:9} {:width$}  {}\n",
            label(case),
            case.name,
            cells.join("  ")
        );
        for line in details(case).lines() {
            text += &format!("  | {line}\n");
        }
    }
    text += &format!("\n{}\n{}", headline(run), caveats(run).join("\n"));
    // An Actions runner reads `##[` as a command wherever it stands.
    text.replace("##[", "## [")
}
