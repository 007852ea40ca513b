//! Reads the arguments of a job's system call that are not in registers.
//!
//! Another thread of the job can change them meanwhile, so no limit may rest on the kernel reading the same.

use std::fs::{self, File};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::{FileExt, MetadataExt};

use nix::libc::{self, seccomp_notif};

/// What tells one open file from all others: its device and its inode.
pub type FileId = (u64, u64);

/// The address of a `bind` or a `connect`, without an IPv6 scope. `None` if it cannot be read, or is no IP address.
pub fn address(call: &seccomp_notif) -> Option<SocketAddr> {
    let [_, pointer, length, ..] = call.data.args;
    // A `sockaddr_in` or `sockaddr_in6`, up to the end of the latter's address.
    let mut bytes = [0; 24];
    let length = bytes.len().min(length as usize);
    let memory = File::open(format!("/proc/{}/mem", call.pid)).ok()?;
    memory.read_exact_at(&mut bytes[..length], pointer).ok()?;

    let family = u16::from_ne_bytes([bytes[0], bytes[1]]);
    let port = u16::from_be_bytes([bytes[2], bytes[3]]);
    let ipv4 = IpAddr::from(*bytes[4..].first_chunk::<4>()?);
    let address = match i32::from(family) {
        libc::AF_INET => ipv4,
        libc::AF_INET6 => IpAddr::from(*bytes[8..].first_chunk::<16>()?),
        // Old programs leave the family out when they bind to all addresses.
        libc::AF_UNSPEC if ipv4.is_unspecified() => ipv4,
        _ => return None,
    };
    Some(SocketAddr::new(address, port))
}

/// The identity of the call's socket.
pub fn socket_id(call: &seccomp_notif) -> Option<FileId> {
    let metadata = fs::metadata(socket_path(call)).ok()?;
    Some((metadata.dev(), metadata.ino()))
}

/// Whether the call's socket is one of TCP.
pub fn is_tcp(call: &seccomp_notif) -> std::io::Result<bool> {
    let mut protocol = [0; 32];
    rustix::fs::getxattr(socket_path(call), "system.sockprotoname", &mut protocol)?;
    Ok(protocol.starts_with(b"TCP"))
}

fn socket_path(call: &seccomp_notif) -> String {
    format!("/proc/{}/fd/{}", call.pid, call.data.args[0] as u32)
}
