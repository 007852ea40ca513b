//! Takes out of an attempt the files that its own tests wrote.
//!
//! That the checks write a file shows little, since a formatter writes what people made. So the gates run again
//! without it. It is output if the checks bring it back, and the gates do no worse.

use anyhow::Result;
use tracing::info;

use super::tools::last_attempt;
use crate::change::ChangeKind;
use crate::ids::TreeId;
use crate::task::{Event, GateReport, LeftOut, LeftOutReason, Record};
use crate::text::{count, one_line};
use crate::workspace::Workspace;

/// Runs the gates on the last attempt through `run_gates`, and again without any new files that the checks wrote.
pub async fn gate_without_output(
    record: &Record,
    workspace: &mut Workspace,
    mut run_gates: impl AsyncFnMut(&mut Workspace, &TreeId) -> Result<GateReport>,
) -> Result<Event> {
    let start = &record.origin.start().tree;
    let whole = &last_attempt(record).tree;
    let whole_report = run_gates(workspace, whole).await?;

    let mut written = workspace.take_check_output();
    let changes = workspace.repository.changes(start, whole).await?;
    let added = changes
        .into_iter()
        .filter(|change| change.kind == ChangeKind::Added);
    let mut paths: Vec<_> = added.map(|change| change.path).collect();
    paths.retain(|path| written.contains(path));

    while !paths.is_empty() {
        let removals: Vec<_> = paths.iter().map(|path| (path.clone(), None)).collect();
        let tree = workspace.repository.splice(whole, &removals).await?;
        if tree == *start {
            break;
        }
        info!(
            "The checks write {} of the change, so the gates run again without: {}",
            count(paths.len(), "new file"),
            one_line(&paths.join(", "), 300)
        );
        let report = run_gates(workspace, &tree).await?;
        written = workspace.take_check_output();
        paths.retain(|path| written.contains(path));
        if paths.len() < removals.len() {
            continue;
        }
        if report.failures.len() > whole_report.failures.len() {
            break;
        }
        return Ok(Event::GatesRanWithoutOutput {
            tree,
            output: LeftOut::new(LeftOutReason::WrittenByChecks, paths),
            report,
        });
    }
    Ok(Event::GatesRan(whole_report))
}
