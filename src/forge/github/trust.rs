//! Who may ask for work: who can write, and who stands behind an issue's text.

use std::collections::{BTreeSet, HashMap};
use std::sync::MutexGuard;

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use tracing::warn;

use super::advice::{Advise, Permission};
use super::error::{if_allowed, if_found};
use super::graphql::{Actor, Nodes, person};
use super::json::nullable;
use super::labels::Label;
use super::repository::{GitHub, segment};

/// For more people than this, listing the collaborators first saves requests.
const FEW_PEOPLE: usize = 5;
/// Each is a request, and anyone who comments is one more person to look up.
const MAX_LOOKUPS: usize = 100;
/// The label of a recurring task's issues is this and its file's name.
pub(super) const RECURRING_LABEL: &str = "galley-task:";
/// The fields of a [`History`].
pub(super) const HISTORY: &str = "fragment History on Issue {
  lastEditedAt viewerDidAuthor editor { __typename login }
  labels(first: 100) { nodes { name } }
  timelineItems(last: 100, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) {
    nodes {
      __typename
      ... on LabeledEvent { createdAt actor { __typename login } label { name } }
      ... on RenamedTitleEvent { createdAt actor { __typename login } }
    }
  }
}";

/// Who has labelled and edited an issue.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct History {
    #[serde(deserialize_with = "nullable")]
    last_edited_at: Option<Timestamp>,
    #[serde(deserialize_with = "nullable")]
    editor: Option<Actor>,
    viewer_did_author: bool,
    labels: Nodes<Label>,
    timeline_items: Nodes<TimelineItem>,
}

#[derive(Deserialize)]
#[serde(tag = "__typename")]
enum TimelineItem {
    LabeledEvent {
        label: Label,
        #[serde(flatten)]
        act: Act,
    },
    RenamedTitleEvent(Act),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Act {
    created_at: Timestamp,
    #[serde(deserialize_with = "nullable")]
    actor: Option<Actor>,
}

impl History {
    pub fn labels(&self) -> &[Label] {
        &self.labels.nodes
    }

    /// The people who all have to be writers for the issue's present text to be trusted.
    ///
    /// They are whoever added `label`, and whoever has last changed the title or the body since. `None` if the label
    /// was never added, or one of them is no person.
    pub fn vouchers(&self, label: &str) -> Option<Vec<&str>> {
        let mut labelling = None;
        let mut renaming = None;
        for item in &self.timeline_items.nodes {
            match item {
                TimelineItem::LabeledEvent { label: added, act } if added.is(label) => {
                    labelling = Some(act);
                }
                TimelineItem::LabeledEvent { .. } => {}
                TimelineItem::RenamedTitleEvent(act) => renaming = Some(act),
            }
        }
        let labelling = labelling?;

        let mut actors = Vec::new();
        if !self.is_recurring() {
            actors.push(&labelling.actor);
        }
        if let Some(renaming) = renaming
            && renaming.created_at >= labelling.created_at
        {
            actors.push(&renaming.actor);
        }
        if self.last_edited_at >= Some(labelling.created_at) {
            actors.push(&self.editor);
        }
        actors.iter().map(|actor| person(actor.as_ref())).collect()
    }

    /// Whoever last changed the title, and whoever last changed the body. `None` if one of them is no person.
    pub fn editors(&self) -> Option<Vec<&str>> {
        let mut items = self.timeline_items.nodes.iter().rev();
        let renamer = items.find_map(|item| match item {
            TimelineItem::RenamedTitleEvent(act) => Some(&act.actor),
            TimelineItem::LabeledEvent { .. } => None,
        });
        let editor = self.last_edited_at.map(|_| &self.editor);
        let actors = renamer.into_iter().chain(editor);
        actors.map(|actor| person(actor.as_ref())).collect()
    }

    /// Whether Galley opened the issue.
    pub fn is_own(&self) -> bool {
        self.viewer_did_author
    }

