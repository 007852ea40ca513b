//! Writes a file with all of its mutants in it, each behind its switch.

use std::cmp::Reverse;

use super::find::{MutableFile, Mutation};
use crate::lang::syntax::edit;
use crate::lang::syntax::rewriting::insertion;

/// The file's text with its mutants. While no switch is on it behaves as before, and compiled code keeps its lines.
pub fn with_switches(file: &MutableFile) -> String {
    let mut outer_first: Vec<_> = file.mutants.iter().collect();
    outer_first.sort_by_key(|mutant| {
        let is_expression = matches!(mutant.mutation, Mutation::Replace(_));
        let bytes = &mutant.wrap.bytes;
        (bytes.start, Reverse(bytes.end), is_expression)
    });
    // Insertions at one place keep this order: what ends there, what a function needs first, and what starts there.
    let mut edits = Vec::new();
    for mutant in outer_first.iter().rev() {
        edits.push(insertion(mutant.wrap.bytes.end, mutant.wrap.after.clone()));
    }
    edits.extend(file.switch_definition.iter().cloned());
    for mutant in outer_first {
        edits.push(insertion(
            mutant.wrap.bytes.start,
            mutant.wrap.before.clone(),
        ));
    }
    edit::apply(&file.text, edits)
}
