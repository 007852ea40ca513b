//! The hosts that a run's jobs may reach, and those that they were refused.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard};

use ipnet::IpNet;

use super::limits::Reach;
use super::lookup;
use crate::contract::Network;

/// How many refused hosts the user is told of.
const MAX_BLOCKED: usize = 10;

/// The rules on hosts, which the firewall and its proxy share.
pub struct HostRules {
    profile: Network,
    services: Vec<IpNet>,
    seen: Mutex<Seen>,
}

/// What happens when a job asks for a host that is not allowed yet.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    /// It is refused.
    #[default]
    Enforcing,
    /// It is allowed from now on, as during set-up on the base.
    Learning,
    /// It is refused, but set-up is running again, so even a sealed network allows what was learnt.
    SettingUp,
}

#[derive(Default)]
struct Seen {
    mode: Mode,
    learnt: BTreeSet<String>,
    blocked: BTreeSet<String>,
}

impl HostRules {
    pub fn new(profile: Network) -> Self {
        Self {
            profile,
            services: lookup::service_networks(),
            seen: Mutex::default(),
        }
    }

    pub fn set_mode(&self, mode: Mode) {
        self.seen().mode = mode;
    }

    pub fn is_sealed(&self) -> bool {
        self.profile.is_sealed
    }

    fn allows_learnt(&self) -> bool {
        !self.is_sealed() || self.seen().mode != Mode::Enforcing
    }

    fn is_learning(&self) -> bool {
        self.seen().mode == Mode::Learning
    }

    /// Decides whether the proxy may connect to `host`, and notes one that is new.
    pub async fn permit(&self, host: &str) -> bool {
        let is_learnt = self.allows_learnt() && self.seen().learnt.contains(host);
        if is_learnt || self.profile.allows(host) || self.is_service(host).await {
            return true;
        }
        self.note(host);
        self.is_learning()
    }

    /// Whether `host` is loopback or a service container.
    async fn is_service(&self, host: &str) -> bool {
        let address = match host.parse::<IpAddr>() {
            Ok(address) => Some(address),
            // A name with a dot is no service's, and is not even looked up, since a lookup carries data out too.
            Err(_) if host.contains('.') || self.services.is_empty() => None,
            Err(_) => lookup::resolve(host).await.first().copied(),
        };
        address.is_some_and(|address| {
            address.is_loopback()
                || self
                    .services
                    .iter()
                    .any(|network| network.contains(&address))
        })
    }

    /// Notes that a job asked for a host that was not allowed.
    pub fn note(&self, host: &str) {
        let mut seen = self.seen();
        if seen.mode == Mode::Learning {
            seen.learnt.insert(host.into());
        } else if seen.blocked.len() < MAX_BLOCKED {
            seen.blocked.insert(host.into());
        }
    }

    /// What to tell people and agents about `hosts` that were refused.
    pub fn advice(&self, hosts: &[String]) -> String {
        let list = hosts.join(", ");
        if self.is_sealed() {
            return format!(
                "Galley blocked the network to {list}. Here only set-up downloads anything, so declare dependencies in the manifests."
            );
        }
        format!(
            "Galley blocked the network to {list}. To allow that, add `network: {{allow: [{list}]}}` to .galley/environment.yaml."
        )
    }

    pub fn blocked(&self) -> Vec<String> {
        self.seen().blocked.iter().cloned().collect()
    }

    /// Where the next job may connect without the proxy.
    pub async fn reach(&self) -> Reach {
        if self.is_learning() {
            return Reach::Anywhere;
        }
        let mut addresses = self.learnt_addresses();
        let mut needs_lookups = false;
        // A database is not reached through a proxy, so its name has to resolve in the job too.
        for host in self
            .profile
            .allow
            .iter()
            .filter(|host| !host.starts_with('*'))
        {
            addresses.extend(lookup::resolve(host).await);
            needs_lookups |= host.parse::<IpAddr>().is_err();
        }
        let mut resolvers = lookup::resolvers();
        if !needs_lookups || resolvers.iter().all(IpAddr::is_loopback) {
            resolvers.clear();
        }
        let mut networks = self.services.clone();
        networks.extend(addresses.into_iter().map(IpNet::from));
        Reach::Only {
            networks,
            resolvers,
        }
    }

    fn learnt_addresses(&self) -> BTreeSet<IpAddr> {
        if !self.allows_learnt() {
            return BTreeSet::new();
        }
        let seen = self.seen();
        seen.learnt
            .iter()
            .filter_map(|host| host.parse().ok())
            .collect()
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().expect("no holder panics")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn in_a_sealed_network_only_set_up_reaches_what_it_used() {
        let mut network = Network {
            is_open: true,
            ..Network::default()
        };
        network.seal();
        let rules = HostRules::new(network);
        rules.set_mode(Mode::Learning);
        assert!(rules.permit("registry.example").await);
        rules.note("192.0.2.1");
        rules.set_mode(Mode::Enforcing);
        assert!(!rules.permit("registry.example").await);
        assert!(rules.learnt_addresses().is_empty());
        rules.set_mode(Mode::SettingUp);
        assert!(rules.permit("registry.example").await);
        assert!(!rules.permit("other.example").await);
    }

    #[tokio::test]
    async fn a_host_that_was_used_while_learning_stays_allowed_and_another_is_reported() {
        let rules = HostRules::new(Network::default());
        rules.set_mode(Mode::Learning);
        assert!(rules.permit("registry.example").await);
        rules.set_mode(Mode::Enforcing);
        assert!(rules.permit("registry.example").await);
        assert!(rules.permit("127.0.0.1").await);
        assert!(!rules.permit("other.example").await);
        insta::assert_snapshot!(
            rules.advice(&rules.blocked()),
            @"Galley blocked the network to other.example. To allow that, add `network: {allow: [other.example]}` to .galley/environment.yaml."
        );
    }
}
