//! Reads the changed lines of a change's files. If they are too many, source comes first.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::file::ChangedFile;
use super::hunk::{Hunk, Line};
use crate::ids::TreeId;
use crate::workspace::{DiffLine, Repository, Side, View};

/// The limit on the changed lines of all files together, each of which counts for its text and the overhead.
const MAX_LINES_BYTES: usize = 8 << 20;
const LINE_OVERHEAD_BYTES: usize = 32;
/// A file with a zero byte may still be a script that a check runs, so this much of it is read.
const MAX_BINARY_BYTES: usize = 4 << 10;

/// What one reading of the diff has learnt of a file.
#[derive(Default)]
struct Reading {
    bytes: usize,
    is_binary: bool,
    hunks: Vec<Hunk>,
}

/// Gives each of `files` all the hunks that lead from `base` to `tree`, or none and marks it as unread.
pub async fn read_hunks(
    repository: &Repository,
    base: &TreeId,
    tree: &TreeId,
    files: &mut [ChangedFile],
) -> Result<()> {
    let trees = [base, tree];
    let (mut readings, is_whole) = read(repository, trees, files.iter()).await?;
    if !is_whole {
        let left_out = over_budget(files, &readings);
        readings.clear();
        for file in files.iter_mut() {
            file.is_unread = left_out.contains(file.path());
        }
        let wanted = files.iter().filter(|file| !file.is_unread);
        (readings, _) = read(repository, trees, wanted).await?;
    }
    for file in files {
        if let Some(reading) = readings.remove(file.path()) {
            file.hunks = reading.hunks;
        }
    }
    Ok(())
}

/// Measures all of `files`, and keeps their lines while the budget lasts. Also says whether it did last.
async fn read<'a>(
    repository: &Repository,
    [base, tree]: [&TreeId; 2],
    files: impl Iterator<Item = &'a ChangedFile>,
) -> Result<(HashMap<String, Reading>, bool)> {
    let mut readings: HashMap<_, _> = files
        .map(|file| (file.path(), (file, file.kind(), Reading::default())))
        .collect();
    let mut total = 0;
    let mut is_whole = true;
    let diff = repository.diff(base, tree, View::Content, |line| {
        let Some((file, kind, reading)) = readings.get_mut(line.path) else {
            return;
        };
        // A zero byte in a comment must not hide code.
        if line.text.contains('\0') && !kind.is_code() {
            reading.is_binary = true;
        }
        let bytes = line.text.len() + LINE_OVERHEAD_BYTES;
        if reading.is_binary && reading.bytes + bytes > MAX_BINARY_BYTES {
            return;
        }
        reading.bytes += bytes;
        total += bytes;
        is_whole &= total <= MAX_LINES_BYTES;
        if is_whole {
            reading.add(&line, file.is_test);
        }
    });
    diff.await?;
    let readings = readings.into_iter();
    let by_path = readings.map(|(path, (_, _, reading))| (path.to_owned(), reading));
    Ok((by_path.collect(), is_whole))
}

impl Reading {
    fn add(&mut self, line: &DiffLine, is_test: bool) {
        let text = line.text.get(1..).unwrap_or_default();
        match (line.side, self.hunks.last_mut()) {
            (Side::Hunk(start), _) => self.hunks.push(Hunk {
                start,
                added: Vec::new(),
                removed: Vec::new(),
            }),
            (Side::Removed(number), Some(hunk)) => {
                hunk.removed.push(Line::new(number, text, is_test))
            }
            (Side::Added(number), Some(hunk)) => hunk.added.push(Line::new(number, text, is_test)),
            _ => {}
        }
    }
}

/// The paths of the files whose lines do not fit. Within one rank, the smallest go first.
fn over_budget(files: &[ChangedFile], readings: &HashMap<String, Reading>) -> HashSet<String> {
    let mut sizes: Vec<_> = files
        .iter()
        .map(|file| (file.rank(), readings[file.path()].bytes, file.path()))
        .collect();
    sizes.sort_unstable();
    let mut room = MAX_LINES_BYTES;
    let mut left_out = HashSet::new();
    for (_, bytes, path) in sizes {
        match room.checked_sub(bytes) {
            Some(left) => room = left,
            None => _ = left_out.insert(path.to_owned()),
        }
    }
    left_out
}
