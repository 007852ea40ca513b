//! Binds a job's TCP sockets for it.
//!
//! Even a failed `bind` to a link-local address moves an IPv6 socket from loopback to another device, and seccomp
//! cannot see addresses. So Landlock refuses the job every TCP `bind`, and the broker makes the call itself, on its
//! own copy of the socket and of the address.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File};
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use landlock::{
    AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, path_beneath_rules,
};
use nix::errno::Errno;
use nix::libc::seccomp_notif;
use nix::sys::socket::{SockaddrStorage, bind, getsockname};

use super::caller::{self, FileId};
use super::kernel::Answer;

/// The broker does not see a socket being closed, so it forgets the oldest. This is half the usual limit on open files.
const MAX_UNUSED_SOCKETS: usize = 512;
const FIRST_UNPRIVILEGED_PORT: &str = "/proc/sys/net/ipv4/ip_unprivileged_port_start";

/// Keeps this thread, and all that it starts, from binding TCP sockets. It needs Linux 6.7.
pub fn forbid() -> Result<(), RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessNet::BindTcp)?
        // A layer that does not allow this refuses every rename between folders.
        .handle_access(AccessFs::Refer)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
        .restrict_self()?;
    Ok(())
}

/// One job's TCP sockets.
#[derive(Default)]
pub struct Binder {
    /// Copies of those that it may still bind. A copy of one in use would keep its connection open.
    unused: VecDeque<(FileId, File)>,
    ports: HashSet<u16>,
}

impl Binder {
    /// Keeps a copy of a new socket.
    pub fn hold(&mut self, socket: &OwnedFd) -> std::io::Result<()> {
        let copy = File::from(socket.try_clone()?);
        let metadata = copy.metadata()?;
        if self.unused.len() == MAX_UNUSED_SOCKETS {
            self.unused.pop_front();
        }
        self.unused
            .push_back(((metadata.dev(), metadata.ino()), copy));
        Ok(())
    }

    /// Lets go of the socket that `call` puts to use.
    pub fn release(&mut self, call: &seccomp_notif) {
        if let Some(place) = self.place_of(call) {
            self.unused.remove(place);
        }
    }

    /// Answers a `bind`. That of any other kind of socket is left to the kernel.
    pub fn bind(&mut self, call: &seccomp_notif) -> Answer {
        let Some(place) = self.place_of(call) else {
            return Answer::Proceed;
        };
        let (_, socket) = &self.unused[place];
        let address = caller::address(call).ok_or(Errno::EINVAL);
        match address.and_then(|address| bind_unprivileged(socket, address)) {
            Ok(port) => {
                self.ports.insert(port);
                self.unused.remove(place);
                Answer::Done
            }
            Err(errno) => Answer::Fail(errno),
        }
    }

    /// Whether the job has bound a socket to `port`.
    pub fn has_bound(&self, port: u16) -> bool {
        self.ports.contains(&port)
    }

    fn place_of(&self, call: &seccomp_notif) -> Option<usize> {
        let wanted = caller::socket_id(call)?;
        self.unused.iter().rposition(|(id, _)| *id == wanted)
    }
}

/// Binds `socket` as an ordinary user could, although the broker may be root. Returns the port that it got.
fn bind_unprivileged(socket: &File, address: SocketAddr) -> nix::Result<u16> {
    if address.port() != 0 && address.port() < first_unprivileged_port() {
        return Err(Errno::EACCES);
    }
    bind(socket.as_raw_fd(), &SockaddrStorage::from(address))?;
    let bound: SockaddrStorage = getsockname(socket.as_raw_fd())?;
    let ipv4_port = bound.as_sockaddr_in().map(|bound| bound.port());
    let ipv6_port = bound.as_sockaddr_in6().map(|bound| bound.port());
    ipv4_port.or(ipv6_port).ok_or(Errno::EINVAL)
}

fn first_unprivileged_port() -> u16 {
    let setting = fs::read_to_string(FIRST_UNPRIVILEGED_PORT).unwrap_or_default();
    setting.trim().parse().unwrap_or(1024)
}
