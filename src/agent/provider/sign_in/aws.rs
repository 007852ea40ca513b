//! The keys that sign requests to AWS: given ones, a role's, or those of the user's profile.

use std::path::Path;
use std::time::Duration;

use futures_util::future::BoxFuture;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::exchange::{Exchange, time_until, token};
use super::identity::Identity;
use super::program::Program;
use super::renewing::{Attempt, Issued, Issuer, Renewing};
use super::signature::Keys;
use crate::agent::provider::denial::Denial;
use crate::agent::provider::given::Given;
use crate::secrets::reserved;

pub const ROLE_VARIABLE: &str = "AWS_ROLE_TO_ASSUME";
/// The role's variable in AWS's own libraries, which look at it only for want of keys.
const USUAL_ROLE_VARIABLE: &str = "AWS_ROLE_ARN";
const TOKEN_FILE_VARIABLE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
const AUDIENCE: &str = "sts.amazonaws.com";
/// How long keys are used that name no end.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(3600);

pub struct Aws {
    /// Where the keys come from, for a message.
    pub source: String,
    keys: Supply,
}

enum Supply {
    Fixed(Keys),
    Renewing(Renewing<Keys>),
}

impl Aws {
    pub fn find(given: &Given, region: &str) -> Result<Self, Denial> {
        if let Some(arn) = given.setting(ROLE_VARIABLE) {
            let name = match given.as_input(ROLE_VARIABLE) {
                Some(_) => given.name(ROLE_VARIABLE),
                None => format!("`{ROLE_VARIABLE}`"),
            };
            let identity = Identity::find(given, TOKEN_FILE_VARIABLE)?;
            return Role::assume(given, region, &name, arn, identity);
        }
        if let Some(keys) = given_keys(given) {
            return Ok(Self {
                source: "the AWS keys in `AWS_ACCESS_KEY_ID`".into(),
                keys: Supply::Fixed(keys),
            });
        }
        if let Some(arn) = given.variable(USUAL_ROLE_VARIABLE) {
            // A role that comes with a file trusts that file's issuer, which need not be GitHub.
            let identity = match Identity::in_file(given, TOKEN_FILE_VARIABLE) {
                Some(identity) => identity,
                None => Identity::find(given, TOKEN_FILE_VARIABLE)?,
            };
            return Role::assume(
                given,
                region,
                &format!("`{USUAL_ROLE_VARIABLE}`"),
                arn,
                identity,
            );
        }
        if let Some(program) = Program::find(given, "aws") {
            reserve_profile(given);
            return Ok(Self {
                source: "your AWS profile".into(),
                keys: Supply::Renewing(Renewing::new(Profile(program))),
            });
        }
        let fix = if given.is_on_machine() {
            "Set `AWS_BEARER_TOKEN_BEDROCK`, or `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, or install `aws` and log in."
        } else {
            "Set the `aws_role_to_assume` input, or run aws-actions/configure-aws-credentials first. \
            Galley does not use the machine's own role."
        };
        Err(Denial::no_credential("AWS", fix))
    }

    pub fn can_renew(&self) -> bool {
        matches!(self.keys, Supply::Renewing(_))
    }

    pub async fn keys(&self, attempt: Attempt<'_>) -> Result<Keys, Denial> {
        match &self.keys {
            Supply::Fixed(keys) => Ok(keys.clone()),
            Supply::Renewing(keys) => keys.get(attempt).await,
        }
    }
}

/// Reserves the files in which `aws` keeps its keys and logins.
fn reserve_profile(given: &Given) {
    given.reserve_file("AWS_CONFIG_FILE");
    given.reserve_file("AWS_SHARED_CREDENTIALS_FILE");
    if let Some(home) = given.variable("HOME") {
        reserved::add_file(&Path::new(&home).join(".aws"));
    }
}

