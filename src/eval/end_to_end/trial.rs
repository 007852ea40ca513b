//! One trial of a history case: the real loop, in a repository that ends at the case's base.

use std::path::Path;

use anyhow::{Result, bail};

use super::case::HistoryCase;
use super::examiner::{Examiner, Site};
use super::task_text;
use super::trials::Work;
use crate::engine::{Finished, RunContext, nonce, run_task};
use crate::forge::Local;
use crate::ids::TreeId;
use crate::lang::{declares_dependencies, is_manifest};
use crate::task::{
    Attempt, CutShort, Ending, Outcome, Record, Request, RequestKind, TaskKey, TaskText,
};
use crate::text::one_line;
use crate::workspace::{Repository, Workspace};

/// The folder in a trial's evidence that holds its work as a git pack, so that judging it again costs nothing.
pub const WORK: &str = "work";
const MAX_REASON_CHARS: usize = 1000;

/// Has the engine work on the case's task. An error says nothing of the agents.
pub async fn work_on(
    case: &HistoryCase,
    examiner: &Examiner,
    site: Site<'_>,
    context: &RunContext,
) -> Result<Work> {
    let mut names = examiner.new_names().await?;
    names.retain(|new| case.names.contains(&new.name));
    let title = case.task.title.clone();
    let body = task_text::with_names(&case.task.body, &names);
    context
        .evidence
        .write("task.md", &format!("# {title}\n\n{body}\n"));
    let request = Request {
        id: nonce(),
        kind: RequestKind::Start,
        text: Some(TaskText::Issue { title, body }),
    };

    let (mut forge, mut workspace) = set_scene(examiner, site).await?;
    let key = TaskKey::Local("task".into());
    let Finished { ending, record } =
        run_task(&mut forge, &mut workspace, &key, &request, context).await?;
    let is_capped = context
        .shared_meter
        .as_ref()
        .is_some_and(|meter| meter.limit_reached().is_some());
    let record = match record {
        Some(_) if is_capped && ending.cut_short == Some(CutShort::SpendLimit) => {
            bail!(CAP_REACHED)
        }
        Some(record) if is_the_agents_doing(&ending) => record,
        Some(_) | None => bail!(ending.reason),
    };

    let repository = &workspace.repository;
    let base = &examiner.base.tree;
    let tree = record
        .attempts
        .last()
        .and_then(Attempt::safe_tree)
        .unwrap_or(base);
    keep(repository, base, tree, context.evidence.path()).await?;
    Ok(Work {
        outcome: ending.outcome,
        reason: one_line(&ending.reason, MAX_REASON_CHARS),
        attempts: record.turns_in_all() as u32,
        seconds: context.started.elapsed().as_secs_f64(),
        usage: record.usage(),
        tree: tree.clone(),
        changed_dependencies: changes_dependencies(repository, &record).await?,
    })
}

pub const CAP_REACHED: &str =
    "The batch's cap is reached. Raise `--max-cost-usd` or `--max-tokens` to go on.";

/// Makes the repository that the agents see, and a workspace from which nothing later can be reached.
async fn set_scene(examiner: &Examiner, site: Site<'_>) -> Result<(Local, Workspace)> {
    let base = &examiner.base.commit;
    let source = &examiner.workspace;
    let parents = std::slice::from_ref(base);
    let profiled = source
        .repository
        .scratch_commit(&examiner.profiled, parents, "Profile")
        .await?;
    let branch = examiner
        .standards
        .environment
        .pr
        .base
        .as_deref()
        .unwrap_or("main");
    let past = source.copy_past(base, branch, &profiled).await?;
    // The standards come from the commit with the profile, and the work starts from the base as it was.
    let forge = Local::open(&past, None).await?.based_on(branch, &profiled);
    let mut workspace = Workspace::beside(&past, site.account.cloned()).await?;
    workspace.seal(source.users_paths());
    workspace.seal(vec![source.root().to_owned()]);
    workspace.seal(site.hidden.to_vec());
    Ok((forge, workspace))
}

/// Whether `ending` is a result of the configuration, and not of an outage, a missing key or a fault of the machine.
fn is_the_agents_doing(ending: &Ending) -> bool {
    let is_concluded = matches!(
        ending.outcome,
        Outcome::Accepted | Outcome::NeedsHuman | Outcome::NeedsInput
    );
    is_concluded || ending.cut_short.is_some()
}

async fn keep(repository: &Repository, base: &TreeId, tree: &TreeId, folder: &Path) -> Result<()> {
    let known = format!("^{base}");
    repository
        .write_pack(&[&tree.0, &known], &folder.join(WORK))
        .await
}

async fn changes_dependencies(repository: &Repository, record: &Record) -> Result<bool> {
    for attempt in &record.attempts {
        let changes = repository
            .changes(&record.origin.base.tree, &attempt.tree)
            .await?;
        let mut paths = changes.iter().map(|change| change.path.as_str());
        if paths.any(|path| is_manifest(path) || declares_dependencies(path)) {
            return Ok(true);
        }
    }
    Ok(false)
}
