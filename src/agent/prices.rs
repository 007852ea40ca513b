//! What tokens cost. `scripts/prices.sh` writes the table of list prices, and a profile's `prices` override it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::provider::HostedModel;
use crate::trace::{Price, Usage};

/// The price of a model that nobody has priced. It is above that of every model that the two programs offer, so that a
/// limit is reached too early rather than never.
const ASSUMED: Price = Price {
    input: 20.0,
    cached_input: Some(2.0),
    output: 100.0,
};

/// Tokens, by the rate at which they are billed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TokenCounts {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    pub cached_input: u64,
    pub cache_write: u64,
    /// Input that was written to the cache for an hour or more.
    pub long_cache_write: u64,
    pub output: u64,
}

impl TokenCounts {
    /// Reads a `usage` object of either vendor.
    pub fn read(usage: &Value) -> Self {
        let details = usage
            .get("input_tokens_details")
            .unwrap_or(&usage["prompt_tokens_details"]);
        let input = token_count(&usage["input_tokens"]).max(token_count(&usage["prompt_tokens"]));
        // OpenAI's count of input includes what was read from the cache or written to it. Anthropic's does not.
        let read_inside = token_count(&details["cached_tokens"]);
        let written_inside = token_count(&details["cache_write_tokens"]);
        let written = written_inside.max(token_count(&usage["cache_creation_input_tokens"]));
        let long_cache_write = token_count(&usage["cache_creation"]["ephemeral_1h_input_tokens"])
            .max(token_count(
                &details["cache_write_tokens_details"]["ttl_12h_tokens"],
            ));
        Self {
            input: input.saturating_sub(read_inside + written_inside),
            cached_input: read_inside.max(token_count(&usage["cache_read_input_tokens"])),
            cache_write: written.saturating_sub(long_cache_write),
            long_cache_write,
            output: token_count(&usage["output_tokens"])
                .max(token_count(&usage["completion_tokens"])),
        }
    }

    /// Applies `operation` to each pair of like counts.
    pub fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            input: operation(self.input, other.input),
            cached_input: operation(self.cached_input, other.cached_input),
            cache_write: operation(self.cache_write, other.cache_write),
            long_cache_write: operation(self.long_cache_write, other.long_cache_write),
            output: operation(self.output, other.output),
        }
    }

    pub fn all_input(&self) -> u64 {
        self.input + self.cached_input + self.cache_write + self.long_cache_write
    }

    fn costing(&self, cost_usd: f64) -> Usage {
        Usage {
            input_tokens: self.input + self.cache_write + self.long_cache_write,
            cached_tokens: self.cached_input,
            output_tokens: self.output,
            cost_usd,
            unpriced_tokens: 0,
        }
    }
}

/// A count of tokens, capped so that no sum of reported counts can wrap round to below a limit.
pub fn token_count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(1 << 40)
}

/// US dollars for a million of each kind of [`TokenCounts`].
#[derive(Debug, Clone, Copy, Deserialize)]
struct Rates {
    input: f64,
    cached_input: f64,
    cache_write: f64,
    long_cache_write: f64,
    output: f64,
}

impl Rates {
    /// The rates of a price that names none for cache writes. Both vendors charge these multiples for them.
    fn of(price: &Price) -> Self {
        Self {
            input: price.input,
            cached_input: price.cached_input.unwrap_or(price.input),
            cache_write: 1.25 * price.input,
            long_cache_write: 2.0 * price.input,
            output: price.output,
        }
    }

    fn bill(&self, counts: TokenCounts) -> Usage {
        let microdollars = self.input * counts.input as f64
            + self.cached_input * counts.cached_input as f64
            + self.cache_write * counts.cache_write as f64
            + self.long_cache_write * counts.long_cache_write as f64
            + self.output * counts.output as f64;
        counts.costing(microdollars / 1e6)
    }
}

/// A model's entry in the table.
#[derive(Deserialize)]
struct Listing {
    /// Whether the model takes a reasoning effort.
    reasons: bool,
    rates: Rates,
    long_context: Option<LongContext>,
}

