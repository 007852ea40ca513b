//! Reads which files a git index holds.
//!
//! An agent writes the index of its `.git`, and git's own reader trusts its input, so that is not used.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

/// Enough for about two million files.
const MAX_INDEX_BYTES: u64 = 256 << 20;
/// No file system opens a longer path.
const MAX_PATH_BYTES: usize = 4096;
/// An entry starts with the file's times, inode, mode, owner and size.
const STAT_BYTES: usize = 40;
/// In the first byte of an entry's flags: two more bytes of flags follow.
const EXTENDED_FLAG: u8 = 0x40;
/// From this version on, a path is stored as its difference from the one before, and entries are not padded.
const COMPRESSED_VERSION: u32 = 4;

/// The paths that the index `theirs` holds and `ours` lacks, or holds with other content. `None` if one of the two
/// cannot be read. An object's id has `id_bytes`.
pub fn staged_since(ours: &Path, theirs: &Path, id_bytes: usize) -> Option<Vec<PathBuf>> {
    let ours = read(ours)?;
    let theirs = read(theirs)?;
    if ours == theirs {
        return Some(Vec::new());
    }
    let mut known = HashMap::new();
    each_entry(&ours, id_bytes, |path, id| {
        known.insert(path.to_vec(), id);
    })?;
    let mut staged = Vec::new();
    each_entry(&theirs, id_bytes, |path, id| {
        if known.get(path) != Some(&id) {
            staged.push(OsString::from_vec(path.to_vec()).into());
        }
    })?;
    Some(staged)
}

/// The content of a plain file. A link is not followed, and a pipe is not waited for.
fn read(path: &Path) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let metadata = file.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_INDEX_BYTES {
        return None;
    }
    let mut content = Vec::new();
    file.read_to_end(&mut content).ok()?;
    Some(content)
}

/// Hands `each` the path and the object id of every entry. `None` if `index` is malformed.
fn each_entry<'a>(
    index: &'a [u8],
    id_bytes: usize,
    mut each: impl FnMut(&[u8], &'a [u8]),
) -> Option<()> {
    let mut rest = index.strip_prefix(b"DIRC")?;
    let version = take_number(&mut rest)?;
    let entries = take_number(&mut rest)?;
    let mut path = Vec::new();
    let mut all_paths_bytes = 0;
    for _ in 0..entries {
        let length_before = rest.len();
        rest.split_off(..STAT_BYTES)?;
        let id = rest.split_off(..id_bytes)?;
        if rest.split_off(..2)?[0] & EXTENDED_FLAG != 0 {
            rest.split_off(..2)?;
        }
        let is_compressed = version >= COMPRESSED_VERSION;
        let kept = if is_compressed {
            path.len().checked_sub(take_varint(&mut rest)?)?
        } else {
            0
        };
        path.truncate(kept);
        let end = rest.iter().position(|&byte| byte == 0)?;
        path.extend_from_slice(&rest.split_off(..=end)?[..end]);
        if !is_compressed {
            let length = length_before - rest.len();
            rest.split_off(..length.next_multiple_of(8) - length)?;
        }
        all_paths_bytes += path.len() as u64;
        if path.len() > MAX_PATH_BYTES || all_paths_bytes > MAX_INDEX_BYTES {
            return None;
        }
        each(&path, id);
    }
    Some(())
}

fn take_number(rest: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?))
}

/// A number in git's offset encoding: seven bits to a byte, with the eighth set on all but the last.
fn take_varint(rest: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    loop {
        let byte = *rest.split_off_first()?;
        number += usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(0x80)?;
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::workspace::git::Git;

    #[tokio::test]
    async fn what_git_has_staged_is_read_in_every_version_of_the_index() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path();
        let long = "a".repeat(200);
        for name in [&long, "edited", "same"] {
            fs::write(root.join(name), "old").unwrap();
        }
        Git::create_repository(root, "Start").await.unwrap();
        let index = root.join(".git/index");
        let before = root.join(".git/before");
        fs::copy(&index, &before).unwrap();
        for name in ["edited", "new\nline", "next"] {
            fs::write(root.join(name), "new").unwrap();
        }
        let steps: [&[&str]; 3] = [
            &["add", "edited", "new\nline"],
            &["add", "--intent-to-add", "next"],
            &["update-index", "--index-version", "4"],
        ];
        for (step, count) in steps.into_iter().zip([2, 3, 3]) {
            let git = Git::own(&root.join(".git"), step).work_tree(root);
            git.run().await.unwrap();
            assert_eq!(
                staged_since(&before, &index, 20).unwrap(),
                ["edited", "new\nline", "next"].map(PathBuf::from)[..count]
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_index_that_promises_more_than_it_holds_is_refused(
            version in 2_u8..5,
            body in prop::collection::vec(prop_oneof![Just(0), Just(0xff), any::<u8>()], 0..400),
        ) {
            let index = [&b"DIRC"[..], &[0, 0, 0, version, 0, 0, 0, 7], &body].concat();
            prop_assert_eq!(each_entry(&index, 20, |_, _| ()), None);
        }
    }
}
