//! Where the results of `galley eval` go, and what they are compared with.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tracing::warn;

use super::terminal::print;
use crate::eval::{History, Mode, Run, render};
use crate::host::variable;
use crate::task::Outcome;

#[derive(clap::Args)]
pub struct OutputOptions {
    /// Compare with the runs in this file, and add this one to it unless it is a replay
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Compare with this history, `--json` output or batch's folder instead
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Also write them as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write a page with each case's trend
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub struct Output<'a> {
    options: &'a OutputOptions,
    history: History,
    baseline: Option<History>,
}

impl<'a> Output<'a> {
    /// Reads the earlier runs. That comes first, so that a mistake does not show after the money is spent.
    pub fn prepare(options: &'a OutputOptions) -> Result<Self> {
        let history = options.history.as_deref().map(History::load_or_start);
        Ok(Self {
            options,
            history: history.transpose()?.unwrap_or_default(),
            baseline: options.baseline.as_deref().map(History::load).transpose()?,
        })
    }

    /// Compares `run`, prints it, and writes it to each file that is asked for.
    pub fn report(mut self, mut run: Run) -> Result<Outcome> {
        let options = self.options;
        self.history.forget_earlier_states_of(&run);
        self.baseline
            .as_ref()
            .unwrap_or(&self.history)
            .compare(&mut run);
        let is_unpaired = run.end_to_end.iter().any(|part| part.comparison.is_none());
        if self.baseline.is_some() && is_unpaired {
            warn!(
                "The baseline has no result of these history cases as they are now, so they are not compared"
            );
        }
        if options.json {
            print(&serde_json::to_string_pretty(&run)?);
        } else {
            print(&render::terminal(&run));
        }
        if let Some(path) = &options.history
            && run.mode != Mode::Replay
        {
            append(path, &History::entry(&run)?)?;
        }
        if let Some(path) = &options.junit {
            write(path, &render::junit(&run))?;
        }
        if let Some(path) = &options.html {
            write(path, &render::html(&run, &self.history)?)?;
        }
        if let Some(path) = variable("GITHUB_STEP_SUMMARY") {
            append(Path::new(&path), &render::markdown(&run))?;
        }
        Ok(run.outcome())
    }
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    write_with(File::options().write(true).truncate(true), path, text)
}

fn append(path: &Path, text: &str) -> Result<()> {
    write_with(File::options().append(true), path, text)
}

/// Writes to a file that is made, with its folders, if it does not exist.
fn write_with(options: &mut OpenOptions, path: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
        .and_then(|()| options.create(true).open(path))
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
