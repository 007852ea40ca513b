//! Keeps a credential for as long as it lasts, and obtains the next one once, however many requests wait for it.

use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::agent::provider::denial::Denial;

/// How long before its end a credential is replaced, unless that is more than half its life.
const MARGIN: Duration = Duration::from_secs(120);
/// No credential is trusted for longer than a run lasts.
const MAX_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// One try at sending a request.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub http: &'a reqwest::Client,
    /// When the last try was sent, if the provider refused its credential.
    pub refused_at: Option<Instant>,
}

pub struct Issued<T> {
    pub credential: T,
    pub lifetime: Duration,
}

/// A source of new credentials. It has them redacted before it gives them out.
pub trait Issuer<T>: Send + Sync {
    fn issue<'a>(&'a self, http: &'a reqwest::Client) -> BoxFuture<'a, Result<Issued<T>, Denial>>;
}

pub struct Renewing<T> {
    issuer: Box<dyn Issuer<T>>,
    /// The lock is held while the issuer is asked.
    state: Mutex<State<T>>,
}

struct State<T> {
    held: Option<Held<T>>,
    /// The last failure to obtain one, and when it came.
    failure: Option<(Instant, Denial)>,
}

struct Held<T> {
    credential: T,
    obtained_at: Instant,
    /// These two are by the calendar, which unlike an [`Instant`] goes on while a laptop sleeps.
    renew_at: SystemTime,
    expires_at: SystemTime,
}

impl<T: Clone> Renewing<T> {
    pub fn new(issuer: impl Issuer<T> + 'static) -> Self {
        Self {
            issuer: Box::new(issuer),
            state: Mutex::new(State {
                held: None,
                failure: None,
            }),
        }
    }

    pub async fn get(&self, attempt: Attempt<'_>) -> Result<T, Denial> {
        self.get_by(attempt, SystemTime::now).await
    }

    async fn get_by(
        &self,
        attempt: Attempt<'_>,
        clock: impl Fn() -> SystemTime,
    ) -> Result<T, Denial> {
        let waiting_since = Instant::now();
        let mut state = self.state.lock().await;
        if let Some(refused_at) = attempt.refused_at {
            state.held.take_if(|held| held.obtained_at <= refused_at);
        }
        if let Some(held) = state.held.as_ref().filter(|held| clock() < held.renew_at) {
            return Ok(held.credential.clone());
        }
        let denial = match &state.failure {
            Some((failed_at, denial)) if *failed_at > waiting_since => denial.clone(),
            _ => {
                let asked_at = clock();
                match self.issuer.issue(attempt.http).await {
                    Ok(issued) => {
                        let held = state.held.insert(Held::new(issued, asked_at));
                        return Ok(held.credential.clone());
                    }
                    Err(denial) => {
                        state.failure = Some((Instant::now(), denial.clone()));
                        denial
                    }
                }
            }
        };
        match &state.held {
            Some(held) if clock() < held.expires_at => Ok(held.credential.clone()),
            _ => Err(denial),
        }
    }
}

impl<T> Held<T> {
    fn new(issued: Issued<T>, asked_at: SystemTime) -> Self {
        let lifetime = issued.lifetime.min(MAX_LIFETIME);
        let expires_at = asked_at + lifetime;
        Self {
            credential: issued.credential,
            obtained_at: Instant::now(),
            renew_at: expires_at - MARGIN.min(lifetime / 2),
            expires_at,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU32, Ordering};

    use futures_util::future::join_all;

    use super::*;

    /// Issues the numbers from 1 for ten minutes each, and fails after `successes` of them.
    struct Counter {
        calls: Arc<AtomicU32>,
        successes: u32,
    }

    impl Issuer<u32> for Counter {
        fn issue<'a>(
            &'a self,
            _: &'a reqwest::Client,
        ) -> BoxFuture<'a, Result<Issued<u32>, Denial>> {
            Box::pin(async move {
                tokio::task::yield_now().await;
                let credential = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
                if credential > self.successes {
                    return Err(Denial::transient("it is down"));
                }
                Ok(Issued {
                    credential,
                    lifetime: Duration::from_secs(600),
                })
            })
        }
    }

    struct Bench {
        renewing: Renewing<u32>,
        calls: Arc<AtomicU32>,
        http: reqwest::Client,
    }

    impl Bench {
        fn new(successes: u32) -> Self {
            let calls = Arc::<AtomicU32>::default();
            Self {
                renewing: Renewing::new(Counter {
                    calls: calls.clone(),
                    successes,
                }),
                calls,
                http: reqwest::Client::new(),
            }
        }

        /// What three requests get that come together at this second.
        async fn three_at(&self, second: u64, refused_at: Option<Instant>) -> Vec<Option<u32>> {
            let attempt = Attempt {
                http: &self.http,
                refused_at,
            };
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(second);
            let requests = (0..3).map(|_| self.renewing.get_by(attempt, move || time));
            join_all(requests)
                .await
                .into_iter()
                .map(Result::ok)
                .collect()
        }
    }

    #[tokio::test]
    async fn requests_share_one_credential_until_two_minutes_before_its_end() {
        let bench = Bench::new(9);
        assert_eq!(bench.three_at(0, None).await, [Some(1); 3]);
        assert_eq!(bench.three_at(479, None).await, [Some(1); 3]);
        assert_eq!(bench.three_at(480, None).await, [Some(2); 3]);
    }

    #[tokio::test]
    async fn requests_that_were_refused_together_share_one_replacement() {
        let bench = Bench::new(9);
        bench.three_at(0, None).await;
        assert_eq!(bench.three_at(1, Some(Instant::now())).await, [Some(2); 3]);
    }

    #[tokio::test]
    async fn a_failure_is_shared_too_and_the_old_credential_serves_while_it_lasts() {
        let bench = Bench::new(1);
        bench.three_at(0, None).await;
        assert_eq!(bench.three_at(599, None).await, [Some(1); 3]);
        assert_eq!(bench.three_at(600, None).await, [None; 3]);
        assert_eq!(bench.calls.load(Ordering::Relaxed), 3);
    }
}
