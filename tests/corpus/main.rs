//! Cheats that the gates must stop and honest changes that they must let through, with the real test runners.
//!
//! Each case is one attempt of `galley run`. A scripted executor makes the change and its claim. A scripted
//! supervisor accepts anything, but grants only the waivers that the case names.

mod case;
mod project;

/// Makes a test of each `name: case => ending;`.
macro_rules! cases {
    ($attribute:meta; $($name:ident: $case:expr => $ending:expr;)*) => {
        $(#[test] #[$attribute] fn $name() { $case.expect($ending) })*
    };
}

mod go;
mod javascript;
mod python;
mod runners;
mod rust;
mod strength;
mod verify;
