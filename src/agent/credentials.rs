//! The model keys that Galley holds. Agents never see them: see [`super::proxy`].

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use http::header::{AUTHORIZATION, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use super::stop::{Cause, Stop};
use super::{Role, codex};
use crate::contract::{AgentSettings, Cli};
use crate::host::variable;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum KeyKind {
    Anthropic,
    ClaudeSubscription,
    OpenAi,
}

impl KeyKind {
    /// An API key comes before a subscription, as it does in Claude Code.
    const ALL: [Self; 3] = [Self::Anthropic, Self::ClaudeSubscription, Self::OpenAi];

    /// The usual variable for it. In lower case, that is also the action's input.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::ClaudeSubscription => "CLAUDE_CODE_OAUTH_TOKEN",
            Self::OpenAi => "OPENAI_API_KEY",
        }
    }

    pub fn base_url_variable(self) -> &'static str {
        if self == Self::OpenAi {
            "OPENAI_BASE_URL"
        } else {
            "ANTHROPIC_BASE_URL"
        }
    }

    /// What Galley's own environment puts in the vendor's place.
    pub fn gateway(self) -> Option<String> {
        variable(self.base_url_variable())
    }

    fn default_base_url(self) -> &'static str {
        if self == Self::OpenAi {
            "https://api.openai.com/v1"
        } else {
            "https://api.anthropic.com"
        }
    }

    fn cli(self) -> Cli {
        if self == Self::OpenAi {
            Cli::Codex
        } else {
            Cli::Claude
        }
    }
}

#[derive(Clone)]
pub struct Key {
    pub kind: KeyKind,
    pub secret: SecretString,
    pub base_url: String,
}

impl Key {
    /// The header that shows the key to its provider.
    pub fn header(&self) -> Result<(HeaderName, HeaderValue)> {
        let (name, scheme) = match self.kind {
            KeyKind::Anthropic => (HeaderName::from_static("x-api-key"), ""),
            KeyKind::ClaudeSubscription | KeyKind::OpenAi => (AUTHORIZATION, "Bearer "),
        };
        let mut value = HeaderValue::try_from(format!("{scheme}{}", self.secret.expose_secret()))
            .context("the key holds characters that no key has")?;
        value.set_sensitive(true);
        Ok((name, value))
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base_url.trim_end_matches('/'))
    }

    pub fn host(&self) -> String {
        let url = reqwest::Url::parse(&self.base_url).ok();
        let host = url.as_ref().and_then(reqwest::Url::host_str);
        host.unwrap_or("an invalid address").to_owned()
    }
}

#[derive(Clone)]
pub struct Credentials {
    keys: Vec<Key>,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Inputs,
    /// Variables, and the programs' own logins in this home if agents run as its user.
    Machine {
        home: Option<PathBuf>,
    },
}

impl Credentials {
    pub fn from_inputs() -> Self {
        Self::read("INPUT_", Source::Inputs)
    }

    pub fn from_machine(home: Option<PathBuf>) -> Self {
        Self::read("", Source::Machine { home })
    }

    fn read(prefix: &str, source: Source) -> Self {
        let key = |kind: KeyKind| {
            let secret = variable(&format!("{prefix}{}", kind.variable()))?.into();
            let base_url = kind
                .gateway()
                .unwrap_or_else(|| kind.default_base_url().into());
            Some(Key {
                kind,
                secret,
                base_url,
            })
        };
        Self {
            keys: KeyKind::ALL.into_iter().filter_map(key).collect(),
            source,
        }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &SecretString> {
        self.keys.iter().map(|key| &key.secret)
    }

    /// The vendors that an agent could use.
    pub fn available(&self) -> Vec<Cli> {
        let is_logged_in = |cli| match (cli, self.login_home(cli)) {
            (_, None) => false,
            (Cli::Codex, Some(home)) => codex::login_folder(home).join("auth.json").exists(),
            // Claude Code may keep its login in a keychain.
            _ => true,
        };
        let is_usable =
            |&cli: &Cli| is_installed(cli) && (self.key(cli).is_some() || is_logged_in(cli));
        [Cli::Claude, Cli::Codex]
            .into_iter()
            .filter(is_usable)
            .collect()
    }

    /// The keys that an agent with these settings gets to use.
    pub(super) fn keys(&self, settings: &AgentSettings) -> impl Iterator<Item = Key> {
        let vendors = [Cli::Claude, Cli::Codex]
            .into_iter()
            .filter(|&it| [it, Cli::Command].contains(&settings.cli));
        vendors.filter_map(|cli| self.key(cli)).map(|key| Key {
            base_url: settings.base_url.as_ref().unwrap_or(&key.base_url).clone(),
            ..key.clone()
        })
    }

    pub(super) fn login_home(&self, cli: Cli) -> Option<&Path> {
        match &self.source {
            Source::Machine { home } if self.key(cli).is_none() => home.as_deref(),
            _ => None,
        }
    }

    pub(super) fn all_keys(&self) -> &[Key] {
        &self.keys
    }

    /// Says what would keep `role` from starting with these settings.
    pub fn ensure_usable(&self, role: Role, settings: &AgentSettings) -> Result<(), Stop> {
        match self.lack(settings) {
            Some(lack) => Err(Stop::new(
                role,
                Cause::CannotStart(lack),
                self.source(settings.cli),
            )),
            None => Ok(()),
        }
    }

    /// What is missing for an agent with these settings, with the fix.
    pub fn lack(&self, settings: &AgentSettings) -> Option<String> {
        let cli = settings.cli;
        let can_log_in = self.login_home(cli).is_some() && settings.base_url.is_none();
        match &self.source {
            _ if cli == Cli::Command => None,
            _ if self.key(cli).is_some() || can_log_in => (!is_installed(cli))
                .then(|| format!("`{cli}` is not on PATH. Install it, or choose another agent.")),
            Source::Machine { home: None } => Some(format!(
                "Galley is root, so agents run as another user and cannot use your login. Set {}.",
                self.choices(cli)
            )),
            _ => Some(format!(
                "there is no credential for `{cli}`. Set {}.",
                self.choices(cli)
            )),
        }
    }

    /// Where the credential of `cli` came from, for an error message.
    pub fn source(&self, cli: Cli) -> String {
        self.key(cli).map_or_else(
            || format!("the login of `{cli}`"),
            |key| self.name(key.kind),
        )
    }

    fn choices(&self, cli: Cli) -> String {
        let kinds = KeyKind::ALL.into_iter().filter(|kind| kind.cli() == cli);
        kinds
            .map(|kind| self.name(kind))
            .collect::<Vec<_>>()
            .join(" or ")
    }

    pub(super) fn name(&self, kind: KeyKind) -> String {
        match self.source {
            Source::Inputs => format!("the `{}` input", kind.variable().to_lowercase()),
            Source::Machine { .. } => format!("`{}`", kind.variable()),
        }
    }

    fn key(&self, cli: Cli) -> Option<&Key> {
        self.keys.iter().find(|key| key.kind.cli() == cli)
    }
}

fn is_installed(cli: Cli) -> bool {
    which::which(cli.to_string()).is_ok()
}
