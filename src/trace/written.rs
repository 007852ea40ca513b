//! Assertions as they are written in YAML. Whatever could only ever pass, such as a mistyped field, is refused.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Tool;
use super::assertion::{Assertion, Content, Range, Rule, Window, plain};
use super::pattern::{Calls, Text};
use crate::input::yaml::{At, OrText, Texts};
use crate::input::{Problem, quoted};
use crate::text::one_line;

const MAX_ASSERTIONS: usize = 100;

/// One assertion. Text is looked for as it stands, or as a regular expression if it is between slashes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WrittenAssertion {
    /// A call that must be made. A command alone stands for `{run: command}`.
    called: Option<At<OrText<WrittenCalls>>>,
    /// A call that must not be made.
    never: Option<At<OrText<WrittenCalls>>>,
    /// Count only the calls after the last one like this.
    after: Option<At<OrText<WrittenCalls>>>,
    /// Count only the calls before the first one like this.
    before: Option<At<OrText<WrittenCalls>>>,
    /// Paths that must each hold a changed file.
    changed: Option<Texts>,
    /// Paths that must hold none.
    unchanged: Option<Texts>,
    /// The paths outside which nothing may change.
    only_changed: Option<Texts>,
    /// A file whose content at the end is tested with `contains` and `lacks`.
    file: Option<At<String>>,
    /// A field of the answer, such as `status` or `findings.path`.
    answer: Option<At<String>>,
    /// Keep only the entries whose fields have one of these values.
    #[serde(rename = "where")]
    filter: Option<BTreeMap<String, At<Value>>>,
    /// The value of the field, or a list of choices.
    is: Option<At<Value>>,
    contains: Option<Texts>,
    lacks: Option<Texts>,
    /// Of calls, or of a field's entries.
    at_least: Option<usize>,
    at_most: Option<usize>,
    max_tokens: Option<u64>,
    /// A rubric by which a model grades the trace. Only in eval cases.
    judge: Option<At<String>>,
    /// Shown with the assertion, to the agent too.
    why: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenCalls {
    /// Words of a shell command, or a list of choices.
    run: Option<Texts>,
    /// Paths, of which the call changed one by any means.
    edit: Option<Texts>,
    /// Paths, of which the call read one, with a tool or in the shell.
    read: Option<Texts>,
    #[schemars(with = "Option<Tool>")]
    tool: Option<At<String>>,
    /// Text in the call's command, path or arguments.
    input: Option<At<String>>,
    output: Option<At<String>>,
    succeeded: Option<bool>,
}

/// `answer` is the JSON Schema of the answer that the assertions will be about.
pub fn read_assertions(
    written: Vec<At<WrittenAssertion>>,
    answer: &Value,
) -> Result<Vec<Assertion>, Problem> {
    if let Some(extra) = written.get(MAX_ASSERTIONS) {
        return Err(extra.problem(
            format!("there are more than {MAX_ASSERTIONS} assertions"),
            "Keep fewer.",
        ));
    }
    let read = |At {
                    value: mut written,
                    line,
                }: At<WrittenAssertion>| {
        let why = written
            .why
            .take()
            .map(|why| format!(" ({})", why.trim()))
            .unwrap_or_default();
        let rule = written
            .rule(answer)
            .map_err(|problem| problem.on_line(line))?;
        Ok(Assertion {
            statement: one_line(&(rule.statement() + &why), 2000),
            line,
            rule,
        })
    };
    written.into_iter().map(read).collect()
}

