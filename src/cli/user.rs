//! What local commands take from the user's own repository and login.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use secrecy::SecretString;

use crate::engine::nonce;
use crate::forge::github::{Address, GitHub};
use crate::host::http_client;
use crate::host::variable;
use crate::secrets::Token;
use crate::workspace::{Author, Git};

/// Inside the git directory, where it is near at hand and never committed.
pub async fn evidence_folder(folder: &Path, name: &str) -> Result<PathBuf> {
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    Ok(Git::directory_of(folder)
        .await?
        .join("galley")
        .join(name)
        .join(format!("{time}-{}", &nonce()[..4])))
}

/// The repository behind `origin`, and the token that reaches it.
pub async fn github(folder: &Path) -> Result<(GitHub, SecretString)> {
    let origin = Git::at(folder, &["config", "remote.origin.url"])
        .text()
        .await
        .ok();
    let address =
        Address::of_remote(&origin.context("Reaching GitHub needs the remote `origin`")?)?;
    let token = github_token().await?;
    Ok((
        GitHub::new(&address, Token::new(token.clone()), http_client()?, None)?,
        token,
    ))
}

pub async fn author(folder: &Path) -> Author {
    let setting = async |name| Git::at(folder, &["config", name]).text().await;
    match (setting("user.name").await, setting("user.email").await) {
        (Ok(name), Ok(email)) => Author { name, email },
        _ => Author::galley(),
    }
}

async fn github_token() -> Result<SecretString> {
    if let Some(token) = variable("GH_TOKEN").or_else(|| variable("GITHUB_TOKEN")) {
        return Ok(token.into());
    }
    let output = tokio::process::Command::new("gh")
        .args(["auth", "token"])
        .output()
        .await;
    let output = output.ok().filter(|output| output.status.success());
    Ok(String::from_utf8(
        output
            .context("Reaching GitHub needs a token. Set GH_TOKEN, or run `gh auth login`")?
            .stdout,
    )?
    .trim()
    .into())
}
