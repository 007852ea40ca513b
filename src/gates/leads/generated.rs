//! Generated code that is edited by hand, so that the work is lost when it is next generated.

use super::list::LeadList;
use crate::gates::change::ChangedFile;
use crate::lang::{code_regex, split_path};
use crate::task::LeadKind;

const HEADER_LINES: usize = 5;

/// The line at the top of `text` that says that a tool wrote it.
pub fn generator_notice(text: &str) -> Option<String> {
    let notice = code_regex!(r"^\s*[#/*].*(@generated\b|(?i:generated\b.*\bdo not edit))");
    let mut header = text.lines().take(HEADER_LINES);
    header.find(|line| notice.is_match(line)).map(String::from)
}

/// `generated` has each of the `files` that a tool wrote, with its notice.
pub fn find_edits_of_generated_code<'a>(
    files: &'a [ChangedFile],
    generated: &[(&'a ChangedFile, String)],
    leads: &mut LeadList<'a>,
) {
    let is_generated = |file: &ChangedFile| {
        let mut all = generated.iter();
        all.any(|(other, _)| other.path() == file.path())
    };
    let mut by_hand: Vec<_> = files.iter().collect();
    by_hand.retain(|file| !file.is_test && !is_generated(file));
    for (file, notice) in generated {
        let is_regenerated = by_hand.iter().any(|other| may_be_input(other, notice));
        if !file.is_added() && file.changes_logic() && !is_regenerated {
            leads.add(file, LeadKind::EditsGenerated, None, notice);
        }
    }
}

/// Data and tools may feed any generator. The product's code does not feed one whose notice names other files.
fn may_be_input(file: &ChangedFile, notice: &str) -> bool {
    let name = split_path(file.path()).1;
    let names_a_file = code_regex!(r"\w\.[a-z]{2,5}\b").is_match(notice);
    notice.contains(name) || !(name.ends_with(".md") || (names_a_file && file.is_product_code()))
}
