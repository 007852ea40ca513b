//! GitHub's `${{ }}` expressions, as far as their value is known before a run.

use std::iter::Peekable;
use std::vec::IntoIter;

use serde_json::{Map, Value};

use crate::text::compiled;

/// The text of a value that only a run could tell, such as a secret or another job's output. Whatever is made from it
/// holds it too, and never gets into a command.
pub const UNKNOWN: &str = "${{ … }}";
const MAX_NESTING: usize = 32;
/// Variables can be made of each other, and so double at each step.
const MAX_TEXT_BYTES: usize = 64 * 1024;
/// The contexts that are known in full, so that a missing key is null.
const COMPLETE: [&str; 4] = ["env", "inputs", "matrix", "vars"];

pub fn is_unknown(text: &str) -> bool {
    text.contains("${{")
}

/// What expressions can refer to: `matrix`, `env`, `github` and so on.
#[derive(Clone)]
pub struct Contexts(pub Value);

impl Contexts {
    /// `value` with all of its expressions filled in. A string that is one expression takes that one's type.
    pub fn resolve(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => match only_expression(text) {
                Some(expression) => self.evaluate(expression),
                None => self.fill(text).into(),
            },
            Value::Array(items) => items.iter().map(|item| self.resolve(item)).collect(),
            Value::Object(map) => {
                let entries = map
                    .iter()
                    .map(|(key, item)| (key.clone(), self.resolve(item)));
                Value::Object(entries.collect::<Map<_, _>>())
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
        }
    }

    pub fn text(&self, value: &Value) -> String {
        text_of(&self.resolve(value))
    }

    /// Whether an `if` lets its job or step run. It does if it is absent, or if only a run could tell.
    pub fn holds(&self, condition: &Value) -> bool {
        match condition {
            Value::Null => true,
            Value::String(text) if !is_unknown(text) => is_truthy(&self.evaluate(text)),
            other => is_truthy(&self.resolve(other)),
        }
    }

    fn fill(&self, mut text: &str) -> String {
        let mut filled = String::new();
        while let Some((before, rest)) = text.split_once("${{")
            && let Some((expression, after)) = rest.split_once("}}")
        {
            filled += before;
            filled += &text_of(&self.evaluate(expression));
            if filled.len() > MAX_TEXT_BYTES {
                return UNKNOWN.into();
            }
            text = after;
        }
        filled + text
    }

    fn evaluate(&self, expression: &str) -> Value {
        let token = compiled!(
            r"'(?:[^']|'')*'|[0-9][0-9.]*|[A-Za-z_][A-Za-z0-9_-]*|[=!<>]=|&&|\|\||[^ \t\r\n]"
        );
        let tokens: Vec<_> = token
            .find_iter(expression)
            .map(|found| found.as_str())
            .collect();
        let mut parser = Parser {
            tokens: tokens.into_iter().peekable(),
            contexts: &self.0,
            nesting: 0,
        };
        match parser.either() {
            Some(value) if parser.tokens.next().is_none() => value,
            _ => UNKNOWN.into(),
        }
    }
}

fn only_expression(text: &str) -> Option<&str> {
    let inner = text.trim().strip_prefix("${{")?.strip_suffix("}}")?;
    (!inner.contains("${{")).then_some(inner)
}

/// A value as GitHub puts it into text.
pub fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(holds) => *holds,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(_) | Value::Object(_) => true,
    }
}

fn cannot_be_told(value: &Value) -> bool {
    value.as_str().is_some_and(is_unknown)
}

/// Evaluates as it parses. Each method gives `None` for what is no expression.
struct Parser<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    contexts: &'a Value,
    nesting: usize,
}

impl Parser<'_> {
    fn takes(&mut self, token: &str) -> bool {
        self.tokens.next_if_eq(&token).is_some()
    }

    /// `a || b`. What follows an unknown value is mostly its default.
    fn either(&mut self) -> Option<Value> {
        let mut left = self.both()?;
        while self.takes("||") {
            let right = self.both()?;
            if !is_truthy(&left) || (cannot_be_told(&left) && is_truthy(&right)) {
                left = right;
            }
        }
        Some(left)
    }

    fn both(&mut self) -> Option<Value> {
        let mut left = self.comparison()?;
        while self.takes("&&") {
            let right = self.comparison()?;
            if is_truthy(&left) {
                left = right;
            }
        }
        Some(left)
    }

    fn comparison(&mut self) -> Option<Value> {
        let is_operator = |token: &&str| ["==", "!=", "<", "<=", ">", ">="].contains(token);
        let mut left = self.operand()?;
        while let Some(operator) = self.tokens.next_if(is_operator) {
            left = compare(&left, operator, &self.operand()?).into();
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<Value> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return None;
        }
        let value = match self.tokens.next()? {
            "!" => match self.operand()? {
                unknown if cannot_be_told(&unknown) => unknown,
                known => (!is_truthy(&known)).into(),
            },
            "(" => {
                let inner = self.either()?;
                self.takes(")").then_some(inner)?
            }
            quoted if quoted.starts_with('\'') => {
                quoted.get(1..quoted.len() - 1)?.replace("''", "'").into()
            }
            name if self.takes("(") => {
                let result = call(&name.to_lowercase(), &self.arguments()?);
                self.properties(result, true)?
            }
            word => match serde_json::from_str(word) {
                Ok(literal) => literal,
                Err(_) => self.properties(self.contexts[word].clone(), COMPLETE.contains(&word))?,
            },
        };
        self.nesting -= 1;
        Some(value)
    }

    fn arguments(&mut self) -> Option<Vec<Value>> {
        let mut arguments = Vec::new();
        while !self.takes(")") {
            arguments.push(self.either()?);
            self.takes(",");
        }
        Some(arguments)
    }

    /// Follows `.key` and `[key]` into `value`.
    fn properties(&mut self, mut value: Value, is_complete: bool) -> Option<Value> {
        loop {
            let key = if self.takes(".") {
                self.tokens.next()?.to_owned()
            } else if self.takes("[") {
                let key = text_of(&self.either()?);
                self.takes("]").then_some(key)?
            } else {
                return Some(value);
            };
            value = match property(&value, &key) {
                Some(found) => found.clone(),
                // Galley starts with nothing cached.
                None if key == "cache-hit" => Value::Null,
                None if is_complete && !cannot_be_told(&value) => Value::Null,
                None => UNKNOWN.into(),
            };
        }
    }
}

