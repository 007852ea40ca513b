//! Finds what a commit's tests use that only its own source spells. No solver could guess that, so a task has to give it.

use std::collections::BTreeSet;

use anyhow::Result;
use tokio::task::spawn_blocking;

use crate::gates::change::{ChangeAnalysis, ChangedFile, Line, read_source};
use crate::ids::TreeId;
use crate::lang::{
    Interface, Signature, Token, has_word, interface, is_code, literals, split_path, words,
};
use crate::workspace::Repository;

/// Shorter words and texts match by chance.
const MIN_CHARS: usize = 3;
/// Each word or text that may be new costs one search of the base.
const MAX_SEARCHES: usize = 60;

/// Something new in a commit's source that its tests rely on.
#[derive(Debug, Clone, PartialEq)]
pub struct NewName {
    /// A word, a text, or the path of a new file.
    pub name: String,
    pub path: String,
    pub owner: Option<String>,
    /// A function's head.
    pub signature: Option<String>,
    /// What a task has to say for a solver to know it.
    words: Vec<String>,
}

impl NewName {
    fn plain(name: &str, path: &str) -> Self {
        Self {
            name: name.to_owned(),
            path: path.to_owned(),
            owner: None,
            signature: None,
            words: vec![name.to_owned()],
        }
    }

    pub fn is_given_in(&self, task: &str) -> bool {
        self.words.iter().all(|word| has_word(task, word))
    }
}

/// The names and the texts on some lines of code.
#[derive(Default)]
struct Spelt {
    names: BTreeSet<String>,
    texts: BTreeSet<String>,
}

impl Spelt {
    /// Adds what `lines` spell. Without a grammar, and so without `parsed`, every word counts as a name.
    fn add(&mut self, lines: &[&Line], parsed: Option<&Interface>) {
        let Some(parsed) = parsed else {
            for line in lines.iter().filter(|line| !line.is_comment()) {
                self.names.extend(words(&line.text).map(String::from));
                let texts = literals(&line.text);
                self.texts.extend(texts.into_iter().map(String::from));
            }
            return;
        };
        let numbers: BTreeSet<_> = lines.iter().map(|line| line.number).collect();
        self.names.extend(on_lines(&parsed.identifiers, &numbers));
        self.texts.extend(on_lines(&parsed.strings, &numbers));
    }

    fn has(&self, word: &str) -> bool {
        self.names.contains(word) || self.texts.iter().any(|text| has_word(text, word))
    }
}

fn on_lines(tokens: &[Token], numbers: &BTreeSet<u32>) -> Vec<String> {
    let found = tokens.iter().filter(|token| numbers.contains(&token.line));
    found.map(|token| token.text.trim().to_owned()).collect()
}

/// All that the new lines of tests in `solution` use and `base` lacks.
pub async fn new_names(
    repository: &Repository,
    base: &TreeId,
    solution: &TreeId,
    test_paths: &[String],
) -> Result<Vec<NewName>> {
    let change = ChangeAnalysis::new(repository, base, solution, test_paths).await?;
    let mut used = Spelt::default();
    for file in change.test_files().filter(|file| is_code(file.path())) {
        let lines = file.added_lines();
        let lines: Vec<_> = lines.filter(|line| file.is_test || line.in_test).collect();
        let (_, parsed) = read(repository, solution, file).await?;
        used.add(&lines, parsed.as_ref());
    }

    let mut found = Vec::new();
    let mut doubtful = Vec::new();
    for file in change.source_files().filter(|file| !file.is_deleted()) {
        let (old_text, old) = read(repository, base, file).await?;
        let (_, new) = read(repository, solution, file).await?;
        let lines: Vec<_> = file.added_lines().filter(|line| !line.in_test).collect();
        let mut added = Spelt::default();
        added.add(&lines, new.as_ref());
        found.extend(new_file(file, &used));
        let old_signatures = old.unwrap_or_default().signatures;
        for signature in new.unwrap_or_default().signatures {
            // A function among inline tests is spelt on no added line of source.
            let is_added = |word| added.names.contains(word);
            if is_added(&signature.name) || signature.parameters.iter().any(is_added) {
                found.extend(new_function(signature, &old_signatures, file.path(), &used));
            }
        }
        for name in lines.iter().flat_map(|line| line.declared_names()) {
            if used.names.contains(name) && !has_word(&old_text, name) {
                found.push(NewName::plain(name, file.path()));
            }
        }
        let shared = shared_spellings(&added, &used);
        doubtful.extend(shared.map(|text| NewName::plain(text, file.path())));
    }
    for candidate in doubtful.into_iter().take(MAX_SEARCHES) {
        if !is_in_tree(repository, base, &candidate.name).await? {
            found.push(candidate);
        }
    }
    Ok(without_repeats(found))
}

