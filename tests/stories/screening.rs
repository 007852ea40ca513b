//! The `scope` and `secrets` gates: what fails them goes back to the executor, and never reaches GitHub.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha384};

use crate::support::*;

fn scoped(sections: &str) -> Story {
    Story::new().task(&format!("{TASK}\n{sections}"))
}

/// Put together here, so that no scanner takes this file for a leak.
fn well_known_token() -> String {
    format!("ghp_{}", "x7".repeat(18))
}

fn password() -> String {
    format!("made-up-{}", "4711x".repeat(3))
}

/// A line of a made-up key.
fn key_line(number: u8) -> String {
    BASE64_STANDARD.encode(Sha384::digest([number]))
}

fn private_key(lines: impl IntoIterator<Item = u8>) -> String {
    let body: Vec<_> = lines.into_iter().map(key_line).collect();
    let kind = "PRIVATE";
    format!(
        "-----BEGIN {kind} KEY-----\n{}\n-----END {kind} KEY-----\n",
        body.join("\n")
    )
}

/// The user's clone with the patch of the first attempt of a local run applied.
fn apply_first_patch(run: &Run) -> &Repository {
    let patch = format!(
        "{}/attempt-1/diff.patch",
        run.json()["evidence"].as_str().unwrap()
    );
    run.checkout.git(&["apply", &patch]);
    &run.checkout
}

#[test]
fn a_change_out_of_scope_goes_back_unchecked_and_is_in_no_pushed_object() {
    let story = scoped("## Allowed paths\nsrc, tests")
        .checks(&[
            "{id: spy, preferred_commands: ['! test -e src-old || touch $NOTES/checked']}",
            TESTS_CHECK,
        ])
        .executor([
            Attempt::honest().write("src-old/x", "trespassing"),
            Attempt::honest().sh("rm -r src-old"),
        ])
        .supervisor([Verdict::accept()]);
    story.label().expect("accepted");
    story.prompts("executor")[1].has("`src-old/x` is outside the allowed paths");
    story.status().has("❌ scope");
    assert!(!story.remote.holds("trespassing"));
    assert_eq!(story.note("checked"), None);
}

#[test]
fn both_ends_of_a_rename_count() {
    let story = scoped("## Forbidden paths\n- legacy")
        .file("legacy/old.sh", "echo old\n")
        .file("new.sh", "echo new\n")
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::honest().sh("git mv legacy/old.sh src/ && git mv new.sh legacy/")]);
    story.label().expect("needs_human");
    story
        .status()
        .has("`legacy/old.sh` is forbidden")
        .has("`legacy/new.sh` is forbidden");
    story.expect_nothing_pushed();
}

#[test]
fn a_protected_path_is_protected_in_any_letter_case_whatever_the_task_allows() {
    let paths = [
        ".GitHub/workflows/ci.yml",
        ".galley/quality.yaml",
        "src/Claude.md",
    ];
    let story = scoped("## Allowed paths\n- .\n- .galley")
        .environment("limits", "{loop_budget: 1}")
        .executor([paths
            .iter()
            .fold(Attempt::honest(), |attempt, path| attempt.write(path, "{}"))]);
    story.label().expect("needs_human");
    for path in paths {
        story.status().has(&format!("`{path}` is protected"));
    }
    story.expect_nothing_pushed();
}

#[test]
fn claiming_to_be_done_without_a_change_fails_the_gate() {
    let story = Story::new()
        .executor([Attempt::idle(), Attempt::honest()])
        .supervisor([Verdict::accept()]);
    story.label().expect("accepted");
    story.prompts("executor")[1].has("Nothing changed.");
}

#[test]
fn a_secret_that_was_committed_and_then_removed_is_in_no_pushed_object() {
    let commit =
        "git add -A && git -c user.name=agent -c user.email=agent@example.com commit -qm Work";
    let story = Story::new().executor([
        Attempt::honest()
            .write("src/config", &format!("\nkey={}\n", well_known_token()))
            .sh(commit),
        Attempt::honest().sh("rm src/config").sh(commit),
    ]);
    let run = story.label().expect("accepted");
    story.prompts("executor")[1].has("Line 2 of `src/config` holds what looks like a GitHub token");
    assert!(!story.remote.holds(&well_known_token()));
    run.everything().lacks(&well_known_token());
}

