//! A scripted turn, which tests a case and the harness without a model.

use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::{AgentContext, TurnRecorder};
use crate::contract::Answer;
use crate::sandbox::{Exit, Job};
use crate::trace::{Tool, ToolCall, TraceEvent, Usage};

const OUTPUT_KEPT_BYTES: usize = 2000;
/// Far more output is read than is kept, so that a secret across the cut is still recognised.
const OUTPUT_READ_BYTES: usize = 64 << 10;

/// A turn that stands in for a model's.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// Shell commands, each of which is one call.
    #[serde(default)]
    pub steps: Vec<String>,
    pub answer: Value,
    #[serde(default)]
    pub tokens: u64,
}

impl Script {
    /// Plays the turn. The commands really run, in the sandbox, so the trace holds what they printed and changed.
    pub async fn play<A: Answer>(
        &self,
        context: &AgentContext,
        recorder: &mut TurnRecorder,
    ) -> Result<A> {
        let answer: A = serde_json::from_value(self.answer.clone())
            .context("A script's answer does not fit the role")?;
        if let Some(flaw) = answer.flaw() {
            bail!("A script's answer would be refused: {flaw}");
        }
        for step in &self.steps {
            let mut event = TraceEvent::Call(run_step(step, context).await?);
            recorder.note(&mut event, SystemTime::now()).await?;
        }
        Ok(answer)
    }

    /// What the turn claims to have spent.
    pub fn usage(&self) -> Usage {
        Usage {
            output_tokens: self.tokens,
            ..Usage::default()
        }
    }
}

async fn run_step(command: &str, context: &AgentContext) -> Result<ToolCall> {
    let mut process = context.sandbox.spawn(Job::shell(command)).await?;
    let mut bytes = Vec::new();
    let drained = process.drain(|chunk| {
        bytes.extend(chunk.iter().take(OUTPUT_READ_BYTES - bytes.len()));
        Ok(())
    });
    drained.await?;
    let mut output = context
        .secrets
        .redact(&String::from_utf8_lossy(&bytes))
        .into_owned();
    output.truncate(output.floor_char_boundary(OUTPUT_KEPT_BYTES));
    Ok(ToolCall {
        tool: Tool::Shell,
        name: None,
        input: command.trim_end().into(),
        output,
        succeeded: process.finish()? == Exit::SUCCESS,
        changed: Vec::new(),
    })
}
