//! Reading what a job left on disk, without trusting its size or its kind.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::secrets::Secrets;
use crate::text::{clip, ends, join_ends};

/// How far past a cut is read, so that a secret which lies across it is recognised.
const MARGIN_BYTES: u64 = 32 << 10;

/// Opens a file that a job wrote under `folder`, unless it is a pipe, or a link to something only Galley may read.
pub fn read_planted(path: &Path, folder: &Path) -> io::Result<File> {
    let real = path.canonicalize()?;
    if !real.starts_with(folder) || !real.is_file() || real.starts_with(folder.join(".git")) {
        return Err(io::Error::other("it is not a plain file"));
    }
    File::open(real)
}

/// About `limit` bytes from the two ends of a file of any size, redacted before they are cut.
pub fn excerpt(path: &Path, limit: usize) -> io::Result<String> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    if length <= limit as u64 + 2 * MARGIN_BYTES {
        return Ok(clip(&redacted(&fs::read(path)?), limit).into_owned());
    }
    let (head_bytes, tail_bytes) = ends(limit);
    let head = redacted(&read_range(&file, 0..head_bytes as u64 + MARGIN_BYTES)?);
    let tail_start = length - tail_bytes as u64 - MARGIN_BYTES;
    let tail = redacted(&read_range(&file, tail_start..length)?);
    Ok(join_ends(
        &head[..head.floor_char_boundary(head_bytes)],
        length - limit as u64,
        &tail[tail.ceil_char_boundary(tail.len().saturating_sub(tail_bytes))..],
    ))
}

fn read_range(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes)
}

fn redacted(bytes: &[u8]) -> String {
    Secrets::default()
        .redact(&String::from_utf8_lossy(bytes))
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cut_leaves_half_a_secret() {
        let token = format!("ghp_{}", "q7".repeat(18));
        for middle in [100, 100_000] {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, format!("{token}{}{token}", " ".repeat(middle))).unwrap();
            let text = excerpt(file.path(), 45).unwrap();
            assert!(text.starts_with("[redacted]") && text.ends_with("[redacted]"));
        }
    }
}
