//! The rules of mutants: which to try first, which to give up, and what their fates say.

use std::collections::{BTreeMap, BTreeSet};

use crate::lang::{MutableFile, Mutant, Mutation, code_regex, split_path};
use crate::task::{BlindSpot, WaiverCause};

/// An old function needs a waiver only once this many of its changed lines go unnoticed. Fewer may be chance.
const MIN_UNNOTICED_LINES: usize = 3;
/// The builds that may fail before only safe mutants are kept.
const MAX_BUILDS_BY_COMPLAINT: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    /// A test reaches it, but time ran out.
    Untried,
    Unreached,
    /// It will likely survive, but no run of the tests in question has shown that.
    Unconfirmed,
    Survived,
    Noticed,
    /// A test reaches this probe.
    Reached,
    /// Its result would have said nothing new.
    Needless,
}

/// What became of each mutant, by its number. One that no run has met is absent.
pub type Fates = BTreeMap<usize, Fate>;

fn fate_of(mutant: &Mutant, fates: &Fates) -> Fate {
    fates.get(&mutant.number).copied().unwrap_or(Fate::Untried)
}

fn goes_unnoticed(fate: Fate) -> bool {
    matches!(fate, Fate::Survived | Fate::Unreached)
}

/// A file's mutants, function by function.
fn by_function(file: &MutableFile) -> impl Iterator<Item = &[Mutant]> {
    file.mutants
        .chunk_by(|one, next| one.function == next.function)
}

/// The mutants that are still open, in turns: one of each function, then the next. So a short budget sees them all.
/// The extra ones come after all the main ones.
pub fn order_of_trial<'a>(files: &'a [MutableFile], fates: &Fates) -> Vec<&'a Mutant> {
    let mut ranked = Vec::new();
    for function in files.iter().flat_map(by_function) {
        for (index, mutant) in function.iter().enumerate() {
            let earlier = function[..index].iter().rev();
            let place_on_line = earlier
                .take_while(|other| other.line == mutant.line)
                .count();
            let comes_last = mutant.mutation == Mutation::ReturnEarly && function.len() > 1;
            ranked.push(((mutant.is_extra, comes_last, place_on_line, index), mutant));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let in_order = ranked.into_iter().map(|(_, mutant)| mutant);
    in_order
        .filter(|mutant| {
            let fate = fate_of(mutant, fates);
            matches!(fate, Fate::Untried | Fate::Unconfirmed) || goes_unnoticed(fate)
        })
        .collect()
}

/// A function in which a test notices anything does not go unnoticed as a whole, so it need not return early.
pub fn is_worth_a_run(number: usize, files: &[MutableFile], fates: &Fates) -> bool {
    let mut functions = files.iter().flat_map(by_function);
    let emptied = functions.find(|function| {
        function[0].number == number && function[0].mutation == Mutation::ReturnEarly
    });
    emptied.is_none_or(|function| {
        let mut inner = function[1..].iter();
        inner.all(|mutant| mutant.is_extra || fate_of(mutant, fates) != Fate::Noticed)
    })
}

/// The path and the line of a mutant.
pub fn line_of(files: &[MutableFile], number: usize) -> Option<(&str, u32)> {
    files.iter().find_map(|file| {
        let mutant = file.mutants.iter().find(|mutant| mutant.number == number)?;
        Some((file.path.as_str(), mutant.line))
    })
}

/// Those of the `likely` survivors to try together next: the main ones, and an extra one for each line that has neither
/// one of those nor one of the `survivors`.
pub fn next_group(
    files: &[MutableFile],
    likely: &[usize],
    survivors: &BTreeSet<usize>,
    with_extras: bool,
) -> Vec<usize> {
    let mut group = Vec::new();
    for file in files {
        let mutants = file.mutants.iter();
        let shown = mutants.filter(|mutant| survivors.contains(&mutant.number));
        let mut lines: BTreeSet<_> = shown.map(|mutant| mutant.line).collect();
        for mutant in &file.mutants {
            if likely.contains(&mutant.number) {
                let is_first = lines.insert(mutant.line);
                if !mutant.is_extra || (is_first && with_extras) {
                    group.push(mutant.number);
                }
            }
        }
    }
    group
}

/// Drops the mutants that may have broken the build for the `failures`th time. It is false if none is left to drop.
pub fn drop_unbuildable(files: &mut [MutableFile], complaints: &str, failures: usize) -> bool {
    let count = |files: &[MutableFile]| files.iter().map(|file| file.mutants.len()).sum::<usize>();
    let before = count(files);
    if failures <= MAX_BUILDS_BY_COMPLAINT {
        let places = places_in(complaints);
        for file in files.iter_mut() {
            let (_, name) = split_path(&file.path);
            let risky = file.mutants.iter().filter(|mutant| !mutant.is_safe);
            let risky_lines: BTreeSet<_> = risky.map(|mutant| mutant.line).collect();
            file.mutants.retain(|mutant| {
                let is_blameless = mutant.is_safe && risky_lines.contains(&mutant.line);
                is_blameless || !places.contains(&(name, mutant.line))
            });
        }
    }
    if count(files) == before {
        for file in files.iter_mut() {
            file.mutants.retain(|mutant| mutant.is_safe);
        }
    }
    (1..before).contains(&count(files))
}

/// The file names and lines in a compiler's output, as `a.rs:12:5` or `A.java:[12,5]`.
fn places_in(text: &str) -> BTreeSet<(&str, u32)> {
    let mut places = BTreeSet::new();
    for found in code_regex!(r"([\w.-]+\.\w+):\[?(\d+)").captures_iter(text) {
        let (_, [name, line]) = found.extract();
        places.extend(line.parse().map(|line| (name, line)));
    }
    places
}

/// A mutant that goes unnoticed.
pub struct Shown<'a> {
    pub mutant: &'a Mutant,
    pub fate: Fate,
    /// The end of the stretch that it stands for.
    pub last_line: u32,
}

