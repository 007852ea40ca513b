//! The addresses that one job may reach without the proxy.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

pub const DNS_PORT: u16 = 53;

/// What the warden enforces for one job.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NetworkLimits {
    pub reach: Reach,
    /// Where the warden notes the addresses that it refuses, or that are used.
    pub log: PathBuf,
    /// Where it notes that the job has made a socket.
    pub socket_log: Option<PathBuf>,
}

impl NetworkLimits {
    /// The limits of a job for which that on hosts is lifted.
    pub fn lifted() -> Self {
        Self {
            reach: Reach::AllButMetadata,
            log: "/dev/null".into(),
            socket_log: None,
        }
    }
}

/// Where a job can connect, besides loopback.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Reach {
    /// Anywhere. The warden only notes the hosts.
    Anywhere,
    /// Anywhere but the addresses at which a cloud hands its machines their credentials.
    AllButMetadata,
    Only {
        networks: Vec<IpNet>,
        /// Addresses that are reachable only for looking up names.
        resolvers: Vec<IpAddr>,
    },
}

impl Reach {
    /// Whether the job's own socket may connect to `address`.
    pub fn is_direct(&self, address: IpAddr) -> bool {
        match self {
            Self::Anywhere => true,
            Self::AllButMetadata => !is_metadata(address),
            Self::Only { .. } => false,
        }
    }

    /// Whether the warden has to carry a connection to `address`, which the job's own socket cannot reach.
    pub fn is_relayed(&self, address: SocketAddr) -> bool {
        match self {
            Self::Anywhere | Self::AllButMetadata => false,
            Self::Only {
                networks,
                resolvers,
            } => {
                let is_lookup = address.port() == DNS_PORT && resolvers.contains(&address.ip());
                is_lookup
                    || networks
                        .iter()
                        .any(|network| network.contains(&address.ip()))
            }
        }
    }
}

fn is_metadata(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local() || address.is_unique_local(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lifted_limit_opens_hosts_but_no_link_local_address() {
        assert!(Reach::AllButMetadata.is_direct([192, 0, 2, 1].into()));
        assert!(!Reach::AllButMetadata.is_direct([169, 254, 0, 1].into()));
    }

    #[test]
    fn a_resolver_is_reached_only_for_names() {
        let reach = Reach::Only {
            networks: Vec::new(),
            resolvers: vec![[192, 0, 2, 1].into()],
        };
        assert!(reach.is_relayed(([192, 0, 2, 1], 53).into()));
        assert!(!reach.is_relayed(([192, 0, 2, 1], 80).into()));
    }
}
