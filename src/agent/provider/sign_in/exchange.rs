//! One request to a service that gives out tokens, and the reading of its answer.

use std::net::IpAddr;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;

use super::renewing::Issued;
use crate::agent::provider::denial::Denial;
use crate::secrets::Secrets;
use crate::text::one_line;

pub const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
pub const JWT_TYPE: &str = "urn:ietf:params:oauth:token-type:jwt";

const TIMEOUT: Duration = Duration::from_secs(30);
/// How long a token is used whose answer names no lifetime.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(300);
/// The faults that AWS reports with a 400 although they pass.
const TRANSIENT_CODES: [&str; 2] = ["IDPCommunicationError", "Throttling"];
const METADATA_NAMES: [&str; 3] = ["metadata", "metadata.goog", "metadata.google.internal"];
/// The metadata services that are not at a link-local address: Alibaba's, Azure's, two of AWS's, and Google's.
const METADATA_ADDRESSES: [&str; 5] = [
    "100.100.100.200",
    "168.63.129.16",
    "fd00:ec2::254",
    "fd00:ec2::23",
    "fd20:ce::254",
];
const MIN_SIGNATURE_BYTES: usize = 40;
const MAX_CLAIM_CHARS: usize = 200;

pub struct Exchange {
    service: &'static str,
    request: RequestBuilder,
    /// What the user can do if the service refuses.
    fix: String,
}

impl Exchange {
    pub fn new(service: &'static str, request: RequestBuilder, fix: impl Into<String>) -> Self {
        Self {
            service,
            request,
            fix: fix.into(),
        }
    }

    /// Adds to the fix who `jwt` says that the job is. That is what the service's rule has to match.
    pub fn showing(mut self, jwt: &SecretString) -> Self {
        if let (Some(subject), Some(audience)) = (claim(jwt, "sub"), claim(jwt, "aud")) {
            self.fix +=
                &format!(" The job's subject is `{subject}`, and the audience `{audience}`.");
        }
        self
    }

    pub fn with_json(self, body: &Value) -> Self {
        self.with_body("application/json", body.to_string())
    }

    pub fn with_form(self, fields: &[(&str, &str)]) -> Self {
        let mut form = form_urlencoded::Serializer::new(String::new());
        let body = form.extend_pairs(fields).finish();
        self.with_body("application/x-www-form-urlencoded", body)
    }

    fn with_body(mut self, kind: &str, body: String) -> Self {
        self.request = self.request.header(CONTENT_TYPE, kind).body(body);
        self
    }

    /// Sends the request, and gives what `read` finds in the text of a successful answer.
    pub async fn read<T>(self, read: impl FnOnce(&str) -> Option<T>) -> Result<T, Denial> {
        let service = self.service;
        let (http, request) = self.request.timeout(TIMEOUT).build_split();
        let request = request.map_err(|error| unreachable(service, error))?;
        refuse_metadata(request.url())?;
        let response = http.execute(request).await;
        let response = response.map_err(|error| unreachable(service, error))?;
        let status = response.status();
        let text = response.text().await;
        let text = text.map_err(|error| unreachable(service, error))?;
        if status.is_success() {
            // The text is not quoted, since it may hold a token in a form that is not known.
            return read(&text).ok_or_else(|| {
                Denial::new(
                    format!("{service} answered without a token"),
                    "Check its address.",
                )
            });
        }
        let reason = reason_in(&text);
        let cause = format!("{service} answered {status}{reason}");
        let is_transient = matches!(status.as_u16(), 408 | 429 | 500..)
            || TRANSIENT_CODES.iter().any(|code| reason.contains(code));
        Err(if is_transient {
            Denial::transient(cause)
        } else {
            Denial::new(cause, self.fix)
        })
    }

    /// Sends the request, and reads OAuth's usual answer.
    pub async fn access_token(self) -> Result<Issued<SecretString>, Denial> {
        self.read(|text| {
            let answer: Value = serde_json::from_str(text).ok()?;
            let seconds = match &answer["expires_in"] {
                Value::String(digits) => digits.parse().ok(),
                number => number.as_u64(),
            };
            Some(Issued {
                credential: token(answer["access_token"].as_str()?)?,
                lifetime: seconds.map_or(ASSUMED_LIFETIME, Duration::from_secs),
            })
        })
        .await
    }
}

