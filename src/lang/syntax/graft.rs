//! Moves inline tests between two versions of a file, so that one tree's tests can run on the other's code.

use std::collections::HashMap;

use super::edit::{self, Edit};
use super::item::Item;
use super::parse::{ParsedFile, WHOLE_FILE};

/// The text of `host` with its inline tests replaced by those of `donor`. Every other byte stays. Tests in a module
/// or `impl` block that the host lacks are left out.
pub fn graft(host: &ParsedFile, donor: &ParsedFile) -> String {
    if matches!(donor.items.as_slice(), [only] if only.anchor.key == WHOLE_FILE) {
        return donor.text.clone();
    }
    let mut graft = Graft {
        donor_text: &donor.text,
        edits: Vec::new(),
    };
    let donor_items: Vec<_> = donor.items.iter().collect();
    graft.scope(&host.items, host.text.len(), &donor_items);
    edit::apply(&host.text, graft.edits)
}

/// The text of `file` without its inline tests.
pub fn without_tests(file: &ParsedFile) -> String {
    let mut graft = Graft {
        donor_text: "",
        edits: Vec::new(),
    };
    graft.scope(&file.items, file.text.len(), &[]);
    edit::apply(&file.text, graft.edits)
}

struct Graft<'a> {
    donor_text: &'a str,
    edits: Vec<Edit>,
}

impl Graft<'_> {
    /// Gives one scope of the host, which ends at the byte `end`, the tests among `donor_items`.
    fn scope(&mut self, host_items: &[Item], end: usize, donor_items: &[&Item]) {
        let twins = self.pair_up(host_items, end, donor_items);
        for (item, twins) in host_items.iter().zip(twins) {
            if is_test(item) {
                let texts = twins
                    .iter()
                    .map(|twin| &self.donor_text[twin.bytes.clone()]);
                self.edits.push((item.bytes.clone(), texts.collect()));
            } else if let Some(closing_brace) = item.anchor.closing_brace {
                let members: Vec<_> = twins.iter().flat_map(|twin| &twin.members).collect();
                self.scope(&item.members, closing_brace, &members);
            }
        }
    }

    /// Finds the donor's twins of each host item, and inserts the donor's tests that have no twin.
    fn pair_up<'a>(
        &mut self,
        host_items: &[Item],
        end: usize,
        donor_items: &[&'a Item],
    ) -> Vec<Vec<&'a Item>> {
        // Each list is in reverse, so that items with equal keys pair up in order.
        let mut unpaired: HashMap<(bool, &str), Vec<usize>> = HashMap::new();
        for (index, item) in host_items.iter().enumerate().rev() {
            unpaired
                .entry((is_test(item), &item.anchor.key))
                .or_default()
                .push(index);
        }
        let mut twins = vec![Vec::new(); host_items.len()];
        // A new test goes before the item that followed it, because a macro has to precede its uses.
        let mut new_tests = String::new();
        for &item in donor_items {
            let twin = match unpaired.get_mut(&(is_test(item), item.anchor.key.as_str())) {
                // The donor's further `impl` blocks of one type share the host's last.
                Some(indexes) if indexes.len() == 1 && !is_test(item) => Some(indexes[0]),
                Some(indexes) => indexes.pop(),
                None => None,
            };
            if let Some(index) = twin {
                let start = host_items[index].bytes.start;
                self.edits
                    .push((start..start, std::mem::take(&mut new_tests)));
                twins[index].push(item);
            } else if is_test(item) {
                new_tests.push_str(&self.donor_text[item.bytes.clone()]);
                new_tests.push('\n');
            }
        }
        if !new_tests.is_empty() {
            self.edits.push((end..end, format!("\n{new_tests}")));
        }
        twins
    }
}

fn is_test(item: &Item) -> bool {
    item.anchor.test_mark.is_some()
}
