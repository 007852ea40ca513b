//! The proxy's server: it admits a request, sends it on with the real key, and relays the response.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use http::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING,
};
use http::{HeaderMap, HeaderValue, StatusCode, Uri};
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::warn;

use super::allow_list;
use super::cost::{ReplyEnd, RequestCost};
use super::frames;
use super::request::{self, CheckedBody};
use crate::agent::backoff::Backoff;
use crate::agent::meter::Meter;
use crate::agent::monitor::Monitor;
use crate::agent::provider::{Api, Denial, Key, Outgoing, Route, Unsent, Variable};
use crate::agent::provider_error::ProviderError;
use crate::agent::stop::Cause;
use crate::host::{now, wait};
use crate::sandbox::Job;
use crate::secrets::Secrets;
use crate::text::one_line;

/// Above both providers' own limits.
const MAX_REQUEST_BYTES: usize = 64 << 20;
const MAX_WARNING_CHARS: usize = 300;

/// The proxy for one provider and one turn.
pub struct Proxy {
    pub key: Key,
    pub http: reqwest::Client,
    pub secrets: Secrets,
    pub meter: Meter,
    pub monitor: Monitor,
    pub backoff: Backoff,
}

/// A running proxy's address and token. The proxy ends, with every request in flight, when this is dropped.
pub struct Endpoint {
    pub url: String,
    pub token: String,
    variables: Vec<Variable>,
    _close: DropGuard,
}

impl Endpoint {
    /// Points `job` here, through the provider's usual variables.
    pub fn announce(&self, job: &mut Job) {
        for (name, value) in &self.variables {
            job.set(name, value);
        }
    }

    /// The names of the variables that [`Self::announce`] sets.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|(name, _)| name.as_str())
    }
}

impl Proxy {
    pub async fn listen(self) -> Result<Endpoint> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let closed = CancellationToken::new();
        let url = format!("http://{}", listener.local_addr()?);
        let token = format!("galley-{}", uuid::Uuid::new_v4().simple());
        let endpoint = Endpoint {
            variables: self.key.variables(&url, &token),
            url,
            token,
            _close: closed.clone().drop_guard(),
        };
        let server = Server {
            proxy: self,
            token: endpoint.token.clone(),
            closed: closed.clone(),
            last_warning: Mutex::default(),
        };
        let app = axum::Router::new()
            .fallback(handle)
            .with_state(Arc::new(server));
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::spawn(closed.run_until_cancelled_owned(axum::serve(listener, app).into_future()));
        Ok(endpoint)
    }
}

/// The proxy's own answer to a request that it does not pass on.
struct Refusal(StatusCode, String);

impl Refusal {
    fn new(status: StatusCode, why: impl std::fmt::Display) -> Self {
        Self(status, format!("Galley: {why:#}"))
    }

    /// The answer once the turn is stopped or over. Neither program sends a request again after this status.
    fn turn_is_over() -> Self {
        Self::new(StatusCode::PAYMENT_REQUIRED, "the turn is over")
    }
}

impl IntoResponse for Refusal {
    /// Writes the refusal in the shape that both providers' clients read.
    fn into_response(self) -> Response {
        let Self(status, message) = self;
        let error = json!({"type": "error", "error": {"type": "api_error", "message": message}});
        (status, error.to_string()).into_response()
    }
}

/// A request that did not get a reply.
struct Failed {
    cause: Cause,
    /// Whether the programs would send the request again by themselves.
    invites_retry: bool,
    /// What the program is told, if the request is not sent again.
    response: Response,
}

struct Server {
    proxy: Proxy,
    token: String,
    closed: CancellationToken,
    last_warning: Mutex<String>,
}

async fn handle(State(server): State<Arc<Server>>, request: Request) -> Result<Response, Refusal> {
    let closed = server.closed.clone();
    if closed.is_cancelled() {
        return Err(Refusal::turn_is_over());
    }
    let answered = closed.run_until_cancelled(server.answer(request)).await;
    answered.unwrap_or_else(|| Err(Refusal::turn_is_over()))
}

impl Server {
    async fn answer(self: Arc<Self>, request: Request) -> Result<Response, Refusal> {
        let outgoing = self.admit(&request)?;
        let body = match outgoing.target.route {
            Route::Reply(api) => {
                let body = self.check_body(api, &outgoing, request).await?;
                return self.ask_for_reply(&outgoing, &body).await;
            }
            Route::CountTokens(api) => self.check_body(api, &outgoing, request).await?.bytes,
            Route::ListModels => Bytes::new(),
        };
        Ok(match self.send(&outgoing, body).await {
            Ok(upstream) => relay(
                upstream.status(),
                upstream.headers().clone(),
                Body::from_stream(upstream.bytes_stream()),
            ),
            Err(failed) => failed.response,
        })
    }

