//! Finds the addresses in a task's text, and the repository's files behind them.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;

use crate::text::compiled;

const MAX_FILES: usize = 8;

/// The addresses in `texts`, each once.
pub fn addresses<'a>(texts: &[&'a str]) -> Vec<&'a str> {
    // The class is printable ASCII without quotes, parentheses and angle brackets.
    let link = compiled!(
        r#"(?-u)(?:\]\(<?|\b(?:src|href)=["'])(?<marked>[!#-&*-;=?-~]+)|(?<bare>https?://[!#-&*-;=?-~]+)"#
    );
    let mut seen = BTreeSet::new();
    texts
        .iter()
        .flat_map(|text| link.captures_iter(text))
        .filter_map(|groups| groups.name("marked").or(groups.name("bare")))
        .map(|found| {
            found
                .as_str()
                .trim_end_matches(['.', ',', ':', ';', '`', '*'])
        })
        .filter(|address| seen.insert(*address))
        .collect()
}

/// The first few of `paths` that `addresses` lead to. `web_url` is the repository's page.
pub fn files<'a>(addresses: &[&str], web_url: &str, paths: &'a BTreeSet<String>) -> Vec<&'a str> {
    addresses
        .iter()
        .filter_map(|address| file(address, web_url, paths))
        .map(String::as_str)
        .take(MAX_FILES)
        .collect()
}

fn file<'a>(address: &str, web_url: &str, paths: &'a BTreeSet<String>) -> Option<&'a String> {
    let without_query = address.split(['#', '?']).next()?;
    let address = percent_decode_str(without_query).decode_utf8().ok()?;
    if let Some((page, branch_and_path)) = address.split_once("/blob/")
        && (page.eq_ignore_ascii_case(web_url) || !page.contains("://"))
    {
        // A branch's name may hold slashes, so the path is the longest ending that exists.
        let mut slashes = branch_and_path.match_indices('/');
        return slashes.find_map(|(slash, _)| paths.get(&branch_and_path[slash + 1..]));
    }
    paths.get(address.trim_start_matches("./").trim_start_matches('/'))
}
