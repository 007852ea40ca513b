//! What a task's state ref holds: a lease, an inbox and the record. These are the rules for the first two.

use serde::{Deserialize, Serialize};

use super::contribution::{Purpose, ReviewRequest};
use super::event::Event;
use super::next::{conclusion, heeds_ci, next};
use super::outcome::{Ending, Outcome};
use super::record::{FORMAT_VERSION, Record};
use super::request::{Request, RequestKind, TaskText};
use crate::ids::{CommitId, PullNumber, Revision};
use crate::trace::Usage;

/// A task that is resumed this often without finishing a step goes to a person.
const MAX_STALLS: u32 = 3;
/// GitHub delivers an event again within days, not after this many others.
const REMEMBERED_REQUESTS: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskState {
    pub version: u32,
    pub holder: Option<Holder>,
    /// The requests that are not yet part of the record.
    pub inbox: Vec<Request>,
    /// The ids of the requests that are.
    pub obeyed: Vec<String>,
    /// The text that the contract was read from.
    #[serde(rename = "brief")]
    pub text: Option<TaskText>,
    /// Whether a writer has asked for a plan. Every record that the task gets from then on waits for approval.
    #[serde(default)]
    pub wants_plan: bool,
    pub record: Option<Record>,
    /// How the task ended, if that was before there was a record.
    pub early_end: Option<Ending>,
    /// Whether the forge shows the ending.
    pub is_published: bool,
    /// How often the task was resumed since a step was last finished.
    pub stalls: u32,
    /// The last of the commits that keep unpublished work. The state's own commit is its child.
    pub anchor: Option<Revision>,
    /// What the gates keep of the base's checks for a later run. It only saves time, so they alone read it, and one in
    /// another form is passed over. It is saved whenever something else is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_runs: Option<serde_json::Value>,
}

/// The run that holds a task's lease.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    /// A workflow run's id, or a local process's.
    pub run: u64,
    pub run_attempt: u64,
    /// A random word that tells apart the jobs of one run.
    pub nonce: String,
    /// In seconds since 1970, as all times here.
    pub lease_ends: u64,
}

/// What a job does with its request.
#[derive(Debug, PartialEq)]
pub enum Admission {
    /// Take the lease, and work on the task.
    Claim,
    /// Leave the request in the inbox for the holder.
    Queue,
    /// Do nothing, for this reason.
    Ignore(&'static str),
}

impl Default for TaskState {
    fn default() -> Self {
        Self {
            version: FORMAT_VERSION,
            holder: None,
            inbox: Vec::new(),
            obeyed: Vec::new(),
            text: None,
            wants_plan: false,
            record: None,
            early_end: None,
            is_published: false,
            stalls: 0,
            anchor: None,
            base_runs: None,
        }
    }
}

impl TaskState {
    /// How the task has ended. `None` while there is work to do.
    pub fn ending(&self) -> Option<Ending> {
        match &self.record {
            Some(record) => next(record).into_ending(),
            None => self.early_end.clone(),
        }
    }

    /// The ending that a run finds when it claims the task. Loading can change the reason of the stored one.
    pub fn ending_once_loaded(&self) -> Option<Ending> {
        let mut loaded = self.clone();
        loaded.apply(Event::Loaded);
        loaded.ending()
    }

    fn outcome(&self) -> Option<Outcome> {
        self.ending().map(|ending| ending.outcome)
    }

    /// Whether a writer's plain comment may be the answer to a question. If the work has gone on, it may add to one.
    pub fn takes_an_answer(&self) -> bool {
        let is_open =
            |ending: Ending| ending.outcome == Outcome::NeedsInput && !ending.details.is_empty();
        self.record.is_some() && self.ending().is_none_or(is_open)
    }

    /// The accepted commit, once the forge shows it as such.
    pub fn ready_commit(&self) -> Option<CommitId> {
        let record = self.record.as_ref()?;
        let is_ready = self.is_published && self.outcome() == Some(Outcome::Accepted);
        is_ready.then(|| record.head().commit)
    }

    /// The ready pull request, if a conflict of it could be mended within the limits on spend, and nobody said stop.
    pub fn mendable_pull(&self) -> Option<PullNumber> {
        self.ready_commit()?;
        let record = self.record.as_ref()?;
        let has_allowance = record.allowance().reached_by(Usage::default()).is_none();
        record
            .shown
            .pull
            .filter(|_| has_allowance && !record.round.is_left_alone && self.inbox.is_empty())
    }

    /// Whether the task was split, and its series approved.
    pub fn is_parent(&self) -> bool {
        self.record
            .as_ref()
            .is_some_and(|record| record.series.is_some())
    }

