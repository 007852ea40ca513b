//! The part of GitHub's GraphQL schema that Galley uses. Any other field fails the story.

use serde_json::{Value, json};

use super::query::Query;
use super::state::{Comment, Event};
use super::{BOT, Issue, Pull, REPOSITORY, State};
use crate::support::server::{Reply, Request};

/// GraphQL refuses under status 200.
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
    let (number, input) = (arguments["number"].as_u64(), &arguments["input"]);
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
            ("Root", "resolveReviewThread") => {
                let mut threads = state.pulls.values_mut().flat_map(|pull| &mut pull.threads);
                threads
                    .find(|it| input["threadId"] == format!("PRRT_{}", it.first.id))?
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
                let name = state.repository.git(&["symbolic-ref", "--short", "HEAD"]);
                reference(state, &name)
            }
            ("Repository", "ref") => reference(
                state,
                arguments["qualifiedName"]
                    .as_str()?
                    .strip_prefix("refs/heads/")?,
            ),
            ("Repository", "issue") => issue(state.issues.get_key_value(&number?)?),
            ("Repository", "issues") => issues(state, arguments),
            ("Repository", "pullRequest") => pull(state.pulls.get_key_value(&number?)?),
            ("Repository", "pullRequests") => state
                .pulls
                .iter()
                .filter(|(_, pull)| arguments["headRefName"] == *pull.head)
                .map(pull)
                .collect(),
            (kind, _) => panic!("unknown field: {kind}.{field}"),
        },
    )
}

fn issues(state: &State, arguments: &Value) -> Value {
    let is_wanted = |(_, it): &(&u64, &Issue)| {
        arguments
            .get("labels")
            .is_none_or(|wanted| it.labels.iter().any(|label| wanted[0] == **label))
            && arguments
                .get("states")
                .is_none_or(|states| states[0] == openness(it.is_closed))
    };
    let mut issues: Vec<_> = state.issues.iter().filter(is_wanted).map(issue).collect();
    if arguments["orderBy"]["direction"] == "DESC" {
        issues.reverse();
    }
    issues.into()
}

fn issue((number, it): (&u64, &Issue)) -> Value {
    let labelled = |(label, Event { actor: login, time }): &(String, Event)| json!({"__typename": "LabeledEvent", "createdAt": time, "actor": actor(login), "label": {"name": label}});
    json!({
        "__typename": "Issue", "number": number, "title": it.title, "body": it.body,
        "state": openness(it.is_closed), "createdAt": it.opened.time, "viewerDidAuthor": it.opened.actor == BOT,
        "lastEditedAt": it.edited.as_ref().map(|it| it.time), "editor": it.edited.as_ref().map(|it| actor(&it.actor)),
        "labels": it.labels.iter().map(|name| json!({"name": name})).collect::<Value>(),
        "timelineItems": it.labellings.iter().map(labelled).collect::<Value>(),
        "comments": it.comments.iter().map(comment).collect::<Value>(),
    })
}

fn pull((number, it): (&u64, &Pull)) -> Value {
    let review = |it: &super::Review| json!({"viewerDidAuthor": it.author == BOT, "body": it.body, "author": actor(&it.author)});
    let threads = it.threads.iter().map(|thread| {
        json!({
            "id": format!("PRRT_{}", thread.first.id), "isResolved": thread.is_resolved, "path": thread.path,
            "comments": std::iter::once(&thread.first).chain(&thread.replies).map(comment).collect::<Value>(),
        })
    });
    json!({
        "id": format!("PR_{number}"), "number": number, "state": openness(it.is_closed), "isDraft": it.is_draft,
        "isCrossRepository": it.is_from_fork, "reviewThreads": threads.collect::<Value>(),
        "body": it.body, "viewerDidAuthor": true, "author": actor(BOT),
        "reviews": it.reviews.iter().map(review).collect::<Value>(),
        "comments": it.comments.iter().map(comment).collect::<Value>(),
    })
}

fn reference(state: &State, branch: &str) -> Value {
    let rule =
        (state.protects_main && branch == "main").then(|| json!({"requiresSignatures": true}));
    let describe = |tip| json!({"__typename": "Ref", "name": branch, "target": {"oid": tip}, "refUpdateRule": rule});
    state.repository.tip(branch).map(describe).into()
}

fn comment(it: &Comment) -> Value {
    json!({
        "fullDatabaseId": it.id.to_string(), "viewerDidAuthor": it.author == BOT, "body": it.body,
        "author": actor(&it.author),
    })
}

fn actor(login: &str) -> Value {
    let bot = login.strip_suffix("[bot]");
    json!({"__typename": if bot.is_some() { "Bot" } else { "User" }, "login": bot.unwrap_or(login)})
}

fn openness(is_closed: bool) -> &'static str {
    if is_closed { "CLOSED" } else { "OPEN" }
}
