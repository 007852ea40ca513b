//! How a record changes from outside the loop: requests, failed CI, other people's commits.

use serde::{Deserialize, Serialize};

use super::next::conclusion;
use super::{Attempt, Outcome, Record, RequestKind, Round, Step, next};
use crate::contract::{Criterion, Evidence, Task};
use crate::ids::{CommitId, TreeId};
use crate::trace::Usage;

/// CI that keeps failing is likely not the change's fault.
const MAX_CI_FAILURES: usize = 3;

/// Something that the executor has to hear. An attempt made before it can no longer be accepted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Amendment {
    /// It is a criterion too.
    Request {
        id: String,
        text: String,
    },
    /// Try again, although the work had ended for this reason.
    Retry {
        reason: String,
    },
    TaskEdited,
    Conflicts {
        paths: Vec<String>,
    },
    CiFailed {
        workflow: String,
        log: String,
    },
}

/// What a writer said in a review thread.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The finding or the file that the thread is about.
    pub about: String,
    pub text: String,
}

impl Record {
    /// Takes in a verb that [`RequestKind::only_amends`].
    pub fn amend(&mut self, verb: &RequestKind) {
        match verb {
            RequestKind::Retry { request } => self.retry(request.as_deref()),
            RequestKind::CiFailed {
                commit,
                workflow,
                log,
            } if self.heeds_ci(commit) => {
                let round = &self.amendments[self.round.amendments..];
                if round
                    .iter()
                    .filter(|it| matches!(it, Amendment::CiFailed { .. }))
                    .count()
                    >= MAX_CI_FAILURES
                {
                    let reason = format!(
                        "`{workflow}` still fails after {MAX_CI_FAILURES} tries to mend it."
                    );
                    self.halt = Some(Outcome::NeedsHuman.because(reason));
                } else {
                    self.amendments.push(Amendment::CiFailed {
                        workflow: workflow.clone(),
                        log: log.clone(),
                    });
                }
            }
            _ => {}
        }
    }

    /// Only a failure on the accepted head counts. Work in progress has news of its own on the way.
    pub fn heeds_ci(&self, commit: &CommitId) -> bool {
        let stands = match next(self) {
            Step::Finish(ending) => ending.outcome == Outcome::Accepted,
            step => step == Step::Review,
        };
        stands && self.head().commit == *commit
    }

    /// Goes on with fresh limits.
    pub fn retry(&mut self, request: Option<&str>) {
        let asked = conclusion(self)
            .filter(|it| it.outcome == Outcome::NeedsInput)
            .map(|it| it.details.join(" "));
        self.halt = None;
        self.round = Round {
            attempts: self.settled(),
            amendments: self.amendments.len(),
            usage: self.usage(),
        };
        if let Some(text) = request {
            let criteria = &mut self.contract.task.criteria;
            let id = format!(
                "R{}",
                criteria.iter().filter(|it| it.is_request()).count() + 1
            );
            let verification = asked.map(|asked| format!("This answers the questions: {asked}"));
            criteria.push(Criterion {
                id: id.clone(),
                text: text.into(),
                verification,
                evidence: Evidence::Review,
            });
            self.amendments.push(Amendment::Request {
                id,
                text: text.into(),
            });
        } else if let Some(ending) = conclusion(self).filter(|it| it.outcome != Outcome::Accepted) {
            self.amendments.push(Amendment::Retry {
                reason: ending.reason,
            });
        }
    }

    /// Puts an edited task in place of the old one. Requests stay.
    pub fn replace_task(&mut self, mut task: Task) {
        task.criteria.extend(
            self.contract
                .task
                .criteria
                .iter()
                .filter(|it| it.is_request())
                .cloned(),
        );
        self.contract.task = task;
        (self.skeleton, self.attachments) = (None, None);
        self.amendments.push(Amendment::TaskEdited);
    }

    /// How many attempts there are up to the one that made `commit`. None, for a commit that is not Galley's.
    fn attempts_up_to(&self, commit: Option<&CommitId>) -> usize {
        self.attempts
            .iter()
            .rposition(|it| it.commit.is_some() && it.commit.as_ref() == commit)
            .map_or(0, |index| index + 1)
    }

    /// The commit that somebody took off the branch, if their work branches off Galley's at `fork`, before it.
    pub fn rewritten(&self, fork: &CommitId) -> Option<&CommitId> {
        let pushed = self.shown.pushed.as_ref();
        pushed.filter(|_| self.attempts_up_to(pushed) > self.attempts_up_to(Some(fork)))
    }

    /// Whether somebody changed the branch, which now stands at `tip`: added to it, or set it back.
    pub fn is_news(&self, tip: &CommitId) -> bool {
        !self.knows_commit(tip)
            || (self.attempts_up_to(Some(tip)) > 0 && self.rewritten(tip).is_some())
    }

    /// Forgets the commits after `fork`, which never reached the branch or were taken off it.
    pub fn drop_commits_after(&mut self, fork: &CommitId) {
        let kept = self.attempts_up_to(Some(fork));
        self.attempts[kept..]
            .iter_mut()
            .for_each(|attempt| attempt.commit = None);
    }

    /// Has the commits that are not yet pushed made again, by the forge. False if it made them already.
    pub fn demand_signatures(&mut self) -> bool {
        if std::mem::replace(&mut self.signs, true) {
            return false;
        }
        let kept = self.attempts_up_to(self.shown.pushed.as_ref());
        if let Some(first) = self.attempts[kept..]
            .iter()
            .find(|attempt| attempt.commit.is_some())
        {
            self.parents = first.parents.clone();
        }
        self.attempts[kept..]
            .iter_mut()
            .for_each(|attempt| attempt.commit = None);
        true
    }

    /// Goes on from `tree`, the work merged with other people's. It is gated and reviewed again, and only goes
    /// to the executor if there is something to tell it.
    pub fn adopt(&mut self, tree: TreeId, parents: Vec<CommitId>, conflicts: Vec<String>) {
        if !conflicts.is_empty() {
            self.amendments
                .push(Amendment::Conflicts { paths: conflicts });
        }
        let last = self
            .attempts
            .last()
            .filter(|last| last.heard == self.amendments.len());
        let claim = last.and_then(|last| last.claim.clone());
        self.add(Attempt {
            is_turn: false,
            ..Attempt::new(tree, claim, self.amendments.len(), Usage::default())
        });
        self.merged_at = self.attempts.len() - 1;
        self.parents = parents;
    }

    /// The files that conflicted in a merge which is not yet committed.
    pub fn conflicts(&self) -> impl Iterator<Item = &str> {
        let paths = self
            .amendments
            .iter()
            .filter(|_| !self.parents.is_empty())
            .filter_map(|it| match it {
                Amendment::Conflicts { paths } => Some(paths),
                _ => None,
            });
        paths.flatten().map(String::as_str)
    }
}
