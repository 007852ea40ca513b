//! How Galley starts itself as a warden.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

pub fn warden_command() -> io::Result<Command> {
    let mut command = Command::new(own_program()?);
    command.arg0("galley").arg("warden").env_clear();
    Ok(command)
}

/// Galley's program. On Linux it is the very file that is running, even if a new version has taken its place.
fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    }
}
