//! What was said on an issue or a pull request, for agents to read. Only writers and Galley itself are heard.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::advice::{Advise, Permission};
use super::graphql::{Comment, Nodes, Post};
use super::repository::GitHub;
use super::reviews::{self, Thread};
use super::trust::writers_among;
use crate::contract::{Command, Discussion, visible_text};
use crate::ids::PullNumber;
use crate::report::marker;
use crate::secrets::Secrets;
use crate::task::Reply;
use crate::text::clip;

const MAX_REPLIES: usize = 40;
const MAX_REPLY_BYTES: usize = 3000;

/// What writers say in `comments`, without their commands. It asks GitHub only about those who say something.
pub(super) async fn under_issue(github: &GitHub, comments: &[Comment]) -> Result<Discussion> {
    let mut said = Vec::new();
    for Comment { post, .. } in comments.iter().filter(|comment| !comment.is_minimized) {
        let (words, _) = Command::split(&post.body);
        if !is_galleys(post) && !words.is_empty() {
            said.push((post.person(), words));
        }
    }
    let newest_first: Vec<_> = said.iter().rev().filter_map(|(login, _)| *login).collect();
    let writers = writers_among(github, &newest_first).await?;
    let secrets = Secrets::default();
    let by_writers: Vec<_> = said
        .iter()
        .filter(|(login, _)| login.is_some_and(|login| writers.contains(login)))
        .map(|(_, words)| secrets.redact(words).into_owned())
        .collect();
    Ok(Discussion::new(&by_writers, said.len() - by_writers.len()))
}

/// The latest things that writers have said in the open threads.
pub(super) async fn replies(github: &GitHub, pull: PullNumber) -> Result<Vec<Reply>> {
    replies_in(github, &reviews::threads(github, pull).await?).await
}

/// The same for threads that were read already.
pub(super) async fn replies_in(github: &GitHub, threads: &[Thread]) -> Result<Vec<Reply>> {
    let mut said = Vec::new();
    for thread in threads.iter().filter(|thread| !thread.is_resolved) {
        for comment in &thread.comments.nodes {
            let words = Command::words_in_thread(&comment.post.body);
            if let Some(login) = comment.post.person()
                && !is_galleys(&comment.post)
                && !words.is_empty()
            {
                said.push((login, thread, comment, words));
            }
        }
    }
    let newest_first: Vec<_> = said.iter().rev().map(|(login, ..)| *login).collect();
    let writers = writers_among(github, &newest_first).await?;
    said.retain(|(login, ..)| writers.contains(login));

    let secrets = Secrets::default();
    let mut replies = Vec::new();
    for (_, thread, comment, text) in &said[said.len().saturating_sub(MAX_REPLIES)..] {
        replies.push(Reply {
            about: subject(thread).to_owned(),
            text: clip(&secrets.redact(text), MAX_REPLY_BYTES).into_owned(),
            thread: Some(thread.comments.nodes[0].id()?.0),
            comment: Some(comment.id()?.0),
        });
    }
    Ok(replies)
}

/// The id of the finding that Galley started the thread with, or else the thread's file.
fn subject(thread: &Thread) -> &str {
    let first = thread.comments.nodes.first().map(|first| &first.post);
    let own = first.filter(|post| post.viewer_did_author);
    let finding = own.and_then(|post| marker::finding_in(&post.body));
    finding.unwrap_or(&thread.path)
}

/// With a personal token, a maintainer's own posts are the viewer's too, and only the marker tells them apart.
fn is_galleys(post: &Post) -> bool {
    post.viewer_did_author && (post.person().is_none() || post.body.starts_with(marker::START))
}

/// One post, for a retrospective or a question.
#[derive(Serialize)]
pub struct Remark {
    by: Speaker,
    text: String,
}

impl Remark {
    pub fn text(&self) -> &str {
        &self.text
    }
}

#[derive(Serialize)]
enum Speaker {
    Galley,
    #[serde(rename = "A maintainer")]
    Maintainer,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullPosts {
    #[serde(flatten)]
    description: Post,
    is_cross_repository: bool,
    reviews: Nodes<Post>,
    comments: Nodes<Post>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RemarksFor {
    Question,
    Retrospective,
}

/// The description, reviews, comments and threads of a pull request.
pub async fn remarks(
    github: &GitHub,
    pull: PullNumber,
    purpose: RemarksFor,
) -> Result<Vec<Remark>> {
    let (discussion, threads) = tokio::try_join!(
        read_discussion(github, pull),
        reviews::threads(github, pull)
    )?;
    let mut posts = vec![(String::new(), &discussion.description)];
    for post in discussion
        .reviews
        .nodes
        .iter()
        .chain(&discussion.comments.nodes)
    {
        posts.push((String::new(), post));
    }
    for thread in &threads {
        for comment in &thread.comments.nodes {
            posts.push((format!("On {}: ", thread.path), &comment.post));
        }
    }
    // A fork's code and text may have steered what Galley said there, so no standard may come of it.
    if discussion.is_cross_repository && purpose == RemarksFor::Retrospective {
        posts.retain(|(_, post)| !is_galleys(post));
    }
    heard(github, posts).await
}

/// The same for an issue's comments.
pub(super) async fn remarks_in(github: &GitHub, comments: &[Comment]) -> Result<Vec<Remark>> {
    let shown = comments.iter().filter(|comment| !comment.is_minimized);
    heard(
        github,
        shown
            .map(|comment| (String::new(), &comment.post))
            .collect(),
    )
    .await
}

/// Those of `posts` that are by a writer or by Galley. Each comes after the words that give its place.
async fn heard(github: &GitHub, posts: Vec<(String, &Post)>) -> Result<Vec<Remark>> {
    let people: Vec<_> = posts.iter().filter_map(|(_, post)| post.person()).collect();
    let writers = writers_among(github, &people).await?;
    let mut remarks = Vec::new();
    for (place, post) in posts {
        let by = match post.person() {
            _ if is_galleys(post) => Speaker::Galley,
            Some(login) if writers.contains(login) => Speaker::Maintainer,
            _ => continue,
        };
        let text = visible_text(&post.body);
        if !text.trim().is_empty() {
            let text = place + text.trim();
            remarks.push(Remark { by, text });
        }
    }
    Ok(remarks)
}

async fn read_discussion(github: &GitHub, pull: PullNumber) -> Result<PullPosts> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Answer {
        pull_request: PullPosts,
    }

    let post = Post::FIELDS;
    let query = format!(
        "query Discussion($owner: String!, $name: String!, $number: Int!) {{
  repository(owner: $owner, name: $name) {{
    pullRequest(number: $number) {{
      isCrossRepository {post} reviews(last: 100) {{ nodes {{ {post} }} }} comments(last: 100) {{ nodes {{ {post} }} }}
    }}
  }}
}}"
    );
    let answer: Answer = github
        .query(&query, json!({"number": pull}))
        .await
        .trying_to("read the pull request", Permission::PullRequests)?;
    Ok(answer.pull_request)
}
