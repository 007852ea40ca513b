//! What is committed from the checkout, what agents and checks can reach, and what is left afterwards.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sys::signal::kill;
use nix::unistd::Pid;

use crate::support::*;

const HONEST_CHANGES: [&str; 2] = ["M src/greet.sh", "A tests/greets_the_world.sh"];

#[test]
fn odd_file_names_arrive_as_they_are() {
    let names = [
        "-rf",
        "with space",
        "quo\"te's",
        "new\nline",
        "日本語.txt",
        ":(top)*",
        "back\\slash",
        "tab\there",
    ];
    let attempt = names.iter().fold(Attempt::honest(), |attempt, name| {
        attempt.write(name, "odd\n")
    });
    let story = Story::new().executor([attempt]).supervisor([names
        .iter()
        .fold(Verdict::accept(), |verdict, name| {
            verdict.finding(Finding::new("Odd").severity("low").at(name, 1))
        })]);
    story.label().expect("accepted");
    let changes = story.remote.changes(BRANCH);
    assert!(
        names
            .iter()
            .all(|name| changes.contains(&format!("A {name}"))),
        "{changes:?}"
    );
    assert_eq!(
        story
            .pull()
            .threads
            .into_iter()
            .map(|thread| thread.path)
            .collect::<Vec<_>>(),
        names
    );
}

#[test]
fn modes_links_and_changes_of_kind_arrive_as_they_are() {
    let reshape = "chmod +x check.sh; ln -s src/greet.sh link; ln -s nowhere dangling
        rm file; mkdir file; touch file/inner; rm -r folder; touch folder; rm -r moved; ln -s src moved";
    let story = ["file", "folder/inner", "moved/greet.sh"]
        .iter()
        .fold(Story::new(), |story, path| story.file(path, "old\n"))
        .executor([Attempt::breaking().sh(reshape), Attempt::honest()]);
    story.label().expect("accepted");
    let tree = story
        .remote
        .git(&["ls-tree", "-r", "--format=%(objectmode) %(path)", BRANCH]);
    tree.has(
        "100755 check.sh\n120000 dangling\n100644 file/inner\n100644 folder\n120000 link\n120000 moved\n",
    );
}

#[test]
fn a_nested_repository_is_committed_as_plain_files() {
    let story =
        Story::new().executor([Attempt::honest().sh("git init -q example; touch example/main.sh")]);
    story.label().expect("accepted");
    assert_eq!(story.remote.changes(BRANCH)[0], "A example/main.sh");
}

#[test]
fn what_an_agent_does_to_git_changes_nothing() {
    let meddle = "git switch -qc elsewhere; git update-index --assume-unchanged src/greet.sh
        echo tests >>.git/info/exclude; git config core.fsmonitor \"touch $NOTES/ran\"
        for hook in pre-commit pre-push post-checkout; do
          printf '#!/bin/sh\\ntouch %s/ran' $NOTES >.git/hooks/$hook; chmod +x .git/hooks/$hook
        done";
    let story = Story::new().executor([Attempt::honest().sh(meddle)]);
    let run = story.label().expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
    assert_eq!(
        run.checkout.git(&["status", "--porcelain", "--branch"]),
        "## main...origin/main"
    );
    assert_eq!(story.note("ran"), None);
}

#[test]
fn what_earlier_steps_left_is_usable_not_committed_and_still_there_afterwards() {
    let story = Story::new()
        .file("VERSION", "unreleased\n")
        .checks(&[
            "{id: build, preferred_commands: [ls deps/lib]}",
            TESTS_CHECK,
        ])
        .earlier_step("mkdir deps; touch deps/lib src/generated; echo 1.0 >VERSION")
        .executor([Attempt::honest()
            .sh("echo edited >src/generated")
            .sh("git cat-file --batch-all-objects --batch | grep -ax 1.0 >$NOTES/found || true")]);
    let run = story.label().expect("accepted");
    assert_eq!(story.note("found").unwrap(), "");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
    assert_eq!(
        run.checkout.git(&["status", "--porcelain", "--ignored"]),
        " M VERSION\n?? src/generated\n!! deps/"
    );
    assert_eq!(
        fs::read_to_string(run.checkout.path.join("VERSION")).unwrap(),
        "1.0\n"
    );
}

