//! The description of a program to run in the sandbox.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// A program to run in the checkout.
#[derive(Debug, Default)]
pub struct Job {
    pub argv: Vec<String>,
    /// Variables that are added to the sandbox's environment.
    pub env: BTreeMap<String, String>,
    /// A file to read from; otherwise the input is empty.
    pub stdin: Option<PathBuf>,
    /// A file for standard error; otherwise it joins standard output.
    pub stderr: Option<PathBuf>,
    /// Whether it works on the project: it may write the checkout, the home and temp, and the programs that set-up
    /// installed come first on its `PATH`.
    pub writes: bool,
    /// Folders of its own, which it may write in any case.
    pub folders: Vec<PathBuf>,
    pub needs_open_network: bool,
    /// Whether it goes without the variables that name Galley's proxy, and so reaches no host by name.
    pub hides_proxy: bool,
    /// Whether another job that writes runs meanwhile, whose temporary files have to stay.
    pub shares_temp: bool,
    /// A file that is made if the job's sockets can be seen, and stays empty unless it makes one for the network.
    pub socket_log: Option<PathBuf>,
}

impl Job {
    /// A shell command that works on the project.
    pub fn shell(command: &str) -> Self {
        Self {
            argv: ["/bin/sh", "-c", command].map(String::from).into(),
            writes: true,
            ..Self::default()
        }
    }

    /// Lets the program renew the user's login in `folder`, and talk to its vendor by itself.
    pub fn use_login(&mut self, folder: PathBuf) {
        self.folders.push(folder);
        self.needs_open_network = true;
    }

    pub fn set(&mut self, variable: &str, value: impl ToString) {
        self.env.insert(variable.into(), value.to_string());
    }
}
