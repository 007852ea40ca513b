//! The warden's side of the network limits: it makes a job's IP sockets, so that the kernel confines each one.
//!
//! The decision rests only on arguments in registers, which no other thread of the job can change meanwhile.
//! `connect` is looked at too, but only to fail at once and to say where the job wanted to go.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::unix::fs::FileExt;
use std::sync::mpsc;

use ipnet::IpNet;
use nix::errno::Errno;
use nix::libc::{self, seccomp_notif, sock_filter};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, setsockopt, socket, sockopt};
use nix::unistd::{Gid, Uid, setfsgid, setfsuid};

use super::NetworkLimits;
use super::kernel::{Answer, Listener, lock_filter};
use crate::sandbox::Account;

#[cfg(target_arch = "x86_64")]
const ARCH: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCH: u32 = 0xC000_00B7;
/// Calls of the x32 interface have this bit set.
const FOREIGN_CALLS: u32 = 0x4000_0000;
const DNS_PORT: u16 = 53;
const MAX_NOTED: usize = 200;

/// A thread outside the limits, waiting to answer for one inside them.
pub struct Broker {
    only_watches: bool,
    listeners: mpsc::Sender<Listener>,
}

pub fn start(limits: NetworkLimits, account: Option<Account>) -> Broker {
    let (only_watches, (listeners, listener)) = (limits.reachable.is_none(), mpsc::channel());
    // If it ends, the listener closes and the job can make no socket at all.
    std::thread::spawn(move || listener.recv().map(|listener| serve(&listener, &limits, account.as_ref())));
    Broker { only_watches, listeners }
}

impl Broker {
    /// Takes over the socket calls of this thread and of all that it starts.
    pub fn intercept(self) -> anyhow::Result<()> {
        Ok(self.listeners.send(listen(self.only_watches)?)?)
    }
}

pub fn listen(only_watches: bool) -> nix::Result<Listener> {
    nix::sys::prctl::set_no_new_privs()?;
    Listener::install(&call_filter(only_watches))
}

fn serve(listener: &Listener, limits: &NetworkLimits, account: Option<&Account>) -> std::io::Result<()> {
    let mut log = File::options().create(true).append(true).open(&limits.log)?;
    // In a container, root may read a job's memory only under the job's own ids. They hold for this thread alone.
    if let Some(account) = account {
        setfsgid(Gid::from_raw(account.gid));
        setfsuid(Uid::from_raw(account.uid));
    }
    let loopback =
        [IpNet::new_assert(Ipv4Addr::LOCALHOST.into(), 8), IpAddr::from(Ipv6Addr::LOCALHOST).into()];
    let reachable: Vec<_> = loopback.iter().chain(limits.reachable.iter().flatten()).copied().collect();
    let (packets, mut noted) = (packet_filter(&reachable), HashSet::new());
    loop {
        let call = match listener.next() {
            Ok(call) => call,
            // The caller was interrupted, or the job is over and the warden about to exit.
            Err(Errno::ENOENT | Errno::EINTR) => continue,
            Err(errno) => return Err(errno.into()),
        };
        let is_foreign = |address: &IpAddr| {
            !address.is_unspecified() && !reachable.iter().any(|net| net.contains(address))
        };
        let answer = if i64::from(call.data.nr) == libc::SYS_socket {
            make_socket(&call, &packets, reachable.len() > loopback.len()).unwrap_or_else(Answer::Fail)
        } else if let Some((address, port)) = destination(&call).filter(|(address, _)| is_foreign(address)) {
            // The resolver connects to port 0 to learn a route, and a name server is not a host that anybody meant.
            if ![0, DNS_PORT, u16::MAX].contains(&port) && noted.len() < MAX_NOTED && noted.insert(address) {
                let _ = writeln!(log, "{address}");
            }
            if limits.reachable.is_some() { Answer::Fail(Errno::ENETUNREACH) } else { Answer::Proceed }
        } else {
            Answer::Proceed
        };
        let _ = listener.answer(call.id, answer);
    }
}

