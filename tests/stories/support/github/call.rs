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
    ReadPull,
    ReadLabel,
    ReadComments,
    ReadReviewComments,
    ReadRun,
    ReadLog,
    DownloadLog,
    DownloadUpload,
    ListIssues,
    ListJobs,
    ListBlockers,
    ListChangedFiles,
    AddSubIssue,
    AddBlocker,
    Dispatch,
    ListRuns,
    ListCollaborators,
    ProbePulls,
    ProbeStatuses,
    ReadInstallation,
    MintToken,
    RevokeToken,
    AskForLarge,
    DownloadLarge,
    UploadLarge,
    React,
    OpenIssue,
    CloseIssue,
    MakeCommit,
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
    PostReply,
    ResolveThread,
    AskReviewers,
    SetStatus,
    MarkReady,
    MarkDraft,
}

/// A GraphQL operation is known by a field that only it asks for.
const OPERATIONS: [(&str, Call); 12] = [
    ("closingIssuesReferences(", Call::ReadPull),
    ("page: comments(", Call::ReadComments),
    ("resolveReviewThread(", Call::ResolveThread),
    ("markPullRequestReadyForReview(", Call::MarkReady),
    ("convertPullRequestToDraft(", Call::MarkDraft),
    ("reviewThreads(", Call::ReadThreads),
    ("reviews(", Call::ReadReviews),
    ("issues(", Call::ListIssues),
    ("issue(", Call::ReadIssue),
    ("pullRequest(", Call::ReadPull),
    ("pullRequests(", Call::ReadBranches),
    ("defaultBranchRef", Call::ReadBranches),
];

