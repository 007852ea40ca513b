//! `/galley` commands and reviews that request changes.

use anyhow::Result;

use super::event::{Place, Said};
use super::{Job, refusal};
use crate::contract::Command;
use crate::forge::{Forge, Store};
use crate::report::answers;
use crate::state::{Ending, Order, Outcome, Slot, Verb};
use crate::text::clip;
use crate::workspace::Workspace;

/// It becomes a criterion, which every later prompt holds.
const MAX_REQUEST_BYTES: usize = 30_000;

impl Job<'_> {
    pub(super) async fn obey(&mut self, Said { sender, command, on, place }: Said) -> Result<Ending> {
        if !self.github.all_write(Some(vec![sender.clone()])).await? {
            return Ok(refusal(&sender));
        }
        let (id, branch) = match &place {
            Place::Issue { comment, .. } | Place::Pull { comment } => {
                self.github.acknowledge(*comment).await;
                let is_on_pull = matches!(place, Place::Pull { .. });
                (
                    format!("comment-{comment}"),
                    if is_on_pull { Some(self.github.branch_of(on).await?) } else { None },
                )
            }
            Place::Review { review, branch, .. } => (format!("review-{review}"), Some(branch.clone())),
        };
        let issue = match branch {
            None => Ok(on),
            Some(None) => Err(answers::FROM_A_FORK),
            Some(Some(branch)) => self.issue_of(&branch).await?.ok_or(answers::NOT_OURS),
        };
        let issue = match (issue, &place) {
            (Ok(issue), _) => issue,
            // A task's state is gone once it is merged, and that is when there is most to learn.
            (Err(_), _) if command == Command::Learn => return self.learn(on, &id, None).await,
            (Err(why), Place::Review { is_command: false, .. }) => return Ok(Outcome::Skipped.because(why)),
            (Err(why), _) => {
                return self.github.answer(on, &id, why).await.map(|()| Outcome::Refused.because(why));
            }
        };
        self.outputs.issue = Some(issue);

        let verb = match command {
            Command::Help | Command::Status => {
                let text = match command {
                    Command::Status => answers::standing(&self.slot(issue).await?, &self.means.links),
                    _ => answers::HELP.into(),
                };
                return self
                    .github
                    .answer(on, &id, &text)
                    .await
                    .map(|()| Outcome::Skipped.because("The command is answered."));
            }
            Command::Learn => return self.learn(on, &id, Some(issue)).await,
            Command::Stop => Verb::Stop { reason: format!("{sender} asked Galley to stop.") },
            Command::Restart => Verb::Restart,
            Command::Retry(request) => {
                Verb::Retry { request: self.whole_request(request, on, &place).await? }
            }
        };
        let state = self.github.read_issue(issue, &self.label, None).await?;
        if !state.is_open {
            return self
                .github
                .answer(on, &id, answers::ISSUE_CLOSED)
                .await
                .map(|()| Outcome::Skipped.because(answers::ISSUE_CLOSED));
        }
        // The schedule looks after labelled issues only.
        if !state.has_label && !matches!(verb, Verb::Stop { .. }) {
            self.github.add_label(&self.label).await?;
        }
        let brief = match place {
            Place::Issue { brief, .. } => Some(brief),
            // The sender was not looking at the issue, so its text counts only if writers vouch for it.
            _ => {
                (verb == Verb::Restart && self.github.all_write(state.vouchers).await?).then_some(state.brief)
            }
        };
        self.serve(issue, Order { id, verb, brief }).await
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
        let request =
            self.means.evidence.secrets().redact(&clip(&parts.join("\n\n"), MAX_REQUEST_BYTES)).into_owned();
        Ok(Some(request).filter(|request| !request.is_empty()))
    }

    /// The issue whose work is on `branch`. A branch's name always holds the issue's number.
    async fn issue_of(&self, branch: &str) -> Result<Option<u64>> {
        for number in
            branch.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).take(8)
        {
            if self.slot(number).await?.record.is_some_and(|record| record.origin.branch == branch) {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// The same, if that issue is open. It becomes the one that was last read.
    pub(super) async fn open_issue_of(&mut self, branch: &str) -> Result<Option<u64>> {
        let Some(issue) = self.issue_of(branch).await? else { return Ok(None) };
        Ok(self.github.read_issue(issue, &self.label, None).await?.is_open.then_some(issue))
    }

    /// A look at a task's state, without claiming it.
    pub(super) async fn slot(&self, issue: u64) -> Result<Slot> {
        let workspace = Workspace::beside(&self.checkout, None).await?;
        Ok(Store::new(&workspace.repository, self.github.remote(), &issue.to_string())
            .reload()
            .await?
            .unwrap_or_default())
    }
}
