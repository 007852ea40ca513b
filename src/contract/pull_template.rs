//! The repository's pull request template.

use crate::lang::Files;
use crate::text::{clip, compiled};

/// It is part of every prompt for the executor.
const MAX_TEMPLATE_BYTES: usize = 8000;

/// Whether GitHub takes `path` for a template, alone or as one of a folder.
pub fn is_pull_template(path: &str) -> bool {
    compiled!(r"(?i-u)^(\.github/|docs/)?pull_request_template(/[ -.0-~]+\.md|\.md|\.txt)?$")
        .is_match(path)
}

/// The template that GitHub would put in a new pull request. From a folder, only a lone one is taken.
pub fn pull_template(files: &Files) -> Option<String> {
    let all = files.text.keys().filter(|path| is_pull_template(path));
    let (in_folder, mut alone): (Vec<_>, Vec<_>) =
        all.partition(|path| path.to_lowercase().contains("template/"));
    // GitHub looks in `.github`, then at the root, then in `docs`.
    alone.sort_by_key(|path| (!path.starts_with(".github/"), path.contains('/')));
    let path = match (&alone[..], &in_folder[..]) {
        ([first, ..], _) | ([], [first]) => first,
        ([], _) => return None,
    };
    let text = files.get(path).ok()?.replace("\r\n", "\n");
    let text = text.trim_start_matches('\u{feff}').trim();
    (!text.is_empty()).then(|| clip(text, MAX_TEMPLATE_BYTES).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The path of the template among `paths`.
    fn chosen(paths: &[&str]) -> Option<String> {
        pull_template(&paths.iter().map(|path| (*path, *path)).collect())
    }

    #[test]
    fn the_template_is_the_one_that_github_would_use() {
        let by_rank = [
            ".github/PULL_REQUEST_TEMPLATE.md",
            "pull_request_template.txt",
            "docs/pull_request_template.md",
            ".github/PULL_REQUEST_TEMPLATE/fix.md",
        ];
        for first in 0..by_rank.len() {
            assert_eq!(chosen(&by_rank[first..]).unwrap(), by_rank[first]);
        }
        assert_eq!(
            chosen(&[by_rank[3], ".github/PULL_REQUEST_TEMPLATE/feature.md"]),
            None
        );
        assert_eq!(chosen(&["web/pull_request_template.md"]), None);
    }
}
