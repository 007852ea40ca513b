//! Tries the isolation, before anything is spent on trusting it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::files::Support;
use super::{Exit, Job, Sandbox, network};

/// Only opens files, and changes none but the canary.
const SCRIPT: &str = r#"
can() { (eval "$1") 2>/dev/null && echo "$2"; }
can ': <"/proc/$GALLEY/environ"' "can read Galley's environment"
can ': <"$SECRET"' "can read the runner's files"
can ': >>"$CANARY"' "can write outside the checkout"
for socket in $SOCKETS; do
  can 'test -S "$socket" && test -w "$socket"' "can use the container engine at $socket"
done
exit 0"#;
const ENGINE_SOCKETS: [&str; 3] = [
    "/var/run/docker.sock",
    "/run/podman/podman.sock",
    "/run/containerd/containerd.sock",
];

impl Sandbox {
    /// What jobs can do here that they should not. Empty if all the guards hold.
    pub async fn gaps(&self) -> Result<Vec<String>> {
        // Open to every user, so that only the sandbox stands in the way.
        let folder = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o755))
            .tempdir()?;
        let [secret, canary] = ["secret", "canary"].map(|name| folder.path().join(name));
        for file in [&secret, &canary] {
            fs::write(file, "")?;
            fs::set_permissions(file, Permissions::from_mode(0o666))?;
        }
        let configured = std::env::var("DOCKER_HOST")
            .ok()
            .and_then(|host| Some(PathBuf::from(host.strip_prefix("unix://")?)));
        let sockets = ENGINE_SOCKETS
            .map(PathBuf::from)
            .into_iter()
            .chain(configured)
            .filter(|_| self.support < Support::FilesAndSockets);
        let mut job = Job {
            writes: false,
            ..Job::shell(SCRIPT)
        };
        job.set("GALLEY", std::process::id());
        job.set("SECRET", secret.display());
        job.set("CANARY", canary.display());
        job.set(
            "SOCKETS",
            sockets
                .map(|path| path.display().to_string())
                .collect::<Vec<_>>()
                .join(" "),
        );
        let mut trial = self.clone();
        trial.files.hidden.push(secret);

        let (mut process, mut lines) = (trial.spawn(job).await?, Vec::new());
        while let Some(line) = process.line().await? {
            lines.push(String::from_utf8_lossy(&line).trim_end().to_owned());
        }
        ensure!(
            process.finish()? == Exit::SUCCESS,
            "The sandbox cannot start a shell: {}",
            lines.join(" ")
        );
        lines.retain(|line| line.starts_with("can "));
        lines.extend(
            self.account
                .is_none()
                .then(|| "run as Galley's own user".into()),
        );
        lines.extend(
            (!self.wants_open_network && !network::is_supported())
                .then(|| "can reach any host".into()),
        );
        Ok(lines)
    }
}
