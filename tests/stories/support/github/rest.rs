//! The REST calls, with GitHub's refusals.

use std::collections::HashMap;

use axum::extract::Query;
use serde_json::{Value, json};

use super::series;
use super::state::{Comment, CommitStatus, Review, Thread};
use super::{BOT, Call, Pull, State};
use crate::support::repository::feed;
use crate::support::server::{Reply, Request, header};

const MAX_BODY_CHARS: usize = 65_536;
const MAX_TITLE_CHARS: usize = 256;
const MAX_DESCRIPTION_CHARS: usize = 140;

pub struct Refusal {
    status: u16,
    body: Value,
}

impl Refusal {
    pub fn new(status: u16, message: &str) -> Self {
        Self {
            status,
            body: json!({"message": message}),
        }
    }

    fn not_found() -> Self {
        Self::new(404, "Not Found")
    }

    fn invalid(message: &str) -> Self {
        let errors = json!([{"code": "custom", "message": message}]);
        Self {
            status: 422,
            body: json!({"message": "Validation Failed", "errors": errors}),
        }
    }

    /// Reviews are refused with plain strings.
    fn unprocessable(message: &str) -> Self {
        Self {
            status: 422,
            body: json!({"message": "Unprocessable Entity", "errors": [message]}),
        }
    }

    pub fn reply(self) -> Reply {
        Reply::json(self.status, &[], &self.body)
    }
}

type Answer<T = Value> = Result<T, Refusal>;

pub fn answer(state: &mut State, call: Call, subject: &str, request: &Request) -> Answer<Reply> {
    let input = &serde_json::from_slice(request.body()).unwrap_or(Value::Null);
    let output = match call {
        Call::ReadPermission => {
            json!({"permission": state.users.get(subject).ok_or_else(Refusal::not_found)?})
        }
        Call::ListCollaborators => {
            let listed = state
                .users
                .iter()
                .filter(|(login, _)| !state.team_members.contains(login))
                .map(|(login, may)| json!({"login": login, "permissions": {"push": *may == "write"}}));
            return Ok(page(listed, request));
        }
        Call::ProbePulls => return Err(Refusal::not_found()),
        Call::ProbeStatuses => return Err(Refusal::new(422, "No commit found for SHA")),
        Call::ReadRun => {
            let is_running = state
                .runs
                .get(&number_in(subject))
                .ok_or_else(Refusal::not_found)?
                .strong_count()
                > 0;
            json!({"status": if is_running { "in_progress" } else { "completed" }, "run_attempt": 1})
        }
        Call::ListRuns => {
            let failed = state.failed_runs.keys().rev();
            let runs = failed.map(|id| json!({"id": id, "name": "CI", "conclusion": "failure"}));
            json!({"workflow_runs": runs.collect::<Value>()})
        }
        Call::ListJobs => {
            let steps = json!([{"name": "Build", "conclusion": "success"}, {"name": "Lint", "conclusion": "failure"}]);
            json!({"jobs": [{"id": number_in(subject), "name": "linux", "conclusion": "failure", "steps": steps}]})
        }
        Call::ReadLog => {
            let location = format!("http://{}/logs/{subject}", header(request, "host"));
            return Ok(Reply::new(302, &[("location", &location)], ""));
        }
        Call::MakeCommit => make_commit(state, input),
        Call::OpenIssue => {
            let number = state.open_issue(
                BOT,
                text(input, "title", MAX_TITLE_CHARS)?,
                text(input, "body", MAX_BODY_CHARS)?,
            );
            add_labels(state, number, input);
            json!({"number": number, "id": series::issue_id(number)})
        }
        Call::CloseIssue => {
            state.issue(number_in(subject)).is_closed = input["state"] == "closed";
            state.issue(number_in(subject)).is_completed = input["state_reason"] == "completed";
            json!({"number": number_in(subject)})
        }
        Call::ListBlockers
        | Call::AddBlocker
        | Call::AddSubIssue
        | Call::ListChangedFiles
        | Call::Dispatch => series::answer(state, call, subject, request)?,
        Call::ReadLabel if subject == "galley" => json!({"name": subject}),
        Call::ReadLabel => return Err(Refusal::not_found()),
        Call::React => {
            find_comment(state, number_in(subject))?.reactions =
                vec![text(input, "content", 10)?.into()];
            json!({"id": 1})
        }
        Call::ReadPull => describe(state, number_in(subject)),
        Call::ReadReviewComments => {
            let threads = state
                .pulls
                .values()
                .flat_map(|pull| &pull.threads)
                .filter(|thread| thread.review == Some(number_in(subject)));
            let comments =
                threads.map(|thread| json!({"path": thread.path, "line": thread.line, "body": thread.first.body}));
            return Ok(page(comments, request));
        }
        Call::Compare => compare(state, subject)?,
        Call::PostComment => {
            json!({"id": state.comment(number_in(subject), BOT, text(input, "body", MAX_BODY_CHARS)?)})
        }
        Call::EditComment => edit_comment(state, number_in(subject), input)?,
        Call::AddLabel => add_labels(state, number_in(subject), input),
        Call::RemoveLabel => remove_label(state, subject)?,
        Call::OpenPull => open_pull(state, input)?,
        Call::EditPull if input["state"] == "closed" => {
            state.pull(number_in(subject)).is_closed = true;
            describe(state, number_in(subject))
        }
        Call::EditPull => {
            state.pull(number_in(subject)).title = text(input, "title", MAX_TITLE_CHARS)?.into();
            state.pull(number_in(subject)).body = text(input, "body", MAX_BODY_CHARS)?.into();
            describe(state, number_in(subject))
        }
        Call::PostReview => post_review(state, number_in(subject), input)?,
        Call::PostReply => post_reply(state, number_in(subject), input)?,
        Call::AskReviewers => ask_reviewers(state, number_in(subject), input)?,
        Call::SetStatus => set_status(state, subject, input)?,
        _ => unreachable!("{call:?} is not a REST call"),
    };
    let creates = matches!(
        call,
        Call::PostComment | Call::OpenPull | Call::AskReviewers | Call::SetStatus
    );
    Ok(Reply::json(if creates { 201 } else { 200 }, &[], &output))
}

