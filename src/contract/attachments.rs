//! What an issue points at: its images, and the repository's files that it links.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Task;
use crate::text::pattern;

pub const MAX_IMAGES: usize = 8;
/// Both vendors take an image of this size, also once it is encoded.
pub const MAX_IMAGE_BYTES: usize = 3_500_000;
const MAX_FILES: usize = 8;
/// Of each file. Agents can read the rest in the checkout.
pub const MAX_LINKED_BYTES: usize = 16_000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attachments {
    /// By path, as the base had them when the contract was drawn up.
    pub files: BTreeMap<String, String>,
    /// The id of each image's content, by URL. A later run uses an image only if it gets the same again.
    pub images: BTreeMap<String, String>,
}

impl Task {
    /// Every address in the task: bare, in a Markdown link, or in an HTML attribute.
    pub fn links(&self) -> Vec<&str> {
        static LINK: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?-u)(?:\]\(<?|\b(?:src|href)=["'])([!#-&*-;=?-~]+)|(https?://[!#-&*-;=?-~]+)"#,
            )
        });
        let texts = [&self.goal, &self.background]
            .into_iter()
            .chain(self.criteria.iter().map(|it| &it.text));
        let links = texts
            .flat_map(|text| LINK.captures_iter(text))
            .filter_map(|it| it.get(1).or(it.get(2)));
        let mut seen = BTreeSet::new();
        links
            .map(|it| it.as_str().trim_end_matches(['.', ',', ':', ';', '`', '*']))
            .filter(|link| seen.insert(*link))
            .collect()
    }

    /// Those of `paths` that it links, relatively or through the repository's page at `web_url`.
    pub fn linked_files<'a>(&self, web_url: &str, paths: &'a BTreeSet<String>) -> Vec<&'a str> {
        let find = |link: &str| {
            let link = percent_decode_str(link.split(['#', '?']).next()?)
                .decode_utf8()
                .ok()?;
            match link.split_once("/blob/") {
                // A branch's name may hold slashes, so the path is the longest ending that exists.
                Some((page, rest))
                    if page.eq_ignore_ascii_case(web_url) || !page.contains("://") =>
                {
                    rest.match_indices('/')
                        .find_map(|(at, _)| paths.get(&rest[at + 1..]))
                }
                _ => paths.get(link.trim_start_matches("./").trim_start_matches('/')),
            }
        };
        self.links()
            .into_iter()
            .filter_map(find)
            .map(String::as_str)
            .take(MAX_FILES)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_repositorys_files_are_found() {
        let body = "See https://github.com/Acme/widgets/blob/topic/x/docs/a%20b.md#L3, [this](./src/lib.rs) and \
            https://github.com/other/widgets/blob/main/README.md. <!-- [hidden](LICENSE) -->";
        let paths = ["docs/a b.md", "src/lib.rs", "README.md", "LICENSE"]
            .map(String::from)
            .into();
        let task = Task::from_issue("Title", body).unwrap();
        assert_eq!(
            task.linked_files("https://github.com/acme/widgets", &paths),
            ["docs/a b.md", "src/lib.rs"]
        );
    }
}
