//! What an issue points at: its images, and the repository's files that it links.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const MAX_IMAGES: usize = 8;
/// Both vendors take an image of this size, also once it is encoded.
pub const MAX_IMAGE_BYTES: usize = 3_500_000;
/// How much of each linked file a prompt holds. Agents can read the rest in the checkout.
pub const MAX_LINKED_BYTES: usize = 16_000;

/// The images and files that belong to the contract.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attachments {
    /// By path, as the base had them when the contract was drawn up.
    pub files: BTreeMap<String, String>,
    /// The id of each image's content, by URL. A later run uses an image only if it gets the same again.
    pub images: BTreeMap<String, String>,
}