fn number_in(subject: &str) -> u64 {
    subject.parse().unwrap()
}

/// A field of `input` that may be neither blank nor longer than `limit`.
fn text<'a>(input: &'a Value, field: &str, limit: usize) -> Answer<&'a str> {
    match input[field].as_str().filter(|text| !text.trim().is_empty()) {
        None => Err(Refusal::invalid(&format!("{field} cannot be blank"))),
        Some(text) if text.chars().count() > limit => Err(Refusal::invalid(&format!(
            "{field} is too long (maximum is {limit} characters)"
        ))),
        Some(text) => Ok(text),
    }
}

fn strings(list: &Value) -> impl Iterator<Item = String> {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|item| item.as_str().unwrap().to_owned())
}

/// One page of `items`, with a link to the next.
fn page(items: impl Iterator<Item = Value>, request: &Request) -> Reply {
    let query = Query::<HashMap<String, usize>>::try_from_uri(request.uri()).unwrap();
    let size = query.get("per_page").map_or(30, |size| *size.min(&100));
    let number = query.get("page").copied().unwrap_or(1);
    let mut rest = items.skip(size * (number - 1));
    let page: Value = rest.by_ref().take(size).collect();
    if rest.next().is_none() {
        return Reply::json(200, &[], &page);
    }
    let link = format!(
        r#"<http://{}{}?per_page={size}&page={}>; rel="next""#,
        header(request, "host"),
        request.uri().path(),
        number + 1
    );
    Reply::json(200, &[("link", &link)], &page)
}

fn has_commit(state: &State, commit: &str) -> bool {
    state
        .repository
        .command()
        .args(["cat-file", "-e", commit])
        .output()
        .unwrap()
        .status
        .success()
}

fn compare(state: &State, range: &str) -> Answer {
    let (one, other) = range.split_once("...").unwrap();
    if !has_commit(state, one) || !has_commit(state, other) {
        return Err(Refusal::not_found());
    }
    let listed = state.repository.git(&["rev-parse", range]);
    match listed.lines().find_map(|line| line.strip_prefix('^')) {
        Some(fork) => Ok(json!({"merge_base_commit": {"sha": fork}})),
        None => Err(Refusal::new(
            404,
            &format!("No common ancestor between {one} and {other}."),
        )),
    }
}

