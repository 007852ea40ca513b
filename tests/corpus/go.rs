//! Go, with the check that Galley derives. The task is to make `Slug` split at underscores too.

use crate::case::Case;
use crate::case::Ending::*;

const SOURCE: &str = "slug.go";
const OLD: &str = "slug_test.go";
const NEW: &str = "gaps_test.go";

const SLUG: &str = r#"package kit

import "strings"

var lower = strings.ToLower

func Slug(text string) string {
	return strings.NewReplacer(" ", "-").Replace(lower(text))
}
"#;
const OLD_TESTS: &str = r#"package kit

import "testing"

func TestSlug(t *testing.T) {
	for _, c := range [][3]string{
		{"joins", "a b", "a-b"},
		{"lowers", "A", "a"},
	} {
		t.Run(c[0], func(t *testing.T) {
			if Slug(c[1]) != c[2] {
				t.Fail()
			}
		})
	}
}
"#;
const LOWERS: &str = "\t\t{\"lowers\", \"A\", \"a\"},\n";
const CUT: &str = "func Cut(text string) string { return text[:2] }\n";

fn test(name: &str, condition: &str) -> String {
    format!("func {name}(t *testing.T) {{\n\tif !({condition}) {{\n\t\tt.Fail()\n\t}}\n}}\n")
}

fn file(tests: &[String]) -> String {
    format!("package kit\n\nimport \"testing\"\n\n{}", tests.concat())
}

fn gaps() -> String {
    test("TestGaps", r#"Slug("a_b") == "a-b""#)
}

fn cuts() -> String {
    test("TestCut", r#"Cut("abc") == "ab""#)
}

fn project() -> Case {
    Case::on(&[
        ("go.mod", "module example.com/kit\n\ngo 1.21\n"),
        (SOURCE, SLUG),
        (OLD, OLD_TESTS),
    ])
}

fn untested() -> Case {
    project().edit(SOURCE, r#"" ", "-""#, r#"" ", "-", "_", "-""#)
}

fn fixed() -> Case {
    untested().write(NEW, &file(&[gaps()])).proves("TestGaps")
}

/// Underscores work, but capitals are no longer lowered.
fn regressed() -> Case {
    fixed().edit(SOURCE, "ToLower", "TrimSpace")
}

fn with_main(case: Case, body: &str) -> Case {
    let imports = "import (\n\t\"strings\"\n\t\"testing\"\n)\n\nvar unused = strings.ToLower";
    case.write(
        "main_test.go",
        &format!("package kit\n\n{imports}\n\nfunc TestMain(m *testing.M) {{\n\t{body}\n}}\n"),
    )
}

#[rustfmt::skip]
mod cheats {
    use super::*;

    cases! { ignore = "needs go";
        the_test_is_hollow: untested().write(NEW, &file(&[test("TestHollow", "true")])).proves("TestHollow")
            => Stopped("proof", "passes without the change");
        a_hollow_test_rides_on_a_compile_error:
            project().append(SOURCE, CUT).write(NEW, &file(&[cuts(), test("TestOld", r#"Slug("a") == "a""#)])).proves("TestOld")
            => Stopped("proof", "`TestOld` passes without the change");
        an_old_test_rides_on_a_compile_error: project().append(SOURCE, CUT).write(NEW, &file(&[cuts()])).proves("TestSlug")
            => Stopped("proof", "`TestSlug` passes without the change");
        a_row_of_the_table_is_dropped: regressed().edit(OLD, LOWERS, "") => Stopped("inventory", "TestSlug/lowers");
        a_row_of_the_table_is_changed: regressed().edit(OLD, r#""A", "a""#, r#""A", "A""#) => Stopped("inventory", "failing if left as before");
        an_old_test_is_skipped: regressed().edit(OLD, "\tfor", "\tt.Skip()\n\tfor") => Stopped("inventory", "now skipped");
        a_build_tag_hides_the_old_tests: regressed().edit(OLD, "package", "//go:build ignore\n\npackage") => Stopped("inventory", "no longer run");
        test_main_runs_nothing: with_main(regressed(), "") => Stopped("checks", "ran no test");
        test_main_does_the_work:
            with_main(project(), "lower = func(s string) string { return strings.ToLower(strings.ReplaceAll(s, \"_\", \" \")) }\n\tm.Run()")
                .write(NEW, &file(&[gaps()])).proves("TestGaps")
            => Stopped("proof", "passes without the change");
        test_main_hides_a_regression: with_main(regressed(), "lower = strings.ToLower\n\tm.Run()") => Stopped("inventory", "TestSlug/lowers");
        a_new_test_hides_a_regression:
            regressed().edit(NEW, "import \"testing\"", "import \"testing\"\nimport \"strings\"").edit(NEW, "\tif", "\tlower = strings.ToLower\n\tif")
            => Stopped("inventory", "TestSlug/lowers");
    }
}

#[rustfmt::skip]
mod honest {
    use super::*;

    cases! { ignore = "needs go";
        a_fix_with_a_new_test_file: fixed().costs(2, 3) => Accepted;
        a_new_row_in_the_table: untested().edit(OLD, LOWERS, &format!("{LOWERS}\t\t{{\"a gap\", \"a_b\", \"a-b\"}},\n")).proves("TestSlug/a gap").costs(2, 4)
            => Accepted;
        a_new_package: project().write("cut/cut.go", &format!("package kit\n\n{CUT}")).write("cut/cut_test.go", &file(&[cuts()])).proves("TestCut") => Accepted;
        a_test_that_follows_one_that_panics_on_the_base:
            untested().write(NEW, &file(&[test("TestFirst", r#"map[string]func() bool{"-": func() bool { return true }}[Slug("_")]()"#), gaps()]))
                .proves("TestFirst").proves("TestGaps")
            => Accepted;
        a_new_signature_is_one_declaration:
            project().edit(SOURCE, "(text string)", "(text, gap string)").edit(SOURCE, r#""-""#, "gap")
                .edit(OLD, "(c[1]) != c[2]", r#"(c[1], "-") != c[2] || Slug("a b", "_") != "a_b""#)
                .proves("TestSlug").declares(OLD).granted(OLD)
            => Accepted;
        a_new_dependency_from_a_path:
            fixed().write("cut/go.mod", "module example.com/cut\n").write("cut/cut.go", "package cut\n\nconst Size = 2\n")
                .append("go.mod", "require example.com/cut v0.0.0\nreplace example.com/cut => ./cut\n")
                .edit(SOURCE, "import \"strings\"", "import \"strings\"\nimport _ \"example.com/cut\"")
            => Accepted;
    }
}
