//! What both agents are held to: the task, the repository's standards, and the form of their answers.
//!
//! Everything here is pure. Text comes in; values or a [`Problem`](crate::input::Problem) come out.

mod agents;
mod answers;
mod attachments;
mod command;
mod discussion;
mod document;
mod env;
mod environment;
mod instructions;
mod limits;
mod network;
mod plan;
mod pr;
mod protected;
mod pull_template;
mod quality;
mod scope;
mod severity;
mod standards;
mod task;
mod terms;
#[cfg(test)]
mod tests;

pub use agents::{AgentChoice, AgentProfile, AgentSettings, Cli, McpServer};
pub use answers::*;
pub use attachments::{Attachments, MAX_LINKED_BYTES, MAX_UPLOADS, UploadKind};
pub use command::{Command, Mistake};
pub use discussion::Discussion;
pub use document::{Document, Format, schema};
pub use environment::Environment;
pub use instructions::{MAX_IMPORT_DEPTH, unread_imports};
pub use limits::Limits;
pub use network::Network;
pub use plan::{
    MAX_APPROACH_CHARS, MAX_PLAN_ITEM_CHARS, Plan, PlanStatus, PlannedCriterion, PlannedTask,
    working_order,
};
pub use pr::{Naming, PrSettings};
pub use protected::{is_galleys_own, is_workflow, protected_in_short};
pub use quality::{Dimension, PassPolicy, Quality};
pub use scope::{Scope, Trespass};
pub use severity::Severity;
pub use standards::Standards;
pub use task::{Criterion, EvidenceKind, Recurring, Task, is_yaml, visible_text};
pub use terms::Contract;

pub use crate::lang::{
    Check, Derived, Files, Project, REPORTS, Report, ReportFormat, SetupCommand,
};
