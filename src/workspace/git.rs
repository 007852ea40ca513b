//! The one place that runs the `git` program.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::ids::CommitId;

/// Long enough to fetch a very large repository; it only guards against a hang.
const TIMEOUT: Duration = Duration::from_secs(20 * 60);
const BUFFER_BYTES: usize = 64 << 10;
/// The variables that git may need in order to start at all.
const NEEDED_TO_START: [&str; 3] = ["PATH", "LD_LIBRARY_PATH", "DEVELOPER_DIR"];

/// It is looked up once, rather than in each call.
static PROGRAM: LazyLock<PathBuf> =
    LazyLock::new(|| which::which("git").unwrap_or_else(|_| "git".into()));

/// What git prints.
pub(super) type Output = BufReader<ChildStdout>;

/// Who a commit is by.
#[derive(Clone)]
pub struct Author {
    pub name: String,
    pub email: String,
}

impl Author {
    pub fn galley() -> Self {
        Self {
            name: "Galley".into(),
            email: "galley@localhost".into(),
        }
    }
}

/// One call to git.
pub struct Git {
    command: Command,
    /// Such as `fetch`. Errors name it, and never the arguments, which may hold a secret.
    subcommand: String,
    input: Vec<u8>,
    /// An exit status besides 0 that is an answer and no failure.
    allowed_status: Option<i32>,
}

impl Git {
    /// A read of the user's own repository at `folder`, under the user's settings.
    pub fn at(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new(&*PROGRAM);
        // In a container the checkout is the runner's and Galley is root.
        command
            .current_dir(folder)
            .args(["-c", "safe.directory=*"])
            .args(arguments);
        Self {
            command,
            subcommand: arguments[0].to_owned(),
            input: Vec::new(),
            allowed_status: None,
        }
    }

    /// The git directory that all work trees of the repository at `folder` share.
    pub async fn directory_of(folder: &Path) -> Result<PathBuf> {
        let arguments = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
        Ok(Self::at(folder, &arguments).text().await?.into())
    }

    /// The commit that `name` names in the repository at `folder`. Git would prefer a tag to a branch of that name.
    pub async fn commit_named(folder: &Path, name: &str) -> Option<CommitId> {
        for prefix in ["refs/heads/", "refs/remotes/", ""] {
            let commit = format!("{prefix}{name}^{{commit}}");
            let arguments = ["rev-parse", "--verify", "--end-of-options", &commit];
            if let Ok(id) = Self::at(folder, &arguments).text().await {
                return Some(CommitId(id));
            }
        }
        None
    }

    /// Makes `folder` a repository whose branch `main` has one commit, of all its files.
    pub async fn create_repository(folder: &Path, message: &str) -> Result<()> {
        let steps: [&[&str]; 3] = [
            &["init", "--quiet", "--initial-branch=main"],
            &["add", "--all"],
            &["commit", "--quiet", "--message", message],
        ];
        for arguments in steps {
            let git = Self::own(&folder.join(".git"), arguments).work_tree(folder);
            git.by(&Author::galley()).run().await?;
        }
        Ok(())
    }

    /// A call on Galley's own git directory, which no outside setting, hook or filter reaches.
    pub(super) fn own(directory: &Path, arguments: &[&str]) -> Self {
        let mut git = Self::at(directory, arguments);
        for (name, _) in std::env::vars_os() {
            if name.as_bytes().starts_with(b"GIT_") && !name.as_bytes().starts_with(b"GIT_SSL_") {
                git.command.env_remove(name);
            }
        }
        git.env("GIT_DIR", directory)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .env("LC_ALL", "C")
    }

    /// Adds arguments that need not be text.
    pub(super) fn arguments(mut self, arguments: impl Iterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub(super) fn work_tree(mut self, root: &Path) -> Self {
        self.command.current_dir(root);
        self.env("GIT_WORK_TREE", root)
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Adds settings. They go in the environment, since any user can read a process's arguments.
    pub(super) fn settings(mut self, settings: &[(String, String)]) -> Self {
        for (index, (key, value)) in settings.iter().enumerate() {
            self.command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            self.command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        self.env("GIT_CONFIG_COUNT", settings.len().to_string())
    }

    /// Sets the author and the committer of any commit that the call makes.
    pub(super) fn by(self, author: &Author) -> Self {
        self.env("GIT_AUTHOR_NAME", &author.name)
            .env("GIT_AUTHOR_EMAIL", &author.email)
            .env("GIT_COMMITTER_NAME", &author.name)
            .env("GIT_COMMITTER_EMAIL", &author.email)
    }

    /// Takes this exit status as an answer, as that of a `grep` that finds nothing.
    pub(super) fn allowing(mut self, status: i32) -> Self {
        self.allowed_status = Some(status);
        self
    }

    pub(super) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Starts a git that answers one request after another.
    ///
    /// It gets none of Galley's variables, since it outlives jobs, and a job of the same user may be able to read them.
    pub(super) fn keep_running(mut self) -> Result<Running> {
        let own = self.command.as_std().get_envs();
        let own: Vec<_> = own
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())))
            .collect();
        let needed = NEEDED_TO_START
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        self.command.env_clear().envs(needed).envs(own);
        self.start()
    }

    /// The system gives the same error for a missing program and a missing working folder.
    fn why_it_cannot_start(&self) -> String {
        match self.command.as_std().get_current_dir() {
            Some(folder) if !folder.is_dir() => {
                format!("cannot run git, since {} is gone", folder.display())
            }
            _ => "cannot run git. Install it".to_owned(),
        }
    }

