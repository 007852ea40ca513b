//! Assertions as they are written in YAML. Whatever could only ever pass, such as a mistyped field, is refused.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::answer_rule::AnswerRule;
use super::assertion::{Assertion, Rule};
use super::call_rule::{CallRule, Window};
use super::expectation::{Content, Times};
use super::observed::plain_text;
use super::pattern::Calls;
use super::text::Text;
use super::tool_choice::{MCP_PREFIX, ToolChoice, ToolName};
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
    /// A kind (shell, read, search, edit or other), or a name such as `Write`, `mcp__docs` or `mcp__docs__get_*`.
    tool: Option<Texts>,
    /// Text in the call's command, path or arguments.
    input: Option<At<String>>,
    output: Option<At<String>>,
    succeeded: Option<bool>,
}

/// Reads a list of assertions. `answer` is the JSON Schema of the answer that they will be about.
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
    let mut assertions = Vec::new();
    for At {
        value: mut written,
        line,
    } in written
    {
        let why = written.why.take();
        let rule = written
            .into_rule(answer)
            .map_err(|problem| problem.on_line(line))?;
        let mut statement = rule.statement();
        if let Some(why) = why {
            statement += &format!(" ({})", why.trim());
        }
        assertions.push(Assertion {
            statement: one_line(&statement, 2000),
            line,
            rule,
        });
    }
    Ok(assertions)
}

impl WrittenAssertion {
    fn into_rule(mut self, schema: &Value) -> Result<Rule, Problem> {
        self.check_keys()?;
        let content = Content {
            contains: read_texts(self.contains.take())?,
            lacks: read_texts(self.lacks.take())?,
        };
        let times = self.times(&content)?;
        let window = read_window(self.after, self.before)?;
        Ok(if let Some(written) = self.called {
            Rule::Calls(CallRule {
                calls: read_calls(written)?,
                window,
                times,
            })
        } else if let Some(written) = self.never {
            Rule::Calls(CallRule {
                calls: read_calls(written)?,
                window,
                times: Times::NEVER,
            })
        } else if let Some(written) = self.changed {
            Rule::Changed(read_paths(written)?)
        } else if let Some(written) = self.unchanged {
            Rule::Unchanged(read_paths(written)?)
        } else if let Some(written) = self.only_changed {
            Rule::OnlyChanged(read_paths(written)?)
        } else if let Some(path) = self.file {
            if content.asks_nothing() {
                return Err(
                    path.problem("nothing is asked of the file", "Add `contains` or `lacks`.")
                );
            }
            Rule::File {
                path: path.file()?,
                content,
            }
        } else if let Some(field) = self.answer {
            let schema = schema_of_field(schema, &field)?;
            Rule::Answer(AnswerRule {
                field: field.value,
                filter: read_filter(self.filter.unwrap_or_default(), schema)?,
                is: self
                    .is
                    .map_or(Ok(Vec::new()), |values| read_choices(&values, schema))?,
                content,
                times,
            })
        } else if let Some(rubric) = self.judge {
            Rule::Judge(rubric.filled("the rubric")?)
        } else {
            Rule::MaxTokens(self.max_tokens.expect("`check_keys` found one subject"))
        })
    }

    /// How many calls or values there have to be. One is needed, unless the assertion only sets bounds or forbids.
    fn times(&self, content: &Content) -> Result<Times, Problem> {
        let may_be_none =
            self.is.is_none() && (self.at_most.is_some() || !content.lacks.is_empty());
        let min = self.at_least.unwrap_or(if may_be_none { 0 } else { 1 });
        if self.at_most.is_some_and(|max| max < min) {
            return Err(Problem::new(
                "`at_most` is less than what has to be there",
                "Raise it.",
            ));
        }
        if min == 0 && self.at_most.is_none() && content.asks_nothing() && self.is.is_none() {
            return Err(Problem::new(
                "`at_least: 0` always holds",
                "Raise it, or give `at_most`.",
            ));
        }
        Ok(Times {
            min,
            max: self.at_most,
        })
    }

    /// The one key that says what the assertion is about.
    fn subject(&self) -> Result<&'static str, Problem> {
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
        let mut given = subjects
            .iter()
            .filter(|(_, is_given)| *is_given)
            .map(|(name, _)| *name);
        match (given.next(), given.next()) {
            (Some(subject), None) => Ok(subject),
            (Some(one), Some(other)) => {
                let cause = format!("`{one}` and `{other}` are in one assertion");
                Err(Problem::new(cause, "Start each with its own `- `."))
            }
            (None, _) => {
                let fix = format!(
                    "Give it one of: {}.",
                    subjects.map(|(name, _)| name).join(", ")
                );
                Err(Problem::new("the assertion says nothing to check", fix))
            }
        }
    }

    /// Checks that there is one subject, and only keys that go with it.
    fn check_keys(&self) -> Result<(), Problem> {
        let subject = self.subject()?;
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
        for (key, is_given, subjects) in modifiers {
            if is_given && !subjects.contains(&subject) {
                return Err(Problem::new(
                    format!("`{key}` means nothing beside `{subject}`"),
                    format!("Use it with `{}`.", subjects.join("` or `")),
                ));
            }
        }
        Ok(())
    }
}

fn read_window(
    after: Option<At<OrText<WrittenCalls>>>,
    before: Option<At<OrText<WrittenCalls>>>,
) -> Result<Window, Problem> {
    match (after, before) {
        (Some(_), Some(_)) => Err(Problem::new(
            "it has both `after` and `before`",
            "Keep one.",
        )),
        (Some(edge), None) => Ok(Window::AfterLast(read_calls(edge)?)),
        (None, Some(edge)) => Ok(Window::BeforeFirst(read_calls(edge)?)),
        (None, None) => Ok(Window::Whole),
    }
}

