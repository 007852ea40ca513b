//! The warden's side of the network limits: it makes a job's IP sockets, each bound to loopback for good.
//!
//! That rests only on arguments in registers, which no other thread of the job can change meanwhile, and for IPv6 on
//! [`binds`]. `connect` is looked at too, to say where the job wanted to go, and to [`relay`] it if it may go there.
//! A job that hides its destination, or swaps it, is left with a socket that leads nowhere.

use std::fs::File;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::thread;

use nix::errno::Errno;
use nix::libc::{self, seccomp_notif};
use nix::sys::socket::{AddressFamily, SockFlag, SockType};
use nix::unistd::{Gid, Uid, setfsgid, setfsuid};

use super::binds::{self, Binder};
use super::host_log::HostLog;
use super::kernel::{Answer, Listener};
use super::limits::{NetworkLimits, Reach};
use super::loopback::loopback_socket;
use super::{caller, filter, lookup, relay};
use crate::sandbox::account::Account;

/// What answers the socket calls of one job.
pub struct Broker {
    reach: Reach,
    log: Arc<HostLog>,
    /// The file for a note on the job's first socket, until that is made.
    socket_log: Option<File>,
    binder: Binder,
    /// Whether the kernel refuses the job its own TCP binds. Without that, no IPv6 socket is safe to give.
    are_binds_forbidden: bool,
}

/// The way to a broker's thread, which is outside the limits, from a thread that takes them on.
pub struct Interceptor {
    is_confining: bool,
    to_broker: mpsc::Sender<Intercepted>,
}

struct Intercepted {
    listener: Listener,
    are_binds_forbidden: bool,
}

impl Interceptor {
    /// Takes over the socket calls of this thread and of all that it starts.
    pub fn intercept(self) -> anyhow::Result<()> {
        let filter = if self.is_confining {
            filter::confining()
        } else {
            filter::watching()
        };
        let intercepted = Intercepted {
            are_binds_forbidden: self.is_confining && binds::forbid().is_ok(),
            listener: Listener::install(&filter)?,
        };
        Ok(self.to_broker.send(intercepted)?)
    }
}

/// Whether the kernel has what the broker needs. It is tried in a thread that then ends, since a filter cannot be
/// lifted.
pub fn is_supported() -> bool {
    let trial = thread::spawn(|| {
        loopback_socket(AddressFamily::Inet, SockType::Stream, SockFlag::empty())?;
        Listener::install(&filter::confining())
    });
    matches!(trial.join(), Ok(Ok(_)))
}

impl Broker {
    /// Opens the logs, which may be read-only in the job's view of the file system.
    pub fn new(limits: &NetworkLimits) -> io::Result<Self> {
        Ok(Self {
            reach: limits.reach.clone(),
            log: Arc::new(HostLog::open(&limits.log)?),
            socket_log: limits.socket_log.as_ref().map(File::create).transpose()?,
            binder: Binder::default(),
            are_binds_forbidden: false,
        })
    }

    /// Starts the broker's thread. It has to be called before the limits apply.
    pub fn start(mut self, account: Option<Account>) -> Interceptor {
        let is_confining = matches!(self.reach, Reach::Only { .. });
        let (to_broker, from_job) = mpsc::channel::<Intercepted>();
        // If it ends, the listener closes and the job can make no socket at all.
        thread::spawn(move || {
            // In a container, root may read a job's memory only under the job's own ids. They hold for this thread alone.
            if let Some(account) = account {
                setfsgid(Gid::from_raw(account.gid));
                setfsuid(Uid::from_raw(account.uid));
            }
            if let Ok(intercepted) = from_job.recv() {
                self.are_binds_forbidden = intercepted.are_binds_forbidden;
                self.serve(&Arc::new(intercepted.listener));
            }
        });
        Interceptor {
            is_confining,
            to_broker,
        }
    }

    fn serve(&mut self, listener: &Arc<Listener>) {
        loop {
            let call = match listener.next() {
                Ok(call) => call,
                Err(Errno::ENOENT) if listener.has_no_callers() => return,
                // The caller was interrupted.
                Err(Errno::ENOENT | Errno::EINTR) => continue,
                Err(_) => return,
            };
            match i64::from(call.data.nr) {
                libc::SYS_socket => {
                    let answer = self.make_socket(&call).unwrap_or_else(Answer::Fail);
                    listener.answer(call.id, answer);
                }
                libc::SYS_bind => listener.answer(call.id, self.binder.bind(&call)),
                libc::SYS_listen => {
                    self.binder.release(&call);
                    listener.answer(call.id, Answer::Proceed);
                }
                _ => {
                    self.binder.release(&call);
                    self.answer_connect(listener, call);
                }
            }
        }
    }

    fn make_socket(&mut self, call: &seccomp_notif) -> nix::Result<Answer> {
        if let Some(mut log) = self.socket_log.take() {
            log.write_all(b"socket\n").map_err(|_| Errno::EIO)?;
        }
        let [family, kind, protocol, ..] = call.data.args.map(|argument| argument as i32);
        let family = match family {
            libc::AF_INET => AddressFamily::Inet,
            libc::AF_INET6 if self.are_binds_forbidden => AddressFamily::Inet6,
            _ => return Err(Errno::EAFNOSUPPORT),
        };
        let flags = SockFlag::from_bits_truncate(kind);
        let kind = match (kind & !flags.bits(), protocol) {
            (libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => SockType::Stream,
            (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => SockType::Datagram,
            _ => return Err(Errno::EPROTONOSUPPORT),
        };
        // A datagram socket can leave loopback, and IPv6 has no way to keep one from passing a router.
        if (family, kind) == (AddressFamily::Inet6, SockType::Datagram) && lookup::has_ipv6_routes()
        {
            return Err(Errno::EAFNOSUPPORT);
        }
        let socket = loopback_socket(family, kind, flags)?;
        if kind == SockType::Stream {
            self.binder.hold(&socket).map_err(|_| Errno::ENFILE)?;
        }
        Ok(Answer::Socket { socket, flags })
    }

    fn answer_connect(&mut self, listener: &Arc<Listener>, call: seccomp_notif) {
        let address = caller::address(&call)
            .map(|address| SocketAddr::new(address.ip().to_canonical(), address.port()));
        let Some(address) = address.filter(is_beyond_loopback) else {
            listener.answer(call.id, Answer::Proceed);
            return;
        };
        // The machine's own name often stands for such an address. Only the job's own servers are reached by it.
        let is_own = lookup::own_addresses().contains(&address.ip());
        let is_datagram = || caller::is_tcp(&call).is_ok_and(|is_tcp| !is_tcp);
        if is_own && (self.binder.has_bound(address.port()) || is_datagram()) {
            listener.answer(call.id, Answer::Proceed);
            return;
        }
        if self.reach.is_relayed(address) {
            relay::start(listener.clone(), call, address, None);
            return;
        }
        if matches!(self.reach, Reach::Anywhere) && caller::is_tcp(&call).unwrap_or(false) {
            relay::start(listener.clone(), call, address, Some(self.log.clone()));
            return;
        }
        self.log.add(address, &[]);
        let answer = if self.reach.is_direct(address.ip()) {
            Answer::Proceed
        } else if is_own {
            Answer::Fail(Errno::ECONNREFUSED)
        } else {
            Answer::Fail(Errno::ENETUNREACH)
        };
        listener.answer(call.id, answer);
    }
}

fn is_beyond_loopback(address: &SocketAddr) -> bool {
    !address.ip().is_unspecified() && !address.ip().is_loopback()
}
