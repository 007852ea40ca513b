//! What the proxy tells a turn while it runs: signs of life, the provider's last error, and a reason to stop.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::SetOnce;
use tokio::time::Instant;

use super::stop::Cause;

#[derive(Clone)]
pub struct Monitor(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    stop: SetOnce<Cause>,
}

struct State {
    silent_since: Instant,
    last_error: Option<Cause>,
}

impl Monitor {
    pub fn start() -> Self {
        let state = State {
            silent_since: Instant::now(),
            last_error: None,
        };
        Self(Arc::new(Shared {
            state: Mutex::new(state),
            stop: SetOnce::new(),
        }))
    }

    pub fn note_activity(&self) {
        self.excuse_silence(Duration::ZERO);
    }

    /// Keeps a wait of Galley's own from counting as the model's silence.
    pub fn excuse_silence(&self, duration: Duration) {
        let mut state = self.state();
        state.silent_since = state.silent_since.max(Instant::now() + duration);
    }

    pub fn silent_since(&self) -> Instant {
        self.state().silent_since
    }

    /// Keeps an error that the program may recover from. If it does not, this is why the turn failed.
    pub fn note_error(&self, cause: Cause) {
        self.state().last_error = Some(cause);
    }

    pub fn clear_error(&self) {
        self.state().last_error = None;
    }

    pub fn last_error(&self) -> Option<Cause> {
        self.state().last_error.clone()
    }

    /// Ends the turn. The first cause stands.
    pub fn stop(&self, cause: Cause) {
        self.0.stop.set(cause).ok();
    }

    pub fn stop_cause(&self) -> Option<Cause> {
        self.0.stop.get().cloned()
    }

    pub async fn stopped(&self) {
        self.0.stop.wait().await;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().expect("no holder panics")
    }
}
