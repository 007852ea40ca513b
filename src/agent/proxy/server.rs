//! The proxy's server: it admits a request, sends it on with the real key, and relays the response.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONNECTION, CONTENT_TYPE, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderValue, StatusCode, Uri};
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::warn;

use super::allow_list;
use super::cost::{ReplyEnd, RequestCost};
use super::request::{self, CheckedBody};
use crate::agent::backoff::Backoff;
use crate::agent::meter::Meter;
use crate::agent::monitor::Monitor;
use crate::agent::provider::{Api, Provider, Route};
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
    pub provider: Box<dyn Provider>,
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
    url_variable: &'static str,
    token_variable: &'static str,
    _close: DropGuard,
}

impl Endpoint {
    /// Points `job` here, through the provider's usual variables.
    pub fn announce(&self, job: &mut Job) {
        job.set(self.url_variable, &self.url);
        job.set(self.token_variable, &self.token);
    }

    /// The names of the variables that [`Self::announce`] sets.
    pub fn variables(&self) -> [&'static str; 2] {
        [self.url_variable, self.token_variable]
    }
}

impl Proxy {
    pub async fn listen(self) -> Result<Endpoint> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let closed = CancellationToken::new();
        let (url_variable, token_variable) = self.provider.variables();
        let endpoint = Endpoint {
            url: format!("http://{}", listener.local_addr()?),
            token: format!("galley-{}", uuid::Uuid::new_v4().simple()),
            url_variable,
            token_variable,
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

/// A request as the provider gets it, less the credential and the body.
struct Outgoing {
    route: Route,
    url: String,
    headers: HeaderMap,
}

/// A request that did not get a reply.
struct Failed {
    error: ProviderError,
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
        let body = match outgoing.route {
            Route::Reply(api) => {
                let body = self.check_body(api, request).await?;
                return self.ask_for_reply(&outgoing, &body).await;
            }
            Route::CountTokens(api) => self.check_body(api, request).await?.bytes,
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
        let provider = &self.proxy.provider;
        let mut routes = provider.routes().iter();
        let Some(&(path, route)) = routes.find(|(path, route)| {
            *path == request.uri().path() && route.method() == request.method()
        }) else {
            return Err(Refusal::new(
                StatusCode::NOT_FOUND,
                "only the model endpoints are served",
            ));
        };
        let mut headers = allowed_headers(request.headers());
        provider
            .authorize(&mut headers)
            .map_err(|error| Refusal::new(StatusCode::UNAUTHORIZED, error))?;
        Ok(Outgoing {
            route,
            url: provider.url(path) + &allowed_query(request.uri()),
            headers,
        })
    }

    async fn check_body(&self, api: Api, request: Request) -> Result<CheckedBody, Refusal> {
        let body = to_bytes(request.into_body(), MAX_REQUEST_BYTES).await;
        let body = body.map_err(|error| Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error))?;
        // A body may be megabytes long, and this thread has to hear a cancel.
        let checked = tokio::task::spawn_blocking(move || request::check(api, &body)).await;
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
            let cost = RequestCost::open(meter, body);
            let failed = match self.send(outgoing, body.bytes.clone()).await {
                Ok(upstream) => return self.relay_reply(upstream, cost).await,
                Err(failed) => failed,
            };
            cost.cancel();
            let cause = failed.error.cause(now());
            let Some(delay) = backoff.delay_after(&cause) else {
                // The programs would send these again, although the wait is over or cannot help.
                if matches!(failed.error.status, None | Some(429 | 500..)) {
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
        let request = self
            .proxy
            .http
            .request(outgoing.route.method(), &outgoing.url);
        let upstream = request
            .headers(outgoing.headers.clone())
            .body(body)
            .send()
            .await;
        let upstream = upstream.map_err(unreachable_provider)?;
        let status = upstream.status();
        if status.is_success() {
            return Ok(upstream);
        }
        let headers = upstream.headers().clone();
        let body = upstream.bytes().await.map_err(unreachable_provider)?;
        Err(Failed {
            error: ProviderError::from_response(status, &headers, &body, now()),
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
        if headers
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"))
        {
            let body = upstream.bytes().await;
            let body =
                body.map_err(|error| Refusal::new(StatusCode::BAD_GATEWAY, error.without_url()))?;
            self.note_end(cost.read_whole(&body));
            return Ok(relay(status, headers, body.into()));
        }
        let chunks = upstream
            .bytes_stream()
            .take_until(self.closed.clone().cancelled_owned());
        let chunks = chunks.inspect(move |chunk| {
            self.proxy.monitor.note_activity();
            if let Ok(chunk) = chunk
                && let Some(end) = cost.read_stream(chunk)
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
            Cause::NoCredit(_)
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
        error: ProviderError {
            status,
            message,
            ..ProviderError::default()
        },
    }
}
