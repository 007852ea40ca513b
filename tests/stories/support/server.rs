//! A loopback HTTP server around a plain function, which may block and may panic.

use std::net::TcpListener;
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::{Body, Bytes, to_bytes};
use serde_json::Value;
use tokio::sync::oneshot;

pub type Request = http::Request<Bytes>;

pub enum Reply {
    Send(http::Response<Vec<u8>>),
    /// Closes the connection without a word.
    HangUp,
    /// Keeps the connection open, and never answers.
    Silence,
}

impl Reply {
    pub fn new(status: u16, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Self {
        let mut head = http::Response::builder().status(status);
        for (name, value) in headers {
            head = head.header(*name, *value);
        }
        Self::Send(head.body(body.into()).unwrap())
    }

    pub fn json(status: u16, headers: &[(&str, &str)], body: &Value) -> Self {
        Self::new(
            status,
            &[headers, &[("content-type", "application/json")]].concat(),
            body.to_string(),
        )
    }
}

/// A server on a free port. It stops when it is dropped.
pub struct Server {
    pub url: String,
    panics: Arc<Mutex<Vec<String>>>,
    _stop: oneshot::Sender<()>,
}

impl Server {
    pub fn start(answer: impl Fn(Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (stop, stopped) = oneshot::channel();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let panics = Arc::<Mutex<Vec<String>>>::default();
        let handler = Handler {
            answer: Arc::new(answer),
            panics: panics.clone(),
        };
        std::thread::spawn(move || serve(listener, handler, stopped));
        Self {
            url,
            panics,
            _stop: stop,
        }
    }

    /// Fails if the function panicked, as it does on a call that it does not know.
    pub fn verify(&self) {
        assert_eq!(
            *lock(&self.panics),
            [""; 0],
            "a server met something unexpected"
        );
    }
}

/// A server's function, with the messages of its panics.
#[derive(Clone)]
struct Handler {
    answer: Arc<dyn Fn(Request) -> Reply + Send + Sync>,
    panics: Arc<Mutex<Vec<String>>>,
}

impl Handler {
    async fn respond(self, request: http::Request<Body>) -> http::Response<Body> {
        match self.reply(request).await {
            Reply::Send(response) => response.map(Body::from),
            // Unwinding ends the connection's task, and with it the socket.
            Reply::HangUp => resume_unwind(Box::new(())),
            Reply::Silence => std::future::pending().await,
        }
    }

    async fn reply(self, request: http::Request<Body>) -> Reply {
        let (head, body) = request.into_parts();
        let Ok(body) = to_bytes(body, usize::MAX).await else {
            return Reply::HangUp;
        };
        let request = Request::from_parts(head, body);
        match tokio::task::spawn_blocking(move || (self.answer)(request)).await {
            Ok(reply) => reply,
            Err(panic) => {
                lock(&self.panics).push(panic.to_string());
                Reply::new(400, &[], "The test's server did not expect this")
            }
        }
    }
}

/// Answers requests until the sender of `stopped` is dropped.
fn serve(listener: TcpListener, handler: Handler, stopped: oneshot::Receiver<()>) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        let router = axum::Router::new().fallback(move |request| handler.respond(request));
        tokio::spawn(axum::serve(listener, router).into_future());
        stopped.await.ok();
    });
}

/// Locks `mutex` even if it is poisoned. A panic under the lock is reported by [`Server::verify`], so it need
/// not hide what follows.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request
        .headers()
        .get(name)
        .map_or("", |value| value.to_str().unwrap())
}

/// What follows the scheme in the `Authorization` header.
pub fn credential(request: &Request) -> &str {
    let mut words = header(request, "authorization").split(' ');
    words.nth(1).unwrap_or_default()
}
