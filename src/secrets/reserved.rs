//! The cloud credentials that Galley uses for its models.
//!
//! They arrive in the same variables and files that a project's tests might use, so a profile cannot be refused by
//! their names. What Galley has taken for itself is noted here instead, and is given to no job.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use secrecy::{ExposeSecret, SecretString};

use super::known::{MIN_CREDENTIAL_BYTES, Secrets};

static RESERVED: Mutex<Reserved> = Mutex::new(Reserved {
    secrets: BTreeSet::new(),
    files: BTreeSet::new(),
});

struct Reserved {
    secrets: BTreeSet<String>,
    /// Files, and folders of logins, as paths with no links in them.
    files: BTreeSet<PathBuf>,
}

/// Reserves a secret, and has it redacted.
pub fn add_secret(secret: &SecretString) {
    Secrets::default().learn(secret);
    let text = secret.expose_secret();
    if text.len() >= MIN_CREDENTIAL_BYTES {
        lock().secrets.insert(text.to_owned());
    }
}

/// Reserves a file, or a folder with all that is in it.
pub fn add_file(path: &Path) {
    lock().files.extend(resolve(path));
}

pub fn files() -> Vec<PathBuf> {
    lock().files.iter().cloned().collect()
}

/// Whether a variable's `value` holds a reserved secret, or names a reserved file.
pub fn is_in(value: &str) -> bool {
    let has_secret = lock().secrets.iter().any(|secret| value.contains(secret));
    has_secret || covers(Path::new(value))
}

/// Whether `path` is reserved, or lies in a folder that is.
pub fn covers(path: &Path) -> bool {
    let files = files();
    !files.is_empty()
        && resolve(path).is_some_and(|path| files.iter().any(|file| path.starts_with(file)))
}

/// Whether `path` is reserved, or lies in or above something that is.
pub fn overlaps(path: &Path) -> bool {
    covers(path)
        || resolve(path).is_some_and(|path| files().iter().any(|file| file.starts_with(&path)))
}

/// `path` without links. A file that has been set aside is known by its folder.
fn resolve(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    match path.canonicalize() {
        Ok(real) => Some(real),
        Err(_) => Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)),
    }
}

fn lock() -> MutexGuard<'static, Reserved> {
    RESERVED.lock().expect("no holder panics")
}
