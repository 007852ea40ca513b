//! Tells when it is a task's paths that keep it from being done, and which of them a writer could open.

use super::outcome::{Ending, Outcome};
use super::record::Record;
use crate::contract::{ClaimStatus, Contract, Trespass, is_galleys_own};
use crate::text::compiled;

const MAX_OFFERED: usize = 10;

/// The ending for a task that may change no file at all, so that no agent is paid to find that out.
pub(super) fn nothing_may_change(record: &Record) -> Option<Ending> {
    let task = &record.contract.task;
    if !record.attempts.is_empty() || !task.unprotected.is_empty() {
        return None;
    }
    let mut forbidden = task.forbidden_paths.iter();
    let forbids_all = forbidden.any(|path| matches!(path.as_str(), "." | "*" | "**" | "**/*"));
    let is_closed = forbids_all || allows_only_closed_paths(&record.contract);
    let reason =
        "Every path that the task allows is protected or forbidden, so no agent was started.";
    is_closed.then(|| Outcome::NeedsHuman.because(reason))
}

fn allows_only_closed_paths(contract: &Contract) -> bool {
    let allowed = &contract.task.allowed_paths;
    if allowed.is_empty() {
        return false;
    }
    let scope = contract.scope();
    allowed.iter().all(|pattern| scope.closes(pattern))
}

impl Record {
    /// The protected paths that the task names as its own, or that the executor has wanted since the last retry.
    pub fn protected_paths_wanted(&self) -> Vec<String> {
        let mut wanted: Vec<&str> = Vec::new();
        for attempt in self.turns() {
            let failures = attempt.failures();
            wanted.extend(failures.filter_map(|failure| failure.protected_path.as_deref()));
        }
        let last_claim = self.attempts.last().and_then(|last| last.claim.as_ref());
        if let Some(claim) = last_claim.filter(|claim| claim.status != ClaimStatus::Completed) {
            for text in claim.questions.iter().chain([&claim.summary]) {
                let words = compiled!(r"(?-u)[\w./-]*[\w/]").find_iter(text);
                wanted.extend(words.map(|word| word.as_str().trim_start_matches("./")));
            }
        }
        if wanted.is_empty() && self.attempts.is_empty() {
            wanted.extend(self.contract.task.allowed_paths.iter().map(String::as_str));
        }

        let scope = self.contract.scope();
        wanted.retain(|path| {
            matches!(scope.trespass(path), Some(Trespass::Protected(_))) && !is_galleys_own(path)
        });
        wanted.sort_unstable();
        wanted.dedup();
        wanted.truncate(MAX_OFFERED);
        wanted.into_iter().map(String::from).collect()
    }
}
