//! The model keys that Galley holds, and which of them each agent uses. Agents never see them.

use std::path::{Path, PathBuf};

use tracing::warn;

use super::access::GATEWAY_TOKEN_VARIABLE;
use super::choice::{Choice, choose};
use super::denial::Denial;
use super::given::{Given, Place};
use super::key::Key;
use super::sign_in::REQUEST_TOKEN_VARIABLE;
use super::{anthropic, openai};
use crate::agent::installer;
use crate::agent::role::Role;
use crate::agent::stop::{Cause, Stop};
use crate::contract::{AgentSettings, Cli, Contract};
use crate::host::variable;
use crate::secrets::Secrets;

const VENDORS: [Cli; 2] = [Cli::Claude, Cli::Codex];
/// The keys that are redacted even if another credential comes before them.
const KEY_VARIABLES: [&str; 4] = [
    anthropic::KEY_VARIABLE,
    anthropic::SUBSCRIPTION_VARIABLE,
    openai::KEY_VARIABLE,
    GATEWAY_TOKEN_VARIABLE,
];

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
    choice: Choice,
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
        Self::read(Place::Action, Source::Inputs)
    }

    pub fn from_machine(home: Option<PathBuf>) -> Self {
        Self::read(Place::Machine, Source::Machine { home })
    }

    /// Reads what the user has given, and has its secrets redacted.
    fn read(place: Place, source: Source) -> Self {
        let given = Given::from_environment(place);
        let keys = KEY_VARIABLES.iter().filter_map(|name| given.choice(name));
        for secret in keys.chain(given.variable(REQUEST_TOKEN_VARIABLE)) {
            Secrets::default().learn(&secret.into());
        }
        Self {
            choice: choose(&given),
            source,
        }
    }

    /// The programs that are installed, or can be, and have a credential.
    ///
    /// One whose provider is set up wrongly counts, so that the mistake is reported and no other takes its place.
    pub fn available(&self) -> Vec<Cli> {
        VENDORS
            .into_iter()
            .filter(|&cli| {
                installer::is_available(cli)
                    && (self.chosen(cli).is_some() || self.may_be_logged_in(cli))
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
        // A command may use either vendor. On a machine, a variable may be meant for something else.
        let uses_any = cli == Cli::Command && matches!(self.source, Source::Inputs);
        let mut mistakes = self.mistakes();
        if let Some((_, denial)) = mistakes.find(|(vendor, _)| uses_any || *vendor == cli) {
            return Some(denial.to_string());
        }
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

    /// Warns of each provider that a `command` agent has to do without.
    pub(in crate::agent) fn warn_of_mistakes(&self, contract: &Contract) {
        if ![contract.executor.cli, contract.supervisor.cli].contains(&Cli::Command) {
            return;
        }
        for (_, denial) in self.mistakes() {
            warn!("Your command gets no proxy to a provider that is set up wrongly: {denial}");
        }
    }

    /// Puts a crash down to a mistake in the settings, if that left a `command` agent with no provider.
    ///
    /// Only its crash shows that the command needs one.
    pub(in crate::agent) fn explain(&self, cli: Cli, cause: Cause) -> Cause {
        let has_no_provider = cli == Cli::Command && self.all_keys().next().is_none();
        match (cause, self.mistakes().next()) {
            (Cause::Crashed(detail), Some((_, denial))) if has_no_provider => Cause::CannotStart(
                format!("{denial} The command got no provider, and {detail}"),
            ),
            (cause, _) => cause,
        }
    }

    /// Where the credential of `cli` came from, for an error message.
    pub fn source(&self, cli: Cli) -> String {
        let sources: Vec<&str> = self.keys_of(cli).map(|key| key.source.as_str()).collect();
        if sources.is_empty() {
            format!("the login of `{cli}`")
        } else {
            sources.join(" or ")
        }
    }

    /// Whether `cli` talks to its vendor by itself, with the user's login, and so has the open network.
    pub fn uses_login(&self, cli: Cli) -> bool {
        self.login(cli).is_some()
    }

    /// The login that `cli` uses for want of a key.
    pub(in crate::agent) fn login(&self, cli: Cli) -> Option<Login> {
        match &self.source {
            Source::Machine { home: Some(home) } if self.chosen(cli).is_none() => {
                Login::of(cli, home)
            }
            Source::Machine { .. } | Source::Inputs => None,
        }
    }

    pub(super) fn all_keys(&self) -> impl Iterator<Item = &Key> {
        VENDORS.into_iter().filter_map(|cli| self.key(cli))
    }

    /// The programs whose provider is set up wrongly.
    pub(super) fn mistakes(&self) -> impl Iterator<Item = (Cli, &Denial)> {
        let vendors = VENDORS.into_iter();
        vendors.filter_map(|cli| Some((cli, self.chosen(cli)?.as_ref().err()?)))
    }

    /// The keys of an agent with these settings, at its address and for its model.
    pub(in crate::agent) fn keys_for(&self, settings: &AgentSettings) -> Vec<Key> {
        let keys = self.keys_of(settings.cli);
        keys.map(|key| key.for_agent(settings)).collect()
    }

    /// The key of the program's own vendor, or one of each vendor for a `command` agent.
    fn keys_of(&self, cli: Cli) -> impl Iterator<Item = &Key> {
        VENDORS
            .into_iter()
            .filter(move |&vendor| cli == vendor || cli == Cli::Command)
            .filter_map(|vendor| self.key(vendor))
    }

    fn chosen(&self, cli: Cli) -> Option<&Result<Key, Denial>> {
        match cli {
            Cli::Claude => self.choice.claude.as_ref(),
            Cli::Codex => self.choice.codex.as_ref(),
            Cli::Command => None,
        }
    }

    fn key(&self, cli: Cli) -> Option<&Key> {
        self.chosen(cli)?.as_ref().ok()
    }

    fn may_be_logged_in(&self, cli: Cli) -> bool {
        // Claude Code may keep its login in a keychain, where it cannot be looked for.
        self.login(cli)
            .is_some_and(|login| cli == Cli::Claude || login.folder.join("auth.json").exists())
    }

    fn missing_key(&self, cli: Cli) -> String {
        let choices = match (&self.source, cli) {
            (Source::Inputs, Cli::Claude) => {
                "the `anthropic_api_key` input or the `claude_code_oauth_token` input"
            }
            (Source::Inputs, _) => "the `openai_api_key` input",
            (Source::Machine { .. }, Cli::Claude) => {
                "`ANTHROPIC_API_KEY` or `CLAUDE_CODE_OAUTH_TOKEN`"
            }
            (Source::Machine { .. }, _) => "`OPENAI_API_KEY`",
        };
        let choices = format!("{choices}, or another provider from Galley's docs/providers.md");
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

#[cfg(test)]
impl Credentials {
    /// Those of a machine with `variables` such as `A=1 B=2`.
    pub(super) fn of(variables: &str) -> Self {
        Self {
            choice: choose(&Given::of(Place::Machine, variables)),
            source: Source::Machine { home: None },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commands_crash_is_put_down_to_a_mistake_that_left_it_no_provider() {
        let crash = Cause::Crashed("it exited".into());
        let explain =
            |variables: &str| Credentials::of(variables).explain(Cli::Command, crash.clone());
        assert_eq!(
            explain("ANTHROPIC_FEDERATION_RULE_ID=r").to_string(),
            "cannot start: federation with Anthropic needs `ANTHROPIC_ORGANIZATION_ID`. \
            Copy it from the Claude Console. The command got no provider, and it exited"
        );
        assert_eq!(
            explain("ANTHROPIC_FEDERATION_RULE_ID=r OPENAI_API_KEY=k"),
            crash
        );
        assert_eq!(explain(""), crash);
    }
}
