//! Tells when it is a task's paths that keep it from being done, and which of them a writer could open.

use super::outcome::{Ending, Outcome};
use super::record::Record;
use crate::contract::{ClaimStatus, Trespass, is_galleys_own};
use crate::text::compiled;

const MAX_OFFERED: usize = 10;

/// The ending for a task that may change no file at all, so that no agent is paid to find that out.
pub(super) fn nothing_may_change(record: &Record) -> Option<Ending> {
    let reason =
        "Every path that the task allows is protected or forbidden, so no agent was started.";
    let closed = record.why_nothing_may_change();
    (!closed.is_empty()).then(|| Outcome::NeedsHuman.because(reason).with(closed))
}

impl Record {
    /// What closes each of the task's paths. It is empty unless they are all closed, and no work has begun.
    pub fn why_nothing_may_change(&self) -> Vec<String> {
        let task = &self.contract.task;
        if !self.attempts.is_empty() || !task.unprotected.is_empty() {
            return Vec::new();
        }
        let mut forbidden = task.forbidden_paths.iter();
        if let Some(all) = forbidden.find(|path| matches!(path.as_str(), "." | "*" | "**" | "**/*"))
        {
            return vec![format!("The task forbids `{all}`, which is every path")];
        }
        let scope = self.contract.scope();
        let reasons = task
            .allowed_paths
            .iter()
            .map(|path| match scope.trespass(path)? {
                Trespass::Protected(_) => Some(format!("`{path}` is protected")),
                Trespass::Forbidden(pattern) => Some(format!(
                    "`{path}` is allowed, but the task forbids `{pattern}`"
                )),
                Trespass::NotAllowed => None,
            });
        reasons.collect::<Option<_>>().unwrap_or_default()
    }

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
