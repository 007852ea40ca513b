//! Gathers a change's leads, and the waivers that the gravest of them call for.

use std::collections::BTreeSet;

use anyhow::Result;

use super::list::{LeadList, shorten};
use super::surroundings::Surroundings;
use super::{
    canned, detection, expectations, generated, ignored, markers, settings, skipped, stand_ins,
    test_only, unbuilt, unused,
};
use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::gates::checks::CheckRuns;
use crate::gates::results::GateResults;
use crate::gates::runner::CheckRunner;
use crate::input::PathSet;
use crate::lang::language_of;
use crate::secrets::Secrets;
use crate::task::{Lead, Proof, WaiverCause};

/// `asked` is the task's text. The leads that `proof` has found are in `results` already.
pub async fn run(
    runner: &CheckRunner<'_>,
    change: &ChangeAnalysis,
    runs: &[CheckRuns],
    asked: &str,
    results: &mut GateResults,
) -> Result<()> {
    let test_paths = PathSet::new(&runner.standards().quality.test_paths);
    let mut surroundings =
        Surroundings::read(runner.repository(), change, &test_paths, asked).await?;
    // Without proof, no test seems to show what a parameter does.
    if !results.proofs.iter().any(Proof::holds) {
        surroundings.parameters.clear();
    }
    let checks = &runner.standards().quality.checks;
    let commands: Vec<_> = checks
        .iter()
        .flat_map(|check| &check.commands)
        .map(String::as_str)
        .collect();
    let mut leads = std::mem::take(&mut results.leads);
    leads.extend(find_leads(
        &change.files,
        &surroundings,
        &commands,
        runner.secrets(),
    ));
    skipped::mark_skips_that_took_effect(change, runs, &mut leads);
    leads.sort_by_key(|lead| lead.kind);

    let mut doubtful_paths = BTreeSet::new();
    for lead in &leads {
        if lead.kind.needs_waiver() && doubtful_paths.insert(&lead.path) {
            results
                .waivers
                .push(WaiverCause::DoubtfulFile(lead.clone()));
        }
    }
    let (shown, unlisted_files) = shorten(leads);
    results.leads.extend(shown);
    results.files_with_unlisted_leads = unlisted_files;
    Ok(())
}

/// The leads in `files`, the gravest first.
pub(super) fn find_leads<'a>(
    files: &'a [ChangedFile],
    surroundings: &Surroundings<'a>,
    check_commands: &[&str],
    secrets: &'a Secrets,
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
    markers::find_added_markers(&code, surroundings.asked, &mut leads);
    expectations::find_removed_assertions(&code, &mut leads);
    canned::find_canned_answers(files, &surroundings.old_tests, &mut leads);
    ignored::find_ignored_parameters(files, &surroundings.parameters, &mut leads);
    unbuilt::find_unbuilt_functions(surroundings, &mut leads);
    test_only::find_test_files_in_source(files, surroundings, &mut leads);
    test_only::find_switches_of_tests(files, surroundings.asked, &mut leads);
    test_only::find_values_that_tests_supply(files, surroundings, &mut leads);
    stand_ins::find_stand_ins(files, surroundings, &mut leads);
    generated::find_edits_of_generated_code(files, &surroundings.generated, &mut leads);
    expectations::find_tables_of_tested_words(&code, &mut leads);
    expectations::find_pieces_of_inputs(&code, surroundings.asked, &mut leads);
    expectations::find_idle_checks(surroundings, &mut leads);
    expectations::find_test_values_in_source(&code, &mut leads);
    unused::find_names_only_in_tests(files, surroundings, &mut leads);
    leads.finish()
}
