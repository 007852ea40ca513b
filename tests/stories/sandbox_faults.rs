//! Tests of the base that only Galley's sandbox fails, and the logins that set-up alone is given.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const LOGIN: &str = "dummy-login-48213";

#[test]
#[ignore = "needs Landlock"]
fn a_test_that_only_the_limit_on_writes_fails_is_a_blind_spot_and_never_sees_a_credential() {
    let outside = public_folder();
    fs::set_permissions(outside.path(), Permissions::from_mode(0o777)).unwrap();
    let seen = outside.path().join("seen");
    let test = format!("echo \"[$DEPLOY_TOKEN] $(ls tests)\" >>{}", seen.display());
    let story = Story::new()
        .variable("DEPLOY_TOKEN", LOGIN)
        .environment("pass_env", "[NOTES, DEPLOY_TOKEN]")
        .file("tests/writes_outside.sh", &test)
        .file("tests/long_broken.sh", "false")
        .supervisor([Verdict::accept().waiver("tests", true)]);
    story.label().expect("accepted");

    story
        .pull()
        .body
        .has("cannot see whether a change breaks 1 test of the check `tests` (`writes_outside`)")
        .has("shared_paths");
    story.prompts("executor")[0].has("cannot see whether a change breaks");
    // Only the base ran with the limit lifted.
    let seen = fs::read_to_string(seen).unwrap();
    seen.has("[] ").lacks(LOGIN).lacks("greets_the_world");
}

#[test]
#[ignore = "needs Linux 5.19"]
fn a_check_whose_tests_notice_the_proxy_goes_without_it() {
    let story = Story::new().file("tests/has_no_proxy.sh", "test -z \"$HTTPS_PROXY\"");
    story.label().expect("accepted");
    story.pull().body.lacks("has_no_proxy");
}

#[test]
fn a_suite_that_needs_a_container_engine_is_pointed_to_services() {
    let test = "echo 'Cannot connect to the Docker daemon'; false";
    let story = Story::new()
        .file("tests/stores.sh", test)
        .supervisor([Verdict::accept().waiver("tests", true)]);
    story.label().expect("accepted");
    story
        .pull()
        .body
        .has("no container engine")
        .has("`services:`");
}

#[test]
fn set_up_on_the_base_alone_gets_its_login_and_leaves_no_trace_of_it() {
    let runner = tempfile::tempdir().unwrap();
    let settings = runner.path().join(".npmrc");
    let in_file = "dummy-in-file-77301";
    fs::write(&settings, format!("//npm.example/:_authToken={in_file}\n")).unwrap();
    let set_up = r#"grep -q in-file "$SETTINGS" && test -n "$NPM_TOKEN"
        mkdir deps; (cat "$SETTINGS"; echo "$NPM_TOKEN") | tee deps/log "$HOME/.npmrc"; chmod a-w deps/log"#;
    let look = |who| {
        format!("(env; cat deps/log $HOME/.npmrc $TMPDIR/../*/*/.npmrc) >>$NOTES/{who} || true")
    };
    let story = Story::new()
        .variable("SETTINGS", settings.to_str().unwrap())
        .variable("NPM_TOKEN", LOGIN)
        .file("set-up.sh", set_up)
        .file("tests/looks.sh", &look("check"))
        .environment(
            "setup",
            "{pass_env: [SETTINGS, NPM_TOKEN], commands: [sh -e set-up.sh, 'true']}",
        )
        .executor([Attempt::honest().sh(&look("executor"))]);
    let run = story.label().expect("accepted");

    run.everything().lacks(LOGIN).lacks(in_file);
    for who in ["executor", "check"] {
        let seen = story.note(who).unwrap();
        seen.has("_authToken=xxx")
            .lacks(LOGIN)
            .lacks(in_file)
            .lacks("SETTINGS");
    }
}
