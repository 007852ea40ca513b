//! `galley report`: an evidence folder as one HTML page.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::terminal::print;
use super::user::all_evidence;
use crate::engine::page::{PAGE, RECORD, page_of};
use crate::input::InvalidInput;
use crate::task::Outcome;

#[derive(clap::Args)]
pub struct Options {
    /// A run's evidence, or a folder of several, of which the latest is taken [default: this repository's runs]
    evidence: Option<PathBuf>,
    /// Where to write the page [default: report.html in the evidence]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn main(options: Options) -> Result<Outcome> {
    let top = match options.evidence {
        Some(folder) => folder,
        None => all_evidence(Path::new(".")).await?,
    };
    let Some(folder) = latest_run(&top) else {
        let top = top.display();
        return Err(InvalidInput(format!(
            "There is no {RECORD} in {top}. Give a run's evidence folder, unpacked."
        ))
        .into());
    };
    let output = options.output.unwrap_or_else(|| folder.join(PAGE));
    fs::write(&output, page_of(&folder)?)
        .with_context(|| format!("cannot write {}", output.display()))?;
    print(&output.display().to_string());
    Ok(Outcome::Skipped)
}

/// The folder at or below `top` whose record was written last.
fn latest_run(top: &Path) -> Option<PathBuf> {
    let entries = WalkDir::new(top).max_depth(3).into_iter().flatten();
    let latest = entries
        .filter(|entry| entry.file_name() == RECORD)
        .max_by_key(|record| record.metadata().ok()?.modified().ok())?;
    latest.path().parent().map(Path::to_owned)
}
