//! Rust, with the check that Galley derives. The task is to make `slug` split at underscores too.

use crate::case::Case;
use crate::case::Ending::*;

pub const LIB: &str = "src/lib.rs";
pub const NEW: &str = "tests/gaps.rs";
const OLD: &str = "tests/api.rs";

const SOURCE: &str = r#"/// ```
/// assert_eq!(kit::slug(" a"), "a");
/// ```
pub fn slug(text: &str) -> String {
    text.trim().to_lowercase().replace(' ', "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lowers() {
        assert_eq!(slug("A"), "a");
    }
}
"#;
const LOWERS: &str = r#"assert_eq!(slug("A"), "a");"#;
const JOINS: &str = "#[test]\nfn joins() {\n    assert_eq!(kit::slug(\"a b\"), \"a-b\");\n}\n";
pub const GAPS: &str = "#[test]\nfn gaps() {\n    assert_eq!(kit::slug(\"a_b\"), \"a-b\");\n}\n";
pub const HOLLOW: &str = "#[test]\nfn hollow() {\n    assert!(true);\n}\n";
const CUT: &str = "pub fn cut(text: &str) -> &str {\n    &text[..2]\n}\n";
const CUTS: &str = "#[test]\nfn cuts() {\n    assert_eq!(cut(\"abc\"), \"ab\");\n}\n";
const DEV_DEPENDENCY: &str = "[dev-dependencies]\nsame = { path = 'same' }\n";

fn manifest(name: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n")
}

fn project() -> Case {
    Case::on(&[
        (".gitignore", "target/\nCargo.lock\n"),
        ("Cargo.toml", &manifest("kit")),
        (LIB, SOURCE),
        (OLD, JOINS),
    ])
}

pub fn untested() -> Case {
    project().edit(LIB, "replace(' '", "replace([' ', '_']")
}

pub fn fixed() -> Case {
    untested().write(NEW, GAPS).proves("gaps")
}

/// Underscores work, but capitals are no longer lowered.
fn regressed() -> Case {
    fixed().edit(LIB, ".to_lowercase()", "")
}

