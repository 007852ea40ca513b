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
