//! A fake GitHub Enterprise Server with one repository. It keeps state, refuses what GitHub refuses, and fails
//! the test on a call that it does not know.

mod app;
mod call;
mod fault;
mod graphql;
mod lfs;
mod query;
mod rest;
mod series;
mod shortcuts;
mod smart_http;
mod state;

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::json;

pub use app::App;
pub use call::Call;
pub use fault::Fault;
use fault::Moment;
pub use state::{BOT, Issue, Pull, Review, State, Thread};

use super::repository::Repository;
use super::server::{Reply, Request, Server, credential, header, lock};

pub const REPOSITORY: &str = "acme/greeter";
/// Not in a well-known format, so that only knowing the run's own token can redact it.
pub const TOKEN: &str = "dummy-github-token-0123456789";

pub struct GitHub {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

impl GitHub {
    pub fn start(repository: Repository) -> Self {
        let state = Arc::new(Mutex::new(State::new(repository)));
        let shared = state.clone();
        Self {
            server: Server::start(move |request| answer(&shared, &request)),
            state,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

fn answer(state: &Mutex<State>, request: &Request) -> Reply {
    let (call, subject) = Call::of(request);
    let state = &mut *lock(state);
    state.calls.push(call);
    if let Some(reply) = Fault::strike(state, call, Moment::Before) {
        return reply;
    }
    let reply = if request.uri().path().starts_with("/api/") {
        api(state, call, &subject, request)
    } else if call == Call::DownloadUpload {
        Reply::new(200, &[], state.uploads[&subject].clone())
    } else if call == Call::DownloadLog {
        assert_eq!(
            header(request, "authorization"),
            "",
            "the token must not follow a redirect"
        );
        Reply::new(
            200,
            &[],
            state.failed_runs[&subject.parse().unwrap()].clone(),
        )
    } else {
        smart_http::answer(state, call, &subject, request)
    };
    Fault::strike(state, call, Moment::After).unwrap_or(reply)
}

fn api(state: &mut State, call: Call, subject: &str, request: &Request) -> Reply {
    assert_ne!(
        header(request, "user-agent"),
        "",
        "GitHub refuses a request with no User-Agent"
    );
    let token = credential(request);
    match (call, &mut state.app) {
        (Call::ReadInstallation | Call::MintToken, Some(app)) => {
            return app.answer(call, token, request.body());
        }
        (Call::RevokeToken, Some(app)) => {
            for grant in &mut app.grants {
                if grant.token == token {
                    grant.is_revoked = true;
                }
            }
            return Reply::new(204, &[], "");
        }
        _ => {}
    }
    if !state.valid_tokens().any(|valid| valid == token) {
        return Reply::json(401, &[], &json!({"message": "Bad credentials"}));
    }
    let is_allowed = call
        .permissions()
        .iter()
        .all(|permission| !state.withheld.contains(permission));
    let is_graphql = request.uri().path() == "/api/graphql";
    let message = "Resource not accessible by integration";
    match (is_graphql, is_allowed) {
        (true, true) => graphql::answer(state, request),
        (true, false) => graphql::error("FORBIDDEN", message),
        (false, true) => {
            rest::answer(state, call, subject, request).unwrap_or_else(rest::Refusal::reply)
        }
        (false, false) => rest::Refusal::new(403, message).reply(),
    }
}
