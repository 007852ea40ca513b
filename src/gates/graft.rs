//! Moves inline tests between two versions of a Rust file, so that one tree's tests can run on the other's
//! code.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::thread;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, ImplItem, Item, Meta, Token, TraitItem};

/// A file past one of these limits is treated as one that does not parse.
const MAX_SOURCE_BYTES: usize = 8 << 20;
const MAX_BRACKET_DEPTH: usize = 256;
/// The most tokens in one expression or type, each of which may cost the parser a level of recursion.
const MAX_CHAIN: usize = 8_000;
/// Enough for those limits in a debug build. Only the part that is used takes memory.
const STACK_BYTES: usize = 512 << 20;

/// `source` with its inline tests replaced by those of `tests_from`. Tests in a module or `impl` block that
/// `source` lacks are left out. None if either does not parse, or nothing would change.
pub fn graft(source: &str, tests_from: &str) -> Option<String> {
    let (ours, theirs) = (outline(source)?, outline(tests_from)?);
    if matches!(theirs.as_slice(), [Node { key, .. }] if key == WHOLE_FILE) {
        return (source != tests_from).then(|| tests_from.to_owned());
    }
    let mut edits = Vec::new();
    plan(
        &ours,
        source.len(),
        &theirs.iter().collect::<Vec<_>>(),
        tests_from,
        &mut edits,
    );
    // An insertion goes before the replacement that starts at the same byte.
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut grafted = String::with_capacity(source.len());
    let mut done = 0;
    for (range, text) in edits {
        grafted.extend([&source[done..range.start], &text]);
        done = range.end;
    }
    grafted.push_str(&source[done..]);
    (grafted != source).then_some(grafted)
}

/// `source` without its inline tests. None if it does not parse, or has none.
pub fn without_tests(source: &str) -> Option<String> {
    graft(source, "")
}

/// The lines of each inline test item, counted from 1. Empty if `source` does not parse.
pub fn test_lines(source: &str) -> Vec<RangeInclusive<usize>> {
    let breaks: Vec<usize> = source.match_indices('\n').map(|(at, _)| at).collect();
    let line = |byte: usize| breaks.partition_point(|&at| at < byte) + 1;
    let mut lines = Vec::new();
    let mut nodes = outline(source).unwrap_or_default();
    while let Some(node) = nodes.pop() {
        match node.kind {
            Kind::Test => lines.push(line(node.bytes.start)..=line(node.bytes.end - 1)),
            Kind::Scope { items, .. } => nodes.extend(items),
            Kind::Code => {}
        }
    }
    lines.reverse();
    lines
}

/// The key of a file that opens with `#![cfg(test)]`.
const WHOLE_FILE: &str = "file";

struct Node {
    /// What the same item is known by in another version of the file.
    key: String,
    bytes: Range<usize>,
    kind: Kind,
}

enum Kind {
    Test,
    Code,
    /// An inline module, trait or `impl` block, and where its closing brace is.
    Scope {
        items: Vec<Node>,
        end: usize,
    },
}

impl Node {
    fn is_test(&self) -> bool {
        matches!(self.kind, Kind::Test)
    }
}

/// Adds the edits that give a scope, which ends at byte `end`, the tests among `theirs`.
fn plan(
    ours: &[Node],
    end: usize,
    theirs: &[&Node],
    donor: &str,
    edits: &mut Vec<(Range<usize>, String)>,
) {
    let mut places: HashMap<(bool, &str), Vec<usize>> = HashMap::new();
    for (index, node) in ours.iter().enumerate().rev() {
        places
            .entry((node.is_test(), &node.key))
            .or_default()
            .push(index);
    }
    let mut twins: Vec<Vec<&Node>> = vec![Vec::new(); ours.len()];
    // A new test goes before the item that followed it, because macros must precede their uses.
    let mut homeless = String::new();
    for node in theirs {
        // Equal keys pair up in order. Extra `impl` blocks of one type share the last.
        let place = places
            .get_mut(&(node.is_test(), node.key.as_str()))
            .and_then(|indexes| {
                if indexes.len() > 1 || node.is_test() {
                    indexes.pop()
                } else {
                    indexes.last().copied()
                }
            });
        match place {
            Some(index) => {
                let start = ours[index].bytes.start;
                edits.push((start..start, std::mem::take(&mut homeless)));
                twins[index].push(node);
            }
            None if node.is_test() => homeless.extend([&donor[node.bytes.clone()], "\n"]),
            None => {}
        }
    }
    if !homeless.is_empty() {
        edits.push((end..end, format!("\n{homeless}")));
    }
    for (node, twins) in ours.iter().zip(twins) {
        match &node.kind {
            Kind::Test => {
                edits.push((
                    node.bytes.clone(),
                    twins
                        .iter()
                        .map(|twin| &donor[twin.bytes.clone()])
                        .collect(),
                ));
            }
            Kind::Scope { items, end } => {
                let theirs = twins.iter().flat_map(|twin| match &twin.kind {
                    Kind::Scope { items, .. } => items.as_slice(),
                    _ => &[],
                });
                plan(items, *end, &theirs.collect::<Vec<_>>(), donor, edits);
            }
            Kind::Code => {}
        }
    }
}

