//! Cuts single tests out of a file in any language, going by indentation.
//!
//! The cut is rough, so only a test that passes after it says anything: a bad cut makes a file that does not load.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::names::words;
use crate::text::code_pattern;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    code_pattern(concat!(
        r"^\s*(?:(?:pub(?:\(\w+\))?|export|default|async|unsafe|const|public|static|final)\s+)*",
        r"(?:fn|func(?:\s+\([^)]*\))?|def|function\*?|class|struct|enum|trait|interface|type|mod|macro_rules!|void)\s+(\w+)",
        r"|^(?:\s*(?:pub(?:\(\w+\))?|export)\s+)?(?:const|static|let|var)\s+(\w+)",
        r"|^(?:(?:module\.)?exports\.)?(\w+)\s*(?::[^=]*)?=[^=]",
    ))
});
static TITLED: LazyLock<Regex> =
    LazyLock::new(|| code_pattern(r"^\s*(test|it|describe|suite)(\.\w+)*\("));
static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| code_pattern(r"^\s*(import|from|use)\s|^const .*\brequire\("));
/// The names that an import lists, in braces, in brackets or after Python's `import`.
static IMPORT_LIST: LazyLock<Regex> =
    LazyLock::new(|| code_pattern(r"\{([^{}]*)\}|import \(([^()]*)\)|^\s*from \S+ import (.*)"));
/// What a runner calls although no test names it.
static IMPLICIT: LazyLock<Regex> =
    LazyLock::new(|| code_pattern(r"(?i:def setup)|func (TestMain|init)\(|autouse"));

/// The name that a line defines. Local variables do not count.
pub fn defined(line: &str) -> Option<&str> {
    Some(
        DEFINITION
            .captures(line)?
            .iter()
            .skip(1)
            .flatten()
            .next()?
            .as_str(),
    )
}

/// Whether `text` calls `test`, `it` or `describe`, as a file of JavaScript tests does.
pub fn has_titles(text: &str) -> bool {
    text.lines().any(|line| TITLED.is_match(line))
}

/// Each definition in `text` by name, without white space, so that a moved one is equal to itself.
pub fn definitions(text: &str) -> Vec<(&str, String)> {
    let lines: Vec<_> = text.lines().collect();
    let definition = |(at, line): (usize, &&'_ str)| {
        let is_inside = |next: &&&str| next.trim().is_empty() || indent(next) > indent(line);
        let body = lines[at + 1..].iter().take_while(is_inside);
        std::iter::once(line)
            .chain(body)
            .flat_map(|line| line.split_whitespace())
            .collect()
    };
    lines
        .iter()
        .enumerate()
        .filter_map(|(at, line)| Some((defined(line)?, definition((at, line)))))
        .collect()
}

/// `text` with only the `tests`, given by bare name, and the helpers and imports that they use. None if it holds
/// none of them.
pub fn alone(text: &str, tests: &BTreeSet<&str>) -> Option<String> {
    let opens_test = |line: &str| match defined(line) {
        Some(name) => tests.contains(name),
        None => {
            TITLED.is_match(line)
                && line
                    .split(['\'', '"', '`'])
                    .any(|title| tests.contains(title))
        }
    };
    let is_remark = |line: &&str| {
        ["// ", "/// ", "# "]
            .iter()
            .any(|mark| line.trim_start().starts_with(mark))
    };
    let lines = text.lines().filter(|line| !is_remark(line));
    let lines: Vec<_> = lines
        .map(|text| Line {
            text,
            opens_test: opens_test(text),
        })
        .collect();
    if !lines.iter().any(|line| line.opens_test) {
        return None;
    }
    let mut pieces = Vec::new();
    cut(&lines, &mut pieces);
    let used = used_words(&pieces);
    let keep = |Piece { text, role }: &Piece| match role {
        Role::Needed => Some(text.clone()),
        Role::Defines(name) => used.contains(name).then(|| text.clone()),
        Role::Import => only_used(text, &used),
    };
    Some(pieces.iter().filter_map(keep).collect())
}

struct Line<'a> {
    text: &'a str,
    opens_test: bool,
}

struct Piece<'a> {
    text: String,
    role: Role<'a>,
}

enum Role<'a> {
    Needed,
    Defines(&'a str),
    Import,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Splits lines into items, each with the index of its header: the first line that is no attribute or decorator.
fn items<'a, 'b>(lines: &'a [Line<'b>]) -> Vec<(&'a [Line<'b>], usize)> {
    let level = lines
        .iter()
        .find(|line| !line.text.trim().is_empty())
        .map_or(0, |line| indent(line.text));
    let (mut items, mut start, mut header) = (Vec::new(), 0, None);
    for (at, Line { text, .. }) in lines.iter().enumerate() {
        let code = text.trim();
        if code.is_empty() || indent(text) > level || code.starts_with([')', ']', '}']) {
            continue;
        }
        if let Some(header) = header.take() {
            items.push((&lines[start..at], header - start));
            start = at;
        }
        header = (!code.starts_with('@') && !code.starts_with("#[")).then_some(at);
    }
    items.extend(header.map(|header| (&lines[start..], header - start)));
    items
}

