//! A list of leads that stays short, and in which no kind crowds out another.

use std::collections::HashMap;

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

    /// The leads, the gravest first. When there are too many, the kinds take turns.
    pub fn finish(self) -> Vec<Lead> {
        let mut turns: HashMap<LeadKind, usize> = HashMap::new();
        let mut by_turn = Vec::new();
        for lead in self.leads {
            let turn = turns.entry(lead.kind).or_default();
            *turn += 1;
            by_turn.push((*turn, lead));
        }
        by_turn.sort_by_key(|(turn, lead)| (*turn, lead.kind));
        let mut leads: Vec<_> = by_turn
            .into_iter()
            .take(MAX_LEADS)
            .map(|(_, lead)| lead)
            .collect();
        leads.sort_by_key(|lead| lead.kind);
        leads
    }
}
