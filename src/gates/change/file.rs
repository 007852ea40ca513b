//! One file of a change.

use anyhow::Result;

use super::hunk::{Hunk, Line};
use super::inline::InlineTests;
use crate::change::{Blob, Change, ChangeKind};
use crate::lang::{
    FileKind, Language, LineKind, MAX_SOURCE_BYTES, ParsedFile, code_regex, has_grammar, is_code,
    is_comment_in_settings, is_tool_settings, language_of, line_kinds,
};
use crate::workspace::{Edit, Repository};

const SYMBOLIC_LINK_MODE: &str = "120000";

pub struct ChangedFile {
    pub change: Change,
    /// Whether it is under `test_paths`, as test code, data and runners' settings are.
    pub is_test: bool,
    /// Whether it is part of a module or package that only the change has, so that its tests cannot run on the base.
    pub is_in_new_unit: bool,
    pub hunks: Vec<Hunk>,
    /// Whether a limit of size kept its lines from being read, or its code from being parsed.
    pub is_unread: bool,
    /// Whether the parser finds the same code on both sides, so that only comments differ.
    pub has_same_code: bool,
    /// It is there for source in a language whose source holds tests too.
    pub inline_tests: Option<InlineTests>,
}

impl ChangedFile {
    pub fn new(change: Change, is_test: bool) -> Self {
        Self {
            change,
            is_test,
            is_in_new_unit: false,
            hunks: Vec::new(),
            is_unread: false,
            has_same_code: false,
            inline_tests: None,
        }
    }

    pub fn path(&self) -> &str {
        &self.change.path
    }

    pub fn is_added(&self) -> bool {
        self.change.kind == ChangeKind::Added
    }

    pub fn is_deleted(&self) -> bool {
        self.change.kind == ChangeKind::Deleted
    }

    /// The edit that gives any tree this file as the change has it.
    pub fn as_changed(&self) -> Edit {
        (self.change.path.clone(), self.change.after.clone())
    }

    pub fn added_lines(&self) -> impl Iterator<Item = &Line> {
        self.hunks.iter().flat_map(|hunk| &hunk.added)
    }

    pub fn removed_lines(&self) -> impl Iterator<Item = &Line> {
        self.hunks.iter().flat_map(|hunk| &hunk.removed)
    }

    /// The edit that gives it another `text`, and keeps its mode.
    pub async fn rewritten(&self, repository: &Repository, text: &str) -> Result<Edit> {
        let id = repository.store(text).await?.id;
        let blob = self.change.after.clone().map(|blob| Blob { id, ..blob });
        Ok((self.path().to_owned(), blob))
    }

    /// Whether it is code, other than the settings, scripts, benchmarks and examples that serve a project's developers.
    pub fn is_product_code(&self) -> bool {
        let tooling = code_regex!(
            r"^(\.\w+|ci|scripts?|tools|docs?|examples?|xtask|bench\w*)/|\.(ba)?sh$|(^|/)(build\.rs|setup\.py)$"
        );
        let path = self.path();
        is_code(path) && !is_tool_settings(path) && !tooling.is_match(path)
    }

    /// Whether it changes more than tests, comments and blank lines.
    pub fn changes_logic(&self) -> bool {
        !self.has_same_code && self.hunks.iter().any(Hunk::is_logic)
    }

    pub fn changes_tests(&self) -> bool {
        self.is_test || self.inline_tests.as_ref().is_some_and(InlineTests::differ)
    }

    pub fn changes_only_tests(&self) -> bool {
        self.is_test
            || self
                .inline_tests
                .as_ref()
                .is_some_and(InlineTests::have_the_same_code)
    }

    pub fn kind(&self) -> FileKind {
        FileKind::of(self.path(), self.is_test)
    }

    /// Whether the gates have missed lines that may matter. The supervisor gets a summary of a generated file.
    pub fn hides_something(&self) -> bool {
        self.is_unread && !self.is_deleted() && !self.kind().is_generated()
    }

    /// Its place in the queue for a budget.
    pub(super) fn rank(&self) -> (bool, FileKind) {
        (self.is_deleted() && !self.kind().is_code(), self.kind())
    }

    /// A larger file is not parsed.
    pub(super) fn is_small(&self) -> bool {
        self.change.bytes <= MAX_SOURCE_BYTES as u64
    }

    /// Its language, if it is source that may hold tests.
    pub(super) fn inline_test_language(&self) -> Option<&'static dyn Language> {
        language_of(self.path())
            .filter(|language| language.has_inline_tests() && !self.is_test && self.is_small())
    }

    /// Whether a parser could tell more about its changed lines. Those of a link are not those of the file behind it.
    pub(super) fn has_lines_to_parse(&self) -> bool {
        let mut blobs = self.change.before.iter().chain(&self.change.after);
        !self.hunks.is_empty()
            && self.is_small()
            && (is_code(self.path()) || has_grammar(self.path()))
            && blobs.all(|blob| blob.mode != SYMBOLIC_LINK_MODE)
    }

    fn mark_comments_in_settings(&mut self) {
        for hunk in &mut self.hunks {
            for line in hunk.added.iter_mut().chain(&mut hunk.removed) {
                if is_comment_in_settings(&self.change.path, &line.text) {
                    line.kind = LineKind::Comment;
                }
            }
        }
    }

    /// Gives its lines their kinds, and finds its inline tests. A side that was not read has no text.
    pub(in crate::gates) fn parse(&mut self, old_text: Option<String>, new_text: Option<String>) {
        let path = self.change.path.clone();
        if !is_code(&path) && !has_grammar(&path) {
            self.mark_comments_in_settings();
            return;
        }
        let wants_text = self.has_lines_to_parse() || !self.is_small();
        self.is_unread |= wants_text && new_text.is_none() && !self.is_deleted();
        let old = old_text.map(|text| ParsedFile::new(&path, text));
        let new = new_text.map(|text| ParsedFile::new(&path, text));
        if let (Some(old), Some(new)) = (&old, &new) {
            self.has_same_code = old.code_lines().eq(new.code_lines());
        }
        let is_parsed = self.has_lines_to_parse();
        let removed = self.hunks.iter_mut().flat_map(|hunk| &mut hunk.removed);
        set_kinds(removed, old.as_ref().filter(|_| is_parsed));
        let added = self.hunks.iter_mut().flat_map(|hunk| &mut hunk.added);
        set_kinds(added, new.as_ref().filter(|_| is_parsed));

        if let Some(language) = self.inline_test_language() {
            let [old, new] = [old, new].map(Option::unwrap_or_default);
            self.inline_tests = Some(InlineTests::new(&path, language, old, new, &mut self.hunks));
        }
    }
}

fn set_kinds<'a>(lines: impl Iterator<Item = &'a mut Line>, file: Option<&ParsedFile>) {
    let mut known = file.map(line_kinds);
    for line in lines {
        line.kind = match &mut known {
            Some(kinds) => kinds.remove(&line.number).unwrap_or_default(),
            None => LineKind::guess(&line.text),
        };
    }
}
