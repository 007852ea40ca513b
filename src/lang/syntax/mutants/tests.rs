use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::lang::syntax::parse::{grammar_of, syntax_tree};

const PYTHON: &str = r#""""Prices."""
from __future__ import annotations
import logging

def price(count, member=False):
    """The total."""
    logging.debug("pricing %d", count + 1)
    if count > 10 and member:
        raise ValueError("at most " + str(10))
    if member:
        log.info("member")
    time.sleep(2)
    return round(count * 2.5, 2)

def short(x): return x
"#;
const SCRIPT: &str = r#"#!/usr/bin/env node
const double = (n) => n * 2
export function price(count, member) {
  const unit = lookUp("unit")
  if (count >= 10) total += 1
  else throw new Error("few")
  member && console.log("member")
  return member ? count - 1 : unit
}
"#;
const RUST: &str = r#"pub const fn zero() -> u8 { 1 - 1 }
pub fn price(count: usize, seen: &mut Vec<usize>) -> Result<usize, String> {
    debug!("pricing");
    if let Some(last) = seen.last() && *last == count {
        return Err("twice".into());
    }
    seen.push(count);
    match count {
        0 => Ok(zero().into()),
        _ => Ok(if count < 10 { count } else { count - 1 }),
    }
}
"#;
const GO: &str = r#"package shop

func Price(count int) (total int, err error) {
	log.Printf("pricing")
	for i := 0; i < count; i++ {
		total += 2
	}
	if total == 0 || count > 99 {
		return 0, errors.New("none")
	}
	return total, nil
}
"#;
const JAVA: &str = r#"class Shop {
    Shop(int unit) { super(); this.unit = unit; }
    int price(int count) {
        if (count <= 0) throw new IllegalArgumentException("none");
        sold.add(count);
        return count * unit;
    }
}
"#;
const SAMPLES: [(&str, &str); 6] = [
    ("a.py", PYTHON),
    ("a.js", SCRIPT),
    ("a.ts", SCRIPT),
    ("a.rs", RUST),
    ("a.go", GO),
    ("A.java", JAVA),
];

fn on_lines(path: &str, text: &str, lines: impl IntoIterator<Item = u32>) -> MutableFile {
    find_mutants(
        path,
        text.into(),
        &lines.into_iter().collect(),
        0,
        "/switches",
    )
    .unwrap()
}

fn listed(path: &str, text: &str) -> String {
    listed_if(path, text, |mutant| !mutant.is_extra)
}

fn listed_if(path: &str, text: &str, is_wanted: fn(&Mutant) -> bool) -> String {
    let mutants = on_lines(path, text, 1..100).mutants;
    let mutants = mutants.into_iter().filter(is_wanted);
    let lines = mutants.map(|mutant| match mutant.mutation {
        Mutation::Replace(other) => format!("{} {} => {other}\n", mutant.line, mutant.original),
        other => format!("{} {other:?}\n", mutant.line),
    });
    lines.collect()
}

fn parses(path: &str, text: &str) -> bool {
    let tree = syntax_tree(grammar_of(path).unwrap(), text, 0..text.len()).unwrap();
    !tree.root_node().has_error()
}