    /// Whether all is said and done that can be, until other tasks have come further.
    pub fn waits_for_others(&self) -> bool {
        self.is_published
            && self.inbox.is_empty()
            && self.record.as_ref().is_some_and(Record::waits_for_others)
    }

    /// Whether a run may go on with a task that no live run holds. For one that [waits for others](Self::waits_for_others)
    /// that is always so, since only a look at them can tell.
    pub fn is_due(&self, now: u64) -> bool {
        if !self.inbox.is_empty() || !self.is_published || self.waits_for_others() {
            return true;
        }
        self.ending().is_none_or(|ending| {
            ending.outcome == Outcome::Paused && ending.resume_at.is_none_or(|time| time <= now)
        })
    }

    /// Whether anything is running, or would go on by itself. The parts of a series do, whatever befell its parent.
    pub fn can_be_stopped(&self) -> bool {
        self.is_due(u64::MAX) || self.is_parent()
    }

    fn is_blank(&self) -> bool {
        self.record.is_none() && self.early_end.is_none() && self.inbox.is_empty()
    }

    fn has_seen(&self, request: &Request) -> bool {
        self.obeyed.contains(&request.id) || self.inbox.iter().any(|queued| queued.id == request.id)
    }

    /// Decides what becomes of `request`. `is_held` says that another run holds the lease and is alive.
    pub fn admit(&self, request: &Request, is_held: bool, now: u64) -> Admission {
        if let Some(reason) = self.why_nothing_to_act_on(request) {
            return Admission::Ignore(reason);
        }
        if let RequestKind::Review(review) = &request.kind
            && let Some(reason) = self.why_no_review(review, is_held)
            && (is_held || !self.is_due(now))
        {
            return Admission::Ignore(reason);
        }
        if request.kind == RequestKind::Mend && self.mendable_pull().is_none() {
            return Admission::Ignore("There is no ready pull request to mend.");
        }
        let repeats_start = self.repeats_start(request, is_held);
        let only_resumes =
            request.kind == RequestKind::Resume || repeats_start || self.has_seen(request);
        if is_held && only_resumes {
            return Admission::Ignore("Another run is working on this.");
        }
        if is_held {
            return Admission::Queue;
        }
        if repeats_start && !self.is_due(now) {
            return Admission::Ignore("This task is done. Retry or restart it to go on.");
        }
        if only_resumes && !self.is_due(now) {
            return Admission::Ignore("Nothing is due.");
        }
        if let RequestKind::CiFailed { commit, .. } = &request.kind
            && !self
                .record
                .as_ref()
                .is_some_and(|record| heeds_ci(record, commit))
        {
            return Admission::Ignore("That run was not on work that Galley stands by.");
        }
        if matches!(request.kind, RequestKind::Stop { .. }) && !self.can_be_stopped() {
            return Admission::Ignore("Nothing is running.");
        }
        Admission::Claim
    }

    /// Why `request` means nothing to a task that has never been started.
    fn why_nothing_to_act_on(&self, request: &Request) -> Option<&'static str> {
        if !self.is_blank() {
            return None;
        }
        match request.kind {
            RequestKind::Approve { .. }
            | RequestKind::Recheck
            | RequestKind::Mend
            | RequestKind::LeaveAlone
            | RequestKind::Close
            | RequestKind::CiFailed { .. } => Some("Galley has no work on this."),
            RequestKind::Resume if request.text.is_none() => Some("No writer asked for this."),
            RequestKind::Resume
            | RequestKind::Start
            | RequestKind::Retry { .. }
            | RequestKind::Allow { .. }
            | RequestKind::Plan { .. }
            | RequestKind::Restart
            | RequestKind::Review(_)
            | RequestKind::Fix(_)
            | RequestKind::Stop { .. } => None,
        }
    }

