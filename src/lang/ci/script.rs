//! Cuts a shell script into its statements, and those into commands. It never fails: what it cannot cut stays whole.

use std::ops::Range;

use crate::text::compiled;

const OPENERS: [&str; 6] = ["if", "for", "while", "until", "case", "{"];
const CLOSERS: [&str; 4] = ["fi", "done", "esac", "}"];
/// Words after which a command begins.
const LEADERS: [&str; 9] = [
    "if", "then", "elif", "else", "while", "until", "do", "!", "{",
];
const OPERATORS: [&str; 8] = ["&&", "||", "\n", ";", "|", "&", "(", ")"];

/// A word or an operator.
struct Token<'a> {
    text: &'a str,
    span: Range<usize>,
    /// Whether it lies inside an `if`, a loop, braces or parentheses.
    is_nested: bool,
}

/// The statements that run one after the other, without comments between them. Under `set -e` a chain of `&&` is
/// such a sequence too.
pub fn statements(script: &str) -> Vec<String> {
    let script = compiled!(r"[ \t]*\\\n[ \t]*").replace_all(script, " ");
    let tokens = tokens(&script);
    let mut statements = Vec::new();
    for list in lists(&tokens) {
        let is_at_top = |token: &Token, operator: &str| token.text == operator && !token.is_nested;
        let is_conditional = list
            .iter()
            .any(|token| is_at_top(token, "||") || is_at_top(token, "&"))
            || matches!(list[0].text, "[" | "[[" | "test");
        for part in list.split(|token| !is_conditional && is_at_top(token, "&&")) {
            if let (Some(first), Some(last)) = (part.first(), part.last()) {
                statements.push(script[first.span.start..last.span.end].trim().to_owned());
            }
        }
    }
    statements
}

/// The runs of tokens between the line ends and semicolons that end a statement. None is empty.
fn lists<'a>(tokens: &'a [Token<'a>]) -> Vec<&'a [Token<'a>]> {
    let mut lists = Vec::new();
    let mut start = 0;
    let mut previous = "";
    for (index, token) in tokens.iter().enumerate() {
        let goes_on = token.is_nested || matches!(previous, "&&" | "||" | "|");
        if matches!(token.text, "\n" | ";") && !goes_on {
            // A line end takes in the here-documents that follow it.
            let end = if token.span.len() > 1 {
                index + 1
            } else {
                index
            };
            lists.push(&tokens[start..end]);
            start = index + 1;
        }
        if token.text != "\n" {
            previous = token.text;
        }
    }
    lists.push(&tokens[start..]);
    lists.retain(|list| !list.is_empty());
    lists
}

/// The words of each simple command in `script`, without their quotes and without keywords such as `then`.
pub fn commands(script: &str) -> Vec<Vec<String>> {
    let tokens = tokens(script);
    let mut commands = Vec::new();
    for command in tokens.split(|token| OPERATORS.contains(&token.text)) {
        let words = command
            .iter()
            .map(|token| token.text)
            .skip_while(|word| LEADERS.contains(word));
        let words: Vec<_> = words.map(unquoted).collect();
        let is_keyword =
            |word: &String| OPENERS.contains(&word.as_str()) || CLOSERS.contains(&word.as_str());
        if words.first().is_some_and(|first| !is_keyword(first)) {
            commands.push(words);
        }
    }
    commands
}

fn unquoted(word: &str) -> String {
    shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.join(" "))
}

/// What `echo WHAT >> $FILE` writes, as it stands in the script. `file` is a variable such as `GITHUB_ENV`.
pub fn echoed_to<'a>(statement: &'a str, file: &str) -> Option<&'a str> {
    let echo = compiled!(r#"^echo +(.+?) *(?:>>|\| *tee -a) *"?\$\{?([A-Z_]+)\}?"?$"#);
    let (_, [echoed, target]) = echo.captures(statement)?.extract();
    (target == file).then_some(echoed)
}

/// The variable that a statement gives to later steps, if its value is written out.
pub fn constant_export(statement: &str) -> Option<(String, String)> {
    let echoed =
        echoed_to(statement, "GITHUB_ENV").filter(|echoed| !echoed.contains(['$', '`']))?;
    let assignment = unquoted(echoed);
    let (name, value) = assignment.split_once('=')?;
    Some((name.to_owned(), value.to_owned()))
}

