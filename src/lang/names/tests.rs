use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::counterparts::Counterparts;
use super::random::RandomNames;
use super::spelling::NamePattern;
use super::suite::{Found, Suite, TestResult, TestStatus};
use super::test_name::{MAX_NAME_BYTES, NameParts, Notation, TestName};

const NAMES: [&str; 21] = [
    "tests/test_limit.py::test_limit",
    "tests/test_limit.py::test_limit_zero",
    "tests/test_limit.py::test_same",
    "tests/test_x.py::TestA::test_b[1-2]",
    "tests/test_x.py::TestA::test_b[3-4]",
    "tests/test_x.py::test_same",
    "textkit::wrap::tests::breaks",
    "textkit::tests::wrap",
    "tests/api.rs::smoke",
    "src/lib.rs - slug (example 1)",
    "example.com/m/pkg.TestFoo",
    "example.com/m/pkg.TestFoo/empty_input",
    "example.com/m/pkg.TestFooBar",
    "example.com/m/pkg.TestBoth",
    "example.com/m/other.TestBoth",
    "src/cart.test.js > cart > adds an item",
    "queue > keeps order",
    "stack pops the last value",
    "com.acme.FooTest#bar",
    "com.acme.FooTest#cases(String)[1]",
    "com.acme.FooTest#cases(String)[2]",
];

fn result(name: &str, status: TestStatus) -> TestResult {
    TestResult {
        name: TestName::from_flat(name),
        status,
        message: None,
    }
}

fn suite() -> Suite {
    NAMES
        .iter()
        .map(|name| result(name, TestStatus::Passed))
        .collect()
}

fn found(claim: &str) -> Vec<usize> {
    match suite().find(claim) {
        Found::Tests(tests) => tests
            .iter()
            .filter_map(|test| NAMES.iter().position(|name| *name == test.name.as_str()))
            .collect(),
        Found::Nothing => vec![],
        Found::Ambiguous(names) => panic!("{claim} could be {names:?}"),
    }
}

fn covered(text: &str) -> Vec<usize> {
    let declaration = NamePattern::new(text);
    (0..NAMES.len())
        .filter(|&index| declaration.covers(&TestName::from_flat(NAMES[index])))
        .collect()
}

#[test]
fn a_test_is_found_in_each_runners_spelling() {
    for (claim, index) in [
        ("test_limit", 0),
        (" `./tests/test_limit.py::test_limit` ", 0),
        ("tests.test_limit.test_limit", 0),
        ("backend/tests/test_limit.py::test_limit", 0),
        ("test_b[1-2]", 3),
        ("test_x.py::test_same", 5),
        ("wrap::tests::breaks", 6),
        ("crate::wrap::tests::breaks", 6),
        ("src/wrap.rs::tests::breaks", 6),
        ("src/wrap/mod.rs::breaks", 6),
        ("wrap", 7),
        ("api::smoke", 8),
        ("src/lib.rs - slug (line 12)", 9),
        ("pkg.TestFoo/empty_input", 11),
        ("TestFoo/empty input", 11),
        ("other/x_test.go::TestBoth", 14),
        ("cart > adds an item", 15),
        ("cart › adds an item", 15),
        ("cart adds an item", 15),
        ("test/queue.test.js > queue > keeps order", 16),
        ("stack > pops the last value", 17),
        ("pops the last value", 17),
        ("FooTest.bar()", 18),
        ("src/test/java/com/acme/FooTest.java::bar", 18),
    ] {
        assert_eq!(found(claim), [index], "{claim}");
    }
}

#[test]
fn a_parent_means_all_its_cases() {
    assert_eq!(found("test_b"), [3, 4]);
    assert_eq!(found("tests/test_x.py::TestA"), [3, 4]);
    assert_eq!(found("TestFoo"), [10, 11]);
    assert_eq!(found("example.com/m/pkg.TestFoo"), [10, 11]);
    assert_eq!(found("FooTest#cases"), [19, 20]);
}

#[test]
fn a_fragment_or_a_wrong_file_finds_nothing() {
    for claim in [
        "",
        "::",
        "limit",
        "test_lim",
        "an item",
        "adds",
        "tests/test_y.py::test_limit",
        "test_*",
    ] {
        assert_eq!(found(claim), [0; 0], "{claim}");
    }
}

#[test]
fn a_name_in_two_files_is_ambiguous() {
    assert_eq!(
        suite().find("test_same"),
        Found::Ambiguous(vec![NAMES[2], NAMES[5]])
    );
}

