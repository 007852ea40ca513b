//! Images and files that were attached to an issue. Nothing is fetched from any host but GitHub's own.

use anyhow::{Context, Result, bail, ensure};
use http::header::LOCATION;
use reqwest::Url;
use serde::Deserialize;

use super::client::{Login, without_url};
use super::repository::GitHub;
use crate::contract::UploadKind;
use crate::ids::IssueNumber;

const MAX_REDIRECTS: usize = 3;
const IMAGE_HOSTS: [&str; 2] = [
    "user-images.githubusercontent.com",
    "private-user-images.githubusercontent.com",
];
/// Where github.com sends a request for an upload.
const STORAGE_HOSTS: [&str; 3] = [
    "github-production-user-asset-6210df.s3.amazonaws.com",
    "github-production-repository-file-5c1aeb.s3.amazonaws.com",
    "objects.githubusercontent.com",
];

/// The address and kind of `link`, if that is to something that was uploaded to GitHub.
pub fn find(github: &GitHub, link: &str) -> Option<(Url, UploadKind)> {
    let url = Url::parse(link).ok()?;
    let kind = kind_of(&url, &github.web_url)?;
    Some((url, kind))
}

pub async fn download(github: &GitHub, link: &str, issue: Option<IssueNumber>) -> Result<Vec<u8>> {
    let (url, kind) = find(github, link).context("it is not on GitHub")?;
    let mut response = follow(github, url.clone()).await;
    // In a private repository only the rendered issue has an address of an image that works.
    if response.is_err()
        && kind == UploadKind::Image
        && let Some(issue) = issue
        && let Ok(Some(signed)) = signed_address(github, issue, &url).await
    {
        response = follow(github, signed).await;
    }
    let mut response = response?;

    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(without_url)? {
        bytes.extend(chunk);
        ensure!(
            bytes.len() <= kind.max_bytes(),
            "it is larger than {} MB",
            kind.max_bytes() as f64 / 1e6
        );
    }
    Ok(bytes)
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
        .filter_map(|attribute| find(github, &attribute.replace("&amp;", "&")))
        .map(|(signed, _)| signed)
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
        let host = url.host_str().unwrap_or_default();
        let is_storage = url.scheme() == "https" && STORAGE_HOSTS.contains(&host);
        ensure!(
            is_storage || kind_of(&url, &github.web_url).is_some(),
            "it leads away from GitHub"
        );
    }
    bail!("it redirects too often")
}

/// Only uploads count, since the token could read much else on the server.
fn kind_of(url: &Url, repository: &Url) -> Option<UploadKind> {
    if url.origin() != repository.origin() {
        let host = url.host_str().unwrap_or_default();
        let is_image = url.scheme() == "https" && IMAGE_HOSTS.contains(&host);
        return is_image.then_some(UploadKind::Image);
    }
    let own = repository.path();
    let folders = [
        ("/user-attachments/assets/", UploadKind::Image),
        ("/storage/user/", UploadKind::Image),
        (&format!("{own}/assets/"), UploadKind::Image),
        ("/user-attachments/files/", UploadKind::File),
        (&format!("{own}/files/"), UploadKind::File),
    ];
    let mut folders = folders.into_iter();
    let (_, kind) = folders.find(|(folder, _)| url.path().starts_with(folder))?;
    Some(kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_attached(url: &str) -> bool {
        let repository = Url::parse("https://github.com/acme/widgets").unwrap();
        kind_of(&Url::parse(url).unwrap(), &repository).is_some()
    }

    #[test]
    fn only_uploads_on_githubs_own_hosts_are_attachments() {
        let uploads = [
            "https://github.com/user-attachments/assets/1",
            "https://user-images.githubusercontent.com/1.png",
            "https://github.com/user-attachments/files/1/crash.log",
        ];
        let others = [
            "https://github.com/acme/private/files/1/crash.log",
            "https://github.com/user-attachments/assets/../../acme/private/raw/main/plan.png",
            "https://github.com.example/user-attachments/assets/1",
            "https://github.com@example.com/user-attachments/assets/1",
            "http://user-images.githubusercontent.com/1.png",
        ];
        assert_eq!(uploads.map(is_attached), [true; 3]);
        assert_eq!(others.map(is_attached), [false; 5]);
    }
}
