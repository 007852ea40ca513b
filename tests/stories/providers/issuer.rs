//! The services that give out tokens: GitHub's OIDC service, and each provider's exchange.
//!
//! A JWT works once, for its own audience and for five minutes. A token works at its own service, until it ends.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::server::{Reply, Request, credential, header};

pub const REQUEST_TOKEN: &str = "dummy-oidc-request-token-0123456789";
pub const SUBJECT: &str = "repo:octo/project:ref:refs/heads/main";
pub const ROLE: &str = "arn:aws:iam::123456789012:role/galley";
pub const GOOGLE_AUDIENCE: &str =
    "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/g";
pub const STORED_SECRET: &str = "dummy-stored-secret-0123456789";
pub const FOUNDRY_SCOPE: &str = "https://ai.azure.com/.default";
pub const AZURE_OPENAI_SCOPE: &str = "https://cognitiveservices.azure.com/.default";
const GOOGLE_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const JWT_TYPE: &str = "urn:ietf:params:oauth:token-type:jwt";
const LIFETIME: SignedDuration = SignedDuration::from_mins(10);
/// A token also ends after this many requests, so that a short story outlives one.
const USES: u32 = 2;

pub struct Grant {
    pub service: String,
    /// For AWS, the secret key. The grant is then known by its key's id.
    pub secret: String,
    ends_at: Timestamp,
    uses_left: u32,
}

#[derive(Default)]
pub struct Issuer {
    pub grants: HashMap<String, Grant>,
    /// The audience and the end of each JWT that has not been used.
    unused_jwts: HashMap<String, (String, Timestamp)>,
    /// Every secret that was given out.
    pub secrets: Vec<String>,
    /// Whether the next request meets an outage.
    pub is_down_once: bool,
}

type Answer = Result<Reply, &'static str>;

impl Issuer {
    /// The answer to a request for a token. `None` for any other request.
    pub fn answer(&mut self, request: &Request) -> Option<Reply> {
        let fields = fields(request);
        let answer = match request.uri().path() {
            "/oidc" => self.github(request, &fields),
            "/v1/oauth/token" => self.anthropic(request, &fields),
            "/openai/oauth/token" => self.openai(&fields),
            "/tenant/oauth2/v2.0/token" => self.entra(&fields),
            "/google/v1/token" => self.google_sts(&fields),
            "/google/token" => self.google_oauth(request, &fields),
            "/google/account:generateAccessToken" => self.impersonate(request, &fields),
            "/sts" => return Some(self.aws(&fields).unwrap_or_else(aws_refusal)),
            _ => return None,
        };
        Some(answer.unwrap_or_else(|why| {
            // A careless service repeats what it was sent.
            let description = format!("{why} {}", fields["assertion"]);
            Reply::json(
                401,
                &[],
                &json!({"error": "invalid_grant", "error_description": description}),
            )
        }))
    }

    /// Makes a credential for `service`, and gives its token or its key's id.
    pub fn grant(&mut self, service: &str) -> String {
        let token = self.secret();
        let grant = Grant {
            service: service.into(),
            secret: self.secret(),
            ends_at: Timestamp::now() + LIFETIME,
            uses_left: USES,
        };
        self.grants.insert(token.clone(), grant);
        token
    }

    /// Uses a credential once. False if it is unknown, is another service's, or has ended.
    pub fn spend(&mut self, token: &str, service: &str) -> bool {
        let Some(grant) = self.grants.get_mut(token) else {
            return false;
        };
        let is_good =
            grant.service == service && grant.uses_left > 0 && Timestamp::now() < grant.ends_at;
        grant.uses_left -= u32::from(is_good);
        is_good
    }

    fn secret(&mut self) -> String {
        let secret = format!(
            "dummy-{}-{}",
            self.secrets.len(),
            uuid::Uuid::new_v4().simple()
        );
        self.secrets.push(secret.clone());
        secret
    }

    fn token(&mut self, service: &str) -> Answer {
        let token = json!({"access_token": self.grant(service), "expires_in": LIFETIME.as_secs()});
        Ok(Reply::json(200, &[], &token))
    }