async fn read(
    repository: &Repository,
    tree: &TreeId,
    file: &ChangedFile,
) -> Result<(String, Option<Interface>)> {
    let path = file.path().to_owned();
    let text = read_source(repository, tree, &path).await?;
    let parsing = spawn_blocking(move || {
        let parsed = interface(&path, &text);
        (text, parsed)
    });
    Ok(parsing.await?)
}

/// A new file that the tests import by its name, or that holds tests itself.
fn new_file(file: &ChangedFile, used: &Spelt) -> Option<NewName> {
    let (folder, file_name) = split_path(file.path());
    let module = match file_name.split('.').next()? {
        "__init__" | "index" | "mod" => split_path(folder.trim_end_matches('/')).1,
        stem => stem,
    };
    let is_needed = file.is_added() && (used.has(module) || file.changes_tests());
    is_needed.then(|| NewName {
        words: vec![file_name.to_owned()],
        ..NewName::plain(file.path(), file.path())
    })
}

/// A function that the tests call, if it is new or has new parameters.
fn new_function(new: Signature, old: &[Signature], path: &str, used: &Spelt) -> Option<NewName> {
    let twins: Vec<_> = old
        .iter()
        .filter(|old| old.name == new.name && old.owner == new.owner)
        .collect();
    let mut words = new.parameters;
    words.retain(|word| !twins.iter().any(|twin| twin.parameters.contains(word)));
    if twins.is_empty() {
        words.push(new.name.clone());
    }
    // A module's only export has no name of its own for a test to use.
    let is_called = used.names.contains(&new.name) || new.name == "default";
    (is_called && !words.is_empty()).then(|| NewName {
        name: new.name,
        path: path.to_owned(),
        owner: new.owner,
        signature: Some(new.text),
        words,
    })
}

/// The fields, options and messages that both the source and the tests spell.
fn shared_spellings<'a>(added: &'a Spelt, used: &'a Spelt) -> impl Iterator<Item = &'a String> {
    let names = added.names.iter().filter(|name| used.names.contains(*name));
    // A key is a name on one side and a text on the other.
    let keys = added.texts.intersection(&used.names);
    let texts = used.texts.iter().filter(|text| {
        added.names.contains(*text) || added.texts.iter().any(|own| has_word(own, text))
    });
    let all = names.chain(keys).chain(texts);
    all.filter(|text| text.chars().filter(|c| c.is_alphabetic()).count() >= MIN_CHARS)
}

async fn is_in_tree(repository: &Repository, tree: &TreeId, text: &str) -> Result<bool> {
    let pattern = format!("(^|[^[:alnum:]_]){}($|[^[:alnum:]_])", regex::escape(text));
    let counts = repository.count_lines(&tree.0, &pattern, &["."]).await?;
    Ok(!counts.is_empty())
}

/// Leaves out what an earlier entry says already, as a signature does its parameters.
fn without_repeats(found: Vec<NewName>) -> Vec<NewName> {
    let mut kept: Vec<NewName> = Vec::new();
    for entry in found {
        let is_said = kept
            .iter()
            .any(|earlier| earlier.name == entry.name || earlier.words.contains(&entry.name));
        if entry.signature.is_some() || !is_said {
            kept.push(entry);
        }
    }
    kept
}
