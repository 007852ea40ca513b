//! When a request is sent again, and how fast writes may follow each other.
//!
//! Octocrab's own retries are off, since they repeat a POST at once and so post things twice.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use tracing::warn;

use super::error::ApiError;
use crate::host::wait;

const TRIES: u32 = 8;
const FIRST_DELAY: Duration = Duration::from_millis(125);
/// A rate limit that lasts longer pauses the task instead.
const MAX_LIMIT_DELAY: Duration = Duration::from_secs(15 * 60);
/// GitHub allows 80 writes a minute. One a second, after a burst, stays within that.
const WRITE_INTERVAL: Duration = Duration::from_secs(1);
const WRITE_BURST: u32 = 19;

/// What is known of a request's earlier tries.
#[derive(Clone, Copy, PartialEq)]
pub enum Earlier {
    NoEffect,
    MayHaveTakenEffect,
}

/// Runs `request` until it succeeds, fails for good, or has been tried often enough.
pub async fn retry<T>(request: impl AsyncFn(Earlier) -> Result<T>) -> Result<T> {
    let mut earlier = Earlier::NoEffect;
    for failures in 0..TRIES - 1 {
        let error = match request(earlier).await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        let delay = match error.downcast_ref() {
            Some(ApiError::Limited(delay)) if *delay <= MAX_LIMIT_DELAY => *delay,
            Some(ApiError::Unsure(_)) => {
                earlier = Earlier::MayHaveTakenEffect;
                FIRST_DELAY * 2u32.pow(failures)
            }
            _ => return Err(error),
        };
        warn!("{error:#}. Trying again");
        wait(delay).await;
    }
    request(earlier).await
}

/// The pace of one token's writes. Clones share it.
#[derive(Clone, Default)]
pub struct Pace {
    /// When the writes so far would be over, had they been sent at the steady rate.
    steady_end: Arc<Mutex<Option<Instant>>>,
}

impl Pace {
    pub async fn wait_for_turn(&self) {
        let delay = self.take_turn(Instant::now());
        if !delay.is_zero() {
            wait(delay).await;
        }
    }

    fn take_turn(&self, now: Instant) -> Duration {
        let mut steady_end = self.steady_end.lock().expect("no holder panics");
        let turn = steady_end.unwrap_or(now).max(now);
        *steady_end = Some(turn + WRITE_INTERVAL);
        (turn - now).saturating_sub(WRITE_INTERVAL * WRITE_BURST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_of_writes_goes_at_once_and_a_minute_holds_eighty_at_most() {
        let pace = Pace::default();
        let now = Instant::now();
        let delays: Vec<_> = (0..81).map(|_| pace.take_turn(now).as_secs()).collect();
        assert_eq!(delays[19], 0);
        assert!(delays[80] > 60);
    }
}
