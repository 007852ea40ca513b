//! What a task's state ref holds: a lock, an inbox and a checkpoint in one. These are the rules for all three.

use serde::{Deserialize, Serialize};

use super::{Ending, FORMAT_VERSION, Outcome, Record, Request, RequestKind, Step, TaskText, next};
use crate::ids::Revision;

/// A task that is resumed this often without finishing a step goes to a person.
const MAX_STALLS: u32 = 3;
/// An event is delivered again within days, not after this many others.
const REMEMBERED_ORDERS: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskState {
    pub version: u32,
    pub holder: Option<Holder>,
    /// Orders that are not yet part of the record.
    pub inbox: Vec<Request>,
    /// The ids of those that are.
    pub obeyed: Vec<String>,
    /// The text that the contract was read from.
    pub brief: Option<TaskText>,
    pub record: Option<Record>,
    /// How it ended, if that was before there was a record.
    pub early_end: Option<Ending>,
    /// Whether the forge shows the ending.
    pub is_published: bool,
    /// Resumes since a step was last finished.
    pub stalls: u32,
    /// The last of the commits that keep unpublished work. The state's own commit is its child.
    pub anchor: Option<Revision>,
}

/// The run that has claimed a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    /// A workflow run's id, or a local process's.
    pub run: u64,
    pub run_attempt: u64,
    /// Tells apart the jobs of one run.
    pub nonce: String,
    /// In seconds since 1970, as all times here.
    pub lease_ends: u64,
}

/// What to do with an order.
#[derive(Debug, PartialEq)]
pub enum Admission {
    Claim,
    /// Leave it in the inbox for the holder.
    Queue,
    Ignore(&'static str),
}

impl Default for TaskState {
    fn default() -> Self {
        Self {
            version: FORMAT_VERSION,
            holder: None,
            inbox: Vec::new(),
            obeyed: Vec::new(),
            brief: None,
            record: None,
            early_end: None,
            is_published: false,
            stalls: 0,
            anchor: None,
        }
    }
}

impl TaskState {
    /// `None` while there is work to do.
    pub fn ending(&self) -> Option<Ending> {
        match self.record.as_ref().map(next) {
            Some(Step::Finish(ending)) => Some(ending),
            Some(_) => None,
            None => self.early_end.clone(),
        }
    }

    /// Whether the schedule should go on with a task that no live run holds.
    pub fn is_due(&self, now: u64) -> bool {
        match self.ending() {
            _ if !self.inbox.is_empty() || !self.is_published => true,
            Some(ending) => {
                ending.outcome == Outcome::Paused && ending.resume_at.is_none_or(|time| time <= now)
            }
            None => true,
        }
    }

    fn is_blank(&self) -> bool {
        self.record.is_none() && self.early_end.is_none() && self.inbox.is_empty()
    }

    fn knows(&self, order: &Request) -> bool {
        self.obeyed.contains(&order.id) || self.inbox.iter().any(|queued| queued.id == order.id)
    }

    /// `is_held` says that another run holds the task and is alive.
    pub fn admit(&self, order: &Request, is_held: bool, now: u64) -> Admission {
        let repeats_start = self.repeats_start(order, is_held);
        let only_resumes = order.verb == RequestKind::Resume || repeats_start || self.knows(order);
        let heeds_ci = |commit| {
            self.record
                .as_ref()
                .is_some_and(|record| record.heeds_ci(commit))
        };
        Admission::Ignore(match &order.verb {
            RequestKind::Close | RequestKind::CiFailed { .. } if self.is_blank() => {
                "Galley has no work on this."
            }
            RequestKind::Resume if self.is_blank() && order.brief.is_none() => {
                "No writer asked for this."
            }
            _ if only_resumes && is_held => "Another run is working on this.",
            _ if is_held => return Admission::Queue,
            _ if repeats_start && !self.is_due(now) => {
                "This task is done. Retry or restart it to go on."
            }
            _ if only_resumes && !self.is_due(now) => "Nothing is due.",
            RequestKind::CiFailed { commit, .. } if !heeds_ci(commit) => {
                "That run was not on work that Galley stands by."
            }
            RequestKind::Stop { .. } if !self.is_due(u64::MAX) => "Nothing is running.",
            _ => return Admission::Claim,
        })
    }

    /// Two jobs for one label, or a label that is put back on finished work.
    fn repeats_start(&self, order: &Request, is_held: bool) -> bool {
        let outcome = self.ending().map(|ending| ending.outcome);
        let is_stopping = outcome == Some(Outcome::Stopped)
            || self
                .inbox
                .iter()
                .any(|it| matches!(it.verb, RequestKind::Stop { .. } | RequestKind::Close));
        let latest_brief = self
            .inbox
            .iter()
            .rev()
            .find_map(|it| it.brief.as_ref())
            .or(self.brief.as_ref());
        order.verb == RequestKind::Start
            && order.brief.as_ref() == latest_brief
            && !is_stopping
            && (is_held || outcome == Some(Outcome::Accepted))
    }

    /// Adds an order, unless it is here already.
    pub fn receive(&mut self, order: &Request) {
        if !self.knows(order) {
            self.inbox.push(order.clone());
        }
    }

    pub fn claim(&mut self, order: &Request, holder: Holder) {
        // A repeated event, such as a job that is run again, renews nothing.
        let is_resume =
            (order.verb == RequestKind::Resume && !self.is_blank()) || self.knows(order);
        self.stalls = if is_resume { self.stalls + 1 } else { 0 };
        if !is_resume {
            self.receive(order);
        }
        self.holder = Some(holder);
        self.is_published = false;
    }

    /// Takes the first order out of the inbox, now that the record reflects it.
    pub fn obey_first(&mut self) {
        self.obeyed.push(self.inbox.remove(0).id);
        self.obeyed
            .drain(..self.obeyed.len().saturating_sub(REMEMBERED_ORDERS));
    }

    /// Sets how the task ends, with or without a record. A pause replaces no other ending, since the schedule
    /// would then resume what was stopped or is waiting for a person.
    pub fn halt(&mut self, ending: Ending) {
        let halt = self
            .record
            .as_mut()
            .map_or(&mut self.early_end, |record| &mut record.halt);
        if halt.is_none() || ending.outcome != Outcome::Paused {
            *halt = Some(ending);
        }
    }

    /// Stops the task, unless it has ended by itself.
    pub fn stop(&mut self, reason: &str) {
        if self
            .ending()
            .is_none_or(|ending| ending.outcome == Outcome::Paused)
        {
            self.halt(Outcome::Stopped.because(reason));
        }
    }

    pub fn lift_pause(&mut self) {
        if let Some(record) = &mut self.record {
            record.halt.take_if(|halt| halt.outcome == Outcome::Paused);
        }
    }

    /// Gives a task that keeps dying to a person. Its inbox is emptied, or the schedule would come back for ever.
    pub fn give_up_if_stalled(&mut self) {
        if self.stalls > MAX_STALLS {
            while let Some(order) = self.inbox.first() {
                self.record
                    .iter_mut()
                    .for_each(|record| record.amend(&order.verb));
                self.obey_first();
            }
            let reason =
                format!("The task was resumed {MAX_STALLS} times without finishing a step.");
            self.halt(Outcome::NeedsHuman.because(reason));
            self.stalls = 0;
        }
    }
}
