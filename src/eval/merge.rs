//! Joins the results of a batch's shards, or of any runs of one configuration on different cases.

use super::end_to_end::EndToEnd;
use super::results::Run;
use crate::input::{InvalidInput, quoted};

/// One run with all the results and all the spend of `runs`.
pub fn merge(runs: Vec<Run>) -> Result<Run, InvalidInput> {
    let missing = missing_shards(&runs)?;
    let mut runs = runs.into_iter();
    let mut merged = runs
        .next()
        .ok_or_else(|| InvalidInput("Name the results to merge.".into()))?;
    for run in runs {
        if run.mode != merged.mode {
            return Err(InvalidInput(
                "A live run cannot be merged with a scripted one or a replay.".into(),
            ));
        }
        merged.time = merged.time.max(run.time);
        merged.usage += run.usage;
        for case in run.cases {
            if merged.cases.iter().any(|known| known.name == case.name) {
                return Err(given_twice(&case.name));
            }
            merged.cases.push(case);
        }
        match (&mut merged.end_to_end, run.end_to_end) {
            (Some(known), Some(more)) => add_trials(known, more)?,
            (known @ None, more) => *known = more,
            (Some(_), None) => {}
        }
    }
    merged.shard = None;
    merged.missing_shards = missing;
    Ok(merged)
}

fn missing_shards(runs: &[Run]) -> Result<Vec<u32>, InvalidInput> {
    let shards: Vec<_> = runs.iter().filter_map(|run| run.shard).collect();
    let Some(first) = shards.first() else {
        return Ok(runs
            .iter()
            .flat_map(|run| run.missing_shards.clone())
            .collect());
    };
    if let Some(other) = shards.iter().find(|shard| shard.of != first.of) {
        return Err(InvalidInput(format!(
            "The shards {first} and {other} are of different batches. Merge those of one."
        )));
    }
    let numbers = 1..=first.of;
    Ok(numbers
        .filter(|number| shards.iter().all(|shard| shard.number != *number))
        .collect())
}

fn add_trials(known: &mut EndToEnd, more: EndToEnd) -> Result<(), InvalidInput> {
    if known.configuration != more.configuration {
        return Err(InvalidInput(format!(
            "One run has {}, and another {}. To compare them, give one as `--baseline`.",
            known.configuration, more.configuration
        )));
    }
    if known.profile_digest != more.profile_digest {
        known
            .gaps
            .insert("The merged runs had profiles that differ.".into());
    }
    known.gaps.extend(more.gaps);
    for trial in more.trials {
        if known.trials.iter().any(|other| other.is_same_trial(&trial)) {
            return Err(given_twice(&trial.folder()));
        }
        known.trials.push(trial);
    }
    Ok(())
}

fn given_twice(name: &str) -> InvalidInput {
    InvalidInput(format!(
        "Two of the runs have a result of {}. Name each run once.",
        quoted(name)
    ))
}
