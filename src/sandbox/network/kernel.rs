//! The kernel calls for seccomp notifications and socket filters, which no crate wraps without a C library.
//! This is Galley's only unsafe code. Each call passes a structure that lives until it returns.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc::{self, seccomp_notif, sock_filter, sock_fprog};

/// Where a filtered thread's system calls wait for an answer.
pub struct Listener(OwnedFd);

pub enum Answer {
    /// The call returns a copy of this socket, closed on exec if the flag says so.
    Socket(OwnedFd, bool),
    Proceed,
    Fail(Errno),
}

impl Listener {
    /// Filters this thread and all that it starts. It needs Linux 5.19.
    pub fn install(filter: &[sock_filter]) -> nix::Result<Self> {
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        let fd = Errno::result(unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program(filter))
        })?;
        Ok(Self(unsafe { OwnedFd::from_raw_fd(fd as i32) }))
    }

    pub fn next(&self) -> nix::Result<seccomp_notif> {
        // All zeros is a valid value, and the only one that the kernel takes.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).map(|()| call)
    }

    pub fn answer(&self, id: u64, answer: Answer) -> nix::Result<()> {
        let (error, flags) = match answer {
            Answer::Socket(socket, closes_on_exec) => {
                let (flags, srcfd) = (libc::SECCOMP_ADDFD_FLAG_SEND as u32, socket.as_raw_fd() as u32);
                let newfd_flags = if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
                let mut gift = libc::seccomp_notif_addfd { id, flags, srcfd, newfd: 0, newfd_flags };
                // It fails if the job has no descriptor to spare, and the job is then still waiting.
                return self
                    .control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut gift)
                    .or_else(|errno| self.answer(id, Answer::Fail(errno)));
            }
            Answer::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Fail(errno) => (-(errno as i32), 0),
        };
        self.control(
            libc::SECCOMP_IOCTL_NOTIF_SEND,
            &mut libc::seccomp_notif_resp { id, val: 0, error, flags },
        )
    }

    fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> nix::Result<()> {
        Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) })
            .map(drop)
    }
}

/// Has `socket` drop the packets that `filter` rejects, for good.
pub fn lock_filter(socket: &OwnedFd, filter: &[sock_filter]) -> nix::Result<()> {
    set_option(socket, libc::SO_ATTACH_FILTER, &program(filter))?;
    set_option(socket, libc::SO_LOCK_FILTER, &1)
}

fn set_option<T>(socket: &OwnedFd, name: i32, value: &T) -> nix::Result<()> {
    let (value, size) = (std::ptr::from_ref(value).cast(), size_of::<T>() as libc::socklen_t);
    Errno::result(unsafe { libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, name, value, size) })
        .map(drop)
}

fn program(filter: &[sock_filter]) -> sock_fprog {
    sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() }
}
