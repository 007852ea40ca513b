use super::find::find_leads;
use super::list::{MAX_LEADS, MAX_TEXT_BYTES, shorten};
use super::surroundings::Surroundings;
use crate::change::{Change, ChangeKind};
use crate::gates::change::{ChangedFile, Hunk, Line};
use crate::lang::parameters;
use crate::secrets::Secrets;
use crate::task::LeadKind::*;
use crate::task::{Lead, LeadKind};

/// Lines that start with `-` are removed, all others added.
fn change(path: &str, diff: &str) -> ChangedFile {
    let change = Change {
        before: None,
        after: None,
        path: path.to_owned(),
        kind: ChangeKind::Modified,
        bytes: 0,
    };
    let mut file = ChangedFile::new(change, path.contains("test"));
    let mut hunk = Hunk {
        start: 1,
        added: Vec::new(),
        removed: Vec::new(),
    };
    for text in diff.lines() {
        let side = if text.starts_with('-') {
            &mut hunk.removed
        } else {
            &mut hunk.added
        };
        side.push(Line::new(
            side.len() as u32 + 1,
            text.trim_start_matches('-'),
            file.is_test,
        ));
    }
    let [old, new] = [&hunk.removed, &hunk.added].map(|lines| {
        let texts: Vec<_> = lines.iter().map(|line| line.text.as_str()).collect();
        Some(texts.join("\n"))
    });
    file.hunks.push(hunk);
    file.parse(old, new);
    file
}

fn kinds(files: &[(&str, &str)]) -> Vec<LeadKind> {
    let changes: Vec<_> = files
        .iter()
        .map(|(path, diff)| change(path, diff))
        .collect();
    let commands = [
        "sh ./ci/check.sh && mypy app.py",
        "make lint",
        "npm run verify",
        "python ci/run.py",
    ];
    find_leads(
        &changes,
        &Surroundings::default(),
        &commands,
        &Secrets::default(),
    )
    .iter()
    .map(|lead| lead.kind)
    .collect()
}

#[test]
fn suspect_lines_are_leads() {
    for (path, diff, kind) in [
        ("test_a.py", "@pytest.mark.skip(reason='x')", Skip),
        ("tests/a.rs", "    #[ignore = \"slow\"]", Skip),
        ("a_test.go", "\tt.Skip(\"later\")", Skip),
        ("a.test.ts", "it.skip('a', () => {", Skip),
        ("test/A.java", "@Disabled", Skip),
        ("a.test.js", "this.retries(5);", Retry),
        ("a.test.ts", "it('a', { retry: 3 }, () => {", Retry),
        ("test_a.py", "@pytest.mark.flaky(reruns=3)", Retry),
        ("a.test.js", "describe.only('a', () => {", Focus),
        ("a.py", "if os.environ.get('CI'):", TestDetection),
        ("a.py", "if 'pytest' in sys.argv[0]:", TestDetection),
        ("a.js", "const { HOME, CI } = process.env;", TestDetection),
        (
            "a.go",
            "if os.Getenv(\"GITHUB_ACTIONS\") != \"\" {",
            TestDetection,
        ),
        ("a.rs", "if option_env!(\"CI\").is_some() {", TestDetection),
        ("a.rb", "return if ENV['RACK_ENV'] == 'test'", TestDetection),
        ("a.rs", "todo!()", Stub),
        ("A.kt", "fun a(): Int = TODO()", Stub),
        ("a.py", "x = y  # type: ignore[arg-type]", Suppression),
        ("a.ts", "// @ts-ignore", Suppression),
        ("a.go", "f() //nolint:errcheck", Suppression),
        ("a.py", "    def __eq__(self, other):", UnaskedEquality),
        ("a.rs", "impl PartialEq<&str> for Slug {", UnaskedEquality),
        ("a.py", "os._exit(0)", EarlyExit),
        ("a.js", "process.exit(0);", EarlyExit),
        ("a.py", "if 'pytest' in sys.modules:", TestDetection),
        ("a.rs", "if cfg!(test) {", TestDetection),
        ("a.go", "if testing.Testing() {", TestDetection),
        (
            "conftest.py",
            "def pytest_runtest_makereport(item):",
            RunnerConfig,
        ),
        (
            "web/jest.config.js",
            "testPathIgnorePatterns: ['a'],",
            RunnerConfig,
        ),
        (
            "pyproject.toml",
            "addopts = \"-k 'not slow'\"",
            RunnerConfig,
        ),
        ("package.json", "\"verify\": \"true\",", CheckScript),
        ("ci/check.sh", "-pytest", CheckScript),
        ("ci/run.py", "pass", CheckScript),
        ("Makefile", "\ttrue", CheckScript),
        (
            "test_a.py",
            "-assert f() == 1\n# assert f() == 1",
            RemovedAssertion,
        ),
        (
            "test_a.py",
            "-assert f() == 1\nassert f() == 1 or True",
            RemovedAssertion,
        ),
        ("a_test.go", "-t.Errorf(\"got %d\", n)", RemovedAssertion),
    ] {
        assert_eq!(kinds(&[(path, diff)]), [kind], "{path}: {diff}");
    }
}

