//! What this machine knows of its network: names, name servers, and a workflow job's service containers.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net, Ipv4Subnets};
use nix::ifaddrs::{InterfaceAddress, getifaddrs};

/// Docker answers here only on a network of a workflow job's own, which is where service containers are.
const DOCKER_RESOLVER: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 0, 11));

/// The addresses of `host`. It is empty if the name is unknown.
pub async fn resolve(host: &str) -> Vec<IpAddr> {
    let found = tokio::net::lookup_host((host, 0)).await;
    found
        .into_iter()
        .flatten()
        .map(|address| address.ip())
        .collect()
}

/// The machine's name servers.
pub fn resolvers() -> Vec<IpAddr> {
    let settings = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    settings
        .lines()
        .filter_map(|line| line.strip_prefix("nameserver")?.trim().parse().ok())
        .collect()
}

/// The machine's own name.
pub fn own_name() -> Option<String> {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname").ok()?;
    Some(name.trim().to_owned())
}

/// The IPv4 addresses of the machine's interfaces, other than loopback.
pub fn own_addresses() -> Vec<IpAddr> {
    let interfaces = getifaddrs().into_iter().flatten();
    let networks = interfaces.filter_map(network_of);
    networks.map(|network| network.addr().into()).collect()
}

/// Whether IPv6 leads further than the machine's own link.
#[cfg(target_os = "linux")]
pub fn has_ipv6_routes() -> bool {
    match std::fs::read_to_string("/proc/net/ipv6_route") {
        Ok(routes) => routes.lines().any(leaves_the_link),
        Err(_) => true,
    }
}

/// Reads a route as the kernel lists it: the destination in hexadecimal comes first, and the device last.
#[cfg(target_os = "linux")]
fn leaves_the_link(route: &str) -> bool {
    !route.ends_with(" lo") && !route.starts_with("fe80") && !route.starts_with("ff")
}

/// The addresses of service containers: the container's own network, without the gateway, which is the runner.
pub fn service_networks() -> Vec<IpNet> {
    if resolvers() != [DOCKER_RESOLVER] || std::env::var_os("GITHUB_ACTIONS").is_none() {
        return Vec::new();
    }
    let interfaces = getifaddrs().into_iter().flatten();
    interfaces
        .filter_map(network_of)
        .flat_map(past_gateway)
        .collect()
}

/// The IPv4 network of an interface other than loopback.
fn network_of(interface: InterfaceAddress) -> Option<Ipv4Net> {
    let address = interface.address?.as_sockaddr_in()?.ip();
    let mask = interface.netmask?.as_sockaddr_in()?.ip();
    if address.is_loopback() {
        return None;
    }
    Ipv4Net::with_netmask(address, mask).ok()
}

/// `network` without its first address, which Docker gives to the gateway.
fn past_gateway(network: Ipv4Net) -> impl Iterator<Item = IpNet> {
    let first = Ipv4Addr::from_bits(network.network().to_bits().saturating_add(2));
    Ipv4Subnets::new(first, network.broadcast(), 0).map(IpNet::V4)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jobs_network_holds_its_services_but_not_the_runner() {
        let services: Vec<_> = past_gateway("172.18.0.3/16".parse().unwrap()).collect();
        let cases = [
            ("172.18.0.1", false),
            ("172.18.0.2", true),
            ("172.18.9.9", true),
            ("172.19.0.2", false),
        ];
        for (address, is_service) in cases {
            let address: IpAddr = address.parse().unwrap();
            let is_held = services.iter().any(|network| network.contains(&address));
            assert_eq!(is_held, is_service, "{address}");
        }
    }
}
