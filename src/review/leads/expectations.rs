//! Leads from what tests expect: assertions that are gone, and their values turning up in source.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{FileChange, Found, LeadKind, Line, Moved};
use crate::text::code_pattern;

/// The most lines that one wrapped assertion is read across.
const MAX_STATEMENT_LINES: usize = 20;

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    code_pattern(concat!(
        r"^assert\b|\b(prop_|debug_)?assert\w*!?\(|\b(assert|require)\.\w+\(|(^|[^.\w])expect\(|\bpytest\.(raises|warns)\(",
        r"|\bt\.(Error|Fatal)f?\(|\.should[.(]|^#\[should_panic",
    ))
});
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    code_pattern(r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|\b([0-9][0-9_.]*[0-9])\b"#)
});
/// What stands before a literal that is compared or returned, and after one that is compared or looked up.
static BEFORE_SPECIAL_CASE: LazyLock<Regex> =
    LazyLock::new(|| code_pattern(r"(==|\bcase|\breturn|\.equals\(|\bin\s*[(\[{])\s*$"));
static AFTER_SPECIAL_CASE: LazyLock<Regex> =
    LazyLock::new(|| code_pattern(r#"^\s*(==|=>|->|\.equals\(|:\s*["'0-9])"#));

pub(super) fn removed_assertions<'a>(code: &[&'a FileChange], found: &mut Found<'a>) {
    let mut moved = Moved::new(code.iter().flat_map(|change| assertions(&change.added)));
    for change in code {
        for assertion in assertions(&change.removed).filter(|assertion| !moved.excuses(assertion)) {
            found.add(change, LeadKind::RemovedAssertion, None, &assertion);
        }
    }
}

/// The assertions among `lines`, each joined with the lines that it is wrapped over.
fn assertions(lines: &[Line]) -> impl Iterator<Item = String> {
    let starts = lines.iter().enumerate();
    let starts = starts.filter(|(_, line)| {
        line.in_test && !line.is_comment() && ASSERTION.is_match(line.text.trim())
    });
    starts.map(|(start, first)| {
        let (mut statement, mut open) = (String::new(), 0);
        for (offset, line) in (0..).zip(&lines[start..]).take(MAX_STATEMENT_LINES) {
            if offset > 0 && (open <= 0 || line.number.checked_sub(first.number) != Some(offset)) {
                break;
            }
            statement.extend([line.text.trim(), " "]);
            open +=
                line.text.matches('(').count() as isize - line.text.matches(')').count() as isize;
        }
        statement
    })
}

pub(super) fn test_literals<'a>(code: &[&'a FileChange], found: &mut Found<'a>) {
    let values = |side: fn(&FileChange) -> &[Line], in_test: bool| -> HashSet<&str> {
        let lines = code
            .iter()
            .flat_map(|change| side(change))
            .filter(|line| line.in_test == in_test);
        lines
            .flat_map(|line| literals(&line.text))
            .map(|(_, value, _)| value)
            .collect()
    };
    let (tested, already_in_source) = (
        values(|change| &change.added, true),
        values(|change| &change.removed, false),
    );
    for change in code {
        for line in change
            .added
            .iter()
            .filter(|line| !line.in_test && !line.is_comment())
        {
            let special_case = literals(&line.text).any(|(before, value, after)| {
                tested.contains(value)
                    && !already_in_source.contains(value)
                    && (BEFORE_SPECIAL_CASE.is_match(before) || AFTER_SPECIAL_CASE.is_match(after))
            });
            if special_case {
                found.add(change, LeadKind::TestLiteral, Some(line.number), &line.text);
            }
        }
    }
}

/// The distinctive literals of a line, each with the text before and after it.
fn literals(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    LITERAL.captures_iter(text).filter_map(|literal| {
        let (whole, value) = (
            literal.get(0)?,
            literal.iter().skip(1).flatten().next()?.as_str(),
        );
        // One word is a key or an option, and a round number a limit, that tests and source rightly share.
        let distinctive = if literal.get(3).is_some() {
            value.trim_matches(['0', '_', '.']).len() >= 4
        } else {
            value.len() >= 5
                && !value
                    .chars()
                    .all(|letter| letter.is_ascii_alphabetic() || "_-.".contains(letter))
        };
        distinctive.then(|| (&text[..whole.start()], value, &text[whole.end()..]))
    })
}
