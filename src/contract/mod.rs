//! What both agents are held to: the task, the repository's standards, and the form of their answers.
//!
//! Everything here is pure. Text comes in; values or a [`Problem`] come out.

mod agents;
mod answers;
mod attachments;
mod command;
mod document;
mod environment;
mod network;
mod pr;
mod quality;
mod scope;
mod standards;
mod task;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use agents::{AgentChoice, AgentProfile, AgentSettings, Cli, McpServer};
pub use answers::*;
pub use attachments::{Attachments, MAX_IMAGE_BYTES, MAX_IMAGES, MAX_LINKED_BYTES};
pub use command::Command;
pub use document::{Document, Format, schema};
pub use environment::{Environment, Limits};
pub use network::Network;
pub use pr::PrSettings;
pub use quality::{Dimension, PassPolicy, Quality, Severity};
pub use scope::{Scope, Trespass};
pub use standards::Standards;
pub use task::{Criterion, Evidence, Recurring, Task, visible_text};

use crate::input::Problem;
pub use crate::lang::{
    Check, Derived, Files, Project, REPORTS, Report, ReportFormat, SetupCommand,
};

/// A task together with the repository's standards, with every choice between them settled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    pub task: Task,
    pub standards: Standards,
    pub executor: AgentSettings,
    pub supervisor: AgentSettings,
    /// The task's number of attempts, but no more than the repository's.
    pub loop_budget: u32,
}

impl Contract {
    /// `available` lists the vendors for which there is a credential.
    pub fn new(task: Task, mut standards: Standards, available: &[Cli]) -> Result<Self, Problem> {
        let (executor, supervisor) = agents::choose(&task, &standards.environment, available)?;
        let limit = standards.environment.limits.loop_budget;
        let asked = task.loop_budget.unwrap_or(limit);
        if asked > limit {
            standards.notes.push(format!(
                "The task asks for {asked} attempts; the repository allows {limit}."
            ));
        }
        Ok(Self {
            task,
            standards,
            executor,
            supervisor,
            loop_budget: asked.min(limit),
        })
    }

    pub fn scope(&self) -> Scope {
        Scope::new(&self.task, &self.standards)
    }
}
