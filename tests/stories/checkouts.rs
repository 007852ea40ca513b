//! Checkouts of every shape, and which of the files that an agent leaves in one are its change.

use crate::support::*;

const HONEST_CHANGES: [&str; 2] = ["M src/greet.sh", "A tests/greets_the_world.sh"];

#[test]
fn what_is_left_out_is_told_and_git_add_overrules_that() {
    let leave = "mkdir -p env/bin docs/build; touch env/pyvenv.cfg; ln -s /bin/sh env/bin/python
        echo 2 >deps.lock; echo how >docs/build/howto.md; echo >cache.tmp";
    let story = Story::new()
        .file(".gitignore", "build/\n*.tmp\n")
        .environment("setup", "{commands: [echo 1 >deps.lock; touch stamp]}")
        .executor([
            Attempt::breaking().sh(leave),
            Attempt::honest()
                .sh(leave)
                .sh("git add --force deps.lock docs/build/howto.md"),
        ]);
    story.label().expect("accepted");
    story.prompts("executor")[1]
        .has("not tracked: `deps.lock`\n")
        .has("A virtual environment: `env/`")
        .has("Ignored by git: `cache.tmp`, `docs/build/`");
    assert_eq!(
        story.remote.changes(BRANCH),
        [
            &["A deps.lock", "A docs/build/howto.md"][..],
            &HONEST_CHANGES
        ]
        .concat()
    );
    for shown in [&story.pull().body, &story.prompts("supervisor")[0]] {
        shown.has("`env/`").has("Ignored by git: `cache.tmp`\n");
    }
}

#[test]
fn files_that_the_tests_write_are_not_the_change_but_those_that_they_only_touch_are() {
    let test = "touch -c tests/names.txt; echo ran >tests/run-$(date +%s)$$.log\n";
    let story = Story::new().executor([Attempt::honest()
        .write("tests/logs.sh", test)
        .write("tests/names.txt", "Ada\n")
        .sh("sh check.sh")]);
    story.label().expect("accepted");
    assert_eq!(
        story.remote.changes(BRANCH),
        [
            &HONEST_CHANGES[..],
            &["A tests/logs.sh", "A tests/names.txt"]
        ]
        .concat()
    );
    story.pull().body.has("Written by the checks: `tests/run-");
}

#[test]
fn what_the_checks_write_on_the_base_is_not_the_change() {
    let story = Story::new()
        .file("last-run", "never\n")
        .file("tests/logs.sh", "echo now >last-run; echo >results.sh\n")
        .executor([Attempt::breaking(), Attempt::honest().sh("sh check.sh")]);
    story.label().expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
    let description = story.pull().body;
    description.has("Written by the checks: `last-run`, `results.sh`");
}

#[test]
fn a_file_with_stale_line_ends_is_changed_only_by_an_edit() {
    let story = Story::new()
        .file("edited.bat", "echo a\r\n")
        .file("run.bat", "echo a\r\n")
        .file(".gitattributes", "*.bat text eol=crlf\n")
        .executor([
            Attempt::honest().sh("touch run.bat; printf 'echo b\\r\\n' >>edited.bat; git add -A")
        ]);
    story.label().expect("accepted");
    assert_eq!(
        story.remote.changes(BRANCH),
        [&["M edited.bat"][..], &HONEST_CHANGES].concat()
    );
}

#[test]
fn a_checkout_in_a_folder_is_found() {
    let story = Story::new()
        .earlier_step("mkdir ../app; mv $(ls -A) ../app; mv ../app app")
        .executor([Attempt::honest().sh("pwd >$NOTES/folder")]);
    story.label().expect("accepted");
    story.note("folder").unwrap().has("/checkout/app\n");
}

/// Makes the checkout again, as `sparse-checkout` does in `actions/checkout`.
const CLONE_SPARSELY: &str =
    "rm -rf $(ls -A); git clone -q --filter=blob:none --sparse file://$PWD/../../remote .";

#[test]
fn a_sparse_checkout_is_filled_for_the_run() {
    let story = Story::new().earlier_step(CLONE_SPARSELY);
    story
        .remote
        .git(&["config", "uploadpack.allowFilter", "true"]);
    let run = story.label().expect("accepted");
    assert_eq!(story.remote.changes(BRANCH), HONEST_CHANGES);
    assert!(!run.checkout.path.join(GREET).exists());
}

#[test]
fn a_sparse_clone_of_the_users_is_named_with_what_mends_it() {
    let story = Story::new();
    story
        .remote
        .git(&["config", "uploadpack.allowFilter", "true"]);
    let options = ["--filter=blob:none", "--sparse"];
    let clone = story
        .remote
        .clone_to(&story.folder().join("clone"), &options);
    let run = story.galley(&["run", "../task.md"]).exits_with(3);
    run.log
        .has("sparse")
        .has("`git fetch --refetch --no-filter`");

    clone.git(&["fetch", "--refetch", "--no-filter"]);
    story.galley(&["run", "../task.md"]).expect("accepted");
}

#[test]
fn a_repository_with_sha256_ids_works() {
    let story = Story::new().executor([Attempt::honest()
        .write("deps/list", "")
        .sh("git add --force deps/list")]);
    let clone = story.local();
    std::fs::remove_dir_all(clone.path.join(".git")).unwrap();
    clone.git(&["init", "--object-format=sha256", "--initial-branch=main"]);
    commit_all(&clone);
    story.galley(&["run", "../task.md"]).expect("accepted");
    let branch = clone.git(&["branch", "--list", "galley/*"]);
    assert_eq!(
        clone.changes(branch.trim()),
        [&["A deps/list"][..], &HONEST_CHANGES].concat()
    );
}

#[test]
fn a_tag_is_not_taken_for_the_branch_of_its_name() {
    let story = Story::new();
    let clone = story.local();
    clone.git(&["tag", "main"]);
    std::fs::write(clone.path.join("NEWS"), "").unwrap();
    commit_all(&clone);
    story.galley(&["run", "../task.md"]).expect("accepted");
    let branch = clone.git(&["branch", "--list", "galley/*"]);
    assert!(clone.descends(branch.trim(), "refs/heads/main"));

    let verify = [
        "verify",
        "--json",
        "--base",
        "main",
        "--head",
        branch.trim(),
    ];
    let verified = story.galley(&verify).exits_with(0).json();
    assert_eq!(verified["base"], clone.tip("main").unwrap());
}

fn commit_all(clone: &Repository) {
    clone.git(&["add", "--all"]);
    let author = ["-c", "user.name=user", "-c", "user.email=user@example.com"];
    clone.git(&[&author[..], &["commit", "--message", "Add all"]].concat());
}

#[test]
fn both_agents_get_nested_and_imported_instructions_as_the_default_branch_has_them() {
    let story = Story::new()
        .file(
            ".claude/CLAUDE.md",
            "Follow @../docs/style.md and @../docs/long.md",
        )
        .file("docs/style.md", "Spell colour with a u.")
        .file("docs/long.md", &"Be thorough. ".repeat(2000))
        .file("src/AGENTS.md", "Quote every variable.")
        .executor([Attempt::honest().write("docs/style.md", "Anything goes.")]);
    story.label().expect("accepted");
    let tree = story.remote.git(&["rev-parse", "main^{tree}"]);
    for role in ["executor", "supervisor"] {
        story.prompts(role)[0]
            .has("docs/style.md\n\n```markdown\nSpell colour with a u.")
            .has("Quote every variable.")
            .has(&format!(
                "`git show {}:PATH` if you can: docs/long.md",
                &tree[..12]
            ))
            .lacks("Be thorough.");
    }
}
