//! Waiting for a provider that is overloaded or out of reach.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::time::Instant;

use super::stop::Cause;
use crate::host::now;

/// How long one outage is waited out before the task is paused.
pub const PATIENCE: Duration = Duration::from_secs(15 * 60);
const SHORTEST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(60);

/// The delays between tries during an outage. The proxy and the conversation share one, so that their waits do not
/// multiply.
#[derive(Clone, Default)]
pub struct Backoff(Arc<Mutex<Option<Outage>>>);

struct Outage {
    began: Instant,
    /// The sum of the delays so far.
    waited: Duration,
}

impl Backoff {
    /// How long to wait before another try, or `None` if waiting will not mend `cause` in time.
    pub fn delay_after(&self, cause: &Cause) -> Option<Duration> {
        let resume_at = match *cause {
            Cause::Outage { resume_at, .. } => resume_at.unwrap_or_default(),
            Cause::Quota { resume_at, .. } => resume_at?,
            _ => return None,
        };
        let mut outage = self.outage();
        let outage = outage.get_or_insert_with(|| Outage {
            began: Instant::now(),
            waited: Duration::ZERO,
        });
        let asked_for = Duration::from_secs(resume_at.saturating_sub(now()));
        let time_left = PATIENCE.saturating_sub(outage.waited.max(outage.began.elapsed()));
        if time_left.is_zero() || asked_for > time_left {
            return None;
        }
        // Waiting as long as all earlier waits together doubles the delay each time.
        let doubled = outage.waited.clamp(SHORTEST_DELAY, LONGEST_DELAY);
        let delay = doubled.min(time_left).max(asked_for);
        outage.waited += delay;
        Some(delay)
    }

    /// Notes that the provider has answered, so that a later outage gets the whole patience again.
    pub fn reset(&self) {
        *self.outage() = None;
    }

    fn outage(&self) -> MutexGuard<'_, Option<Outage>> {
        self.0.lock().expect("no holder panics")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outage(resume_at: Option<u64>) -> Cause {
        Cause::Outage {
            detail: String::new(),
            resume_at,
        }
    }

    #[test]
    fn an_outage_is_waited_out_for_fifteen_minutes_and_then_afresh_after_an_answer() {
        let backoff = Backoff::default();
        let delays: Vec<_> = std::iter::from_fn(|| backoff.delay_after(&outage(None))).collect();
        assert_eq!(delays.iter().sum::<Duration>(), PATIENCE);
        assert_eq!(delays.iter().max(), Some(&LONGEST_DELAY));
        backoff.reset();
        assert_eq!(backoff.delay_after(&outage(None)), Some(SHORTEST_DELAY));
    }

    #[test]
    fn the_providers_own_time_is_kept_if_it_is_near() {
        let backoff = Backoff::default();
        assert_eq!(backoff.delay_after(&outage(Some(now() + 7200))), None);
        assert!(backoff.delay_after(&outage(Some(now() + 300))) > Some(Duration::from_secs(290)));
    }

    #[test]
    fn an_error_that_will_not_pass_is_not_waited_for() {
        assert_eq!(
            Backoff::default().delay_after(&Cause::Declined(String::new())),
            None
        );
    }
}