    fn start(&mut self) -> Result<Running> {
        let mut child = self
            .command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // A group of its own, so that Ctrl-C does not cut short the call that saves the work.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| self.why_it_cannot_start())?;
        let stdout = child.stdout.take().expect("it is piped");
        Ok(Running {
            subcommand: self.subcommand.clone(),
            stdin: child.stdin.take().expect("it is piped"),
            stdout: BufReader::with_capacity(BUFFER_BYTES, stdout),
            stderr: child.stderr.take().expect("it is piped"),
            child,
        })
    }

    /// Runs git and hands `each` its output, a record at a time, without the `separator`.
    pub(super) async fn records(mut self, separator: u8, each: impl FnMut(&[u8])) -> Result<()> {
        let Running {
            mut child,
            stdin,
            stdout,
            mut stderr,
            ..
        } = self.start()?;
        let mut complaint = Vec::new();
        let exchange = async {
            tokio::try_join!(
                child.wait(),
                write_input(stdin, &self.input),
                read_records(stdout, separator, each),
                stderr.read_to_end(&mut complaint)
            )
        };
        let (status, ..) = tokio::time::timeout(TIMEOUT, exchange)
            .await
            .map_err(|_| anyhow!("git {} timed out", self.subcommand))??;
        let is_answer = status
            .code()
            .is_some_and(|code| Some(code) == self.allowed_status);
        ensure!(
            status.success() || is_answer,
            "git {} failed: {}",
            self.subcommand,
            String::from_utf8_lossy(&complaint).trim()
        );
        Ok(())
    }

    /// All that git prints. `None` if it fails, or prints more than `limit` bytes.
    pub(super) async fn short_output(mut self, limit: u64) -> Option<Vec<u8>> {
        let mut git = self.start().ok()?;
        let mut output = Vec::new();
        let exchange = async {
            write_input(git.stdin, &self.input).await.ok()?;
            let mut start = git.stdout.take(limit + 1);
            start.read_to_end(&mut output).await.ok()?;
            let is_whole = start.limit() > 0;
            Some(is_whole && git.child.wait().await.ok()?.success())
        };
        let has_succeeded = tokio::time::timeout(TIMEOUT, exchange).await.ok()??;
        has_succeeded.then_some(output)
    }

    /// The fields of a `-z` listing.
    pub(super) async fn fields(self) -> Result<Vec<Vec<u8>>> {
        let mut fields = Vec::new();
        self.records(0, |field| fields.push(field.to_vec())).await?;
        Ok(fields)
    }

    /// The output without its last line end.
    pub async fn text(self) -> Result<String> {
        let mut lines = Vec::new();
        self.records(b'\n', |line| {
            lines.push(String::from_utf8_lossy(line).into_owned())
        })
        .await?;
        Ok(lines.join("\n"))
    }

    pub(super) async fn run(self) -> Result<()> {
        self.records(b'\n', |_| ()).await
    }
}

/// A git that has been started. Dropping it ends git.
pub(super) struct Running {
    subcommand: String,
    child: Child,
    stdin: ChildStdin,
    stdout: Output,
    stderr: ChildStderr,
}

impl Running {
    pub(super) fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Sends `request`, and lets `read` take the answer.
    pub(super) async fn ask<T>(
        &mut self,
        request: &[u8],
        read: impl AsyncFnOnce(&mut Output) -> Result<T>,
    ) -> Result<T> {
        let mut complaint = Vec::new();
        let send = async { Ok(write_input(&mut self.stdin, request).await?) };
        let exchange = async { tokio::try_join!(send, read(&mut self.stdout)) };
        let listen = async {
            let _ = self.stderr.read_to_end(&mut complaint).await;
            std::future::pending().await
        };
        let answer = tokio::select! {
            answer = exchange => answer,
            never = listen => never,
            () = tokio::time::sleep(TIMEOUT) => bail!("git {} timed out", self.subcommand),
        };
        let error = match answer {
            Ok(((), answer)) => return Ok(answer),
            Err(error) => error,
        };
        let _ = self.child.start_kill();
        let _ = self.stderr.read_to_end(&mut complaint).await;
        let complaint = String::from_utf8_lossy(&complaint);
        match complaint.trim() {
            "" => bail!("git {} failed: {error}", self.subcommand),
            complaint => bail!("git {} failed: {complaint}", self.subcommand),
        }
    }
}

/// The next line of an answer, without its end.
pub(super) async fn read_line(output: &mut Output) -> Result<String> {
    let mut line = Vec::new();
    output.read_until(b'\n', &mut line).await?;
    let line = line.strip_suffix(b"\n").context("it gave no answer")?;
    Ok(String::from_utf8_lossy(line).into_owned())
}

async fn write_input(mut stdin: impl AsyncWrite + Unpin, input: &[u8]) -> io::Result<()> {
    // If git stops reading, its complaint says why.
    let _ = stdin.write_all(input).await;
    Ok(())
}

async fn read_records(
    mut output: Output,
    separator: u8,
    mut each: impl FnMut(&[u8]),
) -> io::Result<()> {
    let mut record = Vec::new();
    while output.read_until(separator, &mut record).await? > 0 {
        each(record.strip_suffix(&[separator]).unwrap_or(&record));
        record.clear();
    }
    Ok(())
}
