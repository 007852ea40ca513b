//! Reads a table that lists criteria, one to a row.

use super::items::split_id;
use super::page::Line;
use crate::text::compiled;

/// Each row of `table` as a list item. `None` if its rows are examples of one criterion, and not criteria themselves.
pub fn rows_as_items(table: &[Line]) -> Option<Vec<Line>> {
    let [head, _rule, rows @ ..] = table else {
        return None;
    };
    let columns = cells(head);
    let names_criteria = compiled!(
        r"(?i)^\W*((acceptance )?criteri(a|on)|requirements?|scenarios?|then|受け入れ条件|要件)\W*$"
    );
    let has_ids = rows.iter().all(|row| id_of(&cells(row)).is_some());
    let lists_criteria = has_ids || columns.iter().any(|name| names_criteria.is_match(name));
    lists_criteria.then(|| rows.iter().map(|row| item(&columns, row)).collect())
}

/// A row in words. If it says several things, each follows the name of its column.
fn item(columns: &[String], row: &Line) -> Line {
    let cells = cells(row);
    let id = id_of(&cells);
    let is_counter = compiled!(r"(?i)^(#|no\.?|id|)$");
    let mut named: Vec<_> = columns.iter().zip(&cells).collect();
    if id.is_some()
        || columns
            .first()
            .is_some_and(|name| is_counter.is_match(name))
    {
        named.drain(..named.len().min(1));
    }
    named.retain(|(_, cell)| !cell.is_empty());
    let text = match named[..] {
        [(_, only)] => only.clone(),
        _ => {
            let parts = named.iter().map(|(name, cell)| format!("{name}: {cell}"));
            parts.collect::<Vec<_>>().join("; ")
        }
    };
    row.with_text(match id {
        Some(number) => format!("- AC{number}: {text}"),
        None => format!("- {text}"),
    })
}

fn id_of(cells: &[String]) -> Option<&str> {
    let (number, rest) = split_id(cells.first()?)?;
    rest.is_empty().then_some(number)
}

/// A bar after a backslash is part of its cell.
fn cells(row: &Line) -> Vec<String> {
    let row = row.text.trim();
    let row = row.strip_prefix('|').unwrap_or(row);
    let found = compiled!(r"((?:\\.|[^|])*)(?:\||$)").captures_iter(row);
    let cells = found.filter(|cell| !cell.get_match().is_empty());
    cells
        .map(|cell| cell[1].trim().replace(r"\|", "|"))
        .collect()
}
