//! Judges recordings again, with no agent, key or process.

use std::collections::BTreeMap;

use super::case::{Case, Role};
use super::digest;
use super::recording::{Player, Recording};
use super::results::{Batch, CaseResult};
use super::suite::Suite;
use crate::agent::{self, Prompts};
use crate::contract::{AgentChoice, Standards};

/// `choice` is the agent that the command line names.
pub fn replay(suite: &Suite, choice: &AgentChoice, k: u32) -> Vec<CaseResult> {
    let prompts = PromptDigests::new(&suite.standards);
    let judge = |case: &Case| {
        let recording = match Recording::load(case) {
            Ok(recording) => recording,
            Err(why) => {
                return CaseResult::stale(
                    case,
                    case.script.as_ref().map(|_| Player::Scripted),
                    &why,
                );
            }
        };
        // A script stands in for whichever agent the profile names.
        let is_scripted = recording.player == Player::Scripted;
        let wanted = if is_scripted {
            choice.clone()
        } else {
            named(choice, &suite.standards, case.scene.role)
        };
        match recording.staleness(case, &prompts.of(case), &wanted) {
            Some(why) => CaseResult::stale(case, Some(recording.player), &why),
            None => CaseResult::of(
                case,
                &Batch {
                    recording,
                    errors: Vec::new(),
                },
                k,
            ),
        }
    };
    suite.cases.iter().map(judge).collect()
}

/// What the command line and the profile say of the agent. What neither says, any recording may have.
fn named(choice: &AgentChoice, standards: &Standards, role: Role) -> AgentChoice {
    let environment = &standards.environment;
    let profile = if role.writes() {
        &environment.executor
    } else {
        &environment.supervisor
    };
    let is_same_vendor = choice.cli.is_none() || choice.cli == profile.default_cli;
    let inherit = |setting: &Option<String>| setting.clone().filter(|_| is_same_vendor);
    AgentChoice {
        cli: choice.cli.or(profile.default_cli),
        model: choice.model.clone().or_else(|| inherit(&profile.model)),
        effort: choice.effort.clone().or_else(|| inherit(&profile.effort)),
    }
}

/// Of the templates and the answer's schema that reach each role.
pub struct PromptDigests {
    roles: BTreeMap<Role, String>,
    judge: String,
}

impl PromptDigests {
    pub fn new(standards: &Standards) -> Self {
        let sources = |role: agent::Role| {
            let sources = Prompts::built_in_for(role)
                .map(|(name, source)| (source, standards.prompts.get(name)));
            sources.collect::<Vec<_>>()
        };
        let of = |role: Role| (role, digest(&(sources(role.into()), role.answer_schema())));
        Self {
            roles: Role::ALL.map(of).into(),
            judge: digest(&sources(agent::Role::Judge)),
        }
    }

    pub fn of(&self, case: &Case) -> String {
        let role = &self.roles[&case.scene.role];
        if case.rubrics().next().is_some() {
            digest(&(role, &self.judge))
        } else {
            role.clone()
        }
    }
}
