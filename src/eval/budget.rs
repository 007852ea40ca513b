//! One spending cap for agents that run at the same time.

use std::cell::RefCell;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::agent::Meter;
use crate::trace::{Allowance, Usage};

/// How soon an agent's proxy knows what the others have spent.
const TICK: Duration = Duration::from_millis(10);

pub struct Budget {
    cap: Allowance,
    /// The meter of every agent that was started.
    meters: RefCell<Vec<Meter>>,
}

impl Budget {
    pub fn new(cap: Allowance) -> Self {
        Self {
            cap,
            meters: RefCell::default(),
        }
    }

    pub fn spent(&self) -> Usage {
        let mut total = Usage::default();
        for meter in self.meters.borrow().iter() {
            total += meter.usage();
        }
        total
    }

    pub fn ensure_left(&self) -> Result<()> {
        match self.cap.reached_by(self.spent()) {
            Some(limit) => bail!("The spending cap `{limit}` is reached."),
            None => Ok(()),
        }
    }

    /// Runs `turn`, whose agent counts on `meter`. Its proxy refuses any request once all together reach the cap.
    pub async fn cover<T>(&self, meter: Meter, turn: impl Future<Output = Result<T>>) -> Result<T> {
        self.meters.borrow_mut().push(meter.clone());
        let result = tokio::select! {
            biased;
            never = self.keep_allowance_current(&meter) => match never {},
            result = turn => result,
        };
        // The agent's own error would name a limit in the profile, and not the cap.
        if result.is_err() {
            self.ensure_left()?;
        }
        result
    }

    /// Allows `meter` what the other agents leave of the cap, again and again.
    async fn keep_allowance_current(&self, meter: &Meter) -> Infallible {
        loop {
            let others = self.spent().since(meter.usage());
            meter.allow(Allowance {
                tokens: self.cap.tokens.saturating_sub(others.tokens()),
                cost_usd: self.cap.cost_usd - others.cost_usd,
            });
            tokio::time::sleep(TICK).await;
        }
    }
}