/// Parses on a thread of its own, for the stack and so that the lexer's copy of the text is freed.
fn outline(source: &str) -> Option<Vec<Node>> {
    if source.len() > MAX_SOURCE_BYTES {
        return None;
    }
    thread::scope(|scope| {
        let parser = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || parse(source));
        parser.ok()?.join().ok()?
    })
}

fn parse(source: &str) -> Option<Vec<Node>> {
    let mut code = source.trim_start_matches('\u{feff}');
    if code.starts_with("#!/") {
        code = code.trim_start_matches(|letter| letter != '\n');
    }
    // Spaces in place of a byte order mark or shebang keep the spans true.
    let tokens: TokenStream = (" ".repeat(source.len() - code.len()) + code)
        .parse()
        .ok()?;
    if !is_shallow(tokens.clone(), 0, 0) {
        return None;
    }
    let file: syn::File = syn::parse2(tokens).ok()?;
    if file.attrs.iter().any(marks_test) {
        return Some(vec![Node {
            key: WHOLE_FILE.to_owned(),
            bytes: 0..source.len(),
            kind: Kind::Test,
        }]);
    }
    Some(
        file.items
            .iter()
            .map(|item| item_node(item, source))
            .collect(),
    )
}

/// Is the parser's recursion within the limits? Besides brackets, `!!!x`, `A<A<A<B>>>` and `|| || x` nest.
fn is_shallow(tokens: TokenStream, depth: usize, outer_chain: usize) -> bool {
    let (mut chain, mut open_angles, mut after_bar) = (0, 0_usize, false);
    let mut previous = ' ';
    for token in tokens {
        let mark = match &token {
            TokenTree::Punct(punct) => punct.as_char(),
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => '}',
            TokenTree::Ident(word) if word != "else" && word != "as" && word != "in" => 'a',
            _ => ' ',
        };
        match (previous, mark) {
            (_, ';') | ('=', '>') | ('}', 'a' | '#') => {
                (chain, open_angles, after_bar) = (0, 0, false)
            }
            (_, ',') if open_angles == 0 && !after_bar => chain = 0,
            ('-', '>') => {}
            (_, '>') => open_angles = open_angles.saturating_sub(1),
            (_, '<') => open_angles += 1,
            (_, '|') => after_bar = true,
            _ => {}
        }
        // Attributes, and so doc comments, do not nest.
        let in_attribute = mark == '#' || previous == '#';
        chain += usize::from(!in_attribute);
        previous = if previous == '#' && mark == '!' {
            '#'
        } else {
            mark
        };
        let fits = match token {
            TokenTree::Group(group) => {
                depth < MAX_BRACKET_DEPTH
                    && is_shallow(group.stream(), depth + 1, outer_chain + chain)
            }
            _ => true,
        };
        if !fits || outer_chain + chain > MAX_CHAIN {
            return false;
        }
    }
    true
}

