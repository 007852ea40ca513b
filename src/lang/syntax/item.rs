//! The statements of a source file, in terms that every language shares.

use std::ops::Range;

/// Items that nest deeper are not looked at, which bounds every recursion over them.
pub const MAX_DEPTH: usize = 32;

/// The name that an import of everything binds.
pub const WILDCARD: &str = "*";

/// A statement or a declaration.
#[derive(Debug)]
pub struct Item {
    /// Its place in the file, with its attributes or decorators.
    pub bytes: Range<usize>,
    pub role: Role,
    pub anchor: Anchor,
    /// The statements of its outermost blocks, in order.
    pub members: Vec<Item>,
}

#[derive(Debug)]
pub enum Role {
    Declaration {
        names: Vec<Name>,
        /// Whether a runner calls it although no test names it, as it does a set-up function.
        is_hook: bool,
    },
    /// A call such as `test("title", ..)` or `describe("title", ..)`.
    TitledTest(String),
    Import(Import),
    /// A string that stands alone.
    Docstring,
    Other,
}

impl Role {
    /// The role of a statement that declares `names`, which may be none.
    pub fn declaring(names: impl IntoIterator<Item = Name>) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        if names.is_empty() {
            return Self::Other;
        }
        Self::Declaration {
            names,
            is_hook: false,
        }
    }

    pub fn declared_names(&self) -> &[Name] {
        match self {
            Self::Declaration { names, .. } => names,
            Self::TitledTest(_) | Self::Import(_) | Self::Docstring | Self::Other => &[],
        }
    }
}

/// A name where it is declared.
#[derive(Debug)]
pub struct Name {
    pub text: String,
    pub start: usize,
}

#[derive(Debug, Default)]
pub struct Import {
    /// The names that it binds outside its list.
    pub names: Vec<String>,
    pub list: Option<ImportList>,
}

impl Import {
    pub fn of(name: &str) -> Self {
        Self {
            names: vec![name.to_owned()],
            list: None,
        }
    }

    pub fn bound_names(&self) -> impl Iterator<Item = &String> {
        let entries = self.list.iter().flat_map(|list| &list.entries);
        self.names
            .iter()
            .chain(entries.flat_map(|entry| &entry.names))
    }
}

/// The part of an import from which single entries can be taken away.
#[derive(Debug)]
pub struct ImportList {
    /// From the start of its first entry to the end of its last.
    pub bytes: Range<usize>,
    pub separator: &'static str,
    pub entries: Vec<ImportEntry>,
}

#[derive(Debug)]
pub struct ImportEntry {
    pub text: String,
    /// The names by which code may use it.
    pub names: Vec<String>,
}

/// What it takes to move an item between two versions of a file. Only languages with inline tests fill it in.
#[derive(Debug, Default)]
pub struct Anchor {
    /// What the same item is known by in the other version.
    pub key: String,
    pub test_mark: Option<TestMark>,
    /// The place of its closing brace, if it is a module or the like, whose members may be tests.
    pub closing_brace: Option<usize>,
}

/// The reason why an item exists only in a test build.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TestMark {
    /// It is a test itself.
    Test,
    /// It holds tests, or serves them.
    Support,
}

/// `items` and all their members, each before its own.
pub fn all_items(items: &[Item]) -> impl Iterator<Item = &Item> {
    let mut pending: Vec<&Item> = items.iter().rev().collect();
    std::iter::from_fn(move || {
        let item = pending.pop()?;
        pending.extend(item.members.iter().rev());
        Some(item)
    })
}
