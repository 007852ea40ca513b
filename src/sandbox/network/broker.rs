//! The warden's side of the network limits: it makes a job's IP sockets, each bound to loopback for good.
//!
//! That rests only on arguments in registers, which no other thread of the job can change meanwhile. `connect` is
//! looked at too, to say where the job wanted to go, and to [`relay`] it if it may go there. A job that hides its
//! destination, or swaps it, is left with a socket that leads nowhere.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, mpsc};

use nix::errno::Errno;
use nix::libc::{self, seccomp_notif};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, setsockopt, socket, sockopt};
use nix::unistd::{Gid, Uid, setfsgid, setfsuid};

use super::kernel::{Answer, Listener};
use super::{DNS_PORT, NetworkLimits, filter, relay};
use crate::sandbox::Account;

/// The resolver connects to the first and the last to learn a route, and a name server is no host that anybody meant.
const UNREMARKABLE_PORTS: [u16; 3] = [0, DNS_PORT, u16::MAX];
const MAX_NOTED: usize = 200;

/// A thread outside the limits, waiting to answer for one inside them.
pub struct Broker {
    only_watches: bool,
    listeners: mpsc::Sender<Listener>,
}

pub fn start(limits: NetworkLimits, account: Option<Account>) -> Broker {
    let (only_watches, (listeners, listener)) = (limits.reachable.is_none(), mpsc::channel());
    // If it ends, the listener closes and the job can make no socket at all.
    std::thread::spawn(move || {
        listener
            .recv()
            .map(|it| serve(&Arc::new(it), &limits, account.as_ref()))
    });
    Broker {
        only_watches,
        listeners,
    }
}

impl Broker {
    /// Takes over the socket calls of this thread and of all that it starts.
    pub fn intercept(self) -> anyhow::Result<()> {
        Ok(self.listeners.send(listen(self.only_watches)?)?)
    }
}

/// Tried in a thread that then ends, since a filter cannot be lifted.
pub fn is_supported() -> bool {
    let trial = || loopback_socket(SockType::Stream, SockFlag::empty()).and_then(|_| listen(false));
    std::thread::spawn(trial)
        .join()
        .is_ok_and(|listener| listener.is_ok())
}

fn listen(only_watches: bool) -> nix::Result<Listener> {
    nix::sys::prctl::set_no_new_privs()?;
    Listener::install(&if only_watches {
        filter::watching()
    } else {
        filter::confining()
    })
}

fn serve(
    listener: &Arc<Listener>,
    limits: &NetworkLimits,
    account: Option<&Account>,
) -> std::io::Result<()> {
    let mut log = File::options()
        .create(true)
        .append(true)
        .open(&limits.log)?;
    // In a container, root may read a job's memory only under the job's own ids. They hold for this thread alone.
    if let Some(account) = account {
        setfsgid(Gid::from_raw(account.gid));
        setfsuid(Uid::from_raw(account.uid));
    }
    let mut noted = HashSet::new();
    let mut note = |to: SocketAddr| {
        if !UNREMARKABLE_PORTS.contains(&to.port())
            && noted.len() < MAX_NOTED
            && noted.insert(to.ip())
        {
            let _ = writeln!(log, "{}", to.ip());
        }
    };
    loop {
        let call = match listener.next() {
            Ok(call) => call,
            // The caller was interrupted, or the job is over and the warden about to exit.
            Err(Errno::ENOENT | Errno::EINTR) => continue,
            Err(errno) => return Err(errno.into()),
        };
        if i64::from(call.data.nr) == libc::SYS_socket {
            listener.answer(call.id, make_socket(&call).unwrap_or_else(Answer::Fail));
            continue;
        }
        let is_foreign = |to: &SocketAddr| !to.ip().is_unspecified() && !to.ip().is_loopback();
        match destination(&call).filter(is_foreign) {
            None => listener.answer(call.id, Answer::Proceed),
            Some(to) if limits.allows(to) => relay::start(listener.clone(), call, to),
            Some(to) => {
                note(to);
                let refusal = limits
                    .reachable
                    .as_ref()
                    .map(|_| Answer::Fail(Errno::ENETUNREACH));
                listener.answer(call.id, refusal.unwrap_or(Answer::Proceed));
            }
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
    Ok(Answer::Socket(loopback_socket(kind, flags)?, flags))
}

/// Only CAP_NET_RAW can bind it to another device.
pub(super) fn loopback_socket(kind: SockType, flags: SockFlag) -> nix::Result<OwnedFd> {
    let socket = socket(
        AddressFamily::Inet,
        kind,
        flags | SockFlag::SOCK_CLOEXEC,
        None,
    )?;
    setsockopt(&socket, sockopt::BindToDevice, &"lo".into())?;
    // A datagram can name a device of its own, and then at least passes no router.
    setsockopt(&socket, sockopt::DontRoute, &(kind == SockType::Datagram))?;
    Ok(socket)
}

fn destination(call: &seccomp_notif) -> Option<SocketAddr> {
    let mut bytes = [0; 24];
    let length = bytes.len().min(call.data.args[2] as usize);
    let memory = File::open(format!("/proc/{}/mem", call.pid)).ok()?;
    memory
        .read_exact_at(&mut bytes[..length], call.data.args[1])
        .ok()?;
    let address = match i32::from(u16::from_ne_bytes([bytes[0], bytes[1]])) {
        libc::AF_INET => IpAddr::from(*bytes[4..].first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes[8..].first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some((address, u16::from_be_bytes([bytes[2], bytes[3]])).into())
}
