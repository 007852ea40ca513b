//! Set-up on the base, which is trusted more than any other job: it reaches any host, and gets `setup.pass_env`.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::account::Account;
use super::environment::{self, Variables};
use super::launcher::Sandbox;
use super::network::Learning;
use crate::secrets::{Scanned, SecretKind, Secrets, Stream, files_named_in};

const CHUNK_BYTES: usize = 64 << 10;
/// What overwrites each byte of a login, so that a file keeps its layout.
const FILLER: u8 = b'x';

/// The time in which set-up runs on the base. No other job may run meanwhile.
pub struct BaseSetup {
    pub sandbox: Sandbox,
    /// The secrets that no later job may find.
    logins: Option<Secrets>,
    _copies: Option<TempDir>,
    _learning: Option<Learning>,
}

impl Sandbox {
    /// Gives set-up on another tree the hosts that it used on the base, until the result is dropped.
    pub fn for_later_setup(&self) -> Option<Learning> {
        self.firewall.as_ref()?.unseal()
    }

    /// Whether this machine can keep jobs from hosts.
    pub fn confines_network(&self) -> bool {
        self.firewall.is_some()
    }

    /// Opens the network, and hands out the logins, until the result is ended. The hosts that are used stay reachable.
    pub fn for_base_setup(&self) -> Result<BaseSetup> {
        let mut setup = BaseSetup {
            sandbox: self.clone(),
            logins: None,
            _copies: None,
            _learning: self.firewall.as_ref().map(|firewall| firewall.learn()),
        };
        if !self.setup_pass_env.is_empty() {
            let copies = tempfile::tempdir_in(&self.supervision.scratch)?;
            let logins = lend(&self.setup_pass_env, copies.path(), self.account.as_ref())?;
            setup.sandbox.env.extend(logins);
            setup.logins = Secrets::default().only_in(&self.setup_pass_env, &self.pass_env);
            setup._copies = Some(copies);
        }
        Ok(setup)
    }
}

impl BaseSetup {
    /// Overwrites the logins wherever set-up has left them, as package managers do in settings, logs and caches.
    pub async fn end(self) -> Result<()> {
        let Some(logins) = self.logins.clone() else {
            return Ok(());
        };
        let folders = self.sandbox.project_folders();
        tokio::task::spawn_blocking(move || wipe(&folders, &logins)).await?
    }
}

/// The variables `names`, with copies in `folder` in place of the files that they name. The real ones are often in a
/// folder that only the runner's user can enter.
fn lend(names: &[String], folder: &Path, account: Option<&Account>) -> Result<Variables> {
    let mut variables = environment::of_host();
    variables.retain(|name, _| names.contains(name));
    for value in variables.values_mut() {
        for file in files_named_in(value) {
            // A folder for each, since tools go by a file's name.
            let own_folder = tempfile::tempdir_in(folder)?.keep();
            let copy = own_folder.join(file.file_name().unwrap_or_default());
            fs::copy(&file, &copy)
                .with_context(|| format!("cannot give {} to set-up", file.display()))?;
            Account::give(account, &copy)?;
            *value = value.replace(&*file.to_string_lossy(), &copy.to_string_lossy());
        }
    }
    Ok(variables)
}

fn wipe(folders: &[PathBuf], logins: &Secrets) -> Result<()> {
    for folder in folders.iter().filter(|folder| folder.exists()) {
        for entry in WalkDir::new(folder) {
            let entry = entry.context("cannot search for the logins of `setup.pass_env`")?;
            if entry.file_type().is_file() {
                wipe_file(entry.path(), logins).with_context(|| {
                    let path = entry.path().display();
                    format!("cannot clear {path} of the logins of `setup.pass_env`")
                })?;
            }
        }
    }
    Ok(())
}

fn wipe_file(path: &Path, logins: &Secrets) -> Result<()> {
    let places = places_in(File::open(path)?, logins)?;
    if places.is_empty() {
        return Ok(());
    }
    // Caches are often read-only.
    let permissions = path.metadata()?.permissions();
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    let file = File::options().write(true).open(path)?;
    for (offset, length) in places {
        file.write_all_at(&vec![FILLER; length], offset)?;
    }
    Ok(file.set_permissions(permissions)?)
}

/// The offset and the length of each login in `file`.
fn places_in(mut file: File, logins: &Secrets) -> Result<Vec<(u64, usize)>> {
    let mut places = Vec::new();
    let mut offset = 0;
    let mut note = |scanned: Scanned| {
        // A dependency's own test keys are none of Galley's business.
        let sightings = scanned.sightings.iter();
        for sighting in sightings.filter(|sighting| sighting.kind == SecretKind::Passed) {
            places.push((offset + sighting.span.start as u64, sighting.span.len()));
        }
        offset += scanned.bytes.len() as u64;
    };
    let mut stream = Stream::of_file(logins);
    let mut chunk = vec![0; CHUNK_BYTES];
    while let length @ 1.. = file.read(&mut chunk)? {
        if let Some(scanned) = stream.push(&chunk[..length]) {
            note(scanned);
        }
    }
    note(stream.finish());
    Ok(places)
}
