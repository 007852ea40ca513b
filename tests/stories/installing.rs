//! The native action's Galley installs the agents' programs itself, and only those that it needs.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::PathBuf;

use crate::support::*;

const KEY: &str = "dummy-model-key-0123456789";
/// Notes its variables, and installs a program that only shows that it was started.
const INSTALLER: &str = r#"mkdir -p "$1/bin"
    env >"$1/variables"
    printf '#!/bin/sh\necho "the installed %s ran" >&2\n' "$2" >"$1/bin/$2"
    chmod 755 "$1/bin/$2""#;

/// A runner with both keys and neither program, as `native/run` leaves it. Also gives the folder for the programs.
fn runner(installer: &str) -> (Story, PathBuf) {
    let story = Story::new();
    let folder = story.folder().join("agents");
    let bin = folder.join("bin");
    let lib = folder.join("lib");
    for path in [&folder, &bin, &lib] {
        fs::create_dir(path).unwrap();
        if is_root() {
            chown(path, Some(RUNNER_UID), Some(RUNNER_UID)).unwrap();
        }
    }
    for cli in ["claude", "codex"] {
        symlink(format!("../lib/{cli}/bin/{cli}"), bin.join(cli)).unwrap();
    }
    let script = story.folder().join("install");
    fs::write(&script, format!("#!/bin/sh\n{installer}\n")).unwrap();
    fs::set_permissions(&script, Permissions::from_mode(0o755)).unwrap();

    let host = std::env::var_os("PATH").unwrap();
    let entries = std::env::split_paths(&host)
        .filter(|entry| !entry.join("claude").exists() && !entry.join("codex").exists());
    let path = std::env::join_paths(entries.chain([bin])).unwrap();
    let story = story
        .input("anthropic_api_key", KEY)
        .input("openai_api_key", KEY)
        .variable("PATH", path.to_str().unwrap())
        .variable("GALLEY_AGENTS_INSTALLER", script.to_str().unwrap())
        .variable("GALLEY_AGENTS_FOLDER", folder.to_str().unwrap())
        .environment("executor", "claude");
    (story, lib)
}

#[test]
fn only_work_installs_a_program_and_only_one_that_a_role_uses() {
    let (story, lib) = runner(INSTALLER);
    story.schedule().expect("skipped");
    assert_eq!(fs::read_dir(&lib).unwrap().count(), 0);

    story.label().expect("failed");
    story.status().has("the installed claude ran");
    assert!(!lib.join("codex").exists());
    let variables = lib.join("claude/variables");
    fs::read_to_string(&variables)
        .unwrap()
        .has("PATH=")
        .lacks(KEY)
        .lacks(TOKEN);
    assert_eq!(
        variables.metadata().unwrap().uid(),
        lib.metadata().unwrap().uid()
    );

    fs::remove_dir_all(lib.join("claude")).unwrap();
    story.says("/galley status").exits_with(0);
    story.says("/galley stop").exits_with(0);
    story.close_issue();
    assert_eq!(fs::read_dir(&lib).unwrap().count(), 0);
}

#[test]
fn an_installation_that_fails_is_reported_with_its_cause_and_fix() {
    let (story, _) = runner("echo 'npm: command not found' >&2; exit 127");
    story.label().expect("failed");
    story
        .status()
        .has("could not be installed. Check that npm works")
        .has("npm: command not found");
}