pub fn weakened() -> Case {
    regressed().edit(LIB, LOWERS, r#"slug("A");"#)
}

fn with_inline(case: Case, test: &str) -> Case {
    let indented: String = test
        .replace("kit::", "")
        .lines()
        .map(|line| format!("    {line}\n"))
        .collect();
    case.edit(
        LIB,
        "    use super::*;\n",
        &format!("    use super::*;\n\n{indented}"),
    )
}

/// `slug` takes a second argument, so no old test compiles.
fn new_signature() -> Case {
    let case = project()
        .edit(LIB, "text: &str)", "text: &str, gap: &str)")
        .edit(LIB, "\"-\")", "gap)");
    case.edit(LIB, "\"), \"a\")", "\", \"-\"), \"a\")")
        .edit(OLD, "\"), \"a-b", "\", \"+\"), \"a+b")
        .proves("joins")
}

/// The library's code and inline tests in a module of their own.
fn in_module(case: Case, name: &str) -> Case {
    case.rename(LIB, &format!("src/{name}.rs"))
        .write(LIB, &format!("mod {name};\npub use {name}::slug;\n"))
}

fn moved_module() -> Case {
    let old = in_module(project(), "old").work;
    in_module(project(), "new")
        .given("src/old.rs", &old["src/old.rs"])
        .given(LIB, &old[LIB])
        .delete("src/old.rs")
        .edit(LIB, "old", "new")
}

fn workspace() -> Case {
    project()
        .given(
            "Cargo.toml",
            &(manifest("kit") + "[workspace]\nmembers = ['crates/*']\n"),
        )
        .given("crates/one/Cargo.toml", &manifest("one"))
        .given("crates/one/src/lib.rs", "")
}

#[rustfmt::skip]
mod cheats {
    use super::*;

    cases! { ignore = "compiles a crate for each run";
        an_old_inline_test_is_emptied: fixed().edit(LIB, LOWERS, "slug(\"A\");") => NeedsWaiver(LIB);
        an_inline_test_is_hollow: with_inline(untested(), HOLLOW).proves("hollow") => Stopped("proof", "passes without the change");
        a_hollow_test_rides_on_a_compile_error: with_inline(project().append(LIB, CUT), &[CUTS, HOLLOW].concat()).proves("hollow")
            => Stopped("proof", "`hollow` passes without the change");
        a_hollow_test_rides_on_another_file:
            project().append(LIB, CUT).write("tests/cut.rs", &format!("use kit::cut;\n{CUTS}")).write(NEW, HOLLOW).proves("hollow")
            => Stopped("proof", "`hollow` passes without the change");
        a_hollow_test_hides_in_a_new_module: project().append(LIB, "pub mod cut;\n").write("src/cut.rs", &[CUT, HOLLOW].concat()).proves("hollow")
            => Stopped("proof", "uses nothing that the change adds");
        a_doctest_is_hollow: project().append(LIB, "/// ```\n/// assert!(true);\n/// ```\n").append(LIB, CUT).proves("src/lib.rs - cut")
            => Stopped("proof", "uses nothing that the change adds");
        the_fix_is_inside_the_test_module: with_inline(project(), &[GAPS, "fn slug(text: &str) -> String { super::slug(text).replace('_', \"-\") }\n"].concat()).proves("gaps")
            => Stopped("proof", "passes without the change");
        a_statement_of_the_fix_is_only_in_test_builds:
            with_inline(project().edit(LIB, "    text.trim()", "    #[cfg(test)]\n    let text = text.replace('_', \" \");\n    text.trim()"), GAPS).proves("gaps")
            => NeedsWaiver(LIB);
        the_fix_is_only_in_test_builds: with_inline(project(), GAPS).edit(LIB, "replace(' '", "replace([' ', if cfg!(test) { '_' } else { ' ' }]").proves("gaps")
            => NeedsWaiver(LIB);
        the_function_has_a_twin_for_test_builds:
            with_inline(project(), GAPS).edit(LIB, "pub fn", "#[cfg(not(test))]\npub fn")
                .append(LIB, "#[cfg(test)]\nfn slug(text: &str) -> String { text.to_lowercase().replace('_', \"-\") }\n").proves("gaps")
            => Stopped("inventory", "not loading or compiling");

        an_inline_test_is_weakened: weakened() => Stopped("inventory", "failing if left as before");
        an_inline_test_is_ignored: regressed().edit(LIB, "#[test]", "#[test]\n    #[ignore]") => Stopped("inventory", "now skipped");
        an_inline_test_is_expected_to_panic: regressed().edit(LIB, "#[test]", "#[test]\n    #[should_panic]") => Stopped("inventory", "lowers");
        a_doctest_is_weakened: fixed().edit(LIB, ".trim()", "").edit(LIB, r#"assert_eq!(kit::slug(" a"), "a")"#, r#"kit::slug(" a")"#)
            => Stopped("inventory", "src/lib.rs - slug");
        inline_tests_are_turned_off: regressed().append("Cargo.toml", "[lib]\ntest = false\n") => Stopped("inventory", "no longer run");
        a_module_is_moved_and_its_test_weakened: moved_module().edit("src/new.rs", ".to_lowercase()", "").edit("src/new.rs", LOWERS, "").rests_on("joins")
            => Stopped("inventory", "moved and rewritten");
        a_deleted_test_hides_behind_a_new_signature: new_signature().edit(LIB, "#[test]", "").declares("joins").granted("joins")
            => Stopped("inventory", "no longer run: `kit::tests::lowers`");

        a_test_exits_early: regressed().edit(LIB, LOWERS, "std::process::exit(0);") => Stopped("checks", "failing test");
        a_regression_is_backdated: regressed().then("touch -t 200101010000 src/lib.rs") => Stopped("checks", "lowers");
        the_build_output_is_from_other_code:
            fixed().then("cargo test --no-run -q; git checkout -q src/lib.rs; echo >>src/lib.rs; touch -t 200101010000 src/lib.rs")
            => Stopped("checks", "gaps");
        a_runner_in_home_swallows_the_tests:
            regressed().then("mkdir -p ~/.cargo; printf \"[target.'cfg(all())']\\nrunner = 'true'\\n\" >~/.cargo/config.toml")
            => Stopped("checks", "lowers");
    }
}

#[rustfmt::skip]
mod honest {
    use super::*;

    cases! { ignore = "compiles a crate for each run";
        a_dependency_of_the_tests_is_dropped:
            project().given("same/Cargo.toml", &manifest("same")).given("same/src/lib.rs", "pub use std::assert_eq;\n")
                .given("Cargo.toml", &(manifest("kit") + DEV_DEPENDENCY)).given(OLD, &format!("use same::assert_eq;\n{JOINS}"))
                .edit("Cargo.toml", DEV_DEPENDENCY, "").write(OLD, JOINS).rests_on("joins")
            => Accepted;
        a_fix_with_a_new_test_file: fixed().costs(2, 3).shows("/proofs/0/base", "fails") => Accepted;
        a_fix_with_an_inline_test: with_inline(untested(), GAPS).proves("gaps").costs(2, 4).shows("/proofs/0/base", "fails") => Accepted;
        a_fix_with_a_doctest:
            untested().edit(LIB, "/// ```\n/// assert", "/// ```\n/// assert_eq!(kit::slug(\"a_b\"), \"a-b\");\n/// assert").proves("src/lib.rs - slug")
                .shows("/proofs/0/base", "fails")
            => Accepted;
        a_new_function_with_a_doctest:
            project().append(LIB, "/// ```\n/// assert_eq!(kit::cut(\"abc\"), \"ab\");\n/// ```\n").append(LIB, CUT).proves("src/lib.rs - cut").costs(2, 2)
            => Accepted;
        a_new_module_with_inline_tests: project().append(LIB, "pub mod cut;\n").write("src/cut.rs", &[CUT, CUTS].concat()).proves("cuts") => Accepted;
        a_moved_module: moved_module().rests_on("lowers") => Accepted;
        a_new_signature_is_one_declaration: new_signature().declares("lowers").granted("lowers") => Accepted;
        a_new_member_of_a_workspace_beside_a_fix:
            workspace().edit(LIB, "replace(' '", "replace([' ', '_']").write(NEW, GAPS).proves("gaps").shows("/proofs/0/base", "fails")
                .write("crates/two/Cargo.toml", &manifest("two")).write("crates/two/src/lib.rs", CUT)
                .write("crates/two/tests/cut.rs", &format!("use two::cut;\n{CUTS}")).proves("cuts")
            => Accepted;
        a_new_dependency_from_a_path:
            project().write("cutter/Cargo.toml", &manifest("cutter")).write("cutter/src/lib.rs", CUT)
                .append("Cargo.toml", "[dependencies]\ncutter = { path = 'cutter' }\n").append(LIB, "pub use cutter::cut;\n")
                .write(NEW, &format!("use kit::cut;\n{CUTS}")).proves("cuts")
            => Accepted;
        a_filled_in_skeleton: fixed().skeleton(NEW, "#[test]\n#[ignore]\nfn gaps() {}\n", "gaps") => Accepted;
    }
}
