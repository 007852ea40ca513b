//! Connects a job to an allowed host that it cannot reach through a proxy, such as a database. It also carries
//! the connections of set-up on the base, to learn the names of their hosts.
//!
//! The warden holds the real connection. The job's socket is replaced by one that is connected to the warden.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::libc::seccomp_notif;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, SockaddrStorage, connect};

use super::caller;
use super::host_log::HostLog;
use super::kernel::{Answer, Listener};
use super::loopback::loopback_socket;

/// The job's thread waits this long at most, even if its socket does not block.
const TIMEOUT: Duration = Duration::from_secs(10);
/// The size of a TLS record.
const GREETING_BYTES: usize = 16 << 10;

/// Answers `call`, a `connect` to `address`, from a thread that then carries the traffic. The host goes into `log`.
pub fn start(
    listener: Arc<Listener>,
    call: seccomp_notif,
    address: SocketAddr,
    log: Option<Arc<HostLog>>,
) {
    thread::spawn(move || {
        if let Err(error) = relay(&listener, &call, address, log.as_deref()) {
            let code = error.downcast_ref().and_then(io::Error::raw_os_error);
            let errno = code.map_or(Errno::ETIMEDOUT, Errno::from_raw);
            listener.answer(call.id, Answer::Fail(errno));
        }
    });
}

fn relay(
    listener: &Listener,
    call: &seccomp_notif,
    address: SocketAddr,
    log: Option<&HostLog>,
) -> Result<()> {
    let descriptor = call.data.args[0] as u32;
    if !caller::is_tcp(call)? {
        listener.answer(call.id, Answer::Proceed);
        return Ok(());
    }
    let flags = flags_of(call.pid, descriptor)?;
    let host = TcpStream::connect_timeout(&address, TIMEOUT)?;
    let (jobs_end, own_end) = connected_pair()?;
    jobs_end.set_nonblocking(flags.contains(SockFlag::SOCK_NONBLOCK))?;
    for stream in [&jobs_end, &own_end, &host] {
        stream.set_nodelay(true)?;
    }
    let answer = Answer::Connected {
        socket: jobs_end.into(),
        flags,
        descriptor,
    };
    listener.answer(call.id, answer);
    thread::scope(|scope| {
        scope.spawn(|| {
            if let Some(log) = log {
                log.add(address, &pass_greeting(&own_end, &host));
            }
            carry(&own_end, &host);
        });
        carry(&host, &own_end);
    });
    Ok(())
}

/// The two ends of a connection. The first is bound to loopback, and so safe to give to a job.
fn connected_pair() -> Result<(TcpStream, TcpStream)> {
    let server = TcpListener::bind("127.0.0.1:0")?;
    let client = loopback_socket(AddressFamily::Inet, SockType::Stream, SockFlag::empty())?;
    connect(
        client.as_raw_fd(),
        &SockaddrStorage::from(server.local_addr()?),
    )?;
    let (accepted, _) = server.accept()?;
    Ok((client.into(), accepted))
}

/// Passes on the first bytes that the job sends, and returns them. An error shows again in what follows.
fn pass_greeting(mut from: &TcpStream, mut to: &TcpStream) -> Vec<u8> {
    let mut greeting = vec![0; GREETING_BYTES];
    let length = from.read(&mut greeting).unwrap_or(0);
    greeting.truncate(length);
    let _ = to.write_all(&greeting);
    greeting
}

/// Copies one direction of a connection, and passes on how it ended.
fn carry(mut from: &TcpStream, mut to: &TcpStream) {
    let how = match io::copy(&mut from, &mut to) {
        Ok(_) => Shutdown::Write,
        Err(_) => Shutdown::Both,
    };
    let _ = to.shutdown(how);
}

/// The flags of one of a process's descriptors.
fn flags_of(process: u32, descriptor: u32) -> Result<SockFlag> {
    let info = std::fs::read_to_string(format!("/proc/{process}/fdinfo/{descriptor}"))?;
    let octal = info.lines().find_map(|line| line.strip_prefix("flags:"));
    let bits = i32::from_str_radix(octal.context("no flags")?.trim(), 8)?;
    Ok(SockFlag::from_bits_truncate(bits))
}
