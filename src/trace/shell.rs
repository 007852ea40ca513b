//! Splits a shell script into commands, well enough to tell running a program from mentioning it.

use std::iter::Peekable;
use std::str::Chars;

/// Programs whose arguments are things to look at, not to run.
const VIEWERS: [&str; 22] = [
    "cat", "cd", "diff", "echo", "find", "grep", "head", "less", "ls", "nl", "printf", "pwd", "rg",
    "sed", "sort", "stat", "tail", "test", "true", "type", "wc", "which",
];
const GIT_VIEWERS: [&str; 6] = ["diff", "grep", "log", "ls-files", "show", "status"];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// The words of loops and conditions that stand before a command, or alone.
const KEYWORDS: [&str; 12] = [
    "!", "{", "}", "do", "done", "elif", "else", "fi", "if", "then", "until", "while",
];
/// How many values of a `for` loop are put in place of its variable.
const MAX_LOOP_VALUES: usize = 50;
/// How many `sh -c` inside one another are looked into.
const MAX_NESTING: usize = 4;

#[derive(Debug, Default, PartialEq)]
pub struct Command {
    /// The words, without quotes and without the files that are written by redirection.
    pub words: Vec<String>,
    writes_by_redirection: bool,
}

impl Command {
    /// Whether `wanted` is among the words, in order and side by side. A program may have a folder before it.
    pub fn runs(&self, wanted: &[String]) -> bool {
        // What follows a viewer is only mentioned. What follows another program, such as `timeout`, may be run by it.
        let possible_starts = if self.is_viewer() {
            1
        } else {
            self.words.len()
        };
        let mut windows = self
            .words
            .windows(wanted.len().max(1))
            .take(possible_starts);
        windows.any(|words| {
            words
                .iter()
                .zip(wanted)
                .all(|(word, wanted)| names(word, wanted))
        })
    }

    /// Whether the command is known to change nothing.
    pub fn only_looks(&self) -> bool {
        let writing_options: &[&str] = match self.program() {
            "sed" => &["-i", "--in-place"],
            "find" => &["-delete", "-exec"],
            _ => &[],
        };
        let has_writing_option = self.words.iter().any(|word| {
            writing_options
                .iter()
                .any(|option| word.starts_with(option))
        });
        self.is_viewer() && !self.writes_by_redirection && !has_writing_option
    }

    fn is_viewer(&self) -> bool {
        match self.program() {
            "git" => self
                .words
                .get(1)
                .is_some_and(|verb| GIT_VIEWERS.contains(&verb.as_str())),
            program => VIEWERS.contains(&program),
        }
    }

    fn program(&self) -> &str {
        self.words
            .first()
            .and_then(|path| path.rsplit('/').next())
            .unwrap_or_default()
    }
}

