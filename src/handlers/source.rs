//! Where a command comes from, which is where it is answered.

use anyhow::Result;
use jiff::Timestamp;

use super::job::Job;
use crate::forge::github::comments::{self, Conversation};
use crate::report::answers;
use crate::task::{Ending, Outcome, Request, RequestKind, TaskText};

/// Who gave a command, and where. The sender is known to be a writer.
pub struct Source {
    /// The same for every delivery of the event.
    pub id: String,
    pub sender: String,
    pub conversation: Conversation,
    /// The issue as the sender saw it, if they were looking at it.
    pub issue_text: Option<TaskText>,
    /// When a comment outside any review was written, by GitHub's clock.
    pub written_at: Option<Timestamp>,
}

impl Source {
    /// The command as a request that brings no text of a task.
    pub fn request(&self, kind: RequestKind) -> Request {
        Request {
            id: self.id.clone(),
            kind,
            text: None,
        }
    }

    /// Answers the command, unless it has its answer already.
    pub async fn answer(&self, job: &Job, text: &str) -> Result<Ending> {
        comments::answer(&job.github, self.conversation, &self.id, text).await?;
        Ok(Outcome::Skipped.because(answers::ANSWERED))
    }

    pub async fn refuse(&self, job: &Job, why: &str) -> Result<Ending> {
        self.answer(job, why).await?;
        Ok(Outcome::Refused.because(why))
    }
}
