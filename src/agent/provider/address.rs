//! An address that the user has put in the place of a provider's own.

use reqwest::Url;

use super::denial::Denial;

#[derive(Clone)]
pub struct Address {
    /// With no query, and no `/` at its end.
    pub url: String,
    /// The variable, or the profile's key, that holds it.
    pub setting: &'static str,
}

impl Address {
    /// Reads `url` as a base, to which paths are added.
    pub fn read(url: &str, setting: &'static str) -> Result<Self, Denial> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // Azure's portal shows an address with a version, which the API that Galley calls does not need.
        let mut parameters = query.split_terminator('&');
        if !parameters.all(|parameter| parameter.starts_with("api-version=")) {
            return Err(Denial::new(
                format!("`{setting}` has a query, which Galley cannot send"),
                "Remove the `?` and what follows it.",
            ));
        }
        Ok(Self::new(base, setting))
    }

    pub fn new(url: &str, setting: &'static str) -> Self {
        Self {
            url: url.trim_end_matches('/').to_owned(),
            setting,
        }
    }

    /// The address without the first of `endings` that it has.
    pub fn without(&self, endings: &[&str]) -> &str {
        let mut shortened = endings.iter().filter_map(|end| self.url.strip_suffix(end));
        shortened.next().unwrap_or(&self.url)
    }
}

/// `url` for a message, without the parts that may hold a password.
pub fn shown(url: &str) -> String {
    match Url::parse(url) {
        Ok(url) => url.origin().ascii_serialization() + url.path(),
        Err(_) => "an invalid address".into(),
    }
}
