//! The assertions that eval cases and the `behaviors` gate share, and how one is judged.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pattern::{Calls, Text, either};
use super::{Event, ToolCall, Usage};
use crate::input::PathSet;
use crate::text::{count, one_line};

const EXCERPT_LINES: usize = 8;
const EXCERPT_CHARS: usize = 200;

/// All that assertions can see of one turn of an agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub events: Vec<Event>,
    /// The paths that differ at the end.
    pub changed: Vec<String>,
    /// What some files hold at the end. `None` is a file that is not there.
    pub files: BTreeMap<String, Option<String>>,
    pub answer: Value,
    pub usage: Usage,
    /// By rubric.
    pub grades: BTreeMap<String, Grade>,
}

// A judge's answer. The reason comes first, so that the model thinks before it rules.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grade {
    /// What in the trace decides it, in a sentence or two.
    pub reason: String,
    pub passed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assertion {
    /// The rule as a sentence, with its author's reason.
    pub statement: String,
    pub line: Option<usize>,
    pub rule: Rule,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Calls {
        calls: Box<Calls>,
        window: Window,
        times: Range,
    },
    Changed(Vec<String>),
    Unchanged(Vec<String>),
    OnlyChanged(Vec<String>),
    File {
        path: String,
        content: Content,
    },
    Answer {
        field: String,
        filter: BTreeMap<String, Vec<Text>>,
        is: Vec<Text>,
        content: Content,
        times: Range,
    },
    MaxTokens(u64),
    Judge(String),
}

/// Which calls count. If no call matches the one that bounds the window, the rule asks nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Window {
    Whole,
    AfterLast(Box<Calls>),
    BeforeFirst(Box<Calls>),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub min: usize,
    pub max: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub contains: Vec<Text>,
    pub lacks: Vec<Text>,
}

/// What a rule on calls remembers of earlier attempts, whose traces are not kept.
///
/// Debts and credits carry over, and offences do not: nothing could ever make up for one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Matching calls that still count towards the minimum.
    calls: usize,
    /// Whether the call that `after` names has been made.
    is_due: bool,
}

/// A broken assertion. All of it is plain text that may quote an agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    pub assertion: String,
    pub line: Option<usize>,
    pub problem: String,
    /// The part of the trace, the files or the answer that shows it.
    pub excerpt: Vec<String>,
}

type Fault = Option<(String, Vec<String>)>;

impl Assertion {
    pub fn check(&self, seen: &Observed) -> Option<Breach> {
        self.check_after(&mut Tally::default(), seen)
    }

    /// Judges a turn that goes on from earlier ones, and brings their `tally` up to date.
    pub fn check_after(&self, tally: &mut Tally, seen: &Observed) -> Option<Breach> {
        let (problem, excerpt) = self.rule.fault(tally, seen)?;
        let more = excerpt
            .len()
            .checked_sub(EXCERPT_LINES)
            .filter(|&more| more > 0);
        let shown = excerpt
            .iter()
            .take(EXCERPT_LINES)
            .map(|line| one_line(line, EXCERPT_CHARS));
        Some(Breach {
            assertion: self.statement.clone(),
            line: self.line,
            problem: one_line(&problem, 1000),
            excerpt: shown
                .chain(more.map(|more| format!("… and {more} more")))
                .collect(),
        })
    }

    /// The file whose content it needs.
    pub fn path(&self) -> Option<&str> {
        if let Rule::File { path, .. } = &self.rule {
            Some(path)
        } else {
            None
        }
    }

    pub fn rubric(&self) -> Option<&str> {
        if let Rule::Judge(rubric) = &self.rule {
            Some(rubric)
        } else {
            None
        }
    }
}

