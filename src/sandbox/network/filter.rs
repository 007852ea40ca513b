//! The seccomp programs that choose which of a job's system calls go to the broker.

use nix::libc::{self, sock_filter};

#[cfg(target_arch = "x86_64")]
const ARCH: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCH: u32 = 0xC000_00B7;
/// Calls of the x32 interface have this bit set.
const FOREIGN_CALLS: u32 = 0x4000_0000;
const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const ASK: u32 = libc::SECCOMP_RET_USER_NOTIF;

/// The offset of a word in `seccomp_data`, a mask, and the value that the word has to have under it.
type Test = (u32, u32, u32);

pub fn watching() -> Vec<sock_filter> {
    compile(&[(&[call(libc::SYS_connect)], ASK)], ALLOW)
}

pub fn confining() -> Vec<sock_filter> {
    let (socket, option) = (call(libc::SYS_socket), call(libc::SYS_setsockopt));
    let rules: &[(&[Test], u32)] = &[
        (&[(0, FOREIGN_CALLS, FOREIGN_CALLS)], fail(libc::ENOSYS)),
        (&[socket, argument(0, libc::AF_UNIX)], ALLOW),
        (&[socket, argument(0, libc::AF_NETLINK)], ALLOW),
        (&[socket], ASK),
        (&[call(libc::SYS_connect)], ASK),
        // A ring makes sockets without a system call.
        (&[call(libc::SYS_io_uring_setup)], fail(libc::ENOSYS)),
        (
            &[
                option,
                argument(1, libc::SOL_SOCKET),
                argument(2, libc::SO_DONTROUTE),
            ],
            fail(libc::EPERM),
        ),
    ];
    compile(rules, fail(libc::ENOSYS))
}

fn call(number: i64) -> Test {
    (0, u32::MAX, number as u32)
}

fn argument(index: u32, value: i32) -> Test {
    (16 + 8 * index, u32::MAX, value as u32)
}

fn fail(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

/// A program that returns the result of the first rule whose tests all hold, and otherwise allows the call.
/// Another architecture numbers its calls differently, and gets `if_foreign`.
fn compile(rules: &[(&[Test], u32)], if_foreign: u32) -> Vec<sock_filter> {
    let instruction = |code: u32, k, jf| sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut program = Vec::new();
    for (tests, result) in rules.iter().chain([&(&[][..], ALLOW)]) {
        let tests = [tests, &[(4, u32::MAX, ARCH)][..]].concat();
        for (index, (offset, mask, value)) in tests.iter().enumerate() {
            let to_next_rule = 3 * (tests.len() - index - 1) + 1;
            program.push(instruction(
                libc::BPF_LD | libc::BPF_W | libc::BPF_ABS,
                *offset,
                0,
            ));
            program.push(instruction(libc::BPF_ALU | libc::BPF_AND, *mask, 0));
            program.push(instruction(
                libc::BPF_JMP | libc::BPF_JEQ,
                *value,
                to_next_rule as u8,
            ));
        }
        program.push(instruction(libc::BPF_RET, *result, 0));
    }
    program.push(instruction(libc::BPF_RET, if_foreign, 0));
    program
}