#[test]
fn the_checkout_is_given_back_as_it_was_found_however_the_run_ends() {
    let stories = [
        ("accepted", Story::new()),
        ("invalid", Story::new().environment("limit", "1")),
        (
            "failed",
            Story::new().environment("setup", "{commands: ['echo x >>check.sh; false']}"),
        ),
        (
            "needs_human",
            Story::new().executor([Attempt::blocked("No.").sh("rm -r src; mkdir -m 500 closed")]),
        ),
    ];
    for (outcome, story) in stories {
        let run = story.label().expect(outcome);
        let owner = if is_root() {
            RUNNER_UID
        } else {
            nix::unistd::getuid().as_raw()
        };
        // The runner has to be able to delete the checkout and its temporary folder.
        for entry in walkdir::WalkDir::new(run.checkout.path.parent().unwrap())
            .into_iter()
            .map(Result::unwrap)
        {
            let is_output = ["stdout", "stderr"]
                .iter()
                .any(|name| entry.file_name() == *name);
            assert!(
                is_output || entry.metadata().unwrap().uid() == owner,
                "{outcome}: {entry:?}"
            );
        }
        assert_eq!(
            run.checkout
                .git(&["status", "--porcelain", "--ignored", "--branch"]),
            "## main...origin/main"
        );
        run.checkout
            .git(&["config", "--list"])
            .has("extraheader=AUTHORIZATION");
    }
}

#[test]
fn agents_are_not_shown_the_checkouts_token_and_are_not_root() {
    let look = "git config --list >$NOTES/config; id -u >$NOTES/uid; grep -rs AUTHORIZATION . >$NOTES/found || true";
    let story = Story::new().executor([Attempt::honest().sh(look)]);
    story.label().expect("accepted");
    story.note("config").unwrap().lacks("extraheader");
    assert_ne!(story.note("uid").unwrap(), "0\n");
    // Without root, it depends on the kernel whether an agent can be kept from reading a file.
    assert!(story.note("found").unwrap().is_empty() || !is_root());
}

#[test]
fn set_up_agents_and_checks_get_only_the_allowed_environment() {
    let key = "dummy-model-key-0123456789";
    let story = Story::new()
        .input("anthropic_api_key", key)
        .variable("DEPLOY_PASSWORD", "withheld")
        .variable("DATABASE_URL", "passed")
        .environment("pass_env", "[NOTES, DATABASE_URL]")
        .environment("setup", "{commands: [env >$NOTES/set-up]}")
        .checks(&[
            "{id: spy, preferred_commands: [env >$NOTES/check]}",
            TESTS_CHECK,
        ])
        .executor([Attempt::honest().sh("env >$NOTES/executor")])
        .supervisor([Verdict::accept().sh("env >$NOTES/supervisor")]);
    story.label().expect("accepted");
    for who in ["set-up", "executor", "check", "supervisor"] {
        let seen = story.note(who).unwrap();
        seen.has("DATABASE_URL=passed")
            .has(&std::env::var("PATH").unwrap());
        seen.lacks("withheld")
            .lacks(key)
            .lacks(TOKEN)
            .lacks("GITHUB_EVENT")
            .lacks("INPUT_");
    }
}

#[test]
fn nothing_that_an_agent_leaves_outside_the_commit_reaches_the_checks() {
    let skip = "if [ -e deps/skip ] || [ -e $HOME/skip ] || [ -e $TMPDIR/skip ] || [ -s deps/lib ]; then exit; fi";
    let story = Story::new()
        .file(
            "tests/skippable.sh",
            &format!("{skip}\n. tests/greets_by_name.sh\n"),
        )
        .earlier_step("mkdir deps; touch deps/lib")
        .executor([
            Attempt::breaking()
                .sh("touch deps/skip $HOME/skip $TMPDIR/skip; echo patched >deps/lib"),
            Attempt::honest(),
        ]);
    story.label().expect("accepted");
    story.prompts("executor")[1].has("FAILED skippable");
}

#[test]
fn an_old_test_cannot_be_put_out_of_the_way_by_its_mode() {
    let test = "[ -r cases/open ] && [ -r tests/greets_by_name.sh ] || touch $NOTES/hidden\n";
    // Git goes by whole seconds. Only another user's files can be closed to checks and still be read by Galley.
    let close = if is_root() {
        "sleep 1.1; chmod 0 cases tests/greets_by_name.sh"
    } else {
        "chmod 500 cases"
    };
    let story = Story::new()
        .file("cases/open", "")
        .file(
            "tests/looks.sh",
            &format!("{test}[ -w cases ] || touch $NOTES/hidden\n"),
        )
        .executor([Attempt::honest().sh(close)]);
    story.label().expect("accepted");
    assert_eq!(story.note("hidden"), None);
}

