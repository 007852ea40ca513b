//! The two places where Galley runs: a job on an Actions runner, and a user's terminal.

use std::fs;
use std::os::unix::fs::lchown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::github::{REPOSITORY, TOKEN};
use super::repository::{Repository, feed};
use super::run::{Run, Running, is_root};
use super::story::{ISSUE, Story};

/// Who owns the runner's files when Galley is root, as it is in a container action.
pub const RUNNER_UID: u32 = 1001;
/// What root may do in a container that Docker starts with its defaults.
const DOCKER_CAPABILITIES: &str = "-all,+audit_write,+chown,+dac_override,+fowner,+fsetid,+kill,+mknod,\
    +net_bind_service,+net_raw,+setfcap,+setgid,+setpcap,+setuid,+sys_chroot";

impl Story {
    /// The maintainer labels the issue, and the workflow runs to its end.
    pub fn label(&self) -> Run {
        self.label_as("maintainer", "galley")
    }

    pub fn label_as(&self, sender: &str, label: &str) -> Run {
        self.deliver("issues", &self.labelled(sender, label))
    }

    /// Like [`Self::label`], but returns while Galley runs.
    pub fn start(&self) -> Running {
        self.start_job("issues", &self.labelled("maintainer", "galley"))
    }

    /// Like [`Self::start`], but returns once an attempt [`super::Attempt::hangs`].
    pub fn start_busy(&self) -> Running {
        let running = self.start();
        self.wait_for_note("busy");
        running
    }

    /// Labels the issue, and returns the event without running the workflow yet.
    pub fn labelled(&self, sender: &str, label: &str) -> Value {
        let mut github = self.github();
        github.label(ISSUE, sender, label);
        let issue = github.issue(ISSUE);
        json!({
            "action": "labeled", "label": {"name": label}, "sender": {"login": sender},
            // An empty body is null in an event.
            "issue": {"number": ISSUE, "title": issue.title, "body": Some(&issue.body).filter(|it| !it.is_empty())},
        })
    }

    pub fn deliver(&self, event: &str, payload: &Value) -> Run {
        self.start_job(event, payload).finish()
    }

    /// A job on a fresh runner: actions/checkout, any earlier steps, then `galley action`.
    pub fn start_job(&self, event: &str, payload: &Value) -> Running {
        self.start_job_with(event, payload, |folder| command(&galley(), folder))
    }

    /// Like [`Self::label`], on a runner whose user has no sudo.
    pub fn label_without_root(&self) -> Run {
        self.start_job_with(
            "issues",
            &self.labelled("maintainer", "galley"),
            unprivileged,
        )
        .finish()
    }

    /// Like [`Self::label`], with no more capabilities than the container action has.
    pub fn label_in_container(&self) -> Run {
        self.start_job_with("issues", &self.labelled("maintainer", "galley"), contained)
            .finish()
    }

    fn start_job_with(
        &self,
        event: &str,
        payload: &Value,
        galley: impl Fn(&Path) -> Command,
    ) -> Running {
        let (folder, url) = (self.new_folder(), self.github_url());
        let checkout = self.clone_to(
            &folder.join("checkout"),
            if self.is_shallow {
                &["--depth=1", "--no-tags"]
            } else {
                &[]
            },
        );
        let login = BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"));
        checkout.git(&[
            "config",
            &format!("http.{url}/.extraheader"),
            &format!("AUTHORIZATION: basic {login}"),
        ]);
        for step in &self.earlier_steps {
            feed(
                Command::new("sh")
                    .args(["-ec", step])
                    .envs(&self.variables)
                    .current_dir(&checkout.path),
                b"",
            );
        }
        for (name, content) in [
            ("event.json", &*payload.to_string()),
            ("output", ""),
            ("summary", ""),
        ] {
            fs::write(folder.join(name), content).unwrap();
        }
        if is_root() {
            give(&folder, RUNNER_UID);
        }
        let path = |name| folder.join(name).display().to_string();
        let id = folder.file_name().unwrap().display().to_string();
        let runner = [
            ("GITHUB_ACTIONS", "true".into()),
            ("GITHUB_EVENT_NAME", event.into()),
            ("GITHUB_EVENT_PATH", path("event.json")),
            ("GITHUB_OUTPUT", path("output")),
            ("GITHUB_STEP_SUMMARY", path("summary")),
            ("GITHUB_WORKSPACE", path("checkout")),
            ("RUNNER_TEMP", path("temp")),
            ("GITHUB_REPOSITORY", REPOSITORY.into()),
            ("GITHUB_RUN_ID", id.clone()),
            ("GITHUB_RUN_ATTEMPT", "1".into()),
            ("GITHUB_SERVER_URL", url.into()),
            ("GITHUB_API_URL", format!("{url}/api/v3")),
            ("GITHUB_GRAPHQL_URL", format!("{url}/api/graphql")),
            ("INPUT_GITHUB_TOKEN", TOKEN.into()),
            // So that the stories run on any machine. Those of isolation demand it.
            ("INPUT_ISOLATION", "best_effort".into()),
        ];
        let (mut command, mut github) = (galley(&folder), self.github());
        let running = self.launch(
            command
                .arg("action")
                .current_dir(checkout.path)
                .envs(runner),
            folder,
        );
        github
            .runs
            .insert(id.parse().unwrap(), Arc::downgrade(&running.pulse));
        running
    }

