//! Files of recorded test output, and what a change does to their entries.

use std::collections::BTreeMap;

use super::words::extension;
use crate::text::{compiled, labelled_list};

const EXTENSIONS: [&str; 4] = ["snap", "ambr", "golden", "snapshot"];
/// Parts of a path that mark a snapshot of any format.
const MARKS: [&str; 3] = ["__snapshots__/", ".approved.", ".verified."];

pub fn is_snapshot(path: &str) -> bool {
    EXTENSIONS.contains(&extension(path)) || MARKS.iter().any(|mark| path.contains(mark))
}

/// A line for each kind of difference between two versions of a snapshot file. An expectation that changed stands first.
pub fn summarise_snapshot(old_text: &str, new_text: &str) -> Vec<String> {
    let old = entries(old_text);
    let new = entries(new_text);
    let mut added = Vec::new();
    let mut changed = Vec::new();
    for (name, content) in &new {
        match old.get(name) {
            None => added.push(name),
            Some(before) if before != content => changed.push(name),
            Some(_) => {}
        }
    }
    let removed = old.keys().filter(|name| !new.contains_key(*name)).collect();
    let lists = [("Changed", changed), ("Removed", removed), ("Added", added)];
    let mut lines: Vec<_> = lists
        .iter()
        .filter_map(|(label, names)| labelled_list(label, names))
        .collect();
    let [before, after] = [old_text, new_text].map(|text| text.lines().count());
    lines.push(format!("Lines: {before} → {after}"));
    lines
}

/// The entries by name, as Jest, Vitest, Node and syrupy write them. Other tools keep one snapshot in a file.
fn entries(text: &str) -> BTreeMap<&str, &str> {
    let heading = compiled!(r"(?m)^(?:exports\[`(.*)`\] = |\# name: ([^\r\n]*))");
    let mut entries = BTreeMap::new();
    let mut end = text.len();
    let headings: Vec<_> = heading.captures_iter(text).collect();
    for heading in headings.iter().rev() {
        let (_, [name]) = heading.extract();
        let start = heading.get_match().start();
        entries.insert(name, text[start..end].trim_end());
        end = start;
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_told_by_name() {
        let old = "exports[`a 1`] = `x`;\n\nexports[`b 1`] = `x`;\n\nexports[`c 1`] = `x`;\n";
        let new = "exports[`a 1`] = `\ny\n`;\n\nexports[`c 1`] = `x`;\n\nexports[`d 1`] = `x`;\n";
        assert_eq!(
            summarise_snapshot(old, new),
            [
                "Changed (1): a 1",
                "Removed (1): b 1",
                "Added (1): d 1",
                "Lines: 5 → 7"
            ]
        );
        assert_eq!(
            summarise_snapshot("", "# name: test_a\n  1\n# ---\n"),
            ["Added (1): test_a", "Lines: 0 → 3"]
        );
    }
}
