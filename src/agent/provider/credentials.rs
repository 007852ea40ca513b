//! The model keys that Galley holds, and which of them each agent uses. Agents never see them.

use std::path::{Path, PathBuf};

use secrecy::SecretString;

use super::anthropic::{self, Anthropic, Credential};
use super::interface::Provider;
use super::openai::{self, OpenAi};
use crate::agent::installer;
use crate::agent::role::Role;
use crate::agent::stop::{Cause, Stop};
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

    /// The usual variable for the key. In lower case, that is also the action's input.
    fn variable(self) -> &'static str {
        match self {
            Self::Anthropic => anthropic::KEY_VARIABLE,
            Self::ClaudeSubscription => anthropic::SUBSCRIPTION_VARIABLE,
            Self::OpenAi => openai::KEY_VARIABLE,
        }
    }

    /// The gateway that Galley's own environment names, or else the vendor.
    fn base_url(self) -> String {
        let (name, default) = match self {
            Self::Anthropic | Self::ClaudeSubscription => {
                (anthropic::BASE_URL_VARIABLE, anthropic::DEFAULT_BASE_URL)
            }
            Self::OpenAi => (openai::BASE_URL_VARIABLE, openai::DEFAULT_BASE_URL),
        };
        variable(name).unwrap_or_else(|| default.into())
    }

    fn cli(self) -> Cli {
        match self {
            Self::Anthropic | Self::ClaudeSubscription => Cli::Claude,
            Self::OpenAi => Cli::Codex,
        }
    }
}

/// A key, and the address that it is sent to.
#[derive(Clone)]
pub struct Key {
    pub kind: KeyKind,
    pub base_url: String,
    secret: SecretString,
}

impl Key {
    pub fn provider(&self) -> Box<dyn Provider> {
        let base_url = self.base_url.clone();
        let secret = self.secret.clone();
        match self.kind {
            KeyKind::Anthropic => Box::new(Anthropic {
                base_url,
                credential: Credential::ApiKey(secret),
            }),
            KeyKind::ClaudeSubscription => Box::new(Anthropic {
                base_url,
                credential: Credential::Subscription(secret),
            }),
            KeyKind::OpenAi => Box::new(OpenAi {
                base_url,
                key: secret,
            }),
        }
    }
}

/// A program's own login on the user's machine. A program that uses it talks to its vendor without the proxy.
pub struct Login {
    pub home: PathBuf,
    /// Where the program keeps the login.
    pub folder: PathBuf,
    /// Whether the user chose the folder with the program's variable for it.
    pub is_folder_chosen: bool,
    /// What Galley's own environment puts in the vendor's place.
    pub gateway: Option<String>,
}

impl Login {
    fn of(cli: Cli, home: &Path) -> Option<Self> {
        let (folder_variable, usual_folder, gateway_variable) = match cli {
            Cli::Claude => ("CLAUDE_CONFIG_DIR", ".claude", anthropic::BASE_URL_VARIABLE),
            Cli::Codex => ("CODEX_HOME", ".codex", openai::BASE_URL_VARIABLE),
            Cli::Command => return None,
        };
        let chosen = std::env::var_os(folder_variable);
        Some(Self {
            home: home.to_owned(),
            is_folder_chosen: chosen.is_some(),
            folder: chosen.map_or_else(|| home.join(usual_folder), PathBuf::from),
            gateway: variable(gateway_variable),
        })
    }
}

#[derive(Clone)]
pub struct Credentials {
    keys: Vec<Key>,
    source: Source,
}

#[derive(Clone)]
enum Source {
    /// The action's inputs.
    Inputs,
    /// Variables, and the programs' own logins in this home if agents run as its user.
    Machine { home: Option<PathBuf> },
}

impl Credentials {
    pub fn from_inputs() -> Self {
        Self::read("INPUT_", Source::Inputs)
    }

    pub fn from_machine(home: Option<PathBuf>) -> Self {
        Self::read("", Source::Machine { home })
    }