    /// The maintainer's own full clone, made on first use.
    pub fn local(&self) -> Repository {
        let path = self.folder().join("clone");
        if path.exists() {
            Repository { path }
        } else {
            self.clone_to(&path, &[])
        }
    }

    /// The maintainer types `galley ARGUMENTS` in their clone, where `../task.md` is the issue's text.
    pub fn galley(&self, arguments: &[&str]) -> Run {
        self.start_galley(arguments).finish()
    }

    pub fn start_galley(&self, arguments: &[&str]) -> Running {
        let (folder, clone) = self.open_terminal();
        let mut command = command(&galley(), &folder);
        self.launch(command.args(arguments).current_dir(clone), folder)
    }

    /// Like [`Self::galley`], but never as root, and with these files in the home folder.
    pub fn galley_as_user(&self, home: &[(&str, &str)], arguments: &[&str]) -> Run {
        let (folder, clone) = self.open_terminal();
        for (path, content) in home {
            let path = folder.join("home").join(path);
            fs::create_dir_all(path.parent().unwrap())
                .and_then(|()| fs::write(path, content))
                .unwrap();
        }
        if is_root() {
            [&folder, &clone].iter().for_each(|it| give(it, RUNNER_UID));
        }
        self.launch(
            unprivileged(&folder).args(arguments).current_dir(clone),
            folder,
        )
        .finish()
    }

    fn open_terminal(&self) -> (PathBuf, PathBuf) {
        let issue = self.issue();
        fs::write(
            self.folder().join("task.md"),
            format!("# {}\n\n{}", issue.title, issue.body),
        )
        .unwrap();
        (self.new_folder(), self.local().path)
    }

    fn clone_to(&self, path: &Path, options: &[&str]) -> Repository {
        let clone = self.remote.clone_to(path, options);
        clone.git(&[
            "remote",
            "set-url",
            "origin",
            &format!("{}/{REPOSITORY}", self.github_url()),
        ]);
        clone
    }

    /// A folder for one run, named after its number.
    fn new_folder(&self) -> PathBuf {
        let mut names = (1..).map(|number: u32| self.folder().join(number.to_string()));
        let folder = names.find(|folder| !folder.exists()).unwrap();
        ["home", "temp"]
            .iter()
            .for_each(|name| fs::create_dir_all(folder.join(name)).unwrap());
        folder
    }

    fn launch(&self, command: &mut Command, folder: PathBuf) -> Running {
        Running::start(command.envs(&self.variables), folder, self.switch.clone())
    }
}

/// The binary under test. In the image, that is the image's own.
pub fn galley() -> PathBuf {
    std::env::var_os("GALLEY_UNDER_TEST")
        .unwrap_or(env!("CARGO_BIN_EXE_galley").into())
        .into()
}

/// Of the environment of whoever runs the tests, Galley gets no key, proxy or login.
fn command(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "GALLEY_OWNS_TMP"));
    command
        .env("HOME", folder.join("home"))
        .env("TMPDIR", folder.join("temp"));
    command
}

fn contained(folder: &Path) -> Command {
    let mut command = command(Path::new("setpriv"), folder);
    command
        .args(["--inh-caps=-all", "--bounding-set", DOCKER_CAPABILITIES])
        .arg(galley());
    command
}

fn unprivileged(folder: &Path) -> Command {
    // The binary may lie under a closed home. `cp` writes the copy, since a file that this process has open
    // for writing can leak into another thread's child, and then cannot be run.
    feed(Command::new("cp").arg(galley()).arg(folder), b"");
    let mut command = command(&folder.join("galley"), folder);
    if is_root() {
        command.uid(RUNNER_UID).gid(RUNNER_UID);
    }
    command
}

fn give(root: &Path, uid: u32) {
    for entry in walkdir::WalkDir::new(root) {
        lchown(entry.unwrap().path(), Some(uid), Some(uid)).unwrap();
    }
}
