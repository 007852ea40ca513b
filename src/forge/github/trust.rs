//! Who may ask for work.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde_json::Value;

use super::read::{nodes, segment};
use super::{Api, ApiError};

/// For more people than this, listing the collaborators takes fewer requests.
const MAX_LOOKUPS: usize = 5;
/// The label of a recurring task's issues is this and its file's name.
pub const RECURRING_LABEL: &str = "galley-task:";
/// What [`vouchers`] reads of an issue.
pub const HISTORY: &str = "fragment History on Issue {
  number lastEditedAt viewerDidAuthor editor { __typename login }
  labels(first: 100) { nodes { name } }
  timelineItems(last: 100, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) {
    nodes {
      ... on LabeledEvent { createdAt actor { __typename login } label { name } }
      ... on RenamedTitleEvent { createdAt actor { __typename login } }
    }
  }
}";

/// The people who all have to be writers for an issue's present text to be trusted: whoever added `label`, and
/// whoever has edited it last since. `None` if no person did.
pub fn vouchers(issue: &Value, label: &str) -> Option<Vec<String>> {
    let is_ours = |name: &Value| {
        name.as_str()
            .is_some_and(|name| name.to_lowercase() == label.to_lowercase())
    };
    let events: Vec<_> = nodes(&issue["timelineItems"]).collect();
    let labelled = events
        .iter()
        .rfind(|event| is_ours(&event["label"]["name"]))?;
    let is_later = |time: &Value| time.as_str() >= labelled["createdAt"].as_str();
    let renamed = events
        .iter()
        .rfind(|event| event["label"].is_null())
        .filter(|it| is_later(&it["createdAt"]));
    let edited = Some(&issue["editor"]).filter(|_| is_later(&issue["lastEditedAt"]));
    // Galley opened it, from a file that a writer merged.
    let is_recurring = issue["viewerDidAuthor"] == true
        && nodes(&issue["labels"]).any(|it| {
            it["name"]
                .as_str()
                .is_some_and(|name| name.starts_with(RECURRING_LABEL))
        });
    let people = Some(&labelled["actor"])
        .filter(|_| !is_recurring)
        .into_iter()
        .chain(renamed.map(|it| &it["actor"]))
        .chain(edited);
    people.map(person).collect()
}

/// GraphQL gives a bot's login without its `[bot]`, so it could be taken for a person's.
pub fn person(actor: &Value) -> Option<String> {
    actor["login"]
        .as_str()
        .filter(|_| actor["__typename"] == "User")
        .map(String::from)
}

/// What is known of people's permissions, for the length of a run.
#[derive(Default)]
pub struct Writers(HashMap<String, bool>);

impl Writers {
    /// Whether all of `logins` are writers. `author_association` does not tell: a member may be read-only.
    pub(super) async fn include(&mut self, api: &Api, logins: &[String]) -> Result<bool> {
        self.learn(api, logins.iter()).await?;
        Ok(logins.iter().all(|login| self.0.get(login) == Some(&true)))
    }

    pub(super) async fn learn(
        &mut self,
        api: &Api,
        logins: impl Iterator<Item = &String>,
    ) -> Result<()> {
        let unknown: BTreeSet<_> = logins
            .filter(|login| !self.0.contains_key(*login))
            .collect();
        if unknown.len() > MAX_LOOKUPS {
            let everyone = api.client.list("/collaborators").await?;
            let writers: BTreeSet<_> = everyone
                .iter()
                .filter(|it| it["permissions"]["push"] == true)
                .filter_map(|it| it["login"].as_str())
                .collect();
            self.0.extend(
                unknown
                    .into_iter()
                    .map(|login| (login.clone(), writers.contains(login.as_str()))),
            );
            return Ok(());
        }
        for login in unknown {
            let may_write = match api
                .client
                .get::<Value>(&format!("/collaborators/{}/permission", segment(login)))
                .await
            {
                Ok(access) => access["permission"] == "admin" || access["permission"] == "write",
                Err(error) if matches!(ApiError::refusal(&error), Some((404, _))) => false,
                Err(error) => return Err(error),
            };
            self.0.insert(login.clone(), may_write);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_edits_after_the_label_need_a_writer_and_a_bot_is_none() {
        let user = |login| json!({"__typename": "User", "login": login});
        let issue = |edited, actor| {
            let labelled = json!({"createdAt": "2027-01-02T10:00:00Z", "actor": actor, "label": {"name": "Galley"}});
            json!({"lastEditedAt": edited, "editor": user("author"), "timelineItems": {"nodes": [labelled]}})
        };
        assert_eq!(
            vouchers(&issue("2027-01-02T09:00:00Z", user("maintainer")), "galley").unwrap(),
            ["maintainer"]
        );
        assert_eq!(
            vouchers(&issue("2027-01-02T11:00:00Z", user("maintainer")), "galley").unwrap(),
            ["maintainer", "author"]
        );
        assert_eq!(
            vouchers(
                &issue("", json!({"__typename": "Bot", "login": "maintainer"})),
                "galley"
            ),
            None
        );
    }
}
