//! AWS's signatures and frames, written from its specifications and with none of the libraries that Galley uses for them.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, Mac};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::server::{Request, header};

pub const REGION: &str = "eu-west-1";

/// The id of the key that a request says it is signed with.
pub fn key_id(request: &Request) -> Option<&str> {
    let credential =
        header(request, "authorization").strip_prefix("AWS4-HMAC-SHA256 Credential=")?;
    credential.split('/').next()
}

/// Whether `request` was signed just now for Bedrock in [`REGION`], with `secret`.
pub fn is_signed_with(request: &Request, secret: &str) -> bool {
    let time = header(request, "x-amz-date");
    let [earliest, latest] = [-5, 5].map(|minutes| {
        let limit = Timestamp::now() + SignedDuration::from_mins(minutes);
        limit.strftime("%Y%m%dT%H%M%SZ").to_string()
    });
    let scope = format!("{}/{REGION}/bedrock/aws4_request", &time[..8]);

    // These have to be signed, and Galley signs no others.
    let mut names: Vec<&str> = request.headers().keys().map(|name| name.as_str()).collect();
    names.retain(|name| ["content-type", "host"].contains(name) || name.starts_with("x-amz"));
    names.sort();
    let mut canonical = vec![
        request.method().to_string(),
        request.uri().path().replace('%', "%25").replace(':', "%3A"),
        request.uri().query().unwrap_or_default().to_owned(),
    ];
    canonical.extend(
        names
            .iter()
            .map(|name| format!("{name}:{}", header(request, name))),
    );
    canonical.extend([String::new(), names.join(";"), hash(request.body())]);

    let to_sign = format!(
        "AWS4-HMAC-SHA256\n{time}\n{scope}\n{}",
        hash(canonical.join("\n"))
    );
    let mut key = format!("AWS4{secret}").into_bytes();
    for part in scope.split('/').chain([&*to_sign]) {
        let mac = Hmac::<Sha256>::new_from_slice(&key).unwrap();
        key = mac.chain_update(part).finalize().into_bytes().to_vec();
    }
    let signature: String = key.iter().map(|byte| format!("{byte:02x}")).collect();
    let expected = format!(
        "/{scope}, SignedHeaders={}, Signature={signature}",
        names.join(";")
    );
    (&*earliest..&*latest).contains(&time) && header(request, "authorization").ends_with(&expected)
}

fn hash(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// The frames for a stream of server-sent events.
pub fn frames(stream: &str) -> Vec<u8> {
    let events = stream
        .lines()
        .filter_map(|line| line.strip_prefix("data: "));
    events.flat_map(frame).collect()
}

fn frame(event: &str) -> Vec<u8> {
    const TEXT: u8 = 7;
    let mut headers = Vec::new();
    for (name, value) in [
        (":message-type", "event"),
        (":event-type", "chunk"),
        (":content-type", "application/json"),
    ] {
        headers.push(name.len() as u8);
        headers.extend(name.bytes());
        headers.extend([TEXT, 0, value.len() as u8]);
        headers.extend(value.bytes());
    }
    let payload = json!({"bytes": BASE64_STANDARD.encode(event)}).to_string();
    let lengths = [16 + headers.len() + payload.len(), headers.len()];
    let mut frame: Vec<u8> = lengths
        .iter()
        .flat_map(|&length| (length as u32).to_be_bytes())
        .collect();
    frame.extend(crc32(&frame));
    frame.extend(headers);
    frame.extend(payload.bytes());
    frame.extend(crc32(&frame));
    frame
}

fn crc32(bytes: &[u8]) -> [u8; 4] {
    let mut sum = u32::MAX;
    for &byte in bytes {
        sum ^= u32::from(byte);
        for _ in 0..8 {
            sum = (sum >> 1) ^ (0xEDB8_8320 * (sum & 1));
        }
    }
    (!sum).to_be_bytes()
}
