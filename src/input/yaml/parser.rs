//! The YAML parser, with limits that keep a hostile file small.

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Location};

use crate::input::problem::MAX_FILE_BYTES;

pub const MAX_DEPTH: usize = 16;
pub const MAX_NODES: usize = 20_000;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Box<Error>> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        coerce_quoted_scalars: true,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_events: 4 * MAX_NODES,
            max_total_scalar_bytes: 2 * MAX_FILE_BYTES,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_NODES },
    };
    // Text pasted from a web page or a chat often has no-break spaces, which YAML takes for letters.
    serde_saphyr::from_str_with_options(&text.replace('\u{a0}', " "), options).map_err(Box::new)
}

/// The line of `location`, if the parser knows it.
pub fn line_of(location: Location) -> Option<usize> {
    usize::try_from(location.line())
        .ok()
        .filter(|&line| line > 0)
}
