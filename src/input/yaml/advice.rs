//! Words the parser's errors as a cause and a fix.

use serde_json::Value;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::keys::{collect_keys, snake_case};
use super::parser::{MAX_DEPTH, MAX_NODES, line_of};
use crate::input::problem::{Problem, headline, quoted};

/// From this likeness on, on a scale from 0 to 1, an unknown key is taken for a slip of the pen.
const LIKELY_MEANT: f64 = 0.7;

/// The problem behind `error`, which came of reading `text` as the format that `schema` describes.
pub fn problem_of(error: &Error, text: &str, schema: &Value) -> Problem {
    let line = error.location().and_then(line_of);
    let faulty_line = line.and_then(|line| text.lines().nth(line - 1));
    let problem = faulty_line
        .and_then(typo)
        .unwrap_or_else(|| explain(error.original_error(), schema));
    problem.on_line(line)
}

/// A cause that shows in the faulty line, but not in what the parser makes of it.
fn typo(line: &str) -> Option<Problem> {
    let after_key =
        line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || " -_".contains(c));
    match after_key.chars().next()? {
        '`' if line.starts_with("```") => Some(Problem::new(
            "a Markdown code fence is not YAML",
            "Remove it, or in an issue its indent.",
        )),
        '\u{3000}' | '：' => Some(Problem::new(
            "the line has a full-width space or colon",
            "Use the ASCII one.",
        )),
        _ => None,
    }
}

fn explain(error: &Error, schema: &Value) -> Problem {
    match error {
        Error::SerdeUnknownField {
            field, expected, ..
        } => Problem::new(
            format!("unknown key {}", quoted(field)),
            advise_on_key(field, expected, schema),
        ),
        Error::SerdeMissingField { field, .. } => {
            Problem::new(format!("`{field}` is missing"), "Add it.")
        }
        Error::DuplicateMappingKey { key, .. } => {
            let key = key.as_deref().map_or("a key".into(), quoted);
            Problem::new(format!("{key} is given twice"), "Keep one.")
        }
        Error::NullIntoString { .. } => {
            Problem::new("a value is empty", "Fill it in or remove it.")
        }
        Error::InvalidScalar { ty, .. } => match *ty {
            "boolean" | "bool" => Problem::new(
                "the value is neither true nor false",
                "Write `true` or `false`.",
            ),
            "floating point" => Problem::new(
                "the value is not a number",
                "Write digits with no unit, such as `2.5`.",
            ),
            _ => Problem::new(
                "the value is not a whole number in range",
                "Write digits with no sign or unit.",
            ),
        },
        Error::Unexpected { expected, .. } if expected.contains("sequence") => {
            Problem::new("a list is expected here", "Start each entry with `- `.")
        }
        Error::Unexpected { expected, .. } if expected.contains("mapping") => Problem::new(
            "`key: value` pairs are expected here",
            "Put a space after each colon and check the indentation.",
        ),
        Error::Unexpected { .. } => Problem::new(
            "a single value is expected here",
            "Put it in quotes if it holds `: ` or starts with `[` or `{`.",
        ),
        Error::UnknownAnchor { .. } => Problem::new(
            "YAML takes a leading `*` for an alias",
            "Put the value in quotes.",
        ),
        Error::SerdeInvalidType { unexpected, .. } => Problem::new(
            format!("{} does not fit here", headline(unexpected, 80)),
            "Put it in quotes if it is text.",
        ),
        Error::MultipleDocuments { .. } => Problem::new(
            "there is more than one YAML document",
            "Remove the `---` between them.",
        ),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => Problem::new(
            "the YAML is too large or too deep",
            format!("Keep it within {MAX_NODES} values and {MAX_DEPTH} levels, aliases included."),
        ),
        _ => {
            let message = headline(&UserMessageFormatter.format_message(error), 200);
            let fix = "Indent with spaces, and put quotes around text that holds `: ` or starts with punctuation.";
            Problem::new(format!("the YAML cannot be read: {message}"), fix)
        }
    }
}

/// The fix for the unknown key `written`, in a place that takes the keys `expected`.
fn advise_on_key(written: &str, expected: &[&str], schema: &Value) -> String {
    let key = snake_case(&headline(written, 80));
    let mut known = Vec::new();
    collect_keys(schema, "", &mut known);
    // Keys that are accepted and ignored are no help.
    let nearest = expected
        .iter()
        .filter(|expected| known.iter().any(|(_, name)| name == *expected))
        .max_by(|one, other| likeness(&key, one).total_cmp(&likeness(&key, other)));
    let right_parent = known
        .iter()
        .find(|(_, name)| *name == key)
        .map(|(parent, _)| *parent);
    match (nearest, right_parent) {
        (Some(name), _) if likeness(&key, name) >= LIKELY_MEANT => {
            format!("Did you mean `{name}`?")
        }
        (_, Some("")) => "It belongs at the top level.".into(),
        (_, Some(parent)) => format!("It belongs under `{parent}`."),
        _ if written.contains(' ') => {
            "If this is text, put the whole line in quotes, because it holds a colon.".into()
        }
        (Some(name), None) => format!("Remove it; the nearest known key is `{name}`."),
        (None, None) => "Remove it.".into(),
    }
}

/// How much `key` looks like the known key `name`. One whole word of `name` is enough.
fn likeness(key: &str, name: &str) -> f64 {
    let likeness = strsim::normalized_damerau_levenshtein(key, name);
    if name.split('_').any(|word| word == key) {
        likeness.max(LIKELY_MEANT)
    } else {
        likeness
    }
}
