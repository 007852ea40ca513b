//! The files of one commit, as far as set-up, checks and standards are read from them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::input::Problem;
use crate::input::problem::check_readable;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Files {
    pub paths: BTreeSet<String>,
    /// The content of those for which `Standards::reads` holds, up to one byte past `MAX_FILE_BYTES`.
    pub text: BTreeMap<String, String>,
}

impl Files {
    pub fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// The first of `paths` that exists.
    pub fn first_of<'a>(&self, paths: &[&'a str]) -> Option<&'a str> {
        paths.iter().copied().find(|path| self.has(path))
    }

    /// A file's text without its byte order mark. It is empty if the file is absent.
    pub fn get(&self, path: &str) -> Result<&str, Problem> {
        let text = self.text.get(path).map_or("", String::as_str);
        check_readable(text).map_err(|problem| problem.in_file(path))?;
        Ok(text.trim_start_matches('\u{feff}'))
    }

    /// The files in `folder`, which has no final slash and is empty for the root.
    pub fn in_folder(&self, folder: &str) -> Cow<'_, Self> {
        match folder {
            "" => Cow::Borrowed(self),
            _ => Cow::Owned(self.under(&format!("{folder}/"))),
        }
    }

    /// The files in `folder`, which ends in a slash, as if it were the root.
    pub fn under(&self, folder: &str) -> Self {
        let paths = self.paths.range(folder.to_owned()..);
        let paths = paths.map_while(|path| Some(path.strip_prefix(folder)?.to_owned()));
        let text = self.text.range(folder.to_owned()..);
        let text = text
            .map_while(|(path, text)| Some((path.strip_prefix(folder)?.to_owned(), text.clone())));
        Self {
            paths: paths.collect(),
            text: text.collect(),
        }
    }
}

/// A folder that may hold a project.
pub struct Folder<'a> {
    /// Its files, with paths that start at the folder.
    pub files: &'a Files,
    /// The files of the whole repository, unless the folder is its root.
    pub root: Option<&'a Files>,
    /// Whether an earlier language has found something to check here.
    pub has_checks: bool,
}
