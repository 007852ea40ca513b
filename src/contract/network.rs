//! Which hosts agents and checks may reach, besides those that set-up used.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::problem::{Problem, quoted};
use crate::input::yaml::{At, Texts};

const MAX_HOSTS: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub is_open: bool,
    /// Names in lower case, `*.domain` patterns and IP addresses.
    pub allow: Vec<String>,
}

impl Network {
    pub fn allows(&self, host: &str) -> bool {
        let covers = |entry: &String| {
            entry
                .strip_prefix('*')
                .map_or(entry == host, |domain| host.ends_with(domain))
        };
        self.is_open || self.allow.iter().any(covers)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenNetwork {
    /// Host names, `*.domain` patterns and IP addresses, or `open` for all.
    pub allow: Option<Texts>,
}

impl WrittenNetwork {
    pub fn read(self) -> Result<Network, Problem> {
        let allow = self
            .allow
            .map_or(Ok(Vec::new()), |hosts| hosts.each(host))?;
        if allow.len() > MAX_HOSTS {
            return Err(Problem::new(
                format!("`network.allow` has more than {MAX_HOSTS} hosts"),
                "Use `*.domain` patterns.",
            ));
        }
        Ok(Network {
            is_open: allow.iter().any(|entry| entry == "open"),
            allow,
        })
    }
}

/// People paste URLs, and add ports. A host is allowed on all its ports.
fn host(written: &At<String>) -> Result<String, Problem> {
    let text = written.value.trim().to_lowercase();
    let authority = text
        .rsplit("://")
        .next()
        .and_then(|rest| rest.strip_suffix('/').or(Some(rest)))
        .unwrap_or_default();
    if let Ok(address) = authority.parse::<std::net::IpAddr>() {
        return Ok(address.to_string());
    }
    let name = authority
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(authority, |(name, _)| name);
    let labels = name.strip_prefix("*.").unwrap_or(name);
    if labels.split('.').any(|label| {
        label.is_empty()
            || !label
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    }) {
        let fix = "Give a name such as `db.internal` or `*.example.com`, an IP address, or `network: open`.";
        return Err(written.problem(format!("{} is not a host", quoted(&written.value)), fix));
    }
    Ok(name.to_owned())
}
