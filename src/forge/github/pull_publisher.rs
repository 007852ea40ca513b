//! Keeps a task's branch, pull request, reviews and commit status up to date.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::branches::{BranchPair, OpenPull};
use super::commits::{self, CommitStatus, StatusState};
use super::contributions::PullFacts;
use super::courtesies::Courtesies;
use super::error::has_status;
use super::pulls::{self, NewPull, Opening, Readiness};
use super::repository::GitHub;
use super::reviews::{self, OwnThreads};
use super::thread_replies;
use crate::ids::{CommitId, PullNumber};
use crate::report::{CommitState, Courtesy, PullRequest, PullText, with_notices};
use crate::task::Shown;
use crate::workspace::Repository;

const STATUS_CONTEXT: &str = "galley/verdict";

/// What this run knows to be on GitHub, so that it writes only what differs.
#[derive(Default)]
pub struct PullPublisher {
    branch: String,
    /// Where the branch was last seen, or last pushed to.
    tip: Option<CommitId>,
    pushed: Option<CommitId>,
    pull: Option<KnownPull>,
    /// Its title and description, if they were read since it was last published.
    just_read: Option<PullText>,
    status: Option<(CommitId, CommitState)>,
}

impl PullPublisher {
    /// The publisher for somebody else's pull request, which was read with its reviews and threads.
    pub fn of_contribution(facts: &PullFacts) -> Self {
        let pull = facts.open_pull().map(|pull| {
            let threads = facts.review_threads.nodes.iter();
            // A thread's first comment has the marker under which it is resolved, which may still be to do.
            let replies = threads.flat_map(|thread| thread.comments.nodes.iter().skip(1));
            let posts = replies.map(|reply| &reply.post).chain(&facts.reviews.nodes);
            let posted = posts.filter_map(|post| post.marker());
            KnownPull {
                done: posted.map(String::from).collect(),
                has_unread_reviews: facts.reviews.next_cursor().is_some(),
                threads: reviews::own_threads(&facts.review_threads.nodes),
                ..KnownPull::new(pull, Opening::AlreadyOpen)
            }
        });
        Self {
            branch: facts.branch.clone(),
            pull,
            ..Self::default()
        }
    }

    /// Takes in what GitHub says of `branch`, and keeps what is still true of what was published.
    pub fn learn(&mut self, branch: &str, pair: &BranchPair) {
        if self.branch != branch || pair.work.is_none() {
            self.pushed = None;
        }
        branch.clone_into(&mut self.branch);
        self.tip = pair.summary().work_tip;
        self.just_read = pair.open_pull().and_then(|pull| pair.text_of(pull.number));
        self.pull = match (self.pull.take(), pair.open_pull()) {
            (_, None) => None,
            (Some(known), Some(pull)) if known.pull.number == pull.number => {
                Some(KnownPull { pull, ..known })
            }
            (_, Some(pull)) => Some(KnownPull::new(pull, Opening::AlreadyOpen)),
        };
    }

    pub fn shown(&self) -> Shown {
        Shown {
            pull: self.pull.as_ref().map(|known| known.pull.number),
            pushed: self.pushed.clone(),
        }
    }

    pub async fn push(
        &mut self,
        github: &GitHub,
        repository: &Repository,
        wanted: &PullRequest,
    ) -> Result<()> {
        if !wanted.is_tip || self.pushed.as_ref() == Some(&wanted.commit) {
            return Ok(());
        }
        // Pushing what an earlier run has pushed would bring back a branch that was deleted a moment ago.
        if self.tip.as_ref() != Some(&wanted.commit) {
            let fix = "The token needs `contents: write`, and the branch's rules must let it push";
            repository
                .push(github.remote(), &wanted.commit, &wanted.branch)
                .await
                .with_context(|| format!("Galley could not push `{}`. {fix}", wanted.branch))?;
            self.tip = Some(wanted.commit.clone());
        }
        self.pushed = Some(wanted.commit.clone());
        Ok(())
    }

    /// Makes the pull request match `wanted`. It becomes ready last, when everything that says why is in place.
    pub async fn publish(
        &mut self,
        github: &GitHub,
        wanted: &PullRequest,
        courtesies: &mut Courtesies,
    ) -> Result<()> {
        let just_read = self.just_read.take();
        let text = text_of(github, wanted, courtesies);
        let pull = match &mut self.pull {
            Some(pull) => pull,
            None => self
                .pull
                .insert(KnownPull::open(github, wanted, &text).await?),
        };
        if !wanted.is_ready {
            pull.set_readiness(github, Readiness::Draft, courtesies)
                .await?;
        }
        pull.publish_reviews(github, wanted, courtesies).await?;
        let (described, judged) = tokio::join!(
            pull.describe(github, text, just_read),
            set_status(github, &mut self.status, wanted),
        );
        described?;
        judged?;
        if wanted.is_ready {
            pull.ask_reviewers(github, &wanted.reviewers, courtesies)
                .await;
            pull.set_readiness(github, Readiness::Ready, courtesies)
                .await?;
        }
        Ok(())
    }

