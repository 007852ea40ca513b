//! Publishing a commit, and getting it in a user's job: the real scripts, git and curl, with stand-ins for `gh`,
//! Docker and Cargo. `world.sh` has the verbs.

use std::process::Command;

use crate::support::Text;

/// Plays `script`, which has to succeed, and gives all that it printed.
fn play(script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let world = include_str!("world.sh");
    let output = Command::new("bash")
        .args(["-euc", &format!("exec 2>&1\n{world}\n{script}")])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("SOURCE", env!("CARGO_MANIFEST_DIR"))
        .current_dir(&folder)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{printed}");
    printed
}

#[test]
fn a_push_is_published_and_the_major_tag_pins_what_was_built() {
    play(
        r#"push one; publish one
        git -C origin show v3:action.yml
        git -C origin ls-tree -r --name-only v3
        GALLEY_INSTALL_DIR=bin sh "$RELEASES/latest/download/install.sh"
        GALLEY_REPOSITORY=acme/galley use main
        rm "$RELEASES"/download/*/SHA256SUMS
        use v3; use v3.1.0"#,
    )
    .has("image: docker://registry/acme/galley@sha256:abc")
    .has("Installed built from one")
    .has("main runs: built from one")
    .has("v3 runs: built from one")
    .has("v3.1.0 runs: built from one")
    .lacks(".github/workflows")
    .lacks("::warning::");
}

#[test]
fn a_binary_that_is_missing_or_does_not_match_its_sum_is_compiled_instead() {
    play(
        r#"push one; publish one; push two
        GALLEY_REPOSITORY=acme/galley use main
        cd "$RELEASES"/download/build-* && echo | tee -a galley-* && sha256sum galley-* >SHA256SUMS && cd -
        use v3"#,
    )
    .has("main runs: compiled")
    .has("does not match its checksum")
    .has("v3 runs: compiled");
}

#[test]
fn a_slow_run_of_an_older_commit_is_published_but_moves_nothing_back() {
    play(
        r#"push one; push two; publish two; publish one
        use v3; GALLEY_REPOSITORY=acme/galley use one
        GALLEY_INSTALL_DIR=bin sh "$RELEASES/latest/download/install.sh""#,
    )
    .has("v3 stays where it is")
    .has("v3 runs: built from two")
    .has("one runs: built from one")
    .has("Installed built from two");
}

#[test]
fn a_run_that_loses_the_race_for_the_tag_looks_again() {
    // The later commit's run moves the tag just as the earlier one's push arrives.
    play(
        r#"push one; push two; publish two
        later=$(git -C origin rev-parse v3); git -C origin tag -d v3
        printf '#!/bin/sh\ngrep -q "refs/tags/v3$" && env -i git update-ref refs/tags/v3 %s\ntrue\n' "$later" \
            >origin/hooks/pre-receive
        chmod +x origin/hooks/pre-receive
        publish one; use v3"#,
    )
    .has("v3 stays where it is")
    .has("v3 runs: built from two");
}

#[test]
fn the_tag_follows_a_rewritten_main_and_never_a_commit_that_was_dropped() {
    play(
        "push one; push dropped; publish dropped
        git -C copy reset --quiet --hard HEAD^; push two
        publish two; publish dropped; use v3",
    )
    .has("v3 runs: built from two");
}

#[test]
fn a_commit_that_changes_no_source_keeps_the_binaries_that_earlier_tags_pin() {
    play(
        r#"push one; publish one; first=$(git -C origin rev-parse v3)
        push docs README.md; publish docs
        git -C origin merge-base --is-ancestor "$first" v3
        git -C origin show v3:README.md
        use v3"#,
    )
    .has("\ndocs\n")
    .has("v3 runs: built from one");
}

#[test]
fn a_platform_that_failed_blocks_no_other_and_is_added_by_a_second_run() {
    let printed = play(
        r#"push one; IMAGE=incomplete publish one other-platform; use v3
        git -C origin show v3:native/SHA256SUMS v3:action.yml
        echo SECOND RUN; publish one; use v3; GALLEY_REPOSITORY=acme/galley use main"#,
    );
    let (first, second) = printed.split_once("SECOND RUN").unwrap();
    first
        .has("::warning::The image is missing for an architecture")
        .has("galley-other-platform.tar.gz")
        .has("image: Dockerfile")
        .has("v3 runs: compiled");
    second
        .has("v3 runs: built from one")
        .has("main runs: built from one");
}

#[test]
fn a_private_copy_gets_a_tag_that_works_and_is_told_what_to_do() {
    play(
        "push one; IMAGE=private RELEASES=$PWD/private publish one
        git -C origin show v3:action.yml; use v3",
    )
    .has("::warning::The binary for")
    .has("Make it public under \"Package settings\" at file://")
    .has("image: Dockerfile")
    .has("v3 runs: compiled");
}

#[test]
fn nothing_but_a_push_to_main_is_published() {
    play(
        r#"push one
        GITHUB_EVENT_NAME=pull_request publish one && exit 1
        GITHUB_REF=refs/heads/other publish one && exit 1
        test -z "$(git -C origin tag)""#,
    )
    .has("::error::Only a push to main");
}

#[test]
fn the_install_script_never_downloads_from_the_placeholder() {
    // With no PATH, it could start no download even if it tried.
    play("! PATH= copy/install.sh").has("names no repository");
}

#[test]
fn only_a_run_on_the_default_branch_gets_a_key_for_the_cache() {
    play(
        r#"push one
        key() { echo "$1 $2: [$(GITHUB_EVENT_NAME=$1 GITHUB_REF=refs/$2 copy/native/cache-key "$3")]"; }
        key issues heads/main main; key schedule heads/main ''; key workflow_dispatch heads/galley/issue-1 main
        key pull_request_review pull/2/merge main; key pull_request heads/main main
        before=$(copy/native/cache-key main); push two; test "$before" != "$(copy/native/cache-key main)""#,
    )
    .has("issues heads/main: [galley-")
    .has("schedule heads/main: [galley-")
    .has("workflow_dispatch heads/galley/issue-1: []")
    .has("pull_request_review pull/2/merge: []")
    .has("pull_request heads/main: []");
}

#[test]
#[ignore = "needs jq and zstd"]
fn compressing_the_image_keeps_each_layer_and_every_digest_true() {
    play(
        r#"mkdir -p image/blobs/sha256; cd image/blobs/sha256
        put() { cat >new; sum=$(sha256sum <new | cut -c1-64); mv new "$sum"; echo "{\"digest\": \"sha256:$sum\"}"; }
        layers="$(echo first | gzip | put), $(echo second | gzip | put)"
        echo "{\"manifests\": [$(echo "{\"layers\": [$layers]}" | put)]}" >../../index.json
        "$SOURCE/scripts/release/compress-image" ../..
        for blob in *; do echo "$blob  $blob"; done | sha256sum --check --quiet
        manifest=$(jq -r '.manifests[0].digest[7:]' ../../index.json)
        jq -r '.layers[].mediaType' "$manifest"
        jq -r '.layers[].digest[7:]' "$manifest" | xargs zstd --decompress --stdout"#,
    )
    .has("tar+zstd\nfirst\nsecond\n");
}