impl Call {
    /// The call, and the number, id or name in its path. A label comes as "1/labels/name".
    pub(super) fn of(request: &Request) -> (Self, String) {
        let method = request.method().as_str();
        let path = request.uri().path();
        if (method, path) == ("POST", "/api/graphql") {
            let body: Value = serde_json::from_slice(request.body()).unwrap();
            let query = body["query"].as_str().unwrap();
            let known = OPERATIONS.iter().find(|(field, _)| query.contains(field));
            return (
                known.unwrap_or_else(|| panic!("unknown query: {query}")).1,
                String::new(),
            );
        }
        let path = path.replace(&format!("/api/v3/repos/{REPOSITORY}/"), "rest/");
        let path = path.replace(&format!("/{REPOSITORY}.git/"), "git/");
        let (call, subject) = match (method, &path.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["git", "info", "refs"]) => (Self::ListRefs, ""),
            ("POST", ["git", "git-upload-pack"]) => (Self::Fetch, ""),
            ("POST", ["git", "git-receive-pack"]) => (Self::Push, ""),
            ("GET", ["rest", "collaborators", login, "permission"]) => {
                (Self::ReadPermission, *login)
            }
            ("POST", ["git", "info", "lfs", "objects", "batch"]) => (Self::AskForLarge, ""),
            ("GET", ["git", "info", "lfs", "objects", id]) => (Self::DownloadLarge, *id),
            ("PUT", ["git", "info", "lfs", "objects", id]) => (Self::UploadLarge, *id),
            ("GET", ["", "logs", job]) => (Self::DownloadLog, *job),
            ("GET", ["", "user-attachments", .., name]) => (Self::DownloadUpload, *name),
            ("GET", ["rest", "installation"]) => (Self::ReadInstallation, ""),
            (
                "POST",
                [
                    "",
                    "api",
                    "v3",
                    "app",
                    "installations",
                    "7",
                    "access_tokens",
                ],
            ) => (Self::MintToken, ""),
            ("DELETE", ["", "api", "v3", "installation", "token"]) => (Self::RevokeToken, ""),
            ("GET", ["rest", "actions", "runs"]) => (Self::ListRuns, ""),
            ("GET", ["rest", "actions", "runs", run]) => (Self::ReadRun, *run),
            ("GET", ["rest", "actions", "runs", run, "jobs"]) => (Self::ListJobs, *run),
            ("GET", ["rest", "actions", "jobs", job, "logs"]) => (Self::ReadLog, *job),
            ("GET", ["rest", "collaborators"]) => (Self::ListCollaborators, ""),
            ("POST", ["rest", "git", "commits"]) => (Self::MakeCommit, ""),
            ("POST", ["rest", "issues"]) => (Self::OpenIssue, ""),
            ("PATCH", ["rest", "issues", issue]) => (Self::CloseIssue, *issue),
            ("GET", ["rest", "issues", issue, "dependencies", "blocked_by"]) => {
                (Self::ListBlockers, *issue)
            }
            ("POST", ["rest", "issues", issue, "dependencies", "blocked_by"]) => {
                (Self::AddBlocker, *issue)
            }
            ("POST", ["rest", "issues", issue, "sub_issues"]) => (Self::AddSubIssue, *issue),
            ("GET", ["rest", "pulls", pull, "files"]) => (Self::ListChangedFiles, *pull),
            ("POST", ["rest", "actions", "workflows", file, "dispatches"]) => {
                (Self::Dispatch, *file)
            }
            ("GET", ["rest", "labels", name]) => (Self::ReadLabel, *name),
            ("POST", ["rest", "issues" | "pulls", "comments", id, "reactions"]) => {
                (Self::React, *id)
            }
            ("POST", ["rest", "pulls", _, "comments", id, "replies"]) => (Self::PostReply, *id),
            ("GET", ["rest", "pulls", pull]) => (Self::ReadPull, *pull),
            ("GET", ["rest", "pulls", _, "reviews", id, "comments"]) => {
                (Self::ReadReviewComments, *id)
            }
            ("PATCH", ["rest", "pulls", "comments", "0"]) => (Self::ProbePulls, ""),
            ("POST", ["rest", "statuses", commit]) if commit.trim_matches('0').is_empty() => {
                (Self::ProbeStatuses, "")
            }
            ("GET", ["rest", "compare", range]) => (Self::Compare, *range),
            ("POST", ["rest", "issues", issue, "comments"]) => (Self::PostComment, *issue),
            ("PATCH", ["rest", "issues", "comments", id]) => (Self::EditComment, *id),
            ("POST", ["rest", "issues", issue, "labels"]) => (Self::AddLabel, *issue),
            ("DELETE", ["rest", "issues", _, "labels", _]) => {
                (Self::RemoveLabel, &path["rest/issues/".len()..])
            }
            ("POST", ["rest", "pulls"]) => (Self::OpenPull, ""),
            ("PATCH", ["rest", "pulls", pull]) => (Self::EditPull, *pull),
            ("POST", ["rest", "pulls", pull, "reviews"]) => (Self::PostReview, *pull),
            ("POST", ["rest", "pulls", pull, "requested_reviewers"]) => (Self::AskReviewers, *pull),
            ("POST", ["rest", "statuses", commit]) => (Self::SetStatus, *commit),
            _ => panic!("unknown call: {method} {}", request.uri()),
        };
        (
            call,
            percent_decode_str(subject)
                .decode_utf8()
                .unwrap()
                .into_owned(),
        )
    }

    pub fn is_write(self) -> bool {
        !self.permissions().is_empty() && !matches!(self, Self::ProbePulls | Self::ProbeStatuses)
    }

    /// What the token must be allowed to write.
    pub(super) fn permissions(self) -> &'static [&'static str] {
        match self {
            Self::Push | Self::MakeCommit | Self::UploadLarge => &["contents"],
            Self::React | Self::OpenIssue | Self::CloseIssue => &["issues"],
            Self::AddSubIssue | Self::AddBlocker => &["issues"],
            Self::Dispatch => &["actions"],
            Self::ProbePulls => &["pull-requests"],
            Self::PostComment | Self::EditComment | Self::AddLabel | Self::RemoveLabel => {
                &["issues"]
            }
            Self::OpenPull
            | Self::EditPull
            | Self::PostReview
            | Self::PostReply
            | Self::AskReviewers => &["pull-requests"],
            Self::ResolveThread | Self::MarkReady | Self::MarkDraft => {
                &["pull-requests", "contents"]
            }
            Self::SetStatus | Self::ProbeStatuses => &["statuses"],
            _ => &[],
        }
    }
}
