//! Decides which runs a tree's trial needs, makes them, and has them judged.

use anyhow::Result;

use super::lab::{Lab, Subject};
use crate::contract::{Check, PathSet};
use crate::evidence::Evidence;
use crate::review::checks::{self, Runs};
use crate::review::{Change, CheckResult, CheckStatus, End, Trial};
use crate::state::{Outcome, TreeId};
use crate::workspace::Workspace;

pub async fn trial(
    lab: &mut Lab,
    workspace: &mut Workspace,
    tree: &TreeId,
    evidence: &Evidence,
) -> Result<Trial> {
    let (all, base_tree) = (lab.standards.quality.checks.clone(), lab.base.tree.clone());
    let changes = workspace.repository.changes(&base_tree, tree).await?;
    let (needed, idle): (Vec<_>, Vec<_>) = all.iter().partition(|check| is_needed(check, &changes));
    let heads = lab.run(workspace, Subject { tree, label: "change" }, &needed, evidence).await?;

    let mut trial = Trial::default();
    for (check, head) in needed.into_iter().zip(&heads) {
        let (mut base, mut rerun) = (None, None);
        if !head.is_clean() {
            base = lab
                .run(workspace, Subject { tree: &base_tree, label: "base" }, &[check], evidence)
                .await?
                .pop();
        }
        let runs = Runs { head, base: base.as_deref(), rerun: None };
        let status = checks::judge(check, runs).result.status;
        if check.required && status == CheckStatus::FailsOnBase && head.end == End::NotInstalled {
            let fix = "Install it before Galley's step and use the native action, or add it to `setup`.";
            let reason = format!("The check `{}` cannot run here: {} {fix}", check.id, head.output);
            return Err(Outcome::Failed.because(reason).into());
        }
        if check.required && status == CheckStatus::Failed && matches!(head.end, End::Exited(_)) {
            rerun = lab
                .run_anew(workspace, Subject { tree, label: "change again" }, &[check], evidence)
                .await?
                .pop();
        }
        let judged = checks::judge(check, Runs { rerun: rerun.as_ref(), ..runs });
        trial.checks.push(judged.result);
        trial.failures.extend(judged.failure);
        trial.waivers.extend(judged.waiver);
    }
    trial.failures.dedup_by(|a, b| a.output == b.output);
    trial.checks.extend(idle.into_iter().map(CheckResult::not_needed));
    Ok(lab.secrets.scrub(&trial)?)
}

fn is_needed(check: &Check, changes: &[Change]) -> bool {
    let paths = PathSet::new(&check.paths);
    check.paths.is_empty() || changes.iter().any(|change| paths.contains(&change.path))
}
