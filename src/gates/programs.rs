//! Tells the programs that a shell command runs from the files that it only passes to them.

use crate::lang::code_regex;

/// The words of `command` that name something to run. In `mypy app.py`, `app.py` is not one.
pub fn programs(command: &str) -> Vec<&str> {
    // These run the file that is named after them, as a variable such as `$(PYTHON)` may.
    let launcher = code_regex!(concat!(
        r"^(run|exec|source|\.|then|do|if|!|env|\$[({]?\w+[)}]?)$",
        r"|(^|/)((ba|z)?sh|python[0-9.]*|node|tsx|ts-node|bun|ruby|perl|php)$",
    ));
    let mut programs = Vec::new();
    for simple_command in command.split([';', '&', '|', '\n']) {
        let mut is_program = true;
        for word in simple_command.split_whitespace() {
            let word = word
                .trim_start_matches(['@', '('])
                .trim_matches(['"', '\'', ',']);
            if word.contains('=') || word.starts_with('-') {
                continue;
            }
            if is_program {
                programs.push(word.trim_end_matches(')').trim_start_matches("./"));
            }
            is_program = launcher.is_match(word);
        }
    }
    programs
}
