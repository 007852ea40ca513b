//! Where a repository is.

use anyhow::{Context, Result};
use reqwest::Url;

const NOT_ON_GITHUB: &str = "`origin` is not on GitHub";

#[derive(Debug, Clone, PartialEq)]
pub struct Address {
    pub server_url: String,
    pub api_url: String,
    pub graphql_url: String,
    /// "owner/name".
    pub repository: String,
}

impl Address {
    /// The address behind a git remote's URL. An SSH remote's server is taken to speak HTTPS too.
    pub fn of_remote(remote: &str) -> Result<Self> {
        let url = parse_remote(remote).context(NOT_ON_GITHUB)?;
        let host = url.host_str().context(NOT_ON_GITHUB)?;
        let server_url = if url.scheme().starts_with("http") {
            url.origin().ascii_serialization()
        } else {
            format!("https://{host}")
        };
        let has_api_host = host == "github.com" || host.ends_with(".ghe.com");
        let (api_url, graphql_url) = if has_api_host {
            (
                format!("https://api.{host}"),
                format!("https://api.{host}/graphql"),
            )
        } else {
            (
                format!("{server_url}/api/v3"),
                format!("{server_url}/api/graphql"),
            )
        };
        let path = url.path().trim_matches('/');
        Ok(Self {
            server_url,
            api_url,
            graphql_url,
            repository: path.trim_end_matches(".git").to_owned(),
        })
    }
}

/// Git also takes `user@host:path`, which is no URL.
fn parse_remote(remote: &str) -> Option<Url> {
    if remote.contains("://") {
        Url::parse(remote).ok()
    } else {
        Url::parse(&format!("ssh://{}", remote.replacen(':', "/", 1))).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_gives_the_same_address() {
        let address = Address::of_remote("https://user:secret@github.com/acme/widgets/").unwrap();
        assert_eq!(
            (&*address.server_url, &*address.api_url),
            ("https://github.com", "https://api.github.com")
        );
        for remote in [
            "git@github.com:acme/widgets.git",
            "ssh://git@github.com:22/acme/widgets",
        ] {
            assert_eq!(Address::of_remote(remote).unwrap(), address);
        }
    }

    #[test]
    fn an_enterprise_server_keeps_graphql_outside_the_rest_root() {
        let address = Address::of_remote("git@git.example:acme/widgets").unwrap();
        assert_eq!(address.api_url, "https://git.example/api/v3");
        assert_eq!(address.graphql_url, "https://git.example/api/graphql");
    }
}
