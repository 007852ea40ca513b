//! Images that were attached to the issue. Nothing is fetched from any host but GitHub's own.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::GitHub;
use crate::contract::MAX_IMAGE_BYTES;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 3;
const IMAGE_HOSTS: [&str; 2] = [
    "user-images.githubusercontent.com",
    "private-user-images.githubusercontent.com",
];
/// Where github.com sends a request for an attachment.
const ASSET_HOST: &str = "github-production-user-asset-6210df.s3.amazonaws.com";

impl GitHub {
    pub(super) fn attachment(&self, link: &str) -> Option<Url> {
        Url::parse(link)
            .ok()
            .filter(|url| is_attachment(url, &self.web_url))
    }

    pub(super) async fn download_image(&self, url: Url) -> Result<Vec<u8>> {
        let mut response = match self.follow(url.clone()).await {
            Ok(response) => response,
            // In a private repository only the rendered issue has an address that works.
            Err(error) => {
                self.follow(self.signed(&url).await.ok().flatten().ok_or(error)?)
                    .await?
            }
        };
        let mut image = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|it| it.without_url())? {
            image.extend(chunk);
            ensure!(
                image.len() <= MAX_IMAGE_BYTES,
                "it is larger than {} MB",
                MAX_IMAGE_BYTES as f64 / 1e6
            );
        }
        Ok(image)
    }

    async fn signed(&self, url: &Url) -> Result<Option<Url>> {
        let (issue, name) = (
            self.issue.as_ref().context("no issue")?,
            url.path().rsplit('/').next().unwrap_or_default(),
        );
        let request = self.request(&format!("{}/issues/{}", self.api_url, issue.number), true);
        let issue: Value = serde_json::from_slice(
            &request
                .header("accept", "application/vnd.github.html+json")
                .send()
                .await?
                .bytes()
                .await?,
        )?;
        let values = issue["body_html"]
            .as_str()
            .unwrap_or_default()
            .split('"')
            .filter(|value| value.contains(name));
        Ok(values
            .filter_map(|value| self.attachment(&value.replace("&amp;", "&")))
            .find(|signed| signed != url))
    }

    async fn follow(&self, mut url: Url) -> Result<reqwest::Response> {
        for _ in 0..=MAX_REDIRECTS {
            let is_server = url.origin() == self.web_url.origin();
            let response = self
                .request(url.as_str(), is_server)
                .send()
                .await
                .map_err(|it| it.without_url())?;
            if let Some(location) = response
                .headers()
                .get("location")
                .filter(|_| response.status().is_redirection())
            {
                url = url.join(location.to_str()?)?;
                let is_asset = url.scheme() == "https" && url.host_str() == Some(ASSET_HOST);
                ensure!(
                    is_asset || is_attachment(&url, &self.web_url),
                    "it leads away from GitHub"
                );
                continue;
            }
            ensure!(
                response.status().is_success(),
                "GitHub answered {}",
                response.status()
            );
            return Ok(response);
        }
        bail!("it redirects too often")
    }

    fn request(&self, url: &str, with_token: bool) -> reqwest::RequestBuilder {
        let request = self
            .http
            .get(url)
            .header("user-agent", "galley")
            .timeout(TIMEOUT);
        match self.remote.token.as_ref().filter(|_| with_token) {
            Some(token) => request.bearer_auth(token.get().expose_secret()),
            None => request,
        }
    }
}

/// Only uploads count, since the token could read much else on the server.
fn is_attachment(url: &Url, repository: &Url) -> bool {
    let folders = [
        "/user-attachments/assets/".into(),
        "/storage/user/".into(),
        format!("{}/assets/", repository.path()),
    ];
    let is_upload = url.origin() == repository.origin()
        && folders.iter().any(|folder| url.path().starts_with(folder));
    is_upload
        || (url.scheme() == "https"
            && url
                .host_str()
                .is_some_and(|host| IMAGE_HOSTS.contains(&host)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_uploads_on_githubs_own_hosts_are_attachments() {
        let repository = Url::parse("https://github.com/acme/widgets").unwrap();
        let is = |url: &str| is_attachment(&Url::parse(url).unwrap(), &repository);
        assert!(
            is("https://github.com/user-attachments/assets/1")
                && is("https://user-images.githubusercontent.com/1.png")
        );
        let others = [
            "https://github.com/user-attachments/assets/../../acme/private/raw/main/plan.png",
            "https://github.com.example/user-attachments/assets/1",
            "https://github.com@example.com/user-attachments/assets/1",
            "http://user-images.githubusercontent.com/1.png",
        ];
        assert_eq!(others.map(is), [false; 4]);
    }
}
