//! How a run is ended from outside a step.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::task::{Ending, Outcome};

/// A signal to end the running agent or check, with its reason. The engine then saves the work.
#[derive(Clone, Default)]
pub struct Interrupt {
    token: CancellationToken,
    reason: Arc<OnceLock<Ending>>,
    parent: Option<Box<Interrupt>>,
}

impl Interrupt {
    /// An interrupt that a cancelled job, Ctrl-C or a closed terminal raises.
    pub fn on_signals() -> Result<Self> {
        let interrupt = Self::default();
        for kind in [
            SignalKind::interrupt(),
            SignalKind::terminate(),
            SignalKind::hangup(),
        ] {
            let mut signal = signal(kind)?;
            let interrupt = interrupt.clone();
            tokio::spawn(async move {
                signal.recv().await;
                interrupt.raise(Outcome::Paused.because("The run was cancelled."));
            });
        }
        Ok(interrupt)
    }

    /// An interrupt that is raised when this one is, but not the other way round.
    pub fn child(&self) -> Self {
        Self {
            token: self.token.child_token(),
            reason: Arc::default(),
            parent: Some(Box::new(self.clone())),
        }
    }

    /// Raises the interrupt. Of several reasons, the first stands.
    pub fn raise(&self, reason: Ending) {
        self.reason.get_or_init(|| reason);
        self.token.cancel();
    }

    /// Raises the interrupt at `time`, unless the result is dropped before.
    pub fn raise_at(&self, time: Instant, reason: Ending) -> AbortOnDropHandle<()> {
        let interrupt = self.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep_until(time).await;
            interrupt.raise(reason);
        }))
    }

    /// Why the interrupt was raised, if it was.
    pub fn reason(&self) -> Option<Ending> {
        let own = self.reason.get().cloned();
        own.or_else(|| self.parent.as_ref()?.reason())
    }

    pub fn token(&self) -> CancellationToken {
        self.token.clone()
    }
}
