//! What an agent has spent, and how much it may.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::prices::PriceList;
use super::stop::Cause;
use crate::trace::{Allowance, Price, Usage};

/// The longest name that a profile may give a model.
const MAX_MODEL_NAME_BYTES: usize = 200;

/// An agent's spend. It is up to date at every moment, so a turn that is cut off is counted too.
#[derive(Clone)]
pub struct Meter(Arc<Shared>);

struct Shared {
    prices: PriceList,
    reading: Mutex<Reading>,
    /// A meter of many agents, which counts this one's spend too.
    total: OnceLock<Meter>,
}

struct Reading {
    usage: Usage,
    allowance: Allowance,
    tokens_by_model: BTreeMap<String, u64>,
}

impl Meter {
    pub fn new(prices: &BTreeMap<String, Price>, allowance: Allowance) -> Self {
        let reading = Reading {
            usage: Usage::default(),
            allowance,
            tokens_by_model: BTreeMap::new(),
        };
        Self(Arc::new(Shared {
            prices: PriceList::new(prices.clone()),
            reading: Mutex::new(reading),
            total: OnceLock::new(),
        }))
    }

    /// Counts the spend on `total` too, and keeps to its allowance as well.
    pub fn count_toward(&self, total: Option<&Meter>) {
        if let Some(total) = total {
            self.0.total.get_or_init(|| total.clone());
        }
    }

    /// What was spent since [`Self::take_usage`].
    pub fn usage(&self) -> Usage {
        self.reading().usage
    }

    pub fn take_usage(&self) -> Usage {
        std::mem::take(&mut self.reading().usage)
    }

    /// Sets how far [`Self::usage`] may go.
    pub fn allow(&self, allowance: Allowance) {
        self.reading().allowance = allowance;
    }

    /// The model that handled the most tokens, as its provider names it.
    pub fn model(&self) -> Option<String> {
        let reading = self.reading();
        let (model, _) = reading
            .tokens_by_model
            .iter()
            .max_by_key(|(_, tokens)| **tokens)?;
        Some(model.clone())
    }

    pub(super) fn prices(&self) -> &PriceList {
        &self.0.prices
    }

    pub(super) fn money_left(&self) -> f64 {
        let reading = self.reading();
        let own = reading.allowance.cost_usd - reading.usage.cost_usd;
        self.0
            .total
            .get()
            .map_or(own, |total| own.min(total.money_left()))
    }

    pub fn limit_reached(&self) -> Option<Cause> {
        let reading = self.reading();
        reading
            .allowance
            .reached_by(reading.usage)
            .map(Cause::LimitReached)
            .or_else(|| self.0.total.get()?.limit_reached())
    }

    /// Replaces an earlier figure for a request or a turn with a better one.
    pub(super) fn revise(&self, earlier: Usage, better: Usage) {
        let mut reading = self.reading();
        reading.usage = reading.usage.since(earlier);
        reading.usage += better;
        if let Some(total) = self.0.total.get() {
            total.revise(earlier, better);
        }
    }

    /// Notes that `model` has handled this many more tokens.
    pub(super) fn note_model(&self, model: &str, tokens: u64) {
        if (1..=MAX_MODEL_NAME_BYTES).contains(&model.len()) {
            *self
                .reading()
                .tokens_by_model
                .entry(model.to_owned())
                .or_default() += tokens;
        }
    }

    fn reading(&self) -> MutexGuard<'_, Reading> {
        self.0.reading.lock().expect("no holder panics")
    }
}
