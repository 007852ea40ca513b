//! Fetches and pushes, served by `git upload-pack` and `git receive-pack`.
//!
//! They are run directly, since `git http-backend` would triple the processes of each request.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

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
    let (_, service) = address.rsplit_once("git-").expect("a service is named");
    if service == "receive-pack" && state.withheld.contains(&"contents") {
        return Reply::new(
            403,
            &[("content-type", "text/plain")],
            "Write access to repository not granted.",
        );
    }

    let mut git = state.repository.command();
    for setting in SETTINGS {
        git.args(["-c", setting]);
    }
    git.args([service, "--stateless-rpc"])
        .env("GIT_PROTOCOL", header(request, "git-protocol"))
        .env("REFUSES_UNSIGNED", state.refuses_unsigned.to_string());
    if call == Call::ListRefs {
        let title = format!("# service=git-{service}\n");
        // A packet starts with its length in four hex digits, which count too. "0000" ends a section.
        let mut body = format!("{:04x}{title}0000", title.len() + 4).into_bytes();
        body.extend(feed(git.args(["--advertise-refs", "."]), b""));
        reply(service, "advertisement", body)
    } else {
        reply(
            service,
            "result",
            feed(git.arg("."), &unpacked_body(request)),
        )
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
