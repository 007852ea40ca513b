//! Picks the edits of a change that may not be to the product, and makes what puts each back.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::scripts::Scripts;
use crate::gates::change::{
    ChangeAnalysis, ChangedFile, Hunk, Line, Mention, Purpose, Users, find_users, read_source, undo,
};
use crate::input::PathSet;
use crate::lang::{
    Strength, assertions, code_regex, has_word, is_code, is_manifest, is_tool_settings,
    language_of, split_path, tool_lines, with_old_tool_keys,
};
use crate::workspace::{Edit, Repository};

const MAX_SETTINGS_BYTES: usize = 64 << 10;

pub struct Suspect<'a> {
    pub file: &'a ChangedFile,
    pub put_back: Edit,
    pub kind: Kind,
}

#[derive(Debug, PartialEq)]
pub enum Kind {
    /// Data, an example, settings or a script, on which any check may depend.
    Support,
    /// Code that only these files of tests import. That is also true of a library's outermost module.
    Helper {
        importers: BTreeSet<String>,
        /// Whether it may be product that had to follow another part of the change.
        may_be_product: bool,
    },
}

/// What the search for suspects needs to know of a change.
pub struct Search<'a, 'b> {
    pub change: &'a ChangeAnalysis,
    pub repository: &'b Repository,
    pub test_paths: &'b PathSet,
    pub scripts: &'b Scripts,
}

