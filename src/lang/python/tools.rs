//! The virtual environment that set-up makes for a Python project, and the tools that it fetches.

use crate::lang::project::SetupCommand;

const WHY_ENVIRONMENT: &str = "create a virtual environment";
const TOOLS: [&str; 8] = [
    "hatch", "nox", "pdm", "pipenv", "pipx", "poetry", "tox", "uv",
];

/// The folder ignores itself, as uv's does. It is first on `PATH`, so a plain `pip install` goes there.
pub fn virtual_environment() -> SetupCommand {
    let run = "python3 -m venv .venv && echo '*' > .venv/.gitignore";
    SetupCommand::new(run.into(), WHY_ENVIRONMENT)
}

/// A stand-in for a runner's own Python, whose packages no linter comes across in the checkout. It is on `PATH` too.
pub fn environment_in_home() -> SetupCommand {
    SetupCommand::new("python3 -m venv ~/.local".into(), WHY_ENVIRONMENT)
}

/// Agents and checks reach only the hosts that set-up used, so a set-up that installs nothing fetches one small package.
pub fn first_contact() -> SetupCommand {
    let run = "pip download --retries 0 --no-deps --dest ~/.cache six >/dev/null 2>&1 || true";
    SetupCommand::new(
        run.into(),
        "reach the index, so that packages can be fetched",
    )
}

/// The command that puts `program` on the `PATH` of checks and agents, if it is one of Python's tools. It gets an
/// environment of its own, since the project's locked versions would replace its dependencies.
pub fn fetch_tool(program: &str) -> Option<SetupCommand> {
    if !TOOLS.contains(&program) {
        return None;
    }
    let place = format!("~/.local/tools/{program}");
    // A version manager's shim is on `PATH` whether or not the tool is installed.
    let run = format!(
        "{program} --version >/dev/null 2>&1 || {{ python3 -m venv {place} && {place}/bin/pip install --quiet {program} \
         && mkdir -p ~/.local/bin && ln -sf {place}/bin/{program}* ~/.local/bin; }}"
    );
    Some(SetupCommand::new(
        run,
        &format!("install {program} if it is missing"),
    ))
}
