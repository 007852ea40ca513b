//! Why Galley could not get a credential, and what to do about it.

use crate::secrets::Secrets;
use crate::text::one_line;

const MAX_CAUSE_CHARS: usize = 600;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{cause}. {fix}")]
pub struct Denial {
    /// A clause, with no secret in it.
    pub cause: String,
    /// One or more sentences.
    pub fix: String,
    /// Whether the same request may succeed later.
    pub is_transient: bool,
    /// Whether all that is wrong is that this machine has no credential.
    pub is_absence: bool,
}

impl Denial {
    pub fn new(cause: impl AsRef<str>, fix: impl Into<String>) -> Self {
        let cause = one_line(&Secrets::default().redact(cause.as_ref()), MAX_CAUSE_CHARS);
        Self {
            cause: cause.trim_end_matches(['.', ' ']).to_owned(),
            fix: fix.into(),
            is_transient: false,
            is_absence: false,
        }
    }

    pub fn no_credential(cloud: &str, fix: impl Into<String>) -> Self {
        Self {
            is_absence: true,
            ..Self::new(format!("there is no credential for {cloud}"), fix)
        }
    }

    pub fn transient(cause: impl AsRef<str>) -> Self {
        Self {
            is_transient: true,
            ..Self::new(cause, "Check the runner's network, or try again later.")
        }
    }
}
