//! Submodules.

use crate::support::*;

const LOOK: &str =
    "(git status --porcelain; git submodule status; git -C vendor/lib log --format=%s) >$NOTES/git";

/// The check passes only while the submodule's file is as it was committed.
fn with_submodule() -> Story {
    let story = Story::new().checks(&[
        "{id: lib, preferred_commands: [grep -x original vendor/lib/lib.sh]}",
        TESTS_CHECK,
    ]);
    let library = Repository::bare(story.folder().join("library"));
    library.commit("main", &[("lib.sh", "original\n")]);
    let author = story.remote.clone_to(&story.folder().join("author"), &[]);
    author.git(&[
        "submodule",
        "add",
        library.path.to_str().unwrap(),
        "vendor/lib",
    ]);
    author.git(&[
        "-c",
        "user.name=maintainer",
        "-c",
        "user.email=maintainer@example.com",
        "commit",
        "-m",
        "Add",
    ]);
    author.git(&["push"]);
    story
}

#[track_caller]
fn expect_gitlink_kept(story: &Story, repository: &Repository, branch: &str) {
    assert_eq!(
        repository.changes(branch),
        ["M src/greet.sh", "A tests/greets_the_world.sh"]
    );
    repository
        .git(&["ls-tree", branch, "vendor/lib"])
        .has("160000 commit");
    story
        .note("git")
        .unwrap()
        .has(" vendor/lib")
        .has("Write lib.sh");
}

#[test]
fn an_initialised_submodule_works_for_agents_hides_its_token_and_survives_them() {
    let check_out = format!(
        "git -c protocol.file.allow=always submodule update --init; git -C vendor/lib config http.extraheader {TOKEN}"
    );
    let meddle = "echo patched >vendor/lib/lib.sh; git -C vendor/lib config galley.planted yes
        grep -rs extraheader . >$NOTES/found || true";
    let story = with_submodule().earlier_step(&check_out).executor([
        Attempt::breaking().sh(meddle),
        Attempt::honest()
            .sh(LOOK)
            .sh("git -C vendor/lib config -l >>$NOTES/git"),
    ]);
    let run = story.label().expect("accepted");
    expect_gitlink_kept(&story, &story.remote, BRANCH);
    story.note("git").unwrap().lacks("planted").lacks(TOKEN);
    assert!(!is_root() || story.note("found").unwrap().is_empty());
    assert_eq!(
        run.checkout
            .git(&["status", "--porcelain", "--ignore-submodules=none"]),
        ""
    );
    run.checkout
        .git(&["-C", "vendor/lib", "config", "--list"])
        .has(TOKEN);
}

#[test]
fn a_link_in_a_submodules_place_does_not_reach_the_checks() {
    let swap = "echo patched >$NOTES/lib.sh; rm -rf vendor/lib; ln -s $NOTES vendor/lib";
    let story = with_submodule()
        .checks(&[
            "{id: lib, preferred_commands: [cat vendor/lib/lib.sh >>$NOTES/seen]}",
            TESTS_CHECK,
        ])
        .earlier_step("git -c protocol.file.allow=always submodule update --init")
        .executor([Attempt::breaking(), Attempt::honest().sh(swap)]);
    story.label().expect("accepted");
    story.note("seen").unwrap().has("original").lacks("patched");
}

#[test]
fn a_local_run_gets_the_submodules_that_the_user_has() {
    let story = with_submodule().executor([Attempt::honest().sh(LOOK)]);
    story.local().git(&["submodule", "update", "--init"]);
    story.galley(&["run", "../task.md"]).expect("accepted");
    expect_gitlink_kept(&story, &story.local(), "galley/greet-the-world-by-default");
}

#[test]
fn a_pull_request_that_moves_a_submodule_is_a_blind_spot() {
    let story = with_submodule()
        .earlier_step("git -c protocol.file.allow=always submodule update --init")
        .proposed_by("maintainer", &[("NEWS", "A newer library.\n")]);
    let author = story
        .remote
        .clone_to(&story.folder().join("bumper"), &["--branch", TOPIC]);
    let gitlink = format!("160000,{},vendor/lib", story.their_head());
    author.git(&["update-index", "--cacheinfo", &gitlink]);
    author.git(&[
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.com",
        "commit",
        "-m",
        "Move",
    ]);
    author.git(&["push"]);

    story.asks("/galley review").expect("reviewed");

    story
        .last_review()
        .has("**Blind spot.** No check was seen to run the changed code in `vendor/lib`");
    assert_eq!(story.verdict(), "failure");
}