fn make_socket(call: &seccomp_notif, packets: &[sock_filter], has_neighbours: bool) -> nix::Result<Answer> {
    let [family, kind, protocol, ..] = call.data.args.map(|argument| argument as i32);
    let family = match family {
        libc::AF_INET => AddressFamily::Inet,
        libc::AF_INET6 => AddressFamily::Inet6,
        _ => return Err(Errno::EAFNOSUPPORT),
    };
    let flags = SockFlag::from_bits_truncate(kind);
    let kind = match (kind & !flags.bits(), protocol) {
        (libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => SockType::Stream,
        (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => SockType::Datagram,
        _ => return Err(Errno::EPROTONOSUPPORT),
    };
    let socket = socket(family, kind, flags | SockFlag::SOCK_CLOEXEC, None)?;
    // TCP that hears no reply never connects. UDP needs no reply, so it is given no way out. Nor is TCP where the
    // kernel keeps its filters for CAP_NET_ADMIN, except to neighbours such as service containers.
    let is_filtered = match lock_filter(&socket, packets) {
        Err(Errno::EPERM) => false,
        locked => locked.map(|()| true)?,
    };
    if kind == SockType::Datagram || !is_filtered {
        setsockopt(&socket, sockopt::DontRoute, &true)?;
        // IPv6 ignores that option.
        if kind == SockType::Datagram || family == AddressFamily::Inet6 || !has_neighbours {
            setsockopt(&socket, sockopt::BindToDevice, &"lo".into())?;
        }
    }
    Ok(Answer::Socket(socket, flags.contains(SockFlag::SOCK_CLOEXEC)))
}

fn destination(call: &seccomp_notif) -> Option<(IpAddr, u16)> {
    let mut bytes = [0; 24];
    let length = bytes.len().min(call.data.args[2] as usize);
    File::open(format!("/proc/{}/mem", call.pid))
        .ok()?
        .read_exact_at(&mut bytes[..length], call.data.args[1])
        .ok()?;
    let address = match i32::from(u16::from_ne_bytes([bytes[0], bytes[1]])) {
        libc::AF_INET => IpAddr::from(*bytes[4..].first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*bytes[8..].first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some((address, u16::from_be_bytes([bytes[2], bytes[3]])))
}

/// A word of the data under a mask, and the value that it has to have.
type Test = (u32, u32, u32);

/// A classic BPF program that returns the result of the first rule whose tests all hold.
fn compile(rules: impl IntoIterator<Item = (Vec<Test>, u32)>, otherwise: u32) -> Vec<sock_filter> {
    let instruction = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut program = Vec::new();
    for (tests, result) in rules {
        for (index, (offset, mask, value)) in tests.iter().enumerate() {
            let to_next_rule = 3 * (tests.len() - index - 1) + 1;
            program.push(instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, *offset, 0));
            program.push(instruction(libc::BPF_ALU | libc::BPF_AND, *mask, 0));
            program.push(instruction(libc::BPF_JMP | libc::BPF_JEQ, *value, to_next_rule as u8));
        }
        program.push(instruction(libc::BPF_RET, result, 0));
    }
    program.push(instruction(libc::BPF_RET, otherwise, 0));
    program
}

fn call_filter(only_watches: bool) -> Vec<sock_filter> {
    let call = |number: i64| (0, u32::MAX, number as u32);
    let argument = |index: u32, value: i32| (16 + 8 * index, u32::MAX, value as u32);
    let has_flag = |index: u32, flag: i32| (16 + 8 * index, flag as u32, flag as u32);
    let fail = |errno: i32| libc::SECCOMP_RET_ERRNO | errno as u32;
    let (allow, ask) = (libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF);
    let option = |level, name| vec![call(libc::SYS_setsockopt), argument(1, level), argument(2, name)];
    let rules = if only_watches {
        vec![(vec![call(libc::SYS_connect)], ask)]
    } else {
        vec![
            (vec![(0, FOREIGN_CALLS, FOREIGN_CALLS)], fail(libc::ENOSYS)),
            (vec![call(libc::SYS_socket), argument(0, libc::AF_UNIX)], allow),
            (vec![call(libc::SYS_socket), argument(0, libc::AF_NETLINK)], allow),
            (vec![call(libc::SYS_socket)], ask),
            (vec![call(libc::SYS_connect)], ask),
            // A ring makes sockets without a system call.
            (vec![call(libc::SYS_io_uring_setup)], fail(libc::ENOSYS)),
            (option(libc::SOL_SOCKET, libc::SO_DONTROUTE), fail(libc::EPERM)),
            // Fast Open sends data before any reply.
            (option(libc::IPPROTO_TCP, libc::TCP_FASTOPEN_CONNECT), fail(libc::EOPNOTSUPP)),
            (vec![call(libc::SYS_sendto), has_flag(3, libc::MSG_FASTOPEN)], fail(libc::EOPNOTSUPP)),
            (vec![call(libc::SYS_sendmsg), has_flag(2, libc::MSG_FASTOPEN)], fail(libc::EOPNOTSUPP)),
            (vec![call(libc::SYS_sendmmsg), has_flag(3, libc::MSG_FASTOPEN)], fail(libc::EOPNOTSUPP)),
        ]
    };
    // Another architecture numbers its calls differently.
    let is_native = (4, u32::MAX, ARCH);
    let rules = rules.into_iter().map(|(tests, result)| ([tests, vec![is_native]].concat(), result));
    compile(rules.chain([(vec![is_native], allow)]), if only_watches { allow } else { fail(libc::ENOSYS) })
}

/// Keeps the packets that come from `sources`.
fn packet_filter(sources: &[IpNet]) -> Vec<sock_filter> {
    let header = |offset: u32| libc::SKF_NET_OFF.cast_unsigned() + offset;
    let version = |number: u32| (header(0), 0xF << 28, number << 28);
    let rule = |net: &IpNet| match net {
        IpNet::V4(net) => vec![version(4), (header(12), net.netmask().to_bits(), net.network().to_bits())],
        IpNet::V6(net) => {
            let word = |address: Ipv6Addr, index: u32| (address.to_bits() >> (96 - 32 * index)) as u32;
            let words = (0..4)
                .map(|index| (header(8 + 4 * index), word(net.netmask(), index), word(net.network(), index)));
            std::iter::once(version(6)).chain(words).collect()
        }
    };
    compile(sources.iter().map(|net| (rule(net), u32::MAX)), 0)
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::os::fd::AsRawFd;

    use nix::sys::socket::{SockaddrIn, connect};

    use super::*;

    /// What remains if a job gets a `connect` past the warden, by changing the address after it was read.
    #[test]
    #[ignore = "needs root"]
    fn a_filtered_socket_cannot_connect_to_another_address() {
        let server = TcpListener::bind("127.0.0.2:0").unwrap();
        let connects = |source: &str| {
            let client = socket(AddressFamily::Inet, SockType::Stream, SockFlag::empty(), None).unwrap();
            lock_filter(&client, &packet_filter(&[source.parse().unwrap()])).unwrap();
            let client = TcpStream::from(client);
            client.set_write_timeout(Some(std::time::Duration::from_millis(300))).unwrap();
            connect(client.as_raw_fd(), &SockaddrIn::new(127, 0, 0, 2, server.local_addr().unwrap().port()))
                .is_ok()
        };
        assert_eq!(["127.0.0.2/32", "127.0.0.1/32", "::1/128"].map(connects), [true, false, false]);
    }
}