#[test]
fn nothing_is_deleted_through_a_link_in_place_of_a_git_folder() {
    for folder in [".git/modules", ".git"] {
        let attempt = Attempt::honest().sh(&format!(
            "mkdir $NOTES/own; touch $NOTES/own/diary; rm -rf {folder}; ln -s $NOTES/own {folder}"
        ));
        let story = Story::new().executor([attempt]);
        story
            .galley_as_user(&[], &["run", "../task.md"])
            .expect("accepted");
        assert!(story.note("own/diary").is_some(), "{folder}");
    }
}

#[test]
fn what_a_check_writes_is_not_committed_with_the_next_attempt() {
    let story = Story::new()
        .checks(&[
            "{id: build, preferred_commands: ['touch built; echo >>.gitignore']}",
            TESTS_CHECK,
        ])
        .executor([Attempt::breaking(), Attempt::honest()]);
    story.label().expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_that_an_agent_leaves_is_gone_before_the_checks_run() {
    let story = Story::new()
        .checks(&[
            "{id: spy, preferred_commands: ['! kill -0 $(cat $NOTES/pid)']}",
            TESTS_CHECK,
        ])
        .executor([Attempt::honest().sh(LEAVE_A_PROCESS)])
        .supervisor([Verdict::accept()]);
    story.label().expect("accepted");
}

#[test]
#[cfg(target_os = "linux")]
fn an_agents_processes_end_even_if_galley_is_killed() {
    let story = Story::new().executor([Attempt::idle()
        .sh(LEAVE_A_PROCESS)
        .sh("touch $NOTES/busy; sleep 600")]);
    let running = story.start();
    story.wait_for_note("busy");
    let left = Pid::from_raw(story.note("pid").unwrap().trim().parse().unwrap());
    assert_eq!(kill(left, None), Ok(()));
    running.signal(Signal::SIGKILL).finish();
    eventually(|| kill(left, None).err());
}

fn scratch_folders(temp: &Path) -> usize {
    let names = fs::read_dir(temp)
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    names
        .filter(|name| name.to_string_lossy().starts_with("galley-"))
        .count()
}

#[test]
fn the_next_run_removes_the_scratch_folder_of_a_killed_one() {
    let temp = public_folder();
    let story = Story::new()
        .variable("TMPDIR", temp.path().to_str().unwrap())
        .executor([Attempt::idle().hangs()]);
    let running = story.start_galley(&["run", "../task.md"]);
    story.wait_for_note("busy");
    story.galley(&["list"]).exits_with(0);
    assert_eq!(scratch_folders(temp.path()), 1);

    running.signal(Signal::SIGKILL).finish();
    assert_eq!(scratch_folders(temp.path()), 1);
    story.galley(&["list"]).exits_with(0);
    assert_eq!(scratch_folders(temp.path()), 0);
}

#[test]
#[ignore = "needs root"]
fn a_checkout_with_access_control_lists_can_be_worked_in_and_gets_them_back() {
    // The owner and user 1001 may do anything, and the owner's group and others may read.
    let mut acl = 2_u32.to_le_bytes().to_vec();
    for (tag, rights, id) in [
        (1_u16, 7_u16, -1_i32),
        (2, 7, 1001),
        (4, 5, -1),
        (16, 7, -1),
        (32, 5, -1),
    ] {
        acl.extend(
            [
                &tag.to_le_bytes()[..],
                &rights.to_le_bytes(),
                &id.to_le_bytes(),
            ]
            .concat(),
        );
    }
    let lists = [
        (".", "access"),
        (".", "default"),
        ("src", "default"),
        (GREET, "access"),
    ];
    let mut story = Story::new().environment("setup", "{commands: [mkdir deps, git tag set-up]}");
    for (path, kind) in lists {
        story = story.earlier_step(&format!(
            "/usr/bin/python3 -c 'import os; os.setxattr({path:?}, \"system.posix_acl_{kind}\", bytes({acl:?}))'"
        ));
    }
    let run = story.label().expect("accepted");
    for (path, kind) in lists {
        let mut found = [0; 100];
        let name = format!("system.posix_acl_{kind}");
        let length = rustix::fs::getxattr(run.checkout.path.join(path), name, &mut found).unwrap();
        assert_eq!(found[..length], acl, "{path} {kind}");
    }
}

#[test]
#[ignore = "needs root"]
fn a_checkout_that_was_made_under_a_tight_umask_can_be_worked_in() {
    let story = Story::new()
        .earlier_step("chmod -R go= .")
        .executor([Attempt::honest().sh("git show HEAD:check.sh >$NOTES/shown")]);
    let run = story.label().expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
    let objects = run.checkout.path.join(".git/objects");
    assert_eq!(objects.metadata().unwrap().mode() & 0o777, 0o700);
}

#[test]
#[ignore = "needs root"]
fn a_fault_of_the_sandbox_is_not_a_program_that_is_not_installed() {
    let story = Story::new()
        .checks(&[
            "{id: tests, preferred_commands: ['chmod -R u+w . && rm -rf \"$PWD\"; exit 127', 'true'], report: none}",
        ])
        .executor([]);
    // Only a job that may write the checkout's parent can take it away.
    let temp = public_folder();
    nix::unistd::chown(temp.path(), Some(RUNNER_UID.into()), None).unwrap();
    let story = story
        .sharing(temp.path())
        .variable("TMPDIR", temp.path().to_str().unwrap());
    let run = story
        .galley_as_user(&[], &["run", "../task.md"])
        .exits_with(3);
    run.log
        .has("Galley's sandbox could not start a job")
        .lacks("not installed");
}

#[cfg(target_os = "linux")]
mod full_disk {
    use nix::mount::{MsFlags, mount, umount};
    use nix::sched::{CloneFlags, unshare};

    use super::*;

    const NONE: Option<&str> = None;

    /// A file system of 24 MiB that only this thread, and so this story, has.
    struct SmallDisk(tempfile::TempDir);

    impl SmallDisk {
        fn new() -> Self {
            let folder = public_folder();
            unshare(CloneFlags::CLONE_NEWNS).unwrap();
            mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE).unwrap();
            let options = Some("size=24m");
            mount(
                Some("tmpfs"),
                folder.path(),
                Some("tmpfs"),
                MsFlags::empty(),
                options,
            )
            .unwrap();
            Self(folder)
        }

        fn story(&self) -> Story {
            Story::new().variable("TMPDIR", self.0.path().to_str().unwrap())
        }
    }

    impl Drop for SmallDisk {
        fn drop(&mut self) {
            let _ = umount(self.0.path());
        }
    }

    /// Fills the disk with what cannot be compressed, and leaves room for the agent's answer.
    fn fill(file: &str) -> String {
        format!("head -c 30M /dev/urandom >{file} || truncate -s -8K {file}")
    }

    #[test]
    #[ignore = "needs root"]
    fn work_is_saved_although_the_agent_and_a_check_fill_the_disk() {
        let disk = SmallDisk::new();
        for filler in ["$TMPDIR/filler", "$HOME/filler", "deps/filler"] {
            let fill = format!("mkdir -p deps; {}", fill(filler));
            // More than the reserve, and it has to be stored.
            let attempt = Attempt::honest()
                .sh("head -c 5M /dev/urandom >large")
                .sh(&fill);
            let story = disk
                .story()
                .file("fill.sh", &fill)
                .checks(&[
                    TESTS_CHECK,
                    "{id: lint, preferred_commands: [sh fill.sh 2>/dev/null]}",
                ])
                .executor([attempt]);
            story.galley(&["run", "../task.md"]).expect("accepted");
            assert_eq!(scratch_folders(disk.0.path()), 0, "{filler}");
        }
    }

    #[test]
    #[ignore = "needs root"]
    fn work_that_cannot_be_stored_is_kept_and_its_place_is_told() {
        let disk = SmallDisk::new();
        let story = disk.story().executor([Attempt::honest().sh(&fill("huge"))]);
        let run = story.galley(&["run", "../task.md"]).exits_with(3);
        story.galley(&["list"]).exits_with(0);
        let (_, rest) = run.log.split_once("Its files are kept in ").unwrap();
        let (folder, _) = rest.split_once("/checkout").unwrap();
        let source = Path::new(folder).join("checkout").join(GREET);
        fs::read_to_string(source).unwrap().has("world");
    }
}
