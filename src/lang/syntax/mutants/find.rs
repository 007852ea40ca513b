//! Picks the mutants of a file's changed lines. The same text and lines always give the same ones.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::arid::{does_nothing_of_note, is_arid, is_opaque};
use super::extras;
use super::operators::{self, Operator};
use crate::lang::syntax::edit::Edit;
use crate::lang::syntax::functions::{name, named_functions};
use crate::lang::syntax::grammar::{first_line, is_comment, outermost};
use crate::lang::syntax::parse::{grammar_of, syntax_tree};
use crate::lang::syntax::rewriting::{Function, Rewriting, Wrap};

const MAX_MAIN_ON_A_LINE: usize = 2;
const MAX_EXTRA_ON_A_LINE: usize = 10;
/// The mutants of a file are numbered within this span, so that each switch has a number of its own in the change.
const MAX_IN_A_FILE: usize = 1000;
/// It stands for a mutant's switch until the mutant has its number.
const SWITCH: &str = "\0";

#[derive(Debug, Clone, PartialEq)]
pub enum Mutation {
    /// An expression is replaced by this one.
    Replace(String),
    /// A statement is left out.
    Skip,
    /// A function returns at once.
    ReturnEarly,
    /// Nothing changes. It only shows whether a test reaches the line.
    Probe,
}

#[derive(Debug, Clone)]
pub struct Mutant {
    /// The number that its switch knows it by.
    pub number: usize,
    pub line: u32,
    /// The name of the outermost function around it, and the line where that starts.
    pub function: (String, u32),
    /// The first line of the code that it changes.
    pub original: String,
    pub mutation: Mutation,
    /// Whether it keeps every type and every path through the code, and so compiles anywhere.
    pub is_safe: bool,
    /// An extra mutant is tried only if there is time to spare, and counts for no waiver. The others are the main ones.
    pub is_extra: bool,
    pub(super) wrap: Wrap,
}

/// A source file with its mutants.
#[derive(Clone)]
pub struct MutableFile {
    pub path: String,
    pub mutants: Vec<Mutant>,
    pub(super) text: String,
    pub(super) switch_definition: Vec<Edit>,
}

impl MutableFile {
    /// The text of the line with this number, from 1.
    pub fn line(&self, number: u32) -> &str {
        let index = number as usize - 1;
        self.text.lines().nth(index).unwrap_or_default()
    }
}

/// The mutants on `lines` of the file `path`, which is the change's `file`th. Their switches use `folder`.
/// It is `None` if no grammar reads the file.
pub fn find_mutants(
    path: &str,
    text: String,
    lines: &BTreeSet<u32>,
    file: usize,
    folder: &str,
) -> Option<MutableFile> {
    let grammar = grammar_of(path)?;
    let rewriting = grammar.rewriting();
    let tree = syntax_tree(grammar, &text, 0..text.len())?;
    let functions = named_functions(tree.root_node(), &text, rewriting);
    let patterns = patterns_outside(&functions, tree.root_node(), &text);
    let mut by_function = Vec::new();
    for function in functions.into_iter().chain(patterns) {
        let finder = Finder {
            rewriting,
            function,
            lines,
        };
        by_function.push((function, finder.mutants()));
    }
    let total: usize = by_function.iter().map(|(_, found)| found.len()).sum();
    let mut mutants = Vec::new();
    let mut mutated_functions = Vec::new();
    for (function, mut found) in by_function {
        found.retain(|mutant| total <= MAX_IN_A_FILE || !mutant.is_extra);
        if !found.is_empty() && mutants.len() + found.len() <= MAX_IN_A_FILE {
            mutants.extend(found);
            mutated_functions.push(function);
        }
    }
    for (index, mutant) in mutants.iter_mut().enumerate() {
        mutant.number = file * MAX_IN_A_FILE + index;
        let switch = rewriting.switch(file, mutant.number);
        mutant.wrap.before = mutant.wrap.before.replace(SWITCH, &switch);
        mutant.wrap.after = mutant.wrap.after.replace(SWITCH, &switch);
    }
    let switch_definition =
        rewriting.define_switch(tree.root_node(), &mutated_functions, file, folder);
    Some(MutableFile {
        path: path.to_owned(),
        mutants,
        text,
        switch_definition,
    })
}

/// The regular expressions that are in none of the `functions`. They hold logic too, so each is searched as a body.
fn patterns_outside<'a>(
    functions: &[Function],
    root: Node<'a>,
    source: &'a str,
) -> Vec<Function<'a>> {
    let searched: BTreeSet<_> = functions.iter().map(|found| found.node.id()).collect();
    let nodes = outermost(root, |node| {
        node.kind() == "regex" || searched.contains(&node.id())
    });
    let patterns = nodes.into_iter().filter(|node| node.kind() == "regex");
    patterns
        .map(|node| Function {
            node,
            body: node,
            source,
        })
        .collect()
}

