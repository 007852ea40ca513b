//! A cloud's own command-line program, which knows the user's login on their machine.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;

use crate::agent::provider::denial::Denial;
use crate::agent::provider::given::Given;

const TIMEOUT: Duration = Duration::from_secs(45);
/// With these, `aws` would ask a container's metadata service.
const CONTAINER_VARIABLES: [&str; 2] = [
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
];

pub struct Program {
    name: &'static str,
    path: PathBuf,
}

impl Program {
    /// The program, on a user's machine only. In the action, `PATH` may lead into the checkout, which agents write.
    pub fn find(given: &Given, name: &'static str) -> Option<Self> {
        let search_path = given.variable("PATH").filter(|_| given.is_on_machine());
        let path = which::which_in_global(name, search_path).ok()?.next()?;
        Some(Self { name, path })
    }

    /// Runs the program, and gives what `read` finds in the JSON that it prints.
    pub async fn read<T>(
        &self,
        arguments: &[&str],
        fix: &str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<T, Denial> {
        let mut command = Command::new(&self.path);
        command
            .args(arguments)
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .stdin(Stdio::null())
            .kill_on_drop(true);
        for name in CONTAINER_VARIABLES {
            command.env_remove(name);
        }
        let flaw = match tokio::time::timeout(TIMEOUT, command.output()).await {
            Ok(Ok(output)) if output.status.success() => {
                let json = serde_json::from_slice(&output.stdout).unwrap_or_default();
                match read(&json) {
                    Some(found) => return Ok(found),
                    None => "printed no credential".to_owned(),
                }
            }
            Ok(Ok(output)) => format!("failed: {}", String::from_utf8_lossy(&output.stderr)),
            Ok(Err(error)) => format!("cannot be run: {error}"),
            Err(_) => "did not answer".to_owned(),
        };
        Err(Denial::new(format!("`{}` {flaw}", self.name), fix))
    }
}