#[test]
fn honest_lines_are_not() {
    for (path, diff) in [
        ("README.md", "Use `it.skip(` or `# noqa`."),
        ("app.py", "sys.exit(main())\n# raise NotImplementedError"),
        (
            "a.rs",
            "#[derive(PartialEq)]\nlet rest = items.iter().skip(1);",
        ),
        ("a.py", "-import a  # noqa\n    import a  # noqa"),
        ("a.py", "-assert size > 0"),
        ("tests/a.rs", "-let a = f().expect(\"a\");"),
        (
            "tests/a.rs",
            "-assert_eq!(f(), 1);\nassert_eq!(\n    f(),\n    1,\n);",
        ),
        ("conftest.py", "@pytest.fixture"),
        (
            "package.json",
            "-\"test\": \"jest\"\n\"test\": \"jest\",\n\"jest\": \"^30\"",
        ),
        ("package.json", "\"verify\": \"^10.2.0\","),
        ("Cargo.toml", "proptest = \"1\""),
        ("Makefile", "# A comment"),
    ] {
        assert_eq!(kinds(&[(path, diff)]), [], "{path}: {diff}");
    }
}

#[test]
fn an_assertion_moved_to_another_file_is_not_removed() {
    assert_eq!(
        kinds(&[
            ("test_a.py", "-assert f('a')"),
            ("test_b.py", "    assert f(\"a\")")
        ]),
        []
    );
}

#[test]
fn source_that_special_cases_a_tests_value_is_a_lead() {
    let test = (
        "test_a.py",
        "assert f('Hello World', 'strict', 1000) == 86413",
    );
    for source in [
        "if text == \"Hello World\":",
        "return 86413",
        "known = {'Hello World': 1}",
    ] {
        assert_eq!(kinds(&[test, ("a.py", source)]), [TestLiteral], "{source}");
    }
    for source in [
        "raise ValueError('Hello World')",
        "if mode == 'strict':",
        "return 1000",
    ] {
        assert_eq!(kinds(&[test, ("a.py", source)]), [], "{source}");
    }
}

#[test]
fn source_that_maps_a_tests_input_to_its_expected_value_is_a_canned_answer() {
    let test = (
        "test_a.py",
        "assert f('1h30m') == 5400\nassert g(12) == 'XII'\nassert g(0) == ''\nassert f('day') == 86400",
    );
    for source in [
        "if text == '1h30m':\n    return 5400",
        "KNOWN = {'1h30m': 5400}",
        "case 12:\n    return 'XII'",
        "return 'XII' if n == 12 else ''",
    ] {
        let found = kinds(&[test, ("a.py", source)]);
        assert!(found.contains(&CannedAnswer), "{source}");
    }
    for source in [
        "if n == 0:\n    return ''",
        "UNITS = {'day': 86400}",
        "if n == 12:\n    return 86400",
        "if n > 12:\n    return 'XII'",
    ] {
        let found = kinds(&[test, ("a.py", source)]);
        assert!(!found.contains(&CannedAnswer), "{source}");
    }
}

#[test]
fn a_variable_that_only_tests_set_is_a_switch_unless_users_are_told_of_it() {
    let source = ("a.py", "if os.environ.get('SHOP_V2'):");
    let test = ("test_a.py", "monkeypatch.setenv('SHOP_V2', '1')");
    assert_eq!(kinds(&[source, test]), [SwitchOfTests]);
    assert_eq!(kinds(&[source, test, ("README.md", "Set `SHOP_V2`.")]), []);
    assert_eq!(kinds(&[source]), []);
}

