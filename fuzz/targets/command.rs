//! Anybody can write a comment.

#![no_main]

use galley::contract::Command;

libfuzzer_sys::fuzz_target!(|comment: &str| {
    let _ = Command::find(comment);
});
