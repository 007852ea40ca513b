//! Installs an agent's program once a run knows that it needs it.
//!
//! Only the native action gives Galley an installer. So an event with no work for an agent installs nothing, and a
//! task installs only what its roles use.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, Uid};
use scopeguard::ScopeGuard;
use tokio::process::Command;
use tokio::sync::OnceCell;
use tracing::info;

use crate::contract::Cli;
use crate::host::variable;
use crate::secrets::Secrets;
use crate::text::{one_line, pattern};

/// The program that is run as `INSTALLER FOLDER CLI`.
const INSTALLER_VARIABLE: &str = "GALLEY_AGENTS_INSTALLER";
/// An installation whose `bin` is on `PATH`, with links to the programs that will be in `lib/CLI`.
const FOLDER_VARIABLE: &str = "GALLEY_AGENTS_FOLDER";
/// The variables that npm needs to find Node and its registry. No input or cloud credential is among them.
const PASSED_NAMES: &str = r"(?i)^(PATH|HOME|TMPDIR|LD_LIBRARY_PATH|(HTTPS?|NO)_PROXY|(NPM|NODE|SSL_CERT|ASDF|MISE|VOLTA)_.*)$";
const TIME_LIMIT: Duration = Duration::from_secs(600);
const STDERR_SHOWN_CHARS: usize = 300;

/// Each is set once its program is installed. All tasks of a process share the folder, and so share these.
static CLAUDE: OnceCell<()> = OnceCell::const_new();
static CODEX: OnceCell<()> = OnceCell::const_new();

/// Whether `cli` is on `PATH`, or can be installed there.
pub(super) fn is_available(cli: Cli) -> bool {
    is_on_path(cli) || Installer::of_host().is_some()
}

/// Starts to install `cli` in the background, unless it is there.
pub(super) fn start_installing(cli: Cli) {
    // A failure is not remembered, so the agent that needs the program tries again, and reports it.
    tokio::spawn(ensure_installed(cli));
}

/// Returns once `cli` is installed, or at once if that is not up to Galley. The error says what went wrong, and the fix.
pub async fn ensure_installed(cli: Cli) -> Result<(), String> {
    let installed = match cli {
        Cli::Claude => &CLAUDE,
        Cli::Codex => &CODEX,
        Cli::Command => return Ok(()),
    };
    let Some(installer) = Installer::of_host() else {
        return Ok(());
    };
    let installation = installed.get_or_try_init(|| installer.install_if_missing(cli));
    match installation.await {
        Ok(()) => Ok(()),
        Err(error) => Err(format!(
            "`{cli}` could not be installed. Check that npm works on the runner, or put your own `{cli}` on PATH. \
             The cause: {error:#}"
        )),
    }
}

fn is_on_path(cli: Cli) -> bool {
    which::which(cli.to_string()).is_ok()
}

struct Installer {
    program: PathBuf,
    folder: PathBuf,
}

impl Installer {
    fn of_host() -> Option<Self> {
        Some(Self {
            program: variable(INSTALLER_VARIABLE)?.into(),
            folder: variable(FOLDER_VARIABLE)?.into(),
        })
    }

    async fn install_if_missing(&self, cli: Cli) -> Result<()> {
        if is_on_path(cli) {
            return Ok(());
        }
        info!("Installing {cli}");
        let child = self.command(cli)?.spawn()?;
        // When the run ends first, the installer's children must not outlive it.
        let group = scopeguard::guard(child.id(), |leader| {
            if let Some(leader) = leader {
                let _ = killpg(Pid::from_raw(leader.cast_signed()), Signal::SIGKILL);
            }
        });
        let output = tokio::time::timeout(TIME_LIMIT, child.wait_with_output())
            .await
            .context("it took more than ten minutes")??;
        ScopeGuard::into_inner(group);

        let stderr = String::from_utf8_lossy(&output.stderr);
        let complaint = one_line(&Secrets::default().redact(&stderr), STDERR_SHOWN_CHARS);
        ensure!(output.status.success(), "{}. {complaint}", output.status);
        Ok(())
    }

    fn command(&self, cli: Cli) -> Result<Command> {
        let workspace = variable("GITHUB_WORKSPACE").map(PathBuf::from);
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let value = passed_value(name.to_str()?, value, workspace.as_deref())?;
            Some((name, value))
        });
        let mut command = Command::new(&self.program);
        command
            .arg(self.folder.join("lib").join(cli.to_string()))
            .arg(cli.to_string())
            .current_dir(&self.folder)
            .env_clear()
            .envs(variables)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .process_group(0);
        // The runner has to be able to delete what is installed, and npm's cache is in the runner's home.
        if Uid::effective().is_root() {
            let runners = self.folder.metadata()?;
            command.uid(runners.uid()).gid(runners.gid());
        }
        Ok(command)
    }
}

/// What the installer gets of one of Galley's variables.
///
/// The installer is outside the sandbox, and runs while jobs write to the workspace. So no variable may lead it there.
fn passed_value(name: &str, value: OsString, workspace: Option<&Path>) -> Option<OsString> {
    if !pattern(PASSED_NAMES).is_match(name) {
        return None;
    }
    let Some(workspace) = workspace else {
        return Some(value);
    };
    if name == "PATH" {
        let entries = std::env::split_paths(&value);
        return std::env::join_paths(entries.filter(|entry| !lies_in(entry, workspace))).ok();
    }
    let names_workspace = value
        .to_string_lossy()
        .contains(&*workspace.to_string_lossy());
    (!names_workspace).then_some(value)
}

/// Whether `path` is in `folder`, as it is spelt or through links.
fn lies_in(path: &Path, folder: &Path) -> bool {
    path.starts_with(folder)
        || matches!(
            (path.canonicalize(), folder.canonicalize()),
            (Ok(path), Ok(folder)) if path.starts_with(&folder)
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_installer_gets_no_input_and_nothing_that_leads_into_the_workspace() {
        let cases = [
            ("INPUT_ANTHROPIC_API_KEY", "key", None),
            ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "token", None),
            ("AWS_SECRET_ACCESS_KEY", "key", None),
            ("NODE_OPTIONS", "--require /ws/.pnp.cjs", None),
            ("PATH", "/ws/.venv/bin:/usr/bin:/ws", Some("/usr/bin")),
            (
                "NPM_CONFIG_REGISTRY",
                "http://mirror",
                Some("http://mirror"),
            ),
        ];
        for (name, value, expected) in cases {
            let passed = passed_value(name, value.into(), Some(Path::new("/ws")));
            assert_eq!(passed, expected.map(OsString::from), "{name}");
        }
    }

    #[test]
    fn a_link_into_the_workspace_lies_in_it() {
        let workspace = tempfile::tempdir().unwrap();
        let elsewhere = tempfile::tempdir().unwrap();
        let link = elsewhere.path().join("bin");
        std::os::unix::fs::symlink(workspace.path(), &link).unwrap();
        assert!(lies_in(&link, workspace.path()));
        assert!(!lies_in(elsewhere.path(), workspace.path()));
    }
}
