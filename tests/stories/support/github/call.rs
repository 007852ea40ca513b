//! Every call that the fake GitHub knows, by the name that logs and faults use for it.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::REPOSITORY;
use crate::support::server::Request;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Call {
    ReadPermission,
    ReadIssue,
    ReadBranches,
    ReadReviews,
    ReadThreads,
    Compare,
    ListRefs,
    Fetch,
    Push,
    PostComment,
    EditComment,
    AddLabel,
    RemoveLabel,
    OpenPull,
    EditPull,
    PostReview,
    ResolveThread,
    AskReviewers,
    SetStatus,
    MarkReady,
    MarkDraft,
}

/// A GraphQL operation is known by a field that only it asks for.
const OPERATIONS: [(&str, Call); 6] = [
    ("resolveReviewThread(", Call::ResolveThread),
    ("markPullRequestReadyForReview(", Call::MarkReady),
    ("convertPullRequestToDraft(", Call::MarkDraft),
    ("reviewThreads(", Call::ReadThreads),
    ("pullRequests(", Call::ReadBranches),
    ("issue(", Call::ReadIssue),
];

impl Call {
    /// The call, and the number, id or name in its path. A label comes as "1/labels/name".
    pub(super) fn of(request: &Request) -> (Self, String) {
        let (method, path) = (request.method().as_str(), request.uri().path());
        if (method, path) == ("POST", "/api/graphql") {
            let body: Value = serde_json::from_slice(request.body()).unwrap();
            let query = body["query"].as_str().unwrap();
            let known = OPERATIONS.iter().find(|(field, _)| query.contains(field));
            return (known.unwrap_or_else(|| panic!("unknown query: {query}")).1, String::new());
        }
        let path = path.replace(&format!("/api/v3/repos/{REPOSITORY}/"), "rest/");
        let path = path.replace(&format!("/{REPOSITORY}.git/"), "git/");
        let (call, subject) = match (method, &path.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["git", "info", "refs"]) => (Self::ListRefs, ""),
            ("POST", ["git", "git-upload-pack"]) => (Self::Fetch, ""),
            ("POST", ["git", "git-receive-pack"]) => (Self::Push, ""),
            ("GET", ["rest", "collaborators", login, "permission"]) => (Self::ReadPermission, *login),
            ("GET", ["rest", "compare", range]) => (Self::Compare, *range),
            ("POST", ["rest", "issues", issue, "comments"]) => (Self::PostComment, *issue),
            ("PATCH", ["rest", "issues", "comments", id]) => (Self::EditComment, *id),
            ("POST", ["rest", "issues", issue, "labels"]) => (Self::AddLabel, *issue),
            ("DELETE", ["rest", "issues", _, "labels", _]) => {
                (Self::RemoveLabel, &path["rest/issues/".len()..])
            }
            ("POST", ["rest", "pulls"]) => (Self::OpenPull, ""),
            ("PATCH", ["rest", "pulls", pull]) => (Self::EditPull, *pull),
            ("GET", ["rest", "pulls", pull, "reviews"]) => (Self::ReadReviews, *pull),
            ("POST", ["rest", "pulls", pull, "reviews"]) => (Self::PostReview, *pull),
            ("POST", ["rest", "pulls", pull, "requested_reviewers"]) => (Self::AskReviewers, *pull),
            ("POST", ["rest", "statuses", commit]) => (Self::SetStatus, *commit),
            _ => panic!("unknown call: {method} {}", request.uri()),
        };
        (call, percent_decode_str(subject).decode_utf8().unwrap().into_owned())
    }

    pub fn is_write(self) -> bool {
        !self.permissions().is_empty()
    }

    /// What the token must be allowed to write.
    pub(super) fn permissions(self) -> &'static [&'static str] {
        match self {
            Self::Push => &["contents"],
            Self::PostComment | Self::EditComment | Self::AddLabel | Self::RemoveLabel => &["issues"],
            Self::OpenPull | Self::EditPull | Self::PostReview | Self::AskReviewers => &["pull-requests"],
            Self::ResolveThread | Self::MarkReady | Self::MarkDraft => &["pull-requests", "contents"],
            Self::SetStatus => &["statuses"],
            _ => &[],
        }
    }
}
