//! Turns one merged commit into a case, or says why it makes none.

use anyhow::{Context, Result};

use super::case::{CaseTask, HistoryCase};
use super::commits::MergedCommit;
use super::examiner::{Examiner, Site};
use super::task_text;
use crate::contract::Task;
use crate::engine::{Interrupt, ending_of};
use crate::evidence::Evidence;
use crate::forge::github::{GitHub, past_issues};
use crate::gates::held_out::{self, Unfit};
use crate::lang::words;
use crate::text::one_line;

/// A task of fewer words, such as "Fix bug", tells no solver what to do.
const MIN_TASK_WORDS: usize = 3;
/// Tests that need more new names than this pin one design, and a task with them all would dictate it.
const MAX_NAMES: usize = 15;
const MAX_NAME_WORDS: usize = 6;

/// Why a commit makes no case.
#[derive(Debug, thiserror::Error)]
pub enum LeftOut {
    #[error("it has no parent in this clone")]
    NoParent,
    #[error(transparent)]
    Unfit(#[from] Unfit),
    #[error("its message says too little to be a task")]
    SaysTooLittle,
    #[error("its text is no valid task: {0}")]
    InvalidTask(String),
    #[error("its tests need {0} new names, which would dictate the work")]
    TooManyNames(usize),
    #[error("its tests could not be run: {0}")]
    Broken(String),
}

pub struct Miner<'a> {
    pub site: Site<'a>,
    /// Without it, every task is a commit's message.
    pub github: Option<&'a GitHub>,
    pub evidence: &'a Evidence,
    pub interrupt: &'a Interrupt,
}

impl Miner<'_> {
    /// Fails only for what would spoil every case, such as a token that GitHub refuses.
    pub async fn case_of(&self, commit: &MergedCommit) -> Result<Result<HistoryCase, LeftOut>> {
        let Some(base) = commit.parents.first() else {
            return Ok(Err(LeftOut::NoParent));
        };
        let mut examiner = match Examiner::new(self.site, base, &commit.id, self.interrupt).await {
            Ok(examiner) => examiner,
            Err(error) => return Ok(Err(self.broken(&error))),
        };
        let solution = examiner.solution.clone();
        let repository = &examiner.workspace.repository;
        let test_paths = &examiner.standards.quality.test_paths;
        let unfit =
            held_out::unfit_by_its_files(repository, &examiner.base.tree, &solution, test_paths);
        if let Some(unfit) = unfit.await? {
            return Ok(Err(unfit.into()));
        }

        let (origin, task) = self.task_of(commit).await?;
        let text = format!("{}\n{}", task.title, task.body);
        if words(&text).count() < MIN_TASK_WORDS {
            return Ok(Err(LeftOut::SaysTooLittle));
        }
        if let Err(problem) = Task::from_issue(&task.title, &task.body) {
            return Ok(Err(LeftOut::InvalidTask(problem.cause)));
        }
        let mut names = Vec::new();
        for new in examiner.new_names().await? {
            if !new.is_given_in(&text) && !names.contains(&new.name) {
                names.push(new.name);
            }
        }
        if names.len() > MAX_NAMES {
            return Ok(Err(LeftOut::TooManyNames(names.len())));
        }

        let mut runner = examiner.runner(&self.evidence.folder(commit.short_id()))?;
        Ok(match held_out::find(&mut runner, &solution).await {
            Err(error) => Err(self.broken(&error)),
            Ok(Err(unfit)) => Err(unfit.into()),
            Ok(Ok(tests)) => Ok(HistoryCase {
                name: name_of(commit, &task),
                about: origin,
                base: base.clone(),
                solution: commit.id.clone(),
                task,
                names,
                tests,
            }),
        })
    }

    /// Where the task comes from, and its text.
    async fn task_of(&self, commit: &MergedCommit) -> Result<(String, CaseTask)> {
        let branch = commit.branch(self.site.root).await?;
        let messages: Vec<_> = branch.iter().map(|own| own.message.as_str()).collect();
        if let Some(github) = self.github {
            let mut named = task_text::closed_issues(&commit.message);
            named.extend(messages.iter().copied().flat_map(task_text::closed_issues));
            let times = branch.iter().map(|own| own.written_at);
            let begun_at = times.fold(commit.written_at, Ord::min);
            let issue = past_issues::closed_by(github, &commit.id, &named, begun_at).await;
            if let Some(issue) =
                issue.context("To take the tasks from the commits' messages, pass `--no-issues`")?
            {
                let task = CaseTask {
                    title: issue.title,
                    body: issue.body,
                };
                return Ok((
                    format!("Issue {}, as it stood before the fix", issue.number),
                    task,
                ));
            }
        }
        let origin = format!("The message of {}", commit.short_id());
        Ok((origin, task_text::from_messages(&commit.message, &messages)))
    }

    fn broken(&self, error: &anyhow::Error) -> LeftOut {
        let reason = ending_of(error, self.evidence.secrets()).reason;
        LeftOut::Broken(one_line(reason.lines().next().unwrap_or_default(), 300))
    }
}

fn name_of(commit: &MergedCommit, task: &CaseTask) -> String {
    let title = task.title.to_lowercase();
    let plain = words(&title).filter(|word| word.is_ascii() && word.len() <= 30);
    let parts: Vec<_> = [commit.short_id()]
        .into_iter()
        .chain(plain.take(MAX_NAME_WORDS))
        .collect();
    parts.join("-")
}
