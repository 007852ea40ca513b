//! A list of leads that stays short, and in which no kind crowds out another.

use std::collections::{BTreeSet, HashMap};

use crate::gates::change::ChangedFile;
use crate::secrets::Secrets;
use crate::task::{Lead, LeadKind};

pub const MAX_LEADS: usize = 40;
const MAX_OF_A_KIND_IN_A_FILE: usize = 3;
pub const MAX_TEXT_BYTES: usize = 200;

pub struct LeadList<'a> {
    secrets: &'a Secrets,
    leads: Vec<Lead>,
    counts: HashMap<(&'a str, LeadKind), usize>,
}

impl<'a> LeadList<'a> {
    pub fn new(secrets: &'a Secrets) -> Self {
        Self {
            secrets,
            leads: Vec::new(),
            counts: HashMap::new(),
        }
    }

    pub fn add(&mut self, file: &'a ChangedFile, kind: LeadKind, line: Option<u32>, text: &str) {
        let is_known =
            |lead: &Lead| lead.kind == kind && lead.line == line && lead.path == file.path();
        if line.is_some() && self.leads.iter().any(is_known) {
            return;
        }
        let count = self.counts.entry((file.path(), kind)).or_default();
        *count += 1;
        if *count > MAX_OF_A_KIND_IN_A_FILE {
            return;
        }
        // Half a secret would no longer be known as one, so the text is redacted before it is cut.
        let text = self.secrets.redact(text.trim());
        let text = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned();
        self.leads.push(Lead {
            path: file.path().to_owned(),
            line,
            kind,
            text,
        });
    }

    /// All the leads, the gravest first.
    pub fn finish(mut self) -> Vec<Lead> {
        self.leads.sort_by_key(|lead| lead.kind);
        self.leads
    }
}

/// The `leads` that are shown, the gravest first, and the files in which no lead of some kind is shown.
///
/// When there are too many, each file's first lead of a kind goes before any second one, and the kinds take turns.
pub fn shorten(leads: Vec<Lead>) -> (Vec<Lead>, Vec<String>) {
    let mut places: HashMap<_, usize> = HashMap::new();
    let mut turns: HashMap<_, usize> = HashMap::new();
    let mut ranked = Vec::new();
    for (index, lead) in leads.into_iter().enumerate() {
        let place = places.entry((lead.path.clone(), lead.kind)).or_default();
        *place += 1;
        let turn = turns.entry((lead.kind, *place)).or_default();
        *turn += 1;
        ranked.push((*place, *turn, index, lead));
    }
    ranked.sort_by_key(|(place, turn, index, _)| (*place, *turn, *index));
    let dropped = ranked.split_off(ranked.len().min(MAX_LEADS)).into_iter();
    let firsts = dropped.filter(|(place, ..)| *place == 1);
    let files: BTreeSet<_> = firsts.map(|(.., lead)| lead.path).collect();
    ranked.sort_by_key(|(_, _, index, _)| *index);
    let shown = ranked.into_iter().map(|(.., lead)| lead);
    (shown.collect(), files.into_iter().collect())
}