    /// Whether Galley opened the issue, from a file that a writer merged.
    fn is_recurring(&self) -> bool {
        let mut labels = self.labels().iter();
        self.viewer_did_author && labels.any(|label| label.name.starts_with(RECURRING_LABEL))
    }
}

/// Whether writers stand behind the present text of the issue that has `history`.
pub(super) async fn is_vouched(github: &GitHub, history: &History, label: &str) -> Result<bool> {
    are_writers(github, history.vouchers(label)).await
}

/// Whether all of `people` may write. `None` stands for people who are not all known.
pub(super) async fn are_writers(github: &GitHub, people: Option<Vec<&str>>) -> Result<bool> {
    let Some(people) = people else {
        return Ok(false);
    };
    let writers = writers_among(github, &people).await?;
    Ok(people.iter().all(|login| writers.contains(login)))
}

/// Whether `login` may write to the repository. `author_association` does not tell: a member may be read-only.
pub async fn is_writer(github: &GitHub, login: &str) -> Result<bool> {
    Ok(writers_among(github, &[login]).await?.contains(login))
}

/// Those of `logins` who may write. If there are too many to look up, the first ones are.
pub(super) async fn writers_among<'a>(
    github: &GitHub,
    logins: &[&'a str],
) -> Result<BTreeSet<&'a str>> {
    if unknown_among(github, logins).len() > FEW_PEOPLE {
        learn_collaborators(github).await?;
    }
    // The list may leave out people who have access through a team, so absence from it shows nothing.
    let unknown = unknown_among(github, logins);
    if unknown.len() > MAX_LOOKUPS {
        warn!(
            "Galley looks up {MAX_LOOKUPS} people at a time, and takes the other {} to have no write permission",
            unknown.len() - MAX_LOOKUPS
        );
    }
    for login in unknown.into_iter().take(MAX_LOOKUPS) {
        let may_write = look_up(github, login).await?;
        known(github).insert(login.to_owned(), may_write);
    }
    let known = known(github);
    let logins = logins.iter().copied();
    Ok(logins
        .filter(|login| known.get(*login) == Some(&true))
        .collect())
}

fn known(github: &GitHub) -> MutexGuard<'_, HashMap<String, bool>> {
    github.writers.lock().expect("no holder panics")
}

fn unknown_among<'a>(github: &GitHub, logins: &[&'a str]) -> Vec<&'a str> {
    let known = known(github);
    let mut seen = BTreeSet::new();
    let logins = logins.iter().copied();
    logins
        .filter(|login| !known.contains_key(*login) && seen.insert(*login))
        .collect()
}

async fn learn_collaborators(github: &GitHub) -> Result<()> {
    #[derive(Deserialize)]
    struct Collaborator {
        login: String,
        permissions: Permissions,
    }
    #[derive(Deserialize)]
    struct Permissions {
        push: bool,
    }

    let listed = if_allowed(github.client.list::<Collaborator>("/collaborators").await)?;
    for collaborator in listed.unwrap_or_default() {
        known(github).insert(collaborator.login, collaborator.permissions.push);
    }
    Ok(())
}

async fn look_up(github: &GitHub, login: &str) -> Result<bool> {
    #[derive(Deserialize)]
    struct Access {
        /// `maintain` is given as `write`, and `triage` as `read`.
        permission: String,
    }

    let path = format!("/collaborators/{}/permission", segment(login));
    let access = if_found(github.client.get::<Access>(&path).await)
        .trying_to("look up a person's permission", Permission::Metadata)?;
    Ok(access.is_some_and(|access| matches!(&*access.permission, "admin" | "write")))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::forge::github::json;

    const BEFORE: &str = "2027-01-02T09:00:00Z";
    const LABELLED: &str = "2027-01-02T10:00:00Z";
    const AFTER: &str = "2027-01-02T11:00:00Z";

    fn actor(kind: &str, login: &str) -> Value {
        json!({"__typename": kind, "login": login})
    }

    /// An issue that `author` edited and `renamer` renamed at `changed`.
    fn issue(labeller: Value, changed: &str) -> Value {
        let events = json!([
            {"__typename": "LabeledEvent", "createdAt": LABELLED, "actor": labeller, "label": {"name": "Galley"}},
            {"__typename": "RenamedTitleEvent", "createdAt": changed, "actor": actor("User", "renamer")},
        ]);
        json!({
            "lastEditedAt": changed, "editor": actor("User", "author"), "viewerDidAuthor": false,
            "labels": {"nodes": []}, "timelineItems": {"nodes": events},
        })
    }

    fn vouchers(issue: Value) -> Option<String> {
        let history: History = json::from_value(issue).unwrap();
        Some(history.vouchers("galley")?.join(" "))
    }

    #[test]
    fn only_changes_after_the_label_need_a_writer() {
        let maintainer = actor("User", "maintainer");
        assert_eq!(
            vouchers(issue(maintainer.clone(), BEFORE)).unwrap(),
            "maintainer"
        );
        assert_eq!(
            vouchers(issue(maintainer, AFTER)).unwrap(),
            "maintainer renamer author"
        );
    }

    #[test]
    fn a_bot_or_a_deleted_account_vouches_for_nothing() {
        assert_eq!(vouchers(issue(actor("Bot", "maintainer"), BEFORE)), None);
        assert_eq!(vouchers(issue(Value::Null, BEFORE)), None);
    }

    #[test]
    fn an_answer_without_the_time_of_the_last_edit_is_not_read_as_unedited() {
        let mut issue = issue(actor("User", "maintainer"), AFTER);
        issue.as_object_mut().unwrap().remove("lastEditedAt");
        let error = json::from_value::<History>(issue).err().unwrap();
        assert_eq!(error, "missing field `lastEditedAt`");
    }
}
