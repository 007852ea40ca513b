//! What the gates have found so far, as values, and the report that it becomes.

use crate::contract::ChangedTest;
use crate::report::{self, Audience};
use crate::task::{
    CheckResult, FailureCause, GateReport, Lead, Loss, NewDependencies, Proof, WaiverCause,
};

/// The way in which the waivers that a change needs are settled.
#[derive(Clone, Copy)]
pub enum WaiverPolicy<'a> {
    LeftToSupervisor,
    /// Nobody rules on them, so each needs a reason. These are the reasons, by subject, that come with no declaration.
    NeedReasons(&'a [ChangedTest]),
}

#[derive(Default)]
pub struct GateResults {
    pub failures: Vec<FailureCause>,
    pub checks: Vec<CheckResult>,
    pub waivers: Vec<WaiverCause>,
    pub new_dependencies: Vec<NewDependencies>,
    pub proofs: Vec<Proof>,
    pub leads: Vec<Lead>,
    /// The files with a kind of lead that `leads` has no room for.
    pub files_with_unlisted_leads: Vec<String>,
    pub unprobed: usize,
    pub changes_no_code: bool,
}

impl GateResults {
    /// The losses of old tests that `changed_tests` covers.
    pub fn declared_losses(&self) -> impl Iterator<Item = &Loss> {
        let groups = self.waivers.iter().flat_map(|waiver| match waiver {
            WaiverCause::ChangedTests { losses, .. } => losses.as_slice(),
            _ => &[],
        });
        groups.flat_map(|lost| &lost.losses)
    }

    pub fn into_report(mut self, policy: WaiverPolicy, audience: Audience) -> GateReport {
        let mut waivers = Vec::new();
        for cause in self.waivers {
            let mut waiver = report::waiver(&cause);
            if let (WaiverPolicy::NeedReasons(given), None) = (policy, &waiver.reason) {
                let Some(entry) = given.iter().find(|entry| entry.test == waiver.subject) else {
                    self.failures.push(FailureCause::WaiverNotAsked(cause));
                    continue;
                };
                waiver.reason = Some(entry.reason.clone());
            }
            waivers.push(waiver);
        }
        waivers.sort_by_key(|waiver| !waiver.is_blind_spot);
        GateReport {
            failures: self
                .failures
                .iter()
                .map(|cause| report::failure(cause, audience))
                .collect(),
            checks: self.checks,
            waivers,
            new_dependencies: self.new_dependencies,
            proofs: self.proofs,
            leads: self.leads,
            unprobed: self.unprobed,
            changes_no_code: self.changes_no_code,
        }
    }
}
