//! Lets a project that has no dependency yet get its first.
//!
//! Agents and checks reach only the hosts that set-up used on the base. With nothing to install, a package manager
//! uses none, so set-up asks it for one small package. That way it names its own registry, be that a mirror.

use serde_json::Value;

use crate::lang::project::{Files, SetupCommand};
use crate::text::compiled;

const WHY: &str = "reach the registry, so that a first dependency can be fetched";

/// The manifest whose text only this module needs.
pub const CARGO_MANIFEST: &str = "Cargo.toml";

pub fn first_contacts(files: &Files) -> Vec<SetupCommand> {
    let text = |path: &str| files.get(path).unwrap_or_default();
    let mut commands = Vec::new();
    if files.has("package.json") && !has_packages(text("package.json")) {
        commands.push("npm ping --fetch-retries=0 --fetch-timeout=5000");
    }
    if files.has(CARGO_MANIFEST) && !has_crates(text(CARGO_MANIFEST)) {
        commands.push("CARGO_NET_RETRY=0 cargo info cfg-if");
    }
    if files.has("go.mod") && !files.has("go.sum") {
        commands.push("(cd / && go mod download golang.org/x/sync@v0.1.0)");
    }
    // A machine without a network can still run the checks.
    let tolerant = commands
        .into_iter()
        .map(|command| format!("{command} >/dev/null 2>&1 || true"));
    tolerant.map(|run| SetupCommand::new(run, WHY)).collect()
}

fn has_packages(manifest: &str) -> bool {
    let package: Value = serde_json::from_str(manifest).unwrap_or_default();
    let mut lists = ["dependencies", "devDependencies"]
        .into_iter()
        .filter_map(|key| package[key].as_object());
    lists.any(|list| !list.is_empty())
}

fn has_crates(manifest: &str) -> bool {
    compiled!(r"dependencies\]\s*\n(\s*#.*\n)*\s*[^\s\[#]|dependencies\.[a-z]|\[workspace\]")
        .is_match(manifest)
}