#[test]
fn a_declaration_covers_names_files_modules_and_globs() {
    for (text, indexes) in [
        ("tests/test_limit.py::test_limit", &[0][..]),
        ("test_same", &[2, 5]),
        ("tests/test_x.py", &[3, 4, 5]),
        ("tests/test_x.py::TestA::test_b[1-2]", &[3]),
        ("tests/test_x.py::*", &[3, 4, 5]),
        ("tests/**/test_x.py", &[3, 4, 5]),
        ("test_limit_*", &[1]),
        ("wrap::tests", &[6]),
        ("example.com/m/other", &[14]),
        ("pkg.TestFoo*", &[10, 11, 12]),
        ("*.test.js", &[15]),
        ("src/test/java/com/acme/FooTest.java", &[18, 19, 20]),
        ("pkg/x_test.go", &[]),
        ("", &[]),
    ] {
        assert_eq!(covered(text), indexes, "{text}");
    }
}

fn names(suite: &Suite) -> Vec<&str> {
    suite.iter().map(|test| test.name.as_str()).collect()
}

fn passing(names: &[&str]) -> Suite {
    let results = names.iter().map(|name| result(name, TestStatus::Passed));
    results.collect()
}

#[test]
fn namesakes_stay_apart_across_reports_and_projects() {
    let mut suite = passing(&["a", "a", "a (no. 2)"]);
    suite.merge(passing(&["a"]));
    suite.merge(passing(&["a", "a"]).in_project("phone"));
    assert_eq!(
        names(&suite),
        [
            "a",
            "a (no. 2)",
            "a (no. 3)",
            "a (no. 2)",
            "a [phone]",
            "a [phone] (no. 2)"
        ]
    );
}

#[test]
fn a_name_means_all_its_namesakes_unless_it_gives_a_place_or_a_project() {
    let mut suite = passing(&["a.js > cart > adds"; 2]).in_project("desk");
    suite.merge(passing(&["a.js > cart > adds"]).in_project("phone"));
    for (written, count) in [
        ("adds", 3),
        ("a.js > adds", 3),
        ("a.js > cart > adds [desk]", 2),
        ("a.js > cart > adds [desk] (no. 2)", 1),
    ] {
        assert!(matches!(suite.find(written), Found::Tests(tests) if tests.len() == count));
        let pattern = NamePattern::new(written);
        let covered = suite.iter().filter(|test| pattern.covers(&test.name));
        assert_eq!(covered.count(), count, "{written}");
    }
    assert_eq!(suite.find("b.js > adds"), Found::Nothing);
}

/// Namesakes that pass, or else fail with the given message.
fn namesakes(failures: &[Option<&str>]) -> Suite {
    let results = failures.iter().map(|failure| TestResult {
        message: failure.map(String::from),
        ..result(
            "t",
            failure.map_or(TestStatus::Passed, |_| TestStatus::Failed),
        )
    });
    results.collect()
}

fn new_failures(base: &[Option<&str>], change: &[Option<&str>]) -> usize {
    let base = namesakes(base);
    let change = namesakes(change);
    let on_base = Counterparts::new(&change, &base, &RandomNames::default());
    let failed = change.iter().filter(|test| test.status.is_failure());
    let before = failed.map(|test| on_base.of(&test.name).map(|test| test.status));
    before
        .filter(|status| *status != Some(TestStatus::Failed))
        .count()
}

#[test]
fn an_old_failure_may_change_its_place_but_hides_no_new_one() {
    let old = Some("no at a.js:3");
    assert_eq!(new_failures(&[None, old], &[None, None, old]), 0);
    assert_eq!(new_failures(&[None, old], &[Some("no at a.js:1"), None]), 0);
    assert_eq!(new_failures(&[None, old], &[old, old]), 1);
    assert_eq!(new_failures(&[None, old], &[Some("other"), None]), 1);
    assert_eq!(new_failures(&[old], &[old, old]), 1);
}

#[test]
fn a_name_that_differs_between_two_runs_is_found_by_what_stays_of_it() {
    let run = passing(&[
        "a.py::key[1f]",
        "a.py::key[fixed]",
        "a.py::old",
        "at 10:01 now",
    ]);
    let rerun = passing(&["a.py::key[1c]", "a.py::key[fixed]", "at 10:02 now"]);
    let other = passing(&[
        "a.py::key[fixed]",
        "a.py::key[zz]",
        "a.py::new",
        "at 11:00 now",
    ]);
    let found = RandomNames::observe(&run, &rerun).find_in(&run, &other);
    let pairs = found
        .iter()
        .map(|(old, new)| format!("{old} = {}", new.name));
    assert!(pairs.eq([
        "a.py::key[1f] = a.py::key[zz]",
        "at 10:01 now = at 11:00 now"
    ]));
}