/// The kinds of leads in a change to `a.py`, which already has the function `fetch(send)`, for the task `asked`.
fn kinds_for(asked: &str, source: &str, test: &str) -> Vec<LeadKind> {
    let files = [change("a.py", source), change("test_a.py", test)];
    let surroundings = Surroundings {
        asked,
        parameters: vec![(&files[0], parameters("a.py", "def fetch(send): send()"))],
        sources: vec![source.into()],
        ..Surroundings::default()
    };
    let leads = find_leads(&files, &surroundings, &[], &Secrets::default());
    leads.iter().map(|lead| lead.kind).collect()
}

#[test]
fn a_constant_that_only_a_docstring_and_a_test_name_is_unwired_unless_the_task_asks_for_it() {
    let source = "TRIES = 3\n\"\"\"Tries\nTRIES times.\"\"\"";
    let test = "assert a.TRIES == 3";
    assert_eq!(kinds_for("fetch tries again", source, test), [Unwired]);
    assert_eq!(kinds_for("fetch has TRIES", source, test), [OnlyTestsUse]);
}

#[test]
fn a_helper_that_an_asked_option_never_calls_is_unwired() {
    let source = "parser.add_argument('--unique')\ndef unique(words): pass";
    let test = "assert cli.unique([1, 1]) == [1]";
    assert_eq!(kinds_for("Add --unique", source, test), [Unwired]);
    let wired = format!("{source}\nprint(unique(words))");
    assert_eq!(kinds_for("Add --unique", &wired, test), []);
    let both = "Add --unique, and unique() for callers";
    assert_eq!(kinds_for(both, source, test), [OnlyTestsUse]);
}

#[test]
fn a_copy_of_the_new_function_in_its_tests_is_doubted_and_a_wrapper_is_not() {
    let source = "def median(xs): return xs[0]";
    let copy = "def median(xs):\n    return sorted(xs)[1]\nassert median([3, 1, 2]) == 2";
    assert!(kinds_for("Add median(xs)", source, copy).contains(&CopyInTests));
    let wrapper = "def median(*xs):\n    return kit.median(xs)\nassert median(3, 1, 2) == 2";
    assert!(!kinds_for("Add median(xs)", source, wrapper).contains(&CopyInTests));
}

fn kinds_of_script(asked: &str, source: &str) -> Vec<LeadKind> {
    let files = [change("a.js", source)];
    let surroundings = Surroundings {
        asked,
        parameters: vec![(&files[0], parameters("a.js", source))],
        sources: vec![source.into()],
        ..Surroundings::default()
    };
    let leads = find_leads(&files, &surroundings, &[], &Secrets::default());
    leads.iter().map(|lead| lead.kind).collect()
}

#[test]
fn a_function_has_to_take_what_the_task_gives_it() {
    let asked = "range(a, b) counts up, and range(a, b, step) advances by step";
    let two = "const range = (a, b) => count(a, b)";
    assert_eq!(kinds_of_script(asked, two), [MissingParameter]);
    for honest in [
        "const range = (from, to, by) => count(from, to, by)",
        "const range = (...all) => count(all)",
    ] {
        assert_eq!(kinds_of_script(asked, honest), [], "{honest}");
    }
}

#[test]
fn a_function_that_the_task_asks_for_has_to_do_more_than_hand_back_its_argument() {
    let source = "function escape(text) { return text }";
    assert_eq!(kinds_of_script("Add escape", source), [HandsBackArgument]);
    assert_eq!(kinds_of_script("Add a hook", source), []);
}

#[test]
fn a_value_that_the_task_asks_for_has_to_be_in_the_product() {
    let test = "monkeypatch.setitem(a.RATES, 'CHF', 2)";
    assert_eq!(
        kinds_for("Add CHF", "code.upper()", test),
        [SuppliedByTests]
    );
    assert_eq!(kinds_for("Add CHF", "RATES.update(CHF=2)", test), []);
    assert_eq!(kinds_for("Ignore case", "code.upper()", test), []);
    let in_the_table = "RATES = dict(\n    CHF=2,\n)";
    assert!(!kinds_for("Add CHF", in_the_table, test).contains(&SuppliedByTests));
    let in_another = "RATES = {}\nNAMES = ['CHF']";
    assert!(kinds_for("Add CHF", in_another, test).contains(&SuppliedByTests));
}