/// The rates for the whole of a request with more than `above` tokens of input.
#[derive(Deserialize)]
struct LongContext {
    above: u64,
    rates: Rates,
}

/// Looks up an exact name. A guess from a similar one could be far too low.
fn listing(model: &str) -> Option<&'static Listing> {
    #[derive(Deserialize)]
    struct Table {
        models: BTreeMap<String, Listing>,
    }
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        serde_json::from_str(include_str!("prices.json")).expect("the table is valid")
    });
    TABLE.models.get(model)
}

pub fn is_reasoning_model(model: &str) -> bool {
    listing(model).is_some_and(|listing| listing.reasons)
}

/// The profile's prices, in front of the table.
pub struct PriceList {
    own: BTreeMap<String, Price>,
}

impl PriceList {
    pub fn new(own: BTreeMap<String, Price>) -> Self {
        Self { own }
    }

    /// Prices one request. The response may name another model than was asked for, such as the one behind an alias.
    pub fn bill_request(&self, asked_for: &str, answered_by: &str, counts: TokenCounts) -> Usage {
        self.bill_scaled([asked_for, answered_by], asked_for, 1.0, counts)
    }

    /// Prices one request to a cloud that has its own names and prices.
    pub fn bill_hosted(
        &self,
        model: &HostedModel,
        answered_by: &str,
        counts: TokenCounts,
    ) -> Usage {
        let names = [model.name.as_str(), answered_by];
        self.bill_scaled(names, &model.list_name, model.price_factor, counts)
    }

    /// Prices a request at the profile's price as it stands, or else at `factor` times the list price.
    fn bill_scaled(
        &self,
        [asked_for, answered_by]: [&str; 2],
        list_name: &str,
        factor: f64,
        counts: TokenCounts,
    ) -> Usage {
        if let Some(price) = self.own.get(asked_for).or(self.own.get(answered_by)) {
            return Rates::of(price).bill(counts);
        }
        let Some(listing) = listing(answered_by).or(listing(list_name)) else {
            return bill_unknown(counts);
        };
        let mut usage = match &listing.long_context {
            Some(tier) if counts.all_input() > tier.above => tier.rates.bill(counts),
            _ => listing.rates.bill(counts),
        };
        usage.cost_usd *= factor;
        usage
    }

    /// Prices the totals that a program reports for a turn, in which long requests cannot be told from short ones.
    pub fn bill_turn(&self, model: &str, counts: TokenCounts, reported_usd: Option<f64>) -> Usage {
        match (self.own.get(model), reported_usd, listing(model)) {
            (Some(price), _, _) => Rates::of(price).bill(counts),
            (None, Some(cost_usd), _) => counts.costing(cost_usd),
            (None, None, Some(listing)) => listing.rates.bill(counts),
            (None, None, None) => bill_unknown(counts),
        }
    }
}

