//! What a `command` agent can and cannot do through the model proxy, and what becomes of its output.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::server::{Reply, Request, Server, lock};
use crate::support::*;

const KEY: &str = "dummy-model-key-0123456789";

/// A provider that keeps the requests that reach it.
struct Provider {
    server: Server,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Provider {
    /// `reply` is told how many requests came before.
    fn start(reply: impl Fn(usize) -> Reply + Send + Sync + 'static) -> Self {
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let kept = requests.clone();
        let server = Server::start(move |request| {
            let mut kept = lock(&kept);
            kept.push(request);
            reply(kept.len() - 1)
        });
        Self { server, requests }
    }

    fn story(&self, script: &str) -> Story {
        Story::new()
            .without_waiting()
            .input("anthropic_api_key", KEY)
            .variable("ANTHROPIC_BASE_URL", &self.server.url)
            .executor([Attempt::honest().sh(script)])
    }

    fn request_count(&self) -> usize {
        lock(&self.requests).len()
    }
}

/// A command that posts `body` through the proxy, and adds the response's status to the note `statuses`.
fn post(path: &str, options: &str, body: &Value) -> String {
    format!(
        r#"curl -s -o /dev/null -w '%{{http_code}} ' -H "x-api-key: $ANTHROPIC_API_KEY" {options} -d '{body}' "$ANTHROPIC_BASE_URL{path}" >>$NOTES/statuses
"#
    )
}

fn ask(model: &str) -> String {
    post("/v1/messages", "", &json!({"model": model}))
}

fn using(input_tokens: u64) -> Reply {
    Reply::json(
        200,
        &[],
        &json!({"model": "the-real-one", "usage": {"input_tokens": input_tokens}}),
    )
}

#[test]
fn only_a_plain_request_for_a_reply_reaches_the_provider() {
    let provider = Provider::start(|_| using(1));
    let plain = json!({"model": "m"});
    let fetching =
        json!({"model": "m", "tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]});
    let script = [
        post("/v1/messages", "", &fetching),
        post("/v1/messages/count_tokens", "", &fetching),
        post("/v1/messages/batches", "", &plain),
        post("/v1/models", "", &plain),
        post(
            "/v1/messages?beta=true&to=x",
            "-H 'x-gateway-host: x'",
            &json!({"model": "m", "container": "c"}),
        ),
    ];
    let story = provider.story(&script.concat());
    let run = story.label().expect("accepted");

    assert_eq!(
        story.note("statuses").unwrap().trim(),
        "400 400 404 404 200"
    );
    run.log
        .has("A request to the model is refused")
        .has(r#"without ["container"]"#);
    let [request] = &lock(&provider.requests)[..] else {
        panic!("one request should have passed");
    };
    assert_eq!(request.uri(), "/v1/messages?beta=true");
    assert_eq!(*request.body(), plain.to_string());
    assert_eq!(request.headers()["x-api-key"], KEY);
    assert!(!request.headers().contains_key("x-gateway-host"));
}

#[test]
fn a_model_with_no_known_price_still_reaches_the_cost_limit_and_is_named() {
    let provider = Provider::start(|_| using(30_000));
    let story = provider
        .story(&ask("an-alias").repeat(5))
        .environment("limits", "{max_cost_usd: 1}")
        .supervisor([]);
    story.label().expect("needs_human");
    assert_eq!(provider.request_count(), 2);
    story
        .status()
        .has("`limits.max_cost_usd`")
        .has("about $1.20")
        .has("executor `the-real-one`");
}

#[test]
fn a_request_whose_sender_hangs_up_is_still_counted() {
    let provider = Provider::start(|_| Reply::Silence);
    let body = json!({"model": "claude-opus-5-6", "system": "word".repeat(2500)});
    let story = provider
        .story(&(post("/v1/messages", "--max-time 0.5", &body).replace('\n', " || true\n")));
    assert_eq!(
        story.label().expect("accepted").outputs["cost_usd"],
        "0.0100"
    );
}

#[test]
fn a_short_outage_is_only_a_slow_reply() {
    let provider = Provider::start(|earlier| match earlier {
        0 => Reply::HangUp,
        1..4 => Reply::new(529, &[], "Overloaded"),
        _ => using(1000),
    });
    let story = provider.story(&ask("claude-opus-5-6"));
    assert_eq!(
        story.label().expect("accepted").outputs["cost_usd"],
        "0.0040"
    );
    assert_eq!(story.note("statuses").unwrap().trim(), "200");
}

#[test]
fn an_outage_that_outlasts_galleys_patience_pauses_the_task() {
    let provider = Provider::start(|_| Reply::new(503, &[], format!("Down, for {KEY}")));
    let script = ask("m") + "exit 1\n";
    let story = provider
        .story(&script)
        .variable("GALLEY_TEST_SPEED", "10000")
        .supervisor([]);
    story
        .label()
        .expect("paused")
        .log
        .lacks(&format!("for {KEY}"));
    story
        .status()
        .has("The executor cannot reach its provider")
        .lacks(KEY);
}

#[test]
fn a_private_key_that_an_agent_prints_line_by_line_is_not_in_the_trace() {
    let body = "ZHVtbXkga2V5IG1hdGVyaWFsIHRoYXQgb3BlbnMgbm90aGluZyBhdCBhbGwhISEh";
    let kind = "PRIVATE";
    let script = format!(
        "printf '%s\\n' before '-----BEGIN {kind} KEY-----' {body} '-----END {kind} KEY-----' after"
    );
    let story = Story::new().executor([Attempt::honest().sh(&script)]);
    let run = story.label().expect("accepted");
    run.evidence("attempt-1/executor.trace.jsonl")
        .has("before")
        .has("after")
        .lacks(body);
}
