//! `/galley ask`. An agent that can only read answers it, so it needs no claim on a task.

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::job::{Job, give_back};
use super::source::Source;
use super::submission;
use crate::agent::Role;
use crate::contract::{Contract, Explanation, Task, visible_text};
use crate::engine::ending_of;
use crate::eval::{Agents, Consultation};
use crate::forge::github::comments::{self, Conversation};
use crate::forge::github::discussion::{self, Remark, RemarksFor};
use crate::forge::github::{commits, contributions, issues};
use crate::ids::{CommitId, IssueNumber, PullNumber};
use crate::report::{self, answers, contribution_answers};
use crate::task::{Ending, Outcome, Provenance, TaskText};
use crate::workspace::Workspace;

/// The agent can read the rest in the checkout.
const DIFF_BYTES: usize = 60_000;

/// What a question is about. Its texts are those that the writer who asks has put before Galley.
#[derive(Serialize)]
struct Topic {
    subject: String,
    text: String,
    /// How Galley's own work on it stands.
    work: Option<String>,
    remarks: Vec<Remark>,
    /// Whether somebody without write permission wrote the change. Its files are then never checked out.
    is_outsiders: bool,
    #[serde(skip)]
    default_tip: CommitId,
    /// The change's base and its head.
    #[serde(skip)]
    change: Option<(CommitId, CommitId)>,
}

pub async fn answer(job: &Job, question: &str, source: &Source) -> Result<Ending> {
    if comments::has_answered(&job.github, source.conversation, &source.id).await? {
        return Ok(Outcome::Skipped.because("The question has its answer already."));
    }
    let topic = match source.conversation {
        Conversation::Issue(issue) => Some(of_issue(job, issue, source).await?),
        Conversation::Pull(pull) | Conversation::Thread(pull, _) => {
            of_pull(job, pull, &source.sender).await?
        }
    };
    let Some(topic) = topic else {
        return source.refuse(job, contribution_answers::PUSHED_SINCE).await;
    };
    // The checkout is borrowed, because that hides the token which it may hold.
    let mut workspace = job.borrow_checkout().await?;
    let explained = explain(job, &mut workspace, &topic, question).await;
    give_back(workspace).await;

    let (text, ending) = match explained {
        Ok(text) => (text, Outcome::Answered.because("The question is answered.")),
        // No schedule comes back to a question, so an outage is a failure too.
        Err(error) => {
            let reason = ending_of(&error, job.secrets()).reason;
            (answers::no_answer(&reason), Outcome::Failed.because(reason))
        }
    };
    source.answer(job, &text).await?;
    Ok(ending)
}

async fn of_issue(job: &Job, number: IssueNumber, source: &Source) -> Result<Topic> {
    let issue = issues::read(&job.github, number).await?;
    let default_branch = issue.default_branch();
    let default_branch = default_branch.context("The repository has no commit yet")?;
    let Some(TaskText::Issue { title, body }) = &source.issue_text else {
        bail!("The event does not hold the issue's text");
    };
    let record = job.state_of(number).await?.record;
    // Work that is not pushed yet has no commit to read.
    let change = record.as_ref().and_then(|record| {
        let head = record.shown.pushed.clone()?;
        Some((record.origin.base.commit.clone(), head))
    });
    let work = record.map(|record| report::step_summary(&record, &job.context.links));
    Ok(Topic {
        subject: format!("Issue #{number}"),
        text: visible_text(&format!("{title}\n\n{body}")),
        work: work.as_deref().map(visible_text),
        remarks: issue.remarks(&job.github).await?,
        is_outsiders: false,
        default_tip: default_branch.tip().clone(),
        change,
    })
}

/// `None` if an outsider may have pushed since the question was asked.
async fn of_pull(job: &Job, number: PullNumber, sender: &str) -> Result<Option<Topic>> {
    let pull = contributions::read(&job.github, number).await?;
    let Some(submission) = submission::vouched(job, &pull.facts, sender).await? else {
        return Ok(None);
    };
    let fork = commits::merge_base(&job.github, &submission.base_tip, &submission.head).await?;
    let mut remarks = discussion::remarks(&job.github, number, RemarksFor::Question).await?;
    // The first may be the description.
    remarks.retain(|remark| !submission.description.starts_with(remark.text()));
    Ok(Some(Topic {
        subject: format!("Pull request #{number}"),
        text: format!("{}\n\n{}", submission.title, submission.description),
        work: None,
        remarks,
        is_outsiders: submission.provenance == Provenance::Outsider,
        default_tip: pull.default_branch.tip().clone(),
        change: Some((fork.unwrap_or(submission.base_tip), submission.head)),
    }))
}

/// The agent's answer, as Markdown.
async fn explain(
    job: &Job,
    workspace: &mut Workspace,
    topic: &Topic,
    question: &str,
) -> Result<String> {
    let repository = workspace.repository.clone();
    let remote = job.github.remote();
    let mut base = repository.obtain(remote, &topic.default_tip).await?;
    let standards = repository.standards(&base.tree).await?;
    let available = job.context.credentials.available();
    let mut contract = Contract::new(Task::default(), standards, &available)?;
    if topic.is_outsiders {
        contract.withhold_privileges();
    }
    let standards = &contract.standards;

    // Reading the standards has taught the secrets that they pass to jobs.
    let mut values: serde_json::Value = job.secrets().scrub(topic)?;
    values["question"] = job.safe_request(question).into();
    let mut tree = base.tree.clone();
    if let Some((fork, head)) = &topic.change {
        base = repository.obtain(remote, fork).await?;
        let head = repository.obtain(remote, head).await?;
        let test_paths = &standards.quality.test_paths;
        let diff = repository.bounded_diff(&base.tree, &head.tree, DIFF_BYTES, test_paths);
        values["diff"] = diff.await?.into();
        tree = if topic.is_outsiders {
            base.tree.clone()
        } else {
            head.tree
        };
    }

    let allowance = standards.environment.limits.allowance();
    let mut context = job.context.clone();
    context.needs_isolation |= topic.is_outsiders;
    let agents = Agents::new(context, workspace.account().cloned(), allowance);
    let consultation = Consultation {
        role: Role::Answerer,
        standards,
        values,
        base: &base,
        tree: &tree,
        evidence: job.context.evidence.folder("ask"),
    };
    let explanation: Explanation = agents.consult(consultation, workspace, |_| None).await?;
    Ok(answers::explanation(&explanation.reply, agents.spent()))
}
