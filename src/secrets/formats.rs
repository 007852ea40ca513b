//! Tokens in well-known formats, and passwords in URLs.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::sighting::{SecretKind, Sighting};
use super::spellings::{byte_pattern, compiled_bytes};
use super::words::{is_repetitive, is_stock};

/// Formats so distinctive that a match is rarely anything else.
const TOKENS: &[(&str, &str)] = &[
    (
        "a GitHub token",
        r"gh[pour]_[A-Za-z0-9]{36,}|ghs_[\w.-]{36,}|github_pat_\w{60,}",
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
    ("an age key", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
];

/// Group `n + 1` is `TOKENS[n]`.
static ANY_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let groups: Vec<_> = TOKENS
        .iter()
        .map(|(_, format)| format!("({format})"))
        .collect();
    byte_pattern(&groups.join("|"))
});

/// The tokens in `text`, without placeholders such as `ghp_xxxx…`.
pub fn tokens(text: &[u8]) -> impl Iterator<Item = Sighting> {
    ANY_TOKEN.captures_iter(text).filter_map(|groups| {
        let token = groups.get_match();
        let format = groups.iter().skip(1).position(|group| group.is_some())?;
        let kind = SecretKind::Format(TOKENS[format].0);
        (!is_placeholder(token.as_bytes())).then(|| Sighting::whole(kind, token.range()))
    })
}

fn is_placeholder(token: &[u8]) -> bool {
    let filler = compiled_bytes!(r"(?i:example|placeholder|redacted|[_-]your[_-])|YOUR[A-Z_]{3}");
    is_repetitive(token) || filler.is_match(token)
}

/// The passwords of URLs in `text` that look real. Docs and tests are full of `user:password@localhost`.
pub fn url_passwords(text: &[u8]) -> impl Iterator<Item = Sighting> {
    let login = compiled_bytes!(
        r"://[\w.%+~-]{0,100}:(?<password>[\w.%+~!*=-]{12,200})@(?<host>[\w.-]{1,250})"
    );
    login
        .captures_iter(text)
        .filter(is_real_login)
        .filter_map(|groups| {
            Some(Sighting {
                kind: SecretKind::Format("a password in a URL"),
                span: groups.get_match().range(),
                parts: vec![groups.name("password")?.range()],
            })
        })
}

fn is_real_login(groups: &Captures) -> bool {
    let password = String::from_utf8_lossy(&groups["password"]);
    let example_host =
        compiled_bytes!(r"^[^.]*$|^127\.|(^|\.)(example(\.com|\.net|\.org)?|localhost|test)$");
    password.contains(|c: char| c.is_ascii_digit())
        && !is_stock(&password)
        && !is_placeholder(password.as_bytes())
        && !example_host.is_match(&groups["host"])
}
