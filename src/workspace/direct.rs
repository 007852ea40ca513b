//! Lists and moves a remote's refs with one request each, in git's own protocol.
//!
//! `git ls-remote` and `git push` first have the server list every ref, and GitHub keeps one or two for each pull
//! request that was ever opened. A run polls every ten seconds, and saves after each step.
//!
//! Only a clear answer counts here. After any other, the caller has git do the same, with its retries and its errors.

use std::path::Path;
use std::time::Duration;

use http::StatusCode;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use secrecy::ExposeSecret;

use super::git::Git;
use super::packets::{self, Update};
use super::refusal::TransferError;
use crate::ids::CommitId;
use crate::secrets::Token;

/// The user name that goes with a token of GitHub's.
pub(super) const USER: &str = "x-access-token";
const TIMEOUT: Duration = Duration::from_secs(30);
/// A larger pack is left to git, which streams it.
const MAX_PACK_BYTES: u64 = 2 << 20;
/// Some servers speak git's protocol only to a client whose name starts like git's.
const CLIENT: &str = concat!("git/galley-", env!("CARGO_PKG_VERSION"));

/// How a remote on a server is reached.
#[derive(Clone)]
pub struct Connection {
    pub http: reqwest::Client,
    pub token: Token,
}

/// The way between a git directory and the repository at `url`.
pub(super) struct Direct<'a> {
    pub directory: &'a Path,
    /// Git's name for the hash that names the objects.
    pub hash: &'static str,
    pub url: &'a str,
    pub connection: &'a Connection,
}

impl Direct<'_> {
    /// The refs that start with `prefix`, by name. A server may add others.
    pub(super) async fn refs(&self, prefix: &str) -> Option<Vec<(String, CommitId)>> {
        let request = packets::listing_request(prefix, self.hash);
        let answer = self
            .post("upload-pack", "version=2", request.into())
            .await?;
        packets::read_listing(&answer)
    }

    /// Makes `update`, which the server refuses unless the ref is at its old commit. What the commits `known` hold is
    /// not sent.
    pub(super) async fn update(
        &self,
        update: Update<'_>,
        known: &[CommitId],
    ) -> Option<Result<(), TransferError>> {
        let mut request = packets::push_request(update, self.hash).into_bytes();
        if let Some(commit) = update.new {
            request.extend(self.pack(commit, known).await?);
        }
        let answer = self.post("receive-pack", "version=0", request).await?;
        let report = packets::read_report(&answer, update.name)?;
        match report.map_err(|complaint| TransferError::of(complaint, false)) {
            // That includes a server which lacks one of the `known` commits after all.
            Err(TransferError::Unreachable(_)) => None,
            outcome => Some(outcome),
        }
    }

    async fn pack(&self, commit: &CommitId, known: &[CommitId]) -> Option<Vec<u8>> {
        let mut revisions = format!("{commit}\n--not\n");
        for commit in known {
            revisions += &format!("{commit}\n");
        }
        let arguments = ["pack-objects", "--revs", "--stdout", "--quiet"];
        let git = Git::own(self.directory, &arguments).input(revisions);
        git.short_output(MAX_PACK_BYTES).await
    }

    async fn post(&self, service: &str, protocol: &str, body: Vec<u8>) -> Option<Vec<u8>> {
        let Connection { http, token } = self.connection;
        let result_type = format!("application/x-git-{service}-result");
        let request = http
            .post(format!("{}/git-{service}", self.url))
            .basic_auth(USER, Some(token.get().expose_secret()))
            .header(USER_AGENT, CLIENT)
            .header(CONTENT_TYPE, format!("application/x-git-{service}-request"))
            .header(ACCEPT, &result_type)
            .header("git-protocol", protocol)
            .timeout(TIMEOUT);
        let response = request.body(body).send().await.ok()?;
        let content_type = response.headers().get(CONTENT_TYPE)?;
        if response.status() != StatusCode::OK || *content_type != result_type {
            return None;
        }
        Some(response.bytes().await.ok()?.into())
    }
}