impl<'a> Search<'a, '_> {
    pub async fn suspects(&self) -> Result<Vec<Suspect<'a>>> {
        let mut files: Vec<_> = self.change.files.iter().collect();
        files.retain(|file| could_matter(file));
        let users = self.users(&files).await?;
        let mut suspects = Vec::new();
        for file in files {
            let path = file.path();
            let kind = if file.is_test {
                self.is_more_than_tests(file).then_some(Kind::Support)
            } else if is_manifest(path) || is_prose(path) {
                None
            } else if is_code(path) {
                self.kind_of_code(file, users.get(&Mention::module(path)))
                    .await?
            } else {
                self.is_support_data(file, &users).then_some(Kind::Support)
            };
            if let Some(kind) = kind {
                let put_back = (path.to_owned(), file.change.before.clone());
                suspects.push(Suspect {
                    file,
                    put_back,
                    kind,
                });
            } else if let Some(text) = self.with_parts_put_back(file).await? {
                let put_back = file.rewritten(self.repository, &text).await?;
                suspects.push(Suspect {
                    file,
                    put_back,
                    kind: Kind::Support,
                });
            }
        }
        Ok(suspects)
    }

    async fn users(&self, files: &[&'a ChangedFile]) -> Result<BTreeMap<Mention<'a>, Users>> {
        let mut mentions = Vec::new();
        for file in files {
            let path = file.path();
            if file.is_test || is_manifest(path) || is_prose(path) {
                continue;
            }
            if !is_code(path) {
                mentions.extend([(Mention::file(path), path), (Mention::folder(path), path)]);
            } else if self.is_tooling(path) || self.alters_other_product(file) {
                mentions.push((Mention::module(path), path));
            }
        }
        let purpose_of = |path: &str| {
            if self.test_paths.contains(path) || is_named_like_test_support(path) {
                Purpose::Tests
            } else if self.is_tooling(path) {
                Purpose::Tooling
            } else {
                Purpose::Product
            }
        };
        find_users(self.repository, &self.change.tree, &mentions, purpose_of).await
    }

    fn is_tooling(&self, path: &str) -> bool {
        self.scripts.paths.contains(path) || is_tool_settings(path)
    }

    /// Without another edit to the base's source, putting `file` back gives the base, where the old tests pass.
    fn alters_other_product(&self, file: &ChangedFile) -> bool {
        self.others(file).next().is_some()
    }

    fn others(&self, file: &ChangedFile) -> impl Iterator<Item = &ChangedFile> {
        self.change.files.iter().filter(move |other| {
            let path = other.path();
            let is_old_product = !other.is_added()
                && !other.changes_only_tests()
                && is_code(path)
                && !self.is_tooling(path);
            is_old_product && could_matter(other) && path != file.path()
        })
    }

    /// `inventory` puts all of `test_paths` back, but looks only at reported tests, and not at thresholds or linters.
    fn is_more_than_tests(&self, file: &ChangedFile) -> bool {
        let path = file.path();
        let is_looser = file.removed_lines().any(|line| !line.is_comment())
            || (is_tool_settings(path) && file.added_lines().any(|line| line.text.contains("cov")));
        is_looser && (self.is_tooling(path) || (!is_code(path) && self.scripts.name(path)))
    }

    async fn kind_of_code(
        &self,
        file: &ChangedFile,
        users: Option<&Users>,
    ) -> Result<Option<Kind>> {
        let Some(users) = users else {
            return Ok(None);
        };
        let path = file.path();
        let is_named = is_named_like_test_support(path);
        if users.has_product && !is_named {
            return Ok(None);
        }
        if users.tests.is_empty() && self.is_tooling(path) {
            return Ok(Some(Kind::Support));
        }
        if (users.tests.is_empty() && !is_named)
            || file.is_added()
            || !self.alters_other_product(file)
        {
            return Ok(None);
        }
        let text = read_source(self.repository, &self.change.tree, path).await?;
        let uses_the_change = self.others(file).any(|other| {
            let module = Mention::module(other.path());
            module == Mention::module(path) || has_word(&text, module.text())
        });
        Ok(Some(Kind::Helper {
            importers: users.tests.clone(),
            may_be_product: !is_named
                && !removes_a_comparison(file)
                && (uses_the_change || !removes_values(file)),
        }))
    }

    fn is_support_data(&self, file: &ChangedFile, users: &BTreeMap<Mention, Users>) -> bool {
        let path = file.path();
        let by_name = &users[&Mention::file(path)];
        let by_folder = &users[&Mention::folder(path)];
        if self.lists_new_source(file) {
            return false;
        }
        if by_name.has_product {
            return is_named_like_test_support(path);
        }
        if self.is_tooling(path) || !by_name.tests.is_empty() || is_named_like_test_support(path) {
            return true;
        }
        if by_folder.has_product {
            return false;
        }
        let is_at_the_top = split_path(path).0.is_empty();
        let is_plain_data =
            code_regex!(r"^[^.]*$|\.(jsonc?|toml|txt|xml|ya?ml|properties)$").is_match(path);
        self.scripts.name(path) || !by_folder.tests.is_empty() || (is_at_the_top && is_plain_data)
    }

    /// Whether `file` is a build's list of sources, and follows one that comes or goes.
    fn lists_new_source(&self, file: &ChangedFile) -> bool {
        let build_file =
            code_regex!(r"(?i)makefile|cmake|meson|\.(mk|am|\w+proj|gemspec)$|(^|/)BUILD|MANIFEST");
        let others = self.change.files.iter();
        let mut sources = others
            .filter(|other| (other.is_added() || other.is_deleted()) && is_code(other.path()));
        build_file.is_match(file.path())
            && sources.any(|source| {
                let name = Mention::module(source.path()).text();
                let mut lines = file.hunks.iter().flat_map(Hunk::lines);
                lines.any(|line| has_word(&line.text, name))
            })
    }

    /// A file of the product with what else it holds put back: a manifest's settings of tools, or examples that run.
    async fn with_parts_put_back(&self, file: &ChangedFile) -> Result<Option<String>> {
        let path = file.path();
        let may_have_examples = is_prose(path) || path.ends_with(".py");
        let may_have_parts =
            is_manifest(path) || (may_have_examples && file.removed_lines().next().is_some());
        if file.is_test || file.is_added() || file.is_deleted() || !may_have_parts {
            return Ok(None);
        }
        let old = read_source(self.repository, &self.change.base, path).await?;
        let new = read_source(self.repository, &self.change.tree, path).await?;
        if path.ends_with("package.json") && new.trim().lines().count() == 1 {
            return Ok(with_old_tool_keys(&old, &new));
        }
        let mut hunks: Vec<_> = file.hunks.iter().collect();
        if is_manifest(path) {
            let old_lines = tool_lines(path, &old);
            let new_lines = tool_lines(path, &new);
            hunks.retain(|hunk| {
                is_among(&hunk.removed, &old_lines)
                    && is_among(&hunk.added, &new_lines)
                    && hunk.lines().any(has_words)
            });
        } else if self.may_run_examples(path).await? {
            let examples = example_lines(path, &old);
            hunks.retain(|hunk| {
                hunk.removed.iter().any(has_words) && is_among(&hunk.removed, &examples)
            });
        } else {
            return Ok(None);
        }
        Ok((!hunks.is_empty()).then(|| undo(&new, hunks)))
    }

    /// Whether anything could run the examples in `path`.
    async fn may_run_examples(&self, path: &str) -> Result<bool> {
        let mut mentions = vec![(Mention::Module("doctest"), path)];
        if is_prose(path) {
            mentions.push((Mention::file(path), path));
        }
        let users = find_users(self.repository, &self.change.tree, &mentions, |path| {
            if is_manifest(path) {
                Purpose::Tooling
            } else {
                Purpose::Product
            }
        });
        let is_named = users
            .await?
            .values()
            .any(|users| users.has_product || !users.tests.is_empty());
        let settings = ["pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini"].into_iter();
        let settings = self
            .repository
            .read(&self.change.tree, settings, MAX_SETTINGS_BYTES)
            .await?;
        Ok(is_named
            || self.scripts.name(path)
            || self.scripts.name("doctest")
            || settings.values().any(|text| text.contains("doctest")))
    }
}

/// An old test or check can depend on a new file only by finding it unasked, as tools find their settings.
fn could_matter(file: &ChangedFile) -> bool {
    let path = file.path();
    let is_for_the_forge =
        code_regex!(r"^\.git(hub|lab)|(^|/)\.git(ignore|attributes|modules)$|^\.galley/")
            .is_match(path);
    let is_only_comments = !file.hunks.is_empty()
        && language_of(path).is_some()
        && file
            .hunks
            .iter()
            .flat_map(Hunk::lines)
            .all(|line| line.is_comment() || line.is_blank());
    !is_for_the_forge && !is_only_comments && (!file.is_added() || is_tool_settings(path))
}

fn is_prose(path: &str) -> bool {
    let prose = code_regex!(
        r"(?i)\.(md|mdx|rst|adoc)$|(^|/)(readme|licen[cs]e|changes|changelog|history|authors|news)(\.txt)?$"
    );
    prose.is_match(path) && !is_named_like_test_support(path)
}

fn is_named_like_test_support(path: &str) -> bool {
    let name = code_regex!(
        r"(?i)(^|[/_.-])(golden\w*|expected|fixtures?|snapshots?|mocks?|test_?(utils?|helpers?|support|lib|cases))([/_.-]|$)"
    );
    name.is_match(path)
}

fn removes_a_comparison(file: &ChangedFile) -> bool {
    let mut removed = file.removed_lines().filter(|line| !line.in_test);
    removed.any(|line| {
        let found = assertions(&line.text, &BTreeSet::new());
        line.text.contains("ssert") && found.iter().any(|found| found.strength == Strength::Exact)
    })
}

/// Whether all that `file` loses is data, as a table of expected values is.
fn removes_values(file: &ChangedFile) -> bool {
    let logic = code_regex!(r"\b(def|fn|func|function|if|for|while|import)\b|\.\w+\(");
    let mut removed = file
        .removed_lines()
        .filter(|line| !line.is_comment())
        .peekable();
    removed.peek().is_some() && removed.all(|line| !logic.is_match(&line.text))
}

fn has_words(line: &Line) -> bool {
    line.text.contains(char::is_alphanumeric)
}

/// Whether those of `lines` that are more than brackets have their `numbers` in the set.
fn is_among(lines: &[Line], numbers: &BTreeSet<u32>) -> bool {
    let mut lines = lines.iter().filter(|line| has_words(line));
    lines.all(|line| numbers.contains(&line.number))
}

/// The lines of a doctest, from its prompt to its last result, and in prose those of fenced blocks too.
fn example_lines(path: &str, text: &str) -> BTreeSet<u32> {
    let mut numbers = BTreeSet::new();
    let mut in_doctest = false;
    let mut in_fence = false;
    for (line, number) in text.lines().zip(1..) {
        let line = line.trim();
        let is_fence = is_prose(path) && line.starts_with("```");
        in_doctest = (in_doctest && !line.is_empty()) || line.contains(">>> ");
        if in_doctest || in_fence || is_fence {
            numbers.insert(number);
        }
        in_doctest &= !line.ends_with(r#"""""#) && !line.ends_with("'''");
        in_fence ^= is_fence;
    }
    numbers
}
