//! The part of GitHub's GraphQL schema that Galley uses. Any other field fails the story.

use serde_json::{Value, json};

use super::query::Query;
use super::series::issue_id;
use super::state::{Comment, Event, Review, Thread};
use super::{BOT, Issue, Pull, REPOSITORY, State};
use crate::support::server::{Reply, Request};

const LONG_AGO: &str = "2023-11-14T22:13:20Z";

/// A refusal, which GraphQL sends under status 200.
pub fn error(kind: &str, message: &str) -> Reply {
    Reply::json(
        200,
        &[],
        &json!({"data": null, "errors": [{"type": kind, "message": message}]}),
    )
}

pub fn answer(state: &mut State, request: &Request) -> Reply {
    let body: Value = serde_json::from_slice(request.body()).unwrap();
    let mut errors = Vec::new();
    let data = Query::parse(body["query"].as_str().unwrap(), &body["variables"]).run(
        &mut |object, field, alias, arguments| {
            resolve(state, object, field, arguments).unwrap_or_else(|| {
                let path = match object["__typename"].as_str() {
                    Some("Repository") => json!(["repository", alias]),
                    _ => json!([alias]),
                };
                errors.push(json!({"type": "NOT_FOUND", "path": path, "message": "Could not resolve to a node"}));
                Value::Null
            })
        },
    );
    let answer = if errors.is_empty() {
        json!({"data": data})
    } else {
        json!({"data": data, "errors": errors})
    };
    Reply::json(200, &[], &answer)
}

/// The fields that take arguments or are costly. The others are part of their objects.
fn resolve(state: &mut State, object: &Value, field: &str, arguments: &Value) -> Option<Value> {
    let number = arguments["number"].as_u64();
    let input = &arguments["input"];
    Some(
        match (object["__typename"].as_str().unwrap_or_default(), field) {
            ("Root", "repository") => {
                assert_eq!(
                    format!(
                        "{}/{}",
                        arguments["owner"].as_str()?,
                        arguments["name"].as_str()?
                    ),
                    REPOSITORY
                );
                json!({"__typename": "Repository"})
            }
            ("Root", "viewer") => {
                json!({"login": if state.app.is_some() { "app[bot]" } else { BOT }})
            }
            ("Root", "resolveReviewThread") => {
                let mut threads = state.pulls.values_mut().flat_map(|pull| &mut pull.threads);
                threads
                    .find(|thread| input["threadId"] == thread_id(thread))?
                    .is_resolved = true;
                json!({"clientMutationId": null})
            }
            ("Root", "markPullRequestReadyForReview" | "convertPullRequestToDraft") => {
                let number = input["pullRequestId"]
                    .as_str()?
                    .strip_prefix("PR_")?
                    .parse()
                    .ok()?;
                state.pulls.get_mut(&number)?.is_draft = field == "convertPullRequestToDraft";
                json!({"clientMutationId": null})
            }
            ("Repository", "defaultBranchRef") => {
                let name = state.repository.default_branch();
                reference(state, &name)
            }
            ("Repository", "ref") => reference(
                state,
                arguments["qualifiedName"]
                    .as_str()?
                    .strip_prefix("refs/heads/")?,
            ),
            ("Repository", "issue") => describe_issue(state.issues.get_key_value(&number?)?),
            // Commits reach this GitHub's main branch only by pushes.
            ("Repository", "object") => {
                json!({"__typename": "Commit", "associatedPullRequests": []})
            }
            ("Issue", "closedByPullRequestsReferences") => {
                let closes = format!("Closes #{}.", object["number"]);
                let pulls = state.pulls.iter();
                pulls
                    .filter(|(_, pull)| pull.base == "main" && pull.body.contains(&closes))
                    .map(|pull| describe_pull(state, pull))
                    .collect()
            }
            ("PullRequest", "mergeable") => {
                let pull = &state.pulls[&object["number"].as_u64()?];
                json!(
                    state
                        .merged_tree(pull)
                        .map_or("CONFLICTING", |_| "MERGEABLE")
                )
            }
            ("Repository", "issues") => issues(state, arguments),
            ("Repository", "pullRequest") => {
                describe_pull(state, state.pulls.get_key_value(&number?)?)
            }
            ("Repository", "pullRequests") => state
                .pulls
                .iter()
                .filter(|(_, pull)| arguments["headRefName"] == *pull.head)
                .map(|pull| describe_pull(state, pull))
                .collect(),
            (kind, _) => panic!("unknown field: {kind}.{field}"),
        },
    )
}

fn issues(state: &State, arguments: &Value) -> Value {
    let wanted = state
        .issues
        .iter()
        .filter(|(_, issue)| passes_filters(issue, arguments));
    let mut issues: Vec<_> = wanted.map(describe_issue).collect();
    if arguments["orderBy"]["direction"] == "DESC" {
        issues.reverse();
    }
    issues.into()
}

