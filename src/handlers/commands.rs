//! `/galley` commands and reviews that request changes.

use anyhow::Result;

use super::event::{Place, Said};
use super::{Job, refusal};
use crate::contract::Command;
use crate::forge::{Forge, Store};
use crate::report::answers;
use crate::task::{Ending, Outcome, Request, RequestKind, TaskState};
use crate::text::clip;
use crate::workspace::Workspace;

/// It becomes a criterion, which every later prompt holds.
const MAX_REQUEST_BYTES: usize = 30_000;

impl Job<'_> {
    pub(super) async fn obey(&mut self, said: Said) -> Result<Ending> {
        if !self
            .github
            .all_write(Some(vec![said.sender.clone()]))
            .await?
        {
            return Ok(refusal(&said.sender));
        }
        if let Place::Issue { comment, .. } | Place::Pull { comment } = said.place {
            self.github.acknowledge(comment).await;
        }
        let issue = match (self.issue_meant(&said).await?, &said.place) {
            (Ok(issue), _) => issue,
            // A task's state is gone once it is merged, and that is when there is most to learn.
            (Err(_), _) if said.command == Command::Learn => {
                return self.learn(said.on, &said.id(), None).await;
            }
            (
                Err(why),
                Place::Review {
                    is_command: false, ..
                },
            ) => return Ok(Outcome::Skipped.because(why)),
            (Err(why), _) => return self.answer(&said, why, Outcome::Refused.because(why)).await,
        };
        self.outputs.issue = Some(issue);
        let answered = Outcome::Skipped.because("The command is answered.");
        let verb = match &said.command {
            Command::Help => return self.answer(&said, answers::HELP, answered).await,
            Command::Status => {
                let standing = answers::standing(&self.slot(issue).await?, &self.means.links);
                return self.answer(&said, &standing, answered).await;
            }
            Command::Learn => return self.learn(said.on, &said.id(), Some(issue)).await,
            Command::Stop => RequestKind::Stop {
                reason: format!("{} asked Galley to stop.", said.sender),
            },
            Command::Restart => RequestKind::Restart,
            Command::Retry(request) => RequestKind::Retry {
                request: self
                    .whole_request(request.clone(), said.on, &said.place)
                    .await?,
            },
        };
        self.steer(issue, verb, said).await
    }

    async fn steer(&mut self, issue: u64, verb: RequestKind, said: Said) -> Result<Ending> {
        let (state, id) = (
            self.github.read_issue(issue, &self.label, None).await?,
            said.id(),
        );
        if !state.is_open {
            return self
                .answer(
                    &said,
                    answers::ISSUE_CLOSED,
                    Outcome::Skipped.because(answers::ISSUE_CLOSED),
                )
                .await;
        }
        // The schedule looks after labelled issues only.
        if !state.has_label && !matches!(verb, RequestKind::Stop { .. }) {
            self.github.add_label(&self.label).await?;
        }
        let brief = match said.place {
            Place::Issue { brief, .. } => Some(brief),
            // The sender was not looking at the issue, so its text counts only if writers vouch for it.
            _ => (verb == RequestKind::Restart && self.github.all_write(state.vouchers).await?)
                .then_some(state.brief),
        };
        self.serve(issue, Request { id, verb, brief }).await
    }

    async fn answer(&self, said: &Said, text: &str, ending: Ending) -> Result<Ending> {
        self.github
            .answer(said.on, &said.id(), text)
            .await
            .map(|()| ending)
    }

    /// The issue that a command is about, or why there is none.
    async fn issue_meant(&self, said: &Said) -> Result<Result<u64, &'static str>> {
        let branch = match &said.place {
            Place::Issue { .. } => return Ok(Ok(said.on)),
            Place::Pull { .. } => self.github.branch_of(said.on).await?,
            Place::Review { branch, .. } => branch.clone(),
        };
        let Some(branch) = branch else {
            return Ok(Err(answers::FROM_A_FORK));
        };
        Ok(self.issue_of(&branch).await?.ok_or(answers::NOT_OURS))
    }

    async fn whole_request(
        &self,
        request: Option<String>,
        pull: u64,
        place: &Place,
    ) -> Result<Option<String>> {
        let mut parts: Vec<_> = request.into_iter().collect();
        if let Place::Review { review, .. } = place {
            parts.extend(self.github.inline_comments(pull, *review).await?);
        }
        let request = self
            .means
            .evidence
            .secrets()
            .redact(&clip(&parts.join("\n\n"), MAX_REQUEST_BYTES))
            .into_owned();
        Ok(Some(request).filter(|request| !request.is_empty()))
    }

    /// The issue whose work is on `branch`. A branch's name always holds the issue's number.
    pub(super) async fn issue_of(&self, branch: &str) -> Result<Option<u64>> {
        for number in branch
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok())
            .take(8)
        {
            if self
                .slot(number)
                .await?
                .record
                .is_some_and(|record| record.origin.branch == branch)
            {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// A look at a task's state, without claiming it.
    pub(super) async fn slot(&self, issue: u64) -> Result<TaskState> {
        let workspace = Workspace::beside(&self.checkout, None).await?;
        Ok(Store::new(
            &workspace.repository,
            self.github.remote(),
            &issue.to_string(),
        )
        .reload()
        .await?
        .unwrap_or_default())
    }
}