fn property<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    if let Value::Array(items) = value {
        return items.get(key.parse::<usize>().ok()?);
    }
    let mut entries = value.as_object()?.iter();
    let (_, found) = entries.find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    Some(found)
}

fn compare(left: &Value, operator: &str, right: &Value) -> bool {
    if cannot_be_told(left) || cannot_be_told(right) {
        // An earlier job is taken to have succeeded, and to have found that there is work to do. A name, such as an
        // author's or a label's, is taken to be another.
        let mut sides = [left, right].into_iter();
        let is_equal = sides.any(|side| side == "true" || side == "success" || side == false);
        return is_equal == (operator == "==");
    }
    let order = match (left, right) {
        (Value::String(left), Value::String(right)) => {
            Some(left.to_lowercase().cmp(&right.to_lowercase()))
        }
        _ => number_of(left).partial_cmp(&number_of(right)),
    };
    let Some(order) = order else {
        return operator == "!=";
    };
    match operator {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        _ => order.is_ge(),
    }
}

/// GitHub compares values of different types as numbers.
fn number_of(value: &Value) -> f64 {
    match value {
        _ if !is_truthy(value) => 0.0,
        Value::Bool(_) => 1.0,
        other => text_of(other).parse().unwrap_or(f64::NAN),
    }
}

fn call(function: &str, arguments: &[Value]) -> Value {
    let lower = |value: &Value| text_of(value).to_lowercase();
    match (function, arguments) {
        ("always" | "success", []) => true.into(),
        ("failure" | "cancelled", []) => false.into(),
        ("contains", [Value::Array(items), item]) => items
            .iter()
            .any(|listed| compare(listed, "==", item))
            .into(),
        ("contains", [whole, part]) => lower(whole).contains(&lower(part)).into(),
        ("startswith", [whole, part]) => lower(whole).starts_with(&lower(part)).into(),
        ("endswith", [whole, part]) => lower(whole).ends_with(&lower(part)).into(),
        ("format", [template, values @ ..]) => format(&text_of(template), values).into(),
        ("join", [Value::Array(items), separator @ ..]) => {
            let items: Vec<_> = items.iter().map(text_of).collect();
            items
                .join(&separator.first().map_or(",".into(), text_of))
                .into()
        }
        ("fromjson", [json]) => serde_json::from_str(&text_of(json)).unwrap_or(UNKNOWN.into()),
        _ => UNKNOWN.into(),
    }
}

fn format(template: &str, values: &[Value]) -> String {
    let mut text = template.to_owned();
    for (index, value) in values.iter().enumerate() {
        text = text.replace(&format!("{{{index}}}"), &text_of(value));
        if text.len() > MAX_TEXT_BYTES {
            return UNKNOWN.into();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn contexts() -> Contexts {
        Contexts(
            json!({"matrix": {"os": "Ubuntu", "go": 22, "db": {"url": "x"}}, "github": {"event_name": "push"}}),
        )
    }

    #[test]
    fn values_are_filled_in_as_github_would() {
        let cases = [
            (
                "${{ matrix.os }}-latest, 1.${{matrix.go}}",
                "Ubuntu-latest, 1.22",
            ),
            ("${{ matrix.tox || format('py{0}', matrix.go) }}", "py22"),
            (
                "${{ matrix.os == 'ubuntu' && matrix.go < 24 && '-v' || '' }}",
                "-v",
            ),
            (
                "${{ matrix['db'].url }} ${{ fromJSON('[\"it''s\"]')[0] }}",
                "x it's",
            ),
            ("${{ github.event.inputs.level || 'info' }}", "info"),
            (
                "echo ${{ github.event.pull_request.title }}",
                "echo ${{ … }}",
            ),
            ("${{ matrix.os == }}", UNKNOWN),
        ];
        for (text, filled) in cases {
            assert_eq!(contexts().text(&text.into()), filled);
        }
    }

    #[test]
    fn a_condition_is_judged_for_an_ordinary_run_that_goes_well() {
        let cases = [
            ("needs.changes.outputs.source == 'true'", true),
            ("steps.cache.outputs.cache-hit != 'true'", true),
            (
                "${{ !contains(github.head_ref, 'docs') && !github.event.pull_request.draft }}",
                true,
            ),
            ("github.event.pull_request.draft == false", true),
            ("github.actor == 'dependabot[bot]'", false),
            ("github.event_name == 'schedule' || failure()", false),
            ("matrix.coverage != ''", false),
        ];
        for (condition, holds) in cases {
            assert_eq!(contexts().holds(&condition.into()), holds, "{condition}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn text_around_any_expression_stays(expression in r"(matrix|\.|os|'|é|\(|\)|\[|!|==|&&|,|format| |1){0,12}") {
            let filled = contexts().text(&format!("a ${{{{ {expression} }}}} z").into());
            prop_assert!(filled.starts_with("a ") && filled.ends_with(" z"));
        }
    }
}
