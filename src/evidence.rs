//! The folder in which a run leaves what it asked, saw and decided. Everything written to it is redacted.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::secrets::Secrets;

#[derive(Clone)]
pub struct Evidence {
    folder: PathBuf,
    secrets: Secrets,
}

impl Evidence {
    pub fn new(folder: PathBuf, secrets: Secrets) -> Self {
        Self { folder, secrets }
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn folder(&self, name: &str) -> Self {
        Self::new(self.folder.join(name), self.secrets.clone())
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(self
            .open(name, false)?
            .write_all(self.secrets.redact(text).as_bytes())?)
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, &(serde_json::to_string_pretty(value)? + "\n"))
    }

    /// A file that grows a line at a time.
    pub fn log(&self, name: &str) -> Result<Log> {
        Ok(Log {
            file: BufWriter::new(self.open(name, true)?),
            secrets: self.secrets.clone(),
        })
    }

    fn open(&self, name: &str, append: bool) -> Result<File> {
        // Artifact uploads refuse several characters that a check's id may hold.
        let name = name.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "-");
        fs::create_dir_all(&self.folder)
            .and_then(|()| {
                File::options()
                    .create(true)
                    .write(true)
                    .append(append)
                    .truncate(!append)
                    .open(self.folder.join(name))
            })
            .with_context(|| format!("cannot write evidence to {}", self.folder.display()))
    }
}

pub struct Log {
    file: BufWriter<File>,
    secrets: Secrets,
}

impl Log {
    pub fn line(&mut self, text: &str) -> Result<()> {
        Ok(writeln!(self.file, "{}", self.secrets.redact(text))?)
    }
}