    /// Why `review` would add nothing to what is done or under way.
    pub fn why_no_review(&self, review: &ReviewRequest, is_held: bool) -> Option<&'static str> {
        let record = self.record.as_ref()?;
        let outcome = conclusion(record).map(|ending| ending.outcome);
        if self.is_fixing() || (is_held && record.purpose() == Some(Purpose::Fix)) {
            return Some("Galley is mending this pull request, and reviews it as part of that.");
        }
        if record.head().commit != review.submission.head {
            return None;
        }
        match outcome {
            None if is_held => Some("Galley is reviewing that commit."),
            Some(
                Outcome::Reviewed | Outcome::Accepted | Outcome::NeedsHuman | Outcome::NeedsInput,
            ) if !review.is_typed => Some("Galley has judged that commit already."),
            _ => None,
        }
    }

    /// Whether a fix of somebody else's change is running, or will be resumed.
    pub fn is_fixing(&self) -> bool {
        self.record.as_ref().is_some_and(|record| {
            let goes_on = conclusion(record).is_none_or(|ending| ending.outcome == Outcome::Paused);
            record.purpose() == Some(Purpose::Fix) && goes_on
        })
    }

    /// The record of a fix whose accepted work is not on the branch yet. A further `/galley fix` goes on with it.
    pub fn unfinished_fix(&self) -> Option<&Record> {
        let record = self.record.as_ref()?;
        let is_pushed = record.shown.pushed == Some(record.head().commit);
        let is_finished = is_pushed && self.outcome() == Some(Outcome::Accepted);
        (record.purpose() == Some(Purpose::Fix) && !is_finished).then_some(record)
    }

    /// Whether `request` is a second job for one label, or a label that is put back on finished work.
    fn repeats_start(&self, request: &Request, is_held: bool) -> bool {
        let outcome = self.outcome();
        let is_stopping = outcome == Some(Outcome::Stopped)
            || self.inbox.iter().any(|queued| queued.kind.stops_the_task());
        let queued_text = self
            .inbox
            .iter()
            .rev()
            .find_map(|queued| queued.text.as_ref());
        let latest_text = queued_text.or(self.text.as_ref());
        request.kind == RequestKind::Start
            && request.text.as_ref() == latest_text
            && !is_stopping
            && (is_held || outcome == Some(Outcome::Accepted))
    }

    /// Adds a request to the inbox, unless it has been here before.
    pub fn receive(&mut self, request: &Request) {
        if !self.has_seen(request) {
            self.inbox.push(request.clone());
        }
    }

    /// Gives the lease to `holder`, who comes with `request`.
    pub fn claim(&mut self, request: &Request, holder: Holder) {
        // A repeated event, such as a job that is run again, renews no limit.
        let is_resume =
            (request.kind == RequestKind::Resume && !self.is_blank()) || self.has_seen(request);
        if is_resume {
            // A look at other tasks is no stall.
            self.stalls += u32::from(!self.waits_for_others());
        } else {
            self.stalls = 0;
            self.receive(request);
        }
        self.holder = Some(holder);
        self.is_published = false;
    }

    /// Gives the task a new record, whose contract was read from `text`.
    pub fn start(&mut self, record: Record, text: TaskText) {
        self.record = Some(record);
        self.text = Some(text);
        self.early_end = None;
        if self.wants_plan {
            self.apply(Event::PlanAsked { request: None });
        }
    }

    /// Applies `event` to the record. Before there is one, only an ending is kept.
    pub fn apply(&mut self, event: Event) {
        if event.finishes_a_slow_step() {
            self.stalls = 0;
        }
        if let Some(record) = &mut self.record {
            record.apply(event);
        } else if let Event::Halted(ending) = event
            && ending.replaces(self.early_end.as_ref())
        {
            self.early_end = Some(ending);
        }
    }

    /// Takes the first request out of the inbox, now that the record reflects it.
    pub fn mark_first_obeyed(&mut self) {
        self.obeyed.push(self.inbox.remove(0).id);
        let forgotten = self.obeyed.len().saturating_sub(REMEMBERED_REQUESTS);
        self.obeyed.drain(..forgotten);
    }

    /// Moves the amendments at the front of the inbox into a record that is being worked on.
    pub fn take_amendments(&mut self) {
        while self
            .record
            .as_ref()
            .is_some_and(|record| record.halt.is_none())
            && let Some(event) = self
                .inbox
                .first()
                .and_then(|first| first.kind.as_amendment())
        {
            self.apply(event);
            self.mark_first_obeyed();
        }
    }

    /// Whether the inbox holds a request that cannot wait for the running step to end.
    pub fn has_urgent_request(&self) -> bool {
        self.inbox
            .iter()
            .any(|request| request.kind.as_amendment().is_none())
    }

    /// Stops the task, unless it has ended by itself.
    pub fn stop(&mut self, reason: &str) {
        let is_held = self.record.as_ref().is_some_and(Record::waits_for_others);
        if is_held
            || self.is_parent()
            || self
                .outcome()
                .is_none_or(|outcome| outcome == Outcome::Paused)
        {
            self.apply(Event::Halted(Outcome::Stopped.because(reason)));
        }
    }

    /// Gives a task that keeps dying to a person. Its inbox is emptied, or the schedule would come back for ever.
    pub fn give_up_if_stalled(&mut self) {
        if self.stalls <= MAX_STALLS {
            return;
        }
        while let Some(request) = self.inbox.first() {
            if let Some(amendment) = request.kind.as_amendment() {
                self.apply(amendment);
            }
            self.mark_first_obeyed();
        }
        let reason = format!("The task was resumed {MAX_STALLS} times without finishing a step.");
        self.apply(Event::Halted(Outcome::NeedsHuman.because(reason)));
        self.stalls = 0;
    }
}
