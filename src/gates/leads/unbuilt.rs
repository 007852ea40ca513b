//! Functions that the task asks for, and that cannot do the work: they lack a parameter, or only return one.
//!
//! Tests pass all the same if they check only a round trip, or if the language drops the arguments that are too many.

use std::collections::{HashMap, HashSet};

use super::list::LeadList;
use super::surroundings::Surroundings;
use crate::gates::change::{ChangedFile, Line};
use crate::lang::{Parameter, code_regex, has_word, is_script, words};
use crate::task::LeadKind;

pub fn find_unbuilt_functions<'a>(surroundings: &Surroundings<'a>, leads: &mut LeadList<'a>) {
    let asked_words: HashSet<_> = words(surroundings.asked).collect();
    let signatures = signatures_in(surroundings.asked);
    for (file, parameters) in &surroundings.parameters {
        for function in parameters.chunk_by(|one, next| one.function == next.function) {
            let name = function[0].function.as_str();
            if !asked_words.contains(name) {
                continue;
            }
            let Some(line) = added_line(file, function[0].line) else {
                continue;
            };
            let lacks_one = signatures.get(name).is_some_and(|asked| {
                is_script(file.path()) && lacks_parameter(function, line, asked, surroundings)
            });
            let kind = if lacks_one {
                LeadKind::MissingParameter
            } else if function.iter().any(|parameter| parameter.is_handed_back) {
                LeadKind::HandsBackArgument
            } else {
                continue;
            };
            leads.add(file, kind, Some(line.number), &line.text);
        }
    }
}

fn added_line(file: &ChangedFile, number: u32) -> Option<&Line> {
    let mut source = file.added_lines().filter(|line| !line.in_test);
    source.find(|line| line.number == number)
}

/// The longest list of names that the task gives each function, as in `range(start, end, step)`.
fn signatures_in(asked: &str) -> HashMap<&str, Vec<&str>> {
    let signature = code_regex!(r"\b(\w+)\(([A-Za-z]\w*(?:,\s*[A-Za-z]\w*)+)\)");
    let mut signatures = HashMap::<_, Vec<_>>::new();
    for (_, [function, list]) in signature.captures_iter(asked).map(|found| found.extract()) {
        let names: Vec<_> = words(list).collect();
        let longest = signatures.entry(function).or_default();
        if names.len() > longest.len() {
            *longest = names;
        }
    }
    signatures
}

/// Whether the task lists a parameter past the last of `function`, of which the source knows nothing.
fn lacks_parameter(
    function: &[Parameter],
    declaration: &Line,
    asked: &[&str],
    surroundings: &Surroundings,
) -> bool {
    let is_in_source = |word| surroundings.sources.iter().any(|text| has_word(text, word));
    let takes_any_number = declaration.text.contains("...") || is_in_source("arguments");
    let mut further = asked.iter().skip(function.len());
    !takes_any_number && further.any(|name| !is_in_source(name))
}
