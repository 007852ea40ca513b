//! Links the debug binary, which the tests start thousands of times, at a fixed address.
//!
//! It would otherwise relocate a quarter of a million pointers at each start. Binaries for users stay relocatable.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // `PROFILE` says `debug` for `quick` too. `OUT_DIR` is `PROFILE/build/PACKAGE/out`.
    let output = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let profile = output.ancestors().nth(3);
    let is_debug = profile.is_some_and(|folder| folder.ends_with("debug"));
    if is_debug && env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
