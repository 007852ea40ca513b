//! Tells lines that only moved, or were only formatted, from lines that are new.

use std::collections::HashMap;

use crate::lang::without_formatting;

/// The texts on one side of a diff. Each excuses one equal text on the other side.
pub struct Moved(HashMap<String, usize>);

impl Moved {
    pub fn new(texts: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let mut counts = HashMap::new();
        for text in texts {
            *counts.entry(without_formatting(text.as_ref())).or_default() += 1;
        }
        Self(counts)
    }

    /// Uses up a text that equals this one, and says whether there was one.
    pub fn excuses(&mut self, text: &str) -> bool {
        match self.0.get_mut(&without_formatting(text)) {
            Some(left) if *left > 0 => {
                *left -= 1;
                true
            }
            _ => false,
        }
    }
}
