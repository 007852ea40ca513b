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
        let head = http::Response::builder().status(status);
        let head = headers
            .iter()
            .fold(head, |head, (name, value)| head.header(*name, *value));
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

/// It stops when dropped.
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
        let server = Self {
            url,
            panics: Arc::default(),
            _stop: stop,
        };

        let (answer, panics) = (Arc::new(answer), server.panics.clone());
        let handle = move |request: http::Request<Body>| async move {
            let (head, body) = request.into_parts();
            let reply = match to_bytes(body, usize::MAX).await {
                Ok(body) => {
                    tokio::task::spawn_blocking(move || answer(Request::from_parts(head, body)))
                        .await
                }
                Err(_) => Ok(Reply::HangUp),
            };
            let reply = reply.unwrap_or_else(|panic| {
                lock(&panics).push(panic.to_string());
                Reply::new(400, &[], "The test's server did not expect this")
            });
            match reply {
                Reply::Send(response) => response.map(Body::from),
                // Unwinding ends the connection's task, and with it the socket.
                Reply::HangUp => resume_unwind(Box::new(())),
                Reply::Silence => std::future::pending().await,
            }
        };
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap();
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::spawn(
                    axum::serve(listener, axum::Router::new().fallback(handle)).into_future(),
                );
                stopped.await.ok();
            });
        });
        server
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

/// A panic under the lock is reported by [`Server::verify`], so it need not hide what follows.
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
