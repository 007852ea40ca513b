//! What a repository's profiles ask of the sandbox: the hosts and the paths that they name.
//!
//! Profiles come from the default branch, so they are trusted. A job's own command line is not, since it may hold
//! the name of a test that an agent chose.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::environment::{self, Variables};
use super::words::paths_in;
use crate::contract::{Environment, McpServer, Standards};
use crate::input::InvalidInput;
use crate::secrets::reserved;

/// The environment profile, with the hosts of its MCP servers allowed and the checks among its commands.
pub fn full_profile(standards: &Standards) -> Environment {
    let mut profile = standards.environment.clone();
    let hosts = mcp_servers(&standards.environment).filter_map(McpServer::host);
    profile.network.allow.extend(hosts);
    for check in &standards.quality.checks {
        let commands = check.commands.iter().chain(&check.select);
        for (index, command) in commands.enumerate() {
            let name = format!("check {} {index}", check.id);
            profile.commands.insert(name, command.clone());
        }
    }
    profile
}

/// Refuses a profile that gives jobs a cloud credential which Galley uses for its models.
pub(super) fn refuse_reserved(profile: &Environment, host: &Variables) -> Result<()> {
    match giver_of_reserved(profile, host) {
        Some((key, entry)) => Err(InvalidInput(format!(
            "`{entry}` in `{key}` would give jobs Galley's own access to its models. Remove it from \
            .galley/environment.yaml. If the project needs a credential, give it one of its own."
        ))
        .into()),
        None => Ok(()),
    }
}

/// The profile's key, and the entry under it, that would give jobs something reserved.
fn giver_of_reserved<'a>(
    profile: &'a Environment,
    host: &Variables,
) -> Option<(&'static str, &'a String)> {
    let mut passed = profile.pass_env.iter().chain(&profile.setup_pass_env);
    if let Some(name) =
        passed.find(|name| host.get(*name).is_some_and(|value| reserved::is_in(value)))
    {
        return Some(("pass_env", name));
    }
    // What is reserved stays closed inside a folder that is read. One that is written can have no exception.
    let mut readable = profile.readable_paths.iter();
    if let Some(path) = readable.find(|path| reserved::covers(&expand_home(path, host))) {
        return Some(("readable_paths", path));
    }
    let mut shared = profile.shared_paths.iter();
    let path = shared.find(|path| reserved::overlaps(Path::new(path)))?;
    Some(("shared_paths", path))
}

/// The words of a profile that may be paths. They need not exist, and may be relative.
#[derive(Default)]
pub struct NamedPaths {
    /// The entries of `readable_paths`.
    pub(super) readable: Vec<PathBuf>,
    /// Those in the values of variables that jobs get, such as a certificate file.
    pub(super) in_variables: Vec<PathBuf>,
    /// Those in commands, such as an agent's script.
    pub(super) in_commands: Vec<PathBuf>,
}

impl NamedPaths {
    pub fn of(profile: &Environment) -> Self {
        Self::on_host(profile, &environment::of_host())
    }

    pub(super) fn on_host(profile: &Environment, host: &Variables) -> Self {
        let mut named = Self::default();
        for path in &profile.readable_paths {
            named.readable.push(expand_home(path, host));
        }
        for value in environment::passed_settings(host, &profile.pass_env) {
            named.in_variables.extend(paths_in(value));
        }
        let setup = profile.setup.iter().map(|command| &command.run);
        let agents = profile.executor.command.iter();
        let agents = agents.chain(&profile.supervisor.command);
        for command in setup.chain(agents).chain(profile.commands.values()) {
            named.in_commands.extend(paths_in(command));
        }
        for server in mcp_servers(profile) {
            if let McpServer::Stdio { command, args, env } = server {
                for word in args.iter().chain([command]) {
                    named.in_commands.extend(paths_in(word));
                }
                for value in env.values() {
                    named.in_variables.extend(paths_in(value));
                }
            }
        }
        named
    }

    /// Whether the profile names `file`, a path in the checkout at `root`, or lists a folder that holds it.
    pub fn includes(&self, root: &Path, file: &Path) -> bool {
        let file = root.join(file);
        let mut words = self.in_variables.iter().chain(&self.in_commands);
        words.any(|word| root.join(word) == file)
            || self.readable.iter().any(|path| file.starts_with(path))
    }
}

fn mcp_servers(profile: &Environment) -> impl Iterator<Item = &McpServer> {
    let executors = profile.executor.mcp_servers.values();
    executors.chain(profile.supervisor.mcp_servers.values())
}

fn expand_home(path: &str, host: &Variables) -> PathBuf {
    match (path.strip_prefix("~/"), host.get("HOME")) {
        (Some(rest), Some(home)) => Path::new(home).join(rest),
        _ => path.into(),
    }
}
