//! Sentences that tell the user what CI does and Galley does not.

use std::collections::BTreeSet;

use super::candidate::{Candidate, best_of};
use super::statement::{Omission, Reason};

/// How many things a note names before it counts the rest.
const MAX_NAMED: usize = 8;

pub fn notes_on_omissions(omissions: &[Omission]) -> Vec<String> {
    let reasons: BTreeSet<_> = omissions.iter().map(|omission| omission.why).collect();
    let notes = reasons.into_iter().map(|reason| {
        let of_reason = omissions.iter().filter(|omission| omission.why == reason);
        let things: Vec<_> = of_reason.map(|omission| omission.what.clone()).collect();
        let why = match reason {
            Reason::NeedsSystem => {
                "since the sandbox cannot change the machine, so do it before Galley runs"
            }
            Reason::NeedsCi => "since it needs more than the repository's files",
            Reason::IsOpaque => "since Galley cannot tell what it does",
            Reason::FollowsTheTests => "since it only follows the tests up",
            Reason::DeniesWarnings => {
                "since the gates also build parts of a change, in which something is unused"
            }
            Reason::IsAnotherRun => "since it is for another build or platform, or for timing",
            Reason::IsOneTooMany => "since there are enough checks",
        };
        format!("Left out, {why}: {}.", listed(&things))
    });
    notes.collect()
}

pub fn note_on_jobs(names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| format!("CI has jobs that Galley does not run: {}.", listed(names)))
}

pub fn notes_on_fallback(candidates: &[Candidate]) -> Vec<String> {
    let checking: Vec<_> = candidates
        .iter()
        .filter(|candidate| candidate.may_check())
        .collect();
    let names: Vec<_> = checking
        .iter()
        .map(|candidate| candidate.short_name())
        .collect();
    let best = best_of(candidates);
    let why = match best {
        Some(best) => best
            .objection()
            .map(|why| format!("Galley does not follow {}, as {why}.", best.source())),
        None => {
            (!names.is_empty()).then(|| "Galley sees no test command in a Linux job of CI.".into())
        }
    };
    why.into_iter().chain(note_on_jobs(&names)).collect()
}

fn listed(things: &[String]) -> String {
    let mut distinct = Vec::new();
    for thing in things.iter().map(|thing| format!("`{thing}`")) {
        if !distinct.contains(&thing) {
            distinct.push(thing);
        }
    }
    let more = distinct.split_off(MAX_NAMED.min(distinct.len())).len();
    let more = if more == 0 {
        String::new()
    } else {
        format!(" and {more} more")
    };
    distinct.join(", ") + &more
}
