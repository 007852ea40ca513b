//! Everything that Galley says to people, rendered from the record. Nothing here does I/O.

pub mod answers;
mod failures;
mod gate_words;
pub mod html;
pub mod markdown;
pub mod marker;
mod notice;
mod pull;
mod review;
pub mod self_check;
mod status;
#[cfg(test)]
mod tests;
mod trial;

pub use failures::{Audience, failure, waiver};
pub use notice::{Courtesy, notice, with_notices};
pub use pull::{CommitState, PullRequest, commit_message, pull_request};
pub use review::{InlineComment, PostedReview};
pub use status::{LABELS, Links, Status, status, status_without_record, step_summary};
pub use trial::verification;

use crate::contract::AgentSettings;
use crate::task::Record;
use crate::text::count;
use crate::trace::Usage;

/// "2 attempts · $0.41 · 120k tokens · executor: claude · supervisor: codex".
fn footer(record: &Record) -> String {
    let executor = agent_name(record.models.executor.as_ref(), &record.contract.executor);
    let supervisor = agent_name(
        record.models.supervisor.as_ref(),
        &record.contract.supervisor,
    );
    let attempts = count(record.turns_in_all(), "attempt");
    format!(
        "{attempts} · {} · executor {executor} · supervisor {supervisor}",
        cost(record.usage())
    )
}

/// The model that answered, or until one has, what the contract says.
fn agent_name(answered: Option<&String>, settings: &AgentSettings) -> String {
    match answered.or(settings.model.as_ref()) {
        Some(model) => markdown::code(model),
        None => markdown::code(&settings.cli.to_string()),
    }
}

pub fn cost(usage: Usage) -> String {
    let tokens = |number: u64| match number {
        ..1000 => format!("{number} tokens"),
        1000..1_000_000 => format!("{}k tokens", number / 1000),
        _ => format!("{:.1}M tokens", number as f64 / 1e6),
    };
    match (usage.tokens(), usage.unpriced_tokens) {
        (0, _) => "no usage reported".into(),
        (all, 0) => format!("{}, ${:.2}", tokens(all), usage.cost_usd),
        // Records from before prices were assumed count nothing for such tokens.
        (all, _) if usage.cost_usd == 0.0 => format!("{} at an unknown price", tokens(all)),
        (all, unpriced) => format!(
            "{}, about ${:.2} ({} at an unknown price)",
            tokens(all),
            usage.cost_usd,
            tokens(unpriced)
        ),
    }
}

fn mark(passed: Option<bool>) -> &'static str {
    match passed {
        Some(true) => "✅",
        Some(false) => "❌",
        None => "⬜",
    }
}
