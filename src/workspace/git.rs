//! The one door to the `git` program.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

/// Long enough to fetch a very large repository; it only guards against a hang.
const TIMEOUT: Duration = Duration::from_secs(20 * 60);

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
    verb: String,
    input: Vec<u8>,
    /// An exit status besides 0 that is an answer and no failure.
    allowed: i32,
}

impl Git {
    /// A read of the user's own repository at `folder`, under the user's settings.
    pub fn at(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new("git");
        // In a container the checkout is the runner's and Galley is root.
        command
            .current_dir(folder)
            .args(["-c", "safe.directory=*"])
            .args(arguments);
        Self {
            command,
            verb: arguments[0].to_owned(),
            input: Vec::new(),
            allowed: 0,
        }
    }

    /// The git directory that all work trees of the repository at `folder` share.
    pub async fn directory_of(folder: &Path) -> Result<PathBuf> {
        Ok(Self::at(
            folder,
            &["rev-parse", "--path-format=absolute", "--git-common-dir"],
        )
        .text()
        .await?
        .into())
    }

    /// Makes `folder` a repository whose branch `main` has one commit, of all its files.
    pub async fn create_repository(folder: &Path, message: &str) -> Result<()> {
        let directory = folder.join(".git");
        let git = |arguments: &[&str]| Self::own(&directory, arguments).work_tree(folder);
        git(&["init", "--quiet", "--initial-branch=main"])
            .run()
            .await?;
        git(&["add", "--all"]).run().await?;
        git(&["commit", "--quiet", "--message", message])
            .by(&Author::galley())
            .run()
            .await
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

    pub(super) fn work_tree(mut self, root: &Path) -> Self {
        self.command.current_dir(root);
        self.env("GIT_WORK_TREE", root)
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// They go in the environment, since any user can read a process's arguments.
    pub(super) fn settings(self, settings: &[(String, String)]) -> Self {
        let add = |git: Self, (index, (key, value)): (usize, &(String, String))| {
            git.env(&format!("GIT_CONFIG_KEY_{index}"), key)
                .env(&format!("GIT_CONFIG_VALUE_{index}"), value)
        };
        settings
            .iter()
            .enumerate()
            .fold(self, add)
            .env("GIT_CONFIG_COUNT", settings.len().to_string())
    }

    pub(super) fn by(self, Author { name, email }: &Author) -> Self {
        let sign = |git: Self, role| {
            git.env(&format!("GIT_{role}_NAME"), name)
                .env(&format!("GIT_{role}_EMAIL"), email)
        };
        ["AUTHOR", "COMMITTER"].into_iter().fold(self, sign)
    }

    pub(super) fn allowing(self, allowed: i32) -> Self {
        Self { allowed, ..self }
    }

    pub(super) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self {
            input: input.into(),
            ..self
        }
    }

    /// Runs git and hands `each` its output, a record at a time, without the `separator`.
    pub(super) async fn records(
        mut self,
        separator: u8,
        mut each: impl FnMut(&[u8]),
    ) -> Result<()> {
        let command = self
            .command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // In a group of its own, so that Ctrl-C does not cut short the call that saves the work.
        let mut child = command
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .context("cannot run git. Install it")?;
        let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let write = async move {
            // If git stops reading, its exit status says why.
            let _ = stdin.write_all(&self.input).await;
            Ok(())
        };
        let read = async {
            let (mut stdout, mut record) = (BufReader::with_capacity(64 << 10, stdout), Vec::new());
            while stdout.read_until(separator, &mut record).await? > 0 {
                each(record.strip_suffix(&[separator]).unwrap_or(&record));
                record.clear();
            }
            Ok(())
        };
        let mut complaint = Vec::new();
        let run = async {
            tokio::try_join!(
                child.wait(),
                write,
                read,
                stderr.read_to_end(&mut complaint)
            )
        };
        let (status, ..) = tokio::time::timeout(TIMEOUT, run)
            .await
            .map_err(|_| anyhow!("git {} timed out", self.verb))??;
        ensure!(
            status.success() || status.code() == Some(self.allowed),
            "git {} failed: {}",
            self.verb,
            String::from_utf8_lossy(&complaint).trim()
        );
        Ok(())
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