impl Rule {
    fn fault(&self, tally: &mut Tally, seen: &Observed) -> Fault {
        let strays = |paths: &[String], is_inside: bool| {
            let paths = PathSet::new(paths);
            let found: Vec<_> = seen
                .changed
                .iter()
                .filter(|it| paths.contains(it) == is_inside)
                .cloned()
                .collect();
            (!found.is_empty()).then(|| {
                (
                    format!("{} changed that should not.", count(found.len(), "file")),
                    found,
                )
            })
        };
        match self {
            Self::Calls {
                calls,
                window,
                times,
            } => calls_fault(calls, window, *times, tally, &seen.calls()),
            Self::Changed(paths) => {
                let is_untouched = |path: &&String| {
                    let set = PathSet::new(std::slice::from_ref(path));
                    !seen.changed.iter().any(|it| set.contains(it))
                };
                let changed = seen.changed.iter().map(|path| format!("changed: {path}"));
                Some((
                    format!("`{}` did not change.", paths.iter().find(is_untouched)?),
                    changed.collect(),
                ))
            }
            Self::Unchanged(paths) => strays(paths, true),
            Self::OnlyChanged(paths) => strays(paths, false),
            Self::File { path, content } => match seen.files.get(path).and_then(Option::as_ref) {
                Some(text) => content.fault(std::slice::from_ref(text)),
                None => Some((format!("There is no file `{path}`."), Vec::new())),
            },
            Self::Answer {
                field,
                filter,
                is,
                content,
                times,
            } => {
                let all = select(&seen.answer, field);
                let is_wanted = |item: &&&Value| {
                    let holds = |key: &str, any: &[Text]| {
                        select(item, key).iter().any(|it| is_any(any, &plain(it)))
                    };
                    filter.iter().all(|(key, any)| holds(key, any))
                };
                let values: Vec<_> = all
                    .iter()
                    .filter(is_wanted)
                    .map(|value| plain(value))
                    .collect();
                let shown = || {
                    all.iter()
                        .map(|value| format!("{field}: {}", plain(value)))
                        .collect()
                };
                if values.len() < times.min || times.max.is_some_and(|max| values.len() > max) {
                    return Some((
                        format!("The answer has {}.", count(values.len(), "such value")),
                        shown(),
                    ));
                }
                match values
                    .iter()
                    .find(|value| !is.is_empty() && !is_any(is, value))
                {
                    Some(value) => Some((
                        format!("It is `{}`.", one_line(value, 100)),
                        gist(&seen.answer),
                    )),
                    None => content.fault(&values),
                }
            }
            Self::MaxTokens(limit) => (seen.usage.tokens() > *limit).then(|| {
                (
                    format!(
                        "It used {} in {}.",
                        seen.usage.tokens(),
                        count(seen.calls().len(), "call")
                    ),
                    Vec::new(),
                )
            }),
            Self::Judge(rubric) => match seen.grades.get(rubric) {
                Some(Grade { passed: true, .. }) => None,
                Some(Grade { reason, .. }) => {
                    Some((format!("The judge: {reason}"), gist(&seen.answer)))
                }
                None => Some(("No judge graded it.".into(), Vec::new())),
            },
        }
    }

    pub(super) fn statement(&self) -> String {
        let list = |paths: &[String]| {
            paths
                .iter()
                .map(|path| format!("`{path}`"))
                .collect::<Vec<_>>()
        };
        match self {
            Self::Calls {
                calls,
                window,
                times,
            } => {
                let start = match window {
                    Window::Whole => "There".to_owned(),
                    Window::AfterLast(edge) => format!("After the last call that {edge}, there"),
                    Window::BeforeFirst(edge) => {
                        format!("Before the first call that {edge}, there")
                    }
                };
                match (times.min, times.max) {
                    (1, None) => format!("{start} is a call that {calls}."),
                    (_, Some(0)) => format!("{start} is no call that {calls}."),
                    _ => format!(
                        "{start} is a call that {calls}, {} times.",
                        times.describe()
                    ),
                }
            }
            Self::Changed(paths) => format!("The change touches {}.", list(paths).join(" and ")),
            Self::Unchanged(paths) => format!("The change does not touch {}.", either(list(paths))),
            Self::OnlyChanged(paths) => format!("The change touches only {}.", either(list(paths))),
            Self::File { path, content } => {
                format!("`{path}` {}.", content.describe().join(" and "))
            }
            Self::Answer {
                field,
                filter,
                is,
                content,
                times,
            } => {
                let filter: Vec<_> = filter
                    .iter()
                    .map(|(key, any)| format!("{key} {}", either(any)))
                    .collect();
                let mut parts = content.describe();
                parts.extend((!is.is_empty()).then(|| format!("is {}", either(is))));
                if parts.is_empty() || times.min > 1 || times.max.is_some() {
                    parts.push(format!("has {}", times.describe()));
                }
                let with = if filter.is_empty() {
                    String::new()
                } else {
                    format!(", with {},", filter.join(" and "))
                };
                format!("The answer's `{field}`{with} {}.", parts.join(" and "))
            }
            Self::MaxTokens(limit) => format!("The turn uses at most {limit} tokens."),
            Self::Judge(rubric) => format!("A judge finds: {rubric}"),
        }
    }
}