fn given_keys(given: &Given) -> Option<Keys> {
    given.variable("AWS_ACCESS_KEY_ID")?;
    Some(Keys {
        secret: given.reserve("AWS_SECRET_ACCESS_KEY")?,
        id: given.reserve("AWS_ACCESS_KEY_ID")?,
        session_token: given.reserve("AWS_SESSION_TOKEN"),
    })
}

/// Keys as STS and the `aws` program write them.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct WrittenKeys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

impl WrittenKeys {
    fn issued(self) -> Option<Issued<Keys>> {
        let lifetime = self.expiration.as_deref().and_then(time_until);
        Some(Issued {
            credential: Keys {
                id: token(&self.access_key_id)?,
                secret: token(&self.secret_access_key)?,
                session_token: self.session_token.as_deref().and_then(token),
            },
            lifetime: lifetime.unwrap_or(ASSUMED_LIFETIME),
        })
    }
}

/// A role that trusts an OIDC identity. It is assumed for an hour at a time.
struct Role {
    arn: String,
    session: String,
    identity: Identity,
    url: String,
}

impl Role {
    /// `name` is that of the setting in which the user gave `arn`.
    fn assume(
        given: &Given,
        region: &str,
        name: &str,
        arn: String,
        identity: Identity,
    ) -> Result<Aws, Denial> {
        if !arn.starts_with("arn:") {
            return Err(Denial::new(
                format!("{name} is not a role's ARN"),
                "Write it as `arn:aws:iam::ACCOUNT:role/NAME`.",
            ));
        }
        let run = given.variable("GITHUB_RUN_ID");
        let usual_session = run.map_or("galley".into(), |run| format!("galley-{run}"));
        let url = given.url(&["AWS_ENDPOINT_URL_STS"])?;
        let role = Self {
            arn,
            session: given
                .variable("AWS_ROLE_SESSION_NAME")
                .unwrap_or(usual_session),
            identity,
            url: url.unwrap_or(format!("https://sts.{region}.amazonaws.com")),
        };
        Ok(Aws {
            source: format!("the role in {name}"),
            keys: Supply::Renewing(Renewing::new(role)),
        })
    }
}

impl Issuer<Keys> for Role {
    fn issue<'a>(
        &'a self,
        http: &'a reqwest::Client,
    ) -> BoxFuture<'a, Result<Issued<Keys>, Denial>> {
        Box::pin(async move {
            let jwt = self.identity.token(AUDIENCE, http).await?;
            let fix = "Check the role's ARN, and that its trust policy accepts this job.";
            let exchange = Exchange::new("AWS STS", http.post(&self.url), fix).showing(&jwt);
            let exchange = exchange.with_form(&[
                ("Action", "AssumeRoleWithWebIdentity"),
                ("Version", "2011-06-15"),
                ("RoleArn", &self.arn),
                ("RoleSessionName", &self.session),
                ("WebIdentityToken", jwt.expose_secret()),
            ]);
            exchange.read(keys_from_sts).await
        })
    }
}

fn keys_from_sts(xml: &str) -> Option<Issued<Keys>> {
    #[derive(Deserialize)]
    struct Response {
        #[serde(rename = "AssumeRoleWithWebIdentityResult")]
        result: Assumed,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Assumed {
        credentials: WrittenKeys,
    }
    let response: Response = quick_xml::de::from_str(xml).ok()?;
    response.result.credentials.issued()
}

/// The profile that `aws` would use, whether it holds keys, a single sign-on or a chain of roles.
struct Profile(Program);

impl Issuer<Keys> for Profile {
    fn issue<'a>(&'a self, _: &'a reqwest::Client) -> BoxFuture<'a, Result<Issued<Keys>, Denial>> {
        Box::pin(self.0.read(
            &["configure", "export-credentials", "--format", "process"],
            "Log in with version 2 of `aws`, and check `AWS_PROFILE`.",
            |json| WrittenKeys::deserialize(json).ok()?.issued(),
        ))
    }
}