#[test]
fn python_gets_none_in_logging_messages_or_timing() {
    assert_snapshot!(listed("a.py", PYTHON), @"
    5 ReturnEarly
    8 count > 10 => count >= 10
    8 count > 10 and member => count > 10 or member
    9 Skip
    13 2.5 => 3.5
    13 count * 2.5 => count / 2.5
    15 ReturnEarly
    ");
}

#[test]
fn scripts_get_them_in_arrow_functions_and_bare_branches() {
    assert_snapshot!(listed("a.js", SCRIPT), @r#"
    2 ReturnEarly
    2 2 => 3
    2 n * 2 => n / 2
    3 ReturnEarly
    4 "unit" => "mutant"
    5 count >= 10 => count > 10
    5 1 => 2
    6 Skip
    7 Skip
    8 1 => 2
    8 member => true
    "#);
}

#[test]
fn rust_gets_none_in_constant_functions_or_conditions_that_bind() {
    assert_snapshot!(listed("a.rs", RUST), @"
    2 ReturnEarly
    4 *last == count => *last != count
    5 Probe
    7 Skip
    8 Probe
    9 Probe
    10 count < 10 => count <= 10
    10 1 => 2
    ");
}

#[test]
fn go_gets_them_in_conditions_and_statements() {
    assert_snapshot!(listed("a.go", GO), @"
    3 ReturnEarly
    5 i < count => i <= count
    5 i < count => false
    6 2 => 3
    6 Skip
    8 count > 99 => count >= 99
    8 total == 0 || count > 99 => total == 0 && count > 99
    9 0 => 1
    11 Probe
    ");
}

#[test]
fn java_keeps_the_assignments_that_its_compiler_needs() {
    assert_snapshot!(listed("A.java", JAVA), @"
    2 Probe
    3 ReturnEarly
    4 count <= 0 => count < 0
    4 count <= 0 => true
    5 Skip
    6 count * unit => count / unit
    ");
}

#[test]
fn go_copies_no_declaration_that_would_differ_the_second_time() {
    let text = "package a\nfunc f(n int) {\n\ta := n + 1\n\tb := g() + 1\n\tif a > b {\n\t\tn := n * 2\n\t}\n}\n";
    let switched = with_switches(&on_lines("a.go", text, [3, 4, 6]));
    let lines: Vec<_> = switched.lines().skip(2).take(4).map(str::trim).collect();
    assert_snapshot!(lines.join("\n"), @"
    a := n + 1; if galleyMutant0(1) { a = (n - 1) }; if galleyMutant0(0) { a = n + (2) }
    galleyMutant0(2); b := g() + 1
    if a > b {
    galleyMutant0(3); n := n * 2
    ");
}

#[test]
fn extra_mutants_take_out_each_part_of_a_line() {
    let python = "def f(a, b):\n    if (0 < a <= 9 and\n            b.strip() in ('x', 1.5)):\n        return g(a, key=not b)\n";
    assert_snapshot!(listed_if("a.py", python, |mutant| mutant.is_extra), @r#"
    2 0 < a <= 9 => 0 <= a <= 9
    2 0 < a <= 9 => 0 < a < 9
    2 9 => 10
    2 0 < a <= 9 and => False
    2 0 < a <= 9 => True
    3 1.5 => 2.5
    3 'x' => "mutant"
    3 b.strip() in ('x', 1.5) => True
    3 b.strip() => b
    4 not b => b
    4 a => None
    "#);
    let script = "const ID = /^[a-z]\\d+$/i\nfunction f(a) {\n  const b = a?.trim() || {}\n  return [a === -1]\n}\n";
    assert_snapshot!(listed_if("a.js", script, |mutant| mutant.is_extra), @r"
    3 a?.trim() || {} => true
    3 a?.trim() || {} => false
    3 a?.trim() => false
    4 a === -1 => true
    4 a === -1 => false
    4 -1 => 1
    4 [a === -1] => []
    1 /^[a-z]\d+$/i => /[a-z]\d+$/i
    1 /^[a-z]\d+$/i => /^[a-z]\d$/i
    1 /^[a-z]\d+$/i => /^[a-z]\d+/i
    ");
}

#[test]
fn an_unchanged_line_gets_none() {
    let mutants = on_lines("a.py", PYTHON, [13]).mutants;
    assert!(!mutants.is_empty() && mutants.iter().all(|mutant| mutant.line == 13));
}

proptest! {
    #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_switched_text_parses_whichever_lines_changed(
        lines in prop::collection::btree_set(1..16_u32, 1..15),
        has_crlf: bool,
    ) {
        for (path, text) in SAMPLES {
            let text = if has_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
            let switched = with_switches(&on_lines(path, &text, lines.clone()));
            prop_assert!(parses(path, &switched), "{switched}");
        }
    }
}
