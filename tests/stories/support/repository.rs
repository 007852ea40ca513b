//! A git repository as a story looks at it: the bare one behind the fake GitHub, or a clone.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use walkdir::WalkDir;

#[derive(Clone)]
pub struct Repository {
    pub path: PathBuf,
}

impl Repository {
    /// What `git init --bare` makes.
    pub fn bare(path: PathBuf) -> Self {
        for folder in ["objects", "refs/heads"] {
            fs::create_dir_all(path.join(folder)).unwrap();
        }
        fs::write(path.join("HEAD"), "ref: refs/heads/main\n").unwrap();
        fs::write(path.join("config"), "[core]\nbare = true\n").unwrap();
        Self { path }
    }

    pub fn clone_to(&self, path: &Path, options: &[&str]) -> Self {
        let source = format!("file://{}", self.path.display());
        self.git(
            &[
                &["clone", "--quiet", "--template="],
                options,
                &[&source, path.to_str().unwrap()],
            ]
            .concat(),
        );
        // This is git's template, without its sample files.
        for folder in [".git/hooks", ".git/info"] {
            fs::create_dir_all(path.join(folder)).unwrap();
        }
        Self {
            path: path.to_owned(),
        }
    }

    /// A maintainer's commit. A new branch starts from `main`.
    pub fn commit(&self, branch: &str, files: &[(&str, &str)]) {
        self.commit_to(&format!("refs/heads/{branch}"), files);
    }

    pub(super) fn commit_to(&self, name: &str, files: &[(&str, &str)]) {
        let mut stream = format!("commit {name}\n");
        stream += "committer maintainer <maintainer@example.com> 1700000000 +0000\n";
        stream += &data(&format!("Write {}", files[0].0));
        if let Some(parent) = self.resolve(name).or_else(|| self.tip("main")) {
            stream += &format!("from {parent}\n");
        }
        for (path, content) in files {
            stream += &format!("M 100644 inline {path}\n{}", data(content));
        }
        feed(
            // A pack that stays whole spares a process.
            self.command()
                .args(["-c", "fastimport.unpackLimit=0", "fast-import", "--quiet"]),
            stream.as_bytes(),
        );
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    pub fn descends(&self, branch: &str, ancestor: &str) -> bool {
        self.git(&["rev-list", ancestor, "--not", branch])
            .is_empty()
    }

    /// The commit of the ref `name`, if there is such a ref.
    pub(super) fn resolve(&self, name: &str) -> Option<String> {
        // The fake GitHub asks this many times in each story, and a file is read far sooner than git is started.
        if self.has_only_loose_refs() {
            let tip = fs::read_to_string(self.path.join(name)).ok()?;
            return Some(tip.trim_end().to_owned());
        }
        let tip = self.git(&["for-each-ref", "--format=%(objectname)", name]);
        Some(tip).filter(|tip| !tip.is_empty())
    }

    fn has_only_loose_refs(&self) -> bool {
        self.path.join("refs/heads").is_dir() && !self.path.join("packed-refs").exists()
    }

    /// A bare repository's refs with their ids, unless some are packed.
    pub(super) fn loose_refs(&self) -> Option<BTreeMap<String, String>> {
        let mut refs = BTreeMap::new();
        for entry in WalkDir::new(self.path.join("refs")).into_iter().flatten() {
            let name = entry.path().strip_prefix(&self.path).ok()?.to_str()?;
            if entry.file_type().is_file() && !name.ends_with(".lock") {
                refs.insert(name.to_owned(), self.resolve(name)?);
            }
        }
        self.has_only_loose_refs().then_some(refs)
    }

    /// The branch that a bare repository's `HEAD` names.
    pub(super) fn default_branch(&self) -> String {
        let head = fs::read_to_string(self.path.join("HEAD")).unwrap();
        head.trim_end().replace("ref: refs/heads/", "")
    }

    /// The text of a bare repository's `config`.
    pub(super) fn settings(&self) -> String {
        fs::read_to_string(self.path.join("config")).unwrap()
    }

    /// What `branch` changes since it left `main`, as "A path", "D path", "M path" or "T path".
    pub fn changes(&self, branch: &str) -> Vec<String> {
        let listing = self.git(&[
            "diff",
            "--name-status",
            "--no-renames",
            "-z",
            &format!("main...{branch}"),
        ]);
        let fields: Vec<_> = listing.split_terminator('\0').collect();
        fields.chunks(2).map(|change| change.join(" ")).collect()
    }

    /// How many commits `branch` has that `main` lacks.
    pub fn commits(&self, branch: &str) -> usize {
        self.git(&["rev-list", "--count", &format!("main..{branch}")])
            .parse()
            .unwrap()
    }

    pub fn read(&self, branch: &str, path: &str) -> String {
        self.git(&["show", &format!("{branch}:{path}")])
    }

    /// Whether any object holds `text`, whether or not a ref leads to it.
    pub fn holds(&self, text: &str) -> bool {
        self.git(&["cat-file", "--batch-all-objects", "--batch"])
            .contains(text)
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        String::from_utf8_lossy(&feed(self.command().args(arguments), b""))
            .trim_end()
            .to_owned()
    }

    /// Git here, out of reach of the settings of whoever runs the tests.
    pub(super) fn command(&self) -> Command {
        // Given only a name and a new `PATH`, the standard library would fork this whole process to look for it.
        static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| which::which("git").unwrap());
        let mut git = Command::new(&*PROGRAM);
        git.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        git.current_dir(&self.path).args([
            "-c",
            "safe.directory=*",
            "-c",
            "protocol.file.allow=always",
            "-c",
            "core.fsync=none",
        ]);
        git
    }
}

/// A text in the stream of `git fast-import`.
fn data(text: &str) -> String {
    format!("data {}\n{text}\n", text.len())
}

/// Runs a command that has to succeed, and returns what it printed.
pub fn feed(command: &mut Command, input: &[u8]) -> Vec<u8> {
    try_feed(command, input).unwrap_or_else(|complaint| panic!("{command:?} failed: {complaint}"))
}

/// Runs a command, and returns what it printed, or its complaint if it failed.
pub(super) fn try_feed(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    if !input.is_empty() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input).and_then(|()| file.rewind()).unwrap();
        command.stdin(file);
    }
    let output = command.output().unwrap();
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}
