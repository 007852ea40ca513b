//! The name that one check gives to its branch, its state and its issue.

use std::fmt;

use crate::engine::nonce;
use crate::host::now;

const PREFIX: &str = "self-check-";
const BRANCH_FOLDER: &str = "galley/";
const TITLE_START: &str = "Galley's ";
const NONCE_CHARS: usize = 8;
/// A check needs its things for a minute or so.
const MAX_AGE_SECONDS: u64 = 60 * 60;

/// A name such as `self-check-4711-1-1798900000-0a1b2c3d`.
///
/// No task's name has this form, so a check touches no task. It tells whose things they are, so a later check can
/// remove those of one that was killed, and leave those of one that is running.
#[derive(Debug, Clone, PartialEq)]
pub struct ScratchName {
    pub run: u64,
    pub attempt: u64,
    /// In seconds since 1970.
    started: u64,
    /// The jobs of one run share all the rest.
    nonce: String,
}

impl ScratchName {
    pub fn new((run, attempt): (u64, u64)) -> Self {
        Self {
            run,
            attempt,
            started: now(),
            nonce: nonce(),
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let parts: Vec<_> = name.strip_prefix(PREFIX)?.split('-').collect();
        let [run, attempt, started, nonce] = parts[..] else {
            return None;
        };
        if nonce.len() != NONCE_CHARS || !nonce.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        Some(Self {
            run: run.parse().ok()?,
            attempt: attempt.parse().ok()?,
            started: started.parse().ok()?,
            nonce: nonce.to_owned(),
        })
    }

    pub fn of_branch(branch: &str) -> Option<Self> {
        Self::parse(branch.strip_prefix(BRANCH_FOLDER)?)
    }

    pub fn of_title(title: &str) -> Option<Self> {
        Self::parse(title.strip_prefix(TITLE_START)?)
    }

    /// The branch. It lies beside those of tasks, so that the same rules hold for it.
    pub fn branch(&self) -> String {
        format!("{BRANCH_FOLDER}{self}")
    }

    /// The title of the issue and the pull request.
    pub fn title(&self) -> String {
        format!("{TITLE_START}{self}")
    }

    /// The pattern of all checks' names, for git.
    pub fn pattern() -> String {
        format!("{PREFIX}*")
    }

    /// The pattern of all checks' branches, for git.
    pub fn branch_pattern() -> String {
        format!("refs/heads/{BRANCH_FOLDER}{}", Self::pattern())
    }

    /// Whether its check must be over by `now`.
    pub fn is_old(&self, now: u64) -> bool {
        now.saturating_sub(self.started) > MAX_AGE_SECONDS
    }
}

impl fmt::Display for ScratchName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{PREFIX}{}-{}-{}-{}",
            self.run, self.attempt, self.started, self.nonce
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_read_back_from_its_branch_and_its_title() {
        let name = ScratchName::new((7, 2));
        assert_eq!(ScratchName::of_branch(&name.branch()), Some(name.clone()));
        assert_eq!(ScratchName::of_title(&name.title()), Some(name));
    }

    #[test]
    fn a_task_whose_name_starts_alike_is_no_check() {
        for name in ["self-check-the-inputs", "self-check-1-2-3-4", "self-check-"] {
            assert_eq!(ScratchName::parse(name), None);
        }
    }
}