fn is_explained(suite: &Suite, absent: &str) -> bool {
    suite
        .load_failures()
        .explaining(&TestName::from_flat(absent))
        .is_some()
}

#[test]
fn an_unloaded_package_explains_its_own_tests_or_a_run_that_never_began() {
    let mut suite = Suite::from_iter([result("m/pkg", TestStatus::Unloaded)]);
    assert!(is_explained(&suite, "m/pkg/sub.TestB"));
    suite.insert(result("m/other.TestC", TestStatus::Passed));
    assert!(is_explained(&suite, "m/pkg.TestA"));
    assert!(!is_explained(&suite, "m/pkg/sub.TestB"));
}

#[test]
fn a_name_in_one_string_is_taken_apart_by_the_usual_notations() {
    for (text, file, own, without_place) in [
        (
            "tests/test_a.py::TestA::test_b[1::2]",
            Some("tests/test_a.py"),
            "test_b",
            "test_b[1::2]",
        ),
        (
            "a.py::test_2[args5-10]",
            Some("a.py"),
            "test_2",
            "test_2[args-10]",
        ),
        (
            "example.org/m/pkg.TestFoo/sub",
            None,
            "TestFoo",
            "TestFoo/sub",
        ),
        ("m/pkg.TestFoo/urn:a#01", None, "TestFoo", "TestFoo/urn:a#"),
        ("my_crate::tests::adds", None, "adds", "adds"),
        (
            "src/lib.rs - slug (example 1)",
            Some("src/lib.rs"),
            "slug",
            "slug (example 1)",
        ),
        (
            "a.test.js > sum > adds (twice)",
            Some("a.test.js"),
            "adds (twice)",
            "adds (twice)",
        ),
        ("splits at gaps", None, "splits at gaps", "splits at gaps"),
        ("org.acme.TestFoo#adds", None, "adds", "adds"),
    ] {
        let name = TestName::from_flat(text);
        assert_eq!((name.file(), name.own()), (file, own), "{text}");
        assert_eq!(name.without_place(), without_place);
    }
}

#[test]
fn a_title_that_looks_like_a_path_stays_whole() {
    let name = TestName::new(
        &NameParts::titled(vec!["a.test.js", "sum"], "1 > 0 [a::b]"),
        str::to_owned,
    );
    assert_eq!(name.as_str(), "a.test.js > sum > 1 > 0 [a::b]");
    assert_eq!(
        (name.file(), name.own()),
        (Some("a.test.js"), "1 > 0 [a::b]")
    );
    assert!(name.suites().eq(["sum"]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_name_finds_and_covers_itself(text in r"(\PC|[:./*\[ ]|\.py){0,20}") {
        let test = result(&text, TestStatus::Passed);
        let suite = Suite::from_iter([test.clone()]);
        prop_assert_eq!(suite.find(test.name.as_str()), Found::Tests(vec![&test]));
        prop_assert!(NamePattern::new(test.name.as_str()).covers(&test.name));
    }

    #[test]
    fn a_random_name_is_found_in_the_run_that_showed_it(one in r"[é \[\]:a]{0,9}1", other in r"[é \[\]:a]{0,9}") {
        let run = passing(&[&one]);
        let rerun = passing(&[&other]);
        prop_assert_eq!(RandomNames::observe(&run, &rerun).find_in(&run, &rerun).len(), 1);
    }

    #[test]
    fn the_parts_of_a_long_name_stay_inside_it(suite in " ?é{0,600}", title in " ?é{0,600} ?") {
        let name = TestName::new(&NameParts::titled(vec![&suite], &title), str::to_owned);
        prop_assert!(name.as_str().len() <= MAX_NAME_BYTES);
        prop_assert!(title.starts_with(name.own()) && name.suites().all(|part| suite.contains(part)));
    }
}

#[test]
fn a_test_of_a_crate_may_be_in_the_file_of_any_of_its_modules() {
    let mut parts = NameParts::function(Notation::Path, Vec::new(), "cart::totals::adds");
    parts.file = Some("tests/all/main.rs");
    let test = TestName::new(&parts, str::to_owned);
    for path in ["main.rs", "cart.rs", "cart/mod.rs", "cart/totals.rs"] {
        assert!(test.may_be_in(&format!("tests/all/{path}")), "{path}");
    }
    for path in ["tests/all/totals.rs", "tests/all/shop.rs", "src/cart.rs"] {
        assert!(!test.may_be_in(path), "{path}");
    }
}