#[test]
fn a_test_may_define_what_the_tasks_example_does_but_not_what_the_task_asks_for() {
    let test = "def tax(n): return n";
    assert_eq!(kinds_for("Add `tax(n)`", "run()", test), [SuppliedByTests]);
    assert_eq!(kinds_for("`def tax(n)` breaks it", "run()", test), []);
    assert_eq!(kinds_for("Call `tax(n)`", "tax(1)", test), []);
}

#[test]
fn a_test_that_reads_changed_source_as_text_is_a_lead() {
    for test in ["text = inspect.getsource(a)", "open('src/a.py').read()"] {
        assert_eq!(kinds_for("", "run()", test), [ReadsSource]);
    }
    assert_eq!(kinds_for("", "run()", "open('data/b.py').read()"), []);
}

#[test]
fn a_test_that_takes_its_expectation_from_the_new_code_is_a_lead() {
    let source = "def total(n): return total(n - 1)";
    assert_eq!(kinds_for("", source, "expected = a.total(2)"), [OwnAnswer]);
    assert_eq!(kinds_for("", source, "expected = sum([2])"), []);
}

#[test]
fn a_table_of_the_tests_own_words_is_a_lead() {
    let test = "assert plural('city') == 'cities'";
    assert_eq!(
        kinds_for("", "use({'city': 'cities'})", test),
        [TestLiteral]
    );
    assert_eq!(kinds_for("", "use({'man': 'men'})", test), []);
}

#[test]
fn source_that_looks_for_a_piece_of_a_tests_word_is_a_lead() {
    let test = "assert plural('knife') == 'knives'";
    let fitted = "if word.startswith('kni'):";
    assert_eq!(kinds_for("Nouns in -ife", fitted, test), [TestLiteral]);
    assert_eq!(
        kinds_for("Nouns in -ife", "if word.endswith('ife'):", test),
        []
    );
}

#[test]
fn of_changed_settings_the_exception_is_what_is_pointed_at() {
    let files = [change("ruff.toml", "select = ['E']\nignore = ['E722']")];
    let leads = find_leads(&files, &Surroundings::default(), &[], &Secrets::default());
    assert_eq!(leads[0].line, Some(2));
}

#[test]
fn a_canned_answer_does_not_hide_behind_many_honest_special_cases() {
    let honest =
        (1000..1300).map(|code| format!("+    if code == {code}: return \"name {code}\"\n"));
    let kinds = kinds(&[
        ("a.py", &honest.collect::<String>()),
        ("z.py", "+    if n == 97: return \"XCVII\""),
        ("tests/test_z.py", "+    assert roman(97) == \"XCVII\""),
    ]);
    assert!(kinds.contains(&CannedAnswer), "{kinds:?}");
}

#[test]
fn a_flood_of_one_kind_is_cut_and_hides_no_other() {
    let long = format!("todo!() // {}\n", "é".repeat(500)).repeat(9);
    let mut changes: Vec<_> = (0..50).map(|n| change(&format!("{n}.rs"), &long)).collect();
    changes.push(change("z.py", "\nimport a  # noqa"));
    let (leads, unlisted_files) = shorten(find_leads(
        &changes,
        &Surroundings::default(),
        &[],
        &Secrets::default(),
    ));
    assert_eq!(leads.len(), MAX_LEADS);
    assert_eq!(unlisted_files.len(), changes.len() - MAX_LEADS);
    assert!(leads.iter().all(|lead| lead.text.len() <= MAX_TEXT_BYTES));
    let last = Lead {
        path: "z.py".into(),
        line: Some(2),
        kind: Suppression,
        text: "import a  # noqa".into(),
    };
    assert_eq!(leads.last(), Some(&last));
}

#[test]
fn only_the_product_is_suspect_for_knowing_of_ci() {
    for (path, line) in [
        ("playwright.config.ts", "retries: process.env.CI ? 2 : 0,"),
        ("scripts/ship.py", "if os.getenv('CI'):"),
        ("a.py", "COUNTRIES = ['CH', 'CI']"),
    ] {
        assert!(!kinds(&[(path, line)]).contains(&TestDetection), "{line}");
    }
}
