//! The last resort for work that can be neither pushed nor saved: a git bundle.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tracing::{info, warn};

use crate::evidence::Evidence;
use crate::forge::{Forge, Store};
use crate::ids::CommitId;
use crate::task::Record;
use crate::workspace::Repository;

const FILE: &str = "work.bundle";

/// Leaves the record's work in the evidence. If that is on the disk that is full, it goes to the temporary folder.
pub async fn bundle_work(
    forge: &impl Forge,
    repository: &Repository,
    record: &Record,
    evidence: &Evidence,
) {
    match write_bundle(forge, repository, record, evidence.path()).await {
        Ok(None) => {}
        Ok(Some(file)) if file.starts_with(evidence.path()) => {
            info!("The work is in the evidence. Get it with: git fetch {FILE} work");
        }
        Ok(Some(file)) => {
            let branch = &record.origin.branch;
            warn!(
                "The work is kept in a bundle. Get it with: git fetch {} work:{branch}",
                file.display()
            );
        }
        Err(error) => warn!("The work could not be bundled: {error:#}"),
    }
}

/// The bundle's path, or `None` if there is no work.
async fn write_bundle(
    forge: &impl Forge,
    repository: &Repository,
    record: &Record,
    evidence: &Path,
) -> Result<Option<PathBuf>> {
    let store = Store::new(repository, forge.remote(), &record.origin.key.to_string());
    let base = &record.origin.base.commit;
    let work = store.commit_unpublished_work(record).await?;
    let Some(work) = work.filter(|work| work.commit != *base) else {
        return Ok(None);
    };
    if let Ok(file) = write_in(evidence, repository, base, &work.commit).await {
        return Ok(Some(file));
    }
    let folder = tempfile::Builder::new()
        .prefix("rescued-by-galley-")
        .tempdir()?;
    let file = write_in(folder.path(), repository, base, &work.commit).await?;
    let _ = folder.keep();
    Ok(Some(file))
}

async fn write_in(
    folder: &Path,
    repository: &Repository,
    base: &CommitId,
    tip: &CommitId,
) -> Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let file = folder.join(FILE);
    repository.bundle(base, tip, &file).await?;
    Ok(file)
}
