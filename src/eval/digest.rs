//! Short digests, by which a recording or a history tells the versions of a case or a prompt apart.

use serde::Serialize;
use sha2::{Digest, Sha256};

pub fn digest_bytes(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// The digest of `value` as JSON. Stored digests depend on the names and the order of its fields.
pub fn digest(value: &impl Serialize) -> String {
    digest_bytes(&serde_json::to_vec(value).expect("it has only string keys"))
}
