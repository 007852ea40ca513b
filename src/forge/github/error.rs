//! The ways in which a request to GitHub fails.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use http::HeaderMap;

use crate::text::one_line;

/// GitHub asks for a minute when it limits a caller without saying for how long.
const DEFAULT_LIMIT_DELAY: Duration = Duration::from_secs(60);
/// Added to the time at which a limit ends, so that the next request is not just too early.
const RESET_MARGIN: Duration = Duration::from_millis(125);

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    /// The request was understood and turned down. Repeating it is useless.
    #[error("GitHub answered {}: {}", .0.status, .0.message)]
    Refused(Refusal),
    /// The request was not carried out, and may be sent again after this time.
    #[error("GitHub's rate limit is reached for {} more seconds", .0.as_secs())]
    Limited(Duration),
    /// The request may or may not have been carried out.
    #[error("GitHub did not answer properly: {0}")]
    Unsure(String),
    /// The answer lacks a field that Galley needs, or has it in another type.
    #[error("GitHub's answer is not what Galley expects: {0}")]
    Unexpected(String),
}

#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
}

impl ApiError {
    /// The error that an answer stands for. Only headers and message tell a limit's 403 from a permission's.
    pub(super) fn of_answer(
        status: u16,
        message: &str,
        headers: &HeaderMap,
        now: SystemTime,
    ) -> Self {
        let is_limit = status == 429 || message.to_lowercase().contains("rate limit");
        match (status, requested_delay(headers, now)) {
            (500.., _) => Self::Unsure(format!("status {status}")),
            (403 | 429, Some(delay)) => Self::Limited(delay),
            _ if is_limit => Self::Limited(DEFAULT_LIMIT_DELAY),
            _ => Self::Refused(Refusal {
                status,
                message: one_line(message, 500),
            }),
        }
    }

    /// Whether waiting may cure it.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Limited(_) | Self::Unsure(_) => true,
            Self::Refused(_) | Self::Unexpected(_) => false,
        }
    }
}

fn requested_delay(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    if let Some(seconds) = number(headers, "retry-after") {
        return Some(Duration::from_secs(seconds));
    }
    if number(headers, "x-ratelimit-remaining")? > 0 {
        return None;
    }
    let reset = Duration::from_secs(number(headers, "x-ratelimit-reset")?);
    let elapsed = now.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(reset.saturating_sub(elapsed).saturating_add(RESET_MARGIN))
}

fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

/// The refusal behind `error`, if that is its cause.
pub fn refusal(error: &anyhow::Error) -> Option<&Refusal> {
    match error.downcast_ref() {
        Some(ApiError::Refused(refusal)) => Some(refusal),
        _ => None,
    }
}

pub fn has_status(error: &anyhow::Error, status: u16) -> bool {
    refusal(error).is_some_and(|refusal| refusal.status == status)
}

/// Whether GitHub refused with `status` and these words. Many of its refusals differ in nothing else.
pub fn is_refusal(error: &anyhow::Error, status: u16, words: &str) -> bool {
    refusal(error)
        .is_some_and(|refusal| refusal.status == status && refusal.message.contains(words))
}

/// `None` in place of a 404.
pub fn if_found<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if has_status(&error, 404) => Ok(None),
        answer => answer.map(Some),
    }
}

/// `None` in place of any refusal.
pub fn if_allowed<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if refusal(&error).is_some() => Ok(None),
        answer => answer.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forbidden(message: &str, headers: &[(&'static str, &str)]) -> String {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1000);
        ApiError::of_answer(403, message, &headers, now).to_string()
    }

    #[test]
    fn a_403_is_a_limit_only_if_its_headers_or_message_say_so() {
        let reset = ("x-ratelimit-reset", "1090");
        let spent = [("x-ratelimit-remaining", "0"), reset];
        let left = [("x-ratelimit-remaining", "7"), reset];
        let errors = [
            forbidden("", &spent),
            forbidden("", &[("retry-after", "2")]),
            forbidden("A secondary rate limit", &left),
            forbidden("Not accessible", &left),
        ];
        insta::assert_snapshot!(errors.join("\n"), @r"
        GitHub's rate limit is reached for 90 more seconds
        GitHub's rate limit is reached for 2 more seconds
        GitHub's rate limit is reached for 60 more seconds
        GitHub answered 403: Not accessible
        ");
    }
}
