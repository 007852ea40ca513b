//! Keeps an issue's one status comment and one state label up to date.

use std::collections::BTreeMap;

use anyhow::Result;

use super::advice::Advise;
use super::comments::{self, CommentId, Conversation};
use super::courtesies::Courtesies;
use super::issues::Issue;
use super::labels;
use super::repository::GitHub;
use crate::ids::IssueNumber;
use crate::report::{Courtesy, LABELS, Status, marker, with_notices};

/// What this run knows to be on the issue, so that it writes only what differs.
pub struct IssuePublisher {
    pub number: IssueNumber,
    comment: StatusComment,
    labels: StateLabels,
}

impl IssuePublisher {
    pub fn new(issue: &Issue) -> Self {
        let present = LABELS.into_iter().filter(|label| issue.has_label(label));
        Self {
            number: issue.number,
            comment: StatusComment::new(Conversation::Issue(issue.number), issue.status_comment),
            labels: StateLabels {
                issue: issue.number,
                known: present.map(|label| (label, Presence::Sure)).collect(),
            },
        }
    }

    pub async fn publish(
        &mut self,
        github: &GitHub,
        wanted: &Status,
        courtesies: &mut Courtesies,
    ) -> Result<()> {
        let body = with_notices(&wanted.body, courtesies.notices());
        let (written, labelled) = tokio::join!(
            self.comment.write(github, &body),
            courtesies.attempt(
                Courtesy::SetStateLabel,
                self.labels.set(github, wanted.label)
            ),
        );
        written?;
        labelled?;
        // This differs only if the label was refused just now.
        let body = with_notices(&wanted.body, courtesies.notices());
        self.comment.write(github, &body).await
    }
}

pub struct StatusComment {
    conversation: Conversation,
    id: Option<CommentId>,
    /// What this run last wrote in it.
    body: Option<String>,
    /// Whether posting it failed, and may have taken effect all the same.
    is_in_doubt: bool,
}

impl StatusComment {
    pub fn new(conversation: Conversation, id: Option<CommentId>) -> Self {
        Self {
            conversation,
            id,
            body: None,
            is_in_doubt: false,
        }
    }

    pub fn exists(&self) -> bool {
        self.id.is_some() || self.is_in_doubt
    }

    pub async fn write(&mut self, github: &GitHub, body: &str) -> Result<()> {
        if self.body.as_deref() != Some(body) {
            self.body = None;
            self.edit_or_post(github, body)
                .await
                .trying_to("write on the issue", self.conversation.permission())?;
            self.body = Some(body.to_owned());
        }
        Ok(())
    }

    async fn edit_or_post(&mut self, github: &GitHub, body: &str) -> Result<()> {
        if self.is_in_doubt {
            self.id = comments::find_own(github, self.conversation, marker::STATUS).await?;
            self.is_in_doubt = false;
        }
        if let Some(id) = self.id
            && comments::edit(github, id, body).await?
        {
            return Ok(());
        }
        self.is_in_doubt = true;
        self.id = Some(comments::post(github, self.conversation, marker::STATUS, body).await?);
        self.is_in_doubt = false;
        Ok(())
    }
}

struct StateLabels {
    issue: IssueNumber,
    /// Those of [`LABELS`] that the issue may have.
    known: BTreeMap<&'static str, Presence>,
}

#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Sure,
    /// A request to add or remove the label was cut off.
    InDoubt,
}

impl StateLabels {
    /// Goes label by label: replacing the whole set would drop one that somebody added meanwhile.
    async fn set(&mut self, github: &GitHub, wanted: Option<&'static str>) -> Result<()> {
        if let Some(label) = wanted
            && self.known.get(label) != Some(&Presence::Sure)
        {
            self.known.insert(label, Presence::InDoubt);
            labels::add(github, self.issue, label).await?;
            self.known.insert(label, Presence::Sure);
        }
        for label in LABELS {
            if Some(label) != wanted && self.known.contains_key(label) {
                self.known.insert(label, Presence::InDoubt);
                labels::remove(github, self.issue, label).await?;
                self.known.remove(label);
            }
        }
        Ok(())
    }
}
