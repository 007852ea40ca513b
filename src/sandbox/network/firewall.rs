//! Galley's side of the network limits: it runs the proxy, and tells each job's warden what to allow.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::egress::EgressProxy;
use super::hosts::{HostRules, Mode};
use super::limits::{NetworkLimits, Reach};
use super::lookup;
use crate::contract::Network;
use crate::sandbox::environment::{NO_PROXY_VARIABLES, PROXY_VARIABLES, outer_proxy};
use crate::sandbox::job::Job;

/// The options of the JVMs that build tools run in. Java itself has only variables that it announces on standard error.
const JAVA_BUILD_OPTIONS: [&str; 4] = ["ANT_OPTS", "GRADLE_OPTS", "MAVEN_OPTS", "SBT_OPTS"];
/// The ways to say "this machine" that need no lookup.
const LOOPBACK_NAMES: [&str; 4] = ["127.0.0.1", "localhost", "::1", "0.0.0.0"];

/// The network limits of one run.
#[derive(Clone)]
pub struct Firewall {
    rules: Arc<HostRules>,
    proxy: Arc<EgressProxy>,
    /// The file in which wardens note hosts.
    log: PathBuf,
}

/// A time in which set-up reaches more hosts than other jobs do. It ends when this is dropped.
pub struct Learning(Firewall);

impl Drop for Learning {
    fn drop(&mut self) {
        self.0.switch_to(Mode::Enforcing);
    }
}

impl Firewall {
    /// Starts the proxy, unless the profile wants no limits or the kernel cannot enforce them. Jobs must not be able
    /// to write `folder`.
    pub fn start(profile: &Network, folder: &Path) -> Result<Option<Self>> {
        if profile.is_open || !is_supported() {
            return Ok(None);
        }
        let rules = Arc::new(HostRules::new(profile.clone()));
        Ok(Some(Self {
            proxy: Arc::new(EgressProxy::start(rules.clone())?),
            rules,
            log: folder.join("network.log"),
        }))
    }

    /// In a sealed network, opens the hosts that set-up used on the base.
    pub fn unseal(&self) -> Option<Learning> {
        self.rules.is_sealed().then(|| {
            self.switch_to(Mode::SettingUp);
            Learning(self.clone())
        })
    }

    /// Lets jobs reach any host. Those that they use stay reachable.
    pub fn learn(&self) -> Learning {
        self.switch_to(Mode::Learning);
        Learning(self.clone())
    }

    /// The hosts that were refused, with the line that would allow them.
    pub fn advice(&self) -> Option<String> {
        let blocked = self.blocked();
        (!blocked.is_empty()).then(|| self.rules.advice(&blocked))
    }

    /// The hosts that were refused.
    pub fn blocked(&self) -> Vec<String> {
        self.read_log();
        self.rules.blocked()
    }

    /// Says what `job` may reach directly, and points it at the proxy for the rest.
    pub async fn admit(&self, job: &mut Job) -> NetworkLimits {
        let reach = self.rules.reach().await;
        if !job.hides_proxy {
            use_proxy(job, self.proxy.port);
        }
        // Some clients, such as pnpm, make a new TLS connection for each request through any proxy.
        if matches!(reach, Reach::Anywhere) && outer_proxy().next().is_none() {
            job.env
                .retain(|name, _| !name.eq_ignore_ascii_case("HTTPS_PROXY"));
        }
        if matches!(&reach, Reach::Only { resolvers, .. } if !resolvers.is_empty()) {
            // Lookups have to use TCP, since UDP is not relayed.
            job.set("RES_OPTIONS", "use-vc");
        }
        NetworkLimits {
            // Only a confined job's sockets are made by its warden.
            socket_log: job
                .socket_log
                .take()
                .filter(|_| matches!(reach, Reach::Only { .. })),
            reach,
            log: self.log.clone(),
        }
    }

    fn switch_to(&self, mode: Mode) {
        // What was noted so far belongs to the mode that ends.
        self.read_log();
        self.rules.set_mode(mode);
    }

    fn read_log(&self) {
        let addresses = fs::read_to_string(&self.log).unwrap_or_default();
        let _ = fs::remove_file(&self.log);
        for address in addresses.lines() {
            self.rules.note(address);
        }
    }
}

fn use_proxy(job: &mut Job, port: u16) {
    for name in PROXY_VARIABLES {
        job.set(name, format!("http://127.0.0.1:{port}"));
    }
    let mut exempt = Vec::from(LOOPBACK_NAMES.map(String::from));
    exempt.extend(lookup::own_name());
    exempt.extend(lookup::own_addresses().iter().map(ToString::to_string));
    for name in NO_PROXY_VARIABLES {
        job.set(name, exempt.join(","));
    }
    // Java ignores those variables, and Maven ignores Java's settings unless told.
    for name in JAVA_BUILD_OPTIONS {
        let options = job.env.entry(name.into()).or_default();
        for scheme in ["http", "https"] {
            *options += &format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}");
        }
        *options += " -Daether.connector.http.useSystemProperties=true";
    }
}

/// Whether this kernel can confine a job's network.
pub fn is_supported() -> bool {
    #[cfg(target_os = "linux")]
    return super::broker::is_supported();
    #[cfg(not(target_os = "linux"))]
    false
}
