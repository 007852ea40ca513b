//! Each language's parsing, through what the gates ask of it.

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::cut::cut;
use super::graft::{graft, without_tests};
use super::lines::{LineKind, inline_test_declarations, inline_test_lines, line_kinds};
use super::parse::{MAX_SOURCE_BYTES, ParsedFile};

fn parse(path: &str, text: &str) -> ParsedFile {
    ParsedFile::new(path, text.to_owned())
}

fn rust(text: &str) -> ParsedFile {
    parse("a.rs", text)
}

/// The lines that are more than plain code, each after its kind.
fn kinds(path: &str, text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let mut listing = String::new();
    for (number, kind) in line_kinds(&parse(path, text)) {
        let kind = match kind {
            LineKind::Declaration(names) => format!("declares {}", names.join(" ")),
            LineKind::Import(names) => format!("imports {}", names.join(" ")),
            other => format!("{other:?}").to_lowercase(),
        };
        listing += &format!("{kind} | {}\n", lines[number as usize - 1].trim());
    }
    listing
}

fn cut_to(path: &str, test: &str, text: &str) -> String {
    cut(&parse(path, text), &[test].into()).unwrap().text
}

#[test]
fn python_lines_are_told_apart() {
    let text = "import os.path, sys as system\nfrom kit import *\n# A remark\nLIMIT: int = 3\nTEXT = '''\n\
                # no remark\ndef no_function():\n'''\n@cache\nasync def slug(text):  # A remark after code\n    \
                local = 1\nclass Kit:\n    def cut(self): pass\n";
    assert_snapshot!(kinds("a.py", text), @"
    imports os system | import os.path, sys as system
    imports * | from kit import *
    comment | # A remark
    declares LIMIT | LIMIT: int = 3
    declares TEXT | TEXT = '''
    declares slug | async def slug(text):  # A remark after code
    declares Kit | class Kit:
    declares cut | def cut(self): pass
    ");
}

#[test]
fn a_docstring_is_told_by_its_place_and_not_by_its_quotes() {
    let text = "def cut():\n    r'''Cuts.\n    See LIMIT.'''\n    run(\n        \"\"\"LIMIT\"\"\"\n    )\n\
                def slug(): 'Shares its line.'\n";
    assert_snapshot!(kinds("a.py", text), @"
    declares cut | def cut():
    docstring | r'''Cuts.
    docstring | See LIMIT.'''
    declares slug | def slug(): 'Shares its line.'
    ");
}

#[test]
fn javascript_lines_are_told_apart() {
    let text = "import kit, { a as b } from 'kit';\nconst { c, d: e } = require('kit');\n/*\nA remark\n*/\n\
                export const limit = 3, other = 4;\nexports.slug = () => {\n  const local = 1;\n};\nclass Kit {\n  \
                #secret = 1;\n  cut() {}\n}\ntest.each([1])('is %i', () => {});\n";
    assert_snapshot!(kinds("a.js", text), @"
    imports kit b | import kit, { a as b } from 'kit';
    imports c e | const { c, d: e } = require('kit');
    comment | /*
    comment | A remark
    comment | */
    declares limit other | export const limit = 3, other = 4;
    declares slug | exports.slug = () => {
    declares Kit | class Kit {
    declares cut | cut() {}
    test | test.each([1])('is %i', () => {});
    ");
}

#[test]
fn typescript_lines_are_told_apart() {
    let text = "import type { A } from 'a';\nexport interface Shape { size: number }\ntype Id = string;\n\
                export enum Kind { One }\nexport default function area<T>(shape: T): number { return 1 }\n";
    assert_snapshot!(kinds("a.ts", text), @"
    imports A | import type { A } from 'a';
    declares Shape | export interface Shape { size: number }
    declares Id | type Id = string;
    declares Kind | export enum Kind { One }
    declares area | export default function area<T>(shape: T): number { return 1 }
    ");
    let component = "const Link = () => <a>\n// no remark\n</a>;\n";
    assert_snapshot!(kinds("a.tsx", component), @"declares Link | const Link = () => <a>");
}

#[test]
fn go_lines_are_told_apart() {
    let text = "package a\nimport (\n\"gopkg.in/yaml.v3\"\nother \"m/b\"\n\"m/chi/v5\"\n)\n// A remark\nconst (\nOne, Two = 1, 2\n)\n\
                type Kit struct{}\nfunc (k *Kit) Cut() {\nvar local = 1\n}\n";
    assert_snapshot!(kinds("a.go", text), @"
    imports yaml v3 other chi | import (
    comment | // A remark
    declares One Two | One, Two = 1, 2
    declares Kit | type Kit struct{}
    declares Cut | func (k *Kit) Cut() {
    ");
}

#[test]
fn rust_lines_are_told_apart() {
    let text = "use a::{self, b::{c, d as e}, f::*};\n/// A remark\n#[inline]\npub(crate) fn slug(x: &mut u8) {\n\
                * x = 1;\n}\nimpl Kit {\nconst LIMIT: u8 = 1;\n}\n/// Another\n#[tokio::test]\nasync fn cuts() {}\n";
    assert_snapshot!(kinds("a.rs", text), @"
    imports a c e * | use a::{self, b::{c, d as e}, f::*};
    comment | /// A remark
    declares slug | pub(crate) fn slug(x: &mut u8) {
    declares LIMIT | const LIMIT: u8 = 1;
    comment | /// Another
    test | #[tokio::test]
    declares cuts | async fn cuts() {}
    ");
}

#[test]
fn java_lines_are_told_apart() {
    let text = "import static a.B.*;\nimport a.C;\n/**\n * A remark\n */\npublic class Kit {\n@Override\n\
                public List<String> words(String text) {\nint local = 1;\n}\nrecord Pair(int a) {}\n}\n";
    assert_snapshot!(kinds("A.java", text), @"
    imports * | import static a.B.*;
    imports C | import a.C;
    comment | /**
    comment | * A remark
    comment | */
    declares Kit | public class Kit {
    declares words | public List<String> words(String text) {
    declares Pair | record Pair(int a) {}
    ");
}

#[test]
fn a_language_without_a_grammar_is_read_by_indentation() {
    let text = "# A remark\nclass KitTest\n  def helper\n    1\n  end\n  def test_new\n    fresh\n  end\n  \
                def test_old\n    helper\n  end\nend\n";
    assert_eq!(
        cut_to("a.rb", "test_old", text),
        "# A remark\nclass KitTest\n  def helper\n    1\n  end\n  def test_old\n    helper\n  end\nend\n"
    );
    assert_eq!(
        LineKind::guess("  def cut(text)"),
        LineKind::Declaration(vec!["cut".into()])
    );
}

#[test]
fn a_python_test_keeps_its_class_its_hooks_its_helpers_and_the_imports_they_use() {
    let text = "import os\nfrom kit import (\n  new,\n  old,\n)\ndef helper():\n  return old()\nclass TestA:\n  \
                def setup_method(self): pass\n  @mark(\n    new,\n  )\n  def test_new(self):\n    new()\n  \
                def test_old(self):\n    helper()\n";
    assert_eq!(
        cut_to("a.py", "test_old", text),
        "from kit import (\n  old\n)\ndef helper():\n  return old()\nclass TestA:\n  \
         def setup_method(self): pass\n  def test_old(self):\n    helper()\n"
    );
}

#[test]
fn a_go_test_loses_the_imports_that_would_not_compile() {
    let text = "package a\nimport (\n\t\"strings\"\n\t\"testing\"\n)\nvar _ = New\nfunc TestA(t *testing.T) {\n\t// strings\n}\n";
    assert_eq!(
        cut_to("a_test.go", "TestA", text),
        "package a\nimport (\n\t\"testing\"\n)\nfunc TestA(t *testing.T) {\n\t// strings\n}\n"
    );
}

#[test]
fn a_javascript_test_is_found_by_its_title_at_any_depth() {
    let text = "import { a, b } from 'x';\ndescribe('x', () => {\n  if (true) {\n    it('is a', a);\n    it('is b', b);\n  }\n});\n";
    assert_eq!(
        cut_to("a.ts", "is b", text),
        "import { b } from 'x';\ndescribe('x', () => {\n  if (true) {\n    it('is b', b);\n  }\n});\n"
    );
    assert!(cut(&parse("a.js", text), &["is c"].into()).is_none());
}

#[test]
fn a_java_test_keeps_its_set_up() {
    let text = "import a.Fresh;\nclass ATest {\n  @BeforeEach void open() {}\n  @Test void fresh() { new Fresh(); }\n  @Test void old() {}\n}\n";
    assert_eq!(
        cut_to("ATest.java", "old", text),
        "class ATest {\n  @BeforeEach void open() {}\n  @Test void old() {}\n}\n"
    );
}

#[test]
fn a_rust_test_is_cut_out_of_a_macro_and_out_of_nested_imports() {
    let text = "use a::{b::{new, old}, c};\nproptest! {\n    #[test]\n    fn one() { new() }\n    #[test]\n    fn two() { old() }\n}\n";
    assert_eq!(
        cut_to("a.rs", "two", text),
        "use a::{b::{old}};\nproptest! {\n    #[test]\n    fn two() { old() }\n}\n"
    );
}

#[test]
fn neither_a_comment_nor_a_tests_own_name_is_a_use() {
    let file = rust("#[test]\nfn slug() {\n    old(); // Like fresh()\n}\n");
    let words = cut(&file, &["slug"].into()).unwrap().words;
    assert!(words.contains("old") && !words.contains("fresh") && !words.contains("slug"));
}

#[test]
fn an_inline_test_is_the_same_at_any_depth() {
    let nested = rust("fn code() {}\nmod a {\n  #[test]\n  fn b() {\n    c()\n  }\n}");
    let expected = [("b".to_owned(), "b(){c()}".to_owned())].into();
    assert_eq!(inline_test_declarations(&nested), expected);
    assert_eq!(
        inline_test_declarations(&rust("#[test] fn b() {\n\tc()\n}")),
        expected
    );
}

fn file_with_test_module(code: &str, test: &str) -> ParsedFile {
    rust(&format!(
        "\u{feff}// é\r\n{code}\r\n\r\n/// ü\r\n#[cfg(test)]\r\nmod tests {{ {test} }} // end"
    ))
}

#[test]
fn a_test_module_is_replaced_and_every_other_byte_stays() {
    let old = file_with_test_module("fn  old() {}", "fn a() {}");
    let new = file_with_test_module("fn new() {}", "fn b() {}");
    assert_eq!(
        graft(&old, &new),
        file_with_test_module("fn  old() {}", "fn b() {}").text
    );
    assert_eq!(inline_test_lines(&old), [4, 5, 6].into());
}

#[test]
fn tests_in_modules_and_impl_blocks_go_to_the_same_place() {
    let host = rust("mod a { impl S { fn f() {} #[cfg(test)] fn old() {} } }");
    let donor = rust(
        "mod a { impl S { #[cfg(test)] fn new() {} fn f() { 1 } } #[tokio::test] async fn t() {} }
         mod absent { #[test] fn u() {} }",
    );
    assert_eq!(
        graft(&host, &donor),
        "mod a { impl S { #[cfg(test)] fn new() {}\nfn f() {}  } \n#[tokio::test] async fn t() {}\n}"
    );
}

#[test]
fn a_test_is_not_appended_to_a_closing_comment() {
    let host = rust("#!/bin/run\nfn f() {} // end");
    assert_eq!(
        graft(&host, &rust("fn f() {} #[cfg(test)] mod tests;")),
        "#!/bin/run\nfn f() {} // end\n#[cfg(test)] mod tests;\n"
    );
}

#[test]
fn only_items_that_need_a_test_build_are_tests() {
    for test in [
        "#[cfg(all(unix, test))] use a::b;",
        "#[cfg(any(test, all(test, unix)))] fn a() {}",
        "mod a { #![cfg(test)] }",
        "#![cfg(test)] fn a() {}",
        "proptest! { #[test] fn a(x in 0..1) {} }",
        "cases!(#[test] fn a() {});",
    ] {
        assert_eq!(without_tests(&rust(test)), "", "{test}");
    }
    for code in [
        "#[cfg(not(test))] fn a() {}",
        "#[cfg(any(test, feature = \"x\"))] fn a() {}",
        "#[cfg(feature = \"test\")] fn a() {}",
        "#[cfg_attr(test, derive(Debug))] struct A;",
        "const A: &str = \"#[test] fn a() {}\"; // #[test]",
        "fn a() { #[cfg(test)] b(); }",
    ] {
        assert_eq!(without_tests(&rust(code)), code);
    }
}

#[test]
fn syntax_that_the_grammar_lacks_does_not_hide_the_tests() {
    for code in [
        "fn a() { let x = @@ 1; }",
        "type A = Fn(&B) + Send;",
        "impl A { fn a(( {",
    ] {
        let file = rust(&format!("{code}\n#[cfg(test)]\nmod tests {{}}\n"));
        assert_eq!(inline_test_lines(&file), [2, 3].into(), "{code}");
    }
}

#[test]
fn nesting_of_any_depth_is_safe() {
    for (open, close) in [
        ("(", ")"),
        ("{", "}"),
        ("!", ""),
        ("mod a {", "}"),
        ("use a::{", "}"),
    ] {
        let text = format!(
            "#[test] fn t() {{ {}x{} }}",
            open.repeat(5_000),
            close.repeat(5_000)
        );
        let file = rust(&text);
        assert!(
            line_kinds(&file).len() <= 1 && without_tests(&file).len() <= text.len(),
            "{open}"
        );
    }
    let condition = format!(
        "#[cfg({}test{})] fn a() {{}}",
        "all(".repeat(5_000),
        ")".repeat(5_000)
    );
    assert_eq!(without_tests(&rust(&condition)), condition);
}

#[test]
fn a_file_past_the_limit_is_not_parsed() {
    let text = format!("#[test] fn t() {{}}\n{}", " ".repeat(MAX_SOURCE_BYTES));
    assert!(inline_test_lines(&rust(&text)).is_empty());
}

fn rust_file() -> impl Strategy<Value = String> {
    let item = r"(#\[test\] )?fn [ab]\(\) \{ [12] \}( // é\n| |\n)";
    let items = prop::collection::vec(item, 0..5).prop_map(|items| items.concat());
    [items.clone(), items.clone(), items].prop_map(|[a, b, c]| format!("{a}mod m {{{b}}}{c}"))
}

fn code_of(text: &str) -> String {
    without_tests(&rust(text)).replace('\n', "")
}

const FRAGMENTS: &str = r"( {0,3}(fn t\(\) \{|def t\(\):|func t\(\) \{|void t\(\) \{|it\('t', \(\) => \{|class A \{|mod é \{|\}|\)|@é|#\[test\]|m! \{|use a::\{t, u,|import \{ t, u \} from 'é'|import \(|from a import t, u,|/\* é|// é|'|u|)\n?){0,14}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_graft_has_the_hosts_code_and_the_donors_tests(host in rust_file(), donor in rust_file()) {
        let grafted = graft(&rust(&host), &rust(&donor));
        prop_assert_eq!(code_of(&grafted), code_of(&host));
        for test in ["a() { 1", "a() { 2", "b() { 1", "b() { 2"].map(|rest| format!("#[test] fn {rest}")) {
            prop_assert_eq!(grafted.matches(&test).count(), donor.matches(&test).count());
        }
    }

    #[test]
    fn broken_code_is_read_in_every_language_without_a_line_being_made_up(text in FRAGMENTS, other in FRAGMENTS) {
        for path in ["a.py", "a.js", "a.ts", "a.tsx", "a.go", "a.rs", "A.java", "a.rb"] {
            let file = parse(path, &text);
            let lines = text.split('\n').count();
            prop_assert!(line_kinds(&file).keys().all(|&number| number as usize <= lines));
            prop_assert!(inline_test_declarations(&file).iter().all(|(name, _)| text.contains(name)));
            prop_assert!(cut(&file, &["t"].into()).is_none_or(|cut| cut.text.split('\n').count() <= lines));
            prop_assert!(graft(&file, &parse(path, &other)).len() <= 2 * (text.len() + other.len()));
        }
    }
}
