//! Confines a job's network.
//!
//! A default container has no capability for network namespaces or firewall rules, and Landlock knows ports but
//! not hosts. So seccomp has the warden make every IP socket ([`broker`]), and it binds them to loopback. Allowed
//! hosts are reached from there: by name through a proxy ([`egress`]), and by address through the warden ([`relay`]).

#[cfg(target_os = "linux")]
pub(super) mod broker;
mod egress;
#[cfg(target_os = "linux")]
mod filter;
#[cfg(target_os = "linux")]
mod kernel;
#[cfg(target_os = "linux")]
mod relay;

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use ipnet::{IpNet, Ipv4Net};
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::Job;
use crate::contract::Network;

/// Docker answers here only on a network of a job's own, which is where service containers are.
const DOCKER_RESOLVER: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 0, 11));
const DNS_PORT: u16 = 53;
const MAX_BLOCKED: usize = 10;

/// What the warden enforces for one job.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct NetworkLimits {
    /// The addresses besides loopback. `None` allows all, and only notes which are used.
    pub reachable: Option<Vec<IpNet>>,
    /// Those that are reachable only for looking up names.
    pub resolvers: Vec<IpAddr>,
    /// Where the warden notes the addresses that it refuses, or that are used.
    pub log: PathBuf,
}

impl NetworkLimits {
    pub fn allows(&self, to: SocketAddr) -> bool {
        self.reachable
            .iter()
            .flatten()
            .any(|net| net.contains(&to.ip()))
            || (to.port() == DNS_PORT && self.resolvers.contains(&to.ip()))
    }
}

/// The hosts that a run's jobs may reach, and those that they were refused.
#[derive(Clone)]
pub struct Firewall {
    rules: Arc<Rules>,
    proxy_port: u16,
    log: PathBuf,
    _proxy: Arc<AbortOnDropHandle<()>>,
}

struct Rules {
    profile: Network,
    services: Vec<IpNet>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    is_learning: bool,
    learnt: BTreeSet<String>,
    blocked: BTreeSet<String>,
}

/// While this lives, jobs reach any host, and those that they use stay reachable.
pub struct Learning(Option<Firewall>);

impl Drop for Learning {
    fn drop(&mut self) {
        if let Some(firewall) = &self.0 {
            firewall.read_log();
            firewall.rules.seen().is_learning = false;
        }
    }
}

impl Firewall {
    /// `None` if the profile wants no limits, or the kernel cannot enforce them. `folder` is closed to jobs.
    pub fn start(profile: &Network, folder: &Path) -> Result<Option<Self>> {
        if profile.is_open || !is_supported() {
            return Ok(None);
        }
        let rules = Arc::new(Rules {
            profile: profile.clone(),
            services: service_addresses(),
            seen: Mutex::default(),
        });
        let (proxy_port, proxy) = egress::serve(rules.clone())?;
        Ok(Some(Self {
            rules,
            proxy_port,
            log: folder.join("network.log"),
            _proxy: Arc::new(proxy),
        }))
    }

    pub fn learn(firewall: Option<&Self>) -> Learning {
        if let Some(firewall) = firewall {
            firewall.read_log();
            firewall.rules.seen().is_learning = true;
        }
        Learning(firewall.cloned())
    }

    /// The hosts that were refused, with the line that would allow them.
    pub fn advice(&self) -> Option<String> {
        self.read_log();
        let hosts: Vec<_> = self.rules.seen().blocked.iter().cloned().collect();
        (!hosts.is_empty()).then(|| advice(&hosts))
    }

    /// Points `job` at the proxy, and says what it may reach directly.
    pub async fn admit(&self, job: &mut Job) -> NetworkLimits {
        let port = self.proxy_port;
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
            job.set(name, format!("http://127.0.0.1:{port}"));
        }
        for name in ["NO_PROXY", "no_proxy"] {
            job.set(name, "127.0.0.1,localhost,::1");
        }
        // Node and Java ignore those variables unless told.
        job.set("NODE_USE_ENV_PROXY", 1);
        let java = ["http", "https"]
            .map(|it| format!(" -D{it}.proxyHost=127.0.0.1 -D{it}.proxyPort={port}"))
            .concat();
        *job.env.entry("JAVA_TOOL_OPTIONS".into()).or_default() +=
            &(java + " -Daether.connector.http.useSystemProperties=true");

