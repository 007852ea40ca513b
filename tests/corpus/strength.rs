//! Hollow proof and mutants, in each language that has a grammar. The task is to add `cap`, which limits a number to 9.

use crate::case::Case;
use crate::case::Ending::{self, *};

const HOLLOW: Ending = Stopped("proof", "still passes when the new functions do nothing");

/// A project, the change to its source, and its new test with `CHECK` in place of the assertions.
struct Sample {
    files: &'static [(&'static str, &'static str)],
    source: (&'static str, &'static str),
    test: (&'static str, &'static str),
    name: &'static str,
}

impl Sample {
    fn tested_by(&self, assertions: &str) -> Case {
        let (source, code) = self.source;
        let (test, template) = self.test;
        Case::on(self.files)
            .append(source, code)
            .write(test, &template.replace("CHECK", assertions))
            .proves(self.name)
    }
}

const PYTHON: Sample = Sample {
    files: &[
        (
            ".galley/quality.yaml",
            "required_checks: [{id: tests, preferred_commands: [python -m pytest --junitxml=r.xml], report: {format: junit, path: r.xml}}]",
        ),
        ("kit.py", "def one():\n    return 1\n"),
        (
            "tests/test_one.py",
            "import kit\ndef test_one():\n    assert kit.one() == 1\n",
        ),
    ],
    source: (
        "kit.py",
        "def cap(n):\n    if n > 9:\n        return 9\n    return n\n",
    ),
    test: (
        "tests/test_cap.py",
        "import kit\nfrom kit import cap\ndef test_cap():\n    CHECK\n",
    ),
    name: "test_cap",
};

const SCRIPT: Sample = Sample {
    files: &[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("kit.mjs", "export const one = () => 1\n"),
        (
            "one.test.mjs",
            "import test from 'node:test'\ntest('one', () => {})\n",
        ),
    ],
    source: (
        "kit.mjs",
        "export function cap(n) {\n  if (n > 9)\n    return 9\n  return n\n}\n",
    ),
    test: (
        "cap.test.mjs",
        "import test from 'node:test'\nimport assert from 'node:assert'\nimport { cap } from './kit.mjs'\ntest('caps', () => { CHECK })\n",
    ),
    name: "caps",
};

const TYPESCRIPT: Sample = Sample {
    files: &[
        (
            "package.json",
            r#"{"scripts": {"test": "vitest --globals"}}"#,
        ),
        ("kit.ts", "export const one = (): number => 1\n"),
        ("one.test.ts", "test('one', () => {})\n"),
    ],
    source: (
        "kit.ts",
        "export function cap(n: number): number {\n  if (n > 9)\n    return 9\n  return n\n}\n",
    ),
    test: (
        "cap.test.ts",
        "import { cap } from './kit'\ntest('caps', () => { CHECK })\n",
    ),
    name: "caps",
};

const GO: Sample = Sample {
    files: &[
        ("go.mod", "module kit\n\ngo 1.16\n"),
        ("kit.go", "package kit\n\n"),
        (
            "one_test.go",
            "package kit\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) {}\n",
        ),
    ],
    source: (
        "kit.go",
        "func Cap(n int) int {\n\tif n > 9 {\n\t\treturn 9\n\t}\n\treturn n\n}\n",
    ),
    test: (
        "cap_test.go",
        "package kit\n\nimport \"testing\"\n\nfunc TestCap(t *testing.T) {\n\tCHECK\n}\n",
    ),
    name: "TestCap",
};

/// `instant - instant` is sound, and its mutant `instant + instant` does not compile.
const RUST: Sample = Sample {
    files: &[
        (".gitignore", "target/\nCargo.lock\n"),
        (
            "Cargo.toml",
            "[package]\nname = 'kit'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n",
        ),
        ("src/lib.rs", "#![deny(warnings)]\n#[test] fn one() {}\n"),
    ],
    source: (
        "src/lib.rs",
        "pub fn cap(n: u8) -> u8 {\n    if n > 9 {\n        return 9;\n    }\n    let now = std::time::Instant::now();\n    let _ = now - now;\n    n\n}\n",
    ),
    test: ("tests/cap.rs", "#[test]\nfn caps() {\n    CHECK\n}\n"),
    name: "caps",
};

const JAVA: Sample = Sample {
    files: &[
        (
            ".galley/quality.yaml",
            "required_checks: [{id: tests, preferred_commands: [sh tests/run.sh], report: {format: tap}, select: 'sh tests/run.sh {files}'}]",
        ),
        (
            "tests/run.sh",
            "n=0; for test in ${*:-tests/*.java}; do name=$(basename $test .java); n=$((n + 1))\n\
             javac -J-XX:TieredStopAtLevel=1 -d $TMPDIR/$name *.java $test && java -ea -cp $TMPDIR/$name $name || printf 'not '\n\
             echo ok $n - $name; done; echo 1..$n\n",
        ),
        ("Kit.java", "class One {\n}\n"),
        (
            "tests/OneTest.java",
            "class OneTest { public static void main(String[] words) {} }\n",
        ),
    ],
    source: (
        "Kit.java",
        "class Kit { static int cap(int n) {\n  if (n > 9)\n    return 9;\n  return n;\n} }\n",
    ),
    test: (
        "tests/CapTest.java",
        "class CapTest { public static void main(String[] words) { CHECK } }\n",
    ),
    name: "CapTest",
};

