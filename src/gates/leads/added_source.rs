//! The lines that a change adds to the product, and the files that they name.

use super::literals::literals;
use crate::gates::change::{ChangedFile, Line};

const MAX_PATH_PARTS: usize = 6;

pub fn added_source(files: &[ChangedFile]) -> impl Iterator<Item = (&ChangedFile, &Line)> {
    let product = files.iter().filter(|file| file.is_product_code());
    let lines = product.flat_map(|file| file.added_lines().map(move |line| (file, line)));
    lines.filter(|(_, line)| !line.in_test && !line.is_comment())
}

/// All that the added source may mean as the path of a file in a folder.
pub fn paths_named_in_source(files: &[ChangedFile]) -> impl Iterator<Item = String> {
    added_source(files).flat_map(|(_, line)| paths_in(line))
}

/// A path may be written in parts, as in `join(root, "tests", "golden.txt")`.
pub fn paths_in(line: &Line) -> Vec<String> {
    let parts = literals(&line.text).flat_map(|literal| literal.value.split('/'));
    let parts: Vec<_> = parts
        .filter(|part| !matches!(*part, "" | "." | ".."))
        .collect();
    let runs = (2..=MAX_PATH_PARTS).flat_map(|length| parts.windows(length));
    runs.map(|run| run.join("/")).collect()
}
