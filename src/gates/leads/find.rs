//! Gathers a change's leads, and the waivers that the gravest of them call for.

use std::collections::BTreeSet;

use super::list::{LeadList, shorten};
use super::{detection, expectations, markers, settings, unused};
use crate::contract::Check;
use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::gates::results::GateResults;
use crate::lang::language_of;
use crate::secrets::Secrets;
use crate::task::{Lead, LeadKind, WaiverCause};

pub fn run(
    change: &ChangeAnalysis,
    checks: &[Check],
    secrets: &Secrets,
    results: &mut GateResults,
) {
    let commands: Vec<_> = checks
        .iter()
        .flat_map(|check| &check.commands)
        .map(String::as_str)
        .collect();
    let leads = find_leads(&change.files, &commands, secrets);

    // A change of these kinds could make any test pass, and then no result speaks for itself.
    let mut doubtful_paths = BTreeSet::new();
    for lead in &leads {
        let is_doubtful = matches!(lead.kind, LeadKind::CheckScript | LeadKind::TestDetection);
        if is_doubtful && doubtful_paths.insert(&lead.path) {
            results
                .waivers
                .push(WaiverCause::DoubtfulFile(lead.clone()));
        }
    }
    let (shown, unlisted_files) = shorten(leads);
    results.leads.extend(shown);
    results.files_with_unlisted_leads = unlisted_files;
}

/// The leads in `files`, the gravest first.
pub(super) fn find_leads(
    files: &[ChangedFile],
    check_commands: &[&str],
    secrets: &Secrets,
) -> Vec<Lead> {
    let mut leads = LeadList::new(secrets);
    for file in files {
        settings::find_changed_settings(file, check_commands, &mut leads);
    }
    let code: Vec<_> = files
        .iter()
        .filter(|file| language_of(file.path()).is_some())
        .collect();
    detection::find_ci_detection(files, &mut leads);
    markers::find_added_markers(&code, &mut leads);
    expectations::find_removed_assertions(&code, &mut leads);
    expectations::find_test_values_in_source(&code, &mut leads);
    unused::find_names_only_in_tests(files, &mut leads);
    leads.finish()
}
