//! The stopwatch, and projects of a given size.

use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;

use crate::support::run::Running;
use crate::support::{Attempt, Repository, Run, Story, Verdict};

/// How often a floor is timed, and how often Galley is.
const FLOOR_RUNS: usize = 5;
const ROUNDS: usize = 3;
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
}

/// The most memory that a process has had so far. `None` once it has ended.
fn peak_kib(pid: Pid) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    line.split_whitespace().next()?.parse().ok()
}

/// The times of each case, in the order in which the cases were first met.
#[derive(Default)]
pub struct Times(Vec<(String, Vec<f64>)>);

impl Times {
    /// Plays `round` a few times.
    pub fn of_rounds(mut round: impl FnMut(&mut Self)) -> Self {
        let mut times = Self::default();
        for _ in 0..ROUNDS {
            round(&mut times);
        }
        times
    }

    /// Times a run that has just been started.
    pub fn measure(&mut self, what: &str, running: Running) -> Run {
        let cost = Cost::of(running);
        self.add(what, cost.seconds);
        cost.run
    }

    pub fn add(&mut self, what: &str, seconds: f64) {
        match self.0.iter_mut().find(|(known, _)| known == what) {
            Some((_, samples)) => samples.push(seconds),
            None => self.0.push((what.to_owned(), vec![seconds])),
        }
    }

    /// Prints each case's median beside the `floor`, which is the least that the same work could take. The lowest and
    /// the highest ratio follow.
    pub fn print(self, size: &str, floor: f64) {
        println!("  {size}, with a floor of {:.1} ms", floor * 1e3);
        for (what, samples) in self.0 {
            let lowest = samples.iter().copied().fold(f64::MAX, f64::min) / floor;
            let highest = samples.iter().copied().fold(0.0, f64::max) / floor;
            let runs = samples.len();
            let seconds = median(samples);
            println!(
                "    {what:46} {:9.1} ms {:7.1}x   ({lowest:.1} to {highest:.1} in {runs})",
                seconds * 1e3,
                seconds / floor
            );
        }
    }
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median of a few runs, in seconds.
pub fn time(mut work: impl FnMut()) -> f64 {
    let mut samples = Vec::new();
    for _ in 0..FLOOR_RUNS {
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

/// A story whose executor also runs `script`, and whose supervisor accepts a change of any size.
pub fn attempt_with(script: &str) -> Story {
    let verdict = Verdict::accept()
        .waiver("files-not-read", true)
        .waiver("files-not-shown", true);
    Story::new()
        .executor([Attempt::honest().sh(script)])
        .supervisor([verdict])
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
    // Git reads each file that is from the same second as the index, or has changed since.
    std::thread::sleep(Duration::from_secs(1));
    repository.git(&["status"]);
    time(|| drop(repository.git(&["status", "--ignored"])))
}