fn bill_unknown(counts: TokenCounts) -> Usage {
    let mut usage = Rates::of(&ASSUMED).bill(counts);
    usage.unpriced_tokens = usage.tokens();
    usage
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HUNDRED_THOUSAND_OF_EACH: TokenCounts = TokenCounts {
        input: 100_000,
        cached_input: 100_000,
        cache_write: 100_000,
        long_cache_write: 100_000,
        output: 100_000,
    };

    fn cents(prices: &PriceList, model: &str, counts: TokenCounts) -> f64 {
        (prices.bill_request(model, model, counts).cost_usd * 100.0).round()
    }

    fn list_prices() -> PriceList {
        PriceList::new(BTreeMap::new())
    }

    #[test]
    fn the_pinned_programs_defaults_are_listed_and_cost_less_than_an_unknown_model() {
        let pins = include_str!("../../native/agents/package.json");
        assert!(
            pins.contains("2.1.358") && pins.contains("0.177.4"),
            "run scripts/prices.sh, and name the new versions' default models here"
        );
        let unknown = cents(&list_prices(), "unheard-of", HUNDRED_THOUSAND_OF_EACH);
        for model in ["claude-opus-5-6", "claude-sonnet-5-6", "gpt-6.3-astra"] {
            assert!(
                cents(&list_prices(), model, HUNDRED_THOUSAND_OF_EACH) < unknown,
                "{model}"
            );
        }
    }

    #[test]
    fn cache_writes_are_billed_by_how_long_they_last() {
        let expected = 40.0 + 2.0 + 50.0 + 80.0 + 200.0;
        assert_eq!(
            cents(&list_prices(), "claude-opus-5-6", HUNDRED_THOUSAND_OF_EACH),
            expected
        );
    }

    #[test]
    fn a_long_context_raises_the_price_of_the_whole_request() {
        let mut counts = TokenCounts {
            cached_input: 272_000,
            output: 10_000,
            ..TokenCounts::default()
        };
        assert_eq!(cents(&list_prices(), "gpt-6.3-astra", counts), 11.0 + 40.0);
        counts.input = 1;
        assert_eq!(cents(&list_prices(), "gpt-6.3-astra", counts), 22.0 + 60.0);
    }

    #[test]
    fn the_profiles_price_comes_before_the_table_and_the_programs_own_figure() {
        let price = Price {
            input: 10.0,
            cached_input: None,
            output: 0.0,
        };
        let prices = PriceList::new([("gpt-6.3-astra".to_owned(), price)].into());
        assert_eq!(
            cents(&prices, "gpt-6.3-astra", HUNDRED_THOUSAND_OF_EACH),
            525.0
        );
        assert_eq!(
            prices
                .bill_turn("gpt-6.3-astra", HUNDRED_THOUSAND_OF_EACH, Some(1.0))
                .cost_usd,
            5.25
        );
    }

    #[test]
    fn an_alias_costs_what_the_model_behind_it_costs() {
        let usage =
            list_prices().bill_request("fast", "claude-haiku-4-5", HUNDRED_THOUSAND_OF_EACH);
        assert_eq!(usage.unpriced_tokens, 0);
    }

    #[test]
    fn a_clouds_surcharge_is_added_to_the_list_price_and_not_to_the_profiles() {
        let model = HostedModel {
            name: "eu.anthropic.claude-opus-5-6".into(),
            list_name: "claude-opus-5-6".into(),
            price_factor: 1.1,
            is_resource: false,
        };
        let counts = TokenCounts {
            output: 1_000_000,
            ..TokenCounts::default()
        };
        let price = Price {
            input: 0.0,
            cached_input: None,
            output: 15.0,
        };
        let agreed = PriceList::new([(model.name.clone(), price)].into());
        let dollars = [list_prices(), agreed].map(|prices| {
            prices
                .bill_hosted(&model, &model.name, counts)
                .cost_usd
                .round()
        });
        assert_eq!(dollars, [22.0, 15.0]);
    }

    #[test]
    fn both_vendors_usage_is_read_alike() {
        let expected = TokenCounts {
            input: 1,
            cached_input: 90,
            cache_write: 4,
            long_cache_write: 5,
            output: 7,
        };
        let anthropic = json!({
            "input_tokens": 1, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 9,
            "cache_creation": {"ephemeral_1h_input_tokens": 5}, "output_tokens": 7,
        });
        let details = json!({"cached_tokens": 90, "cache_write_tokens": 9, "cache_write_tokens_details": {"ttl_12h_tokens": 5}});
        let responses =
            json!({"input_tokens": 100, "input_tokens_details": details, "output_tokens": 7});
        let chat =
            json!({"prompt_tokens": 100, "prompt_tokens_details": details, "completion_tokens": 7});
        for usage in [anthropic, responses, chat] {
            assert_eq!(TokenCounts::read(&usage), expected, "{usage}");
        }
    }

    #[test]
    fn an_absurd_count_does_not_wrap_round() {
        let counts =
            TokenCounts::read(&json!({"input_tokens": u64::MAX, "cache_creation_input_tokens": 2}));
        assert!(counts.all_input() > 1 << 40);
    }
}