/// The main mutants of a line, and then its extra ones.
fn pick(mut candidates: Vec<(Operator, Mutant)>) -> Vec<Mutant> {
    candidates.sort_by_key(|(operator, _)| *operator);
    let mut main: Vec<(Operator, Mutant)> = Vec::new();
    let mut extra: Vec<Mutant> = Vec::new();
    for (operator, mut mutant) in candidates {
        let is_new_kind = main.iter().all(|(taken, _)| *taken != operator);
        // Any other mutant shows as well whether the line is reached.
        let has_room = match operator {
            Operator::Probe => main.is_empty(),
            _ => main.len() < MAX_MAIN_ON_A_LINE,
        };
        if !mutant.is_extra && is_new_kind && has_room {
            main.push((operator, mutant));
        // A connector that does not matter has a part that does not.
        } else if !matches!(operator, Operator::Probe | Operator::Connector) {
            mutant.is_extra = true;
            extra.push(mutant);
        }
    }
    extra.truncate(MAX_EXTRA_ON_A_LINE);
    let main = main.into_iter().map(|(_, mutant)| mutant);
    main.chain(extra).collect()
}

/// The search through one function.
struct Finder<'a> {
    rewriting: &'a dyn Rewriting,
    function: Function<'a>,
    lines: &'a BTreeSet<u32>,
}

impl Finder<'_> {
    /// The function's own mutant, if its first line changed, and then those of each changed line.
    fn mutants(&self) -> Vec<Mutant> {
        let Function { node, body, source } = self.function;
        let is_block = body.kind().ends_with("block");
        let is_dull = is_block && does_nothing_of_note(body, source);
        if !self.touches(node) || node.has_error() || is_dull || self.is_constant() {
            return Vec::new();
        }
        let mut mutants = Vec::new();
        if self.lines.contains(&first_line(node))
            && node != body
            && let Some(wrap) = self.rewriting.return_early(&self.function, SWITCH)
        {
            mutants.push(self.mutant(node, Mutation::ReturnEarly, wrap));
        }
        mutants.extend(self.candidates_by_line().into_values().flat_map(pick));
        mutants
    }

    /// Whether the compiler runs the function, where no switch can be asked.
    fn is_constant(&self) -> bool {
        let Function { node, .. } = self.function;
        let modifiers = node
            .children(&mut node.walk())
            .find(|child| child.kind() == "function_modifiers");
        modifiers.is_some_and(|modifiers| self.function.text(modifiers).contains("const"))
    }

    fn touches(&self, node: Node) -> bool {
        let last_line = node.end_position().row as u32 + 1;
        let mut changed = self.lines.range(first_line(node)..=last_line);
        changed.next().is_some()
    }

    /// The walk does not recurse, so any depth is safe.
    fn candidates_by_line(&self) -> BTreeMap<u32, Vec<(Operator, Mutant)>> {
        let source = self.function.source;
        let mut by_line: BTreeMap<u32, Vec<_>> = BTreeMap::new();
        let mut pending = vec![self.function.body];
        while let Some(node) = pending.pop() {
            if !self.touches(node) || is_comment(node) || is_arid(node, source) {
                continue;
            }
            let line = first_line(node);
            if self.lines.contains(&line) {
                by_line
                    .entry(line)
                    .or_default()
                    .extend(self.candidates(node));
            }
            if !is_opaque(node, source) {
                let inner: Vec<_> = node.named_children(&mut node.walk()).collect();
                pending.extend(inner.into_iter().rev());
            }
        }
        by_line
    }

    fn candidates(&self, node: Node) -> Vec<(Operator, Mutant)> {
        let source = self.function.source;
        let main = operators::replacements(node, source, self.rewriting);
        let mut extra = extras::replacements(node, source, self.rewriting);
        extra.retain(|fault| !main.contains(fault));
        let main_count = main.len();
        let mut found = Vec::new();
        for (index, (operator, other)) in main.into_iter().chain(extra).enumerate() {
            let wrap = if operator.gives_truth() {
                self.rewriting.choose_truth(node, SWITCH, &other)
            } else {
                self.rewriting.choose_in(node, source, SWITCH, &other)
            };
            if let Some(wrap) = wrap {
                let mut mutant = self.mutant(node, Mutation::Replace(other), wrap);
                mutant.is_safe = operator.gives_truth() && operator != Operator::Truth;
                mutant.is_extra = index >= main_count;
                found.push((operator, mutant));
            }
        }
        if let Some(wrap) = self.rewriting.skip(node, source, SWITCH) {
            found.push((Operator::Skip, self.mutant(node, Mutation::Skip, wrap)));
        } else if let Some(wrap) = self.rewriting.probe(node, SWITCH) {
            found.push((Operator::Probe, self.mutant(node, Mutation::Probe, wrap)));
        }
        found
    }

    fn mutant(&self, node: Node, mutation: Mutation, wrap: Wrap) -> Mutant {
        let function = name(&self.function).unwrap_or_default();
        let original = self.function.text(node).lines().next().unwrap_or_default();
        Mutant {
            number: 0,
            line: first_line(node),
            function: (function.to_owned(), first_line(self.function.node)),
            original: original.to_owned(),
            is_safe: matches!(mutation, Mutation::ReturnEarly | Mutation::Probe),
            is_extra: false,
            mutation,
            wrap,
        }
    }
}
