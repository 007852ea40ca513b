//! What the proxy learns of one turn as it happens: signs of life, what was spent, and reasons to stop.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::backend::token_count;
use super::prices;
use super::stop::Cause;
use crate::trace::{Allowance, Price, Usage};

/// Events that report usage are short, except a final one that repeats the whole answer.
const MAX_EVENT_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Meter(Arc<Shared>);

struct Shared {
    prices: BTreeMap<String, Price>,
    reading: Mutex<Reading>,
    tripped: Notify,
}

struct Reading {
    last_beat: Instant,
    usage: Usage,
    allowance: Allowance,
    fault: Option<Cause>,
}

impl Meter {
    pub fn new(prices: &BTreeMap<String, Price>, allowance: Allowance) -> Self {
        let reading = Mutex::new(Reading {
            last_beat: Instant::now(),
            usage: Usage::default(),
            allowance,
            fault: None,
        });
        Self(Arc::new(Shared {
            prices: prices.clone(),
            reading,
            tripped: Notify::new(),
        }))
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

    pub(super) fn money_left(&self) -> f64 {
        let reading = self.reading();
        reading.allowance.cost_usd - reading.usage.cost_usd
    }

    /// The fault of having nothing left to spend.
    pub(super) fn exhausted(&self) -> Option<Cause> {
        let reading = self.reading();
        reading
            .allowance
            .reached_by(reading.usage)
            .map(Cause::Spent)
    }

    /// Replaces what was counted since the reading `since`.
    pub(super) fn correct(&self, since: Usage, spent: Usage) {
        let mut reading = self.reading();
        reading.usage = since;
        reading.usage += spent;
    }

    /// The repository's price for `model`, and otherwise the built-in one.
    pub(super) fn price(&self, model: &str) -> Option<Price> {
        self.0
            .prices
            .get(model)
            .cloned()
            .or_else(|| prices::listed(model))
    }

    pub(super) fn beat(&self) {
        self.reading().last_beat = Instant::now();
    }

    pub(super) fn last_beat(&self) -> Instant {
        self.reading().last_beat
    }

    /// Ends the turn.
    pub(super) fn trip(&self, fault: Cause) {
        self.reading().fault.get_or_insert(fault);
        self.0.tripped.notify_one();
    }

    pub(super) async fn tripped(&self) -> Cause {
        loop {
            if let Some(fault) = self.take_fault() {
                return fault;
            }
            self.0.tripped.notified().await;
        }
    }

    pub(super) fn take_fault(&self) -> Option<Cause> {
        self.reading().fault.take()
    }

    fn reading(&self) -> MutexGuard<'_, Reading> {
        self.0.reading.lock().expect("no holder panics")
    }
}

/// Reads one response as it streams by. What was reported before a stream breaks off is counted too.
pub(super) struct Tally {
    meter: Meter,
    price: Option<Price>,
    is_stream: bool,
    pending: Vec<u8>,
    counts: Counts,
    counted: Usage,
}

/// Each report in a response is a running total, and may leave a count out.
#[derive(Default)]
struct Counts {
    input: u64,
    cache_writes: u64,
    cached: u64,
    output: u64,
}