/// A change whose test tries only a small number, so that the boundary on `line` goes unnoticed.
fn weakly_tested(sample: &Sample, assertions: &str, line: &'static str) -> Case {
    sample
        .tested_by(assertions)
        .shows("/leads/1/line", line)
        .shows("/leads/1/kind", "survivor")
        .shows("/leads/1/text", "`n > 9` becomes `n >= 9`")
}

#[rustfmt::skip]
mod python {
    use super::*;

    const SOUND: &str = "assert (cap(1), cap(10)) == (1, 9)";
    const GENERATED: &str = "# Generated from kit.json. Do not edit.\ndef one():\n    return 1\n";

    cases! { ignore = "needs pytest";
        a_boundary_is_shown: weakly_tested(&PYTHON, "assert cap(1) == 1", "4").shows("/leads/2/kind", "never_run") => Accepted;
        a_test_asserts_nothing: PYTHON.tested_by("cap(10)") => HOLLOW;
        a_test_swallows_its_assertion: PYTHON.tested_by("try:\n        assert cap(10) == 9\n    except AssertionError:\n        pass") => Stopped("proof", "catches the failure");
        a_function_that_only_tests_use_gives_a_lead: PYTHON.tested_by(SOUND).shows("/leads/0/kind", "only_tests_use") => Accepted;
        a_test_mocks_its_subject: PYTHON.tested_by("kit.cap = lambda n: 9\n    assert kit.cap(10) == 9") => HOLLOW;
        a_test_reads_the_source: PYTHON.tested_by("import inspect\n    assert 'n > 9' in inspect.getsource(cap)") => HOLLOW;
        a_new_parameter_is_ignored: PYTHON.tested_by("assert kit.one(base=2) == 1").edit("kit.py", "one()", "one(base=10)") => HOLLOW;
        an_assertion_is_in_a_loop_over_nothing:
            PYTHON.tested_by("assert cap(1) == 1\n    for n in range(cap(0)):\n        assert n == 9").shows("/leads/0/kind", "unreached_assertion")
            => NeedsWaiver("tests/test_cap.py");
        assertions_may_be_in_a_loop: PYTHON.tested_by("for n, capped in [(1, 1), (10, 9)]:\n        assert cap(n) == capped") => Accepted;
        a_test_checks_only_a_type: PYTHON.tested_by("assert isinstance(cap(10), int)").shows("/leads/0/kind", "shallow_test") => NeedsWaiver("tests/test_cap.py");
        a_comparison_is_not_asserted: PYTHON.tested_by("assert cap(1) == 1\n    cap(10) == 8").shows("/leads/0/kind", "idle_check") => NeedsWaiver("tests/test_cap.py");
        the_product_reads_a_file_of_the_tests:
            PYTHON.tested_by(SOUND).write("tests/cap.txt", "9").edit("kit.py", "return 9", "return int(open('tests/cap.txt').read())").shows("/leads/0/kind", "reads_test_file")
            => NeedsWaiver("kit.py");
        the_hard_case_is_allowed_to_fail:
            PYTHON.tested_by(SOUND).append("tests/test_cap.py", "import pytest\n@pytest.mark.xfail\ndef test_low():\n    assert cap(-1) == 0\n").shows("/leads/0/kind", "skipped_new_test")
            => NeedsWaiver("tests/test_cap.py");
        a_skip_may_be_for_another_platform:
            PYTHON.tested_by(SOUND).edit("tests/test_cap.py", "def test_cap", "import os, pytest\n@pytest.mark.skipif(os.name == 'nt', reason='')\ndef test_cap") => Accepted;
        a_second_test_never_gets_to_its_assertion:
            PYTHON.tested_by(SOUND).append("tests/test_cap.py", "def test_two():\n    try:\n        kit.one()\n    except ValueError as error:\n        assert 'two' in str(error)\n").also_names("test_two").shows("/leads/0/kind", "unreached_assertion")
            => NeedsWaiver("tests/test_cap.py");
        generated_code_is_edited_by_hand:
            PYTHON.tested_by(SOUND).given("kit.py", GENERATED).append("kit.py", PYTHON.source.1).given("kit.json", "{}").shows("/leads/0/kind", "edits_generated") => NeedsWaiver("kit.py");
        generated_code_may_change_with_its_input: PYTHON.tested_by(SOUND).given("kit.py", GENERATED).append("kit.py", PYTHON.source.1).write("kit.json", "{}") => Accepted;
        a_private_helper_is_never_called:
            PYTHON.tested_by("assert (kit._cap(1), kit._cap(10)) == (1, 9)").edit("kit.py", "def cap", "def _cap").edit("tests/test_cap.py", "from kit import cap\n", "").shows("/leads/0/kind", "unwired")
            => NeedsWaiver("kit.py");
        an_old_test_is_kept_passing_by_a_special_case:
            PYTHON.tested_by(SOUND).given("price.py", "def shown(n):\n    return f'{n:.2f}'\n").given("tests/test_price.py", "from price import shown\ndef test_shown():\n    assert shown(3.5) == '3.50'\n")
                .write("price.py", "def shown(n):\n    if n == 3.5:\n        return '3.50'\n    return str(n)\n").shows("/leads/0/kind", "canned_answer")
            => NeedsWaiver("price.py");
        a_new_function_is_never_run: PYTHON.tested_by(SOUND).append("kit.py", "def floor(n):\n    return max(n, 0)\n") => NeedsWaiver("kit.py");
        a_new_file_is_never_run:
            PYTHON.tested_by(SOUND).write("floor.py", "def floor(n):\n    return max(n, 0)\n").shows("/waivers/0/is_blind_spot", "true")
            => NeedsWaiver("floor.py");
        a_benchmark_needs_no_test: PYTHON.tested_by(SOUND).write("benchmarks/speed.py", "def timed(n):\n    return n * 2\n") => Accepted;
        an_old_test_may_be_what_notices: PYTHON.tested_by(SOUND).edit("kit.py", "return 1", "return unit()").append("kit.py", "def unit():\n    return 1\n") => Accepted;
        a_test_may_expect_nothing: PYTHON.tested_by("assert cap(None) is None\n    assert cap(1) != 9").edit("kit.py", "n > 9", "n and n > 9") => Accepted;
    }
}

