//! Says in the log that a long command is still running, since its own output goes only to the evidence.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use tracing::info;

const SILENCE: Duration = Duration::from_secs(120);

pub async fn with_signs_of_life<T>(work: impl Future<Output = T>) -> T {
    let say = |elapsed: Duration| info!("    still running after {} min", elapsed.as_secs() / 60);
    reporting_every(SILENCE, say, work).await
}

async fn reporting_every<T>(
    period: Duration,
    mut report: impl FnMut(Duration),
    work: impl Future<Output = T>,
) -> T {
    let started = Instant::now();
    let mut work = pin!(work);
    loop {
        match timeout(period, &mut work).await {
            Ok(result) => return result,
            Err(_) => report(started.elapsed()),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn work_goes_on_between_the_reports() {
        let (sender, mut reports) = mpsc::unbounded_channel();
        let report = |elapsed| sender.send(elapsed).unwrap();
        let awaits_two_reports = async { [reports.recv().await, reports.recv().await] };
        let period = Duration::from_millis(1);
        let [first, second] = reporting_every(period, report, awaits_two_reports).await;
        assert!(first.unwrap() < second.unwrap());
    }
}
