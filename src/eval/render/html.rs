//! One page with no script and no outside file, which shows each case's trend.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::{Value, json};

use super::{
    baseline, caveats, details, headline, interval, pass_k, percent, player, score, verdict,
};
use crate::eval::history::History;
use crate::eval::results::{CaseResult, Run};

const TREND_RUNS: usize = 30;
/// Of a trend's drawing.
const STEP: usize = 10;
const HEIGHT: f64 = 40.0;

/// `history` does not hold `run` yet.
pub fn html(run: &Run, history: &History) -> Result<String> {
    let mut cases: Vec<_> = run.cases.iter().collect();
    cases.sort_by_key(|case| (case.is_fine(), !case.is_regression()));
    let row = |case: &CaseResult| {
        json!({
            "name": case.name, "about": case.about, "verdict": verdict(case), "score": score(case),
            "interval": interval(case), "pass_k": pass_k(case), "baseline": baseline(case), "player": player(case),
            "details": details(case), "is_fine": case.is_fine(), "threshold": height(case.min_pass_rate),
            "trend": trend(run, case, history),
        })
    };
    let page = json!({
        "headline": headline(run), "time": minute(run), "caveats": caveats(run).join(" ").replace('`', ""),
        "cases": cases.into_iter().map(row).collect::<Value>(), "width": (TREND_RUNS - 1) * STEP, "height": HEIGHT,
    });
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    Ok(templates.render_str(
        include_str!("page.html"),
        minijinja::Value::from(Serde(&page)),
    )?)
}

/// The newest point is at the right edge.
fn trend(run: &Run, case: &CaseResult, history: &History) -> Value {
    let all: Vec<_> = history
        .of(case)
        .chain((case.score.trials > 0).then_some((run, case)))
        .collect();
    let point = |at: usize| {
        let (run, now) = all[at];
        let before = all[at.saturating_sub(1)].1;
        let differences = [
            ("case", before.case_digest != now.case_digest),
            ("prompt", before.prompt_digest != now.prompt_digest),
            ("agent", before.player != now.player),
        ];
        let news: Vec<_> = differences
            .iter()
            .filter_map(|(what, is_new)| is_new.then_some(*what))
            .collect();
        let rate = now.score.rate().unwrap_or_default();
        let [low, high] = if now.is_scripted() {
            [rate; 2]
        } else {
            now.interval
        };
        json!({
            "x": (TREND_RUNS + at - all.len()) * STEP, "y": height(rate), "low": height(low), "high": height(high),
            "verdict": verdict(now), "news": news.join(", "),
            "title": format!("{}: {} ({}), {}", minute(run), now.score, percent(rate), player(now)),
        })
    };
    (all.len().saturating_sub(TREND_RUNS)..all.len())
        .map(point)
        .collect()
}

fn height(rate: f64) -> f64 {
    ((1.0 - rate) * HEIGHT * 10.0).round() / 10.0
}

fn minute(run: &Run) -> String {
    run.time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}
