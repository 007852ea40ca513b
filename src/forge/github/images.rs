//! Images that were attached to an issue. Nothing is fetched from any host but GitHub's own.

use anyhow::{Context, Result, bail, ensure};
use http::header::LOCATION;
use reqwest::Url;
use serde::Deserialize;

use super::client::{Login, without_url};
use super::repository::GitHub;
use crate::contract::MAX_IMAGE_BYTES;
use crate::ids::IssueNumber;

const MAX_REDIRECTS: usize = 3;
const IMAGE_HOSTS: [&str; 2] = [
    "user-images.githubusercontent.com",
    "private-user-images.githubusercontent.com",
];
/// Where github.com sends a request for an attachment.
const ASSET_HOST: &str = "github-production-user-asset-6210df.s3.amazonaws.com";

/// The address of `link`, if that is to something that was uploaded to GitHub.
pub fn attachment(github: &GitHub, link: &str) -> Option<Url> {
    let url = Url::parse(link).ok()?;
    is_attachment(&url, &github.web_url).then_some(url)
}

pub async fn download(github: &GitHub, link: &str, issue: Option<IssueNumber>) -> Result<Vec<u8>> {
    let url = attachment(github, link).context("it is not on GitHub")?;
    let mut response = follow(github, url.clone()).await;
    // In a private repository only the rendered issue has an address that works.
    if response.is_err()
        && let Some(issue) = issue
        && let Ok(Some(signed)) = signed_address(github, issue, &url).await
    {
        response = follow(github, signed).await;
    }
    let mut response = response?;

    let mut image = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(without_url)? {
        image.extend(chunk);
        ensure!(
            image.len() <= MAX_IMAGE_BYTES,
            "it is larger than {} MB",
            MAX_IMAGE_BYTES as f64 / 1e6
        );
    }
    Ok(image)
}

/// The address that the rendered issue has in place of `url`.
async fn signed_address(github: &GitHub, issue: IssueNumber, url: &Url) -> Result<Option<Url>> {
    #[derive(Deserialize)]
    struct Rendered {
        body_html: String,
    }

    let path = format!("/issues/{issue}");
    let rendered: Rendered = github.client.get_rendered(&path).await?;
    let name = url.path().rsplit('/').next().unwrap_or_default();
    let attributes = rendered.body_html.split('"');
    Ok(attributes
        .filter(|attribute| attribute.contains(name))
        .filter_map(|attribute| attachment(github, &attribute.replace("&amp;", "&")))
        .find(|signed| signed != url))
}

/// Asks for `url`, and follows redirects for as long as they stay with GitHub.
async fn follow(github: &GitHub, mut url: Url) -> Result<reqwest::Response> {
    for _ in 0..=MAX_REDIRECTS {
        let login = if url.origin() == github.web_url.origin() {
            Login::WithToken
        } else {
            Login::Anonymous
        };
        let response = github.client.get_file(url.clone(), login).await?;
        let status = response.status();
        match response.headers().get(LOCATION) {
            Some(location) if status.is_redirection() => url = url.join(location.to_str()?)?,
            _ if status.is_success() => return Ok(response),
            _ => bail!("GitHub answered {status}"),
        }
        let is_asset = url.scheme() == "https" && url.host_str() == Some(ASSET_HOST);
        ensure!(
            is_asset || is_attachment(&url, &github.web_url),
            "it leads away from GitHub"
        );
    }
    bail!("it redirects too often")
}

/// Only uploads count, since the token could read much else on the server.
fn is_attachment(url: &Url, repository: &Url) -> bool {
    if url.origin() == repository.origin() {
        let own_assets = format!("{}/assets/", repository.path());
        let folders = ["/user-attachments/assets/", "/storage/user/", &own_assets];
        return folders.iter().any(|folder| url.path().starts_with(folder));
    }
    let host = url.host_str().unwrap_or_default();
    url.scheme() == "https" && IMAGE_HOSTS.contains(&host)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_attached(url: &str) -> bool {
        let repository = Url::parse("https://github.com/acme/widgets").unwrap();
        is_attachment(&Url::parse(url).unwrap(), &repository)
    }

    #[test]
    fn only_uploads_on_githubs_own_hosts_are_attachments() {
        let uploads = [
            "https://github.com/user-attachments/assets/1",
            "https://user-images.githubusercontent.com/1.png",
        ];
        let others = [
            "https://github.com/user-attachments/assets/../../acme/private/raw/main/plan.png",
            "https://github.com.example/user-attachments/assets/1",
            "https://github.com@example.com/user-attachments/assets/1",
            "http://user-images.githubusercontent.com/1.png",
        ];
        assert_eq!(uploads.map(is_attached), [true; 2]);
        assert_eq!(others.map(is_attached), [false; 4]);
    }
}
