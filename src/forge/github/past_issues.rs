//! The issue that a merged commit closed, as it stood before work on the fix began.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::advice::{Advise, Permission};
use super::graphql::Nodes;
use super::repository::GitHub;
use crate::ids::{CommitId, IssueNumber};

/// Only so many of the numbers that a message names are looked up.
const MAX_CANDIDATES: usize = 5;
/// The associations of those whose comments a real run would hear.
const WRITERS: [&str; 3] = ["OWNER", "MEMBER", "COLLABORATOR"];

const PULLS: &str = "query MergedBy($owner: String!, $name: String!, $oid: GitObjectID!) {
  repository(owner: $owner, name: $name) {
    object(oid: $oid) { ... on Commit { associatedPullRequests(first: 5) { nodes {
      merged createdAt closingIssuesReferences(first: 5) { nodes { number repository { nameWithOwner } } }
      repository { nameWithOwner }
    } } } }
  }
}";

const ISSUE: &str = "query PastIssue($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      number title body createdAt lastEditedAt
      userContentEdits(first: 100) { nodes { editedAt diff } }
      timelineItems(first: 100, itemTypes: [RENAMED_TITLE_EVENT]) {
        nodes { ... on RenamedTitleEvent { createdAt previousTitle } }
      }
      comments(first: 100) { nodes { body createdAt lastEditedAt authorAssociation isMinimized } }
    }
  }
}";

#[derive(Debug, PartialEq)]
pub struct PastIssue {
    pub number: IssueNumber,
    pub title: String,
    /// Its text, and then what writers had commented.
    pub body: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    merged: bool,
    created_at: Timestamp,
    closing_issues_references: Nodes<Reference>,
    repository: Home,
}

#[derive(Deserialize)]
struct Reference {
    number: IssueNumber,
    repository: Home,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct Home {
    name_with_owner: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issue {
    number: IssueNumber,
    title: String,
    body: String,
    created_at: Timestamp,
    last_edited_at: Option<Timestamp>,
    user_content_edits: Option<Nodes<Version>>,
    timeline_items: Nodes<Renaming>,
    comments: Nodes<Comment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    edited_at: Timestamp,
    /// Despite its name, the whole text. A version that was deleted has none.
    diff: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Renaming {
    created_at: Timestamp,
    previous_title: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    body: String,
    created_at: Timestamp,
    last_edited_at: Option<Timestamp>,
    author_association: String,
    is_minimized: bool,
}

/// The first issue that `commit` closed, through its pull request or as its message has `named`. It stands as it did
/// at `begun_at` or when the pull request was opened, whichever came first.
pub async fn closed_by(
    github: &GitHub,
    commit: &CommitId,
    named: &[IssueNumber],
    mut begun_at: Timestamp,
) -> Result<Option<PastIssue>> {
    let mut candidates = Vec::new();
    for pull in merged_pulls(github, commit).await? {
        begun_at = begun_at.min(pull.created_at);
        let closed = pull.closing_issues_references.nodes.iter();
        let own = closed.filter(|issue| issue.repository == pull.repository);
        candidates.extend(own.map(|issue| issue.number));
    }
    candidates.extend(named);
    for number in candidates.into_iter().take(MAX_CANDIDATES) {
        let issue = read(github, number).await?;
        if let Some(past) = issue.and_then(|issue| issue.rewound_to(begun_at)) {
            return Ok(Some(past));
        }
    }
    Ok(None)
}

async fn merged_pulls(github: &GitHub, commit: &CommitId) -> Result<Vec<Pull>> {
    #[derive(Deserialize)]
    struct Answer {
        object: Option<Commit>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Commit {
        associated_pull_requests: Option<Nodes<Pull>>,
    }
    let answer: Answer = github
        .query(PULLS, json!({"oid": commit}))
        .await
        .trying_to("find a commit's pull request", Permission::PullRequests)?;
    let pulls = answer
        .object
        .and_then(|commit| commit.associated_pull_requests);
    let pulls = pulls.into_iter().flat_map(|pulls| pulls.nodes);
    Ok(pulls.filter(|pull| pull.merged).collect())
}

/// `None` if the number is a pull request's, or the issue is gone.
async fn read(github: &GitHub, number: IssueNumber) -> Result<Option<Issue>> {
    #[derive(Deserialize)]
    struct Answer {
        issue: Option<Issue>,
    }
    let (answer, _): (Answer, _) = github
        .query_with_absences(ISSUE, json!({"number": number}))
        .await
        .trying_to("read an issue", Permission::Issues)?;
    Ok(answer.issue)
}

impl Issue {
    /// `None` if it was opened after `time`, or its text of then is lost. A later text may tell of the fix.
    fn rewound_to(self, time: Timestamp) -> Option<PastIssue> {
        if self.created_at > time {
            return None;
        }
        let mut body = self.body;
        if self
            .last_edited_at
            .is_some_and(|edited_at| edited_at > time)
        {
            let versions = self.user_content_edits?.nodes.into_iter();
            let earlier = versions.filter(|version| version.edited_at <= time);
            body = earlier.max_by_key(|version| version.edited_at)?.diff?;
        }
        for comment in self.comments.nodes {
            let is_earlier = comment.last_edited_at.unwrap_or(comment.created_at) <= time;
            if is_earlier
                && !comment.is_minimized
                && WRITERS.contains(&&*comment.author_association)
            {
                body += &format!("\n\n## A maintainer's comment\n\n{}", comment.body);
            }
        }
        let renamings = self.timeline_items.nodes.into_iter();
        let later = renamings.filter(|renaming| renaming.created_at > time);
        let next = later.min_by_key(|renaming| renaming.created_at);
        Some(PastIssue {
            number: self.number,
            title: next.map_or(self.title, |renaming| renaming.previous_title),
            body: body.replace("\r\n", "\n").trim().to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn day(number: u8) -> String {
        format!("2030-01-0{number}T00:00:00Z")
    }

    fn comment(body: &str, by: &str, written: u8, edited: Option<u8>) -> Value {
        json!({"body": body, "authorAssociation": by, "createdAt": day(written), "lastEditedAt": edited.map(day), "isMinimized": false})
    }

    fn on_day(number: u8, first_version: Option<&str>) -> Option<PastIssue> {
        let issue = json!({
            "number": 7, "title": "Fixed by slicing", "body": "Slice it", "createdAt": day(2), "lastEditedAt": day(6),
            "userContentEdits": {"nodes": [{"editedAt": day(6), "diff": "Slice it"}, {"editedAt": day(2), "diff": first_version}]},
            "timelineItems": {"nodes": [{"createdAt": day(3), "previousTitle": "Typo"}, {"createdAt": day(6), "previousTitle": "Long slugs"}]},
            "comments": {"nodes": [
                comment("Keep words whole", "MEMBER", 3, None),
                comment("Me too", "NONE", 3, None),
                comment("Edited later", "OWNER", 3, Some(6)),
                comment("Done", "OWNER", 6, None),
            ]},
        });
        let issue: Issue = serde_json::from_value(issue).unwrap();
        issue.rewound_to(day(number).parse().unwrap())
    }

    #[test]
    fn nothing_that_was_written_after_the_work_began_is_in_the_task() {
        let issue = on_day(5, Some("Too long")).unwrap();
        assert_eq!(issue.title, "Long slugs");
        assert_eq!(
            issue.body,
            "Too long\n\n## A maintainer's comment\n\nKeep words whole"
        );
        assert_eq!(on_day(5, None), None);
        assert_eq!(on_day(1, Some("Too long")), None);
    }
}
