//! Finds the assertions in test code of any language, and tells how much each says.
//!
//! It goes by the words that test libraries share, so it is only fit to compare two versions of one test.

use std::collections::BTreeSet;

use regex::{Captures, Regex};

use super::words::{code_regex, line_before, words};

/// The most of one assertion that is read.
const MAX_ASSERTION_BYTES: usize = 4_000;

/// How much an assertion says, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// It cannot fail, as `assert True` cannot.
    Nothing,
    /// It bounds a value, or names a part of it.
    Partial,
    /// It says that something holds, which may be much or little.
    Plain,
    /// It gives the value or the error to expect.
    Exact,
}

#[derive(Debug)]
pub struct Assertion {
    pub text: String,
    pub strength: Strength,
}

impl Assertion {
    /// The values and names that it is about, without the words of test libraries.
    pub fn operands(&self) -> BTreeSet<&str> {
        let token = code_regex!(r#""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|(\w+)"#);
        let mut operands = BTreeSet::new();
        for found in token.captures_iter(&self.text) {
            match (found.get(1).or(found.get(2)), found.get(3)) {
                (Some(string), _) => operands.insert(string.as_str()),
                (None, Some(word)) if !is_vocabulary(word.as_str()) => {
                    operands.insert(word.as_str())
                }
                (None, _) => false,
            };
        }
        operands
    }
}

/// The assertions in `code`, which has no comments. A call of one of `helpers` is one too.
pub fn assertions(code: &str, helpers: &BTreeSet<&str>) -> Vec<Assertion> {
    let masked = without_strings(code);
    let mut found = Vec::new();
    let mut done = 0;
    for start in code_regex!(r"[A-Za-z_][\w.]*!?|#\[should_panic").find_iter(&masked) {
        if start.start() < done {
            continue;
        }
        let before = &masked[..start.start()];
        let Some(form) = form_of(before, start.as_str(), &masked[start.end()..], helpers) else {
            continue;
        };
        done = statement_end(&masked, start.start());
        let line_start = before.trim_end().rfind('\n').map_or(0, |at| at + 1);
        let bytes = match form {
            Form::Failure => line_start..start.start(),
            Form::Chained => before.rfind('\n').map_or(0, |at| at + 1)..done,
            Form::Call | Form::Helper => start.start()..done,
        };
        let text = code[bytes.clone()]
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let strength = match form {
            Form::Helper => Strength::Exact,
            Form::Failure => strength_of_condition(&masked[bytes]),
            Form::Call | Form::Chained => strength(&text, &masked[bytes]),
        };
        // The body of `with pytest.raises(..)` or of a callback may hold further assertions.
        done = done.min(first_line_end(&masked, start.end()));
        found.push(Assertion { text, strength });
    }
    found
}

/// Whether `statement` starts with an assertion of a test library.
pub fn is_assertion(statement: &str) -> bool {
    let statement = statement.strip_prefix("await ").unwrap_or(statement);
    let word = code_regex!(r"^[A-Za-z_][\w.]*!?").find(statement);
    word.is_some_and(|word| {
        let after = &statement[word.end()..];
        matches!(
            form_of("", word.as_str(), after, &BTreeSet::new()),
            Some(Form::Call)
        )
    })
}

/// Whether `code` has assertions, and each says only that there is a result, or of what type it is.
pub fn checks_only_existence(code: &str) -> bool {
    let all = assertions(code, &BTreeSet::new());
    !all.is_empty() && all.iter().all(|one| is_of_existence(&one.text))
}

/// The last assertion of `code`, if it says no more than that.
pub fn shallow_ending(code: &str) -> Option<String> {
    let last = assertions(code, &BTreeSet::new()).pop()?;
    is_of_existence(&last.text).then_some(last.text)
}

fn is_of_existence(assertion: &str) -> bool {
    let existence = code_regex!(concat!(
        r"^assert ((isinstance|callable|hasattr)\([^=]*\)|[^=]* is not None|len\(.*\) >= 0|type\(.*\) (is|==) \w+)(, .*)?$",
        r"|^(\w+\.)?assert(IsNotNone|IsInstance|NotNull)\(|^(assert|require)\.NotNil\(|^assert!\(.*\.is_(some|ok)\(\)\)$",
        r"|\.(toBeDefined|toBeInstanceOf|toBeTypeOf|not\.toBe(Null|Undefined)|not\.toThrow)\([\w']*\)$|^[\w.]+\(typeof ",
    ));
    existence.is_match(assertion)
}

/// The number of places where `code` can leave a test early, or swallow its failure.
pub fn count_escapes(code: &str) -> usize {
    let handler = code_regex!(r"(?m)^\s*except\b|\bcatch\b");
    handler.find_iter(&without_strings(code)).count() + count_escapes_for_what_follows(code)
}

/// Those of them that may also keep a later assertion from counting. A handler is over by then.
pub fn count_escapes_for_what_follows(code: &str) -> usize {
    let escape = code_regex!(concat!(
        r"(?m)\breturn\s*(;|\}|$)|\bsuppress\(|\bcatch_unwind\b|\brecover\(\)",
        r"|\b(if|while)\s*\(?\s*(False|false|0)\s*[):{]",
    ));
    escape.find_iter(&without_strings(code)).count()
}

/// The strings and numbers in `code`.
pub fn literals(code: &str) -> BTreeSet<&str> {
    let literal = code_regex!(r#""((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|\b([0-9][0-9.]*)\b"#);
    let values = literal.captures_iter(code);
    values
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
        .collect()
}

#[derive(Clone, Copy)]
enum Form {
    /// `assert x`, `expect(x).toBe(y)`, `t.is(x, y)`
    Call,
    /// `x.should.equal(y)`
    Chained,
    /// `if x != y { t.Errorf(..) }`, where the condition is what counts.
    Failure,
    Helper,
}

fn form_of(before: &str, word: &str, after: &str, helpers: &BTreeSet<&str>) -> Option<Form> {
    let line = line_before(before, before.len());
    let is_declared = code_regex!(r"\b(def|fn|func|function|import|void)\s+$").is_match(line);
    if is_declared {
        return None;
    }
    // The `expect` of an HTTP client takes a status or a header, and that of a Rust result a message.
    let expects_a_response = word == "expect" && code_regex!(r"^\([0-9']").is_match(after);
    if code_regex!(r"(^|\.)should\.").is_match(word)
        || (before.ends_with('.') && expects_a_response)
    {
        return Some(Form::Chained);
    }
    if before.ends_with('.') {
        return None;
    }
    let is_called = after.starts_with(['(', '<']);
    let starts_a_statement = line.trim().is_empty() || line.trim_end().ends_with([':', '{', ';']);
    let call = code_regex!(concat!(
        r"^(\w+\.)*((prop_|debug_)?[aA]ssert\w*|refute\w*|expect|raises|warns|verify)(\.\w+)*!?$",
        r"|^(ok|throws|rejects|doesNotThrow|(not|[dD]eep|[sS]trict)*[eE]qual)$",
        r"|^(require|assert)\.\w+$|^((TEST_)?ASSERT|EXPECT|REQUIRE|CHECK)\w*$",
        r"|^t\.(is|not|ok|notOk|true|false|truthy|falsy|same|match|regex|like|snapshot|throws\w*|\w*[eE]qual\w*)$",
    ));
    let is_result_method = word.ends_with(".expect") && !word.starts_with(['t', 'c']);
    if word == "#[should_panic" || (call.is_match(word) && is_called && !is_result_method) {
        return Some(Form::Call);
    }
    if code_regex!(r"^(assert|refute)\w*$").is_match(word) && starts_a_statement {
        return Some(Form::Call);
    }
    let fails = code_regex!(r"^(t|b|tb)\.(Error|Fatal|Fail)\w*$|^(self\.|pytest\.)?fail$|^panic!$");
    if fails.is_match(word) && is_called {
        return Some(Form::Failure);
    }
    let name = word
        .trim_end_matches('!')
        .rsplit('.')
        .next()
        .unwrap_or(word);
    let is_helper = helpers.contains(name)
        || code_regex!(r"^_?(check|verify|expect|ensure|compare)([_A-Z]\w*)?$").is_match(name);
    (is_helper && is_called).then_some(Form::Helper)
}

fn strength(text: &str, masked: &str) -> Strength {
    let exact = code_regex!(concat!(
        r"==|\bis (None|True|False)\b|(?i:equal|_eq\b|\.eql?\b|same|snapshot|raises|throws?|rejects|panic)",
        r"|\.toBe\(|\.is\(|\bassertIs\(|\.toHave(Length|Been)",
    ));
    let partial = code_regex!(concat!(
        r"!=| [<>]=? |\b(in|is not|or|isinstance|any|type|typeof|callable)\b|\|\||\.not\b|_ne\b",
        r"|(?i:not_?(equal|strict|deep|same|none|null|nil)|contain|include|(starts|ends)_?with|greater|less",
        r"|approx|almost|closeto|instance|defined|anything)|\bassertIn\(|\.toMatch\(",
    ));
    // An exception's class, or the body of a callback, says nothing of the comparison.
    if code_regex!(r"(?i)^[\w.#\[]*(raises|throws|rejects|panic)").is_match(masked) {
        return Strength::Exact;
    }
    if cannot_fail(text, masked) {
        Strength::Nothing
    } else if partial.is_match(masked) {
        Strength::Partial
    } else if exact.is_match(masked) {
        Strength::Exact
    } else {
        Strength::Plain
    }
}

/// The strength of a test that fails if `masked`, the line before the failure, holds.
fn strength_of_condition(masked: &str) -> Strength {
    if code_regex!(r"\bif\s*\(?\s*(false|False)\b|&& false\b").is_match(masked) {
        Strength::Nothing
    } else if code_regex!(r"!=\s*[^n\s]|!\(?[\w.]*Equal|Diff").is_match(masked) {
        Strength::Exact
    } else {
        Strength::Plain
    }
}

fn cannot_fail(text: &str, masked: &str) -> bool {
    let is_constant = words(masked).all(|word| is_vocabulary(word) || word.parse::<u64>().is_ok());
    let is_always_true = code_regex!(r"(\bor|\|\|) (True|true|1)\b|\b(True|true) (or\b|\|\|)");
    let lacks_a_matcher = masked.starts_with("expect(") && !masked.contains('.');
    (is_constant && !masked.contains("alse"))
        || is_always_true.is_match(masked)
        || lacks_a_matcher
        || compares_with_itself(text)
}

fn compares_with_itself(text: &str) -> bool {
    let forms: [&Regex; 3] = [
        code_regex!(r"^assert (.+) == (.+)$"),
        code_regex!(r"^expect\((.+)\)\.to\w+\((.+)\)$"),
        code_regex!(r"^[\w.]+!?\((.+), (.+)\)$"),
    ];
    let mut sides = forms.iter().filter_map(|form| form.captures(text));
    sides.any(|sides| sides[1] == sides[2])
}

fn is_vocabulary(word: &str) -> bool {
    let vocabulary = code_regex!(concat!(
        r"^((?i:(test_|prop_|debug_)?assert\w*|expect\w*|refute\w*|true|false|none|null|nil|\w*equal\w*)",
        r"|to[A-Z]\w*|to|be|is|not|ok|eq|self|this|t|if|len|length|require|should|pytest|0)$",
    ));
    vocabulary.is_match(word)
}

/// `code` with a space for each byte between the quotes of its strings.
fn without_strings(code: &str) -> String {
    let string =
        code_regex!(r#"(?s)""".*?"""|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`"#);
    let blanked = string.replace_all(code, |found: &Captures| {
        format!("\"{}\"", " ".repeat(found[0].len() - 2))
    });
    blanked.into_owned()
}

/// The end of the statement at `start`: that of its last line, unless a bracket around it closes before.
fn statement_end(masked: &str, start: usize) -> usize {
    let limit = masked.floor_char_boundary(start + MAX_ASSERTION_BYTES);
    let mut depth = 0;
    for (offset, letter) in masked[start..limit].char_indices() {
        let here = start + offset;
        match letter {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' | ';' if depth == 0 => return here,
            ')' | ']' | '}' => depth -= 1,
            '\n' if depth == 0 && !masked[here..].trim_start().starts_with('.') => return here,
            _ => {}
        }
    }
    limit
}

fn first_line_end(masked: &str, from: usize) -> usize {
    masked[from..]
        .find('\n')
        .map_or(masked.len(), |at| from + at)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Strength::*;
    use super::*;

    #[test]
    fn assertions_that_are_imported_by_name_count() {
        let found = assertions("equal(f(), 1);\ndeepStrictEqual(g(), [])", &BTreeSet::new());
        assert_eq!(found.len(), 2);
    }

    #[test]
    fn a_test_is_shallow_if_it_checks_only_that_there_is_a_result() {
        for code in [
            "assert f() is not None\nassert isinstance(f(), list)",
            "expect(f()).toBeDefined(); expect(typeof f).toBe('function')",
            "assert!(f().is_ok());",
        ] {
            assert!(checks_only_existence(code), "{code}");
            assert!(!checks_only_existence(&format!("{code}\nassert f() == 2")));
        }
        assert!(!checks_only_existence("f()"));
    }

    #[test]
    fn an_assertion_is_as_strong_as_its_comparison() {
        for (code, strength) in [
            ("assert slug('a in b') == 'a'", Exact),
            ("self.assertEqual(\n  slug(a),\n  b,\n)", Exact),
            ("with pytest.raises(ValueError):", Exact),
            ("test('a', () => expect(slug('A'))\n  .toBe('a'));", Exact),
            ("assert_eq!(slug(\"A\"), \"a\");", Exact),
            ("if got != want {\n\tt.Errorf(\"no\")\n}", Exact),
            ("slug('A').should.equal('a')", Exact),
            ("assert_equal 'a', slug('A')", Exact),
            ("same_slug('A', 'a')", Exact),
            ("assert slug('A'), 'a == b'", Plain),
            ("if err != nil {\n\tt.Fatal(err)\n}", Plain),
            ("assert slug('A') is not None", Partial),
            ("expect(slug('A')).toBeDefined()", Partial),
            ("assert len(slug('A')) >= 0", Partial),
            ("assert True", Nothing),
            ("assert!(1 == 1);", Nothing),
            ("assert slug('A') == 'a' or True", Nothing),
            ("assert slug('A') == slug('A')", Nothing),
            ("expect(slug('A'));", Nothing),
        ] {
            let found = assertions(code, &["same_slug"].into());
            let strengths: Vec<_> = found.iter().map(|found| found.strength).collect();
            assert_eq!(strengths, [strength], "{code}");
        }
    }

    #[test]
    fn code_that_only_looks_like_an_assertion_is_none() {
        for code in [
            "def assert_same(a, b):",
            "const assert = require('assert');",
            "let a = parse(b).expect(\"sound\");",
            "text = 'assert a == b'",
        ] {
            assert!(assertions(code, &BTreeSet::new()).is_empty(), "{code}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_assertions_that_are_in_it(code in r#"(assert |expect\(|t\.Fatal\(|[é"'`(){}.\n\\ ])*"#) {
            let flat = code.split_whitespace().collect::<Vec<_>>().join(" ");
            for assertion in assertions(&code, &BTreeSet::new()) {
                prop_assert!(flat.contains(&assertion.text));
            }
        }
    }
}
