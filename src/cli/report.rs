//! `galley report`: an evidence folder as one HTML page.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::print;
use crate::engine::page::{PAGE, RECORD, page_of};
use crate::task::Outcome;
use crate::workspace::Git;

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
        None => Git::directory_of(".".as_ref()).await?.join("galley"),
    };
    let records = WalkDir::new(&top)
        .max_depth(3)
        .into_iter()
        .flatten()
        .filter(|it| it.file_name() == RECORD);
    let latest = records.max_by_key(|it| it.metadata().ok().and_then(|it| it.modified().ok()));
    let folder = latest
        .as_ref()
        .and_then(|it| it.path().parent())
        .ok_or_else(|| {
            Outcome::Invalid.because(format!(
                "There is no {RECORD} in {}. Give a run's evidence folder, unpacked.",
                top.display()
            ))
        })?;
    let output = options.output.unwrap_or_else(|| folder.join(PAGE));
    fs::write(&output, page_of(folder)?)
        .with_context(|| format!("cannot write {}", output.display()))?;
    print(&output.display().to_string());
    Ok(Outcome::Skipped)
}
