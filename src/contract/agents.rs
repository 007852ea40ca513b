//! Which agent plays each role: what a profile offers, what a task asks for, and what comes of the two.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::problem::{Problem, quoted};
use crate::input::yaml::{At, Ignored, OrText, given};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Cli {
    Claude,
    Codex,
    Command,
}

impl fmt::Display for Cli {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a task says of a role.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentChoice {
    pub cli: Option<Cli>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

/// What `environment.yaml` says of a role.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentProfile {
    pub default_cli: Option<Cli>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub base_url: Option<String>,
    pub command: Option<String>,
    pub mcp_servers: BTreeMap<String, McpServer>,
}

/// How a role is run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentSettings {
    pub cli: Cli,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub base_url: Option<String>,
    /// Present exactly when `cli` is [`Cli::Command`].
    pub command: Option<String>,
    pub mcp_servers: BTreeMap<String, McpServer>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum McpServer {
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
    },
    Http {
        url: String,
    },
}

impl McpServer {
    pub fn host(&self) -> Option<String> {
        let Self::Http { url } = self else {
            return None;
        };
        Some(url.parse::<http::Uri>().ok()?.host()?.to_lowercase())
    }
}

/// What the profile and the task say of one role.
pub(super) struct RoleInput<'a> {
    pub profile: &'a AgentProfile,
    pub choice: &'a AgentChoice,
}

/// Settles the executor's and the supervisor's settings.
pub(super) fn choose(
    for_executor: RoleInput,
    for_supervisor: RoleInput,
    available: &[Cli],
) -> Result<(AgentSettings, AgentSettings), Problem> {
    let vendors: Vec<Cli> = [Cli::Claude, Cli::Codex]
        .into_iter()
        .filter(|cli| available.contains(cli))
        .collect();
    let usual_executor = for_executor
        .profile
        .cli()
        .or(vendors.first().copied())
        .unwrap_or(Cli::Claude);
    let executor = for_executor
        .profile
        .settle("executor", usual_executor, for_executor.choice)?;

    let mut profile = for_supervisor.profile.clone();
    // A model or endpoint in the profile was written for the profile's pairing, whatever the task picks.
    let is_specific = profile.model.is_some() || profile.base_url.is_some();
    let reviewed = if is_specific {
        usual_executor
    } else {
        executor.cli
    };
    let other_vendor = vendors.into_iter().find(|&cli| cli != reviewed);
    let usual = profile.cli().or(other_vendor).unwrap_or(reviewed);
    if usual == executor.cli && profile == AgentProfile::default() {
        profile.command.clone_from(&executor.command);
        profile.base_url.clone_from(&executor.base_url);
        // A gateway need not know the CLI's default model.
        profile.model = executor
            .model
            .clone()
            .filter(|_| profile.base_url.is_some() || profile.command.is_some());
    }
    let supervisor = profile.settle("supervisor", usual, for_supervisor.choice)?;
    Ok((executor, supervisor))
}

impl AgentProfile {
    pub(super) fn cli(&self) -> Option<Cli> {
        self.default_cli
            .or(self.command.as_ref().map(|_| Cli::Command))
    }