/// A token that Galley has just obtained. It is redacted from now on.
///
/// Of a JWT only the signature is secret. A long run obtains dozens, and a search for the whole of each would be slow.
pub fn token(text: &str) -> Option<SecretString> {
    let text = text.trim();
    let secret = match text.split('.').collect::<Vec<_>>()[..] {
        [head, _, signature]
            if head.starts_with("eyJ") && signature.len() >= MIN_SIGNATURE_BYTES =>
        {
            signature
        }
        _ => text,
    };
    Secrets::default().learn(&secret.into());
    (!text.is_empty()).then(|| text.into())
}

/// How long it is until a time that is written as in RFC 3339.
pub fn time_until(time: &str) -> Option<Duration> {
    let left = jiff::Timestamp::now().duration_until(time.parse().ok()?);
    Some(left.try_into().unwrap_or_default())
}

/// What a JWT says under `name`. The signature is not checked.
pub fn claim(jwt: &SecretString, name: &str) -> Option<String> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(jwt.expose_secret().split('.').nth(1)?);
    let claims: Value = serde_json::from_slice(&claims.ok()?).ok()?;
    Some(one_line(claims[name].as_str()?, MAX_CLAIM_CHARS))
}

/// Refuses an address at which a cloud hands its machines their credentials. Those are the runner's, not the job's.
pub fn refuse_metadata(url: &Url) -> Result<(), Denial> {
    let host = url.host_str().unwrap_or_default();
    let host = host.trim_matches(['[', ']']).trim_end_matches('.');
    let is_metadata = match host.parse().map(|address: IpAddr| address.to_canonical()) {
        Ok(address) if METADATA_ADDRESSES.contains(&address.to_string().as_str()) => true,
        Ok(IpAddr::V4(address)) => address.is_link_local(),
        Ok(IpAddr::V6(address)) => address.is_unicast_link_local(),
        Err(_) => METADATA_NAMES.contains(&host),
    };
    if is_metadata {
        return Err(Denial::new(
            format!("{host} is a cloud's metadata service, which Galley never asks"),
            "Sign in with the job's OIDC identity, or with a key.",
        ));
    }
    Ok(())
}

fn unreachable(service: &str, error: reqwest::Error) -> Denial {
    let is_invalid = error.is_builder();
    let error = anyhow::Error::from(error.without_url());
    let cause = format!("{service} cannot be reached: {error:#}");
    if is_invalid {
        Denial::new(cause, "Check its address.")
    } else {
        Denial::transient(cause)
    }
}

/// The reason in an error of OAuth, Anthropic, OpenAI, Google or AWS, after a colon. Nothing for any other text.
fn reason_in(text: &str) -> String {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct AwsResponse {
        error: AwsError,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct AwsError {
        code: String,
        message: String,
    }
    if let Ok(AwsResponse { error }) = quick_xml::de::from_str(text) {
        return format!(": {}: {}", error.code, error.message);
    }
    let json: Value = serde_json::from_str(text).unwrap_or_default();
    ["/error", "/error/message", "/error_description", "/message"]
        .iter()
        .filter_map(|place| json.pointer(place)?.as_str())
        .flat_map(|part| [": ", part])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This only reads the addresses. Nothing is sent.
    #[test]
    fn a_metadata_service_is_known_however_its_address_is_spelt() {
        for host in [
            "169.254.0.1",
            "0xa9fe0001",
            "[::ffff:169.254.0.1]",
            "[fe80::1]",
            "[fd00:ec2:0::254]",
            "Metadata.Google.Internal.",
        ] {
            let url = format!("http://{host}/").parse().unwrap();
            assert!(refuse_metadata(&url).is_err(), "{host}");
        }
        for host in ["127.0.0.1", "10.0.0.1", "[fd12::1]", "metadata.example"] {
            let url = format!("http://{host}/").parse().unwrap();
            assert_eq!(refuse_metadata(&url), Ok(()), "{host}");
        }
    }

    #[test]
    fn each_services_reason_is_found() {
        let aws = "<ErrorResponse><Error><Type>Sender</Type><Code>AccessDenied</Code><Message>No</Message></Error></ErrorResponse>";
        for (text, reason) in [
            (aws, ": AccessDenied: No"),
            (
                r#"{"error": "invalid_grant", "error_description": "No"}"#,
                ": invalid_grant: No",
            ),
            (r#"{"error": {"code": 403, "message": "No"}}"#, ": No"),
            ("<html>A proxy's page</html>", ""),
        ] {
            assert_eq!(reason_in(text), reason);
        }
    }
}