fn item_node(item: &Item, source: &str) -> Node {
    let scope = |items, brace: &syn::token::Brace| Kind::Scope {
        items,
        end: brace.span.close().byte_range().start,
    };
    let text = |part: &dyn Spanned| {
        source[part.span().byte_range()]
            .split_whitespace()
            .collect::<String>()
    };
    let (attributes, key, kind) = match item {
        Item::Mod(it) => {
            let inline = it.content.as_ref();
            let kind = inline.map(|(brace, items)| {
                scope(items.iter().map(|i| item_node(i, source)).collect(), brace)
            });
            (
                &it.attrs[..],
                format!("mod {}", it.ident),
                kind.unwrap_or(Kind::Code),
            )
        }
        Item::Impl(it) => {
            let of_trait = it
                .trait_
                .as_ref()
                .map(|(path, _)| text(path))
                .unwrap_or_default();
            let items = it.items.iter().filter_map(impl_node).collect();
            (
                &it.attrs[..],
                format!("impl {of_trait} for {}", text(&it.self_ty)),
                scope(items, &it.brace_token),
            )
        }
        Item::Trait(it) => {
            let items = it.items.iter().filter_map(trait_node).collect();
            (
                &it.attrs[..],
                format!("trait {}", it.ident),
                scope(items, &it.brace_token),
            )
        }
        Item::Macro(it) => {
            let name = it
                .ident
                .as_ref()
                .map_or_else(|| text(&it.mac.path), ToString::to_string);
            let holds_tests = it.ident.is_none() && has_test_attribute(it.mac.tokens.clone());
            (
                &it.attrs[..],
                format!("{name}!"),
                if holds_tests { Kind::Test } else { Kind::Code },
            )
        }
        Item::Fn(it) => (&it.attrs[..], format!("fn {}", it.sig.ident), Kind::Code),
        Item::Const(it) => (&it.attrs[..], format!("const {}", it.ident), Kind::Code),
        Item::Static(it) => (&it.attrs[..], format!("static {}", it.ident), Kind::Code),
        Item::Struct(it) => (&it.attrs[..], format!("type {}", it.ident), Kind::Code),
        Item::Enum(it) => (&it.attrs[..], format!("type {}", it.ident), Kind::Code),
        Item::Union(it) => (&it.attrs[..], format!("type {}", it.ident), Kind::Code),
        Item::Type(it) => (&it.attrs[..], format!("type {}", it.ident), Kind::Code),
        Item::ExternCrate(it) => (&it.attrs[..], format!("crate {}", it.ident), Kind::Code),
        Item::Use(it) => (&it.attrs[..], format!("use {}", text(&it.tree)), Kind::Code),
        Item::ForeignMod(it) => (&it.attrs[..], "extern".to_owned(), Kind::Code),
        _ => (&[][..], String::new(), Kind::Code),
    };
    node(item, attributes, key, kind)
}

fn impl_node(item: &ImplItem) -> Option<Node> {
    let (attributes, name) = match item {
        ImplItem::Fn(it) => (&it.attrs, &it.sig.ident),
        ImplItem::Const(it) => (&it.attrs, &it.ident),
        ImplItem::Type(it) => (&it.attrs, &it.ident),
        _ => return None,
    };
    Some(node(item, attributes, name.to_string(), Kind::Code))
}

fn trait_node(item: &TraitItem) -> Option<Node> {
    let (attributes, name) = match item {
        TraitItem::Fn(method) => (&method.attrs, &method.sig.ident),
        TraitItem::Const(constant) => (&constant.attrs, &constant.ident),
        TraitItem::Type(alias) => (&alias.attrs, &alias.ident),
        _ => return None,
    };
    Some(node(item, attributes, name.to_string(), Kind::Code))
}

fn node(item: &impl Spanned, attributes: &[Attribute], key: String, kind: Kind) -> Node {
    let kind = if attributes.iter().any(marks_test) {
        Kind::Test
    } else {
        kind
    };
    Node {
        key,
        bytes: item.span().byte_range(),
        kind,
    }
}

fn marks_test(attribute: &Attribute) -> bool {
    let Some(last) = attribute.path().segments.last() else {
        return false;
    };
    match last.ident.to_string().as_str() {
        "cfg" => attribute
            .parse_args()
            .is_ok_and(|condition| needs_test(&condition)),
        "test" | "bench" | "rstest" | "test_case" | "test_matrix" | "proptest" | "quickcheck" => {
            true
        }
        name => name.ends_with("_test"),
    }
}

/// Does this `cfg` condition hold only in a test build?
fn needs_test(condition: &Meta) -> bool {
    let Meta::List(list) = condition else {
        return condition.path().is_ident("test");
    };
    let parts = list
        .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
        .unwrap_or_default();
    (list.path.is_ident("all") && parts.iter().any(needs_test))
        || (list.path.is_ident("any") && !parts.is_empty() && parts.iter().all(needs_test))
}

