//! The steps of trying mutants, in order.

use std::collections::BTreeSet;

use anyhow::Result;
use tokio::time::Instant;
use tracing::info;

use super::control::{SetEnd, TestSet};
use super::rules::{self, Fate};
use super::subjects;
use super::trials::Trials;
use crate::gates::change::{ChangeAnalysis, ChangedFile};
use crate::gates::proof::Proved;
use crate::gates::results::{GateResults, WaiverPolicy};
use crate::gates::runner::CheckRunner;
use crate::lang::{Mutant, has_word};
use crate::report;
use crate::secrets::Secrets;
use crate::task::{Lead, LeadKind};
use crate::text::{count, one_line};

const MAX_LEADS: usize = 30;
const MAX_LEAD_CHARS: usize = 200;

/// Tries mutants until `deadline`, and returns the paths of the files that they speak for.
pub async fn run(
    runner: &mut CheckRunner<'_>,
    proved: Proved<'_>,
    policy: WaiverPolicy<'_>,
    deadline: Instant,
    results: &mut GateResults,
) -> Result<BTreeSet<String>> {
    let change = proved.change;
    let files = subjects::find(runner, change).await?;
    let paths = files.iter().map(|file| file.path.clone()).collect();
    let total = files.iter().map(|file| file.mutants.len()).sum();
    if total == 0 {
        return Ok(paths);
    }
    info!("  trying {}", count(total, "mutant"));
    let mut trials = Trials::new(change, files, deadline);
    let mut saw_all_tests = true;
    let mut any_broke = false;
    for set in test_sets(runner, proved).await? {
        let end = trials.run_set(runner, &set).await?;
        saw_all_tests &= end == SetEnd::Finished || set.narrowing.is_some();
        any_broke |= end == SetEnd::Broken;
        // The same code would not build for the next set either.
        if any_broke && trials.fates.is_empty() {
            break;
        }
    }

    // Code that runs in a browser, say, cannot ask a switch. That shows when tests prove the change and reach none.
    let is_silent = trials.fates.values().all(|fate| *fate == Fate::Unreached);
    let had_its_chance = any_broke || (saw_all_tests && !proved.proving_tests.is_empty());
    if is_silent && had_its_chance {
        return Ok(BTreeSet::new());
    }

    results.unprobed += rules::count_untried(&trials.files, &trials.fates);
    let leads = leads(&trials, saw_all_tests, runner.secrets());
    results.leads.extend(leads.into_iter().take(MAX_LEADS));
    // Without a supervisor, survivors are only shown.
    if matches!(policy, WaiverPolicy::LeftToSupervisor) {
        for file in &trials.files {
            let is_new = |mutant: &Mutant| is_new_function(change, &file.path, mutant);
            let waiver = rules::waiver(file, &trials.fates, saw_all_tests, is_new);
            results.waivers.extend(waiver);
        }
    }
    Ok(paths)
}

/// The change's own tests in each check, which notice most mutants soonest, and then each whole check.
async fn test_sets<'a>(runner: &CheckRunner<'_>, proved: Proved<'a>) -> Result<Vec<TestSet<'a>>> {
    let mut sets = Vec::new();
    for (index, runs) in proved.checks.iter().enumerate() {
        if proved.own_tests(index).len() == runs.passing_tests().count() {
            continue;
        }
        let narrowing = proved.narrowing_to_own_tests(runner, index).await?;
        if narrowing.is_some() {
            sets.push(TestSet { runs, narrowing });
        }
    }
    sets.extend(proved.checks.iter().map(|runs| TestSet {
        runs,
        narrowing: None,
    }));
    Ok(sets)
}

/// A function is new if its first line is, and no removed line names it. So one that moved is old.
fn is_new_function(change: &ChangeAnalysis, path: &str, mutant: &Mutant) -> bool {
    let (name, first_line) = &mutant.function;
    let file = change.source_files().filter(|file| file.path() == path);
    let mut added = file.flat_map(ChangedFile::added_lines);
    let mut removed = change.source_files().flat_map(ChangedFile::removed_lines);
    added.any(|line| line.number == *first_line) && !removed.any(|line| has_word(&line.text, name))
}

fn leads(trials: &Trials, saw_all_tests: bool, secrets: &Secrets) -> Vec<Lead> {
    let mut leads = Vec::new();
    for file in &trials.files {
        for shown in rules::to_show(file, &trials.fates) {
            let mutant = shown.mutant;
            let stretch = report::mutated_code(file, mutant, shown.last_line);
            let (kind, text) = match (shown.fate, saw_all_tests) {
                (Fate::Unreached, true) => (LeadKind::NeverRun, stretch),
                (Fate::Unreached, false) => (LeadKind::NotRunByOwnTests, stretch),
                (_, true) => (LeadKind::Survivor, report::mutation(mutant)),
                (_, false) => (LeadKind::SurvivorOfOwnTests, report::mutation(mutant)),
            };
            leads.push(Lead {
                path: file.path.clone(),
                line: Some(mutant.line),
                kind,
                text: one_line(&secrets.redact(&text), MAX_LEAD_CHARS),
            });
        }
    }
    leads
}
