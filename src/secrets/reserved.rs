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
    /// Paths with no links in them.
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

pub fn add_file(path: &Path) {
    lock().files.extend(resolve(path));
}

pub fn files() -> Vec<PathBuf> {
    lock().files.iter().cloned().collect()
}

/// Whether a variable's `value` holds a reserved secret, or names a reserved file.
pub fn is_in(value: &str) -> bool {
    let reserved = lock();
    reserved.secrets.iter().any(|secret| value.contains(secret))
        || resolve(Path::new(value)).is_some_and(|path| reserved.files.contains(&path))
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
