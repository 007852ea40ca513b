//! What differs between two trees. A diff is streamed, never held whole.

use anyhow::Result;

use super::Repository;
use super::lfs::Pointer;
use crate::change::{Blob, Change, ChangeKind};
use crate::evidence::Log;
use crate::ids::TreeId;
use crate::text::shorten;

/// Enough of a line of minified code to see what it is.
const MAX_LINE_CHARS: usize = 500;
/// A smaller share of a file's diff would show little but its header.
const MIN_SHARE_BYTES: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    /// With its number in the new file.
    Added(u32),
    Context(u32),
    /// With its number in the old file.
    Removed(u32),
    /// With the first line number of the new side.
    Hunk(u32),
    Header,
}

pub struct DiffLine<'a> {
    pub path: &'a str,
    pub side: Side,
    /// As git prints it, with the leading `+`, `-` or space.
    pub text: &'a str,
}

#[derive(Clone, Copy)]
pub enum View {
    /// As a pull request shows it: three lines of context, renames found.
    Review,
    /// Every changed line of every file, binary or not. The content behind a Git LFS pointer comes last.
    Content,
}

impl Repository {
    /// A rename is a deletion and an addition, so that both paths are judged.
    pub async fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        let fields = self
            .git(&[
                "diff-tree",
                "-r",
                "-z",
                "--raw",
                "--no-renames",
                &from.0,
                &to.0,
            ])
            .fields()
            .await?;
        let (mut changes, mut objects) = (Vec::new(), String::new());
        for [entry, path] in fields.as_chunks().0 {
            // ":old-mode new-mode old-id new-id letter"
            let entry = String::from_utf8_lossy(entry);
            let [old_mode, new_mode, old_id, new_id, _] =
                entry[1..].split(' ').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let blob = |mode: &str, id: &str| {
                (mode != "000000").then(|| Blob {
                    mode: mode.into(),
                    id: id.into(),
                })
            };
            let (before, after) = (blob(old_mode, old_id), blob(new_mode, new_id));
            let kind = match (&before, &after) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            objects.extend([new_id, "\n"]);
            changes.push(Change {
                path: String::from_utf8_lossy(path).into_owned(),
                kind,
                before,
                after,
                bytes: 0,
            });
        }
        let sizes = self
            .git(&["cat-file", "--batch-check=%(objectsize)"])
            .input(objects)
            .text()
            .await?;
        for (change, size) in changes.iter_mut().zip(sizes.lines()) {
            change.bytes = size.parse().unwrap_or(0);
        }
        Ok(changes)
    }

    pub async fn diff(
        &self,
        from: &TreeId,
        to: &TreeId,
        view: View,
        mut each: impl FnMut(DiffLine),
    ) -> Result<()> {
        let (renames, format) = match view {
            View::Review => ("--find-renames", ["--patch", "--unified=3"]),
            View::Content => ("--no-renames", ["--text", "--unified=0"]),
        };
        // Headers quote paths in several ways. A `-z` listing has the same files in the same order.
        let paths = self
            .git(&[
                "diff-tree",
                "-r",
                "-z",
                "--name-only",
                renames,
                &from.0,
                &to.0,
            ])
            .fields()
            .await?;
        let mut paths = paths.iter().map(|path| String::from_utf8_lossy(path));
        let (mut path, mut header, mut numbers) = (Default::default(), String::new(), None);
        let git = self.git(&[
            "diff-tree",
            "-r",
            renames,
            format[0],
            format[1],
            &from.0,
            &to.0,
        ]);
        let mut pointers = Vec::new();
        git.records(b'\n', |line| {
            let text = String::from_utf8_lossy(line);
            if text.starts_with("diff --git ") {
                numbers = None;
                // A file that became a link is printed twice.
                if text != header {
                    (path, header) = (paths.next().unwrap_or_default(), text.to_string());
                }
            }
            let line = DiffLine {
                path: &path,
                side: place(&text, &mut numbers),
                text: &text,
            };
            pointers.extend(Pointer::in_line(&line).filter(|_| matches!(view, View::Content)));
            each(line);
        })
        .await?;
        pointers
            .iter()
            .try_for_each(|pointer| self.read_behind(pointer, &mut each))
    }

    /// The diff in about `budget` bytes. Small files are whole, and large ones share what is left equally.
    pub async fn bounded_diff(&self, from: &TreeId, to: &TreeId, budget: usize) -> Result<String> {
        let mut files: Vec<(String, usize)> = Vec::new();
        self.diff(from, to, View::Review, |line| {
            let length = shorten(line.text, MAX_LINE_CHARS).len() + 1;
            match files.last_mut() {
                Some((path, size)) if path == line.path => *size += length,
                _ => files.push((line.path.to_owned(), length)),
            }
        })
        .await?;
        let share =
            fair_share(files.iter().map(|(_, size)| *size).collect(), budget).max(MIN_SHARE_BYTES);

        let (mut text, mut path, mut room, mut shown) = (String::new(), String::new(), None, 0);
        self.diff(from, to, View::Review, |line| {
            if line.path != path {
                path = line.path.to_owned();
                room = (text.len() < budget).then_some(share);
                shown += usize::from(room.is_some());
            }
            let Some(left) = room else { return };
            let content = shorten(line.text, MAX_LINE_CHARS);
            room = left.checked_sub(content.len() + 1);
            text += if room.is_some() {
                &content
            } else {
                "[… the rest of this file's diff is left out …]"
            };
            text.push('\n');
        })
        .await?;
        if shown < files.len() {
            text += &format!(
                "[… the diffs of {} more files are left out …]\n",
                files.len() - shown
            );
        }
        Ok(text)
    }

    /// Writes a patch that `git apply` takes.
    pub async fn write_patch(&self, from: &TreeId, to: &TreeId, mut log: Log) -> Result<()> {
        let mut written = Ok(());
        let git = self.git(&["diff-tree", "-r", "--binary", &from.0, &to.0]);
        git.records(b'\n', |line| {
            if written.is_ok() {
                written = log.line(&String::from_utf8_lossy(line));
            }
        })
        .await?;
        written
    }
}