    /// Writes the reviews and their threads, and nothing else of a pull request that is open.
    pub async fn publish_reviews(
        &mut self,
        github: &GitHub,
        wanted: &PullRequest,
        courtesies: &mut Courtesies,
    ) -> Result<()> {
        match &mut self.pull {
            Some(pull) => pull.publish_reviews(github, wanted, courtesies).await,
            None => Ok(()),
        }
    }

    pub async fn publish_verdict(&mut self, github: &GitHub, wanted: &PullRequest) -> Result<()> {
        set_status(github, &mut self.status, wanted).await
    }
}

/// Galley's title and description. If its pushes start no CI, both those and the status comment say so.
fn text_of(github: &GitHub, wanted: &PullRequest, courtesies: &mut Courtesies) -> PullText {
    let mut body = wanted.body.clone();
    if wanted.has_ci {
        body = with_notices(&body, courtesies.note_unstarted_ci(github).into_iter());
    }
    PullText {
        title: wanted.title.clone(),
        body,
    }
}

async fn set_status(
    github: &GitHub,
    known: &mut Option<(CommitId, CommitState)>,
    wanted: &PullRequest,
) -> Result<()> {
    let verdict = Some((wanted.commit.clone(), wanted.state));
    if *known == verdict {
        return Ok(());
    }
    let status = CommitStatus {
        context: STATUS_CONTEXT,
        state: match wanted.state {
            CommitState::Pending | CommitState::Unsupervised => StatusState::Pending,
            CommitState::Accepted => StatusState::Success,
            CommitState::NotAccepted => StatusState::Failure,
        },
        description: wanted.state.description(),
    };
    *known = None;
    commits::set_status(github, &wanted.commit, &status).await?;
    *known = verdict;
    Ok(())
}

/// An open pull request, and what this run has written on it.
struct KnownPull {
    pull: OpenPull,
    /// Galley's part of the title and description.
    text: Option<PullText>,
    /// The markers of posted reviews and replies, and of resolved threads.
    done: HashSet<String>,
    /// Whether it may have reviews of Galley's that `done` lacks.
    has_unread_reviews: bool,
    /// Those of its threads that were read with it.
    threads: OwnThreads,
    can_be_draft: bool,
    has_asked_reviewers: bool,
}

impl KnownPull {
    fn new(pull: OpenPull, opening: Opening) -> Self {
        Self {
            pull,
            text: None,
            done: HashSet::new(),
            has_unread_reviews: opening == Opening::AlreadyOpen,
            threads: OwnThreads::new(),
            can_be_draft: opening != Opening::NotAsDraft,
            has_asked_reviewers: false,
        }
    }

    async fn open(github: &GitHub, wanted: &PullRequest, text: &PullText) -> Result<Self> {
        let stamped = text.stamped();
        let new = NewPull {
            base: &wanted.base_branch,
            branch: &wanted.branch,
            title: &stamped.title,
            body: &stamped.body,
        };
        let (pull, opening) = pulls::open(github, &new, Readiness::Draft).await?;
        let mut known = Self::new(pull, opening);
        if opening != Opening::AlreadyOpen {
            known.text = Some(text.clone());
        }
        Ok(known)
    }

    /// Renews Galley's part of the title and description. People may have added to them at any time.
    async fn describe(
        &mut self,
        github: &GitHub,
        text: PullText,
        just_read: Option<PullText>,
    ) -> Result<()> {
        if self.text.as_ref() == Some(&text) {
            return Ok(());
        }
        self.text = None;
        let current = match just_read {
            Some(current) => current,
            None => pulls::read_text(github, self.pull.number).await?,
        };
        let renewed = text.in_place_of(&current);
        if renewed != current {
            pulls::set_text(github, self.pull.number, &renewed).await?;
        }
        self.text = Some(text);
        Ok(())
    }

    async fn publish_reviews(
        &mut self,
        github: &GitHub,
        wanted: &PullRequest,
        courtesies: &mut Courtesies,
    ) -> Result<()> {
        self.post_reviews(github, wanted).await?;
        self.post_replies(github, wanted, courtesies).await?;
        self.resolve_threads(github, wanted, courtesies).await
    }

