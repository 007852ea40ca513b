//! The lines that differ between two trees. A diff is streamed, never held whole.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;

use super::git::Git;
use super::pointer::Pointer;
use crate::change::path_text;
use crate::ids::TreeId;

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
}
