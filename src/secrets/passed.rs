//! Picks the secrets out of a variable's value.
//!
//! `pass_env` carries settings as well as credentials. Hiding `test` or `/usr/lib/jvm` would garble every log and
//! fail good changes, so a value is judged by its variable's name and by its own shape.

use std::path::Path;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::words::{has_random_piece, is_stock, is_wordy};
use crate::text::compiled;

/// Under a name that gives no hint, a shorter value is a setting.
const MIN_UNNAMED_BYTES: usize = 12;

/// What a name says about its value.
#[derive(Clone, Copy, PartialEq)]
enum Hint {
    /// As `NPM_TOKEN` or `password` does.
    Secret,
    /// As `TOKEN_GITHUB` does, but `PASSWORD_RULES` too.
    Doubtful,
    /// As `AWS_REGION` or `GITHUB_SHA` does.
    Setting,
    Unknown,
}

impl Hint {
    /// The hint of `name`, whose last word counts most.
    fn of(name: &str) -> Self {
        let setting = compiled!(
            r"(?ix-u) (^|[_.-]) (arn|backend|branch|bucket|commit|dir|email|env|file|home|host|hostname|image|level|method
            |mode|model|module|name|parallelism|path|port|provider|ref|region|repository|revision|sha|tag|target|toolchain
            |type|user|username|version|algorithm|audience|class|hashers?|issuer|policy) $"
        );
        let secret = compiled!(
            r"(?ix-u) (token|secret|passw(or)?d|passphrase|credentials?|key|pass|pwd|auth|authorization|cookie|licen[cs]e
            |login|salt|session|signature|sig|_pat|_pin|_pw) [_\d]* $"
        );
        let doubtful = compiled!(r"(?i-u)token|secret|passw|passphrase|credential");
        if setting.is_match(name) {
            Self::Setting
        } else if secret.is_match(name) {
            Self::Secret
        } else if doubtful.is_match(name) {
            Self::Doubtful
        } else {
            Self::Unknown
        }
    }
}

/// The secret parts of the variable `name`. There are none if it holds an ordinary setting.
pub fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let mut secrets = Vec::new();
    collect(Hint::of(name), value.trim(), &mut secrets);
    secrets
}

fn collect(hint: Hint, value: &str, secrets: &mut Vec<String>) {
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(value) {
        return collect_from_json(hint, &json, secrets);
    }
    if value.contains('\n') {
        for line in lines(value) {
            collect(hint, line, secrets);
        }
        return;
    }
    let has_url = collect_from_urls(value, secrets);
    let has_fields = collect_from_fields(value, secrets);
    if is_path(value) || hint == Hint::Setting {
        return;
    }
    // Formats are too many to list, so these two go by shape alone.
    collect_from_logins(value, secrets);
    secrets.extend(random_words(value).map(String::from));

    let is_short_name = value.len() < MIN_UNNAMED_BYTES && is_wordy(value);
    let is_named_secret = hint == Hint::Secret || (hint == Hint::Doubtful && !is_short_name);
    if is_named_secret && !has_url {
        if is_distinctive(value) {
            secrets.push(value.to_owned());
        }
        // As in `user:password` and `Bearer token`.
        if let Some(label) = compiled!(r"(?i-u)^(?:[\w.@-]+:|(?:bearer|basic|token) +)").find(value)
        {
            collect(Hint::Secret, &value[label.end()..], secrets);
        }
    } else if !has_url && !has_fields {
        let words = value.split([' ', ',']);
        secrets.extend(words.filter(|word| is_generated(word)).map(String::from));
    }
    if let Some(decoded) = text_in_base64(value) {
        collect(hint, decoded.trim(), secrets);
    }
}

/// The lines of a value, without the header and footer that all PEM files share.
pub fn lines(value: &str) -> impl Iterator<Item = &str> {
    value
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with("-----"))
}

