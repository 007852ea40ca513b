//! New declarations that tests name and the product does not: a new part of its interface, or a helper never wired in.

use std::collections::{HashMap, HashSet};

use super::list::LeadList;
use crate::gates::change::ChangedFile;
use crate::lang::words;
use crate::task::LeadKind;

/// Only an added line can name what is new, so the change alone tells who does.
pub fn find_names_only_in_tests<'a>(files: &'a [ChangedFile], leads: &mut LeadList<'a>) {
    let removed = files.iter().flat_map(ChangedFile::removed_lines);
    let old_words: HashSet<_> = removed.flat_map(|line| words(&line.text)).collect();
    let mut in_tests = HashSet::new();
    let mut times_in_product: HashMap<&str, usize> = HashMap::new();
    for line in files.iter().flat_map(ChangedFile::added_lines) {
        if line.in_test {
            in_tests.extend(words(&line.text));
        } else if !line.is_comment() {
            for word in words(&line.text) {
                *times_in_product.entry(word).or_default() += 1;
            }
        }
    }
    for file in files {
        for line in file.added_lines().filter(|line| !line.in_test) {
            let is_only_for_tests = line.declared_names().iter().any(|name| {
                let name = name.as_str();
                times_in_product.get(name) == Some(&1)
                    && in_tests.contains(name)
                    && !old_words.contains(name)
            });
            if is_only_for_tests {
                leads.add(file, LeadKind::OnlyTestsUse, Some(line.number), &line.text);
            }
        }
    }
}
