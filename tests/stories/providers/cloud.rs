//! A strict stand-in for every provider, on one port. It checks a request's credential and shape, and then has a
//! scripted model answer.

use std::sync::{Arc, Mutex, MutexGuard};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::aws;
use super::issuer::{AZURE_OPENAI_SCOPE, FOUNDRY_SCOPE, Issuer, STORED_SECRET};
use crate::support::server::{Reply, Request, Server, credential, header, lock};

const VERTEX_MODELS: &str =
    "/vertex/v1/projects/project/locations/global/publishers/anthropic/models/";

pub struct Cloud {
    server: Server,
    issuer: Arc<Mutex<Issuer>>,
}

/// What a provider makes of a request that it accepts.
struct Accepted {
    /// The same request's path at the vendor.
    path: &'static str,
    /// The model in the path, with the version that the body then has to name.
    hosted: Option<(String, &'static str)>,
}

impl Cloud {
    pub fn start(model: impl Fn(Request) -> Reply + Send + Sync + 'static) -> Self {
        let issuer = Arc::<Mutex<Issuer>>::default();
        let shared = issuer.clone();
        let server = Server::start(move |request| {
            let mut issuer = lock(&shared);
            if std::mem::take(&mut issuer.is_down_once) {
                return Reply::new(503, &[], "");
            }
            if let Some(reply) = issuer.answer(&request) {
                return reply;
            }
            match admit(&mut issuer, &request) {
                Ok(accepted) => ask(&model, request, accepted),
                Err(refusal) => *refusal,
            }
        });
        Self { server, issuer }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server.url)
    }

    pub fn issuer(&self) -> MutexGuard<'_, Issuer> {
        lock(&self.issuer)
    }

    /// How many credentials were made for `service`.
    pub fn grants(&self, service: &str) -> usize {
        let issuer = self.issuer();
        issuer
            .grants
            .values()
            .filter(|grant| grant.service == service)
            .count()
    }
}

impl Drop for Cloud {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.server.verify();
        }
    }
}

fn admit(issuer: &mut Issuer, request: &Request) -> Result<Accepted, Box<Reply>> {
    let path = request.uri().path();
    if let Some(call) = path.strip_prefix("/model/") {
        return admit_to_bedrock(issuer, request, call);
    }
    let token = credential(request);
    let key = header(request, "x-api-key");
    assert!(
        token.is_empty() || key.is_empty(),
        "a request has two credentials"
    );
    let mut hosted = None;
    let is_allowed = match path {
        "/v1/messages" => {
            header(request, "anthropic-beta").contains("oauth-2025-04-20")
                && issuer.spend(token, "anthropic")
        }
        "/gateway/v1/messages" => token == STORED_SECRET && header(request, "x-team") == "tools",
        "/anthropic/v1/messages" => key == STORED_SECRET || issuer.spend(token, FOUNDRY_SCOPE),
        "/v1/responses" => issuer.spend(token, "openai"),
        "/openai/v1/responses" => token == STORED_SECRET || issuer.spend(token, AZURE_OPENAI_SCOPE),
        _ => {
            let call = path
                .strip_prefix(VERTEX_MODELS)
                .and_then(|call| call.split_once(':'));
            let (model, _) = call.ok_or(Reply::new(404, &[], ""))?;
            hosted = Some((model.to_owned(), "vertex-2023-10-16"));
            issuer.spend(token, "vertex")
        }
    };
    if !is_allowed {
        let error = json!({"error": {"message": format!("{token} is not valid")}});
        return Err(Reply::json(401, &[], &error).into());
    }
    let path = if path.ends_with("/responses") {
        "/v1/responses"
    } else {
        "/v1/messages"
    };
    Ok(Accepted { path, hosted })
}

fn admit_to_bedrock(
    issuer: &mut Issuer,
    request: &Request,
    call: &str,
) -> Result<Accepted, Box<Reply>> {
    // As at AWS, an error may repeat the session's token.
    let session = header(request, "x-amz-security-token");
    if credential(request) != STORED_SECRET {
        let id = aws::key_id(request).unwrap_or_default();
        let grant = issuer
            .grants
            .get(id)
            .ok_or(aws_error("UnrecognizedClientException", session))?;
        let has_session = session == format!("session-{id}");
        if !has_session || !aws::is_signed_with(request, &grant.secret) {
            return Err(aws_error("InvalidSignatureException", session).into());
        }
        if !issuer.spend(id, "bedrock") {
            return Err(aws_error("ExpiredTokenException", session).into());
        }
    }
    let model = call.strip_suffix("/invoke-with-response-stream").unwrap();
    assert!(!model.contains('/'), "an ARN's slash is not escaped");
    Ok(Accepted {
        path: "/v1/messages",
        hosted: Some((
            percent_decode_str(model).decode_utf8_lossy().into(),
            "bedrock-2023-05-31",
        )),
    })
}

fn aws_error(code: &str, session: &str) -> Reply {
    Reply::json(
        403,
        &[("x-amzn-errortype", code)],
        &json!({"message": format!("{session} is refused")}),
    )
}

/// Puts an accepted request to `model` in its vendor's form, and gives the reply in the provider's.
fn ask(model: &impl Fn(Request) -> Reply, request: Request, accepted: Accepted) -> Reply {
    let is_bedrock = request.uri().path().starts_with("/model/");
    let (mut head, body) = request.into_parts();
    let mut body: Value = serde_json::from_slice(&body).unwrap();
    if body == json!({}) {
        return Reply::json(400, &[], &json!({"message": "The request is empty"}));
    }
    if let Some((name, version)) = accepted.hosted {
        assert_eq!(body["anthropic_version"], version);
        assert_eq!(body.get("model"), None);
        body["model"] = name.into();
    }
    head.uri = accepted.path.parse().unwrap();
    match model(Request::from_parts(head, body.to_string().into())) {
        Reply::Send(reply) if is_bedrock && reply.status().is_success() => {
            let frames = aws::frames(&String::from_utf8_lossy(reply.body()));
            Reply::new(
                200,
                &[("content-type", "application/vnd.amazon.eventstream")],
                frames,
            )
        }
        reply => reply,
    }
}
