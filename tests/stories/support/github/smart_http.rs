//! Fetches and pushes, served by `git http-backend`.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{BOT, Call, State, lfs};
use crate::support::repository::feed;
use crate::support::server::{Reply, Request, header};

const HOOKS: &str = concat!(
    "core.hooksPath=",
    env!("CARGO_MANIFEST_DIR"),
    "/tests/stories/support/github/hooks"
);

pub fn answer(state: &mut State, call: Call, subject: &str, request: &Request) -> Reply {
    let login = header(request, "authorization")
        .split(' ')
        .nth(1)
        .unwrap_or_default();
    if !state
        .valid_tokens()
        .any(|token| login == BASE64_STANDARD.encode(format!("x-access-token:{token}")))
    {
        return Reply::new(401, &[("www-authenticate", "Basic realm=\"GitHub\"")], "");
    }
    if matches!(
        call,
        Call::AskForLarge | Call::DownloadLarge | Call::UploadLarge
    ) {
        return lfs::answer(state, call, subject, request);
    }
    let uri = request.uri();
    if uri.to_string().ends_with("git-receive-pack") && state.withheld.contains(&"contents") {
        return Reply::new(
            403,
            &[("content-type", "text/plain")],
            "Write access to repository not granted.",
        );
    }
    let variables = [
        ("GIT_PROJECT_ROOT", state.repository.path.to_str().unwrap()),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", BOT),
        (
            "REFUSES_UNSIGNED",
            if state.refuses_unsigned {
                "true"
            } else {
                "false"
            },
        ),
        ("REQUEST_METHOD", request.method().as_str()),
        ("PATH_INFO", uri.path().split_once(".git").unwrap().1),
        ("QUERY_STRING", uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header(request, "content-type")),
        ("HTTP_CONTENT_ENCODING", header(request, "content-encoding")),
        ("HTTP_GIT_PROTOCOL", header(request, "git-protocol")),
    ];
    let mut backend = state.repository.command();
    backend.args([
        "-c",
        HOOKS,
        "-c",
        "receive.fsckObjects=true",
        "-c",
        "receive.autoGC=false",
        "http-backend",
    ]);
    let output = feed(backend.envs(variables), request.body());

    let end = output
        .windows(4)
        .position(|bytes| bytes == b"\r\n\r\n")
        .unwrap();
    let lines = str::from_utf8(&output[..end]).unwrap().lines();
    let headers: Vec<_> = lines.filter_map(|line| line.split_once(": ")).collect();
    Reply::new(200, &headers, &output[end + 4..])
}
