//! Connects a job to an allowed host that it cannot reach through a proxy, such as a database.
//!
//! The warden holds the real connection. The job's socket is replaced by one that is connected to the warden.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::libc::seccomp_notif;
use nix::sys::socket::{SockFlag, SockType, SockaddrStorage, connect};

use super::broker::loopback_socket;
use super::kernel::{Answer, Listener};

/// The job's thread waits this long at most, even if its socket does not block.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Answers `call`, a `connect` to `to`, from a thread that then carries the traffic.
pub fn start(listener: Arc<Listener>, call: seccomp_notif, to: SocketAddr) {
    thread::spawn(move || {
        if let Err(error) = relay(&listener, &call, to) {
            let errno = error.downcast_ref().and_then(io::Error::raw_os_error);
            listener.answer(
                call.id,
                Answer::Fail(errno.map_or(Errno::ETIMEDOUT, Errno::from_raw)),
            );
        }
    });
}

fn relay(listener: &Listener, call: &seccomp_notif, to: SocketAddr) -> Result<()> {
    let descriptor = call.data.args[0] as u32;
    let Some(flags) = tcp_flags(call.pid, descriptor)? else {
        listener.answer(call.id, Answer::Proceed);
        return Ok(());
    };
    let host = TcpStream::connect_timeout(&to, TIMEOUT)?;
    let (door, socket) = (
        TcpListener::bind("127.0.0.1:0")?,
        loopback_socket(SockType::Stream, SockFlag::empty())?,
    );
    connect(
        socket.as_raw_fd(),
        &SockaddrStorage::from(door.local_addr()?),
    )?;
    let (socket, job) = (TcpStream::from(socket), door.accept()?.0);
    drop(door);
    socket.set_nonblocking(flags.contains(SockFlag::SOCK_NONBLOCK))?;
    [&socket, &job, &host]
        .iter()
        .try_for_each(|stream| stream.set_nodelay(true))?;
    listener.answer(call.id, Answer::Connected(socket.into(), flags, descriptor));
    thread::scope(|scope| {
        scope.spawn(|| carry(&job, &host));
        carry(&host, &job);
    });
    Ok(())
}

fn carry(mut from: &TcpStream, mut to: &TcpStream) {
    let how = if io::copy(&mut from, &mut to).is_ok() {
        Shutdown::Write
    } else {
        Shutdown::Both
    };
    let _ = to.shutdown(how);
}

/// The flags of one of a process's descriptors, unless that is no TCP socket.
fn tcp_flags(process: u32, descriptor: u32) -> Result<Option<SockFlag>> {
    let (path, mut protocol) = (format!("/proc/{process}/fd/{descriptor}"), [0; 32]);
    rustix::fs::getxattr(path, "system.sockprotoname", &mut protocol)?;
    let facts = std::fs::read_to_string(format!("/proc/{process}/fdinfo/{descriptor}"))?;
    let flags = facts
        .lines()
        .find_map(|line| line.strip_prefix("flags:"))
        .context("no flags")?;
    let flags = SockFlag::from_bits_truncate(i32::from_str_radix(flags.trim(), 8)?);
    Ok(protocol.starts_with(b"TCP\0").then_some(flags))
}
