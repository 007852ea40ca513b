//! A sandbox with some limits lifted, which shows whether they are what fails a test of the base.
//!
//! Only the base's code may run in it. Reads stay confined, and it is without the credentials of `pass_env`.

use std::path::PathBuf;

use super::environment;
use super::launcher::{Lifted, Sandbox};
use super::words::paths_in;
use crate::secrets::Secrets;

impl Sandbox {
    /// This sandbox without the `lifted` limits. `None` if a credential would stay in reach, because a variable of
    /// `pass_env` names a file that lies among those that jobs write.
    pub fn lift(&self, lifted: Lifted) -> Option<Self> {
        let mut sandbox = self.clone();
        sandbox.lifted = Some(lifted);
        sandbox.files.writes_anywhere = true;
        let toolchains: Vec<_> = environment::toolchains(&self.env).collect();
        for name in self.pass_env.iter().filter(|name| *name != "PATH") {
            let Some(value) = self.env.get(name) else {
                continue;
            };
            if Secrets::default().redact(value) != *value {
                sandbox.env.remove(name);
            }
            let mut paths = paths_in(value);
            paths.retain(|path| !toolchains.contains(path));
            for path in paths {
                sandbox.withhold(path)?;
            }
        }
        Some(sandbox)
    }

    /// Takes back what was given because a variable names it. `None` if that cannot be done.
    fn withhold(&mut self, named: PathBuf) -> Option<()> {
        let Ok(path) = self.checkout.join(named).canonicalize() else {
            return Some(());
        };
        let folders = self.project_folders();
        if folders.iter().any(|folder| path.starts_with(folder)) {
            return path.is_dir().then_some(());
        }
        self.files.readable.remove(&path);
        if path.is_file() {
            self.files.withheld.insert(path);
        }
        Some(())
    }
}