    fn redeem(&mut self, jwt: &Value, audience: &str) -> Result<(), &'static str> {
        let jwt = self.unused_jwts.remove(jwt.as_str().unwrap_or_default());
        let (its_audience, ends_at) = jwt.ok_or("jti_reused")?;
        require(its_audience == audience, "wrong audience")?;
        require(Timestamp::now() < ends_at, "expired")
    }

    fn github(&mut self, request: &Request, query: &Value) -> Answer {
        require(credential(request) == REQUEST_TOKEN, "wrong request token")?;
        expect(query, &json!({"api-version": "2.0"}))?;
        let audience = query["audience"].as_str().ok_or("no audience")?;
        let jwt = jwt(audience, &self.secret());
        let ends_at = Timestamp::now() + SignedDuration::from_mins(5);
        self.unused_jwts
            .insert(jwt.clone(), (audience.into(), ends_at));
        Ok(Reply::json(200, &[], &json!({"value": jwt})))
    }

    fn anthropic(&mut self, request: &Request, fields: &Value) -> Answer {
        let flags = "oauth-2025-04-20,oidc-federation-2026-04-01";
        require(header(request, "anthropic-beta") == flags, "no beta flags")?;
        let expected = json!({"grant_type": JWT_BEARER, "federation_rule_id": "fdrl_1", "organization_id": "org"});
        expect(fields, &expected)?;
        self.redeem(&fields["assertion"], "https://api.anthropic.com")?;
        self.token("anthropic")
    }

    fn openai(&mut self, fields: &Value) -> Answer {
        let expected = json!({
            "grant_type": TOKEN_EXCHANGE, "subject_token_type": JWT_TYPE,
            "identity_provider_id": "idp", "service_account_id": "account",
        });
        expect(fields, &expected)?;
        self.redeem(&fields["subject_token"], "https://api.openai.com/v1")?;
        self.token("openai")
    }

    fn entra(&mut self, fields: &Value) -> Answer {
        expect(
            fields,
            &json!({"grant_type": "client_credentials", "client_id": "client"}),
        )?;
        if fields["client_secret"] != STORED_SECRET {
            let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
            expect(fields, &json!({"client_assertion_type": kind}))?;
            self.redeem(&fields["client_assertion"], "api://AzureADTokenExchange")?;
        }
        self.token(fields["scope"].as_str().ok_or("no scope")?)
    }

    fn google_sts(&mut self, fields: &Value) -> Answer {
        let expected = json!({
            "grant_type": TOKEN_EXCHANGE, "subject_token_type": JWT_TYPE, "audience": GOOGLE_AUDIENCE,
            "scope": GOOGLE_SCOPE, "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        });
        expect(fields, &expected)?;
        self.redeem(
            &fields["subject_token"],
            &format!("https:{GOOGLE_AUDIENCE}"),
        )?;
        self.token("google's IAM")
    }

    /// Takes a person's refresh token, or a service account's JWT, of which only the claims are checked.
    fn google_oauth(&mut self, request: &Request, fields: &Value) -> Answer {
        if let Some(jwt) = fields["assertion"].as_str() {
            expect(fields, &json!({"grant_type": JWT_BEARER}))?;
            let claims = BASE64_URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1).unwrap());
            let claims: Value = serde_json::from_slice(&claims.unwrap()).unwrap();
            let audience = format!("http://{}/google/token", header(request, "host"));
            expect(
                &claims,
                &json!({"iss": "robot", "aud": audience, "scope": GOOGLE_SCOPE}),
            )?;
            require(
                claims["exp"].as_i64() > Some(Timestamp::now().as_second()),
                "expired",
            )?;
        } else {
            expect(
                fields,
                &json!({"grant_type": "refresh_token", "refresh_token": STORED_SECRET}),
            )?;
        }
        self.token("vertex")
    }

    fn impersonate(&mut self, request: &Request, fields: &Value) -> Answer {
        require(
            self.spend(credential(request), "google's IAM"),
            "wrong token",
        )?;
        expect(fields, &json!({"scope": [GOOGLE_SCOPE]}))?;
        let token =
            json!({"accessToken": self.grant("vertex"), "expireTime": Timestamp::now() + LIFETIME});
        Ok(Reply::json(200, &[], &token))
    }

    fn aws(&mut self, fields: &Value) -> Answer {
        let expected = json!({"Action": "AssumeRoleWithWebIdentity", "Version": "2011-06-15", "RoleArn": ROLE});
        expect(fields, &expected)?;
        require(fields["RoleSessionName"].is_string(), "no session name")?;
        self.redeem(&fields["WebIdentityToken"], "sts.amazonaws.com")?;
        let id = self.grant("bedrock");
        let Grant {
            secret, ends_at, ..
        } = &self.grants[&id];
        let xml = format!(
            r#"<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
              <AssumeRoleWithWebIdentityResult>
                <Audience>sts.amazonaws.com</Audience>
                <Credentials>
                  <AccessKeyId>{id}</AccessKeyId><SecretAccessKey>{secret}</SecretAccessKey>
                  <SessionToken>session-{id}</SessionToken><Expiration>{ends_at}</Expiration>
                </Credentials>
              </AssumeRoleWithWebIdentityResult>
            </AssumeRoleWithWebIdentityResponse>"#
        );
        Ok(Reply::new(200, &[("content-type", "text/xml")], xml))
    }
}

pub fn jwt(audience: &str, signature: &str) -> String {
    let [head, claims] = [
        json!({"alg": "RS256"}),
        json!({"sub": SUBJECT, "aud": audience}),
    ]
    .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{head}.{claims}.{signature}")
}

fn aws_refusal(why: &str) -> Reply {
    let error = format!("<Error><Code>AccessDenied</Code><Message>{why}</Message></Error>");
    Reply::new(403, &[], format!("<ErrorResponse>{error}</ErrorResponse>"))
}

/// What a request says in JSON, in a form or in its query, as its content type has it.
fn fields(request: &Request) -> Value {
    let form = match header(request, "content-type") {
        "application/json" => return serde_json::from_slice(request.body()).unwrap(),
        "application/x-www-form-urlencoded" => &request.body()[..],
        _ => request.uri().query().unwrap_or_default().as_bytes(),
    };
    form_urlencoded::parse(form).collect()
}

fn expect(fields: &Value, expected: &Value) -> Result<(), &'static str> {
    let mut expected = expected.as_object().unwrap().iter();
    require(
        expected.all(|(name, value)| fields[name] == *value),
        "no rule matches",
    )
}

fn require(holds: bool, flaw: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(flaw) }
}
