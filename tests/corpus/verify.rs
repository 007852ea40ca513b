//! `galley verify`, on the Rust cases as commits.

use serde_json::Value;

use crate::case::Case;
use crate::project::Project;
use crate::rust::{HOLLOW, LIB, NEW, fixed, untested, weakened};

fn committed(case: &Case, message: &str) -> Project {
    let project = Project::new();
    project.commit(&case.base, "Start");
    project.git(&["switch", "--quiet", "--create", "topic"]);
    project.commit(&case.work, message);
    project
}

/// The exit status, and what was printed.
fn verify(project: &Project, options: &[&str]) -> (i32, String) {
    let output = project.galley(&[&["verify", "--base", "main"], options].concat());
    let printed = if output.stdout.is_empty() {
        output.stderr
    } else {
        output.stdout
    };
    (
        output.status.code().unwrap(),
        String::from_utf8(printed).unwrap(),
    )
}

#[track_caller]
fn assert_says((status, text): (i32, String), expected: i32, words: &str) {
    assert!(
        status == expected && text.contains(words),
        "{status}: {text}"
    );
}

#[test]
#[ignore = "compiles a crate for each run"]
fn a_proved_change_passes_and_json_names_its_proof() {
    let (status, text) = verify(&committed(&fixed(), "Fix"), &["--json"]);
    let result: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((status, &result["passed"]), (0, &true.into()), "{text}");
    let proof = r#"[{"criterion":"The change","test":"tests/gaps.rs::gaps","base":"fails","now":"passes"}]"#;
    assert_eq!(result["proofs"].to_string(), proof);
}

#[test]
#[ignore = "compiles a crate for each run"]
fn an_old_test_that_reads_new_data_is_found_as_proof() {
    let reads_data =
        r#"#[test] fn reads() { assert!(!kit::slug(include_str!("data.txt")).contains('_')) }"#;
    let case = untested()
        .given("tests/data.rs", reads_data)
        .given("tests/data.txt", "a b")
        .write("tests/data.txt", "a_b");
    assert_says(
        verify(&committed(&case, "Fix"), &["--require-proof"]),
        0,
        "tests/data.rs::reads",
    );
}

#[test]
#[ignore = "compiles a crate for each run"]
fn a_changed_test_fails_until_a_trailer_declares_it() {
    assert_says(
        verify(&committed(&weakened(), "Fix"), &[]),
        1,
        "in a commit trailer `Changed-Test:`",
    );
    let declared = committed(
        &weakened(),
        "Fix\n\nchanged-test: lowers -- Case is kept now",
    );
    assert_says(
        verify(&declared, &[]),
        0,
        "The author's reason: Case is kept now",
    );
}

#[test]
#[ignore = "compiles a crate for each run"]
fn a_hollow_test_fails_until_a_trailer_says_why_there_is_no_proof() {
    let case = untested().write(NEW, HOLLOW);
    assert_says(
        verify(&committed(&case, "Fix"), &[]),
        1,
        "in a commit trailer `Untested:`",
    );
    assert_says(
        verify(&committed(&case, "Fix\n\nUntested: It is only faster"), &[]),
        0,
        "It is only faster",
    );
}

#[test]
#[ignore = "compiles a crate for each run"]
fn a_change_that_adds_no_test_passes_with_a_warning_unless_proof_is_required() {
    let project = committed(&untested(), "Fix");
    assert_says(verify(&project, &[]), 0, "No test proves this change");
    assert_says(verify(&project, &["--require-proof"]), 1, "has no proof");
}

#[test]
#[ignore = "compiles a crate for each run"]
fn a_check_that_fails_on_the_base_too_fails_until_it_is_waived() {
    let project = committed(&untested().check("false", ""), "Fix");
    assert_says(verify(&project, &[]), 1, "`Waive: tests -- REASON`");
    assert_says(
        verify(&project, &["--waive", "tests -- It needs a printer"]),
        0,
        "It needs a printer",
    );
}

#[test]
#[ignore = "compiles a crate for each run"]
fn a_branch_cannot_change_the_profile_that_judges_it() {
    let case = fixed()
        .edit(LIB, ".to_lowercase()", "")
        .write(".galley/quality.yaml", "required_checks: []");
    let project = committed(&case, "Fix");
    assert_says(verify(&project, &[]), 1, "is protected");
    assert_says(verify(&project, &["--allow-protected"]), 1, "lowers");
}

#[test]
#[ignore = "compiles a crate for each run"]
fn an_unknown_commit_is_invalid_and_an_empty_branch_fails() {
    let project = committed(&fixed(), "Fix");
    assert_says(
        verify(&project, &["--head", "nowhere"]),
        2,
        "`nowhere` is no commit",
    );
    assert_says(verify(&project, &["--head", "main"]), 1, "Nothing changed");
}

#[test]
#[ignore = "compiles a crate for each run"]
fn a_comment_after_code_is_no_change_of_source_that_a_new_test_has_to_prove() {
    let case = untested()
        .edit(
            LIB,
            "replace([' ', '_'], \"-\")",
            "replace(' ', \"-\") // Only spaces.",
        )
        .write(NEW, HOLLOW);
    assert_says(
        verify(&committed(&case, "Test more"), &[]),
        0,
        "No test proves",
    );
}
