//! Which plan a writer had before them when they approved.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::advice::{Advise, Permission};
use super::graphql::{Actor, Post, person};
use super::json::nullable;
use super::repository::GitHub;
use crate::ids::IssueNumber;
use crate::report::marker;
use crate::task::PlanId;

/// How a plan stood on the issue at some time.
#[derive(Debug, PartialEq)]
pub enum Sight {
    /// The status comment showed it then, as Galley wrote it.
    Seen,
    /// It came later.
    Newer,
    /// Somebody else has edited the comment.
    Edited,
    /// The comment shows something else, or is deleted.
    NotShown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    created_at: Timestamp,
    #[serde(deserialize_with = "nullable")]
    last_edited_at: Option<Timestamp>,
    #[serde(deserialize_with = "nullable")]
    editor: Option<Actor>,
    #[serde(flatten)]
    post: Post,
}

/// How `plan` stood on `issue` at the time `at`. Both times are GitHub's, so a job that starts late changes nothing.
pub async fn sight_of(
    github: &GitHub,
    issue: IssueNumber,
    plan: &PlanId,
    at: Timestamp,
) -> Result<Sight> {
    let post = Post::FIELDS;
    let query = format!(
        "query Approval($owner: String!, $name: String!, $number: Int!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    parent: issue(number: $number) {{
      page: comments(first: 100, after: $after) {{
        nodes {{ createdAt lastEditedAt editor {{ __typename login }} {post} }} pageInfo {{ hasNextPage endCursor }}
      }}
    }}
  }}
}}"
    );
    let comments: Vec<Comment> = github
        .query_list(&query, issue.0)
        .await
        .trying_to("read the comments", Permission::Issues)?;
    let mut comments = comments.iter();
    let status = comments.find(|comment| comment.post.is_marked(marker::STATUS));
    Ok(status.map_or(Sight::NotShown, |status| judge(status, plan, at)))
}

fn judge(status: &Comment, plan: &PlanId, at: Timestamp) -> Sight {
    // Under a personal token, Galley's own edits are a person's too.
    let editor = person(status.editor.as_ref());
    if editor.is_some() && editor != status.post.person() {
        Sight::Edited
    } else if !status.post.is_marked(&marker::status_with_plan(plan)) {
        Sight::NotShown
    } else if status.last_edited_at.unwrap_or(status.created_at) >= at {
        Sight::Newer
    } else {
        Sight::Seen
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_plan_counts_as_seen_only_as_galley_wrote_it_before_the_approval() {
        let plan = PlanId("nonce:plan-2".into());
        let approved = "2027-01-02T10:00:00Z".parse().unwrap();
        let cases = [
            ("nonce:plan-2", "09:59:59", "Bot", Sight::Seen),
            ("nonce:plan-2", "10:00:00", "Bot", Sight::Newer),
            ("nonce:plan-2", "09:00:00", "User", Sight::Edited),
            ("nonce:plan-1", "09:00:00", "Bot", Sight::NotShown),
        ];
        for (shown, edited, editor, sight) in cases {
            let status = json!({
                "body": marker::status_with_plan(&PlanId(shown.into())), "viewerDidAuthor": true,
                "author": {"__typename": "Bot", "login": "galley"}, "createdAt": "2027-01-01T00:00:00Z",
                "editor": {"__typename": editor, "login": "galley"}, "lastEditedAt": format!("2027-01-02T{edited}Z"),
            });
            assert_eq!(
                judge(&serde_json::from_value(status).unwrap(), &plan, approved),
                sight
            );
        }
    }
}
