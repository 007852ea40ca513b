//! The ending that an error gives a run.

use crate::forge::is_transient;
use crate::input::{InvalidInput, Problem};
use crate::secrets::Secrets;
use crate::task::{Ending, Outcome};

/// A user's mistake is `invalid`, an outage is `paused`, and any other error is `failed`.
pub fn ending_of(error: &anyhow::Error, secrets: &Secrets) -> Ending {
    let ending = if let Some(problem) = error.downcast_ref::<Problem>() {
        Outcome::Invalid.because(problem.to_string())
    } else if let Some(mistake) = error.downcast_ref::<InvalidInput>() {
        Outcome::Invalid.because(mistake.to_string())
    } else if is_transient(error) {
        Outcome::Paused.because(with_causes(error))
    } else {
        Outcome::Failed.because(with_causes(error))
    };
    Ending {
        reason: secrets.redact(&ending.reason).into_owned(),
        ..ending
    }
}

fn with_causes(error: &anyhow::Error) -> String {
    let sentences: Vec<_> = error.chain().map(ToString::to_string).collect();
    sentences.join(". ")
}
