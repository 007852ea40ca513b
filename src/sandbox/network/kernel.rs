//! The kernel calls for seccomp notifications, which no crate wraps without a C library.
//! This is Galley's only unsafe code. Each call passes a structure that lives until it returns.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc::{self, seccomp_notif, sock_filter, sock_fprog};
use nix::sys::socket::SockFlag;

/// Where a filtered thread's system calls wait for an answer.
pub struct Listener(OwnedFd);

pub enum Answer {
    /// The call returns a copy of this socket.
    Socket(OwnedFd, SockFlag),
    /// The call succeeds, and a copy of this socket takes the place of the descriptor with this number.
    Connected(OwnedFd, SockFlag, u32),
    Proceed,
    Fail(Errno),
}

impl Listener {
    /// Filters this thread and all that it starts. It needs Linux 5.19.
    pub fn install(filter: &[sock_filter]) -> nix::Result<Self> {
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        let program = sock_fprog {
            len: filter.len() as u16,
            filter: filter.as_ptr().cast_mut(),
        };
        let fd = Errno::result(unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &program,
            )
        })?;
        Ok(Self(unsafe { OwnedFd::from_raw_fd(fd as i32) }))
    }

    pub fn next(&self) -> nix::Result<seccomp_notif> {
        // All zeros is a valid value, and the only one that the kernel takes.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)
            .map(|()| call)
    }

    /// It is no fault if the caller has died meanwhile.
    pub fn answer(&self, id: u64, answer: Answer) {
        let give = |socket: OwnedFd, flags: SockFlag, how: libc::c_ulong, newfd| {
            let (srcfd, newfd_flags) = (
                socket.as_raw_fd() as u32,
                (flags & SockFlag::SOCK_CLOEXEC).bits() as u32,
            );
            let mut gift = libc::seccomp_notif_addfd {
                id,
                flags: how as u32,
                srcfd,
                newfd,
                newfd_flags,
            };
            self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut gift)
        };
        let flags = match answer {
            Answer::Socket(socket, flags) => {
                match give(socket, flags, libc::SECCOMP_ADDFD_FLAG_SEND, 0) {
                    Ok(()) => return,
                    // The job has no descriptor to spare, and is still waiting.
                    Err(errno) => Err(errno),
                }
            }
            Answer::Connected(socket, flags, number) => {
                give(socket, flags, libc::SECCOMP_ADDFD_FLAG_SETFD, number).map(|()| 0)
            }
            Answer::Proceed => Ok(libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Fail(errno) => Err(errno),
        };
        let (error, flags) = (
            flags.err().map_or(0, |errno| -(errno as i32)),
            flags.unwrap_or(0),
        );
        let mut response = libc::seccomp_notif_resp {
            id,
            val: 0,
            error,
            flags,
        };
        let _ = self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }

    fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> nix::Result<()> {
        Errno::result(unsafe {
            libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument))
        })
        .map(drop)
    }
}
