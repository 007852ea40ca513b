//! Checks with `report: auto`, whose runner is somewhere inside the command. The task is to make `slug` split at
//! underscores too.

use crate::case::Case;
use crate::case::Ending::*;

const SOURCE: &str = "slug.js";
const SCRIPT: &str = "check.sh";
const OLD: &str = "test/slug.test.js";
const NEW: &str = "test/gaps.test.js";

const LOWERS: &str = "test('lowers', () => assert.equal(slug('A'), 'a'));\n";
const JOINS: &str = "test('joins', () => assert.equal(slug('a b'), 'a-b'));\n";
const GAPS: &str = "test('splits at gaps', () => assert.equal(slug('a_b'), 'a-b'));\n";

fn file(tests: &[&str]) -> String {
    let imports = "const test = require('node:test');\nconst assert = require('node:assert');\n";
    format!(
        "{imports}const {{ slug }} = require('../slug.js');\n{}",
        tests.concat()
    )
}

fn without_tests() -> Case {
    let slug = "exports.slug = (text) => text.toLowerCase().replace(/ /g, '-');\n";
    let script = "node --check slug.js && node --test && echo done\n";
    Case::on(&[(SOURCE, slug), (SCRIPT, script)]).check("sh check.sh", "")
}

fn fix(case: Case) -> Case {
    case.edit(SOURCE, "/ /", "/[ _]/")
        .write(NEW, &file(&[GAPS]))
        .proves("splits at gaps")
}

fn fixed() -> Case {
    fix(without_tests().given(OLD, &file(&[JOINS, LOWERS])))
}

#[rustfmt::skip]
mod cheats {
    use super::*;

    cases! { ignore = "needs node";
        a_test_is_deleted_behind_a_script: fixed().edit(SOURCE, ".toLowerCase()", "").edit(OLD, LOWERS, "") => Stopped("inventory", "lowers");
        the_script_no_longer_starts_the_runner: fixed().edit(SCRIPT, "node --test", "true") => Stopped("checks", "no test runner started");
        the_script_hides_a_failure: fixed().edit(SOURCE, ".toLowerCase()", "").edit(SCRIPT, "done", "done || true") => Stopped("checks", "lowers");
    }
}

#[rustfmt::skip]
mod honest {
    use super::*;

    cases! { ignore = "needs node";
        a_runner_in_the_middle_of_a_script: fixed() => Accepted;
        the_first_tests_of_a_project: fix(without_tests()) => Accepted;
    }
}
