//! Joins the steps of a scenario, such as Given, When and Then, which state one criterion between them.

use std::ops::Range;

use super::items::{after_bullet, split_id};
use super::page::Line;
use crate::text::compiled;

/// What a line's first word makes of it.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Title,
    Given,
    When,
    Then,
    /// `And` or `But`.
    More,
    /// The line has its own "then", so it needs no other.
    Whole,
}

impl Step {
    fn of(line: &Line) -> Option<Self> {
        let text = after_bullet(&line.text).unwrap_or(&line.text).trim();
        let text = split_id(text).map_or(text, |(_, rest)| rest);
        let keyword = compiled!(
            r"(?ix) ^[*_]* (?: (?<title> scenario | example ) (?:\s+outline | \s*\d+)? [*_]* \s* [:：] | (?<title_ja> シナリオ )
                | (?<word> given | when | then | and | but ) [*_:,]* (?:\s|$) | (?<word_ja> 前提 | もし | ならば | かつ ) )"
        );
        let found = keyword.captures(text)?;
        let Some(word) = found.name("word").or(found.name("word_ja")) else {
            return Some(Self::Title);
        };
        let has_own_then = compiled!(r"(?i)\Wthen\W").is_match(text);
        Some(match word.as_str().to_lowercase().as_str() {
            "then" | "ならば" => Self::Then,
            "and" | "but" | "かつ" => Self::More,
            _ if has_own_then => Self::Whole,
            "given" | "前提" => Self::Given,
            _ => Self::When,
        })
    }
}

pub fn is_step(line: &Line) -> bool {
    Step::of(line).is_some()
}

/// `entries`, which are ranges of `lines`, with the steps of each scenario as one.
pub fn join(lines: &[Line], entries: &[Range<usize>]) -> Vec<Range<usize>> {
    let steps: Vec<_> = entries
        .iter()
        .map(|entry| Step::of(&lines[entry.start]))
        .collect();
    let mut joined = Vec::new();
    let mut first = 0;
    while first < entries.len() {
        let last = first + scenario_length(&steps[first..]).unwrap_or(1) - 1;
        joined.push(entries[first].start..entries[last].end);
        first = last + 1;
    }
    joined
}

/// How many of `steps` make up the scenario that they start with. One that never comes to a Then is none: two items
/// may well start with "When" and have nothing to do with each other.
fn scenario_length(steps: &[Option<Step>]) -> Option<usize> {
    let opening = steps[0].filter(|step| matches!(step, Step::Title | Step::Given | Step::When))?;
    let mut last = opening;
    let mut length = None;
    for (index, step) in steps.iter().enumerate().skip(1) {
        last = match (last, *step) {
            (_, Some(Step::More)) => last,
            (Step::Title | Step::Given, Some(step @ (Step::Given | Step::When))) => step,
            (_, Some(Step::Then)) | (Step::Title, Some(Step::Whole)) => Step::Then,
            // A second act rests on what was given for the first.
            (Step::Then, Some(Step::When)) if opening != Step::When => Step::When,
            _ => break,
        };
        if last == Step::Then {
            length = Some(index + 1);
        }
    }
    length
}
