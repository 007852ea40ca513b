//! Finds what may be paths in commands, variables' values, scripts and error messages.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// What stands between a path and its neighbours, besides white space.
const SEPARATORS: &str = ":=,;'\"‘’`()<>|&\\";
/// What a shell would expand.
const EXPANSIONS: [char; 5] = ['$', '*', '?', '{', '['];
/// A compiler's options that are joined to their path.
const JOINED_OPTIONS: [&str; 2] = ["-I", "-L"];

/// Every word of `text` that may be a path. Of one such as `/agents/$ROLE.sh`, it is the folder that is certain.
pub fn paths_in(text: &str) -> BTreeSet<PathBuf> {
    find(text, |_| true)
}

/// Those of [`paths_in`] that are absolute. In a whole script they are few, so this is far quicker.
pub fn absolute_paths_in(text: &str) -> BTreeSet<PathBuf> {
    let mut paths = find(text, |word| matches!(word.as_bytes(), [b'/' | b'-', ..]));
    paths.retain(|path| path.is_absolute());
    paths
}

fn find(text: &str, is_candidate: impl Fn(&&str) -> bool) -> BTreeSet<PathBuf> {
    // A path with a space in it is a quoted word, or the whole text.
    let quoted = shlex::split(text).unwrap_or_default();
    let pieces = text.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c));
    let words = pieces.chain(quoted.iter().map(String::as_str));
    let words = words.chain([text]).filter(is_candidate);
    words.filter_map(to_path).collect()
}

fn to_path(word: &str) -> Option<PathBuf> {
    let word = JOINED_OPTIONS
        .iter()
        .find_map(|option| word.strip_prefix(option))
        .unwrap_or(word);
    let is_rest_of_url = word.starts_with("//") && !word.starts_with("///");
    let certain = match word.split_once(EXPANSIONS) {
        Some((start, _)) => start.rsplit_once('/')?.0,
        None => word,
    };
    (!certain.is_empty() && !is_rest_of_url).then(|| certain.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_in_lists_options_quotes_and_before_a_variable() {
        let cases = [
            ("/a/lib:/b/lib", "/b/lib"),
            ("-O2 -I/a/include", "/a/include"),
            ("run --config=/a/b.toml", "/a/b.toml"),
            ("sh '/my agents/run.sh'", "/my agents/run.sh"),
            ("/my certs/ca.pem", "/my certs/ca.pem"),
            ("sh /agents/play-$GALLEY_ROLE.sh", "/agents"),
            ("file:///a/index", "/a/index"),
            ("cat: /a/b: Permission denied", "/a/b"),
        ];
        for (text, path) in cases {
            for found in [paths_in(text), absolute_paths_in(text)] {
                assert!(found.contains(&PathBuf::from(path)), "{text}");
            }
        }
    }

    #[test]
    fn a_url_or_a_path_below_a_variable_is_no_absolute_path() {
        let paths = paths_in("curl https://srv/data $HOME/data ${HOME}/data");
        assert!(paths.iter().all(|path| path.is_relative()), "{paths:?}");
    }
}
