//! Where a repository is.

use anyhow::{Context, Result};
use reqwest::Url;

#[derive(Debug, Clone, PartialEq)]
pub struct Address {
    pub server_url: String,
    pub api_url: String,
    pub graphql_url: String,
    /// "owner/name".
    pub repository: String,
}

impl Address {
    /// From a git remote's URL. An SSH remote's server is taken to speak HTTPS too.
    pub fn of_remote(remote: &str) -> Result<Self> {
        let spelt_out = if remote.contains("://") {
            remote.into()
        } else {
            format!("ssh://{}", remote.replacen(':', "/", 1))
        };
        let url = Url::parse(&spelt_out).ok();
        let (url, host) = url
            .as_ref()
            .and_then(|url| Some((url, url.host_str()?)))
            .context("`origin` is not on GitHub")?;
        let is_web = url.scheme().starts_with("http");
        let server_url = if is_web {
            url.origin().ascii_serialization()
        } else {
            format!("https://{host}")
        };
        let (api_url, graphql_url) = if host == "github.com" || host.ends_with(".ghe.com") {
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
        let repository = url
            .path()
            .trim_matches('/')
            .trim_end_matches(".git")
            .to_owned();
        Ok(Self {
            server_url,
            api_url,
            graphql_url,
            repository,
        })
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