    fn settle(
        &self,
        role: &str,
        usual: Cli,
        choice: &AgentChoice,
    ) -> Result<AgentSettings, Problem> {
        let cli = choice.cli.unwrap_or(usual);
        if cli == Cli::Command && self.command.is_none() {
            let cause = format!("the {role} is to be `command`, but no command is set");
            let fix = format!("Set `{role}.command` in this file, or choose claude or codex.");
            return Err(Problem::new(cause, fix).in_file(".galley/environment.yaml"));
        }
        // One vendor's model, effort and endpoint mean nothing to another.
        let inherited = if cli == usual { self } else { &Self::default() };
        Ok(AgentSettings {
            cli,
            model: choice.model.clone().or_else(|| inherited.model.clone()),
            effort: choice.effort.clone().or_else(|| inherited.effort.clone()),
            base_url: inherited.base_url.clone(),
            command: self.command.clone().filter(|_| cli == Cli::Command),
            mcp_servers: self.mcp_servers.clone(),
        })
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenChoice {
    #[schemars(with = "Option<Cli>")]
    cli: Option<At<String>>,
    /// A model name that the CLI knows.
    model: Option<At<String>>,
    /// A reasoning effort that the CLI knows, such as `high`.
    effort: Option<At<String>>,
    // Read only to be refused with a better reason than "unknown key".
    #[schemars(skip)]
    command: Option<At<Ignored>>,
    #[schemars(skip)]
    base_url: Option<At<Ignored>>,
    #[schemars(skip)]
    mcp_servers: Option<At<Ignored>>,
    #[serde(rename = "review_iterations")]
    _review_iterations: Ignored,
    #[serde(rename = "prompt_profile")]
    _prompt_profile: Ignored,
    #[serde(rename = "prompt_mode")]
    _prompt_mode: Ignored,
}

impl WrittenChoice {
    pub fn read(written: Option<At<OrText<Self>>>) -> Result<AgentChoice, Problem> {
        let Some(written) = written else {
            return Ok(AgentChoice::default());
        };
        let written = written.expand(|cli| Self {
            cli: Some(cli),
            ..Self::default()
        });
        let reserved = [
            ("command", written.command),
            ("base_url", written.base_url),
            ("mcp_servers", written.mcp_servers),
        ];
        if let Some((key, at)) = reserved.into_iter().find_map(|(key, at)| Some((key, at?))) {
            let fix = "A task cannot give Galley a command to run or an endpoint to call. Move it to .galley/environment.yaml.";
            return Err(at.problem(format!("`{key}` is not allowed in a task"), fix));
        }
        Ok(AgentChoice {
            cli: given(written.cli)
                .map(|cli| cli.choice("cli"))
                .transpose()?,
            model: model(written.model)?,
            effort: effort(written.effort)?,
        })
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenProfile {
    #[schemars(with = "Option<Cli>")]
    default_cli: Option<At<String>>,
    /// A model name that the CLI knows.
    model: Option<At<String>>,
    /// A reasoning effort that the CLI knows, such as `high`.
    effort: Option<At<String>>,
    /// A gateway, or a vendor with a compatible API.
    base_url: Option<At<String>>,
    /// The shell command that runs the agent when the CLI is `command`.
    command: Option<At<String>>,
    /// MCP servers by name.
    mcp_servers: Option<BTreeMap<String, At<WrittenServer>>>,
}

impl WrittenProfile {
    pub fn read(written: Option<At<OrText<Self>>>) -> Result<AgentProfile, Problem> {
        let Some(written) = written else {
            return Ok(AgentProfile::default());
        };
        let written = written.expand(|cli| Self {
            default_cli: Some(cli),
            ..Self::default()
        });
        let command = given(written.command).map(|command| command.value);
        let default_cli = match given(written.default_cli) {
            Some(cli) => Some(default_cli(&cli, command.as_deref())?),
            None => None,
        };
        Ok(AgentProfile {
            default_cli,
            model: model(written.model)?,
            effort: effort(written.effort)?,
            base_url: given(written.base_url).map(url).transpose()?,
            mcp_servers: written
                .mcp_servers
                .into_iter()
                .flatten()
                .map(server)
                .collect::<Result<_, _>>()?,
            command,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenServer {
    /// The program of a server that speaks on standard input and output.
    command: Option<String>,
    args: Option<Vec<String>>,
    env: Option<BTreeMap<String, String>>,
    /// The address of a server that speaks HTTP.
    url: Option<At<String>>,
    #[serde(rename = "type")]
    _type: Ignored,
}

fn server((name, written): (String, At<WrittenServer>)) -> Result<(String, McpServer), Problem> {
    let name = At {
        value: name,
        line: written.line,
    };
    let server = match written.value {
        WrittenServer {
            command: Some(command),
            args,
            env,
            url: None,
            ..
        } => McpServer::Stdio {
            command,
            args: args.unwrap_or_default(),
            env: env.unwrap_or_default(),
        },
        WrittenServer {
            command: None,
            args: None,
            env: None,
            url: Some(at),
            ..
        } => McpServer::Http { url: url(at)? },
        _ => {
            let cause = format!(
                "it is unclear how to reach the MCP server {}",
                quoted(&name.value)
            );
            return Err(name.problem(
                cause,
                "Give either `command` (with `args` and `env`) or `url`.",
            ));
        }
    };
    Ok((word(name, "server name", "-_")?, server))
}

fn default_cli(written: &At<String>, command: Option<&str>) -> Result<Cli, Problem> {
    let cli = written.choice("default_cli")?;
    if cli == Cli::Command && command.is_none() {
        return Err(written.problem(
            "the CLI is `command`, but no command is set",
            "Add `command:` beside `default_cli`.",
        ));
    }
    Ok(cli)
}

fn model(written: Option<At<String>>) -> Result<Option<String>, Problem> {
    given(written)
        .map(|at| word(at, "model", "-_.:/@[]"))
        .transpose()
}

fn effort(written: Option<At<String>>) -> Result<Option<String>, Problem> {
    given(written)
        .map(|at| Ok(word(at, "effort", "-_")?.to_lowercase()))
        .transpose()
}

/// These words become arguments and TOML strings, where they must not pass for an option or close a quote.
fn word(at: At<String>, what: &str, punctuation: &str) -> Result<String, Problem> {
    let plain = at
        .value
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c));
    if plain && at.value.len() <= 200 && at.value.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(at.value);
    }
    let fix = format!(
        "Use up to 200 letters, digits and `{punctuation}`, and start with a letter or digit."
    );
    Err(at.problem(format!("{} is not a valid {what}", quoted(&at.value)), fix))
}

fn url(at: At<String>) -> Result<String, Problem> {
    if at.value.parse().is_ok_and(is_web_address) && !at.value.contains(['"', '\\']) {
        return Ok(at.value);
    }
    // The value is not quoted, in case it holds a password.
    Err(at.problem(
        "the URL is not valid",
        "Start it with `https://` or `http://`, and leave out any user or password.",
    ))
}

/// Whether `uri` is an HTTP address with a host, and with no user or password.
fn is_web_address(uri: http::Uri) -> bool {
    matches!(uri.scheme_str(), Some("http" | "https"))
        && uri
            .authority()
            .is_some_and(|host| !host.as_str().contains('@'))
}
