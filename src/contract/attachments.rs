//! What an issue points at: its uploads, and the repository's files that it links.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Of each kind.
pub const MAX_UPLOADS: usize = 8;
/// How much of each linked file a prompt holds. Agents can read the rest in the checkout.
pub const MAX_LINKED_BYTES: usize = 16_000;

/// What was uploaded to an issue, as far as its address tells.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum UploadKind {
    Image,
    File,
}

impl UploadKind {
    pub fn max_bytes(self) -> usize {
        match self {
            // Both vendors take an image of this size, also once it is encoded.
            Self::Image => 3_500_000,
            // GitHub takes no larger one.
            Self::File => 25_000_000,
        }
    }
}

/// The images and files that belong to the contract.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attachments {
    /// By path, as the base had them when the contract was drawn up.
    pub files: BTreeMap<String, String>,
    /// The id of each image's content, by URL. A later run uses an image only if it gets the same again.
    pub images: BTreeMap<String, String>,
    /// The logs and other text files that were uploaded, by URL.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub texts: BTreeMap<String, String>,
}
