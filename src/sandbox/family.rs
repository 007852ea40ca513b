//! A job's descendants, found through `/proc`.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

pub struct Member {
    pub pid: Pid,
    pub parent: Pid,
    is_still: bool,
}

pub fn everyone() -> impl Iterator<Item = Member> {
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            // "pid (name) state parent ...", where the name may hold anything.
            let mut fields = std::str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?)
                .ok()?
                .split_whitespace();
            let is_still = matches!(fields.next()?, "T" | "t" | "Z");
            Some(Member {
                pid,
                parent: Pid::from_raw(fields.next()?.parse().ok()?),
                is_still,
            })
        })
}

/// Processes that go on when this is dropped.
pub struct Frozen(HashSet<Pid>);

impl Drop for Frozen {
    fn drop(&mut self) {
        for pid in &self.0 {
            let _ = kill(*pid, Signal::SIGCONT);
        }
    }
}

/// Stops all that descends from `warden`, if that is Galley's child.
pub async fn freeze(warden: Option<u32>) -> Result<Frozen> {
    let mut frozen = Frozen(HashSet::new());
    let Some(warden) = warden.map(|id| Pid::from_raw(id.cast_signed())) else {
        return Ok(frozen);
    };
    for _ in 0..100 {
        let mut others: Vec<_> = everyone().collect();
        let is_ours = others
            .iter()
            .any(|it| it.pid == warden && it.parent == Pid::this());
        let (mut family, mut is_still) = (HashSet::from([warden]), true);
        while let Some(at) = others
            .iter()
            .position(|it| is_ours && family.contains(&it.parent))
        {
            let member = others.swap_remove(at);
            family.insert(member.pid);
            if !member.is_still && kill(member.pid, Signal::SIGSTOP).is_ok() {
                frozen.0.insert(member.pid);
                is_still = false;
            }
        }
        if is_still {
            return Ok(frozen);
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    bail!("the agent's processes would not hold still")
}