/// The mutants to show: one for a line, and one for a stretch of code that no test runs.
pub fn to_show<'a>(file: &'a MutableFile, fates: &Fates) -> Vec<Shown<'a>> {
    let mut shown: Vec<Shown> = Vec::new();
    for function in by_function(file) {
        let mut is_in_stretch = false;
        for line in function.chunk_by(|one, next| one.line == next.line) {
            let mut outcomes = line.iter().map(|mutant| (mutant, fate_of(mutant, fates)));
            let is_never_run = outcomes.clone().all(|(_, fate)| fate == Fate::Unreached);
            if is_never_run
                && is_in_stretch
                && let Some(stretch) = shown.last_mut()
            {
                stretch.last_line = line[0].line;
            } else if let Some((mutant, fate)) = outcomes.find(|(_, fate)| goes_unnoticed(*fate)) {
                shown.push(Shown {
                    mutant,
                    fate,
                    last_line: mutant.line,
                });
            }
            is_in_stretch = is_never_run;
        }
    }
    shown
}

pub fn count_untried(files: &[MutableFile], fates: &Fates) -> usize {
    let mutants = files.iter().flat_map(|file| &file.mutants);
    mutants
        .filter(|mutant| !mutant.is_extra)
        .filter(|mutant| matches!(fate_of(mutant, fates), Fate::Untried | Fate::Unconfirmed))
        .count()
}

/// The waiver that a file needs, if any. `saw_all_tests` says whether the whole suite had its chance.
pub fn waiver(
    file: &MutableFile,
    fates: &Fates,
    saw_all_tests: bool,
    is_new: impl Fn(&Mutant) -> bool,
) -> Option<WaiverCause> {
    let path = file.path.clone();
    let mut file = file.clone();
    file.mutants.retain(|mutant| !mutant.is_extra);
    let mut fates_in_file = file.mutants.iter().map(|mutant| fate_of(mutant, fates));
    let is_never_run =
        !file.mutants.is_empty() && fates_in_file.all(|fate| fate == Fate::Unreached);
    if is_never_run && saw_all_tests {
        return Some(WaiverCause::BlindSpot(BlindSpot::NotLoaded { path }));
    }
    let unnoticed = by_function(&file).filter(|function| {
        if is_new(&function[0]) {
            is_new_function_unnoticed(function, fates)
        } else {
            saw_all_tests && are_changed_lines_unnoticed(function, fates)
        }
    });
    let mut functions: Vec<_> = unnoticed
        .map(|function| function[0].function.0.clone())
        .collect();
    // The methods of several types may share a name.
    functions.sort();
    functions.dedup();
    (!functions.is_empty()).then_some(WaiverCause::UnnoticedLogic { path, functions })
}

/// One survivor alone may be a mutant that behaves the same, unless it is the whole function doing nothing.
fn is_new_function_unnoticed(function: &[Mutant], fates: &Fates) -> bool {
    let own_fates: Vec<_> = function
        .iter()
        .map(|mutant| fate_of(mutant, fates))
        .filter(|fate| *fate != Fate::Reached)
        .collect();
    let first = &function[0];
    let speaks_for_all =
        first.mutation == Mutation::ReturnEarly || fate_of(first, fates) == Fate::Unreached;
    let is_sure = own_fates.len() > 1 || (speaks_for_all && !own_fates.is_empty());
    is_sure && own_fates.into_iter().all(goes_unnoticed)
}

