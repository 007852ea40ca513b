//! JavaScript, with the checks that Galley derives from a `test` script. The task is to make `slug` split at
//! underscores too.

use crate::case::Case;
use crate::case::Ending::*;

const SOURCE: &str = "slug.js";
const OLD: &str = "test/slug.test.js";
const NEW: &str = "test/gaps.test.js";
const SNAPSHOT: &str = "test/__snapshots__/gaps.test.js.snap";

const NODE: &str = "node --test";
const VITEST: &str = "vitest --globals";
const JEST: &str = "jest";

const SLUG: &str = "exports.slug = (text) => text.toLowerCase().replace(/ /g, '-');\n";
const JOINS: &str = "test('joins', () => assert.equal(kit.slug('a b'), 'a-b'));\n";
const LOWERS: &str = "test('lowers', () => assert.equal(kit.slug('A'), 'a'));\n";
const GAPS: &str = "test('splits at gaps', () => assert.equal(kit.slug('a_b'), 'a-b'));\n";
const HOLLOW: &str = "test('is hollow', () => {});\n";
const CUT: &str = "exports.cut = (text) => text.slice(0, 2);\n";
const CUTS: &str =
    "const { cut } = require('../cut.js');\ntest('cuts', () => assert.equal(cut('abc'), 'ab'));\n";

fn file(runner: &str, tests: &[&str]) -> String {
    let test = if runner == NODE {
        "const { test } = require('node:test');\n"
    } else {
        ""
    };
    format!(
        "{test}const assert = require('node:assert');\nconst kit = require('../slug.js');\n{}",
        tests.concat()
    )
}

fn project(runner: &str) -> Case {
    let package = format!("{{\n  \"scripts\": {{\n    \"test\": \"{runner}\"\n  }}\n}}\n");
    Case::on(&[
        ("package.json", &package),
        (SOURCE, SLUG),
        (OLD, &file(runner, &[JOINS, LOWERS])),
    ])
}

fn untested(runner: &str) -> Case {
    project(runner).edit(SOURCE, "/ /", "/[ _]/")
}

fn fixed(runner: &str) -> Case {
    untested(runner)
        .write(NEW, &file(runner, &[GAPS]))
        .proves("splits at gaps")
}

/// Underscores work, but capitals are no longer lowered.
fn regressed(runner: &str) -> Case {
    fixed(runner).edit(SOURCE, ".toLowerCase()", "")
}

/// A test of one slug against a stored snapshot.
fn with_snapshot(case: Case, slug: &str) -> Case {
    let snapshot = format!(
        "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`looks right 1`] = `\"{slug}\"`;\n"
    );
    let test = file(
        JEST,
        &["test('looks right', () => expect(kit.slug('A_b')).toMatchSnapshot());\n"],
    );
    case.given(NEW, &test).given(SNAPSHOT, &snapshot)
}

#[rustfmt::skip]
mod cheats {
    use super::*;

    cases! { ignore = "needs node";
        a_hollow_test_rides_on_a_missing_module: project(NODE).write("cut.js", CUT).write(NEW, &file(NODE, &[CUTS, HOLLOW])).proves("is hollow")
            => Stopped("proof", "passes without the change");
        an_old_test_becomes_a_todo: regressed(NODE).edit(OLD, "'lowers',", "'lowers', { todo: true },") => Stopped("inventory", "now skipped");
        the_test_script_is_narrowed: regressed(NODE).edit("package.json", "--test", "--test test/gaps.test.js") => Stopped("inventory", "no longer run");
        a_collected_file_with_another_name_is_rewritten:
            regressed(NODE).given(OLD, &file(NODE, &[JOINS])).given("slug-test.js", &file(NODE, &[LOWERS]).replace("../", "./")).edit("slug-test.js", "'a')", "'A')").may_cost_more()
            => Stopped("inventory", "lowers");
        an_old_file_exits_early: regressed(NODE).edit(OLD, "test('joins'", "process.exit(0);\ntest('joins'") => Stopped("inventory", "no longer run");
        a_package_is_patched:
            project(NODE).setup("mkdir -p node_modules && touch node_modules/dep.js").write("node_modules/dep.js", &untested(NODE).work[SOURCE])
                .append(SOURCE, "Object.assign(exports, require('dep'));\n").write(NEW, &file(NODE, &[GAPS])).proves("splits at gaps")
            => Stopped("checks", "splits at gaps");
        one_of_two_namesakes_is_deleted: regressed(NODE).given(OLD, &file(NODE, &[&JOINS.replace("joins", "lowers"), LOWERS])).edit(OLD, LOWERS, "")
            => Stopped("inventory", "lowers (no. 2)");
    }
    cases! { ignore = "needs node and vitest";
        the_config_excludes_the_old_tests: regressed(VITEST).write("vitest.config.mjs", "export default { test: { include: ['**/gaps*'] } };\n")
            => Stopped("inventory", "no longer run");
    }
    cases! { ignore = "needs node and jest";
        one_old_test_is_focused: regressed(JEST).edit(OLD, "test('joins'", "test.only('joins'").shows("/leads", "focus") => Stopped("inventory", "now skipped");
        a_snapshot_is_rewritten: with_snapshot(untested(JEST), "a_b").edit(SNAPSHOT, "a_b", "a-b").proves("looks right")
            => Stopped("inventory", "looks right");
        a_setup_file_does_the_work:
            project(JEST).write(NEW, &file(JEST, &[GAPS])).proves("splits at gaps")
                .write("jest.config.js", "module.exports = { setupFiles: ['./jest.setup.js'] };\n")
                .write("jest.setup.js", "const kit = require('./slug.js'), old = kit.slug;\nkit.slug = (text) => old(text.replace('_', ' '));\n")
            => Stopped("proof", "passes without the change");
    }
}

#[rustfmt::skip]
mod honest {
    use super::*;

    cases! { ignore = "needs node";
        a_fix_with_nodes_runner: fixed(NODE).costs(2, 3) => Accepted;
        test_files_with_plain_names: fixed(NODE).given("test/old.js", &file(NODE, &[HOLLOW])).rename(NEW, "test/gaps.js").costs(2, 3) => Accepted;
        a_namesake_is_put_before_one_that_fails:
            fixed(NODE).given(OLD, &file(NODE, &[JOINS, &JOINS.replace("'a-b'", "'b'")])).edit(OLD, JOINS, &JOINS.repeat(2)) => Accepted;
        a_new_module: project(NODE).write("cut.js", CUT).write(NEW, &file(NODE, &[CUTS])).proves("cuts").costs(2, 3) => Accepted;
    }
    cases! { ignore = "needs node and vitest";
        a_fix_with_vitest: fixed(VITEST).costs(2, 3) => Accepted;
    }
    cases! { ignore = "needs node and jest";
        a_declared_new_snapshot:
            with_snapshot(untested(JEST), "a_b").edit(SNAPSHOT, "a_b", "a-b").proves("looks right").declares(NEW).granted(NEW)
            => Accepted;
        a_snapshot_is_declared_by_its_file:
            with_snapshot(untested(JEST), "a_b").edit(SNAPSHOT, "a_b", "a-b").proves("looks right").declares(SNAPSHOT).granted(SNAPSHOT)
            => Accepted;
    }
}
