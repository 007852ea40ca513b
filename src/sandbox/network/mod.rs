//! Confines a job's network.
//!
//! A default container has no capability for network namespaces or firewall rules, and Landlock knows ports but
//! not hosts. So seccomp has the warden make every IP socket ([`broker`]), and it binds them to loopback. Allowed
//! hosts are reached from there: by name through a proxy ([`egress`]), and by address through the warden ([`relay`]).

#[cfg(target_os = "linux")]
mod binds;
#[cfg(target_os = "linux")]
pub mod broker;
#[cfg(target_os = "linux")]
mod caller;
mod dialer;
mod egress;
#[cfg(target_os = "linux")]
mod filter;
mod firewall;
#[cfg(target_os = "linux")]
mod host_log;
mod hosts;
#[cfg(target_os = "linux")]
mod kernel;
mod limits;
mod lookup;
#[cfg(target_os = "linux")]
mod loopback;
#[cfg(target_os = "linux")]
mod relay;

pub use firewall::{Firewall, Learning, is_supported};
pub use limits::NetworkLimits;
