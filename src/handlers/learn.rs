//! `/galley learn`. It only reads the task, so it needs no claim on it.

use anyhow::Result;

use super::job::{Job, give_back};
use crate::engine::ending_of;
use crate::eval::Agents;
use crate::eval::learn::{Experience, Learnt, learn};
use crate::forge::github::branches::{self, Branch};
use crate::forge::github::comments::{self, Conversation};
use crate::forge::github::discussion::{self, RemarksFor};
use crate::ids::IssueNumber;
use crate::report::answers;
use crate::task::{Ending, Outcome};
use crate::workspace::Workspace;

/// Holds the retrospective, and answers the command `command_id`. `task` is `None` once its state is gone.
pub async fn answer(
    job: &Job,
    conversation: Conversation,
    command_id: &str,
    task: Option<IssueNumber>,
) -> Result<Ending> {
    if comments::has_answered(&job.github, conversation, command_id).await? {
        return Ok(Outcome::Skipped.because("The command has its answer already."));
    }
    let (text, ending) = match look_back(job, conversation, command_id, task).await {
        Ok(text) => (text, Outcome::Skipped.because(answers::ANSWERED)),
        Err(error) => {
            let reason = ending_of(&error, job.secrets()).reason;
            // No schedule resumes a retrospective, so an outage is a failure too.
            (
                answers::retrospective_failed(&reason),
                Outcome::Failed.because(reason),
            )
        }
    };
    comments::answer(&job.github, conversation, command_id, &text).await?;
    Ok(ending)
}

/// The answer to the command.
async fn look_back(
    job: &Job,
    conversation: Conversation,
    command_id: &str,
    task: Option<IssueNumber>,
) -> Result<String> {
    let Some(experience) = gather(job, conversation, task).await? else {
        return Ok(answers::NOTHING_TO_LEARN_FROM.into());
    };
    let base = branches::default_branch(&job.github).await?;
    let branch = format!("galley/learn-{command_id}");
    let earlier = branches::read(&job.github, &base.name, &branch).await?;
    if let Some(pull) = earlier.open_pull() {
        return Ok(answers::standards_proposed(pull.number));
    }
    // The checkout is borrowed, because that hides the token which it may hold.
    let mut workspace = job.borrow_checkout().await?;
    let answer = propose(job, &mut workspace, &base, &branch, &experience).await;
    give_back(workspace).await;
    answer
}

/// The task's record, and what was said on its pull request. `None` if there is neither.
async fn gather(
    job: &Job,
    conversation: Conversation,
    task: Option<IssueNumber>,
) -> Result<Option<Experience>> {
    let record = match task {
        Some(issue) => job.state_of(issue).await?.record,
        None => None,
    };
    let pull = match (conversation, &record) {
        (Conversation::Pull(pull) | Conversation::Thread(pull, _), _) => Some(pull),
        (Conversation::Issue(_), Some(record)) => record.shown.pull,
        (Conversation::Issue(_), None) => return Ok(None),
    };
    let remarks = match pull {
        Some(pull) => discussion::remarks(&job.github, pull, RemarksFor::Retrospective).await?,
        None => Vec::new(),
    };
    Ok(Some(Experience {
        source: conversation.to_string(),
        records: Vec::from_iter(record),
        remarks,
    }))
}

async fn propose(
    job: &Job,
    workspace: &mut Workspace,
    base: &Branch,
    branch: &str,
    experience: &Experience,
) -> Result<String> {
    let repository = workspace.repository.clone();
    let tip = repository.obtain(job.github.remote(), base.tip()).await?;
    let limits = repository.standards(&tip.tree).await?.environment.limits;
    let account = workspace.account().cloned();
    let agents = Agents::new(job.context.clone(), account, limits.allowance());
    match learn(&agents, workspace, &tip, experience).await? {
        Learnt::Nothing(why) => Ok(why),
        Learnt::Proposal(proposal) => {
            let author = &job.context.author;
            let pull = proposal
                .open(&job.github, &repository, [&base.name, branch], author)
                .await?;
            Ok(answers::standards_proposed(pull))
        }
    }
}