fn passes_filters(issue: &Issue, arguments: &Value) -> bool {
    let has_label = arguments
        .get("labels")
        .is_none_or(|wanted| issue.labels.iter().any(|label| wanted[0] == **label));
    let has_state = arguments
        .get("states")
        .is_none_or(|states| states[0] == openness(issue.is_closed));
    has_label && has_state
}

fn describe_issue((number, issue): (&u64, &Issue)) -> Value {
    let edit = issue.edited.as_ref();
    json!({
        "__typename": "Issue",
        "number": number,
        "title": issue.title,
        "body": issue.body,
        "state": openness(issue.is_closed),
        "createdAt": issue.opened.time,
        "fullDatabaseId": issue_id(*number).to_string(),
        "userContentEdits": issue.first_body.iter().map(|body| json!({"diff": body, "editedAt": issue.opened.time})).collect::<Value>(),
        "stateReason": issue.is_closed.then_some(if issue.is_completed { "COMPLETED" } else { "NOT_PLANNED" }),
        "author": actor(&issue.opened.actor),
        "viewerDidAuthor": issue.opened.actor == BOT,
        "lastEditedAt": edit.map(|edit| edit.time),
        "editor": edit.map(|edit| actor(&edit.actor)),
        "labels": issue.labels.iter().map(|name| json!({"name": name})).collect::<Value>(),
        "timelineItems": issue.labellings.iter().map(describe_labelling).collect::<Value>(),
        "comments": issue.comments.iter().map(describe_comment).collect::<Value>(),
    })
}

fn describe_labelling((label, event): &(String, Event)) -> Value {
    json!({
        "__typename": "LabeledEvent",
        "createdAt": event.time,
        "actor": actor(&event.actor),
        "label": {"name": label},
    })
}

fn describe_pull(state: &State, (number, pull): (&u64, &Pull)) -> Value {
    let closed_issues = state
        .issues
        .iter()
        .filter(|(issue, _)| pull.closes.contains(issue));
    json!({
        "__typename": "PullRequest",
        "id": format!("PR_{number}"),
        "number": number,
        "state": if pull.merged_files.is_some() { "MERGED" } else { openness(pull.is_closed) },
        "isDraft": pull.is_draft,
        "isCrossRepository": pull.is_from_fork,
        "title": pull.title,
        "body": pull.body,
        "title": pull.title,
        "createdAt": LONG_AGO,
        "lastEditedAt": null,
        "headRefName": pull.head,
        "headRefOid": pull.tip(&state.repository),
        "headRepository": {"pushedAt": pull.pushed_at},
        "baseRef": reference(state, &pull.base),
        "commits": [{"commit": {"committedDate": LONG_AGO}}],
        "closingIssuesReferences": closed_issues.map(describe_issue).collect::<Value>(),
        "viewerDidAuthor": pull.author.is_none(),
        "author": actor(pull.author.as_deref().unwrap_or(BOT)),
        "reviewThreads": pull.threads.iter().map(describe_thread).collect::<Value>(),
        "reviews": pull.reviews.iter().map(describe_review).collect::<Value>(),
        "comments": pull.comments.iter().map(describe_comment).collect::<Value>(),
    })
}

fn describe_review(review: &Review) -> Value {
    json!({
        "viewerDidAuthor": review.author == BOT,
        "body": review.body,
        "author": actor(&review.author),
    })
}

fn describe_thread(thread: &Thread) -> Value {
    let comments = std::iter::once(&thread.first).chain(&thread.replies);
    json!({
        "id": thread_id(thread),
        "isResolved": thread.is_resolved,
        "path": thread.path,
        "comments": comments.map(describe_comment).collect::<Value>(),
    })
}

fn thread_id(thread: &Thread) -> String {
    format!("PRRT_{}", thread.first.id)
}

fn describe_comment(comment: &Comment) -> Value {
    json!({
        "fullDatabaseId": comment.id.to_string(),
        "isMinimized": comment.is_hidden,
        "authorAssociation": if comment.author == "maintainer" { "MEMBER" } else { "NONE" },
        "viewerDidAuthor": comment.author == BOT,
        "createdAt": comment.written,
        "lastEditedAt": comment.edited.as_ref().map(|edit| edit.time),
        "editor": comment.edited.as_ref().map(|edit| actor(&edit.actor)),
        "body": comment.body,
        "author": actor(&comment.author),
    })
}

fn reference(state: &State, branch: &str) -> Value {
    let Some(tip) = state.repository.tip(branch) else {
        return Value::Null;
    };
    let rule = if state.protects_main && branch == "main" {
        json!({"requiresSignatures": true})
    } else {
        Value::Null
    };
    json!({"__typename": "Ref", "name": branch, "target": {"oid": tip}, "refUpdateRule": rule})
}

fn actor(login: &str) -> Value {
    let bot = login.strip_suffix("[bot]");
    json!({"__typename": if bot.is_some() { "Bot" } else { "User" }, "login": bot.unwrap_or(login)})
}

fn openness(is_closed: bool) -> &'static str {
    if is_closed { "CLOSED" } else { "OPEN" }
}
