//! What every format says of history cases, as tables of plain text.

use std::cmp::Ordering;

use serde::Serialize;

use super::cells::percent;
use crate::eval::end_to_end::{EndToEnd, Estimate, Figures, Judgement, Paired, Share, TrialResult};
use crate::task::{Names, Outcome};
use crate::text::{count, one_line};

/// How many failed tests of a trial are named.
const NAMED_TESTS: usize = 3;

/// A table, with a sentence above it and any below.
#[derive(Serialize)]
pub struct Table {
    pub heading: String,
    pub columns: [&'static str; 5],
    pub rows: Vec<[String; 5]>,
    pub notes: Vec<String>,
}

pub fn tables(results: &EndToEnd) -> Vec<Table> {
    let mut tables = vec![trials(results)];
    tables.extend(
        results
            .figures
            .as_ref()
            .map(|figures| summary(results, figures)),
    );
    if let Some(paired) = &results.comparison {
        tables.push(pairs(paired));
    }
    tables
}

fn trials(results: &EndToEnd) -> Table {
    let has_rounds = results.trials.iter().any(|trial| trial.number > 1);
    let mut trials: Vec<_> = results.trials.iter().collect();
    trials.sort_by_key(|trial| (&trial.case, trial.number));
    let mut rows = Vec::new();
    let mut notes = Vec::new();
    for trial in trials {
        let mut name = one_line(&trial.case, 200);
        if has_rounds {
            name += &format!(" {}", trial.number);
        }
        notes.extend(details(trial).map(|text| format!("{name}: {text}")));
        let [attempts, time, cost] = match &trial.work {
            Some(work) => [
                work.attempts.to_string(),
                duration(work.seconds),
                dollars(work.usage.cost_usd),
            ],
            None => Default::default(),
        };
        rows.push([name, trial.judgement().words().into(), attempts, time, cost]);
    }
    Table {
        heading: format!(
            "History cases, with {}",
            one_line(&results.configuration, 300)
        ),
        columns: ["Case", "Result", "Attempts", "Time", "Cost"],
        rows,
        notes,
    }
}

/// Why a trial is not simply solved.
pub fn details(trial: &TrialResult) -> Option<String> {
    let (Some(work), Some(failed)) = (&trial.work, &trial.failed) else {
        return Some(one_line(
            trial
                .error
                .as_deref()
                .unwrap_or("It has not run to its end."),
            1000,
        ));
    };
    let mut sentences = Vec::new();
    if work.outcome != Outcome::Accepted {
        sentences.push(format!("It ended {}. {}", work.outcome.name(), work.reason));
    }
    sentences.extend(failures(&failed.held_out, "held-out test"));
    sentences.extend(failures(&failed.others, "other test"));
    if work.changed_dependencies && failed.is_empty() {
        sentences.push(
            "It changed a manifest, so check that set-up fetched no later release of the project."
                .into(),
        );
    }
    (!sentences.is_empty()).then(|| one_line(&sentences.join(" "), 2000))
}

fn failures(tests: &Names, noun: &str) -> Option<String> {
    let mut named: Vec<_> = tests.first.iter().take(NAMED_TESTS).cloned().collect();
    if tests.total > named.len() {
        named.push("…".into());
    }
    (tests.total > 0).then(|| {
        format!(
            "It fails {}: {}.",
            count(tests.total, noun),
            named.join(", ")
        )
    })
}

/// Each figure's name, its value and its interval.
fn figure_rows(figures: &Figures) -> [[String; 3]; 6] {
    [
        share("Solved", figures.solved),
        share("Acceptances that were wrong", figures.wrongly_accepted),
        share("Right work that was turned away", figures.turned_away),
        estimate("Attempts for each solved task", figures.attempts, |value| {
            format!("{value:.1}")
        }),
        estimate("Time for each solved task", figures.seconds, duration),
        estimate("Cost for each solved task", figures.cost_usd, dollars),
    ]
}

fn summary(results: &EndToEnd, own: &Figures) -> Table {
    let errors = results
        .trials
        .iter()
        .filter(|trial| trial.judgement() == Judgement::Error);
    let mut notes: Vec<_> = results.gaps.iter().map(|gap| one_line(gap, 300)).collect();
    if let errors @ 1.. = errors.count() {
        notes.push(format!(
            "Left out for an error: {}. The same command runs only what has no result.",
            count(errors, "trial")
        ));
    }
    let Some(paired) = &results.comparison else {
        return Table {
            heading: "Figures".into(),
            columns: ["Figure", "Value", "95% interval", "", ""],
            rows: figure_rows(own)
                .map(|[name, value, interval]| {
                    [name, value, interval, String::new(), String::new()]
                })
                .into(),
            notes,
        };
    };
    let [baseline, shared] = &paired.figures;
    let mut heading = "Figures".to_owned();
    if shared.solved.of < own.solved.of {
        let [_, value, interval] = share("", own.solved);
        heading += " on the cases that the baseline has too";
        notes.push(format!("Solved among all cases: {value}, {interval}."));
    }
    let sides = figure_rows(shared).into_iter().zip(figure_rows(baseline));
    Table {
        heading,
        columns: [
            "Figure",
            "Value",
            "95% interval",
            "Baseline",
            "95% interval",
        ],
        rows: sides
            .map(|([name, value, interval], [_, was, its_interval])| {
                [name, value, interval, was, its_interval]
            })
            .collect(),
        notes,
    }
}

fn pairs(paired: &Paired) -> Table {
    let rows = paired.cases.iter().map(|case| {
        let word = match case.order() {
            Ordering::Greater => "better",
            Ordering::Less => "worse",
            Ordering::Equal => "same",
        };
        [
            one_line(&case.name, 200),
            word.into(),
            case.solved.map(|score| score.to_string()).join(" → "),
            case.wrongly_accepted
                .map(|number| number.to_string())
                .join(" → "),
            case.cost_usd.map(dollars).join(" → "),
        ]
    });
    let finding = if paired.is_significant() {
        "Chance does not explain that"
    } else {
        "Chance could explain that"
    };
    let p = if paired.p < 0.001 {
        "< 0.001".into()
    } else {
        format!("= {:.3}", paired.p)
    };
    let cases = count(paired.cases.len(), "case");
    Table {
        heading: format!(
            "Compared with the baseline: {}",
            one_line(&paired.baseline, 300)
        ),
        columns: [
            "Case",
            "Change",
            "Solved",
            "Wrongly accepted",
            "Cost of a trial",
        ],
        rows: rows.collect(),
        notes: vec![format!(
            "Of {cases}, {} went better and {} worse. {finding}: p {p}, by the sign test.",
            paired.better, paired.worse
        )],
    }
}

pub fn share(name: &str, share: Share) -> [String; 3] {
    match share.rate() {
        Some(rate) => [
            name.into(),
            format!("{}/{} ({})", share.count, share.of, percent(rate)),
            share.interval.map(percent).join("–"),
        ],
        None => [name.into(), "0/0".into(), String::new()],
    }
}

fn estimate(name: &str, estimate: Option<Estimate>, show: fn(f64) -> String) -> [String; 3] {
    let Some(Estimate { value, interval }) = estimate else {
        return [name.into(), "none solved".into(), String::new()];
    };
    if value == 0.0 {
        return [name.into(), show(value), String::new()];
    }
    let interval = interval.map_or("too few cases".into(), |ends| ends.map(show).join("–"));
    [name.into(), show(value), interval]
}

fn dollars(amount: f64) -> String {
    // An agent that reports no usage is not free.
    if amount == 0.0 {
        return "unknown".into();
    }
    format!("${amount:.2}")
}

fn duration(seconds: f64) -> String {
    if seconds < 120.0 {
        format!("{seconds:.0} s")
    } else {
        format!("{:.1} min", seconds / 60.0)
    }
}
