//! The stopwatch, and projects of a given size.

use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::wait::{Id, WaitPidFlag, waitid};

use crate::support::run::Running;
use crate::support::{Repository, Run, Story};

const REPEATS: usize = 5;

pub struct Cost {
    pub seconds: f64,
    /// The peak of Galley's own process.
    pub mib: f64,
    pub run: Run,
}

impl Cost {
    /// Of a run that has just been started.
    pub fn of(running: Running) -> Self {
        let (started, pid, mut kib) = (Instant::now(), running.pid(), 0.0);
        let clock = std::thread::spawn(move || {
            waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT)
                .map(|_| started.elapsed())
        });
        while !clock.is_finished() {
            let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
            let peak = status
                .lines()
                .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
            kib = peak.map_or(kib, |peak| peak.parse().unwrap());
            std::thread::sleep(Duration::from_millis(5));
        }
        let seconds = clock.join().unwrap().unwrap().as_secs_f64();
        Self {
            seconds,
            mib: kib / 1024.0,
            run: running.finish(),
        }
    }

    pub fn print(&self, what: &str, floor: f64) {
        print_beside(what, self.seconds, floor);
    }
}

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
    let once = |_| {
        let started = Instant::now();
        work();
        started.elapsed().as_secs_f64()
    };
    median((0..REPEATS).map(once).collect())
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
    let path = |n: usize| format!("lib/{}/{}/{n}.txt", n / 1000, n / 20);
    let files: Vec<_> = (0..files)
        .map(|n| (path(n), format!("Line {n}\n")))
        .collect();
    story.remote.commit(
        "main",
        &files
            .iter()
            .map(|(path, text)| (&**path, &**text))
            .collect::<Vec<_>>(),
    );
    story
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
