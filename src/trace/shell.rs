//! Splits a shell script into commands, well enough to tell running a program from mentioning it.

/// Programs whose arguments are things to look at, not to run.
const VIEWERS: [&str; 22] = [
    "cat", "cd", "diff", "echo", "find", "grep", "head", "less", "ls", "nl", "printf", "pwd", "rg",
    "sed", "sort", "stat", "tail", "test", "true", "type", "wc", "which",
];
const GIT_VIEWERS: [&str; 6] = ["diff", "grep", "log", "ls-files", "show", "status"];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// Of scripts that are given to `sh -c` inside one another.
const MAX_NESTING: usize = 4;

#[derive(Debug, Default, PartialEq)]
pub struct Command {
    /// Without quotes, and without the files that it writes by redirection.
    pub words: Vec<String>,
    redirects: bool,
}

impl Command {
    /// Whether `wanted` is among the words, in order and side by side. A program may have a folder before it.
    pub fn runs(&self, wanted: &[&str]) -> bool {
        let is_same = |(word, wanted): (&String, &&str)| {
            word.strip_suffix(wanted)
                .is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
        };
        let starts = if self.is_viewer() {
            1
        } else {
            self.words.len()
        };
        self.words
            .windows(wanted.len().max(1))
            .take(starts)
            .any(|words| words.iter().zip(wanted).all(is_same))
    }

    pub fn only_looks(&self) -> bool {
        let has = |options: &[&str]| {
            self.words
                .iter()
                .any(|word| options.iter().any(|it| word.starts_with(it)))
        };
        let writes = match self.program() {
            "sed" => has(&["-i", "--in-place"]),
            "find" => has(&["-delete", "-exec"]),
            _ => false,
        };
        self.is_viewer() && !self.redirects && !writes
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

pub fn commands(script: &str) -> Vec<Command> {
    split(script, MAX_NESTING)
}

fn split(script: &str, depth: usize) -> Vec<Command> {
    let unwrap = |command: Command| match &command.words[..] {
        [_, flag, inner]
            if depth > 0 && SHELLS.contains(&command.program()) && flag.ends_with('c') =>
        {
            split(inner, depth - 1)
        }
        _ => vec![command],
    };
    Scanner::default()
        .scan(script)
        .into_iter()
        .flat_map(unwrap)
        .collect()
}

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
                '\\' => self.word.extend(rest.next().filter(|&it| it != '\n')),
                '\'' => self.word.extend(rest.by_ref().take_while(|&it| it != '\'')),
                '"' => {
                    while let Some(inner) = rest.next().filter(|&it| it != '"') {
                        self.word.extend(if inner == '\\' {
                            rest.next()
                        } else {
                            Some(inner)
                        });
                    }
                }
                '#' if self.word.is_empty() => while rest.next_if(|&it| it != '\n').is_some() {},
                '>' => {
                    // The 2 of `2>` is no argument.
                    if self.word.bytes().all(|byte| byte.is_ascii_digit()) {
                        self.word.clear();
                    }
                    self.end_word();
                    rest.next_if_eq(&'&');
                    self.next = Next::Target;
                }
                '<' => {
                    self.end_word();
                    if rest.next_if_eq(&'<').is_some() && rest.next_if_eq(&'<').is_none() {
                        rest.next_if_eq(&'-');
                        self.next = Next::Delimiter;
                    }
                }
                '\n' => {
                    self.end_command();
                    for delimiter in self.documents.drain(..) {
                        while rest.peek().is_some()
                            && rest
                                .by_ref()
                                .take_while(|&it| it != '\n')
                                .collect::<String>()
                                .trim()
                                != delimiter
                        {}
                    }
                }
                ';' | '&' | '|' | '(' | ')' | '`' => self.end_command(),
                _ if character.is_whitespace() => self.end_word(),
                _ => self.word.push(character),
            }
        }
        self.end_command();
        self.done
    }

    fn end_word(&mut self) {
        let word = std::mem::take(&mut self.word);
        if word.is_empty() {
            return;
        }
        match std::mem::take(&mut self.next) {
            Next::Argument => self.command.words.push(word),
            Next::Target => {
                self.command.redirects |= !["1", "2", "/dev/null"].contains(&word.as_str())
            }
            Next::Delimiter => self.documents.push(word),
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.done
            .extend(Some(std::mem::take(&mut self.command)).filter(|it| *it != Command::default()));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn runs(script: &str, wanted: &str) -> bool {
        commands(script)
            .iter()
            .any(|command| command.runs(&wanted.split(' ').collect::<Vec<_>>()))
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
        scripts
            .iter()
            .for_each(|script| assert!(runs(script, "pytest"), "{script}"));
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
        scripts
            .iter()
            .for_each(|script| assert!(!runs(script, "pytest"), "{script}"));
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