fn read_calls(written: At<OrText<WrittenCalls>>) -> Result<Box<Calls>, Problem> {
    let says_nothing = written.problem(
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
    let calls = Calls {
        run: written
            .run
            .map_or(Ok(Vec::new()), |commands| commands.each(read_command))?,
        edit: written.edit.map_or(Ok(Vec::new()), read_paths)?,
        read: written.read.map_or(Ok(Vec::new()), read_paths)?,
        tool: written.tool.map(read_tools).transpose()?,
        input: written.input.as_ref().map(read_text).transpose()?,
        output: written.output.as_ref().map(read_text).transpose()?,
        succeeded: written.succeeded,
    };
    if calls == Calls::default() {
        return Err(says_nothing);
    }
    Ok(Box::new(calls))
}

fn read_command(written: &At<String>) -> Result<Text, Problem> {
    let command = read_text(written)?;
    if written.value.trim().starts_with(MCP_PREFIX) {
        return Err(written.problem(
            "this is a tool, and no shell command",
            "Write it as `{tool: NAME}`.",
        ));
    }
    if !command.is_one_command() {
        return Err(written.problem(
            "`run` is not one command",
            "Name one, without `;`, `&&` or `|`.",
        ));
    }
    Ok(command)
}

fn read_tools(written: Texts) -> Result<ToolChoice, Problem> {
    let is_empty = written.problem("the list of tools is empty", "Name a tool.");
    let mut names = written.each(read_tool)?;
    match names.len() {
        0 => Err(is_empty),
        1 => Ok(ToolChoice::One(names.remove(0))),
        _ => Ok(ToolChoice::Any(names)),
    }
}

fn read_tool(written: &At<String>) -> Result<ToolName, Problem> {
    let tool = ToolName(read_text(written)?);
    if let Some(sign) = tool.impossible_sign() {
        return Err(written.problem(
            format!("no tool has {} in its name", quoted(&sign.to_string())),
            "Give a name such as `mcp__docs__search`, a list, or a regular expression between slashes.",
        ));
    }
    if let Some(kind) = tool.misspelt_kind() {
        let name = written.value.trim();
        return Err(written.problem(
            format!("{} looks like a slip for `{kind}`", quoted(name)),
            format!("Mend it, or write `/^{name}$/` for a tool of that name."),
        ));
    }
    Ok(tool)
}

fn read_paths(written: Texts) -> Result<Vec<String>, Problem> {
    let is_empty = written.problem("the list of paths is empty", "Name a path, or `.` for all.");
    let paths = written.paths()?;
    if paths.is_empty() {
        return Err(is_empty);
    }
    Ok(paths)
}

fn read_texts(written: Option<Texts>) -> Result<Vec<Text>, Problem> {
    written.map_or(Ok(Vec::new()), |texts| texts.each(read_text))
}

fn read_text(written: &At<String>) -> Result<Text, Problem> {
    written.filled("a text to look for")?;
    Text::try_from(written.value.clone()).map_err(|error| {
        // The library's message draws the pattern over several lines, and gives the reason last.
        let message = error.to_string();
        let reason = message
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

/// Reads `where`, for entries that have this schema.
fn read_filter(
    written: BTreeMap<String, At<Value>>,
    schema: &Value,
) -> Result<BTreeMap<String, Vec<Text>>, Problem> {
    let mut filter = BTreeMap::new();
    for (key, values) in written {
        let field = At {
            value: key,
            line: values.line,
        };
        let choices = read_choices(&values, schema_of_field(schema, &field)?)?;
        filter.insert(field.value, choices);
    }
    Ok(filter)
}

/// The schema of the values at a dotted path.
fn schema_of_field<'a>(mut schema: &'a Value, field: &At<String>) -> Result<&'a Value, Problem> {
    for key in field.value.split('.') {
        let properties = &schema["properties"];
        let Some(found) = properties.get(key) else {
            let fix = match properties.as_object() {
                Some(known) => use_one_of(&known.keys().cloned().collect::<Vec<_>>()),
                None => "What comes before it has no fields. Remove it.".into(),
            };
            return Err(field.problem(format!("the answer has no field {}", quoted(key)), fix));
        };
        schema = found.get("items").unwrap_or(found);
    }
    Ok(schema)
}

/// Reads a value or a list of values, each of which a field with this schema must be able to have.
fn read_choices(written: &At<Value>, schema: &Value) -> Result<Vec<Text>, Problem> {
    let values = match &written.value {
        Value::Array(values) if !values.is_empty() => values.as_slice(),
        Value::Array(_) | Value::Object(_) | Value::Null => {
            return Err(
                written.problem("a value or a list of choices is expected here", "Give one.")
            );
        }
        value => std::slice::from_ref(value),
    };
    let possible: Vec<String> = match schema["enum"].as_array() {
        Some(names) => names.iter().map(plain_text).collect(),
        None if schema["type"] == "boolean" => vec!["true".into(), "false".into()],
        None => Vec::new(),
    };
    let mut choices = Vec::new();
    for value in values {
        let choice = read_text(&At {
            value: plain_text(value),
            line: written.line,
        })?;
        if !possible.is_empty() && !possible.iter().any(|name| choice.is(name)) {
            return Err(written.problem(
                format!("the field is never {choice}"),
                use_one_of(&possible),
            ));
        }
        choices.push(choice);
    }
    Ok(choices)
}

fn use_one_of(names: &[String]) -> String {
    format!("Use one of: {}.", names.join(", "))
}
