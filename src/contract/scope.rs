//! Which paths a task may change.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::protected::{is_galleys_own, is_workflow};
use super::standards::Standards;
use super::task::Task;
use crate::input::PathSet;
use crate::lang::{manifests_locked_by, split_path};

/// The task's allowed and forbidden paths, with the repository's protected ones.
#[derive(Debug, Clone)]
pub struct Scope {
    /// `None` allows everything.
    allowed: Option<PathSet>,
    forbidden: PathSet,
    protected: PathSet,
    /// What a writer has opened, although it is protected or not among the allowed paths.
    unprotected: PathSet,
    /// The part of that which names workflows. Few tokens can push one, so a wider pattern opens none.
    unprotected_workflows: PathSet,
    manifests: BTreeSet<String>,
}

/// Why a path may not change, with the pattern that says so.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trespass {
    NotAllowed,
    Forbidden(String),
    Protected(String),
}

impl Scope {
    pub(super) fn new(task: &Task, standards: &Standards) -> Self {
        let mut workflows = task.unprotected.clone();
        workflows.retain(|pattern| is_workflow(pattern));
        Self {
            allowed: (!task.allowed_paths.is_empty()).then(|| PathSet::new(&task.allowed_paths)),
            forbidden: PathSet::any_case(&task.forbidden_paths),
            protected: PathSet::any_case(&standards.quality.protected_paths),
            unprotected: PathSet::new(&task.unprotected),
            unprotected_workflows: PathSet::new(&workflows),
            manifests: standards.manifests.clone(),
        }
    }

    /// Why `path` may not change, or `None` if it may.
    pub fn trespass(&self, path: &str) -> Option<Trespass> {
        let is_opened = self.is_opened(path);
        if let Some(pattern) = self.protected.find(path).filter(|_| !is_opened) {
            return Some(Trespass::Protected(pattern.to_owned()));
        }
        if let Some(pattern) = self.forbidden.find(path) {
            return Some(Trespass::Forbidden(pattern.to_owned()));
        }
        let allowed = self.allowed.as_ref()?;
        let is_allowed =
            is_opened || allowed.contains(path) || self.locks_a_manifest_in(allowed, path);
        (!is_allowed).then_some(Trespass::NotAllowed)
    }

    fn is_opened(&self, path: &str) -> bool {
        if is_workflow(path) {
            return self.unprotected_workflows.contains(path);
        }
        self.unprotected.contains(path) && !is_galleys_own(path)
    }

    /// Whether `path` is the lock file of an allowed manifest. A lock file belongs to the manifests beside it, and to
    /// those below it that have no nearer one.
    fn locks_a_manifest_in(&self, allowed: &PathSet, path: &str) -> bool {
        let (folder, lock) = split_path(path);
        manifests_locked_by(lock).iter().any(|name| {
            let mut below = self
                .manifests
                .iter()
                .filter(|path| path.starts_with(folder) && split_path(path).1 == *name);
            allowed.contains(&format!("{folder}{name}"))
                || below.any(|manifest| {
                    allowed.contains(manifest) && !self.has_lock_below(folder, lock, manifest)
                })
        })
    }

    /// Whether a file named `lock` lies on the way from below `folder` down to `manifest`.
    fn has_lock_below(&self, folder: &str, lock: &str, manifest: &str) -> bool {
        manifest
            .match_indices('/')
            .filter(|(slash, _)| *slash >= folder.len())
            .any(|(slash, _)| {
                self.manifests
                    .contains(&format!("{}{lock}", &manifest[..=slash]))
            })
    }
}
