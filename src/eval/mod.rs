//! Tests of agents' behaviour, and what is built on them: tuning a prompt, and learning standards from a task.
//!
//! Only `agents` and `trial` start an agent. The rest works on what they saw.

mod agents;
mod budget;
pub mod capture;
mod case;
mod history;
pub mod learn;
mod proposal;
mod recording;
pub mod render;
mod replay;
mod results;
mod statistics;
mod suite;
#[cfg(test)]
mod tests;
mod trial;
pub mod tune;

use serde::Serialize;
use sha2::{Digest, Sha256};

pub use agents::Agents;
pub use case::{Case, Role, WrittenCase};
pub use history::History;
pub use proposal::Proposal;
pub use replay::replay;
pub use results::{Batch, CaseResult, Mode, Run};
pub use suite::Suite;
pub use trial::{Plan, Runner};

/// Long enough to tell versions of a case apart.
fn digest_bytes(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn digest(value: &impl Serialize) -> String {
    digest_bytes(&serde_json::to_vec(value).expect("it has only string keys"))
}
