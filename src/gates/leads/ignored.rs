//! New parameters that the change's tests pass and that their function never reads.
//!
//! The hollow tree shows the same by experiment, but only where it compiles, and not for a function that returns the
//! one result that its test expects.

use std::collections::HashSet;

use super::list::LeadList;
use crate::gates::change::ChangedFile;
use crate::lang::{Parameter, words};
use crate::task::LeadKind;

pub fn find_ignored_parameters<'a>(
    files: &[ChangedFile],
    by_file: &[(&'a ChangedFile, Vec<Parameter>)],
    leads: &mut LeadList<'a>,
) {
    let added = files.iter().flat_map(ChangedFile::added_lines);
    let in_tests = added.filter(|line| line.in_test);
    let tested: HashSet<_> = in_tests.flat_map(|line| words(&line.text)).collect();
    // A base class, an overload or another implementation may leave the reading to its namesake.
    let all = by_file.iter().flat_map(|(_, parameters)| parameters);
    let read: HashSet<_> = all
        .filter(|parameter| parameter.is_read)
        .map(identity)
        .collect();
    for (file, parameters) in by_file {
        let removed = file.removed_lines();
        let old_words: HashSet<_> = removed.flat_map(|line| words(&line.text)).collect();
        for parameter in parameters {
            let function = parameter.function.as_str();
            let is_new = !old_words.contains(parameter.name.as_str());
            // A new function that fits an interface marks what it has no use for. An old one had no need to gain it.
            let is_marked = parameter.name.starts_with('_') && !old_words.contains(function);
            if !is_new || is_marked || !tested.contains(function) {
                continue;
            }
            if read.contains(&identity(parameter)) {
                continue;
            }
            let mut source = file.added_lines().filter(|line| !line.in_test);
            if let Some(line) = source.find(|line| line.number == parameter.line) {
                leads.add(
                    file,
                    LeadKind::IgnoredParameter,
                    Some(line.number),
                    &line.text,
                );
            }
        }
    }
}

fn identity(parameter: &Parameter) -> (&str, &str) {
    (&parameter.function, parameter.name.trim_start_matches('_'))
}
