//! The kernel calls for seccomp notifications, which no crate wraps without a C library.
//! This is Galley's only unsafe code. Each call passes a structure that lives until it returns.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc::{self, seccomp_notif, sock_filter, sock_fprog};
use nix::sys::socket::SockFlag;

/// Where a filtered thread's system calls wait for an answer.
pub struct Listener(OwnedFd);

/// What a waiting system call is to do.
pub enum Answer {
    /// It returns a copy of this socket.
    Socket {
        socket: OwnedFd,
        flags: SockFlag,
    },
    /// It succeeds, and a copy of this socket takes the place of the caller's `descriptor`.
    Connected {
        socket: OwnedFd,
        flags: SockFlag,
        descriptor: u32,
    },
    /// It succeeds, since the broker has carried it out.
    Done,
    /// The kernel carries it out as usual.
    Proceed,
    Fail(Errno),
}

impl Listener {
    /// Filters this thread and all that it starts. It needs Linux 5.19.
    pub fn install(filter: &[sock_filter]) -> nix::Result<Self> {
        nix::sys::prctl::set_no_new_privs()?;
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

    /// Waits for the next call.
    pub fn next(&self) -> nix::Result<seccomp_notif> {
        // All zeros is a valid value, and the only one that the kernel takes.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)
            .map(|()| call)
    }

    /// Whether all the filtered threads have ended. From then on, [`Self::next`] fails at once.
    pub fn has_no_callers(&self) -> bool {
        let mut watched = libc::pollfd {
            fd: self.0.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        let ready = unsafe { libc::poll(&mut watched, 1, 0) };
        ready > 0 && watched.revents & libc::POLLHUP != 0
    }

    /// Answers the call with this `id`. It is no fault if the caller has died meanwhile.
    pub fn answer(&self, id: u64, answer: Answer) {
        match answer {
            Answer::Socket { socket, flags } => {
                // On success this answers the call too. It fails if the job has no descriptor to spare.
                let sent =
                    self.add_descriptor(id, &socket, flags, libc::SECCOMP_ADDFD_FLAG_SEND, 0);
                if let Err(errno) = sent {
                    self.fail(id, errno);
                }
            }
            Answer::Connected {
                socket,
                flags,
                descriptor,
            } => {
                let how = libc::SECCOMP_ADDFD_FLAG_SETFD;
                match self.add_descriptor(id, &socket, flags, how, descriptor) {
                    Ok(()) => self.respond(id, 0, 0),
                    Err(errno) => self.fail(id, errno),
                }
            }
            Answer::Done => self.respond(id, 0, 0),
            Answer::Proceed => self.respond(id, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Fail(errno) => self.fail(id, errno),
        }
    }

    /// Gives the caller a copy of `socket`.
    fn add_descriptor(
        &self,
        id: u64,
        socket: &OwnedFd,
        flags: SockFlag,
        how: libc::c_ulong,
        descriptor: u32,
    ) -> nix::Result<()> {
        let mut request = libc::seccomp_notif_addfd {
            id,
            flags: how as u32,
            srcfd: socket.as_raw_fd() as u32,
            newfd: descriptor,
            newfd_flags: (flags & SockFlag::SOCK_CLOEXEC).bits() as u32,
        };
        self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request)
    }

    fn fail(&self, id: u64, errno: Errno) {
        self.respond(id, -(errno as i32), 0);
    }

    fn respond(&self, id: u64, error: i32, flags: u32) {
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

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;

    use super::*;
    use crate::sandbox::network::filter;

    #[test]
    #[ignore = "needs Linux 5.19"]
    fn a_listener_has_callers_until_the_last_filtered_thread_has_ended() {
        let (to_test, from_thread) = mpsc::channel();
        let (end, ended) = mpsc::channel::<()>();
        thread::spawn(move || {
            to_test
                .send(Listener::install(&filter::watching()))
                .unwrap();
            ended.recv().ok();
        });
        let listener = from_thread.recv().unwrap().unwrap();
        assert!(!listener.has_no_callers());
        drop(end);
        let has_ended = (0..10_000_000).any(|_| {
            thread::yield_now();
            listener.has_no_callers()
        });
        assert!(has_ended);
    }
}
