//! An agent's commands can write to its program's output.

#![no_main]

use galley::agent::backend::{Progress, new_backend};
use galley::contract::Cli;

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    for cli in [Cli::Claude, Cli::Codex, Cli::Command] {
        let mut backend = new_backend(cli);
        let mut progress = Progress::default();
        for line in output.split_inclusive(|&byte| byte == b'\n') {
            backend.read(line, &mut progress);
        }
    }
});
