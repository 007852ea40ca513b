//! The contract: all that is frozen when a task starts.

use serde::{Deserialize, Serialize};

use super::agents::{self, AgentSettings, Cli};
use super::network::Network;
use super::scope::Scope;
use super::standards::Standards;
use super::task::Task;
use crate::input::Problem;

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
    /// Settles the agents and the attempts. `available` lists the vendors for which there is a credential.
    pub fn new(task: Task, mut standards: Standards, available: &[Cli]) -> Result<Self, Problem> {
        let (executor, supervisor) = agents::choose(
            agents::RoleInput {
                profile: &standards.environment.executor,
                choice: &task.executor,
            },
            agents::RoleInput {
                profile: &standards.environment.supervisor,
                choice: &task.supervisor,
            },
            available,
        )?;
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

    /// Takes back what the profile grants only because it trusts the code: variables, files, hosts, agents' further
    /// tools, and folders that outlive the run. Set-up on the base keeps its logins, since that code is the repository's.
    pub fn withhold_privileges(&mut self) {
        let environment = &mut self.standards.environment;
        environment.pass_env.clear();
        environment.network = Network::default();
        environment.shared_paths.clear();
        environment.readable_paths.clear();
        environment.executor.mcp_servers.clear();
        environment.supervisor.mcp_servers.clear();
        self.executor.mcp_servers.clear();
        self.supervisor.mcp_servers.clear();
    }

    /// The paths that the task may change.
    pub fn scope(&self) -> Scope {
        Scope::new(&self.task, &self.standards)
    }
}