impl WrittenAssertion {
    fn rule(self, schema: &Value) -> Result<Rule, Problem> {
        self.check_keys()?;
        let texts = |texts: Option<Texts>| texts.map_or(Ok(Vec::new()), |texts| texts.each(text));
        let content = Content {
            contains: texts(self.contains)?,
            lacks: texts(self.lacks)?,
        };
        let is_blank = content.contains.is_empty() && content.lacks.is_empty();
        let may_be_none = self.at_most.is_some() || !content.lacks.is_empty();
        let min = self
            .at_least
            .unwrap_or(usize::from(!may_be_none || self.is.is_some()));
        let times = Range {
            min,
            max: self.at_most,
        };
        if times.max.is_some_and(|max| max < min) {
            return Err(Problem::new(
                "`at_most` is less than what has to be there",
                "Raise it.",
            ));
        }
        if min == 0 && times.max.is_none() && is_blank && self.is.is_none() {
            return Err(Problem::new(
                "`at_least: 0` always holds",
                "Raise it, or give `at_most`.",
            ));
        }
        let window = match (self.after, self.before) {
            (Some(_), Some(_)) => {
                return Err(Problem::new(
                    "it has both `after` and `before`",
                    "Keep one.",
                ));
            }
            (Some(edge), _) => Window::AfterLast(calls(edge)?),
            (_, Some(edge)) => Window::BeforeFirst(calls(edge)?),
            _ => Window::Whole,
        };
        Ok(if let Some(written) = self.called {
            Rule::Calls {
                calls: calls(written)?,
                window,
                times,
            }
        } else if let Some(written) = self.never {
            Rule::Calls {
                calls: calls(written)?,
                window,
                times: Range {
                    min: 0,
                    max: Some(0),
                },
            }
        } else if let Some(written) = self.changed {
            Rule::Changed(paths(written)?)
        } else if let Some(written) = self.unchanged {
            Rule::Unchanged(paths(written)?)
        } else if let Some(written) = self.only_changed {
            Rule::OnlyChanged(paths(written)?)
        } else if let Some(path) = self.file {
            if is_blank {
                return Err(
                    path.problem("nothing is asked of the file", "Add `contains` or `lacks`.")
                );
            }
            Rule::File {
                path: path.file()?,
                content,
            }
        } else if let Some(field) = self.answer {
            let schema = field_of(schema, &field)?;
            let condition = |(key, values): (String, At<Value>)| {
                let schema = field_of(
                    schema,
                    &At {
                        value: key.clone(),
                        line: values.line,
                    },
                )?;
                Ok((key, choices(&values, schema)?))
            };
            Rule::Answer {
                filter: self
                    .filter
                    .into_iter()
                    .flatten()
                    .map(condition)
                    .collect::<Result<_, Problem>>()?,
                is: self
                    .is
                    .map_or(Ok(Vec::new()), |values| choices(&values, schema))?,
                field: field.value,
                content,
                times,
            }
        } else if let Some(rubric) = self.judge {
            Rule::Judge(rubric.filled("the rubric")?)
        } else {
            Rule::MaxTokens(self.max_tokens.expect("`check_keys` found one subject"))
        })
    }

    /// There is one subject, and only keys that go with it.
    fn check_keys(&self) -> Result<(), Problem> {
        let subjects = [
            ("called", self.called.is_some()),
            ("never", self.never.is_some()),
            ("changed", self.changed.is_some()),
            ("unchanged", self.unchanged.is_some()),
            ("only_changed", self.only_changed.is_some()),
            ("file", self.file.is_some()),
            ("answer", self.answer.is_some()),
            ("max_tokens", self.max_tokens.is_some()),
            ("judge", self.judge.is_some()),
        ];
        let subject = match subjects
            .iter()
            .filter(|(_, is_given)| *is_given)
            .collect::<Vec<_>>()[..]
        {
            [(subject, _)] => subject,
            [(one, _), (other, _), ..] => {
                let cause = format!("`{one}` and `{other}` are in one assertion");
                return Err(Problem::new(cause, "Start each with its own `- `."));
            }
            [] => {
                let fix = format!(
                    "Give it one of: {}.",
                    subjects.map(|(name, _)| name).join(", ")
                );
                return Err(Problem::new("the assertion says nothing to check", fix));
            }
        };
        let modifiers: [(&str, bool, &[&str]); 8] = [
            ("after", self.after.is_some(), &["called", "never"]),
            ("before", self.before.is_some(), &["called", "never"]),
            ("at_least", self.at_least.is_some(), &["called", "answer"]),
            ("at_most", self.at_most.is_some(), &["called", "answer"]),
            ("contains", self.contains.is_some(), &["file", "answer"]),
            ("lacks", self.lacks.is_some(), &["file", "answer"]),
            ("where", self.filter.is_some(), &["answer"]),
            ("is", self.is.is_some(), &["answer"]),
        ];
        match modifiers
            .iter()
            .find(|(_, is_given, fits)| *is_given && !fits.contains(subject))
        {
            Some((key, _, fits)) => Err(Problem::new(
                format!("`{key}` means nothing beside `{subject}`"),
                format!("Use it with `{}`.", fits.join("` or `")),
            )),
            None => Ok(()),
        }
    }
}

