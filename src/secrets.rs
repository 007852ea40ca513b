//! Recognises credentials, so that the `secrets` gate and redaction agree on what one is.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock, RwLock};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use regex::{Regex, RegexBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Formats distinctive enough that a match is rarely anything else.
const FORMATS: &[(&str, &str)] = &[
    (
        "a GitHub token",
        r"(?:gh[pour]_[A-Za-z0-9]{36,}|ghs_[\w.-]{36,}|github_pat_\w{60,})",
    ),
    ("an Anthropic key", r"sk-ant-[a-z]+\d*-[\w-]{40,}"),
    (
        "an OpenAI key",
        r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20})",
    ),
    ("an AWS access key", r"\b(?:AKIA|ASIA)[A-Z2-7]{16}\b"),
    ("a Google API key", r"\bAIza[\w-]{35}"),
    ("a GitLab token", r"glpat-[\w-]{20,}"),
    ("a Slack token", r"xox[abeprs]-\d+-[A-Za-z0-9-]{20,}"),
    ("a Stripe live key", r"\b[rs]k_live_[A-Za-z0-9]{24,}"),
    ("an npm token", r"\bnpm_[A-Za-z0-9]{36}\b"),
    ("a PyPI token", r"\bpypi-AgE[\w-]{50,}"),
    (
        "a private key",
        r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:(?:\s|\\n)+[A-Za-z0-9+/=]{16,})*",
    ),
];
/// The key that AWS's own documentation uses.
const EXAMPLE_SUFFIX: &str = "EXAMPLE";
/// A shorter value is a placeholder, such as a gateway's `dummy`, and would match ordinary words.
const MIN_LENGTH: usize = 12;

/// A credential that may be replaced while it is in use, as an App's token is.
#[derive(Clone)]
pub struct Token(Arc<RwLock<SecretString>>);

impl Token {
    pub fn new(value: SecretString) -> Self {
        Self(Arc::new(RwLock::new(value)))
    }

    pub fn get(&self) -> SecretString {
        self.0.read().expect("no holder panics").clone()
    }

    pub fn set(&self, value: SecretString) {
        *self.0.write().expect("no holder panics") = value;
    }
}

/// The run's own credentials, and the well-known formats.
#[derive(Clone, Default)]
pub struct Secrets {
    own: Vec<SecretString>,
    pattern: Arc<OnceLock<Regex>>,
}

#[derive(Debug, PartialEq)]
pub struct Sighting<'a> {
    pub value: &'a str,
    /// The well-known format, or `None` for one of the run's own credentials.
    pub format: Option<&'static str>,
}

impl Secrets {
    pub fn new<'a>(own: impl IntoIterator<Item = &'a SecretString>) -> Self {
        let own = own
            .into_iter()
            .filter(|value| value.expose_secret().len() >= MIN_LENGTH);
        Self {
            own: own.cloned().collect(),
            pattern: Arc::default(),
        }
    }

    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Sighting<'a>> {
        self.pattern().captures_iter(text).filter_map(|groups| {
            let value = groups.get_match().as_str();
            let format = groups
                .iter()
                .skip(1)
                .position(|group| group.is_some())
                .map(|at| FORMATS[at].0);
            (format.is_none() || !value.ends_with(EXAMPLE_SUFFIX))
                .then_some(Sighting { value, format })
        })
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.pattern().replace_all(text, "[redacted]")
    }

    /// Redacts every string inside `value`.
    pub fn scrub<T: DeserializeOwned>(&self, value: &impl Serialize) -> serde_json::Result<T> {
        fn visit(secrets: &Secrets, value: &mut Value) {
            match value {
                Value::String(text) => *text = secrets.redact(text).into_owned(),
                Value::Array(items) => items.iter_mut().for_each(|item| visit(secrets, item)),
                Value::Object(fields) => {
                    fields.values_mut().for_each(|field| visit(secrets, field))
                }
                _ => {}
            }
        }
        let mut value = serde_json::to_value(value)?;
        visit(self, &mut value);
        serde_json::from_value(value)
    }

    fn pattern(&self) -> &Regex {
        self.pattern.get_or_init(|| {
            let own = self
                .own
                .iter()
                .flat_map(|value| spellings(value.expose_secret()));
            let own = own.map(|spelling| format!("(?u:{})", regex::escape(&spelling)));
            let formats = FORMATS.iter().map(|(_, format)| format!("({format})"));
            let pattern = own.chain(formats).collect::<Vec<_>>().join("|");
            RegexBuilder::new(&pattern)
                .unicode(false)
                .build()
                .expect("the formats are valid")
        })
    }
}

/// A value as it stands, and as it looks at each of the three offsets inside base64.
fn spellings(value: &str) -> impl Iterator<Item = String> {
    let encoded = (0..3).map(|skip| {
        let rest = &value.as_bytes()[skip..];
        BASE64_STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3])
    });
    std::iter::once(value.to_owned()).chain(encoded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_credentials_are_redacted_plain_and_inside_base64() {
        let secrets = Secrets::new([&SecretString::from("gateway-0123456789")]);
        assert_eq!(secrets.redact("key=gateway-0123456789;"), "key=[redacted];");
        for user in ["a:", "ab:", "abc:"] {
            let header = BASE64_STANDARD_NO_PAD.encode(format!("{user}gateway-0123456789"));
            assert_eq!(
                secrets
                    .find(&header)
                    .map(|it| it.format)
                    .collect::<Vec<_>>(),
                [None]
            );
        }
    }

    #[test]
    fn well_known_formats_are_named_and_placeholders_are_not() {
        let secrets = Secrets::new([&SecretString::from("dummy")]);
        let text = format!(
            "dummy ghp_{} ghp_short AKIAIOSFODNN7EXAMPLE task-proj-x",
            "a1".repeat(18)
        );
        assert_eq!(
            secrets.find(&text).map(|it| it.format).collect::<Vec<_>>(),
            [Some("a GitHub token")]
        );
    }

    #[test]
    fn a_private_key_is_redacted_with_its_body() {
        let key = format!(
            "-----BEGIN RSA {} KEY-----\n{}\n-----END",
            "PRIVATE",
            "QUJD".repeat(16)
        );
        assert_eq!(Secrets::default().redact(&key), "[redacted]\n-----END");
    }
}
