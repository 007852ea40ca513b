//! Reads a provider's error, and sorts it by what can be done about it.

use std::sync::LazyLock;

use http::{HeaderMap, StatusCode};
use regex::Regex;
use serde_json::Value;

use super::backoff::PATIENCE;
use super::stop::Cause;
use crate::text::pattern;

/// No quota lasts longer than a month.
const MAX_QUOTA_SECONDS: u64 = 31 * 86_400;

/// A kind of error: the codes that name it, and the wording of errors that have no code of their own.
///
/// A code also stands for those that end in it, as `spend_limit_exceeded` does for `project_spend_limit_exceeded`.
struct Kind {
    codes: &'static [&'static str],
    phrases: &'static [&'static str],
    cause: fn(String) -> Cause,
}

/// The errors that the HTTP status does not tell apart. Most arrive as a 400 or a 429. The codes are from the vendors'
/// SDKs, the two programs and the gateway LiteLLM.
const KINDS: &[Kind] = &[
    Kind {
        codes: &["ExpiredTokenException"],
        phrases: &[
            "bearer token has expired",
            "security token included in the request is expired",
        ],
        cause: |_| Cause::Expired,
    },
    // Google words its limits for a minute as a quota that is exceeded.
    Kind {
        codes: &["RESOURCE_EXHAUSTED"],
        phrases: &[],
        cause: |detail| Cause::Outage {
            detail,
            resume_at: None,
        },
    },
    Kind {
        codes: &[
            "billing_error",
            "billing_not_active",
            "budget_exceeded",
            "credit_balance_exhausted",
            "insufficient_quota",
            "organization_usage_limit_exceeded",
            "spend_limit_exceeded",
            "spend_limit_reached",
        ],
        phrases: &[
            "api usage limits",
            "budget exceeded",
            "budget has been exceeded",
            "credit balance",
            "exceeded budget",
            "exceededbudget",
            "insufficient balance",
            "insufficient credit",
            "quota exceeded",
            "spend limit",
            "spending limit",
        ],
        cause: Cause::NoCredit,
    },
    Kind {
        codes: &["usage_limit_exceeded", "usage_limit_reached"],
        phrases: &["too many tokens per day", "usage limit"],
        cause: |detail| Cause::Quota {
            detail,
            resume_at: None,
        },
    },
    Kind {
        codes: &[
            "bio_policy",
            "content_filter",
            "content_policy_violation",
            "cyber_policy",
            "invalid_prompt",
            "misalignment_policy_violation",
            "refusal",
        ],
        phrases: &["content filter", "usage policy"],
        cause: Cause::Declined,
    },
    Kind {
        codes: &["model_access_denied", "model_not_found"],
        phrases: &[],
        cause: Cause::UnknownModel,
    },
    Kind {
        codes: &[
            "context_length_exceeded",
            "prompt_too_long",
            "request_too_large",
        ],
        phrases: &["context window", "input is too long", "prompt is too long"],
        cause: Cause::ContextFull,
    },
    // OpenAI sends this as a rate limit when one request is larger than a minute's allowance.
    Kind {
        codes: &[],
        phrases: &["request too large"],
        cause: Cause::BadRequest,
    },
    Kind {
        codes: &[
            "authentication_error",
            "authentication_failed",
            "expired_key",
            "invalid_api_key",
            "permission_error",
        ],
        phrases: &[],
        cause: Cause::BadCredential,
    },
];

/// The codes of a bad request, for an error that comes inside a stream and so has no status.
const BAD_REQUEST_CODES: &[&str] = &[
    "data_residency_mismatch",
    "image_",
    "invalid_",
    "not_found_error",
    "unsupported_",
    "validationException",
];

/// An error as a provider sent it, or as an agent's program passed it on.
#[derive(Debug, Default)]
pub struct ProviderError {
    pub status: Option<u16>,
    pub codes: Vec<String>,
    pub message: String,
    /// When to come back, in seconds since 1970.
    pub resume_at: Option<u64>,
}

impl ProviderError {
    pub fn from_response(status: StatusCode, headers: &HeaderMap, body: &[u8], now: u64) -> Self {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        // Google answers a request for a stream with a list.
        let json = json.get(0).unwrap_or(&json);
        let mut error = Self::from_json(json.get("error").unwrap_or(json));
        error.codes.extend(aws_code(headers));
        if error.message.is_empty() {
            error.message = format!("{status} {}", String::from_utf8_lossy(body));
        }
        error.status = Some(status.as_u16());
        error.resume_at = resume_at(headers, &json["error"], now);
        error
    }

