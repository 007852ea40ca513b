//! Writes a turn's events to the evidence, the log and the recorder, redacted and cut to size.

use std::sync::LazyLock;
use std::time::SystemTime;

use anyhow::Result;
use regex::Regex;
use tracing::info;

use super::recorder::TurnRecorder;
use crate::evidence::Log;
use crate::secrets::Secrets;
use crate::text::{clip, pattern};
use crate::trace::{ToolCall, TraceEvent};

/// How much of each command, output and message the trace keeps.
const FIELD_BYTES: usize = 8 << 10;
/// How many other lines may stand inside a private key, or between its body and its footer.
const KEY_GAP_LINES: usize = 4;
const MAX_HELD_LINES: usize = 500;

pub struct TraceWriter<'a> {
    log: Log,
    secrets: &'a Secrets,
    recorder: Option<&'a mut TurnRecorder>,
    /// Messages that may be the lines of a private key. A program's plain output comes a line at a time, and one line
    /// of a key is not recognised by itself.
    held: Vec<String>,
}

impl<'a> TraceWriter<'a> {
    pub fn new(log: Log, secrets: &'a Secrets, recorder: Option<&'a mut TurnRecorder>) -> Self {
        Self {
            log,
            secrets,
            recorder,
            held: Vec::new(),
        }
    }

    pub async fn push(&mut self, event: TraceEvent) -> Result<()> {
        let arrived = SystemTime::now();
        match event {
            TraceEvent::Message { text } => {
                self.held.push(text);
                let mut latest = self.held.iter().rev().take(KEY_GAP_LINES + 1);
                if self.held.len() >= MAX_HELD_LINES
                    || !latest.any(|line| may_be_part_of_a_key(line))
                {
                    self.flush().await?;
                }
                Ok(())
            }
            TraceEvent::Call(call) => {
                self.flush().await?;
                let call = ToolCall {
                    name: call.name.as_ref().map(|name| self.redact_and_clip(name)),
                    input: self.redact_and_clip(&call.input),
                    output: self.redact_and_clip(&call.output),
                    ..call
                };
                self.write(TraceEvent::Call(call), arrived).await
            }
        }
    }

    /// Writes the messages that are held back. If they hold a secret, they become one.
    pub async fn flush(&mut self) -> Result<()> {
        let mut messages = std::mem::take(&mut self.held);
        if messages.len() > 1 {
            let joined = messages.join("\n");
            if self.secrets.redact(&joined) != joined {
                messages = vec![joined];
            }
        }
        for message in messages {
            let text = self.redact_and_clip(&message);
            self.write(TraceEvent::Message { text }, SystemTime::now())
                .await?;
        }
        Ok(())
    }

    /// Redacts first, since half a secret is no longer recognised.
    fn redact_and_clip(&self, text: &str) -> String {
        clip(&self.secrets.redact(text), FIELD_BYTES).into_owned()
    }

    async fn write(&mut self, mut event: TraceEvent, arrived: SystemTime) -> Result<()> {
        if let Some(recorder) = &mut self.recorder {
            recorder.note(&mut event, arrived).await?;
        }
        if let TraceEvent::Call(call) = &event {
            info!("  {}", call.describe());
        }
        self.log.line(&serde_json::to_string(&event)?);
        Ok(())
    }
}

fn may_be_part_of_a_key(line: &str) -> bool {
    static SIGNS: LazyLock<Regex> =
        LazyLock::new(|| pattern("PRIVATE KEY|Private-Lines|[A-Za-z0-9+/]{40}"));
    SIGNS.is_match(line)
}
