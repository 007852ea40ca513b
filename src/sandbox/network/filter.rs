//! The seccomp programs that choose which of a job's system calls go to the broker.

use nix::libc::{self, sock_filter};

#[cfg(target_arch = "x86_64")]
const OWN_ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const OWN_ARCHITECTURE: u32 = 0xC000_00B7;
/// Calls of the x32 interface have this bit set in their number.
const X32_BIT: u32 = 0x4000_0000;

/// Offsets in the kernel's `seccomp_data`. Each argument takes eight bytes, with its low half first.
const CALL_OFFSET: u32 = 0;
const ARCHITECTURE_OFFSET: u32 = 4;
const ARGUMENTS_OFFSET: u32 = 16;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const ASK_BROKER: u32 = libc::SECCOMP_RET_USER_NOTIF;
/// The call does nothing, and succeeds.
const SKIP: u32 = libc::SECCOMP_RET_ERRNO;
/// A condition takes one instruction each to load, to mask and to compare.
const INSTRUCTIONS_PER_CONDITION: usize = 3;

/// The program for a job that may go anywhere: the broker only sees each `connect`.
pub fn watching() -> Vec<sock_filter> {
    let rules = [Rule::new(&[call(libc::SYS_connect)], ASK_BROKER)];
    compile(&rules, ALLOW)
}

/// The program for a confined job: the broker makes its IP sockets, and there is no other way to get one.
pub fn confining() -> Vec<sock_filter> {
    let x32_call = Condition {
        offset: CALL_OFFSET,
        mask: X32_BIT,
        value: X32_BIT,
    };
    let socket = call(libc::SYS_socket);
    let changes_routing = [
        call(libc::SYS_setsockopt),
        argument(1, libc::SOL_SOCKET),
        argument(2, libc::SO_DONTROUTE),
    ];
    let hides_memory = [
        call(libc::SYS_prctl),
        argument(0, libc::PR_SET_DUMPABLE),
        argument(1, 0),
    ];
    let rules = [
        Rule::new(&[x32_call], fail(libc::ENOSYS)),
        Rule::new(&[socket, argument(0, libc::AF_UNIX)], ALLOW),
        Rule::new(&[socket, argument(0, libc::AF_NETLINK)], ALLOW),
        Rule::new(&[socket], ASK_BROKER),
        Rule::new(&[call(libc::SYS_connect)], ASK_BROKER),
        Rule::new(&[call(libc::SYS_bind)], ASK_BROKER),
        Rule::new(&[call(libc::SYS_listen)], ASK_BROKER),
        // The broker could bind nothing for a process whose memory it cannot read. Other jobs are kept out by Landlock.
        Rule::new(&hides_memory, SKIP),
        // A ring makes sockets without a system call.
        Rule::new(&[call(libc::SYS_io_uring_setup)], fail(libc::ENOSYS)),
        Rule::new(&changes_routing, fail(libc::EPERM)),
    ];
    compile(&rules, fail(libc::ENOSYS))
}

/// A word of `seccomp_data`, and the value that it has to have under a mask.
#[derive(Clone, Copy)]
struct Condition {
    offset: u32,
    mask: u32,
    value: u32,
}

fn equals(offset: u32, value: u32) -> Condition {
    Condition {
        offset,
        mask: u32::MAX,
        value,
    }
}

fn call(number: i64) -> Condition {
    equals(CALL_OFFSET, number as u32)
}

fn argument(index: u32, value: i32) -> Condition {
    equals(ARGUMENTS_OFFSET + 8 * index, value as u32)
}

fn fail(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

/// What becomes of a call for which all the conditions hold.
struct Rule {
    conditions: Vec<Condition>,
    action: u32,
}

impl Rule {
    /// A rule for calls of Galley's own architecture. Another numbers its calls differently.
    fn new(conditions: &[Condition], action: u32) -> Self {
        let mut conditions = conditions.to_vec();
        conditions.push(equals(ARCHITECTURE_OFFSET, OWN_ARCHITECTURE));
        Self { conditions, action }
    }

    fn append_to(&self, program: &mut Vec<sock_filter>) {
        for (index, condition) in self.conditions.iter().enumerate() {
            let later_conditions = self.conditions.len() - index - 1;
            let to_next_rule = INSTRUCTIONS_PER_CONDITION * later_conditions + 1;
            program.push(instruction(
                libc::BPF_LD | libc::BPF_W | libc::BPF_ABS,
                condition.offset,
            ));
            program.push(instruction(libc::BPF_ALU | libc::BPF_AND, condition.mask));
            program.push(sock_filter {
                jf: to_next_rule as u8,
                ..instruction(libc::BPF_JMP | libc::BPF_JEQ, condition.value)
            });
        }
        program.push(instruction(libc::BPF_RET, self.action));
    }
}

/// A program that takes the action of the first rule that fits, and allows a call that none does.
fn compile(rules: &[Rule], for_other_architectures: u32) -> Vec<sock_filter> {
    let mut program = Vec::new();
    for rule in rules {
        rule.append_to(&mut program);
    }
    Rule::new(&[], ALLOW).append_to(&mut program);
    program.push(instruction(libc::BPF_RET, for_other_architectures));
    program
}

fn instruction(code: u32, operand: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: operand,
    }
}
