//! Finds the repository's checkout in the job's workspace. `actions/checkout` can put it in a folder, beside others.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// Deep enough for `src/github.com/OWNER/NAME` in a folder such as `go`.
const MAX_DEPTH: usize = 5;

/// The checkout of `repository`, which is `OWNER/NAME`, that is nearest to `workspace`. If no remote has that name,
/// as with a mirror, it is the workspace's own checkout or else the only one. With none, it is `workspace`.
pub fn find(workspace: &Path, repository: &str) -> PathBuf {
    let mut others = Vec::new();
    for depth in 0..=MAX_DEPTH {
        for checkout in checkouts_at(workspace, depth) {
            if is_clone_of(&checkout, repository) {
                return checkout;
            }
            others.push(checkout);
        }
    }
    match &others[..] {
        [only] => only.clone(),
        _ => workspace.to_owned(),
    }
}

fn checkouts_at(workspace: &Path, depth: usize) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(workspace).max_depth(depth).sort_by_file_name();
    walk.into_iter()
        .filter_entry(|entry| entry.depth() == 0 || is_searched(entry))
        .flatten()
        .filter(move |entry| entry.depth() == depth)
        .map(walkdir::DirEntry::into_path)
        .filter(|folder| folder.join(".git/HEAD").is_file())
}

fn is_searched(entry: &walkdir::DirEntry) -> bool {
    entry.file_type().is_dir() && entry.file_name() != ".git" && entry.file_name() != "node_modules"
}

fn is_clone_of(checkout: &Path, repository: &str) -> bool {
    let config = fs::read_to_string(checkout.join(".git/config")).unwrap_or_default();
    let repository = repository.to_lowercase();
    config.to_lowercase().lines().any(|line| {
        let url = line.trim().strip_prefix("url = ").unwrap_or_default();
        let name = url.trim_end_matches('/').trim_end_matches(".git");
        let host = name.strip_suffix(&repository);
        host.is_some_and(|host| host.ends_with(['/', ':']))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where `acme/app` is found among these checkouts, each of which is a folder and its remote.
    fn found_among(checkouts: &[(&str, &str)]) -> PathBuf {
        let workspace = tempfile::tempdir().unwrap();
        for (folder, url) in checkouts {
            let git = workspace.path().join(folder).join(".git");
            fs::create_dir_all(&git).unwrap();
            fs::write(git.join("HEAD"), "").unwrap();
            let config = format!("[remote \"origin\"]\n\turl = {url}\n");
            fs::write(git.join("config"), config).unwrap();
        }
        let found = find(workspace.path(), "acme/app");
        found.strip_prefix(workspace.path()).unwrap().to_owned()
    }

    #[test]
    fn the_repositorys_own_checkout_is_told_from_others() {
        let tools = "https://github.com/not-acme/app";
        let own = "git@github.com:Acme/App.git";
        assert_eq!(found_among(&[("a", tools), ("b/c", own)]), Path::new("b/c"));
        assert_eq!(found_among(&[("", tools), ("b", own)]), Path::new("b"));
        assert_eq!(found_among(&[("", own), ("b", own)]), Path::new(""));
    }

    #[test]
    fn a_checkout_from_a_mirror_is_taken_only_if_it_is_alone() {
        let mirror = "/mirrors/7";
        assert_eq!(found_among(&[("a", mirror)]), Path::new("a"));
        assert_eq!(found_among(&[("a", mirror), ("b", mirror)]), Path::new(""));
    }
}
