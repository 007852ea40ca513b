//! The fixtures are trimmed reports of pytest 9, cargo 1.95, nextest 0.9, Go 1.26, node 20, vitest 4,
//! jest 30, mocha 12, bats 1.8 and surefire 2.22, from small projects checked out at `/checkout`.

use std::io::{BufRead, BufReader, Read, repeat};
use std::path::Path;

use anyhow::Result;
use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::collector::{MAX_TESTS, Quota};
use super::read_report;
use crate::lang::names::suite::{Suite, TestStatus};
use crate::lang::names::test_name::TestName;
use crate::lang::project::ReportFormat;

fn fixture(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/lang/reports/fixtures");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

const FIXTURES: [&str; 9] = [
    "pytest.xml",
    "cargo.txt",
    "go.jsonl",
    "node.tap",
    "vitest.tap",
    "jest.json",
    "output.ctest",
    "output.deno",
    "dotnet.trx",
];

/// Reads `input` in the format that the ending of `name` stands for.
fn read(name: &str, input: impl BufRead) -> Result<Suite> {
    let format = match name.rsplit('.').next().unwrap() {
        "xml" => ReportFormat::Junit,
        "txt" => ReportFormat::Libtest,
        "jsonl" => ReportFormat::Go,
        "tap" => ReportFormat::Tap,
        "ctest" => ReportFormat::Ctest,
        "deno" => ReportFormat::Deno,
        "trx" => ReportFormat::Trx,
        _ => ReportFormat::Jest,
    };
    read_report(format, input, Path::new("/checkout"))
}

fn listing(format: &str, text: &str) -> String {
    match read(format, text.as_bytes()) {
        Ok(suite) => suite
            .iter()
            .map(|test| format!("{:?} {}\n", test.status, test.name))
            .collect(),
        Err(error) => error.to_string(),
    }
}

fn results(name: &str) -> String {
    listing(name, &fixture(name))
}

#[test]
fn pytest_tests_get_their_node_ids() {
    assert_snapshot!(results("pytest.xml"), @"
    Passed lib.py::lib.f
    Failed tests/test_a.py::Old::test_sub
    Passed tests/test_a.py::TestA::TestInner::test_b
    Failed tests/test_a.py::test_bad
    Passed tests/test_a.py::test_cases[1-2]
    Failed tests/test_a.py::test_cases[x.y-a::b]
    Passed tests/test_a.py::test_ok
    Skipped tests/test_a.py::test_skip
    Failed tests/test_a.py::test_teardown
    Skipped tests/test_a.py::test_xfail
    Passed tests/test_a.py::test_xpass
    Unloaded tests/test_broken.py
    Skipped tests/test_optional.py
    ");
}

#[test]
fn nextest_tests_are_named_after_their_binary() {
    assert_snapshot!(results("nextest.xml"), @"
    Passed alpha-kit::api::smoke
    Passed alpha-kit::bin/alpha-kit::tests::adds
    Passed alpha-kit::tests::adds
    Passed alpha-kit::tests::child
    Failed alpha-kit::tests::fails
    Passed alpha-kit::tests::panics
    Passed beta-kit::api::smoke
    Passed beta-kit::tests::adds
    Failed beta-kit::tests::exits
    Passed beta-kit::tests::never
    ");
}

#[test]
fn surefire_reruns_count_once() {
    assert_snapshot!(results("surefire.xml"), @"
    Failed com.acme.FooTest#bad
    Passed com.acme.FooTest#flaky
    Skipped com.acme.FooTest#ignored
    Passed com.acme.FooTest#ok
    ");
}

#[test]
fn javascript_runners_junit_names_hold_their_suites() {
    assert_snapshot!(["node.xml", "vitest.xml", "mocha.xml"].map(results).join("\n"), @r#"
    Unloaded broken.test.mjs
    Passed cart > adds
    Failed cart > fails
    Skipped cart > inner > skipped
    Skipped cart > inner > todo
    Passed empty
    Passed first
    Passed none.test.mjs
    Passed parent > child
    Passed top # one \ two

    Passed a.test.js > cart > adds
    Failed a.test.js > cart > fails
    Skipped a.test.js > cart > skipped
    Passed a.test.js > cart > twice
    Failed a.test.js > cart > twice (no. 2)
    Passed a.test.js > case 1
    Passed a.test.js > case 2
    Skipped a.test.js > todo
    Unloaded broken.test.js
    Failed hook.test.js > hook
    Passed hook.test.js > hook > runs

    Passed a.js > cart > adds
    Failed a.js > cart > fails
    Skipped a.js > cart > skipped
    Passed a.js > cart > twice
    Failed a.js > cart > twice (no. 2)
    Failed a.js > hook > "before all" hook for "never"
    Passed a.js > issue #1 skip
    "#);
}

#[test]
fn a_class_that_cannot_start_is_unloaded_and_a_nameless_case_failed() {
    let class = r#"<testsuite name="a.B"><testcase name="a.B" classname="a.B"><error/></testcase></testsuite>"#;
    assert_eq!(listing("xml", class), "Unloaded a.B\n");
    assert_eq!(
        listing("xml", r#"<testsuite><testcase time="0"/></testsuite>"#),
        "Failed unnamed test\n"
    );
}

#[test]
fn playwrights_projects_are_part_of_a_name_and_a_machine_is_not() {
    let suite = |host: &str, result: &str| {
        let case =
            format!(r#"<testcase name="cart › opens" classname="a.spec.ts">{result}</testcase>"#);
        format!(r#"<testsuite name="a.spec.ts" hostname="{host}">{case}</testsuite>"#)
    };
    let desk = suite("desk", "");
    let phone = suite("phone", "<failure/>");
    let reports = [
        format!("<testsuites>{phone}{desk}</testsuites>"),
        format!(r#"<testsuites id="" name="">{desk}</testsuites>"#),
        format!("<testsuites>{desk}{desk}</testsuites>"),
    ];
    assert_snapshot!(reports.map(|xml| listing("xml", &xml)).join("\n"), @"
    Passed a.spec.ts > cart > opens [desk]
    Failed a.spec.ts > cart > opens [phone]

    Passed a.spec.ts > cart > opens [desk]

    Passed a.spec.ts > cart > opens
    Passed a.spec.ts > cart > opens (no. 2)
    ");
}

#[test]
fn a_runners_own_retries_are_one_test() {
    let report = |suite: &str, class: &str, results: [&str; 2]| {
        let cases = results
            .map(|result| format!(r#"<testcase name="t" classname="{class}">{result}</testcase>"#));
        let cases = cases.concat();
        listing(
            "xml",
            &format!(r#"<testsuite name="{suite}">{cases}</testsuite>"#),
        )
    };
    assert_eq!(
        report("pytest", "a", ["", "<failure/>"]),
        "Failed a.py::t\n"
    );
    assert_eq!(report("a.B", "a.B", ["<failure/>", ""]), "Passed a.B#t\n");
    assert_eq!(
        report("m", "m", ["<failure/>", ""]),
        "Failed m#t\nPassed m#t (no. 2)\n"
    );
}

#[test]
fn a_case_passed_only_if_its_attributes_say_that_it_ran() {
    for (attributes, status) in [
        (r#"status="run" result="completed""#, "Passed"),
        (r#"status="disabled""#, "Skipped"),
        (r#"status="NotRun""#, "Skipped"),
        (r#"status="run" result="suppressed""#, "Skipped"),
        (r#"status="unheard-of""#, "Skipped"),
        (r#"disabled="true""#, "Skipped"),
        (r#"status="fail""#, "Failed"),
    ] {
        let xml = format!(r#"<testsuite><testcase name="a" {attributes}/></testsuite>"#);
        assert_eq!(
            listing("xml", &xml),
            format!("{status} a\n"),
            "{attributes}"
        );
    }
}

#[test]
fn markup_in_a_tests_output_is_not_a_result() {
    let xml = r#"<testsuite><testcase name="a"><system-out><testcase name="b"/><skipped/></system-out></testcase></testsuite>"#;
    assert_eq!(listing("xml", xml), "Passed a\n");
}

#[test]
fn an_empty_or_cut_report_is_an_error() {
    assert!(listing("xml", "").contains("no <testsuite>"));
    assert!(listing("xml", r#"<testsuite><testcase name="a"/>"#).contains("cut short"));
    assert!(listing("json", "> jest\n").contains("no jest report"));
    assert!(listing("json", &fixture("jest.json")[..400]).contains("cut short"));
}

#[test]
fn a_cargo_workspace_keeps_equal_names_apart_and_ignores_captured_output() {
    assert_snapshot!(results("cargo.txt"), @"
    Passed alpha/src/lib.rs - (example 1)
    Failed alpha/src/lib.rs - slug (example 1)
    Passed alpha/src/lib.rs - slug (example 2)
    Passed alpha/src/lib.rs - slug (example 3)
    Passed alpha_kit::tests::adds
    Passed alpha_kit::tests::child
    Failed alpha_kit::tests::fails
    Skipped alpha_kit::tests::ignored
    Passed alpha_kit::tests::panics
    Failed beta_kit
    Passed beta_kit/tests/api.rs::smoke
    Passed beta_kit::tests::adds
    Passed bin/alpha_kit::tests::adds
    Passed tests/api.rs::smoke
    ");
}

#[test]
fn with_one_thread_cargo_shows_which_test_crashed() {
    assert_snapshot!(results("cargo-serial.txt"), @"
    Passed alpha_kit::tests::adds
    Passed alpha_kit::tests::child
    Failed alpha_kit::tests::fails
    Skipped alpha_kit::tests::ignored
    Passed alpha_kit::tests::panics
    Passed beta_kit::tests::adds
    Failed beta_kit::tests::exits
    ");
}

#[test]
fn a_cargo_target_that_does_not_compile_is_unloaded() {
    assert_eq!(results("cargo-broken.txt"), "Unloaded tests/api.rs\n");
}

#[test]
fn a_doctest_keeps_its_name_when_its_line_moves() {
    let moved = fixture("cargo.txt")
        .replace("(line 7)", "(line 100)")
        .replace("(line 10)", "(line 103)");
    assert_eq!(listing("txt", &moved), results("cargo.txt"));
}

/// The results of a Rust binary with one test, which prints `lines` and then a summary with `counts`.
fn run(lines: &str, counts: &str) -> String {
    listing(
        "txt",
        &format!("running 1 test\n{lines}\ntest result: {counts}; 0 ignored; 0 measured\n"),
    )
}

#[test]
fn uncaptured_output_cannot_flip_a_cargo_result_or_add_one_unnoticed() {
    let passed = "ok. 1 passed; 0 failed";
    let failed = "FAILED. 0 passed; 1 failed";
    assert_eq!(
        run("test a ... ok\nFAILED\nfailures:\n    a", failed),
        "Failed a\n"
    );
    assert_eq!(
        run("test a ... FAILED\ntest a ... ok", failed),
        "Failed a\n"
    );
    assert_eq!(run("test a ... noiseok", passed), "Passed a\n");
    assert_eq!(
        run("noisetest a ... ok\ntest ui/b.rs ... ok", passed),
        "Passed a\n"
    );
    assert!(run("test a ... ok\ntest b ... ok", passed).contains("Failed cargo test"));
    assert!(run(".", passed).contains("without --quiet"));
}

#[test]
fn go_reports_subtests_crashes_and_build_failures() {
    assert_snapshot!(results("go.jsonl"), @"
    Unloaded example.com/m/broken
    Failed example.com/m/crash.TestExit
    Passed example.com/m/crash.TestFirst
    Failed example.com/m/exit
    Passed example.com/m/exit.TestA
    Unloaded example.com/m/initpanic
    Passed example.com/m/ok.Example
    Passed example.com/m/ok.TestOk
    Skipped example.com/m/ok.TestSkip
    Failed example.com/m/ok.TestTable
    Failed example.com/m/ok.TestTable/bad
    Passed example.com/m/ok.TestTable/empty_input
    ");
}

#[test]
fn go_reports_build_failures_in_plain_text_too() {
    let text = "# m/a\na.go:3:28: undefined: missing\nFAIL\tm/a [build failed]\n";
    assert_eq!(listing("jsonl", text), "Unloaded m/a\n");
}

#[test]
fn nested_tap_is_named_by_its_path() {
    assert_snapshot!(["node.tap", "vitest.tap"].map(results).join("\n"), @r#"
    Unloaded broken.test.mjs
    Passed cart > adds
    Failed cart > fails
    Skipped cart > inner > skipped
    Skipped cart > inner > todo
    Passed first
    Passed none.test.mjs
    Failed parent
    Passed parent > child
    Passed top # one \ two

    Passed a.test.js > cart > adds
    Failed a.test.js > cart > fails
    Skipped a.test.js > cart > skipped
    Passed a.test.js > cart > twice
    Failed a.test.js > cart > twice (no. 2)
    Passed a.test.js > case 1
    Passed a.test.js > case 2
    Skipped a.test.js > todo
    Unloaded broken.test.js
    Failed hook.test.js > hook
    Passed hook.test.js > hook > runs
    "#);
}

#[test]
fn flat_tap_ignores_printed_results() {
    assert_snapshot!(["mocha.tap", "bats.tap"].map(results).join("\n"), @r#"
    Passed cart adds
    Failed cart fails
    Skipped cart skipped
    Passed cart twice
    Failed cart twice (no. 2)
    Failed hook "before all" hook for "never"
    Passed issue 1 skip

    Passed adds
    Failed fails
    Skipped skipped
    "#);
    assert_eq!(
        listing("tap", "ok 1 printed\nnot ok 1 a\nok 1 a\n"),
        "Failed a\n"
    );
    assert_eq!(
        listing("tap", "ok 1 a\n1..1\nok 1 b\n1..1\n"),
        "Passed a\nPassed b\n"
    );
}

#[test]
fn bare_tap_points_count_unless_the_others_fill_the_plan() {
    assert_eq!(
        listing("tap", "1..3\nok loads\nnot ok\nok # SKIP\nokay\n"),
        "Passed loads\nFailed unnamed test\nSkipped unnamed test (no. 2)\n"
    );
    assert_eq!(
        listing("tap", "1..2\nok 1 a\nok b\n"),
        "Passed a\nPassed b\n"
    );
    assert_eq!(
        listing("tap", "ok then\nok 1 a\nnot ok\n1..1\n"),
        "Passed a\n"
    );
}

#[test]
fn subtests_may_come_before_their_parents_name() {
    let text = "    # Subtest: a
    ok 1 - t
    1..1
ok 1 - a
        1..1
        not ok 1 - t
    not ok 1 - inner
    ok 2 - t
    1..2
not ok 2 - b
1..2
";
    assert_snapshot!(listing("tap", text), @"
    Passed a
    Passed a > t
    Failed b
    Failed b > inner
    Failed b > inner > t
    Passed b > t
    ");
}

#[test]
fn tapes_assertions_are_named_after_their_test() {
    let text = "TAP version 13\n# adds\nok 1 equal\nok 2 equal\n# cuts\nnot ok 3 equal\n\n1..3\n# tests 3\n";
    assert_snapshot!(listing("tap", text), @"
    Passed adds > equal
    Passed adds > equal (no. 2)
    Failed cuts > equal
    ");
}

#[test]
fn a_tap_test_that_began_and_never_ended_failed() {
    let text = "# Subtest: a\n    # Subtest: b\n    ok 1 - b\n    # Subtest: c\n";
    assert_eq!(
        listing("tap", text),
        "Failed a\nPassed a > b\nFailed a > c\n"
    );
}

#[test]
fn jest_is_read_amid_other_output() {
    let report = fixture("jest.json").replace("Error: second", r"half a pair \ud83d");
    assert_snapshot!(listing("json", &format!("\n> jest --json\n{{}}\n{report}Done\n")), @"
    Passed a.test.js > cart > adds
    Failed a.test.js > cart > fails
    Skipped a.test.js > cart > skipped
    Passed a.test.js > cart > twice
    Failed a.test.js > cart > twice (no. 2)
    Passed a.test.js > case 1
    Passed a.test.js > case 2
    Skipped a.test.js > todo
    Unloaded broken.test.js
    Failed hook.test.js
    Passed hook.test.js > hook > runs
    ");
}

#[test]
fn each_format_gives_a_names_file_suites_own_name_and_case() {
    let mut listing = String::new();
    for (report, shown) in [
        ("pytest.xml", "tests/test_a.py::TestA::TestInner::test_b"),
        ("pytest.xml", "tests/test_a.py::test_cases[x.y-a::b]"),
        ("nextest.xml", "alpha-kit::tests::adds"),
        ("surefire.xml", "com.acme.FooTest#ok"),
        ("vitest.xml", "a.test.js > cart > adds"),
        ("node.xml", "cart > inner > todo"),
        ("cargo.txt", "beta_kit/tests/api.rs::smoke"),
        ("cargo.txt", "alpha/src/lib.rs - slug (example 2)"),
        ("go.jsonl", "example.com/m/ok.TestTable/bad"),
        ("vitest.tap", "a.test.js > cart > adds"),
        ("jest.json", "a.test.js > cart > adds"),
    ] {
        let suite = read(report, fixture(report).as_bytes()).unwrap();
        let name = &suite.get(&TestName::from_flat(shown)).unwrap().name;
        let suites: Vec<_> = name.suites().collect();
        listing += &format!(
            "{:?} {suites:?} {:?} {:?}\n",
            name.file(),
            name.own(),
            name.case()
        );
    }
    assert_snapshot!(listing, @r#"
    Some("tests/test_a.py") ["TestA", "TestInner"] "test_b" ""
    Some("tests/test_a.py") [] "test_cases" "[x.y-a::b]"
    None ["alpha-kit", "tests"] "adds" ""
    None ["com.acme.FooTest"] "ok" ""
    Some("a.test.js") ["cart"] "adds" ""
    None ["cart", "inner"] "todo" ""
    Some("beta_kit/tests/api.rs") [] "smoke" ""
    Some("alpha/src/lib.rs") [] "slug" " (example 2)"
    None ["example.com/m/ok"] "TestTable" "/bad"
    Some("a.test.js") ["cart"] "adds" ""
    Some("a.test.js") ["cart"] "adds" ""
    "#);
}

#[test]
fn a_failure_carries_its_cause() {
    for (name, test, cause) in [
        ("pytest.xml", "tests/test_broken.py", "in <module>"),
        (
            "surefire.xml",
            "com.acme.FooTest#bad",
            "expected:<1> but was:<2>",
        ),
        (
            "surefire.xml",
            "com.acme.FooTest#flaky",
            "passed on a retry",
        ),
        ("cargo.txt", "alpha_kit::tests::fails", "left: 1"),
        (
            "cargo-broken.txt",
            "tests/api.rs",
            "error[E0425]: cannot find function",
        ),
        ("go.jsonl", "example.com/m/broken", "undefined: missing"),
        (
            "go.jsonl",
            "example.com/m/ok.TestTable/bad",
            "got 1, want 2",
        ),
        (
            "node.tap",
            "broken.test.mjs",
            "Cannot find module 'missing.mjs'",
        ),
        ("bats.tap", "fails", "line 2"),
        (
            "jest.json",
            "a.test.js > cart > twice (no. 2)",
            "Error: second",
        ),
    ] {
        let suite = read(name, fixture(name).as_bytes()).unwrap();
        let result = suite.iter().find(|result| result.name.as_str() == test);
        let message = result.unwrap().message.as_deref().unwrap_or_default();
        assert!(message.contains(cause), "{name}: {message}");
    }
}

#[test]
fn a_long_failure_keeps_its_start_and_its_end() {
    let text = format!("not ok 1 a\n# first\n{}# last\n", "# é\n".repeat(5_000));
    let suite = read("tap", text.as_bytes()).unwrap();
    let message = suite
        .get(&TestName::from_flat("a"))
        .unwrap()
        .message
        .clone()
        .unwrap();
    assert!(
        message.starts_with("first") && message.ends_with("last") && message.len() < 2_100,
        "{message}"
    );
}

fn statuses(suite: Suite) -> Vec<(TestName, TestStatus)> {
    suite
        .iter()
        .map(|test| (test.name.clone(), test.status))
        .collect()
}

#[test]
fn a_byte_order_mark_crlf_and_invalid_bytes_change_no_result() {
    for name in FIXTURES {
        let text = format!(
            "\u{feff}{}",
            fixture(name)
                .replace('\n', "\r\n")
                .replace("Error", "Err\0or")
        );
        let bytes: Vec<u8> = text
            .bytes()
            .map(|byte| if byte == 0 { 0xff } else { byte })
            .collect();
        let clean = read(name, fixture(name).as_bytes()).unwrap();
        assert_eq!(
            statuses(read(name, &bytes[..]).unwrap()),
            statuses(clean),
            "{name}"
        );
    }
}

#[test]
fn results_after_a_huge_line_are_read() {
    let input = repeat(b'x')
        .take(4 << 20)
        .chain(&b"ok 1 same line\nok 1 a\n"[..]);
    let suite = read("tap", BufReader::new(input)).unwrap();
    assert_eq!(
        suite
            .iter()
            .map(|test| (test.name.as_str(), test.status))
            .collect::<Vec<_>>(),
        [("a", TestStatus::Passed)]
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    assert!(listing("xml", &"<testsuite>".repeat(100)).contains("nests deeper"));
    let nested: String = (0..100)
        .map(|depth| format!("{}# Subtest: a\n", "    ".repeat(depth)))
        .collect();
    assert!(listing("tap", &nested).contains("nests deeper"));
    let mut quota = Quota::default();
    assert_eq!(
        (0..).take_while(|_| quota.take("a").is_ok()).count(),
        MAX_TESTS
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_cut_report_never_passes_a_test_that_failed(which in 0..FIXTURES.len(), share in 0.0..1.0) {
        let name = FIXTURES[which];
        let text = fixture(name);
        let whole = read(name, text.as_bytes()).unwrap();
        let cut = read(name, &text.as_bytes()[..(text.len() as f64 * share) as usize]).unwrap_or_default();
        // The example that decides a doctest's number may lie past the cut.
        for test in cut.iter().filter(|test| !test.name.as_str().contains("(example")) {
            let failed = whole.get(&test.name).is_some_and(|test| test.status >= TestStatus::Failed);
            prop_assert!(!(failed && test.status == TestStatus::Passed), "{}", test.name);
        }
    }

    #[test]
    fn shuffled_lines_give_bounded_results(which in 0..FIXTURES.len(), picks in prop::collection::vec(0..999usize, 0..60)) {
        let text = fixture(FIXTURES[which]);
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let shuffled: String = picks.iter().map(|pick| lines[pick % lines.len()]).collect();
        for test in read(FIXTURES[which], shuffled.as_bytes()).unwrap_or_default().iter() {
            prop_assert!(test.name.as_str().len() <= 1_000 && test.message.as_ref().is_none_or(|text| text.len() < 2_100));
        }
    }
}
