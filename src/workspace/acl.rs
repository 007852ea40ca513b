//! POSIX access control lists, which runners may put on a checkout.
//!
//! Under one, the group's bits of a mode only limit the list's entries, so `chmod g+w` lets nobody write.

use std::io;
use std::path::Path;

use rustix::fs::{XattrFlags, lgetxattr, lgetxattr_query, lremovexattr, lsetxattr};

/// The attribute with a file's own list, and the one with the list that a folder's new entries inherit.
const ACCESS: &str = "system.posix_acl_access";
const DEFAULT: &str = "system.posix_acl_default";

/// The lists of one file or folder, as the kernel encodes them.
#[derive(PartialEq)]
pub struct Acl {
    access: Option<Vec<u8>>,
    default: Option<Vec<u8>>,
}

impl Acl {
    /// The lists of `path`, or `None` if it has none.
    pub fn of(path: &Path, is_folder: bool) -> Option<Self> {
        let access = read(path, ACCESS);
        let default = if is_folder { read(path, DEFAULT) } else { None };
        (access.is_some() || default.is_some()).then_some(Self { access, default })
    }

    /// Makes these the lists of `path`.
    pub fn restore(&self, path: &Path, is_folder: bool) -> io::Result<()> {
        if Self::of(path, is_folder).as_ref() == Some(self) {
            return Ok(());
        }
        remove_all(path);
        if let Some(list) = &self.access {
            lsetxattr(path, ACCESS, list, XattrFlags::empty())?;
        }
        if let Some(list) = &self.default
            && is_folder
        {
            lsetxattr(path, DEFAULT, list, XattrFlags::empty())?;
        }
        Ok(())
    }
}

/// Removes the list of `path` itself, so that its mode alone counts. Most files have none, and that is an error.
pub fn remove_own(path: &Path) {
    let _ = lremovexattr(path, ACCESS);
}

/// Like [`remove_own`], and new entries inherit no list either.
pub fn remove_all(path: &Path) {
    remove_own(path);
    let _ = lremovexattr(path, DEFAULT);
}

fn read(path: &Path, attribute: &str) -> Option<Vec<u8>> {
    let length = lgetxattr_query(path, attribute).ok()?;
    let mut list = vec![0; length];
    let length = lgetxattr(path, attribute, &mut list[..]).ok()?;
    list.truncate(length);
    Some(list)
}