/// Does a macro's input hold a `#[test]`, as that of `proptest!` does?
fn has_test_attribute(tokens: TokenStream) -> bool {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    tokens.windows(2).any(|pair| match pair {
        [TokenTree::Punct(hash), TokenTree::Group(group)] => {
            hash.as_char() == '#' && group.to_string() == "[test]"
        }
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_test_module_is_replaced_and_every_other_byte_stays() {
        let file = |code: &str, test: &str| {
            format!(
                "\u{feff}// é\r\n{code}\r\n\r\n/// ü\r\n#[cfg(test)]\r\nmod tests {{ {test} }} // end"
            )
        };
        let (old, new) = (
            file("fn  old() {}", "fn a() {}"),
            file("fn new() {}", "fn b() {}"),
        );
        assert_eq!(graft(&old, &new), Some(file("fn  old() {}", "fn b() {}")));
        assert_eq!(test_lines(&old), [4..=6]);
    }

    #[test]
    fn tests_in_modules_and_impl_blocks_go_to_the_same_place() {
        let source = "mod a { impl S { fn f() {} #[cfg(test)] fn old() {} } }";
        let donor =
            "mod a { impl S { #[cfg(test)] fn new() {} fn f() { 1 } } #[tokio::test] async fn t() {} }
                     mod absent { #[test] fn u() {} }";
        let expected = "mod a { impl S { #[cfg(test)] fn new() {}\nfn f() {}  } \n#[tokio::test] async fn t() {}\n}";
        assert_eq!(graft(source, donor).as_deref(), Some(expected));
    }

    #[test]
    fn a_test_is_not_appended_to_a_closing_comment() {
        let grafted = graft(
            "#!/bin/run\nfn f() {} // end",
            "fn f() {} #[cfg(test)] mod tests;",
        );
        assert_eq!(
            grafted.as_deref(),
            Some("#!/bin/run\nfn f() {} // end\n#[cfg(test)] mod tests;\n")
        );
    }

    #[test]
    fn only_items_that_need_a_test_build_are_tests() {
        for (source, is_test) in [
            ("#[cfg(all(unix, test))] use a::b;", true),
            ("mod a { #![cfg(test)] }", true),
            ("#![cfg(test)] fn a() {}", true),
            ("proptest! { #[test] fn a(x in 0..1) {} }", true),
            ("#[cfg(not(test))] fn a() {}", false),
            ("#[cfg(any(test, feature = \"x\"))] fn a() {}", false),
            ("#[cfg(feature = \"test\")] fn a() {}", false),
            ("#[cfg_attr(test, derive(Debug))] struct A;", false),
            ("const A: &str = \"#[test] fn a() {}\"; // #[test]", false),
        ] {
            assert_eq!(without_tests(source), is_test.then(String::new), "{source}");
        }
    }

    #[test]
    fn equal_tests_or_broken_syntax_give_nothing() {
        assert_eq!(
            graft("fn a() {} #[test] fn t() {}", "#[test] fn t() {} fn b() {}"),
            None
        );
        assert_eq!(graft("fn a(", "#[test] fn t() {}"), None);
        assert_eq!(graft("#[test] fn t() {}", "fn fn"), None);
    }

    #[test]
    fn deep_nesting_parses_up_to_the_limits_and_is_refused_past_them() {
        for (open, middle, close, allowed) in [
            ("(", "1", ")", 250),
            ("!", "1", "", 7_900),
            ("return ", "1", "", 7_900),
            ("|a, b| ", "1", "", 1_500),
            ("", "1", "+ 1", 3_900),
            ("if a {} else ", "{}", "", 1_900),
        ] {
            let lines = |n: usize| {
                test_lines(&format!(
                    "#[test] fn t() {{ {}{middle}{} }}",
                    open.repeat(n),
                    close.repeat(n)
                ))
            };
            assert_eq!(
                (lines(allowed).len(), lines(20_000).len()),
                (1, 0),
                "{open}{close}"
            );
        }
        for (open, close, allowed) in [("&", "", 7_900), ("A<B, ", ">", 1_500)] {
            let lines = |n: usize| {
                test_lines(&format!(
                    "#[cfg(test)] type T = {}A{};",
                    open.repeat(n),
                    close.repeat(n)
                ))
            };
            assert_eq!(
                (lines(allowed).len(), lines(20_000).len()),
                (1, 0),
                "{open}"
            );
        }
    }

    #[test]
    fn a_long_flat_file_is_not_taken_for_a_deep_one() {
        let source = "//! a\n".repeat(9_000) + &"fn a() {}\n".repeat(3_000) + "#[test] fn t() {}";
        assert_eq!(test_lines(&source), [12_001..=12_001]);
    }

    fn file() -> impl Strategy<Value = String> {
        let item = r"(#\[test\] )?fn [ab]\(\) \{ [12] \}( // é\n| |\n)";
        let items = prop::collection::vec(item, 0..5).prop_map(|items| items.concat());
        [items.clone(), items.clone(), items].prop_map(|[a, b, c]| format!("{a}mod m {{{b}}}{c}"))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_graft_has_the_sources_code_and_the_donors_tests(source in file(), donor in file()) {
            let grafted = graft(&source, &donor).unwrap_or(source.clone());
            let code = |text: &str| without_tests(text).unwrap_or(text.to_owned()).replace('\n', "");
            prop_assert_eq!(code(&grafted), code(&source));
            for test in ["a() { 1", "a() { 2", "b() { 1", "b() { 2"].map(|rest| format!("#[test] fn {rest}")) {
                prop_assert_eq!(grafted.matches(&test).count(), donor.matches(&test).count());
            }
        }
    }
}
