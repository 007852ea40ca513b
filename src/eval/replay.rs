//! Judges recordings again, with no agent, key or process.

use std::collections::BTreeMap;

use super::case::Case;
use super::case_role::CaseRole;
use super::digest::digest;
use super::recording::{Player, Recording};
use super::results::{Batch, CaseResult};
use super::suite::Suite;
use crate::agent::{Prompts, Role};
use crate::contract::{AgentChoice, Standards};

/// Judges each case's recording. `choice` is the agent that the command line names.
pub fn replay(suite: &Suite, choice: &AgentChoice, k: u32) -> Vec<CaseResult> {
    let prompts = PromptDigests::new(&suite.standards);
    let cases = suite.cases.iter();
    cases
        .map(|case| replay_case(case, &suite.standards, &prompts, choice, k))
        .collect()
}

fn replay_case(
    case: &Case,
    standards: &Standards,
    prompts: &PromptDigests,
    choice: &AgentChoice,
    k: u32,
) -> CaseResult {
    let recording = match Recording::load(case) {
        Ok(recording) => recording,
        Err(stale) => {
            let player = case.script.as_ref().map(|_| Player::Scripted);
            return CaseResult::stale(case, player, &stale);
        }
    };
    let wanted = match recording.player {
        // A script stands in for whichever agent the profile names.
        Player::Scripted => choice.clone(),
        Player::Agent(_) => with_profile(choice, standards, case.scene.role.as_role()),
    };
    match recording.ensure_fresh(case, &prompts.of(case), &wanted) {
        Ok(()) => CaseResult::of(
            case,
            &Batch {
                recording,
                errors: Vec::new(),
            },
            k,
        ),
        Err(stale) => CaseResult::stale(case, Some(recording.player), &stale),
    }
}

/// What the command line and the profile say of the agent. What neither says, any recording may have.
fn with_profile(choice: &AgentChoice, standards: &Standards, role: Role) -> AgentChoice {
    let environment = &standards.environment;
    let profile = if role.writes() {
        &environment.executor
    } else {
        &environment.supervisor
    };
    // One vendor's model and effort mean nothing to another.
    if choice.cli.is_some() && choice.cli != profile.default_cli {
        return choice.clone();
    }
    AgentChoice {
        cli: profile.default_cli,
        model: choice.model.clone().or_else(|| profile.model.clone()),
        effort: choice.effort.clone().or_else(|| profile.effort.clone()),
    }
}

/// The digests of the templates and the answer's schema that reach each role.
pub struct PromptDigests {
    roles: BTreeMap<CaseRole, String>,
    judge: String,
}

impl PromptDigests {
    pub fn new(standards: &Standards) -> Self {
        let mut roles = BTreeMap::new();
        for role in CaseRole::ALL {
            roles.insert(
                role,
                digest(&(templates(role.as_role(), standards), role.answer_schema())),
            );
        }
        Self {
            roles,
            judge: digest(&templates(Role::Judge, standards)),
        }
    }

    /// The digest of all the prompts that a trial of `case` uses.
    pub fn of(&self, case: &Case) -> String {
        let role = &self.roles[&case.scene.role];
        if case.rubrics().next().is_some() {
            digest(&(role, &self.judge))
        } else {
            role.clone()
        }
    }
}

/// Each template of a role: Galley's own, and the repository's if it has one.
fn templates(role: Role, standards: &Standards) -> Vec<(&'static str, Option<&String>)> {
    Prompts::built_in_for(role)
        .map(|(name, source)| (source, standards.prompts.get(name)))
        .collect()
}