/// Makes a commit that is signed, as GitHub does if no author is named.
fn make_commit(state: &State, input: &Value) -> Value {
    assert!(
        input.get("author").or(input.get("committer")).is_none(),
        "such a commit is not signed"
    );
    let parents: String = strings(&input["parents"])
        .map(|parent| format!("parent {parent}\n"))
        .collect();
    let tree = input["tree"].as_str().unwrap();
    let message = input["message"].as_str().unwrap();
    state.repository.git(&["cat-file", "-e", tree]);
    let who = "GitHub <noreply@example.com> 1700000000 +0000";
    let commit = format!(
        "tree {tree}\n{parents}author {who}\ncommitter {who}\ngpgsig scripted\n\n{message}"
    );
    let id = feed(
        state
            .repository
            .command()
            .args(["hash-object", "-w", "-t", "commit", "--stdin"]),
        commit.as_bytes(),
    );
    json!({"sha": String::from_utf8(id).unwrap().trim(), "verification": {"verified": true}})
}

fn find_comment(state: &mut State, id: u64) -> Answer<&mut Comment> {
    let on_pulls = state.pulls.values_mut().flat_map(|pull| {
        let threads = pull.threads.iter_mut();
        let inline = threads
            .flat_map(|thread| std::iter::once(&mut thread.first).chain(&mut thread.replies));
        inline.chain(&mut pull.comments)
    });
    let mut comments = state
        .issues
        .values_mut()
        .flat_map(|issue| &mut issue.comments)
        .chain(on_pulls);
    comments
        .find(|comment| comment.id == id)
        .ok_or_else(Refusal::not_found)
}

fn edit_comment(state: &mut State, id: u64, input: &Value) -> Answer {
    let edit = state.event(BOT);
    let comment = find_comment(state, id)?;
    comment.edited = Some(edit);
    comment.history.push(std::mem::replace(
        &mut comment.body,
        text(input, "body", MAX_BODY_CHARS)?.into(),
    ));
    Ok(json!({"id": id}))
}

fn add_labels(state: &mut State, issue: u64, input: &Value) -> Value {
    for label in strings(&input["labels"]) {
        state.label(issue, BOT, &label);
    }
    state
        .issue(issue)
        .labels
        .iter()
        .map(|name| json!({"name": name}))
        .collect()
}

fn remove_label(state: &mut State, subject: &str) -> Answer {
    let (issue, name) = subject.split_once("/labels/").unwrap();
    let labels = &mut state.issue(issue.parse().unwrap()).labels;
    let at = labels.iter().position(|label| label == name);
    labels.remove(at.ok_or_else(|| Refusal::new(404, "Label does not exist"))?);
    Ok(add_labels(state, issue.parse().unwrap(), &Value::Null))
}

fn describe(state: &mut State, number: u64) -> Value {
    state.pull(number).describe(number)
}

fn describe_review(review: &Review) -> Value {
    json!({"user": {"login": review.author}, "commit_id": review.commit, "body": review.body})
}

fn open_pull(state: &mut State, input: &Value) -> Answer {
    if !state.may_open_pulls {
        return Err(Refusal::new(
            403,
            "GitHub Actions is not permitted to create or approve pull requests.",
        ));
    }
    let pull = Pull {
        title: text(input, "title", MAX_TITLE_CHARS)?.into(),
        body: text(input, "body", MAX_BODY_CHARS)?.into(),
        head: text(input, "head", MAX_TITLE_CHARS)?.into(),
        base: text(input, "base", MAX_TITLE_CHARS)?.into(),
        is_draft: input["draft"] == true,
        ..Pull::default()
    };
    check_new_pull(state, &pull)?;
    let number = state.next_number();
    state.pulls.insert(number, pull);
    Ok(describe(state, number))
}

/// Refuses a pull request that GitHub would not open.
fn check_new_pull(state: &State, pull: &Pull) -> Answer<()> {
    let Pull { head, base, .. } = pull;
    let has_twin = state.pulls.values().any(|other| {
        !other.is_closed && !other.is_from_fork && other.head == *head && other.base == *base
    });
    let flaw = match commits_of(state, pull) {
        None => "head or base is invalid".into(),
        Some(_) if has_twin => format!("A pull request already exists for acme:{head}."),
        Some(commits) if commits.is_empty() => format!("No commits between {base} and {head}"),
        Some(_) if pull.is_draft && !state.has_drafts => {
            "Draft pull requests are not supported in this repository.".into()
        }
        Some(_) => return Ok(()),
    };
    Err(Refusal::invalid(&flaw))
}

