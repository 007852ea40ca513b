//! The stopwatch, and projects of a given size.

use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;

use crate::support::run::Running;
use crate::support::{Repository, Run, Story};

const REPEATS: usize = 5;
const MEMORY_POLL: Duration = Duration::from_millis(5);

/// What one run of Galley took.
pub struct Cost {
    pub seconds: f64,
    /// The peak memory of Galley's own process.
    pub mib: f64,
    pub run: Run,
}

impl Cost {
    /// Measures a run that has just been started.
    pub fn of(running: Running) -> Self {
        let started = Instant::now();
        let pid = running.pid();
        // It leaves the process unreaped, so that its id stays its own.
        let clock = std::thread::spawn(move || {
            waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT).unwrap();
            started.elapsed()
        });
        let mut kib = 0.0;
        while !clock.is_finished() {
            kib = peak_kib(pid).unwrap_or(kib);
            std::thread::sleep(MEMORY_POLL);
        }
        Self {
            seconds: clock.join().unwrap().as_secs_f64(),
            mib: kib / 1024.0,
            run: running.finish(),
        }
    }

    pub fn print(&self, what: &str, floor: f64) {
        print_beside(what, self.seconds, floor);
    }
}

/// The most memory that a process has had so far. `None` once it has ended.
fn peak_kib(pid: Pid) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    line.split_whitespace().next()?.parse().ok()
}

/// Prints a time beside its floor, which is the least that the same work could take.
pub fn print_beside(what: &str, seconds: f64, floor: f64) {
    println!(
        "  {what:58} {:9.1} ms   floor {:7.1} ms {:7.1}x",
        seconds * 1e3,
        floor * 1e3,
        seconds / floor
    );
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median of a few runs, in seconds.
pub fn time(mut work: impl FnMut()) -> f64 {
    let mut samples = Vec::new();
    for _ in 0..REPEATS {
        let started = Instant::now();
        work();
        samples.push(started.elapsed().as_secs_f64());
    }
    median(samples)
}

pub fn shell(repository: &Repository, script: &str) {
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(&repository.path)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{script}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Gives the story's project `files` more files, twenty to a folder.
pub fn project(story: Story, files: usize) -> Story {
    let files: Vec<_> = (0..files)
        .map(|n| {
            (
                format!("lib/{}/{}/{n}.txt", n / 1000, n / 20),
                format!("Line {n}\n"),
            )
        })
        .collect();
    commit_files(&story, &files);
    story
}

/// Commits these paths, with their contents, to `main`.
pub fn commit_files(story: &Story, files: &[(String, String)]) {
    let borrowed: Vec<_> = files
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect();
    story.remote.commit("main", &borrowed);
}

/// A script that makes `files` ignored files, twenty to a folder.
pub fn install(files: usize) -> String {
    format!(
        "seq -f deps/%.0f {} | xargs mkdir -p
        awk 'BEGIN {{ for (n = 0; n < {files}; n++) {{ f = \"deps/\" int(n / 20 + 1) \"/\" n; print n >f; close(f) }} }}'",
        files / 20
    )
}

/// The time of one `git status --ignored`, once git has settled.
pub fn status(repository: &Repository) -> f64 {
    std::thread::sleep(Duration::from_secs(1));
    time(|| drop(repository.git(&["status", "--ignored"])))
}