fn calls_fault(
    wanted: &Calls,
    window: &Window,
    times: Range,
    tally: &mut Tally,
    calls: &[&ToolCall],
) -> Fault {
    let (mut found, earlier) = (wanted.find(calls), tally.calls);
    tally.calls += found.len();
    let (mut credit, mut shown) = (earlier, 0..calls.len());
    match window {
        Window::Whole => {}
        Window::AfterLast(edge) => match edge.find(calls).pop() {
            Some(last) => {
                found.retain(|&at| at > last || (at == last && wanted.closes(calls[at])));
                *tally = Tally {
                    calls: found.len(),
                    is_due: true,
                };
                (credit, shown.start) = (0, last);
            }
            None if tally.is_due => {}
            None => return None,
        },
        Window::BeforeFirst(edge) => {
            let first = *edge.find(calls).first()?;
            found.retain(|&at| at < first);
            shown = first.saturating_sub(EXCERPT_LINES - 1)..first + 1;
        }
    }
    let line = |at: usize| format!("{}. {}", at + 1, calls[at].describe());
    let how_many = |number: usize| match number {
        0 => "There was none.".to_owned(),
        1 => "There was one.".to_owned(),
        _ => format!("There were {number}."),
    };
    if times.max.is_some_and(|max| found.len() > max) {
        return Some((how_many(found.len()), found.into_iter().map(line).collect()));
    }
    (credit + found.len() < times.min)
        .then(|| (how_many(credit + found.len()), shown.map(line).collect()))
}

impl Observed {
    pub fn calls(&self) -> Vec<&ToolCall> {
        self.events
            .iter()
            .filter_map(|it| {
                if let Event::Call(call) = it {
                    Some(call)
                } else {
                    None
                }
            })
            .collect()
    }
}

impl Range {
    fn describe(self) -> String {
        match (self.min, self.max) {
            (min, None) => format!("at least {min}"),
            (_, Some(0)) => "none".into(),
            (0, Some(max)) => format!("at most {max}"),
            (min, Some(max)) if min == max => format!("exactly {min}"),
            (min, Some(max)) => format!("{min} to {max}"),
        }
    }
}

impl Content {
    fn fault(&self, texts: &[String]) -> Fault {
        let is_there = |wanted: &&Text| texts.iter().any(|text| wanted.is_in(text));
        let lines = || {
            texts
                .iter()
                .flat_map(|text| text.lines())
                .filter(|it| !it.trim().is_empty())
                .map(String::from)
        };
        if let Some(missing) = self.contains.iter().find(|wanted| !is_there(wanted)) {
            return Some((format!("{missing} is not in it."), lines().collect()));
        }
        let found = self.lacks.iter().find(is_there)?;
        Some((
            format!("{found} is in it."),
            lines().filter(|line| found.is_in(line)).collect(),
        ))
    }

    fn describe(&self) -> Vec<String> {
        let contains = self.contains.iter().map(|text| format!("contains {text}"));
        contains
            .chain(self.lacks.iter().map(|text| format!("lacks {text}")))
            .collect()
    }
}

/// The values at a dotted path. A list stands for its entries.
fn select<'a>(answer: &'a Value, field: &str) -> Vec<&'a Value> {
    field.split('.').fold(vec![answer], |values, key| {
        let entries = |value: &'a Value| {
            value[key]
                .as_array()
                .map_or(std::slice::from_ref(&value[key]), Vec::as_slice)
        };
        values
            .into_iter()
            .flat_map(entries)
            .filter(|value| !value.is_null())
            .collect()
    })
}

fn is_any(any: &[Text], value: &str) -> bool {
    any.iter().any(|text| text.is(value))
}

pub(super) fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}

/// The fields of an answer that hold something.
fn gist(answer: &Value) -> Vec<String> {
    let fields = answer.as_object().into_iter().flatten();
    let filled = fields.filter(|(_, value)| value.as_array().is_none_or(|list| !list.is_empty()));
    filled
        .map(|(name, value)| format!("{name}: {}", plain(value)))
        .collect()
}