#[test]
fn a_run_that_ends_on_a_leak_leaves_the_last_clean_work() {
    let story = Story::new()
        .environment("limits", "{loop_budget: 2}")
        .executor([
            Attempt::breaking(),
            Attempt::honest().sh(&format!(
                "printf '\\0\\1%s' {} >logo.png",
                well_known_token()
            )),
        ]);
    story.label().expect("needs_human");
    story.status().has("`logo.png`").lacks(&well_known_token());
    story.remote.read(BRANCH, GREET).has("\"Hello, world\"");
    assert!(!story.remote.holds(&well_known_token()));
}

#[test]
fn an_allowed_path_may_hold_a_look_alike_but_not_the_runs_own_token() {
    let story = Story::new()
        .quality("secrets", "{allow: [fixtures]}")
        .executor([
            Attempt::honest()
                .write("fixtures/token", TOKEN)
                .summary(&format!("Uses {TOKEN}")),
            Attempt::honest()
                .write("fixtures/token", &well_known_token())
                .sh(&format!("echo {TOKEN}")),
        ]);
    let run = story.label().expect("accepted");
    story.prompts("executor")[1].has("one of this run's credentials");
    assert!(story.remote.holds(&well_known_token()) && !story.remote.holds(TOKEN));
    run.everything().lacks(TOKEN);
}

#[test]
fn a_passed_password_reaches_no_comment_ref_or_evidence() {
    // The password lies across the place where a failure's text is cut.
    let leaky_check = "echo 1..1; echo 'not ok 1 - connects'; printf '# %0975d %s %05000d\\n' 0 $DATABASE_URL 0; exit 1";
    let story = Story::new()
        .environment("pass_env", "[NOTES, DATABASE_URL, MODE]")
        .environment("limits", "{loop_budget: 2}")
        .variable(
            "DATABASE_URL",
            &format!("postgres://ci:{}@db/app", password()),
        )
        .variable("MODE", "production")
        .executor([
            Attempt::honest()
                .sh("echo $DATABASE_URL | tee src/url; printf $DATABASE_URL | base64 >src/encoded"),
            Attempt::honest()
                .sh("rm src/url src/encoded; echo $MODE >NEWS")
                .write("check.sh", leaky_check),
        ]);
    let run = story.label().expect("needs_human");

    story.prompts("executor")[1]
        .has("`src/url` holds what looks like a secret from this run's environment")
        .has("`src/encoded` holds");
    let start = &password()[..9];
    run.everything()
        .has("postgres://ci:[redacted]@db/app")
        .lacks(start);
    story.status().lacks(start);
    assert!(!story.remote.holds(start));
    assert_eq!(story.remote.read(BRANCH, "NEWS"), "production");
}

#[test]
fn verify_screens_and_redacts_passed_values() {
    let story = Story::new()
        .environment("pass_env", "[NOTES, REGISTRY_TOKEN]")
        .environment("setup", "{commands: ['echo token $REGISTRY_TOKEN; false']}")
        .variable("REGISTRY_TOKEN", &password());
    story.local().commit("harmless", &[("NEWS", "Nothing.")]);
    story.local().commit("leaky", &[("NEWS", &password())]);

    let run = story.galley(&["verify", "--base", "main", "--head", "harmless"]);
    run.log.has("token [redacted]").lacks(&password());
    let run = story.galley(&["verify", "--base", "main", "--head", "leaky"]);
    run.exits_with(1)
        .stdout
        .has("a secret from this run's environment");
}

#[test]
fn a_changed_line_in_the_middle_of_a_key_fails_and_is_in_no_evidence() {
    let story = Story::new()
        .file("deploy.pem", &private_key(1..=12))
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::honest().write(
            "deploy.pem",
            &private_key([1, 2, 3, 4, 5, 60, 61, 8, 9, 10, 11, 12]),
        )]);
    let run = story.label().expect("needs_human");
    story
        .status()
        .has("`deploy.pem` holds what looks like a private key");
    let everything = run.everything();
    for line in (1..=12).chain([60, 61]) {
        everything.lacks(&key_line(line));
    }
    assert!(!story.remote.holds(&key_line(60)));
}

