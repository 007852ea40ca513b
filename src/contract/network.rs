//! Which hosts agents and checks may reach, besides those that set-up used.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::problem::{Problem, quoted};
use crate::input::yaml::{At, Texts};

const MAX_HOSTS: usize = 100;

/// The profile's `network`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub is_open: bool,
    /// Names in lower case, `*.domain` patterns and IP addresses.
    pub allow: Vec<String>,
    /// Whether the hosts that set-up used are for set-up alone. No profile says so: an eval does.
    #[serde(skip)]
    pub is_sealed: bool,
}

impl Network {
    pub fn seal(&mut self) {
        self.is_open = false;
        self.allow.retain(|entry| entry != "open");
        self.is_sealed = true;
    }

    pub fn allows(&self, host: &str) -> bool {
        self.is_open || self.allow.iter().any(|entry| covers(entry, host))
    }
}

fn covers(entry: &str, host: &str) -> bool {
    match entry.strip_prefix('*') {
        Some(dot_and_domain) => host.ends_with(dot_and_domain),
        None => entry == host,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenNetwork {
    /// Host names, `*.domain` patterns and IP addresses, or `open` for all.
    pub allow: Option<Texts>,
}

impl WrittenNetwork {
    /// The short form, such as `network: open`.
    pub fn of_text(text: At<String>) -> Self {
        Self {
            allow: Some(text.into_texts()),
        }
    }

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
            is_sealed: false,
        })
    }
}

/// Reads one entry. People paste URLs and add ports, but a host is allowed on all its ports.
fn host(written: &At<String>) -> Result<String, Problem> {
    let text = written.value.trim().to_lowercase();
    let without_scheme = text.rsplit_once("://").map_or(&*text, |(_, rest)| rest);
    let authority = without_scheme.strip_suffix('/').unwrap_or(without_scheme);
    if let Ok(address) = authority.parse::<IpAddr>() {
        return Ok(address.to_string());
    }
    let name = match authority.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => authority,
    };
    let labels = name.strip_prefix("*.").unwrap_or(name);
    if !labels.split('.').all(is_label) {
        let fix = "Give a name such as `db.internal` or `*.example.com`, an IP address, or `network: open`.";
        return Err(written.problem(format!("{} is not a host", quoted(&written.value)), fix));
    }
    Ok(name.to_owned())
}

fn is_label(label: &str) -> bool {
    !label.is_empty()
        && label
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}
