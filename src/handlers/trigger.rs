//! What a step is asked to do: by its inputs, or else by the workflow's event.

use anyhow::{Context, Result};

use super::check::ScratchName;
use super::event::{self, WorkflowEvent};
use super::runner;
use crate::host::variable;
use crate::ids::IssueNumber;

/// The events that only a writer can cause, and that nothing in a check causes in turn.
const CHECK_EVENTS: [&str; 3] = ["workflow_dispatch", "push", "schedule"];

pub enum Trigger {
    /// Nothing, for this reason.
    Nothing(&'static str),
    /// The input `mode: check`.
    Check,
    /// The input `mode: plan`.
    Plan,
    /// The input `issue`.
    Resume(IssueNumber),
    Event(WorkflowEvent),
}

/// Reads the trigger. It makes no request.
pub fn read() -> Result<Trigger> {
    let mode = runner::input("mode").map(|mode| mode.to_lowercase());
    match mode.as_deref() {
        None | Some("run") => read_run(),
        Some("plan") => Ok(Trigger::Plan),
        Some("check") => read_check(),
        Some(_) => Err(runner::invalid_input(
            "`mode` must be `run`, `plan` or `check`",
        )),
    }
}

fn read_run() -> Result<Trigger> {
    if let Some(issue) = runner::input("issue") {
        let number = issue.trim_start_matches('#').parse();
        let number =
            number.map_err(|_| runner::invalid_input("`issue` must be an issue's number"))?;
        return Ok(Trigger::Resume(IssueNumber(number)));
    }
    let name = runner::required("GITHUB_EVENT_NAME")?;
    let payload = runner::event_payload()?;
    let event = event::read(&name, &payload, &runner::label())
        .with_context(|| format!("The `{name}` event is not what Galley expects"))?;
    let nothing = Trigger::Nothing("This event asks nothing of Galley.");
    Ok(event.map_or(nothing, Trigger::Event))
}

fn read_check() -> Result<Trigger> {
    let event = runner::required("GITHUB_EVENT_NAME")?;
    let branch = variable("GITHUB_REF_NAME").unwrap_or_default();
    if !CHECK_EVENTS.contains(&event.as_str()) || ScratchName::of_branch(&branch).is_some() {
        return Ok(Trigger::Nothing(
            "`mode: check` runs only when started by hand, by a push or by the schedule.",
        ));
    }
    Ok(Trigger::Check)
}
