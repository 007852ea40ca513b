//! A turn as a judge or a tuner reads it.

use serde::Serialize;

use crate::text::clip;
use crate::trace::{Observed, ToolCall, TraceEvent};

const FIELD_BYTES: usize = 2000;
/// How much of its input a call's own description shows.
const DESCRIBED_INPUT_BYTES: usize = 100;

/// The template variable `turn`.
#[derive(Serialize)]
pub struct Transcript {
    trace: String,
    answer: String,
}

impl Transcript {
    pub fn of(turn: &Observed) -> Self {
        let entries: Vec<String> = turn.events.iter().map(entry).collect();
        Self {
            trace: entries.join("\n"),
            answer: format!("{:#}", turn.answer),
        }
    }
}

fn entry(event: &TraceEvent) -> String {
    match event {
        TraceEvent::Call(call) => call_entry(call),
        TraceEvent::Message { text } => format!("says: {text}\n"),
    }
}

fn call_entry(call: &ToolCall) -> String {
    let mut entry = format!("{}\n", call.describe());
    if call.input.len() > DESCRIBED_INPUT_BYTES {
        entry += &format!("In full:\n{}\n", clip(&call.input, FIELD_BYTES));
    }
    entry + "It printed:\n" + &clip(call.output.trim_end(), FIELD_BYTES) + "\n"
}