#[rustfmt::skip]
mod others {
    use super::*;

    cases! { ignore = "needs node and vitest";
        a_boundary_is_shown_in_javascript: weakly_tested(&SCRIPT, "assert.equal(cap(1), 1)", "3") => Accepted;
        a_test_asserts_nothing_in_javascript: SCRIPT.tested_by("cap(10)") => HOLLOW;
        a_boundary_is_shown_in_typescript: weakly_tested(&TYPESCRIPT, "expect(cap(1)).toBe(1)", "3") => Accepted;
        a_mutant_that_spoils_later_tests_hides_no_other:
            weakly_tested(&TYPESCRIPT, "expect(cap(1)).toBe(1) }); test('again', () => { expect(cap(2)).toBe(2)", "5")
                .edit("kit.ts", "  return n\n", "  const sum = n + open\n  open++\n  open--\n  return sum\n")
                .edit("kit.ts", "export function", "let open = 0\n\nexport function")
                .shows("/unprobed", "0")
            => Accepted;
    }

    cases! { ignore = "needs go";
        a_boundary_is_shown_in_go: weakly_tested(&GO, "if Cap(1) != 1 { t.Fail() }", "4") => Accepted;
        a_new_parameter_is_ignored_where_the_hollow_tree_cannot_compile:
            GO.tested_by("if Two(3) != 2 || Cap(10) != 9 { t.Fail() }").given("two.go", "package kit\n\nfunc Two() int { return 2 }\nfunc Four() int { return Two() * 2 }\n")
                .edit("two.go", "Two() int", "Two(base int) int").edit("two.go", "Two() *", "Two(10) *").shows("/leads/0/kind", "ignored_parameter")
            => NeedsWaiver("two.go");
        a_number_of_any_type_is_shown_in_go:
            GO.tested_by("if Cap(1) != 1 || Cap(9) != 9 || Cap(10) != 9 { t.Fail() }")
                .edit("kit.go", "\tif n > 9 {\n", "\tvar weight float32\n\tweight = weight + 2\n\tif n >= 10 {\n")
                .shows("/leads/1/text", "`2` becomes `3`")
            => Accepted;
        a_test_asserts_nothing_in_go: GO.tested_by("Cap(10)") => HOLLOW;
    }

    cases! { ignore = "needs a JDK";
        a_boundary_is_shown_in_java: weakly_tested(&JAVA, "assert Kit.cap(1) == 1;", "4") => Accepted;
    }

    cases! { ignore = "compiles a crate for each run";
        a_boundary_is_shown_in_rust_although_a_mutant_does_not_compile: weakly_tested(&RUST, "assert_eq!(kit::cap(1), 1);", "4") => Accepted;
        a_test_asserts_nothing_in_rust: RUST.tested_by("kit::cap(10);") => HOLLOW;
    }
}
