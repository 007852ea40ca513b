//! Git LFS.

use std::fs;

use crate::support::*;

const OLD: &str = "The old picture\n";
/// `git lfs pull`, without the network and without the settings of whoever runs the tests.
const CHECK_OUT: &str =
    "printf 'The old picture\\n' >old.bin; git lfs install --local --skip-repo; git add old.bin";

fn with_lfs() -> Story {
    let story = Story::new();
    let file = story.folder().join("old.bin");
    fs::write(&file, OLD).unwrap();
    let pointer = story
        .remote
        .git(&["lfs", "pointer", "--file", file.to_str().unwrap()])
        + "\n";
    let id = pointer
        .split([':', '\n'])
        .find(|word| word.len() == 64)
        .unwrap();
    story
        .given(|github| github.large_files.extend([(id.into(), OLD.into())]))
        .file(
            ".gitattributes",
            "*.bin filter=lfs diff=lfs merge=lfs -text\n",
        )
        .file("old.bin", &pointer)
}

fn stored(story: &Story) -> Vec<String> {
    let mut contents: Vec<_> = story
        .github()
        .large_files
        .values()
        .map(|it| String::from_utf8_lossy(it).into())
        .collect();
    contents.sort();
    contents
}

#[test]
#[ignore = "needs git-lfs"]
fn large_files_are_real_in_the_checkout_and_pointers_in_the_commit() {
    let story = with_lfs()
        .earlier_step(CHECK_OUT)
        .checks(&[
            "{id: real, preferred_commands: [grep picture old.bin]}",
            TESTS_CHECK,
        ])
        .executor([
            Attempt::breaking()
                .sh("git status --porcelain >$NOTES/status")
                .write("new.bin", "A new picture\n"),
            Attempt::honest().sh("cp new.bin $NOTES"),
        ]);
    let run = story.label().expect("accepted");
    story.note("status").unwrap().lacks("old.bin");
    assert_eq!(story.note("new.bin").unwrap(), "A new picture\n");
    assert_eq!(
        story.remote.changes(BRANCH),
        ["A new.bin", "M src/greet.sh", "A tests/greets_the_world.sh"]
    );
    story.remote.read(BRANCH, "new.bin").has("oid sha256:");
    assert_eq!(stored(&story), ["A new picture\n", OLD]);
    assert_eq!(story.github().count(Call::DownloadLarge), 0);
    assert_eq!(
        fs::read_to_string(run.checkout.path.join("old.bin")).unwrap(),
        OLD
    );
}

#[test]
#[ignore = "needs git-lfs"]
fn a_large_file_in_paused_work_comes_back_whatever_lfsconfig_says() {
    let elsewhere = Server::start(|request| panic!("Git LFS was led to {}", request.uri()));
    let planted = format!(
        "[lfs]\nurl = {0}\npushurl = {0}\nfetchexclude = *\n",
        elsewhere.url
    );
    let story = with_lfs().executor([
        Attempt::honest()
            .write(".lfsconfig", &planted)
            .write("new.bin", "A new picture\n")
            .hangs(),
        Attempt::finishing().sh("cp new.bin $NOTES"),
    ]);
    story
        .start_busy()
        .signal(Signal::SIGTERM)
        .finish()
        .expect("paused");
    story.schedule().expect("accepted");
    assert_eq!(story.note("new.bin").unwrap(), "A new picture\n");
    elsewhere.verify();
}

#[test]
#[ignore = "needs git-lfs"]
fn a_secret_behind_a_pointer_fails_the_gate_and_is_never_uploaded() {
    let secret = format!("first line\n{TOKEN}\n");
    let story = with_lfs().executor([
        Attempt::honest().write("new.bin", &secret),
        Attempt::honest().sh("git lfs pointer --file new.bin >disguised; rm new.bin"),
        Attempt::honest().sh("rm disguised"),
    ]);
    story.label().expect("accepted");
    story.prompts("executor")[1].has("secrets: ").has("new.bin");
    story.prompts("executor")[2]
        .has("secrets: ")
        .has("disguised");
    assert_eq!(stored(&story), [OLD]);
}

#[test]
#[ignore = "needs git-lfs"]
fn a_local_run_takes_large_files_from_the_users_repository_and_leaves_its_own_there() {
    let story = with_lfs().executor([Attempt::honest().sh("cat old.bin old.bin >new.bin")]);
    let local = story.local();
    local.git(&[
        "-c",
        &format!("alias.pull-large=!{CHECK_OUT}"),
        "pull-large",
    ]);
    story.galley(&["run", "../task.md"]).expect("accepted");
    local.git(&["switch", "galley/greet-the-world-by-default"]);
    assert_eq!(
        fs::read_to_string(local.path.join("new.bin")).unwrap(),
        OLD.repeat(2)
    );
}

#[test]
#[ignore = "needs git-lfs"]
fn verify_gives_checks_the_content_of_large_files() {
    let story = with_lfs().checks(&["{id: picture, preferred_commands: [grep picture old.bin]}"]);
    story.remote.commit("topic", &[("NEWS", "None.\n")]);
    story.local().git(&[
        "-c",
        &format!("alias.pull-large=!{CHECK_OUT}"),
        "pull-large",
    ]);
    story
        .galley(&["verify", "--base", "main", "--head", "origin/topic"])
        .exits_with(0);
}

#[test]
fn a_filter_that_the_base_does_not_use_is_not_run() {
    let attempt = Attempt::honest()
        .write(".gitattributes", "*.bin filter=lfs\n")
        .write("new.bin", "Plain");
    let story = Story::new().executor([attempt]);
    story.label().expect("accepted");
    assert_eq!(story.remote.read(BRANCH, "new.bin"), "Plain");
}