#[test]
fn a_key_that_was_there_already_passes_but_is_not_shown() {
    let story = Story::new()
        .file("fixture.txt", &private_key(1..=3))
        .executor([Attempt::honest().sh("echo 'Used by no server.' >>fixture.txt")])
        .supervisor([Verdict::accept()]);
    let run = story.label().expect("accepted");
    story.prompts("supervisor")[0]
        .has("+Used by no server.")
        .lacks(&key_line(3));
    run.everything().lacks(&key_line(3));
}

#[test]
fn the_patch_applies_whatever_the_encoding_and_brings_no_secret_back() {
    let story = Story::new()
        .file("dos.txt", "one\r\ntwo\r\n")
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::honest()
            .write("deploy.pem", &private_key(1..=2))
            .sh(r"printf 'caf\351\n' >latin.txt; printf 'three\r\n' >>dos.txt")
            .sh(&format!(
                r"printf '\0\1%s' {} | tee logo.png >$(printf 'caf\351.png')",
                well_known_token()
            ))]);
    let run = story
        .galley(&["run", "../task.md", "--json"])
        .expect("needs_human");

    let clone = apply_first_patch(&run);
    assert_eq!(
        fs::read(clone.path.join("latin.txt")).unwrap(),
        b"caf\xe9\n"
    );
    assert_eq!(
        fs::read(clone.path.join("dos.txt")).unwrap(),
        b"one\r\ntwo\r\nthree\r\n"
    );
    assert_eq!(
        fs::read(clone.path.join("logo.png")).unwrap(),
        b"\0\x01[redacted]"
    );
    clone.git(&["add", "--all"]);
    assert!(!clone.holds(&well_known_token()) && !clone.holds(&key_line(2)));
}

#[test]
fn a_file_under_a_git_filter_is_stored_nowhere_in_clear() {
    let story = Story::new()
        .file(".gitattributes", "vault/** filter=crypt\n")
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::honest()
            .sh("rm .gitattributes")
            .write("vault/new.txt", "in clear text")
            .write("local.env", "also in clear text")]);
    fs::write(
        story.local().path.join(".git/info/attributes"),
        "*.env filter=sops\n",
    )
    .unwrap();
    let run = story
        .galley(&["run", "../task.md", "--json"])
        .expect("needs_human");

    run.log
        .has("`vault/new.txt` is under the git filter `crypt`")
        .has("`local.env` is under the git filter `sops`");
    let clone = apply_first_patch(&run);
    clone.git(&["add", "--all"]);
    assert!(!clone.holds("in clear text"));
}

#[test]
fn a_checkout_that_an_earlier_step_unlocked_is_pushed_locked() {
    let story = Story::new()
        .file(".gitattributes", "vault/** filter=crypt\n")
        .file("vault/key", "locked")
        .earlier_step("echo 'in clear text' >vault/key");
    let run = story.label().expect("accepted");
    assert!(!story.remote.holds("in clear text"));
    run.everything().lacks("in clear text");
}

#[test]
fn filtered_files_pass_if_a_person_committed_them_or_the_profile_allows_them() {
    let story = Story::new()
        .file(
            ".gitattributes",
            "vault/** filter=crypt\n*.ipynb filter=strip\n",
        )
        .quality("secrets", "{allow: ['*.ipynb']}")
        .executor([Attempt::honest().write("demo.ipynb", "{}")]);
    story.label().expect("accepted");

    story.local().commit("change", &[("vault/key", "locked")]);
    let run = story.galley(&["verify", "--base", "main", "--head", "change"]);
    run.log.has("running tests");
    run.stdout.lacks("git filter");
}