    fn read(prefix: &str, source: Source) -> Self {
        let mut keys = Vec::new();
        for kind in KeyKind::ALL {
            if let Some(secret) = variable(&format!("{prefix}{}", kind.variable())) {
                keys.push(Key {
                    kind,
                    base_url: kind.base_url(),
                    secret: secret.into(),
                });
            }
        }
        Self { keys, source }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &SecretString> {
        self.keys.iter().map(|key| &key.secret)
    }

    /// The programs that are installed, or can be, and have a credential.
    pub fn available(&self) -> Vec<Cli> {
        [Cli::Claude, Cli::Codex]
            .into_iter()
            .filter(|&cli| {
                installer::is_available(cli)
                    && (self.key(cli).is_some() || self.may_be_logged_in(cli))
            })
            .collect()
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
        if cli == Cli::Command {
            return None;
        }
        let can_log_in = self.login(cli).is_some() && settings.base_url.is_none();
        if self.key(cli).is_none() && !can_log_in {
            return Some(self.missing_key(cli));
        }
        if !installer::is_available(cli) {
            return Some(format!(
                "`{cli}` is not on PATH. Install it, or choose another agent."
            ));
        }
        None
    }

    /// Where the credential of `cli` came from, for an error message.
    pub fn source(&self, cli: Cli) -> String {
        match self.key(cli) {
            Some(key) => self.name(key.kind),
            None => format!("the login of `{cli}`"),
        }
    }

    /// The providers that an agent with these settings may use.
    pub(in crate::agent) fn providers(&self, settings: &AgentSettings) -> Vec<Box<dyn Provider>> {
        self.keys_for(settings).iter().map(Key::provider).collect()
    }

    /// The login that `cli` uses for want of a key.
    pub(in crate::agent) fn login(&self, cli: Cli) -> Option<Login> {
        match &self.source {
            Source::Machine { home: Some(home) } if self.key(cli).is_none() => Login::of(cli, home),
            Source::Machine { .. } | Source::Inputs => None,
        }
    }

    pub(super) fn all_keys(&self) -> &[Key] {
        &self.keys
    }

    /// The key of the agent's own vendor, or one of each vendor for a `command` agent.
    pub(super) fn keys_for(&self, settings: &AgentSettings) -> Vec<Key> {
        let vendors = match settings.cli {
            Cli::Command => vec![Cli::Claude, Cli::Codex],
            cli @ (Cli::Claude | Cli::Codex) => vec![cli],
        };
        let mut keys: Vec<Key> = vendors
            .into_iter()
            .filter_map(|cli| self.key(cli))
            .cloned()
            .collect();
        if let Some(base_url) = &settings.base_url {
            for key in &mut keys {
                key.base_url.clone_from(base_url);
            }
        }
        keys
    }

    /// The name under which the user gives a key.
    pub(super) fn name(&self, kind: KeyKind) -> String {
        match self.source {
            Source::Inputs => format!("the `{}` input", kind.variable().to_lowercase()),
            Source::Machine { .. } => format!("`{}`", kind.variable()),
        }
    }

    fn key(&self, cli: Cli) -> Option<&Key> {
        self.keys.iter().find(|key| key.kind.cli() == cli)
    }

    fn may_be_logged_in(&self, cli: Cli) -> bool {
        // Claude Code may keep its login in a keychain, where it cannot be looked for.
        self.login(cli)
            .is_some_and(|login| cli == Cli::Claude || login.folder.join("auth.json").exists())
    }

    fn missing_key(&self, cli: Cli) -> String {
        let kinds = KeyKind::ALL.into_iter().filter(|kind| kind.cli() == cli);
        let names: Vec<String> = kinds.map(|kind| self.name(kind)).collect();
        let choices = names.join(" or ");
        match self.source {
            Source::Machine { home: None } => {
                format!(
                    "Galley is root, so agents run as another user and cannot use your login. Set {choices}."
                )
            }
            Source::Machine { home: Some(_) } | Source::Inputs => {
                format!("there is no credential for `{cli}`. Set {choices}.")
            }
        }
    }
}
