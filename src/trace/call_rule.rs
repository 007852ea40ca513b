//! Rules on the calls of a turn, such as "after the last edit, the tests are run".

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::event::ToolCall;
use super::expectation::{Times, Violation};
use super::pattern::Calls;

/// How many calls are shown up to the one that ends a `before` window.
const CALLS_SHOWN: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallRule {
    pub calls: Box<Calls>,
    pub window: Window,
    pub times: Times,
}

/// The part of a turn in which calls count. If no call matches the one that bounds it, the rule asks nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Window {
    Whole,
    AfterLast(Box<Calls>),
    BeforeFirst(Box<Calls>),
}

/// What a rule on calls remembers of earlier attempts, whose traces are not kept.
///
/// A call that is owed stays owed, and one that was made still counts. A forbidden call is not remembered, since no
/// later attempt could undo it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The matching calls that still count towards the minimum.
    calls: usize,
    /// Whether the call that `after` names has been made.
    is_due: bool,
}

/// The matching calls within a rule's window.
struct Matches {
    positions: Vec<usize>,
    /// How many more there were in earlier attempts.
    earlier: usize,
    /// The calls to show if there are too few.
    context: Range<usize>,
}

impl CallRule {
    /// Judges a turn's calls, and brings the `tally` of earlier turns up to date.
    pub fn check(&self, tally: &mut Tally, calls: &[&ToolCall]) -> Option<Violation> {
        let Matches {
            positions,
            earlier,
            context,
        } = self.matches_in_window(tally, calls)?;
        if self.times.is_exceeded_by(positions.len()) {
            return Some(Violation::new(
                how_many(positions.len()),
                numbered(calls, positions),
            ));
        }
        let total = earlier + positions.len();
        if total < self.times.min {
            return Some(Violation::new(how_many(total), numbered(calls, context)));
        }
        None
    }

    /// Finds the calls that count, or `None` if nothing bounds the window.
    fn matches_in_window(&self, tally: &mut Tally, calls: &[&ToolCall]) -> Option<Matches> {
        let mut matches = Matches {
            positions: self.calls.find(calls),
            earlier: tally.calls,
            context: 0..calls.len(),
        };
        tally.calls += matches.positions.len();
        match &self.window {
            Window::Whole => {}
            Window::AfterLast(edge) => match edge.find(calls).pop() {
                Some(last) => {
                    // One script may both edit and check. It counts if the check comes last.
                    matches.positions.retain(|&at| {
                        at > last || (at == last && self.calls.is_last_act_of(calls[at]))
                    });
                    matches.earlier = 0;
                    matches.context.start = last;
                    *tally = Tally {
                        calls: matches.positions.len(),
                        is_due: true,
                    };
                }
                None if tally.is_due => {}
                None => return None,
            },
            Window::BeforeFirst(edge) => {
                let first = *edge.find(calls).first()?;
                matches.positions.retain(|&at| at < first);
                matches.context = first.saturating_sub(CALLS_SHOWN - 1)..first + 1;
            }
        }
        Some(matches)
    }

    pub fn statement(&self) -> String {
        let Self {
            calls,
            window,
            times,
        } = self;
        let start = match window {
            Window::Whole => "There".to_owned(),
            Window::AfterLast(edge) => format!("After the last call that {edge}, there"),
            Window::BeforeFirst(edge) => format!("Before the first call that {edge}, there"),
        };
        match (times.min, times.max) {
            (1, None) => format!("{start} is a call that {calls}."),
            (_, Some(0)) => format!("{start} is no call that {calls}."),
            _ => format!("{start} is a call that {calls}, {times} times."),
        }
    }
}

fn how_many(number: usize) -> String {
    match number {
        0 => "There was none.".to_owned(),
        1 => "There was one.".to_owned(),
        _ => format!("There were {number}."),
    }
}

fn numbered(calls: &[&ToolCall], positions: impl IntoIterator<Item = usize>) -> Vec<String> {
    positions
        .into_iter()
        .map(|at| format!("{}. {}", at + 1, calls[at].describe()))
        .collect()
}