/// Goes into each module, class or `describe` that holds one of the tests.
fn cut<'a>(lines: &[Line<'a>], pieces: &mut Vec<Piece<'a>>) {
    let piece = |lines: &[Line], role| Piece {
        text: lines.iter().flat_map(|it| [it.text, "\n"]).collect(),
        role,
    };
    for (item, at) in items(lines) {
        let Line {
            text: header,
            opens_test,
        } = item[at];
        if !opens_test && item[at..].iter().any(|line| line.opens_test) {
            let end = item
                .iter()
                .rposition(|line| indent(line.text) > indent(header))
                .unwrap_or(at)
                .max(at)
                + 1;
            pieces.push(piece(&item[..=at], Role::Needed));
            cut(&item[at + 1..end], pieces);
            pieces.push(piece(&item[end..], Role::Needed));
        } else if opens_test || item[..=at].iter().any(|line| IMPLICIT.is_match(line.text)) {
            pieces.push(piece(item, Role::Needed));
        } else if IMPORT.is_match(header) {
            pieces.push(piece(item, Role::Import));
        } else if !TITLED.is_match(header) {
            pieces.push(piece(
                item,
                defined(header).map_or(Role::Needed, Role::Defines),
            ));
        }
    }
}

/// The words of the needed pieces, and of the definitions that they lead to.
fn used_words<'a>(pieces: &'a [Piece]) -> HashSet<&'a str> {
    let (mut definitions, mut open) = (std::collections::HashMap::<_, Vec<_>>::new(), Vec::new());
    for Piece { text, role } in pieces {
        match role {
            Role::Needed => open.push(text),
            Role::Defines(name) => definitions.entry(*name).or_default().push(text),
            Role::Import => {}
        }
    }
    let mut used = HashSet::new();
    while let Some(text) = open.pop() {
        for word in words(text).filter(|word| *word != "_") {
            used.insert(word);
            open.extend(definitions.remove(word).unwrap_or_default());
        }
    }
    used
}

/// An import without the names that nothing uses.
fn only_used(import: &str, used: &HashSet<&str>) -> Option<String> {
    let is_used = |entry: &str| {
        entry.contains('*') || words(entry).last().is_some_and(|it| used.contains(it))
    };
    let Some(list) = IMPORT_LIST
        .captures(import)
        .and_then(|it| it.iter().skip(1).flatten().next())
    else {
        // Rust binds a path's last word; Python and JavaScript mostly bind the first.
        let first = words(import).nth(1).filter(|_| !import.contains("::"));
        return (is_used(import) || first.is_some_and(|it| used.contains(it)))
            .then(|| import.to_owned());
    };
    let kept: String = list
        .as_str()
        .split_inclusive([',', '\n'])
        .filter(|entry| is_used(entry))
        .collect();
    let (before, after) = (&import[..list.start()], &import[list.end()..]);
    (!kept.is_empty()).then(|| format!("{before}{}{after}", kept.trim().trim_end_matches(',')))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn cut_to(test: &str, text: &str) -> String {
        alone(text, &[test].into()).unwrap()
    }

    #[test]
    fn a_python_test_keeps_its_class_its_helpers_and_the_imports_they_use() {
        let text = "import os\nfrom kit import new, old\ndef helper():\n  return old()\nclass TestA:\n  \
                    @mark(\n    new,\n  )\n  def test_new(self):\n    new()\n  def test_old(self):\n    helper()\n";
        let expected = "from kit import old\ndef helper():\n  return old()\nclass TestA:\n  def test_old(self):\n    helper()\n";
        assert_eq!(cut_to("test_old", text), expected);
    }

    #[test]
    fn a_go_test_loses_the_imports_that_would_not_compile() {
        let text = "package a\nimport (\n\t\"strings\"\n\t\"testing\"\n)\nvar _ = New\nfunc TestA(t *testing.T) {\n}\n";
        assert_eq!(
            cut_to("TestA", text),
            "package a\nimport (\"testing\")\nfunc TestA(t *testing.T) {\n}\n"
        );
    }

    #[test]
    fn a_javascript_test_is_found_by_its_title() {
        let text = "import { a, b } from 'x';\ndescribe('x', () => {\n  it('is a', a);\n  it('is b', b);\n});\n";
        assert_eq!(
            cut_to("is b", text),
            "import {b} from 'x';\ndescribe('x', () => {\n  it('is b', b);\n});\n"
        );
        assert_eq!(alone(text, &["is c"].into()), None);
    }

    #[test]
    fn a_definition_is_the_same_at_any_depth() {
        assert_eq!(
            definitions("mod a {\n  fn b() {\n    c()\n  }\n}")[1],
            definitions("fn b() {\n\tc()\n}")[0]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_cut_never_grows(text in r"( {0,3}(fn t\(\) \{|fn u\(\) \{|\}|@é|use a::\{t, u\};|u|)\n){0,12}") {
            prop_assert!(alone(&text, &["t"].into()).is_none_or(|cut| cut.len() <= text.len()));
        }
    }
}
