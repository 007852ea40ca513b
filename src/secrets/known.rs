//! The values that the process knows to be secret, and the search for them and for the well-known formats.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use regex::bytes::Regex;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::sighting::{SecretKind, Sighting, hide};
use super::{formats, logins, passed, private_keys, spellings};

/// A shorter credential is a placeholder, such as a gateway's `dummy`, and would match ordinary words.
pub(super) const MIN_CREDENTIAL_BYTES: usize = 12;

/// Credentials come from the process's environment, and its log is shared, so all its tasks have one set.
static OF_THE_PROCESS: LazyLock<Secrets> = LazyLock::new(|| {
    let secrets = Secrets::empty();
    for (_, value) in std::env::vars_os() {
        let value = value.to_string_lossy();
        if value.contains('@') {
            secrets.lock().passed.extend(passed::url_passwords(&value));
        }
    }
    secrets
});

/// A handle on the process's secrets. What one handle learns, all know.
#[derive(Clone)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    own: Values,
    passed: Values,
    /// Passed values that turned out to be in the repository.
    public: BTreeSet<String>,
}

/// Secret values, with the pattern that matches them.
#[derive(Default)]
struct Values {
    values: BTreeSet<String>,
    /// Built by the first search after a change.
    pattern: Option<Arc<Regex>>,
}

impl Values {
    fn extend(&mut self, values: impl IntoIterator<Item = String>) {
        for value in values {
            if self.values.insert(value) {
                self.pattern = None;
            }
        }
    }

    fn pattern(&mut self) -> Option<Arc<Regex>> {
        if self.pattern.is_none() {
            self.pattern = spellings::pattern_for(&self.values).map(Arc::new);
        }
        self.pattern.clone()
    }
}

impl Default for Secrets {
    /// The process's secrets. They start as the passwords in the URLs of its environment, such as a proxy's.
    fn default() -> Self {
        OF_THE_PROCESS.clone()
    }
}

impl Secrets {
    /// The process's secrets, with the credentials `own` added.
    pub fn new<'a>(own: impl IntoIterator<Item = &'a SecretString>) -> Self {
        let secrets = Self::default();
        for credential in own {
            secrets.learn(credential);
        }
        secrets
    }

    /// A set of its own, which knows no value.
    pub(super) fn empty() -> Self {
        Self(Arc::default())
    }

    /// Adds one of the run's own credentials.
    pub fn learn(&self, credential: &SecretString) {
        let lines = passed::lines(credential.expose_secret())
            .filter(|line| line.len() >= MIN_CREDENTIAL_BYTES);
        self.lock().own.extend(lines.map(String::from));
    }

    /// Adds what is secret in the variables `names`, which a profile lists in `pass_env`.
    pub fn learn_passed(&self, names: &[String]) {
        for name in names {
            if let Ok(value) = std::env::var(name) {
                self.learn_variable(name, &value);
            }
        }
    }

    /// Adds what is secret in the variables `names`, which a profile lists in `setup.pass_env`, and in their files.
    pub fn learn_logins(&self, names: &[String]) {
        self.learn_values(logins::secrets_of(names));
    }

    /// A set of just the secrets that are in the variables `names` or their files, and not in `others`. `None` if
    /// there are none.
    pub fn only_in(&self, names: &[String], others: &[String]) -> Option<Self> {
        let mut values = &logins::secrets_of(names) - &logins::secrets_of(others);
        values.retain(|value| !self.lock().public.contains(value));
        if values.is_empty() {
            return None;
        }
        let only = Self::empty();
        only.learn_values(values);
        Some(only)
    }

    pub(super) fn learn_variable(&self, name: &str, value: &str) {
        self.learn_values(passed::secrets_in(name, value));
    }

    fn learn_values(&self, values: impl IntoIterator<Item = String>) {
        let mut values = Vec::from_iter(values);
        let mut known = self.lock();
        values.retain(|value| !known.public.contains(value));
        known.passed.extend(values);
    }

    /// The passed values that count as secrets.
    pub fn passed_values(&self) -> Vec<SecretString> {
        let known = self.lock();
        known
            .passed
            .values
            .iter()
            .map(|value| value.as_str().into())
            .collect()
    }

    /// Stops taking a passed value for a secret. The run's own credentials always stay secret.
    pub fn declare_public(&self, value: &str) {
        let mut known = self.lock();
        if known.passed.values.remove(value) {
            known.passed.pattern = None;
            known.public.insert(value.to_owned());
        }
    }

    /// The secrets in `text`. They may overlap, and are in no order.
    pub fn find(&self, text: &[u8]) -> Vec<Sighting> {
        let mut known = self.lock();
        let patterns = [
            (SecretKind::Own, known.own.pattern()),
            (SecretKind::Passed, known.passed.pattern()),
        ];
        drop(known);

        let mut sightings = Vec::new();
        for (kind, pattern) in patterns {
            let matches = pattern.iter().flat_map(|pattern| pattern.find_iter(text));
            sightings.extend(matches.map(|found| Sighting::whole(kind, found.range())));
        }
        sightings.extend(formats::tokens(text));
        sightings.extend(formats::url_passwords(text));
        sightings.extend(private_keys::keys(text));
        sightings
    }

    /// What to hide in a log: the secrets, and lines that may be from the middle of a key.
    pub(super) fn find_in_log(&self, text: &[u8]) -> Vec<Sighting> {
        let mut sightings = self.find(text);
        sightings.extend(private_keys::fragments(text));
        sightings
    }

    /// Hides the secrets in a message or a log. Call it before `text` is cut or split: half a secret is not
    /// recognised.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let sightings = self.find_in_log(text.as_bytes());
        if sightings.is_empty() {
            return text.into();
        }
        let redacted = hide(text.as_bytes(), &sightings);
        String::from_utf8_lossy(&redacted).into_owned().into()
    }

    /// Hides the secrets in a whole file, and leaves every other byte as it is.
    pub fn redact_file(&self, content: &[u8]) -> Vec<u8> {
        hide(content, &self.find(content))
    }

    /// Redacts every string inside `value`.
    pub fn scrub<T: DeserializeOwned>(&self, value: &impl Serialize) -> serde_json::Result<T> {
        let mut json = serde_json::to_value(value)?;
        self.redact_strings(&mut json);
        serde_json::from_value(json)
    }

    fn redact_strings(&self, json: &mut Value) {
        match json {
            Value::String(text) => {
                if let Cow::Owned(redacted) = self.redact(text) {
                    *text = redacted;
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.redact_strings(item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.redact_strings(field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.0.lock().expect("no holder panics")
    }
}
