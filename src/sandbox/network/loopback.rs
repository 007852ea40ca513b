//! The only kind of IP socket that a confined job gets.

use std::os::fd::OwnedFd;

use nix::sys::socket::{AddressFamily, SockFlag, SockType, setsockopt, socket, sockopt};

/// A socket that is bound to the loopback device. Only CAP_NET_RAW can bind it to another.
pub fn loopback_socket(
    family: AddressFamily,
    kind: SockType,
    flags: SockFlag,
) -> nix::Result<OwnedFd> {
    let socket = socket(family, kind, flags | SockFlag::SOCK_CLOEXEC, None)?;
    setsockopt(&socket, sockopt::BindToDevice, &"lo".into())?;
    // A datagram can name a device of its own, and then at least passes no router.
    setsockopt(&socket, sockopt::DontRoute, &(kind == SockType::Datagram))?;
    Ok(socket)
}