fn calls(written: At<OrText<WrittenCalls>>) -> Result<Box<Calls>, Problem> {
    let empty = written.problem(
        "it does not say which calls it means",
        "Give `run`, `edit`, `read` or `tool`.",
    );
    let written = written.expand(|At { value, line }| WrittenCalls {
        run: Some(At {
            value: OrText::Text(value),
            line,
        }),
        ..WrittenCalls::default()
    });
    let command = |written: &At<String>| {
        let several = || {
            written.problem(
                "`run` is not one command",
                "Name one, without `;`, `&&` or `|`.",
            )
        };
        Some(text(written)?)
            .filter(Text::is_one_command)
            .ok_or_else(several)
    };
    let calls = Calls {
        run: written
            .run
            .map_or(Ok(Vec::new()), |all| all.each(command))?,
        edit: written.edit.map_or(Ok(Vec::new()), paths)?,
        read: written.read.map_or(Ok(Vec::new()), paths)?,
        tool: written.tool.map(|tool| tool.choice("tool")).transpose()?,
        input: written.input.as_ref().map(text).transpose()?,
        output: written.output.as_ref().map(text).transpose()?,
        succeeded: written.succeeded,
    };
    if calls == Calls::default() {
        Err(empty)
    } else {
        Ok(Box::new(calls))
    }
}

fn paths(written: Texts) -> Result<Vec<String>, Problem> {
    let empty = written.problem("the list of paths is empty", "Name a path, or `.` for all.");
    Some(written.paths()?)
        .filter(|paths| !paths.is_empty())
        .ok_or(empty)
}

fn text(written: &At<String>) -> Result<Text, Problem> {
    written.filled("a text to look for")?;
    Text::try_from(written.value.clone()).map_err(|error| {
        let error = error.to_string();
        let reason = error
            .rsplit("error: ")
            .next()
            .unwrap_or_default()
            .trim_end_matches('.');
        let cause = format!(
            "{} is not a regular expression: {reason}",
            quoted(&written.value)
        );
        written.problem(
            cause,
            "Mend it, or drop the slashes to look for plain text.",
        )
    })
}

/// The schema of the values at a dotted path.
fn field_of<'a>(schema: &'a Value, field: &At<String>) -> Result<&'a Value, Problem> {
    field.value.split('.').try_fold(schema, |schema, key| {
        let found = schema["properties"].get(key).ok_or_else(|| {
            let fix = match schema["properties"].as_object() {
                Some(known) => {
                    format!(
                        "Use one of: {}.",
                        known.keys().cloned().collect::<Vec<_>>().join(", ")
                    )
                }
                None => "What comes before it has no fields. Remove it.".into(),
            };
            field.problem(format!("the answer has no field {}", quoted(key)), fix)
        })?;
        Ok(found.get("items").unwrap_or(found))
    })
}

fn choices(written: &At<Value>, schema: &Value) -> Result<Vec<Text>, Problem> {
    let possible: Vec<_> = match schema["enum"].as_array() {
        Some(names) => names.iter().map(plain).collect(),
        None if schema["type"] == "boolean" => vec!["true".into(), "false".into()],
        None => Vec::new(),
    };
    let read = |value: &Value| {
        let choice = text(&At {
            value: plain(value),
            line: written.line,
        })?;
        if !possible.is_empty() && !possible.iter().any(|name| choice.is(name)) {
            let fix = format!("Use one of: {}.", possible.join(", "));
            return Err(written.problem(format!("the field is never {choice}"), fix));
        }
        Ok(choice)
    };
    match &written.value {
        Value::Array(values) if !values.is_empty() => values.iter().map(read).collect(),
        Value::Array(_) | Value::Object(_) | Value::Null => {
            Err(written.problem("a value or a list of choices is expected here", "Give one."))
        }
        value => Ok(vec![read(value)?]),
    }
}
