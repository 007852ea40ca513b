//! Plain text, with a line for each case.

use super::cells::{baseline, details, interval, label, pass_k, player, score};
use super::end_to_end::{Table, tables};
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
    for table in run.end_to_end.iter().flat_map(tables) {
        text += &aligned(&table);
    }
    text += &format!("\n{}\n{}", headline(run), caveats(run).join("\n"));
    // An Actions runner reads `##[` as a command wherever it stands.
    text.replace("##[", "## [")
}

fn aligned(table: &Table) -> String {
    let mut rows = vec![table.columns.map(String::from)];
    rows.extend(table.rows.iter().cloned());
    let mut text = format!("\n{}\n", table.heading);
    for row in &rows {
        let mut line = String::new();
        for (column, cell) in row.iter().enumerate() {
            let widths = rows.iter().map(|row| row[column].chars().count());
            line += &format!("  {cell:0$}", widths.max().unwrap_or(0));
        }
        text += &format!("{}\n", line.trim_end());
    }
    for note in &table.notes {
        text += &format!("  | {note}\n");
    }
    text
}