    /// Checks the token and the route, and keeps of the headers and the query what the allow-list names.
    fn admit(&self, request: &Request) -> Result<Outgoing, Refusal> {
        let shown = [
            request.headers().get("x-api-key"),
            request.headers().get(AUTHORIZATION),
        ];
        if !shown
            .iter()
            .flatten()
            .any(|value| value.as_bytes().ends_with(self.token.as_bytes()))
        {
            return Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "this is not the token of this run",
            ));
        }
        let target = self.proxy.key.target(request.uri().path());
        let Some(target) = target.filter(|target| target.route.method() == request.method()) else {
            return Err(Refusal::new(
                StatusCode::NOT_FOUND,
                "only the model endpoints are served",
            ));
        };
        Ok(Outgoing {
            target,
            query: allowed_query(request.uri()),
            headers: allowed_headers(request.headers()),
        })
    }

    async fn check_body(
        &self,
        api: Api,
        outgoing: &Outgoing,
        request: Request,
    ) -> Result<CheckedBody, Refusal> {
        let model = outgoing.target.model.clone().map(|model| model.name);
        let body = to_bytes(request.into_body(), MAX_REQUEST_BYTES).await;
        let body = body.map_err(|error| Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error))?;
        // A body may be megabytes long, and this thread has to hear a cancel.
        let checked =
            tokio::task::spawn_blocking(move || request::check(api, model.as_deref(), &body)).await;
        match checked.map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))? {
            Ok(body) => {
                if !body.dropped_fields.is_empty() {
                    self.warn(&format!(
                        "A request goes to the model without {:?}",
                        body.dropped_fields
                    ));
                }
                Ok(body)
            }
            Err(forbidden) => {
                self.warn(&format!("A request to the model is refused: {forbidden}"));
                Err(Refusal::new(StatusCode::BAD_REQUEST, forbidden))
            }
        }
    }

    /// Sends a request that costs money, again and again during an outage. The program only sees a slow reply.
    async fn ask_for_reply(
        self: Arc<Self>,
        outgoing: &Outgoing,
        body: &CheckedBody,
    ) -> Result<Response, Refusal> {
        let Proxy {
            meter,
            monitor,
            backoff,
            ..
        } = &self.proxy;
        loop {
            if let Some(cause) = meter.limit_reached() {
                monitor.stop(cause);
            }
            if monitor.stop_cause().is_some() {
                return Err(Refusal::turn_is_over());
            }
            let cost = RequestCost::open(meter, body, outgoing.target.model.as_ref());
            let failed = match self.send(outgoing, body.bytes.clone()).await {
                Ok(upstream) => return self.relay_reply(upstream, cost).await,
                Err(failed) => failed,
            };
            cost.cancel();
            let cause = failed.cause;
            let Some(delay) = backoff.delay_after(&cause) else {
                // The programs would send these again, although the wait is over or cannot help.
                if failed.invites_retry {
                    monitor.stop(cause.clone());
                }
                self.note_failure(cause);
                return Ok(failed.response);
            };
            self.warn(&format!("Galley waits, since the agent {cause}"));
            monitor.excuse_silence(delay);
            wait(delay).await;
        }
    }

    async fn send(&self, outgoing: &Outgoing, body: Bytes) -> Result<reqwest::Response, Failed> {
        let upstream = match self.proxy.key.send(&self.proxy.http, outgoing, body).await {
            Ok(upstream) => upstream,
            Err(Unsent::Denied(denial)) => return Err(not_signed_in(&denial)),
            Err(Unsent::Misdirected(denial)) => return Err(misdirected(&denial)),
            Err(Unsent::Unreachable(error)) => return Err(unreachable_provider(error)),
        };
        let status = upstream.status();
        if status.is_success() {
            return Ok(upstream);
        }
        let mut headers = upstream.headers().clone();
        let body = upstream.bytes().await.map_err(unreachable_provider)?;
        // An error may repeat the credential, as AWS's for a wrong signature repeats the session's token.
        let body = self.proxy.secrets.redact_file(&body);
        headers.remove(CONTENT_LENGTH);
        let mut cause = ProviderError::from_response(status, &headers, &body, now()).cause(now());
        // These do not tell a wrong address from a wrong model.
        if let (404 | 405, Cause::BadRequest(detail)) = (status.as_u16(), &mut cause) {
            let called = self.proxy.key.describe_call(&outgoing.target.path);
            *detail = format!("{called} answered: {detail}");
        }
        Err(Failed {
            cause,
            invites_retry: matches!(status.as_u16(), 429 | 500..),
            response: relay(status, headers, body.into()),
        })
    }

    /// Passes a reply on. Each part is read for its cost first, so the meter is right by the time the program has it.
    async fn relay_reply(
        self: Arc<Self>,
        upstream: reqwest::Response,
        mut cost: RequestCost,
    ) -> Result<Response, Refusal> {
        self.proxy.monitor.clear_error();
        let status = upstream.status();
        let headers = upstream.headers().clone();
        if has_type(&headers, "application/json") {
            let body = upstream.bytes().await;
            let body =
                body.map_err(|error| Refusal::new(StatusCode::BAD_GATEWAY, error.without_url()))?;
            self.note_end(cost.read_whole(&body));
            return Ok(relay(status, headers, body.into()));
        }
        let read = if has_type(&headers, frames::CONTENT_TYPE) {
            RequestCost::read_frames
        } else {
            RequestCost::read_stream
        };
        let chunks = upstream
            .bytes_stream()
            .take_until(self.closed.clone().cancelled_owned());
        let chunks = chunks.inspect(move |chunk| {
            self.proxy.monitor.note_activity();
            if let Ok(chunk) = chunk
                && let Some(end) = read(&mut cost, chunk)
            {
                self.note_end(end);
            }
        });
        Ok(relay(status, headers, Body::from_stream(chunks)))
    }

    fn note_end(&self, end: ReplyEnd) {
        self.proxy.monitor.note_activity();
        match end {
            ReplyEnd::Finished => self.proxy.backoff.reset(),
            ReplyEnd::Failed(cause) => self.note_failure(cause),
        }
    }

    /// Stops the turn at an error that another request would only repeat. The program may mend any other, as when it
    /// shortens a conversation that is too long.
    fn note_failure(&self, cause: Cause) {
        match cause {
            Cause::NotSignedIn(_)
            | Cause::WrongAddress(_)
            | Cause::Expired
            | Cause::NoCredit(_)
            | Cause::Quota { .. }
            | Cause::Declined(_)
            | Cause::UnknownModel(_)
            | Cause::LimitReached(_) => {
                self.proxy.monitor.stop(cause);
            }
            Cause::CannotStart(_)
            | Cause::BadCredential(_)
            | Cause::Outage { .. }
            | Cause::ContextFull(_)
            | Cause::BadRequest(_)
            | Cause::Silent
            | Cause::Crashed(_)
            | Cause::Unreadable(_) => self.proxy.monitor.note_error(cause),
        }
    }

    /// Logs a warning, unless it repeats the last one.
    fn warn(&self, text: &str) {
        let text = one_line(&self.proxy.secrets.redact(text), MAX_WARNING_CHARS);
        let mut last = self.last_warning.lock().expect("no holder panics");
        if *last != text {
            warn!("{text}");
            *last = text;
        }
    }
}

