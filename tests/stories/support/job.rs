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
use super::story::{ISSUE, ROOTS, Story};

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
            "issue": {"number": ISSUE, "title": issue.title, "body": Some(&issue.body).filter(|body| !body.is_empty())},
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
        self.deliver_without_root("issues", &self.labelled("maintainer", "galley"))
    }

    pub fn deliver_without_root(&self, event: &str, payload: &Value) -> Run {
        self.start_job_with(event, payload, unprivileged).finish()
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
        let folder = self.new_folder();
        let checkout = self.check_out(&folder.join("checkout"));
        fs::write(folder.join("event.json"), payload.to_string()).unwrap();
        fs::write(folder.join("output"), "").unwrap();
        fs::write(folder.join("summary"), "").unwrap();
        if is_root() {
            give(&folder, RUNNER_UID);
        }
        let run_id = folder.file_name().unwrap().display().to_string();
        let mut command = galley(&folder);
        command.arg("action").current_dir(checkout.path);
        self.set_runners_variables(&mut command, event, &run_id, &folder);

        // GitHub has to know the run before it answers Galley's first request.
        let mut github = self.github();
        let running = self.launch(&mut command, folder);
        github
            .runs
            .insert(run_id.parse().unwrap(), Arc::downgrade(&running.pulse));
        running
    }

    /// Does what actions/checkout does, and then runs the earlier steps.
    fn check_out(&self, path: &Path) -> Repository {
        let login = BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"));
        let header = format!(
            "http.{}/.extraheader=AUTHORIZATION: basic {login}",
            self.github_url()
        );
        let mut options = vec!["--config", &header];
        if self.is_shallow {
            options.extend(["--depth=1", "--no-tags"]);
        }
        let checkout = self.clone_to(path, &options);
        for step in &self.earlier_steps {
            let mut shell = Command::new("sh");
            shell
                .args(["-ec", step])
                .envs(&self.variables)
                .current_dir(path);
            feed(&mut shell, b"");
        }
        checkout
    }

    fn set_runners_variables(
        &self,
        command: &mut Command,
        event: &str,
        run_id: &str,
        folder: &Path,
    ) {
        let url = self.github_url();
        command.envs([
            ("GITHUB_EVENT_PATH", folder.join("event.json")),
            ("GITHUB_OUTPUT", folder.join("output")),
            ("GITHUB_STEP_SUMMARY", folder.join("summary")),
            ("GITHUB_WORKSPACE", folder.join("checkout")),
            ("RUNNER_TEMP", folder.join("temp")),
        ]);
        command.envs([
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_EVENT_NAME", event),
            ("GITHUB_REPOSITORY", REPOSITORY),
            ("GITHUB_RUN_ID", run_id),
            ("GITHUB_RUN_ATTEMPT", "1"),
            ("GITHUB_SERVER_URL", url),
            ("GITHUB_API_URL", &format!("{url}/api/v3")),
            ("GITHUB_GRAPHQL_URL", &format!("{url}/api/graphql")),
            ("INPUT_GITHUB_TOKEN", TOKEN),
            // So that the stories run on any machine. Those of isolation demand it.
            ("INPUT_ISOLATION", "best_effort"),
        ]);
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
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        if is_root() {
            give(&folder, RUNNER_UID);
            give(&clone, RUNNER_UID);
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
        let on_disk = format!("file://{}", self.remote.path.display());
        let on_github = format!("{}/{REPOSITORY}", self.github_url());
        let config = path.join(".git/config");
        let settings = fs::read_to_string(&config).unwrap();
        fs::write(config, settings.replace(&on_disk, &on_github)).unwrap();
        clone
    }

    /// A folder for one run, named after its number.
    fn new_folder(&self) -> PathBuf {
        let mut names = (1..).map(|number: u32| self.folder().join(number.to_string()));
        let folder = names.find(|folder| !folder.exists()).unwrap();
        for name in ["home", "temp"] {
            fs::create_dir_all(folder.join(name)).unwrap();
        }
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

/// A command that gets no key, proxy or login from the environment of whoever runs the tests.
fn command(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "GALLEY_OWNS_TMP"));
    command
        .env("HOME", folder.join("home"))
        .env("TMPDIR", folder.join("temp"));
    command.env("SSL_CERT_FILE", folder.with_file_name(ROOTS));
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
    let copy = folder.join("galley");
    feed(Command::new("cp").arg(galley()).arg(&copy), b"");
    let mut command = command(&copy, folder);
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