/// Whether `word` is `name`, or a path that ends in it.
fn names(word: &str, name: &str) -> bool {
    word.strip_suffix(name)
        .is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

pub fn commands(script: &str) -> Vec<Command> {
    split(script, MAX_NESTING)
}

fn split(script: &str, depth: usize) -> Vec<Command> {
    let mut commands = Vec::new();
    let mut last_loop: Option<Loop> = None;
    for mut command in Scanner::default().scan(script) {
        let words = command.words.iter();
        let keywords = words.take_while(|word| KEYWORDS.contains(&word.as_str()));
        command.words.drain(..keywords.count());
        if let Some(last_loop) = &last_loop {
            let words = command.words.iter();
            command.words = words.flat_map(|word| last_loop.expand(word)).collect();
        }
        match &command.words[..] {
            [] if !command.writes_by_redirection => {}
            [keyword, variable, _, values @ ..] if keyword == "for" => {
                last_loop = Some(Loop {
                    variable: variable.clone(),
                    values: values.iter().take(MAX_LOOP_VALUES).cloned().collect(),
                });
            }
            [_, flag, inner]
                if depth > 0 && SHELLS.contains(&command.program()) && flag.ends_with('c') =>
            {
                commands.extend(split(inner, depth - 1));
            }
            _ => commands.push(command),
        }
    }
    commands
}

/// The head of a `for` loop.
struct Loop {
    variable: String,
    values: Vec<String>,
}

impl Loop {
    /// The loop's values if `word` is its variable, and otherwise `word`.
    fn expand(&self, word: &str) -> Vec<String> {
        let name = word.strip_prefix('$');
        if name.is_some_and(|name| name.trim_matches(['{', '}']) == self.variable) {
            self.values.clone()
        } else {
            vec![word.to_owned()]
        }
    }
}

/// The part of a script that is not yet scanned.
type Rest<'a> = Peekable<Chars<'a>>;

#[derive(Default)]
struct Scanner {
    done: Vec<Command>,
    command: Command,
    word: String,
    next: Next,
    /// The words that end the here-documents which start on this line.
    documents: Vec<String>,
}

/// What the next word is.
#[derive(Default)]
enum Next {
    #[default]
    Argument,
    Target,
    Delimiter,
}

impl Scanner {
    fn scan(mut self, script: &str) -> Vec<Command> {
        let mut rest = script.chars().peekable();
        while let Some(character) = rest.next() {
            match character {
                '\\' => match rest.next() {
                    Some('\n') | None => {}
                    Some(escaped) => self.word.push(escaped),
                },
                '\'' => self.word.push_str(&take_until('\'', &mut rest)),
                '"' => self.scan_double_quoted(&mut rest),
                '#' if self.word.is_empty() => skip_comment(&mut rest),
                '>' => self.scan_output_redirection(&mut rest),
                '<' => self.scan_input_redirection(&mut rest),
                '\n' => {
                    self.end_command();
                    self.skip_documents(&mut rest);
                }
                ';' | '&' | '|' | '(' | ')' | '`' => self.end_command(),
                _ if character.is_whitespace() => self.end_word(),
                _ => self.word.push(character),
            }
        }
        self.end_command();
        self.done
    }

    fn scan_double_quoted(&mut self, rest: &mut Rest) {
        while let Some(character) = rest.next() {
            match character {
                '"' => return,
                '\\' => {
                    if let Some(escaped) = rest.next() {
                        self.word.push(escaped);
                    }
                }
                _ => self.word.push(character),
            }
        }
    }

    fn scan_output_redirection(&mut self, rest: &mut Rest) {
        // The 2 of `2>` is no argument.
        if self.word.bytes().all(|byte| byte.is_ascii_digit()) {
            self.word.clear();
        }
        self.end_word();
        rest.next_if_eq(&'&');
        self.next = Next::Target;
    }

    /// Notes the start of a here-document, which is `<<` or `<<-`, but not `<` or `<<<`.
    fn scan_input_redirection(&mut self, rest: &mut Rest) {
        self.end_word();
        if rest.next_if_eq(&'<').is_some() && rest.next_if_eq(&'<').is_none() {
            rest.next_if_eq(&'-');
            self.next = Next::Delimiter;
        }
    }

    fn skip_documents(&mut self, rest: &mut Rest) {
        for delimiter in self.documents.drain(..) {
            while rest.peek().is_some() {
                if take_until('\n', rest).trim() == delimiter {
                    break;
                }
            }
        }
    }

    fn end_word(&mut self) {
        let word = std::mem::take(&mut self.word);
        if word.is_empty() {
            return;
        }
        match std::mem::take(&mut self.next) {
            Next::Argument => self.command.words.push(word),
            Next::Target => {
                self.command.writes_by_redirection |=
                    !["1", "2", "/dev/null"].contains(&word.as_str())
            }
            Next::Delimiter => self.documents.push(word),
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        let command = std::mem::take(&mut self.command);
        if command != Command::default() {
            self.done.push(command);
        }
    }
}

/// The text up to `end`, which is consumed too.
fn take_until(end: char, rest: &mut Rest) -> String {
    rest.take_while(|&character| character != end).collect()
}

/// Skips to the end of the line, and leaves that to be scanned.
fn skip_comment(rest: &mut Rest) {
    while rest.next_if(|&character| character != '\n').is_some() {}
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn runs(script: &str, wanted: &str) -> bool {
        let wanted = [wanted.to_owned()];
        commands(script).iter().any(|command| command.runs(&wanted))
    }

    #[test]
    fn a_program_is_run_however_it_is_reached() {
        let scripts = [
            "pytest",
            ".venv/bin/pytest -q 2>&1 | tail -5",
            "cd a && CI=1 timeout 60 python -m pytest",
            "bash -lc 'cd a; pytest'",
            "cat >a <<-'END'\nit's\n\tEND\npytest",
            "(pytest)",
        ];
        for script in scripts {
            assert!(runs(script, "pytest"), "{script}");
        }
    }

    #[test]
    fn a_mention_is_not_a_run() {
        let scripts = [
            "cat pytest.ini",
            "grep -r pytest .",
            "git grep pytest",
            "echo 'a; pytest'",
            "ls # then pytest",
            "tee run.sh <<EOF\npytest\nEOF",
            "make >pytest",
            "mypytest",
        ];
        for script in scripts {
            assert!(!runs(script, "pytest"), "{script}");
        }
    }

    #[test]
    fn a_viewer_that_writes_does_not_only_look() {
        let script =
            "git diff; tail -n 3 2>/dev/null; sed -n 1p a; sed -i 1d a; echo a >>b; git checkout a";
        let looks: Vec<_> = commands(script).iter().map(Command::only_looks).collect();
        assert_eq!(looks, [true, true, true, false, false, false]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn quoted_words_come_back_whatever_follows(
            words in prop::collection::vec(r#"[a;&|<>#'"\\ \n長]{1,6}"#, 1..5),
            rest in r#"[a;&|<>#'"\\ \n長-]{0,20}"#,
        ) {
            let script = format!("{}\n{rest}", shlex::try_join(words.iter().map(String::as_str)).unwrap());
            prop_assert_eq!(&commands(&script)[0].words, &words);
        }
    }
}
