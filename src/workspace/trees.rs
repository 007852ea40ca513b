//! Reads and writes git's trees, a folder at a time.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use tokio::io::AsyncReadExt;

use super::directory::{GitDirectory, Service};
use super::git::{Output, read_line};
use super::objects::{self, Header};
use crate::change::Blob;
use crate::ids::TreeId;

pub(super) const FOLDER_MODE: &str = "40000";
pub(super) const SUBMODULE_MODE: &str = "160000";
const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

/// The entries of one tree by name: its files, and the trees of its folders.
pub(super) type Folder = BTreeMap<Vec<u8>, Blob>;

/// What an older and a newer tree have at one path.
pub(super) type Sides = [Option<Blob>; 2];

pub(super) async fn read(directory: &GitDirectory, id: &str) -> Result<Folder> {
    let mut folder = Folder::new();
    read_each(directory, &[id], |_, name, entry| {
        folder.insert(name.to_owned(), entry);
    })
    .await?;
    Ok(folder)
}

/// Hands `each` the path and the entry of everything in `tree` that is no folder, in no particular order.
pub(super) async fn walk(
    directory: &GitDirectory,
    tree: &TreeId,
    mut each: impl FnMut(&[u8], Blob),
) -> Result<()> {
    // All folders of one depth are read in one request.
    let mut folders = vec![(Vec::new(), tree.0.clone())];
    while !folders.is_empty() {
        let (prefixes, ids): (Vec<_>, Vec<_>) = folders.drain(..).unzip();
        read_each(directory, &ids, |index, name, entry| {
            let mut path = [&prefixes[index][..], name].concat();
            if entry.mode == FOLDER_MODE {
                path.push(b'/');
                folders.push((path, entry.id));
            } else {
                each(&path, entry);
            }
        })
        .await?;
    }
    Ok(())
}

/// The path of each entry that is no folder and differs, with what `from` and `to` have there, in git's order.
pub(super) async fn differences(
    directory: &GitDirectory,
    from: &TreeId,
    to: &TreeId,
) -> Result<BTreeMap<Vec<u8>, Sides>> {
    let mut files = BTreeMap::new();
    // The folders of one depth that differ: each side's path, its index among the sides, and its id.
    let mut folders = vec![(Vec::new(), 0, &from.0), (Vec::new(), 1, &to.0)];
    let mut level;
    while !folders.is_empty() {
        let ids: Vec<_> = folders.iter().map(|(.., id)| id).collect();
        let mut entries = BTreeMap::<_, Sides>::new();
        read_each(directory, &ids, |index, name, entry| {
            let (prefix, side, _) = &folders[index];
            let slash = if entry.mode == FOLDER_MODE { "/" } else { "" };
            let path = [prefix, name, slash.as_bytes()].concat();
            entries.entry(path).or_default()[*side] = Some(with_usual_mode(entry));
        })
        .await?;
        entries.retain(|_, [before, after]| before != after);
        files.extend(entries.extract_if(.., |path, _| !path.ends_with(b"/")));
        level = entries;
        folders = Vec::new();
        for (path, sides) in &level {
            for (side, entry) in sides.iter().enumerate() {
                folders.extend(entry.as_ref().map(|entry| (path.clone(), side, &entry.id)));
            }
        }
    }
    Ok(files)
}

/// Some old programs wrote modes such as `100664`, of which git keeps only whether the owner may run the file.
fn with_usual_mode(mut entry: Blob) -> Blob {
    if let [b'1', b'0', _, owner, _, _] = entry.mode.as_bytes() {
        let is_executable = owner % 2 == 1;
        let mode = if is_executable { "100755" } else { "100644" };
        mode.clone_into(&mut entry.mode);
    }
    entry
}

/// Stores `folder` as a tree.
pub(super) async fn write(directory: &GitDirectory, folder: &Folder) -> Result<TreeId> {
    let mut request = Vec::new();
    for (name, Blob { mode, id }) in folder {
        let kind = match mode.as_str() {
            FOLDER_MODE => "tree",
            SUBMODULE_MODE => "commit",
            _ => "blob",
        };
        request.extend(format!("{mode} {kind} {id}\t").bytes());
        request.extend(name);
        request.push(0);
    }
    request.push(0);
    let id = directory.ask(Service::WriteTrees, &request, read_line);
    Ok(TreeId(id.await?))
}

/// Hands `each` the entries of the trees `ids`, with their tree's index and their name.
pub(super) async fn read_each(
    directory: &GitDirectory,
    ids: &[impl AsRef<str>],
    mut each: impl FnMut(usize, &[u8], Blob),
) -> Result<()> {
    let read = async |output: &mut Output| {
        for (index, id) in ids.iter().enumerate() {
            let header = Header::read(output)
                .await?
                .filter(|header| header.kind == "tree")
                .with_context(|| format!("there is no tree {}", id.as_ref()))?;
            let mut content = vec![0; header.size.try_into()?];
            output.read_exact(&mut content).await?;
            read_line(output).await?;
            let mut rest = &content[..];
            while !rest.is_empty() {
                let (name, entry) = take_entry(&mut rest, directory.format.id_bytes())
                    .with_context(|| format!("the tree {} is malformed", header.id))?;
                each(index, name, entry);
            }
        }
        Ok(())
    };
    let request = objects::request("contents", ids);
    directory.ask(Service::ReadObjects, &request, read).await
}

/// Takes the first entry off a tree's `content`: a mode, a space, a name, a zero byte, and an id in binary.
fn take_entry<'a>(content: &mut &'a [u8], id_bytes: usize) -> Option<(&'a [u8], Blob)> {
    let mode = take_until(content, b' ')?;
    let name = take_until(content, 0)?;
    let mut id = String::with_capacity(2 * id_bytes);
    for byte in content.split_off(..id_bytes)? {
        id.push(HEX_DIGITS[usize::from(byte >> 4)].into());
        id.push(HEX_DIGITS[usize::from(byte & 0xf)].into());
    }
    // Some old programs wrote a folder's mode as `040000`.
    let mode = str::from_utf8(mode).ok()?.trim_start_matches('0').into();
    Some((name, Blob { mode, id }))
}

fn take_until<'a>(content: &mut &'a [u8], end: u8) -> Option<&'a [u8]> {
    let length = content.iter().position(|&byte| byte == end)?;
    content.split_off(..=length)?.strip_suffix(&[end])
}