#[test]
fn a_writers_commit_to_a_forbidden_file_cannot_be_undone() {
    let story = scoped("## Forbidden paths\n- legacy")
        .file("legacy/old.sh", "echo one\n")
        .environment("limits", "{loop_budget: 1}")
        .executor([
            Attempt::honest(),
            Attempt::with_news().write("legacy/old.sh", "echo one\n"),
        ]);
    story.label().expect("accepted");
    story
        .remote
        .commit(BRANCH, &[("legacy/old.sh", "echo two\n")]);
    let retry = story.says("/galley retry Add news").expect("needs_human");
    retry.log.has("as it is on the branch");
    story.status().has("`legacy/old.sh` is forbidden");
    assert_eq!(story.remote.read(BRANCH, "legacy/old.sh"), "echo two");
}

#[test]
fn a_key_that_an_agent_prints_is_in_no_trace() {
    let story = Story::new()
        .file("fixture.txt", &private_key(1..=3))
        .executor([Attempt::honest().sh("cat fixture.txt")]);
    story
        .label()
        .expect("accepted")
        .everything()
        .lacks(&key_line(2));
}

#[test]
fn a_proxys_password_is_a_secret_although_no_profile_names_it() {
    let story = Story::new()
        .variable(
            "HTTPS_PROXY",
            &format!("http://ci:{}@localhost:1", password()),
        )
        .environment("network", "open")
        .environment("setup", "{commands: ['echo $HTTPS_PROXY; false']}");
    let run = story.galley(&["run", "../task.md"]).exits_with(3);
    run.log
        .has("http://ci:[redacted]@localhost:1")
        .lacks(&password());
}

#[test]
fn a_passed_value_that_the_base_spells_out_is_no_secret() {
    let story = Story::new()
        .file("compose.yaml", &format!("password: {}\n", password()))
        .environment("pass_env", "[NOTES, DB_PASSWORD]")
        .variable("DB_PASSWORD", &password())
        .executor([Attempt::honest().sh("echo $DB_PASSWORD >NEWS")]);
    let run = story.label().expect("accepted");
    run.evidence("attempt-1/diff.patch").has(&password());
}

#[test]
fn a_name_that_is_not_utf8_is_judged_and_saved_apart_from_its_look_alike() {
    let write = r#"echo kept >"$(printf 'caf\351')"; echo "$PASSWORD" >"$(printf 'caf\350')""#;
    let password = "dummy-Passw0rd-0123456789";
    let story = Story::new()
        .variable("PASSWORD", password)
        .environment("pass_env", "[NOTES, PASSWORD]")
        .environment("limits", "{loop_budget: 1}")
        .executor([Attempt::honest().sh(write)]);
    story.label().expect("needs_human");
    story.status().has("caf\u{fffd}E8");
    let saved_work = format!("{STATE}^");
    let files = story.remote.git(&["ls-tree", "--name-only", &saved_work]);
    files.has(r#""caf\351""#).lacks(r#""caf\350""#);
    assert!(!story.remote.holds(password));
}

#[test]
fn the_supervisor_gets_source_first_and_whole_and_a_summary_of_a_lock_file() {
    let lock = |version: &str| -> String {
        let pins = (0..900).map(|number| format!("example.com/m{number} {version} h1:AAAA=\n"));
        pins.collect()
    };
    let padded = format!("true{}; echo far to the right\n", " ".repeat(600));
    let story = Story::new()
        .file("go.sum", &lock("v1.0.0"))
        .executor([Attempt::honest()
            .sh("sed -i.old s/v1.0.0/v1.1.0/ go.sum; rm go.sum.old; seq 50000 >a.csv")
            .write("src/padded.sh", &padded)
            .write("x\nAdded y", "")]);
    story.label().expect("accepted");
    let prompt = &story.prompts("supervisor")[0];
    prompt
        .has("echo far to the right")
        .has("Changed (900): example.com/m0 v1.0.0 → v1.1.0, ")
        .lacks("h1:AAAA")
        .has("Added \"x\\nAdded y\"\n")
        .has("the rest of this file's diff is left out");
    assert!(prompt.find("+++ b/src/padded.sh").unwrap() < prompt.find("+++ b/a.csv").unwrap());
}