    /// Reads the object that both vendors put under `error`.
    pub fn from_json(error: &Value) -> Self {
        let places = [
            "/code",
            "/details/error_code",
            "/error_code",
            "/status",
            "/type",
        ];
        let codes = places
            .iter()
            .filter_map(|place| error.pointer(place)?.as_str());
        let message = error["message"].as_str().or(error["Message"].as_str());
        Self {
            codes: codes.map(String::from).collect(),
            message: message.unwrap_or_default().to_owned(),
            ..Self::default()
        }
    }

    /// Reads a program's sentence about an error, which may quote the status and the code.
    pub fn from_prose(message: &str) -> Self {
        static STATUS: LazyLock<Regex> = LazyLock::new(|| pattern("status:? ([45][0-9]{2})"));
        static CODE: LazyLock<Regex> = LazyLock::new(|| pattern("[a-z]+(?:_[a-z]+)+"));
        Self {
            status: STATUS
                .captures(message)
                .and_then(|groups| groups[1].parse().ok()),
            codes: CODE
                .find_iter(message)
                .map(|code| code.as_str().to_owned())
                .collect(),
            message: message.to_owned(),
            resume_at: None,
        }
    }

    /// Sorts the error by its code, or else by its wording, or else by its status.
    pub fn cause(&self, now: u64) -> Cause {
        let detail = match self.codes.first() {
            Some(code) if self.message.is_empty() => code.clone(),
            _ => self.message.clone(),
        };
        let resume_at = self.resume_at;
        if let Some(kind) = self.kind_by_code().or_else(|| self.kind_by_wording()) {
            return match (kind.cause)(detail) {
                Cause::Quota { detail, .. } => Cause::Quota { detail, resume_at },
                Cause::Outage { detail, .. } => Cause::Outage { detail, resume_at },
                cause => cause,
            };
        }
        let is_long = resume_at.is_some_and(|time| time > now + PATIENCE.as_secs());
        match self.status {
            Some(401 | 403) => Cause::BadCredential(detail),
            Some(402) => Cause::NoCredit(detail),
            Some(413) => Cause::ContextFull(detail),
            Some(429) if is_long => Cause::Quota { detail, resume_at },
            Some(408 | 409 | 429 | 500..) => Cause::Outage { detail, resume_at },
            Some(_) => Cause::BadRequest(detail),
            None if self.has_bad_request_code() => Cause::BadRequest(detail),
            None => Cause::Outage { detail, resume_at },
        }
    }

    fn kind_by_code(&self) -> Option<&'static Kind> {
        KINDS.iter().find(|kind| {
            self.codes
                .iter()
                .any(|code| kind.codes.iter().any(|known| code.ends_with(known)))
        })
    }

    fn kind_by_wording(&self) -> Option<&'static Kind> {
        let message = self.message.to_lowercase();
        KINDS
            .iter()
            .find(|kind| kind.phrases.iter().any(|phrase| message.contains(phrase)))
    }

    fn has_bad_request_code(&self) -> bool {
        self.codes.iter().any(|code| {
            BAD_REQUEST_CODES
                .iter()
                .any(|start| code.starts_with(start))
        })
    }
}

/// The code of an error from AWS, which may have an address after it.
fn aws_code(headers: &HeaderMap) -> Option<String> {
    let value = headers.get("x-amzn-errortype")?.to_str().ok()?;
    value.split(':').next().map(String::from)
}

fn resume_at(headers: &HeaderMap, error: &Value, now: u64) -> Option<u64> {
    // A subscription's responses name the next reset even when the limit is not what failed.
    let is_used_up = headers
        .get("anthropic-ratelimit-unified-status")
        .is_some_and(|status| status == "rejected");
    let reset = seconds_in(headers, "anthropic-ratelimit-unified-reset").filter(|_| is_used_up);
    let wait = seconds_in(headers, "retry-after").or(error["resets_in_seconds"].as_u64());
    let time = reset
        .or(error["resets_at"].as_u64())
        .or(wait.map(|wait| now.saturating_add(wait)))?;
    Some(time.min(now + MAX_QUOTA_SECONDS))
}