/// Where a line of a patch falls. `numbers` holds the next old and new line numbers, inside a hunk.
fn place(text: &str, numbers: &mut Option<(u32, u32)>) -> Side {
    if let Some(ranges) = text.strip_prefix("@@ -") {
        let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
        *numbers = ranges
            .split_once(" +")
            .and_then(|(old, new)| Some((start(old)?, start(new)?)));
        return numbers.map_or(Side::Header, |(_, new)| Side::Hunk(new));
    }
    let Some((old, new)) = *numbers else {
        return Side::Header;
    };
    let (side, next) = match text.bytes().next() {
        Some(b'+') => (Side::Added(new), (old, new + 1)),
        Some(b'-') => (Side::Removed(old), (old + 1, new)),
        Some(b' ') => (Side::Context(new), (old + 1, new + 1)),
        _ => (Side::Header, (old, new)),
    };
    *numbers = Some(next);
    side
}

/// The largest cap on each size that keeps their sum within `budget`.
fn fair_share(mut sizes: Vec<usize>, mut budget: usize) -> usize {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = budget / (sizes.len() - index);
        if *size > share {
            return share;
        }
        budget -= size;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_that_looks_like_a_header_is_still_content() {
        let mut numbers = None;
        let sides = [
            "+++ b/x",
            "@@ -3,2 +7 @@ fn x",
            "--- a",
            "+++ b",
            "\\ No newline",
            " c",
        ];
        assert_eq!(
            sides.map(|line| place(line, &mut numbers)),
            [
                Side::Header,
                Side::Hunk(7),
                Side::Removed(3),
                Side::Added(7),
                Side::Header,
                Side::Context(8)
            ]
        );
    }

    #[test]
    fn a_huge_file_does_not_crowd_out_small_ones() {
        assert_eq!(fair_share(vec![1_000_000, 10, 30, 500], 100), 30);
        assert_eq!(fair_share(vec![10, 30], 100), usize::MAX);
    }
}