impl Tally {
    pub fn new(meter: &Meter, price: Option<Price>, is_stream: bool) -> Self {
        Self {
            meter: meter.clone(),
            price,
            is_stream,
            pending: Vec::new(),
            counts: Counts::default(),
            counted: Usage::default(),
        }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.meter.beat();
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.pending.extend(
                piece
                    .iter()
                    .take(MAX_EVENT_BYTES.saturating_sub(self.pending.len())),
            );
            if self.is_stream && piece.ends_with(b"\n") {
                self.read();
            }
        }
    }

    fn read(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        let text = String::from_utf8_lossy(pending.strip_prefix(b"data:").unwrap_or(&pending));
        let Some(event) = text
            .contains("\"usage\"")
            .then(|| serde_json::from_str::<Value>(&text).ok())
            .flatten()
        else {
            return;
        };
        let Some(usage) = [&event, &event["message"], &event["response"]]
            .iter()
            .find_map(|it| it["usage"].as_object())
        else {
            return;
        };
        let usage = Value::Object(usage.clone());
        let count = |pointers: &[&str]| {
            pointers
                .iter()
                .find_map(|it| usage.pointer(it))
                .map_or(0, token_count)
        };
        // OpenAI counts cached tokens as input too. Anthropic does not.
        let inside = count(&[
            "/input_tokens_details/cached_tokens",
            "/prompt_tokens_details/cached_tokens",
        ]);
        let Counts {
            input,
            cache_writes,
            cached,
            output,
        } = &mut self.counts;
        *input = count(&["/input_tokens", "/prompt_tokens"])
            .saturating_sub(inside)
            .max(*input);
        *cache_writes = count(&["/cache_creation_input_tokens"]).max(*cache_writes);
        *cached = (inside + count(&["/cache_read_input_tokens"])).max(*cached);
        *output = count(&["/output_tokens", "/completion_tokens"]).max(*output);

        let total = Usage {
            input_tokens: *input + *cache_writes,
            cached_tokens: *cached,
            output_tokens: *output,
            ..Usage::default()
        };
        let mut total = total.priced(self.price.as_ref(), None);
        total.cost_usd += self.price.as_ref().map_or(0.0, |price| {
            prices::cache_write_surcharge(price, *cache_writes)
        });
        self.meter.reading().usage += total.since(self.counted);
        self.counted = total;
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        self.read();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn metered(is_stream: bool, response: &str) -> (u64, u64, u64, f64) {
        let meter = Meter::new(
            &BTreeMap::new(),
            Allowance {
                tokens: 1,
                cost_usd: 1.0,
            },
        );
        let mut tally = Tally::new(
            &meter,
            Some(Price {
                input: 1e6,
                cached_input: Some(0.0),
                output: 2e6,
            }),
            is_stream,
        );
        response
            .as_bytes()
            .chunks(5)
            .for_each(|chunk| tally.push(chunk));
        drop(tally);
        let usage = meter.usage();
        (
            usage.input_tokens,
            usage.cached_tokens,
            usage.output_tokens,
            usage.cost_usd,
        )
    }

    #[test]
    fn anthropics_running_totals_count_once() {
        let start = r#"{"message": {"usage": {"input_tokens": 6, "cache_creation_input_tokens": 4, "cache_read_input_tokens": 90, "output_tokens": 1}}}"#;
        let stream = format!(
            "event: a\ndata: {start}\n\ndata: {{\"usage\": {{\"output_tokens\": 5}}}}\r\n\r\n"
        );
        assert_eq!(metered(true, &stream), (10, 90, 5, 21.0));
    }

    #[test]
    fn openais_cached_tokens_are_part_of_its_input() {
        let usage = "{\n\"usage\": {\"input_tokens\": 100, \"input_tokens_details\": {\"cached_tokens\": 90}, \"output_tokens\": 5}\n}";
        assert_eq!(metered(false, usage), (10, 90, 5, 20.0));
        assert_eq!(
            metered(
                true,
                &format!("data: {{\"response\": {}}}\n", usage.replace('\n', ""))
            ),
            (10, 90, 5, 20.0)
        );
    }

    #[test]
    fn an_absurd_count_spends_the_allowance_instead_of_wrapping_round() {
        let meter = Meter::new(
            &BTreeMap::new(),
            Allowance {
                tokens: 1000,
                cost_usd: 1.0,
            },
        );
        let answer = serde_json::json!({"usage": {"input_tokens": u64::MAX, "cache_creation_input_tokens": 2}});
        Tally::new(&meter, None, false).push(answer.to_string().as_bytes());
        assert!(meter.exhausted().is_some());
    }
}