fn seconds_in(headers: &HeaderMap, name: &str) -> Option<u64> {
    let seconds: f64 = headers.get(name)?.to_str().ok()?.parse().ok()?;
    Some(seconds.ceil() as u64)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const NOW: u64 = 1000;

    fn cause_of(status: u16, retry_after: Option<u64>, error: Value) -> Cause {
        let headers = retry_after.map(|seconds| (http::header::RETRY_AFTER, seconds.into()));
        let body = json!({"error": error}).to_string();
        let status = StatusCode::from_u16(status).unwrap();
        ProviderError::from_response(status, &HeaderMap::from_iter(headers), body.as_bytes(), NOW)
            .cause(NOW)
    }

    #[test]
    fn an_error_that_will_not_pass_is_known_by_its_code_whatever_its_status() {
        let no = String::from("No.");
        let cases = [
            (
                429,
                json!({"code": "project_spend_limit_exceeded", "message": no}),
                Cause::NoCredit(no.clone()),
            ),
            (
                429,
                json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}, "message": no}),
                Cause::NoCredit(no.clone()),
            ),
            (402, json!({"message": no}), Cause::NoCredit(no.clone())),
            (
                403,
                json!({"type": "permission_error", "code": "cyber_policy", "message": no}),
                Cause::Declined(no.clone()),
            ),
            (
                503,
                json!({"code": "model_not_found", "message": no}),
                Cause::UnknownModel(no.clone()),
            ),
            (
                400,
                json!({"code": "context_length_exceeded", "message": no}),
                Cause::ContextFull(no.clone()),
            ),
            (
                404,
                json!({"type": "not_found_error", "message": no}),
                Cause::BadRequest(no.clone()),
            ),
        ];
        for (status, error, expected) in cases {
            assert_eq!(cause_of(status, None, error), expected);
        }
    }

    #[test]
    fn a_gateways_spending_cap_is_no_outage() {
        let errors = [
            json!({"type": "budget_exceeded", "code": "429", "message": "No."}),
            json!({"code": "team_budget_exceeded"}),
            json!({"type": "None", "message": "Budget has been exceeded! Current cost: 2, Max budget: 1"}),
            json!({"message": "Insufficient balance"}),
        ];
        for error in errors {
            assert!(
                matches!(cause_of(429, None, error.clone()), Cause::NoCredit(_)),
                "{error}"
            );
        }
    }

    #[test]
    fn the_clouds_errors_are_sorted_like_the_vendors() {
        let google = br#"[{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Quota exceeded for a minute"}}]"#;
        let status = StatusCode::TOO_MANY_REQUESTS;
        let error = ProviderError::from_response(status, &HeaderMap::new(), google, NOW);
        assert!(matches!(error.cause(NOW), Cause::Outage { .. }));

        for (code, expected) in [
            (
                "ExpiredTokenException:http://internal.example/",
                Cause::Expired,
            ),
            ("AccessDeniedException", Cause::BadCredential("No".into())),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert("x-amzn-errortype", code.parse().unwrap());
            let body = br#"{"Message": "No"}"#;
            let error = ProviderError::from_response(StatusCode::FORBIDDEN, &headers, body, NOW);
            assert_eq!(error.cause(NOW), expected);
        }
    }

    #[test]
    fn a_request_above_the_rate_limit_is_no_outage() {
        let error =
            json!({"code": "rate_limit_exceeded", "message": "Request too large for this model"});
        assert!(matches!(cause_of(429, None, error), Cause::BadRequest(_)));
    }

    #[test]
    fn a_rate_limit_is_a_quota_only_when_it_is_too_long_to_wait_for() {
        let error = json!({"type": "rate_limit_error", "message": "Slow down"});
        assert!(matches!(
            cause_of(429, None, error.clone()),
            Cause::Outage {
                resume_at: None,
                ..
            }
        ));
        assert!(matches!(
            cause_of(429, Some(300), error.clone()),
            Cause::Outage {
                resume_at: Some(1300),
                ..
            }
        ));
        assert!(matches!(
            cause_of(429, Some(7200), error),
            Cause::Quota {
                resume_at: Some(8200),
                ..
            }
        ));
    }

    #[test]
    fn a_programs_prose_is_sorted_by_the_status_and_the_code_that_it_quotes() {
        let prose = [
            "unexpected status 401 Unauthorized",
            r#"{"code": "invalid_prompt"}"#,
            "stream disconnected",
        ];
        assert!(matches!(
            prose.map(|message| ProviderError::from_prose(message).cause(NOW)),
            [
                Cause::BadCredential(_),
                Cause::Declined(_),
                Cause::Outage { .. }
            ]
        ));
    }
}
