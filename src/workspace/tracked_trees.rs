//! Reads which files a tree has. The trees of a run differ in only a few folders, so each folder is read once.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

use super::directory::GitDirectory;
use super::tracked::{Folder, Tracked};
use super::trees::{self, FOLDER_MODE, SUBMODULE_MODE};
use crate::ids::TreeId;

/// A folder that has been read, with the names and ids of the folders in it, which it still lacks.
#[derive(Default)]
struct Unfinished {
    folder: Folder,
    inner: Vec<(OsString, String)>,
}

pub(super) async fn read(directory: &GitDirectory, tree: &TreeId) -> Result<Tracked> {
    // All new folders of one depth are read in one request.
    let mut unfinished = Vec::new();
    let mut ids = vec![tree.0.clone()];
    loop {
        ids.retain(|id| !directory.known_folders().contains_key(id));
        if ids.is_empty() {
            break;
        }
        ids.sort();
        ids.dedup();
        let level = read_level(directory, ids).await?;
        let inner = level.iter().flat_map(|folder| &folder.inner);
        ids = inner.map(|(_, id)| id.clone()).collect();
        unfinished.extend(level);
    }

    let mut known = directory.known_folders();
    for Unfinished { mut folder, inner } in unfinished.into_iter().rev() {
        for (name, id) in inner {
            let inner = &known[&id];
            let submodules = inner.submodules().iter();
            folder
                .submodules
                .extend(submodules.map(|path| Path::new(&name).join(path)));
            if inner.tree().is_some() {
                folder.attributes.extend_from_slice(inner.attributes());
                folder.entries.insert(name, inner.clone());
            }
        }
        known.insert(folder.tree.clone(), Tracked::new(folder));
    }
    Ok(known[&tree.0].clone())
}

async fn read_level(directory: &GitDirectory, ids: Vec<String>) -> Result<Vec<Unfinished>> {
    let mut level = Vec::new();
    level.resize_with(ids.len(), Unfinished::default);
    trees::read_each(directory, &ids, |index, name, entry| {
        let Unfinished { folder, inner } = &mut level[index];
        let name = OsStr::from_bytes(name).to_owned();
        if entry.mode == FOLDER_MODE {
            inner.push((name, entry.id));
        } else if entry.mode == SUBMODULE_MODE {
            folder.submodules.push(name.into());
        } else {
            if name == ".gitattributes" {
                folder.attributes.push(entry.id);
            }
            folder.entries.insert(name, Tracked::default());
        }
    })
    .await?;
    for (unfinished, id) in level.iter_mut().zip(ids) {
        unfinished.folder.tree = id;
    }
    Ok(level)
}
