//! A request for a run of checks.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::reporters::Filter;
use crate::contract::Check;
use crate::ids::TreeId;
use crate::task::TreeRole;

/// What a remembered run is found by.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct RunKey {
    pub tree: TreeId,
    check: String,
    selection: Option<String>,
    filter: Option<Filter>,
    stops_at_first_failure: bool,
}

/// The tree to run checks on, and how.
#[derive(Clone, Copy)]
pub struct RunRequest<'a> {
    pub tree: &'a TreeId,
    pub role: TreeRole,
    /// A limit below `limits.check_seconds`.
    pub time_limit: Option<Duration>,
    pub(super) extent: Extent<'a>,
    /// A rerun is made although the result is known, and is not remembered.
    pub(super) is_rerun: bool,
    pub(super) stops_at_first_failure: bool,
    pub(super) lane: Lane,
    /// A token that is cancelled once a test is seen to have run.
    pub(super) test_ran: Option<&'a CancellationToken>,
}

/// Whether other checks run meanwhile.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lane {
    Only,
    Main,
    Side,
}

/// The part of a check's tests that a run covers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent<'a> {
    Full,
    /// Those that this command selects.
    Selected(&'a str),
    /// Those that the reporters are told to keep.
    Filtered(&'a Filter),
    /// Those that are left in a tree from which the others were taken.
    Pruned {
        from: &'a TreeId,
    },
}

impl<'a> RunRequest<'a> {
    pub fn new(tree: &'a TreeId, role: TreeRole) -> Self {
        Self {
            tree,
            role,
            time_limit: None,
            extent: Extent::Full,
            is_rerun: false,
            stops_at_first_failure: false,
            lane: Lane::Only,
            test_ran: None,
        }
    }

    pub fn within(self, time_limit: Duration) -> Self {
        Self {
            time_limit: Some(time_limit),
            ..self
        }
    }

    pub fn again(self) -> Self {
        Self {
            is_rerun: true,
            ..self
        }
    }

    /// Lets the runners stop at the first test that fails. Those that Galley has no reporter in go on.
    pub fn until_first_failure(self) -> Self {
        Self {
            stops_at_first_failure: true,
            ..self
        }
    }

    pub(super) fn in_lane(self, lane: Lane) -> Self {
        Self { lane, ..self }
    }

    pub(super) fn telling(self, test_ran: &'a CancellationToken) -> Self {
        Self {
            test_ran: Some(test_ran),
            ..self
        }
    }

    pub(super) fn filter(&self) -> Option<&'a Filter> {
        match self.extent {
            Extent::Filtered(filter) => Some(filter),
            Extent::Full | Extent::Selected(_) | Extent::Pruned { .. } => None,
        }
    }

    pub(super) fn selection(&self) -> Option<&'a str> {
        match self.extent {
            Extent::Selected(command) => Some(command),
            Extent::Full | Extent::Filtered(_) | Extent::Pruned { .. } => None,
        }
    }

    pub(super) fn key(&self, check: &Check) -> RunKey {
        RunKey {
            tree: self.tree.clone(),
            check: check.id.clone(),
            selection: self.selection().map(String::from),
            filter: self.filter().cloned(),
            stops_at_first_failure: self.stops_at_first_failure,
        }
    }
}
