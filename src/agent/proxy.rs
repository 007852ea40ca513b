//! A loopback proxy that keeps the model key away from the agent.
//!
//! An agent's shell can read its program's environment. So the program gets a throwaway token, good only for the
//! model endpoints, on this port, until the turn ends.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use http::header::{AUTHORIZATION, CONNECTION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use http::{HeaderName, HeaderValue, StatusCode};
use secrecy::ExposeSecret;
use tokio::net::TcpListener;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{Key, KeyKind};
use crate::sandbox::Job;

const API_KEY: HeaderName = HeaderName::from_static("x-api-key");
const ANTHROPIC_PATHS: &[&str] = &["/v1/messages", "/v1/messages/count_tokens", "/v1/models"];
const OPENAI_PATHS: &[&str] = &["/responses", "/responses/compact", "/chat/completions", "/models"];
/// Above both providers' own limits.
const MAX_REQUEST_BYTES: usize = 64 << 20;

/// When an agent or its model last showed a sign of life.
#[derive(Clone)]
pub struct Pulse(Arc<Mutex<Instant>>);

impl Pulse {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Instant::now())))
    }

    pub fn beat(&self) {
        *self.0.lock().expect("no holder panics") = Instant::now();
    }

    pub fn last(&self) -> Instant {
        *self.0.lock().expect("no holder panics")
    }
}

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
    pulse: Pulse,
}

pub async fn serve(key: Key, http: &reqwest::Client, pulse: &Pulse) -> Result<Endpoint> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let (kind, url) = (key.kind, format!("http://{}", listener.local_addr()?));
    let token = format!("galley-{}", uuid::Uuid::new_v4().simple());
    let proxy = Proxy { key, token: token.clone(), http: http.clone(), pulse: pulse.clone() };
    let app = axum::Router::new().fallback(forward).with_state(Arc::new(proxy));
    let server = axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), app);
    Ok(Endpoint { kind, url, token, _server: AbortOnDropHandle::new(tokio::spawn(server.into_future())) })
}

async fn forward(State(proxy): State<Arc<Proxy>>, request: Request) -> Result<Response, Response> {
    let (Key { kind, secret, base_url }, (head, body)) = (&proxy.key, request.into_parts());
    let mut headers = head.headers;
    let shown = [headers.remove(API_KEY), headers.remove(AUTHORIZATION)];
    if !shown.iter().flatten().any(|value| value.as_bytes().ends_with(proxy.token.as_bytes())) {
        return Err(refuse(StatusCode::UNAUTHORIZED, "this is not the token of this run"));
    }
    let paths = if *kind == KeyKind::OpenAi { OPENAI_PATHS } else { ANTHROPIC_PATHS };
    let Some(path) = head.uri.path_and_query().filter(|it| paths.contains(&it.path())) else {
        return Err(refuse(StatusCode::NOT_FOUND, "only the model endpoints are served"));
    };
    let (name, scheme) = if *kind == KeyKind::Anthropic { (API_KEY, "") } else { (AUTHORIZATION, "Bearer ") };
    let credential = HeaderValue::try_from(format!("{scheme}{}", secret.expose_secret()))
        .map_err(|_| refuse(StatusCode::UNAUTHORIZED, "the key holds characters that no key has"))?;
    for hop in [HOST, CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING] {
        headers.remove(hop);
    }
    headers.insert(name, credential);

    let body =
        to_bytes(body, MAX_REQUEST_BYTES).await.map_err(|it| refuse(StatusCode::PAYLOAD_TOO_LARGE, it))?;
    let url = format!("{}{path}", base_url.trim_end_matches('/'));
    let upstream = proxy.http.request(head.method, url).headers(headers).body(body).send().await;
    let upstream =
        upstream.map_err(|it| refuse(StatusCode::BAD_GATEWAY, anyhow::Error::from(it.without_url())))?;

    let (status, mut headers, pulse) = (upstream.status(), upstream.headers().clone(), proxy.pulse.clone());
    for hop in [CONNECTION, TRANSFER_ENCODING] {
        headers.remove(hop);
    }
    let stream = upstream.bytes_stream().inspect(move |_| pulse.beat());
    Ok((status, headers, Body::from_stream(stream)).into_response())
}

/// In the shape that both providers' clients read.
fn refuse(status: StatusCode, why: impl std::fmt::Display) -> Response {
    let error = serde_json::json!({"type": "error", "error": {"type": "api_error", "message": format!("Galley: {why:#}")}});
    (status, error.to_string()).into_response()
}
