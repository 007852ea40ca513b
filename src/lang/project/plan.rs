//! The set-up and checks of one language in one folder.

use super::commands::{Check, Report, SetupCommand};
use crate::input::Problem;
use crate::input::problem::headline;
use crate::lang::words::split_path;

pub struct Project {
    /// The file that gave it away, or else words for what did.
    pub source: String,
    pub setup: Vec<SetupCommand>,
    pub checks: Vec<Check>,
    /// What the user should know about its checks.
    pub caveat: Option<String>,
}

impl Check {
    /// A check whose `command` runs tests, with whatever runner.
    pub fn of_tests(id: &str, command: String) -> Self {
        Self::new(id, vec![command], Some(Report::auto()))
    }
}

impl Project {
    pub fn new(source: &str, setup: Vec<SetupCommand>, checks: Vec<Check>) -> Self {
        Self {
            source: source.into(),
            setup,
            checks,
            caveat: None,
        }
    }

    /// A project whose build tool both fetches the dependencies and runs the tests.
    pub fn fetch_and_test(source: &str, fetch: String, tests: Check) -> Self {
        Self::new(
            source,
            vec![SetupCommand::new(fetch, "fetch dependencies")],
            vec![tests],
        )
    }

    /// Its folder with the final slash. That of the root is empty.
    pub fn folder(&self) -> &str {
        split_path(&self.source).0
    }

    /// Whether one of its commands names `program`.
    pub fn uses(&self, program: &str) -> bool {
        let checks = self.checks.iter().flat_map(|check| &check.commands);
        let commands = checks.chain(self.setup.iter().map(|step| &step.run));
        commands
            .flat_map(|command| command.split([' ', '/']))
            .any(|word| word == program)
    }
}

/// The problem with a manifest that does not parse.
pub fn unreadable(file: &str, line: Option<usize>, error: &str) -> Problem {
    let cause = format!(
        "set-up and checks cannot be derived from it: {}",
        headline(error, 200)
    );
    let fix = "Correct it, or give `setup` in .galley/environment.yaml and `required_checks` in .galley/quality.yaml.";
    Problem::new(cause, fix).on_line(line).in_file(file)
}
