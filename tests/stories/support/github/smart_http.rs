//! Fetches and pushes, served by `git upload-pack` and `git receive-pack`.
//!
//! They are run directly, since `git http-backend` would triple the processes of each request.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::shortcuts::{self, FLUSH, packet};
use super::{Call, State, lfs};
use crate::support::repository::feed;
use crate::support::server::{Reply, Request, credential, header};

const HOOKS: &str = concat!(
    "core.hooksPath=",
    env!("CARGO_MANIFEST_DIR"),
    "/tests/stories/support/github/hooks"
);
const SETTINGS: [&str; 4] = [
    HOOKS,
    "receive.fsckObjects=true",
    "receive.autoGC=false",
    // A push is checked against the repository's refs anyway, so git need not list them a second time.
    "core.alternateRefsCommand=true",
];

pub fn answer(state: &mut State, call: Call, subject: &str, request: &Request) -> Reply {
    if !is_signed_in(state, request) {
        return Reply::new(401, &[("www-authenticate", "Basic realm=\"GitHub\"")], "");
    }
    if matches!(
        call,
        Call::AskForLarge | Call::DownloadLarge | Call::UploadLarge
    ) {
        return lfs::answer(state, call, subject, request);
    }
    let address = request.uri().to_string();
    let (_, name) = address.rsplit_once("git-").expect("a service is named");
    if name == "receive-pack" && state.withheld.contains(&"contents") {
        return Reply::new(
            403,
            &[("content-type", "text/plain")],
            "Write access to repository not granted.",
        );
    }

    let service = Service {
        state,
        name,
        protocol: header(request, "git-protocol"),
    };
    let question = unpacked_body(request);
    let (kind, body) = if call == Call::ListRefs {
        let title = packet(&format!("# service=git-{name}\n")) + FLUSH;
        let body = [title.into_bytes(), service.advertisement()].concat();
        ("advertisement", body)
    } else {
        ("result", service.result(&question))
    };
    if call == Call::ListRefs || asks_for_refs(&question) {
        state.ref_listings += &String::from_utf8_lossy(&body);
    }
    reply(name, kind, body)
}

fn asks_for_refs(request: &[u8]) -> bool {
    request
        .get(4..)
        .is_some_and(|packet| packet.starts_with(b"command=ls-refs"))
}

/// `upload-pack` or `receive-pack`, for one request.
struct Service<'a> {
    state: &'a State,
    name: &'a str,
    protocol: &'a str,
}

impl Service<'_> {
    fn advertisement(&self) -> Vec<u8> {
        let repository = &self.state.repository;
        let ask = || feed(self.command().args(["--advertise-refs", "."]), b"");
        match (self.name, self.protocol) {
            ("receive-pack", _) => shortcuts::refs_for_push(repository).unwrap_or_else(ask),
            // In this version it lists no refs, only what the server can do.
            (_, "version=2") => shortcuts::remembered(repository.settings(), ask),
            _ => ask(),
        }
    }

    fn result(&self, body: &[u8]) -> Vec<u8> {
        let repository = &self.state.repository;
        let ask = || feed(self.command().arg("."), body);
        if self.name == "receive-pack" {
            return shortcuts::take_plain_push(self.state, body).unwrap_or_else(ask);
        }
        // A run that polls its inbox asks for the same list again and again.
        let request = String::from_utf8_lossy(body);
        match repository.loose_refs() {
            Some(mut refs) if asks_for_refs(body) => {
                let lines = request.lines();
                let prefixes =
                    Vec::from_iter(lines.filter_map(|line| line.split_once("ref-prefix ")));
                // With `HEAD` or no prefix at all, any ref may matter.
                if let [(_, prefix)] = prefixes[..]
                    && prefix.starts_with("refs/")
                {
                    refs.retain(|name, _| name.starts_with(prefix));
                }
                let head = repository.default_branch();
                shortcuts::remembered(format!("{request} {head} {refs:?}"), ask)
            }
            Some(_) | None => ask(),
        }
    }

    fn command(&self) -> Command {
        let mut git = self.state.repository.command();
        for setting in SETTINGS {
            git.args(["-c", setting]);
        }
        git.args([self.name, "--stateless-rpc"])
            .env("GIT_PROTOCOL", self.protocol)
            .env("REFUSES_UNSIGNED", self.state.refuses_unsigned.to_string());
        git
    }
}

fn is_signed_in(state: &State, request: &Request) -> bool {
    let login = credential(request);
    state
        .valid_tokens()
        .any(|token| login == BASE64_STANDARD.encode(format!("x-access-token:{token}")))
}

/// Git compresses a long request.
fn unpacked_body(request: &Request) -> Vec<u8> {
    if header(request, "content-encoding") == "gzip" {
        feed(Command::new("gzip").arg("-d"), request.body())
    } else {
        request.body().to_vec()
    }
}

fn reply(service: &str, kind: &str, body: Vec<u8>) -> Reply {
    let content_type = format!("application/x-git-{service}-{kind}");
    Reply::new(200, &[("content-type", &content_type)], body)
}
