//! The machine that Galley runs on.

/// A variable's value. An empty one is unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

/// In seconds since 1970. Rules never look at the clock: they are given the time.
pub fn now() -> u64 {
    std::time::SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}

/// One client for GitHub and the models. It follows no redirect, which could carry a key to another host.
pub fn http_client() -> anyhow::Result<reqwest::Client> {
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    Ok(builder
        .connect_timeout(std::time::Duration::from_secs(20))
        .build()?)
}

/// Sleeps for one of Galley's own waits: a poll's interval, a delay before a retry, a pause between writes.
///
/// Tests set `GALLEY_TEST_SPEED` to make such waits that many times shorter. Time limits are not waits, and stay.
pub async fn wait(duration: std::time::Duration) {
    let speed: Option<std::num::NonZeroU32> =
        variable("GALLEY_TEST_SPEED").and_then(|speed| speed.parse().ok());
    tokio::time::sleep(speed.map_or(duration, |speed| duration / speed.get())).await;
}