/// The ids of a pull request's commits, one to a line. `None` if its head or its base is gone.
fn commits_of(state: &State, pull: &Pull) -> Option<String> {
    let repository = &state.repository;
    let range = format!("{}..{}", repository.tip(&pull.base)?, pull.tip(repository)?);
    Some(repository.git(&["rev-list", &range]))
}

/// Posts a review. One bad comment refuses the whole of it.
fn post_review(state: &mut State, number: u64, input: &Value) -> Answer {
    if input["event"]
        .as_str()
        .expect("a review with no event stays pending")
        != "COMMENT"
    {
        return Err(Refusal::unprocessable(
            "Can not approve or request changes on your own pull request",
        ));
    }
    let body = text(input, "body", MAX_BODY_CHARS)?;
    let pull = state.pull(number).clone();
    let head = pull.tip(&state.repository).unwrap_or_default();
    let commit = input["commit_id"].as_str().unwrap_or(&head);
    if !commits_of(state, &pull).is_some_and(|commits| commits.contains(commit)) {
        return Err(Refusal::unprocessable(
            "The commitOID is not part of the pull request",
        ));
    }
    let mut threads = Vec::new();
    for comment in input["comments"].as_array().into_iter().flatten() {
        assert_eq!(
            comment["side"], "RIGHT",
            "only the new side of a diff is modelled"
        );
        let path = comment["path"].as_str().unwrap();
        let line = comment["line"].as_u64().unwrap();
        let diff =
            state
                .repository
                .git(&["diff", &format!("{}...{commit}", pull.base), "--", path]);
        if !diff
            .lines()
            .filter_map(new_lines)
            .any(|hunk| hunk.contains(&line))
        {
            return Err(Refusal::unprocessable("Line could not be resolved"));
        }
        let first = state.new_comment(BOT, text(comment, "body", MAX_BODY_CHARS)?);
        threads.push(Thread::new(path, line, first));
    }
    let review = Review {
        author: BOT.into(),
        commit: commit.into(),
        body: body.into(),
    };
    state.pull(number).threads.extend(threads);
    state.pull(number).reviews.push(review.clone());
    Ok(describe_review(&review))
}

/// Replies in the thread that starts with the comment `first`. GitHub takes no reply to a reply.
fn post_reply(state: &mut State, first: u64, input: &Value) -> Answer {
    let reply = state.new_comment(BOT, text(input, "body", MAX_BODY_CHARS)?);
    let posted = json!({"id": reply.id});
    let mut threads = state.pulls.values_mut().flat_map(|pull| &mut pull.threads);
    let thread = threads.find(|thread| thread.first.id == first);
    thread.ok_or_else(Refusal::not_found)?.replies.push(reply);
    Ok(posted)
}

/// The lines of the new file that a hunk's header covers.
fn new_lines(header: &str) -> Option<std::ops::Range<u64>> {
    let range = header.strip_prefix("@@ -")?.split(' ').nth(1)?;
    let (start, length) = range.split_once(',').unwrap_or((range, "1"));
    let start: u64 = start.parse().ok()?;
    let length: u64 = length.parse().ok()?;
    Some(start..start + length)
}

fn ask_reviewers(state: &mut State, number: u64, input: &Value) -> Answer {
    let has_stranger = strings(&input["reviewers"]).any(|login| !state.users.contains_key(&*login));
    let has_team = strings(&input["team_reviewers"]).next().is_some();
    if has_stranger || (has_team && !state.sees_teams) {
        return Err(Refusal::new(
            422,
            "Reviews may only be requested from collaborators.",
        ));
    }
    let teams = strings(&input["team_reviewers"]).map(|slug| format!("acme/{slug}"));
    state
        .pull(number)
        .reviewers
        .extend(strings(&input["reviewers"]).chain(teams));
    Ok(describe(state, number))
}

fn set_status(state: &mut State, commit: &str, input: &Value) -> Answer {
    text(input, "description", MAX_DESCRIPTION_CHARS)?;
    let context = text(input, "context", MAX_TITLE_CHARS)?;
    let result = input["state"].as_str().unwrap();
    assert!(
        ["pending", "success", "failure", "error"].contains(&result),
        "no status is `{result}`"
    );
    if !has_commit(state, commit) {
        return Err(Refusal::new(
            422,
            &format!("No commit found for SHA: {commit}"),
        ));
    }
    state.statuses.push(CommitStatus {
        commit: commit.into(),
        context: context.into(),
        state: result.into(),
    });
    Ok(json!({"state": result}))
}
