//! Finds the code that names a file: the product's, or only that of tests.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use crate::ids::TreeId;
use crate::lang::{
    MAX_SOURCE_BYTES, ParsedFile, code_regex, has_word, inline_test_lines, is_code, language_of,
    split_path, words,
};
use crate::workspace::Repository;

const FILES_READ_AT_ONCE: usize = 50;
/// Past this much code, a file that nothing has named so far counts as named by nothing.
const MAX_SEARCHED_BYTES: usize = 64 << 20;

/// A way in which code may name a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention<'a> {
    /// In an import.
    Module(&'a str),
    /// Anywhere, with its extension.
    File(&'a str),
    /// As a part of a path.
    Folder(&'a str),
}

/// Those who name a file in one way.
#[derive(Default)]
pub struct Users {
    pub has_product: bool,
    /// The files of tests among them. The list is whole only if the product is not among them.
    pub tests: BTreeSet<String>,
}

/// What the code in a file is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Product,
    Tests,
    /// A script or settings, which may name any file without using it.
    Tooling,
}

impl<'a> Mention<'a> {
    /// The name by which the code in `path` is imported. Some files stand for their folder.
    pub fn module(path: &'a str) -> Self {
        let stem = split_path(path).1.split('.').next().unwrap_or_default();
        let is_package =
            language_of(path).is_some_and(|language| language.compiles_tests_by_folder());
        if is_package || matches!(stem, "index" | "__init__" | "mod") {
            Self::Module(folder_name(path))
        } else {
            Self::Module(stem)
        }
    }

    pub fn file(path: &'a str) -> Self {
        Self::File(split_path(path).1)
    }

    pub fn folder(path: &'a str) -> Self {
        Self::Folder(folder_name(path))
    }

    pub fn text(self) -> &'a str {
        match self {
            Self::Module(text) | Self::File(text) | Self::Folder(text) => text,
        }
    }

    pub fn is_in(self, line: &str) -> bool {
        // The second form is an entry in a list of imports that goes over several lines.
        let import = code_regex!(
            r#"\b(import\w*|from|require\w*|use|using|mod|include|source)\b|^\s*(\w+ )?("[^"]+"|\w+( as \w+)?,?)\s*$"#
        );
        match self {
            Self::Module(name) => has_word(line, name) && import.is_match(line),
            Self::File(name) => has_word(line, name),
            Self::Folder(name) => line.match_indices(name).any(|(at, _)| {
                let marks = ['/', '"', '\'', '`'];
                line[..at].ends_with(marks) && line[at + name.len()..].starts_with(marks)
            }),
        }
    }
}

/// The users in `tree` of each of `mentions`, which is given with the file that it stands for.
pub async fn find_users<'a>(
    repository: &Repository,
    tree: &TreeId,
    mentions: &[(Mention<'a>, &'a str)],
    purpose_of: impl Fn(&str) -> Purpose,
) -> Result<BTreeMap<Mention<'a>, Users>> {
    let mut search = Search::new(mentions);
    if mentions.is_empty() {
        return Ok(search.users);
    }
    let mut paths = Vec::from_iter(repository.paths(tree).await?);
    paths.retain(|path| is_code(path) && purpose_of(path) != Purpose::Tooling);
    // The product goes first, since its use of a file settles the question.
    paths.sort_by_cached_key(|path| purpose_of(path) == Purpose::Tests);
    let mut bytes = 0;
    for batch in paths.chunks(FILES_READ_AT_ONCE) {
        if search.by_word.is_empty() || bytes > MAX_SEARCHED_BYTES {
            break;
        }
        let batch = batch.iter().map(String::as_str);
        for (path, text) in repository.read(tree, batch, MAX_SOURCE_BYTES).await? {
            bytes += text.len();
            search.read(&path, &text, purpose_of(&path));
        }
    }
    Ok(search.users)
}

struct Search<'a> {
    /// The mentions that are still looked for, by their first word.
    by_word: HashMap<&'a str, BTreeMap<Mention<'a>, &'a str>>,
    users: BTreeMap<Mention<'a>, Users>,
}

impl<'a> Search<'a> {
    fn new(mentions: &[(Mention<'a>, &'a str)]) -> Self {
        let mut by_word = HashMap::<_, BTreeMap<_, _>>::new();
        let mut users = BTreeMap::new();
        for &(mention, path) in mentions {
            users.insert(mention, Users::default());
            if let Some(word) = words(mention.text()).next() {
                by_word.entry(word).or_default().insert(mention, path);
            }
        }
        Self { by_word, users }
    }

    fn read(&mut self, path: &str, text: &str, purpose: Purpose) {
        let mut lines = text.lines();
        if lines.all(|line| self.mentions_in(line, path).is_empty()) {
            return;
        }
        let file = ParsedFile::new(path, text.into());
        let test_lines = inline_test_lines(&file);
        for (line, number) in file.without_comments().lines().zip(1..) {
            for mention in self.mentions_in(line, path) {
                let in_test = purpose == Purpose::Tests || test_lines.contains(&number);
                let users = self.users.entry(mention).or_default();
                if in_test {
                    users.tests.insert(path.to_owned());
                } else {
                    users.has_product = true;
                    self.stop_looking_for(mention);
                }
            }
        }
    }

    /// The mentions in a line of the file `path`, other than those of that file itself.
    fn mentions_in(&self, line: &str, path: &str) -> Vec<Mention<'a>> {
        let wanted = words(line).filter_map(|word| self.by_word.get(word));
        wanted
            .flatten()
            .filter(|(mention, own)| **own != path && mention.is_in(line))
            .map(|(mention, _)| *mention)
            .collect()
    }

    fn stop_looking_for(&mut self, mention: Mention<'a>) {
        self.by_word.retain(|_, mentions| {
            mentions.remove(&mention);
            !mentions.is_empty()
        });
    }
}

fn folder_name(path: &str) -> &str {
    split_path(split_path(path).0.trim_end_matches('/')).1
}
