//! Takes a tree through `scope` and then `secrets`.

use anyhow::Result;

use super::conflicts::unresolved_conflicts;
use super::scope::out_of_scope;
use super::secrets::exposed_secrets;
use crate::contract::Contract;
use crate::ids::{CommitId, TreeId};
use crate::report::{self, Audience};
use crate::secrets::Secrets;
use crate::task::{FailureCause, Origin, Screening};
use crate::workspace::Repository;

/// The failures go into prompts and the record, so a longer list is cut.
const MAX_FAILURES: usize = 30;

/// What a tree is screened against.
pub struct ScreeningRules<'a> {
    pub contract: &'a Contract,
    pub origin: &'a Origin,
    /// The tree that the executor was given, if that was not the start. Leaving it as it is, is no change.
    pub skeleton: Option<&'a TreeId>,
    /// The files in which a merge of `merged` left conflicts.
    pub conflicts: Vec<&'a str>,
    pub merged: &'a [CommitId],
}

impl<'a> ScreeningRules<'a> {
    /// The rules for work with no skeleton and no merge behind it.
    pub fn new(contract: &'a Contract, origin: &'a Origin) -> Self {
        Self {
            contract,
            origin,
            skeleton: None,
            conflicts: Vec::new(),
            merged: &[],
        }
    }
}

/// Judges what `tree` changed since the work's start. People's commits on the branch are part of that start: they are
/// not blamed, and undoing one is a change like any other.
pub async fn screen(
    repository: &Repository,
    tree: &TreeId,
    rules: &ScreeningRules<'_>,
    secrets: &Secrets,
    audience: Audience,
) -> Result<Screening> {
    let ScreeningRules {
        contract, origin, ..
    } = rules;
    secrets.learn_passed(&contract.standards.environment.pass_env);
    let start = &origin.start().tree;
    let changes = repository.changes(start, tree).await?;
    let inherited = origin.inherited.as_ref().map(|inherited| &inherited.tree);
    let mut objections = out_of_scope(&contract.scope(), &changes, inherited);
    if objections.is_empty() {
        let allowed = &contract.standards.quality.allowed_secrets;
        objections = exposed_secrets(repository, start, tree, &changes, secrets, allowed).await?;
    }
    let (at_fault, mut causes): (Vec<_>, Vec<_>) = objections.into_iter().unzip();

    let is_untouched_skeleton = rules.skeleton == Some(tree) && tree != start;
    if causes.is_empty() && (is_untouched_skeleton || *tree == origin.base.tree) {
        causes.push(FailureCause::NothingChanged);
    }
    cut_short(&mut causes);
    causes.extend(unresolved_conflicts(repository, tree, rules.merged, &rules.conflicts).await?);

    let failures: Vec<_> = causes
        .iter()
        .map(|cause| report::failure(cause, audience))
        .collect();
    Ok(Screening {
        failures: secrets.scrub(&failures)?,
        at_fault,
    })
}

pub fn cut_short(causes: &mut Vec<FailureCause>) {
    if let Some(first_left_out) = causes.get(MAX_FAILURES) {
        let rest = FailureCause::More {
            gate: first_left_out.gate(),
            count: causes.len() - MAX_FAILURES,
        };
        causes.truncate(MAX_FAILURES);
        causes.push(rest);
    }
}
