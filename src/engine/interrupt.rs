//! How a run is ended from outside a step, and how any error becomes an ending.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::forge::is_transient;
use crate::input::{InvalidInput, Problem};
use crate::secrets::Secrets;
use crate::task::{Ending, Outcome};

/// Raising it ends the running agent or check. The engine then saves the work.
#[derive(Clone, Default)]
pub struct Interrupt {
    token: CancellationToken,
    reason: Arc<OnceLock<Ending>>,
    parent: Option<Box<Interrupt>>,
}

impl Interrupt {
    /// One that a cancelled job, Ctrl-C or a closed terminal raises.
    pub fn on_signals() -> Result<Self> {
        let interrupt = Self::default();
        for kind in [
            SignalKind::interrupt(),
            SignalKind::terminate(),
            SignalKind::hangup(),
        ] {
            let (mut signal, interrupt) = (signal(kind)?, interrupt.clone());
            tokio::spawn(async move {
                signal.recv().await;
                interrupt.raise(Outcome::Paused.because("The run was cancelled."));
            });
        }
        Ok(interrupt)
    }

    /// One that is raised when this one is, but not the other way round.
    pub fn child(&self) -> Self {
        Self {
            token: self.token.child_token(),
            reason: Arc::default(),
            parent: Some(Box::new(self.clone())),
        }
    }

    /// The first reason stands.
    pub fn raise(&self, reason: Ending) {
        self.reason.get_or_init(|| reason);
        self.token.cancel();
    }

    pub fn raise_at(&self, time: Instant, reason: Ending) -> AbortOnDropHandle<()> {
        let interrupt = self.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep_until(time).await;
            interrupt.raise(reason);
        }))
    }

    pub fn reason(&self) -> Option<Ending> {
        self.reason
            .get()
            .cloned()
            .or_else(|| self.parent.as_ref()?.reason())
    }

    pub fn token(&self) -> CancellationToken {
        self.token.clone()
    }
}

pub fn ending_of(error: &anyhow::Error, secrets: &Secrets) -> Ending {
    let ending = match (
        error.downcast_ref::<Ending>(),
        error.downcast_ref::<Problem>(),
    ) {
        (Some(ending), _) => ending.clone(),
        (_, Some(problem)) => Outcome::Invalid.because(problem.to_string()),
        _ if error.is::<InvalidInput>() => Outcome::Invalid.because(error.to_string()),
        _ => {
            let outcome = if is_transient(error) {
                Outcome::Paused
            } else {
                Outcome::Failed
            };
            outcome.because(
                error
                    .chain()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join(". "),
            )
        }
    };
    Ending {
        reason: secrets.redact(&ending.reason).into_owned(),
        ..ending
    }
}