fn has_type(headers: &HeaderMap, content_type: &str) -> bool {
    let given = headers.get(CONTENT_TYPE);
    given.is_some_and(|given| given.as_bytes().starts_with(content_type.as_bytes()))
}

fn allowed_headers(given: &HeaderMap) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        if allow_list::allows_header(name.as_str()) {
            headers.append(name, value.clone());
        }
    }
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    // The cost cannot be read from a compressed response.
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    headers
}

/// The allowed part of the query, with its `?`.
fn allowed_query(uri: &Uri) -> String {
    let pairs = uri.query().unwrap_or_default().split(['&', ';']);
    let pairs: Vec<&str> = pairs
        .filter(|pair| {
            pair.split_once('=')
                .is_some_and(|(name, _)| allow_list::allows_query_parameter(name))
        })
        .collect();
    if pairs.is_empty() {
        String::new()
    } else {
        format!("?{}", pairs.join("&"))
    }
}

fn relay(status: StatusCode, mut headers: HeaderMap, body: Body) -> Response {
    headers.remove(CONNECTION);
    headers.remove(TRANSFER_ENCODING);
    (status, headers, body).into_response()
}

fn unreachable_provider(error: reqwest::Error) -> Failed {
    // An address that cannot be parsed will not come back, as a server may.
    let status = if error.is_builder() { Some(400) } else { None };
    let message = format!("{:#}", anyhow::Error::from(error.without_url()));
    Failed {
        response: Refusal::new(StatusCode::BAD_GATEWAY, &message).into_response(),
        cause: ProviderError {
            status,
            message,
            ..ProviderError::default()
        }
        .cause(now()),
        invites_retry: status.is_none(),
    }
}

fn misdirected(denial: &Denial) -> Failed {
    Failed {
        cause: Cause::WrongAddress(denial.to_string()),
        invites_retry: true,
        response: Refusal::new(StatusCode::BAD_GATEWAY, "the provider's address is wrong")
            .into_response(),
    }
}

fn not_signed_in(denial: &Denial) -> Failed {
    let cause = if denial.is_transient {
        Cause::Outage {
            detail: denial.cause.clone(),
            resume_at: None,
        }
    } else {
        Cause::NotSignedIn(denial.to_string())
    };
    Failed {
        cause,
        invites_retry: true,
        response: Refusal::new(StatusCode::BAD_GATEWAY, "the sign-in failed").into_response(),
    }
}
