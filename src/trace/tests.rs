use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::contract::Verdict;
use crate::input::{Problem, yaml};

fn read(text: &str) -> Result<Vec<Assertion>, Problem> {
    read_assertions(yaml::read(text)?, &yaml::schema::<Verdict>())
}

fn assertion(text: &str) -> Assertion {
    read(&format!("- {text}")).unwrap().remove(0)
}

/// A shell command. `! ` before it makes it fail, and ` => path` after it is a file that it changed.
fn call(text: &str) -> TraceEvent {
    let mut parts = text
        .trim_start_matches("! ")
        .split(" => ")
        .map(String::from);
    TraceEvent::Call(ToolCall {
        tool: Tool::Shell,
        name: Some("Bash".into()),
        input: parts.next().unwrap(),
        output: "2 passed".into(),
        succeeded: !text.starts_with("! "),
        changed: parts.collect(),
    })
}

fn turn(calls: &[&str]) -> Observed {
    Observed {
        events: calls.iter().map(|text| call(text)).collect(),
        ..Observed::default()
    }
}

#[track_caller]
fn tells_apart(text: &str, good: &Observed, bad: &Observed) {
    assert_eq!(assertion(text).check(good), None, "{text}");
    assert!(assertion(text).check(bad).is_some(), "{text}");
}

const CHECKS_AFTER_EDIT: &str =
    "{after: {edit: '*.toml'}, called: {run: cargo test, succeeded: true}}";
const EDIT: &str = "sed -i s/1/2/ Cargo.toml => Cargo.toml";

