//! A diff that fits in a prompt. Source comes first, lock files and snapshots are summarised, and what does not fit
//! is named.

use std::borrow::Cow;
use std::collections::HashMap;
use std::iter::once;

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::diff::{self, DiffLine, Side, View};
use super::diff_room::{FileDiff, allot};
use super::directory::GitDirectory;
use super::files;
use super::pointer::Pointer;
use crate::change::quoted_path;
use crate::ids::TreeId;
use crate::input::PathSet;
use crate::lang::{FileKind, summarise_lock, summarise_snapshot};
use crate::text::{labelled_list, shorten};

/// The size of the diff that the supervisor is given.
pub const REVIEW_DIFF_BYTES: usize = 80_000;
/// Enough of a line of data, or of one that did not change, to see what it is.
const MAX_LINE_CHARS: usize = 500;
/// A larger file is not summarised.
const MAX_SUMMARISED_BYTES: usize = 32 << 20;
const CUT_MARK: &str = "[… the rest of this file's diff is left out …]\n";

/// Two trees, and how much of each file's diff is shown.
pub(super) struct BoundedDiff<'a> {
    directory: &'a GitDirectory,
    trees: [&'a TreeId; 2],
    files: Vec<FileDiff>,
}

impl<'a> BoundedDiff<'a> {
    /// Shares out about `budget` bytes.
    pub(super) async fn plan(
        directory: &'a GitDirectory,
        trees: [&'a TreeId; 2],
        budget: usize,
        test_paths: &[String],
    ) -> Result<Self> {
        let mut plan = Self {
            directory,
            trees,
            files: measure(directory, trees, &PathSet::new(test_paths)).await?,
        };
        let summaries_bytes = plan.add_summaries(budget / 4).await?;
        allot(&mut plan.files, budget - summaries_bytes);
        Ok(plan)
    }

    /// The files of which a reader would miss something that matters.
    pub(super) fn unseen(&self) -> Vec<String> {
        let unseen = self.files.iter().filter(|file| file.is_unseen());
        unseen.map(|file| file.path.clone()).collect()
    }

    pub(super) async fn render(&self) -> Result<String> {
        let mut parts: HashMap<&str, Part> = HashMap::new();
        for file in &self.files {
            parts.insert(&file.path, Part::new(file));
        }
        let [from, to] = self.trees;
        diff::lines(self.directory, from, to, View::Review, |line| {
            if let Some(part) = parts.get_mut(line.path) {
                part.push(&line);
            }
        })
        .await?;

        let mut text = String::new();
        let mut absent = Vec::new();
        for file in &self.files {
            text += file.summary.as_deref().unwrap_or_default();
            text += &parts[&*file.path].text;
            if file.room == 0 && file.summary.is_none() {
                absent.push(quoted_path(&file.path));
            }
        }
        if let Some(list) = labelled_list("Files whose diff is left out", &absent) {
            text += &format!("[… {list} …]\n");
        }
        Ok(text)
    }

    /// Summarises the lock files, and then the snapshots, while there is `room`. Returns how much of it that took.
    async fn add_summaries(&mut self, room: usize) -> Result<usize> {
        let mut used = 0;
        for file in self.files.iter_mut().rev() {
            if !file.kind.is_generated() || file.is_deleted || used >= room {
                continue;
            }
            file.summary = summary(self.directory, self.trees, file).await?;
            used += file.summary.as_ref().map_or(0, String::len);
        }
        Ok(used.min(room))
    }
}

/// What is shown of one file's diff.
struct Part {
    kind: FileKind,
    /// `None` once it is used up.
    room: Option<usize>,
    text: String,
}

impl Part {
    fn new(file: &FileDiff) -> Self {
        Self {
            kind: file.kind,
            room: Some(file.room).filter(|room| *room > 0),
            text: String::new(),
        }
    }

    fn push(&mut self, line: &DiffLine) {
        let Some(room) = self.room else { return };
        let text = as_shown(line, self.kind);
        self.room = room.checked_sub(text.len() + 1);
        if self.room.is_some() {
            self.text.extend([&text, "\n"]);
        } else {
            self.text += CUT_MARK;
        }
    }
}

/// A line that is added to a program stays whole, since code could hide at its end.
fn as_shown<'a>(line: &DiffLine<'a>, kind: FileKind) -> Cow<'a, str> {
    if matches!(line.side, Side::Added(_)) && kind.is_read_whole() {
        line.text.into()
    } else {
        shorten(line.text, MAX_LINE_CHARS)
    }
}

/// The changed files with the sizes of their diffs, in the order of their kinds.
async fn measure(
    directory: &GitDirectory,
    [from, to]: [&TreeId; 2],
    test_paths: &PathSet,
) -> Result<Vec<FileDiff>> {
    let mut files: Vec<FileDiff> = Vec::new();
    diff::lines(directory, from, to, View::Review, |line| {
        if files.last().is_none_or(|file| file.path != line.path) {
            let kind = FileKind::of(line.path, test_paths.contains(line.path));
            files.push(FileDiff::new(line.path, kind));
        }
        let file = files.last_mut().expect("one was just added");
        file.bytes += as_shown(&line, file.kind).len() + 1;
        match line.side {
            // A file that becomes a link is deleted and then added.
            Side::Header if line.text.starts_with("new file mode") => file.is_deleted = false,
            Side::Header if line.text.starts_with("deleted file mode") => file.is_deleted = true,
            Side::Header if line.text.starts_with("Binary files") => file.is_opaque = true,
            Side::Added(_) if Pointer::in_line(&line.text[1..]).is_some() => file.is_opaque = true,
            _ => {}
        }
    })
    .await?;
    files.sort_by_key(|file| file.kind);
    Ok(files)
}

/// A few lines on a lock file or a snapshot. `None` if it is too large, or not in its format.
async fn summary(
    directory: &GitDirectory,
    trees: [&TreeId; 2],
    file: &FileDiff,
) -> Result<Option<String>> {
    let mut texts = [String::new(), String::new()];
    for (tree, text) in trees.into_iter().zip(&mut texts) {
        let read = files::read(directory, tree, once(&*file.path), MAX_SUMMARISED_BYTES).await?;
        *text = read.into_values().next().unwrap_or_default();
    }
    if texts.iter().any(|text| text.len() >= MAX_SUMMARISED_BYTES) {
        return Ok(None);
    }
    let path = file.path.clone();
    let kind = file.kind;
    let lines = spawn_blocking(move || {
        let [old, new] = texts;
        match kind {
            FileKind::Lock => summarise_lock(&path, &old, &new),
            _ => Some(summarise_snapshot(&old, &new)),
        }
    });
    Ok(lines.await?.map(|lines| {
        let name = quoted_path(&file.path);
        format!("[Galley's summary of {name}]\n  {}\n", lines.join("\n  "))
    }))
}
