//! What the user has said about providers, in the action's inputs and in variables.
//!
//! A setting is known by its variable's name. In lower case, that is also the action's input, if there is one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use secrecy::SecretString;

use super::address::Address;
use super::denial::Denial;
use crate::secrets::{Secrets, reserved};

#[derive(Clone)]
pub struct Given {
    variables: BTreeMap<String, String>,
    place: Place,
}

/// Where Galley runs, and so what may choose a provider.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// In the action, where inputs choose. A job's variables may be meant for its tests.
    Action,
    /// In the action, with no input that chooses.
    ActionWithoutInputs,
    Machine,
}

impl Given {
    pub fn from_environment(place: Place) -> Self {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::new(place, variables)
    }

    pub fn new(place: Place, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self {
            variables: variables.into_iter().collect(),
            place,
        }
    }

    pub fn at(&self, place: Place) -> Self {
        Self {
            place,
            ..self.clone()
        }
    }

    pub fn is_on_machine(&self) -> bool {
        self.place == Place::Machine
    }

    /// A variable's value. An empty one is unset.
    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name)?.trim();
        (!value.is_empty()).then(|| value.to_owned())
    }

    /// The names of the variables that start with `prefix`.
    pub fn names_from(&self, prefix: &str) -> Vec<&str> {
        let names = self.variables.keys().map(String::as_str);
        names.filter(|name| name.starts_with(prefix)).collect()
    }

    pub fn as_input(&self, name: &str) -> Option<String> {
        if self.is_on_machine() {
            return None;
        }
        self.variable(&format!("INPUT_{name}"))
    }

    /// A setting of a provider that is already chosen: the input, or else the variable.
    pub fn setting(&self, name: &str) -> Option<String> {
        self.as_input(name).or_else(|| self.variable(name))
    }

    /// A setting that chooses a provider by being there.
    pub fn choice(&self, name: &str) -> Option<String> {
        match self.place {
            Place::Action => self.as_input(name),
            Place::ActionWithoutInputs | Place::Machine => self.variable(name),
        }
    }

    /// Whether the user has turned a provider on, with the action's `input` or with the program's own `variable`.
    pub fn switch(&self, input: &str, variable: &str) -> Result<bool, Denial> {
        if self.place != Place::Action {
            return Ok(self.is_on(variable));
        }
        self.is_input_on(input)
    }

    pub fn is_input_on(&self, name: &str) -> Result<bool, Denial> {
        match self
            .as_input(name)
            .map(|value| value.to_lowercase())
            .as_deref()
        {
            Some("true") => Ok(true),
            Some("false") | None => Ok(false),
            Some(_) => Err(Denial::new(
                format!("{} is neither true nor false", input_name(name)),
                "Set it to `true`, or leave it out.",
            )),
        }
    }

    /// Whether a variable is true, as Claude Code reads its switches.
    pub fn is_on(&self, variable: &str) -> bool {
        let value = self.variable(variable).unwrap_or_default().to_lowercase();
        ["1", "true", "yes", "on"].contains(&value.as_str())
    }

    /// A key that is given by `choice`. It is redacted from now on.
    pub fn chosen_key(&self, name: &str) -> Option<SecretString> {
        self.choice(name).map(redacted)
    }

    /// A key that is given by `setting`. It is redacted from now on.
    pub fn key(&self, name: &str) -> Option<SecretString> {
        self.setting(name).map(redacted)
    }

    /// A cloud's secret that Galley is going to use, and that from now on no job may be given.
    pub fn reserve(&self, variable: &str) -> Option<SecretString> {
        let secret = self.variable(variable)?.into();
        reserved::add_secret(&secret);
        Some(secret)
    }

    /// The same for a file of secrets that `variable` names.
    pub fn reserve_file(&self, variable: &str) -> Option<PathBuf> {
        let path = PathBuf::from(self.variable(variable)?);
        reserved::add_file(&path);
        Some(path)
    }

    /// The folder that `variable` names, or else `usual` in the user's home.
    pub fn folder(&self, variable: &str, usual: &str) -> Option<PathBuf> {
        match self.variable(variable) {
            Some(folder) => Some(folder.into()),
            None => Some(PathBuf::from(self.variable("HOME")?).join(usual)),
        }
    }

    /// The first of `variables` that is set. It becomes a part of an address, so it has to be a plain word.
    pub fn word(&self, variables: &[&str]) -> Result<Option<String>, Denial> {
        for name in variables {
            if let Some(value) = self.variable(name) {
                if is_word(&value) {
                    return Ok(Some(value));
                }
                return Err(Denial::new(
                    format!("`{name}` is not a plain name"),
                    "Use only letters, digits, `-`, `_` and `.` in it.",
                ));
            }
        }
        Ok(None)
    }

    /// The first of `variables` that is set, which has to be a web address.
    pub fn url(&self, variables: &[&str]) -> Result<Option<String>, Denial> {
        for name in variables {
            if let Some(value) = self.variable(name) {
                let url = reqwest::Url::parse(&value);
                if url.is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
                    return Ok(Some(value.trim_end_matches('/').to_owned()));
                }
                // The value is not quoted, in case it holds a password.
                return Err(Denial::new(
                    format!("`{name}` is not a web address"),
                    "Start it with `https://`.",
                ));
            }
        }
        Ok(None)
    }

    /// The first of `variables` that is set, as a provider's address.
    pub fn address(&self, variables: &[&'static str]) -> Result<Option<Address>, Denial> {
        for &name in variables {
            if let Some(url) = self.url(&[name])? {
                return Address::read(&url, name).map(Some);
            }
        }
        Ok(None)
    }

    /// How the user knows the setting `name`, for a message.
    pub fn name(&self, name: &str) -> String {
        self.switch_name(name, name)
    }

    pub fn switch_name(&self, input: &str, variable: &str) -> String {
        match self.place {
            Place::Action => input_name(input),
            Place::ActionWithoutInputs | Place::Machine => format!("`{variable}`"),
        }
    }

    /// The error for a variable that `provider` cannot do without.
    pub fn lacks(&self, provider: &str, variable: &str, example: &str) -> Denial {
        let place = if self.is_on_machine() {
            ""
        } else {
            " under `env`"
        };
        Denial::new(
            format!("{provider} needs `{variable}`"),
            format!("Set it{place}, as in `{variable}: {example}`."),
        )
    }
}

fn redacted(key: String) -> SecretString {
    let key = key.into();
    Secrets::default().learn(&key);
    key
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
}

fn input_name(name: &str) -> String {
    format!("the `{}` input", name.to_lowercase())
}

#[cfg(test)]
impl Given {
    /// What is given by `assignments` such as `A=1 B=2`.
    pub fn of(place: Place, assignments: &str) -> Self {
        let pairs = assignments.split_whitespace();
        let pairs = pairs.map(|pair| pair.split_once('=').unwrap());
        Self::new(
            place,
            pairs.map(|(name, value)| (name.into(), value.into())),
        )
    }
}
