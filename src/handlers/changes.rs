//! Events that change a task without a word being said: labels, closings and failed CI.
//!
//! An event may be old, so each is checked against how things stand. Whoever can take a label off or close
//! something may stop the work on it.

use anyhow::Result;

use super::event::FailedRun;
use super::{Job, borrow, refusal};
use crate::task::{Ending, Outcome, Request, RequestKind, TaskState, TaskText};

impl Job<'_> {
    pub(super) async fn labelled(
        &mut self,
        issue: u64,
        sender: String,
        brief: TaskText,
    ) -> Result<Ending> {
        self.outputs.issue = Some(issue);
        let (state, workspace) = tokio::join!(
            self.github.read_issue(issue, &self.label, Some(&sender)),
            borrow(&self.checkout)
        );
        let state = state?;
        if !self.github.all_write(Some(vec![sender.clone()])).await? {
            return Ok(refusal(&sender));
        }
        if !state.is_open || !state.has_label {
            return skip("The issue has since been closed, or has lost its label.");
        }
        self.serve_in(
            workspace,
            issue,
            self.order(RequestKind::Start, Some(brief)),
        )
        .await
    }

    pub(super) async fn unlabelled(&mut self, issue: u64) -> Result<Ending> {
        if self
            .github
            .read_issue(issue, &self.label, None)
            .await?
            .has_label
        {
            return skip("The label is back.");
        }
        if self.slot(issue).await? == TaskState::default() {
            return skip("Nothing is running.");
        }
        self.stop(issue, "The label was removed.").await
    }

    pub(super) async fn closed(&mut self, issue: u64) -> Result<Ending> {
        if self
            .github
            .read_issue(issue, &self.label, None)
            .await?
            .is_open
        {
            return skip("The issue is open again.");
        }
        self.serve(issue, self.order(RequestKind::Close, None))
            .await
    }

    pub(super) async fn pull_closed(&mut self, branch: &str) -> Result<Ending> {
        match self.live_issue_of(branch).await? {
            Some(issue) => self.stop(issue, "The pull request was closed.").await,
            None => skip("Galley is not working on that pull request."),
        }
    }

    pub(super) async fn ci_failed(
        &mut self,
        FailedRun {
            id,
            branch,
            commit,
            workflow,
        }: FailedRun,
    ) -> Result<Ending> {
        let Some(issue) = self.live_issue_of(&branch).await? else {
            return skip("Galley is not working on that branch.");
        };
        let log = self
            .github
            .failure_log(id)
            .await
            .unwrap_or_else(|error| format!("The log cannot be read: {error}"));
        let verb = RequestKind::CiFailed {
            commit,
            workflow,
            log: self.means.evidence.secrets().redact(&log).into(),
        };
        self.serve(
            issue,
            Request {
                id: format!("ci-{id}"),
                verb,
                brief: None,
            },
        )
        .await
    }

    async fn stop(&mut self, issue: u64, reason: &str) -> Result<Ending> {
        self.serve(
            issue,
            self.order(
                RequestKind::Stop {
                    reason: reason.into(),
                },
                None,
            ),
        )
        .await
    }

    /// The issue whose work is on `branch`, if it is open and labelled. It becomes the one that was last read.
    async fn live_issue_of(&mut self, branch: &str) -> Result<Option<u64>> {
        let Some(issue) = self.issue_of(branch).await? else {
            return Ok(None);
        };
        let state = self.github.read_issue(issue, &self.label, None).await?;
        Ok((state.is_open && state.has_label).then_some(issue))
    }
}

fn skip(reason: &str) -> Result<Ending> {
    Ok(Outcome::Skipped.because(reason))
}
