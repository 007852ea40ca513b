//! Reading what a job left on disk, without trusting its size or its kind.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::text::{ends, join_ends};

/// Opens a file that a job wrote under `folder`, unless it is a pipe, or a link to something only Galley may read.
pub fn read_planted(path: &Path, folder: &Path) -> io::Result<File> {
    let real = path.canonicalize()?;
    if !real.starts_with(folder) || !real.is_file() || real.starts_with(folder.join(".git")) {
        return Err(io::Error::other("it is not a plain file"));
    }
    File::open(real)
}

/// About `limit` bytes from the two ends of a file of any size.
pub fn excerpt(path: &Path, limit: usize) -> io::Result<String> {
    let file = File::open(path)?;
    let Some(left_out) = file
        .metadata()?
        .len()
        .checked_sub(limit as u64)
        .filter(|&bytes| bytes > 0)
    else {
        return Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned());
    };
    let (head, tail) = ends(limit);
    let (mut head, mut tail) = (vec![0; head], vec![0; tail]);
    file.read_exact_at(&mut head, 0)?;
    file.read_exact_at(&mut tail, head.len() as u64 + left_out)?;
    Ok(join_ends(
        &String::from_utf8_lossy(&head),
        left_out,
        &String::from_utf8_lossy(&tail),
    ))
}
