//! The lines that differ between two trees. A diff is streamed, never held whole.

use std::collections::VecDeque;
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

/// The list of files that `--raw -z` prints before the patch. An empty field ends it.
#[derive(Default)]
struct Listing {
    /// What has been read of it, until it is whole.
    start: Vec<u8>,
    is_whole: bool,
    paths: VecDeque<String>,
}

impl Listing {
    /// Takes its own part of a `line` of output, and returns the rest, which belongs to the patch.
    fn take_from<'a>(&mut self, line: &'a [u8]) -> Option<&'a [u8]> {
        if self.is_whole {
            return Some(line);
        }
        let Some(end) = line.windows(2).position(|pair| pair == [0, 0]) else {
            // A path holds a line end.
            self.start.extend_from_slice(line);
            self.start.push(b'\n');
            return None;
        };
        self.start.extend_from_slice(&line[..end]);
        self.is_whole = true;
        let mut fields = self.start.split(|byte| *byte == 0);
        while let Some(summary) = fields.next() {
            // The summary of a rename ends in a score, as in `R95`, and the old path stands before the new.
            let is_rename = summary.last().is_some_and(u8::is_ascii_digit);
            self.paths
                .extend(fields.nth(is_rename.into()).map(path_text));
        }
        Some(&line[end + 2..])
    }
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
    // Headers quote paths in several ways. The listing before the patch has the same files in the same order.
    let mut listing = Listing::default();
    let mut path = String::new();
    let mut header = Vec::new();
    let mut numbers = None;
    let mut pointers = Vec::new();
    let arguments = ["diff-tree", "-r", "-z", "--raw", renames, format, context];
    Git::own(directory, &arguments)
        .arguments([&from.0, &to.0].into_iter())
        .records(b'\n', |line| {
            let Some(line) = listing.take_from(line) else {
                return;
            };
            let text = String::from_utf8_lossy(line);
            if text.starts_with("diff --git ") {
                numbers = None;
                // A file that became a link is printed twice.
                if line != header {
                    path = listing.paths.pop_front().unwrap_or_default();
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
    fn the_listing_gives_each_files_new_path_whatever_that_holds() {
        let output = ":1 1 a b R95\0old\0:new\nline\0:1 1 a b M\0\n\0\0diff --git\n+\0\0";
        let mut listing = Listing::default();
        let lines = output.split('\n').map(str::as_bytes);
        let patch: Vec<_> = lines.filter_map(|line| listing.take_from(line)).collect();
        assert_eq!(patch, [&b"diff --git"[..], b"+\0\0"]);
        assert_eq!(listing.paths, [":new\nline", "\n"]);
    }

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
