//! The warden's side of the network limits: it makes a job's IP sockets, each bound to loopback for good.
//!
//! That rests only on arguments in registers, which no other thread of the job can change meanwhile. `connect` is
//! looked at too, to say where the job wanted to go, and to [`relay`] it if it may go there. A job that hides its
//! destination, or swaps it, is left with a socket that leads nowhere.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread;

use nix::errno::Errno;
use nix::libc::{self, seccomp_notif, sock_filter};
use nix::sys::socket::{SockFlag, SockType};
use nix::unistd::{Gid, Uid, setfsgid, setfsuid};

use super::kernel::{Answer, Listener};
use super::limits::{DNS_PORT, NetworkLimits, Reach};
use super::loopback::loopback_socket;
use super::{filter, relay};
use crate::sandbox::account::Account;

/// Ports that say nothing of where a job meant to go. The C library connects to the first and the last to learn a
/// route, and nobody means a name server.
const UNLOGGED_PORTS: [u16; 3] = [0, DNS_PORT, u16::MAX];
const MAX_LOGGED_ADDRESSES: usize = 200;

/// A thread outside the limits, which answers the socket calls of one inside them.
pub struct Broker {
    filter: Vec<sock_filter>,
    to_thread: mpsc::Sender<Listener>,
}

impl Broker {
    /// Starts the thread. It has to be called before the limits apply.
    pub fn start(limits: NetworkLimits, account: Option<Account>) -> Self {
        let filter = match limits.reach {
            Reach::Anywhere => filter::watching(),
            Reach::Only { .. } => filter::confining(),
        };
        let (to_thread, from_job) = mpsc::channel();
        // If it ends, the listener closes and the job can make no socket at all.
        thread::spawn(move || {
            if let Ok(listener) = from_job.recv() {
                let _ = serve(&Arc::new(listener), &limits, account.as_ref());
            }
        });
        Self { filter, to_thread }
    }

    /// Takes over the socket calls of this thread and of all that it starts.
    pub fn intercept(self) -> anyhow::Result<()> {
        Ok(self.to_thread.send(Listener::install(&self.filter)?)?)
    }
}

/// Whether the kernel has what the broker needs. It is tried in a thread that then ends, since a filter cannot be
/// lifted.
pub fn is_supported() -> bool {
    let trial = thread::spawn(|| {
        loopback_socket(SockType::Stream, SockFlag::empty())?;
        Listener::install(&filter::confining())
    });
    matches!(trial.join(), Ok(Ok(_)))
}

fn serve(
    listener: &Arc<Listener>,
    limits: &NetworkLimits,
    account: Option<&Account>,
) -> io::Result<()> {
    let mut log = AddressLog::open(&limits.log)?;
    // In a container, root may read a job's memory only under the job's own ids. They hold for this thread alone.
    if let Some(account) = account {
        setfsgid(Gid::from_raw(account.gid));
        setfsuid(Uid::from_raw(account.uid));
    }
    loop {
        let call = match listener.next() {
            Ok(call) => call,
            Err(Errno::ENOENT) if listener.has_no_callers() => return Ok(()),
            // The caller was interrupted.
            Err(Errno::ENOENT | Errno::EINTR) => continue,
            Err(errno) => return Err(errno.into()),
        };
        if i64::from(call.data.nr) == libc::SYS_socket {
            listener.answer(call.id, make_socket(&call).unwrap_or_else(Answer::Fail));
        } else {
            answer_connect(listener, call, &limits.reach, &mut log);
        }
    }
}

fn make_socket(call: &seccomp_notif) -> nix::Result<Answer> {
    let [family, kind, protocol, ..] = call.data.args.map(|argument| argument as i32);
    // Not IPv6: even a failed `bind` to a link-local address moves such a socket to another device.
    if family != libc::AF_INET {
        return Err(Errno::EAFNOSUPPORT);
    }
    let flags = SockFlag::from_bits_truncate(kind);
    let kind = match (kind & !flags.bits(), protocol) {
        (libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => SockType::Stream,
        (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => SockType::Datagram,
        _ => return Err(Errno::EPROTONOSUPPORT),
    };
    let socket = loopback_socket(kind, flags)?;
    Ok(Answer::Socket { socket, flags })
}

fn answer_connect(
    listener: &Arc<Listener>,
    call: seccomp_notif,
    reach: &Reach,
    log: &mut AddressLog,
) {
    let Some(address) = destination(&call).filter(is_another_machine) else {
        listener.answer(call.id, Answer::Proceed);
        return;
    };
    if reach.is_relayed(address) {
        relay::start(listener.clone(), call, address);
        return;
    }
    log.add(address);
    let answer = match reach {
        Reach::Anywhere => Answer::Proceed,
        Reach::Only { .. } => Answer::Fail(Errno::ENETUNREACH),
    };
    listener.answer(call.id, answer);
}

fn is_another_machine(address: &SocketAddr) -> bool {
    !address.ip().is_unspecified() && !address.ip().is_loopback()
}

/// The address of a `connect`, from the caller's memory. `None` if that cannot be read, or holds no IP address.
fn destination(call: &seccomp_notif) -> Option<SocketAddr> {
    let [_, pointer, length, ..] = call.data.args;
    // A `sockaddr_in` or `sockaddr_in6`, up to the end of the latter's address.
    let mut bytes = [0; 24];
    let length = bytes.len().min(length as usize);
    let memory = File::open(format!("/proc/{}/mem", call.pid)).ok()?;
    memory.read_exact_at(&mut bytes[..length], pointer).ok()?;

    let family = u16::from_ne_bytes([bytes[0], bytes[1]]);
    let port = u16::from_be_bytes([bytes[2], bytes[3]]);
    let address = match i32::from(family) {
        libc::AF_INET => IpAddr::from(*bytes[4..].first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes[8..].first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(address, port))
}

/// The file through which Galley learns where a job wanted to go.
struct AddressLog {
    file: File,
    logged: HashSet<IpAddr>,
}

impl AddressLog {
    fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            file: File::options().create(true).append(true).open(path)?,
            logged: HashSet::new(),
        })
    }

    fn add(&mut self, address: SocketAddr) {
        if UNLOGGED_PORTS.contains(&address.port()) || self.logged.len() >= MAX_LOGGED_ADDRESSES {
            return;
        }
        if self.logged.insert(address.ip()) {
            let _ = writeln!(self.file, "{}", address.ip());
        }
    }
}