    async fn post_reviews(&mut self, github: &GitHub, wanted: &PullRequest) -> Result<()> {
        if self.has_unread_reviews && !wanted.reviews.is_empty() {
            let posted = reviews::list(github, self.pull.number).await?;
            for review in &wanted.reviews {
                if posted.iter().any(|post| post.is_marked(&review.marker)) {
                    self.done.insert(review.marker.clone());
                }
            }
            self.has_unread_reviews = false;
        }
        for review in &wanted.reviews {
            if !self.done.contains(&review.marker) {
                // If this fails, it may have taken effect all the same.
                self.has_unread_reviews = true;
                reviews::post(github, self.pull.number, review).await?;
                self.has_unread_reviews = false;
                self.done.insert(review.marker.clone());
            }
        }
        Ok(())
    }

    async fn post_replies(
        &mut self,
        github: &GitHub,
        wanted: &PullRequest,
        courtesies: &mut Courtesies,
    ) -> Result<()> {
        let mut due: Vec<_> = wanted.replies.iter().collect();
        due.retain(|reply| !self.done.contains(&reply.marker));
        let post = thread_replies::post(github, self.pull.number, &due);
        if !due.is_empty() && courtesies.attempt(Courtesy::ReplyInThreads, post).await? {
            self.done
                .extend(due.iter().map(|reply| reply.marker.clone()));
        }
        Ok(())
    }

    async fn resolve_threads(
        &mut self,
        github: &GitHub,
        wanted: &PullRequest,
        courtesies: &mut Courtesies,
    ) -> Result<()> {
        let mut markers = wanted.resolved.clone();
        markers.retain(|marker| !self.done.contains(marker));
        let resolve = async {
            if markers
                .iter()
                .all(|marker| self.threads.contains_key(marker))
            {
                reviews::resolve_among(github, &self.threads, &markers).await
            } else {
                reviews::resolve_threads(github, self.pull.number, &markers).await
            }
        };
        if courtesies
            .attempt(Courtesy::ResolveThreads, resolve)
            .await?
        {
            self.done.extend(markers);
        }
        Ok(())
    }

    async fn set_readiness(
        &mut self,
        github: &GitHub,
        readiness: Readiness,
        courtesies: &mut Courtesies,
    ) -> Result<()> {
        let (courtesy, opposite) = match readiness {
            Readiness::Draft => (Courtesy::MarkDraft, Courtesy::MarkReady),
            Readiness::Ready => (Courtesy::MarkReady, Courtesy::MarkDraft),
        };
        courtesies.forget(opposite);
        if Readiness::of(&self.pull) == readiness || !self.can_be_draft {
            return Ok(());
        }
        let change = pulls::set_readiness(github, &self.pull, readiness);
        if courtesies.attempt(courtesy, change).await? {
            self.pull.is_draft = readiness == Readiness::Draft;
        }
        Ok(())
    }

    /// Asks for reviews once. Not even an outage fails this, since asking again would notify people again.
    async fn ask_reviewers(
        &mut self,
        github: &GitHub,
        names: &[String],
        courtesies: &mut Courtesies,
    ) {
        // One that is ready had its reviewers asked when it became so.
        let was_ready = self.can_be_draft && !self.pull.is_draft;
        if was_ready || self.has_asked_reviewers {
            return;
        }
        self.has_asked_reviewers = true;
        // `GITHUB_TOKEN` cannot see teams, so they get a request of their own.
        let (teams, people): (Vec<_>, Vec<_>) =
            names.iter().cloned().partition(|name| name.contains('/'));
        let mut failures = ask_each(github, self.pull.number, &people).await;
        failures.extend(ask_each(github, self.pull.number, &teams).await);
        if let Some((_, error)) = failures.first() {
            let names: Vec<_> = failures.iter().map(|(name, _)| name.as_str()).collect();
            let reason = format!("{}: {error}", names.join(", "));
            courtesies.note(Courtesy::AskReviewers, &reason);
        }
    }
}

/// Asks as many of `names` as GitHub takes, and gives the others with their errors.
async fn ask_each(
    github: &GitHub,
    pull: PullNumber,
    names: &[String],
) -> Vec<(String, anyhow::Error)> {
    if names.is_empty() {
        return Vec::new();
    }
    let Err(error) = pulls::request_reviewers(github, pull, names).await else {
        return Vec::new();
    };
    if names.len() == 1 || !has_status(&error, 422) {
        return vec![(names.join(", "), error)];
    }
    // GitHub does not say which name it refuses.
    let mut failures = Vec::new();
    for name in names {
        let alone = std::slice::from_ref(name);
        if let Err(error) = pulls::request_reviewers(github, pull, alone).await {
            failures.push((name.clone(), error));
        }
    }
    failures
}