/// Old tests notice an old function that does nothing, which says nothing about its changed lines.
fn are_changed_lines_unnoticed(function: &[Mutant], fates: &Fates) -> bool {
    let mut lines = BTreeSet::new();
    for mutant in function {
        match fate_of(mutant, fates) {
            _ if mutant.mutation == Mutation::ReturnEarly => {}
            Fate::Noticed | Fate::Untried | Fate::Unconfirmed => return false,
            Fate::Survived | Fate::Unreached => {
                lines.insert(mutant.line);
            }
            Fate::Reached | Fate::Needless => {}
        }
    }
    lines.len() >= MIN_UNNOTICED_LINES
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::find_mutants;

    /// Its main mutants are: return early; two on line 2; one on line 3; one on line 4.
    const CLAMP: &str = "def clamp(n, top):\n    if n > top:\n        return top\n    return n\n";

    /// It also has an extra mutant on line 2, with the number 3.
    fn clamp_with_extra() -> MutableFile {
        find_mutants("kit/a.py", CLAMP.into(), &(1..=4).collect(), 0, "/s").unwrap()
    }

    fn clamp() -> MutableFile {
        let mut file = clamp_with_extra();
        file.mutants.retain(|mutant| !mutant.is_extra);
        for (number, mutant) in file.mutants.iter_mut().enumerate() {
            mutant.number = number;
        }
        file
    }

    fn fates(letters: &str) -> Fates {
        let fates = letters.chars().map(|letter| match letter {
            'n' => Fate::Noticed,
            's' => Fate::Survived,
            'u' => Fate::Unreached,
            _ => Fate::Untried,
        });
        fates.enumerate().collect()
    }

    fn shown_lines(letters: &str) -> Vec<(u32, u32)> {
        let file = clamp();
        let shown = to_show(&file, &fates(letters));
        shown
            .iter()
            .map(|shown| (shown.mutant.line, shown.last_line))
            .collect()
    }

    #[test]
    fn each_line_gets_a_turn_before_any_gets_a_second_and_the_whole_function_comes_last() {
        let files = [clamp()];
        let order = order_of_trial(&files, &Fates::new());
        let numbers: Vec<_> = order.iter().map(|mutant| mutant.number).collect();
        assert_eq!(numbers, [1, 3, 4, 2, 0]);
        assert!(is_worth_a_run(0, &files, &fates("?ssss")));
        assert!(!is_worth_a_run(0, &files, &fates("?sssn")));
    }

    #[test]
    fn a_line_is_shown_once_and_so_is_a_stretch_that_no_test_runs() {
        assert_eq!(shown_lines("nssun"), [(2, 2), (3, 3)]);
        assert_eq!(shown_lines("uuuuu"), [(1, 4)]);
        assert!(shown_lines("nn?nn").is_empty());
    }

    #[test]
    fn only_logic_in_which_nothing_is_noticed_needs_a_waiver() {
        let needs = |letters, is_new| waiver(&clamp(), &fates(letters), true, |_| is_new);
        assert!(matches!(
            needs("sssus", true),
            Some(WaiverCause::UnnoticedLogic { .. })
        ));
        assert!(matches!(
            needs("uuuuu", false),
            Some(WaiverCause::BlindSpot(_))
        ));
        assert!(needs("nssus", false).is_some());
        assert_eq!(needs("nssus", true), None);
        assert_eq!(needs("sssun", false), None);
        assert_eq!(needs("ss?us", true), None);
    }

    #[test]
    fn an_extra_mutant_comes_last_and_changes_no_waiver_or_count() {
        let files = [clamp_with_extra()];
        let order = order_of_trial(&files, &Fates::new());
        assert_eq!(order.last().unwrap().number, 3);
        assert!(waiver(&files[0], &fates("sssnss"), true, |_| true).is_some());
        assert_eq!(count_untried(&files, &fates("nnn?n?")), 1);
    }

    #[test]
    fn an_extra_mutant_joins_a_group_only_if_its_line_has_nothing_else_to_show() {
        let files = [clamp_with_extra()];
        let none = BTreeSet::new();
        assert_eq!(next_group(&files, &[1, 2, 3, 4], &none, true), [1, 2, 4]);
        assert_eq!(next_group(&files, &[3, 4], &none, true), [3, 4]);
        assert_eq!(next_group(&files, &[3, 4], &none, false), [4]);
        assert_eq!(next_group(&files, &[3, 4], &[1].into(), true), [4]);
    }

    #[test]
    fn a_broken_build_loses_the_lines_that_it_names_and_then_all_but_the_safe_mutants() {
        let mut files = [clamp()];
        assert!(drop_unbuildable(&mut files, " --> kit/a.py:3:9", 1));
        assert!(files[0].mutants.iter().all(|mutant| mutant.line != 3));
        assert!(drop_unbuildable(&mut files, "no place", 2));
        assert_eq!(files[0].mutants.len(), 3);
        assert!(!drop_unbuildable(&mut files, "no place", 3));
    }
}