fn collect_from_json(hint: Hint, json: &Value, secrets: &mut Vec<String>) {
    match json {
        Value::String(text) => collect(hint, text.trim(), secrets),
        Value::Array(items) => {
            for item in items {
                collect_from_json(hint, item, secrets);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                collect_from_json(Hint::of(name), field, secrets);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Collects the logins of the URLs in `value`, and the keys that webhooks have in their paths. False if there is no
/// URL.
fn collect_from_urls(value: &str, secrets: &mut Vec<String>) -> bool {
    secrets.extend(url_passwords(value));
    let urls = compiled!(r"://(?:(?<user>[^\s/:@]+)@)?[^\s/]*(?<path>[^\s?#]*)");
    for url in urls.captures_iter(value) {
        let user = url.name("user").map(|user| user.as_str());
        secrets.extend(user.filter(|user| is_generated(user)).map(String::from));
        for segment in url["path"].split('/') {
            let is_slug = segment.contains(['.', '-']) && !has_random_piece(segment);
            if segment.len() >= 20 && !is_slug && is_generated(segment) {
                secrets.push(segment.to_owned());
            }
        }
    }
    urls.is_match(value)
}

/// The passwords of the URLs in `value`. A proxy's address may lack the scheme.
pub fn url_passwords(value: &str) -> Vec<String> {
    let logins = compiled!(
        r"://(?<user>[^\s/:]*):(?<password>[^\s/]+|[^\s\d/][^\s@]*)@|^(?<bare_user>[\w.-]+):(?<bare_password>[^\s/]+)@[\w.-]+:\d+/?$"
    );
    let mut passwords = Vec::new();
    for login in logins.captures_iter(value) {
        let user = login.name("user").or(login.name("bare_user"));
        let user = user.map_or("", |user| user.as_str());
        let Some(written) = login.name("password").or(login.name("bare_password")) else {
            continue;
        };
        let written = written.as_str();
        // GitHub and some registries take a token as the user's name.
        if user.len() >= 20 && is_generated(user) {
            passwords.push(user.to_owned());
        }
        passwords.extend(password_forms(user, ":", written));
    }
    passwords
}

/// What to hide of the password `written`, which stands between `separator` and an `@`.
fn password_forms(user: &str, separator: &str, written: &str) -> Vec<String> {
    let decoded = percent_decode_str(written).decode_utf8_lossy();
    if is_stock(&decoded) || (written == user && is_wordy(user)) {
        Vec::new()
    } else if is_distinctive(&decoded) {
        vec![written.to_owned(), decoded.into_owned()]
    } else {
        vec![format!("{separator}{written}@")]
    }
}

/// Collects the passwords of logins that are no URL, such as `app:password@tcp(db)` and `scott/password@db:1521`.
fn collect_from_logins(value: &str, secrets: &mut Vec<String>) {
    let logins = compiled!(
        r"(?<user>[A-Za-z0-9_.-]+)(?<separator>[:/])(?<password>[^\s:/@]+)@(?<place>\S*)"
    );
    let server = compiled!(r"^(?://)?[A-Za-z0-9_.-]+(?::[0-9]{1,5})?(?:[/:][A-Za-z]|:[0-9]{1,5}$)");
    for login in logins.captures_iter(value) {
        let password = &login["password"];
        // A slash also stands in `actions/checkout@v4`.
        let is_login = match &login["separator"] {
            ":" => &login["user"] != "mailto",
            _ => {
                !is_wordy(password) || (!value.contains("://") && server.is_match(&login["place"]))
            }
        };
        if is_login {
            secrets.extend(password_forms(
                &login["user"],
                &login["separator"],
                password,
            ));
        }
    }
}

/// The words of `value` that look drawn by chance, whatever punctuation stands around them.
fn random_words(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(|c: char| !c.is_alphanumeric() && !"-_.+".contains(c))
        .filter(|word| has_random_piece(word) && !is_address(word))
}

/// Whether `word` names a host or a file.
fn is_address(word: &str) -> bool {
    compiled!(r"^[\w.-]+:\d{1,5}$|^([\w-]+\.)+[a-z]{2,8}$").is_match(word)
}

/// Collects from the `name=value` fields of a connection string, a query, a list of options or a line of a settings
/// file. False if there are none.
fn collect_from_fields(value: &str, secrets: &mut Vec<String>) -> bool {
    let fields = compiled!(
        r#"(?:^|[\s;,?&:])(?<name>[\w.-]+)(?: *= *|: +)(?:(?:Bearer|Basic) )?["']?(?<value>[^\s;,&"'=][^\s;,&"']*)"#
    );
    for field in fields.captures_iter(value) {
        collect(Hint::of(&field["name"]), &field["value"], secrets);
    }
    fields.is_match(value) && (value.contains([' ', ';', '&', '?']) || value.starts_with('-'))
}

/// Whether a password can be hidden wherever it stands, without hiding ordinary text too.
fn is_distinctive(password: &str) -> bool {
    let is_word = password.chars().all(char::is_alphabetic);
    let is_hex = password.chars().all(|c| c.is_ascii_hexdigit());
    let minimum = if is_word || is_hex { 8 } else { 6 };
    password.len() >= minimum && !is_stock(password)
}

/// Whether `word` looks like a token although no name says that it is one.
fn is_generated(word: &str) -> bool {
    word.len() >= MIN_UNNAMED_BYTES
        && !word.starts_with('-')
        && !is_wordy(word)
        && !is_stock(word)
        && !is_path(word)
        && !is_address(word)
}

/// Whether `value` names a file. One in 64 secrets in base64 starts with a slash too.
fn is_path(value: &str) -> bool {
    let has_root = ["/", "./", "../", "~/"]
        .iter()
        .any(|root| value.starts_with(root));
    has_root && (value.contains(['.', '-', '_']) || is_wordy(value) || Path::new(value).exists())
}

fn text_in_base64(value: &str) -> Option<String> {
    let text = String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?;
    let is_readable = text
        .chars()
        .all(|c| c.is_ascii_graphic() || c.is_ascii_whitespace());
    (is_readable && text.len() >= MIN_UNNAMED_BYTES).then_some(text)
}
