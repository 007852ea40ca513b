//! Anybody can write an issue. The first line of the input is its title.

#![no_main]

use galley::contract::Task;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (title, body) = text.split_once('\n').unwrap_or((text, ""));
    let _ = Task::from_issue(title, body);
});