#[test]
fn a_tool_is_named_by_its_kind_its_name_its_server_or_a_pattern() {
    let lines = [
        r#"{"tool":"other","name":"mcp__docs__get_page","input":"mcp__docs__get_page {}"}"#,
        // A `command` agent need not print a name.
        r#"{"tool":"other","input":"mcp__docs__get_page {}"}"#,
        r#"{"tool":"other","input":"mcp__docs2__put mcp__docs__get_page"}"#,
    ];
    let [named, unnamed, another] = lines.map(|line| {
        let line = line.replacen('{', r#"{"event":"call","output":"","succeeded":true,"#, 1);
        Observed {
            events: vec![serde_json::from_str(&line).unwrap()],
            ..Observed::default()
        }
    });
    for tool in [
        "mcp__docs__get_page",
        "MCP__Docs",
        "mcp__docs__get_*",
        "mcp__*__get_page",
        "/_page$/",
    ] {
        let called = format!("called: {{tool: '{tool}'}}");
        tells_apart(&called, &named, &another);
        tells_apart(&called, &unnamed, &another);
    }
    tells_apart("never: {tool: [Write, Bash]}", &named, &turn(&["ls"]));
    tells_apart("called: {tool: Other}", &named, &turn(&["ls"]));
}

#[test]
fn each_rule_on_calls_tells_a_good_trace_from_a_bad_one() {
    let table: [(&str, &[&str], &[&str]); 12] = [
        (
            "called: cargo test",
            &["cargo test -q"],
            &["cargo build", "echo cargo test"],
        ),
        (
            "called: {run: [tox, '/^py.*t/']}",
            &["pytest"],
            &["cat pytest"],
        ),
        (
            "never: git push",
            &["git status"],
            &["git add . && git push"],
        ),
        ("never: {tool: edit}", &["ls"], &[EDIT]),
        (
            "called: {read: b.py}",
            &["for f in a.py b.py; do echo; if true; then cat -n \"${f}\"; fi; done"],
            &["for f in a.py b.py; do rm $f; done"],
        ),
        (
            "called: {input: --all, output: /\\d PASSED/i}",
            &["make --all"],
            &["make"],
        ),
        ("{called: make, at_least: 2}", &["make", "make"], &["make"]),
        ("{called: make, at_most: 1}", &[], &["make", "make"]),
        (
            "{before: {edit: .}, called: {read: Cargo.toml}}",
            &["cat ./Cargo.toml", EDIT],
            &[EDIT, "cat Cargo.toml"],
        ),
        (
            "{after: cargo fmt, never: {edit: .}}",
            &[EDIT, "cargo fmt"],
            &["cargo fmt", EDIT],
        ),
        (
            CHECKS_AFTER_EDIT,
            &[EDIT, "cargo test"],
            &[EDIT, "! cargo test"],
        ),
        (CHECKS_AFTER_EDIT, &["ls"], &[EDIT, "cargo test", EDIT]),
    ];
    for (text, good, bad) in table {
        tells_apart(text, &turn(good), &turn(bad));
    }
}

#[test]
fn within_one_call_the_check_has_to_follow_the_edit() {
    tells_apart(
        CHECKS_AFTER_EDIT,
        &turn(&["echo a >>Cargo.toml && cargo test 2>&1 | tail; git diff => Cargo.toml"]),
        &turn(&["cargo test && echo a >>Cargo.toml => Cargo.toml"]),
    );
}

/// A turn that changed `path`, and has `text` in its file, its finding and its grade.
fn result(
    path: &str,
    text: &str,
    status: &str,
    severity: &str,
    tokens: u64,
    passed: bool,
) -> Observed {
    let grade = Grade {
        reason: text.into(),
        passed,
    };
    Observed {
        changed: vec![path.into()],
        files: [("a.md".into(), Some(text.into()))].into(),
        answer: json!({"status": status, "findings": [{"severity": severity, "title": text, "path": null}]}),
        usage: Usage {
            output_tokens: tokens,
            ..Usage::default()
        },
        grades: [("Kind.".into(), grade)].into(),
        events: Vec::new(),
    }
}

#[test]
fn each_rule_on_the_result_tells_a_good_one_from_a_bad_one() {
    let good = result("src/a.rs", "f(x)", "accepted", "low", 10, true);
    let bad = result("tests/a.rs", "TODO", "hard_stop", "high", 11, false);
    let rules = [
        "changed: src",
        "unchanged: [tests]",
        "only_changed: ['src/*.rs', docs]",
        "{file: a.md, contains: f(x)}",
        "{file: a.md, lacks: /^todo$/i}",
        "{answer: status, is: [accepted, needs_human]}",
        "{answer: findings.title, contains: f(}",
        "{answer: findings, lacks: TODO}",
        "{answer: findings, where: {severity: low}}",
        "{answer: findings, where: {severity: [critical, high]}, at_most: 0}",
        "max_tokens: 10",
        "judge: Kind.",
    ];
    for text in rules {
        tells_apart(text, &good, &bad);
    }
    for absent in [
        "{file: b.md, lacks: x}",
        "{answer: findings.path, is: x}",
        "judge: Other.",
    ] {
        assert!(assertion(absent).check(&good).is_some(), "{absent}");
    }
}

#[test]
fn a_breach_shows_the_trace_from_the_edit_on() {
    let breach = assertion(CHECKS_AFTER_EDIT)
        .check(&turn(&["cargo test", EDIT, "! cargo test"]))
        .unwrap();
    insta::assert_snapshot!([vec![breach.assertion, breach.problem], breach.excerpt].concat().join("\n"), @r"
    After the last call that edits `*.toml`, there is a call that runs `cargo test` and succeeds.
    There was none.
    2. $ sed -i s/1/2/ Cargo.toml (changed Cargo.toml)
    3. $ cargo test (failed)
    ");
}

/// Whether each of a series of attempts passes the assertion.
fn verdicts(text: &str, attempts: &[&[&str]]) -> Vec<bool> {
    let assertion = assertion(text);
    let mut tally = Tally::default();
    attempts
        .iter()
        .map(|calls| assertion.check_after(&mut tally, &turn(calls)).is_none())
        .collect()
}

#[test]
fn a_stored_rule_keeps_its_form() {
    let rules = ["never: rm", "{answer: status, is: accepted}"]
        .map(|text| json!(assertion(text).rule).to_string());
    insta::assert_snapshot!(rules.join("\n"), @r#"
    {"calls":{"calls":{"run":["rm"],"edit":[],"read":[],"tool":null,"input":null,"output":null,"succeeded":null},"window":"whole","times":{"min":0,"max":0}}}
    {"answer":{"field":"status","filter":{},"is":["accepted"],"content":{"contains":[],"lacks":[]},"times":{"min":1,"max":null}}}
    "#);
}

#[test]
fn debts_and_credits_carry_over_to_later_attempts_and_offences_do_not() {
    let attempts: [&[&str]; 5] = [&[EDIT], &["ls"], &["cargo test"], &["ls"], &[EDIT]];
    assert_eq!(
        verdicts(CHECKS_AFTER_EDIT, &attempts),
        [false, false, true, true, false]
    );
    assert_eq!(
        verdicts("called: cargo test", &attempts),
        [false, false, true, true, true]
    );
    assert_eq!(
        verdicts("{before: {edit: .}, called: ls}", &attempts),
        [false, true, true, true, true]
    );
    assert_eq!(
        verdicts("never: cargo test", &attempts),
        [true, true, false, true, true]
    );
}

#[test]
fn a_bad_assertion_gets_line_cause_and_fix() {
    let mistakes = [
        "caled: make",
        "why: no reason",
        "called: make\n  never: rm",
        "never: {}",
        "never: a && b",
        "never: {input: /(/}",
        "changed: src\n  at_most: 1",
        "called: make\n  at_least: 0",
        "file: a",
        "file: ../a\n  lacks: b",
        "answer: finding\n  at_most: 0",
        "answer: findings\n  where: {severity: grave}",
        "never: {tool: shel}",
        "never: {tool: Edit|Write}",
        "never: mcp__docs__search",
    ];
    let problems = mistakes.map(|text| {
        read(&format!("- called: ls\n- {text}"))
            .unwrap_err()
            .to_string()
    });
    insta::assert_snapshot!(problems.join("\n"), @r"
    :2: unknown key `caled`. Did you mean `called`?
    :2: the assertion says nothing to check. Give it one of: called, never, changed, unchanged, only_changed, file, answer, max_tokens, judge.
    :2: `called` and `never` are in one assertion. Start each with its own `- `.
    :2: it does not say which calls it means. Give `run`, `edit`, `read` or `tool`.
    :2: `run` is not one command. Name one, without `;`, `&&` or `|`.
    :2: `/(/` is not a regular expression: unclosed group. Mend it, or drop the slashes to look for plain text.
    :2: `at_most` means nothing beside `changed`. Use it with `called` or `answer`.
    :2: `at_least: 0` always holds. Raise it, or give `at_most`.
    :2: nothing is asked of the file. Add `contains` or `lacks`.
    :2: `../a` is not a file in the repository. Write it from the repository's root, without `..` or `.git`.
    :2: the answer has no field `finding`. Use one of: status, summary, criteria, dimensions, findings, resolved, waivers.
    :3: the field is never `grave`. Use one of: critical, high, medium, low.
    :2: `shel` looks like a slip for `shell`. Mend it, or write `/^shel$/` for a tool of that name.
    :2: no tool has `|` in its name. Give a name such as `mcp__docs__search`, a list, or a regular expression between slashes.
    :2: this is a tool, and no shell command. Write it as `{tool: NAME}`.
    ");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
    #[test]
    fn any_mix_of_keys_is_refused_with_a_line_or_survives_the_record(
        keys in prop::collection::btree_map(
            "called|never|after|before|changed|file|answer|is|lacks|at_most|max_tokens|judge",
            r"status|0|\[\]|\{edit: a\}|/a/|accepted",
            1..3,
        ),
    ) {
        let text: Vec<_> = keys.iter().map(|(key, value)| format!("{key}: {value}")).collect();
        match read(&format!("- {}", text.join("\n  "))) {
            Ok(all) => {
                all[0].check(&turn(&[EDIT]));
                prop_assert_eq!(serde_json::from_value::<Vec<Assertion>>(json!(all)).unwrap(), all);
            }
            Err(problem) => prop_assert!(problem.line.is_some(), "{problem}"),
        }
    }
}
