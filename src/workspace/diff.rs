//! The lines that differ between two trees. A diff is streamed, never held whole.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;

use super::git::Git;
use super::pointer::Pointer;
use crate::change::path_text;
use crate::ids::TreeId;
use crate::text::shorten;

/// Enough of a line of minified code to see what it is.
const MAX_LINE_CHARS: usize = 500;
/// A smaller share of a file's diff would show little but its header.
const MIN_SHARE_BYTES: usize = 400;

/// The part of a diff that a line belongs to.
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

/// One line of a diff. It is not redacted.
pub struct DiffLine<'a> {
    pub path: &'a str,
    pub side: Side,
    /// As git prints it, with the leading `+`, `-` or space.
    pub text: &'a str,
}

/// How a diff is taken.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// As a pull request shows it: three lines of context, renames found.
    Review,
    /// Every changed line of every file, binary or not. The content behind a Git LFS pointer comes last.
    Content,
}

/// A pointer of Git LFS that a diff adds or removes.
struct ChangedPointer {
    path: String,
    pointer: Pointer,
    is_added: bool,
}

/// Hands `each` the lines of the diff.
pub(super) async fn lines(
    directory: &Path,
    from: &TreeId,
    to: &TreeId,
    view: View,
    mut each: impl FnMut(DiffLine),
) -> Result<()> {
    let [renames, format, context] = match view {
        View::Review => ["--find-renames", "--patch", "--unified=3"],
        View::Content => ["--no-renames", "--text", "--unified=0"],
    };
    // Headers quote paths in several ways. A `-z` listing has the same files in the same order.
    let listing = [
        "diff-tree",
        "-r",
        "-z",
        "--name-only",
        renames,
        &from.0,
        &to.0,
    ];
    let paths = Git::own(directory, &listing).fields().await?;
    let mut paths = paths.iter().map(|path| path_text(path));

    let mut path = String::new();
    let mut header = Vec::new();
    let mut numbers = None;
    let mut pointers = Vec::new();
    let arguments = ["diff-tree", "-r", renames, format, context, &from.0, &to.0];
    Git::own(directory, &arguments)
        .records(b'\n', |line| {
            let text = String::from_utf8_lossy(line);
            if text.starts_with("diff --git ") {
                numbers = None;
                // A file that became a link is printed twice.
                if line != header {
                    path = paths.next().unwrap_or_default();
                    header = line.to_vec();
                }
            }
            let side = place(&text, &mut numbers);
            if view == View::Content
                && let Some(pointer) = text.get(1..).and_then(Pointer::in_line)
            {
                pointers.push(ChangedPointer {
                    path: path.clone(),
                    pointer,
                    is_added: matches!(side, Side::Added(_)),
                });
            }
            each(DiffLine {
                path: &path,
                side,
                text: &text,
            });
        })
        .await?;
    for changed in pointers {
        lines_behind(directory, &changed, &mut each).await?;
    }
    Ok(())
}

/// Hands `each` the content behind a pointer, as lines of a diff.
async fn lines_behind(
    directory: &Path,
    changed: &ChangedPointer,
    mut each: impl FnMut(DiffLine),
) -> Result<()> {
    let Some(content) = changed.pointer.open(directory) else {
        return Ok(());
    };
    for (line, number) in BufReader::new(content).split(b'\n').zip(1..) {
        let (sign, side) = if changed.is_added {
            ('+', Side::Added(number))
        } else {
            ('-', Side::Removed(number))
        };
        each(DiffLine {
            path: &changed.path,
            side,
            text: &format!("{sign}{}", String::from_utf8_lossy(&line?)),
        });
        tokio::task::coop::consume_budget().await;
    }
    Ok(())
}

/// The diff in about `budget` bytes. Small files are whole, and large ones share what is left equally.
pub(super) async fn bounded(
    directory: &Path,
    from: &TreeId,
    to: &TreeId,
    budget: usize,
) -> Result<String> {
    let sizes = shown_sizes(directory, from, to).await?;
    let files = sizes.len();
    let share = fair_share(sizes, budget).max(MIN_SHARE_BYTES);

    let mut text = String::new();
    let mut path = String::new();
    let mut files_shown = 0;
    // What is left of the current file's share, or `None` once that is used up.
    let mut room = None;
    lines(directory, from, to, View::Review, |line| {
        if line.path != path {
            path = line.path.to_owned();
            room = (text.len() < budget).then_some(share);
            files_shown += usize::from(room.is_some());
        }
        let Some(left) = room else { return };
        let content = shorten(line.text, MAX_LINE_CHARS);
        room = left.checked_sub(content.len() + 1);
        text += match room {
            Some(_) => &content,
            None => "[… the rest of this file's diff is left out …]",
        };
        text.push('\n');
    })
    .await?;
    if files_shown < files {
        let left_out = files - files_shown;
        text += &format!("[… the diffs of {left_out} more files are left out …]\n");
    }
    Ok(text)
}

/// The size of each file's diff, with long lines shortened.
async fn shown_sizes(directory: &Path, from: &TreeId, to: &TreeId) -> Result<Vec<usize>> {
    let mut files: Vec<(String, usize)> = Vec::new();
    lines(directory, from, to, View::Review, |line| {
        let length = shorten(line.text, MAX_LINE_CHARS).len() + 1;
        match files.last_mut() {
            Some((path, size)) if path == line.path => *size += length,
            _ => files.push((line.path.to_owned(), length)),
        }
    })
    .await?;
    Ok(files.into_iter().map(|(_, size)| size).collect())
}

/// Where a line of a patch falls. `numbers` holds the next old and new line numbers, inside a hunk.
fn place(text: &str, numbers: &mut Option<(u32, u32)>) -> Side {
    if let Some(ranges) = text.strip_prefix("@@ -") {
        *numbers = ranges
            .split_once(" +")
            .and_then(|(old, new)| Some((first_number(old)?, first_number(new)?)));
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

/// The start of a hunk's range, such as the 3 of `3,2`.
fn first_number(range: &str) -> Option<u32> {
    range.split([',', ' ']).next()?.parse().ok()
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