fn tokens(script: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut open = Vec::new();
    let mut document_end = None;
    let mut start = 0;
    while let Some(letter) = script[start..].chars().next() {
        let rest = &script[start..];
        if matches!(letter, ' ' | '\t' | '#') {
            start += if letter == '#' {
                rest.find('\n').unwrap_or(rest.len())
            } else {
                1
            };
            continue;
        }
        let operator = OPERATORS
            .into_iter()
            .find(|operator| rest.starts_with(operator) && !rest.starts_with("&>"));
        let text = operator.unwrap_or_else(|| &rest[..word_length(rest)]);
        let mut length = text.len();
        if let Some(found) = compiled!(r#"^<<-? *['"]?([A-Za-z_]+)"#).captures(rest) {
            document_end = Some(found[1].to_owned());
        } else if let Some(end) = document_end.take_if(|_| text == "\n") {
            length = document_length(rest, &end);
        }

        let previous = tokens.last().map_or("\n", |token| token.text);
        let starts_command = OPERATORS.contains(&previous) || LEADERS.contains(&previous);
        if matches!(text, "(" | "{") || (starts_command && OPENERS.contains(&text)) {
            open.push(text);
        } else if (starts_command && CLOSERS.contains(&text))
            || (text == ")" && open.last() == Some(&"("))
        {
            open.pop();
        }
        tokens.push(Token {
            text,
            span: start..start + length,
            is_nested: !open.is_empty(),
        });
        start += length;
    }
    tokens
}

/// The length of `text` up to the end of the line that holds only `end`.
fn document_length(text: &str, end: &str) -> usize {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        length += line.len();
        if line.trim() == end {
            break;
        }
    }
    length
}

/// The length of the word at the start of `text`, with all that its quotes and brackets hold.
fn word_length(text: &str) -> usize {
    let mut closers = Vec::new();
    let mut previous = ' ';
    let mut letters = text.char_indices();
    while let Some((index, letter)) = letters.next() {
        match (closers.last(), letter) {
            (Some(&closer), _) if letter == closer => drop(closers.pop()),
            (Some('\''), _) => {}
            (_, '\\') => drop(letters.next()),
            (_, '{') if previous == '$' || previous == '{' => closers.push('}'),
            (_, '(') if previous == '$' => closers.push(')'),
            (Some('"'), _) => {}
            (_, '(') => closers.push(')'),
            (_, '\'' | '"' | '`') => closers.push(letter),
            (None, '&') if index == 0 || matches!(previous, '>' | '<') => {}
            (None, ' ' | '\t' | '\n' | ';' | '|' | '&' | ')') => return index,
            _ => {}
        }
        previous = letter;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_script_is_cut_only_between_whole_statements() {
        let script = "# it's a comment\ncd a && make \\\n  all 2>&1; echo \"a; $(b \"c\")\"\n\
            if x; then\n  y && z\nfi\na && b || c\ncat <<EOF >f\nit's\nEOF\ncase $a in b) c;; esac\nd |\n  e";
        insta::assert_snapshot!(statements(script).join("\n—\n"), @r#"
        cd a
        —
        make all 2>&1
        —
        echo "a; $(b "c")"
        —
        if x; then
          y && z
        fi
        —
        a && b || c
        —
        cat <<EOF >f
        it's
        EOF
        —
        case $a in b) c;; esac
        —
        d |
          e
        "#);
    }

    #[test]
    fn commands_are_found_inside_compound_statements() {
        let found = commands("for a in b; do if ! c 'd e'; then (f | g); fi; done");
        assert_eq!(found, [vec!["c", "d e"], vec!["f"], vec!["g"]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_statement_is_a_piece_of_the_script(script in r#"(if|fi|é|a| |\n|;|&|\||'|"|\$|\(|\)|\{|\}|<<E|E|#|>){0,24}"#) {
            for statement in statements(&script) {
                prop_assert!(script.contains(&statement));
                commands(&statement);
            }
        }
    }
}
