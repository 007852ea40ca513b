//! One page with no script and no outside file, which shows each case's trend.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::{Value, json};

use super::cells::{baseline, details, interval, label, pass_k, percent, player, score};
use super::end_to_end::{share, tables};
use super::summary::{caveats, headline};
use crate::eval::end_to_end::{Figures, Share};
use crate::eval::history::History;
use crate::eval::results::{CaseResult, Run};

/// How many runs a trend shows.
const TREND_RUNS: usize = 30;
/// The distance between two runs in a trend's drawing, and the drawing's height.
const STEP: usize = 10;
const HEIGHT: f64 = 40.0;

/// Renders the page. `history` does not hold `run` yet.
pub fn html(run: &Run, history: &History) -> Result<String> {
    let mut cases: Vec<_> = run.cases.iter().collect();
    cases.sort_by_key(|case| (case.is_fine(), !case.is_regression()));
    let rows: Vec<Value> = cases
        .into_iter()
        .map(|case| row(run, case, history))
        .collect();
    let page = json!({
        "headline": headline(run),
        "time": run.minute(),
        "caveats": caveats(run).join(" ").replace('`', ""),
        "cases": rows,
        "tables": run.end_to_end.iter().flat_map(tables).collect::<Vec<_>>(),
        "shares": share_trends(run, history),
        "width": (TREND_RUNS - 1) * STEP,
        "height": HEIGHT,
    });
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    Ok(templates.render_str(
        include_str!("page.html"),
        minijinja::Value::from(Serde(&page)),
    )?)
}

fn row(run: &Run, case: &CaseResult, history: &History) -> Value {
    json!({
        "name": case.name,
        "about": case.about,
        "verdict": label(case),
        "score": score(case),
        "interval": interval(case),
        "pass_k": pass_k(case),
        "baseline": baseline(case),
        "player": player(case),
        "details": details(case),
        "is_fine": case.is_fine(),
        "threshold": y_of(case.min_pass_rate),
        "trend": trend(run, case, history),
    })
}

/// The points of a case's trend. The newest is at the right edge.
fn trend(run: &Run, case: &CaseResult, history: &History) -> Vec<Value> {
    let mut results = history.of(case);
    if case.score.trials > 0 {
        results.push((run, case));
    }
    let mut points = Vec::new();
    for index in results.len().saturating_sub(TREND_RUNS)..results.len() {
        let (run, result) = results[index];
        let (_, previous) = results[index.saturating_sub(1)];
        let rate = result.score.rate().unwrap_or_default();
        let [low, high] = if result.is_scripted() {
            [rate; 2]
        } else {
            result.interval
        };
        points.push(json!({
            "x": (TREND_RUNS + index - results.len()) * STEP,
            "y": y_of(rate),
            "low": y_of(low),
            "high": y_of(high),
            "verdict": label(result),
            "news": what_changed(previous, result).join(", "),
            "title": format!("{}: {} ({}), {}", run.minute(), result.score, percent(rate), player(result)),
        }));
    }
    points
}

/// The trends of the three shares over the runs that had history cases.
fn share_trends(run: &Run, history: &History) -> Vec<Value> {
    if run.end_to_end.is_none() {
        return Vec::new();
    }
    let runs: Vec<_> = history.runs.iter().chain([run]).collect();
    vec![
        share_trend("Solved", &runs, |figures| figures.solved),
        share_trend("Acceptances that were wrong", &runs, |figures| {
            figures.wrongly_accepted
        }),
        share_trend("Right work that was turned away", &runs, |figures| {
            figures.turned_away
        }),
    ]
}

fn share_trend(name: &str, runs: &[&Run], pick: fn(&Figures) -> Share) -> Value {
    let mut results = Vec::new();
    for run in runs {
        if let Some(part) = &run.end_to_end
            && let Some(figures) = &part.figures
            && let Some(rate) = pick(figures).rate()
        {
            results.push((run.minute(), part, pick(figures), rate));
        }
    }
    let mut points = Vec::new();
    for index in results.len().saturating_sub(TREND_RUNS)..results.len() {
        let (minute, part, figure, rate) = &results[index];
        let (_, previous, ..) = results[index.saturating_sub(1)];
        let [_, value, _] = share(name, *figure);
        let is_new = previous.profile_digest != part.profile_digest;
        points.push(json!({
            "x": (TREND_RUNS + index - results.len()) * STEP,
            "y": y_of(*rate),
            "low": y_of(figure.interval[0]),
            "high": y_of(figure.interval[1]),
            "verdict": "soft",
            "news": if is_new { "configuration" } else { "" },
            "title": format!("{minute}: {value}, {}", part.configuration),
        }));
    }
    json!({"name": name, "trend": points})
}

fn what_changed(before: &CaseResult, now: &CaseResult) -> Vec<&'static str> {
    let mut changed = Vec::new();
    if before.case_digest != now.case_digest {
        changed.push("case");
    }
    if before.prompt_digest != now.prompt_digest {
        changed.push("prompt");
    }
    if before.player != now.player {
        changed.push("agent");
    }
    changed
}

/// Where a pass rate is drawn, to a tenth, counted from the top.
fn y_of(rate: f64) -> f64 {
    ((1.0 - rate) * HEIGHT * 10.0).round() / 10.0
}
