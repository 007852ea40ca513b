//! Runs set-up and the checks on the base, before the first agent of a run that writes.

use anyhow::{Result, bail};

use super::tools::Tools;
use crate::gates;
use crate::report;
use crate::task::{BaseCheck, Record};
use crate::workspace::Workspace;

/// What the checks do on the base. Fails if no test can load there, unless a writer has asked to go on: mending that
/// may be the task.
///
/// No agent runs during set-up on the base, which has the open network. Only the planner can run beside the checks,
/// since it needs nothing but a copy of the checkout.
pub async fn run_base(
    record: &Record,
    workspace: &mut Workspace,
    tools: &mut Tools<'_>,
) -> Result<Vec<BaseCheck>> {
    let mut runner = tools.check_runner(record, workspace)?;
    let survey = gates::survey_base(&mut runner).await?;
    if let Some(check) = &survey.breakdown
        && record.attempts.is_empty()
        && !record.round.is_retry
    {
        let mut reason = report::broken_base(check, &record.origin.key);
        for fault in survey.checks.iter().flat_map(|check| &check.sandbox_faults) {
            reason = format!("{fault}.\n\n{reason}");
        }
        bail!(reason);
    }
    Ok(survey.checks)
}
