//! Whether the files that set Galley up will reach a run, which reads them from the default branch.

use std::fs;
use std::path::Path;

use super::Diagnosis;
use super::proposal::WORKFLOW;
use crate::contract::Files;
use crate::workspace::Git;

pub const PROFILES: [&str; 4] = [
    ".galley/quality.yaml",
    ".galley/quality.yml",
    ".galley/environment.yaml",
    ".galley/environment.yml",
];

/// A warning of the profiles and the workflow on disk that `git add` would pass over.
pub async fn ignored(root: &Path) -> Option<Diagnosis> {
    let mut arguments = vec!["check-ignore", "--"];
    arguments.extend(
        PROFILES
            .iter()
            .chain([&WORKFLOW])
            .filter(|path| root.join(path).exists()),
    );
    // Git fails if none is ignored, and never names a file that it tracks.
    let paths = Git::at(root, &arguments).text().await.ok()?;
    let paths: Vec<_> = paths.lines().collect();
    Some(Diagnosis::warning(
        "git",
        format!(
            "it ignores {}, so no run would see that",
            paths.join(" and ")
        ),
        format!("Run `git add --force {}`, and commit.", paths.join(" ")),
    ))
}

/// A warning of the profiles that are not on disk as they are in `head`.
pub fn uncommitted(root: &Path, head: &Files) -> Option<Diagnosis> {
    let differs = |path: &&str| {
        let on_disk = fs::read(root.join(path)).ok();
        let on_disk = on_disk.map(|bytes| String::from_utf8_lossy(&bytes).replace('\r', ""));
        on_disk != head.text.get(*path).map(|text| text.replace('\r', ""))
    };
    let paths: Vec<_> = PROFILES.into_iter().filter(differs).collect();
    (!paths.is_empty()).then(|| {
        Diagnosis::warning(
            "git",
            format!(
                "not committed: {}. Runs read profiles from the default branch",
                paths.join(" and ")
            ),
            "Commit, and push to the default branch.",
        )
    })
}
