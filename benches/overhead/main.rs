//! Galley's own cost through each interface, beside the least that the job could cost. `cargo bench [-- NAME]`.
//!
//! It drives the real binary as the stories do, so it needs no key and no network. Agents and tests are shell
//! scripts that take almost no time. It needs Linux and curl.

mod extremes;
mod interfaces;
mod measure;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/stories/support/mod.rs"]
mod support;

fn main() {
    let benchmarks: [(&str, fn()); 12] = [
        ("action", interfaces::action),
        ("terminal", interfaces::terminal),
        ("schedule", interfaces::schedule),
        ("eval", interfaces::eval),
        ("report", interfaces::report),
        ("proxy", interfaces::proxy),
        ("files", extremes::many_files),
        ("refs", extremes::many_refs),
        ("suite", extremes::long_suite),
        ("bulk", extremes::bulk),
        ("attempts", extremes::ten_attempts),
        ("limits", extremes::past_the_limits),
    ];
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    for (name, benchmark) in benchmarks {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            benchmark();
        }
    }
}