        if self.rules.seen().is_learning {
            return NetworkLimits {
                log: self.log.clone(),
                ..NetworkLimits::default()
            };
        }
        let mut addresses: BTreeSet<IpAddr> = self
            .rules
            .seen()
            .learnt
            .iter()
            .filter_map(|host| host.parse().ok())
            .collect();
        let mut name_servers = Vec::new();
        // A database is not reached through a proxy, so its name has to resolve in the job too. UDP stays inside.
        for name in self
            .rules
            .profile
            .allow
            .iter()
            .filter(|entry| !entry.starts_with('*'))
        {
            addresses.extend(resolve(name).await);
            if name.parse::<IpAddr>().is_err() && !resolvers().iter().all(IpAddr::is_loopback) {
                name_servers = resolvers();
                job.set("RES_OPTIONS", "use-vc");
            }
        }
        let reachable = self
            .rules
            .services
            .iter()
            .copied()
            .chain(addresses.into_iter().map(IpNet::from));
        NetworkLimits {
            reachable: Some(reachable.collect()),
            resolvers: name_servers,
            log: self.log.clone(),
        }
    }

    fn read_log(&self) {
        let addresses = std::fs::read_to_string(&self.log).unwrap_or_default();
        let _ = std::fs::remove_file(&self.log);
        addresses
            .lines()
            .for_each(|address| self.rules.note(address));
    }
}

impl Rules {
    /// Whether the proxy may connect to `host`.
    async fn permit(&self, host: &str) -> bool {
        let is_service = |address: &IpAddr| {
            address.is_loopback() || self.services.iter().any(|net| net.contains(address))
        };
        // Any other name is not even looked up, since a lookup carries data out too.
        let is_known = self.profile.allows(host)
            || self.seen().learnt.contains(host)
            || host.parse().is_ok_and(|address| is_service(&address))
            || (!host.contains('.')
                && !self.services.is_empty()
                && resolve(host).await.first().is_some_and(is_service));
        if !is_known {
            self.note(host);
        }
        is_known || self.seen().is_learning
    }

    fn note(&self, host: &str) {
        let mut seen = self.seen();
        if seen.is_learning {
            seen.learnt.insert(host.into());
        } else if seen.blocked.len() < MAX_BLOCKED {
            seen.blocked.insert(host.into());
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().expect("no holder panics")
    }
}

/// What to tell people and agents about hosts that were refused.
pub fn advice(hosts: &[String]) -> String {
    let list = hosts.join(", ");
    format!(
        "Galley blocked the network to {list}. To allow that, add `network: {{allow: [{list}]}}` to .galley/environment.yaml."
    )
}

pub fn is_supported() -> bool {
    #[cfg(target_os = "linux")]
    return broker::is_supported();
    #[cfg(not(target_os = "linux"))]
    false
}

async fn resolve(host: &str) -> Vec<IpAddr> {
    tokio::net::lookup_host((host, 0))
        .await
        .into_iter()
        .flatten()
        .map(|address| address.ip())
        .collect()
}

fn resolvers() -> Vec<IpAddr> {
    let settings = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    settings
        .lines()
        .filter_map(|line| line.strip_prefix("nameserver")?.trim().parse().ok())
        .collect()
}

/// In a container on a job's own network: that network, without the gateway, which is the runner itself.
fn service_addresses() -> Vec<IpNet> {
    if resolvers() != [DOCKER_RESOLVER] || std::env::var_os("GITHUB_ACTIONS").is_none() {
        return Vec::new();
    }
    let network = |interface: nix::ifaddrs::InterfaceAddress| {
        let [address, mask] = [interface.address?, interface.netmask?]
            .map(|it| it.as_sockaddr_in().map(|it| it.ip()));
        Ipv4Net::with_netmask(address.filter(|it| !it.is_loopback())?, mask?).ok()
    };
    nix::ifaddrs::getifaddrs()
        .into_iter()
        .flatten()
        .filter_map(network)
        .flat_map(past_gateway)
        .collect()
}

/// Docker gives the first address of a network to the gateway.
fn past_gateway(network: Ipv4Net) -> impl Iterator<Item = IpNet> {
    let first = Ipv4Addr::from_bits(network.network().to_bits().saturating_add(2));
    ipnet::Ipv4Subnets::new(first, network.broadcast(), 0).map(IpNet::V4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jobs_network_holds_its_services_but_not_the_runner() {
        let services: Vec<_> = past_gateway("172.18.0.3/16".parse().unwrap()).collect();
        let holds = |address: &str| {
            services
                .iter()
                .any(|net| net.contains(&address.parse::<IpAddr>().unwrap()))
        };
        assert_eq!(
            ["172.18.0.1", "172.18.0.2", "172.18.9.9", "172.19.0.2"].map(holds),
            [false, true, true, false]
        );
    }

    #[test]
    fn a_resolver_is_reached_only_for_names() {
        let limits = NetworkLimits {
            resolvers: vec![[192, 0, 2, 1].into()],
            ..NetworkLimits::default()
        };
        assert_eq!(
            [53, 80].map(|port| limits.allows(([192, 0, 2, 1], port).into())),
            [true, false]
        );
    }
}
