//! A loopback proxy that keeps the model key away from the agent.
//!
//! An agent's shell can read its program's environment. So the program gets a throwaway token, good only for the
//! model endpoints, on this port, until the turn ends.

use std::sync::Arc;

use anyhow::Result;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use http::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONNECTION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING,
};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use secrecy::ExposeSecret;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::meter::{Meter, Tally};
use super::stop::Cause;
use super::{Key, KeyKind};
use crate::host::now;
use crate::sandbox::Job;

const API_KEY: HeaderName = HeaderName::from_static("x-api-key");
const ANTHROPIC_PATHS: &[&str] = &["/v1/messages", "/v1/messages/count_tokens", "/v1/models"];
const OPENAI_PATHS: &[&str] = &[
    "/responses",
    "/responses/compact",
    "/chat/completions",
    "/models",
];
/// A shorter wait is left to the program. No quota lasts longer than a month.
const MAX_WAIT_SECONDS: u64 = 90;
const MAX_QUOTA_SECONDS: u64 = 31 * 86_400;
/// Above both providers' own limits.
const MAX_REQUEST_BYTES: usize = 64 << 20;

/// A running proxy. It stops listening when dropped.
pub struct Endpoint {
    kind: KeyKind,
    pub url: String,
    pub token: String,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Endpoint {
    /// Points `job` here, through the vendor's usual variables.
    pub fn announce(&self, job: &mut Job) {
        job.set(self.kind.base_url_variable(), &self.url);
        job.set(self.kind.variable(), &self.token);
    }
}

struct Proxy {
    key: Key,
    token: String,
    http: reqwest::Client,
    meter: Meter,
}

pub async fn serve(key: Key, http: &reqwest::Client, meter: &Meter) -> Result<Endpoint> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let (kind, url) = (key.kind, format!("http://{}", listener.local_addr()?));
    let token = format!("galley-{}", uuid::Uuid::new_v4().simple());
    let proxy = Proxy {
        key,
        token: token.clone(),
        http: http.clone(),
        meter: meter.clone(),
    };
    let app = axum::Router::new()
        .fallback(forward)
        .with_state(Arc::new(proxy));
    let server = axum::serve(
        listener.tap_io(|stream| drop(stream.set_nodelay(true))),
        app,
    );
    Ok(Endpoint {
        kind,
        url,
        token,
        _server: AbortOnDropHandle::new(tokio::spawn(server.into_future())),
    })
}

async fn forward(State(proxy): State<Arc<Proxy>>, request: Request) -> Result<Response, Response> {
    let (
        Key {
            kind,
            secret,
            base_url,
        },
        (head, body),
    ) = (&proxy.key, request.into_parts());
    let mut headers = head.headers;
    let shown = [headers.remove(API_KEY), headers.remove(AUTHORIZATION)];
    if !shown
        .iter()
        .flatten()
        .any(|value| value.as_bytes().ends_with(proxy.token.as_bytes()))
    {
        return Err(refuse(
            StatusCode::UNAUTHORIZED,
            "this is not the token of this run",
        ));
    }
    let paths = if *kind == KeyKind::OpenAi {
        OPENAI_PATHS
    } else {
        ANTHROPIC_PATHS
    };
    let Some(path) = head
        .uri
        .path_and_query()
        .filter(|it| paths.contains(&it.path()))
    else {
        return Err(refuse(
            StatusCode::NOT_FOUND,
            "only the model endpoints are served",
        ));
    };
    let (name, scheme) = if *kind == KeyKind::Anthropic {
        (API_KEY, "")
    } else {
        (AUTHORIZATION, "Bearer ")
    };
    let credential =
        HeaderValue::try_from(format!("{scheme}{}", secret.expose_secret())).map_err(|_| {
            refuse(
                StatusCode::UNAUTHORIZED,
                "the key holds characters that no key has",
            )
        })?;
    // Without compression, so that the meter can read the answer.
    for hop in [
        ACCEPT_ENCODING,
        HOST,
        CONNECTION,
        CONTENT_LENGTH,
        TRANSFER_ENCODING,
    ] {
        headers.remove(hop);
    }
    headers.insert(name, credential);

    let body = to_bytes(body, MAX_REQUEST_BYTES)
        .await
        .map_err(|it| refuse(StatusCode::PAYLOAD_TOO_LARGE, it))?;
    if let Some(spent) = proxy.meter.exhausted() {
        proxy.meter.trip(spent);
        return Err(refuse(
            StatusCode::PAYMENT_REQUIRED,
            "the task's limit is reached",
        ));
    }
    let price = serde_json::from_slice::<ModelOf>(&body)
        .ok()
        .and_then(|it| proxy.meter.price(&it.model));
    let url = format!("{}{path}", base_url.trim_end_matches('/'));
    let upstream = proxy
        .http
        .request(head.method, url)
        .headers(headers)
        .body(body)
        .send()
        .await;
    let upstream = upstream.map_err(|it| {
        refuse(
            StatusCode::BAD_GATEWAY,
            anyhow::Error::from(it.without_url()),
        )
    })?;

    let (status, mut headers) = (upstream.status(), upstream.headers().clone());
    for hop in [CONNECTION, TRANSFER_ENCODING] {
        headers.remove(hop);
    }
    if status == StatusCode::TOO_MANY_REQUESTS {
        let body = upstream.bytes().await.unwrap_or_default();
        if let Some(quota) = quota(&headers, &body, now()) {
            proxy.meter.trip(quota);
        }
        return Ok((status, headers, body).into_response());
    }
    let is_stream = headers
        .get("content-type")
        .is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"));
    let mut tally = Tally::new(&proxy.meter, price, is_stream);
    let stream = upstream
        .bytes_stream()
        .inspect(move |chunk| chunk.iter().for_each(|chunk| tally.push(chunk)));
    Ok((status, headers, Body::from_stream(stream)).into_response())
}

#[derive(serde::Deserialize)]
struct ModelOf {
    model: String,
}

/// A limit that lasts too long to wait for. Codex would sleep through it, and neither program tells when it ends.
fn quota(headers: &HeaderMap, body: &Bytes, now: u64) -> Option<Cause> {
    let header = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
    let error = &serde_json::from_slice::<serde_json::Value>(body).unwrap_or_default()["error"];
    let is_rejected = headers
        .get("anthropic-ratelimit-unified-status")
        .is_some_and(|it| it == "rejected");
    let at = header("anthropic-ratelimit-unified-reset")
        .filter(|_| is_rejected)
        .or(error["resets_at"].as_u64());
    let reset = at.or(header("retry-after")
        .or(error["resets_in_seconds"].as_u64())
        .map(|wait| now.saturating_add(wait)))?;
    let message = crate::text::one_line(error["message"].as_str().unwrap_or("429"), 300);
    (reset > now + MAX_WAIT_SECONDS)
        .then(|| Cause::Quota(message, Some(reset.min(now + MAX_QUOTA_SECONDS))))
}

/// In the shape that both providers' clients read.
fn refuse(status: StatusCode, why: impl std::fmt::Display) -> Response {
    let error = serde_json::json!({"type": "error", "error": {"type": "api_error", "message": format!("Galley: {why:#}")}});
    (status, error.to_string()).into_response()
}
