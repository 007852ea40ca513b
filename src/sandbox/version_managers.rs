//! Lets jobs install a pinned toolchain, although they cannot write the version manager's folder.
//!
//! Jobs get a folder of their own in its place, inside their home. It has the real one's layout, with links for
//! files, so what is installed is there at no cost, and what set-up adds goes when the run ends.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::account::Account;
use super::environment::Variables;

/// A version manager that installs what a project pins as soon as it is used.
struct Manager {
    /// The variable that names its folder.
    variable: &'static str,
    /// The place of the jobs' own folder in their home.
    own_folder: &'static str,
    treatment: fn(&DirEntry) -> Treatment,
}

const MANAGERS: [Manager; 2] = [
    Manager {
        variable: "RUSTUP_HOME",
        own_folder: ".rustup",
        treatment: rustup_treatment,
    },
    Manager {
        variable: "UV_PYTHON_INSTALL_DIR",
        own_folder: ".uv-python",
        treatment: uv_treatment,
    },
];

const RUST_COMPILERS: [&str; 3] = ["bin/clippy-driver", "bin/rustc", "bin/rustdoc"];

/// What the jobs' folder has in place of an entry of the real one.
enum Treatment {
    Nothing,
    Folder,
    Link,
    Copy,
    /// A script that runs the real program, and tells it that its toolchain is the jobs' own.
    SysrootShim,
}

/// rustup adds a component inside a toolchain, and rewrites its lists in place. The compilers would look for an added
/// target in the real toolchain.
fn rustup_treatment(entry: &DirEntry) -> Treatment {
    let path = entry.path();
    let is_list = entry.depth() == 1
        || path.parent().is_some_and(|folder| {
            folder.ends_with("lib/rustlib") || folder.ends_with("update-hashes")
        });
    if entry.depth() == 1 && (path.ends_with("downloads") || path.ends_with("tmp")) {
        Treatment::Nothing
    } else if entry.file_type().is_dir() && !path.ends_with("share/doc/rust/html") {
        Treatment::Folder
    } else if RUST_COMPILERS
        .iter()
        .any(|compiler| path.ends_with(compiler))
    {
        Treatment::SysrootShim
    } else if entry.file_type().is_file() && is_list {
        Treatment::Copy
    } else {
        Treatment::Link
    }
}

/// uv has a folder for each Python, and its lock and downloads in hidden entries.
fn uv_treatment(entry: &DirEntry) -> Treatment {
    if entry.depth() > 1 {
        Treatment::Link
    } else if entry.file_name().as_encoded_bytes().starts_with(b".") {
        Treatment::Nothing
    } else if entry.file_type().is_dir() {
        Treatment::Folder
    } else {
        Treatment::Link
    }
}

/// Points the managers in `env` at folders in the jobs' `home`, unless jobs may write theirs as one of `shared`.
pub fn redirect(
    env: &mut Variables,
    home: &Path,
    shared: &[PathBuf],
    account: Option<&Account>,
) -> Result<()> {
    for manager in &MANAGERS {
        let Some(named) = env.get(manager.variable) else {
            continue;
        };
        let real = fs::canonicalize(named).unwrap_or_else(|_| named.into());
        if shared.iter().any(|folder| real.starts_with(folder)) {
            continue;
        }
        let own = home.join(manager.own_folder);
        if own.symlink_metadata().is_err() {
            mirror(manager, &real, &own, account)
                .with_context(|| format!("cannot mirror {} for jobs", real.display()))?;
        }
        env.insert(manager.variable.into(), own.display().to_string());
    }
    Ok(())
}

fn mirror(manager: &Manager, real: &Path, own: &Path, account: Option<&Account>) -> io::Result<()> {
    fs::create_dir(own)?;
    Account::give(account, own)?;
    let mut entries = WalkDir::new(real).min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        // What Galley cannot list, the manager could not use either.
        let Ok(entry) = entry else { continue };
        let path = own.join(entry.path().strip_prefix(real).map_err(io::Error::other)?);
        let treatment = (manager.treatment)(&entry);
        if entry.file_type().is_dir() && !matches!(treatment, Treatment::Folder) {
            entries.skip_current_dir();
        }
        match treatment {
            Treatment::Nothing => continue,
            Treatment::Folder => fs::create_dir(&path)?,
            Treatment::Link => symlink(entry.path(), &path)?,
            Treatment::SysrootShim => write_sysroot_shim(entry.path(), &path)?,
            Treatment::Copy => fs::write(&path, fs::read(entry.path())?)?,
        }
        Account::give(account, &path)?;
    }
    Ok(())
}

fn write_sysroot_shim(real: &Path, shim: &Path) -> io::Result<()> {
    let real = quote(real)?;
    let sysroot = quote(shim.ancestors().nth(2).unwrap_or(shim))?;
    let script = format!(
        r#"#!/bin/sh
case " $* " in *" --sysroot"*) exec {real} "$@" ;; esac
exec {real} "$@" --sysroot {sysroot}
"#
    );
    fs::write(shim, script)?;
    fs::set_permissions(shim, Permissions::from_mode(0o755))
}

fn quote(path: &Path) -> io::Result<String> {
    let text = path.to_string_lossy();
    Ok(shlex::try_quote(&text)
        .map_err(io::Error::other)?
        .into_owned())
}
