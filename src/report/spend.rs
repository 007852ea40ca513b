//! What a task has spent, and on which models.

use super::markdown::code;
use crate::contract::AgentSettings;
use crate::task::Record;
use crate::text::count;
use crate::trace::Usage;

/// One line such as "2 attempts · 120k tokens, $0.41 · executor `claude` · supervisor `codex`".
pub fn summary(record: &Record) -> String {
    let attempts = count(record.turns_in_all(), "attempt");
    let cost = cost(record.usage());
    let executor = agent_name(record.models.executor.as_ref(), &record.contract.executor);
    let supervisor = agent_name(
        record.models.supervisor.as_ref(),
        &record.contract.supervisor,
    );
    format!("{attempts} · {cost} · executor {executor} · supervisor {supervisor}")
}

/// The model that answered, or until one has, what the contract says.
fn agent_name(answered: Option<&String>, settings: &AgentSettings) -> String {
    match answered.or(settings.model.as_ref()) {
        Some(model) => code(model),
        None => code(&settings.cli.to_string()),
    }
}

/// Tokens and dollars, such as "120k tokens, $0.41".
pub fn cost(usage: Usage) -> String {
    let dollars = usage.cost_usd;
    match (usage.tokens(), usage.unpriced_tokens) {
        (0, _) => "no usage reported".into(),
        (all, 0) => format!("{}, ${dollars:.2}", tokens(all)),
        // Records from before prices were assumed count nothing for such tokens.
        (all, _) if dollars == 0.0 => format!("{} at an unknown price", tokens(all)),
        (all, unpriced) => format!(
            "{}, about ${dollars:.2} ({} at an unknown price)",
            tokens(all),
            tokens(unpriced)
        ),
    }
}

fn tokens(number: u64) -> String {
    match number {
        ..1000 => format!("{number} tokens"),
        1000..1_000_000 => format!("{}k tokens", number / 1000),
        _ => format!("{:.1}M tokens", number as f64 / 1e6),
    }
}
