//! A job that tries the isolation, before anything is spent on trusting it.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::access::limits::{FileLimits, Support};
use super::job::Job;

/// Takes pairs of a test and a path, and prints the number of each pair that succeeds. It only opens files.
const SCRIPT: &str = r#"
number=0
while [ $# -gt 0 ]; do
  case $1 in
    read) (: <"$2") ;;
    write) (: >>"$2") ;;
    connect) test -S "$2" && test -w "$2" ;;
  esac 2>/dev/null && echo "$number"
  number=$((number + 1))
  shift 2
done"#;
const ENGINE_SOCKETS: [&str; 3] = [
    "/var/run/docker.sock",
    "/run/podman/podman.sock",
    "/run/containerd/containerd.sock",
];
/// How much of each sensitive folder is looked at, and tried. A pod's token lies three levels down.
const SAMPLE_DEPTH: usize = 3;
const SAMPLE_ENTRIES: usize = 50;
const SAMPLE_FILES: usize = 4;

/// Something that jobs can do and should not. It is worded to follow "agents and checks".
#[derive(Debug, Clone, PartialEq)]
pub enum Gap {
    ReadsEnvironment,
    ReadsAnyFile,
    /// One of the machine's own sensitive files is readable, although other files are not.
    Reads(PathBuf),
    WritesOutside,
    UsesEngine(PathBuf),
    SameUser,
    OpenNetwork,
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ReadsEnvironment => write!(f, "can read Galley's environment"),
            Self::ReadsAnyFile => write!(f, "can read files that they were not given"),
            Self::Reads(file) => write!(f, "can read {}", file.display()),
            Self::WritesOutside => write!(f, "can write outside the checkout"),
            Self::UsesEngine(socket) => {
                write!(f, "can use the container engine at {}", socket.display())
            }
            Self::SameUser => write!(f, "run as Galley's own user"),
            Self::OpenNetwork => write!(f, "can reach any host"),
        }
    }
}

/// One thing to try, and what it means if it succeeds.
struct Test {
    /// One of the words that [`SCRIPT`] knows.
    verb: &'static str,
    path: PathBuf,
    gap: Gap,
}

pub struct Probe {
    tests: Vec<Test>,
    /// Holds a file that every user may read and write, so that only the sandbox stands in the way.
    _folder: TempDir,
}

impl Probe {
    /// A probe that tries a dummy, and real files from the `sensitive` places that `limits` are meant to close.
    pub fn new(
        sensitive: &BTreeSet<PathBuf>,
        limits: &FileLimits,
        support: Support,
    ) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o755))
            .tempdir()?;
        let dummy = folder.path().join("dummy");
        fs::write(&dummy, "")?;
        fs::set_permissions(&dummy, Permissions::from_mode(0o666))?;

        let mut probe = Self {
            tests: Vec::new(),
            _folder: folder,
        };
        let environment = format!("/proc/{}/environ", std::process::id());
        probe.add("read", environment.into(), Gap::ReadsEnvironment);
        probe.add("read", dummy.clone(), Gap::ReadsAnyFile);
        probe.add("write", dummy, Gap::WritesOutside);
        for place in sensitive {
            for file in sample(place, limits) {
                probe.add("read", file.clone(), Gap::Reads(file));
            }
        }
        if support < Support::FilesAndSockets {
            for socket in engine_sockets() {
                probe.add("connect", socket.clone(), Gap::UsesEngine(socket));
            }
        }
        Ok(probe)
    }

    fn add(&mut self, verb: &'static str, path: PathBuf, gap: Gap) {
        self.tests.push(Test { verb, path, gap });
    }

    pub fn job(&self) -> Job {
        let mut job = Job::shell(SCRIPT);
        job.writes = false;
        job.argv.push("probe".into());
        for test in &self.tests {
            job.argv.push(test.verb.into());
            job.argv.push(test.path.display().to_string());
        }
        job
    }

    /// The gaps that the job's `output` shows. Of the readable files, the first is enough.
    pub fn gaps(&self, output: &str) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for number in output.lines().filter_map(|line| line.parse::<usize>().ok()) {
            let Some(test) = self.tests.get(number) else {
                continue;
            };
            let has_reading = gaps
                .iter()
                .any(|gap| matches!(gap, Gap::ReadsAnyFile | Gap::Reads(_)));
            if !(has_reading && matches!(test.gap, Gap::Reads(_))) {
                gaps.push(test.gap.clone());
            }
        }
        gaps
    }
}

/// A few of the files at `place` that no job should be able to read.
fn sample(place: &Path, limits: &FileLimits) -> Vec<PathBuf> {
    let walk = WalkDir::new(place)
        .max_depth(SAMPLE_DEPTH)
        // A folder's own files, such as a runner's key, come before those further down.
        .sort_by_key(|entry| (entry.file_type().is_dir(), entry.file_name().to_owned()));
    walk.into_iter()
        .filter_entry(|entry| !limits.allows_reading(entry.path()))
        .take(SAMPLE_ENTRIES)
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .take(SAMPLE_FILES)
        .map(walkdir::DirEntry::into_path)
        .collect()
}

fn engine_sockets() -> Vec<PathBuf> {
    let mut sockets = Vec::from(ENGINE_SOCKETS.map(PathBuf::from));
    if let Ok(host) = std::env::var("DOCKER_HOST")
        && let Some(path) = host.strip_prefix("unix://")
    {
        sockets.push(path.into());
    }
    sockets
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn outside_a_sandbox_the_probe_opens_its_dummy_and_a_runners_key() {
        let runner = tempfile::tempdir().unwrap();
        let key = runner.path().join(".credentials");
        fs::write(&key, "dummy").unwrap();
        let sensitive = [runner.path().to_owned()].into();
        let probe =
            Probe::new(&sensitive, &FileLimits::default(), Support::FilesAndSockets).unwrap();

        let argv = probe.job().argv;
        let output = Command::new(&argv[0]).args(&argv[1..]).output().unwrap();
        let output = String::from_utf8(output.stdout).unwrap();
        assert!(
            probe
                .gaps(&output)
                .ends_with(&[Gap::ReadsAnyFile, Gap::WritesOutside])
        );
        let last = output.lines().last().unwrap();
        assert_eq!(probe.gaps(last), [Gap::Reads(key)]);
    }
}
