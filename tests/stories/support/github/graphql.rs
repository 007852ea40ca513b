//! The GraphQL operations. Each is recognised as a whole and answered with the fields that Galley asks for.

use serde_json::{Value, json};

use super::state::Comment;
use super::{BOT, Call, REPOSITORY, State};
use crate::support::server::{Reply, Request};

const PAGE_SIZE: usize = 100;

/// GraphQL refuses under status 200.
pub fn error(kind: &str, message: &str) -> Reply {
    Reply::json(200, &[], &json!({"data": null, "errors": [{"type": kind, "message": message}]}))
}

pub fn answer(state: &mut State, call: Call, request: &Request) -> Reply {
    let body: Value = serde_json::from_slice(request.body()).unwrap();
    let (query, variables) = (body["query"].as_str().unwrap(), &body["variables"]);
    for name in variables.as_object().unwrap().keys() {
        assert!(query.matches(&format!("${name}")).count() > 1, "${name} must be declared and used: {query}");
    }
    let data = if call.is_write() {
        mutate(state, call, variables["id"].as_str().unwrap())
    } else {
        let (owner, name) = REPOSITORY.split_once('/').unwrap();
        assert_eq!((&variables["owner"], &variables["name"]), (&json!(owner), &json!(name)));
        let repository = match call {
            Call::ReadIssue => issue(state, variables),
            Call::ReadBranches => Some(branches(state, variables)),
            Call::ReadThreads => threads(state, variables),
            _ => unreachable!("{call:?} is not a query"),
        };
        repository.map(|repository| json!({"repository": repository}))
    };
    match data {
        Some(data) => Reply::json(200, &[], &json!({"data": data})),
        None => error("NOT_FOUND", "Could not resolve to a node"),
    }
}

fn mutate(state: &mut State, call: Call, id: &str) -> Option<Value> {
    let field = if call == Call::ResolveThread {
        let mut threads = state.pulls.values_mut().flat_map(|pull| &mut pull.threads);
        threads.find(|thread| id == format!("PRRT_{}", thread.first.id))?.is_resolved = true;
        "resolveReviewThread"
    } else {
        state.pulls.get_mut(&id.strip_prefix("PR_")?.parse().ok()?)?.is_draft = call == Call::MarkDraft;
        if call == Call::MarkDraft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" }
    };
    Some(json!({field: {"clientMutationId": null}}))
}

fn issue(state: &State, variables: &Value) -> Option<Value> {
    let issue = state.issues.get(&variables["number"].as_u64()?)?;
    let labels = issue.labels.iter().map(|name| json!({"name": name}));
    Some(json!({
        "defaultBranchRef": reference(state, "main"),
        "issue": {
            "state": openness(issue.is_closed),
            "labels": connection(labels, &Value::Null),
            "comments": connection(issue.comments.iter().map(comment), &variables["after"]),
        },
    }))
}

fn branches(state: &State, variables: &Value) -> Value {
    let named = |name: &str| reference(state, variables[name].as_str()?.strip_prefix("refs/heads/")?);
    let pulls =
        state.pulls.iter().filter(|(_, pull)| variables["branch"] == *pull.head).map(|(number, pull)| {
            json!({
                "id": format!("PR_{number}"), "number": number, "state": openness(pull.is_closed),
                "isDraft": pull.is_draft, "isCrossRepository": pull.is_from_fork,
            })
        });
    json!({"base": named("base"), "work": named("ref"), "pullRequests": connection(pulls, &Value::Null)})
}

fn threads(state: &State, variables: &Value) -> Option<Value> {
    let threads = state.pulls.get(&variables["number"].as_u64()?)?.threads.iter().map(|thread| {
        json!({
            "id": format!("PRRT_{}", thread.first.id), "isResolved": thread.is_resolved,
            "comments": {"nodes": [comment(&thread.first)]},
        })
    });
    Some(json!({"pullRequest": {"reviewThreads": connection(threads, &variables["after"])}}))
}

fn reference(state: &State, branch: &str) -> Option<Value> {
    Some(json!({"name": branch, "target": {"oid": state.repository.tip(branch)?}}))
}

fn comment(it: &Comment) -> Value {
    json!({"fullDatabaseId": it.id.to_string(), "viewerDidAuthor": it.author == BOT, "body": it.body})
}

fn openness(is_closed: bool) -> &'static str {
    if is_closed { "CLOSED" } else { "OPEN" }
}

/// One page. A cursor is the number of nodes before it.
fn connection(nodes: impl Iterator<Item = Value>, after: &Value) -> Value {
    let start = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let mut rest = nodes.skip(start);
    let nodes: Vec<_> = rest.by_ref().take(PAGE_SIZE).collect();
    let info = json!({"hasNextPage": rest.next().is_some(), "endCursor": (start + nodes.len()).to_string()});
    json!({"nodes": nodes, "pageInfo": info})
}
